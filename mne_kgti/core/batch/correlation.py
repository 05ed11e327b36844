"""Cross-correlations of many series at a few lags, by block FFT."""

import numpy as np
from scipy import fft

from ..features import Signals
from ..resources import thread_map

# Each chunk costs an inverse transform, so chunks are as large as memory suggests.
_CHUNK_VALUES, _FEWEST_BLOCKS = 2**23, 128
_LONG = 2**15  # rows, from which longer blocks pay
_TILE = 32


def _add_chunk(
    signals: Signals,
    series: np.ndarray,
    times: np.ndarray,
    inside: np.ndarray,
    inverse: np.ndarray,
    total: np.ndarray,
    n_threads: int,
) -> np.ndarray:
    """Add the blocks at ``times`` (sample, block) to ``total``; return their sums."""
    n_bins, n_lags = inverse.shape[1], total.shape[2]
    tiles = [slice(first, first + _TILE) for first in range(0, len(series), _TILE)]
    kind = np.result_type(inverse, np.complex64)
    now, past = np.empty((2, n_bins, len(series), times.shape[1]), kind)
    sums, gate = np.empty(len(series)), inside.astype(inverse.dtype)

    def transform(tile: slice) -> None:
        for i in range(len(series))[tile][::4]:
            few = slice(i, i + 4)
            values = signals.gather(series[few], times.ravel()).reshape(
                -1, *times.shape
            )
            sums[few] = values.reshape(len(values), -1) @ inside.ravel()
            values = values.astype(inverse.dtype, copy=False)
            np.conjugate(fft.rfft(values, axis=1).swapaxes(0, 1), out=past[:, few])
            values *= gate
            now[:, few] = fft.rfft(values, axis=1).swapaxes(0, 1)

    def multiply(tile: slice) -> None:
        for first in range(0, len(series), 8 * _TILE):
            others = slice(first, first + 8 * _TILE)
            cross = now[:, tile] @ past[:, others].swapaxes(1, 2)
            parts = cross.reshape(n_bins, -1).view(inverse.dtype).T @ inverse.T
            lagged = parts[::2, :n_lags] + parts[1::2, n_lags:]
            total[tile, others] += lagged.reshape(*cross.shape[1:], n_lags)

    for step in (transform, multiply):
        list(thread_map(step, tiles, n_threads))
    return sums


def correlate(
    signals: Signals,
    series: np.ndarray,
    rows: np.ndarray,
    depth: int,
    dtype: type[np.floating],
    n_threads: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Return ``C[a, b, lag]``, the sum of a(t) b(t - lag) over rows, and the sums of a.

    ``series`` holds terms, and ``rows`` the (start, stop) of each run of times. The
    blocks are multiplied in ``dtype`` and added up in double precision.
    """
    size = max(128, 1 << int(3 * depth).bit_length())
    size += size // 2 * int(np.diff(rows).sum() > _LONG)
    size = min(
        size, 2 * fft.next_fast_len((np.diff(rows).max() + depth + 1) // 2, real=True)
    )
    hop = size - depth
    starts = np.concatenate([np.arange(start, stop, hop) for start, stop in rows])
    stops = np.repeat(rows[:, 1], -((rows[:, 0] - rows[:, 1]) // hop))
    # Only the first lags of the inverse transform are wanted: a small matrix product.
    bins = np.arange(size // 2 + 1)
    angle = 2 * np.pi / size * np.outer(np.arange(depth + 1), bins)
    weight = np.where(bins % (size // 2), 2.0, 1.0) / size
    inverse = np.vstack([weight * np.cos(angle), -weight * np.sin(angle)]).astype(dtype)
    total, sums = np.zeros((len(series), len(series), depth + 1)), np.zeros(len(series))
    most = max(_FEWEST_BLOCKS, _CHUNK_VALUES // (len(series) * len(bins)))
    for chunk in np.array_split(np.arange(len(starts)), -(-len(starts) // most)):
        times = starts[chunk] + np.arange(-depth, hop)[:, None]
        inside = (times >= starts[chunk]) & (times < stops[chunk])
        sums += _add_chunk(
            signals, series, times, inside.astype(float), inverse, total, n_threads
        )
    return total, sums
