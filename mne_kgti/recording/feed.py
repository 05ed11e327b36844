"""Join successive chunks into one signal, and keep track of where it breaks."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import mne
import numpy as np

from ..core.online.learner import Events, patience
from ..core.prepare.dropouts import runs, standstill
from .events import Ending, stream_events
from .recording import Recording

PIECE = 4096  # samples handed on at a time
# A stream cannot look ahead to see how long a standstill lasts, so it skips from the
# fourth equal sample, and from the first zero.
_HELD, _ZEROS = 4, 1


class Piece(NamedTuple):
    """Clean samples, (channels, times).

    ``ages`` counts the samples of each one's unbroken past, and ``clock`` all that came
    before it, clean or not.
    """

    data: np.ndarray
    ages: np.ndarray
    clock: np.ndarray


def marked_bad(recording: Recording) -> np.ndarray:
    """Return the mask of the channels in ``info["bads"]``."""
    bads = set(recording.info["bads"]) if recording.info is not None else set()
    return np.array([name in bads for name in recording.names])


def paper_scales(recording: Recording) -> np.ndarray:
    """Return what takes each channel to µV, fT or fT/cm; 1 if it has no such unit."""
    if recording.info is None:
        return np.ones(len(recording.names))
    fiff = mne.io.constants.FIFF
    factors = {fiff.FIFF_UNIT_V: 1e6, fiff.FIFF_UNIT_T: 1e15, fiff.FIFF_UNIT_T_M: 1e13}
    units = {channel["ch_name"]: channel["unit"] for channel in recording.info["chs"]}
    return np.array([factors.get(units[name], 1.0) for name in recording.names])


def _gathered(pieces: Iterable[Piece]) -> Iterator[Piece]:
    """Join short pieces, so that many small epochs cost no more than one long one."""
    held: list[Piece] = []
    size = 0
    for piece in pieces:
        held.append(piece)
        size += len(piece.ages)
        if size >= PIECE:
            yield _joined(held)
            held, size = [], 0
    if held:
        yield _joined(held)


def _joined(pieces: Sequence[Piece]) -> Piece:
    if len(pieces) == 1:
        return pieces[0]
    return Piece(*(np.concatenate(part, axis=-1) for part in zip(*pieces, strict=True)))


@dataclass(eq=False)
class Feed:
    """What is known of a signal from its chunks so far.

    Its arrays are replaced, never written to, so a shallow copy is a backup.

    Attributes
    ----------
    used : ndarray of bool
        The channels that were not marked bad in the first chunk. The other arrays,
        and the pieces, hold only these.
    last : ndarray
        The latest sample; NaN before the first.
    varied : ndarray of bool
        Whether a channel has ever changed within an unbroken stretch.
    still, missing : ndarray of int
        For how many samples a channel has now been constant, and NaN.
    previous : ndarray | None
        The latest sample, even if it was skipped. None if padding is to be kept.
    repeats : int
        How often in a row it has been repeated.
    age, clock : int
        Those of the next sample; see :class:`Piece`.
    n_samples, n_stretches, n_epochs : int
        The counts of clean samples, of their unbroken stretches, and of epochs.
    ending : Ending | None
        The marks that may go on into the next chunk.
    """

    used: np.ndarray
    last: np.ndarray
    varied: np.ndarray
    still: np.ndarray
    missing: np.ndarray
    previous: np.ndarray | None = None
    repeats: int = 0
    age: int = 0
    clock: int = 0
    n_samples: int = 0
    n_stretches: int = 0
    n_epochs: int = 0
    ending: Ending | None = None

    @classmethod
    def start(cls, used: np.ndarray, skip_padding: bool) -> Self:
        """Return the feed before its first chunk."""
        n = used.sum()
        counts = np.zeros((2, n), int)
        nothing = np.full(n, np.nan)
        previous = nothing if skip_padding else None
        return cls(used, nothing, np.zeros(n, bool), counts[0], counts[1], previous)

    def stalled(self, sfreq: float | None) -> np.ndarray:
        """Return the mask of the channels that have now been constant for long."""
        return self.still >= patience(sfreq)

    def dropped_out(self, sfreq: float | None) -> np.ndarray:
        """Return the mask of the channels that had a signal, but have long had none."""
        return self.varied & (np.maximum(self.still, self.missing) >= patience(sfreq))

    def events(self, recording: Recording) -> Events | None:
        """Return the events of the chunk whose pieces come next."""
        before = self.ending or Ending()
        events, self.ending = stream_events(recording, self.clock, before)
        return events

    def pieces(self, recording: Recording, strides: Sequence[int]) -> Iterator[Piece]:
        """Yield a chunk's clean samples, pausing at each multiple of ``strides``."""
        end = self.clock + sum(recording.lengths)
        self.n_epochs += 0 if recording.continuous else len(recording.epochs)
        for whole in _gathered(self._stretches(recording)):
            start = 0
            while start < len(whole.ages):
                size = min([PIECE, *(n - self.n_samples % n for n in strides)])
                piece = Piece(*(part[..., start : start + size] for part in whole))
                self._count(piece)
                yield piece
                start += size
        if self.clock < end or not recording.continuous:
            self.age, self.clock = 0, end

    def _count(self, piece: Piece) -> None:
        data, ages, clock = piece
        changed = np.empty(data.shape, bool)
        np.not_equal(data[:, 1:], data[:, :-1], out=changed[:, 1:])
        changed[:, 0] = data[:, 0] != self.last
        changed[:, ages == 0] = False
        moved = changed.any(axis=1)
        since = np.where(changed[:, -1], 0, self.still + len(ages))
        for channel in np.flatnonzero(moved & ~changed[:, -1]):
            since[channel] = changed[channel, ::-1].argmax()
        self.varied, self.still, self.last = (
            self.varied | moved,
            since,
            data[:, -1].copy(),
        )
        self.age, self.clock = int(ages[-1]) + 1, int(clock[-1]) + 1
        self.n_samples += len(ages)
        self.n_stretches += int((ages == 0).sum())

    def _stretches(self, recording: Recording) -> Iterator[Piece]:
        origins = self.clock + np.cumsum([0, *recording.lengths])
        age = self.age if recording.continuous else 0
        for span in recording.spans:
            clock = origins[span.epoch] + span.start
            age = age if clock == origins[0] else 0
            for block in recording.blocks(span):
                size = block.shape[1]
                data = self._held(
                    recording, block if self.used.all() else block[self.used]
                )
                stop = 0
                for start, stop in self._live(data, clock):
                    steps, age = np.arange(stop - start), 0 if start else age
                    yield Piece(data[:, start:stop], age + steps, clock + start + steps)
                    age += len(steps)
                age, clock = age if stop == size else 0, clock + size

    def _live(self, data: np.ndarray, clock: int) -> list[list[int]]:
        """Return the runs of a block in which the source is neither frozen nor zero."""
        if np.isnan(data[:, 0]).any():
            return []
        if self.previous is None:
            return [[0, data.shape[1]]]
        joined = np.hstack([self.previous[:, None], data])
        frozen, held = standstill(joined, _HELD, _ZEROS, clock - 1, self.repeats)
        self.previous, self.repeats = data[:, -1].copy(), int(held[-1]) - 1
        return runs(~frozen[1:]).tolist()

    def _held(self, recording: Recording, data: np.ndarray) -> np.ndarray:
        """Hold constant the channels that are out, so that the others can go on.

        The only NaN left in a span are channels that are NaN throughout the chunk.
        """
        absent = np.isnan(data[:, 0])
        gone = (self.missing >= patience(recording.sfreq)) | ~self.varied
        if absent.all():  # a gap says nothing of any one channel
            return data
        self.missing = np.where(absent, self.missing + data.shape[1], 0)
        if not recording.marked[self.used].any():
            return data
        out = (absent & gone) | marked_bad(recording)[self.used]
        return np.where(out[:, None], np.nan_to_num(self.last)[:, None], data)
