"""Remove whatever is time-locked across the trials of one condition."""

import numpy as np
from scipy import fft, signal

_BATCH = 256


def _whitened(trials: np.ndarray) -> np.ndarray:
    """Return each trial's spectra, flattened on average, as one unit vector."""
    steps = np.diff(trials) * signal.windows.tukey(trials.shape[-1] - 1, 0.25)
    spectra = fft.rfft(steps.astype(np.float32))[..., 1:]
    spectra /= np.sqrt(np.mean(np.abs(spectra) ** 2, axis=0)) + 1e-20
    spectra /= np.linalg.norm(spectra, axis=(1, 2), keepdims=True) + 1e-20
    return spectra


def _locked_directions(trials: np.ndarray) -> np.ndarray:
    """Return the orthonormal weightings of trials that hold a time-locked response.

    The plain mean is one. Amplitude and latency that vary from trial to trial add
    others, which stand out as eigenvalues of the correlations between trials.
    """
    n = len(trials)
    spectra = _whitened(trials)
    flat = spectra.view(np.float32).reshape(n, -1)
    # Shifting one trial of each pair by half its length shows what chance gives.
    sign = np.where(np.arange(spectra.shape[-1]) % 2, np.float32(-1), np.float32(1))
    shifted = (spectra * sign).view(np.float32).reshape(n, -1)
    gram, null = flat @ flat.T - np.eye(n), flat @ shifted.T
    chance = max(null[~np.eye(n, dtype=bool)].std(), flat.shape[1] ** -0.5)
    found = []
    mean = np.full(n, n**-0.5)
    if mean @ gram @ mean > 4 * np.sqrt(2) * chance:
        found.append(mean)
        away = np.eye(n) - np.outer(mean, mean)
        gram = away @ gram @ away
    if n >= 10:
        values, vectors = np.linalg.eigh(gram)
        edge = 1.25 * ((1 + chance * np.sqrt(n)) ** 2 - 1)
        found += list(vectors.T[values > edge][::-1][: n // 3])
    return np.reshape(found, (-1, n))


def remove_evoked(x: np.ndarray, starts: np.ndarray, size: int) -> int:
    """Project evoked responses out of the trials ``x[:, start : start + size]``.

    Works in place, and returns how many trials' worth of data that took.
    """
    removed = 0
    if len(starts) < 2 or size < 8:
        return removed
    for batch in np.array_split(starts, -(-len(starts) // _BATCH)):
        trials = np.stack([x[:, start : start + size] for start in batch])
        directions = _locked_directions(trials)
        responses = np.tensordot(directions, trials, 1)
        for start, weights in zip(batch, directions.T, strict=True):
            x[:, start : start + size] -= np.tensordot(weights, responses, 1)
        removed += len(directions)
    return removed
