"""Undo instantaneous mixing, and name each source after its closest sensor."""

import warnings
from typing import NamedTuple

import numpy as np
from scipy import linalg, optimize
from sklearn.decomposition import fastica
from sklearn.exceptions import ConvergenceWarning

from .features import span_times, spread_sample, usable_spans

_RANK_TOLERANCE = 1e-10  # of the largest variance; single precision leaves 1e-14
_MAX_ORDER = 8
_MAX_ITERATIONS = 60
# The mean of log cosh over a standard normal sample, and its SD given the variance.
_GAUSSIAN_CONTRAST, _CONTRAST_SD = 0.374567, 0.079


class Unmixing(NamedTuple):
    """Sources as ``filters @ x``, with ``x = patterns @ sources``.

    ``sensors`` gives, in rising order, the channel that each source is named after, and
    ``n_separated`` counts the sources that the data could tell apart.
    """

    filters: np.ndarray
    patterns: np.ndarray
    sensors: np.ndarray
    n_separated: int


def _innovations(x: np.ndarray, reduce: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """Return what the past of all channels does not predict, at a sample of times."""
    rank = len(reduce)
    order = int(min(_MAX_ORDER, max(2, 256 // rank), np.diff(spans).max() // 4))
    times = span_times(usable_spans(spans, order))
    times = spread_sample(times, max(16384, 100 * rank), 256)
    order = min(order, len(times) // (10 * rank))
    needed, where = np.unique(
        times - np.arange(order + 1)[:, None], return_inverse=True
    )
    reduced = np.ascontiguousarray((reduce @ x.take(needed, axis=1)).T)
    now = reduced[where[0]]
    if order == 0:
        # Too few samples for a joint model; the step between samples is close to it.
        return np.diff(now, axis=0).T
    past = reduced[where[1:].T].reshape(len(times), -1)
    gram = past.T @ past
    gram[np.diag_indices_from(gram)] += 1e-6 * len(times)
    return (now - past @ linalg.solve(gram, past.T @ now, assume_a="pos")).T


def _closest_axes(axes: np.ndarray, space: np.ndarray) -> np.ndarray:
    """Return the basis of the rows of ``space`` closest to some of the ``axes``."""
    inside = axes @ space.T
    _, order = linalg.qr(inside.T, mode="r", pivoting=True)
    return linalg.polar(inside[order[: len(space)]])[0] @ space


def _tanh(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    np.tanh(y, out=y)
    return y, 1 - np.vecdot(y, y) / y.shape[-1]


def _rotation(white: np.ndarray, axes: np.ndarray) -> tuple[np.ndarray, int]:
    """Rotate whitened innovations to independence, as far as the data can say."""
    rank, n_times = white.shape
    start = _closest_axes(axes, np.eye(rank))
    data = (start @ white).astype(np.float32)
    with warnings.catch_warnings():
        # Gaussian sources have no best rotation to converge to. They are set below.
        warnings.simplefilter("ignore", ConvergenceWarning)
        _, found, sources = fastica(
            data.T,
            whiten=False,
            fun=_tanh,
            w_init=np.eye(rank, dtype=np.float32),
            max_iter=_MAX_ITERATIONS,
            tol=1e-5,
        )
    size = np.abs(sources)
    contrast = np.mean(
        size + np.log1p(np.exp(-2 * size)), axis=0, dtype=float
    ) - np.log(2)
    z = np.abs(contrast - _GAUSSIAN_CONTRAST) * np.sqrt(n_times) / _CONTRAST_SD
    clear = z > 3 + 2 * np.sqrt(rank)
    rotation = linalg.polar(found.astype(float))[0] @ start
    if not clear.all():
        rotation[~clear] = _closest_axes(axes, rotation[~clear])
    return rotation, int(clear.sum())


def unmix(x: np.ndarray, rows: np.ndarray, spans: np.ndarray) -> Unmixing:
    """Find the sources in some ``rows`` of ``x`` whose innovations are independent, by ICA.

    Links with a delay leave the innovations independent, so they survive. Sources that
    are too Gaussian to separate are the ones closest to the sensors' own axes.
    """
    sample = x.take(spread_sample(span_times(spans), 16384, 256), axis=1)[rows]
    scale = np.sqrt(np.vecdot(sample, sample) / sample.shape[1]) + 1e-300
    power, vectors = linalg.eigh(
        sample @ sample.T / np.outer(scale, scale) / sample.shape[1]
    )
    kept = power > _RANK_TOLERANCE * power[-1]
    reduce = (vectors[:, kept] / np.sqrt(power[kept])).T / scale
    restore = vectors[:, kept] * np.sqrt(power[kept]) * scale[:, None]

    innovations = _innovations(x, reduce @ np.eye(len(x))[rows], spans)
    innovations -= innovations.mean(axis=1, keepdims=True)
    power, vectors = linalg.eigh(innovations @ innovations.T / innovations.shape[1])
    size = np.sqrt(np.maximum(power, 1e-12 * power[-1]))
    whiten, colour = (vectors / size).T, restore @ (vectors * size)
    # Each sensor's innovation as a unit vector; then the orthonormal set nearest them.
    loadings = colour / (np.linalg.norm(colour, axis=1, keepdims=True) + 1e-300)
    rotation, n_separated = _rotation(whiten @ innovations, linalg.polar(loadings)[0])

    # On a log scale the match does not depend on the gain of any sensor.
    share = loadings @ rotation.T
    sensors, sources = optimize.linear_sum_assignment(-np.log(np.abs(share) + 1e-12))
    rotation = rotation[sources] * np.where(share[sensors, sources] < 0, -1, 1)[:, None]
    return Unmixing(
        rotation @ whiten @ reduce, colour @ rotation.T, sensors, n_separated
    )
