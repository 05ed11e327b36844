"""How the inner loops are compiled."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numba


def compiled(function: Callable[..., Any], **options: bool | str) -> Any:
    """Compile a function at its first call, and keep the result on disk if possible."""
    # Division follows NumPy, since a check for zero would keep loops from vectorising.
    njit = partial(
        numba.njit,
        function,
        nogil=True,
        error_model="numpy",
        no_cfunc_wrapper=True,
        **options,
    )
    try:
        return njit(cache=True)
    except RuntimeError:  # numba can write nowhere, as in a read-only container
        return njit()


# For sums whose order does not matter, so that they can use vector registers.
compiled_fast = partial(compiled, fastmath=True)
# For what only compiled code calls. With no way in from Python, it compiles faster.
inner = partial(compiled_fast, no_cpython_wrapper=True)
# For a function that mostly calls others, each of which a compile of it would optimise
# once more. It becomes part of its caller.
inlined = partial(inner, inline="always")
