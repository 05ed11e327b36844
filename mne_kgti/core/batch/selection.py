"""Choose the terms that predict one target, by forward selection.

A term enters if its chi-square passes the price of the search that found it: the value
that the best of that many useless candidates would seldom reach.
"""

from typing import NamedTuple

import numpy as np

from ..features import Signals, combine
from ..jit import inner
from .moments import Moments, gram_rows
from .products import add_product, best_product, shifted_dot
from .regression import Model, add_column, coefficients, name_term, restart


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
    product_share : float
        The share of the residual that a product must seem to explain, to be tried.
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
    product_share: float
    n_hubs: int
    n_products: int
    times: np.ndarray
    sample: np.ndarray


@inner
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


@inner
def _admit(worth: np.ndarray, channel: int, search: Search) -> None:
    """Let a channel that is in the model offer all its lags, at the lower price."""
    for lag in range(1, len(worth)):
        for b in range(channel, worth.shape[1], len(search.nodes)):
            worth[lag, b] = 1 / search.known_price


@inner
def _grow(model: Model, moments: Moments, search: Search, worth: np.ndarray) -> None:
    """Add columns for as long as one is worth its price, and there is room."""
    n, n_series = moments.n_channels, worth.shape[1]
    while model.size[0] < len(model.terms):
        column, ratio = _best_column(model, worth, moments.ridge)
        if ratio * (moments.n_rows - model.size[0]) <= model.rss[0]:
            return
        lag, series = column // n_series, column % n_series
        add_column(model, column, gram_rows(moments, series, lag)[lag].ravel())
        name_term(model, series % n, series // n, lag, -1)
        _admit(worth, series % n, search)


@inner
def residual(
    model: Model, signals: Signals, target: np.ndarray, times: np.ndarray
) -> np.ndarray:
    """Return what the model leaves of the target at some times, less its mean."""
    coef = coefficients(model, model.projection)
    left = combine(signals.x, signals.codes, signals.table, model.terms, coef, times)
    for j, t in enumerate(times):
        left[j] = target[t] - left[j]
    return left - left.mean()


@inner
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
        model, moments.scores[index], moments.blocks, shifted_dot(target, target, 0)
    )
    rows = gram_rows(moments, index, depth)
    for lag in range(1, depth + 1):
        add_column(model, lag * n_series + index, rows[lag].ravel())
        name_term(model, index, 0, lag, -1)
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
        term, chi2 = best_product(
            model,
            moments,
            signals,
            left,
            past,
            search.sample,
            search.n_hubs,
            search.product_share,
        )
        if chi2 <= search.product_price:
            return left
        add_product(model, moments, signals, target, term, search.times)
        n_products += 1
