"""One line that says how far a long call has come.

Work is declared as tasks, which nest. The outermost decides whether anything is shown,
and its start sets the clock, so that many short steps count as one long call. The line
has a bar for the outermost task that counts its steps, and names the innermost.
"""

import logging
import shutil
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import (
    contextmanager,
    nullcontext,
    redirect_stderr,
    redirect_stdout,
    suppress,
)
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import wraps
from operator import length_hint
from time import monotonic
from typing import Any, ParamSpec, TextIO, TypeVar

from mne.utils import logger, use_log_level
from numba.core import event
from tqdm import tqdm

_DELAY, _INTERVAL = 2.0, 0.25  # seconds before the first line, and between lines
_TICK = 0.5  # seconds between looks at the clock during one long step
_BAR = "{desc}: {percentage:3.0f}%|{bar:12}| {n}/{total} [{elapsed}<{remaining}]"

Item = TypeVar("Item")
Arguments = ParamSpec("Arguments")


@dataclass(eq=False)
class Task:
    """A piece of work, of which ``done`` steps out of ``total`` are behind."""

    label: str
    total: int = 0
    done: int = 0
    start: float = field(default_factory=lambda: monotonic())

    def update(self, steps: int = 1) -> None:
        """Count some more steps."""
        self.done += steps
        if line := _line:
            line.draw()

    def __str__(self) -> str:
        """Say the label, and how much is done if that is known."""
        if self.total > 1:
            return f"{self.label} {min(self.done / self.total, 1):.0%}"
        return f"{self.label} {self.done}" if self.done > self.total else self.label


class _Line:
    """The open tasks of one thread, and the line that shows them."""

    def __init__(self, stream: TextIO) -> None:
        self.tasks: list[Task] = []
        self.owner, self.closed = threading.get_ident(), threading.Event()
        self._stream, self._width = stream, 0
        self._due, self._lock = monotonic() + _DELAY, threading.RLock()

    def tick(self) -> None:
        """Keep the clock running while no step ends."""
        while not self.closed.wait(_TICK):
            self.draw()

    def _text(self, tasks: list[Task], now: float) -> str:
        last = tasks[-1]
        bar = next((one for one in tasks if one.total > 1), None)
        if bar is None:
            return f"{last} [{tqdm.format_interval(now - tasks[0].start)}]"
        counts = min(bar.done, bar.total), bar.total, now - bar.start
        text = tqdm.format_meter(*counts, prefix=bar.label, ascii=True, bar_format=_BAR)
        return text if last is bar else f"{text} {last}"

    def _write(self, text: str) -> None:
        with suppress(OSError, ValueError):  # a closed stream must not end the work
            self._stream.write(f"\r{text:{self._width}}" + "\r" * (not text))
            self._stream.flush()
        self._width = len(text)

    def draw(self) -> None:
        """Write the line anew, if it is time to."""
        with self._lock:
            now, tasks = monotonic(), list(self.tasks)
            if now >= self._due and tasks and not self.closed.is_set():
                self._due = now + _INTERVAL
                room = shutil.get_terminal_size().columns - 1
                self._write(self._text(tasks, now)[:room])

    def wipe(self) -> None:
        """Make way for other output."""
        with self._lock:
            self._due = max(self._due, monotonic() + _INTERVAL)
            if self._width:
                self._write("")


_line: _Line | None = None  # there is one terminal, and so one for all threads
_claim = threading.Lock()
_terminal: ContextVar[TextIO | None] = ContextVar("terminal", default=None)


def _wipe(*_: object) -> bool:
    if line := _line:
        line.wipe()
    return True


logger.addFilter(_wipe)


def _open_line() -> _Line | None:
    """Start a line, unless there is one or MNE's log level is quiet."""
    global _line
    if (stream := _terminal.get()) is None:
        stream = sys.stderr if logger.isEnabledFor(logging.INFO) else None
    elif not stream.isatty():
        return None
    with _claim:
        if _line or stream is None:
            return None
        _line = _Line(stream)
    threading.Thread(target=_line.tick, daemon=True).start()
    return _line


def end_line() -> None:
    """Show no more of the call that this thread is in."""
    if (line := _line) and line.owner == threading.get_ident():
        line.closed.set()
        line.wipe()


@contextmanager
def task(label: str, total: int = 0) -> Iterator[Task]:
    """Declare the work of a ``with`` block, of ``total`` steps if that is known."""
    global _line
    own, opened = Task(label, total), _open_line()
    line = _line
    if line is None or line.owner != threading.get_ident():
        yield own
        return
    try:
        line.tasks.append(own)
        line.draw()
        yield own
    finally:
        line.tasks.remove(own)
        if opened:
            end_line()
            _line = None


def progress(
    items: Iterable[Item], label: str, total: int | None = None
) -> Iterator[Item]:
    """Go through ``items`` as a task."""
    with task(label, length_hint(items) if total is None else total) as own:
        for item in items:
            yield item
            own.update()


def shown_as(
    label: str,
) -> Callable[[Callable[Arguments, Item]], Callable[Arguments, Item]]:
    """Make each call of a function a task, at the log level that ``verbose`` gives."""

    def decorate(function: Callable[Arguments, Item]) -> Callable[Arguments, Item]:
        @wraps(function)
        def shown(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Item:
            level = kwargs.get("verbose")
            with nullcontext() if level is None else use_log_level(level), task(label):
                return function(*args, **kwargs)

        return shown

    return decorate


class _Wiping:
    """A stream that wipes the line before it is written to."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        _wipe()
        return self._stream.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


@contextmanager
def command_task(label: str) -> Iterator[None]:
    """Show a command's work if a terminal is attached, whatever MNE's log level."""
    token = _terminal.set(sys.stderr)
    out: Any = _Wiping(sys.stdout)
    errors: Any = _Wiping(sys.stderr)
    try:
        with redirect_stdout(out), redirect_stderr(errors), task(label):
            yield
    finally:
        _terminal.reset(token)


class _Compiling(event.Listener):
    """Says once why the first fit after an install is slow."""

    told = False

    def on_start(self, started: event.Event) -> None:
        module = started.data["dispatcher"].py_func.__module__
        if not self.told and module.startswith("mne_kgti"):
            self.told = True
            logger.info("Compiling mne-kgti's inner loops, which is needed only once.")

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _Compiling())
