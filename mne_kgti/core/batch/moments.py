"""Exact second moments of all lagged features, from cross-correlations."""

from typing import NamedTuple

import numpy as np

from ..features import (
    CHANNEL,
    FEATURE,
    LAG,
    Signals,
    make_terms,
    span_times,
    usable_spans,
)
from ..jit import compiled
from .correlation import correlate

# Every signal is treated as if it held this much white noise, in standard deviations.
# It only keeps filtered data solvable: more lets neighbours stand in for a past.
NOISE_FLOOR = 3e-4
# More for the nonlinear features, whose moments come from single precision.
_FEATURE_FLOOR = 3e-2
_TILE_VALUES = 2**14
_EXTRA_LAGS = 4  # of a nonlinear feature, beyond those that are tested


class _Columns(NamedTuple):
    """What is known of each column: one series at one lag."""

    series: np.ndarray
    lag: np.ndarray
    mean: np.ndarray
    ridge: np.ndarray
    ends: np.ndarray  # its values where each run of rows starts and stops


class _Runs(NamedTuple):
    """Some columns, with all the shorter lags of their series."""

    columns: np.ndarray
    ends: np.ndarray
    place: np.ndarray  # of each column that was asked for


@compiled
def _runs(known: _Columns, asked: np.ndarray) -> _Runs:
    size = np.zeros(known.series[-1] + 1, np.int64)
    head = np.zeros_like(size)
    for column in asked:
        series = known.series[column]
        size[series] = max(size[series], known.lag[column] + 1)
        head[series] = column - known.lag[column]
    total = 0
    for count in size:
        total += count
    columns, ends = np.empty(total, np.int64), np.empty((total, known.ends.shape[1]))
    place, i = np.empty_like(asked), 0
    for series in range(len(size)):
        for lag in range(size[series]):
            columns[i] = head[series] + lag
            source, target = known.ends[columns[i]], ends[i]
            for k in range(len(source)):
                target[k] = source[k]
            i += 1
        head[series] = i - size[series]
    for j in range(len(asked)):
        place[j] = head[known.series[asked[j]]] + known.lag[asked[j]]
    return _Runs(columns, ends, place)


@compiled
def _gram(
    known: _Columns,
    lagged: np.ndarray,
    sign: np.ndarray,
    n_rows: int,
    asked: np.ndarray,
    across: _Runs,
    place: np.ndarray,
) -> np.ndarray:
    """Add up the changes along each diagonal, from the moments that have a lag of 0."""
    down = _runs(known, asked)
    for i in range(len(down.ends)):
        for k in range(len(sign)):
            down.ends[i, k] *= sign[k]
    width, n_heads = len(across.columns), 0
    series, lags = np.empty(width, np.uint64), np.empty(width, np.uint64)
    sums, heads = np.empty(width), np.empty(width, np.uint64)
    for j in range(width):
        column = across.columns[j]
        series[j], lags[j] = known.series[column], known.lag[column]
        sums[j], heads[n_heads] = n_rows * known.mean[column], j
        n_heads += lags[j] == 0
    where = np.full(len(known.lag), -1)
    for j in range(width):
        where[across.columns[j]] = j
    # A few rows at a time, so that they stay in the cache.
    tile = min(len(down.columns), max(len(sign), _TILE_VALUES // max(width, 1)))
    block, above = np.empty((tile, width)), np.empty(width)
    out = np.empty((len(asked), len(place)))
    for i in range(len(down.columns)):
        if i % tile == 0:
            ends = down.ends[i : i + tile]
            np.dot(ends, across.ends.T, block[: len(ends)])
        column, row = down.columns[i], block[i % tile]
        own, lag, mean = known.series[column], known.lag[column], known.mean[column]
        if lag == 0:
            correlation = lagged[own]
            for j in range(width):
                above[j] = correlation[series[j], lags[j]] - mean * sums[j]
        else:
            shifted = row[1:]
            for j in range(width - 1):
                shifted[j] += above[j]
            for j in heads[:n_heads]:
                row[j] = lagged[series[j], own, lag] - mean * sums[j]
            for j in range(width):
                above[j] = row[j]
        for k in range(len(asked)):
            if down.place[k] == i:
                kept, diagonal, ridge = out[k], where[column], known.ridge[column]
                for j in range(len(place)):
                    kept[j] = (
                        above[np.uint64(place[j])] + (place[j] == diagonal) * ridge
                    )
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

    Attributes
    ----------
    terms, series, means : ndarray
        The term, the series (channel and feature) and the mean of each column.
    tested : ndarray
        The columns at lags 1 to ``n_lags``, by channel, then feature, then lag.
    blocks : ndarray
        For each channel, the moments among its tested columns.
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

        depths = [depth] + [min(depth, n_lags + _EXTRA_LAGS)] * (n_features - 1)
        one = np.vstack(
            [make_terms(0, k, np.arange(d + 1)) for k, d in enumerate(depths)]
        )
        self.terms = np.tile(one, (n_channels, 1))
        self.terms[:, CHANNEL] = np.repeat(np.arange(n_channels), len(one))
        lags = self.terms[:, LAG].copy()
        self.series = self.terms[:, CHANNEL] * n_features + self.terms[:, FEATURE]
        self.heads = np.append(np.flatnonzero(lags == 0), len(lags))
        self.tested = np.flatnonzero((lags >= 1) & (lags <= n_lags))

        series, linear = signals.series(), slice(None, None, n_features)
        self._lagged, totals = correlate(
            signals, series, rows, depth, np.float32, n_threads
        )
        # Filtered signals span seven decades of power, which takes double precision.
        exact = correlate(
            signals, series[linear].copy(), rows, depth, np.float64, n_threads
        )
        self._lagged[linear, linear] = exact[0]

        # Centring changes along a diagonal as two more ends would: they come last.
        ends = signals.gather(self.terms, np.append(rows.T, [0, 0]))
        self._sign = np.append(np.repeat([1.0, -1.0], len(rows)), [1.0, -1.0])
        sums = np.cumsum(np.where(lags > 0, ends[:, :-2] @ self._sign[:-2], 0.0))
        sums += (totals - sums[self.heads[:-1]])[self.series]
        ends[:, -2:] = np.column_stack([np.roll(sums, 1), sums]) / np.sqrt(self.n_rows)
        self.means = sums / self.n_rows
        floor = np.where(self.terms[:, FEATURE], _FEATURE_FLOOR, NOISE_FLOOR)
        self._known = _Columns(
            self.series, lags, self.means, floor**2 * self.n_rows, ends
        )
        self._tested = _runs(self._known, self.tested)
        self.blocks = np.stack(
            [self.gram(c, c) for c in self.tested.reshape(n_channels, -1)]
        )

    def columns(self, channel: int, feature: int = 0, first: int = 1) -> np.ndarray:
        """Return the columns of one series, from lag ``first`` to its longest."""
        series = channel * self.signals.n_features + feature
        return np.arange(self.heads[series] + first, self.heads[series + 1])

    def _against(
        self, rows: np.ndarray, across: _Runs, place: np.ndarray
    ) -> np.ndarray:
        return _gram(
            self._known, self._lagged, self._sign, self.n_rows, rows, across, place
        )

    def gram(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Return the moments between two sets of columns."""
        across = _runs(self._known, columns)
        return self._against(rows, across, across.place)

    def watch(self, rows: np.ndarray, target: int) -> np.ndarray:
        """Return the moments with every tested column, and last with ``target`` now."""
        now = target * self.signals.n_features * (self.n_lags + 1)
        return self._against(rows, self._tested, np.append(self._tested.place, now))
