"""Remove whatever is time-locked across the trials of one condition."""

import numpy as np
from scipy import fft, signal

_BATCH = 256
_ROUNDS = 3


def _correlations(trials: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the correlations between whitened trials, less 1 on the diagonal.

    Also returns their SD by chance, seen with one of each pair shifted by half.
    """
    n = len(trials)
    steps = np.diff(trials) * signal.windows.tukey(trials.shape[-1] - 1, 0.25)
    spectra = fft.rfft(steps.astype(np.float32))[..., 1:]
    spectra /= np.sqrt(np.mean(np.abs(spectra) ** 2, axis=0)) + 1e-20
    spectra /= np.linalg.norm(spectra, axis=(1, 2), keepdims=True) + 1e-20
    flat = spectra.view(np.float32).reshape(n, -1)
    sign = np.where(np.arange(spectra.shape[-1]) % 2, np.float32(-1), np.float32(1))
    null = flat @ (spectra * sign).view(np.float32).reshape(n, -1).T
    chance = max(null[~np.eye(n, dtype=bool)].std(), flat.shape[1] ** -0.5)
    return flat @ flat.T - np.eye(n), chance


def _locked_directions(trials: np.ndarray) -> np.ndarray:
    """Return the orthonormal weightings of trials that hold a time-locked response.

    The plain mean is one. Amplitude and latency that vary from trial to trial add
    others, which stand out as eigenvalues of the correlations between trials.
    """
    n = len(trials)
    found = np.empty((0, n))
    gram, chance = _correlations(trials)
    if gram.sum() / n > 4 * np.sqrt(2) * chance:
        found = np.full((1, n), n**-0.5)
    # Each response that goes changes the whitening, and may uncover a weaker one.
    for _ in range(_ROUNDS * (n >= 10)):
        away = np.eye(n) - found.T @ found
        if len(found):
            gram, chance = _correlations(np.tensordot(away, trials, 1))
        values, vectors = np.linalg.eigh(away @ gram @ away)
        edge = 1.25 * ((1 + chance * np.sqrt(n)) ** 2 - 1) + len(found) / (
            n - len(found)
        )
        if values[-1] <= edge:
            break
        found = np.vstack([found, vectors.T[values > edge][::-1]])[: n // 3]
    return found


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
