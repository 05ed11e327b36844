"""Find the response to an event that the epochs follow but do not mark.

A press comes some time after its cue, and cutting epochs may drop its mark. The
response then averages out of the cue's mean, but it can be found in each trial by
matching it to the others (Woody 1967, Med Biol Eng 5:539).
"""

import numpy as np
from scipy import fft, ndimage

from .locking import LOCKING_ALPHA, trial_spectra, whitening

# SDs by which the usual trial must match the other trials' template. The best of a few
# hundred shifts reaches 3 by chance.
MATCH = 4.0
TRIALS = (16, 48)  # the fewest that can show a response, and the most that are needed
_ROUNDS = 3


def _template(white: np.ndarray, lags: np.ndarray, width: int) -> np.ndarray:
    """Return the spectrum of the mean of (trials, signals, times) around ``lags``."""
    size, around = white.shape[-1], np.arange(-(width // 2), width // 2)
    picked = np.take_along_axis(white, (lags[:, None, None] + around) % size, axis=2)
    template = np.zeros(white.shape[1:], np.float32)
    template[:, around] = picked.mean(axis=0)
    return fft.rfft(template).conj()


def find_latencies(x: np.ndarray, times: np.ndarray, width: int) -> np.ndarray | None:
    """Return when a waveform that recurs once in each trial comes, if there is one.

    The trials lose their mean and are whitened. Even trials are then matched to the
    template of the odd ones, and the reverse, so that noise cannot match itself. The
    latencies must also cluster, by Rayleigh's test. Spikes in a recording that was cut
    at arbitrary times do not, and so they stay.

    Parameters
    ----------
    x : ndarray, shape (n_signals, n_times)
        The signals.
    times : ndarray of int, shape (n_trials, n_lags)
        The sample at each time of each trial, or -1 where there is none.
    width : int
        The samples in the waveform.

    Returns
    -------
    ndarray of int, shape (n_trials,) | None
        The lag of its middle in each trial.
    """
    size = times.shape[1]
    if len(times) < TRIALS[0] or not 8 <= width <= size // 2:
        return None
    spectra = trial_spectra(x, times[:: -(-len(times) // TRIALS[1])])
    mean = spectra.mean(axis=0)
    matrix, gain = whitening(spectra - mean)

    def whitened(own: np.ndarray) -> np.ndarray:
        parts = np.ascontiguousarray((own - mean) * gain).view(float)
        own = (matrix @ parts).view(complex).astype(np.complex64)
        return np.pad(own, ((0, 0), (0, 0), (1, 0)))

    def match(own: np.ndarray, template: np.ndarray) -> np.ndarray:
        return fft.irfft(np.einsum("ecf,cf->ef", own, template), size)

    spectra = whitened(spectra)
    white = fft.irfft(spectra, size)
    # The first template is the loudest stretch of a trial that is loud, but no outlier.
    energy = ndimage.uniform_filter1d(np.sum(white**2, axis=1), width // 2, mode="wrap")
    seed = np.argsort(energy.max(axis=1))[[3 * len(white) // 4]]
    outputs = match(spectra, _template(white[seed], energy[seed].argmax(axis=1), width))
    for _ in range(_ROUNDS):
        for own, other in (np.s_[::2, 1::2], np.s_[1::2, ::2]):
            template = _template(white[other], outputs[other].argmax(axis=1), width)
            outputs[own] = match(spectra[own], template)
    lags, spread = outputs.argmax(axis=1), np.median(np.abs(outputs), axis=1) / 0.6745
    clustering = np.abs(np.exp(2j * np.pi * lags / size).sum()) ** 2 / len(lags)
    matches = np.median(outputs.max(axis=1) - MATCH * spread) > 0
    if not matches or clustering < -np.log(LOCKING_ALPHA):
        return None
    template = _template(white, lags, width)
    batches = np.array_split(times, -(-len(times) // TRIALS[1]))
    found = (match(whitened(trial_spectra(x, own)), template) for own in batches)
    return np.concatenate([own.argmax(axis=1) for own in found])


def around_latencies(
    times: np.ndarray, latencies: np.ndarray, lags: np.ndarray
) -> np.ndarray:
    """Return the sample at each of ``lags`` from each trial's latency, or -1."""
    wanted = latencies[:, None] + lags
    inside = wanted.clip(0, times.shape[1] - 1)
    return np.where(wanted == inside, np.take_along_axis(times, inside, axis=1), -1)
