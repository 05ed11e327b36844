"""Choose the terms that predict one target, by forward selection.

A term enters if its chi-square passes the price of the search that found it: the value
that the best of that many useless candidates would seldom reach.
"""

from typing import NamedTuple

import numpy as np

from ..features import Signals, gather
from ..jit import inlined, inner
from ..triangular import substitute
from ..vectors import LANES, fma, if_less, larger, load, spread, store, total
from .moments import Moments, gram_rows
from .products import Screen, add_product, best_product
from .regression import (
    Model,
    add_column,
    append_term,
    name_term,
    spare_rows,
    update_columns,
)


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
    n_products : int
        The products that a model may have.
    times : ndarray of int
        The rows.
    """

    n_lags: int
    nodes: np.ndarray
    new_price: float
    known_price: float
    product_price: float
    n_products: int
    times: np.ndarray


@inner
def _best_column(
    model: Model, worth: np.ndarray, ridge: np.ndarray
) -> tuple[int, float]:
    """Return the column with the most gain for its price, and that ratio."""
    n_series, best, most = len(ridge), 0, 0.0
    for lag in range(1, len(worth)):
        for b in range(0, n_series, LANES):
            at, least = lag * n_series + b, load(ridge, b)
            left, energy = load(model.left, at), load(model.energy, at)
            bar = spread(most) * larger(energy, least)
            gain = load(worth, at) * left * left
            if total(if_less(bar, gain, spread(1.0), spread(0.0))):  # in any lane
                for i in range(LANES):
                    ratio = worth[lag, b + i] * model.left[at + i] ** 2
                    ratio /= max(model.energy[at + i], ridge[b + i])
                    if ratio > most:
                        best, most = at + i, ratio
    return best, most


@inner
def _admit(worth: np.ndarray, channel: int, search: Search) -> None:
    """Let a channel that is in the model offer all its lags, at the lower price."""
    for lag in range(1, len(worth)):
        for b in range(channel, worth.shape[1], len(search.nodes)):
            worth[lag, b] = 1 / search.known_price


@inlined
def _grow(model: Model, moments: Moments, search: Search, worth: np.ndarray) -> None:
    """Add columns for as long as one is worth its price, and there is room."""
    n, n_series = moments.n_channels, worth.shape[1]
    while model.size[0] < len(model.terms):
        column, ratio = _best_column(model, worth, moments.ridge)
        if ratio * (moments.n_rows - model.size[0]) <= model.rss[0]:
            return
        lag, series = column // n_series, column % n_series
        rows = gram_rows(moments, series, lag, spare_rows(model, moments.blocks))
        add_column(model, column, rows, lag)
        name_term(model, series % n, series // n, lag, -1)
        _admit(worth, series % n, search)


@inlined
def _residual(
    model: Model, signals: Signals, target: np.ndarray, sample: np.ndarray, first: int
) -> np.ndarray:
    """Sample the terms from ``first`` on, and return the centred residual there."""
    x, codes, table, _ = signals
    size = model.size[0]
    width = model.sampled.shape[1]
    values = np.empty(len(sample), x.dtype)
    for i in range(first, size):
        gather(x, codes, table, model.terms[i], sample, values)
        for j in range(width):
            model.sampled[i, j] = values[j] - model.means[i] if j < len(sample) else 0.0
    substitute(model.factor, model.sampled, first, size)
    left = np.zeros(width)
    for i in range(size):
        step = spread(-model.projection[i])
        for j in range(0, width, LANES):
            store(left, j, fma(step, load(model.sampled, i * width + j), load(left, j)))
    mean = 0.0
    for j in range(len(sample)):
        left[j] += target[sample[j]]
        mean += left[j] / len(sample)
    for j in range(len(sample)):
        left[j] -= mean
    return left[: len(sample)]


@inlined
def _start(model: Model, moments: Moments, rows: np.ndarray, index: int) -> None:
    """Give an empty model the target's own lags, whose rows of G are ``rows``."""
    scores = moments.scores[index]
    for lag in range(1, len(rows)):
        for before in range(1, lag):
            model.factor[lag - 1, before - 1] = rows[lag, before, index]
        energy, score = rows[lag, lag, index], scores[lag, index]
        append_term(model, rows, lag, energy, score, moments.ridge[index])
        name_term(model, index, 0, lag, -1)
    update_columns(model, 0)


@inlined
def select(
    model: Model,
    moments: Moments,
    signals: Signals,
    search: Search,
    screen: Screen,
    rows: np.ndarray,
    target: np.ndarray,
    index: int,
) -> np.ndarray:
    """Fit one target in ``model``, and return its residual on the screening sample.

    The model starts from all the target's own lags, and grows by columns. It then
    tries products of two signals at lag 1, and grows again after each that enters.

    Parameters
    ----------
    model : Model
        An empty model of the target.
    moments, signals, search, screen
        The moments, the samples behind them, what is searched, and where products are.
    rows : ndarray, shape (depth + 1, depth + 1, n_series)
        The rows of the Gram matrix for the target's own lags.
    target : ndarray, shape (n_times,)
        What is predicted.
    index : int
        The target's channel.
    """
    _start(model, moments, rows, index)
    worth = np.zeros(moments.blocks.shape[1:])
    worth[1 : search.n_lags + 1] = 1 / search.new_price
    for channel, node in enumerate(search.nodes):
        if node < 0 or node == search.nodes[index]:
            _admit(worth, channel, search)
    n_products = n_sampled = 0
    while True:
        _grow(model, moments, search, worth)
        left = _residual(model, signals, target, screen.sample, n_sampled)
        n_sampled = model.size[0]
        if n_products == search.n_products or model.size[0] == len(model.terms):
            return left
        term, chi2 = best_product(model, moments, screen, left)
        if chi2 <= search.product_price:
            return left
        add_product(model, moments, signals, target, term, search.times)
        n_products += 1
