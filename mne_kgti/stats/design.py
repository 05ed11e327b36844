"""What is tested, what is adjusted for, and how the null rearranges it."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any, Literal, NamedTuple, Self

import numpy as np
import pandas as pd
import scipy.linalg

MAX_PERMUTATIONS = 1_000_000

# Takes one array for each cell of a study and gives one row for each unit.
Contrast = Callable[[Sequence[np.ndarray]], np.ndarray]


def basis(columns: np.ndarray) -> np.ndarray:
    """Return orthonormal columns that span ``columns``, which may be none."""
    return scipy.linalg.orth(columns, rcond=1e-9) if columns.size else columns


class Versions(NamedTuple):
    """Two ways to rearrange the units, one row each time, the observed row first.

    Shuffling the effect is exact where the units are exchangeable, but rejects too
    often where one group is the noisier. Flipping the signs of the residuals keeps
    each unit's noise. A column must stand out from both.
    """

    effects: np.ndarray
    signs: np.ndarray | None


def _signs(n_units: int, count: int, rng: np.random.Generator) -> np.ndarray:
    # A flip of every sign changes no two-sided test, so the first unit's can stay.
    if 2 ** (n_units - 1) <= count:
        rest = itertools.product([1.0, -1.0], repeat=n_units - 1)
        return np.array([(1.0, *signs) for signs in rest])
    return np.vstack([np.ones(n_units), rng.choice([1.0, -1.0], (count, n_units))])


@dataclass(frozen=True, eq=False)
class Design:
    """A linear model with one row for each independent unit, such as a subject.

    Attributes
    ----------
    kind : "groups" | "score" | "mean"
        Whether ``effect`` is 1 for one group and 0 for the other, a score, or all
        ones for a test of the mean against zero.
    effect : ndarray, shape (n_units,)
        The regressor that is tested.
    nuisance : ndarray, shape (n_units, n_columns)
        The regressors that are adjusted for.
    adjusted : tuple of str
        What those stand for, in words.
    """

    kind: Literal["groups", "score", "mean"]
    effect: np.ndarray
    nuisance: np.ndarray
    adjusted: tuple[str, ...] = ()

    @classmethod
    def groups(cls, n_a: int, n_b: int) -> Self:
        """Test the first ``n_a`` units against the rest."""
        effect = np.repeat([1.0, 0.0], [n_a, n_b])
        return cls("groups", effect, np.ones((n_a + n_b, 1)))

    @classmethod
    def score(cls, score: np.ndarray) -> Self:
        """Test the slope on a score."""
        return cls("score", score, np.ones((len(score), 1)))

    @classmethod
    def mean(cls, n_units: int) -> Self:
        """Test the mean against zero."""
        return cls("mean", np.ones(n_units), np.empty((n_units, 0)))

    @property
    def spread(self) -> float:
        """The range of the effect, or 1 for a mean."""
        return float(np.ptp(self.effect)) or 1.0

    def adjust(
        self, columns: np.ndarray, names: Sequence[str] = (), *, centre: bool = True
    ) -> Self:
        """Add nuisance regressors, and the names of what they stand for."""
        size = np.abs(columns).max(axis=0, initial=0)
        if centre:
            columns = columns - columns.mean(axis=0)
        spread = np.abs(columns).max(axis=0, initial=0)
        varies = spread > 1e-12 * size
        scaled = columns[:, varies] / spread[varies]
        nuisance = np.hstack([self.nuisance, scaled])
        return replace(self, nuisance=nuisance, adjusted=(*self.adjusted, *names))

    def unexplained(self) -> np.ndarray:
        """Return the part of the effect that the nuisance does not explain."""
        span = basis(self.nuisance)
        return self.effect - span @ (span.T @ self.effect)

    def is_testable(self, rows: np.ndarray | slice = slice(None)) -> bool:
        """Tell whether some units leave an effect, and a variance to judge it by."""
        part = replace(self, effect=self.effect[rows], nuisance=self.nuisance[rows])
        n_units, n_a = len(part.effect), part.effect.sum()
        if self.kind == "groups" and min(n_a, n_units - n_a) < 2:
            return False
        if n_units < basis(part.nuisance).shape[1] + 2:
            return False
        return bool(np.sum(part.unexplained() ** 2) > 1e-18 * np.sum(part.effect**2))

    def rearrange(self, n_permutations: int, rng: np.random.Generator) -> Versions:
        """Draw ``n_permutations`` versions, or all of them if there are no more."""
        if (
            not isinstance(n_permutations, Integral)
            or not 1 <= n_permutations <= MAX_PERMUTATIONS
        ):
            raise ValueError(
                f"n_permutations must be a whole number from 1 to {MAX_PERMUTATIONS}, "
                f"got {n_permutations!r}."
            )
        n_units, n_a = len(self.effect), int(self.effect.sum())
        signs = _signs(n_units, n_permutations, rng)
        if self.kind == "mean":
            return Versions(signs, None)
        if (
            self.kind == "groups"
            and self.nuisance.shape[1] == 1
            and math.comb(n_units, n_a) <= n_permutations
        ):
            chosen = np.array(list(itertools.combinations(range(n_units), n_a)))
            labels = np.zeros((len(chosen), n_units))
            np.put_along_axis(labels, chosen, 1.0, axis=1)
            return Versions(labels, signs)
        # Smith's scheme: only what the covariates leave of the effect is shuffled.
        effect = self.unexplained()
        shuffled = rng.permuted(np.tile(effect, (n_permutations, 1)), axis=1)
        return Versions(np.vstack([effect, shuffled]), signs)


def covariate_columns(
    covariates: Any, sizes: tuple[int, ...]
) -> tuple[np.ndarray, list[str]]:
    """Turn covariates into numbers, with one column for each level of a category.

    A tuple with one table for each group, of the lengths ``sizes``, is joined. The
    covariates' names come back too.
    """
    try:
        if isinstance(covariates, tuple) and sizes == tuple(
            len(part) if np.ndim(part) else -1 for part in covariates
        ):
            table = pd.concat(map(pd.DataFrame, covariates), ignore_index=True)
        else:
            table = pd.DataFrame(covariates)
    except (TypeError, ValueError) as error:
        raise ValueError(
            "covariates must be a DataFrame, a dict of columns or an array, with one "
            f"row for each result: {error}"
        ) from None
    table = table.infer_objects()
    missing = table.isna() | table.isin([np.inf, -np.inf])
    if missing.any(axis=None):
        row, column = np.argwhere(missing.to_numpy())[0]
        raise ValueError(
            f"Covariate {table.columns[column]!r} is missing or infinite in row {row}. "
            "Fill it in, or leave that subject out."
        )
    if table.empty:
        return np.empty((sum(sizes), 0)), []
    names = [
        name if isinstance(name, str) else f"covariate {i}"
        for i, name in enumerate(table.columns, 1)
    ]
    return pd.get_dummies(table, drop_first=True).to_numpy(float), names
