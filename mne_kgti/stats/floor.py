"""The floor of a group effect: what imperfect measurement of other effects can make.

One link that changes also changes what leaks from it to its neighbours, what passes
along paths through it, and its echo. So an effect is tested against a floor, as the
strength of one recording is (:mod:`mne_kgti.core.edges`).
"""

from collections.abc import Mapping

import numpy as np

from ..core.edges import PATH, SHARING, floor_of, share_above
from .design import Contrast, Design
from .permutation import describe
from .sample import Sample

SENTENCE = (
    "An effect was tested against its floor: what imperfect measurement of the other "
    "effects could make at that pair."
)


def _own_floors(
    cells: Mapping[str, Sample], contrast: Contrast, design: Design, rises: np.ndarray
) -> np.ndarray:
    """Return how far the units' own floors move with their strength, at the least."""
    floors = contrast([cell.units(cell.floor) for cell in cells.values()])
    effect = describe(floors.reshape(len(floors), -1), design)
    return np.fmax(np.where(rises, effect.low, -effect.high), 0)


def _floor_of_effects(links: np.ndarray, mixing: np.ndarray) -> np.ndarray:
    """Return what the (n, n) effects ``links`` can make at each pair.

    Two sources that share a signal are in part one parent, whose two targets then
    predict each other. An average reference takes that signal out of every node, so
    that no fit can condition on it. It adds a path to each effect s → t:

        PATH · max min(S[a, s], S[b, t]) · min(1, m[a, b] / SHARING), over a and b.
    """
    floor = floor_of(links, mixing).total
    firm, shared = links * (links > floor), np.minimum(mixing / SHARING, 1)
    for s, t in np.argwhere(links):
        a, b = np.flatnonzero(firm[:, s]), np.flatnonzero(firm[:, t])
        a, b = a[a != t, None], b[b != s]
        legs = np.minimum(firm[a, s], firm[b, t]) * shared[a, b]
        floor[s, t] += PATH * legs.max(initial=0)
    return floor


def shares_above_floor(
    cells: Mapping[str, Sample],
    contrast: Contrast,
    design: Design,
    effect: np.ndarray,
    clear: np.ndarray,
) -> np.ndarray:
    """Return the share of each effect on strength that is above its floor.

    The floor is the larger of two. One is what the clear effects make, with the mean
    mixing. The other is the effect on the floors of the recordings themselves, at the
    near end of its 95% interval. It also knows of paths through links that do not
    change.

    Parameters
    ----------
    cells, contrast, design
        The study.
    effect : ndarray, shape (n_columns,)
        The estimated effect on each pair, band and time.
    clear : ndarray of bool, shape (n_columns,)
        The effects that are beyond doubt.

    Returns
    -------
    ndarray, shape (n_columns,)
        What the z of each effect is multiplied by, from 0 to 1.
    """
    first = next(iter(cells.values()))
    size, n = np.abs(np.nan_to_num(effect)), len(first.names)
    links, mixing = (size * clear).reshape(n, n, -1), first.mixing.reshape(n, n, -1)
    floor = np.zeros_like(links)
    for layer in np.flatnonzero(links.any(axis=(0, 1))):
        floor[..., layer] = _floor_of_effects(links[..., layer], mixing[..., layer])
    own = _own_floors(cells, contrast, design, effect > 0)
    return share_above(size, np.maximum(floor.ravel(), own))
