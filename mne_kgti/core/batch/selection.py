"""Choose what each target is conditioned on."""

import numpy as np

from ..features import CHANNEL, PARTNER
from ..significance import search_price
from .moments import Moments
from .products import add_products
from .regression import Regression

MAX_COLUMNS = 64
MAX_DEEP = 4
MAX_PRODUCTS = 4
MAX_HUBS = 6
_SHORTLIST = 40
_STRONG = 60.0  # chi-square
_ROUNDS = 5
_PRODUCT_ROUNDS = 3


def _grow(model: Regression, gains: np.ndarray, most: int, least: float = 0.0) -> int:
    """Offer the best lag of the most promising series; add what they gain."""
    moments = model.moments
    n_features, n_lags = moments.signals.n_features, moments.n_lags
    variance = np.maximum(model.variance[:-1], moments.ridge)
    chi2 = (
        (model.score[:-1] ** 2 / variance).reshape(-1, n_lags) * model.dof / model.rss
    )
    # A source that is known to matter was not found by searching them all.
    known = np.repeat(gains.reshape(-1, n_features).any(axis=1), n_features)
    price = np.where(known, search_price(n_features * n_lags), search_price(chi2.size))
    price = np.maximum(price, least)
    lag, surplus = chi2.argmax(axis=1), chi2.max(axis=1) - price
    series = np.argsort(-surplus)[: min(_SHORTLIST, np.count_nonzero(surplus > 0))]
    if len(series) == 0 or most <= 0:
        return 0
    taken, gained = model.offer(series * n_lags + lag[series], price[series], most)
    gains[moments.series[taken]] += gained
    return len(taken)


def select_model(
    moments: Moments,
    target: int,
    confounds: np.ndarray,
    probe: np.ndarray,
    cross_talk: float = 0.0,
) -> Regression:
    """Build the model of one target.

    It holds the target's own long past, the present and past of the confounds, the
    lagged features that pay their price, the whole past of the strongest of those, and
    products of two channels that are screened on the ``probe`` times. Edges under
    ``cross_talk`` times the strongest will be dropped, so they get less care.
    """
    n_features = moments.signals.n_features
    fixed = [moments.columns(target), *(moments.columns(c, first=0) for c in confounds)]
    budget = min(MAX_COLUMNS, moments.n_rows // 12)
    n_deep = min(
        MAX_DEEP // 2 if cross_talk else MAX_DEEP,
        moments.n_rows // (12 * moments.depth),
    )
    capacity = (
        sum(map(len, fixed))
        + budget
        + n_deep * moments.depth
        + 2 * _PRODUCT_ROUNDS * MAX_PRODUCTS
    )
    model = Regression(moments, target, capacity)
    for columns in fixed:
        model.include(columns)
    gains = np.zeros(len(moments.heads) - 1)
    deepened = {channel * n_features for channel in (target, *confounds)}
    negligible = 0.0
    for _ in range(_ROUNDS):
        added = _grow(model, gains, min(budget, MAX_COLUMNS // 4), negligible / 4)
        if not added:
            break
        budget -= added
        others = np.delete(gains.reshape(-1, n_features), target, axis=0)
        negligible = min(cross_talk, 0.1) * others.max()
        # Without a strong parent's whole past, its other children stand in for it.
        best = np.argsort(-gains)[: MAX_DEEP + 1]
        strong = [
            s
            for s in best
            if gains[s] > max(_STRONG, 2 * negligible) and s not in deepened
        ][:n_deep]
        if strong:
            model.include(
                np.hstack([moments.columns(*divmod(s, n_features)) for s in strong])
            )
            deepened.update(strong)
            n_deep -= len(strong)
    weight = gains.reshape(-1, n_features).sum(axis=1)
    weight[target] = np.inf
    for _ in range(_PRODUCT_ROUNDS):
        hubs = np.argsort(-weight)[: min(MAX_HUBS + 1, np.count_nonzero(weight))]
        products = add_products(model, hubs, probe, MAX_PRODUCTS)
        if len(products) == 0:
            break
        weight[products[:, [CHANNEL, PARTNER]]] += _STRONG
        _grow(model, gains, MAX_PRODUCTS)
    return model
