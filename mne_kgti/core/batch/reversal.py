"""How the two directions of each pair compare: which leads, and at what lags."""

import numpy as np

from .. import filters
from ..jit import compiled, inner
from ..resources import thread_map
from .moments import Moments, gram_rows
from .regression import Model, add_column, added_gains, empty_model, restart


@inner
def _one_way(source: np.ndarray, n: int, backward: bool) -> np.ndarray:
    """Copy the moments among the first ``n`` series, with the lags reversed or not."""
    size = source.shape[1]
    out = np.empty((size, size, n))
    for i in range(size):
        for j in range(size):
            row = source[size - 1 - i, size - 1 - j] if backward else source[i, j]
            for b in range(n):
                out[i, j, b] = row[b]
    return out


@compiled
def _add_pairwise(
    model: Model, moments: Moments, indices: np.ndarray, out: np.ndarray
) -> None:
    n, depth = len(out), len(moments.blocks) - 1
    for backward in (False, True):
        blocks = _one_way(moments.blocks, n, backward)
        for t in indices:
            rows = _one_way(gram_rows(moments, t, depth), n, backward)
            restart(model, rows[0], blocks, rows[0, 0, t])
            for lag in range(1, depth + 1):
                add_column(model, lag * n + t, rows[lag].ravel())
            gain = added_gains(model, blocks, moments.ridge[:n], depth)[0]
            for s in range(n):
                share = max(1 - gain[s] / model.rss[0], 1e-9)
                out[s, t] += np.log(share) * (1 if backward else -1)


def net_direction(moments: Moments, n: int, n_threads: int) -> np.ndarray:
    """Return the net linear influence in each pair, which mixing cannot make.

    F[s, t] is the log ratio of the residual variances of t given its own past, without
    and with the past of s, both to the full depth. F̃ is the same with time reversed.
    The result is ((F − Fᵀ) − (F̃ − F̃ᵀ)) / 2. Mixed independent sources have symmetric
    lagged covariances, so that F̃ = F. A weak one-way link gives its strength.

    Parameters
    ----------
    moments : Moments
        Of the channels.
    n : int
        The first so many channels are used.
    n_threads : int
        The threads to use.

    Returns
    -------
    ndarray, shape (n, n)
        [source, target], antisymmetric.

    References
    ----------
    Winkler I, Panknin D, Bartz D, Müller KR, Haufe S (2016). IEEE Trans Signal Process
    64:2746.
    """
    size, out = len(moments.blocks), np.zeros((n, n))

    def add(indices: np.ndarray) -> None:
        _add_pairwise(empty_model(size, size * n), moments, indices, out)

    list(thread_map(add, np.array_split(np.arange(n), n_threads), n_threads))
    return (out - out.T) / 2


def lag_overlap(scores: np.ndarray, own: np.ndarray, n_lags: int) -> np.ndarray:
    """Return how far the two directions of each pair act at the same lags.

    With c[τ] the covariance of the target's innovation with the whitened source at lag
    τ, it is the cosine between |c| for s → t and |c| for t → s.

    Parameters
    ----------
    scores : ndarray, shape (n, depth + 1, n_series)
        The products of each target's innovation with every column.
    own : ndarray, shape (n, history + 1, history + 1)
        Each signal's moments with itself.
    n_lags : int
        The reach. The lags beyond it are the order of the source's whitening filter.

    Returns
    -------
    ndarray, shape (n, n)
        Symmetric, from 0 to 1.
    """
    n, size = len(own), scores.shape[1] - n_lags
    taps = filters.prediction_filters(own[:, :size, :size], filters.NOISE_FLOOR)
    profile = np.zeros((n, n_lags, n))
    for lag, tap in enumerate(taps.T, 1):
        profile += tap * scores[:, lag : lag + n_lags, :n]
    profile = np.abs(profile) / (
        np.linalg.norm(profile, axis=1, keepdims=True) + 1e-300
    )
    return np.einsum("tls,slt->st", profile, profile)
