"""Threads and memory: what a fit may use of the machine."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from functools import cache
from numbers import Integral
from pathlib import Path
from typing import Any, TypeVar

import joblib
import psutil
import scipy.linalg  # noqa: F401  (loads SciPy's BLAS before the controller looks)
from threadpoolctl import ThreadpoolController

# Up to here BLAS gains nothing from threads, which then spin and slow our own.
MANY_CHANNELS = 100
_VALUES_PER_THREAD = 8000  # fewer take less time than starting a thread does

_MEMBERSHIP, _GROUPS = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# For control groups of version 2 and of version 1: the controller's name, the file of
# the limit, and the statistic of the memory that the group cannot give back.
_CONTROLLERS = {
    "": ("memory.max", "anon"),
    "memory": ("memory.limit_in_bytes", "total_rss"),
}

Item = TypeVar("Item")
Result = TypeVar("Result")
# Passes on some items, and shows progress through them, given a label and their number.
Watch = Callable[[Iterable[Any], str, int], Iterable[Any]]


def unwatched(items: Iterable[Item], label: str, total: int) -> Iterable[Item]:
    """Pass on the items, and show nothing."""
    return items


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


@cache
def _n_cores() -> int:
    return int(joblib.cpu_count())


def count_threads(n_jobs: int | None) -> int:
    """Turn ``n_jobs`` into a number of threads that never exceeds the cores.

    ``None`` takes what BLAS is allowed, which is every core unless the user or an
    enclosing joblib worker has set a limit.
    """
    if n_jobs is None:
        allowed = [lib.num_threads for lib in _blas().lib_controllers]
        return min([_n_cores(), *allowed])
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(
            f"n_jobs must be a number of cores, -1 or None for all, got {n_jobs!r}."
        )
    wanted = n_jobs if n_jobs > 0 else _n_cores() + 1 + n_jobs
    return int(max(1, min(wanted, _n_cores())))


def threads_for(n_values: int, n_threads: int) -> int:
    """Return the threads that pay for themselves on a job of so many samples."""
    return max(1, min(n_threads, n_values // _VALUES_PER_THREAD))


def blas_threads(n_threads: int) -> AbstractContextManager[object]:
    """Limit BLAS to ``n_threads`` inside a ``with`` block."""
    return _blas().limit(limits=n_threads)


def thread_map(
    function: Callable[[Item], Result], items: Iterable[Item], n_threads: int
) -> Iterator[Result]:
    """Map in order over threads; Ctrl-C drops the items that have not begun."""
    if n_threads == 1:
        yield from map(function, items)
        return
    pool = ThreadPoolExecutor(n_threads)
    try:
        yield from pool.map(function, items)
    finally:
        pool.shutdown(cancel_futures=True)


def _words(file: Path) -> list[str]:
    """Return the words of a file that only some systems have."""
    with suppress(OSError):
        return file.read_text().split()
    return []


def _room_in_groups() -> Iterator[int]:
    """Yield the bytes left under each control group that holds this process.

    A scheduler sets its limit on the job's group, which may be far above the task's.
    """
    for line in _words(_MEMBERSHIP):
        controller, _, path = line.partition(":")[2].partition(":")
        if controller not in _CONTROLLERS:
            continue
        limit_file, held = _CONTROLLERS[controller]
        own = Path(path.lstrip("/"))
        for group in (own, *own.parents):
            folder = _GROUPS / controller / group
            if (limit := "".join(_words(folder / limit_file))).isdigit():
                words = _words(folder / "memory.stat")
                statistics = dict(zip(words[::2], words[1::2], strict=True))
                yield int(limit) - int(statistics.get(held, 0))


def available_memory() -> int:
    """Return the bytes that this process can still take, under any cap."""
    process = psutil.Process()
    room = [psutil.virtual_memory().available, *_room_in_groups()]
    if hasattr(process, "rlimit"):
        cap = process.rlimit(psutil.RLIMIT_AS)[0]
        if cap != psutil.RLIM_INFINITY:
            room.append(cap - process.memory_info().vms)
    return int(max(0, min(room)))


def require_memory(n_bytes: float, job: str, remedy: str) -> None:
    """Refuse a job that cannot fit, before any of it is done."""
    if n_bytes > 2**26 and n_bytes > (free := available_memory()):
        raise MemoryError(
            f"{job} needs about {n_bytes / 1e9:.2f} GB of memory and "
            f"{free / 1e9:.2f} GB are free. {remedy}"
        )
