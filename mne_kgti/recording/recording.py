"""A recording as clean stretches of samples, read on demand."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np

from ..core.prepare.intervals import intersect, usual_size, windows
from ..progress import progress, task

if TYPE_CHECKING:
    import mne
    import pandas as pd

BLOCK_VALUES = 2**22  # 32 MB read at a time
Step = dict[str, Any]  # something done to the samples; see estimators/steps.py


class Span(NamedTuple):
    """Samples ``start:stop`` of one epoch (epoch 0 for continuous data)."""

    epoch: int
    start: int
    stop: int

    @property
    def size(self) -> int:
        """The number of samples."""
        return self.stop - self.start


def _as_table(spans: Iterable[Span]) -> np.ndarray:
    return np.fromiter(chain.from_iterable(spans), int).reshape(-1, 3)


def as_spans(epochs: np.ndarray, limits: np.ndarray) -> tuple[Span, ...]:
    """Return a span for each epoch and its row of (start, stop)."""
    return tuple(map(Span, epochs.tolist(), *limits.T.tolist()))


def on_one_line(spans: Iterable[Span], stride: int) -> np.ndarray:
    """Return the (start, stop) of spans, on a line with an epoch every ``stride``."""
    table = _as_table(spans)
    return table[:, 1:] + stride * table[:, :1]


def buffered(
    read: Callable[[int, int], np.ndarray], n_times: int, n_channels: int
) -> Callable[[Span], np.ndarray]:
    """Return a reader of spans that calls ``read(start, stop)`` seldom.

    It keeps the last block, and reads ahead when spans follow one another closely.
    """
    size, held = max(1024, BLOCK_VALUES // n_channels), (0, np.empty((n_channels, 0)))

    def read_span(span: Span) -> np.ndarray:
        nonlocal held
        first, block = held
        last = first + block.shape[1]
        if span.start < first or span.stop > last:
            close = first <= span.start < last + 1024
            ahead = min(
                span.start + 2 * close * block.shape[1], span.start + size, n_times
            )
            held = first, block = span.start, read(span.start, max(span.stop, ahead))
        return block[:, span.start - first : span.stop - first]

    return read_span


@dataclass(frozen=True, eq=False)
class Recording:
    """The picked channels of any input, and the spans that no lag may leave.

    Attributes
    ----------
    names, types : tuple of str
        Every picked channel, bad ones included. Arrays have the type ``"misc"``.
    marked : ndarray of bool
        Channels in ``info["bads"]``, or with no finite sample.
    flat : ndarray of bool
        Channels that never change within a span.
    sfreq : float | None
        The sampling rate, if known.
    spans : tuple of Span
        The clean stretches, in order.
    lengths : tuple of int
        The samples in each epoch of the input, clean or not.
    continuous : bool
        True for ``Raw`` and two-dimensional arrays.
    read : callable
        Takes a Span and gives float64 (n_channels, n_samples), in the input's units.
        It may be a view of the user's data: never write to it.
    scanned : tuple of Span | None
        The spans that ``flat`` was found on.
    steps : tuple of dict
        The projectors applied, and the channels and samples left out.
    named : frozenset of str
        The channels that were picked by name, and so are nodes whatever they hold.
    inst : Raw | Epochs | None
        The input, for its annotations. None for arrays.
    offset : int
        The sample of ``inst`` at which a chunk of it starts.
    reopen : callable
        Takes picks and gives the same input with those channels, not yet scanned.
    conditions : tuple of Recording
        The parts that are to be compared, if they are conditions.
    info : mne.Info | None
        The input's info (all its channels), or None for arrays.
    tmin : float
        The time of sample 0 of each epoch, in seconds.
    events, event_id, metadata
        Those of ``Epochs``, indexed by ``Span.epoch``; None otherwise.
    """

    names: tuple[str, ...]
    types: tuple[str, ...]
    marked: np.ndarray
    flat: np.ndarray
    sfreq: float | None
    spans: tuple[Span, ...]
    lengths: tuple[int, ...]
    continuous: bool
    read: Callable[[Span], np.ndarray]
    info: "mne.Info | None" = None
    tmin: float = 0.0
    events: np.ndarray | None = None
    event_id: dict[str, int] | None = None
    metadata: "pd.DataFrame | None" = None
    scanned: tuple[Span, ...] | None = None
    steps: tuple[Step, ...] = ()
    named: frozenset[str] = frozenset()
    inst: Any = None
    offset: int = 0
    reopen: "Callable[[Any], Recording] | None" = None
    conditions: "tuple[Recording, ...]" = ()

    @property
    def good(self) -> np.ndarray:
        """The mask of channels that are neither bad nor flat."""
        return ~(self.marked | self.flat)

    @cached_property
    def table(self) -> np.ndarray:
        """The spans as an array, so that cutting many parts is not quadratic."""
        return _as_table(self.spans)

    @cached_property
    def n_samples(self) -> int:
        """The number of clean samples."""
        return sum(span.size for span in self.spans)

    @property
    def epochs(self) -> list[int]:
        """The epochs that hold clean samples."""
        return list(dict.fromkeys(span.epoch for span in self.spans))

    def noting(self, step: Step, **changes: Any) -> Self:
        """Return the recording with some changes, and the step that made them."""
        return replace(self, steps=(*self.steps, step), **changes)

    def blocks(self, span: Span) -> Iterator[np.ndarray]:
        """Read a span in consecutive pieces of bounded size."""
        size = max(1024, BLOCK_VALUES // len(self.names))
        for start in range(span.start, span.stop, size):
            yield self.read(Span(span.epoch, start, min(start + size, span.stop)))

    def walk(self, label: str) -> Iterator[tuple[Span, Iterator[np.ndarray]]]:
        """Yield each span with its blocks, as a task that counts their samples."""

        def counted(span: Span) -> Iterator[np.ndarray]:
            for block in self.blocks(span):
                yield block
                own.update(block.shape[1])

        with task(label, self.n_samples) as own:
            for span in self.spans:
                yield span, counted(span)

    def sample(self, size: int, most: int) -> np.ndarray:
        """Return up to ``most`` windows spread over the spans, as (windows, n, size).

        They are shorter than ``size`` if most samples lie in shorter spans.
        """
        stride = max(self.lengths) + 1
        line = on_one_line(self.spans, stride)
        size = min(size, usual_size(line))
        places = (divmod(start, stride) for start in windows(line, size, most).tolist())
        return np.stack([self.read(Span(i, t, t + size)) for i, t in places])

    def map_spans(
        self, function: Callable[[np.ndarray], np.ndarray]
    ) -> np.ndarray | list[np.ndarray]:
        """Apply ``function`` to each span, in the input's shape; NaN elsewhere."""
        out = [np.full((len(self.names), n), np.nan) for n in self.lengths]
        for span in progress(self.spans, "Segments"):
            out[span.epoch][:, span.start : span.stop] = function(self.read(span))
        if self.continuous:
            return out[0]
        return np.array(out) if len(set(self.lengths)) == 1 else out

    def keep_epochs(self, epochs: Iterable[int]) -> Self:
        """Keep the spans of some epochs."""
        kept = self.table[np.isin(self.table[:, 0], list(epochs))]
        return replace(self, spans=as_spans(kept[:, 0], kept[:, 1:]))

    def keep_samples(self, intervals: Iterable[tuple[int, int]]) -> Self:
        """Keep what lies in disjoint ``(start, stop)`` intervals, in every epoch."""
        ordered = np.array(sorted(intervals), int).reshape(-1, 2)
        limits, row, _ = intersect(self.table[:, 1:], ordered)
        return replace(self, spans=as_spans(self.table[row, 0], limits))

    def crop(self, tmin: float | None, tmax: float | None) -> Self:
        """Keep the samples from ``tmin`` to ``tmax`` inclusive, as MNE does."""
        if tmin is None and tmax is None:
            return self
        sfreq = self.require_sfreq("tmin and tmax")
        n_times = max(self.lengths)
        if not all(t is None or (isinstance(t, Real) and t == t) for t in (tmin, tmax)):
            raise ValueError(
                f"tmin and tmax must be seconds, got {tmin!r} and {tmax!r}."
            )
        tmin, tmax = (
            None if t is None else float(np.clip(t, -1e12, 1e12)) for t in (tmin, tmax)
        )
        start = 0 if tmin is None else round((tmin - self.tmin) * sfreq)
        stop = n_times if tmax is None else round((tmax - self.tmin) * sfreq) + 1
        if start >= min(stop, n_times) or stop <= 0:
            raise ValueError(
                f"tmin={tmin} and tmax={tmax} leave no samples: the data run from "
                f"{self.tmin:g} to {self.tmin + (n_times - 1) / sfreq:g} s."
            )
        return self.keep_samples([(start, stop)])

    def require_sfreq(self, option: str) -> float:
        """Return the sampling rate, which ``option`` cannot do without."""
        if self.sfreq is None:
            raise ValueError(
                f"A sampling rate is needed for {option}: pass sfreq= with an array."
            )
        return self.sfreq

    def require_graph(self) -> None:
        """Refuse a recording that has no clean samples or no pair of channels."""
        if not self.spans:
            raise ValueError(
                "No clean samples are left: everything is annotated as bad, is NaN or "
                "flat, or lies outside tmin and tmax. Check the annotations and times."
            )
        if self.good.sum() < 2:
            raise ValueError(
                f"A graph needs at least two good channels, but of {len(self.names)} "
                f"picked, {self.marked.sum()} are bad and "
                f"{(self.flat & ~self.marked).sum()} flat. Check picks and "
                'info["bads"]; arrays are (channels, times).'
            )
