"""Remove the responses to known events, as far as earlier events foretell them.

The model is that of :mod:`...prepare.events`: a free waveform for each channel and type
of event. Here a block is cleaned with what the blocks before it taught. Such recursive
residuals are uncorrelated, so no trial is counted twice, however few there are (Brown,
Durbin and Evans 1975, J R Stat Soc B 37:149).
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import sparse

from ...features import LIMIT
from ...prepare.events import LEAST_LAGS, RIDGE, Train
from ...prepare.intervals import ranges
from ...prepare.locking import group_spectra, is_locked
from ..learner import Events
from .basis import robust_scale

# The types that show no response alone are joined, as epochs or as events within them.
_OTHERS = ("the other events", "the other epochs")


def _types(events: Events, names: np.ndarray) -> np.ndarray:
    """Return the name under which each event counts, if ``names`` have responses."""
    return np.where(
        np.isin(events.names, names), events.names, np.take(_OTHERS, events.whole)
    )


def _times(
    events: Events, clock: np.ndarray, pooling: int, n_lags: int | None = None
) -> np.ndarray:
    """Return the working sample at each lag from each event, or -1 if there is none."""
    low, high = np.searchsorted(clock, [events.start, events.stop])
    own, samples = np.repeat(np.arange(len(low)), high - low), ranges(low, high - low)
    lags = (clock[samples] - events.origin[own]) // pooling
    n_lags = n_lags or min(int(lags.max(initial=0)) + 1, len(clock))
    times, inside = np.full((len(low), n_lags), -1), lags < n_lags
    times[own[inside], lags[inside]] = samples[inside]
    return times[(times >= 0).any(axis=1)]


def _locked(
    x: np.ndarray, events: Events, clock: np.ndarray, pooling: int
) -> Train | None:
    """Return the train of some events, if ``x`` holds a response to them."""
    times = _times(events, clock, pooling)
    if len(times) < 2 or times.shape[1] < LEAST_LAGS:
        return None
    if not is_locked(group_spectra(x, times)):
        return None
    return Train(times, bool(events.whole[0]))


@dataclass(frozen=True, eq=False)
class Responses:
    """The running mean response to each type of event that has one.

    Attributes
    ----------
    names, whole, sizes : ndarray, shape (n_types,)
        The types, whether they are whole epochs, and the lags of each.
    taper, trials : ndarray, shape (n_lags,)
        The weight of each lag of each type in turn, and the trials that it has seen.
    waveforms : ndarray, shape (n_channels, n_lags)
        The responses, before the taper.
    limit : ndarray, shape (n_channels, 1)
        The most that one sample can teach, so that an artefact is not repeated.
    tail : ndarray
        The latest output, which serves as lags.
    """

    names: np.ndarray
    whole: np.ndarray
    sizes: np.ndarray
    taper: np.ndarray
    trials: np.ndarray
    waveforms: np.ndarray
    limit: np.ndarray
    tail: np.ndarray

    @classmethod
    def start(cls, trains: dict[str, Train], x: np.ndarray, depth: int) -> Self:
        """Return the responses to some trains, before their first event."""
        sizes = [train.times.shape[1] for train in trains.values()]
        return cls(
            names=np.array(list(trains)),
            whole=np.array([train.whole for train in trains.values()]),
            sizes=np.array(sizes),
            taper=np.concatenate(list(map(Train.taper, trains.values(), sizes))),
            trials=np.zeros(sum(sizes)),
            waveforms=np.zeros((len(x), sum(sizes))),
            limit=LIMIT * robust_scale(x)[:, None],
            tail=np.zeros((len(x), depth)),
        )

    def _design(
        self, events: Events, clock: np.ndarray, pooling: int
    ) -> sparse.csr_array:
        """Return the (n_times, n_lags) regressors."""
        types, samples, lags = _types(events, self.names), [], []
        firsts = np.cumsum(self.sizes) - self.sizes
        for name, first, size in zip(self.names, firsts, self.sizes, strict=True):
            times = _times(events.take(types == name), clock, pooling, size)
            samples.append(times[times >= 0])
            lags.append(first + np.nonzero(times >= 0)[1])
        rows, columns = np.concatenate(samples), np.concatenate(lags)
        shape = len(clock), len(self.taper)
        return sparse.csr_array((self.taper[columns], (rows, columns)), shape=shape)

    def without(
        self, x: np.ndarray, events: Events, clock: np.ndarray, pooling: int
    ) -> np.ndarray:
        """Return (channels, times) less the responses as they are known now."""
        return x - self.waveforms @ self._design(events, clock, pooling).T

    def apply(
        self, x: np.ndarray, events: Events, clock: np.ndarray, pooling: int
    ) -> tuple[np.ndarray, Self]:
        """Return the tail followed by a cleaned block, and what is known after it.

        With w the taper and c the trials that a lag has seen, the forecast of a sample
        adds h = Σ w² / c to its variance. So the error e comes out as e / √(1 + h), and
        moves each waveform by w e / (c (1 + h)).
        """
        design = self._design(events, clock, pooling)
        errors, squares = x - self.waveforms @ design.T, design.power(2)
        trials = self.trials + squares.sum(axis=0)
        # Events that share a block share its step.
        others = RIDGE + np.maximum(trials - self.taper**2, self.trials)
        variance = 1 + squares @ (1 / others)
        step = (errors.clip(-self.limit, self.limit) / variance) @ design / others
        clean = np.hstack([self.tail, errors / np.sqrt(variance)])
        return clean, replace(
            self,
            trials=trials,
            waveforms=self.waveforms + step,
            tail=clean[:, len(clock) :].copy(),
        )

    def trains(self) -> dict[str, Train]:
        """Return a train of no events for each type."""
        types = zip(self.names.tolist(), self.sizes, self.whole, strict=True)
        return {name: Train(np.zeros((0, n), int), whole) for name, n, whole in types}

    def steps(self) -> list[dict[str, str | int]]:
        """Return the record of what is removed."""
        counts = np.maximum.reduceat(self.trials, np.cumsum(self.sizes) - self.sizes)
        return [
            dict(step="running evoked", event=name, n_events=round(count))
            for name, count in zip(self.names.tolist(), counts.tolist(), strict=True)
        ]


def _new_trains(
    x: np.ndarray, known: list[str], events: Events, clock: np.ndarray, pooling: int
) -> dict[str, Train]:
    """Return the types of event, beyond those ``known``, that ``x`` responds to."""
    trains: dict[str, Train] = {}
    for joined in (False, True):
        types = _types(events, np.array([*known, *trains])) if joined else events.names
        for name in np.setdiff1d(types, [*known, *trains]).tolist():
            if train := _locked(x, events.take(types == name), clock, pooling):
                trains[name] = train
    return trains


def calibrated_responses(
    old: Responses | None,
    x: np.ndarray,
    events: Events,
    clock: np.ndarray,
    pooling: int,
    block: int,
) -> tuple[np.ndarray, Responses | None]:
    """Clean the latest samples, and look in them for responses that are new.

    Parameters
    ----------
    old : Responses | None
        Those that are being removed already.
    x : ndarray, shape (n_channels, depth + n_times)
        The working samples, after their lags.
    events : Events
        The events that reach them.
    clock : ndarray, shape (n_times,)
        The time of each sample.
    pooling, block : int
        The recorded samples in a working one, and the working samples in an update.

    Returns
    -------
    x : ndarray
        The samples without the responses.
    responses : Responses | None
        What to go on with. If any is new, all are learnt afresh from these samples.
    """
    lags, x = np.split(x, [x.shape[1] - len(clock)], axis=1)
    known = old.trains() if old else {}
    left = old.without(x, events, clock, pooling) if old else x
    if not (found := _new_trains(left, list(known), events, clock, pooling)):
        kept = old and replace(old, limit=LIMIT * robust_scale(x)[:, None])
        return np.hstack([lags, left]), kept
    responses, parts = Responses.start(known | found, x, lags.shape[1]), [lags]
    for start in range(0, len(clock), block):
        some = slice(start, start + block)
        clean, responses = responses.apply(x[:, some], events, clock[some], pooling)
        parts.append(clean[:, lags.shape[1] :])
    return np.hstack(parts), responses
