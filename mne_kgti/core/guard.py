"""The test for a lagged asymmetry that no mixing of independent sources can make.

If the channels s and y are weighted sums of independent sources, then

    Cov(s(t − τ), ỹ(t)) = Cov(y(t − τ), s̃(t))

for every lag τ, where the tilde is any one filter (Nolte et al. 2004, Clin Neurophysiol
115:2292). Weighting the samples by exp(iu s(t − τ)) leaves the sources independent, so
the weighted covariances are equal too, and these also show nonlinear links. The
differences are summed in blocks of time, and their spread over the blocks gives a t
test that holds for bursty signals (Ibragimov and Müller 2010, J Bus Econ Stat 28:453).
"""

import numpy as np
from scipy import special

from . import filters
from .features import span_times, usable_spans
from .jit import compiled_fast, inner
from .resources import thread_map

TILT = 1.1  # u, which makes about one turn over the bulk of the samples
MAX_BLOCKS = 160  # half as many cost a point of recall; twice, gain under half
MIN_BLOCK = 24  # samples, so that neighbouring blocks are nearly independent
# Short data take shorter blocks. With the four of half a second at 1 kHz, a t test
# passes no link of any strength; with these, 95% of links of 2 SD, and no more mixing.
FEWEST_BLOCKS = 50
WHITENING_FLOOR = 1e-4  # the common filter leaves bands that are this empty alone

_PIECE = 512  # samples that stay in the cache together


@inner
def _tilt(
    signal: np.ndarray, weight: np.ndarray, mean: complex, out: np.ndarray
) -> None:
    """Fill ``out`` with the signal, and the two parts of weight × (signal − mean)."""
    real, imag = np.float32(mean.real), np.float32(mean.imag)
    cos, sin, plain, first, second = weight[0], weight[1], out[0], out[1], out[2]
    for t in range(len(signal)):
        plain[t] = signal[t]
        first[t] = cos[t] * (signal[t] - real) + sin[t] * imag
        second[t] = sin[t] * (signal[t] - real) - cos[t] * imag


@inner
def _weighted_mean(signal: np.ndarray, weight: np.ndarray) -> complex:
    real = imag = cos = sin = 0.0
    for t in range(len(signal)):
        real, imag = real + weight[0, t] * signal[t], imag + weight[1, t] * signal[t]
        cos, sin = cos + weight[0, t], sin + weight[1, t]
    return complex(real, imag) / complex(cos + 1e-9, sin)


@inner
def _add_lags(
    source: np.ndarray,
    target: np.ndarray,
    white_source: np.ndarray,
    white_target: np.ndarray,
    start: int,
    out: np.ndarray,
) -> None:
    """Add the differences of covariance at each lag, over one piece, to ``out``."""
    for lag in range(1, out.shape[1] + 1):
        at = start - lag
        a0, a1, a2 = source[0, at:], source[1, at:], source[2, at:]
        b0, b1, b2 = target[0, at:], target[1, at:], target[2, at:]
        plain = real = imag = np.float32(0)
        for t in range(len(white_target)):
            plain += a0[t] * white_target[t] - b0[t] * white_source[t]
            real += a1[t] * white_target[t] - b1[t] * white_source[t]
            imag += a2[t] * white_target[t] - b2[t] * white_source[t]
        out[0, lag - 1] += plain
        out[1, lag - 1] += real
        out[2, lag - 1] += imag


@compiled_fast
def block_sums(
    x: np.ndarray,
    white: np.ndarray,
    weight: np.ndarray,
    source: int,
    targets: np.ndarray,
    edges: np.ndarray,
    n_lags: int,
) -> np.ndarray:
    """Sum the differences of covariance between one source and some targets.

    Parameters
    ----------
    x, white : ndarray of float32, shape (n_channels, n_times)
        The signals, and the same through the common filter, with 0 at unused times.
    weight : ndarray of float32, shape (2, n_times)
        The cosine and sine of u times the source.
    source, targets : int, ndarray of int
        The channels.
    edges : ndarray of int, shape (n_blocks + 1,)
        Where the blocks meet. The first is at least ``n_lags``.
    n_lags : int
        The lags.

    Returns
    -------
    ndarray, shape (n_targets, n_blocks, 3, n_lags)
        For the plain covariance, and for the two parts of the weighted one.
    """
    out = np.zeros((len(targets), len(edges) - 1, 3, n_lags))
    own, other = np.empty((2, 3, x.shape[1]), np.float32)
    _tilt(x[source], weight, _weighted_mean(x[source], weight), own)
    for i, target in enumerate(targets):
        _tilt(x[target], weight, _weighted_mean(x[target], weight), other)
        for block in range(len(edges) - 1):
            for start in range(edges[block], edges[block + 1], _PIECE):
                now = white[:, start : min(start + _PIECE, edges[block + 1])]
                _add_lags(
                    own,
                    other,
                    white[source, start : start + now.shape[1]],
                    white[target, start : start + now.shape[1]],
                    start,
                    out[i, block],
                )
    return out


def lag_patterns(whitener: np.ndarray, n_lags: int) -> np.ndarray:
    """Return the patterns over lags that are tested, as (n_patterns, n_lags).

    A link shows best at one lag, at one lag of the whitened source, or as a rhythm.
    """
    lag = np.arange(n_lags)
    gap = lag - lag[:, None]
    whitened = np.where(gap >= 0, np.append(whitener, np.zeros(n_lags))[gap], 0.0)
    rhythms = np.sin(np.pi * np.outer(lag + 0.5, lag + 1) / (n_lags + 1))
    return np.vstack([whitened, np.eye(n_lags), rhythms])


def asymmetry_pvalue(
    total: np.ndarray,
    squares: np.ndarray,
    n_blocks: float | np.ndarray,
    redundancy: float = 1.0,
) -> np.ndarray:
    """Return the p-value of the largest of several t tests, by Šidák's bound.

    Parameters
    ----------
    total, squares : ndarray, shape (..., n_tests)
        The sum over blocks of each pattern's value, and of its square.
    n_blocks : float
        The blocks.
    redundancy : float
        The number of samples for each independent one.

    Returns
    -------
    ndarray, shape (...)
        The p-values.
    """
    share = np.max(total**2 / (squares + 1e-300), axis=-1) / n_blocks
    t = np.sqrt((n_blocks - 1) * share / np.maximum(1 - share, 1e-12) / redundancy)
    tail = np.minimum(2 * special.stdtr(n_blocks - 1, -t), 1 - 1e-16)
    return -np.expm1(total.shape[-1] * np.log1p(-tail))


def joint_pvalue(sums: np.ndarray, redundancy: float = 1.0) -> np.ndarray:
    """Return the p-value of all lags at once, by Hotelling's T².

    It finds an asymmetry that is spread over the lags in none of the fixed patterns.

    Parameters
    ----------
    sums : ndarray, shape (..., n_blocks, n_lags)
        The differences of covariance. At most half as many lags as blocks are used.
    redundancy : float
        The number of samples for each independent one.

    Returns
    -------
    ndarray, shape (...)
        The p-values.
    """
    sums = sums[..., : sums.shape[-2] // 2]
    (n_blocks, n_lags), total, gram = sums.shape[-2:], sums.sum(axis=-2), sums.mT @ sums
    gram += (filters.NOISE_FLOOR * gram[..., :1, :1] + 1e-300) * np.eye(n_lags)
    share = np.vecdot(total, np.linalg.solve(gram, total[..., None])[..., 0]) / n_blocks
    ratio = share / np.maximum(1 - share, 1e-12) * (n_blocks - n_lags) / n_lags
    return special.fdtrc(n_lags, n_blocks - n_lags, ratio.clip(0) / redundancy)


def guard_pairs(
    x: np.ndarray,
    spans: np.ndarray,
    gram: np.ndarray,
    pairs: np.ndarray,
    n_lags: int,
    redundancy: float = 1.0,
    n_threads: int = 1,
) -> np.ndarray:
    """Test some ordered pairs against the null that they are only mixed.

    The p-value is twice the smaller of two: that of the best pattern over lags, plain
    or weighted, and that of the plain covariance at all lags together.

    Parameters
    ----------
    x : ndarray of float32, shape (n_channels, n_times)
        The standardised signals.
    spans : ndarray, shape (n_segments, 2)
        The start and stop of each segment.
    gram : ndarray, shape (n_channels, p + 1, p + 1)
        Each signal's moments with itself, from which the common filter is made.
    pairs : ndarray of bool, shape (n_channels, n_channels)
        The [source, target] pairs to test.
    n_lags : int
        The lags to test.
    redundancy : float
        The number of samples for each independent one.
    n_threads : int
        The threads to use.

    Returns
    -------
    ndarray, shape (n_channels, n_channels)
        The p-values, and 1 for the other pairs.
    """
    pvalue = np.ones(pairs.shape)
    if not pairs.any():
        return pvalue
    whitener = filters.common_filter(gram, WHITENING_FLOOR)
    rows = usable_spans(spans, max(n_lags, gram.shape[1] - 1))
    white, times = filters.filter_rows(x, whitener, rows), span_times(rows)
    n_blocks = min(MAX_BLOCKS, len(times) // max(MIN_BLOCK, n_lags))
    n_blocks = max(n_blocks, min(FEWEST_BLOCKS, len(times)))
    firsts = np.arange(n_blocks) * len(times) // n_blocks
    edges = np.append(times[firsts], times[-1] + 1)
    patterns = lag_patterns(whitener[0], n_lags).T

    def test(source: int) -> None:
        targets, angle = np.flatnonzero(pairs[source]), np.float32(TILT) * x[source]
        weight = np.array([np.cos(angle), np.sin(angle)])
        sums = block_sums(x, white, weight, source, targets, edges, n_lags)
        values = (sums.reshape(-1, n_lags) @ patterns).reshape(*sums.shape[:2], -1)
        squares = np.einsum("pbk,pbk->pk", values, values)
        best = asymmetry_pvalue(values.sum(axis=1), squares, n_blocks, redundancy)
        joint = joint_pvalue(sums[:, :, 0], redundancy)
        pvalue[source, targets] = np.minimum(2 * np.minimum(best, joint), 1)

    list(thread_map(test, np.flatnonzero(pairs.any(axis=1)).tolist(), n_threads))
    return pvalue
