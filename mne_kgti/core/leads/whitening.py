"""Flatten each signal's spectrum, and move nothing in time."""

from itertools import pairwise

import numpy as np
from scipy import fft, ndimage

# The reaches in a piece that is whitened alone: 20 s by default, so that a seizure is
# not whitened by the spectrum of the minutes before it.
PIECE = 400
# The share of a flattened spectrum that is left as it is. A line that two independent
# channels share is too narrow for the smooth step: without the clipping of the rest,
# mains alone made a node significant in 39% of shifted preictal clips.
UNCLIPPED = 0.85
_TINY = np.finfo(float).tiny ** 0.5


def flatten_spectrum(x: np.ndarray, n_lags: int) -> np.ndarray:
    """Whiten signals by a real gain at each frequency, which leaves their phases.

    The gain is 1 / √S, where S is the periodogram smoothed to a tenth of what
    ``n_lags`` lags resolve. What still stands out is then clipped.

    Parameters
    ----------
    x : ndarray, shape (..., n_times)
        The signals.
    n_lags : int
        The reach, in samples.

    Returns
    -------
    ndarray, shape (..., n_times)
        White signals with a variance of 1; 0 for one that does not vary.

    References
    ----------
    Knapp CH, Carter GC (1976). IEEE Trans Acoust Speech Signal Process 24:320.
    """
    size = x.shape[-1]
    # The cosine transform mirrors the ends, so that they make no jump.
    cosines = fft.dct(x, norm="ortho")
    cosines[..., 0] = 0
    power, width = cosines**2, 2 * max(size // (20 * n_lags), 2) + 1
    for _ in range(2):
        power = ndimage.uniform_filter1d(power, width)
    rounding = 1e-12 * power.mean(axis=-1, keepdims=True) + _TINY
    spectrum = fft.rfft(fft.idct(cosines / np.sqrt(np.maximum(power, rounding))))
    height = np.abs(spectrum)
    limit = np.quantile(height, UNCLIPPED, axis=-1, keepdims=True) + _TINY
    white = fft.irfft(spectrum / np.maximum(height, limit), size)
    return white / (white.std(axis=-1, keepdims=True) + _TINY)


def white_features(
    x: np.ndarray, segments: np.ndarray, valid: np.ndarray, n_lags: int
) -> np.ndarray:
    """Return each signal x and its even feature exp(−x² / 2), whitened.

    Parameters
    ----------
    x : ndarray, shape (n_signals, n_times)
        The signals.
    segments : ndarray, shape (n_segments, 2)
        The start and stop of each stretch to use.
    valid : ndarray of bool, shape (n_times,)
        False for the samples that are set to 0 after whitening.
    n_lags : int
        The reach, in samples.

    Returns
    -------
    ndarray of float32, shape (n_signals, 2, n_samples)
        The stretches in order, each followed by ``n_lags`` zeros that no lag crosses.
    """
    sizes = np.diff(segments).ravel()
    places = np.cumsum(sizes + n_lags) - sizes - n_lags
    out = np.zeros((len(x), 2, (sizes + n_lags).sum()), np.float32)
    alike: dict[int, list[tuple[int, int]]] = {}
    for start, size, place in zip(segments[:, 0], sizes, places, strict=True):
        cuts = np.linspace(0, size, -(-size // (PIECE * n_lags)) + 1).astype(int)
        for first, last in pairwise(cuts):
            alike.setdefault(last - first, []).append((start + first, place + first))
    for size, pieces in alike.items():
        step = max(PIECE * n_lags // size, 1)  # short epochs share one transform
        for i in range(0, len(pieces), step):
            here, there = np.add.outer(np.transpose(pieces[i : i + step]), range(size))
            batch = x[:, here] - x[:, here].mean(axis=-1, keepdims=True)
            batch /= batch.std(axis=-1, keepdims=True) + _TINY
            features = np.stack([batch, np.expm1(-(batch**2) / 2)], axis=1)
            out[:, :, there] = flatten_spectrum(features, n_lags) * valid[here]
    return out
