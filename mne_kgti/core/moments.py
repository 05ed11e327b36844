"""Exact second moments of all lagged features, from cross-correlations."""

import threading

import numba
import numpy as np

from .correlation import correlate
from .features import (
    CHANNEL,
    FEATURE,
    LAG,
    Signals,
    make_terms,
    span_times,
    usable_spans,
)
from .resources import thread_map

# Every column is treated as if it held this much white noise, in standard deviations.
# It only keeps filtered data solvable: more lets neighbours stand in for a past.
NOISE_FLOOR = 3e-4
# More for the nonlinear features, whose moments come from single precision.
_FEATURE_FLOOR = 3e-2
_EXTRA_LAGS = 4
CACHE_BYTES = 400e6


@numba.njit(cache=True, nogil=True)
def _accumulate(
    slab: np.ndarray,
    first_row: np.ndarray,
    first_columns: np.ndarray,
    heads: np.ndarray,
) -> None:
    """Turn differences along each diagonal into moments, from the lag-0 borders."""
    for column in range(slab.shape[1]):
        slab[0, column] = first_row[column]
    for lag in range(1, len(slab)):
        row, above = slab[lag, 1:], slab[lag - 1]
        for column in range(len(row)):
            row[column] += above[column]
        for series in range(len(heads)):
            slab[lag, heads[series]] = first_columns[series, lag]


@numba.njit(cache=True, nogil=True)
def _take(matrix: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    out = np.empty((len(rows), len(columns)))
    for i in range(len(rows)):
        row = matrix[rows[i]]
        for j in range(len(columns)):
            out[i, j] = row[np.uint64(columns[j])]
    return out


class Moments:
    """The centred Gram matrix of every feature at every lag, built where it is asked.

    Moving both lags back by one sample changes a moment only by the samples at the
    ends of the segments. So cross-correlations and those ends give every entry exactly.

    Parameters
    ----------
    signals : Signals
        The data.
    n_lags : int
        The lags at which sources are tested.
    depth : int
        The longest lag of a signal itself.
    n_threads : int
        The threads to use.
    """

    def __init__(
        self, signals: Signals, n_lags: int, depth: int, n_threads: int = 1
    ) -> None:
        self.signals, self.n_lags, self.depth = signals, n_lags, depth
        n_channels, n_features = len(signals.x), signals.n_features
        rows = usable_spans(signals.spans, depth)
        self.times = span_times(rows)
        self.n_rows = len(self.times)
        self.ridge = NOISE_FLOOR**2 * self.n_rows

        depths = [depth] + [nonlinear_depth(n_lags, depth)] * (n_features - 1)
        one = np.vstack(
            [make_terms(0, k, np.arange(d + 1)) for k, d in enumerate(depths)]
        )
        self.terms = np.tile(one, (n_channels, 1))
        self.terms[:, CHANNEL] = np.repeat(np.arange(n_channels), len(one))
        lags = self.terms[:, LAG]
        self.series = self.terms[:, CHANNEL] * n_features + self.terms[:, FEATURE]
        self.heads = np.append(np.flatnonzero(lags == 0), len(lags))
        self.tested = np.flatnonzero((lags >= 1) & (lags <= n_lags))

        series, linear = signals.series(), slice(None, None, n_features)
        self._lagged, totals = correlate(
            signals, series, rows, depth, np.float32, n_threads
        )
        # Filtered signals span seven decades of power, which takes double precision.
        exact = correlate(signals, series[linear], rows, depth, np.float64, n_threads)
        self._lagged[linear, :, linear] = exact[0]
        ends = signals.gather(self.terms, rows.T.ravel())
        sign = np.repeat([1.0, -1.0], len(rows))
        sums = np.cumsum(np.where(lags > 0, ends @ sign, 0.0))
        sums += (totals - sums[self.heads[:-1]])[self.series]
        self.means = sums / self.n_rows
        # Centring changes along a diagonal as two more segment ends would.
        centres = np.column_stack([np.roll(sums, 1), sums]) / np.sqrt(self.n_rows)
        self._ends = np.hstack([ends, centres])
        self._sign = np.append(sign, [1.0, -1.0])

        # Rows are kept in the order of asking, so that no memory is touched in vain.
        self._cache = np.empty(
            (min(len(lags), int(CACHE_BYTES / 8 / len(lags))), len(lags))
        )
        self._place, self._n_cached = np.full(len(totals), -1), 0
        self._lock = threading.Lock()
        self._locks = [threading.Lock() for _ in totals]
        self.blocks = np.stack(
            list(thread_map(self._tested_block, range(n_channels), n_threads))
        )

    def columns(self, channel: int, feature: int = 0, first: int = 1) -> np.ndarray:
        """Return the columns of one series, from lag ``first`` to its longest."""
        series = channel * self.signals.n_features + feature
        return np.arange(self.heads[series] + first, self.heads[series + 1])

    def _fill(self, series: int, slab: np.ndarray, span: slice) -> np.ndarray:
        """Write the first rows of ``series`` against the whole channels in ``span``."""
        head = self.heads[series]
        own = slice(head, head + len(slab))
        np.matmul(self._ends[own] * self._sign, self._ends[span].T, out=slab)
        lags, others = self.terms[span, LAG], self.series[span]
        means, heads = self.n_rows * self.means[span], np.flatnonzero(lags == 0)
        first_row = self._lagged[series, lags, others] - self.means[head] * means
        first_columns = self._lagged[others[heads], : len(slab), series]
        first_columns -= np.outer(means[heads], self.means[own])
        _accumulate(slab, first_row, first_columns, heads)
        floor = _FEATURE_FLOOR if self.terms[head, FEATURE] else NOISE_FLOOR
        diagonal = np.arange(len(slab))
        slab[diagonal, diagonal + head - (span.start or 0)] += floor**2 * self.n_rows
        return slab

    def _tested_block(self, channel: int) -> np.ndarray:
        """Return the moments among the tested columns of one channel."""
        n_features = self.signals.n_features
        width = self.heads[n_features]
        span = slice(channel * width, (channel + 1) * width)
        slabs = [
            self._fill(
                channel * n_features + k, np.empty((self.n_lags + 1, width)), span
            )
            for k in range(n_features)
        ]
        rows = np.vstack([slab[1:] for slab in slabs])
        return rows[:, self.tested[: len(rows)]]

    def _keep(self, series: int) -> None:
        """Put the rows of a series in the cache, if there is room for them."""
        size = self.heads[series + 1] - self.heads[series]
        with self._locks[series]:
            with self._lock:
                first = self._n_cached
                if self._place[series] >= 0 or first + size > len(self._cache):
                    return
                self._n_cached += size
            self._fill(series, self._cache[first : first + size], slice(None))
            self._place[series] = first

    def gram(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Return the moments between two sets of columns."""
        series, lags = self.series[rows], self.terms[rows, LAG]
        for one in set(series[self._place[series] < 0].tolist()):
            self._keep(one)
        place = self._place[series]
        out = _take(self._cache, np.maximum(place + lags, 0), columns)
        for one in set(series[place < 0].tolist()):
            wanted = series == one
            slab = np.empty((lags[wanted].max() + 1, len(self.terms)))
            out[wanted] = _take(
                self._fill(one, slab, slice(None)), lags[wanted], columns
            )
        return out


def nonlinear_depth(n_lags: int, depth: int) -> int:
    """Return the longest lag of the nonlinear features."""
    return min(depth, n_lags + _EXTRA_LAGS)
