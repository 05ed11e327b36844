"""Coherence dictionaries: rule (14) of the paper."""

import numpy as np

from .jit import compiled
from .vectors import LANES, fma, if_less, load, spread, store


@compiled
def admit(points: np.ndarray, n_old: int, limit: float, nearest: np.ndarray) -> int:
    """Set ``nearest`` to -1 for each atom, and return their number.

    ``points`` is (n_dims, n + LANES), and its first ``n_old`` columns are atoms
    already. ``limit`` is the square of the radius.
    """
    (n_dims, width), count = points.shape, 0
    nearest[:] = np.inf
    for atom in range(width - LANES):
        if atom >= n_old and nearest[atom] < limit:
            continue
        nearest[atom], count = -1.0, count + 1
        for i in range(max(atom + 1, n_old), width - LANES, LANES):
            squared = spread(0.0)
            for dim in range(n_dims):
                gap = load(points, dim * width + i) - spread(points[dim, atom])
                squared = fma(gap, gap, squared)
            before = load(nearest, i)
            store(nearest, i, if_less(squared, before, squared, before))
    return count


def admitted(points: np.ndarray, atoms: np.ndarray, radius: float) -> np.ndarray:
    """Return the indices of the ``points`` that join a dictionary of ``atoms``.

    Both are (n, n_dims). A point joins if no atom, old or new, is closer to it than
    ``radius``, which is to say that no kernel value exceeds the coherence.
    """
    n_old = len(atoms)
    columns = np.zeros((points.shape[1], n_old + len(points) + LANES))
    columns[:, :n_old], columns[:, n_old:-LANES] = atoms.T, points.T
    nearest = np.empty(columns.shape[1])
    admit(columns, n_old, float(radius) ** 2, nearest)
    return (nearest[n_old:-LANES] < 0).nonzero()[0]


def select_atoms(points: np.ndarray, radius: float) -> np.ndarray:
    """Return the atoms, (n_atoms, n_dims), that the coherence rule admits in order."""
    return points[admitted(points, points[:0], radius)]
