"""Algorithm 1 with nothing to tune: normalised block LMS on whitened features."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np

from ...prepare.copies import refuse_copies
from ...prepare.spectrum import MAINS
from ...resources import blas_threads, require_memory
from ..learner import Settings
from .background import start_job
from .basis import Basis, filtered, history_depth, inverse
from .cleaner import Cleaner, known_lines
from .evidence import POWER, find_edges
from .guard import Guard
from .update import block_step

WARM_UP = 256  # samples before the first calibration, which then learns from them
CALIBRATION = 2048  # the most samples that a calibration looks back
STRIDE_SECONDS = 16.0  # between calibrations, if that is longer
GUARD_MEMORY = 5  # the guard is the weaker test, so it remembers this much longer
THREAD_CHANNELS = 40  # fewer do not repay a second thread


def block_size(settings: Settings) -> int:
    """Return the number of samples in one update."""
    return 128 if settings.reach > 20 else 64


def _calibration_due(settings: Settings, count: int) -> bool:
    """Calibrate a few times early on, and then at fixed strides."""
    seconds = STRIDE_SECONDS * (settings.sfreq or 0)
    stride = CALIBRATION * max(1, round(seconds / CALIBRATION))
    early = (WARM_UP, 1024, 4096) + (2048,) * (stride < 8192)
    return count % stride == 0 or count in early


@dataclass(frozen=True, eq=False)
class Tracker:
    """All that the tracker has learnt. A step gives a new state and alters none.

    Blocks and calibrations fall on fixed counts of samples, whatever the chunks.

    Attributes
    ----------
    recent, recent_ages : tuple of ndarray
        The latest whole blocks, as they came.
    pending, pending_ages : ndarray
        The samples that do not fill a block yet.
    count, started : int
        The samples in whole blocks so far, and the one at which α last began from zero.
    cleaner, basis, guard : Cleaner, Basis, Guard | None
        The cleaning, the features, and the evidence that a link is more than leakage.
        None while warming up.
    alpha : ndarray, shape (sources, features, targets)
        The coefficients.
    tallies : ndarray, shape (4, sources, targets)
        What :mod:`.evidence` keeps of each pair.
    """

    extra_measures: ClassVar[tuple[str, ...]] = ()
    literal: ClassVar[bool] = False
    least_samples: ClassVar[int] = WARM_UP

    recent: tuple[np.ndarray, ...]
    recent_ages: tuple[np.ndarray, ...]
    pending: np.ndarray
    pending_ages: np.ndarray
    count: int
    started: int
    alpha: np.ndarray
    tallies: np.ndarray
    cleaner: Cleaner | None = None
    basis: Basis | None = None
    guard: Guard | None = None

    @classmethod
    def empty(cls, settings: Settings) -> Self:
        """Return the state before the first sample."""
        n = len(settings.n_lags)
        require_memory(
            1700.0 * n**2 * len(settings.kernels[0]),
            f"Tracking {n} channels",
            "Pick fewer; arrays are (channels, times).",
        )
        return cls(
            recent=(),
            recent_ages=(),
            pending=np.zeros((n, 0)),
            pending_ages=np.zeros(0, int),
            count=0,
            started=0,
            alpha=np.zeros((n, 0, n)),
            tallies=np.zeros((4, n, n)),
        )

    def sizes(self, settings: Settings) -> np.ndarray:
        """Return the number of atoms of each channel."""
        return (
            np.zeros(len(self.alpha), int) if self.basis is None else self.basis.sizes
        )

    def norms(self, settings: Settings) -> np.ndarray:
        """Return ‖α_nm‖ as [source, target], in SD of the target's innovations."""
        return np.sqrt(self.tallies[POWER])

    def decide(self, settings: Settings, pairs: np.ndarray) -> dict[str, np.ndarray]:
        """Return which of the ``pairs`` are edges."""
        if self.basis is None or self.guard is None:
            return dict(adjacency=np.zeros_like(pairs))
        edges = find_edges(self.tallies, self.basis.ranks, self.guard, pairs)
        return dict(adjacency=edges)

    def step(
        self, settings: Settings, data: np.ndarray, ages: np.ndarray, n_threads: int
    ) -> Self:
        """Learn from (channels, times), given each sample's unbroken past."""
        data = np.concatenate([self.pending, data], axis=1)
        ages = np.concatenate([self.pending_ages, ages])
        state, size = self, block_size(settings)
        whole = len(ages) // size * size
        threaded = n_threads > 1 and len(data) >= THREAD_CHANNELS
        with blas_threads(1):  # the products are too small to share
            for start in range(0, whole, size):
                block = slice(start, start + size)
                some, past = data[:, block].copy(), ages[block].copy()
                state = state._take(settings, some, past, threaded)
        return replace(
            state, pending=data[:, whole:].copy(), pending_ages=ages[whole:].copy()
        )

    def _take(
        self, settings: Settings, block: np.ndarray, ages: np.ndarray, threaded: bool
    ) -> Self:
        kept = CALIBRATION // len(ages)
        state = replace(
            self,
            recent=(*self.recent, block)[-kept:],
            recent_ages=(*self.recent_ages, ages)[-kept:],
            count=self.count + len(ages),
        )
        if self.cleaner is not None:
            clean, cleaner = self.cleaner.apply(block)
            state = replace(state, cleaner=cleaner)
            seen = self.count - self.started
            state = state._update(settings, clean, ages, seen, threaded)
        due = _calibration_due(settings, state.count)
        return state._calibrate(settings, threaded) if due else state

    def _calibrate(self, settings: Settings, threaded: bool) -> Self:
        """Learn the features from the recent samples, and carry α over to them."""
        data, ages = np.hstack(self.recent), np.concatenate(self.recent_ages)
        if self.basis is None:
            refuse_copies(data - data[:, :1], settings.names)
        ages = np.minimum(ages, np.arange(len(ages)))
        depth, size, n = history_depth(settings), block_size(settings), len(data)
        before = np.zeros(0) if self.cleaner is None else self.cleaner.lines
        lines = known_lines(before, data, settings.sfreq)
        new = np.setdiff1d(lines, before)
        clean, cleaner = Cleaner.start(lines, settings.sfreq, data, depth).apply(data)
        basis, maps = Basis.learn(
            settings, clean, ages, cleaner.ringing, self.basis, threaded
        )
        if (
            self.basis is not None
            and self.cleaner is not None
            and not np.isin(new, MAINS).any()
        ):
            alpha = maps.astype(np.float32) @ self.alpha
            # New units are no new evidence: every tally of a pair scales with ‖α‖².
            power, old = np.einsum("sft,sft->st", alpha, alpha), self.tallies[POWER]
            tallies = self.tallies * np.where(old > 0, power * inverse(old), 1)
            cleaner = cleaner if len(new) else self.cleaner
            return replace(
                self, alpha=alpha, tallies=tallies, cleaner=cleaner, basis=basis
            )
        # What was learnt before hum was noticed is void: start from recent samples.
        state = replace(
            self,
            alpha=np.zeros((n, maps.shape[1], n), np.float32),
            tallies=np.zeros_like(self.tallies),
            cleaner=cleaner,
            basis=basis,
            guard=Guard.empty(basis),
            started=self.count - len(ages),
        )
        for start in range(0, len(ages), size):
            some, block = clean[:, start : start + depth + size], ages[start:][:size]
            state = state._update(settings, some, block, start, threaded)
        return state

    def _update(
        self,
        settings: Settings,
        clean: np.ndarray,
        ages: np.ndarray,
        seen: int,
        threaded: bool,
    ) -> Self:
        """Learn from the last ``len(ages)`` columns of ``clean``, after ``seen``."""
        assert self.basis is not None and self.guard is not None
        usable, memory = ages >= self.basis.reach, GUARD_MEMORY * settings.memory
        # The guard cannot be sure on a few blocks, so at first it gets shorter ones.
        parts = 1 if seen >= 4 * WARM_UP else 2
        guard = start_job(
            threaded, self.guard.add, self.basis, clean, usable, memory, parts
        )
        alpha, tallies = self.alpha, self.tallies
        if usable.any():
            alpha, tallies = block_step(
                settings, self.basis, alpha, tallies, clean, usable, seen
            )
        return replace(self, alpha=alpha, tallies=tallies, guard=guard())

    def _calibrated(self) -> tuple[Cleaner, Basis]:
        if self.cleaner is None or self.basis is None:
            raise ValueError(
                f"The model is still warming up: it needs {WARM_UP} samples to predict."
            )
        return self.cleaner, self.basis

    def sources(self, settings: Settings) -> np.ndarray:
        """Return the channel of each feature."""
        return np.arange(len(self.alpha)).repeat(self.alpha.shape[1])

    def design(
        self, settings: Settings, data: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield rows of features and of targets, for the samples that have all lags."""
        (cleaner, basis), depth = self._calibrated(), history_depth(settings)
        fresh = Cleaner.start(cleaner.lines, settings.sfreq, data, depth)
        signals = fresh.apply(data)[0] * basis.gain[:, None]
        for start in range(basis.reach, data.shape[1], 512):
            some = signals[:, start : start + depth + 512]
            size = some.shape[1] - depth
            yield (
                basis.features(some, size).T.astype(float),
                filtered(some, basis.own, size).T,
            )

    def predict(self, settings: Settings, data: np.ndarray) -> np.ndarray:
        """Predict the samples that have all lags."""
        cleaner, basis = self._calibrated()
        alpha = self.alpha.reshape(-1, len(data))
        rows = [y - features @ alpha for features, y in self.design(settings, data)]
        errors = np.vstack([alpha[:0], *rows]).T
        units = inverse(cleaner.sections[:, 0].prod() * basis.gain * basis.own[:, -1])
        return data[:, data.shape[1] - errors.shape[1] :] - units[:, None] * errors

    def diagnostics(self, settings: Settings) -> dict[str, Any]:
        """Return what was done to the samples."""
        notes = ["Drift was removed."]
        if self.cleaner and len(self.cleaner.lines):
            lines = ", ".join(f"{line:.3g}" for line in self.cleaner.lines)
            notes.append(f"Mains lines were notched out at {lines} Hz.")
        return dict(
            cleaning=notes,
            n_lags=int(settings.n_lags.max()),
            reach=settings.sfreq and settings.reach / settings.sfreq,
        )

    def complaint(self, settings: Settings, n_samples: int) -> None:
        """Have none, since no option depends on the scale of the data."""
