"""What each source is worth to each target, given the rest of the target's model."""

from typing import NamedTuple

import numpy as np

from ..features import CHANNEL, FEATURE, LAG, PARTNER, Signals
from ..filters import dot_at
from ..jit import compiled, inner
from ..vectors import LANES, larger, load, spread, store
from .delay import best_lags
from .moments import Moments, gram_rows
from .products import Screen
from .regression import (
    Model,
    added_gains,
    coefficients,
    inverse_factor,
    lost_gain,
    restart,
    spare_rows,
)
from .reversal import compare_arrows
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
    last : ndarray, shape (T,)
        What the model loses without the columns of the last channel.
    entry : ndarray, shape (T, N)
        What a node's terms gained when they entered the model.
    counts : ndarray, shape (T, N, 2)
        A node's columns in the model, and its products.
    added, single : ndarray, shape (T, S)
        What a series would add with all its lags in reach, and with the best of them.
    effect : ndarray, shape (T, D + 1, S)
        The coefficients of each series, were it given all its lags in reach.
    lag : ndarray of int, shape (T, T)
        The lag at which each source acts.
    arrows : ndarray, shape (T, T)
        See :func:`~mne_kgti.core.batch.reversal.compare_arrows`.
    """

    size: np.ndarray
    rss: np.ndarray
    terms: np.ndarray
    coef: np.ndarray
    intercept: np.ndarray
    unexplained: np.ndarray
    whiteness: np.ndarray
    lost: np.ndarray
    last: np.ndarray
    entry: np.ndarray
    counts: np.ndarray
    added: np.ndarray
    single: np.ndarray
    effect: np.ndarray
    lag: np.ndarray
    arrows: np.ndarray


def empty_scores(n: int, n_nodes: int, n_series: int, depth: int, most: int) -> Scores:
    """Make room for the scores of ``n`` targets."""
    return Scores(
        size=np.zeros(n, np.int64),
        rss=np.zeros(n),
        terms=np.zeros((n, most, 4), np.int64),
        coef=np.zeros((n, most)),
        intercept=np.zeros(n),
        unexplained=np.zeros(n),
        whiteness=np.zeros(n),
        lost=np.zeros((n, n_nodes, 2)),
        last=np.zeros(n),
        entry=np.zeros((n, n_nodes)),
        counts=np.zeros((n, n_nodes, 2)),
        added=np.zeros((n, n_series)),
        single=np.zeros((n, n_series)),
        effect=np.zeros((n, depth + 1, n_series), np.float32),
        lag=np.zeros((n, n), np.int64),
        arrows=np.zeros((n, n)),
    )


@inner
def _score_members(model: Model, nodes: np.ndarray, t: int, out: Scores) -> None:
    """Score the nodes that are in the model, by leaving each out."""
    size, inverse, terms = model.size[0], inverse_factor(model), model.terms
    owned, linear = np.zeros(size, np.bool_), np.zeros(size, np.bool_)
    for i in range(size):
        owned[i] = terms[i, CHANNEL] == len(nodes) - 1 and terms[i, PARTNER] < 0
    out.last[t] = lost_gain(model, inverse, owned) / model.rss[0]
    for node in range(out.lost.shape[1]):
        n_columns = n_products = 0
        for i in range(size):
            product = terms[i, PARTNER] >= 0
            owned[i] = nodes[terms[i, CHANNEL]] == node
            owned[i] |= product and nodes[terms[i, PARTNER]] == node
            linear[i] = owned[i] and not product and terms[i, FEATURE] == 0
            if owned[i]:
                n_columns, n_products = n_columns + (not product), n_products + product
                out.entry[t, node] += model.projection[i] ** 2 / model.rss[0]
        if node != nodes[t] and n_columns + n_products:
            out.counts[t, node, 0], out.counts[t, node, 1] = n_columns, n_products
            out.lost[t, node, 0] = lost_gain(model, inverse, linear) / model.rss[0]
            out.lost[t, node, 1] = lost_gain(model, inverse, owned) / model.rss[0]


@inner
def _score_series(
    model: Model, moments: Moments, n_lags: int, t: int, out: Scores
) -> np.ndarray:
    """Score every series by adding it to the model, and return their effects."""
    gain, effect = added_gains(model, moments.blocks, moments.ridge, n_lags)
    rss, n_series, single = model.rss[0], len(gain), np.empty(len(gain))
    for b in range(0, n_series, LANES):
        best, least = spread(0.0), load(moments.ridge, b)
        for at in range(n_series + b, (n_lags + 1) * n_series, n_series):
            left = load(model.left, at)
            best = larger(best, left * left / larger(load(model.energy, at), least))
        store(single, b, best)
    fitted, overlap = coefficients(model, model.projection), np.empty(model.size[0])
    for i in range(len(effect) - 1, model.size[0]):  # after the own lags
        if model.terms[i, PARTNER] < 0:
            b = model.terms[i, FEATURE] * moments.n_channels + model.terms[i, CHANNEL]
            # The lags that a series would add take over some of what its terms did.
            for k in range(len(overlap)):
                overlap[k] = 0.0
                for lag in range(1, n_lags + 1):
                    overlap[k] += model.basis[k, lag * n_series + b] * effect[lag, b]
            fitted[i] -= coefficients(model, overlap)[i]
    for i in range(len(effect) - 1, model.size[0]):
        if model.terms[i, PARTNER] < 0:
            b = model.terms[i, FEATURE] * moments.n_channels + model.terms[i, CHANNEL]
            effect[model.terms[i, LAG], b] += fitted[i]
    for b in range(out.added.shape[1]):
        out.added[t, b], out.single[t, b] = gain[b] / rss, single[b] / rss
    for lag in range(len(effect)):
        for b in range(out.added.shape[1]):
            out.effect[t, lag, b] = effect[lag, b]
    return effect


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
    largest, power = 0.0, dot_at(left, 0, left, 0, len(left)) + 1e-300
    for lag in range(1, min(depth + 1, len(left))):
        largest = max(largest, abs(dot_at(left, lag, left, 0, len(left) - lag)) / power)
    return largest


@compiled
def score_targets(
    model: Model,
    moments: Moments,
    signals: Signals,
    search: Search,
    screen: Screen,
    targets: np.ndarray,
    taps: np.ndarray,
    indices: np.ndarray,
    out: Scores,
) -> None:
    """Select a model for each of the targets ``indices``, and fill in its scores.

    ``taps`` holds the short filter that whitens each target.
    """
    depth = len(moments.blocks) - 1
    for t in indices:
        power = dot_at(targets[t], 0, targets[t], 0, targets.shape[1])
        restart(model, moments.scores[t], moments.blocks, power)
        rows = gram_rows(moments, t, depth, spare_rows(model, moments.blocks))
        compare_arrows(moments, rows, t, out.arrows[t])
        left = select(model, moments, signals, search, screen, rows, targets[t], t)
        out.whiteness[t] = _whiteness(left, depth)
        _keep_model(model, moments.blocks[0, 0, t], t, out)
        _score_members(model, search.nodes, t, out)
        effect = _score_series(model, moments, search.n_lags, t, out)
        best_lags(effect, moments.blocks, taps[t], moments.n_channels, out.lag[t])
