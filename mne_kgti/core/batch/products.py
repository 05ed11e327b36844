"""Products of two signals at lag 1, for links in which one channel gates another.

The moments of products are not tabulated, since there are too many. They are screened
on a sample of the rows, and only one that enters is summed over all of them.
"""

import numpy as np

from ..features import CHANNEL, PARTNER, Signals, gather
from ..jit import inner
from .moments import Moments
from .regression import Model, add_term, name_term

SHORTLIST = 16  # products that are scored net of the model


@inner
def _hubs(model: Model, ridge: np.ndarray, n: int) -> np.ndarray:
    """Rank the channels by the best of their terms, or else by what one would gain."""
    worth, n_series = np.zeros(n), len(ridge)
    for b in range(n_series):
        column = n_series + b  # at lag 1
        gain = model.left[column] ** 2 / max(model.energy[column], ridge[b])
        worth[b % n] = max(worth[b % n], gain)
    for i in range(model.size[0]):
        channel = model.terms[i, CHANNEL]
        worth[channel] = max(worth[channel], model.projection[i] ** 2)
    return worth


@inner
def _screen(
    worth: np.ndarray, left: np.ndarray, past: np.ndarray, n_hubs: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the hubs, and what each would gain times any other channel, alone."""
    hubs = np.zeros(min(n_hubs, len(past)), np.int64)
    gains, product = np.zeros((len(hubs), len(past))), np.empty(len(left), np.float32)
    for i in range(len(hubs)):
        hub = hubs[i] = np.argmax(worth)
        worth[hub], first = -1.0, past[hub]
        for j in range(len(left)):
            product[j] = left[j] * first[j]
        for other in range(len(past)):
            score, energy, second = np.float32(0), np.float32(1e-20), past[other]
            for j in range(len(left) if worth[other] >= 0 else 0):
                value = first[j] * second[j]
                score, energy = score + product[j] * second[j], energy + value * value
            gains[i, other] = score * score / energy
    return hubs, gains.ravel()


@inner
def _orthonormal_terms(
    model: Model, signals: Signals, sample: np.ndarray, n_rows: int
) -> np.ndarray:
    """Return R⁻¹ Xᵀ on a sample of the rows, scaled to be orthonormal there."""
    x, codes, table, _ = signals
    out, values = np.empty((model.size[0], len(sample))), np.empty(len(sample), x.dtype)
    scale = np.sqrt(n_rows / len(sample))
    for i, row in enumerate(out):
        gather(x, codes, table, model.terms[i], sample, values)
        known = np.dot(model.factor[i, :i], out[:i])
        for j in range(len(sample)):
            row[j] = (scale * (values[j] - model.means[i]) - known[j]) / model.factor[
                i, i
            ]
    return out


@inner
def _best_of(products: np.ndarray, left: np.ndarray, ridge: float) -> tuple[int, float]:
    """Return the product that gains most, alone or as half of a pair, and that gain.

    Two products can mask each other, as in x·(y − z) when y and z are alike.
    """
    gram, score = np.dot(products, products.T), np.dot(products, left)
    best, most = 0, 0.0
    for i in range(len(score)):
        alone = score[i] ** 2 / (gram[i, i] + ridge)
        for j in range(len(score)):
            slope = gram[i, j] / (gram[i, i] + ridge)
            more = (score[j] - slope * score[i]) ** 2
            more /= gram[j, j] + ridge - slope * gram[i, j]
            gain = alone if j == i else (alone + more) / 2
            # Of a pair, the one that does more alone goes first.
            if gain > most and alone >= score[j] ** 2 / (gram[j, j] + ridge) * (j != i):
                best, most = i, gain
    return best, most


@inner
def best_product(
    model: Model,
    moments: Moments,
    signals: Signals,
    left: np.ndarray,
    past: np.ndarray,
    sample: np.ndarray,
    n_hubs: int,
    share: float,
) -> tuple[np.ndarray, float]:
    """Return the term of the product that would help most, and its chi-square.

    Parameters
    ----------
    model, moments, signals
        The model so far, the moments and the samples.
    left, past : ndarray, shapes (n_sample,) and (n_channels, n_sample)
        The residual, and each signal at lag 1, at the times ``sample``.
    sample : ndarray of int
        Some of the rows.
    n_hubs : int
        One factor is among the so many channels that matter most to the model.
    share : float
        The products that seem to explain this share of the residual are scored again,
        net of what the model already holds of them.
    """
    n, rss, count = len(past), np.dot(left, left), 0
    hubs, gains = _screen(_hubs(model, moments.ridge, n), left, past, n_hubs)
    pairs, products = np.zeros(SHORTLIST, np.int64), np.empty((SHORTLIST, len(left)))
    while count < SHORTLIST and gains.max() > share * rss:
        pair = pairs[count] = np.argmax(gains)
        for j in range(len(left)):
            products[count, j] = past[hubs[pair // n], j] * past[pair % n, j]
        gains[pair], count = 0.0, count + 1
    best, gain = 0, 0.0
    if count:
        basis = _orthonormal_terms(model, signals, sample, moments.n_rows)
        products = products[:count]
        held = np.dot(np.dot(products, basis.T), basis)
        for i in range(count):
            mean = products[i].mean()
            for j in range(len(left)):
                products[i, j] -= mean + held[i, j]
        best, gain = _best_of(products, left, moments.ridge[-1])
    term = np.array([hubs[pairs[best] // n], 0, 1, pairs[best] % n])
    return term, gain / rss * (len(left) - model.size[0])


@inner
def shifted_dot(now: np.ndarray, past: np.ndarray, lag: int) -> float:
    """Return Σₜ now(t) past(t − lag)."""
    total, later = 0.0, now[lag:]
    for t in range(len(later)):
        total += later[t] * past[t]
    return total


@inner
def add_product(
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
    row = np.empty_like(moments.scores[0])
    for b in range(row.shape[1]):
        gather(x, codes, table, np.array([b % n, b // n, 0, -1]), everywhere, values)
        for lag in range(len(row)):
            row[lag, b] = shifted_dot(product, values, lag)
    energy = shifted_dot(product, product, 0) + moments.ridge[-1]
    score, overlap = shifted_dot(product, target, 0), model.factor[k]
    for i in range(k):
        gather(x, codes, table, model.terms[i], everywhere, values)
        overlap[i] = shifted_dot(product, values, 0)
        for j in range(i):
            overlap[i] -= model.factor[i, j] * overlap[j]
        overlap[i] /= model.factor[i, i]
        energy -= overlap[i] ** 2
        score -= overlap[i] * model.projection[i]
    add_term(model, row.ravel(), max(energy, moments.ridge[-1]), score)
    name_term(model, term[CHANNEL], 0, 1, term[PARTNER])
    model.means[k] = mean
