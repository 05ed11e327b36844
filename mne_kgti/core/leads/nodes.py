"""What each node sends and receives, tested over all nodes at once."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..resources import Watch, thread_map, unwatched
from .pairs import Blocks, Turns, exchanged_leads, reversed_leads

# A block is at least a reach long. More blocks than this cost time, and only let the
# strongest pairs outweigh the rest.
MAX_BLOCKS = 64
# Six blocks can be reversed in 64 ways: the fewest that leave room for p ≤ 0.05.
FEWEST_BLOCKS = 6


class Leads(NamedTuple):
    """Sent, received and their sum, and their corrected p-values; each (3, n_nodes)."""

    values: np.ndarray
    pvalues: np.ndarray


def _with_sum(sides: np.ndarray) -> np.ndarray:
    return np.concatenate([sides, sides.sum(axis=0, keepdims=True)])


def corrected_pvalues(draws: np.ndarray) -> np.ndarray:
    """Return the share of the draws whose largest value reaches each observed one.

    Parameters
    ----------
    draws : ndarray, shape (n_kinds, n_draws, n_nodes)
        The first draw is the observed one. Each kind is scaled by its spread.

    Returns
    -------
    ndarray, shape (n_kinds, n_nodes)
        P-values that are corrected over kinds and nodes together.

    References
    ----------
    Nichols TE, Holmes AP (2002). Hum Brain Mapp 15:1.
    """
    # The median, since the observed draw may be far from all the others.
    spread = np.median(np.abs(draws), axis=(1, 2), keepdims=True)
    scaled = draws / np.where(spread > 0, spread, 1)
    return (scaled.max(axis=(0, 2))[:, None, None] >= scaled[:, 0] - 1e-5).mean(axis=0)


def node_leads(
    stretches: Iterable[Sequence[np.ndarray]],
    n_lags: int,
    n_draws: int,
    rng: np.random.Generator,
    n_threads: int = 1,
    watch: Watch = unwatched,
) -> Leads:
    """Sum the leads of each node over the others, and of the others over it.

    The sum over n nodes and m stretches is divided by √(6 L (n − 1) m), about its
    standard deviation for independent noise. It must stand out under two
    rearrangements, and gets the larger p-value. Reversing time in blocks keeps mixing,
    spikes and shared bursts. Turning the channels apart in time keeps rhythms, which
    outlast a block.

    Parameters
    ----------
    stretches : iterable of list of ndarray, shape (n_nodes, 2, n_samples)
        Each holds the features of :func:`~mne_kgti.core.leads.whitening.white_features`
        and, optionally, those of a baseline whose leads are subtracted. The difference
        must then also stand out when blocks are exchanged between the two.
    n_lags : int
        The reach L, in samples.
    n_draws : int
        The number of rearrangements of each kind, the observed one included.
    rng : numpy.random.Generator
        Draws the rearrangements. The values do not depend on it.
    n_threads : int
        The threads to use. The result does not depend on them.
    watch : callable
        Shows progress; see ``Watch`` in :mod:`~mne_kgti.core.resources`.

    Returns
    -------
    Leads
        The values and their p-values.
    """
    sides: Any = 0.0
    count = 0
    for features in stretches:
        sides += _rearranged(features, n_lags, n_draws, rng, n_threads, watch)
        count += 1
    sides /= np.sqrt(6 * n_lags * (sides.shape[-1] - 1) * count)
    pvalues = np.max([corrected_pvalues(_with_sum(kind)) for kind in sides], axis=0)
    return Leads(_with_sum(sides[-1, :, 0]), pvalues)


def _rearranged(
    features: Sequence[np.ndarray],
    n_lags: int,
    n_draws: int,
    rng: np.random.Generator,
    n_threads: int,
    watch: Watch,
) -> np.ndarray:
    """Return what is sent and received, as (n_tests, 2, n_draws, n_nodes)."""
    size = min(own.shape[-1] for own in features)
    white, *baseline = (own[..., :size] for own in features)
    n_nodes, count = len(white), min(size // n_lags, MAX_BLOCKS)
    blocks, turns = Blocks(white, n_lags, count), Turns(white, n_lags, count)
    others = Blocks(baseline[0], n_lags, count) if baseline else None
    signs = rng.choice(np.array([-1, 1], np.float32), (n_draws, count))
    places = rng.integers(turns.n_turns, size=(n_draws, n_nodes))
    signs[0], places[0] = 1, 0

    def rearrange(source: int) -> np.ndarray:
        sums = blocks.sums(source)
        apart = (places - places[:, [source]]) % turns.n_turns
        # Two channels that a draw leaves within reach are sent to the far side.
        near = np.minimum(apart, turns.n_turns - apart)[1:] < 2
        apart[1:] = (apart[1:] + near * (turns.n_turns // 2)) % turns.n_turns
        found = [
            reversed_leads(sums, signs),
            np.take_along_axis(turns.leads(source), apart, axis=0),
        ]
        found[1][0] = found[0][0]  # both tests judge the same observed value
        if others is not None:
            found.append(exchanged_leads(sums, others.sums(source), signs))
        leads = np.array(found)
        leads[..., source] = 0
        return leads

    sides = np.zeros((2 + (others is not None), 2, n_draws, n_nodes))
    rearranged = thread_map(rearrange, range(n_nodes), n_threads)
    for source, leads in enumerate(watch(rearranged, "Nodes", n_nodes)):
        sides[:, 0, :, source] = leads.sum(axis=-1)
        sides[:, 1] += leads
    return sides
