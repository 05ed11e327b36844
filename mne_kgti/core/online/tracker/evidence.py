"""Which of the tracker's coefficients are edges: a test that runs with the update."""

import numpy as np
from scipy import special

from ...jit import compiled_fast
from ...significance import discoveries
from .basis import inverse
from .guard import Guard

ALPHA = 0.025  # the false discovery rate in each of two families of pairs
STRONG = 3.0  # chance alone does not raise ‖α‖² to this many times its noise
STALE = 0.25  # a link has gone if new samples bear out less of it than this
RECENT = 3  # "new" is this many times shorter than the memory

# The tallies that are kept of each pair: ‖α‖²; what that would be if the updates were
# independent noise; how far recent updates took α back; how far they would have, were
# the link gone.
POWER, NOISE, RETREAT, FULL_RETREAT = range(4)


@compiled_fast
def apply_change(
    alpha: np.ndarray,
    change: np.ndarray,
    rates: np.ndarray,
    before: np.ndarray,
    after: np.ndarray,
) -> None:
    """Turn ``change`` into the new α, and fill the tallies ``after`` it.

    ``rates`` is the share of its error that each target's α loses in this update.
    """
    n, width, _ = alpha.shape
    sums = np.empty((3, n), np.float32)
    power, size, along = sums[0], sums[1], sums[2]
    for s in range(n):
        sums.fill(0)
        for f in range(width):
            old, new = alpha[s, f], change[s, f]
            for t in range(n):
                size[t] += new[t] * new[t]
                along[t] += new[t] * old[t]
            for t in range(n):
                new[t] += old[t]
                power[t] += new[t] * new[t]
        for t in range(n):
            kept = 1 - rates[t]
            fading = kept**RECENT
            after[POWER, s, t] = power[t]
            after[NOISE, s, t] = kept * kept * before[NOISE, s, t] + size[t]
            after[RETREAT, s, t] = fading * before[RETREAT, s, t] - along[t]
            full = rates[t] * before[POWER, s, t]
            after[FULL_RETREAT, s, t] = fading * before[FULL_RETREAT, s, t] + full


def find_edges(
    tallies: np.ndarray, ranks: np.ndarray, guard: Guard, pairs: np.ndarray
) -> np.ndarray:
    """Return the ``pairs`` whose coefficients stand out, and which pass the guard.

    ``ranks`` holds each source's degrees of freedom.
    """
    ratio = tallies[POWER] * inverse(tallies[NOISE])
    dof = ranks[:, None].clip(1)
    likely = pairs & (ratio > special.chdtri(dof, ALPHA) / dof)
    likely &= tallies[RETREAT] < (1 - STALE) * tallies[FULL_RETREAT]
    sources = np.nonzero(likely)[0]
    own = special.chdtrc(dof[sources, 0], dof[sources, 0] * ratio[likely])
    leakage, both = np.ones((2, *ratio.shape))
    leakage[likely] = guard.pvalues(likely)
    both[likely] = np.maximum(own, leakage[likely])
    # For a strong pair only leakage is in doubt, so only such pairs count as tests.
    strong = likely & (ratio > STRONG)
    share = max(strong.sum(), 1) / (ratio.size - len(ratio))
    return discoveries(both, ALPHA) | discoveries(
        np.where(strong, leakage * share, 1), ALPHA
    )
