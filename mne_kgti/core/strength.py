"""Strength, net of chance, that does not depend on how much data there was."""

import numpy as np
from scipy import linalg, optimize

from .moments import Moments


def full_linear_gain(moments: Moments, n: int, redundancy: float) -> np.ndarray:
    """Return the linear strength given all channels, as [source, target].

    Short data select few channels, and those left out then look stronger than they
    are. This model selects nothing. It is infinite where the data cannot carry it.
    """
    n_channels, n_lags = len(moments.signals.x), moments.n_lags
    past = moments.tested.reshape(n_channels, -1)[:, :n_lags].ravel()
    if moments.n_rows < 3 * len(past):
        return np.full((n, n), np.inf)
    now = past[::n_lags][:n] - 1
    moment = moments.gram(past, np.append(past, now))
    cross = moment[:, len(past) :]
    factor = linalg.cholesky(moment[:, : len(past)], lower=True, check_finite=False)
    inverse = linalg.lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
    loadings = inverse @ cross
    rss = np.diag(moments.gram(now, now)) - np.sum(loadings**2, axis=0)
    by_source = inverse.T.reshape(n_channels, n_lags, -1)[:n]
    coef = by_source @ loadings
    wald = np.sum(
        coef * np.linalg.solve(by_source @ by_source.swapaxes(1, 2), coef), axis=1
    )
    chance = redundancy * n_lags / (moments.n_rows - len(past))
    return np.log1p(wald / np.maximum(rss, moments.ridge)) - chance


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
