"""What each source is worth to each target, given the rest of the target's model."""

from typing import NamedTuple

import numpy as np

from ..features import CHANNEL, FEATURE, LAG, PARTNER, Signals
from ..jit import compiled, inner
from .moments import Moments
from .regression import Model, added_gains, coefficients, inverse_factor, lost_gain
from .selection import Search, select


class Scores(NamedTuple):
    """The fits of T targets, with N nodes, S series, depth D and at most K terms.

    Sums of squares are given as shares of the model's residual sum of squares.

    Attributes
    ----------
    size, rss : ndarray, shape (T,)
        The terms in each model, and its residual sum of squares.
    terms, coef, intercept : ndarray, shapes (T, K, 4), (T, K) and (T,)
        The model, with the coefficients that predict the target's signal itself.
    unexplained : ndarray, shape (T,)
        The share of the signal's variance that this prediction leaves.
    whiteness : ndarray, shape (T,)
        The largest autocorrelation of the residual.
    lost : ndarray, shape (T, N, 2)
        What the model loses without a node's linear terms, and without all its terms.
    entry : ndarray, shape (T, N)
        What a node's terms gained when they entered the model.
    counts : ndarray, shape (T, N, 2)
        A node's columns in the model, and its products.
    added, single : ndarray, shape (T, S)
        What a series would add with all its lags in reach, and with the best of them.
    effect : ndarray, shape (T, D + 1, S)
        The coefficients of each series, were it given all its lags in reach.
    """

    size: np.ndarray
    rss: np.ndarray
    terms: np.ndarray
    coef: np.ndarray
    intercept: np.ndarray
    unexplained: np.ndarray
    whiteness: np.ndarray
    lost: np.ndarray
    entry: np.ndarray
    counts: np.ndarray
    added: np.ndarray
    single: np.ndarray
    effect: np.ndarray


def empty_scores(moments: Moments, n_nodes: int, most: int) -> Scores:
    """Make room for the scores of every target."""
    n, n_lags, n_series = moments.scores.shape
    return Scores(
        size=np.zeros(n, np.int64),
        rss=np.zeros(n),
        terms=np.zeros((n, most, 4), np.int64),
        coef=np.zeros((n, most)),
        intercept=np.zeros(n),
        unexplained=np.zeros(n),
        whiteness=np.zeros(n),
        lost=np.zeros((n, n_nodes, 2)),
        entry=np.zeros((n, n_nodes)),
        counts=np.zeros((n, n_nodes, 2)),
        added=np.zeros((n, n_series)),
        single=np.zeros((n, n_series)),
        effect=np.zeros((n, n_lags, n_series), np.float32),
    )


@inner
def _score_members(model: Model, nodes: np.ndarray, t: int, out: Scores) -> None:
    """Score the nodes that are in the model, by leaving each out."""
    size, inverse = model.size[0], inverse_factor(model)
    owned, linear = np.zeros(size, np.bool_), np.zeros(size, np.bool_)
    for node in range(out.lost.shape[1]):
        n_columns = n_products = 0
        for i, term in enumerate(model.terms[:size]):
            product = term[PARTNER] >= 0
            owned[i] = nodes[term[CHANNEL]] == node
            owned[i] |= product and nodes[term[PARTNER]] == node
            linear[i] = owned[i] and not product and term[FEATURE] == 0
            n_columns += owned[i] and not product
            n_products += owned[i] and product
            out.entry[t, node] += owned[i] * model.projection[i] ** 2 / model.rss[0]
        if node != nodes[t] and n_columns + n_products:
            out.counts[t, node, 0], out.counts[t, node, 1] = n_columns, n_products
            out.lost[t, node, 0] = lost_gain(model, inverse, linear) / model.rss[0]
            out.lost[t, node, 1] = lost_gain(model, inverse, owned) / model.rss[0]


@inner
def _score_series(
    model: Model, moments: Moments, n_lags: int, t: int, out: Scores
) -> None:
    """Score every series, by adding it to the model."""
    gain, coef = added_gains(model, moments.blocks, moments.ridge, n_lags)
    rss, ridge, single = model.rss[0], moments.ridge, out.single[t]
    for lag in range(1, n_lags + 1):
        left, energy = model.left[lag * len(gain) :], model.energy[lag * len(gain) :]
        for b in range(len(gain)):
            single[b] = max(single[b], left[b] ** 2 / (max(energy[b], ridge[b]) * rss))
            out.effect[t, lag, b] = coef[lag - 1, b]
    for b in range(len(gain)):
        out.added[t, b] = gain[b] / rss
    fitted, overlap = coefficients(model, model.projection), np.empty(model.size[0])
    for i in range(len(moments.blocks) - 1, model.size[0]):  # after the own lags
        term = model.terms[i]
        if term[PARTNER] < 0:
            b = term[FEATURE] * moments.n_channels + term[CHANNEL]
            # The lags that a series would add take over some of what its terms did.
            for k in range(len(overlap)):
                overlap[k] = 0.0
                for lag in range(n_lags):
                    overlap[k] += (
                        model.basis[k, (lag + 1) * len(gain) + b] * coef[lag, b]
                    )
            out.effect[t, term[LAG], b] += fitted[i] - coefficients(model, overlap)[i]


@inner
def _keep_model(model: Model, total: float, t: int, out: Scores) -> None:
    """Keep the model's terms, fitted to the signal at lag 0, which is column t."""
    out.size[t], out.rss[t] = model.size[0], model.rss[0]
    out.unexplained[t] = max(model.energy[t], 0.0) / total
    for i, value in enumerate(coefficients(model, model.basis[:, t].copy())):
        out.coef[t, i] = value
        out.intercept[t] -= value * model.means[i]
        for field in range(4):
            out.terms[t, i, field] = model.terms[i, field]


@inner
def _whiteness(left: np.ndarray, depth: int) -> float:
    largest, power = 0.0, np.dot(left, left) + 1e-300
    for lag in range(1, min(depth + 1, len(left))):
        largest = max(largest, abs(np.dot(left[lag:], left[:-lag])) / power)
    return largest


@compiled
def score_targets(
    model: Model,
    moments: Moments,
    signals: Signals,
    search: Search,
    past: np.ndarray,
    targets: np.ndarray,
    indices: np.ndarray,
    out: Scores,
) -> None:
    """Select a model for each of the targets ``indices``, and fill in its scores."""
    for t in indices:
        left = select(model, moments, signals, search, past, targets[t], t)
        out.whiteness[t] = _whiteness(left, len(moments.blocks) - 1)
        _keep_model(model, moments.blocks[0, 0, t], t, out)
        _score_members(model, search.nodes, t, out)
        _score_series(model, moments, search.n_lags, t, out)
