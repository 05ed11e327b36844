"""The whitened, lagged kernel features of the tracker, learnt from recent samples."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import signal

from ...dictionary import select_atoms
from ...features import GRID, encode, learn_table
from ...jit import compiled
from ...kernels import coherence_radius
from ..learner import Settings
from .background import start_job

N_BINS = 7  # lags beyond this many are averaged in bins that widen with the lag
OWN_LAGS, COMMON_LAGS = 30, 12
FLOOR = 1e-3  # directions with less of a feature's variance are not blown up to 1


def lag_bins(n_lags: int, first_lag: int, n_bins: int) -> np.ndarray:
    """Return the ``n_bins + 1`` edges of bins of lags; the last bins may be empty."""
    steps = np.arange(n_bins + 1)
    spare = (
        max(0, n_lags - n_bins) * (np.maximum(steps - 2, 0) / max(n_bins - 2, 1)) ** 2
    )
    return first_lag + np.minimum(steps + np.rint(spare).astype(int), n_lags)


def history_depth(settings: Settings) -> int:
    """Return how many earlier samples the tracker needs beside a block."""
    return settings.reach + OWN_LAGS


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
                late, early = (
                    sums[longest - edges[m, k] :],
                    sums[longest - edges[m, k + 1] :],
                )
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
    """Tabulate each channel's signal and kernel features; also count its atoms."""
    tables, sizes = [], []
    for row, kernels in zip(codes[:, ::2], settings.kernels, strict=True):
        points = GRID[row, None]
        tables.append(
            np.vstack([GRID - points.mean(), learn_table(row[None], kernels)[0]])
        )
        sizes.append(
            sum(len(select_atoms(points, coherence_radius(*k))) for k in kernels)
        )
    return np.array(tables), np.array(sizes)


def prediction_filter(windows: np.ndarray, ridge: float) -> np.ndarray:
    """Return the filter that leaves what (rows, lags) leaves unexplained of its end."""
    moments = windows.T @ windows / max(len(windows), 1)
    past = moments[:-1, :-1] + ridge * np.eye(len(moments) - 1)
    return np.append(-np.linalg.solve(past, moments[:-1, -1]), 1.0)


def _own_filters(
    signals: np.ndarray, usable: np.ndarray, order: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return each channel's filter to unit innovations, and one filter for all."""
    own, pooled = np.zeros((len(signals), order + 1)), []
    for m, row in enumerate(signals[:, -len(usable) - order :]):
        loud = np.cumsum(np.append(False, np.abs(row) > GRID[-1]))
        calm = usable & (loud[order + 1 :] == loud[: -order - 1])
        windows = sliding_window_view(row, order + 1)[calm]
        own[m] = prediction_filter(windows, 1e-6)
        if len(windows):
            own[m] *= inverse(robust_scale((windows @ own[m])[None]))
        pooled.append(windows[:: max(1, len(signals) // 8), -COMMON_LAGS - 1 :].copy())
    return own, prediction_filter(np.concatenate(pooled), 2.5e-3)


def filtered(signals: np.ndarray, filters: np.ndarray, n_times: int) -> np.ndarray:
    """Apply one filter, or one for each row, to the last ``n_times`` columns."""
    order = filters.shape[-1]
    windows = sliding_window_view(signals[:, 1 - n_times - order :], order, axis=1)
    return np.einsum("...tl,...l->...t", windows, filters)


def _guard_block(white: np.ndarray) -> int:
    """Return ten times the samples for which products of rows stay correlated."""
    power = signal.welch(white, nperseg=min(512, white.shape[1] // 2))[1]
    times = np.mean(power**2, axis=1) * inverse(np.mean(power, axis=1) ** 2)
    return int(min(512, 10 * np.quantile(times, 0.75)))


@dataclass(frozen=True, eq=False)
class Basis:
    """What turns cleaned samples into white features and unit innovations.

    Attributes
    ----------
    gain : ndarray
        One over each channel's scale, and 0 for a flat channel.
    tables, sizes : ndarray
        Each channel's features at ``GRID``, and its number of atoms.
    edges : ndarray
        Each channel's bins of lags.
    whiteners, ranks : ndarray
        Each channel's whitening of its binned features, and the variance it leaves.
    own : ndarray
        Each channel's filter from its own past to its innovation, oldest lag first.
    common : ndarray
        One roughly whitening filter for all channels, for the leakage guard.
    guard_block : int
        A number of samples well beyond the correlations that this filter leaves.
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
    guard_block: int
    reach: int

    @classmethod
    def learn(
        cls,
        settings: Settings,
        data: np.ndarray,
        ages: np.ndarray,
        ringing: int,
        old: Self | None,
        threaded: bool,
    ) -> tuple[Self, np.ndarray]:
        """Calibrate on ``data``; also return what maps ``old`` coefficients to it.

        ``ages`` belongs to the last columns; those before them only serve as lags.
        """
        gain = inverse(robust_scale(data[:, -len(ages) :]))
        signals = data * gain[:, None]
        codes = encode(signals)
        n_bins = min(N_BINS, settings.n_lags.max())
        edges = np.array(
            [lag_bins(k, settings.first_lag, n_bins) for k in settings.n_lags]
        )
        # Short epochs get a short own past, so that most of their samples count.
        order = int(np.clip(np.median(ages) // 2, 1, OWN_LAGS))
        reach = max(order, settings.reach, min(ringing, int(np.median(ages))))
        usable = ages >= reach
        filters = start_job(threaded, _own_filters, signals, usable, order)
        tables, sizes = _tables(settings, codes[:, -len(ages) :])
        rows, count = slice(None) if usable.all() else usable, max(usable.sum(), 1)
        width = n_bins * tables.shape[1]
        moments, maps = np.zeros((2, len(data), width, width))
        for m in range(len(data)):
            one = slice(m, m + 1)
            z = _binned(codes[one], tables[one], edges[one], len(ages))[0][:, rows]
            moments[m] = z @ z.T / count
            if old is not None:
                then = encode(data[one] * old.gain[m])
                before = _binned(then, old.tables[one], edges[one], len(ages))
                maps[m] = z @ before[0][:, rows].T / count
        powers, axes = np.linalg.eigh(moments)
        powers = powers.clip(0)
        whiteners = (axes / np.sqrt(powers + FLOOR)[:, None]) @ axes.mT
        whiteners = whiteners.astype(np.float32)
        ranks = (powers / (powers + FLOOR)).sum(axis=1)
        own, common = filters()
        block = _guard_block(filtered(signals, common, len(ages)) * usable)
        basis = cls(
            gain,
            tables,
            sizes * (gain > 0),
            edges,
            whiteners,
            ranks,
            own,
            common,
            block,
            reach,
        )
        return basis, maps if old is None else whiteners @ maps @ old.whiteners

    @property
    def past_edges(self) -> np.ndarray:
        """The bins of the channel that reaches furthest, without lag 0."""
        return np.unique(
            np.append(self.edges[self.edges[:, -1].argmax()], [1, 2]).clip(1)
        )

    def features(self, signals: np.ndarray, n_times: int) -> np.ndarray:
        """Return (channels × features, times) for the last columns of ``signals``."""
        binned = _binned(encode(signals), self.tables, self.edges, n_times)
        return (self.whiteners @ binned).reshape(-1, n_times)
