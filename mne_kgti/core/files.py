"""Write files whole or not at all."""

import os
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path


def write_files(
    folder: Path, contents: Mapping[str, bytes], obsolete: Iterable[str] = ()
) -> None:
    """Write files in order, each whole or not at all. A full disk changes nothing."""
    # Fixed names, so that a rerun clears what a killed run has left.
    drafts = {name: folder / f".{name}.partial" for name in contents}
    try:
        for name, draft in drafts.items():
            with draft.open("wb") as file:
                file.write(contents[name])
                file.flush()
                os.fsync(file.fileno())
        for name in obsolete:
            (folder / name).unlink(missing_ok=True)
        for name, draft in drafts.items():
            draft.replace(folder / name)
    except OSError as error:
        raise type(error)(
            f"Cannot write to {folder}: {error.strerror}. Earlier files are intact. "
            "Make room there or choose another folder, and try again."
        ) from error
    finally:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()
