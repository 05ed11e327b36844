"""Cut a recording at bad annotations, boundaries and runs of NaN."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace

import mne
import numpy as np
from mne.utils import logger

from ..core.prepare.dropouts import runs
from .recording import Recording, Span


def _is_break(description: str) -> bool:
    return description.upper().startswith(("BAD", "EDGE", "BOUNDARY"))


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


def annotation_samples(raw: mne.io.BaseRaw) -> list[tuple[int, int, str]]:
    """Return each annotation as (start, stop, description), in samples of the data."""
    sfreq, notes = raw.info["sfreq"], raw.annotations
    onsets = notes.onset - raw.first_time
    return [
        (round(onset * sfreq), round((onset + duration) * sfreq), str(text))
        for onset, duration, text in zip(
            onsets, notes.duration, notes.description, strict=True
        )
    ]


def raw_spans(raw: mne.io.BaseRaw) -> list[Span]:
    """Return the spans of ``raw`` that hold no bad annotation and no boundary."""
    breaks = [(a, b) for a, b, text in annotation_samples(raw) if _is_break(text)]
    return _between(0, int(raw.n_times), breaks)


def epoch_spans(epochs: mne.BaseEpochs) -> list[Span]:
    """Return the spans of each epoch that hold no bad annotation and no boundary."""
    n_times, sfreq = len(epochs.times), epochs.info["sfreq"]
    notes = epochs.annotations
    if notes is None or not any(map(_is_break, notes.description)):
        return [Span(epoch, 0, n_times) for epoch in range(len(epochs))]
    spans = []
    for epoch, marks in enumerate(epochs.get_annotations_per_epoch()):
        breaks = [
            (
                round((onset - epochs.tmin) * sfreq),
                round((onset + duration - epochs.tmin) * sfreq),
            )
            for onset, duration, text, *_ in marks
            if _is_break(text)
        ]
        spans += _between(epoch, n_times, breaks)
    return spans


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
    for span in recording.spans:
        low, high = np.full((2, n_channels), np.nan)
        start = span.start
        for block in recording.blocks(span):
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
    return replace(recording, spans=spans, marked=marked, flat=~varies, scanned=spans)
