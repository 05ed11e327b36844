"""Filters that leave of a signal only what its own past does not predict."""

import numpy as np

from .jit import compiled_fast, inner
from .vectors import LANES, fma, load, spread, total, widen

# Every signal is taken to hold this share of white noise. It is the precision of a
# float32, and keeps filtered data, whose lags are nearly collinear, solvable.
NOISE_FLOOR = 1e-7
# The samples over which a local power is taken. It then has an error of a quarter.
STEADY_WINDOW = 32

_TILE = 1024  # samples that stay in the cache together


@inner
def dot_at(a: np.ndarray, i: int, b: np.ndarray, j: int, size: int) -> float:
    """Return ``a.flat[i : i + size] @ b.flat[j : j + size]``, in double precision."""
    even = odd = spread(0.0)
    bulk = size - size % (2 * LANES)
    for t in range(0, bulk, 2 * LANES):
        even = fma(widen(load(a, i + t)), widen(load(b, j + t)), even)
        odd = fma(widen(load(a, i + t + LANES)), widen(load(b, j + t + LANES)), odd)
    result = total(even + odd)
    for t in range(bulk, size):
        result += np.float64(a.flat[i + t]) * b.flat[j + t]
    return result


@compiled_fast
def lag_moments(x: np.ndarray, rows: np.ndarray, order: int) -> np.ndarray:
    """Return each signal's moments with itself, Σₜ x(t − i) x(t − j).

    Parameters
    ----------
    x : ndarray, shape (n_signals, n_times)
        The signals.
    rows : ndarray, shape (n_runs, 2)
        The start and stop of each run of times t, with ``order`` samples before it.
    order : int
        The longest lag.

    Returns
    -------
    ndarray, shape (n_signals, order + 1, order + 1)
        The moments over lags 0 to ``order``.
    """
    out = np.zeros((len(x), order + 1, order + 1))
    for channel in range(len(x)):
        signal, gram = np.ascontiguousarray(x[channel]), out[channel]
        for start, stop in rows:
            for first in range(start, stop, _TILE):
                size = min(_TILE, stop - first)
                for lag in range(order + 1):
                    gram[0, lag] += dot_at(signal, first, signal, first - lag, size)
            # One step down a diagonal gains a row at the start and loses the last.
            for i in range(1, order + 1):
                gained = np.float64(signal[start - i])
                lost = np.float64(signal[stop - i])
                for j in range(i, order + 1):
                    gram[i, j] += gained * signal[start - j] - lost * signal[stop - j]
        for i in range(order + 1):
            for j in range(i, order + 1):
                gram[i, j] += gram[i - 1, j - 1] if i else 0.0
                gram[j, i] = gram[i, j]
    return out


def prediction_filters(gram: np.ndarray, floor: float) -> np.ndarray:
    """Return the filters that turn signals into their prediction errors.

    With G the moments over lags 0 to p, the filter is the first column of
    (G + floor · G₀₀ I)⁻¹, scaled to begin with 1 (Makhoul 1975, Proc IEEE 63:561).

    Parameters
    ----------
    gram : ndarray, shape (..., p + 1, p + 1)
        The moments, from :func:`lag_moments`.
    floor : float
        The share of white noise that each signal is taken to hold.

    Returns
    -------
    ndarray, shape (..., p + 1)
        The taps 1, −a₁, ..., −aₚ.
    """
    unit = np.eye(gram.shape[-1])
    ridge = (floor * gram[..., :1, :1] + np.finfo(float).tiny ** 0.5) * unit
    column = np.linalg.solve(gram + ridge, unit[0])
    return column / column[..., :1]


@compiled_fast
def filter_rows(x: np.ndarray, taps: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Return Σₖ taps[k] x(t − k) at the times in ``rows``, and 0 at all others.

    Parameters
    ----------
    x : ndarray, shape (n_signals, n_times)
        The signals.
    taps : ndarray, shape (n_signals, p + 1) or (1, p + 1)
        A filter for each signal, or one for all.
    rows : ndarray, shape (n_runs, 2)
        The start and stop of each run of times, with p samples before it.

    Returns
    -------
    ndarray of float32, shape (n_signals, n_times)
        The filtered signals.
    """
    out, sums = np.zeros(x.shape, np.float32), np.empty(_TILE)
    for i in range(len(x)):
        for start, stop in rows:
            for first in range(start, stop, _TILE):
                part = sums[: min(_TILE, stop - first)]
                part[:] = 0.0
                for lag, tap in enumerate(taps[i % len(taps)]):
                    past = x[i, first - lag :]
                    for t in range(len(part)):
                        part[t] += tap * past[t]
                kept = out[i, first:]
                for t in range(len(part)):
                    kept[t] = part[t]
    return out


def common_filter(gram: np.ndarray, floor: float) -> np.ndarray:
    """Return one prediction filter for all signals, each of which counts alike.

    Parameters
    ----------
    gram : ndarray, shape (n_signals, p + 1, p + 1)
        The moments, from :func:`lag_moments`.
    floor : float
        The share of white noise that each signal is taken to hold.

    Returns
    -------
    ndarray, shape (1, p + 1)
        The taps.
    """
    power = gram[:, :1, :1] + np.finfo(float).tiny
    return prediction_filters((gram / power).sum(axis=0, keepdims=True), floor)


@compiled_fast
def _local_mean(power: np.ndarray, window: int, out: np.ndarray) -> None:
    running, ahead = 0.0, window - window // 2 - 1
    for t in range(-ahead, len(power)):
        running += power[t + ahead] if t + ahead < len(power) else 0.0
        running -= power[t + ahead - window] if t + ahead >= window else 0.0
        out[max(t, 0)] = abs(running) / window


def steadying_weights(power: np.ndarray, window: int) -> np.ndarray:
    """Return the weights under which a burst counts no more than a quiet stretch.

    w(t) = (v(t) + median v)^(−1/2), where v(t) is the mean of ``power`` over the
    ``window`` samples around t. The median keeps a lull from being blown up.

    Parameters
    ----------
    power : ndarray, shape (n_signals, n_times)
        The square of each signal, or the mean square of several.
    window : int
        The samples in the local mean. Those beyond the ends count as zero.

    Returns
    -------
    ndarray of float32, shape (n_signals, n_times)
        The weights.
    """
    local = np.empty(power.shape, np.float32)
    for row, out in zip(np.ascontiguousarray(power, np.float32), local, strict=True):
        _local_mean(row, window, out)
    local += np.median(local[:, :: max(window // 2, 1)], axis=1, keepdims=True) + 1e-30
    return np.reciprocal(np.sqrt(local, out=local), out=local)


def steady(errors: np.ndarray, window: int) -> np.ndarray:
    """Return signals, (n_signals, n_times), under their `steadying_weights`.

    Each is scaled to keep its power.
    """
    weighted = errors * steadying_weights(errors * errors, window)
    ratio = np.vecdot(errors, errors) / (np.vecdot(weighted, weighted) + 1e-30)
    weighted *= np.sqrt(ratio)[:, None]
    return weighted
