"""From a recording to clean signals at the rate that ``KernelGraph`` works at."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from fractions import Fraction

import numpy as np

from ..core.cleaning import find_glitches, remove_lines, remove_offsets
from ..core.evoked import remove_evoked
from ..core.resampling import resample_into, resampled_size
from ..core.spectrum import Spectrum, mains_lines, power_spectrum
from ..recording.overlap import span_positions
from ..recording.recording import Recording, Span
from ..recording.spans import runs
from .channels import Channels
from .progress import progress

_MAX_WINDOWS = 30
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
        found, reached = [np.empty((0, 2), int)], -1
        for span in whole if part is None else part.spans:
            for i in by_epoch.get(span.epoch, ()):
                start = max(span.start - whole[i].start, 0)
                stop = min(span.stop, whole[i].stop) - whole[i].start
                if self.positions[i] + start < reached <= self.positions[i] + stop:
                    start = reached - self.positions[i]
                if start < stop:
                    reached = self.positions[i] + stop
                    start, stop = (
                        self.spans[i, 0] + resampled_size(int(t), self.ratio)
                        for t in (start, stop)
                    )
                    found.append(start + runs(self.valid[start:stop]))
        return np.vstack(found)

    def transform(self, matrix: np.ndarray) -> None:
        """Replace the signals by ``matrix @ x``, which has no more rows, in place."""
        for start in range(0, self.x.shape[1], 4096):
            piece = self.x[:, start : start + 4096]
            piece[: len(matrix)] = matrix @ piece
        self.x = self.x[: len(matrix)]


def load(
    recording: Recording, channels: Channels, ratio: Fraction, n_threads: int
) -> Prepared:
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


def _remove_evoked(prepared: Prepared, n_nodes: int) -> None:
    recording = prepared.recording
    # Trials are spans that cover the same samples of their epochs.
    trials: dict[tuple[int, int, int], list[int]] = {}
    codes = (
        np.zeros(len(recording.lengths), int)
        if recording.events is None
        else recording.events[:, 2]
    )
    kinds, counts = np.unique(codes[recording.epochs], return_counts=True)
    common = set(kinds[counts >= _MIN_TRIALS].tolist())
    for span, (start, _) in zip(recording.spans, prepared.spans, strict=True):
        code = codes[span.epoch] if codes[span.epoch] in common else -1
        trials.setdefault((code, span.start, span.size), []).append(start)
    removed = lost = 0
    for (*_, size), starts in trials.items():
        size = resampled_size(size, prepared.ratio)
        count = remove_evoked(prepared.x, np.array(starts), size)
        removed, lost = removed + count, lost + count * size
    if removed:
        prepared.redundancy = 1 / (1 - lost / prepared.x.shape[1])
        prepared.notes.append(
            f"Evoked responses were projected out of the trials ({removed} "
            f"time-locked component{'s' * (removed > 1)})."
        )


def clean(prepared: Prepared, n_nodes: int, drift_window: int) -> None:
    """Remove mains lines, glitches, drift and evoked responses, in place."""
    x, recording = prepared.x, prepared.recording
    if recording.sfreq is not None:
        sfreq = recording.sfreq * float(prepared.ratio)
        spans = [Span(0, start, stop) for start, stop in prepared.spans.tolist()]
        spectrum = sample_spectrum(
            lambda s: x[:n_nodes, s.start : s.stop], spans, sfreq, 2.0
        )
        if spectrum is not None and (lines := mains_lines(spectrum, recording.sfreq)):
            for span in spans:
                remove_lines(x[:, span.start : span.stop], lines, sfreq)
            listed = ", ".join(f"{centre:.0f}" for centre, _ in lines)
            prepared.notes.append(f"Mains lines were removed at {listed} Hz.")
    glitches = find_glitches(x[:n_nodes], prepared.spans)
    if glitches.any():
        prepared.valid &= ~glitches
        prepared.notes.append(
            f"{glitches.sum()} samples around spikes or jumps were left out."
        )
    pieces = [
        start + runs(prepared.valid[start:stop]) for start, stop in prepared.spans
    ]
    remove_offsets(x, np.vstack(pieces), drift_window)
    x[:, ~prepared.valid] = 0
    prepared.notes.append("Each segment's mean and slow drift were removed.")
    if not recording.continuous:
        _remove_evoked(prepared, n_nodes)
        if (np.diff(prepared.positions) < [s.size for s in recording.spans[:-1]]).any():
            prepared.notes.append("Samples that epochs share were counted once.")
