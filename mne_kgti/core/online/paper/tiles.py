"""Spread the update of Algorithm 1 over vector lanes and threads, by target."""

from collections.abc import Callable
from itertools import islice
from threading import Event

import numpy as np

from ...resources import thread_map
from ...vectors import LANES, aligned_zeros
from ..learner import Settings
from .columns import Columns
from .lms import sweep

THREAD_WORK = 2**22  # fewer multiplications than this do not repay starting threads
TURN = 32  # jobs that a thread takes before Ctrl-C can stop it
BUFFERS = 3  # blocks of kernel values in flight


def _tiles(array: np.ndarray) -> np.ndarray:
    """Turn (rows, targets) into (tiles, rows, LANES), padded with zeros."""
    tiles = aligned_zeros((-(-array.shape[1] // LANES), len(array), LANES))
    for tile, start in zip(tiles, range(0, array.shape[1], LANES), strict=True):
        part = array[:, start : start + LANES]
        tile[:, : part.shape[1]] = part
    return tiles


def _untile(tiles: np.ndarray, n_targets: int) -> np.ndarray:
    rows = tiles.transpose(1, 0, 2).reshape(tiles.shape[1], len(tiles) * LANES)
    return rows[:, :n_targets]


def _pipeline(
    fill: Callable[[int], None],
    run: Callable[[int, int], None],
    n_blocks: int,
    n_tiles: int,
    n_threads: int,
) -> None:
    """Call ``fill(block)`` and then ``run(block, tile)``, each tile's blocks in order.

    No thread waits for a whole block to end, which would cost a third of the time.
    A job waits only for jobs queued before it, so the queue cannot lock.
    """
    ahead = BUFFERS - 1
    jobs = [(block, -1) for block in range(min(ahead, n_blocks))]
    for block in range(n_blocks):
        jobs += [(block, tile) for tile in range(n_tiles)]
        jobs += [(block + ahead, -1)] * (block + ahead < n_blocks)
    done = {job: Event() for job in jobs}

    queue = iter(jobs)

    def work(_: int) -> None:
        for block, tile in islice(queue, TURN):
            readers = [(block - BUFFERS, other) for other in range(n_tiles)]
            for earlier in readers if tile < 0 else [(block, -1), (block - 1, tile)]:
                if earlier in done:
                    done[earlier].wait()
            try:
                fill(block) if tile < 0 else run(block, tile)
            finally:
                done[block, tile].set()

    list(thread_map(work, range(len(jobs) // TURN + n_threads), n_threads))


def update(
    settings: Settings,
    columns: Columns,
    before: tuple[np.ndarray, np.ndarray],
    data: np.ndarray,
    times: np.ndarray,
    values: np.ndarray,
    n_threads: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Return α and the energy of :func:`~.lms.sweep`, from what they were ``before``.

    The targets have ``values`` where the sources' latest lags are ``data[:, times]``.
    """
    n, step = len(data), settings.step_size
    padded = np.zeros((columns.width, n))
    padded[columns.index] = before[0]
    alpha, energy, targets = _tiles(padded), _tiles(before[1]), _tiles(values.T)
    # With lag 0, a target would only learn to copy itself.
    allowed = _tiles(1 - np.eye(n) * (settings.first_lag == 0))
    keep = np.full(n, np.exp(-1 / settings.memory))
    rates = _tiles(np.stack([step, step * settings.sparsity, keep]))
    size = min(columns.n_rows, len(times))
    kernels = np.empty((BUFFERS, size, columns.width))
    sources = [np.empty(0)] * BUFFERS

    def fill(block: int) -> None:
        slot = block % BUFFERS
        sources[slot] = columns.fill(kernels[slot], data, times[block * size :][:size])

    def run(block: int, i: int) -> None:
        wanted, slot = targets[i, block * size :][:size], block % BUFFERS
        rows = kernels[slot, : len(wanted)]
        sweep(alpha[i], rows, wanted, sources[slot], allowed[i], rates[i], energy[i])

    n_threads = n_threads if padded.size * len(times) > THREAD_WORK else 1
    _pipeline(fill, run, -(-len(times) // size), len(alpha), n_threads)
    return _untile(alpha, n)[columns.index], _untile(energy, n)
