"""Least squares for one target, grown one term at a time from the moments.

With X the columns in the model and XᵀX = R Rᵀ (Cholesky), the model keeps B = R⁻¹ XᵀC
for all the columns C. Adding a term adds one row to B, after which every column's
product with the residual, and its own residual sum of squares, are known. This is
orthogonal least squares (Chen, Billings and Luo 1989, Int J Control 50:1873).
"""

from typing import NamedTuple

import numpy as np

from ..features import CHANNEL, FEATURE, LAG, PARTNER
from ..jit import inner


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
    basis : ndarray, shape (K, C)
        B.
    left, energy : ndarray, shape (C,)
        Each column's product with the residual, and its sum of squares net of X.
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


def empty_model(most: int, n_columns: int) -> Model:
    """Make room for a model, which one target after another can use."""
    return Model(
        size=np.zeros(1, np.int64),
        rss=np.zeros(1),
        terms=np.zeros((most, 4), np.int64),
        means=np.zeros(most),
        factor=np.zeros((most, most)),
        projection=np.zeros(most),
        basis=np.empty((most, n_columns)),
        left=np.empty(n_columns),
        energy=np.empty(n_columns),
    )


@inner
def restart(model: Model, scores: np.ndarray, blocks: np.ndarray, total: float) -> None:
    """Empty the model, for a target with these scores and this sum of squares."""
    model.size[0], model.rss[0] = 0, total
    n_lags, n_series = scores.shape
    for lag in range(n_lags):
        for b in range(n_series):
            model.left[lag * n_series + b] = scores[lag, b]
            model.energy[lag * n_series + b] = blocks[lag, lag, b]


@inner
def add_term(model: Model, row: np.ndarray, energy: float, score: float) -> None:
    """Add the term whose overlap with the model is already in its row of R.

    ``row`` holds its products with every column. ``energy`` and ``score`` are its sum
    of squares and its product with the target, both net of the model.
    """
    k, scale = model.size[0], 1 / np.sqrt(energy)
    new, left, rest = model.basis[k], model.left, model.energy
    if k:
        np.dot(model.factor[k, :k], model.basis[:k], new)
    else:
        new[:] = 0.0
    step = score * scale
    for c in range(len(new)):
        new[c] = (row[c] - new[c]) * scale
        left[c] -= step * new[c]
        rest[c] -= new[c] * new[c]
    model.factor[k, k], model.projection[k] = 1 / scale, step
    model.rss[0] -= step * step
    model.size[0] = k + 1


@inner
def add_column(model: Model, column: int, row: np.ndarray) -> None:
    """Add one of the columns, given its row of the Gram matrix."""
    k = model.size[0]
    for i in range(k):
        model.factor[k, i] = model.basis[i, column]
    add_term(model, row, model.energy[column], model.left[column])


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
def _residual_blocks(model: Model, blocks: np.ndarray, n_lags: int) -> np.ndarray:
    """Return the lower triangle of each series' moments at lags from 1, net of X."""
    n_series = blocks.shape[2]
    cov = np.empty((n_lags, n_lags, n_series))
    for i in range(n_lags):
        for j in range(i + 1):
            row, whole = cov[i, j], blocks[i + 1, j + 1]
            for b in range(n_series):
                row[b] = whole[b]
            for k in range(model.size[0]):
                first = model.basis[k, (i + 1) * n_series :]
                second = model.basis[k, (j + 1) * n_series :]
                for b in range(n_series):
                    row[b] -= first[b] * second[b]
    return cov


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
    coef : ndarray, shape (n_lags, n_series)
        The coefficients, which are 0 for the columns that the model has.
    """
    cov, n_series = _residual_blocks(model, blocks, n_lags), len(ridge)
    coef = model.left[n_series : (n_lags + 1) * n_series].copy().reshape(n_lags, -1)
    gain, weight = np.zeros(n_series), np.empty(n_series)
    for j in range(n_lags):
        pivot, score = cov[j, j], coef[j]
        for b in range(n_series):
            # Only a column that is in the model has less left than its ridge.
            pivot[b] = 1 / pivot[b] if pivot[b] > ridge[b] / 2 else 0.0
            gain[b] += score[b] * score[b] * pivot[b]
        for i in range(j + 1, n_lags):
            below, later = cov[i, j], coef[i]
            for b in range(n_series):
                weight[b] = below[b] * pivot[b]
                later[b] -= weight[b] * score[b]
            for k in range(j + 1, i + 1):
                row, other = cov[i, k], cov[k, j]
                for b in range(n_series):
                    row[b] -= weight[b] * other[b]
    for j in range(n_lags - 1, -1, -1):
        score, pivot = coef[j], cov[j, j]
        for i in range(j + 1, n_lags):
            below, later = cov[i, j], coef[i]
            for b in range(n_series):
                score[b] -= below[b] * later[b]
        for b in range(n_series):
            score[b] *= pivot[b]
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
