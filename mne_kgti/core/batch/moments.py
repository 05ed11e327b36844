"""Exact second moments of all lagged features, with no design matrix.

A series is one feature of one channel, numbered feature by feature, so that the first
``n_channels`` are the signals themselves. Series of zeros fill up the last vector of
:mod:`~mne_kgti.core.vectors`. A column is a series at one lag. With u and v
two series and t running over the rows, the Gram matrix of the columns is

    G[i, j] = Σₜ u(t − i) v(t − j).

Its first row is a cross-correlation. One step down a diagonal gains the product just
before each run of rows and loses the one at its end (Morf et al. 1977, IEEE Trans
ASSP 25:429), so any other row follows from those and the samples at the ends.
"""

from typing import NamedTuple

import numpy as np

from .. import filters
from ..features import Signals, make_terms
from ..jit import compiled_fast
from ..resources import Watch, thread_map, unwatched
from ..vectors import (
    LANES,
    aligned_empty,
    aligned_zeros,
    fma,
    load,
    padded,
    spread,
    store,
    widen,
)
from .correlation import correlate

# The ridge on nonlinear features, whose moments are summed in single precision. It is
# about the error of rounding a sample to their grid, and so takes no real gain away.
FEATURE_FLOOR = 3e-5
# With more runs than this, a row of G costs enough to be kept, up to so many bytes.
_FEW_RUNS, _TABLE_BYTES = 4, 2**28


class Moments(NamedTuple):
    """What is kept of the samples. D is the depth, and S the number of series.

    Attributes
    ----------
    n_channels, n_rows : int
        The channels, and the times t that are summed over.
    lagged : ndarray of float32, shape (S, D + 1, S)
        Σₜ a(t) b(t − τ), as [a, τ, b].
    linear : ndarray, shape (n_channels, D + 1, n_channels)
        The same among the signals themselves, whose lags are nearly collinear and so
        need double precision.
    ends : ndarray, shape (2 * n_runs, D + 1, S)
        Each series, going back from the start of each run and then from each stop.
    ridge : ndarray, shape (S,)
        What is added to the diagonal of G.
    table : ndarray, shape (n_tabulated, D + 1, D + 1, S)
        The rows of G for the first signals, which most models use, if they are kept.
    blocks : ndarray, shape (D + 1, D + 1, S)
        G of each series with itself.
    scores : ndarray of float32, shape (n_targets, D + 1, S)
        Σₜ z(t) b(t − τ) for each target z.
    """

    n_channels: int
    n_rows: int
    lagged: np.ndarray
    linear: np.ndarray
    ends: np.ndarray
    ridge: np.ndarray
    table: np.ndarray
    blocks: np.ndarray
    scores: np.ndarray


@compiled_fast
def _fill_rows(moments: Moments, a: int, out: np.ndarray) -> None:
    """Set ``out[i, j, b]`` to G of series a at lag i with series b at lag j."""
    lagged, linear, ends = moments.lagged, moments.linear, moments.ends
    n_lags, n_series, width = len(out), len(lagged), out[0].size
    n_linear = len(linear) * (a < len(linear))
    own = np.empty((n_lags, len(ends)))
    for e in range(len(ends)):
        for i in range(n_lags):
            own[i, e] = ends[e, i, a] * (1 if 2 * e < len(ends) else -1)
    many = len(ends) > 2 * _FEW_RUNS
    if many:
        np.dot(own, ends.reshape(len(ends), width), out.reshape(n_lags, width))
    for c in range(0, width, LANES):
        store(out, c, widen(load(lagged, a * width + c)))
    for j in range(out.shape[1]):
        for b in range(n_linear):
            out[0, j, b] = linear[a, j, b]
    out[0, 0, a] += moments.ridge[a]
    for b in range(n_series):
        for i in range(1, n_lags):
            out[i, 0, b] = linear[b, i, a] if b < n_linear else lagged[b, i, a]
    for i in range(1, n_lags):
        for c in range(n_series, width, LANES):
            value = load(out, (i - 1) * width + c - n_series)
            if many:
                value = value + load(out, i * width + c)
            else:
                for e in range(len(ends)):
                    value = fma(spread(own[i, e]), load(ends, e * width + c), value)
            store(out, i * width + c, value)


@compiled_fast
def gram_rows(
    moments: Moments, series: int, last_lag: int, room: np.ndarray
) -> np.ndarray:
    """Return the rows of G for one series, at lags from 0 to at least ``last_lag``.

    Unless they are in the table, they are worked out in ``room``, (D + 1, D + 1, S).
    """
    if series < len(moments.table):
        return moments.table[series]
    _fill_rows(moments, series, room[: last_lag + 1])
    return room


@compiled_fast
def _fill_blocks(moments: Moments) -> None:
    """Set ``moments.blocks``, which is 0, to G of each series with itself."""
    lagged = moments.lagged
    linear = moments.linear
    ends = moments.ends
    out = moments.blocks
    size, _, n_series = out.shape
    for e in range(len(ends)):
        sign = spread(1.0 if 2 * e < len(ends) else -1.0)
        for i in range(1, size):
            for j in range(1, i + 1):
                at, row = (i * size + j) * n_series, e * size * n_series
                for b in range(0, n_series, LANES):
                    first = sign * load(ends, row + i * n_series + b)
                    second = load(ends, row + j * n_series + b)
                    store(out, at + b, fma(first, second, load(out, at + b)))
    for i in range(size):
        for j in range(i + 1):
            for b in range(n_series):
                if j:
                    out[i, j, b] += out[i - 1, j - 1, b]
                else:
                    own = linear[b, i, b] if b < len(linear) else lagged[b, i, b]
                    out[i, 0, b] = own + (i == 0) * moments.ridge[b]
                out[j, i, b] = out[i, j, b]


def moments_memory(n_channels: int, n_features: int, n_runs: int, depth: int) -> float:
    """Return roughly the most bytes that :func:`second_moments` holds."""
    series, size = n_channels * n_features, depth + 1
    table = min(_TABLE_BYTES, 8.0 * n_channels * series * size**2)
    return 6.0 * series**2 * size + 24.0 * n_runs * series * size + table


def second_moments(
    signals: Signals,
    targets: np.ndarray,
    rows: np.ndarray,
    depth: int,
    n_threads: int,
    watch: Watch = unwatched,
) -> Moments:
    """Sum the moments of the series with each other and with the targets.

    Parameters
    ----------
    signals : Signals
        The channels and their features.
    targets : ndarray, shape (n_targets, n_times)
        What is to be predicted.
    rows : ndarray, shape (n_runs, 2)
        The start and stop of each run of times, with ``depth`` samples before it.
    depth : int
        The longest lag.
    n_threads : int
        The threads to use.
    watch : callable
        Shows progress; see ``Watch`` in :mod:`~mne_kgti.core.resources`.

    Returns
    -------
    Moments
        All that least squares needs.
    """
    n, n_real = len(signals.x), len(signals.x) * signals.n_features
    n_series = padded(n_real)
    feature, channel = np.divmod(np.arange(n_real), n)
    terms = make_terms(channel, feature, 0)

    def read(series: slice, times: np.ndarray) -> np.ndarray:
        values = np.zeros((series.stop - series.start, len(times)), np.float32)
        signals.gather(terms[series], times, values)
        first = max(series.start, n_series)
        if first < series.stop:
            own = targets[first - n_series : series.stop - n_series]
            own.take(times, axis=1, out=values[first - series.start :], mode="clip")
        return values

    both = correlate(
        read,
        n_series + len(targets),
        n_series,
        rows,
        depth,
        np.float32,
        n_threads,
        watch,
    )
    lagged, scores = both[:n_series], both[n_series:]
    linear = correlate(read, n, n, rows, depth, np.float64, n_threads)
    times = rows.T.reshape(-1, 1) - np.arange(depth + 1)
    ends = aligned_zeros((*times.shape, n_series))
    ends.reshape(-1, n_series)[:, :n_real] = signals.gather(terms, times.ravel()).T
    n_rows = int((rows[:, 1] - rows[:, 0]).sum())
    ridge = np.full(n_series, n_rows * FEATURE_FLOOR)
    ridge[:n] = n_rows * filters.NOISE_FLOOR
    blocks = aligned_zeros((depth + 1, depth + 1, n_series))
    n_kept = min(n, _TABLE_BYTES // blocks.nbytes) * (len(rows) > _FEW_RUNS)
    table = aligned_empty((n_kept, *blocks.shape))
    moments = Moments(n, n_rows, lagged, linear, ends, ridge, table, blocks, scores)
    _fill_blocks(moments)
    list(
        thread_map(lambda a: _fill_rows(moments, a, table[a]), range(n_kept), n_threads)
    )
    return moments
