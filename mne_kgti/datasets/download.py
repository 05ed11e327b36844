"""Find a published file on disk or download it, pinned by SHA-256."""

import os
from functools import cache
from importlib.resources import files
from pathlib import Path
from urllib.parse import quote

import pooch

from ..progress import progress

_HOST = "https://raw.githubusercontent.com"
_KRAMER = (
    "Gaohao1996/Phase-Transfer-Entropy-Decomposition-in-Epilepsy-IEEEG-Data/"
    "6619268c788661973fd367b76e1819cedf10a9e3"
)
_SRU = "sakhanna/SRU_for_GCI/7fe4b24880a947056d7753cf51f69d5e4f0ee5fb/data"
# The start of a local name, and the "repository/commit/path" that it stands for.
_ORIGINS = {
    "aparc/": "mne-tools/mne-testing-data/e31ecb0ab137b3d89c938d0985d42f1d2ffb2bad/"
    "subjects/fsaverage/label/",
    "kramer2008/layout": f"{_KRAMER}/PLV Functional Network/layout",
    "kramer2008/": f"{_KRAMER}/",
    "msu/": "MOHITDADHICH29/MAJOR-PROJECT/36ba0812a6ab7a27a83a0a16acc80c3844e7fbfe/"
    "Schizophrenia/",
    "eeglab/": "sccn/eeglab/94b8557aa27484c4e2cb4775315802d420b93f32/sample_data/",
    "eegbci/": "mne-tools/mne-testing-data/e31ecb0ab137b3d89c938d0985d42f1d2ffb2bad/"
    "EDF/",
    "ford2013/": "blakeandreou/EEG-SZ-Detection/"
    "dc72cb23401d6d4467d08c9b9e407f92d620a295/",
    "lorenz96/": f"{_SRU}/lorenz96/",
    "netsim/": f"{_SRU}/netsim/",
    "dream3/": "ElleZWQ/JRNGC/2c3911735c3d02c0097d90867e712dd45396c540/data/",
}


@cache
def registry() -> dict[str, str]:
    """Return the SHA-256 of every file, by its name under the data folder."""
    lines = (files(__package__) / "registry.txt").read_text("utf-8").splitlines()
    return dict(line.split() for line in lines)


def _url(name: str) -> str:
    start = next(start for start in _ORIGINS if name.startswith(start))
    return f"{_HOST}/{quote(_ORIGINS[start] + name.removeprefix(start))}"


def _writable(folder: Path) -> bool:
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    return os.access(nearest, os.W_OK)


def fetch(*names: str) -> list[Path]:
    """Return the paths of some files of the registry, all under one folder."""
    root = Path(pooch.os_cache("mne-kgti"))
    if chosen := os.environ.get("MNE_KGTI_DATA"):
        local = Path(chosen).expanduser().absolute()
        for name in names:
            path = local / name
            # The user's own copy is never replaced, even when it is wrong.
            if path.exists() and pooch.file_hash(path) != registry()[name]:
                raise ValueError(
                    f"{path} is not the published file: its SHA-256 differs. Delete "
                    "it to have it downloaded, or point MNE_KGTI_DATA elsewhere."
                )
        missing = [local / name for name in names if not (local / name).exists()]
        if not missing:
            return [local / name for name in names]
        if all(_writable(path.parent) for path in missing):
            root = local
    for name in progress(names, "Downloading"):
        path = root / name
        try:
            pooch.retrieve(_url(name), registry()[name], path.name, path.parent)
        except (OSError, ValueError) as error:
            raise OSError(
                f"Could not download {_url(name)} to {path}: {error}\nOffline, set "
                f"MNE_KGTI_DATA to a folder that holds {name}."
            ) from error
    return [root / name for name in names]
