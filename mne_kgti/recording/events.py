"""The known times of a recording: its epochs, annotations, triggers and ECG."""

import re
from bisect import bisect
from collections import defaultdict
from dataclasses import dataclass
from itertools import accumulate

import mne
import numpy as np
from mne.io.constants import FIFF

from ..core.online.learner import Events
from ..core.prepare.events import RESPONSE_SECONDS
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


Mark = tuple[int, str]


@dataclass(frozen=True)
class Ending:
    """The annotations that last to the end of a Raw, and its last trigger code."""

    texts: tuple[str, ...] = ()
    code: float | None = None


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


def _codes(recording: Recording) -> np.ndarray:
    """Return the samples of the trigger channel of a Raw; none if it has none."""
    assert recording.info is not None and recording.reopen is not None
    channels = recording.info["chs"]
    names = [ch["ch_name"] for ch in channels if ch["kind"] == FIFF.FIFFV_STIM_CH]
    if not names:
        return np.zeros(0)
    name = next((name for name in _TRIGGERS if name in names), names[0])
    span = Span(0, recording.offset, recording.offset + recording.lengths[0])
    values = recording.reopen([name]).read(span)[0]
    return np.rint(np.nan_to_num(values))


def _raw_marks(recording: Recording, before: Ending) -> tuple[list[Mark], Ending]:
    """Return what begins in a Raw, as an annotation or as a rise of its trigger."""
    offset, size = recording.offset, recording.lengths[0]
    notes = [
        (start - offset, stop - offset, text)
        for start, stop, text in annotation_samples(recording.inst)
        if 0 <= start - offset <= size
    ]
    # Cropping gives each piece of an annotation an onset of its own.
    marks = [(t, text) for t, _, text in notes if t > 0 or text not in before.texts]
    known, codes = {t for t, _ in marks}, _codes(recording)
    previous = codes[:1] if before.code is None else before.code
    rises = np.flatnonzero(np.diff(codes, prepend=previous) > 0).tolist()
    marks += [(t, f"trigger {codes[t]:.0f}") for t in rises if t not in known]
    texts = tuple(text for _, stop, text in notes if stop >= size)
    # An annotation that falls on the next sample stands for any trigger there.
    code = float(codes[-1]) if len(codes) and size not in known else None
    return marks, Ending(texts, code)


def _marks(recording: Recording, before: Ending) -> tuple[list[Mark], Ending]:
    """Return the marks that may have a response, and how the recording ends."""
    marks: list[Mark] = []
    ending = Ending()
    if isinstance(recording.inst, mne.io.BaseRaw):
        marks, ending = _raw_marks(recording, before)
    elif recording.inst is not None:
        marks = [(t, text) for t, _, text in annotation_samples(recording.inst)]
    texts = {text for _, text in marks}
    wanted = {text for text in texts if not (is_break(text) or is_brain_mark(text))}
    return [mark for mark in dict.fromkeys(marks) if mark[1] in wanted], ending


def stream_events(
    recording: Recording, clock: int, before: Ending
) -> tuple[Events | None, Ending]:
    """Return the events of a chunk that starts at ``clock``, and how it ends."""
    marks, ending = _marks(recording, before)
    first, last = (round(s * (recording.sfreq or 0)) for s in RESPONSE_SECONDS)
    if recording.continuous or isinstance(recording.inst, mne.io.BaseRaw):
        timed = ((clock + t, text) for t, text in marks)
        rows = [
            (text, 0, t, t + first, max(t + first, 0), t + last) for t, text in timed
        ]
        return Events.of(rows) if rows else None, ending
    edges = list(accumulate(recording.lengths, initial=clock))
    rows = [
        (name, 1, edges[i], edges[i], edges[i], edges[i + 1])
        for name, epochs in epoch_types(recording).items()
        for i in epochs
    ]
    if marks := sorted(marks):
        starts, onsets = epoch_starts(recording.inst), [t for t, _ in marks]
        zero = round(-recording.tmin * recording.require_sfreq("epochs"))
        for i in recording.epochs:
            begin, end, shift = edges[i], edges[i + 1], edges[i] - starts[i]
            low, high = (bisect(onsets, t - shift) for t in (begin - last, end - first))
            for onset, text in marks[low:high]:
                # The epoch's own event has the whole epoch for its response.
                if abs((t := onset + shift) - begin - zero) > 1:
                    reach = max(t + first, begin), min(t + last, end)
                    rows.append(
                        (f"{text} (within epochs)", 0, begin, t + first, *reach)
                    )
    return Events.of(rows), ending


def event_onsets(recording: Recording) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Return the onsets of each type of event, and the start of each epoch.

    Both are in samples, on one clock. Left out are boundaries, bad spans, marks of the
    brain's own activity, and the events that the epochs themselves were cut around.
    """
    onsets = defaultdict(list)
    for start, text in _marks(recording, Ending())[0]:
        onsets[text].append(start)
    found = {text: np.sort(times) for text, times in onsets.items()}
    if not found:
        return {}, np.zeros(len(recording.lengths), int)
    starts = epoch_starts(recording.inst)
    if not recording.continuous:
        zeros = np.rint(starts - recording.tmin * recording.require_sfreq("epochs"))
        near = np.add.outer(zeros, [-1, 0, 1])
        found = {text: own[~np.isin(own, near)] for text, own in found.items()}
    return {text: own for text, own in found.items() if len(own)}, starts
