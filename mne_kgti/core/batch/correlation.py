"""Cross-correlations of many series at a few lags, through short Fourier transforms.

Blocks are short and series are many, so every step is a real matrix product: the
transforms, the products of the spectra, and the few lags of the inverse transform.
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from ..prepare.intervals import ranges
from ..resources import Watch, thread_map, unwatched

# A chunk of blocks costs one inverse transform, and a tile of series is one task.
_CHUNK_VALUES, _FEWEST_BLOCKS = 2**23, 192
_TILE, _READ_VALUES = 128, 2**17
_HALF_SIZES = np.geomspace(0.6, 6, 16)  # of the blocks that are tried, in depths

Reader = Callable[[slice, np.ndarray], np.ndarray]


def _block_size(rows: np.ndarray, depth: int, n_now: int, n_past: int) -> int:
    """Return the odd size of block that takes the fewest operations."""
    size = 2 * np.rint(depth * _HALF_SIZES + 1) + 1
    n_blocks = np.ceil((rows[:, 1:] - rows[:, :1]) / (size - depth)).sum(axis=0)
    each = size * n_past + (size - depth) * n_now + n_now * n_past
    return int(size[np.argmin(size * (n_blocks * each + 2 * depth * n_now * n_past))])


@lru_cache(maxsize=8)
def _transforms(size: int, depth: int, dtype: np.dtype) -> tuple[np.ndarray, ...]:
    """Return the matrices U, V and W for which a correlation is W (U a × V b).

    Each frequency takes three real products in place of four, since with spectra p + iq
    and r + is, the cross-spectrum is (pr + qs) + i((p + q)(r − s) − pr + qs).
    """
    angle = 2 * np.pi / size * np.outer(np.arange(1, size // 2 + 1), np.arange(size))
    real, imag, ones = np.cos(angle), -np.sin(angle), np.ones((1, size))
    now = np.vstack([ones, real, imag, real + imag])[:, depth:]
    past = np.vstack([ones, real, imag, real - imag])
    inverse = np.vstack([ones / 2, real - imag, real + imag, imag])[:, : depth + 1]
    return tuple(
        np.array(m, dtype, order="C") for m in (now, past, 2 / size * inverse.T)
    )


def correlate(
    read: Reader,
    n_now: int,
    n_past: int,
    rows: np.ndarray,
    depth: int,
    dtype: type[np.floating],
    n_threads: int,
    watch: Watch = unwatched,
) -> np.ndarray:
    """Return C[a, τ, b] = Σₜ a(t) b(t − τ), by the overlap-save method.

    Parameters
    ----------
    read : callable
        Takes a slice of the series and some times, and returns their values.
    n_now, n_past : int
        The first so many series serve as a, and as b.
    rows : ndarray, shape (n_runs, 2)
        The start and stop of each run of times t.
    depth : int
        The longest lag τ.
    dtype : type
        The precision.
    n_threads : int
        The threads to use.
    watch : callable
        Shows progress; see ``Watch`` in :mod:`~mne_kgti.core.resources`.

    Returns
    -------
    ndarray, shape (n_now, depth + 1, n_past)
        The sums.

    References
    ----------
    Rader CM (1970). IEEE Trans Audio Electroacoust 18:439.
    """
    size = _block_size(rows, depth, n_now, n_past)
    hop, (to_now, to_past, inverse) = (
        size - depth,
        _transforms(size, depth, np.dtype(dtype)),
    )
    counts = -((rows[:, 0] - rows[:, 1]) // hop)
    stops = np.repeat(rows[:, 1], counts)
    within = ranges(np.zeros_like(counts), counts)
    starts = np.repeat(rows[:, 0], counts) + hop * within
    most = max(_FEWEST_BLOCKS, _CHUNK_VALUES // (n_now * len(to_now)))
    chunks = np.array_split(np.arange(len(starts)), -(-len(starts) // most))
    now, past = (
        np.empty((len(to_now), n, len(chunks[0])), dtype) for n in (n_now, n_past)
    )
    total = np.empty((n_now, depth + 1, n_past), dtype)

    def pieces(length: int) -> list[slice]:
        return [slice(i, min(i + length, n_now)) for i in range(0, n_now, length)]

    def add(chunk: np.ndarray) -> None:
        times, used = starts[chunk] + np.arange(-depth, hop)[:, None], slice(len(chunk))
        inside = (times[depth:] < stops[chunk]).astype(dtype)

        def transform(few: slice) -> None:
            values = read(few, times.ravel())
            values = values.astype(dtype, copy=False).reshape(-1, *times.shape)
            out = past[:, few, used].swapaxes(0, 1)
            np.matmul(to_past, values[: len(out)], out=out)
            values[:, depth:] *= inside
            np.matmul(to_now, values[:, depth:], out=now[:, few, used].swapaxes(0, 1))

        def multiply(tile: slice) -> None:
            cross = np.empty((tile.stop - tile.start, len(to_now), n_past), dtype)
            np.matmul(now[:, tile, used], past[..., used].mT, out=cross.swapaxes(0, 1))
            if chunk[0]:
                total[tile] += inverse @ cross
            else:
                np.matmul(inverse, cross, out=total[tile])

        list(
            thread_map(transform, pieces(max(1, _READ_VALUES // times.size)), n_threads)
        )
        n_tiles = 2 * -(-n_now // (2 * _TILE))
        list(thread_map(multiply, pieces(-(-n_now // n_tiles)), n_threads))

    for chunk in watch(chunks, "Moments", len(chunks)):
        add(chunk)
    return total
