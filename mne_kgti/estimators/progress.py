"""The progress bar."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from mne.utils import logger
from numba.core import event
from tqdm import tqdm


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

_ON_TERMINAL = ContextVar("on_terminal", default=False)


@contextmanager
def bars_on_terminal() -> Iterator[None]:
    """Show bars wherever a terminal is attached, whatever MNE's log level."""
    token = _ON_TERMINAL.set(True)
    try:
        yield
    finally:
        _ON_TERMINAL.reset(token)


def progress(items: Iterable[Any] | None, label: str, total: int | None = None) -> tqdm:
    """Show a bar once work has lasted two seconds, unless MNE's log level is quiet."""
    quiet = None if _ON_TERMINAL.get() else not logger.isEnabledFor(logging.INFO)
    return tqdm(items, desc=label, total=total, delay=2, leave=False, disable=quiet)
