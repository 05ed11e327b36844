"""The lag at which each source acts on a target."""

import numpy as np

from ..jit import inner
from ..vectors import LANES, fma, if_less, larger, load, spread, store


@inner
def best_lags(
    effect: np.ndarray, blocks: np.ndarray, taps: np.ndarray, n: int, out: np.ndarray
) -> None:
    """Find the lag whose shape best matches each source's fitted effect on one target.

    A drive enters the target's dynamics, and shows at its lag alone. A signal that is
    added to the target shows through the filter that whitens the target, from its lag
    on. With b the effect, G the source's moments and h either shape, the match is
    (hᵀ G b)² / (hᵀ G h), summed over features. It is largest where h is b.

    Parameters
    ----------
    effect : ndarray, shape (depth + 1, n_series)
        The coefficients of each series.
    blocks : ndarray, shape (depth + 1, depth + 1, n_series)
        Each series' moments with itself.
    taps : ndarray, shape (depth + 1 - n_lags,)
        The filter that whitens the target.
    n : int
        The channels.
    out : ndarray of int, shape (n_sources,)
        Where the lags are put. They run from 1 to the reach.
    """
    size, n_series = effect.shape
    n_lags, fitted = size - len(taps), np.empty((size, LANES))
    matches = np.zeros(2 * n_lags * n_series + LANES)
    for b in range(0, n_series, LANES):
        power = spread(0.0)
        for i in range(1, size):
            value = spread(0.0)
            for j in range(1, size):
                moment = load(blocks, (i * size + j) * n_series + b)
                value = fma(moment, load(effect, j * n_series + b), value)
            store(fitted, i * LANES, value)
        for i in range(len(taps)):
            value = spread(0.0)
            for j in range(len(taps)):
                moment = load(blocks, ((i + 1) * size + j + 1) * n_series + b)
                value = fma(moment, spread(taps[j]), value)
            power = fma(value, spread(taps[i]), power)
        alone = spread(1.0) / load(blocks, (size + 1) * n_series + b)
        power = spread(1.0) / power
        for lag in range(n_lags):
            drive, added = load(fitted, (lag + 1) * LANES), spread(0.0)
            for i in range(len(taps)):
                added = fma(spread(taps[i]), load(fitted, (lag + 1 + i) * LANES), added)
            store(matches, 2 * lag * n_series + b, drive * drive * alone)
            store(matches, (2 * lag + 1) * n_series + b, added * added * power)
    for first in range(0, len(out), LANES):
        most, best = spread(-1.0), spread(1.0)
        for row in range(2 * n_lags):
            match = spread(0.0)
            for b in range(first, first + n_series - n + 1, n):
                match = match + load(matches, row * n_series + b)
            best = if_less(most, match, spread(row // 2 + 1.0), best)
            most = larger(most, match)
        store(fitted, 0, best)
        for lane in range(min(LANES, len(out) - first)):
            out[first + lane] = fitted[0, lane]
