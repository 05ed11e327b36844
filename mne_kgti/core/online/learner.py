"""What an online algorithm is given, and what it must answer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np

from ..features import Kernel

STALL_SECONDS, STALL_SAMPLES = 2.0, 200  # a channel is out once flat for both


def patience(sfreq: float | None) -> float:
    """Return for how many samples a channel must be flat to count as out."""
    return max(STALL_SAMPLES, STALL_SECONDS * (sfreq or 0))


class Settings(NamedTuple):
    """The checked options, for the channels that take part.

    Attributes
    ----------
    names : list of str
        The channels.
    kernels : list of list of Kernel
        The same number for each channel, with a dictionary for each kernel.
    n_lags, step_size, sparsity : ndarray, shape (n_channels,)
        L, μ and η. The last two are NaN where they are left to the algorithm.
    first_lag : int
        0 or 1.
    memory : float
        In samples.
    sfreq : float | None
        The sampling rate, if it is known.
    pooling : int
        How many recorded samples make one working sample.
    eeg, reference : ndarray of bool, shape (n_channels,)
        The EEG channels, and the one that is flat because it is their reference.
    timed : bool
        Whether the channels come from an amplifier, whose timing is to be undone.
    """

    names: list[str]
    kernels: list[list[Kernel]]
    n_lags: np.ndarray
    step_size: np.ndarray
    sparsity: np.ndarray
    first_lag: int
    memory: float
    sfreq: float | None
    pooling: int
    eeg: np.ndarray
    reference: np.ndarray
    timed: bool

    @property
    def reach(self) -> int:
        """The longest lag."""
        return int(self.n_lags.max()) - 1 + self.first_lag

    @property
    def dictionaries(self) -> list[Kernel]:
        """The kernel of every dictionary, channel after channel."""
        return [kernel for kernels in self.kernels for kernel in kernels]

    @property
    def channels(self) -> np.ndarray:
        """The channel of every dictionary."""
        return np.arange(len(self.kernels)).repeat(len(self.kernels[0]))


@dataclass(frozen=True, eq=False)
class Events:
    """Events in a signal, on a clock that counts its samples, clean or not.

    Attributes
    ----------
    names : ndarray of str, shape (n_events,)
        The type of each.
    whole : ndarray of int
        1 for an epoch, and 0 for an event that is marked in the signal.
    known : ndarray of int
        The sample with which a stream brings it, however it is cut into chunks.
    origin : ndarray of int
        The time at which its response would begin.
    start, stop : ndarray of int
        The times that the response can reach, which lie within one epoch.
    """

    names: np.ndarray
    whole: np.ndarray
    known: np.ndarray
    origin: np.ndarray
    start: np.ndarray
    stop: np.ndarray

    @classmethod
    def of(cls, rows: Sequence[tuple[str, int, int, int, int, int]] = ()) -> Self:
        """Return the events that have these attributes, in the order of ``known``."""
        times = np.array([row[1:] for row in rows], int).reshape(-1, 5).T
        events = cls(np.array([row[0] for row in rows], str), *times)
        return events.take(np.argsort(events.known, kind="stable"))

    def take(self, index: np.ndarray | slice) -> Self:
        """Keep some events."""
        return type(self)(*(part[index] for part in vars(self).values()))

    def split(self, time: int) -> tuple[Self, Self]:
        """Return the events that are known at a time, and the later ones."""
        count = np.searchsorted(self.known, time, side="right")
        return self.take(slice(count)), self.take(slice(count, None))

    def joined(self, later: Self) -> Self:
        """Add some later events."""
        pairs = zip(vars(self).values(), vars(later).values(), strict=True)
        return type(self)(*map(np.concatenate, pairs))


class Learner(Protocol):
    """All that an algorithm has learnt. A step gives a new learner and alters none.

    A learner is a frozen dataclass of arrays, numbers, and more such dataclasses. The
    names of its fields are those of the entries of a checkpoint.
    """

    # The matrices that it can give, besides the strength and the edges.
    extra_measures: ClassVar[tuple[str, ...]]
    # Whether it takes every sample as it comes, in the paper's units. Otherwise units
    # do not matter to it, and what stands still is left out.
    literal: ClassVar[bool]
    # The fewest samples that give a graph.
    least_samples: ClassVar[int]

    @classmethod
    def empty(cls, settings: Settings) -> Self:
        """Return the learner before its first sample."""

    def told(self, clock: np.ndarray, events: Events | None) -> Self:
        """Take note of the times of the next step's samples, and of new events."""

    def step(
        self, settings: Settings, data: np.ndarray, ages: np.ndarray, n_threads: int
    ) -> Self:
        """Learn from (channels, times), given each sample's unbroken past."""

    def sizes(self, settings: Settings) -> np.ndarray:
        """Return the number of atoms of each channel."""

    def norms(self, settings: Settings) -> np.ndarray:
        """Return ‖α‖ as [source, target]."""

    def decide(self, settings: Settings, pairs: np.ndarray) -> dict[str, np.ndarray]:
        """Return ``"adjacency"`` and the extra measures, for a mask of ``pairs``."""

    def sources(self, settings: Settings) -> np.ndarray:
        """Return the channel of each feature."""

    def design(
        self, settings: Settings, data: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield rows of features and of targets, for the samples that have all lags."""

    def predict(self, settings: Settings, data: np.ndarray) -> np.ndarray:
        """Predict the last samples of an unbroken stretch: those that have all lags."""

    def diagnostics(self, settings: Settings) -> dict[str, Any]:
        """Return the reach, and under ``"steps"`` what was done to the samples."""

    def complaint(self, settings: Settings, n_samples: int) -> str | None:
        """Say why the graph of a whole recording means nothing, if that is so."""
