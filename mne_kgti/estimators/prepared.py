"""The samples of a recording at the working rate, and where each came from."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

import numpy as np

from ..core.prepare.dropouts import runs
from ..core.prepare.intervals import intersect
from ..core.prepare.resampling import resample_into, resampled_size
from ..progress import task
from ..recording.overlap import cover, span_positions
from ..recording.recording import Recording, Span, Step, on_one_line
from .channels import Channels


@dataclass(eq=False)
class Prepared:
    """Clean signals of a whole recording, from which parts can be cut.

    Attributes
    ----------
    recording : Recording
        Where they came from.
    x : ndarray, shape (n_signals, n_times)
        The spans of ``recording``, one after another.
    spans : ndarray, shape (n_spans, 2)
        Where each lies in ``x``.
    valid : ndarray of bool
        False around glitches.
    ratio : Fraction
        The working rate over the recorded one.
    positions : ndarray, shape (n_spans,)
        Where each starts on a time line on which epochs that share samples overlap.
    steps : list of dict
        What was done; see :mod:`.steps`.
    redundancy : float
        Samples for each independent one, after responses to events were removed.
    """

    recording: Recording
    x: np.ndarray
    spans: np.ndarray
    valid: np.ndarray
    ratio: Fraction
    positions: np.ndarray
    steps: list[Step]
    redundancy: float = 1.0

    @property
    def sfreq(self) -> float | None:
        """The working rate, in hertz."""
        return self.recording.sfreq and self.recording.sfreq * float(self.ratio)

    @cached_property
    def origins(self) -> np.ndarray:
        """The (epoch, start, stop) of each span in the input."""
        return np.array(self.recording.spans)

    @cached_property
    def pieces(self) -> np.ndarray:
        """The (start, stop) in ``x`` of the stretches between gaps and glitches."""
        return intersect(self.spans, runs(self.valid))[0]

    def recorded(self, limits: np.ndarray) -> list[list[int]]:
        """Return the [epoch, start, stop] in the input of each interval of ``x``."""
        limits, _, span = intersect(limits, self.spans)
        epoch, first, last = self.origins[span].T
        limits = resampled_size(limits - self.spans[span, :1], 1 / self.ratio)
        limits = np.minimum(limits + first[:, None], last[:, None])
        return np.column_stack([epoch, limits]).tolist()

    @cached_property
    def _line(self) -> tuple[int, np.ndarray, np.ndarray]:
        """The spans in order on a line of epochs, with their order and the stride."""
        stride = max(self.recording.lengths) + 1
        line = on_one_line(self.recording.spans, stride)
        order = np.argsort(line[:, 0])
        return stride, order, line[order]

    def segments(self, part: Recording | None = None) -> np.ndarray:
        """Return the (start, stop) in ``x`` of a part, with no sample twice."""
        stride, order, line = self._line
        wanted = line if part is None else on_one_line(part.spans, stride)
        limits, _, row = intersect(wanted, line)
        limits, span = limits - line[row, :1], order[row]
        if not self.recording.continuous and len(span) > 1:
            shared = np.column_stack([limits + self.positions[span, None], span])
            once = np.array(cover(list(map(tuple, shared.tolist()))))
            span = once[:, 2]
            limits = once[:, :2] - self.positions[span, None]
        limits = self.spans[span, :1] + resampled_size(limits, self.ratio)
        return intersect(limits[np.argsort(limits[:, 0])], self.pieces)[0]


def load(recording: Recording, channels: Channels, ratio: Fraction) -> Prepared:
    """Read the channels that take part, at the working rate."""
    sizes = [resampled_size(span.size, ratio) for span in recording.spans]
    stops = np.cumsum(sizes)
    spans = np.column_stack([stops - sizes, stops])
    x = np.empty((len(channels.used), stops[-1]))
    with task("Reading", recording.n_samples) as bar:
        for span, (start, stop) in zip(recording.spans, spans, strict=True):

            def read(first: int, last: int, span: Span = span) -> np.ndarray:
                bar.update(last - first)
                piece = Span(span.epoch, span.start + first, span.start + last)
                return channels.rows(recording.read(piece))

            resample_into(x[:, start:stop], read, span.size, ratio)
    valid, positions = np.ones(x.shape[1], bool), span_positions(recording)
    return Prepared(recording, x, spans, valid, ratio, positions, list(recording.steps))
