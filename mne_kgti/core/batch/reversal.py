"""How the two directions of each pair compare: which leads, and at what lags."""

import numpy as np

from ..jit import inlined, inner
from ..triangular import factorise, lane_matrices
from ..vectors import LANES, load, spread, store
from .moments import Moments


@inlined
def _given(cov: np.ndarray, lane: int, i: int, a: int) -> float:
    """Return the variance of variable i given a and a + 1, in one lane of ``cov``."""
    slope = cov[a + 1, a, lane] / cov[a, a, lane]
    more = (cov[i, a + 1, lane] - slope * cov[i, a, lane]) ** 2
    more /= cov[a + 1, a + 1, lane] - slope * cov[a + 1, a, lane]
    return max(cov[i, i, lane] - cov[i, a, lane] ** 2 / cov[a, a, lane] - more, 1e-300)


@inner
def compare_arrows(moments: Moments, rows: np.ndarray, t: int, out: np.ndarray) -> None:
    """Predict each of a pair from both, forward and backward in time.

    The pairs are those of signal t, whose rows of the Gram matrix are ``rows``, with
    each earlier signal s. All four regressions share the lags 1 to D − 1, which are
    taken out once. That leaves the moments of the pair at lags 0 and D.

    With r the ratio of a signal's forward residual variance to its backward one,
    ``out[s]`` is set to log(r(s) / r(t)).
    """
    size, _, n_series = rows.shape
    matrix, cov = lane_matrices(2 * size, 2 * size), np.empty((4, 4, LANES))
    # The lags come in the order 1 to D − 1, 0, D, each for s and then for t.
    lags = np.arange(1, size + 1)
    lags[-2], lags[-1] = 0, size - 1
    stride, shared = 2 * size * LANES, 2 * size - 4
    for first in range(0, t, LANES):
        for i in range(size):
            for j in range(i + 1):
                at = 2 * i * stride + 2 * j * LANES
                here = (lags[i] * size + lags[j]) * n_series + first
                mirrored = (lags[j] * size + lags[i]) * n_series + first
                store(matrix, at, load(moments.blocks, here))
                store(matrix, at + LANES, load(rows, mirrored))
                store(matrix, at + stride, load(rows, here))
                store(matrix, at + stride + LANES, spread(rows[lags[i], lags[j], t]))
        factorise(matrix, 0, shared, moments.ridge, first)
        for i in range(4):
            for j in range(i + 1):
                one, other = (shared + i) * stride, (shared + j) * stride
                left = load(matrix, one + (shared + j) * LANES)
                for k in range(0, shared * LANES, LANES):
                    left = left - load(matrix, one + k) * load(matrix, other + k)
                store(cov, (4 * i + j) * LANES, left)
                store(cov, (4 * j + i) * LANES, left)
        for lane in range(min(LANES, t - first)):
            source = _given(cov, lane, 0, 2) / _given(cov, lane, 2, 0)
            target = _given(cov, lane, 1, 2) / _given(cov, lane, 3, 0)
            out[first + lane] = np.log(source / target)


def net_direction(arrows: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    """Return the net linear influence in each pair, which mixing cannot make.

    F[s, t] is the log ratio of the residual variances of t given its own past, without
    and with the past of s, both to the full depth. F̃ is the same with time reversed.
    The result is ((F − Fᵀ) − (F̃ − F̃ᵀ)) / 2. Mixed independent sources have symmetric
    lagged covariances, so that F̃ = F. A weak one-way link gives its strength.

    Parameters
    ----------
    arrows : ndarray, shape (n, n)
        Row t is from :func:`compare_arrows`, and is 0 from the diagonal on.
    blocks : ndarray, shape (depth + 1, depth + 1, n_series)
        Each series' moments with itself.

    Returns
    -------
    ndarray, shape (n, n)
        [source, target], antisymmetric.

    References
    ----------
    Winkler I, Panknin D, Bartz D, Müller KR, Haufe S (2016). IEEE Trans Signal Process
    64:2746.
    """
    precision = np.linalg.inv(blocks[..., : len(arrows)].T)
    alone = np.log(precision[:, -1, -1] / precision[:, 0, 0])
    return (arrows.T - arrows + alone - alone[:, None]) / 2


def lag_overlap(scores: np.ndarray, taps: np.ndarray) -> np.ndarray:
    """Return how far the two directions of each pair act at the same lags.

    With c[τ] the covariance of the target's innovation with the whitened source at lag
    τ, it is the cosine between |c| for s → t and |c| for t → s.

    Parameters
    ----------
    scores : ndarray, shape (n, depth + 1, n_series)
        The products of each target's innovation with every column.
    taps : ndarray, shape (n, depth + 1 - n_lags)
        The filter that whitens each signal, as long as the lags beyond the reach allow.

    Returns
    -------
    ndarray, shape (n, n)
        Symmetric, from 0 to 1.
    """
    n, n_lags = len(taps), scores.shape[1] - taps.shape[1]
    profile = np.zeros((n, n_lags, n))
    for lag, tap in enumerate(taps.T, 1):
        profile += tap * scores[:, lag : lag + n_lags, :n]
    profile = np.abs(profile) / (
        np.linalg.norm(profile, axis=1, keepdims=True) + 1e-300
    )
    return np.einsum("tls,slt->st", profile, profile)
