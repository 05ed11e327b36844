"""Kernel features of each channel, and lagged terms built from them."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from .dictionary import admitted
from .jit import compiled, compiled_fast
from .kernels import coherence_radius, kernel_matrix
from .prepare.intervals import ranges

# Features are tabulated on this grid, in standard deviations, so that a long
# recording holds two bytes a sample for them instead of a float for each.
LIMIT = 8.0
GRID = np.linspace(-LIMIT, LIMIT, 1025)
_PER_SD = (len(GRID) - 1) / (2 * LIMIT)
ATOM_SAMPLES = 1000  # that are offered to a channel's dictionary

# The columns of a table of terms. A term is one feature of one channel (feature 0 is
# the signal itself) at one lag, times the signal of a partner unless that is -1.
CHANNEL, FEATURE, LAG, PARTNER = range(4)


class Kernel(NamedTuple):
    """A kernel's name, its bandwidth in standard deviations, and its coherence."""

    name: str
    bandwidth: float
    coherence: float


@compiled
def encode(x: np.ndarray) -> np.ndarray:
    """Return the nearest point of ``GRID`` for each standardised sample."""
    codes = np.empty(x.shape, np.uint16)
    for channel in range(x.shape[0]):
        for t in range(x.shape[1]):
            value = min(max(x[channel, t], -LIMIT), LIMIT)
            codes[channel, t] = np.rint(value * _PER_SD) + LIMIT * _PER_SD
    return codes


@lru_cache(maxsize=16)
def _bumps(kernel: Kernel) -> np.ndarray:
    """Return the kernel between every two points of ``GRID``, as a view."""
    gaps = np.arange(1 - len(GRID), len(GRID))[:, None] / _PER_SD
    profile = kernel_matrix(gaps, np.zeros((1, 1)), *kernel[:2]).ravel()
    return np.lib.stride_tricks.sliding_window_view(profile, len(GRID))[::-1]


def _leading_directions(values: np.ndarray, codes: np.ndarray, rank: int) -> np.ndarray:
    """Return the principal directions of ``values`` beyond a straight line."""
    weight = np.bincount(codes, minlength=len(GRID)) / len(codes)
    line = GRID - weight @ GRID
    basis = np.array([np.ones(len(GRID)), line / np.sqrt(weight @ line**2 + 1e-12)])
    values -= values @ (basis * weight).T @ basis
    power, directions = np.linalg.eigh((values * weight) @ values.T)
    # A signal of two or three levels has fewer directions than the rank.
    kept = np.flatnonzero(power > 1e-8)[::-1][:rank]
    return (directions[:, kept] / np.sqrt(power[kept])).T @ values


def learn_table(codes: np.ndarray, kernels: Sequence[Kernel]) -> np.ndarray:
    """Tabulate the nonlinear features of each channel.

    The coherence rule picks atoms aᵢ among the channel's samples. The functions
    κ(x, aᵢ) are made orthogonal to 1 and to x under the channel's own distribution, so
    that they hold no linear coupling. Their leading principal directions, of unit
    variance, are the features: three for one kernel, and two more for each further one.

    Parameters
    ----------
    codes : ndarray, shape (n_channels, n_times)
        The samples, from :func:`encode`.
    kernels : sequence of Kernel
        The kernels.

    Returns
    -------
    ndarray, shape (n_channels, n_features - 1, len(GRID))
        Each feature at each point of ``GRID``.

    References
    ----------
    Richard C, Bermudez JCM, Honeine P (2009). IEEE Trans Signal Process 57:1058.
    """
    table = np.zeros((len(codes), 1 + 2 * len(kernels), len(GRID)))
    radii = [coherence_radius(*kernel) for kernel in kernels]
    for row, out in zip(codes, table, strict=True):
        sample = row[:: max(1, len(row) // ATOM_SAMPLES)]
        points = GRID[sample, None]
        values = [
            _bumps(kernel)[sample[admitted(points, points[:0], radius)]]
            for kernel, radius in zip(kernels, radii, strict=True)
        ]
        found = _leading_directions(np.concatenate(values), row, len(out))
        out[: len(found)] = found
    return table


@compiled
def gather(
    x: np.ndarray,
    codes: np.ndarray,
    table: np.ndarray,
    term: np.ndarray,
    times: np.ndarray,
    out: np.ndarray,
) -> None:
    """Evaluate one term at some times, into ``out``. The ends are repeated."""
    channel, lag, last = term[CHANNEL], term[LAG], x.shape[1] - 1
    if term[FEATURE] == 0:
        signal = x[channel]
        for j in range(len(times)):
            out[j] = signal[np.uint64(min(max(times[j] - lag, 0), last))]
    else:
        code, function = codes[channel], table[channel, term[FEATURE] - 1]
        for j in range(len(times)):
            out[j] = function[code[np.uint64(min(max(times[j] - lag, 0), last))]]
    if term[PARTNER] >= 0:
        signal = x[term[PARTNER]]
        for j in range(len(times)):
            out[j] *= signal[np.uint64(min(max(times[j] - lag, 0), last))]


@compiled
def _gather_all(
    x: np.ndarray,
    codes: np.ndarray,
    table: np.ndarray,
    terms: np.ndarray,
    times: np.ndarray,
    out: np.ndarray,
) -> None:
    for i in range(len(terms)):
        gather(x, codes, table, terms[i], times, out[i])


@compiled_fast
def combine(
    x: np.ndarray,
    codes: np.ndarray,
    table: np.ndarray,
    terms: np.ndarray,
    coef: np.ndarray,
    times: np.ndarray,
) -> np.ndarray:
    """Evaluate a weighted sum of terms at some times."""
    total, values = np.zeros(len(times)), np.empty(len(times), np.float32)
    for i in range(len(coef)):
        gather(x, codes, table, terms[i], times, values)
        for j in range(len(times)):
            total[j] += coef[i] * values[j]
    return total


def make_terms(
    channel: np.ndarray | int,
    feature: np.ndarray | int,
    lag: np.ndarray | int,
    partner: np.ndarray | int = -1,
) -> np.ndarray:
    """Broadcast the four fields into a table of terms, (n_terms, 4)."""
    fields = np.broadcast_arrays(channel, feature, lag, partner)
    return np.stack(fields, axis=-1).reshape(-1, 4).astype(np.int64)


class Signals(NamedTuple):
    """Standardised channels with their features, segment after segment.

    Attributes
    ----------
    x, codes : ndarray, shape (n_channels, n_times)
        The samples in single precision, and their places on ``GRID``.
    table : ndarray
        The nonlinear features, from :func:`learn_table`.
    spans : ndarray, shape (n_segments, 2)
        The start and stop of each segment. No lag leaves its segment.
    """

    x: np.ndarray
    codes: np.ndarray
    table: np.ndarray
    spans: np.ndarray

    @property
    def n_features(self) -> int:
        """The features of a channel, the signal itself included."""
        return self.table.shape[1] + 1

    def gather(
        self, terms: np.ndarray, times: np.ndarray, out: np.ndarray | None = None
    ) -> np.ndarray:
        """Evaluate terms at some times: (n_terms, n_times), in single precision."""
        if out is None:
            out = np.empty((len(terms), len(times)), np.float32)
        _gather_all(self.x, self.codes, self.table, terms, times, out)
        return out


def usable_spans(spans: np.ndarray, history: int) -> np.ndarray:
    """Return the (start, stop) of the samples that have ``history`` before them."""
    long = spans[spans[:, 1] - spans[:, 0] > history]
    return long + np.array([history, 0])


def span_times(spans: np.ndarray) -> np.ndarray:
    """Return the index of every sample in ``spans``."""
    return ranges(spans[:, 0], spans[:, 1] - spans[:, 0])


def spread_sample(times: np.ndarray, size: int, run: int) -> np.ndarray:
    """Keep about ``size`` of ``times``, in evenly spread runs of ``run``."""
    if len(times) <= size:
        return times
    starts = np.linspace(0, len(times) - run, max(1, size // run)).astype(int)
    return times[(starts[:, None] + np.arange(run)).ravel()]
