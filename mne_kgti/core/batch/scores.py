"""Score tests of every source of one target, given the other selected sources."""

from typing import NamedTuple

import numpy as np

from ..features import CHANNEL, PARTNER
from ..jit import compiled_fast
from .regression import Regression

TAPS = 6


class Scores(NamedTuple):
    """Per source, on the first axis. Chi-squares assume white, steady noise.

    Attributes
    ----------
    chi2 : ndarray, shape (n, n_features, 2 * n_lags + 1)
        For the linear feature, and then for the nonlinear ones together (in row 1):
        each lag as a drive, then each lag as an added signal. Last in every row, all
        the lags of that feature.
    gain : ndarray, shape (n, 4)
        The log ratio of residual variances due to the linear lags, to all the lagged
        features, to products, and to everything.
    dof : ndarray, shape (n,)
        The residual degrees of freedom without the source.
    coef : ndarray, shape (n, n_features * n_lags)
        The source's coefficients, were it given all its features and lags.
    direction : ndarray, shape (n, 2, n_features * n_lags)
        The fitted effect of the best linear test and of the best nonlinear one.
    energy : ndarray, shape (n, 2)
        The sum of squares of these two effects, net of the model.
    projection : ndarray, shape (n, 3, model size)
        What the model without the source explains of these two, and of the target.
    """

    chi2: np.ndarray
    gain: np.ndarray
    dof: np.ndarray
    coef: np.ndarray
    direction: np.ndarray
    energy: np.ndarray
    projection: np.ndarray


@compiled_fast
def _solve(
    matrix: np.ndarray, vector: np.ndarray, size: int, part: int
) -> tuple[float, float]:
    """Solve the leading ``size`` equations in place, by Cholesky.

    Returns the quadratic forms of the first ``part`` unknowns and of them all.
    """
    total = partial = 0.0
    for i in range(size):
        row = matrix[i]
        for j in range(i + 1):
            value, other = row[j], matrix[j]
            for k in range(j):
                value -= row[k] * other[k]
            if j < i:
                row[j] = value * other[j]
            else:  # the diagonal holds its reciprocal, and 0 for a dependent column
                row[i] = 1 / np.sqrt(value) if value > 1e-11 * abs(row[i]) else 0.0
        value = vector[i]
        for k in range(i):
            value -= row[k] * vector[k]
        vector[i] = value * row[i]
        total += vector[i] ** 2
        if i < part:
            partial = total
    for i in range(size - 1, -1, -1):
        vector[i] *= matrix[i, i]
        for k in range(i):
            vector[k] -= matrix[i, k] * vector[i]
    return partial, total


@compiled_fast
def _lag_tests(
    cov: np.ndarray,
    score: np.ndarray,
    shapes: np.ndarray,
    unit: float,
    chi2: np.ndarray,
    direction: np.ndarray,
) -> None:
    """Fill one source's ``chi2`` and ``direction``. ``shapes`` is (test, tap)."""
    n_features, n_lags = len(chi2), len(shapes) // 2
    size = max(n_features, n_lags)
    matrix, vector = np.empty((size, size)), np.empty(size)
    for kind in range(2):
        low, high = (0, 1) if kind == 0 else (1, n_features)
        best = -np.inf
        for test in range(2 * n_lags):
            lag = test % n_lags
            taps = 1 if test < n_lags else min(shapes.shape[1], n_lags - lag)
            for a in range(low, high):
                vector[a - low] = 0.0
                for b in range(low, a + 1):
                    matrix[a - low, b - low] = 0.0
                for i in range(taps):
                    row = a * n_lags + lag + i
                    vector[a - low] += shapes[test, i] * score[row]
                    for b in range(low, a + 1):
                        value = 0.0
                        for j in range(taps):
                            value += shapes[test, j] * cov[row, b * n_lags + lag + j]
                        matrix[a - low, b - low] += shapes[test, i] * value
            chi2[kind, test] = _solve(matrix, vector, high - low, 0)[1] / unit
            if chi2[kind, test] - 2 * (high - low) > best:
                best = chi2[kind, test] - 2 * (high - low)
                direction[kind] = 0.0
                for a in range(low, high):
                    for i in range(taps):
                        value = shapes[test, i] * vector[a - low]
                        direction[kind, a * n_lags + lag + i] = value
        for a in range(low, high):
            for i in range(n_lags):
                vector[i] = score[a * n_lags + i]
                for j in range(i + 1):
                    matrix[i, j] = cov[a * n_lags + i, a * n_lags + j]
            chi2[a, -1] = _solve(matrix, vector, n_lags, 0)[1] / unit
            if chi2[a, -1] - 2 * n_lags > best:
                best = chi2[a, -1] - 2 * n_lags
                direction[kind] = 0.0
                for i in range(n_lags):
                    direction[kind, a * n_lags + i] = vector[i]


@compiled_fast
def _orthonormal(vectors: np.ndarray) -> None:
    """Make the rows orthonormal in place, in order."""
    for i in range(len(vectors)):
        for j in range(i + 1):
            overlap = 0.0
            for k in range(vectors.shape[1]):
                overlap += vectors[i, k] * vectors[j, k]
            weight = overlap if j < i else 1 - 1 / np.sqrt(overlap)
            for k in range(vectors.shape[1]):
                vectors[i, k] -= weight * vectors[j, k]


@compiled_fast
def _score_sources(
    basis: np.ndarray,
    inverse: np.ndarray,
    left: np.ndarray,
    blocks: np.ndarray,
    owned: np.ndarray,
    is_product: np.ndarray,
    shapes: np.ndarray,
    rss: float,
    dof: int,
    out: Scores,
) -> None:
    size, width = len(basis), blocks.shape[1]
    n_lags = len(shapes) // 2
    own = np.empty((size, width + 1))  # the source's columns and the target
    for source in range(len(owned)):
        for i in range(size):
            row = basis[i, source * width :]
            for j in range(width):
                own[i, j] = row[j]
            own[i, width] = basis[i, -1]
        # Leaving terms out of the model gives back the directions that only they span.
        dropped, count, n_products = np.empty((owned[source].sum(), size)), 0, 0
        for product in (True, False):
            for term in range(size):
                if owned[source, term] and is_product[term] == product:
                    for i in range(size):
                        dropped[count, i] = inverse[i, term]
                    count, n_products = count + 1, n_products + product
        cov, score = np.dot(own.T, own), out.coef[source]
        for j in range(width):
            score[j] = left[source * width + j]
        total, by_products, unexplained = rss, 0.0, rss
        if n_products:
            # Products count in full, with whatever the source's lags add to the model.
            spare = np.empty((width, width))
            for i in range(width):
                for j in range(width):
                    spare[i, j] = blocks[source, i, j] - cov[i, j]
                spare[i, i] += 1e-4 * blocks[source, i, i]  # for those in the model
            unexplained -= _solve(spare, score.copy(), width, 0)[1]
        if count:
            _orthonormal(dropped)
            back = np.dot(dropped, own)
            regained, lost = np.dot(back.T, back), np.dot(dropped.T, back)
            for i in range(size):
                for j in range(width + 1):
                    own[i, j] -= lost[i, j]
            for i in range(width):
                score[i] += regained[i, width]
                for j in range(width):
                    cov[i, j] -= regained[i, j]
            total += regained[width, width]
            for i in range(n_products):
                by_products += back[i, width] ** 2
        for i in range(width):
            for j in range(width):
                cov[i, j] = blocks[source, i, j] - cov[i, j]
        out.dof[source] = dof + count
        direction = out.direction[source]
        _lag_tests(
            cov, score, shapes, total / (dof + count), out.chi2[source], direction
        )
        for kind in range(2):
            # A least-squares effect's sum of squares is its product with the target.
            for j in range(width):
                out.energy[source, kind] += direction[kind, j] * score[j]
        for i in range(size):
            first = second = 0.0
            for j in range(width):
                first += own[i, j] * direction[0, j]
                second += own[i, j] * direction[1, j]
            out.projection[source, 0, i], out.projection[source, 1, i] = first, second
            out.projection[source, 2, i] = own[i, width]
        linear, whole = _solve(cov, score, width, n_lags)
        out.gain[source, 0] = -np.log(max(1 - linear / total, 1e-9))
        out.gain[source, 1] = -np.log(max(1 - whole / total, 1e-9))
        out.gain[source, 2] = np.log(1 + by_products / rss)
        joint = np.log(total / max(unexplained, 1e-9 * total))
        out.gain[source, 3] = joint if n_products else out.gain[source, 1]


def _shapes(model: Regression) -> np.ndarray:
    """Return how an effect at each lag spreads over the following lags.

    A drive enters the target's dynamics and shows at its lag alone. A signal that is
    added to the target shows through the filter that whitens the target.
    """
    moments = model.moments
    n_lags = moments.n_lags
    taps = min(TAPS, n_lags)
    own = moments.columns(model.target, first=0)[:taps]
    # Row k of the inverse Cholesky factor is the prediction filter of order k.
    factor = np.linalg.inv(np.linalg.cholesky(moments.gram(own, own)))
    shapes = np.zeros((2 * n_lags, taps))
    shapes[:n_lags, 0] = 1.0
    for lag in range(n_lags):
        order = min(taps, n_lags - lag) - 1
        shapes[n_lags + lag, : order + 1] = (
            factor[order, order::-1] / factor[order, order]
        )
    return shapes


def score_sources(model: Regression, nodes: np.ndarray) -> Scores:
    """Test each of the first ``len(nodes)`` channels as a source of the target.

    ``nodes`` gives the node of each; a source is tested without all of its node.
    """
    moments = model.moments
    n, n_features, n_lags = len(nodes), moments.signals.n_features, moments.n_lags
    node_of = np.full(len(moments.signals.x) + 1, -1)
    node_of[:n] = nodes
    owned = (node_of[model.terms[:, CHANNEL]] == nodes[:, None]) | (
        node_of[model.terms[:, PARTNER]] == nodes[:, None]
    )
    owned[nodes == nodes[model.target]] = False
    out = Scores(
        chi2=np.zeros((n, n_features, 2 * n_lags + 1)),
        gain=np.empty((n, 4)),
        dof=np.empty(n),
        coef=np.empty((n, n_features * n_lags)),
        direction=np.zeros((n, 2, n_features * n_lags)),
        energy=np.zeros((n, 2)),
        projection=np.empty((n, 3, model.size)),
    )
    _score_sources(
        model.basis,
        np.ascontiguousarray(model.inverse),
        model.score,
        moments.blocks,
        owned,
        model.terms[:, PARTNER] >= 0,
        _shapes(model),
        model.rss,
        model.dof,
        out,
    )
    return out
