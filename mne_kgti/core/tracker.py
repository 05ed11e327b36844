"""Algorithm 1 with nothing to tune: normalised block LMS on whitened features."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import linalg, signal

from .causal import cleaning_filter, find_lines, start_filter
from .evidence import Guard, find_edges
from .resources import blas_threads
from .settings import Settings
from .whitening import Basis, filtered, history_depth, inverse

WARM_UP = 256  # samples before the first calibration, which then learns from them
CALIBRATION = 2048  # the most samples that a calibration looks back
STRIDE_SECONDS = 16.0  # between calibrations, if that is longer
GUARD_MEMORY = 5  # the guard is the weaker test, so it remembers this much longer
CLIP = 4.0  # innovations beyond this many SD count as that many


def block_size(settings: Settings) -> int:
    """Return the number of samples in one update."""
    return 128 if settings.reach > 20 else 64


def _calibration_due(settings: Settings, count: int) -> bool:
    """Calibrate each time that the samples have doubled, and later at fixed strides."""
    seconds = STRIDE_SECONDS * (settings.sfreq or 0)
    stride = CALIBRATION * max(1, round(seconds / CALIBRATION))
    return count % stride == 0 or (WARM_UP <= count < stride and count.bit_count() == 1)


@dataclass(frozen=True, eq=False)
class TrackerState:
    """All that the tracker has learnt. A step gives a new state and alters none.

    Blocks and calibrations fall on fixed counts of samples, whatever the chunks.

    Attributes
    ----------
    recent, recent_ages : tuple of ndarray
        The latest whole blocks, as they came.
    pending, pending_ages : ndarray
        The samples that do not fill a block yet.
    count : int
        The samples in whole blocks so far.
    lines, delays, tail : ndarray
        The mains lines that the cleaning removes, its filter's state, and its latest
        output.
    basis : Basis | None
        None while warming up.
    alpha : ndarray, shape (sources, features, targets)
        The coefficients.
    noise : ndarray, shape (sources, targets)
        What ‖α‖² would be if its updates were independent noise.
    guard : Guard | None
        The evidence that a link is more than leakage.
    """

    recent: tuple[np.ndarray, ...]
    recent_ages: tuple[np.ndarray, ...]
    pending: np.ndarray
    pending_ages: np.ndarray
    count: int
    lines: np.ndarray
    delays: np.ndarray
    tail: np.ndarray
    basis: Basis | None
    alpha: np.ndarray
    noise: np.ndarray
    guard: Guard | None

    @classmethod
    def empty(cls, settings: Settings) -> Self:
        """Return the state before the first sample."""
        n, nothing = len(settings.n_lags), np.zeros(0)
        return cls(
            recent=(),
            recent_ages=(),
            pending=np.zeros((n, 0)),
            pending_ages=np.zeros(0, int),
            count=0,
            lines=nothing,
            delays=nothing,
            tail=nothing,
            basis=None,
            alpha=np.zeros((n, 0, n)),
            noise=np.zeros((n, n)),
            guard=None,
        )

    def sizes(self, settings: Settings) -> np.ndarray:
        """Return the number of atoms of each channel."""
        return (
            np.zeros(len(self.alpha), int) if self.basis is None else self.basis.sizes
        )

    def norms(self, settings: Settings) -> np.ndarray:
        """Return ‖α_nm‖ as [source, target], in SD of the target's innovations."""
        return np.sqrt(_squares(self.alpha))

    def edges(self, tested: np.ndarray) -> np.ndarray:
        """Return which of the ``tested`` pairs, [source, target], are edges."""
        if self.basis is None or self.guard is None:
            return np.zeros_like(tested)
        ratio = _squares(self.alpha) * inverse(self.noise)
        return find_edges(ratio, self.basis.ranks, self.guard, tested)

    def step(
        self, settings: Settings, data: np.ndarray, ages: np.ndarray, n_threads: int
    ) -> Self:
        """Learn from (channels, times), given the length of each one's unbroken past."""
        data = np.concatenate([self.pending, data], axis=1)
        ages = np.concatenate([self.pending_ages, ages])
        state, size = self, block_size(settings)
        whole = len(ages) // size * size
        with blas_threads(n_threads):
            for start in range(0, whole, size):
                block = slice(start, start + size)
                state = state._take(settings, data[:, block].copy(), ages[block].copy())
        return replace(
            state, pending=data[:, whole:].copy(), pending_ages=ages[whole:].copy()
        )

    def _take(self, settings: Settings, block: np.ndarray, ages: np.ndarray) -> Self:
        kept = CALIBRATION // len(ages)
        state = replace(
            self,
            recent=(*self.recent, block)[-kept:],
            recent_ages=(*self.recent_ages, ages)[-kept:],
            count=self.count + len(ages),
        )
        if self.basis is not None:
            sections = cleaning_filter(settings.sfreq, self.lines)
            clean, delays = signal.sosfilt(sections, block, zi=self.delays)
            clean = np.concatenate([self.tail, clean], axis=1)
            state = replace(state, delays=delays, tail=clean[:, len(ages) :])
            state = state._update(settings, clean, ages, self.count)
        return (
            state._calibrate(settings)
            if _calibration_due(settings, state.count)
            else state
        )

    def _calibrate(self, settings: Settings) -> Self:
        data, ages = np.hstack(self.recent), np.concatenate(self.recent_ages)
        ages = np.minimum(ages, np.arange(len(ages)))
        lines = np.union1d(self.lines, find_lines(data, settings.sfreq))
        clean, delays = _cleaned(settings, lines, data)
        basis, maps = Basis.learn(settings, clean, ages, self.basis)
        depth, size = history_depth(settings), block_size(settings)
        state = replace(self, lines=lines, basis=basis)
        if self.basis is None or len(lines) > len(self.lines):
            # What was learnt with a line in it is void: start from the recent samples.
            n = len(data)
            state = replace(
                state,
                delays=delays,
                tail=clean[:, -depth:].copy(),
                alpha=np.zeros((n, maps.shape[1], n)),
                noise=np.zeros((n, n)),
                guard=Guard.empty(basis),
            )
            for start in range(0, len(ages), size):
                some = clean[:, start : start + depth + size]
                state = state._update(settings, some, ages[start : start + size], start)
            return state
        return replace(state, alpha=maps @ self.alpha)

    def _update(
        self, settings: Settings, clean: np.ndarray, ages: np.ndarray, seen: int
    ) -> Self:
        """Take one implicit step on a block, which no step size can make diverge."""
        assert self.basis is not None and self.guard is not None
        basis, (n, width, _), size = self.basis, self.alpha.shape, len(ages)
        usable = ages >= basis.reach(settings)
        guard = self.guard.add(basis, clean, usable, GUARD_MEMORY * settings.memory)
        if not usable.any():
            return replace(self, guard=guard)
        signals = clean * basis.gain[:, None]
        z = basis.features(signals, size)
        errors = filtered(signals, basis.own, size).clip(-CLIP, CLIP).T
        if not usable.all():
            z, errors = z[:, usable], errors[usable]
        errors -= z.T @ self.alpha.reshape(-1, n)
        # The step starts as a running mean would, and stops falling at the memory.
        rank = max(basis.ranks.sum(), 1.0)
        automatic = rank / max(min(seen + 1.5 * rank, settings.memory), 1.5 * rank)
        steps = np.where(np.isnan(settings.step_size), automatic, settings.step_size)
        gram = z.T @ z
        gram.flat[:: len(gram) + 1] += rank / steps.max() - rank + 1e-9
        weights = linalg.cho_solve(linalg.cho_factor(gram, check_finite=False), errors)
        change = (z @ (weights * (steps / steps.max()))).reshape(n, width, n)
        if settings.first_lag == 0:
            change[np.arange(n), :, np.arange(n)] = 0
        rates = steps * len(errors) / (rank + steps * len(errors))
        noise = self.noise * (1 - rates) ** 2 + _squares(change)
        alpha = np.add(change, self.alpha, out=change)
        if settings.sparsity.any():
            pull = rates * settings.sparsity * inverse(np.sqrt(_squares(alpha)))
            alpha *= (1 - pull).clip(0)[:, None]
        return replace(self, alpha=alpha, noise=noise, guard=guard)

    def _calibrated(self) -> Basis:
        if self.basis is None:
            raise ValueError(
                f"The model is still warming up: it needs {WARM_UP} samples to predict."
            )
        return self.basis

    def sources(self, settings: Settings) -> np.ndarray:
        """Return the channel of each feature."""
        return np.arange(len(self.alpha)).repeat(self.alpha.shape[1])

    def design(
        self, settings: Settings, data: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield rows of features and of targets, for the samples that have all lags."""
        basis, depth = self._calibrated(), history_depth(settings)
        signals = _cleaned(settings, self.lines, data)[0] * basis.gain[:, None]
        for start in range(basis.reach(settings), data.shape[1], 512):
            some = signals[:, start : start + depth + 512]
            size = some.shape[1] - depth
            yield basis.features(some, size).T, filtered(some, basis.own, size).T

    def units(self, settings: Settings) -> np.ndarray:
        """Return what one unit of each target is in the data."""
        basis = self._calibrated()
        direct = cleaning_filter(settings.sfreq, self.lines)[:, 0].prod()
        return inverse(direct * basis.gain * basis.own[:, -1])


def _squares(alpha: np.ndarray) -> np.ndarray:
    return np.einsum("sft,sft->st", alpha, alpha)


def _cleaned(
    settings: Settings, lines: np.ndarray, data: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Clean from rest, with room for lags in front; also return the filter's state."""
    sections = cleaning_filter(settings.sfreq, lines)
    clean, delays = signal.sosfilt(sections, data, zi=start_filter(sections, data))
    return np.pad(clean, [(0, 0), (history_depth(settings), 0)]), delays
