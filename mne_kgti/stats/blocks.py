"""Blocks of trials, which stand for subjects in a test within one recording."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import hadamard

from ..recording.cutting import join, pool
from ..recording.recording import Recording

N_BLOCKS, FEWEST_BLOCKS = 16, 8
LONG_BLOCK = 3000  # samples from which a block fitted alone loses little power


class Replicates(NamedTuple):
    """Parts to fit, and the (n_blocks, n_parts) weights that give each block's value.

    Without weights, each part is a block.
    """

    parts: list[Recording]
    weights: np.ndarray | None


def needs_halves(n_trials: int, n_samples: float) -> bool:
    """Tell whether blocks of these trials would be too short to fit alone."""
    short = n_samples < LONG_BLOCK * min(n_trials, N_BLOCKS)
    return short and n_trials >= FEWEST_BLOCKS


def replicate(trials: list[Recording], halves: bool, scale: float = 1.0) -> Replicates:
    """Pool consecutive trials into blocks, ``scale`` times as many as usual.

    A short block alone shows little but noise. With ``halves``, the blocks are instead
    dealt to two halves in every way of a Hadamard matrix (balanced repeated
    replication). For a statistic that is a mean over blocks, the weights then give
    back each block's own value exactly.
    """
    if not halves:
        return Replicates(pool(trials, min(len(trials), round(N_BLOCKS * scale))), None)
    count = N_BLOCKS if len(trials) >= N_BLOCKS else FEWEST_BLOCKS
    blocks, signs = pool(trials, count), hadamard(count)[1:]
    signs = np.vstack([signs, -signs])
    parts = [join([blocks[i] for i in np.flatnonzero(row > 0)]) for row in signs]
    return Replicates(parts, 1 / len(signs) + signs.T / 2)
