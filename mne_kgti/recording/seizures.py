"""Cut preictal and ictal epochs from a recording whose seizures are annotated."""

import re
from collections.abc import Sequence
from numbers import Real
from typing import Any

import mne
import numpy as np
import pandas as pd
from mne.utils import warn

from ..formats.recordings import read_if_path
from ..progress import shown_as
from .spans import annotation_samples

_SEIZURE = r"\s*(seizure|sz|ictal)[\s_#/\d-]*"
_ONSET = re.compile(_SEIZURE + r"(onset|start|begin)?[\s_#\d]*", re.IGNORECASE)
_END = re.compile(_SEIZURE + r"(offset|end|stop)[\s_#\d]*", re.IGNORECASE)


def _seizures(
    raw: mne.io.BaseRaw, description: str | Sequence[str] | None
) -> list[tuple[int, int | None]]:
    """Return the first sample of each seizure, and its end where that is marked."""
    notes = annotation_samples(raw)
    if description is None:
        marks = [note for note in notes if _ONSET.fullmatch(note[2])]
    else:
        names = [description] if isinstance(description, str) else description
        wanted = {name.strip().casefold() for name in names}
        marks = [note for note in notes if note[2].strip().casefold() in wanted]
    if not marks:
        raise ValueError(
            f"No annotation marks a seizure; there are {sorted({n[2] for n in notes})}."
            " Name the one that marks the onsets: after --seizures, or as description= "
            "in Python."
        )
    ends = [start for start, _, text in notes if _END.fullmatch(text)]
    # A marker of one sample is how some formats store a point in time.
    ends += [stop for start, stop, _ in marks if stop > start + 1]
    onsets = sorted({start for start, *_ in marks})
    return [
        (onset, min((end for end in ends if onset < end <= after), default=None))
        for onset, after in zip(onsets, [*onsets[1:], np.inf], strict=True)
    ]


@shown_as("Reading")
def make_seizure_epochs(
    raw: Any,
    description: str | Sequence[str] | None = None,
    *,
    duration: float = 10.0,
    gap: float = 0.0,
    verbose: bool | str | int | None = None,
) -> mne.Epochs:
    """Cut one preictal and one ictal epoch for each annotated seizure.

    A seizure is skipped, with a warning, if either epoch would leave the recording, if
    it ends within ``duration``, or if its preictal epoch would hold the seizure before.

    Parameters
    ----------
    raw : Raw | BIDSPath
        The recording. It is not altered.
    description : str | list of str | None
        The annotation that starts at each onset, in any letter case. None takes names
        such as ``"seizure"``, ``"Seizure onset"`` and ``"sz 2"``. A seizure ends with
        its annotation, or at one such as ``"seizure end"``.
    duration : float
        The length of each epoch, in seconds. The ictal epoch starts at the onset.
    gap : float
        The seconds between the end of the preictal epoch and the onset.
    verbose : bool | str | int | None
        MNE's log level for this call.

    Returns
    -------
    Epochs
        With the events ``"preictal"`` and ``"ictal"``. The metadata holds ``seizure``,
        counted from 1, and its ``onset`` in seconds. Bad annotations are kept, and the
        estimators leave their spans out.
    """
    raw = read_if_path(raw)
    if not isinstance(raw, mne.io.BaseRaw):
        raise TypeError(f"raw must be a Raw, got {type(raw).__name__}.")
    sfreq = raw.info["sfreq"]
    for name, value, least in (("duration", duration, 2 / sfreq), ("gap", gap, 0)):
        if not isinstance(value, Real) or not least <= value < np.inf:
            raise ValueError(f"{name} must be {least:g} s or more, got {value!r}.")
    size, lead = round(duration * sfreq), round(duration * sfreq) + round(gap * sfreq)
    events, rows, skipped, busy_until = [], [], [], 0
    for number, (onset, end) in enumerate(_seizures(raw, description), start=1):
        if onset - lead < 0 or onset + size > raw.n_times:
            skipped.append(f"seizure {number} is too near an end of the recording")
        elif end is not None and end < onset + size:
            skipped.append(f"seizure {number} lasts only {(end - onset) / sfreq:g} s")
        elif onset - lead < busy_until:
            skipped.append(f"seizure {number} follows the one before too closely")
        else:
            first = raw.first_samp + onset
            events += [(first - lead, 0, 1), (first, 0, 2)]
            rows += [dict(seizure=number, onset=onset / sfreq)] * 2
        busy_until = onset + size if end is None else end
    reasons = f"{'; '.join(skipped)}. Try a shorter duration or gap."
    if not events:
        raise ValueError(f"No seizure is left: {reasons}")
    if skipped:
        warn(f"Skipped: {reasons}", module="mne_kgti")
    return mne.Epochs(
        raw,
        np.array(events),
        dict(preictal=1, ictal=2),
        tmin=0,
        tmax=(size - 1) / sfreq,
        baseline=None,
        proj=False,
        reject_by_annotation=False,
        metadata=pd.DataFrame(rows),
        preload=True,
    )
