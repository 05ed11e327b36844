"""Studentised permutation tests of many columns at once, with missing values."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from ..progress import task
from .design import Design, Versions
from .regression import Fit, Flipped, Relabelled

BLOCK_VALUES = 2**15  # permutations × columns at a time, to stay in the cache


class Effect(NamedTuple):
    """The observed effect in each column, NaN where it is untestable.

    ``size`` is Hedges' g, or for a score the partial correlation.
    """

    estimate: np.ndarray
    low: np.ndarray
    high: np.ndarray
    size: np.ndarray


class Null:
    """What the tests need of the rearranged statistics, gathered column by column.

    Attributes
    ----------
    largest : ndarray
        The largest size of z in each rearrangement.
    """

    def __init__(self, n_versions: int, threshold: float) -> None:
        self.largest = np.zeros(n_versions)
        self._threshold = threshold
        self._beyond: list[tuple[np.ndarray, ...]] = [
            (np.empty(0, int), np.empty(0, int), np.empty(0))
        ]

    def add(self, fit: Fit, columns: np.ndarray) -> None:
        """Take in the fits of some columns."""
        version, column = fit.beyond(np.minimum(self.largest, self._threshold))
        z = fit.z((version, column))
        np.maximum.at(self.largest, version, np.abs(z))
        kept = np.abs(z) > self._threshold
        self._beyond.append((version[kept], columns[column[kept]], z[kept]))

    def excursions(self) -> tuple[np.ndarray, ...]:
        """Return the version, column and z of each statistic beyond the threshold."""
        return tuple(map(np.concatenate, zip(*self._beyond, strict=True)))


@dataclass(frozen=True, eq=False)
class Tested:
    """The outcome for each column.

    Attributes
    ----------
    z : ndarray, shape (n_quantities, n_columns)
        Welch's t on the scale of a standard normal variable. 0 where untestable.
    nulls : list of list of Null
        For each quantity, one for each way of rearranging.
    screen : float
        The size of z that a column needs on the first quantity.
    """

    z: np.ndarray
    nulls: list[list[Null]]
    screen: float

    @property
    def pvalue(self) -> np.ndarray:
        """Two-sided and corrected over the columns.

        It is the largest over the quantities, and 1 where they disagree in sign.
        """
        pvalues = [
            exceedance(null.largest, np.abs(z))
            for z, own in zip(self.z, self.nulls, strict=True)
            for null in own
        ]
        agree = (self.statistic != 0) & (np.abs(self.z[0]) >= self.screen)
        return np.where(agree, np.max(pvalues, axis=0), 1.0)

    def shrunk(self, shares: np.ndarray) -> Self:
        """Keep a share of each observed z, which can only raise the p-values."""
        return replace(self, z=self.z * shares)

    @property
    def statistic(self) -> np.ndarray:
        """The z that is nearest to zero, and 0 where they disagree in sign."""
        return np.maximum(self.z.min(axis=0), 0) + np.minimum(self.z.max(axis=0), 0)


def _patterns(
    values: np.ndarray, design: Design
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield each testable set of units, and the columns that have just those."""
    present = ~np.isnan(values)
    packed = np.ascontiguousarray(np.packbits(present, axis=0).T)
    keys = packed.view(f"V{packed.shape[1]}").ravel()
    order = np.argsort(keys, kind="stable")
    starts = np.flatnonzero(keys[order][1:] != keys[order][:-1]) + 1
    for columns in np.split(order, starts):
        if design.is_testable(rows := present[:, columns[0]]):
            yield rows, columns


def half_width(error: np.ndarray, dof: np.ndarray | float) -> np.ndarray:
    """Return half the width of a 95% interval."""
    return error * special.stdtrit(dof, 0.975)


def describe(values: np.ndarray, design: Design) -> Effect:
    """Estimate the effect in each column of (n_units, n_columns), with its interval."""
    summary = np.full((4, values.shape[1]), np.nan)
    for rows, columns in _patterns(values, design):
        model = Relabelled(design, design.effect[None], rows)
        left = model.residuals(values[np.ix_(rows, columns)])
        fit = model.fit(left)
        estimate = fit.estimate[0]
        half = half_width(np.sqrt(fit.variance[0]), fit.dof()[0]) * left.any(axis=0)
        size = model.effect_size(left, estimate)
        summary[:, columns] = estimate, estimate - half, estimate + half, size
    return Effect(*summary)


def exceedance(null: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """Return the share of ``null`` that reaches each value, ties included."""
    below = np.searchsorted(np.sort(null), observed * (1 - 1e-7))
    return np.maximum(len(null) - below, 1) / len(null)


def permute(
    quantities: list[np.ndarray],
    design: Design,
    versions: Versions,
    threshold: float = np.inf,
    screen: float = 0.0,
    deflate: np.ndarray | bool = False,
) -> Tested:
    """Test each column, and correct by the largest statistic of each permutation.

    Parameters
    ----------
    quantities : list of ndarray, each of shape (n_units, n_columns)
        A column must pass on all of them. The first is NaN where a unit is missing.
    design : Design
        The model.
    versions : Versions
        What ``design.rearrange`` gave.
    threshold : float
        The size of z beyond which the permuted statistics are kept.
    screen : float
        The size of z that a column needs on the first quantity to be a candidate. The
        other quantities are corrected over the candidates only.
    deflate : ndarray of bool | bool
        Whether to scale the last quantity so that its typical column looks like chance.
        An array says so for each layer, such as a window, and columns cycle over those.
    """
    n_columns = quantities[0].shape[1]
    observed = np.zeros((len(quantities), n_columns))
    ways = [way for way in versions if way is not None]
    nulls = [[Null(len(way), threshold) for way in ways] for _ in quantities]
    width = max(16, BLOCK_VALUES // max(map(len, ways)))
    with task("Permutations", n_columns) as bar:
        for rows, alike in _patterns(quantities[0], design):
            model = Relabelled(design, versions.effects, rows)
            models: list[Relabelled | Flipped] = [model]
            models += [Flipped(model, signs[:, rows]) for signs in ways[1:]]
            seen = Relabelled(design, versions.effects[:1], rows)
            for q, values in enumerate(quantities):
                left = model.residuals(values[np.ix_(rows, alike)])
                observed[q, alike] = seen.fit(left).z()[0]
                wanted = np.flatnonzero(np.abs(observed[0, alike]) >= (q > 0) * screen)
                for start in range(0, len(wanted), width):
                    some = wanted[start : start + width]
                    for null, way in zip(nulls[q], models, strict=True):
                        null.add(way.fit(left[:, some]), alike[some])
                    bar.update(len(some) * (q == 0))
    for layer in np.flatnonzero(deflate):
        z = observed[-1, layer :: np.size(deflate)]
        if z.any():
            z /= max(1.0, np.median(np.abs(z[z != 0])) / special.ndtri(0.75))
    return Tested(observed, nulls, screen)
