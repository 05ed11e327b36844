"""From clean channels to the standardised signals that a graph is fitted to."""

from collections.abc import Sequence

import numpy as np

from ..feature_table import learn_table
from ..features import Kernel, Signals, encode, span_times
from ..prepare.unmixing import Unmixing
from ..resources import thread_map

_PIECE = 4096  # samples that are unmixed at a time
# The common mode of fewer channels would be too much like each of them.
MIN_COMMON = 4


def node_filters(
    found: Unmixing, x: np.ndarray, unmixed: bool = True
) -> tuple[np.ndarray, np.ndarray]:
    """Return the way from the channels to the signals of a fit, and the way back.

    A reference that all channels share is one more source than there are channels, so
    no unmixing removes it. A last filter gives the common mode of the channels ``x``,
    each in its own SD, whose past is conditioned on like a confound's. Nodes that are
    not ``unmixed`` lose only the present of the confounds.
    """
    n = len(found.common)
    if not unmixed:
        patterns = found.patterns.copy()
        patterns[:n, :n] = np.eye(n)
        return 2 * np.eye(len(patterns)) - patterns, patterns
    common = np.zeros((int(n >= MIN_COMMON), len(x)))
    common[:, :n] = found.common / (np.sqrt(np.vecdot(x[:n], x[:n])) + 1e-300)
    return np.vstack([found.filters, common]), found.patterns


def project(
    x: np.ndarray, filters: np.ndarray, segments: np.ndarray, n_threads: int = 1
) -> tuple[np.ndarray, np.ndarray]:
    """Return ``filters @ x`` in single precision, with its segments end to end.

    Parameters
    ----------
    x : ndarray, shape (n_channels, n_times)
        The channels.
    filters : ndarray, shape (n_signals, n_channels)
        The way to the signals.
    segments : ndarray, shape (n_segments, 2)
        The start and stop of each segment to keep.
    n_threads : int
        The threads to use.

    Returns
    -------
    signals : ndarray, shape (n_signals, n_kept)
        The signals.
    spans : ndarray, shape (n_segments, 2)
        Where each segment lies in them.
    """
    sizes = np.diff(segments).ravel()
    stops, times = sizes.cumsum(), span_times(segments)
    out = np.empty((len(filters), len(times)), np.float32)

    def fill(start: int) -> None:
        piece = slice(start, start + _PIECE)
        out[:, piece] = filters @ x.take(times[piece], axis=1)

    list(thread_map(fill, range(0, len(times), _PIECE), n_threads))
    return out, np.column_stack([stops - sizes, stops])


def standardise(x: np.ndarray) -> np.ndarray:
    """Give each signal a mean of 0 and an SD of 1 in place, and return the old SDs."""
    x -= x.mean(axis=1, keepdims=True)
    scale = np.sqrt(np.vecdot(x, x) / x.shape[1], dtype=float)
    x /= np.where(scale > 0, scale, 1).astype(x.dtype)[:, None]
    return scale


def with_features(
    x: np.ndarray, spans: np.ndarray, kernels: Sequence[Kernel]
) -> Signals:
    """Learn the features of standardised signals."""
    codes = encode(x)
    return Signals(x, codes, learn_table(codes, kernels), spans)
