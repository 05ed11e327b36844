"""How the inner loops are compiled."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numba


def compiled(function: Callable[..., Any], fastmath: bool = False) -> Any:
    """Compile a function at its first call, and keep the result on disk if possible."""
    njit = partial(numba.njit, function, nogil=True, fastmath=fastmath)
    try:
        return njit(cache=True)
    except RuntimeError:  # numba can write nowhere, as in a read-only container
        return njit()


# For sums whose order does not matter, so that they can use vector registers.
compiled_fast = partial(compiled, fastmath=True)
