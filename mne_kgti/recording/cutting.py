"""Cut a recording into windows, or into blocks that can stand for repetitions."""

from dataclasses import replace
from numbers import Real
from typing import NamedTuple

import numpy as np

from ..core.prepare.intervals import intersect
from .recording import Recording, Span, as_spans
from .spans import scan

MAX_WINDOWS = 100_000


class Windows(NamedTuple):
    """Samples ``start:start + size`` of every epoch, for each of ``starts``."""

    starts: np.ndarray
    size: int

    def cut(self, recording: Recording) -> list[Recording]:
        """Return the part of ``recording`` in each window."""
        starts = self.starts.tolist()
        return [recording.keep_samples([(i, i + self.size)]) for i in starts]

    def times(self, recording: Recording, where: float = 0.5) -> np.ndarray:
        """Return the time of each window's centre, or with ``where=1`` of its end."""
        samples = self.starts + where * self.size
        return recording.tmin + samples / recording.require_sfreq("window")


def plan_windows(
    recording: Recording,
    window: float,
    step: float | None,
    tmin: float | None,
    tmax: float | None,
) -> Windows:
    """Lay whole windows from ``tmin`` to ``tmax``, whatever is bad between them."""
    sfreq = recording.require_sfreq("window and step")
    for name, value, least in (("window", window, 2), ("step", step, 1)):
        if (name, value) != ("step", None) and not (
            isinstance(value, Real) and least - 1e-6 <= value * sfreq < np.inf
        ):
            raise ValueError(
                f"{name} must be at least {least / sfreq:g} s, got {value!r}."
            )
    everything = replace(recording, spans=(Span(0, 0, max(recording.lengths)),))
    _, first, last = everything.crop(tmin, tmax).spans[0]
    size = round(window * sfreq)
    if size > last - first:
        raise ValueError(
            f"window={window} is longer than the data, {(last - first) / sfreq:g} s. "
            "It is in seconds."
        )
    # A stride that is no whole number of samples must not drift.
    stride = (window / 2 if step is None else step) * sfreq
    count = int((last - first - size + 0.499) / stride) + 1
    if count > MAX_WINDOWS:
        raise ValueError(
            f"{count} windows are more than the limit of {MAX_WINDOWS}. Raise step."
        )
    return Windows(first + np.rint(np.arange(count) * stride).astype(int), size)


def usable(part: Recording, least: int) -> Recording | None:
    """Find the part's own flat channels. None if it has too few samples or channels."""
    if part.n_samples < max(least, 2):
        return None
    part = scan(part)
    return part if part.good.sum() >= 2 else None


def as_chunk(recording: Recording, start: int, stop: int) -> Recording:
    """Return samples ``start:stop`` of continuous data as a recording of their own."""
    # A boundary has no length, so one at the very start shows as a missing sample.
    if start and start in recording.table[:, 1]:
        start, first = start - 1, start
    else:
        first = start
    spans = recording.keep_samples([(first, stop)]).spans
    return replace(
        recording,
        spans=tuple(Span(0, s.start - start, s.stop - start) for s in spans),
        lengths=(stop - start,),
        offset=recording.offset + start,
        read=lambda s: recording.read(Span(0, s.start + start, s.stop + start)),
    )


def keep_clean(recording: Recording, start: int, stop: int) -> Recording:
    """Keep the clean samples ``start:stop``, counted across the spans."""
    epochs, firsts, lasts = recording.table.T
    ends = np.cumsum(lasts - firsts)
    counted = np.column_stack([ends - (lasts - firsts), ends])
    limits, row, _ = intersect(counted, np.array([[start, stop]]))
    limits += (lasts - ends)[row, None]
    return replace(recording, spans=as_spans(epochs[row], limits))


def stretches(recording: Recording, count: int) -> list[Recording]:
    """Cut the clean samples into consecutive parts of equal size."""
    edges = np.linspace(0, recording.n_samples, count + 1).astype(int).tolist()
    return [keep_clean(recording, *edges[i : i + 2]) for i in range(count)]


def join(parts: list[Recording]) -> Recording:
    """Pool disjoint parts of one recording."""
    spans = sorted(span for part in parts for span in part.spans)
    return replace(parts[0], spans=tuple(spans))


def trials(recording: Recording, least: int, count: int) -> list[Recording]:
    """Return each epoch, or each span of continuous data, as a part.

    With fewer than ``least`` of them, return ``count`` equal stretches instead.
    """
    groups: dict[int, list[Span]] = {}
    for i, span in enumerate(recording.spans):
        groups.setdefault(i if recording.continuous else span.epoch, []).append(span)
    sizes = [span.size for span in recording.spans]
    # Continuous data cut by artefacts leave scraps, which are no trials.
    uneven = recording.continuous and max(sizes) > 2 * min(sizes)
    if len(groups) < least or uneven:
        return stretches(recording, count)
    return [replace(recording, spans=tuple(spans)) for spans in groups.values()]


def pool(parts: list[Recording], count: int) -> list[Recording]:
    """Join consecutive parts into ``count`` blocks."""
    groups = np.array_split(np.arange(len(parts)), count)
    return [join([parts[i] for i in group]) for group in groups]
