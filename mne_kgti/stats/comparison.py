"""The result of a comparison, and the tests that every comparison shares."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from mne.utils import warn

from ..core.resources import require_memory
from .components import Component, find_components, forming_threshold
from .design import Design
from .permutation import Tested, permute
from .sample import Sample, mean_present
from .table import common_threshold, densities, half_width, make_index, make_table

# Takes one array for each cell of the study and gives one row for each unit.
Contrast = Callable[[Sequence[np.ndarray]], np.ndarray]


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Where graphs differ. Matrices are [source, target(, band)(, time)].

    Attributes
    ----------
    names : list of str
        The nodes: every channel that any result has.
    edge_pvalue : ndarray
        Two-sided, and family-wise corrected over all edges, bands and times. It is 1
        on the diagonal and where too few units have both channels.
    difference : ndarray
        In strength: the first group or condition less the second, or the slope on a
        score. NaN where too few units have both channels.
    interval : ndarray, shape (2, ...)
        The ends of the 95% interval of ``difference``, not corrected.
    effect_size : ndarray
        Hedges' g of ``difference``. For a score, the (partial) correlation.
    statistic : ndarray
        The z on which the edge is tested.
    components : list of Component
        The network-based statistic, the most significant first.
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

    def __repr__(self) -> str:
        sizes = ", ".join(f"{label}: {n}" for label, n in self.n_units.items())
        found = sum(component.pvalue <= 0.05 for component in self.components)
        return (
            f"<Comparison | {sizes}; {len(self.names)} nodes; at p ≤ 0.05, edges: "
            f"{np.sum(self.edge_pvalue <= 0.05)}, components: {found}>"
        )


def _columns(values: np.ndarray) -> np.ndarray:
    return values.reshape(len(values), -1)


def _node_means(values: np.ndarray) -> np.ndarray:
    """Return (unit, node, in or out, ...), whichever partners each unit lacks."""
    usual = mean_present(values, 0)
    return np.stack(
        [
            mean_present(values - usual, axis) + mean_present(usual, axis - 1)
            for axis in (1, 2)
        ],
        axis=2,
    )


def _node_table(tested: Tested, index: pd.Index) -> pd.DataFrame:
    half = half_width(tested.error, tested.dof)
    columns = dict(
        difference=tested.estimate,
        difference_low=tested.estimate - half,
        difference_high=tested.estimate + half,
        effect_size=tested.effect_size,
        pvalue=tested.pvalue,
    )
    return pd.DataFrame(columns, index=index)


def _check_resolution(design: Design, versions: np.ndarray) -> None:
    mirrored = design.kind == "groups" and np.all(versions[-1] == 1 - versions[0])
    if (least := (1 + mirrored) / len(versions)) > 0.05:
        warn(
            f"No p-value can be below {least:.2g} with {len(design.effect)} units and "
            f"{len(versions)} permutations. Reaching 0.05 takes four units in each "
            "group or six pairs, and at least 20 permutations.",
            module="mne_kgti",
        )


def run_tests(
    cells: Mapping[str, Sample],
    contrast: Contrast,
    design: Design,
    *,
    threshold: float | None,
    n_permutations: int,
    rng: Any,
) -> Comparison:
    """Test the contrast of the cells on edges, components, nodes and density."""
    first = next(iter(cells.values()))
    names, axes, keys = first.names, first.axes, list(first.values)
    values = [contrast([cell.values[key] for cell in cells.values()]) for key in keys]
    shape = values[0].shape[1:]
    versions = design.rearrange(n_permutations, np.random.default_rng(rng))
    _check_resolution(design, versions.effects)
    require_memory(
        len(versions.effects) * (120 * len(design.effect) + 100 * math.prod(shape[1:])),
        f"A test with {n_permutations} permutations",
        "Lower n_permutations.",
    )
    forming = forming_threshold(len(names))
    edges = permute(list(map(_columns, values)), design, versions, forming)
    if np.isnan(edges.estimate).all():
        raise ValueError(
            "No pair of channels is good in enough of the results to be tested. "
            "Results are matched by channel name: check that the names agree."
        )
    nodes = permute([_columns(_node_means(v)) for v in values], design, versions)
    threshold = common_threshold(cells, threshold)
    shares = {label: densities(cell, threshold) for label, cell in cells.items()}
    density = permute([_columns(contrast(list(shares.values())))], design, versions)

    def square(columns: np.ndarray) -> np.ndarray:
        matrix = columns.reshape(shape).copy()
        matrix[np.diag_indices(len(names))] = 0.0
        return matrix

    half = half_width(edges.error, edges.dof)
    n_times = len(axes.get("times", [0]))
    return Comparison(
        names=names,
        edge_pvalue=edges.pvalue.reshape(shape),
        difference=square(edges.estimate),
        interval=np.stack([square(edges.estimate + side * half) for side in (-1, 1)]),
        effect_size=square(edges.effect_size),
        statistic=square(edges.statistic),
        components=find_components(edges, forming, names, shape, n_times),
        nodes=_node_table(
            nodes, make_index({"node": names, "direction": ["in", "out"], **axes})
        ),
        table=make_table(shares, density, density.pvalue, threshold, len(names), axes),
        quantity=keys[0] if len(keys) == 1 else "both",
        n_units={label: len(cell) for label, cell in cells.items()},
        n_permutations=len(versions.effects),
        **axes,
    )
