"""Small networks that each bring out one way of being wrong.

Each function takes a random generator, and returns an input and its true graph.
"""

from functools import partial

import numpy as np
from cases import as_raw, independent
from recordings import pink, standard
from scipy import signal

from mne_kgti.simulation import plant_links

ROOT = np.sqrt(2)
# The models follow those of the papers that they are named after.
# Each term is (target, source, lag, coefficient), with nodes counted from 1.
_BACCALA = [(1, 1, 1, 0.95 * ROOT), (1, 1, 2, -0.9025)]
_LOOP = [(4, 4, 1, ROOT / 4), (4, 5, 1, ROOT / 4), (5, 4, 1, -ROOT / 4)]
_LOOP += [(5, 5, 1, ROOT / 4)]
_RING = [*_BACCALA, (2, 1, 1, -0.5), (3, 2, 2, 0.4), (4, 3, 1, -0.5), *_LOOP]
TEXTBOOK = {
    "Baccalá and Sameshima 2001, example 3": [
        *_BACCALA,
        *[(2, 1, 2, 0.5), (3, 1, 3, -0.4), (4, 1, 2, -0.5)],
        *_LOOP,
    ],
    "Baccalá and Sameshima 2001, example 4": _RING,
    "Baccalá and Sameshima 2001, example 5": [*_RING, (1, 5, 2, 0.5)],
    "Schelter et al. 2006": [
        *[(1, 1, 1, 0.6), (1, 2, 2, 0.65)],
        *[(2, 2, 1, 0.5), (2, 2, 2, -0.3), (2, 3, 4, -0.3), (2, 4, 1, 0.6)],
        *[(3, 3, 1, 0.8), (3, 3, 2, -0.7), (3, 5, 3, -0.1)],
        *[(4, 4, 1, 0.5), (4, 3, 2, 0.9), (4, 5, 2, 0.4)],
        *[(5, 5, 1, 0.7), (5, 5, 2, -0.5), (5, 3, 1, -0.2)],
    ],
    "Schelter et al. 2009": [
        *[(1, 1, 1, 0.9), (1, 2, 2, 0.3), (2, 2, 1, 1.3), (2, 2, 2, -0.8)],
        *[(3, 1, 2, 0.3), (3, 2, 1, 0.6)],
        *[(4, 4, 3, -0.7), (4, 1, 3, -0.7), (4, 5, 3, 0.3)],
        *[(5, 5, 1, 1.0), (5, 5, 2, -0.4), (5, 4, 2, 0.3)],
    ],
    "Winterhalder et al. 2005": [
        *[(1, 1, 1, 0.8), (1, 2, 4, 0.65), (2, 2, 1, 0.6), (2, 4, 5, 0.6)],
        *[(3, 3, 3, 0.5), (3, 1, 1, -0.6), (3, 2, 4, 0.4)],
        *[(4, 4, 1, 1.2), (4, 4, 2, -0.7)],
    ],
    "Ding et al. 2006, with feedback": [
        *[(1, 1, 1, 0.8), (1, 1, 2, -0.5), (1, 3, 1, 0.4), (1, 2, 2, 0.2)],
        *[(2, 2, 1, 0.9), (2, 2, 2, -0.8), (2, 1, 1, 0.15)],
        *[(3, 3, 1, 0.5), (3, 3, 2, -0.2), (3, 2, 1, 0.5)],
    ],
}


def radius(coef):
    """Return the largest pole of a model given as (lag, target, source)."""
    order, n, _ = coef.shape
    companion = np.eye(order * n, k=-n)
    companion[:n] = np.hstack(coef)
    return np.abs(np.linalg.eigvals(companion)).max()


def autoregress(coef, n_times, rng):
    """Run a stable model, given as (lag, target, source), on white noise."""
    size = n_times + 2000
    turns = np.exp(
        -2j * np.pi * np.outer(np.fft.rfftfreq(size), 1 + np.arange(len(coef)))
    )
    polynomial = np.eye(coef.shape[1]) - np.tensordot(turns, coef, 1)
    noise = np.fft.rfft(rng.standard_normal((size, coef.shape[1], 1)), axis=0)
    return np.fft.irfft(np.linalg.solve(polynomial, noise), size, axis=0)[
        :n_times, :, 0
    ].T


def textbook(rng, name=None, n_times=3000):
    terms = TEXTBOOK[name or rng.choice(list(TEXTBOOK))]
    target, source, lag, value = np.transpose(terms)
    coef = np.zeros((5, int(target.max()), int(target.max())))
    coef[lag.astype(int) - 1, target.astype(int) - 1, source.astype(int) - 1] = value
    truth = coef.any(axis=0).T & ~np.eye(coef.shape[1], dtype=bool)
    return autoregress(coef, n_times, rng), truth


def nolte(rng, n_times=60000):
    """Draw a link from 0 to 1 under any share of mixed noise (Nolte et al. 2008)."""

    def system(mask):
        while radius(coef := rng.normal(0, 0.3, (5, 2, 2)) * mask) > 0.98:
            pass
        return autoregress(coef, n_times, rng)

    link, noise = system(np.tri(2)), rng.standard_normal((2, 2)) @ system(np.eye(2))
    share = rng.random()
    x = (1 - share) * link / link.std() + share * noise / noise.std()
    return x, np.eye(2, k=1, dtype=bool)


def chain(rng, sfreq=250, noise=0.0, low=None, gain=1.0, seconds=60, kind="seeg"):
    x = pink(12, sfreq * seconds, sfreq, rng, rhythm=False)
    for i in range(11):
        lag = round(rng.uniform(0.008, 0.020) * sfreq)
        x[i + 1] += gain * np.roll(standard(x[i]), lag)
    raw = as_raw(standard(x) + noise * rng.standard_normal(x.shape), sfreq, kind)
    if low:
        raw.filter(0.5, low, verbose="error")
    return raw, np.eye(12, k=1, dtype=bool)


def hub(rng):
    x = pink(16, 15000, 250, rng, rhythm=False)
    for row in x[1:]:
        row += np.roll(x[0], rng.integers(2, 12))
    truth = np.zeros((16, 16), bool)
    truth[0, 1:] = True
    return as_raw(standard(x) + 0.2 * rng.standard_normal(x.shape), 250), truth


def neighbours(rng, heard=0.1, array=False):
    x, truth = pink(12, 15360, 128, rng, rhythm=False), np.zeros((12, 12), bool)
    for source, target in rng.permutation(12).reshape(6, 2):
        x[target] += 0.5 * np.roll(x[source], rng.integers(1, 6))
        truth[source, target] = True
    x = (np.eye(12) + heard * (np.eye(12, k=1) + np.eye(12, k=-1))) @ x
    return (x if array else as_raw(x, 128)), truth


def weak_beside_strong(rng, shared=0.0, reference=0.0, kind="seeg"):
    x, truth = pink(13, 7680, 128, rng, rhythm=False), np.zeros((12, 12), bool)
    for target, gain in enumerate([1.0] + 5 * [0.25], 1):
        x[target] += gain * np.roll(x[0], rng.integers(1, 6))
        truth[0, target] = True
    x[11] += shared * x[10]
    return as_raw(x[:12] - reference * x[12], 128, kind), truth


def heavily_mixed(rng, how):
    distance = np.abs(np.subtract.outer(np.arange(12), np.arange(12)))
    mixing = dict(
        normal=rng.normal(0, 0.3, (12, 12)),
        uniform=rng.uniform(0, 0.6, (12, 12)),
        distance=np.exp(-distance / 2),
    )[how]
    x, truth = plant_links(independent("eeg", rng), 12, rng=rng)
    return as_raw(np.where(distance, mixing, 1) @ x, 128.0, "mag"), truth


def resonant_noise(rng):
    """Eight weak links between sharp rhythms, seen through volume conduction."""
    noise = rng.standard_normal((16, 7680))
    noise[8:] += 0.03 * np.roll(signal.lfilter([1], [1, -1.6, 0.85], noise[:8]), 2, 1)
    mixing = np.exp(-np.abs(np.subtract.outer(np.arange(16), np.arange(16))) / 3)
    x = mixing @ signal.lfilter([1], [1, -1.6, 0.85], noise)
    return as_raw(x, 128, "eeg"), np.eye(16, k=8, dtype=bool)


NETWORKS = {
    "chain at 1 kHz": partial(chain, sfreq=1000),
    "chain with 0.1 SD of noise": partial(chain, noise=0.1),
    "chain filtered 0.5-45 Hz": partial(chain, low=45),
    "chain of 10 minutes": partial(chain, sfreq=128, noise=0.2, gain=0.5, seconds=600),
    "chain as EEG": partial(chain, noise=0.1, kind="eeg"),
    "hub with 15 children": hub,
    "neighbours heard at 0.1": neighbours,
    "array, neighbours at 0.2": partial(neighbours, heard=0.2, array=True),
    "weak beside strong": partial(weak_beside_strong, shared=0.7),
    "the same, common reference": partial(weak_beside_strong, reference=0.5),
    "the same as EEG": partial(weak_beside_strong, kind="eeg"),
    "textbook models": textbook,
    "heavily mixed, normal": partial(heavily_mixed, how="normal"),
    "heavily mixed, uniform": partial(heavily_mixed, how="uniform"),
    "heavily mixed, by distance": partial(heavily_mixed, how="distance"),
    "weak links between rhythms": resonant_noise,
}
