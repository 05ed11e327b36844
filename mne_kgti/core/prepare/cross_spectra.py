"""Cross-spectra in a few broad bands, from a sample of the signals."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import fft, signal

from .intervals import usual_size, windows
from .rate import sample_size

PER_SIGNAL = 1.5  # coefficients in a band, so that its matrix is far from singular
WINDOW = 256
# Cycles a sample. Bands are narrow where high-passes turn, and end below the Nyquist
# frequency, at which a delay has no phase.
EDGES = np.array([0.002, 0.01, 0.03, 0.07, 0.12, 0.17, 0.23, 0.3, 0.38, 0.47])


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


def single_steps(
    x: np.ndarray, starts: np.ndarray, size: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the steps in some windows, (n_windows, n_signals, size), and their scale.

    They are in single precision, in units of each signal's usual step. Steps have no
    offset, and a flatter spectrum, so that slow waves do not leak upwards.
    """
    steps = np.empty((len(starts), len(x), size), np.float32)
    for out, start in zip(steps, starts.tolist(), strict=True):
        window = x[:, start : start + size + 1]
        np.subtract(window[:, 1:], window[:, :-1], out=out, casting="same_kind")
    scale = np.abs(steps).mean(axis=(0, 2)) + np.finfo(np.float32).tiny
    steps /= scale[:, None]
    return steps, scale.astype(float)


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
    n, size = len(x), min(WINDOW, usual_size(spans) - 1)
    if size < 2 * len(EDGES):
        return None
    most = 2 * sample_size(n) // size
    starts = windows(spans, size + 1, most, size // 2)
    # Windows that overlap by half hold half as many independent coefficients.
    freqs, looks, cuts = fft.rfftfreq(size), len(starts) / 2, [1]
    for cut in np.searchsorted(freqs, EDGES[1:]):
        if (cut - cuts[-1]) * (planned or looks) >= PER_SIGNAL * n:
            cuts.append(cut)
    if len(cuts) <= len(EDGES) / 2:
        return None
    steps, scale = single_steps(x, starts, size)
    steps *= signal.windows.hann(size, sym=False).astype(np.float32)
    # As (frequency, window, signal), a band is one matrix.
    z = np.ascontiguousarray(fft.rfft(steps).transpose(2, 0, 1)[: cuts[-1]])
    parts = z.view(np.float32)
    power = np.einsum("fwc,fwc->fw", parts, parts) + np.float32(1e-30)
    level = power.mean(axis=1, keepdims=True)
    loudness = np.mean(power / level, axis=0)
    parts *= (level * loudness.clip(np.median(loudness)))[..., None] ** -0.5
    bands = [slice(*pair) for pair in pairwise(cuts)]
    # The products of real and imaginary parts, which lie side by side.
    flat = (parts[band].reshape(-1, 2 * n) for band in bands)
    sums = np.array([part.T @ part for part in flat], float)
    real = sums[:, ::2, ::2] + sums[:, 1::2, 1::2]
    spectra = real + 1j * (sums[:, 1::2, ::2] - sums[:, ::2, 1::2])
    return CrossSpectra(
        spectra * np.outer(scale, scale),
        looks * np.diff(cuts),
        [freqs[band] for band in bands],
    )
