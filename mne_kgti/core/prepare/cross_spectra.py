"""Cross-spectra in a few broad bands, from a sample of the signals."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, signal

from .intervals import usual_size, windows

# The sample: a minute at 200 Hz, or so many for each signal. The errors of a phase from
# it are spread over all pairs, where ten times the data do not show them.
SAMPLES, _SAMPLES_EACH = 12288, 100
PER_SIGNAL = 1.5  # coefficients in a band, so that its matrix is far from singular
_WINDOW = 256
# Cycles a sample. Bands are narrow where high-passes turn, and end below the Nyquist
# frequency, at which a delay has no phase.
_EDGES = np.array([0.002, 0.01, 0.03, 0.07, 0.12, 0.17, 0.23, 0.3, 0.38, 0.47])


class CrossSpectra(NamedTuple):
    """Sums of z zᴴ over the Fourier coefficients z of each band.

    Attributes
    ----------
    spectra : ndarray of complex, shape (n_bands, n_signals, n_signals)
        The sums, in the signals' own units up to a factor for each band.
    counts : ndarray, shape (n_bands,)
        The independent coefficients in each.
    freqs : list of ndarray
        The frequencies in each, in cycles a sample.
    """

    spectra: np.ndarray
    counts: np.ndarray
    freqs: list[np.ndarray]


def cross_spectra(
    x: np.ndarray, spans: np.ndarray, planned: float | None = None
) -> CrossSpectra | None:
    """Estimate cross-spectra from half-overlapping Hann windows.

    Every frequency of a band weighs the same, and loud windows no more than usual ones.
    A band is widened until it has half as many coefficients again as signals.

    Parameters
    ----------
    x : ndarray, shape (n_signals, n_times)
        The signals.
    spans : ndarray, shape (n_spans, 2)
        The (start, stop) of each segment.
    planned : float | None
        The independent windows to size the bands for, if estimates are to be added up.

    Returns
    -------
    CrossSpectra | None
        None if the samples do not fill half of the bands.
    """
    n, size = len(x), min(_WINDOW, usual_size(spans) - 1)
    if size < 2 * len(_EDGES):
        return None
    most = 2 * max(SAMPLES, _SAMPLES_EACH * n) // size
    starts = windows(spans, size + 1, most, size // 2)
    # Windows that overlap by half hold half as many independent coefficients.
    freqs, looks, cuts = fft.rfftfreq(size), len(starts) / 2, [1]
    for cut in np.searchsorted(freqs, _EDGES[1:]):
        if (cut - cuts[-1]) * (planned or looks) >= PER_SIGNAL * n:
            cuts.append(cut)
    if len(cuts) <= len(_EDGES) / 2:
        return None
    taper = signal.windows.hann(size, sym=False).astype(np.float32)
    z, scale = np.empty((len(freqs), n, len(starts)), np.complex64), np.empty(n)
    for i, row in enumerate(x):
        # Steps have a flatter spectrum, so that slow waves do not leak upwards.
        steps = np.diff(sliding_window_view(row, size + 1)[starts])
        scale[i] = np.sqrt(np.vdot(steps, steps) / steps.size) + 1e-150
        z[:, i] = fft.rfft((steps / scale[i]).astype(np.float32) * taper).T
    power = z.real**2 + z.imag**2 + np.float32(1e-30)
    loudness = np.mean(power / power.mean(axis=2, keepdims=True), axis=(0, 1))
    level = power.mean(axis=(1, 2), keepdims=True)
    z /= np.sqrt(level * loudness.clip(np.median(loudness)))
    bands = [slice(*pair) for pair in pairwise(cuts)]
    parts = (np.hstack(list(z[band]), dtype=complex) for band in bands)
    spectra = np.array([part @ part.conj().T for part in parts])
    return CrossSpectra(
        spectra * np.outer(scale, scale),
        looks * np.diff(cuts),
        [freqs[band] for band in bands],
    )
