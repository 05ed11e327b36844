"""Say so when there are more nodes than independent signals."""

import numpy as np
from mne.utils import warn

from ..core.sources.leakage import rank_of
from ..recording.recording import Step
from .steps import describe


def check_rank(sample: np.ndarray) -> list[Step]:
    """Warn of signals that are made of one another, and return the step to record."""
    n, n_times = sample.shape
    # A reference takes one dimension, and too few samples take any number.
    if n_times < 2 * n or (rank := rank_of(sample)) >= n - 1:
        return []
    step = dict(step="rank", n_channels=n, rank=rank)
    warn(
        f'{describe(step)} Rank pairs by measure="flow", or pass the sensors and their '
        "forward model to kernel_connectivity_sources(), which locates links first.",
        module="mne_kgti",
    )
    return [step]
