"""Write files whole or not at all."""

import os
import time
import uuid
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

_DRAFT = ".mne-kgti-{}.partial"
_ABANDONED_SECONDS = 3600  # no write takes this long, so its writer was killed


def _clear_abandoned(folder: Path) -> None:
    for draft in folder.glob(_DRAFT.format("*")):
        with suppress(OSError):
            if time.time() - draft.stat().st_mtime > _ABANDONED_SECONDS:
                draft.unlink()


def write_files(
    folder: Path, contents: Mapping[str, bytes], obsolete: Iterable[str] = ()
) -> None:
    """Write files in order, each whole or not at all. A full disk changes nothing.

    Each is drafted under a name of its own and then renamed. So several writers to one
    path all succeed, and the file is that of the last.
    """
    drafts = {name: folder / _DRAFT.format(uuid.uuid4().hex) for name in contents}
    try:
        _clear_abandoned(folder)
        for name, draft in drafts.items():
            with draft.open("xb") as file:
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
