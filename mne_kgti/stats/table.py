"""Density and mean in-degree at one threshold for everyone: the paper's Table 1."""

from collections.abc import Mapping
from numbers import Real

import numpy as np
import pandas as pd

from .design import Contrast, Design
from .permutation import Effect, half_width
from .sample import Sample, mean_present

# Chance, mixing and blinks take about one pair in 2000 above this over the rows of a
# fit, so a smaller difference in density means nothing.
NOISE_CEILING, STRAY_DENSITY = 100.0, 0.0005
# How far a recording's threshold is moved, in standard errors of a strength's root.
HANDICAP = 4.0


def _weights(sample: Sample) -> np.ndarray:
    return np.minimum.reduce(list(sample.values.values()))


def noise_unit(cells: Mapping[str, Sample]) -> float:
    """Return one over the rows of a fit in the shortest cell, or 0 if unknown."""
    return float(np.nan_to_num(max(np.mean(1 / c.n_rows) for c in cells.values())))


def common_threshold(cells: Mapping[str, Sample], threshold: float | None) -> float:
    """Return the user's threshold, or one that no cell's noise reaches."""
    if threshold is not None:
        if not isinstance(threshold, Real) or not 0 <= threshold < np.inf:
            raise ValueError(
                f"threshold must be a strength of 0 or more, got {threshold!r}."
            )
        return float(threshold)
    if noise := noise_unit(cells):
        return NOISE_CEILING * noise
    pooled = np.concatenate([_weights(cell).ravel() for cell in cells.values()])
    return max(0.0, float(np.nanquantile(pooled, 0.9)))


def densities(
    cells: Mapping[str, Sample], threshold: float, handicap: float = 0.0
) -> dict[str, np.ndarray]:
    """Return each unit's share of pairs above the threshold, as (n_units, ...).

    A ``handicap`` raises the threshold of short recordings and lowers that of long
    ones, or the reverse. It does nothing where all are equally long.
    """
    usual = np.concatenate([cell.n_rows**-0.5 for cell in cells.values()]).mean()
    shares = {}
    for label, cell in cells.items():
        shift = handicap * np.nan_to_num(cell.n_rows**-0.5 - usual)
        own = np.maximum(threshold + 2 * shift * np.sqrt(threshold), 0)
        edges = np.heaviside(_weights(cell).T - own, 0).T
        shares[label] = cell.units(mean_present(edges, axis=(1, 2)))
    return shares


def density_variants(
    cells: Mapping[str, Sample], contrast: Contrast, design: Design, threshold: float
) -> list[np.ndarray]:
    """Return the densities at each of the thresholds at which they must differ.

    Noise carries links across a threshold, upwards or downwards, and more of them in a
    short recording.
    """
    stray = STRAY_DENSITY * design.effect[:, None] / design.spread
    variants = []
    for handicap in (-HANDICAP, HANDICAP):
        shares = contrast(list(densities(cells, threshold, handicap).values()))
        variants += [shares.reshape(len(shares), -1) + s * stray for s in (-1, 1)]
    return variants


def effect_columns(effect: Effect, scale: float = 1.0) -> dict[str, np.ndarray]:
    """Name the parts of an effect as every table does."""
    return dict(
        difference=effect.estimate * scale,
        difference_low=effect.low * scale,
        difference_high=effect.high * scale,
        effect_size=effect.size,
    )


def make_table(
    shares: Mapping[str, np.ndarray],
    effect: Effect,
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
    table = pd.concat(
        (pd.DataFrame(columns) * scale).assign(
            **effect_columns(effect, scale), pvalue=pvalue, threshold=threshold
        )
        for scale in (1, n_nodes - 1)
    )
    table.index = make_index({"measure": ["density", "mean_in_degree"], **axes})
    return table


def make_index(levels: Mapping[str, object]) -> pd.Index:
    """Return every combination of the levels, the last changing fastest."""
    singular = {"freqs": "freq", "times": "time"}
    names = [singular.get(name, name) for name in levels]
    index = pd.MultiIndex.from_product(list(levels.values()), names=names)
    return index if len(names) > 1 else index.get_level_values(0)
