"""From a recording to clean signals at the rate that ``KernelGraph`` works at."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.prepare.cleaning import find_glitches, remove_lines, remove_offsets
from ..core.prepare.dropouts import runs
from ..core.prepare.evoked import remove_evoked
from ..core.prepare.resampling import resample_into, resampled_size
from ..core.prepare.spectrum import Spectrum, mains_lines, power_spectrum
from ..recording.overlap import cover, span_positions
from ..recording.recording import Recording, Span
from .channels import Channels
from .progress import progress

if TYPE_CHECKING:
    from .rate import Rate

_MAX_WINDOWS = 30
_USUAL_RATE = 200.0  # sets the resolution of the search for lines in an array with none
_MIN_TRIALS = 8  # a rarer event is pooled with the other rare ones


def sample_spectrum(
    read: Callable[[Span], np.ndarray],
    spans: Sequence[Span],
    sfreq: float,
    seconds: float,
) -> Spectrum | None:
    """Estimate the spectrum from windows spread over the spans."""
    sizes = np.array([span.size for span in spans])
    size = int(
        min(seconds * sfreq, np.median(np.repeat(sizes, 1 + 20 * sizes // sizes.max())))
    )
    if size < 16:
        return None
    windows = [
        Span(span.epoch, start, start + size)
        for span in spans
        for start in range(span.start, span.stop - size + 1, size)
    ]
    most = max(_MAX_WINDOWS, int(_MAX_WINDOWS * seconds * sfreq / size))
    chosen = np.unique(np.linspace(0, len(windows) - 1, most).astype(int))
    return power_spectrum((read(windows[i]) for i in chosen), sfreq)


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
    ratio: Fraction
    positions: np.ndarray
    redundancy: float = 1.0
    notes: list[str] = field(default_factory=list)

    def segments(self, part: Recording | None = None) -> np.ndarray:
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


def load(recording: Recording, channels: Channels, ratio: Fraction) -> Prepared:
    """Read the channels that take part, at the working rate."""
    sizes = [resampled_size(span.size, ratio) for span in recording.spans]
    stops = np.cumsum(sizes)
    spans = np.column_stack([stops - sizes, stops])
    x = np.empty((len(channels.used), stops[-1]))
    with progress(None, "Reading", recording.n_samples) as bar:
        for span, (start, stop) in zip(recording.spans, spans, strict=True):

            def read(first: int, last: int, span: Span = span) -> np.ndarray:
                bar.update(last - first)
                piece = Span(span.epoch, span.start + first, span.start + last)
                return channels.select(recording.read(piece))

            resample_into(x[:, start:stop], read, span.size, ratio)
    valid = np.ones(x.shape[1], bool)
    return Prepared(recording, x, spans, valid, ratio, span_positions(recording))


def _trial_times(prepared: Prepared) -> np.ndarray:
    """Return where each sample of each epoch lies in ``x``; -1 if it is missing."""
    recording, ratio = prepared.recording, prepared.ratio
    first = min(span.start for span in recording.spans)
    stops = {span.epoch: span.stop for span in recording.spans}
    # What few trials reach cannot be told from what is time-locked.
    last = np.percentile(list(stops.values()), 90, method="lower")
    times = np.full(
        (len(recording.lengths), resampled_size(int(last) - first, ratio)), -1
    )
    for span, (start, stop) in zip(recording.spans, prepared.spans, strict=True):
        row = times[span.epoch, round((span.start - first) * ratio) :][: stop - start]
        row[:] = np.arange(start, start + len(row))
    return np.where(prepared.valid[times], times, -1)


def _remove_evoked(prepared: Prepared) -> None:
    recording, times = prepared.recording, _trial_times(prepared)
    epochs = np.array(recording.epochs)
    codes = (
        np.zeros_like(epochs)
        if recording.events is None
        else recording.events[epochs, 2]
    )
    _, codes, counts = np.unique(codes, return_inverse=True, return_counts=True)
    codes[counts[codes] < _MIN_TRIALS] = -1
    removed = sum(
        remove_evoked(prepared.x, times[epochs[codes == c]]) for c in set(codes)
    )
    if removed:
        prepared.redundancy = 1 / (1 - removed / len(epochs))
        prepared.notes.append(
            f"Evoked responses were projected out of the trials ({removed} "
            f"time-locked component{'s' * (removed > 1)})."
        )


def remove_mains(prepared: Prepared, n_nodes: int) -> None:
    """Remove the lines that the first ``n_nodes`` signals show, in place."""
    x, recorded = prepared.x, prepared.recording.sfreq
    sfreq = recorded * float(prepared.ratio) if recorded else _USUAL_RATE
    spans = [Span(0, start, stop) for start, stop in prepared.spans.tolist()]
    spectrum = sample_spectrum(
        lambda s: x[:n_nodes, s.start : s.stop], spans, sfreq, 2.0
    )
    if spectrum is not None and (lines := mains_lines(spectrum, recorded)):
        for span in spans:
            remove_lines(x[:, span.start : span.stop], lines, sfreq)
        x[:, ~prepared.valid] = 0
        listed = ", ".join(
            f"{f:.0f}" if recorded else f"{f / sfreq:.3f}" for f, _ in lines
        )
        unit = "Hz" if recorded else "cycles a sample"
        prepared.notes.append(f"Mains lines were removed at {listed} {unit}.")


def clean(prepared: Prepared, n_nodes: int, drift_window: int) -> None:
    """Remove mains lines, glitches, drift and evoked responses, in place."""
    x, recording = prepared.x, prepared.recording
    glitches = find_glitches(x[:n_nodes], prepared.spans)
    if glitches.any():
        prepared.valid &= ~glitches
        prepared.notes.append(
            f"{glitches.sum()} samples around spikes or jumps were left out."
        )
        # Bridged for now, or they would bury the mains lines and be smeared with them.
        bad = np.flatnonzero(glitches)
        fine = np.setdiff1d(np.clip([bad - 1, bad + 1], 0, len(glitches) - 1), bad)
        for row in x:
            row[bad] = np.interp(bad, fine, row[fine])
    remove_mains(prepared, n_nodes)
    pieces = [
        start + runs(prepared.valid[start:stop]) for start, stop in prepared.spans
    ]
    remove_offsets(x, np.vstack(pieces), drift_window)
    x[:, ~prepared.valid] = 0
    prepared.notes.append("Each segment's mean and slow drift were removed.")
    if not recording.continuous:
        _remove_evoked(prepared)
        if np.diff(prepared.segments()).sum() < prepared.valid.sum():
            prepared.notes.append("Samples that epochs share were counted once.")


def prepare(
    recording: Recording, channels: Channels, rate: "Rate", keep: Any = None
) -> Prepared:
    """Read the channels that take part at the working rate, and clean them."""
    prepared = load(recording, channels, rate.ratio)
    clean(prepared, len(channels.node_of), rate.drift_window)
    return prepared
