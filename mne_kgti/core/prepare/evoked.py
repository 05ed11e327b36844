"""Remove whatever is time-locked across the trials of one condition."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft, special

from ..batch.filters import prediction_filters

_BATCH = 256
_ROUNDS = 2
_LONG = 32  # samples, from which a latency can be told
_ORDER = 6
_DERIVATIVES = 4
_MANY = 10  # trials, from which they may differ
_QUARTILES = 1.45  # apart, for the eigenvalues of random correlations of SD 1/sqrt(n)


def _whitened(trials: np.ndarray) -> np.ndarray:
    """Return each trial's spectra, flat on average, with a norm of 1."""
    # Unfiltered, a trial's two ends would leak into every frequency and look locked.
    order = min(_ORDER, trials.shape[-1] // 5)
    lagged = sliding_window_view(trials, order + 1, axis=-1)[..., ::-1]
    few = (
        lagged[:: 1 + len(trials) // 32]
        .swapaxes(0, 1)
        .reshape(trials.shape[1], -1, order + 1)
    )
    taps = prediction_filters(few.swapaxes(1, 2) @ few, 1e-7)
    spectra = fft.rfft(np.einsum("ectk,ck->ect", lagged, taps))[..., 1:]
    spectra /= np.sqrt(np.mean(np.abs(spectra) ** 2, axis=0)) + 1e-300
    spectra /= np.linalg.norm(spectra, axis=(1, 2), keepdims=True) + 1e-300
    return spectra.astype(np.complex64)


def _correlations(spectra: np.ndarray) -> tuple[np.ndarray, float]:
    """Return the correlations between trials less the identity, and their chance SD."""
    n = len(spectra)
    flat = spectra.view(np.float32).reshape(n, -1)
    gram = flat @ flat.T - np.eye(n)
    # The bulk of the eigenvalues shows chance, and so do trials shifted by half.
    low, high = np.percentile(np.linalg.eigvalsh(gram), [25, 75])
    sign = np.where(np.arange(spectra.shape[-1]) % 2, np.float32(-1), np.float32(1))
    shifted = (flat @ (spectra * sign).view(np.float32).reshape(n, -1).T)[
        ~np.eye(n, dtype=bool)
    ]
    bulk = (high - low) / (_QUARTILES * np.sqrt(n)) * (n >= _MANY)
    least = max(shifted.std(), flat.shape[1] ** -0.5)
    return gram, float(np.clip(bulk, least, 1.5 * least))


def _locked_at_some_frequency(spectra: np.ndarray) -> bool:
    """Test each frequency for a common phase across trials, over all channels."""
    n, n_channels, n_freqs = spectra.shape
    power = np.mean(np.abs(spectra) ** 2, axis=0) + 1e-30
    locking = np.minimum(np.abs(spectra.mean(axis=0)) ** 2 / power, 1 - 1e-6)
    fisher = -2 * (n - 1) * np.log1p(-locking).sum(axis=0)
    return bool(special.chdtrc(2 * n_channels, fisher.max()) < 1e-3 / n_freqs)


def _variations(spectra: np.ndarray, chance: float) -> np.ndarray:
    """Return how much each trial holds of the mean response and of its derivatives.

    These are its amplitude, its latency, and what larger shifts add.
    """
    n, mean = len(spectra), spectra.mean(axis=0)
    noise = np.mean(np.abs(spectra - mean) ** 2, axis=0) / n
    shape = mean * np.maximum(1 - 3 * noise / (np.abs(mean) ** 2 + 1e-30), 0)
    turn = 1j * np.linspace(0, 1, spectra.shape[-1] + 1)[1:]
    shapes = np.array([(shape * turn**k).ravel() for k in range(_DERIVATIVES + 1)])
    basis = np.linalg.qr(shapes.view(float).T)[0]
    weights = ((spectra - mean).reshape(n, -1).view(np.float32) @ basis).T
    # Even a jitter too small to show gives edges, so a sixth of the trials may go.
    shown = np.flatnonzero(weights.var(axis=1) > chance**2)
    return weights[: max(shown.max(initial=-1) + 1, n // 6)]


def _locked_directions(trials: np.ndarray) -> np.ndarray:
    """Return the orthonormal weightings of trials that hold a time-locked response.

    The plain mean is one. Amplitude and latency that vary from trial to trial add
    others, and what is left of those stands out among the eigenvalues.
    """
    n, spectra = len(trials), _whitened(trials)
    gram, chance = _correlations(spectra)
    broad = gram.sum() / n > 4 * np.sqrt(2) * chance
    if not (broad or (n >= _MANY and _locked_at_some_frequency(spectra))):
        return np.empty((0, n))
    found = np.full((1, n), n**-0.5)
    if n < _MANY or trials.shape[-1] < _LONG:
        return found
    found = np.linalg.qr(np.vstack([found, _variations(spectra, chance)]).T)[0].T
    # Each response that goes changes the whitening, and may uncover a weaker one.
    for _ in range(_ROUNDS):
        away = np.eye(n) - found.T @ found
        gram, chance = _correlations(_whitened(np.tensordot(away, trials, 1)))
        values, vectors = np.linalg.eigh(away @ gram @ away)
        edge = 1.25 * ((1 + chance * np.sqrt(n)) ** 2 - 1) + len(found) / (
            n - len(found)
        )
        if values[-1] <= edge:
            break
        found = np.vstack([found, vectors.T[values > edge][::-1]])[: n // 2]
    return found[: n // 3 + 1]


def remove_evoked(x: np.ndarray, times: np.ndarray) -> int:
    """Project evoked responses out of the trials ``x[:, times]``, in place.

    ``times`` is (n_trials, n_times), and -1 where a sample is missing. Returns how many
    trials' worth of data that took.
    """
    removed = 0
    if len(times) < 2 or times.shape[1] < 8:
        return removed
    for batch in np.array_split(times, -(-len(times) // _BATCH)):
        present = batch >= 0
        trials = x.take(batch, axis=1) * present
        directions = _locked_directions(trials.swapaxes(0, 1))
        if len(directions):
            # At each time, a least-squares fit over the trials that are there.
            solver = np.linalg.pinv(present.T[..., None] * directions.T, rcond=1e-3)
            fitted = directions.T @ (solver @ trials.T)
            x[:, batch[present]] -= fitted.T[:, present]
        removed += len(directions)
    return removed
