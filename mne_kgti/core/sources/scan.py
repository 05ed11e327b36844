"""Score every dipole of a grid as one end of a link whose other end is known."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from .orientations import best_combinations, best_orientations, inner_products

# Dipoles closer than this, in metres, are one place: a patch comes back as several.
RESOLUTION = 0.028
# How many dipoles a head has that sensors can tell apart. With no links, the best pair
# scores like the best of half the square of this many independent ones, or less.
DISTINCT = 3000
# A dipole is not a patch, and no head is modelled exactly: a link that has been fitted
# can leave this share of its chi-square behind.
MISFIT = 0.05
# The starts of a search, and the most steps of each climb; two or three usually do.
TRIES = 6


class Dipole(NamedTuple):
    """One end of a link.

    Attributes
    ----------
    point : int
        Its index in the forward model.
    field : ndarray, shape (n,)
        Its field, at the orientation that fits best.
    score : float
        The chi-square of its links.
    rivals, scores : ndarray
        The points that it was chosen from, and what each of those scored.
    """

    point: int
    field: np.ndarray
    score: float
    rivals: np.ndarray
    scores: np.ndarray


class Grid(NamedTuple):
    """Candidate dipoles, whitened for each slice of the spectrum.

    Attributes
    ----------
    gain : ndarray, shape (n, n_points, d)
        The whole forward model. d is 1 for fixed orientations, and 3 for free ones.
    points : ndarray of int, shape (m,)
        The candidates' indices in it.
    maps : ndarray, shape (n_slices, n, m * d)
        The whitened field of each of their d orientations.
    gram : ndarray, shape (m, n_slices, d, d)
        The inner products of those fields, less what lies along known nodes.
    """

    gain: np.ndarray
    points: np.ndarray
    maps: np.ndarray
    gram: np.ndarray

    @classmethod
    def whiten(
        cls, whiteners: np.ndarray, gain: np.ndarray, points: np.ndarray
    ) -> Self:
        """Take some points of ``gain``, of shape (n, n_points, d)."""
        n, _, d = gain.shape
        maps = whiteners.astype("f4") @ gain[:, points].reshape(n, -1).astype("f4")
        gram = inner_products(maps, d)
        power = np.trace(gram, axis1=2, axis2=3)[..., None, None]
        # No field is known so well that a smaller difference from a node would count.
        gram += MISFIT**2 * power * np.eye(d, dtype="f4") / d
        return cls(gain, points, maps, gram)

    def without(self, basis: np.ndarray) -> Self:
        """Discount what lies along an orthonormal basis, of shape (n_slices, n, k)."""
        shared = basis.mT.astype("f4") @ self.maps
        return self._replace(
            gram=self.gram - inner_products(shared, self.gram.shape[-1])
        )

    def best(self, rows: np.ndarray) -> Dipole:
        r"""Return the dipole with the largest chi-square, at its best orientation.

        With :math:`g` a dipole's whitened field, and :math:`r = Z b` for each partner
        :math:`b`, it is the sum over slices and partners of :math:`(g^T r)^2 / |g|^2`.

        Parameters
        ----------
        rows : ndarray, shape (n_slices, n, n_partners)
            Orthogonal to whatever has been discounted.
        """
        m, n_slices, d, _ = self.gram.shape
        products = (rows.mT.astype("f4") @ self.maps).reshape(n_slices, -1, m, d)
        along = np.ascontiguousarray(products.transpose(2, 0, 1, 3))
        scores, turned = np.zeros(m), np.ones((m, d))
        if d == 1:
            np.sum(along**2 / self.gram, axis=(1, 2, 3), out=scores)
        elif d == 3:
            best_orientations(along, self.gram, scores, turned)
        else:
            scores, turned = best_combinations(along, self.gram)
        i = scores.argmax()
        point = int(self.points[i])
        field = self.gain[:, point] @ turned[i]
        return Dipole(point, field, float(scores[i]), self.points, scores)


def coarse_points(gain: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Return evenly spread points, with ``DISTINCT`` fields between them."""
    chosen, distance = [0], np.full(len(positions), np.inf)
    for _ in range(min(len(positions), DISTINCT // gain.shape[2]) - 1):
        step = positions - positions[chosen[-1]]
        np.minimum(distance, np.vecdot(step, step), out=distance)
        chosen.append(int(distance.argmax()))
    return np.unique(chosen)


def points_near(
    positions: np.ndarray, point: int, radius: float = RESOLUTION
) -> np.ndarray:
    """Return the indices of the points that cannot surely be told from one."""
    distance = np.linalg.norm(positions - positions[point], axis=1)
    return np.flatnonzero(distance <= radius)


def is_apart(dipole: Dipole, others: Sequence[Dipole], positions: np.ndarray) -> bool:
    """Tell whether a dipole is resolved from all the others."""
    near = points_near(positions, dipole.point)
    return not np.isin([other.point for other in others], near).any()


def patch_fields(gain: np.ndarray, positions: np.ndarray, point: int) -> np.ndarray:
    """Return the main fields that the patch around a point can make, as columns."""
    own = gain[:, points_near(positions, point, RESOLUTION / 2)].reshape(len(gain), -1)
    # A dipole has three terms and a quadrupole five.
    return np.linalg.svd(own, full_matrices=False).U[:, : 3 + 5]


def unit(vectors: np.ndarray) -> np.ndarray:
    """Scale columns to a length of one."""
    return vectors / np.linalg.norm(vectors, axis=-2, keepdims=True)
