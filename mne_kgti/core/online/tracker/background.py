"""Run a short job in the background, on a thread that stays ready.

Starting a pool takes as long as one block of the tracker does.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from typing import Any, TypeVar

Result = TypeVar("Result")


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Return one pool for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(1)


def start_job(
    threaded: bool, job: Callable[..., Result], *args: Any
) -> Callable[[], Result]:
    """Return a function that gives ``job(*args)``, which starts now if ``threaded``."""
    if threaded:
        return _pool(os.getpid()).submit(job, *args).result
    return partial(job, *args)
