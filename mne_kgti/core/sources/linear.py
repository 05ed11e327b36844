"""Find the few dipoles whose links explain the imaginary cross-spectrum."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg

from .scan import (
    MISFIT,
    RESOLUTION,
    TRIES,
    Dipole,
    Grid,
    coarse_points,
    is_apart,
    patch_fields,
    points_near,
    unit,
)
from .spectra import Lagged


class Found(NamedTuple):
    """The dipoles that are places, and the further fields of extended places."""

    places: list[Dipole]
    parts: list[Dipole]


def _off(basis: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    """Take out of some vectors what lies along an orthonormal basis."""
    return vectors - basis @ (basis.mT @ vectors)


class _Search:
    """The moves of the search. ``known`` is an orthonormal basis of the nodes."""

    def __init__(self, lagged: Lagged, gain: np.ndarray, positions: np.ndarray) -> None:
        self.whiteners, self.z = lagged
        self.gain, self.positions = gain, positions
        self.coarse = Grid.whiten(self.whiteners, gain, coarse_points(gain, positions))

    def maps(self, fields: Sequence[np.ndarray]) -> np.ndarray:
        return self.whiteners @ np.reshape(fields, (-1, len(self.gain))).T

    def basis(self, dipoles: Sequence[Dipole]) -> np.ndarray:
        return np.linalg.qr(self.maps([dipole.field for dipole in dipoles])).Q

    def around(
        self, dipole: Dipole, known: np.ndarray, radius: float = RESOLUTION
    ) -> Grid:
        near = points_near(self.positions, dipole.point, radius)
        return Grid.whiten(self.whiteners, self.gain, near).without(known)

    def partner(self, grid: Grid, known: np.ndarray, field: np.ndarray) -> Dipole:
        """Return the best other end for a link with one end of this field."""
        own = unit(_off(known, self.maps([field])))
        return grid.without(own).best(_off(known, self.z @ own))

    def new_pair(self, grid: Grid, known: np.ndarray) -> tuple[list[Dipole], float]:
        """Return the best link between two new dipoles, and its chi-square."""
        # Each climb starts from a field that would score well with any partner.
        left = self.whiteners @ _off(known, _off(known, self.z).mT)
        _, starts = linalg.eigh(
            np.sum(left @ left.mT, axis=0),
            np.sum(self.whiteners @ self.whiteners, axis=0),
        )
        pairs = []
        for start in starts.T[::-1][: min(TRIES, len(starts) - known.shape[2])]:
            ends = [self.partner(grid, known, start)]
            for _ in range(TRIES):
                ends.append(self.partner(grid, known, ends[-1].field))
                if len(ends) > 2 and ends[-1].point == ends[-3].point:
                    break
            pairs.append(ends[-2:])
        a, b = max(pairs, key=lambda pair: pair[1].score)
        a = self.partner(self.around(a, known), known, b.field)
        b = self.partner(self.around(b, known), known, a.field)
        return [a, b], b.score

    def new_end(
        self, grid: Grid, known: np.ndarray, node: Dipole
    ) -> tuple[list[Dipole], float]:
        """Return the best new partner of a node, and what it scores beyond misfit."""
        row = self.z @ unit(self.maps([node.field]))
        left = _off(known, row)
        end = grid.best(left)
        return [end], end.score - MISFIT * np.sum((row - left) ** 2)

    def settle(
        self, dipole: Dipole, others: Sequence[Dipole], radius: float = RESOLUTION
    ) -> Dipole:
        """Move a dipole to where its links with all the others explain most."""
        known = self.basis(others)
        return self.around(dipole, known, radius).best(_off(known, self.z @ known))

    def extend(self, place: Dipole, others: Sequence[Dipole]) -> Dipole:
        """Return the field of the patch around a place that links best with others."""
        known = self.basis(others)
        patch = patch_fields(self.gain, self.positions, place.point)
        grid = Grid.whiten(self.whiteners, patch[:, None], np.zeros(1, int))
        found = grid.without(known).best(_off(known, self.z @ known))
        return place._replace(field=found.field, score=found.score)

    def places(self, dipoles: list[Dipole], level: float) -> Found:
        """Tell the dipoles that are places from those that are a part of one."""
        places: list[Dipole] = []
        parts: list[Dipole] = []
        waiting = sorted(dipoles, key=lambda dipole: dipole.score)
        while waiting:
            dipole = waiting.pop()
            if not (others := places + parts + waiting):
                break
            # A wider look, so that the rivals show how unsure the position is.
            if (dipole := self.settle(dipole, others, 2 * RESOLUTION)).score < level:
                continue
            rivals = [self.extend(place, others) for place in places]
            # A rival may score by other links. It has to take the dipole's own.
            taking = [
                rival
                for rival in rivals
                if rival.score > dipole.score
                and self.settle(dipole, [*others, rival]).score < dipole.score / 2
            ]
            if taking or not is_apart(dipole, places, self.positions):
                parts.append(max([dipole, *taking], key=lambda part: part.score))
            else:
                places.append(dipole)
        return Found(places, parts)


def linked_dipoles(
    lagged: Lagged,
    gain: np.ndarray,
    positions: np.ndarray,
    level: float,
    most: int,
    tick: Callable[[], object],
) -> Found:
    r"""Add dipoles until what is left of the imaginary cross-spectrum is chance.

    If the sources that interact have the fields :math:`A`, then in every band

    .. math:: \Im S = A H A^T,

    for some antisymmetric :math:`H`, whatever else is active. Each round projects the
    known fields out, and adds the better of a new pair and a new partner of a known
    dipole. All are then moved in turn to where they fit best. As :math:`H` is free, a
    chain or a loop needs no more dipoles than it has nodes.

    Parameters
    ----------
    lagged : Lagged
        The data.
    gain : ndarray, shape (n, n_points, d)
        The forward model.
    positions : ndarray, shape (n_points, 3)
        In metres.
    level : float
        The chi-square that a link must exceed.
    most : int
        The search stops once it has this many dipoles.
    tick : callable
        Called after each round.

    Returns
    -------
    Found
        A patch, or a wave that crosses it, comes back as several dipoles, some of them
        far off. So a dipole is a place only if it scores more than any field that the
        patch around a clearer place could make.
    """
    search = _Search(lagged, gain, positions)
    dipoles: list[Dipole] = []
    while len(dipoles) < most:
        tick()
        known = search.basis(dipoles)
        grid = search.coarse.without(known)
        moves = [search.new_end(grid, known, node) for node in dipoles]
        new, size = max([search.new_pair(grid, known), *moves], key=lambda m: m[1])
        if size < level:
            break
        dipoles += new
        for k in reversed(range(len(dipoles))):
            dipoles[k] = search.settle(dipoles[k], dipoles[:k] + dipoles[k + 1 :])
    return search.places(dipoles, level)
