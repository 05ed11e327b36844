"""The whole batch estimator in plain NumPy, with design matrices and no shortcuts.

It follows docs/method.md step by step, for one segment of up to 2048 samples, and
shares only its constants with the package.
"""

import numpy as np
from scipy import linalg, ndimage, special, stats

from mne_kgti.core import edges, filters, guard, significance
from mne_kgti.core.batch import fit, moments, products
from mne_kgti.core.prepare import rate, unmixing


def lags(x, first, last, start):
    """Stack x(t − first), ..., x(t − last), for t from ``start``."""
    return np.array(
        [x[..., start - k : x.shape[-1] - k] for k in range(first, last + 1)]
    )


def prediction_filter(signals, order, floor=filters.NOISE_FLOOR):
    grams = [(past := lags(x, 0, order, order)) @ past.T for x in signals]
    gram = np.mean([g / g[0, 0] for g in grams], axis=0) + floor * np.eye(order + 1)
    return np.r_[1, -np.linalg.solve(gram[1:, 1:], gram[1:, 0])]


def filtered(x, taps):
    return np.tensordot(taps, lags(x, 0, len(taps) - 1, len(taps) - 1), 1)


def steadying(power):
    window = filters.STEADY_WINDOW
    local = ndimage.uniform_filter1d(power, window, mode="constant")
    return (local + np.median(local[:: window // 2])) ** -0.5


def unmix(x, n_lags):
    n = len(x)
    y = filtered(x, prediction_filter(x, unmixing.WHITENING_ORDER))
    scale = np.sqrt(np.mean(y**2, axis=1))
    y /= scale[:, None]
    y *= steadying(np.mean(y**2, axis=0))
    # Least squares on data padded with zeros solves the Yule-Walker equations.
    order = min(n_lags, y.shape[1] // (unmixing.ROWS_PER_COEFFICIENT * n))
    padded = np.pad(y, [(0, 0), (order, order)])
    past, now = np.vstack(lags(padded, 1, order, order)), padded[:, order:]
    ridge = y.shape[1] * unmixing.WEAKEST_DIRECTION / 10 * np.eye(len(past))
    cov = now @ now.T - now @ past.T @ np.linalg.solve(
        past @ past.T + ridge, past @ now.T
    )
    size, dof = np.sqrt(np.diag(cov)), y.shape[1] - len(past)
    correlation = cov / np.outer(size, size)
    ridge = unmixing.WEAKEST_DIRECTION + (n / dof) ** 2
    log, off = linalg.logm(correlation + ridge * np.eye(n)) / 2, ~np.eye(n, dtype=bool)
    log[off] *= np.maximum(0, 1 - np.log(n * n) / (4 * dof) / log[off] ** 2)
    nodes = linalg.expm(-log) @ (x / (size * scale)[:, None])
    signs = np.sign(np.linalg.eigh(correlation)[1][:, -1])
    common = signs @ stats.zscore(x, axis=1)
    loaded = correlation + unmixing.WEAKEST_DIRECTION * np.eye(n)
    rank = np.trace(np.linalg.solve(loaded, correlation))
    mixing = (max(1, (n - 1) / rank) * 2 * linalg.tanhm(log / 2)) ** 2 * off
    return stats.zscore(np.vstack([nodes, common]), axis=1), mixing, signs.mean() ** 2


def features(x):
    """Return the signal and three nonlinear features, for the default kernel."""
    rounded, atoms = np.rint(x.clip(-8, 8) * 64) / 64, []
    for value in rounded[:: max(1, len(x) // 1000)]:
        if all(np.exp(-((value - atom) ** 2) / 2) <= 0.8 for atom in atoms):
            atoms.append(value)
    bumps = np.exp(-(np.subtract.outer(rounded, atoms) ** 2) / 2)
    line = np.column_stack([np.ones(len(x)), rounded])
    bumps -= line @ np.linalg.lstsq(line, bumps)[0]
    return np.vstack([x, np.linalg.svd(bumps, False)[0][:, :3].T * np.sqrt(len(x))])


class Design:
    """Every term, named (channel, feature, lag) or (channel, "times", partner)."""

    def __init__(self, x, depth, history):
        self.column = {}
        for c, signal in enumerate(x):
            for lag, values in enumerate(lags(features(signal), 0, depth, history)):
                self.column |= {(c, f, lag): v for f, v in enumerate(values)}
        for a, b in np.ndindex(len(x), len(x)):
            product = self.column[a, 0, 1] * self.column[b, 0, 1]
            self.column[a, "times", b] = product - product.mean()

    def residual(self, y, terms):
        """Return a ridge regression's residual, followed by the penalty's."""
        x = np.array([self.column[term] for term in terms]).T
        ridge = [
            moments.FEATURE_FLOOR if f else filters.NOISE_FLOOR for _, f, _ in terms
        ]
        x = np.vstack([x, np.diag(np.sqrt(len(y) * np.array(ridge)))])
        y = np.r_[y, np.zeros(len(terms))]
        return y - x @ np.linalg.solve(x.T @ x, x.T @ y)

    def rss(self, y, terms):
        return np.sum(self.residual(y, list(dict.fromkeys(terms))) ** 2)

    def gain(self, y, terms, more):
        return self.rss(y, terms) - self.rss(y, terms + more)


def price(n_candidates):
    return stats.chi2.isf(significance.SEARCH_RISK / n_candidates, 1)


def best_product(design, z, model, n):
    worth = [
        max(design.gain(z, model, [(c, f, 1)]) for f in range(4)) for c in range(n)
    ]
    for i, (c, _, _) in enumerate(model):
        before = design.rss(z, model[:i]) if i else z @ z
        worth[c] = max(worth[c], before - design.rss(z, model[: i + 1]))
    hubs = np.argsort(worth)[::-1][: products.PRODUCT_HUBS].tolist()
    left, alone = design.residual(z, model)[: len(z)], {}
    left -= left.mean()
    for i, a in enumerate(hubs):
        for b in set(range(n)) - set(hubs[: i + 1]):
            product = design.column[a, 0, 1] * design.column[b, 0, 1]
            alone[a, "times", b] = (product @ left) ** 2 / (product @ product)
    tried = sorted(alone, key=alone.get, reverse=True)[: products.SHORTLIST]
    share = products.PRODUCT_SHARE * min(1, n * len(z) / products.CHEAP_VALUES)
    tried = [p for p in tried if alone[p] > share * left @ left]
    gains = {
        (p, q): design.gain(z, model, [p, q]) / len({p, q})
        for p in tried
        for q in tried
    }
    pair = max(gains, key=gains.get, default=None)
    if pair and gains[pair] / (left @ left) * (len(z) - len(model)) > price(
        products.PRODUCT_HUBS * n
    ):
        return max(pair, key=lambda p: design.gain(z, model, [p]))
    return None


def select(design, z, target, n, n_lags, depth):
    """Forward selection among ``n`` channels, the last of which is the common mode."""
    model = [(target, 0, lag) for lag in range(1, depth + 1)]
    while len(model) < depth + min(fit.MAX_TERMS, len(z) // fit.ROWS_PER_TERM):
        known = {n - 1} | {c for c, f, _ in model if f != "times"}
        prices = {
            (c, f, lag): price(4 * depth if c in known else 4 * n * n_lags)
            for c, f in np.ndindex(n, 4)
            for lag in range(1, 1 + (depth if c in known else n_lags))
        }
        worth = {term: design.gain(z, model, [term]) / p for term, p in prices.items()}
        best = max(worth, key=worth.get)
        if worth[best] <= design.rss(z, model) / (len(z) - len(model)):
            full = sum(f == "times" for _, f, _ in model) == fit.MAX_PRODUCTS
            if full or (best := best_product(design, z, model, n)) is None:
                break
        model.append(best)
    return model


def weigh(design, z, model, source, n, n_lags):
    """Return a source's strength, its linear part, its p-value and its entry gain."""
    own = [t for t in model if t[0] == source or t[1:] == ("times", source)]
    n_products, rss = sum(t[1] == "times" for t in own), design.rss(z, model)
    dof, reach = len(z) - len(model), range(1, n_lags + 1)

    def lost(terms):
        return np.log(design.rss(z, [t for t in model if t not in terms]) / rss)

    def added(terms):
        return np.log(rss / design.rss(z, model + terms))

    more = [added([(source, f, lag) for lag in reach]) for f in range(4)]
    linear, whole = lost([t for t in own if t[1] == 0]) + more[0], lost(own) + sum(more)
    single = max(added([(source, f, lag)]) for f in range(4) for lag in reach)
    count, scale = len(own) - n_products, dof - n_lags / 2
    ways = special.binom(4 * n_lags + count, count if own else 1)
    ways *= (products.PRODUCT_HUBS * n) ** n_products
    pvalue = 3 * min(
        stats.chi2.sf(scale * linear, n_lags),
        stats.chi2.sf(scale * whole, 4 * n_lags + n_products),
        stats.chi2.sf(dof * (lost(own) if own else single), len(own) or 1) * ways,
    )
    chance = (4 * n_lags + n_products * price(products.PRODUCT_HUBS * n)) / scale
    entry = sum(design.gain(z, model[: model.index(t)], [t]) for t in own)
    return (
        whole - chance,
        linear - n_lags / scale,
        min(pvalue, 1),
        np.log1p(entry / rss),
    )


def pairwise(design, s, t, order):
    """Return Granger's measure of s on t, where ``order`` lists the lags, now first."""
    now, own = design.column[t, 0, order[0]], [(t, 0, lag) for lag in order[1:]]
    both = own + [(s, 0, lag) for lag in order[1:]]
    return np.log(design.rss(now, own) / design.rss(now, both))


def guard_pvalue(source, target, taps, n_lags):
    history, lag = len(taps) - 1, np.arange(n_lags)
    terms = []
    for weight in (np.ones(len(source)), np.exp(1j * guard.TILT * source)):
        a, b = (weight * (x - weight @ x / weight.sum()) for x in (source, target))
        a, b = (lags(x, 1, n_lags, history) for x in (a, b))
        terms.append(a * filtered(target, taps) - b * filtered(source, taps))
    terms = np.array([terms[0], terms[1].real, terms[1].imag])
    n_blocks = min(guard.MAX_BLOCKS, terms.shape[2] // max(guard.MIN_BLOCK, n_lags))
    n_blocks = max(n_blocks, guard.FEWEST_BLOCKS)
    sums = np.add.reduceat(terms, np.arange(n_blocks) * terms.shape[2] // n_blocks, 2)
    whitened = np.triu(linalg.toeplitz(taps[:n_lags]))
    rhythms = np.sin(np.pi * np.outer(lag + 0.5, lag + 1) / (n_lags + 1))
    tails = stats.ttest_1samp(
        np.vstack([whitened, np.eye(n_lags), rhythms]) @ sums, 0, axis=2
    )
    best = -np.expm1(tails.pvalue.size * np.log1p(-tails.pvalue.min()))
    mean, dof = sums[0].mean(axis=1), n_blocks - n_lags
    hotelling = n_blocks * mean @ np.linalg.solve(np.cov(sums[0]), mean)
    joint = stats.f.sf(hotelling * dof / n_lags / (n_blocks - 1), n_lags, dof)
    return min(1, 2 * best, 2 * joint)


def floor_of(strength, linear, pvalue, entry, mixing, direction, overlap, common):
    n = len(strength)
    links = np.where(pvalue < 1 / n**2, strength, 0)
    share = np.where(strength > 0, np.clip(linear / (strength + 1e-300), 0, 1), 1)
    shared = np.minimum(mixing / edges.SHARING, 1) * overlap**2
    shared *= (strength < strength.T) | (direction < 0)
    echo = share * (edges.ECHO + edges.MIXED_ECHO * shared) * links.T
    echo += (1 - share) * edges.WAVE_ECHO * direction.T.clip(0) * (links.T > 0)
    (leak, path), heard, off = np.zeros((2, n, n)), mixing + np.eye(n), 1 - np.eye(n)
    for a, b in sorted(np.argwhere(links), key=lambda pair: -links[tuple(pair)]):
        if links[a, b] > leak[a, b] + echo[a, b]:
            weaker = (links < links[a, b]) * off
            leak += edges.LEAK * links[a, b] * np.outer(heard[a], heard[b]) * weaker
    legs = np.where(links > leak, np.maximum(links, entry), 0)
    for _ in range(edges.LONGEST_PATH):
        near = np.max([legs, legs.T, path, path.T], axis=0)
        path = edges.PATH * np.minimum(near[:, :, None], legs).max(axis=1) * off
    mixed = np.minimum(mixing.sum(axis=1, keepdims=True) / edges.SHARING, 1)
    curved = legs * (1 - share) ** 2 * mixed
    siblings = np.minimum(curved[:, :, None], curved[:, None]).max(axis=0)
    copied = np.sqrt(share * links).sum(axis=1) ** 2 / n
    reference = edges.REFERENCE * np.minimum.outer(copied, common)
    return leak + echo + path + (edges.SIBLING * siblings + reference) * share * off


def plain_graph(x, n_lags, history, alpha=0.05):
    """Return the raw strength, the floor, p-values, edges and the linear flow."""
    n, depth = len(x), min(n_lags + rate.EXTRA_LAGS, history)
    x, mixing, alike = unmix(x - x.mean(axis=1, keepdims=True), n_lags)
    design, off = Design(x, depth, history), ~np.eye(n, dtype=bool)
    found, net, profile = np.zeros((4, n, n)), np.zeros((n, n)), np.ones((n, n, n_lags))
    found[2], order, common = 1, list(range(depth + 1)), np.zeros(n)
    for t in range(n):
        error = filtered(x[t], prediction_filter([x[t]], history))
        z = error * steadying(error**2)
        model = select(design, z, t, n + 1, n_lags, depth)
        rest = [term for term in model if term[0] != n or term[1] == "times"]
        common[t] = np.log(design.rss(z, rest) / design.rss(z, model))
        for s in np.flatnonzero(off[t]):
            found[:, s, t] = weigh(design, z, model, s, n + 1, n_lags)
            net[s, t] = pairwise(design, s, t, order) - pairwise(
                design, s, t, order[::-1]
            )
            taps = prediction_filter([x[s, history - depth + n_lags :]], depth - n_lags)
            past = lags(x[s], 1, depth, history) @ z
            profile[s, t] = np.abs(np.correlate(past, taps))
    profile /= np.linalg.norm(profile, axis=2, keepdims=True)
    overlap, direction = np.vecdot(profile, profile.swapaxes(0, 1)), (net - net.T) / 2
    strength = found[0].clip(0)
    floor = floor_of(strength, *found[1:], mixing, direction, overlap, alike * common)
    above = np.where(floor > 0, 1 - np.sqrt(floor / np.maximum(strength, 1e-300)), 1)
    z = stats.norm.isf(np.maximum(found[2], 1e-300) / 2) * above.clip(0)
    pvalue = 2 * stats.norm.sf(z)
    taps = prediction_filter(x[:n], history, guard.WHITENING_FLOOR)
    for s, t in np.argwhere(pvalue < edges.GUARDED):
        pvalue[s, t] = max(pvalue[s, t], guard_pvalue(x[s], x[t], taps, n_lags))
    adjacency = np.zeros((n, n), bool)
    adjacency[off] = stats.false_discovery_control(pvalue[off]) <= alpha
    return found[0], floor, pvalue, adjacency, direction
