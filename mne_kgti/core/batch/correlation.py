"""Cross-correlations of many series at a few lags, by block FFT."""

from collections.abc import Callable

import numpy as np
from scipy import fft

from ..resources import thread_map

# These set only the speed and the memory. A chunk of blocks costs one inverse
# transform, and a tile of series stays in the cache.
_CHUNK_VALUES, _FEWEST_BLOCKS = 2**23, 128
_TILE = 32

Reader = Callable[[np.ndarray, np.ndarray], np.ndarray]


def _block_size(rows: np.ndarray, depth: int) -> int:
    """Balance short blocks' overlap against long blocks' inverse transform."""
    sizes = np.diff(rows).ravel()
    best = depth + max(depth, min(np.sqrt(sizes.sum() / 2), 8 * depth))
    return 2 * fft.next_fast_len(int(min(best, sizes.max() + depth) + 1) // 2, True)


def correlate(
    read: Reader,
    n_now: int,
    n_past: int,
    rows: np.ndarray,
    depth: int,
    dtype: type[np.floating],
    n_threads: int,
) -> np.ndarray:
    """Return C[a, τ, b] = Σₜ a(t) b(t − τ), by the overlap-save method.

    Parameters
    ----------
    read : callable
        Takes the indices of some series and some times, and returns their values.
    n_now, n_past : int
        The first so many series serve as a, and as b.
    rows : ndarray, shape (n_runs, 2)
        The start and stop of each run of times t.
    depth : int
        The longest lag τ.
    dtype : type
        The precision of the products. They are added up in double precision.
    n_threads : int
        The threads to use.

    Returns
    -------
    ndarray, shape (n_now, depth + 1, n_past)
        The sums.

    References
    ----------
    Rader CM (1970). IEEE Trans Audio Electroacoust 18:439.
    """
    size = _block_size(rows, depth)
    hop, bins = size - depth, np.arange(size // 2 + 1)
    counts = -((rows[:, 0] - rows[:, 1]) // hop)
    stops = np.repeat(rows[:, 1], counts)
    within = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
    starts = np.repeat(rows[:, 0], counts) + hop * within
    # Only the first lags of the inverse transform are wanted: a small matrix product.
    angle = 2 * np.pi / size * np.outer(np.arange(depth + 1), bins)
    weight = np.where(bins % (size // 2), 2.0, 1.0) / size
    inverse = np.stack([weight * np.cos(angle), weight * np.sin(angle)], axis=-1)
    inverse = inverse.reshape(depth + 1, -1).astype(dtype)
    total = np.zeros((n_now, depth + 1, n_past))
    tiles = np.array_split(np.arange(n_now), -(-n_now // _TILE))

    def add(chunk: np.ndarray) -> None:
        times = starts[chunk] + np.arange(-depth, hop)[:, None]
        inside = ((times >= starts[chunk]) & (times < stops[chunk])).astype(dtype)
        # Real and imaginary parts lie side by side, so real products do the work.
        now = np.empty((len(bins), n_now, len(chunk)), np.result_type(dtype, 1j))
        past = np.empty((len(bins), 2, n_past, len(chunk)), now.dtype)

        def transform(tile: np.ndarray) -> None:
            for few in np.array_split(tile, max(1, len(tile) * times.size // 2**17)):
                if len(few) == 0:
                    continue
                values = read(few, times.ravel()).astype(dtype, copy=False)
                values = values.reshape(len(few), *times.shape)
                first, count = few[0], np.count_nonzero(few < n_past)
                spectra = fft.rfft(values[:count], axis=1).swapaxes(0, 1)
                past[:, 0, first : first + count] = spectra
                np.multiply(spectra, -1j, out=past[:, 1, first : first + count])
                spectra = fft.rfft(values * inside, axis=1).swapaxes(0, 1)
                now[:, first : first + len(few)] = spectra

        def multiply(tile: np.ndarray) -> None:
            own = slice(tile[0], tile[-1] + 1)
            right = past.view(dtype).reshape(len(bins), 2 * n_past, -1)
            cross = np.empty((len(tile), len(bins), 2 * n_past), dtype)
            np.matmul(now[:, own].view(dtype), right.mT, out=cross.swapaxes(0, 1))
            total[own] += inverse @ cross.reshape(len(tile), -1, n_past)

        for step in (transform, multiply):
            list(thread_map(step, tiles, n_threads))

    most = max(_FEWEST_BLOCKS, _CHUNK_VALUES // (n_now * len(bins)))
    for chunk in np.array_split(np.arange(len(starts)), -(-len(starts) // most)):
        add(chunk)
    return total
