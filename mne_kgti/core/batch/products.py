"""Products of two signals at lag 1, for links in which one channel gates another.

The moments of products are not tabulated, since there are too many. They are screened
on a sample of the rows, and only one that enters is summed over all of them.
"""

from typing import NamedTuple

import numpy as np

from ..features import (
    CHANNEL,
    FEATURE,
    LAG,
    PARTNER,
    Signals,
    gather,
    make_terms,
    spread_sample,
)
from ..filters import dot_at
from ..jit import inner
from ..vectors import LANES, fma, load, padded, spread, store, widen
from .moments import Moments
from .regression import Model, append_term, name_term, spare_rows, update_columns

# Products are tried for the first channels in a model, on a sample of the rows.
PRODUCT_HUBS, PRODUCT_ROWS = 6, 2048
# Scoring a product exactly is costly, so it must first seem to explain this share of
# the residual. Under so many values in all, the cost and the share fall together.
PRODUCT_SHARE, CHEAP_VALUES = 0.01, 40_000
SHORTLIST = 16  # products that are scored net of the model


class Screen(NamedTuple):
    """Where products are screened.

    Attributes
    ----------
    sample : ndarray of int
        Some of the rows.
    past : ndarray of float32, shape (n_channels, n_sample)
        Each signal at lag 1 on those rows, followed by zeros that fill the last vector.
    energy : ndarray, shape (n_channels, n_channels)
        The sum of squares there of each product.
    n_hubs : int
        One factor is among the so many channels that matter most to the model.
    share : float
        The products that seem to explain this share of the residual are scored again,
        net of what the model already holds of them.
    """

    sample: np.ndarray
    past: np.ndarray
    energy: np.ndarray
    n_hubs: int
    share: float


def make_screen(signals: Signals, times: np.ndarray) -> Screen:
    """Sample the signals at lag 1, among the rows ``times``."""
    n, sample = len(signals.x), spread_sample(times, PRODUCT_ROWS, 256)
    past = np.zeros((n, padded(len(sample))), np.float32)
    signals.gather(make_terms(np.arange(n), 0, 1), sample, past)
    power = past * past
    share = PRODUCT_SHARE * min(1.0, n * len(times) / CHEAP_VALUES)
    return Screen(sample, past, power @ power.T + 1e-20, PRODUCT_HUBS, share)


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
    worth: np.ndarray, left: np.ndarray, screen: Screen
) -> tuple[np.ndarray, np.ndarray]:
    """Return the hubs, and what each would gain times any other channel, alone."""
    past, (n, width) = screen.past, screen.past.shape
    hubs = np.zeros(min(screen.n_hubs, n), np.int64)
    gains, weighted = np.zeros((len(hubs), n)), np.zeros((len(hubs), width), past.dtype)
    for i in range(len(hubs)):
        hub = hubs[i] = np.argmax(worth)
        worth[hub] = -1.0
        for j in range(len(left)):
            weighted[i, j] = left[j] * past[hub, j]
    scores = np.dot(past, weighted.T)
    for i in range(len(hubs)):
        for other in range(n):
            gains[i, other] = scores[other, i] ** 2 / screen.energy[hubs[i], other]
        for j in range(i + 1):  # a square is a feature, and the others have been tried
            gains[i, hubs[j]] = 0.0
    return hubs, gains.ravel()


@inner
def _best_of(products: np.ndarray, left: np.ndarray, ridge: float) -> tuple[int, float]:
    """Return the product that gains most, alone or as half of a pair, and that gain.

    Two products can mask each other, as in x·(y − z) when y and z are alike.
    """
    gram, score = np.dot(products, products.T), np.empty(len(products))
    for i in range(len(score)):
        score[i] = dot_at(products, i * products.shape[1], left, 0, len(left))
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
    model: Model, moments: Moments, screen: Screen, left: np.ndarray
) -> tuple[np.ndarray, float]:
    """Return the term of the product that would help most, and its chi-square.

    ``left`` is the model's residual on the screen's sample.
    """
    past, (n, width), size = screen.past, screen.past.shape, len(left)
    hubs, gains = _screen(_hubs(model, moments.ridge, n), left, screen)
    pairs, products = np.zeros(SHORTLIST, np.int64), np.empty((SHORTLIST, width))
    rss, count = dot_at(left, 0, left, 0, size), 0
    while count < SHORTLIST and gains.max() > screen.share * rss:
        pair = np.argmax(gains)
        first, second = hubs[pair // n] * width, pair % n * width
        for j in range(0, width, LANES):
            both = load(past, first + j) * load(past, second + j)
            store(products, count * width + j, widen(both))
        pairs[count], gains[pair], count = pair, 0.0, count + 1
    best, gain = 0, 0.0
    if count:
        products, basis = products[:count], model.sampled[: model.size[0]]
        held = np.dot(np.dot(products, basis.T), basis)
        # Over all the rows the terms are orthonormal, and here they fall short by this.
        scale = moments.n_rows / size
        for i in range(count):
            first, second = hubs[pairs[i] // n] * width, pairs[i] % n * width
            mean = dot_at(past, first, past, second, size) / size
            for j in range(i * width, (i + 1) * width, LANES):
                rest = load(products, j) - spread(mean)
                store(products, j, fma(spread(-scale), load(held, j), rest))
            for j in range(size, width):
                products[i, j] = 0.0
        best, gain = _best_of(products, left, moments.ridge[-1])
    term = np.array([hubs[pairs[best] // n], 0, 1, pairs[best] % n])
    return term, gain / rss * (size - model.size[0])


@inner
def _with_columns(product: np.ndarray, signals: Signals, out: np.ndarray) -> None:
    """Set ``out[τ, b]`` to Σₜ product(t) b(t − τ). Zeros follow the product.

    Each pass takes two vectors of lags, for a signal and three of its features.
    """
    x, codes, table, _ = signals
    n, last, sums = len(x), table.shape[1] - 1, np.empty((4, 2 * LANES))
    out[:] = 0.0
    for channel in range(n):
        for f in range(0, last + 1, 3):
            g, h = min(f + 1, last), min(f + 2, last)
            for first in range(0, len(out), 2 * LANES):
                a0 = a1 = b0 = b1 = c0 = c1 = d0 = d1 = spread(0.0)
                for t in range(x.shape[1]):
                    near = load(product, t + first)
                    far = load(product, t + first + LANES)
                    a, code = spread(np.float64(x[channel, t])), codes[channel, t]
                    b = spread(table[channel, f, code])
                    c = spread(table[channel, g, code])
                    d = spread(table[channel, h, code])
                    a0, a1 = fma(a, near, a0), fma(a, far, a1)
                    b0, b1 = fma(b, near, b0), fma(b, far, b1)
                    c0, c1 = fma(c, near, c0), fma(c, far, c1)
                    d0, d1 = fma(d, near, d0), fma(d, far, d1)
                for i, found in enumerate((a0, a1, b0, b1, c0, c1, d0, d1)):
                    store(sums, i * LANES, found)
                for i, feature in enumerate((0, f + 1, g + 1, h + 1)):
                    for lag in range(first, min(first + 2 * LANES, len(out))):
                        out[lag, feature * n + channel] = sums[i, lag - first]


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
    k, n_times, rows = model.size[0], x.shape[1], spare_rows(model, moments.blocks)
    values = np.empty(len(times), np.float32)
    gather(x, codes, table, term, times, values)
    mean, product = 0.0, np.zeros(n_times + len(rows) + 2 * LANES)
    for j in range(len(times)):
        mean += values[j] / np.float64(len(times))
    for j in range(len(times)):
        product[times[j]] = values[j] - mean
    _with_columns(product, signals, rows[0])
    for i in range(k):
        old = model.terms[i]
        series = old[FEATURE] * moments.n_channels + old[CHANNEL]
        model.factor[k, i] = rows[0, old[LAG], series]
        if old[PARTNER] >= 0:
            gather(x, codes, table, old, times, values)
            model.factor[k, i] = 0.0
            for j in range(len(times)):
                model.factor[k, i] += values[j] * product[times[j]]
    ridge = moments.ridge[-1]
    energy = dot_at(product, 0, product, 0, n_times) + ridge
    score = dot_at(product, 0, target, 0, n_times)
    append_term(model, rows, 0, energy, score, ridge)
    name_term(model, term[CHANNEL], 0, 1, term[PARTNER])
    model.means[k] = mean
    update_columns(model, k)
