"""Choose what each target is conditioned on."""

import numpy as np
from scipy.special import chdtri

from .features import make_terms
from .moments import Moments
from .regression import Regression

MAX_COLUMNS = 64
MAX_DEEP = 4
MAX_PRODUCTS = 6
MAX_HUBS = 6
_SHORTLIST = 40
_STRONG = 60.0  # chi-square
_ROUNDS = 5
# A product is costly to add exactly, so it must explain this share of the residual.
_PRODUCT_SHARE = 0.02


def _price(n_candidates: int) -> float:
    """Return the chi-square that chance exceeds once in five searches."""
    return float(chdtri(1, 0.2 / n_candidates))


def _grow(model: Regression, gains: np.ndarray, most: int) -> int:
    """Offer the best lag of the most promising series; add what they gain."""
    moments = model.moments
    n_features, n_lags = moments.signals.n_features, moments.n_lags
    variance = np.maximum(model.variance[:-1], moments.ridge)
    chi2 = (
        (model.score[:-1] ** 2 / variance).reshape(-1, n_lags) * model.dof / model.rss
    )
    # A source that is known to matter was not found by searching them all.
    known = np.repeat(gains.reshape(-1, n_features).any(axis=1), n_features)
    price = np.where(known, _price(n_features * n_lags), _price(chi2.size))
    lag, surplus = chi2.argmax(axis=1), chi2.max(axis=1) - price
    series = np.argsort(-surplus)[: min(_SHORTLIST, np.count_nonzero(surplus > 0))]
    if len(series) == 0 or most <= 0:
        return 0
    taken, gained = model.offer(series * n_lags + lag[series], price[series], most)
    gains[moments.series[taken]] += gained
    return len(taken)


def _hubs(model: Regression, gains: np.ndarray) -> np.ndarray:
    """Return the target and its strongest parents."""
    by_channel = gains.reshape(len(model.moments.signals.x), -1).sum(axis=1)
    by_channel[model.target] = np.inf
    return np.argsort(-by_channel)[: min(MAX_HUBS + 1, np.count_nonzero(by_channel))]


def _add_products(model: Regression, hubs: np.ndarray, probe: np.ndarray) -> bool:
    """Offer the product of each channel with each hub, one sample back."""
    moments = model.moments
    signals = moments.signals
    residual = model.observed(probe) - model.coef @ model.design(probe)
    residual -= residual.mean()
    last = signals.x[:, probe - 1].astype(np.float32)
    weighted = last[hubs] * residual.astype(np.float32)
    squares = np.square(last).T
    # Normalised by its own summands, a score cannot be made by a few spikes.
    score = np.square(weighted @ last.T)
    energy = np.square(last[hubs]) @ squares + moments.ridge
    chi2 = score / (np.square(weighted) @ squares + moments.ridge**2)
    chi2[score < _PRODUCT_SHARE / 2 * energy * (residual @ residual)] = 0
    chi2[:, hubs] = np.triu(chi2[:, hubs], 1)
    price = _price(chi2.size)
    best = np.argsort(-chi2, axis=None)[: min(16, np.count_nonzero(chi2 > price * 0.5))]
    if len(best) == 0:
        return False
    hub, other = np.unravel_index(best, chi2.shape)
    terms = make_terms(hubs[hub], 0, 1, other)
    chunks = np.array_split(moments.times, -(-moments.n_rows // 4096))
    sums, moment = (
        np.zeros(len(terms)),
        np.zeros((len(terms), len(terms) + model.size + 1)),
    )
    for times in chunks:
        values = signals.gather(terms, times)
        sums += values.sum(axis=1)
        moment += (
            values @ np.vstack([values, model.design(times), model.observed(times)]).T
        )
    means = sums / moments.n_rows
    loadings = model.inverse @ moment[:, len(terms) : -1].T
    gram = moment[:, : len(terms)] - np.outer(sums, means) - loadings.T @ loadings
    gram += moments.ridge * np.eye(len(terms))
    score = moment[:, -1] - model.basis[:, -1] @ loadings
    prices = np.full(len(terms), max(price, _PRODUCT_SHARE * model.dof))
    order, inverse = model.choose(gram, score, prices, MAX_PRODUCTS)
    if len(order) == 0:
        return False
    rows = -np.outer(sums[order], moments.means[model.watched])
    for times in np.array_split(moments.times, -(-moments.n_rows // 256)):
        watched = signals.gather(moments.terms[model.watched], times)
        rows += signals.gather(terms[order], times) @ watched.T
    columns = np.full(len(order), -1)
    model.extend(columns, terms[order], means[order], loadings[:, order], inverse, rows)
    return True


def select_model(
    moments: Moments, target: int, confounds: np.ndarray, probe: np.ndarray
) -> Regression:
    """Build the model of one target.

    It holds the target's own long past, the present and past of the confounds, the
    lagged features that pay their price, the whole past of the strongest of those, and
    products of two channels that are screened on the ``probe`` times.
    """
    n_features = moments.signals.n_features
    fixed = [moments.columns(target), *(moments.columns(c, first=0) for c in confounds)]
    budget = min(MAX_COLUMNS, moments.n_rows // 12)
    n_deep = min(MAX_DEEP, moments.n_rows // (12 * moments.depth))
    capacity = sum(map(len, fixed)) + budget + n_deep * moments.depth + 2 * MAX_PRODUCTS
    model = Regression(moments, target, capacity)
    for columns in fixed:
        model.include(columns)
    gains = np.zeros(len(moments.heads) - 1)
    deepened = {channel * n_features for channel in (target, *confounds)}
    for _ in range(_ROUNDS):
        added = _grow(model, gains, min(budget, MAX_COLUMNS // 3))
        if not added:
            break
        budget -= added
        # Without a strong parent's whole past, its other children stand in for it.
        for series in np.argsort(-gains)[: MAX_DEEP + 1]:
            if n_deep and series not in deepened and gains[series] > _STRONG:
                model.include(moments.columns(*divmod(series, n_features)))
                deepened.add(series)
                n_deep -= 1
    if _add_products(model, _hubs(model, gains), probe):
        _grow(model, gains, MAX_PRODUCTS)
    return model
