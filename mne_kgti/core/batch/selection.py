"""Choose the terms that predict one target, by forward selection.

A term enters if its chi-square passes the price of the search that found it: the value
that the best of that many useless candidates would seldom reach.
"""

from typing import NamedTuple

import numpy as np

from ..features import CHANNEL, FEATURE, LAG, PARTNER, Signals, combine, gather
from ..jit import compiled, compiled_fast
from .moments import Moments, gram_rows
from .regression import Model, add_column, add_term, coefficients, restart


class Search(NamedTuple):
    """What is searched, and at what price.

    Attributes
    ----------
    n_lags : int
        The reach. A source enters by a lag within it, and may then use deeper ones.
    nodes : ndarray of int, shape (n_channels,)
        The node of each channel, or -1 for one that is only conditioned on.
    new_price, known_price, product_price : float
        For a term of a new source, of one that is in the model, and for a product.
    n_hubs, n_products : int
        The channels whose products are tried, and the products that a model may have.
    times, sample : ndarray of int
        All the rows, and those on which products are screened.
    """

    n_lags: int
    nodes: np.ndarray
    new_price: float
    known_price: float
    product_price: float
    n_hubs: int
    n_products: int
    times: np.ndarray
    sample: np.ndarray


@compiled
def _name_term(
    model: Model, channel: int, feature: int, lag: int, partner: int
) -> None:
    term = model.terms[model.size[0] - 1]
    term[CHANNEL], term[FEATURE], term[LAG] = channel, feature, lag
    term[PARTNER], model.means[model.size[0] - 1] = partner, 0.0


@compiled_fast
def _best_column(
    model: Model, worth: np.ndarray, ridge: np.ndarray
) -> tuple[int, float]:
    """Return the column with the most gain for its price, and that ratio."""
    n_series, best, most = len(ridge), 0, 0.0
    ratio = np.empty(n_series)
    for lag in range(1, len(worth)):
        left, energy = model.left[lag * n_series :], model.energy[lag * n_series :]
        own, better = worth[lag], 0
        for b in range(n_series):
            ratio[b] = own[b] * left[b] * left[b] / max(energy[b], ridge[b])
            better += ratio[b] > most
        for b in range(n_series if better else 0):
            if ratio[b] > most:
                best, most = lag * n_series + b, ratio[b]
    return best, most


@compiled
def _admit(worth: np.ndarray, channel: int, search: Search) -> None:
    """Let a channel that is in the model offer all its lags, at the lower price."""
    for lag in range(1, len(worth)):
        for b in range(channel, worth.shape[1], len(search.nodes)):
            worth[lag, b] = 1 / search.known_price


@compiled
def _grow(model: Model, moments: Moments, search: Search, worth: np.ndarray) -> None:
    """Add columns for as long as one is worth its price, and there is room."""
    n, n_series = moments.n_channels, worth.shape[1]
    while model.size[0] < len(model.terms):
        column, ratio = _best_column(model, worth, moments.ridge)
        if ratio * (moments.n_rows - model.size[0]) <= model.rss[0]:
            return
        lag, series = column // n_series, column % n_series
        add_column(model, column, gram_rows(moments, series, lag)[lag].ravel())
        _name_term(model, series % n, series // n, lag, -1)
        _admit(worth, series % n, search)


@compiled_fast
def residual(
    model: Model, signals: Signals, target: np.ndarray, times: np.ndarray
) -> np.ndarray:
    """Return what the model leaves of the target at some times, less its mean."""
    coef = coefficients(model, model.projection)
    left = combine(signals.x, signals.codes, signals.table, model.terms, coef, times)
    for j, t in enumerate(times):
        left[j] = target[t] - left[j]
    return left - left.mean()


@compiled_fast
def _best_product(
    model: Model, left: np.ndarray, past: np.ndarray, n_hubs: int
) -> tuple[int, int, float]:
    """Return the product of a channel in the model with any other that helps most.

    With r the residual and p the product, the score (Σ r p)² / Σ (r p)² is chi-square
    however heavy the tails of p. ``past`` holds each signal at lag 1.
    """
    tried, weighted = np.zeros(len(past), np.bool_), np.empty(len(left), np.float32)
    best = (0, 0, 0.0)
    for hub in model.terms[: model.size[0], CHANNEL]:
        if tried[hub] or n_hubs == 0:
            continue
        tried[hub], n_hubs = True, n_hubs - 1
        for j in range(len(left)):
            weighted[j] = left[j] * past[hub, j]
        for other in range(len(past)):
            total = squares = np.float32(1e-20)
            for j in range(len(left)):
                value = weighted[j] * past[other, j]
                total, squares = total + value, squares + value * value
            if not tried[other] and total * total / squares > best[2]:
                best = (hub, other, total * total / squares)
    return best


@compiled_fast
def _shifted_dot(now: np.ndarray, past: np.ndarray, lag: int) -> float:
    total, later = 0.0, now[lag:]
    for t in range(len(later)):
        total += later[t] * past[t]
    return total


@compiled_fast
def _add_product(
    model: Model,
    moments: Moments,
    signals: Signals,
    target: np.ndarray,
    term: np.ndarray,
    times: np.ndarray,
) -> None:
    """Add a product, whose moments have to be summed from the samples."""
    x, codes, table, _ = signals
    n, k, everywhere = moments.n_channels, model.size[0], np.arange(x.shape[1])
    values, product = np.empty(x.shape[1], np.float32), np.zeros(x.shape[1])
    gather(x, codes, table, term, times, values)
    mean = 0.0
    for j in range(len(times)):
        mean += values[j] / np.float64(len(times))
    for j, t in enumerate(times):
        product[t] = values[j] - mean
    row = np.empty(moments.scores.shape[1:])
    for b in range(row.shape[1]):
        gather(x, codes, table, np.array([b % n, b // n, 0, -1]), everywhere, values)
        for lag in range(len(row)):
            row[lag, b] = _shifted_dot(product, values, lag)
    energy = _shifted_dot(product, product, 0) + moments.ridge[-1]
    score, overlap = _shifted_dot(product, target, 0), model.factor[k]
    for i in range(k):
        gather(x, codes, table, model.terms[i], everywhere, values)
        overlap[i] = _shifted_dot(product, values, 0)
        for j in range(i):
            overlap[i] -= model.factor[i, j] * overlap[j]
        overlap[i] /= model.factor[i, i]
        energy -= overlap[i] ** 2
        score -= overlap[i] * model.projection[i]
    add_term(model, row.ravel(), max(energy, moments.ridge[-1]), score)
    _name_term(model, term[CHANNEL], 0, 1, term[PARTNER])
    model.means[k] = mean


@compiled
def select(
    model: Model,
    moments: Moments,
    signals: Signals,
    search: Search,
    past: np.ndarray,
    target: np.ndarray,
    index: int,
) -> np.ndarray:
    """Fit one target in ``model``, and return its residual on the screening sample.

    The model starts from all the target's own lags, and grows by columns. It then
    tries products of two signals at lag 1, and grows again after each that enters.

    Parameters
    ----------
    model : Model
        Where the fit is put.
    moments, signals, search
        The moments, the samples behind them, and what is searched.
    past : ndarray, shape (n_channels, n_sample)
        Each signal at lag 1, on the screening sample.
    target : ndarray, shape (n_times,)
        What is predicted.
    index : int
        The target's channel.
    """
    depth, n_series = len(moments.blocks) - 1, len(moments.ridge)
    restart(
        model, moments.scores[index], moments.blocks, _shifted_dot(target, target, 0)
    )
    rows = gram_rows(moments, index, depth)
    for lag in range(1, depth + 1):
        add_column(model, lag * n_series + index, rows[lag].ravel())
        _name_term(model, index, 0, lag, -1)
    worth = np.zeros((depth + 1, n_series))
    worth[1 : search.n_lags + 1] = 1 / search.new_price
    for channel, node in enumerate(search.nodes):
        if node < 0 or node == search.nodes[index]:
            _admit(worth, channel, search)
    n_products = 0
    while True:
        _grow(model, moments, search, worth)
        left = residual(model, signals, target, search.sample)
        if n_products == search.n_products or model.size[0] == len(model.terms):
            return left
        hub, other, chi2 = _best_product(model, left, past, search.n_hubs)
        if chi2 <= search.product_price:
            return left
        term = np.array([hub, 0, 1, other])
        _add_product(model, moments, signals, target, term, search.times)
        n_products += 1
