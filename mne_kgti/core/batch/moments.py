"""Exact second moments of all lagged features, with no design matrix.

A series is one feature of one channel, numbered feature by feature, so that the first
``n_channels`` are the signals themselves. A column is a series at one lag. With u and v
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
from ..resources import thread_map
from .correlation import correlate

# The ridge on nonlinear features, whose moments are summed in single precision. It is
# about the error of rounding a sample to their grid, and so takes no real gain away.
FEATURE_FLOOR = 3e-5
_TABLE_BYTES = 2**28  # sets only the speed and the memory


class Moments(NamedTuple):
    """What is kept of the samples. D is the depth, and S the number of series.

    Attributes
    ----------
    n_channels, n_rows : int
        The channels, and the times t that are summed over.
    lagged : ndarray, shape (S, D + 1, S)
        Σₜ a(t) b(t − τ), as [a, τ, b].
    ends : ndarray, shape (2 * n_runs, D + 1, S)
        Each series, going back from the start of each run and then from each stop.
    ridge : ndarray, shape (S,)
        What is added to the diagonal of G.
    table : ndarray, shape (n_tabulated, D + 1, D + 1, S)
        The rows of G for the first signals, which most models use.
    blocks : ndarray, shape (D + 1, D + 1, S)
        G of each series with itself.
    scores : ndarray, shape (n_targets, D + 1, S)
        Σₜ z(t) b(t − τ) for each target z.
    """

    n_channels: int
    n_rows: int
    lagged: np.ndarray
    ends: np.ndarray
    ridge: np.ndarray
    table: np.ndarray
    blocks: np.ndarray
    scores: np.ndarray


@compiled_fast
def _fill_rows(
    lagged: np.ndarray, ends: np.ndarray, ridge: np.ndarray, a: int, out: np.ndarray
) -> None:
    """Set ``out[i, j, b]`` to G of series a at lag i with series b at lag j."""
    n_lags, n_columns, n_series = out.shape
    own = np.empty((n_lags, len(ends)))
    for e in range(len(ends)):
        for i in range(n_lags):
            own[i, e] = ends[e, i, a] * (1 if 2 * e < len(ends) else -1)
    np.dot(own, ends.reshape(len(ends), -1), out.reshape(n_lags, -1))
    for j in range(n_columns):
        for b in range(n_series):
            out[0, j, b] = lagged[a, j, b]
    out[0, 0, a] += ridge[a]
    for i in range(1, n_lags):
        for b in range(n_series):
            out[i, 0, b] = lagged[b, i, a]
        row, above = out[i, 1:].ravel(), out[i - 1].ravel()
        for c in range(len(row)):
            row[c] += above[c]


@compiled_fast
def gram_rows(moments: Moments, series: int, last_lag: int) -> np.ndarray:
    """Return the rows of G for one series, at lags from 0 to at least ``last_lag``."""
    if series < len(moments.table):
        return moments.table[series]
    out = np.empty((last_lag + 1, *moments.ends.shape[1:]))
    _fill_rows(moments.lagged, moments.ends, moments.ridge, series, out)
    return out


@compiled_fast
def _own_blocks(lagged: np.ndarray, ends: np.ndarray, ridge: np.ndarray) -> np.ndarray:
    n_series, size = len(ridge), ends.shape[1]
    out = np.zeros((size, size, n_series))
    for e in range(len(ends)):
        sign = 1.0 if 2 * e < len(ends) else -1.0
        for i in range(1, size):
            for j in range(1, i + 1):
                row, first, second = out[i, j], ends[e, i], ends[e, j]
                for b in range(n_series):
                    row[b] += sign * first[b] * second[b]
    for i in range(size):
        for j in range(i + 1):
            for b in range(n_series):
                if j:
                    out[i, j, b] += out[i - 1, j - 1, b]
                else:
                    out[i, 0, b] = lagged[b, i, b] + (i == 0) * ridge[b]
                out[j, i, b] = out[i, j, b]
    return out


def second_moments(
    signals: Signals, targets: np.ndarray, rows: np.ndarray, depth: int, n_threads: int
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

    Returns
    -------
    Moments
        All that least squares needs.
    """
    n, n_series = len(signals.x), len(signals.x) * signals.n_features
    feature, channel = np.divmod(np.arange(n_series), n)
    terms = make_terms(channel, feature, 0)

    def read(series: np.ndarray, times: np.ndarray) -> np.ndarray:
        own = series < n_series
        values = np.empty((len(series), len(times)), np.float32)
        signals.gather(terms[series[own]], times, values[: own.sum()])
        for i in np.flatnonzero(~own):
            targets[series[i] - n_series].take(times, out=values[i], mode="clip")
        return values

    both = correlate(
        read, n_series + len(targets), n_series, rows, depth, np.float32, n_threads
    )
    lagged, scores = both[:n_series], both[n_series:]
    # The signals' own lags are nearly collinear, and need double precision.
    lagged[:n, :, :n] = correlate(read, n, n, rows, depth, np.float64, n_threads)
    times = rows.T.reshape(-1, 1) - np.arange(depth + 1)
    ends = signals.gather(terms, times.ravel()).T
    ends = np.ascontiguousarray(ends, float).reshape(*times.shape, -1)
    n_rows = int(np.diff(rows).sum())
    ridge = n_rows * np.where(feature, FEATURE_FLOOR, filters.NOISE_FLOOR)
    shape = (depth + 1, depth + 1, n_series)
    table = np.empty((min(n, _TABLE_BYTES // (8 * int(np.prod(shape)))), *shape))

    def tabulate(a: int) -> None:
        _fill_rows(lagged, ends, ridge, a, table[a])

    list(thread_map(tabulate, range(len(table)), n_threads))
    blocks = _own_blocks(lagged, ends, ridge)
    return Moments(n, n_rows, lagged, ends, ridge, table, blocks, scores)
