"""Studentised permutation tests of many columns at once, with missing values."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..estimators.progress import progress
from .design import Design, basis

BLOCK_VALUES = 2**17  # permutations × columns at a time, to stay in the cache


@dataclass(frozen=True, eq=False)
class Tested:
    """The outcome for each column.

    Attributes
    ----------
    estimate, error, dof, effect_size : ndarray, shape (n_columns,)
        The effect on the first quantity, its standard error and degrees of freedom,
        and Hedges' g (for a score, the partial correlation). NaN where untestable.
    z : ndarray, shape (n_quantities, n_columns)
        Welch's t on the scale of a standard normal variable. 0 where untestable.
    pvalue : ndarray, shape (n_columns,)
        Two-sided and corrected over the columns: the largest over the quantities,
        and 1 where they disagree in sign.
    excursions : list of tuple of ndarray
        For each quantity, the (permutation, column, z) beyond the threshold.
    """

    estimate: np.ndarray
    error: np.ndarray
    dof: np.ndarray
    effect_size: np.ndarray
    z: np.ndarray
    pvalue: np.ndarray
    excursions: list[tuple[np.ndarray, ...]]

    @property
    def statistic(self) -> np.ndarray:
        """The z that is nearest to zero, and 0 where they disagree in sign."""
        return np.maximum(self.z.min(axis=0), 0) + np.minimum(self.z.max(axis=0), 0)


class _Regression:
    """Least squares for every version of the effect, with HC2 standard errors.

    For two groups this is Welch's test, and for a mean the one-sample t-test.
    """

    def __init__(self, design: Design, versions: np.ndarray, rows: np.ndarray) -> None:
        self.span = span = basis(design.nuisance[rows])
        x = versions[:, rows]
        x = x - (x @ span) @ span.T
        square = x * x
        self.norm = norm = square.sum(axis=1, keepdims=True) + 1e-300
        free = 1 - np.sum(span**2, axis=1) - square / norm
        self.residual_dof = len(span) - span.shape[1] - 1
        self.slope = x / norm
        weight = square / (np.maximum(free, 1e-9) * norm**2)
        # Each side of the effect has its own variance, as each group has for Welch.
        sides = (
            [weight] if design.kind == "mean" else [weight * (x > 0), weight * (x <= 0)]
        )
        spent = (span.shape[1] + 1) / len(sides)
        self.sides = []
        for side in sides:
            count = side.sum(axis=1) ** 2 / (np.sum(side**2, axis=1) + 1e-300)
            dof = np.maximum(count - spent, 1)[:, None]
            cross = side * x
            self.sides.append((side, 2 * cross, np.sum(cross * x, 1)[:, None], dof))

    def residuals(self, values: np.ndarray) -> np.ndarray:
        """Remove the nuisance, and the rounding error that a constant would leave."""
        left = values - self.span @ (self.span.T @ values)
        return left * (np.sum(left**2, axis=0) > 1e-24 * np.sum(values**2, axis=0))

    def fit(self, left: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the effect, its variance and degrees of freedom, for each version."""
        estimate, square = self.slope @ left, left * left
        # Groups that are each constant, but differ, must give a large and finite t.
        floor = 1e-12 * square.mean(axis=0) / self.norm + 1e-100
        variance: np.ndarray | float = 0.0
        wobble: np.ndarray | float = 0.0
        for weight, cross, quartic, dof in self.sides:
            part = (estimate * quartic - cross @ left) * estimate + weight @ square
            np.maximum(part, floor, out=part)
            variance = variance + part
            wobble = wobble + part * part / dof
        return estimate, np.asarray(variance), np.square(variance) / wobble


def _normalise(
    estimate: np.ndarray, variance: np.ndarray, dof: np.ndarray
) -> np.ndarray:
    """Map t to z (Wallace 1959), so that a column with few degrees gains nothing."""
    size = np.sqrt(dof * np.log1p(estimate * estimate / (variance * dof)))
    return np.copysign(size * (1 - 2 / (8 * dof + 3)), estimate)


def _effect_size(
    design: Design, model: _Regression, left: np.ndarray, estimate: np.ndarray
) -> np.ndarray:
    total = np.sum(left**2, axis=0) + 1e-300
    if design.kind == "score":
        return estimate * np.sqrt(model.norm[0] / total)
    dof = model.residual_dof
    residual = np.maximum(total - estimate**2 * model.norm[0], 1e-12 * total)
    return estimate / np.sqrt(residual / dof) * (1 - 3 / (4 * dof - 1))


def _patterns(present: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the units that are present, and the columns that have just those."""
    packed = np.ascontiguousarray(np.packbits(present, axis=0).T)
    keys = packed.view(f"V{packed.shape[1]}").ravel()
    order = np.argsort(keys, kind="stable")
    starts = np.flatnonzero(keys[order][1:] != keys[order][:-1]) + 1
    for columns in np.split(order, starts):
        yield present[:, columns[0]], columns


def exceedance(null: np.ndarray, observed: np.ndarray) -> np.ndarray:
    """Return the share of ``null`` that reaches each value, ties included."""
    return 1 - np.searchsorted(np.sort(null), observed * (1 - 1e-7)) / len(null)


def permute(
    quantities: list[np.ndarray],
    design: Design,
    versions: np.ndarray,
    threshold: float = np.inf,
) -> Tested:
    """Test each column, and correct by the largest statistic of each permutation.

    Parameters
    ----------
    quantities : list of ndarray, each of shape (n_units, n_columns)
        A column must pass on all of them. The first is NaN where a unit is missing.
    design : Design
        The model.
    versions : ndarray, shape (n_permutations, n_units)
        What ``design.rearrange`` gave.
    threshold : float
        The size of z beyond which the permuted statistics are kept.
    """
    n_columns = quantities[0].shape[1]
    summary = np.full((4, n_columns), np.nan)
    observed = np.zeros((len(quantities), n_columns))
    largest = np.zeros((len(quantities), len(versions)))
    nothing = (np.empty(0, int), np.empty(0, int), np.empty(0))
    beyond = [[nothing] for _ in quantities]
    width = max(16, BLOCK_VALUES // len(versions))
    with progress(None, "Permutations", n_columns) as bar:
        for rows, alike in _patterns(~np.isnan(quantities[0])):
            if not design.is_testable(rows):
                continue
            model = _Regression(design, versions, rows)
            for columns in np.split(alike, range(width, len(alike), width)):
                for q, values in enumerate(quantities):
                    left = model.residuals(values[np.ix_(rows, columns)])
                    estimate, variance, dof = model.fit(left)
                    z = _normalise(estimate, variance, dof)
                    observed[q, columns] = z[0]
                    size = np.abs(z)
                    np.maximum(largest[q], size.max(axis=1), out=largest[q])
                    version, column = np.nonzero(size > threshold)
                    beyond[q].append((version, columns[column], z[version, column]))
                    if q == 0:
                        g = _effect_size(design, model, left, estimate[0])
                        summary[:, columns] = estimate[0], variance[0] ** 0.5, dof[0], g
                bar.update(len(columns))
    agree = np.abs(np.sign(observed).sum(axis=0)) == len(quantities)
    pvalue = np.max(list(map(exceedance, largest, np.abs(observed))), axis=0)
    excursions = [tuple(map(np.concatenate, zip(*b, strict=True))) for b in beyond]
    estimate, error, dof, g = summary
    return Tested(
        estimate, error, dof, g, observed, np.where(agree, pvalue, 1.0), excursions
    )
