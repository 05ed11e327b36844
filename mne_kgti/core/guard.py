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
from .edges import SHARING
from .features import span_times, usable_spans
from .filters import dot_at
from .jit import compiled_fast, inner
from .resources import thread_map
from .vectors import LANES, fma, load, spread, store

TILT = 1.1  # u, which makes about one turn over the bulk of the samples
MAX_BLOCKS = 160  # half as many cost a point of recall; twice, gain under half
MIN_BLOCK = 24  # samples, so that neighbouring blocks are nearly independent
# Short data take shorter blocks. With the four of half a second at 1 kHz, a t test
# passes no link of any strength; with these, 95% of links of 2 SD, and no more mixing.
FEWEST_BLOCKS = 50
# What is left of an amplifier's timing is about as large as the chance asymmetry of so
# many rows. With no limit, long recordings have half as many false edges again.
TRUSTED_ROWS = 20_000
WHITENING_FLOOR = 1e-4  # the common filter leaves bands that are this empty alone

_PIECE = 512  # samples that are summed in single precision
_TASK_VALUES, _TASK_PAIRS = 2**19, 128  # the most that one task takes


@inner
def _tilt(
    signal: np.ndarray, weight: np.ndarray, mass: complex, out: np.ndarray
) -> None:
    """Fill ``out`` with the signal, and the two parts of weight × (signal − mean).

    The mean is under that weight, whose sum is ``mass``. The first sample is put in
    column ``LANES``.
    """
    size, width = len(signal), out.shape[1]
    sums = dot_at(weight, 0, signal, 0, size), dot_at(weight, size, signal, 0, size)
    mean = complex(sums[0], sums[1]) / mass
    real, imag = spread(np.float32(mean.real)), spread(np.float32(mean.imag))
    for step in range(0, size, LANES):
        t = min(step, size - LANES)
        value, cos, sin = load(signal, t), load(weight, t), load(weight, size + t)
        store(out, LANES + t, value)
        store(out, width + LANES + t, cos * (value - real) + sin * imag)
        store(out, 2 * width + LANES + t, sin * (value - real) - cos * imag)


@compiled_fast
def _add_sums(
    x: np.ndarray,
    white: np.ndarray,
    weights: np.ndarray,
    masses: np.ndarray,
    pairs: np.ndarray,
    edges: np.ndarray,
    out: np.ndarray,
) -> None:
    """Add up :func:`block_sums`, given the weights of each source in turn."""
    n_lags, width, turn = out.shape[3], x.shape[1] + LANES, -1
    own, other = np.zeros((3, width), x.dtype), np.zeros((3, width), x.dtype)
    sums = np.empty((3, LANES), x.dtype)
    for pair in range(len(pairs)):
        source, target = pairs[pair, 0], pairs[pair, 1]
        if not pair or source != pairs[pair - 1, 0]:
            turn += 1
            _tilt(x[source], weights[turn], masses[turn], own)
        _tilt(x[target], weights[turn], masses[turn], other)
        for block in range(len(edges) - 1):
            for start in range(edges[block], edges[block + 1], _PIECE):
                for done in range(0, n_lags, LANES):
                    # The lanes hold the next few lags, the longest first.
                    a0 = a1 = a2 = b0 = b1 = b2 = spread(np.float32(0))
                    for t in range(start, min(start + _PIECE, edges[block + 1])):
                        at, now = t - done, spread(white[target, np.uint64(t)])
                        a0 = fma(load(own, at), now, a0)
                        a1 = fma(load(own, width + at), now, a1)
                        a2 = fma(load(own, 2 * width + at), now, a2)
                        now = spread(white[source, np.uint64(t)])
                        b0 = fma(load(other, at), now, b0)
                        b1 = fma(load(other, width + at), now, b1)
                        b2 = fma(load(other, 2 * width + at), now, b2)
                    store(sums, 0, a0 - b0)
                    store(sums, LANES, a1 - b1)
                    store(sums, 2 * LANES, a2 - b2)
                    for kind in range(3):
                        for i in range(min(LANES, n_lags - done)):
                            out[pair, kind, block, done + i] += sums[
                                kind, LANES - 1 - i
                            ]


def block_sums(
    x: np.ndarray, white: np.ndarray, pairs: np.ndarray, edges: np.ndarray, n_lags: int
) -> np.ndarray:
    """Sum the differences of covariance of some ordered pairs, in blocks of time.

    Parameters
    ----------
    x, white : ndarray of float32, shape (n_channels, n_times)
        The signals, and the same through the common filter, with 0 at unused times.
    pairs : ndarray of int, shape (n_pairs, 2)
        The source and the target of each, sorted by source.
    edges : ndarray of int, shape (n_blocks + 1,)
        Where the blocks meet. The first is at least ``n_lags``.
    n_lags : int
        The lags.

    Returns
    -------
    ndarray, shape (n_pairs, 3, n_blocks, n_lags)
        For the plain covariance, and for the two parts of the weighted one.
    """
    x, white, pairs = map(np.ascontiguousarray, (x, white, pairs))
    angle = np.float32(TILT) * x[np.unique(pairs[:, 0])]
    weights = np.stack([np.cos(angle), np.sin(angle)], axis=1)
    masses = weights.sum(axis=2) @ np.array([1, 1j]) + 1e-9
    out = np.zeros((len(pairs), 3, len(edges) - 1, n_lags))
    _add_sums(x, white, weights, masses, pairs, edges, out)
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
    redundancy: float | np.ndarray = 1.0,
) -> np.ndarray:
    """Return the p-value of the largest of several t tests, by Šidák's bound.

    Parameters
    ----------
    total, squares : ndarray, shape (..., n_tests)
        The sum over blocks of each pattern's value, and of its square.
    n_blocks : float
        The blocks.
    redundancy : float | ndarray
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


def joint_pvalue(
    total: np.ndarray,
    gram: np.ndarray,
    n_blocks: int,
    redundancy: float | np.ndarray = 1.0,
) -> np.ndarray:
    """Return the p-value of all lags at once, by Hotelling's T².

    It finds an asymmetry that is spread over the lags in none of the fixed patterns.

    Parameters
    ----------
    total, gram : ndarray, shapes (..., n_lags) and (..., n_lags, n_lags)
        The sum over blocks of the differences of covariance, and of their products.
    n_blocks : int
        The blocks. At most half as many lags are used.
    redundancy : float | ndarray
        The number of samples for each independent one.

    Returns
    -------
    ndarray, shape (...)
        The p-values.
    """
    n_lags = min(total.shape[-1], n_blocks // 2)
    total, gram = total[..., :n_lags], gram[..., :n_lags, :n_lags]
    gram = gram + (filters.NOISE_FLOOR * gram[..., :1, :1] + 1e-300) * np.eye(n_lags)
    share = np.vecdot(total, np.linalg.solve(gram, total[..., None])[..., 0]) / n_blocks
    ratio = share / np.maximum(1 - share, 1e-12) * (n_blocks - n_lags) / n_lags
    return special.fdtrc(n_lags, n_blocks - n_lags, ratio.clip(0) / redundancy)


def timing_allowance(mixing: np.ndarray, n_rows: int) -> np.ndarray:
    """Return the factor by which each pair's rows count for less in the guard.

    No two channels are timed and filtered exactly alike. Where they share a signal,
    that leaves a small asymmetry, which more rows would only make significant. With m
    the mixing, the factor is

        1 + max(0, n_rows / TRUSTED_ROWS − 1) · min(1, m / SHARING).
    """
    return 1 + max(n_rows / TRUSTED_ROWS - 1, 0) * np.minimum(mixing / SHARING, 1)


def guard_pairs(
    x: np.ndarray,
    spans: np.ndarray,
    gram: np.ndarray,
    pairs: np.ndarray,
    n_lags: int,
    redundancy: float | np.ndarray = 1.0,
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
    redundancy : float | ndarray, shape (n_channels, n_channels)
        The number of samples for each one that counts.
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

    def test(some: np.ndarray) -> None:
        sums = block_sums(x, white, some, edges, n_lags)
        total, gram = np.ones(n_blocks) @ sums, sums.mT @ sums
        shaped = (gram.reshape(-1, n_lags) @ patterns).reshape(-1, *patterns.shape)
        squares = np.einsum("pik,ik->pk", shaped, patterns).reshape(len(some), -1)
        values = (total.reshape(-1, n_lags) @ patterns).reshape(len(some), -1)
        factor = np.broadcast_to(redundancy, pairs.shape)[tuple(some.T)]
        best = asymmetry_pvalue(values, squares.clip(0), n_blocks, factor)
        joint = joint_pvalue(total[:, 0], gram[:, 0], n_blocks, factor)
        pvalue[tuple(some.T)] = np.minimum(2 * np.minimum(best, joint), 1)

    listed = np.argwhere(pairs)
    size = max(1, min(_TASK_VALUES // len(times), _TASK_PAIRS))
    tasks = [listed[i : i + size] for i in range(0, len(listed), size)]
    list(thread_map(test, tasks, n_threads))
    return pvalue
