"""From the scores of the targets to the evidence for each pair of nodes."""

from functools import lru_cache

import numpy as np
from scipy import special

from .products import PRODUCT_HUBS
from .scores import Scores
from .selection import Search


@lru_cache(maxsize=8)
def _members(nodes: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Return the channels in the order of their nodes, and where each node begins."""
    node_of = np.array(nodes)
    order = np.argsort(node_of, kind="stable")[np.count_nonzero(node_of < 0) :]
    return order, np.flatnonzero(np.diff(node_of[order], prepend=-1))


def by_node(values: np.ndarray, nodes: np.ndarray, reduce: np.ufunc) -> np.ndarray:
    """Reduce the last axis over each node's channels. Other channels are left out."""
    order, firsts = _members(tuple(nodes.tolist()))
    values = values[..., order]
    return (
        reduce.reduceat(values, firsts, axis=-1) if len(firsts) < len(order) else values
    )


def merge_pairs(
    matrix: np.ndarray, nodes: np.ndarray, reduce: np.ufunc = np.add
) -> np.ndarray:
    """Reduce the last two axes from pairs of channels to pairs of nodes."""
    return by_node(by_node(matrix, nodes, reduce).mT, nodes, reduce).mT


def weigh(
    scores: Scores, search: Search, n_rows: int, redundancy: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the strength, its linear part and the conditional p-value of each pair.

    A source's gain is the log ratio of the target's residual sum of squares without it
    and with all its features at every lag in reach,

        g = log(1 + lost) − Σ_features log(1 − added).

    Each of its L columns a feature gains 1 / ν by chance, where ν is the residual
    degrees of freedom less L / 2. The strength is g less that: Geweke's measure, net
    of chance.

    Three tests are made, and the smallest p-value is tripled. Two take ν g to be
    chi-square, for the linear lags and for all. The third suits a link of few terms:
    it takes those in the model, or else the best single one, and multiplies their
    p-value by the number of ways to choose as many.

    Parameters
    ----------
    scores : Scores
        The fits of the targets.
    search : Search
        What was searched.
    n_rows : int
        The samples that were predicted.
    redundancy : float
        The number of samples for each independent one.

    Returns
    -------
    strength, linear, pvalue : ndarray, shape (n_nodes, n_nodes)
        [source, target]. A node of several channels adds up their strengths as a
        target, and takes the smallest of their p-values times their number.

    References
    ----------
    Geweke J (1984). J Am Stat Assoc 79:907.
    """
    nodes, n_lags, n_targets = search.nodes, search.n_lags, len(scores.rss)
    members = np.bincount(nodes[nodes >= 0])
    shape = (n_targets, -1, len(nodes))
    added = -np.log1p(-scores.added.clip(0, 1 - 1e-9).reshape(shape))
    added = by_node(added, nodes, np.add)
    single = by_node(scores.single.reshape(shape).max(axis=1), nodes, np.maximum)
    lost, n_features = np.log1p(scores.lost), added.shape[1]
    n_columns, n_products = np.moveaxis(scores.counts, 2, 0)
    dof = (n_rows - scores.size)[:, None]
    scale, width = dof - n_lags / 2, n_lags * members

    linear, whole = lost[..., 0] + added[:, 0], lost[..., 1] + added.sum(axis=1)
    # Only the signals themselves repeat across trials, not their nonlinear features.
    excess = (1 - 1 / redundancy) * np.minimum(linear, whole)
    count = n_columns + n_products
    sparse = np.where(count, lost[..., 1], -np.log1p(-single.clip(0, 1 - 1e-9)))
    ways = special.binom(
        n_features * width + n_columns, np.maximum(n_columns, count == 0)
    )
    ways *= (PRODUCT_HUBS * len(nodes)) ** n_products
    tails = [
        special.chdtrc(width, scale * linear / redundancy),
        special.chdtrc(n_features * width + n_products, scale * (whole - excess)),
        special.chdtrc(np.maximum(count, 1), dof * sparse / redundancy) * ways,
    ]
    pvalue = len(tails) * np.min(tails, axis=0)
    linear = linear - redundancy * width / scale
    whole = whole - (redundancy + n_features - 1) * width / scale
    whole -= n_products * search.product_price / scale
    pvalue = (members * by_node(pvalue.T, nodes[:n_targets], np.minimum)).clip(0, 1)
    strength, linear = (
        by_node(m.T, nodes[:n_targets], np.add) for m in (whole, linear)
    )
    for matrix, value in ((strength, 0), (linear, 0), (pvalue, 1)):
        np.fill_diagonal(matrix, value)
    return strength, linear, pvalue
