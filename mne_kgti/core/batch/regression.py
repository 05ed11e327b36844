"""Least squares for one target, grown one term at a time from the moments.

With X the columns in the model and XᵀX = R Rᵀ (Cholesky), the model keeps B = R⁻¹ XᵀC
for all the columns C. Adding a term adds one row to B, after which every column's
product with the residual, and its own residual sum of squares, are known. This is
orthogonal least squares (Chen, Billings and Luo 1989, Int J Control 50:1873).
"""

from typing import NamedTuple

import numpy as np

from ..features import CHANNEL, FEATURE, LAG, PARTNER
from ..jit import inlined, inner
from ..triangular import factorise, lane_matrices, substitute
from ..vectors import LANES, aligned_empty, fma, load, padded, spread, store, widen


class Model(NamedTuple):
    """A model of at most K terms among C columns, which are numbered lag by lag.

    Attributes
    ----------
    size : ndarray of int, shape (1,)
        The terms that it has.
    rss : ndarray, shape (1,)
        Its residual sum of squares.
    terms : ndarray of int, shape (K, 4)
        The terms, as in :mod:`~mne_kgti.core.features`.
    means : ndarray, shape (K,)
        What was subtracted from each term. Only products have a mean.
    factor : ndarray, shape (K, K)
        R.
    projection : ndarray, shape (K,)
        R⁻¹ Xᵀz, for the target z.
    basis : ndarray, shape (K + D + 1, C)
        B, and room for :func:`spare_rows`.
    left, energy : ndarray, shape (C,)
        Each column's product with the residual, and its sum of squares net of X.
    sampled : ndarray, shape (K, n_sample)
        R⁻¹ Xᵀ on a sample of the rows, followed by zeros that fill the last vector.
    """

    size: np.ndarray
    rss: np.ndarray
    terms: np.ndarray
    means: np.ndarray
    factor: np.ndarray
    projection: np.ndarray
    basis: np.ndarray
    left: np.ndarray
    energy: np.ndarray
    sampled: np.ndarray


def empty_model(most: int, blocks: np.ndarray, n_sample: int) -> Model:
    """Make room for a model, which one target after another can use."""
    n_columns = blocks[0].size
    return Model(
        size=np.zeros(1, np.int64),
        rss=np.zeros(1),
        terms=np.zeros((most, 4), np.int64),
        means=np.zeros(most),
        factor=np.zeros((most, most)),
        projection=np.zeros(most),
        basis=aligned_empty((most + len(blocks), n_columns)),
        left=aligned_empty((n_columns,)),
        energy=aligned_empty((n_columns,)),
        sampled=aligned_empty((most, padded(n_sample))),
    )


@inner
def spare_rows(model: Model, blocks: np.ndarray) -> np.ndarray:
    """Return room of the shape of ``blocks``, in rows of B that are not yet in use.

    Rows of the Gram matrix that are worked out there are still in the cache when the
    model takes them in.
    """
    return model.basis[model.size[0] : model.size[0] + len(blocks)].reshape(
        blocks.shape
    )


@inner
def restart(model: Model, scores: np.ndarray, blocks: np.ndarray, total: float) -> None:
    """Empty the model, for a target with these scores and this sum of squares."""
    model.size[0], model.rss[0] = 0, total
    n_lags, n_series = scores.shape
    for lag in range(n_lags):
        for c in range(lag * n_series, (lag + 1) * n_series, LANES):
            store(model.left, c, widen(load(scores, c)))
            store(model.energy, c, load(blocks, lag * n_lags * n_series + c))


@inner
def _append(
    model: Model, rows: np.ndarray, at: int, energy: float, score: float
) -> None:
    """Take in a term, given its sum of squares and its score net of the model."""
    k, width = model.size[0], len(model.left)
    for c in range(0, width, LANES):
        store(model.basis, k * width + c, load(rows, at + c))
    model.factor[k, k] = np.sqrt(energy)
    model.projection[k] = score / model.factor[k, k]
    model.rss[0] -= model.projection[k] ** 2
    model.size[0] = k + 1


@inner
def append_term(
    model: Model, rows: np.ndarray, lag: int, energy: float, score: float, ridge: float
) -> None:
    """Take in a term whose products with the model's terms are in its row of R.

    ``rows[lag]`` holds its products with every column, ``energy`` is its sum of squares
    and ``score`` its product with the target. Net of the model, it keeps at least
    ``ridge``. The columns know nothing of it until :func:`update_columns`.
    """
    k, factor = model.size[0], model.factor
    for i in range(k):
        for j in range(i):
            factor[k, i] -= factor[i, j] * factor[k, j]
        factor[k, i] /= factor[i, i]
        energy -= factor[k, i] ** 2
        score -= factor[k, i] * model.projection[i]
    _append(model, rows, lag * len(model.left), max(energy, ridge), score)


@inner
def update_columns(model: Model, first: int) -> None:
    """Take the terms from ``first`` on out of every column."""
    basis, width = model.basis, len(model.left)
    substitute(model.factor, basis, first, model.size[0])
    for k in range(first, model.size[0]):
        step = spread(-model.projection[k])
        for c in range(0, width, LANES):
            new = load(basis, k * width + c)
            store(model.left, c, fma(step, new, load(model.left, c)))
            store(model.energy, c, load(model.energy, c) - new * new)


@inlined
def add_column(model: Model, column: int, rows: np.ndarray, lag: int) -> None:
    """Add one of the columns, whose row of the Gram matrix is ``rows[lag]``."""
    k, energy, score = model.size[0], model.energy[column], model.left[column]
    for i in range(k):
        model.factor[k, i] = model.basis[i, column]
    _append(model, rows, lag * len(model.left), energy, score)
    update_columns(model, k)


@inner
def name_term(model: Model, channel: int, feature: int, lag: int, partner: int) -> None:
    """Say what the term that was added last is."""
    term = model.terms[model.size[0] - 1]
    term[CHANNEL], term[FEATURE], term[LAG] = channel, feature, lag
    term[PARTNER], model.means[model.size[0] - 1] = partner, 0.0


@inner
def coefficients(model: Model, projection: np.ndarray) -> np.ndarray:
    """Return R⁻ᵀ ``projection``: the coefficients of what has that projection."""
    coef = np.empty(model.size[0])
    for i in range(len(coef)):
        coef[i] = projection[i]
    for i in range(len(coef) - 1, -1, -1):
        coef[i] /= model.factor[i, i]
        for j in range(i):
            coef[j] -= model.factor[i, j] * coef[i]
    return coef


@inner
def added_gains(
    model: Model, blocks: np.ndarray, ridge: np.ndarray, n_lags: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return what each series would add to the model, given all its first lags.

    With s its columns' products with the residual and V their moments net of the
    model, the coefficients are V⁻¹s and the sum of squares gained is sᵀV⁻¹s. All the
    series are solved side by side.

    Returns
    -------
    gain : ndarray, shape (n_series,)
        The sums of squares.
    coef : ndarray, shape (depth + 1, n_series)
        The coefficients, which are 0 beyond those lags and for the model's columns.
    """
    size, n_series, width = model.size[0], len(ridge), len(model.left)
    gain, coef = np.empty(n_series), np.zeros((len(blocks), n_series))
    # Row i is the series at lag i + 1, and the last row is the residual.
    matrix = lane_matrices(n_lags + 1, size + n_lags)
    stride = matrix.shape[1] * LANES
    for b in range(0, n_series, LANES):
        for i in range(n_lags):
            column, at = (i + 1) * n_series + b, i * stride
            for k in range(size):
                store(matrix, at + k * LANES, load(model.basis, k * width + column))
            for j in range(i + 1):
                whole = load(blocks, (j + 1) * width + column)
                store(matrix, at + (size + j) * LANES, whole)
            store(
                matrix, n_lags * stride + (size + i) * LANES, load(model.left, column)
            )
        # Only a column that is in the model has less left than its ridge.
        factorise(matrix, size, n_lags, ridge, b)
        gained = spread(0.0)
        for j in range(n_lags - 1, -1, -1):
            at = (size + j) * LANES
            score = load(matrix, n_lags * stride + at)
            gained = fma(score, score, gained)
            for i in range(j + 1, n_lags):
                later = load(coef, (i + 1) * n_series + b)
                score = score - load(matrix, i * stride + at) * later
            store(coef, (j + 1) * n_series + b, score * load(matrix, j * stride + at))
        store(gain, b, gained)
    return gain, coef


@inner
def inverse_factor(model: Model) -> np.ndarray:
    """Return R⁻ᵀ, whose row i is the direction that only term i spans."""
    size = model.size[0]
    inverse = np.zeros((size, size))
    for term in range(size):
        row = inverse[term]
        for i in range(term, size):
            value = 1.0 * (i == term)
            for j in range(term, i):
                value -= model.factor[i, j] * row[j]
            row[i] = value / model.factor[i, i]
    return inverse


@inner
def lost_gain(model: Model, inverse: np.ndarray, dropped: np.ndarray) -> float:
    """Return the sum of squares that is lost without the terms marked ``dropped``.

    It is the part of the fit in the directions that only those terms span, which is
    Wald's βᵀ Cov(β)⁻¹ β in units of the noise.
    """
    size, count, lost = len(inverse), 0, 0.0
    found = np.empty((size, size))
    for term in range(size):
        if not dropped[term]:
            continue
        new = found[count]
        for i in range(size):
            new[i] = inverse[term, i]
        for old in found[:count]:
            overlap = 0.0
            for i in range(size):
                overlap += old[i] * new[i]
            for i in range(size):
                new[i] -= overlap * old[i]
        length = along = 0.0
        for i in range(size):
            length += new[i] * new[i]
            along += new[i] * model.projection[i]
        for i in range(size):
            new[i] /= np.sqrt(length)
        count, lost = count + 1, lost + along * along / length
    return lost
