"""Everything that is learnt about the edges into one target."""

from typing import NamedTuple

import numpy as np

from ..features import CHANNEL, PARTNER, Signals
from ..significance import chi2_tail, from_cauchy, to_cauchy
from .moments import Moments
from .regression import Regression
from .scores import Scores, score_sources
from .selection import MAX_HUBS, select_model
from .strength import strength_noise
from .variance import Probe, burst_inflation, mean_inflation, shift_inflation

# The exact variance can only raise a p-value, so it is not worked out above this one.
_NEAR_SIGNIFICANCE = 0.2
_PRODUCT_CHANCE = 6.0  # the chi-square of a product that was picked by luck


class TargetFit(NamedTuple):
    """One target's model, and one value of each measure for every source.

    Attributes
    ----------
    terms, coef, intercept
        The model, which predicts the standardised target.
    pvalue, strength, lag : ndarray, shape (n,)
        The conditional test, the strength (chance makes some negative), and the lag.
    linear, nonlinear : ndarray, shape (n,)
        The two parts of the strength, before the first is capped.
    effect : ndarray, shape (n, n_features, n_lags)
        Each source's coefficients, were it given all its features and lags.
    explained, whiteness : float
        The share of variance predicted, and the largest residual autocorrelation.
    """

    terms: np.ndarray
    coef: np.ndarray
    intercept: float
    pvalue: np.ndarray
    strength: np.ndarray
    linear: np.ndarray
    nonlinear: np.ndarray
    lag: np.ndarray
    effect: np.ndarray
    explained: float
    whiteness: float

    def predict(self, signals: Signals, times: np.ndarray) -> np.ndarray:
        """Predict the target at some times, from the samples before them."""
        return self.intercept + signals.combine(self.terms, self.coef, times)


def _pvalue(
    chi2: np.ndarray, inflation: np.ndarray, products: np.ndarray
) -> np.ndarray:
    """Combine each source's tests over lags and kinds."""
    n_features, n_lags = chi2.shape[1], chi2.shape[2] // 2
    linear, bent = chi2[:, 0] / inflation[:, :1], chi2[:, 1:] / inflation[:, 1:, None]
    variate = (
        0.4 * to_cauchy(chi2_tail(linear[:, :-1], 1)).mean(axis=1)
        + 0.2 * to_cauchy(chi2_tail(linear[:, -1], n_lags))
        + 0.3 * to_cauchy(chi2_tail(bent[:, 0, :-1], n_features - 1)).mean(axis=1)
        + 0.1 * to_cauchy(chi2_tail(bent[:, :, -1], n_lags)).mean(axis=1)
    )
    return np.minimum(from_cauchy(variate), products)


def _count_products(model: Regression, n: int) -> np.ndarray:
    products = model.terms[model.terms[:, PARTNER] >= 0]
    return np.bincount(products[:, [CHANNEL, PARTNER]].ravel(), minlength=n)[:n]


def _product_pvalue(
    model: Regression, scores: Scores, inflation: np.ndarray
) -> np.ndarray:
    """Return the p-value of each source's products, allowing for the search."""
    n = len(scores.dof)
    counts = _count_products(model, n)
    pvalue = np.ones(n)
    for source in np.flatnonzero(counts):
        chi2 = scores.dof[source] * -np.expm1(-scores.gain[source, 2])
        tail = chi2_tail(chi2 / inflation[source].max(), counts[source])
        pvalue[source] = min(1.0, 20 * MAX_HUBS * tail)
    return pvalue


def _whiteness(residual: np.ndarray, depth: int) -> float:
    auto = np.correlate(residual, residual[:-depth], "valid")
    return float(np.abs(auto[1:]).max() / max(auto[0], 1e-300))


def fit_target(
    moments: Moments,
    target: int,
    nodes: np.ndarray,
    probe: Probe,
    floor: np.ndarray,
    ceiling: np.ndarray,
    redundancy: float,
    cross_talk: float,
) -> TargetFit:
    """Select one target's model and test each source given the rest of it.

    Parameters
    ----------
    moments : Moments
        Of the nodes' channels, followed by the confounds.
    target : int
        The channel to predict.
    nodes : ndarray
        The node of each channel that is not a confound.
    probe : Probe
        A sample of the times.
    floor : ndarray
        A p-value for each source that its edge will not go below.
    ceiling : ndarray
        Each source's linear strength given all the channels.
    redundancy : float
        The number of rows for each independent one.
    cross_talk : float
        The share of the strongest edge under which an edge will be dropped.
    """
    n, n_lags, n_features = len(nodes), moments.n_lags, moments.signals.n_features
    model = select_model(
        moments, target, np.arange(n, len(moments.signals.x)), probe.times, cross_talk
    )
    scores = score_sources(model, nodes)
    coef = model.coef
    residual = model.residual(probe.times)

    # Only the signals themselves repeat across trials, not their nonlinear features.
    repeats = np.array([redundancy, 1.0])
    per_column = 1 / (scores.dof - n_features * n_lags / 2)
    chance = (
        mean_inflation(residual, probe)[:n] * repeats * (n_lags * per_column[:, None])
    )
    linear = scores.gain[:, 0] - chance[:, 0]
    bent = scores.gain[:, 3] - scores.gain[:, 0] - (n_features - 1) * chance[:, 1]
    bent -= _PRODUCT_CHANCE * _count_products(model, n) * per_column
    # Channels that are nearly copies hide each other in the ceiling, but not here.
    strength = np.minimum(linear, np.maximum(ceiling, linear / 5)) + bent

    inflation = repeats * np.maximum(shift_inflation(residual, probe.spectra[:n]), 1.0)
    products = _product_pvalue(model, scores, inflation)
    pvalue = _pvalue(scores.chi2, inflation, products)
    sources, noise = nodes != nodes[target], strength_noise(moments)
    kept = strength.clip(0) + noise > cross_talk * (strength[sources].max() - noise)
    near = np.flatnonzero(
        (np.maximum(pvalue, floor) < _NEAR_SIGNIFICANCE) & sources & kept
    )
    if len(near):
        inflation[near] *= np.maximum(burst_inflation(model, scores, near), 1.0)
        products = _product_pvalue(model, scores, inflation)
        pvalue[near] = _pvalue(scores.chi2[near], inflation[near], products[near])

    single = scores.chi2[:, :2, :-1] - np.array([1, n_features - 1])[:, None]
    return TargetFit(
        terms=model.terms,
        coef=coef,
        intercept=float(moments.means[model.now[0]] - coef @ model.means),
        pvalue=pvalue,
        strength=strength,
        linear=linear,
        nonlinear=bent,
        lag=single.sum(axis=1).argmax(axis=1) % n_lags + 1.0,
        effect=scores.coef.reshape(n, n_features, n_lags).astype(np.float32),
        explained=1 - model.rss / moments.gram(model.now, model.now).item(),
        whiteness=_whiteness(residual, moments.depth),
    )
