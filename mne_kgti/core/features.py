"""Kernel features of each channel, and lagged terms built from them."""

from typing import NamedTuple

import numpy as np

from .jit import compiled, compiled_fast
from .prepare.intervals import ranges

# Features are tabulated on this grid, in standard deviations, so that a long
# recording holds two bytes a sample for them instead of a float for each.
LIMIT = 8.0
GRID = np.linspace(-LIMIT, LIMIT, 1025)
_PER_SD = (len(GRID) - 1) / (2 * LIMIT)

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
    terms = np.empty((*np.broadcast(channel, feature, lag, partner).shape, 4), np.int64)
    for column, values in enumerate((channel, feature, lag, partner)):
        terms[..., column] = values
    return terms.reshape(-1, 4)


class Signals(NamedTuple):
    """Standardised channels with their features, segment after segment.

    Attributes
    ----------
    x, codes : ndarray, shape (n_channels, n_times)
        The samples in single precision, and their places on ``GRID``.
    table : ndarray
        The nonlinear features, from :func:`~mne_kgti.core.feature_table.learn_table`.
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
