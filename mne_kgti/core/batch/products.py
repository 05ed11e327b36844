"""Products of two channels, for links in which one channel gates another."""

import numpy as np

from ..features import PARTNER, make_terms
from ..significance import search_price
from .regression import Regression

# A product is costly to add exactly, so it must explain this share of the residual.
_SHARE = 0.02
_CHEAP = 500  # samples
_SHORTLIST = 16
_FEW = 12  # channels


def _screen(model: Regression, hubs: np.ndarray, probe: np.ndarray) -> np.ndarray:
    """Return the terms of the products that best match the residual on ``probe``."""
    moments = model.moments
    few = slice(None, None, -(-len(probe) // 2048))
    residual, probe = model.residual(probe)[few].astype(np.float32), probe[few]
    last = moments.signals.x.take(probe - 1, axis=1).astype(np.float32)
    weighted, squares = last[hubs] * residual, np.square(last).T
    # Normalised by its own summands, a score cannot be made by a few spikes.
    score = np.square(weighted @ last.T)
    chi2 = score / (np.square(weighted) @ squares + moments.ridge**2)
    chi2[:, hubs] = np.triu(chi2[:, hubs], 1)
    # The model may already hold much of a product, so the bar here is a low one.
    share = _SHARE * (1 - _CHEAP / moments.n_rows)
    promising = np.count_nonzero(chi2 > max(0.6 * share * len(probe), 1.0))
    best = np.argsort(-chi2, axis=None)[: min(_SHORTLIST, promising)]
    hub, other = np.unravel_index(best, chi2.shape)
    return make_terms(hubs[hub], 0, 1, other)


def add_products(
    model: Regression, hubs: np.ndarray, probe: np.ndarray, most: int
) -> np.ndarray:
    """Offer each channel times each hub, one sample back; return the terms taken."""
    terms = _screen(model, hubs, probe)
    if len(terms) == 0:
        return terms
    moments, count = model.moments, len(terms)
    signals = moments.signals
    sums, moment = np.zeros(count), np.zeros((count, count + model.size + 1))
    for times in np.array_split(moments.times, -(-moments.n_rows // 512)):
        values = signals.gather(terms, times)
        sums += values.sum(axis=1)
        moment += (
            values @ np.vstack([values, model.design(times), model.observed(times)]).T
        )
    means = sums / moments.n_rows
    loadings = model.inverse @ moment[:, count:-1].T
    gram = moment[:, :count] - np.outer(sums, means) - loadings.T @ loadings
    gram += moments.ridge * np.eye(count)
    score = moment[:, -1] - model.basis[:, -1] @ loadings
    # Products mask each other, so each pays only a third of the price of the search.
    price, share = (
        search_price(len(hubs) * len(signals.x)),
        _SHARE * (model.dof - _CHEAP),
    )
    order, inverse = model.choose(
        gram, score, np.full(count, max(price / 3, share)), most
    )
    gained = np.sum((inverse @ score[order]) ** 2) * model.dof / model.rss
    # Among many channels, luck alone would fill the model at that price.
    cheap = len(signals.x) <= _FEW or (model.terms[:, PARTNER] >= 0).any()
    terms = terms[order if cheap or gained > price * len(order) else order[:0]]
    if len(terms):
        rows = -np.outer(sums[order], moments.means[model.watched])
        for times in np.array_split(moments.times, -(-moments.n_rows // 64)):
            watched = signals.gather(moments.terms[model.watched], times)
            rows += signals.gather(terms, times) @ watched.T
        model.extend(
            np.full(len(terms), -1),
            terms,
            means[order],
            loadings[:, order],
            inverse,
            rows,
        )
    return terms
