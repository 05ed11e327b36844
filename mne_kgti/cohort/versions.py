"""Keep the results of different versions of the package apart."""

import warnings
from collections.abc import Mapping
from pathlib import Path

from .. import __version__
from .folder import read_record

REFIT = (
    f"Refit them all with version {__version__}: choose another output folder, or ask "
    "to overwrite (--overwrite, or overwrite=True in Python)."
)


def version_to_resume(folders: Mapping[Path, Path | None]) -> str:
    """Return the one version whose results some folders hold, or are to hold.

    The results of another version can be read, but nothing can be added to them.
    """
    records = {f: folder and read_record(folder) for f, folder in folders.items()}
    saved = {f: r["made_from"].get("version") for f, r in records.items() if r}
    other = next((v for v in saved.values() if v != __version__), None)
    if other is None:
        return __version__
    if rest := [file for file in folders if saved.get(file) != other]:
        raise FileExistsError(
            f"The output folder holds results of mne-kgti {other}, but not for "
            f"{rest[0]} ({len(rest)} of {len(folders)} files), and results of two "
            f"versions cannot be mixed. {REFIT}"
        )
    warnings.warn(
        f"The saved results are those of mne-kgti {other}. They can be compared only "
        f"with each other. {REFIT}",
        RuntimeWarning,
        stacklevel=2,
    )
    return other
