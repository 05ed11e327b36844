"""Blocks of trials, which stand for subjects in a test within one recording."""

from collections.abc import Callable
from numbers import Integral
from typing import Any

# Six blocks are the fewest whose signs can reach p < 0.05.
BLOCKS = (16, 11, 8, 6)


def in_blocks(fit: Callable[[int], Any], n_blocks: int | None, n_trials: int) -> Any:
    """Call ``fit`` with as many blocks as leave each enough data."""
    if n_blocks is not None and not (isinstance(n_blocks, Integral) and n_blocks >= 2):
        raise ValueError(f"n_blocks must be 2 or more, or None, got {n_blocks!r}.")
    counts = BLOCKS if n_blocks is None else [n_blocks]
    for count in dict.fromkeys(min(count, n_trials) for count in counts):
        try:
            return fit(count)
        except ValueError as error:
            failure = error
    raise ValueError(
        f"The test fits {count} blocks of trials apart, and one failed: {failure}"
    ) from failure
