"""What trials have in common: whether it is anything, and how it varies among them.

Trials are given as ``times``, (n_events, n_lags): the sample of the signals at each lag
from each event, or -1 where there is none.
"""

from functools import lru_cache

import numpy as np
from scipy import fft, signal, special

LOCKING_ALPHA = 1e-3  # for each type of event; a false alarm costs a few trials
GROUPS = 16  # trials are summed in so many groups, which keeps the test linear in them
_FLOOR = 1e-4  # of the mean power, so that whitening does not raise what is empty


@lru_cache(maxsize=4)
def _taper(size: int) -> np.ndarray:
    return signal.windows.tukey(size + 2, 0.25)[1:-1]


def trial_spectra(x: np.ndarray, times: np.ndarray, summed: bool = False) -> np.ndarray:
    """Return (n_events, n_signals, n_freqs) spectra of the steps, or their sum."""
    present = (times[:, 1:] >= 0) & (times[:, :-1] >= 0)
    steps = np.diff(x.take(times, axis=1)) * present
    if summed:
        steps = steps.sum(axis=1, keepdims=True)
    # Without a taper, the two ends would leak into every frequency and look locked.
    steps *= _taper(steps.shape[-1])
    return fft.rfft(steps, times.shape[1]).swapaxes(0, 1)[..., 1:]


def group_spectra(x: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Return the spectra of consecutive trials, summed in a few groups."""
    groups = np.array_split(times, min(len(times), GROUPS))
    return np.vstack([trial_spectra(x, group, summed=True) for group in groups])


def whitening(spectra: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the matrix over signals and the gain over frequencies that whiten."""
    power = np.mean(spectra.real**2 + spectra.imag**2, axis=0)
    scale = np.sqrt(power.mean(axis=1, keepdims=True)) + 1e-150
    gain = (np.mean(power / scale**2, axis=0) + _FLOOR) ** -0.5
    flat = np.hstack(list(spectra * (gain / scale))).view(float)
    # The fewer the values for each signal, the less their covariance is trusted.
    ridge = _FLOOR + len(flat) / flat.shape[1]
    values, vectors = np.linalg.eigh(flat @ flat.T * (2 / flat.shape[1]))
    return (vectors / np.sqrt(values + ridge)).T / scale.T, gain


def is_locked(groups: np.ndarray) -> bool:
    """Test whether groups of trials share a waveform.

    The statistic is the mean, over pairs of groups, of the inner product of their
    whitened spectra. Its variance by chance is the larger of two estimates: what
    shifting the events of a group in time would give, and the spread over pairs.
    Both treat all the signals of a trial as one, so signals may be correlated.

    Parameters
    ----------
    groups : ndarray, shape (n_groups, n_signals, n_freqs)
        From :func:`group_spectra`.

    Returns
    -------
    bool
        Whether the one-sided test rejects at ``LOCKING_ALPHA``.
    """
    matrix, gain = whitening(groups)
    white = (matrix @ (groups * gain).view(float)).view(complex).transpose(2, 0, 1)
    white, (first, second) = white.copy(), np.triu_indices(len(groups), 1)
    products = (white @ white.conj().mT)[:, first, second]
    pairs = products.real.sum(axis=0)
    shifted = np.sum(np.abs(products) ** 2) / (2 * len(pairs))
    error = np.sqrt(max(shifted, pairs.var()) / len(pairs))
    return bool(pairs.mean() > -special.ndtri(LOCKING_ALPHA) * error)


def response_filter(groups: np.ndarray) -> np.ndarray:
    """Return the matched filter of the mean response, (n_signals, n_freqs)."""
    mean = groups.mean(axis=0)
    matrix, gain = whitening(groups - mean)
    white = matrix @ (groups * gain)
    shape = white.mean(axis=0)
    # Frequencies at which the mean is only noise would add only noise.
    noise = white.var(axis=0, ddof=1).sum(axis=0) / len(groups)
    kept = np.maximum(0, 1 - noise / (np.sum(np.abs(shape) ** 2, axis=0) + 1e-300))
    return (matrix.T @ shape.conj()) * gain * kept


def variations(
    x: np.ndarray, times: np.ndarray, matched: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the main ways in which trials differ in the response that they hold.

    Each trial is passed through the matched filter, at every shift in time. The leading
    principal components of the outputs are the response's amplitude, its latency, and
    what larger shifts add. Each also holds background activity, and taking that out
    would leave a hole with the response's own lags. So of a component with variance v,
    where the background gives b at other shifts, only the share 1 - √(b / v) is to go.

    Parameters
    ----------
    x : ndarray, shape (n_signals, n_times)
        The signals, without the mean response.
    times : ndarray of int, shape (n_events, n_lags)
        The trials.
    matched : ndarray, shape (n_signals, n_freqs)
        From :func:`response_filter`.
    count : int
        The most components.

    Returns
    -------
    weights : ndarray, shape (n_events, n_components)
        Orthonormal weightings of the trials.
    shares : ndarray, shape (n_components,)
        How much of each to remove.
    """
    outputs = np.vstack(
        [
            np.einsum("ecf,cf->ef", trial_spectra(x, group), matched)
            for group in np.array_split(times, min(len(times), GROUPS))
        ]
    )
    outputs = np.ascontiguousarray(outputs - outputs.mean(axis=0))
    weights, sizes, shapes = np.linalg.svd(outputs.view(float), full_matrices=False)
    weights, shapes = weights[:, :count], shapes[:count].copy().view(complex)
    # What no component holds, through each one's filter, at every shift in time.
    rest = outputs - weights @ (weights.T @ outputs)
    spectra = np.pad(rest[:, None] * shapes.conj(), ((0, 0), (0, 0), (1, 0)))
    shifted = fft.irfft(spectra, 2 * spectra.shape[-1] - 1, norm="forward") / 2
    chance = np.median(np.sum(shifted**2, axis=0), axis=1)
    chance *= len(rest) / (len(rest) - len(shapes))
    return weights, np.maximum(1 - np.sqrt(chance) / (sizes[:count] + 1e-300), 0)
