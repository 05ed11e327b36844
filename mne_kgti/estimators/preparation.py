"""Clean the signals of a ``KernelGraph`` fit, and note what was done."""

from collections.abc import Callable, Sequence

import numpy as np

from ..core.cleaning import find_glitches, remove_lines, remove_offsets
from ..core.dropouts import runs
from ..core.evoked import remove_evoked
from ..core.resampling import resampled_size
from ..core.spectrum import Spectrum, mains_lines, power_spectrum
from ..recording.recording import Span
from .loading import Prepared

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


def _apart_from_dropouts(prepared: Prepared) -> list[np.ndarray]:
    """Return the masks of the valid samples outside dropouts, and inside any."""
    if len(prepared.flat) == 0:
        return [prepared.valid]
    skipped = prepared.dropouts(prepared.spans).skipped
    if skipped.any():
        prepared.notes.append(
            f"{skipped.sum()} samples at which a channel was flat or saturated were "
            "left out."
        )
    return [prepared.valid & ~skipped, prepared.valid & skipped]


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
        start + runs(own[start:stop])
        for own in _apart_from_dropouts(prepared)
        for start, stop in prepared.spans
    ]
    remove_offsets(x, np.vstack(pieces), drift_window)
    x[:, ~prepared.valid] = 0
    prepared.notes.append("Each segment's mean and slow drift were removed.")
    if not recording.continuous:
        _remove_evoked(prepared)
        if np.diff(prepared.distinct()).sum() < prepared.valid.sum():
            prepared.notes.append("Samples that epochs share were counted once.")
