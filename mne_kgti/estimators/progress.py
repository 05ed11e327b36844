"""The progress bar."""

import logging
from collections.abc import Iterable
from typing import Any

from mne.utils import logger
from tqdm import tqdm


def progress(items: Iterable[Any] | None, label: str, total: int | None = None) -> tqdm:
    """Show a bar once work has lasted two seconds, unless MNE's log level is quiet."""
    quiet = not logger.isEnabledFor(logging.INFO)
    return tqdm(items, desc=label, total=total, delay=2, leave=False, disable=quiet)
