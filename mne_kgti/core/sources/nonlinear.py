"""Find the ends of links that leave no trace in the cross-spectrum."""

from collections.abc import Callable

import numpy as np
from scipy import linalg

from ..features import span_times, usable_spans
from .scan import (
    DISTINCT,
    MISFIT,
    TRIES,
    Dipole,
    Grid,
    coarse_points,
    is_apart,
    points_near,
    unit,
)
from .spectra import inverse_root


def _levelled(x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return a whitener, and the whitened signals with every sample at one length."""
    whitener = inverse_root(x @ x.T / x.shape[1])
    white = (whitener @ x).astype("f4")
    white /= np.maximum(np.sqrt(np.mean(white**2, axis=0)), 1e-12)
    return whitener[None], white


def _innovations(x: np.ndarray, times: np.ndarray, order: int) -> np.ndarray:
    """Return what the past of all the signals leaves unexplained, at these times."""
    n, pieces = len(x), np.array_split(times, -(-len(times) // 4096))

    def lags(piece: np.ndarray) -> np.ndarray:
        return np.vstack([x[:, piece - lag] for lag in range(order + 1)])

    gram = np.sum([rows @ rows.T for rows in map(lags, pieces)], axis=0)
    weights = linalg.pinvh(gram[n:, n:]) @ gram[n:, :n]
    return np.hstack([rows[:n] - weights.T @ rows[n:] for rows in map(lags, pieces)])


def _standing_out(gain: np.ndarray, whitener: np.ndarray) -> np.ndarray:
    """Return the whitened fields of the most active dipoles, no two much alike."""
    # Whitening shortens the field of an active dipole, most at its own orientation.
    maps = whitener @ np.linalg.qr(gain.transpose(1, 0, 2)).Q
    lengths, turns = np.linalg.eigh(maps.mT @ maps)
    fields = unit((maps @ turns[..., :1])[..., 0].T).astype("f4")
    lengths, chosen = lengths[:, 0], list[int]()
    while len(chosen) < DISTINCT // TRIES and np.isfinite(lengths).any():
        chosen.append(int(lengths.argmin()))
        lengths[np.abs(fields[:, chosen[-1]] @ fields) > 0.9] = np.inf
    return fields[:, chosen]


class _Search:
    """The whitened signals and their innovations, and the moves between them."""

    def __init__(
        self,
        x: np.ndarray,
        times: np.ndarray,
        n_lags: int,
        gain: np.ndarray,
        coarse: np.ndarray,
    ) -> None:
        self.lagged = times - np.arange(1, n_lags + 1)[:, None]
        self.to_signals, self.signals = _levelled(x)
        # A short model will do: it only has to leave the signals nearly white.
        left = _innovations(x, times, min(3, n_lags))
        self.to_innovations, self.innovations = _levelled(left)
        self.sources = Grid.whiten(self.to_signals, gain, coarse)
        self.targets = Grid.whiten(self.to_innovations, gain, coarse)

    def promise(self, field: np.ndarray) -> np.ndarray:
        """Return how well each whitened field's change in size predicts anything."""
        n_lags, n_times = self.lagged.shape
        sums = np.zeros((n_lags, field.shape[1], len(field)))
        power = np.zeros(field.shape[1])
        for first in range(0, n_times, 4096):
            lagged = self.lagged[:, first : first + 4096]
            times, rows = np.unique(lagged, return_inverse=True)
            sizes = np.abs(self.signals[:, times].T @ field)
            change = np.diff(sizes, axis=0, prepend=sizes[:1])
            power += np.sum(change**2, axis=0)
            for total, own in zip(sums, rows, strict=True):
                total += (self.innovations[:, first : first + 4096] @ change[own]).T
        return np.sum(sums**2, axis=2).max(axis=0) / power

    def course(self, source: Dipole) -> np.ndarray:
        return (self.to_signals[0] @ source.field).astype("f4") @ self.signals

    def sizes(self, course: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the lags of a signal's size made orthonormal, and what makes them."""
        size = np.abs(course)[self.lagged]
        size -= size.mean(axis=1, keepdims=True)
        whitener = inverse_root(size @ size.T)
        return whitener @ size, whitener

    def target(self, grid: Grid, course: np.ndarray) -> Dipole:
        """Return the dipole whose innovations the size of a signal predicts best."""
        return grid.best((self.innovations @ self.sizes(course)[0].T)[None])

    def heard(self, target: Dipole) -> tuple[np.ndarray, np.ndarray]:
        """Return a dipole's whitened field, and its innovations."""
        field = unit(self.to_innovations[0] @ target.field[:, None])[:, 0].astype("f4")
        return field, field @ self.innovations

    def source(self, grid: Grid, course: np.ndarray, target: Dipole) -> Dipole:
        """Return the dipole along which a signal's size would predict a target best."""
        (sizes, whitener), (_, heard) = self.sizes(course), self.heard(target)
        weights = np.outer(whitener @ (sizes @ heard), heard)
        wanted = np.bincount(self.lagged.ravel(), weights.ravel(), len(course))
        # The fixed-point step of Hyvärinen (1999); the gradient alone overshoots.
        course = course / course.std()
        sign = np.tanh(course)
        pull = sign * wanted - np.mean((1 - sign**2) * wanted) * course
        slope = self.signals @ pull.astype("f4")
        return grid.best(slope[None, :, None] / np.linalg.norm(wanted))

    def climb(self, course: np.ndarray, positions: np.ndarray) -> tuple[Dipole, Dipole]:
        """Move each end of a link to its best place in turn, the last time finely."""
        target, point = self.target(self.targets, course), -1
        for _ in range(TRIES):
            source = self.source(self.sources, course, target)
            target = self.target(self.targets, course := self.course(source))
            if source.point == point:
                break
            point = source.point
        sources, targets = (
            Grid.whiten(whitener, self.sources.gain, points_near(positions, end.point))
            for whitener, end in [
                (self.to_signals, source),
                (self.to_innovations, target),
            ]
        )
        source = self.source(sources, course, target)
        return source, self.target(targets, self.course(source))

    def remove(self, source: Dipole, target: Dipole) -> None:
        """Take what a link explains out of the innovations."""
        sizes, _ = self.sizes(self.course(source))
        field, heard = self.heard(target)
        self.innovations -= np.outer(field, (sizes @ heard) @ sizes)


def nonlinearly_linked_dipoles(
    x: np.ndarray,
    segments: np.ndarray,
    n_lags: int,
    gain: np.ndarray,
    positions: np.ndarray,
    level: float,
    most: int,
    tick: Callable[[], object],
) -> list[Dipole]:
    r"""Find pairs of dipoles in which the size of one predicts the other.

    An even function of a source, such as its square, is uncorrelated with it. So the
    innovations :math:`e_b` at one dipole are regressed on the past of :math:`|s_a|` at
    another, and the pair scores

    .. math:: \chi^2 = \| Q_a^T e_b \|^2,

    where :math:`Q_a` is an orthonormal basis of the lags of :math:`|s_a|`.

    Parameters
    ----------
    x : ndarray, shape (n, n_times)
        Signals of full rank, with equal noise.
    segments : ndarray, shape (n_segments, 2)
        The (start, stop) of the stretches to use.
    n_lags : int
        The reach.
    gain, positions, level, tick
        As for :func:`linked_dipoles`.
    most : int
        The most links to return. A strong one may come back more than once.

    Returns
    -------
    list of Dipole
        The source and the target of each link in turn.
    """
    search = _Search(
        x,
        span_times(usable_spans(segments, n_lags)),
        n_lags,
        gain,
        coarse_points(gain, positions),
    )
    fields = _standing_out(gain, search.to_signals[0])
    promise = search.promise(fields)
    found: list[Dipole] = []
    failures = 0
    while len(found) < 2 * most and failures < TRIES and promise.any():
        tick()
        start = fields[:, promise.argmax()]
        promise[np.abs(start @ fields) > 0.7] = 0
        source, target = search.climb(start @ search.signals, positions)
        earlier = [
            end.score
            for start, end in zip(found[::2], found[1::2], strict=True)
            if not is_apart(source, [start], positions)
        ]
        if target.score < level + MISFIT * sum(earlier):
            failures += 1
        else:
            search.remove(source, target)
            found += [source, target]
    return found
