"""Sources of chunks: an LSL stream, a recording to replay, or any iterable."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import pairwise
from threading import Lock
from typing import Any

import mne
import numpy as np
from mne.utils import warn

from .feed import marked_bad
from .inputs import as_recording
from .recording import Recording, Span
from .spans import scan

BACKLOG_SECONDS = 60.0  # a consumer that falls this far behind skips to the present
CATCH_UP_SECONDS = 1.0  # within which a source that was only held up is on time again
POLL_SECONDS = 0.05


class Chunks:
    """Successive recordings from one recording, or from an iterable of chunks.

    Attributes
    ----------
    ending : str
        Why the chunks ran out, once they have.
    """

    ending = "The source ended."

    def __init__(
        self, inst: Any, picks: Any, sfreq: float | None, names: Sequence[str] | None
    ) -> None:
        whole = isinstance(
            inst, mne.io.BaseRaw | mne.BaseEpochs | np.ndarray | Recording
        )
        if not whole and (isinstance(inst, dict) or not hasattr(inst, "__iter__")):
            raise TypeError(
                "inst must be an mne-lsl stream or its name, Raw, Epochs, an array, or "
                f"an iterable of chunks; got {type(inst).__name__}."
            )
        self._parts = [inst] if whole else inst
        self._options: dict[str, Any] = dict(picks=picks, sfreq=sfreq, names=names)

    def __iter__(self) -> Iterator[Recording]:
        """Unpack each chunk as it comes."""
        return (as_recording(part, **self._options) for part in self._parts)

    def close(self) -> None:
        """Let go of the source."""


def is_live(inst: Any) -> bool:
    """Tell an mne-lsl stream, or the name of one, from a recording or its file."""
    if isinstance(inst, str):
        return not os.path.isfile(os.path.expanduser(inst))
    return hasattr(inst, "add_callback")


def connect(name: str, timeout: float) -> Any:
    """Return a connected ``StreamLSL``."""
    try:
        from mne_lsl.stream import StreamLSL
    except ImportError as error:
        raise ImportError("LSL streams need mne-lsl: pip install mne-lsl.") from error
    try:
        return StreamLSL(10, name=name).connect(0.01, timeout=timeout)
    except (RuntimeError, TimeoutError) as error:
        raise ConnectionError(
            f"Cannot connect to one LSL stream named {name!r}: {error} Check the name, "
            "and that its source is running."
        ) from error


class Gaps:
    """Find lost samples from time stamps that may jitter.

    A sample that was merely stamped late is followed by early ones. After a loss, all
    the rest stay late. So a late stamp is judged only once those after it have come.
    """

    def __init__(self, sfreq: float) -> None:
        self._sfreq, self._last, self._jitter = sfreq, np.nan, 0.0
        self._late = np.zeros(0)  # by how many samples each waiting stamp was late

    def before(self, stamps: np.ndarray, final: bool = False) -> np.ndarray:
        """Return how many samples were lost before each one that can now be judged.

        The others wait for the next call, unless this one is ``final``.
        """
        steps = np.diff(stamps, prepend=self._last) * self._sfreq
        late = np.append(self._late, np.nan_to_num(steps - 1))
        self._last = np.append(self._last, stamps)[-1]
        horizon = max(2, round(CATCH_UP_SECONDS * self._sfreq))
        # A clock that runs far back has been reset, which is a break of unknown length.
        lost = (late < -horizon).astype(int)
        steady = np.where(lost, 0, late)
        self._jitter = max(self._jitter, -steady.min(initial=0))
        margin, n_judged = 0.5 + 3 * self._jitter, len(late)
        for i in np.flatnonzero(late > margin).tolist():
            if (lasting := steady[i : i + horizon].cumsum().min()) <= margin:
                continue
            if i + horizon > len(late) and not final:
                n_judged = i
                break
            lost[i] = round(lasting)
        self._late = late[n_judged:]
        return lost[:n_judged]


class LiveChunks:
    """Every sample of an mne-lsl stream from now on, with its gaps left open."""

    ending = ""

    def __init__(self, inst: Any, picks: Any, timeout: float) -> None:
        self._owned = isinstance(inst, str)
        self._stream = connect(inst, timeout) if self._owned else inst
        if not self._stream.connected:
            raise ValueError(
                "The stream is not connected: call stream.connect() first."
            )
        self.info, self._timeout = self._stream.info.copy(), timeout
        self._lock, self._waiting = Lock(), 0
        self._queue: list[tuple[np.ndarray, np.ndarray]] = []
        try:
            if not self.info["sfreq"] > 0:
                raise ValueError(
                    "The stream has no regular sampling rate. Choose one of signals, "
                    "not of markers."
                )
            probe = np.zeros((self.info["nchan"], 1))
            raw = mne.io.RawArray(probe, self.info, verbose="error")
            self._template = replace(as_recording(raw, picks=picks), inst=None)
        except BaseException:
            self.close()
            raise
        self._stream.add_callback(self._receive)

    def _receive(
        self, data: np.ndarray, stamps: np.ndarray, info: mne.Info
    ) -> tuple[np.ndarray, np.ndarray]:
        """Queue what mne-lsl's own thread has acquired."""
        with self._lock:
            if self._waiting > BACKLOG_SECONDS * self.info["sfreq"]:
                self._queue, self._waiting = [], 0
            self._queue.append((data.copy(), stamps.copy()))
            self._waiting += len(stamps)
        return data, stamps

    def _wait(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """Return all that has come in; nothing if the source is silent for too long."""
        deadline = time.monotonic() + self._timeout
        while True:
            with suppress(RuntimeError):  # raised unless acquisition is manual
                self._stream.acquire()
            with self._lock:
                queue, self._queue, self._waiting = self._queue, [], 0
            if queue or time.monotonic() > deadline:
                return queue
            time.sleep(POLL_SECONDS)

    def _recording(self, data: np.ndarray | None, size: int) -> Recording:
        """Wrap samples, or with None a gap."""
        blank = replace(
            self._template, spans=(), lengths=(size,), marked=marked_bad(self._template)
        )
        if data is None:
            return blank
        return scan(
            replace(
                blank,
                spans=(Span(0, 0, size),),
                read=lambda span: data[:, span.start : span.stop],
            )
        )

    def _with_gaps(self, data: np.ndarray, lost: np.ndarray) -> Iterator[Recording]:
        """Yield the samples, with a gap before each that follows ``lost`` ones."""
        if lost.any():
            warn(
                f"About {lost.sum() / self.info['sfreq']:.3g} s of samples were lost: "
                "the source dropped them, or they were not taken in time. No lag spans "
                "the gap.",
                module="mne_kgti",
            )
        for start, stop in pairwise(np.union1d([0, len(lost)], np.flatnonzero(lost))):
            if lost[start]:
                yield self._recording(None, int(lost[start]))
            yield self._recording(data[:, start:stop], int(stop - start))

    def __iter__(self) -> Iterator[Recording]:
        """Yield the samples as they come, until the source falls silent."""
        gaps = Gaps(self.info["sfreq"])
        index = [self.info["ch_names"].index(name) for name in self._template.names]
        units = np.array([[10.0 ** self.info["chs"][i]["unit_mul"]] for i in index])
        waiting = np.zeros((len(index), 0))
        while queue := self._wait():
            data, stamps = map(np.concatenate, zip(*queue, strict=True))
            data, lost = (
                np.hstack([waiting, data.T[index] * units]),
                gaps.before(stamps),
            )
            waiting = data[:, len(lost) :]
            yield from self._with_gaps(data, lost)
        yield from self._with_gaps(waiting, gaps.before(np.zeros(0), final=True))
        self.ending = f"The source was lost: no samples came for {self._timeout:g} s."
        warn(self.ending, module="mne_kgti")

    def close(self) -> None:
        """Stop listening, and disconnect a stream that was opened by name."""
        with suppress(RuntimeError, ValueError):  # it may be disconnected already
            if self._owned:
                self._stream.disconnect()
            else:
                self._stream.callbacks.remove(self._receive)
