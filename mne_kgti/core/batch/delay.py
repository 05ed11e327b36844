"""The lag at which each source acts on each target."""

import numpy as np

from .. import filters
from .fit import Fit


def best_lags(fit: Fit) -> np.ndarray:
    """Return the lag whose shape best matches each pair's fitted effect.

    A drive enters the target's dynamics, and shows at its lag alone. A signal that is
    added to the target shows through the filter that whitens the target, from its lag
    on. With b the effect, G the source's moments and h either shape, the match is
    (hᵀ G b)² / (hᵀ G h), summed over features. It is largest where h is b.

    Parameters
    ----------
    fit : Fit
        The models of all targets.

    Returns
    -------
    ndarray of int, shape (n_targets, n_targets)
        [source, target], from 1 to the reach.
    """
    n, n_lags = len(fit.own), fit.search.n_lags
    blocks = np.ascontiguousarray(fit.blocks[1:, 1:].transpose(2, 0, 1))
    size = blocks.shape[1] - n_lags + 1
    taps = filters.prediction_filters(fit.own[:, :size, :size], filters.NOISE_FLOOR)
    # These are [series, lag, target].
    fitted = blocks @ np.ascontiguousarray(fit.scores.effect[:, 1:].T, float)
    windows = np.lib.stride_tricks.sliding_window_view(fitted, size, axis=1)
    spread = np.einsum("bit,it->bt", blocks[:, :size, :size] @ taps.T, taps.T)
    matches = [
        fitted[:, :n_lags] ** 2 / blocks[:, :1, :1],
        np.einsum("blti,it->blt", windows, taps.T.copy()) ** 2 / spread[:, None],
    ]
    shape = (-1, len(fit.search.nodes), n_lags, n)
    by_lag = np.maximum(*(match.reshape(shape).sum(axis=0)[:n] for match in matches))
    return by_lag.argmax(axis=1) + 1
