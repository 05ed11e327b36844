"""Recordings in a BIDS folder, read with what the files beside them say."""

import csv
import os
import tempfile
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import mne

if TYPE_CHECKING:
    from mne_bids import BIDSPath

DATATYPES = ("eeg", "ieeg", "meg")
# The file that stands for a recording, in each format that BIDS allows.
_EXTENSIONS = (".vhdr", ".edf", ".bdf", ".set", ".fif", ".ds", ".con", ".sqd", ".mefd")
# What mne-bids says of files that are optional, or that a fit does not use.
_HARMLESS = (
    "Unable to map the following column",
    "participants.tsv file not found",
    "There are channels without locations",
    "Not setting positions? of",
    r"Input line \d+ contained no data",
    "Subject .* is not listed in",
    r"Did not find any (events\.tsv|electrodes\.tsv|coordsystem\.json)",
)


def as_bids_path(path: Path) -> "BIDSPath | None":
    """Return the ``BIDSPath`` of a recording that lies where BIDS puts one."""
    datatype = path.parent.name
    named = path.name.startswith("sub-") and path.stem.endswith(f"_{datatype}")
    if not named or datatype not in DATATYPES or path.suffix.lower() not in _EXTENSIONS:
        return None
    import mne_bids

    found = mne_bids.get_bids_path_from_fname(path, check=False, verbose="error")
    return found if found.directory == path.parent else None


def _read(path: "BIDSPath") -> mne.io.BaseRaw | mne.BaseEpochs:
    import mne_bids

    with warnings.catch_warnings():
        for message in _HARMLESS:
            warnings.filterwarnings("ignore", message)
        try:
            return mne_bids.read_raw_bids(path, verbose="warning")
        except RuntimeError as error:
            if "read_epochs_bids" not in str(error):
                raise
            return mne_bids.read_epochs_bids(path, verbose="warning")


def check_channel_table(path: "BIDSPath") -> None:
    """Refuse a ``channels.tsv`` whose bad channels mne-bids would pass over."""
    file = path.find_matching_sidecar("channels", ".tsv", on_error="ignore")
    if file is None:
        return
    lines = Path(file).read_text("utf-8-sig", errors="replace").splitlines()
    table = csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE, restval="")
    header = list(table.fieldnames or ())
    misspelt = "status" not in header and "status" in map(_bare, header)
    if misspelt or not {"name", "type"} <= set(header):
        raise ValueError(
            f"The first row of {file} must name the columns name, type and, if it has "
            "one, status: in lower case, without quotes, and with tabs between them."
        )
    for row in table:
        status = row.get("status", "")
        if status.lower() not in ("good", "bad", "n/a", ""):
            raise ValueError(
                f"{file} gives {row['name']} the status {status!r}. Write good, bad "
                "or n/a."
            )


def _bare(text: str) -> str:
    return text.strip(' "').lower()


def read_bids(path: "BIDSPath") -> mne.io.BaseRaw | mne.BaseEpochs:
    """Read a recording with its types, bad channels, positions, events and mains."""
    try:
        return _read(path)
    except (ValueError, KeyError, OverflowError):
        if not (path.root / "participants.tsv").exists():
            raise
    # mne-bids parses participants.tsv for every recording, and fails on a row of
    # another width, even an empty one. Show it the folder without that table.
    with tempfile.TemporaryDirectory() as view:
        own = [path.root / f"sub-{path.subject}", *path.root.glob("*.*")]
        for entry in own:
            if entry.name != "participants.tsv":
                Path(view, entry.name).symlink_to(entry)
        return _read(path.copy().update(root=view)).load_data()


def find_recordings(root: Path, **wanted: Any) -> list["BIDSPath"]:
    """List the recordings of a BIDS folder, in the order of their names.

    ``wanted`` maps an entity, such as ``task``, to the labels to keep, or to None.
    """
    files = [*root.glob("sub-*/*/sub-*"), *root.glob("sub-*/ses-*/*/sub-*")]
    found = [
        path
        for path in map(as_bids_path, sorted(files))
        # The later parts of a split file are read with the first.
        if path and path.subject != "emptyroom" and int(path.split or 1) == 1
    ]
    if not found:
        raise FileNotFoundError(
            f"There is no recording such as sub-01/eeg/sub-01_task-rest_eeg.edf in "
            f"{root}. Name the top of a BIDS folder, which holds the sub-* folders."
        )
    for entity, labels in wanted.items():
        if labels is None:
            continue
        present = {_label(entity, getattr(path, entity)) for path in found}
        keep = {_label(entity, label) for label in labels}
        if absent := keep - present:
            raise ValueError(
                f"No recording has the {entity} {min(absent)!r}. There are: "
                f"{', '.join(sorted(present - {''})) or 'none'}."
            )
        found = [p for p in found if _label(entity, getattr(p, entity)) in keep]
    return found


def _label(entity: str, text: str | None) -> str:
    """Spell a label without its key, as in ``sub-01``. Runs are numbers."""
    label = (text or "").rpartition("-")[2]
    return str(int(label)) if entity == "run" and label.isdecimal() else label


def absolute_path(path: Any) -> Path:
    """Return the file of a name or a ``BIDSPath``, without following links.

    The target of a link may have lost the extension, and its place in the folder.
    """
    if getattr(path, "subject", None) and path.root and path.suffix is None:
        # A BIDSPath need not say what kind of file it means.
        kinds = [path.datatype] if path.datatype else DATATYPES
        whole = [path.copy().update(datatype=k, suffix=k, check=False) for k in kinds]
        found = [one for one in whole if one.directory.is_dir() and one.fpath.exists()]
        if len(found) > 1:
            raise ValueError(
                f"{path.basename} has several kinds of data. Set datatype."
            )
        path = (found or whole)[0]
    return Path(os.path.abspath(Path(path).expanduser()))
