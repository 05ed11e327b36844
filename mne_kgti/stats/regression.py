"""Least squares with unequal variances, for many rearrangements at once.

Standard errors are HC2. For two groups that is Welch's test, and for a mean the
one-sample t-test. Sums over units are expanded, so that each is a matrix product.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from .design import Design, basis


class Fit(NamedTuple):
    """An effect, its variance and degrees of freedom, each (n_versions, n_columns)."""

    estimate: np.ndarray
    variance: np.ndarray
    dof: np.ndarray

    def z(self) -> np.ndarray:
        """Map t to z (Wallace 1959), so that a column of few degrees gains nothing."""
        estimate, variance, dof = self
        size = np.sqrt(dof * np.log1p(estimate * estimate / (variance * dof)))
        return np.copysign(size * (1 - 2 / (8 * dof + 3)), estimate)


def _satterthwaite(
    estimate: np.ndarray,
    parts: Iterable[np.ndarray],
    dofs: Iterable[np.ndarray],
    scale: np.ndarray,
) -> Fit:
    # Groups that are each constant, but differ, must give a large and finite t.
    floor = 1e-12 * scale + 1e-100
    variance, wobble = np.zeros((2, *estimate.shape))
    for part, dof in zip(parts, dofs, strict=True):
        np.maximum(part, floor, out=part)
        variance += part
        wobble += part * part / dof
    return Fit(estimate, variance, variance * variance / wobble)


class Relabelled:
    """The model of the units in ``rows``, for each version of the tested effect."""

    def __init__(self, design: Design, effects: np.ndarray, rows: np.ndarray) -> None:
        self.kind = design.kind
        self.span = span = basis(design.nuisance[rows])
        x = effects[:, rows]
        self.x = x = x - (x @ span) @ span.T
        square = x * x
        self.norm = norm = square.sum(axis=1, keepdims=True) + 1e-300
        free = np.maximum(1 - np.sum(span**2, axis=1) - square / norm, 1e-9)
        weight = square / (free * np.maximum(norm**2, 1e-200))
        # Each side of the effect has its own variance, as each group has for Welch.
        above = weight * (x > 0)
        self.weights = [weight] if self.kind == "mean" else [above, weight - above]
        spent = (span.shape[1] + 1) / len(self.weights)
        self.dofs = [
            np.maximum(w.sum(1) ** 2 / (np.vecdot(w, w) + 1e-300) - spent, 1)[:, None]
            for w in self.weights
        ]
        self.cross = [2 * w * x for w in self.weights]
        self.quartic = [np.vecdot(w, square)[:, None] for w in self.weights]

    def residuals(self, values: np.ndarray) -> np.ndarray:
        """Remove the nuisance, and the rounding error that a constant would leave."""
        left = values - self.span @ (self.span.T @ values)
        return left * (np.sum(left**2, axis=0) > 1e-24 * np.sum(values**2, axis=0))

    def fit(self, left: np.ndarray) -> Fit:
        """Fit what ``residuals`` gave."""
        estimate, square = self.x @ left / self.norm, left * left
        parts = (
            (estimate * quartic - cross @ left) * estimate + weight @ square
            for weight, cross, quartic in zip(
                self.weights, self.cross, self.quartic, strict=True
            )
        )
        return _satterthwaite(estimate, parts, self.dofs, square.mean(0) / self.norm[0])

    def effect_size(self, left: np.ndarray, estimate: np.ndarray) -> np.ndarray:
        """Return Hedges' g of the observed effect, or for a score the correlation."""
        total = np.sum(left**2, axis=0) + 1e-200
        if self.kind == "score":
            return estimate * np.sqrt(self.norm[0] / total)
        dof = len(left) - self.span.shape[1] - 1
        residual = np.maximum(total - estimate**2 * self.norm[0], 1e-12 * total)
        return estimate / np.sqrt(residual / dof) * (1 - 3 / (4 * dof - 1))


class Flipped:
    """The observed model, for each flip of the residuals' signs: a wild bootstrap."""

    def __init__(self, model: Relabelled, signs: np.ndarray) -> None:
        self.signs, self.norm = signs, model.norm[0]
        span = np.vstack([model.x[0] / np.sqrt(self.norm), model.span.T])
        self.weights = [weight[0] for weight in model.weights]
        self.dofs = [dof[0] for dof in model.dofs]
        self.grams = [span * weight @ span.T for weight in self.weights]
        self.probes = [span, *(2 * span * weight for weight in self.weights)]

    def fit(self, left: np.ndarray) -> Fit:
        """Fit what ``Relabelled.residuals`` gave."""
        fitted, *crosses = (self.signs @ (p[:, :, None] * left) for p in self.probes)
        square = left * left
        parts = (
            np.einsum("kpc,kpc->pc", np.tensordot(gram, fitted, 1) - cross, fitted)
            + weight @ square
            for weight, gram, cross in zip(
                self.weights, self.grams, crosses, strict=True
            )
        )
        estimate = fitted[0] / np.sqrt(self.norm)
        return _satterthwaite(estimate, parts, self.dofs, square.mean(0) / self.norm)
