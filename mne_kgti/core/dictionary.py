"""Coherence dictionaries: rule (14) of the paper."""

import numba
import numpy as np


@numba.njit(cache=True, nogil=True)
def _admit(
    points: np.ndarray, first: int, squared_radius: float, chosen: np.ndarray
) -> int:
    """Append to ``chosen[:first]`` each later point that is far from all chosen."""
    size, last = first, 0
    for i in range(first, len(points)):
        novel = True
        # Signals are smooth, so the atom that covered the last point is tried first.
        for step in range(size):
            atom = last + step if last + step < size else last + step - size
            squared = 0.0
            for dim in range(points.shape[1]):
                gap = points[i, dim] - points[chosen[atom], dim]
                squared += gap * gap
            if squared < squared_radius:
                novel, last = False, atom
                break
        if novel:
            chosen[size] = i
            size += 1
    return size


def admitted(points: np.ndarray, atoms: np.ndarray, radius: float) -> np.ndarray:
    """Return the indices of the ``points`` that join a dictionary of ``atoms``.

    Both are (n, n_dims). A point joins if no atom, old or new, is closer to it than
    ``radius``, which is to say that no kernel value exceeds the coherence.
    """
    stacked = np.empty((len(atoms) + len(points), points.shape[1]))
    stacked[: len(atoms)], stacked[len(atoms) :] = atoms, points
    chosen = np.arange(len(stacked))
    size = _admit(stacked, len(atoms), float(radius) ** 2, chosen)
    return chosen[len(atoms) : size] - len(atoms)


def select_atoms(points: np.ndarray, radius: float) -> np.ndarray:
    """Return the atoms, (n_atoms, n_dims), that the coherence rule admits in order."""
    return points[admitted(points, points[:0], radius)]
