"""The result of a comparison."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from .components import Component


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Where graphs differ. Matrices are [source, target(, band)(, time)].

    Attributes
    ----------
    names : list of str
        The nodes: every channel that any result has.
    edge_pvalue : ndarray
        Two-sided, and family-wise corrected over all edges, bands and times. It is 1
        on the diagonal, and where too few units (subjects, or blocks of trials) have
        both channels.
    difference : ndarray
        In strength: the first group or condition minus the second, or the slope on a
        score. NaN where too few units have both channels.
    interval : ndarray, shape (2, ...)
        The ends of the 95% interval of ``difference``, not corrected.
    effect_size : ndarray
        Hedges' g of ``difference``. For a score, the (partial) correlation.
    statistic : ndarray
        The z on which the edge is tested.
    components : list of Component
        Sets of connected edges that differ together (the network-based statistic), the
        most significant first.
    nodes : pandas.DataFrame
        For each node, a test of its mean strength ``"in"`` and ``"out"``,
        family-wise corrected over the nodes and both directions.
    table : pandas.DataFrame
        Density and mean in-degree at one threshold, with 95% intervals and a test.
    quantity : "both" | "strength" | "asymmetry"
        What was tested.
    n_units : dict of int
        The number of graphs in each group or condition.
    n_permutations : int
        The size of the null distribution, the observed arrangement included.
    against_chance : bool
        Whether this is a test of one group against chance, where only an excess counts.
    adjusted_for : tuple of str
        The covariates.
    safeguards : tuple of str
        What else made p-values larger, as sentences for a methods section.
    freqs, times : ndarray | None
        The bands and times of the last axes.
    """

    names: list[str]
    edge_pvalue: np.ndarray
    difference: np.ndarray
    interval: np.ndarray
    effect_size: np.ndarray
    statistic: np.ndarray
    components: list[Component]
    nodes: pd.DataFrame
    table: pd.DataFrame
    quantity: str
    n_units: dict[str, int]
    n_permutations: int
    freqs: np.ndarray | None = None
    times: np.ndarray | None = None
    against_chance: bool = False
    adjusted_for: tuple[str, ...] = ()
    safeguards: tuple[str, ...] = ()

    def __repr__(self) -> str:
        sizes = ", ".join(f"{label}: {n}" for label, n in self.n_units.items())
        found = sum(component.pvalue <= 0.05 for component in self.components)
        return (
            f"<Comparison | {sizes}; {len(self.names)} nodes; at p ≤ 0.05, edges: "
            f"{np.sum(self.edge_pvalue <= 0.05)}, components: {found}>"
        )
