"""Refuse channels that repeat one another."""

from collections.abc import Sequence

import numpy as np

_ROUNDING = 1e-10  # of a correlation between copies that were stored in 32 bits


def refuse_copies(x: np.ndarray, names: Sequence[str]) -> None:
    """Refuse two rows of different names of which one is a multiple of the other."""
    unit = x / (np.linalg.norm(x, axis=1, keepdims=True) + 1e-300)
    alike = np.abs(unit @ unit.T) > 1 - _ROUNDING
    for first, second in np.argwhere(np.triu(alike, 1)):
        if names[first] != names[second]:
            raise ValueError(
                f"Channels {names[first]!r} and {names[second]!r} are duplicates, so "
                "an edge cannot be given to either. Mark one as bad, or drop it."
            )
