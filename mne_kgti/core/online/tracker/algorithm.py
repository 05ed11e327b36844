"""Algorithm 1 with nothing to tune: block LMS on the white features of the nodes."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, ClassVar, Self

import numpy as np

from ...prepare.copies import refuse_copies
from ...prepare.reference import average_reference
from ...resources import MANY_CHANNELS, blas_threads, require_memory
from ..learner import Events, Settings
from .evidence import evidence_of, measures_of
from .model import Model, block_size
from .nodes import to_reference

# The working samples at the first calibrations, each of which learns afresh from all
# the samples so far. From then on a calibration follows each buffer of new samples.
WARM_UP, EARLY, BUFFER = 256, 1024, 4096

_NO_EVENTS = Events.of()


def _next_calibration(count: int) -> int:
    """Return the count of working samples at which the next calibration falls."""
    return next((due for due in (EARLY, BUFFER) if due > count), count + BUFFER)


def _refuse_copies(settings: Settings, data: np.ndarray) -> None:
    """Refuse duplicates. Two linked references mirror each other, and are none."""
    live = np.ptp(data, axis=1) > 0
    eeg = np.flatnonzero(to_reference(settings, data, live))
    x = average_reference(data - data[:, :1], eeg)
    refuse_copies(x[live], list(compress(settings.names, live)))


@dataclass(frozen=True, eq=False)
class Tracker:
    """All that the tracker has learnt. A step gives a new state and alters none.

    Blocks and calibrations fall on fixed counts of samples, whatever the chunks.

    Attributes
    ----------
    recent, recent_ages : tuple of ndarray
        The latest whole blocks, as they came.
    pending, pending_ages : ndarray
        The samples that do not fill a block yet, or wait for the events after them.
    count, due : int
        The working samples in whole blocks so far, and at the next calibration.
    model : Model | None
        None while warming up.
    clock : ndarray | None
        The times of the latest samples, which are at least all those that are held.
    events : Events | None
        The events whose responses can reach those, or later ones.
    """

    extra_measures: ClassVar[tuple[str, ...]] = ("pvalue", "floor", "flow")
    literal: ClassVar[bool] = False
    least_samples: ClassVar[int] = WARM_UP

    recent: tuple[np.ndarray, ...]
    recent_ages: tuple[np.ndarray, ...]
    pending: np.ndarray
    pending_ages: np.ndarray
    count: int
    due: int
    model: Model | None
    clock: np.ndarray | None = None
    events: Events | None = None

    @classmethod
    def empty(cls, settings: Settings) -> Self:
        """Return the state before the first sample."""
        n = len(settings.n_lags)
        require_memory(
            1700.0 * n**2 * len(settings.kernels[0]),
            f"Tracking {n} channels",
            "Pick fewer; arrays are (channels, times).",
        )
        return cls((), (), np.zeros((n, 0)), np.zeros(0, int), 0, WARM_UP, None)

    def told(self, clock: np.ndarray, events: Events | None) -> Self:
        """Take note of the times of the next step's samples, and of new events."""
        held = sum(map(len, self.recent_ages)) + len(self.pending_ages)
        # A checkpoint may hold samples without their times. No event reaches those.
        before = np.full(held, -1) if self.clock is None else self.clock
        clock = np.concatenate([before[len(before) - held :], clock])
        if events is None:
            return replace(self, clock=clock)
        events = (self.events or _NO_EVENTS).joined(events)
        reaching = events.stop > (clock[0] if len(clock) else 0)
        return replace(self, clock=clock, events=events.take(reaching))

    def step(
        self, settings: Settings, data: np.ndarray, ages: np.ndarray, n_threads: int
    ) -> Self:
        """Learn from (channels, times), given each sample's unbroken past."""
        assert self.clock is not None
        data = np.concatenate([self.pending, data], axis=1)
        ages = np.concatenate([self.pending_ages, ages])
        state, size, start = self, block_size(settings) * settings.pooling, 0
        n_threads = n_threads if len(data) > MANY_CHANNELS else 1
        first, events = len(self.clock) - len(ages), self.events or _NO_EVENTS
        while (needed := start + size + state._lookahead(settings)) <= len(ages):
            block = slice(start, start + size)
            some, past = data[:, block].copy(), ages[block].copy()
            # Later events may be at hand, but would not be in shorter chunks.
            known, _ = events.split(self.clock[first + needed - 1])
            clock, start = self.clock[: first + block.stop], block.stop
            with blas_threads(1):
                state = state._take(settings, some, past, clock, known, n_threads)
        return replace(
            state, pending=data[:, start:].copy(), pending_ages=ages[start:].copy()
        )

    def _lookahead(self, settings: Settings) -> int:
        return self.model.lookahead(settings) if self.model else 0

    def _take(
        self,
        settings: Settings,
        block: np.ndarray,
        ages: np.ndarray,
        clock: np.ndarray,
        events: Events,
        n_threads: int,
    ) -> Self:
        """Learn from the block at the end of ``clock``, and calibrate if it is due."""
        recent, recent_ages = (*self.recent, block), (*self.recent_ages, ages)
        while sum(map(len, recent_ages)) > BUFFER * settings.pooling:
            recent, recent_ages = recent[1:], recent_ages[1:]
        count, due = self.count + len(ages) // settings.pooling, self.due
        holds_all = sum(map(len, recent_ages)) == count * settings.pooling
        model = None if count >= due and holds_all else self.model
        if model is not None:
            model = model.updated(
                settings, block, ages, clock[-len(ages) :], events, n_threads
            )
        if count >= due:
            data, due = np.hstack(recent), _next_calibration(count)
            if self.model is None:
                _refuse_copies(settings, data)
            ages, clock = np.hstack(recent_ages), clock[-data.shape[1] :]
            model = Model.calibrated(
                settings, data, ages, clock, events, model, n_threads
            )
        return replace(
            self,
            recent=recent,
            recent_ages=recent_ages,
            count=count,
            due=due,
            model=model,
        )

    def sizes(self, settings: Settings) -> np.ndarray:
        """Return the number of atoms of each channel."""
        if self.model is None:
            return np.zeros(len(self.pending), int)
        return self.model.basis.sizes[: len(self.pending)]

    def norms(self, settings: Settings) -> np.ndarray:
        """Return ‖α_nm‖ as [source, target], in SD of the target's innovations."""
        if self.model is None:
            return np.zeros((len(self.pending),) * 2)
        return self.model.weights.between(len(self.pending)).norms.astype(float)

    def decide(self, settings: Settings, pairs: np.ndarray) -> dict[str, np.ndarray]:
        """Return which of the ``pairs`` are edges, with p-values, floor and flow."""
        if (model := self.model) is None:
            zeros = np.zeros(pairs.shape)
            return dict(adjacency=zeros > 0, pvalue=zeros + 1, floor=zeros, flow=zeros)
        weights = model.weights.between(len(pairs))
        evidence = evidence_of(weights, model.basis, model.nodes.mixing, pairs)
        with blas_threads(1):
            measures = measures_of(settings, evidence, weights, model.guard)
        return measures | dict(floor=measures["floor"] * pairs)

    def _calibrated(self, settings: Settings) -> Model:
        if self.model is None:
            raise ValueError(
                "The model is still warming up: it needs "
                f"{WARM_UP * settings.pooling} samples to predict."
            )
        return self.model

    def sources(self, settings: Settings) -> np.ndarray:
        """Return the channel of each feature."""
        width = self._calibrated(settings).weights.beta.shape[1]
        return np.arange(len(self.pending)).repeat(width)

    def design(
        self, settings: Settings, data: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield rows of features and of targets, for the samples that have all lags."""
        return self._calibrated(settings).design(settings, data)

    def predict(self, settings: Settings, data: np.ndarray) -> np.ndarray:
        """Predict the samples that have all lags."""
        return self._calibrated(settings).predict(settings, data)

    def diagnostics(self, settings: Settings) -> dict[str, Any]:
        """Return the reach, and the steps that the samples went through."""
        steps: list[dict[str, Any]] = [dict(step="baseline")]
        rate, model = settings.sfreq and settings.sfreq / settings.pooling, self.model
        if model and len(model.cleaner.lines):
            steps.append(
                dict(step="mains", freqs=model.cleaner.lines.tolist(), unit="Hz")
            )
        if settings.pooling > 1:
            steps.append(dict(step="resampling", sfreq=rate))
        if model and model.responses:
            steps += model.responses.steps()
        if model and model.timer.taps is not None:
            spread = round(model.timer.spread * settings.pooling, 2)
            steps.append(dict(step="timing", spread=spread))
        return dict(
            steps=steps + (model.nodes.steps() if model else []),
            unmixed=bool(model and model.nodes.dof),
            working_sfreq=rate,
            n_lags=int(settings.n_lags.max()),
            reach=settings.sfreq and settings.reach / settings.sfreq,
        )

    def complaint(self, settings: Settings, n_samples: int) -> str | None:
        """Say so if the recording ended before the first calibration."""
        if self.model is not None:
            return None
        return (
            f"The graph is empty, since the first {WARM_UP * settings.pooling} samples "
            f"only warm the model up and there are {n_samples}. Use more data, or "
            "KernelGraph."
        )
