"""Sources of chunks: an LSL stream, a recording to replay, or any iterable."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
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
    """Tell an mne-lsl stream, or the name of one, from a recording."""
    return isinstance(inst, str) or hasattr(inst, "add_callback")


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
    """Find lost samples from time stamps that may jitter."""

    def __init__(self, sfreq: float) -> None:
        self._sfreq, self._last, self._jitter = sfreq, np.nan, 0.0

    def before(self, stamps: np.ndarray) -> np.ndarray:
        """Return how many samples were lost before each of these."""
        late = np.nan_to_num(np.diff(stamps, prepend=self._last) * self._sfreq - 1)
        self._last = stamps[-1]
        # Losses only make samples late, so early ones show the jitter. A clock that
        # runs back by over 0.1 s has been reset, which is a break of unknown length.
        reset = late < -max(2, 0.1 * self._sfreq)
        self._jitter = max(self._jitter, -late[~reset].min(initial=0))
        return np.where(late > 0.5 + 3 * self._jitter, np.rint(late), reset).astype(int)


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
            self._template = as_recording(raw, picks=picks)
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

    def __iter__(self) -> Iterator[Recording]:
        """Yield the samples as they come, until the source falls silent."""
        sfreq, gaps = self.info["sfreq"], Gaps(self.info["sfreq"])
        index = [self.info["ch_names"].index(name) for name in self._template.names]
        units = np.array([[10.0 ** self.info["chs"][i]["unit_mul"]] for i in index])
        while queue := self._wait():
            data, stamps = map(np.concatenate, zip(*queue, strict=True))
            data, lost = data.T[index] * units, gaps.before(stamps)
            if lost.any():
                warn(
                    f"About {lost.sum() / sfreq:.3g} s of samples were lost: the "
                    "source dropped them, or they were not taken in time. No lag spans "
                    "the gap.",
                    module="mne_kgti",
                )
            starts = np.union1d(0, np.flatnonzero(lost))
            for start, part in zip(
                starts, np.split(data, starts[1:], axis=1), strict=True
            ):
                if lost[start]:
                    yield self._recording(None, int(lost[start]))
                yield self._recording(part, part.shape[1])
        self.ending = f"The source was lost: no samples came for {self._timeout:g} s."
        warn(self.ending, module="mne_kgti")

    def close(self) -> None:
        """Stop listening, and disconnect a stream that was opened by name."""
        with suppress(RuntimeError, ValueError):  # it may be disconnected already
            if self._owned:
                self._stream.disconnect()
            else:
                self._stream.callbacks.remove(self._receive)
