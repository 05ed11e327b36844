"""The whitened, lagged kernel features of the tracker, learnt from recent samples."""

from dataclasses import dataclass
from itertools import cycle
from typing import Self

import numpy as np

from ... import filters, guard
from ...dictionary import select_atoms
from ...feature_table import learn_table
from ...features import GRID, LIMIT, encode
from ...jit import compiled
from ...kernels import coherence_radius
from ...prepare.dropouts import runs
from ...prepare.rate import OWN_LAGS
from ...resources import thread_map
from ..learner import Settings

N_BINS = 13  # the default reach; lags beyond it are averaged in bins that widen
# Whitening does not raise a direction with under this share of a feature's variance.
# It is five times the rounding error of GRID.
FEATURE_FLOOR = 1e-4
# Features are whitened on the latest so many samples. With a quarter of them, strength
# on real EEG correlates 0.015 less with the batch estimator's.
WHITENING_ROWS = 2048
LEAST_CARRIED = 0.3  # a feature that the new ones hold less of than this is let go

_GROUP = 64


def source_groups(n: int) -> list[slice]:
    """Return groups of sources whose features stay in the cache together."""
    return [slice(first, first + _GROUP) for first in range(0, n, _GROUP)]


def lag_edges(settings: Settings, n_modes: int) -> np.ndarray:
    """Return the edges of each node's bins of lags; the last bins may be empty."""
    n_lags = np.pad(settings.n_lags, (0, n_modes), "maximum")
    n_lags = -(-n_lags[:, None] // settings.pooling)
    n_bins = min(N_BINS, int(n_lags.max()))
    steps = np.arange(n_bins + 1)
    growth = (np.maximum(steps - 2, 0) / max(n_bins - 2, 1)) ** 2
    spare = np.rint(np.maximum(n_lags - n_bins, 0) * growth).astype(int)
    return settings.first_lag + np.minimum(steps + spare, n_lags)


def own_order(ages: np.ndarray) -> int:
    """Return the own past, which short epochs shorten so that most samples count."""
    return int(np.clip(np.median(ages) // 2, 1, OWN_LAGS))


def robust_scale(data: np.ndarray) -> np.ndarray:
    """Return the RMS of each row, with artefacts clipped."""
    size = np.abs(data)
    typical = np.quantile(size[:, ::3], 0.9, axis=1, keepdims=True)
    size = np.where(typical > 0, np.minimum(size, 3 * typical), size)
    return np.sqrt(np.mean(size**2, axis=1))


def inverse(values: np.ndarray) -> np.ndarray:
    """Return ``1 / values``, and 0 for 0."""
    return np.divide(1.0, values, out=np.zeros(values.shape), where=values > 0)


@compiled
def _bin_lags(
    codes: np.ndarray, tables: np.ndarray, edges: np.ndarray, out: np.ndarray
) -> None:
    """Fill (channels, bins, features, times) for the last columns of ``codes``."""
    n_channels, n_bins, n_features, n_times = out.shape
    sums = np.zeros(n_times + edges.max() + 1)
    for m in range(n_channels):
        longest = edges[m, -1]
        recent = codes[m, codes.shape[1] - n_times - longest + 1 :]
        for q in range(n_features):
            function, total = tables[m, q], 0.0
            for t in range(len(recent)):
                total += function[recent[t]]
                sums[t + 1] = total
            for k in range(n_bins):
                weight, row = 1 / max(1, edges[m, k + 1] - edges[m, k]), out[m, k, q]
                late = sums[longest - edges[m, k] :]
                early = sums[longest - edges[m, k + 1] :]
                for t in range(n_times):
                    row[t] = (late[t] - early[t]) * weight


def _binned(
    codes: np.ndarray, tables: np.ndarray, edges: np.ndarray, n_times: int
) -> np.ndarray:
    out = np.empty(
        (len(codes), edges.shape[1] - 1, tables.shape[1], n_times), np.float32
    )
    _bin_lags(codes, tables, edges, out)
    return out.reshape(len(codes), -1, n_times)


def _tables(settings: Settings, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Tabulate each source's signal and kernel features; also count its atoms."""
    tables, sizes = [], []
    for row, kernels in zip(codes[:, ::2], cycle(settings.kernels)):
        points = GRID[row, None]
        tables.append(
            np.vstack([GRID - points.mean(), learn_table(row[None], kernels)[0]])
        )
        sizes.append(
            sum(len(select_atoms(points, coherence_radius(*k))) for k in kernels)
        )
    return np.array(tables), np.array(sizes)


def _products(
    left: tuple[np.ndarray, ...],
    right: tuple[np.ndarray, ...] | None,
    usable: np.ndarray,
    n_threads: int,
) -> np.ndarray:
    """Return each source's mean products of two sets of binned features.

    A set is the codes, the tables and the edges. None is the first set again.
    """
    latest = np.flatnonzero(usable)[-WHITENING_ROWS:]
    usable = usable[latest.min(initial=len(usable) - 1) :]

    def rows(parts: tuple[np.ndarray, ...], sources: slice) -> np.ndarray:
        codes, tables, edges = (part[sources] for part in parts)
        values = _binned(codes, tables, edges, len(usable))
        return values if usable.all() else values.compress(usable, axis=2)

    def multiply(first: int) -> np.ndarray:
        sources = slice(first, first + 4)  # a few at a time stay in the cache
        z = rows(left, sources)
        return z @ (z if right is None else rows(right, sources)).mT

    products = list(thread_map(multiply, range(0, len(left[0]), 4), n_threads))
    return np.concatenate(products) / np.float32(max(len(latest), 1))


def _whiteners(moments: np.ndarray, n_features: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each source's whitening, and the variance it leaves of each kind.

    The linear features are whitened first, so that the others hold no linear coupling.
    The oldest lag comes first, which makes each of them the innovation at its lag.
    """
    width = moments.shape[-1]
    order = np.arange(width).reshape(-1, n_features)[::-1].T.ravel()
    ordered = moments[:, order][..., order] + FEATURE_FLOOR * np.eye(width)
    back = np.argsort(order)
    whiteners = np.linalg.inv(np.linalg.cholesky(ordered))[:, back][..., back]
    left = 1 - FEATURE_FLOOR * np.vecdot(whiteners, whiteners)
    linear = left[:, ::n_features].sum(axis=1)
    return whiteners.astype(np.float32), np.array([linear, left.sum(axis=1) - linear])


def _own_moments(signals: np.ndarray, usable: np.ndarray, order: int) -> np.ndarray:
    """Return each signal's moments with its own past, leaving out its artefacts."""
    first, loud = signals.shape[1] - len(usable), np.abs(signals) > LIMIT
    gram = filters.lag_moments(signals, runs(usable) + first, order)
    for m in np.flatnonzero(loud.any(axis=1)):
        calm = np.convolve(loud[m], np.ones(order + 1))[first : signals.shape[1]] == 0
        rows = runs(usable & calm) + first
        gram[m] = filters.lag_moments(signals[m : m + 1], rows, order)[0]
    return gram


def filtered(signals: np.ndarray, taps: np.ndarray, n_times: int) -> np.ndarray:
    """Apply one filter, or one for each row, to the last ``n_times`` columns."""
    rows = np.array([[signals.shape[1] - n_times, signals.shape[1]]])
    return filters.filter_rows(signals, taps, rows)[:, -n_times:]


@dataclass(frozen=True, eq=False)
class Basis:
    """What turns the nodes' signals into white features and unit innovations.

    The common modes follow the nodes, and are treated like them.

    Attributes
    ----------
    gain : ndarray
        One over each node's scale, and 0 for a flat one.
    tables, sizes : ndarray
        Each node's features at ``GRID``, and its number of atoms.
    edges : ndarray
        Each node's bins of lags.
    whiteners : ndarray
        Each node's whitening of its binned features.
    ranks : ndarray, shape (2, n)
        The variance that it leaves to the linear features, and to the others.
    own : ndarray
        The taps that take each node to its innovation.
    common : ndarray
        The taps of one roughly whitening filter for all nodes, for the guard.
    reach : int
        The unbroken past that a sample needs to count.
    """

    gain: np.ndarray
    tables: np.ndarray
    sizes: np.ndarray
    edges: np.ndarray
    whiteners: np.ndarray
    ranks: np.ndarray
    own: np.ndarray
    common: np.ndarray
    reach: int

    @classmethod
    def learn(
        cls,
        settings: Settings,
        nodes: np.ndarray,
        ages: np.ndarray,
        reach: int,
        edges: np.ndarray,
        n_threads: int,
    ) -> Self:
        """Calibrate on ``nodes``, whose columns before those of ``ages`` are lags."""
        gain = inverse(robust_scale(nodes[:, -len(ages) :]))
        signals, usable = nodes * gain[:, None], ages >= reach
        codes = encode(signals)
        tables, sizes = _tables(settings, codes[:, -len(ages) :])
        moments = _products((codes, tables, edges), None, usable, n_threads)
        whiteners, ranks = _whiteners(moments, tables.shape[1])
        gram = _own_moments(signals, usable, own_order(ages))
        own = filters.prediction_filters(gram, filters.NOISE_FLOOR)
        if usable.any():
            errors = filtered(signals, own, len(ages))[:, usable]
            own *= inverse(robust_scale(errors))[:, None]
        common = filters.common_filter(gram, guard.WHITENING_FLOOR)
        sizes = sizes * (gain > 0)
        return cls(gain, tables, sizes, edges, whiteners, ranks, own, common, reach)

    @property
    def n_lags(self) -> int:
        """The longest lag, and at least 1."""
        return max(1, int(self.edges.max()) - 1)

    def features(
        self, signals: np.ndarray, n_times: int, sources: slice = slice(None)
    ) -> np.ndarray:
        """Return (sources, features, times) for the last columns of ``signals``."""
        codes, tables = encode(signals[sources]), self.tables[sources]
        return self.whiteners[sources] @ _binned(
            codes, tables, self.edges[sources], n_times
        )

    def maps_from(
        self,
        nodes: np.ndarray,
        old: Self,
        old_nodes: np.ndarray,
        usable: np.ndarray,
        n_threads: int,
    ) -> np.ndarray:
        """Return what takes each source's ``old`` coefficients to these features.

        It is the regression of the old features on the new, over the same samples.
        """
        now, then = (
            (encode(x * basis.gain[:, None]), basis.tables, basis.edges)
            for basis, x in ((self, nodes), (old, old_nodes))
        )
        products = _products(now, then, usable, n_threads)
        maps = self.whiteners @ products @ old.whiteners.mT
        # Strength is relative to the sizes of the signals at the time, so it does not
        # change when they do.
        lengths = np.sqrt(np.square(maps).sum(axis=1, keepdims=True))
        return maps / np.maximum(lengths, np.float32(LEAST_CARRIED))
