"""Algorithm 1 as published: growing dictionaries and group zero-attracting LMS."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from ...dictionary import admitted
from ...kernels import coherence_radius
from ...resources import require_memory
from ..learner import Events, Settings
from .columns import Columns
from .tiles import update

OPENING = 64  # a channel that is constant for this many first samples starts asleep
SHARE_OF_LARGEST = 0.3  # of the largest norm, which an edge has unless τ is given


def strongest_pairs(norms: np.ndarray) -> np.ndarray:
    """Return the edges where no threshold τ is given."""
    return (norms > 0) & (norms >= SHARE_OF_LARGEST * norms.max())


@dataclass(frozen=True, eq=False)
class Paper:
    """All that Algorithm 1 has learnt. A step gives a new state and alters none.

    Attributes
    ----------
    atoms, owner, alpha : ndarray
        For each atom: its lagged samples, its dictionary, and its coefficient in each
        target.
    energy : ndarray
        The two rows that :func:`~.lms.sweep` keeps, to notice divergence.
    tail : ndarray
        The latest samples, as far as the lags reach.
    awake : ndarray of bool
        The channels that take part. A flat one sleeps until it first changes.
    opening, opening_ages : ndarray
        The first samples. A short first chunk cannot show which channels are flat, so
        the model starts again with each chunk until it has ``OPENING`` samples.
    """

    extra_measures: ClassVar[tuple[str, ...]] = ()
    literal: ClassVar[bool] = True
    least_samples: ClassVar[int] = 2

    atoms: np.ndarray
    owner: np.ndarray
    alpha: np.ndarray
    energy: np.ndarray
    tail: np.ndarray
    awake: np.ndarray
    opening: np.ndarray
    opening_ages: np.ndarray

    @classmethod
    def empty(cls, settings: Settings) -> Self:
        """Return the state before the first sample."""
        n = len(settings.n_lags)
        return cls(
            atoms=np.zeros((0, settings.n_lags.max())),
            owner=np.zeros(0, int),
            alpha=np.zeros((0, n)),
            energy=np.zeros((2, n)),
            tail=np.zeros((n, settings.reach + 1)),
            awake=np.ones(n, bool),
            opening=np.zeros((n, 0)),
            opening_ages=np.zeros(0, int),
        )

    def sizes(self, settings: Settings) -> np.ndarray:
        """Return the number of atoms of each channel."""
        return np.bincount(self.sources(settings), minlength=len(self.awake))

    def norms(self, settings: Settings) -> np.ndarray:
        """Return ‖α_nm‖ as [source, target]."""
        sizes = self.sizes(settings)
        squares = np.zeros((len(sizes), len(sizes)))
        starts = (sizes.cumsum() - sizes)[sizes > 0]
        squares[sizes > 0] = np.add.reduceat(self.alpha**2, starts)
        return np.sqrt(squares)

    def decide(self, settings: Settings, pairs: np.ndarray) -> dict[str, np.ndarray]:
        """Return which of the ``pairs`` are edges."""
        return dict(adjacency=strongest_pairs(self.norms(settings) * pairs))

    def told(self, clock: np.ndarray, events: Events | None) -> Self:
        """Ignore events, of which the paper's algorithm knows nothing."""
        return self

    def step(
        self, settings: Settings, data: np.ndarray, ages: np.ndarray, n_threads: int
    ) -> Self:
        """Learn from (channels, times), given each sample's unbroken past."""
        if len(self.opening_ages) == OPENING:
            return self._learn(settings, data, ages, n_threads)
        if len(self.opening_ages):
            data = np.concatenate([self.opening, data], axis=1)
            ages = np.concatenate([self.opening_ages, ages])
        opening, opening_ages = data[:, :OPENING].copy(), ages[:OPENING].copy()
        varies = (np.diff(opening)[:, opening_ages[1:] > 0] != 0).any(axis=1)
        fresh = replace(
            self.empty(settings),
            awake=varies | ~varies.any(),
            opening=opening,
            opening_ages=opening_ages,
        )
        return fresh._learn(settings, data, ages, n_threads)

    def _learn(
        self, settings: Settings, data: np.ndarray, ages: np.ndarray, n_threads: int
    ) -> Self:
        depth, shift = self.tail.shape[1], settings.first_lag
        joined = np.empty((len(data), depth + len(ages)))
        joined[:, :depth], joined[:, depth:] = self.tail, data
        times = depth + np.flatnonzero(ages >= settings.reach)
        values = joined.take(times, axis=1)
        wakes = np.zeros(len(data), int)
        for channel in np.flatnonzero(~self.awake):
            changes = (np.diff(joined[channel, depth - 1 :]) != 0) & (ages > 0)
            wakes[channel] = depth + np.append(changes, True).argmax()
            values[channel, times < wakes[channel]] = 0
        state = replace(
            self, tail=joined[:, -depth:].copy(), awake=wakes < joined.shape[1]
        )
        if not len(times):
            return state
        state, births = state._grown(settings, joined, times - shift, wakes - shift)
        columns = Columns(settings, state.atoms, state.owner, births)
        before = state.alpha, state.energy
        alpha, energy = update(
            settings, columns, before, joined, times - shift, values, n_threads
        )
        if not (energy <= 0).all():
            raise ValueError(state._divergence(settings, joined, times - shift))
        return replace(state, alpha=alpha, energy=energy)

    def _grown(
        self,
        settings: Settings,
        data: np.ndarray,
        times: np.ndarray,
        wakes: np.ndarray,
    ) -> tuple[Self, np.ndarray]:
        """Apply (14) at all ``times``; also return when each atom joins."""
        channels, depth = settings.channels, self.atoms.shape[1]
        bounds = np.searchsorted(self.owner, np.arange(len(channels) + 1))
        lagged = times[:, None] - np.arange(depth)
        firsts = np.searchsorted(times, wakes)
        found, n_atoms = [], len(self.owner)
        for row, kernel in enumerate(settings.dictionaries):
            channel = channels[row]
            n_lags, first = settings.n_lags[channel], firsts[channel]
            points = data[channel].take(lagged[first:, :n_lags])
            old = self.atoms[bounds[row] : bounds[row + 1], :n_lags]
            found.append(first + admitted(points, old, coherence_radius(*kernel)))
            n_atoms += len(found[-1])
            # An atom has a value for each lag and each target, in up to four copies.
            require_memory(
                32.0 * n_atoms * (depth + len(data)),
                f"A model of {n_atoms} atoms or more, with n_lags={depth},",
                "Raise bandwidth, or lower coherence or n_lags.",
            )
        rows = np.concatenate(found)
        owner = np.repeat(np.arange(len(found)), [len(some) for some in found])
        atoms = data[channels[owner, None], lagged[rows]]
        at = bounds[owner + 1]
        grown = replace(
            self,
            atoms=np.insert(self.atoms, at, atoms, axis=0),
            owner=np.insert(self.owner, at, owner),
            alpha=np.insert(self.alpha, at, 0.0, axis=0),
        )
        return grown, np.insert(np.zeros(len(self.owner)), at, times[rows])

    def sources(self, settings: Settings) -> np.ndarray:
        """Return the channel of each feature."""
        return settings.channels[self.owner]

    def design(
        self, settings: Settings, data: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield rows of features and of targets, for the samples that have all lags."""
        start = settings.reach
        times = np.arange(start, data.shape[1]) - settings.first_lag
        columns = Columns(settings, self.atoms, self.owner)
        for kernels in columns.rows(np.array(data, order="C"), times):
            yield kernels, data[:, start : start + len(kernels)].T
            start += len(kernels)

    def predict(self, settings: Settings, data: np.ndarray) -> np.ndarray:
        """Return αᵀk̃ for the samples that have all lags."""
        rows = [kernels @ self.alpha for kernels, _ in self.design(settings, data)]
        return np.vstack([self.alpha[:0], *rows]).T

    def diagnostics(self, settings: Settings) -> dict[str, Any]:
        """Return the reach. Nothing is done to the samples."""
        return dict(
            steps=[],
            n_lags=int(settings.n_lags.max()),
            reach=settings.sfreq and settings.reach / settings.sfreq,
        )

    def complaint(self, settings: Settings, n_samples: int) -> str | None:
        """Say so if the kernels cannot resolve data on this scale."""
        sizes = self.sizes(settings)[self.awake] / len(settings.kernels[0])
        wide, narrow = (sizes == 1).all(), (sizes >= n_samples).all()
        if n_samples < 100 or not (wide or narrow):
            return None
        return (
            f"The bandwidth is far too {'wide' if wide else 'narrow'} for data on "
            "this scale, so the graph means nothing. The presets take arrays as they "
            "are: give them in microvolts, or set bandwidth."
        )

    def _divergence(
        self, settings: Settings, data: np.ndarray, times: np.ndarray
    ) -> str:
        """Say which step is stable: LMS cannot diverge while μ‖k̃‖² stays under 2."""
        rows = Columns(settings, self.atoms, self.owner).rows(data, times)
        peak = max((kernels**2).sum(axis=1).max() for kernels in rows)
        return (
            f"The update diverged with step_size={settings.step_size.max():g}. It is "
            "stable while step_size times the squared length of the kernel vector "
            f"({peak:.3g} on these data) stays under 2: use "
            f"step_size={0.5 / peak:.1g} or less."
        )
