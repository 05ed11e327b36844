"""Density and mean in-degree at one threshold for everyone: the paper's Table 1."""

from collections.abc import Mapping
from numbers import Real

import numpy as np
import pandas as pd
from scipy import special

from .permutation import Tested
from .sample import Sample, mean_present


def _weights(sample: Sample) -> np.ndarray:
    return np.minimum.reduce(list(sample.values.values()))


def common_threshold(cells: Mapping[str, Sample], threshold: float | None) -> float:
    """Choose the threshold without looking at who is in which group."""
    if threshold is not None:
        if not isinstance(threshold, Real) or not 0 <= threshold < np.inf:
            raise ValueError(
                f"threshold must be a strength of 0 or more, got {threshold!r}."
            )
        return float(threshold)
    pooled = np.concatenate([_weights(cell).ravel() for cell in cells.values()])
    return max(0.0, float(np.nanquantile(pooled, 0.9)))


def densities(sample: Sample, threshold: float) -> np.ndarray:
    """Return each unit's share of pairs above the threshold, as (n_units, n_graphs)."""
    weights = _weights(sample)
    edges = np.where(np.isnan(weights), np.nan, weights > threshold)
    return mean_present(edges, axis=(1, 2))


def half_width(error: np.ndarray, dof: np.ndarray) -> np.ndarray:
    """Return half the width of a 95% interval."""
    return error * special.stdtrit(dof, 0.975)


def make_table(
    shares: Mapping[str, np.ndarray],
    tested: Tested,
    pvalue: np.ndarray,
    threshold: float,
    n_nodes: int,
    axes: Mapping[str, np.ndarray],
) -> pd.DataFrame:
    """Lay out the means of each cell and their contrast, each with its interval."""
    columns = {}
    for label, share in shares.items():
        share = share.reshape(len(share), -1)
        mean, count = mean_present(share, 0), np.sum(~np.isnan(share), axis=0)
        spread = mean_present((share - mean) ** 2, 0) / np.maximum(count - 1, 1)
        half = half_width(np.sqrt(spread), count - 1)
        columns[label] = mean
        columns[f"{label}_low"] = np.maximum(mean - half, 0)
        columns[f"{label}_high"] = np.minimum(mean + half, 1)
    half = half_width(tested.error, tested.dof)
    columns["difference"] = tested.estimate
    columns["difference_low"] = tested.estimate - half
    columns["difference_high"] = tested.estimate + half
    density = pd.DataFrame(columns).round(15)
    shared = dict(effect_size=tested.effect_size, pvalue=pvalue, threshold=threshold)
    table = pd.concat(
        [density.assign(**shared), (density * (n_nodes - 1)).assign(**shared)]
    )
    table.index = make_index({"measure": ["density", "mean_in_degree"], **axes})
    return table


def make_index(levels: Mapping[str, object]) -> pd.Index:
    """Return every combination of the levels, the last changing fastest."""
    singular = {"freqs": "freq", "times": "time"}
    names = [singular.get(name, name) for name in levels]
    index = pd.MultiIndex.from_product(list(levels.values()), names=names)
    return index if len(names) > 1 else index.get_level_values(0)
