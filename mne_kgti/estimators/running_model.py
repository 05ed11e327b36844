"""A running online model: its channels, its feed, its learner and its history."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any, Self

import numpy as np
from mne.utils import warn

from ..core.online.learner import Learner, Settings
from ..core.resources import count_threads, require_memory
from ..recording.feed import Feed, marked_bad, paper_scales
from ..recording.recording import Recording, Step
from .channels import reference_electrode
from .containers import Graph, expand
from .online_options import ADJUSTABLE, OnlineOptions, Roles, find_learner, per_node
from .steps import record


@dataclass(frozen=True, eq=False)
class Snapshot:
    """The strengths and the dictionary sizes after some number of samples."""

    n_samples: int
    strength: np.ndarray
    sizes: np.ndarray


def _roles(recording: Recording, used: np.ndarray, pooling: int) -> Roles:
    eeg = (np.array(recording.types) == "eeg") & used
    timed, known = recording.info is not None, bool(recording.spans)
    return Roles(pooling, eeg, reference_electrode(recording, eeg), timed, known)


@dataclass(eq=False)
class RunningModel:
    """What ``OnlineKernelGraph`` holds once it has seen data.

    Attributes
    ----------
    names : list of str
        Every channel. The learner sees only those that the feed uses.
    steps : list of dict
        The record of the channels that were set aside.
    scales : ndarray
        What the samples are multiplied by: 1, or the step to the paper's units.
    """

    names: list[str]
    sfreq: float | None
    options: OnlineOptions
    roles: Roles
    steps: list[Step]
    scales: np.ndarray
    feed: Feed
    learner: Learner
    history: tuple[Snapshot, ...] = ()
    settings: Settings = field(kw_only=True)

    @classmethod
    def start(cls, recording: Recording, options: OnlineOptions) -> Self:
        """Return a model of the channels of ``recording``, before its first sample."""
        used, kind = ~marked_bad(recording), find_learner(options.algorithm)
        aside = [step for step in recording.steps if step["step"] == "auxiliary"]
        aside = [] if kind.literal else aside
        for step in aside:
            used &= ~np.isin(recording.names, step["channels"])
        if used.sum() < 2:
            replace(recording, marked=~used, flat=used & False).require_graph()
        roles = _roles(recording, used, options.pooling(len(used), recording.sfreq))
        settings = options.settings(recording.names, used, recording.sfreq, roles)
        learner = kind.empty(settings)
        return cls(
            names=list(recording.names),
            sfreq=recording.sfreq,
            options=options,
            roles=roles,
            steps=aside,
            scales=paper_scales(recording) if learner.literal else np.ones(len(used)),
            feed=Feed.start(used, skip_padding=not learner.literal),
            learner=learner,
            settings=settings,
        )

    def fork(self, options: OnlineOptions) -> Self:
        """Return a copy to go on with, so that a chunk that fails changes nothing."""
        fork = replace(self, feed=copy.copy(self.feed))
        if options == self.options:
            return fork
        if fixed := [
            name
            for name, value in vars(options).items()
            if name not in ADJUSTABLE and value != getattr(self.options, name)
        ]:
            raise ValueError(
                f"{', '.join(fixed)} cannot change once the model has seen data. Set "
                "it back, or start again with fit()."
            )
        settings = options.settings(self.names, self.feed.used, self.sfreq, self.roles)
        return replace(fork, options=options, settings=settings)

    def check(self, recording: Recording, named: bool) -> None:
        """Refuse a chunk that does not go on from the earlier ones."""
        names = list(recording.names)
        if len(names) != len(self.names) or (named and names != self.names):
            odd = sorted(set(names) ^ set(self.names)) if named else []
            detail = f"; {', '.join(odd[:5])} differ" if odd else ", in the same order"
            raise ValueError(
                f"These data have {len(names)} channels, but they must be the "
                f"{len(self.names)} channels that the model began with{detail}. Pass "
                "the same picks each time, or start again with fit()."
            )
        if recording.sfreq not in (None, self.sfreq):
            began = "no rate" if self.sfreq is None else f"{self.sfreq:g} Hz"
            raise ValueError(
                f"These data have a sampling rate (sfreq) of {recording.sfreq:g} Hz, "
                f"but the model began with {began}. Resample them, or start again with "
                "fit()."
            )
        if self.learner.literal and (paper_scales(recording) != self.scales).any():
            raise ValueError(
                "The paper's algorithm converts MNE objects to microvolts and takes "
                "arrays as they are, so it cannot go from one to the other, or to "
                "other channel types. Pass every chunk in the same form."
            )

    def require_reach(self, longest: int) -> None:
        """Refuse stretches that are all too short for the lags."""
        if longest <= self.settings.reach:
            raise ValueError(
                f"The lags need {self.settings.reach + 1} samples in a row, but the "
                f"longest epoch or clean stretch has {longest}. Lower n_lags, or use "
                "longer epochs; arrays are (channels, times)."
            )

    def require_enough(self, recording: Recording) -> None:
        """Refuse a whole recording that is too short to learn anything from."""
        self.require_reach(max(span.size for span in recording.spans))
        is_array = recording.info is None
        least = max(self.learner.least_samples, len(self.names) * is_array)
        if recording.n_samples < least:
            raise ValueError(
                f"At least {least} samples are needed, got {recording.n_samples}. "
                "Arrays are (channels, times): transpose yours if it is not."
            )

    def learn(self, recording: Recording, pauses: Sequence[int] = ()) -> Iterator[int]:
        """Learn from a chunk, yielding how many samples each step took.

        A step ends at each multiple of ``pauses`` samples.
        """
        feed, every = self.feed, self.options.history
        if not self.roles.known:
            self.roles = roles = _roles(recording, feed.used, self.roles.pooling)
            self.settings = self.options.settings(
                self.names, feed.used, self.sfreq, roles
            )
        n_threads = count_threads(self.options.n_jobs)
        if every:
            require_memory(
                16.0 * recording.n_samples / every * len(self.names) ** 2,
                "The history",
                "Raise history, the number of samples between snapshots.",
            )
            pauses = [*pauses, every]
        # One short array may be followed by longer ones; Epochs are all alike.
        if not recording.continuous and (recording.info or len(recording.lengths) > 1):
            self.require_reach(max(recording.lengths))
        out = feed.dropped_out(self.sfreq)
        scales = self.scales[feed.used, None]
        recording = replace(recording, sfreq=self.sfreq)
        events = None if self.learner.literal else feed.events(recording)
        for data, ages, clock in feed.pieces(recording, pauses):
            come, events = events.split(clock[-1]) if events else (None, None)
            self.learner = self.learner.told(clock, come).step(
                self.settings, data * scales, ages, n_threads
            )
            if every and feed.n_samples % every == 0:
                snapshot = Snapshot(feed.n_samples, self.strength(), self.sizes())
                self.history += (snapshot,)
            yield len(ages)
        if events:  # they follow the last clean sample
            self.learner = self.learner.told(np.zeros(0, int), events)
        if names := self._named(feed.dropped_out(self.sfreq) & ~out):
            warn(
                f"These channels have gone flat or NaN: {', '.join(names)}. Check "
                "their sensors; the others go on without them.",
                module="mne_kgti",
            )

    def design(self, data: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield the learner's features and targets for one unbroken stretch."""
        return self.learner.design(self.settings, self._as_learnt(data))

    def predict(self, data: np.ndarray) -> np.ndarray:
        """Return the model's values for one unbroken stretch, in its own units."""
        good, out = self._good(), np.full(data.shape, np.nan)
        rows = np.flatnonzero(self.feed.used)[good]
        if not np.isnan(data[rows, 0]).any():
            values = self.learner.predict(self.settings, self._as_learnt(data))[good]
            first = data.shape[1] - values.shape[1]
            out[rows, first:] = values / self.scales[rows, None]
        return out

    def _as_learnt(self, data: np.ndarray) -> np.ndarray:
        return np.nan_to_num(data * self.scales[:, None])[self.feed.used]

    def _named(self, mask: np.ndarray) -> list[str]:
        return list(compress(self.settings.names, mask))

    def _good(self) -> np.ndarray:
        """Return the mask, over the used channels, of those that are nodes now."""
        good = self.feed.varied | (self.feed.n_samples < 2)
        if self.learner.literal:
            return good
        return good & ~self.feed.stalled(self.sfreq) | self.settings.reference

    def _pairs(self) -> np.ndarray:
        good = self._good()
        return np.outer(good, good) & ~np.eye(len(good), dtype=bool)

    def strength(self) -> np.ndarray:
        """Return ‖α‖ as [source, target] over all channels."""
        return expand(self.learner.norms(self.settings) * self._pairs(), self.feed.used)

    def sizes(self) -> np.ndarray:
        """Return the number of atoms of every channel."""
        sizes = np.zeros(len(self.names), int)
        sizes[self.feed.used] = self.learner.sizes(self.settings)
        return sizes

    def reaching(self, strength: np.ndarray, threshold: Any) -> np.ndarray:
        """Return the pairs of nodes whose ``strength`` reaches a ``threshold``."""
        least = per_node("threshold", threshold, len(self.names))
        return expand(self._pairs(), self.feed.used, False) & (strength >= least)

    def graph(self, threshold: Any) -> Graph:
        """Return the graph as it is now."""
        feed, good = self.feed, set(self._named(self._good()))
        decided = self.learner.decide(self.settings, self._pairs())
        matrices = {
            name: expand(matrix, feed.used, name == "pvalue")
            for name, matrix in decided.items()
        }
        matrices["strength"] = self.strength()
        if threshold is not None:
            matrices["adjacency"] = self.reaching(matrices["strength"], threshold)
        return Graph(
            names=self.names,
            bads=[name for name in self.names if name not in good],
            matrices=matrices,
            method="OnlineKernelGraph",
            settings=vars(self.options) | dict(threshold=threshold),
            n_samples=feed.n_samples,
            sfreq=self.sfreq,
            n_epochs=max(1, feed.n_epochs),
            diagnostics=self._diagnostics(),
        )

    def _diagnostics(self) -> dict[str, Any]:
        feed, found = self.feed, self.learner.diagnostics(self.settings)
        steps, skipped = self.steps + found.pop("steps"), feed.clock - feed.n_samples
        if skipped:
            steps.append(dict(step="skipped", n_samples=int(skipped)))
        if flat := self._named(feed.dropped_out(self.sfreq)):
            steps.append(dict(step="out", channels=flat))
        return (
            found
            | record(steps)
            | dict(
                n_skipped=skipped,
                n_stretches=feed.n_stretches,
                dictionary_sizes=dict(
                    zip(self.names, self.sizes().tolist(), strict=True)
                ),
            )
        )
