"""Undo instantaneous mixing, by whitening the channels' innovations."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg

from .. import filters
from ..features import span_times, spread_sample, usable_spans
from .rate import sample_size

# A direction with under this share of a channel's power is not raised to full size:
# it is what a reference, an interpolation or a removed component has emptied.
WEAKEST_DIRECTION = 1e-3
ROWS_PER_COEFFICIENT = 10  # the usual rule for the size of a regression
WHITENING_ORDER = 8  # takes out the slope of the spectrum, and one or two rhythms


class Unmixing(NamedTuple):
    """The way from channels to nodes, and back.

    Attributes
    ----------
    filters : ndarray, shape (n, n)
        The nodes are ``filters @ channels``, each closest to the channel of its index.
    patterns : ndarray, shape (n, n)
        The inverse of ``filters``.
    mixing : ndarray, shape (n_nodes, n_nodes)
        The share of power that was taken out between each pair. It is symmetric, and
        0 on the diagonal.
    common : ndarray, shape (n_nodes,)
        The signs with which the channels add up to their common mode.
    """

    filters: np.ndarray
    patterns: np.ndarray
    mixing: np.ndarray
    common: np.ndarray


def _lagged_covariances(sample: np.ndarray, order: int) -> np.ndarray:
    """Return Σₜ y(t) y(t − τ)ᵀ for τ up to ``order``; ``sample`` is (times, n)."""
    size = len(sample)
    return np.array([sample[lag:].T @ sample[: size - lag] for lag in range(order + 1)])


def innovation_covariance(
    x: np.ndarray, spans: np.ndarray, n_lags: int
) -> tuple[np.ndarray, int]:
    """Return the covariance of what the past of all channels does not predict.

    The channels pass through one common prediction filter, which leaves their mixing
    as it is, and are weighted so that bursts do not dominate. A vector autoregression
    is then fitted by the Yule-Walker equations, Σ = C₀ − cᵀ G⁻¹ c, where c stacks the
    covariances at lags 1 to p and G is their block Toeplitz matrix.

    Parameters
    ----------
    x : ndarray, shape (n, n_times)
        The channels.
    spans : ndarray, shape (n_segments, 2)
        The start and stop of each segment.
    n_lags : int
        The order p, which is lowered if the samples are too few.

    Returns
    -------
    covariance : ndarray, shape (n, n)
        Σ, up to a common factor.
    dof : int
        The degrees of freedom of the estimate.

    References
    ----------
    Lütkepohl H (2005). New Introduction to Multiple Time Series Analysis, §3.3.
    """
    n = len(x)
    depth = min(WHITENING_ORDER, int(np.diff(spans).max()) // 4)
    times = span_times(usable_spans(spans, depth))
    times = spread_sample(times, sample_size(n), 1024)
    starts = np.diff(times, prepend=-2) != 1
    rows = np.column_stack([times[starts], times[np.roll(starts, -1)] + 1])
    # Only the sampled runs are copied, each with the samples that lead up to it.
    x = x.take(span_times(rows - [depth, 0]), axis=1)
    sizes = np.diff(rows).ravel()
    stops = (sizes + depth).cumsum()
    rows = np.column_stack([stops - sizes, stops])
    gram = filters.lag_moments(x, rows, depth)
    white = filters.filter_rows(
        x, filters.common_filter(gram, filters.NOISE_FLOOR), rows
    ).take(span_times(rows), axis=1)
    values = white.T.astype(float)
    scale = np.sqrt(np.mean(values**2, axis=0)) + np.finfo(float).tiny ** 0.25
    values /= scale
    power = np.mean(values**2, axis=1)
    values *= filters.steadying_weights(power[None], filters.STEADY_WINDOW).T

    # Zeros follow each run, so that no lag joins two of them.
    order = min(n_lags, len(times) // (ROWS_PER_COEFFICIENT * n))
    place = np.arange(len(times)) + order * starts.cumsum()
    sample = np.zeros((place[-1] + 1, n), np.float32)
    sample[place] = values
    lagged = _lagged_covariances(sample, order).astype(float) / len(times)
    covariance = lagged[0]
    if order:
        both = np.concatenate([lagged[:0:-1].mT, lagged])
        gap = np.arange(order) - np.arange(order)[:, None]
        gram = both[order + gap].swapaxes(1, 2).reshape(order * n, -1)
        gram.flat[:: len(gram) + 1] += WEAKEST_DIRECTION / 10
        factor = linalg.cholesky(gram, lower=True, overwrite_a=True, check_finite=False)
        explained = linalg.solve_triangular(
            factor, lagged[1:].mT.reshape(-1, n), lower=True, check_finite=False
        )
        covariance = covariance - explained.T @ explained
    return covariance * np.outer(scale, scale), len(times) - order * n


def whiten(covariance: np.ndarray, dof: float, n_confounds: int = 0) -> Unmixing:
    """Return the unmixing that makes innovations uncorrelated and moves them least.

    With R the correlation of the innovations, K = ½ log(R + εI) and the filters are
    exp(−K): symmetric whitening. To first order Kⱼₖ is how much of k is in j. Each Kⱼₖ
    is first shrunk by max(0, 1 − λ / Kⱼₖ²), where λ = log(n²) / (4 dof) is half of what
    the largest chance value would be, so that channels which share nothing stay as
    they are. The mixing is the square of each entry of 2 tanh(K / 2), which is K where
    that is small, and stays bounded for a direction that has been emptied. Where rank
    was lost, no unmixing can part the nodes. The entries are therefore first multiplied
    by the nodes to each direction that is left, max(1, (n − 1) / tr(R (R + εI)⁻¹)),
    which allows for the one that a reference takes.

    Parameters
    ----------
    covariance : ndarray, shape (n, n)
        Of the innovations, the confounds last.
    dof : float
        Its degrees of freedom.
    n_confounds : int
        The channels that are regressed out of the others, and are left as they are.

    Returns
    -------
    Unmixing
        The filters and what follows from them.

    References
    ----------
    Kessy A, Lewin A, Strimmer K (2018). Am Stat 72:309.
    Breiman L (1995). Technometrics 37:373.
    """
    n = len(covariance) - n_confounds
    forward, backward = np.eye(len(covariance)), np.eye(len(covariance))
    if n_confounds:
        size = np.sqrt(np.diag(covariance)[n:, None])
        among = covariance[n:, n:] / size / size.T
        heard = linalg.pinvh(among, WEAKEST_DIRECTION) @ (covariance[n:, :n] / size)
        backward[:n, n:] = (heard / size).T
        forward[:n, n:] = -backward[:n, n:]
    # What the confounds explain whole keeps a trace, so that it can be scaled.
    left = (forward @ covariance @ forward.T)[:n, :n]
    scale = np.sqrt(np.abs(np.diag(left)) + np.finfo(float).tiny ** 0.5)
    power, vectors = np.linalg.eigh(left / np.outer(scale, scale))
    # With few samples the smallest eigenvalues are chance, and are not trusted.
    ridge = WEAKEST_DIRECTION + (n / dof) ** 2
    log = (vectors * np.log(power.clip(0) + ridge)) @ vectors.T / 2
    crowding = max((n - 1) / max(np.sum(power / (power + WEAKEST_DIRECTION)), 1), 1)
    common = np.where(vectors[:, -1] < 0, -1.0, 1.0)
    pairs = ~np.eye(n, dtype=bool)
    chance = np.log(n * n) / (4 * dof)
    log[pairs] *= 1 - chance / np.maximum(log[pairs] ** 2, chance + 1e-300)
    power, vectors = np.linalg.eigh(log)
    forward[:n] = (vectors * np.exp(-power)) @ (vectors.T / scale) @ forward[:n]
    backward[:n, :n] = (scale[:, None] * vectors * np.exp(power)) @ vectors.T
    moved = (vectors * 2 * np.tanh(power / 2)) @ vectors.T
    return Unmixing(forward, backward, (crowding * moved) ** 2 * pairs, common)


def unmix(
    x: np.ndarray, parts: Sequence[np.ndarray], n_lags: int, n_confounds: int = 0
) -> Unmixing:
    """Estimate the unmixing of some channels: :func:`whiten` of their innovations.

    Parameters
    ----------
    x : ndarray, shape (n, n_times)
        The channels, the confounds last. They are not altered.
    parts : sequence of ndarray, shape (n_segments, 2)
        The segments of each condition. The conditions count alike, whatever their
        length and loudness, so that a long baseline does not shape a seizure's nodes.
    n_lags : int
        The reach of the links, in samples.
    n_confounds : int
        The channels that are not nodes.

    Returns
    -------
    Unmixing
        The filters and what follows from them.
    """
    found = [innovation_covariance(x, spans, n_lags) for spans in parts]
    sizes = [np.exp(np.log(np.abs(np.diag(own)) + 1e-300).mean()) for own, _ in found]
    mean = np.mean([own / size for (own, _), size in zip(found, sizes, strict=True)], 0)
    dof = len(found) ** 2 / sum(1 / dof for _, dof in found)
    return whiten(mean * sizes[0], dof, n_confounds)
