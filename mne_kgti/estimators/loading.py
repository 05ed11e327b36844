"""Read a recording at the rate that ``KernelGraph`` works at, and cut parts from it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from fractions import Fraction

import numpy as np

from ..core.dropouts import Dropouts, flat_runs, judge_dropouts, runs
from ..core.features import span_times
from ..core.resampling import resample_into, resampled_size
from ..recording.overlap import cover, span_positions
from ..recording.recording import Recording, Span
from .channels import Channels
from .progress import progress

_FLAT_SAMPLES, _FLAT_SECONDS = 16, 0.05  # of one value, to be a dropout


@dataclass(eq=False)
class Prepared:
    """Clean signals of a whole recording, from which parts can be cut.

    Attributes
    ----------
    x : ndarray, shape (n_signals, n_times)
        The spans of ``recording``, one after another.
    spans : ndarray, shape (n_spans, 2)
        Where each lies in ``x``.
    valid : ndarray of bool
        False around glitches.
    flat : ndarray, shape (n_runs, 3)
        The (channel, start, stop) in ``x`` of each dropout, as it was recorded.
    n_watched : int
        The channels that were searched for dropouts.
    ratio : Fraction
        The working rate over the recorded one.
    redundancy : float
        Samples for each independent one, after evoked responses were removed.
    notes : list of str
        What was done.
    """

    recording: Recording
    x: np.ndarray
    spans: np.ndarray
    valid: np.ndarray
    flat: np.ndarray
    n_watched: int
    ratio: Fraction
    positions: np.ndarray
    redundancy: float = 1.0
    notes: list[str] = field(default_factory=list)

    def dropouts(self, segments: np.ndarray) -> Dropouts:
        """Judge the dropouts within some segments."""
        return judge_dropouts(self.flat, span_times(segments), self.n_watched)

    def segments(self, part: Recording | None = None) -> np.ndarray:
        """Return the (start, stop) in ``x`` of what is to be fitted of a part."""
        segments = self.distinct(part)
        if len(self.flat) == 0 or len(segments) == 0:
            return segments
        kept = np.split(
            ~self.dropouts(segments).skipped, np.diff(segments).cumsum()[:-1]
        )
        return np.vstack(
            [start + runs(own) for start, own in zip(segments[:, 0], kept, strict=True)]
        )

    def distinct(self, part: Recording | None = None) -> np.ndarray:
        """Return the (start, stop) in ``x`` of a part, with no sample twice."""
        whole = self.recording.spans
        by_epoch: dict[int, list[int]] = {}
        for i, span in enumerate(whole):
            by_epoch.setdefault(span.epoch, []).append(i)
        pieces = []  # (start, stop) on the common time line, and the span
        for span in whole if part is None else part.spans:
            for i in by_epoch.get(span.epoch, ()):
                offset = int(self.positions[i]) - whole[i].start
                start, stop = (
                    max(span.start, whole[i].start),
                    min(span.stop, whole[i].stop),
                )
                if start < stop:
                    pieces.append((start + offset, stop + offset, i))
        found = [np.empty((0, 2), int)]
        for *limits, i in cover(pieces):
            start, stop = (
                self.spans[i, 0]
                + resampled_size(t - int(self.positions[i]), self.ratio)
                for t in limits
            )
            found.append(start + runs(self.valid[start:stop]))
        segments = np.vstack(found)
        return segments[np.argsort(segments[:, 0])]

    def transform(self, matrix: np.ndarray) -> None:
        """Replace the signals by ``matrix @ x``, which has no more rows, in place."""
        for start in range(0, self.x.shape[1], 4096):
            piece = self.x[:, start : start + 4096]
            piece[: len(matrix)] = matrix @ piece
        self.x = self.x[: len(matrix)]


def _read_span(
    out: np.ndarray,
    recording: Recording,
    span: Span,
    channels: Channels,
    ratio: Fraction,
    tell: Callable[[int], object],
) -> np.ndarray:
    """Fill ``out`` at the working rate, and return the runs in it that were flat."""
    least = max(_FLAT_SAMPLES, round(_FLAT_SECONDS * (recording.sfreq or 0)))
    flat, done = [], 0

    def read(first: int, last: int) -> np.ndarray:
        nonlocal done
        data = recording.read(Span(span.epoch, span.start + first, span.start + last))
        # Pieces overlap, and a new reference or rate would hide what is flat.
        flat.append(
            flat_runs(data[:, done - first :], least) + np.array([0, done, done])
        )
        tell(last - done)
        done = last
        return channels.select(data)

    resample_into(out, read, span.size, ratio)
    found = np.vstack(flat)
    found[:, 1:] = -(-found[:, 1:] * ratio.numerator // ratio.denominator)
    return found


def load(recording: Recording, channels: Channels, ratio: Fraction) -> Prepared:
    """Read the channels that take part, at the working rate."""
    sizes = [resampled_size(span.size, ratio) for span in recording.spans]
    stops = np.cumsum(sizes)
    spans = np.column_stack([stops - sizes, stops])
    x = np.empty((len(channels.used), stops[-1]))
    with progress(None, "Reading", recording.n_samples) as bar:
        flat = np.vstack(
            [
                _read_span(
                    x[:, start:stop], recording, span, channels, ratio, bar.update
                )
                + np.array([0, start, start])
                for span, (start, stop) in zip(recording.spans, spans, strict=True)
            ]
        )
    # Confounds, such as a trigger, and a reference electrode may well stand still.
    nodes = channels.used[: len(channels.node_of)]
    watched = nodes[~recording.flat[nodes]]
    return Prepared(
        recording,
        x,
        spans,
        valid=np.ones(x.shape[1], bool),
        flat=flat[np.isin(flat[:, 0], watched)],
        n_watched=len(watched),
        ratio=ratio,
        positions=span_positions(recording),
    )


def lost_sensors(data: Prepared, channels: Channels) -> list[str]:
    """Name the sensors that are flat for most of the time; refuse if most are."""
    if len(data.flat) == 0:
        return []
    lost = np.intersect1d(data.dropouts(data.spans).lost, channels.used[channels.mixed])
    names = [channels.names[i] for i in lost]
    if len(lost) > len(channels.node_of) / 2:
        raise ValueError(
            f"Channels {', '.join(names)} are flat or saturated for most of the time. "
            "Annotate those stretches as bad, or mark the channels as bad."
        )
    return names
