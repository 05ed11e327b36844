"""The calibrated tracker: from cleaning to coefficients, for blocks of samples."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import signal

from ...prepare.dropouts import runs
from ...prepare.events import RESPONSE_SECONDS
from ...prepare.rate import OWN_LAGS
from ...prepare.spectrum import MAINS
from ...resources import MANY_CHANNELS
from ..learner import Events, Settings, patience
from .basis import Basis, filtered, inverse, lag_edges, own_order
from .cleaner import Cleaner, known_lines
from .guard import Guard
from .nodes import Nodes, count_modes, to_reference
from .responses import Responses, calibrated_responses
from .timer import LATENCY, Timer
from .update import Weights, predicted

GUARD_MEMORY = 5  # the guard is the weaker test, so it remembers this much longer
NEW_TIMING = 0.25  # samples of delay, which is more than a remeasurement moves it

LINE_SAMPLES = 4096  # in which mains lines are sought
_ROWS = 512  # of a design at a time, to bound the memory


def block_size(settings: Settings) -> int:
    """Return the working samples in one update: at most about two thirds of a second.

    Longer blocks are quicker, and many channels need them at any rate.
    """
    quick = (settings.sfreq or 0) >= 200 or len(settings.names) > MANY_CHANNELS
    return 128 if quick else 64


def history_depth(settings: Settings) -> int:
    """Return how many earlier working samples are needed beside a block."""
    return -(-settings.reach // settings.pooling) + OWN_LAGS


def _fresh_cleaner(settings: Settings, lines: np.ndarray, data: np.ndarray) -> Cleaner:
    """Return a cleaner that keeps as much of the past as the later stages need."""
    depth = (history_depth(settings) + 2 * LATENCY) * settings.pooling
    return Cleaner.start(lines, settings.sfreq, data, depth)


def _pooled(settings: Settings, data: np.ndarray) -> np.ndarray:
    """Return the working samples: the means of successive recorded ones."""
    size = settings.pooling
    return sum((data[:, k::size] for k in range(1, size)), data[:, ::size]) / size


def _pooled_ages(settings: Settings, ages: np.ndarray) -> np.ndarray:
    """Return the unbroken past of each working sample; −1 if it spans a break."""
    size = settings.pooling
    return (ages[size - 1 :: size] + 1) // size - 1


@dataclass(frozen=True, eq=False)
class Model:
    """The stages that a block goes through, in order.

    Any ``responses`` to events are removed after the cleaner.
    """

    cleaner: Cleaner
    timer: Timer
    nodes: Nodes
    basis: Basis
    weights: Weights
    guard: Guard
    responses: Responses | None = None

    @classmethod
    def calibrated(
        cls,
        settings: Settings,
        data: np.ndarray,
        ages: np.ndarray,
        clock: np.ndarray,
        events: Events,
        old: Self | None,
        n_threads: int,
    ) -> Self:
        """Calibrate every stage on recent samples, and carry an ``old`` model over.

        Without one, the coefficients are learnt from the same samples.
        """
        before = np.zeros(0) if old is None else old.cleaner.lines
        lines = known_lines(before, data[:, -LINE_SAMPLES:], settings.sfreq)
        new, depth = np.setdiff1d(lines, before), history_depth(settings)
        clean, cleaner = _fresh_cleaner(settings, lines, data).apply(data)
        hum, size = np.isin(new, MAINS).any(), block_size(settings)
        x, responses = calibrated_responses(
            None if old is None or hum else old.responses,
            _pooled(settings, clean),
            events,
            clock[settings.pooling - 1 :: settings.pooling],
            settings.pooling,
            size,
        )
        ages = _pooled_ages(settings, np.minimum(ages, np.arange(len(ages))))
        ringing = min(cleaner.ringing // settings.pooling, int(np.median(ages)))
        latest = data[:, -int(patience(settings.sfreq)) :]
        live = (np.ptp(latest, axis=1) > 0) | settings.reference

        timer = Timer.empty() if old is None else old.timer
        if settings.timed:
            recent, eeg = x[:, -len(ages) :], to_reference(settings, x, live)
            timer = timer.calibrated(settings, recent, runs(ages > ringing), live, eeg)
        x = timer.apply(x)
        # What was learnt before hum or a scanning amplifier was noticed is void.
        scanned = old is not None and timer.spread > old.timer.spread + NEW_TIMING
        if scanned or hum:
            old = None
        n_modes = count_modes(settings)
        edges = lag_edges(settings, n_modes) if old is None else old.basis.edges
        reach = max(own_order(ages), int(edges.max()) - 1, ringing)
        if timer.taps is not None:
            reach += min(LATENCY, int(np.median(ages)) // 2)
        usable = ages >= reach

        nodes = Nodes.plain(live, n_modes) if old is None else old.nodes
        nodes = nodes.calibrated(settings, x[:, depth:], usable, live)
        unmixed = nodes.filters @ x
        basis = Basis.learn(settings, unmixed, ages, reach, edges, n_threads)
        signals = unmixed * basis.gain[:, None]
        if old is not None:
            then = old.nodes.filters @ x
            maps = basis.maps_from(unmixed, old.basis, then, usable, n_threads)
            weights = old.weights.mapped(settings, basis, maps)
            guard = old.guard.holding(basis, signals, usable)
            cleaner = cleaner if len(new) else old.cleaner
            return cls(cleaner, timer, nodes, basis, weights, guard, responses)
        weights = Weights.empty(len(signals), basis.whiteners.shape[1])
        for start in range(0, len(ages), size):
            some = signals[:, start : start + depth + size].copy()
            weights = weights.updated(
                settings, basis, some, usable[start:][:size], n_threads
            )
        guard = Guard.empty(len(data), basis.n_lags).holding(basis, signals, usable)
        guard = guard.following(basis, weights.kept > 0, len(ages), np.inf)
        return cls(cleaner, timer, nodes, basis, weights, guard, responses)

    def lookahead(self, settings: Settings) -> int:
        """Return the samples that must follow a block, for its events to be known."""
        if self.responses is None or self.responses.whole.all():
            return 0
        return round(-RESPONSE_SECONDS[0] * (settings.sfreq or 0))

    def updated(
        self,
        settings: Settings,
        block: np.ndarray,
        ages: np.ndarray,
        clock: np.ndarray,
        events: Events,
        n_threads: int,
    ) -> Self:
        """Learn from one block of recorded samples."""
        clean, cleaner = self.cleaner.apply(block)
        x, responses, size = _pooled(settings, clean), self.responses, settings.pooling
        if responses is not None:
            clock = clock[size - 1 :: size]
            x, responses = responses.apply(x[:, -len(clock) :], events, clock, size)
        signals, basis = self._signals(self.timer.apply(x)), self.basis
        usable = _pooled_ages(settings, ages) >= basis.reach
        weights = self.weights.updated(settings, basis, signals, usable, n_threads)
        guard = self.guard.holding(basis, signals, usable)
        memory = GUARD_MEMORY * settings.memory / settings.pooling
        guard = guard.following(basis, weights.kept > 0, len(usable), memory)
        return replace(
            self, cleaner=cleaner, weights=weights, guard=guard, responses=responses
        )

    def _signals(self, x: np.ndarray) -> np.ndarray:
        """Return the standardised nodes of some clean channels."""
        return self.basis.gain[:, None] * (self.nodes.filters @ x)

    def _running_means(self, settings: Settings, data: np.ndarray) -> np.ndarray:
        """Return the nodes of a stretch after a past of zeros, at every phase."""
        size = settings.pooling
        depth = (history_depth(settings) + 1) * size - 1
        clean = Cleaner.start(self.cleaner.lines, settings.sfreq, data, depth).apply(
            data
        )
        means = signal.lfilter(np.ones(size) / size, 1, clean[0])
        return self._signals(means[:, size - 1 :])

    def _rows(
        self, settings: Settings, signals: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the features and the innovations of the samples that have all lags."""
        depth, basis = history_depth(settings), self.basis
        # The present stays in double precision, so that it cancels in a prediction.
        past = basis.own * (np.arange(basis.own.shape[1]) > 0)
        for start in range(basis.reach, signals.shape[1] - depth, _ROWS):
            some = signals[:, start : start + depth + _ROWS].copy()
            size = some.shape[1] - depth
            present = basis.own[:, :1] * some[:, -size:]
            yield basis.features(some, size), present + filtered(some, past, size)

    def design(
        self, settings: Settings, data: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield rows of features and of targets, for the working samples."""
        data = data[:, : data.shape[1] // settings.pooling * settings.pooling]
        if not data.size:
            return
        clean = _fresh_cleaner(settings, self.cleaner.lines, data).apply(data)[0]
        signals = self._signals(self.timer.apply(_pooled(settings, clean)))
        for z, targets in self._rows(settings, signals):
            yield np.concatenate(z[: len(data)], dtype=float).T, targets[: len(data)].T

    def predict(self, settings: Settings, data: np.ndarray) -> np.ndarray:
        """Predict each sample that has all lags, as the working sample that it ends."""
        size, basis, weights = settings.pooling, self.basis, self.weights
        signals = self._running_means(settings, data)
        errors = np.zeros((len(signals), max(data.shape[1] - basis.reach * size, 0)))
        for phase in range(size):
            rows = self._rows(settings, signals[:, phase::size])
            parts = [y - predicted(z, weights.beta, weights.kept) for z, y in rows]
            errors[:, phase::size] = np.hstack([errors[:, :0], *parts])
        units = inverse(
            self.cleaner.sections[:, 0].prod() * basis.gain * basis.own[:, 0]
        )
        means = signal.lfilter(np.ones(size) / size, 1, data)
        # What no node holds, such as the reference, is expected to stay as it was.
        held = self.nodes.patterns @ self.nodes.filters[: len(data)] @ means
        first = data.shape[1] - errors.shape[1]
        values = held[:, first:] + (means - held)[:, first - size : -size]
        return (values - self.nodes.patterns @ (units[:, None] * errors)[: len(data)])[
            :, size - 1 :
        ]
