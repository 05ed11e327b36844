"""The progress bar."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from mne.utils import logger
from tqdm import tqdm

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
