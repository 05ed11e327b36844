"""Strength, net of chance, that does not depend on how much data there was."""

import numpy as np
from scipy import linalg, optimize

from ..resources import MANY_CHANNELS, blas_threads, thread_map
from .autoregression import source_gains
from .moments import Moments


def strength_noise(moments: Moments) -> float:
    """Return how far chance scatters the strength of an unlinked pair."""
    return (2 * moments.signals.n_features * moments.n_lags) ** 0.5 / moments.n_rows


def full_linear_gains(
    moments: Moments, n: int, redundancy: float, n_threads: int
) -> tuple[np.ndarray, np.ndarray] | None:
    """Return the linear strength given all channels, forward and with time reversed.

    Short data select few channels, and those left out then look stronger than they
    are. This model selects nothing, so the data may be too short for it: then None.
    """
    n_channels, n_lags = len(moments.signals.x), moments.n_lags
    past = moments.tested.reshape(n_channels, -1)[:, :n_lags].ravel()
    if moments.n_rows < 5 * len(past):
        return None
    first = past[::n_lags][:n]
    chance = redundancy * n_lags / (moments.n_rows - len(past))
    models = [(past, first - 1), (past - 1, first + n_lags - 1)]
    # Large models go one at a time, to halve the memory, and BLAS takes the threads.
    inner, outer = (n_threads, 1) if n > MANY_CHANNELS else (1, n_threads)
    with blas_threads(inner):
        forward, backward = thread_map(lambda m: _gains(moments, *m), models, outer)
    return forward[:n] - chance, backward[:n] - chance


def _gains(moments: Moments, past: np.ndarray, now: np.ndarray) -> np.ndarray:
    n_channels, n_lags = len(moments.signals.x), moments.n_lags
    gram, present = moments.gram(past, past), moments.gram(now, now)
    # Where channels add up to zero, the others would say everything about any one.
    # Noise along those sums takes that away.
    power, vectors = linalg.eigh(gram[::n_lags, ::n_lags] / moments.n_rows)
    if (null := vectors[:, power < 1e-5]).size:
        blocks = gram.reshape(n_channels, n_lags, n_channels, n_lags)
        blocks[:, range(n_lags), :, range(n_lags)] += moments.n_rows * null @ null.T
    return source_gains(gram, moments.gram(past, now), np.diag(present), n_lags)


def positive(strength: np.ndarray, noise: float) -> np.ndarray:
    """Make strengths positive, keeping their order and, as far as can be, their mean.

    Chance alone scatters them by ``noise`` around zero. Cutting off the negative ones
    would make short recordings look better connected than long ones.
    """
    pairs = strength[~np.eye(len(strength), dtype=bool)]
    softness = noise / 4

    def bent(values: np.ndarray, offset: float) -> np.ndarray:
        return softness * np.logaddexp(0, (values - offset) / softness)

    def excess(offset: float) -> float:
        return float(bent(pairs, offset).mean() - pairs.mean())

    if excess(0) <= 0:
        return bent(strength, 0)
    return bent(
        strength, noise if excess(noise) >= 0 else optimize.brentq(excess, 0, noise)
    )
