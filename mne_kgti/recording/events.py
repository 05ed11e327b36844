"""The known times of a recording: its epochs, annotations, triggers and ECG."""

import re
from collections import defaultdict

import mne
import numpy as np
from mne.io.constants import FIFF

from .recording import Recording, Span
from .roles import is_heart_lead, named_as_other
from .spans import annotation_samples, epoch_starts, is_break

# What these mark is the brain's own activity, whose spread is what a user looks for.
_BRAIN = re.compile(
    r"spike|spk|sharp|ripple|hfo|spindle|k.?complex|slow.?(wave|osc)|seiz|ictal|"
    r"discharge|epilep|burst|(?<![a-z])(ieds?|sz|swd|swr|sw|fr|frandr|kc)(?![a-z])",
    re.IGNORECASE,
)
_TRIGGERS = ("STI101", "STI 014")  # MNE's names for the sum of the trigger lines


def is_brain_mark(name: str) -> bool:
    """Tell whether an event's name marks activity of the brain itself."""
    return _BRAIN.search(name) is not None


def read_channel(recording: Recording, name: str) -> list[np.ndarray]:
    """Return each span of one channel of the input, picked or not."""
    assert recording.reopen is not None
    read = recording.reopen([name]).read
    return [read(span)[0] for span in recording.spans]


def heart_lead(recording: Recording) -> str | None:
    """Return the name of the input's first good ECG channel, if it has one."""
    if (info := recording.info) is None:
        return None
    names = tuple(info["ch_names"])
    for channel, name, other in zip(
        info["chs"], names, named_as_other(names), strict=True
    ):
        is_lead = channel["kind"] == FIFF.FIFFV_ECG_CH or (
            other and is_heart_lead(name)
        )
        if is_lead and name not in info["bads"]:
            return name
    return None


def epoch_types(recording: Recording) -> dict[str, list[int]]:
    """Return the epochs of each type of event; none for continuous data."""
    if recording.continuous:
        return {}
    if recording.events is None or recording.event_id is None:
        return {"the epochs": recording.epochs}
    names = {code: name for name, code in recording.event_id.items()}
    types = defaultdict(list)
    for epoch in recording.epochs:
        types[names[recording.events[epoch, 2]]].append(epoch)
    return {name: own for name, own in types.items() if not is_brain_mark(name)}


def _triggers(recording: Recording) -> list[tuple[int, int, str]]:
    """Return the times at which the trigger channel of a Raw takes a new code."""
    assert recording.info is not None and recording.reopen is not None
    channels = recording.info["chs"]
    names = [ch["ch_name"] for ch in channels if ch["kind"] == FIFF.FIFFV_STIM_CH]
    if not names:
        return []
    name = next((name for name in _TRIGGERS if name in names), names[0])
    values = recording.reopen([name]).read(Span(0, 0, recording.lengths[0]))[0]
    codes = np.rint(np.nan_to_num(values))
    onsets = 1 + np.flatnonzero(codes[1:] > codes[:-1])
    return [(t, t, f"trigger {codes[t]:.0f}") for t in onsets.tolist()]


def event_onsets(recording: Recording) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Return the onsets of each type of event, and the start of each epoch.

    Both are in samples, on one clock. Left out are boundaries, bad spans, marks of the
    brain's own activity, and the events that the epochs themselves were cut around.
    """
    marks = [] if recording.inst is None else annotation_samples(recording.inst)
    if isinstance(recording.inst, mne.io.BaseRaw):
        known = {start for start, *_ in marks}
        marks += [mark for mark in _triggers(recording) if mark[0] not in known]
    onsets = defaultdict(list)
    for start, _, text in marks:
        onsets[text].append(start)
    found = {
        text: np.unique(times)
        for text, times in onsets.items()
        if not (is_break(text) or is_brain_mark(text))
    }
    if not found:
        return {}, np.zeros(len(recording.lengths), int)
    starts = epoch_starts(recording.inst)
    if not recording.continuous:
        zeros = np.rint(starts - recording.tmin * recording.require_sfreq("epochs"))
        near = np.add.outer(zeros, [-1, 0, 1])
        found = {text: own[~np.isin(own, near)] for text, own in found.items()}
    return {text: own for text, own in found.items() if len(own)}, starts
