"""A running online model: its channels, its feed, its state and its history."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
from mne.utils import warn

from ..core.online.paper import PaperState
from ..core.online.settings import Settings
from ..core.online.tracker import WARM_UP, TrackerState
from ..core.prepare.cleaning import refuse_copies
from ..core.resources import count_threads, require_memory
from ..recording.feed import Feed, marked_bad, paper_scales
from ..recording.recording import Recording
from .containers import Graph, expand
from .online_options import SHARE_OF_LARGEST, per_node, resolve

# These options may change between chunks; the others shape what has been learnt.
ADJUSTABLE = ("step_size", "sparsity", "threshold", "memory", "history", "n_jobs")


@dataclass(eq=False)
class Run:
    """What ``OnlineKernelGraph`` holds once it has seen data.

    Attributes
    ----------
    options : dict
        The estimator's options, as plain Python values.
    scales : ndarray
        What the samples are multiplied by: 1, or the step to the paper's units.
    history : tuple of tuple
        Snapshots of the sample count, the strengths and the dictionary sizes.
    """

    names: list[str]
    sfreq: float | None
    options: dict[str, Any]
    scales: np.ndarray
    feed: Feed
    state: PaperState | TrackerState
    history: tuple[tuple[int, np.ndarray, np.ndarray], ...]
    settings: Settings = field(init=False)

    def __post_init__(self) -> None:
        self.settings = resolve(self.options, self.feed.used, self.sfreq)

    @classmethod
    def start(cls, recording: Recording, options: dict[str, Any]) -> Self:
        """Return a run for the channels of ``recording``, before its first sample."""
        used = ~marked_bad(recording)
        if used.sum() < 2:
            replace(recording, marked=~used, flat=used & False).require_graph()
        settings = resolve(options, used, recording.sfreq)
        paper = options["algorithm"] == "paper"
        require_memory(
            (0 if paper else 1700.0) * used.sum() ** 2 * len(settings.kernels[0]),
            f"Tracking {used.sum()} channels",
            "Pick fewer; arrays are (channels, times).",
        )
        return cls(
            names=list(recording.names),
            sfreq=recording.sfreq,
            options=options,
            scales=paper_scales(recording) if paper else np.ones(len(used)),
            feed=Feed.start(used, skip_padding=not paper),
            state=(PaperState if paper else TrackerState).empty(settings),
            history=(),
        )

    def fork(self, options: dict[str, Any]) -> Self:
        """Return a copy to go on with, so that a chunk that fails changes nothing."""
        changed = [key for key in options if options[key] != self.options[key]]
        if fixed := [key for key in changed if key not in ADJUSTABLE]:
            raise ValueError(
                f"{', '.join(fixed)} cannot change once the model has seen data. Set "
                "it back, or start again with fit()."
            )
        run = replace(self, options=options) if changed else copy.copy(self)
        run.feed = copy.copy(self.feed)
        return run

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
        if (
            isinstance(self.state, PaperState)
            and (paper_scales(recording) != self.scales).any()
        ):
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
        least = WARM_UP if isinstance(self.state, TrackerState) else 2
        least = max(least, len(self.names) * (recording.info is None))
        if recording.n_samples < least:
            raise ValueError(
                f"At least {least} samples are needed, got {recording.n_samples}. "
                "Arrays are (channels, times): transpose yours if it is not."
            )

    def check_bandwidth(self) -> None:
        """Warn if the paper's kernels cannot resolve data on this scale."""
        sizes = self.sizes()[self.feed.used][self.feed.varied]
        sizes, count = sizes / len(self.settings.kernels[0]), self.feed.n_samples
        wide, narrow = (sizes == 1).all(), (sizes >= count).all()
        if isinstance(self.state, PaperState) and count >= 100 and (wide or narrow):
            warn(
                f"The bandwidth is far too {'wide' if wide else 'narrow'} for data on "
                "this scale, so the graph means nothing. The presets take arrays as "
                "they are: give them in microvolts, or set bandwidth.",
                module="mne_kgti",
            )

    def learn(self, recording: Recording, pauses: Sequence[int] = ()) -> Iterator[int]:
        """Learn from a chunk, yielding how many samples each step took.

        A step ends at each multiple of ``pauses`` samples.
        """
        feed, every = self.feed, int(self.options["history"] or 0)
        n_threads = count_threads(self.options["n_jobs"])
        if every:
            require_memory(
                16.0 * recording.n_samples / every * len(self.names) ** 2,
                "The history",
                "Raise history, the number of samples between snapshots.",
            )
        # One short array may be followed by longer ones; Epochs are all alike.
        if not recording.continuous and (recording.info or len(recording.lengths) > 1):
            self.require_reach(max(recording.lengths))
        out = feed.dropped_out(self.sfreq)
        scales = self.scales[feed.used, None]
        recording = replace(recording, sfreq=self.sfreq)
        for data, ages, _ in feed.pieces(
            recording, [*pauses, every] if every else pauses
        ):
            self.state = self.state.step(self.settings, data * scales, ages, n_threads)
            warmed = feed.n_samples - len(ages) < WARM_UP <= feed.n_samples
            if warmed and isinstance(self.state, TrackerState):
                recent = np.hstack(self.state.recent)
                used = np.compress(feed.used, self.names).tolist()
                refuse_copies(recent - recent[:, :1], used)
            if every and feed.n_samples % every == 0:
                self.history += ((feed.n_samples, self.strength(), self.sizes()),)
            yield len(ages)
        if names := self._named(feed.dropped_out(self.sfreq) & ~out):
            warn(
                f"These channels have gone flat or NaN: {', '.join(names)}. Check "
                "their sensors; the others go on without them.",
                module="mne_kgti",
            )

    def predict(self, data: np.ndarray) -> np.ndarray:
        """Return the model's values for one unbroken stretch, in its own units."""
        used, good = self.feed.used, self._good()
        scales, out = self.scales[used, None], np.full(data.shape, np.nan)
        if np.isnan(data[used, 0][good]).any():
            return out
        alpha = self.state.alpha.reshape(-1, len(good))
        rows = self.state.design(self.settings, np.nan_to_num(data[used]) * scales)
        errors = np.vstack(
            [alpha[:0], *(y - features @ alpha for features, y in rows)]
        ).T
        errors *= self.state.units(self.settings)[:, None] / scales
        errors[~good] = np.nan
        start = data.shape[1] - errors.shape[1]
        out[used, start:] = data[used, start:] - errors
        return out

    def _named(self, mask: np.ndarray) -> list[str]:
        return [self.names[i] for i in np.flatnonzero(self.feed.used)[mask]]

    def _good(self) -> np.ndarray:
        """Return the mask, over the used channels, of those that are nodes now."""
        good = self.feed.varied | (self.feed.n_samples < 2)
        if isinstance(self.state, TrackerState):
            good &= ~self.feed.stalled(self.sfreq)
        return good

    def _pairs(self) -> np.ndarray:
        good = self._good()
        return np.outer(good, good) & ~np.eye(len(good), dtype=bool)

    def strength(self) -> np.ndarray:
        """Return ‖α‖ as [source, target] over all channels."""
        return expand(self.state.norms(self.settings) * self._pairs(), self.feed.used)

    def sizes(self) -> np.ndarray:
        """Return the number of atoms of every channel."""
        sizes = np.zeros(len(self.names), int)
        sizes[self.feed.used] = self.state.sizes(self.settings)
        return sizes

    def adjacency(self, strength: np.ndarray, threshold: Any) -> np.ndarray:
        """Return the edges as [source, target] over all channels."""
        pairs = expand(self._pairs(), self.feed.used, False)
        if threshold is not None:
            return pairs & (strength >= per_node("threshold", threshold, len(pairs)))
        if isinstance(self.state, TrackerState):
            return expand(self.state.edges(self._pairs()), self.feed.used, False)
        return (strength > 0) & (strength >= SHARE_OF_LARGEST * strength.max())

    def graph(self, threshold: Any) -> Graph:
        """Return the graph as it is now."""
        feed, strength = self.feed, self.strength()
        good = set(self._named(self._good()))
        diagnostics = dict(
            cleaning=self._notes(),
            n_skipped=feed.clock - feed.n_samples,
            n_stretches=feed.n_stretches,
            n_lags=int(self.settings.n_lags.max()),
            reach=self.sfreq and self.settings.reach / self.sfreq,
            dictionary_sizes=dict(zip(self.names, self.sizes().tolist(), strict=True)),
        )
        return Graph(
            names=self.names,
            bads=[name for name in self.names if name not in good],
            matrices=dict(
                strength=strength, adjacency=self.adjacency(strength, threshold)
            ),
            method="OnlineKernelGraph",
            settings=self.options | dict(threshold=threshold),
            n_samples=feed.n_samples,
            sfreq=self.sfreq,
            n_epochs=max(1, feed.n_epochs),
            diagnostics=diagnostics,
        )

    def _notes(self) -> list[str]:
        feed, notes = self.feed, []
        if isinstance(self.state, TrackerState):
            notes.append("Drift was removed.")
            if self.state.cleaner and len(self.state.cleaner.lines):
                lines = ", ".join(f"{line:.3g}" for line in self.state.cleaner.lines)
                notes.append(f"Mains lines were notched out at {lines} Hz.")
            if self.options["threshold"] is None:
                notes.append("Edges were guarded against zero-lag leakage.")
        if skipped := feed.clock - feed.n_samples:
            notes.append(
                f"{skipped} bad or missing samples were skipped; no lag spans them."
            )
        if flat := self._named(feed.dropped_out(self.sfreq)):
            notes.append(f"Flat or missing at present: {', '.join(flat)}.")
        return notes
