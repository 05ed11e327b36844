"""Least squares with unequal variances, for many rearrangements at once.

Standard errors are HC2. For two groups that is Welch's test, and for a mean the
one-sample t-test. Sums over units are expanded, so that each is a matrix product.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .design import Design, basis


class Fit:
    """An effect, and the parts of its variance with their degrees of freedom.

    The estimate, each part and their sum ``variance`` are (n_versions, n_columns).
    """

    def __init__(
        self,
        estimate: np.ndarray,
        parts: Sequence[np.ndarray],
        dofs: Sequence[np.ndarray],
        scale: np.ndarray,
    ) -> None:
        # Groups that are each constant, but differ, must give a large and finite t.
        floor = 1e-12 * scale + 1e-100
        self.estimate, self._dofs = estimate, dofs
        self._parts = [np.maximum(part, floor, out=part) for part in parts]
        self.variance = sum(self._parts[1:], self._parts[0])

    def dof(self, where: Any = ...) -> np.ndarray:
        """Return Satterthwaite's degrees of freedom, for all entries or for some."""
        wobble = sum(
            part[where] ** 2 / np.broadcast_to(dof, part.shape)[where]
            for part, dof in zip(self._parts, self._dofs, strict=True)
        )
        return self.variance[where] ** 2 / wobble

    def z(self, where: Any = ...) -> np.ndarray:
        """Map t to z (Wallace 1959), so that a column of few degrees gains nothing."""
        estimate = self.estimate[where]
        variance = self.variance[where]
        dof = self.dof(where)
        size = np.sqrt(dof * np.log1p(estimate * estimate / (variance * dof)))
        return np.copysign(size * (1 - 2 / (8 * dof + 3)), estimate)

    def beyond(self, bar: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the versions and columns whose z can pass each version's ``bar``.

        No z is larger than its t, which costs far less to work out.
        """
        passed = self.estimate * self.estimate > self.variance * (bar * bar)[:, None]
        return np.divmod(np.flatnonzero(passed), passed.shape[1])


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
        estimate, square, parts = self.x / self.norm @ left, left * left, []
        for weight, cross, quartic in zip(
            self.weights, self.cross, self.quartic, strict=True
        ):
            part = estimate * quartic
            part -= cross @ left
            part *= estimate
            part += weight @ square
            parts.append(part)
        return Fit(estimate, parts, self.dofs, square.mean(0) / self.norm[0])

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
        self.span = span
        # With r the flipped residuals, S the span, W the weights and f = S r, a part is
        # rᵀ W r + fᵀ (S W Sᵀ S − 2 S W) r. The probes are that bracket.
        self.probes = [
            (span * weight @ span.T) @ span - 2 * span * weight
            for weight in self.weights
        ]

    def fit(self, left: np.ndarray) -> Fit:
        """Fit what ``Relabelled.residuals`` gave."""
        fitted = self.signs @ (self.span[:, :, None] * left)
        square = left * left
        parts = []
        for weight, probe in zip(self.weights, self.probes, strict=True):
            terms = self.signs @ (probe[:, :, None] * left)
            terms *= fitted
            parts.append(sum(terms, weight @ square))
        estimate = fitted[0] / np.sqrt(self.norm)
        return Fit(estimate, parts, self.dofs, square.mean(0) / self.norm)
