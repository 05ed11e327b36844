"""Cut a recording at bad annotations, boundaries and runs of NaN."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import Any

import mne
import numpy as np
from mne.utils import logger

from ..core.prepare.dropouts import runs
from ..core.prepare.intervals import intersect
from .recording import Recording, Span, Step, as_spans, on_one_line


def is_break(description: str) -> bool:
    """Tell whether an annotation marks bad samples or a jump in time."""
    return description.upper().startswith(("BAD", "EDGE", "BOUNDARY", "NEW SEGMENT"))


def loss(kind: str, before: Iterable[Span], after: Iterable[Span]) -> Step | None:
    """Return the step that left of some spans only ``after``, if it took any."""
    stride = 2**40
    kept = np.sort(on_one_line(after, stride), axis=0).ravel()
    gaps = np.concatenate([[0], kept, [2**62]]).reshape(-1, 2)
    lost = intersect(on_one_line(before, stride), gaps)[0]
    if not len(lost):
        return None
    spans = np.column_stack([lost[:, 0] // stride, lost % stride])
    return dict(step=kind, n_samples=int(np.diff(lost).sum()), spans=spans.tolist())


def leaving(recording: Recording, spans: tuple[Span, ...], kind: str) -> Recording:
    """Keep only ``spans`` of a recording, and note what that leaves out."""
    step = None if spans == recording.spans else loss(kind, recording.spans, spans)
    if step is None:
        return replace(recording, spans=spans)
    return recording.noting(step, spans=spans)


def _between(epoch: int, n_times: int, breaks: Iterable[tuple[int, int]]) -> list[Span]:
    """Return what lies between ``breaks``; one of no length still cuts."""
    spans, start = [], 0
    for first, last in [*sorted(breaks), (n_times, n_times)]:
        spans.append(Span(epoch, start, min(first, n_times)))
        start = max(start, last)
    return [span for span in spans if span.size > 0]


def without(
    spans: Iterable[Span], breaks: Mapping[int, list[tuple[int, int]]]
) -> tuple[Span, ...]:
    """Cut out of ``spans`` each epoch's ``breaks``, which may overlap."""
    spans = tuple(spans)
    end = max((span.stop for span in spans), default=0)
    between = {epoch: _between(epoch, end, own) for epoch, own in breaks.items()}
    kept = []
    for span in spans:
        free = between.get(span.epoch, [span])
        first = bisect_right(free, span.start, key=lambda piece: piece.stop)
        last = bisect_left(free, span.stop, key=lambda piece: piece.start)
        kept += [
            Span(span.epoch, max(span.start, start), min(span.stop, stop))
            for _, start, stop in free[first:last]
        ]
    return tuple(kept)


def annotation_samples(inst: Any) -> list[tuple[int, int, str]]:
    """Return each annotation as (start, stop, description), in samples.

    Those of ``Raw`` count from its first sample. For ``Epochs``, see `epoch_starts`.
    """
    sfreq, notes = inst.info["sfreq"], inst.annotations
    if notes is None:
        return []
    onsets = notes.onset - getattr(inst, "first_time", 0.0)
    return [
        (round(onset * sfreq), round((onset + duration) * sfreq), str(text))
        for onset, duration, text in zip(
            onsets, notes.duration, notes.description, strict=True
        )
    ]


def epoch_starts(inst: Any) -> np.ndarray:
    """Return the sample at which each epoch starts, on the clock of the annotations."""
    if isinstance(inst, mne.io.BaseRaw):
        return np.zeros(1, int)
    # Events count samples at the rate of the Raw, which only MNE still knows. Asking it
    # to place one annotation in one epoch tells that rate.
    samples = inst.events[:, 0]
    last = int(samples.argmax())
    probe = inst[last].set_annotations(mne.Annotations(-1, 1e12, "x"), verbose="error")
    seconds = -1 - probe.get_annotations_per_epoch()[0][0][0]
    zeros = samples * seconds / max(samples[last], 1)
    return np.rint((zeros + inst.tmin) * inst.info["sfreq"]).astype(int)


def without_breaks(recording: Recording) -> Recording:
    """Cut the spans of Raw or Epochs at bad annotations and boundaries."""
    notes = annotation_samples(recording.inst)
    if not (breaks := [(a, b) for a, b, text in notes if is_break(text)]):
        return recording
    starts = epoch_starts(recording.inst)
    origin, size = min(starts.min(), min(breaks)[0]), max(recording.lengths)
    moved = [(a - origin, b - origin) for a, b in breaks]
    clean = _between(0, starts.max() + size - origin, moved)
    epochs = on_one_line(recording.spans, 0) + (starts - origin)[:, None]
    pieces, epoch, _ = intersect(epochs, on_one_line(clean, 0))
    return leaving(recording, as_spans(epoch, pieces - epochs[epoch, :1]), "annotated")


def scan(
    recording: Recording,
    look: Callable[[Span, np.ndarray, np.ndarray], None] | None = None,
) -> Recording:
    """Read the samples once, to cut at NaN, refuse Inf and find flat channels.

    ``look`` gets each block's place, its samples, and which channels are not all NaN.
    """
    if recording.scanned is recording.spans:
        return recording
    n_channels = len(recording.names)
    varies, present = np.zeros((2, n_channels), bool)
    holes = []  # (epoch, channel, runs of NaN)
    for span, blocks in recording.walk("Checking"):
        low, high = np.full((2, n_channels), np.nan)
        start = span.start
        for block in blocks:
            least, most = block.min(axis=1), block.max(axis=1)
            for channel in np.flatnonzero(np.isnan(least) & ~recording.marked):
                row = block[channel]
                least[channel], most[channel] = np.fmin.reduce(row), np.fmax.reduce(row)
                holes.append((span.epoch, channel, start + runs(np.isnan(row))))
            low, high = np.fmin(low, least), np.fmax(high, most)
            where = Span(span.epoch, start, start + block.shape[1])
            if look is not None:
                look(where, block, ~np.isnan(least))
            start = where.stop
        infinite = (np.isinf(low) | np.isinf(high)) & ~recording.marked
        if infinite.any():
            raise ValueError(
                f"Channel {recording.names[infinite.argmax()]!r} holds infinite "
                "values. Mark it as bad, annotate the span as bad, or set them to NaN."
            )
        varies |= high > low
        present |= ~np.isnan(low)
    if not recording.spans:
        return recording
    # A channel that is NaN throughout is missing; it must not take the rest with it.
    marked = recording.marked | (~present & present.any())
    breaks: dict[int, list[tuple[int, int]]] = {}
    for epoch, channel, gaps in holes:
        if not marked[channel]:
            breaks.setdefault(epoch, []).extend(map(tuple, gaps.tolist()))
    spans = without(recording.spans, breaks)
    lost = recording.n_samples - sum(span.size for span in spans)
    if lost > recording.n_samples / 2 and recording.scanned is None:
        missing = np.zeros(n_channels, int)
        for _, channel, gaps in holes:
            missing[channel] += np.diff(gaps).sum() * (not marked[channel])
        if np.median(missing) < lost / 2:
            logger.warning(
                f"NaN in channel {recording.names[missing.argmax()]!r} costs all "
                f"channels {lost} of their {recording.n_samples} samples. Mark it as "
                "bad to keep them."
            )
    recording = leaving(recording, spans, "missing")
    return replace(recording, marked=marked, flat=~varies, scanned=spans)
