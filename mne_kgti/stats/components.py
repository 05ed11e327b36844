"""The network-based statistic (Zalesky et al. 2010) for directed edges."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse, special
from scipy.sparse.csgraph import connected_components

from .permutation import Tested, exceedance


@dataclass(frozen=True, eq=False)
class Component:
    """Edges that differ in the same direction and are joined by shared nodes.

    An edge also joins itself at the next frequency and in the next window, so that a
    component is a cluster over frequency and time.

    Attributes
    ----------
    pvalue : float
        Family-wise corrected. It speaks of the component, not of any one edge.
    edges : list of tuple of str
        The (source, target) names of its edges, the clearest first.
    sign : int
        The sign of the difference on its edges.
    mass : float
        The sum over its edges of how far the statistic exceeds the threshold.
    shape : tuple of int
        The shape of ``mask``.
    indices : tuple of ndarray
        Its place in the matrices of the comparison.
    """

    pvalue: float
    edges: list[tuple[str, str]]
    sign: int
    mass: float
    shape: tuple[int, ...]
    indices: tuple[np.ndarray, ...]

    @property
    def mask(self) -> np.ndarray:
        """Its edges as booleans, [source, target(, band)(, time)]."""
        mask = np.zeros(self.shape, bool)
        mask[self.indices] = True
        return mask

    def __repr__(self) -> str:
        return (
            f"<Component | {len(self.edges)} edges, "
            f"{'higher' if self.sign > 0 else 'lower'}, p = {self.pvalue:.3g}>"
        )


def forming_threshold(n_nodes: int) -> float:
    """Return the z that chance passes too rarely to join the nodes into one mass."""
    return float(-special.ndtri(min(0.05, 0.25 / (n_nodes - 1)) / 2))


def _label(
    version: np.ndarray, column: np.ndarray, z: np.ndarray, shape: tuple[int, ...]
) -> np.ndarray:
    """Label the component of each edge, for many permutations in one graph."""
    n_nodes, n_slices = shape[0], math.prod(shape[2:])
    source, target, layer = np.unravel_index(column, (n_nodes, n_nodes, n_slices))
    graph = 2 * version + (z > 0)
    first, second = ((graph * n_nodes + n) * n_slices + layer for n in (source, target))
    # An edge that lasts into the next frequency or window joins those two graphs.
    key, here, there = graph * math.prod(shape) + column, [first], [second]
    for axis in range(2, len(shape)):
        stride = math.prod(shape[axis + 1 :])
        inside = layer // stride % shape[axis] < shape[axis] - 1
        here.append(first[inside & np.isin(key + stride, key)])
        there.append(here[-1] + stride)
    ends = np.concatenate(here + there)
    vertices, ends = np.unique(ends, return_inverse=True)
    start, stop = ends.reshape(2, -1)
    links = sparse.coo_array(
        (np.ones(len(start), bool), (start, stop)), shape=(len(vertices),) * 2
    )
    return connected_components(links, directed=False)[1][start[: len(column)]]


def find_components(
    tested: Tested,
    threshold: float,
    names: Sequence[str],
    shape: tuple[int, ...],
) -> list[Component]:
    """Return the components of the observed statistic, the most significant first.

    Members pass on every quantity, but are judged against the components of each
    quantity alone. The error rate then holds when just one of them truly differs.
    """
    statistic = tested.statistic
    members = np.flatnonzero(np.abs(statistic) > threshold)
    if not len(members):
        return []
    members = members[np.argsort(-np.abs(statistic[members]), kind="stable")]
    labels = _label(np.zeros_like(members), members, statistic[members], shape)
    masses = np.bincount(labels, np.abs(statistic[members]) - threshold)
    pvalues = np.zeros(len(masses))
    for null in itertools.chain(*tested.nulls):
        version, column, z = null.excursions()
        label = _label(version, column, z, shape)
        largest = np.zeros_like(null.largest)
        np.maximum.at(
            largest, version, np.bincount(label, np.abs(z) - threshold)[label]
        )
        pvalues = np.maximum(pvalues, exceedance(largest, masses))
    components = []
    for i in np.argsort(-masses, kind="stable"):
        own = members[labels == i]
        indices = np.unravel_index(own, shape)
        pairs = dict.fromkeys(zip(*indices[:2], strict=True))
        edges = [(names[source], names[target]) for source, target in pairs]
        sign = int(np.sign(statistic[own[0]]))
        components.append(
            Component(float(pvalues[i]), edges, sign, float(masses[i]), shape, indices)
        )
    return components
