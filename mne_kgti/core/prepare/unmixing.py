"""Undo instantaneous mixing, and name each source after its closest sensor.

Links with a delay leave the sources' innovations uncorrelated, so whitening the
innovations undoes the mixing up to a rotation. The rotation closest to the sensors is
stable, and right for symmetric mixing. ICA can find any rotation, but on most scalp
recordings it finds another each time. So it is kept only where it proves itself.
"""

import warnings
from typing import NamedTuple

import numpy as np
from scipy import linalg, optimize, special
from sklearn.decomposition import fastica
from sklearn.exceptions import ConvergenceWarning

from ..batch.autoregression import source_gains
from ..features import span_times, spread_sample, usable_spans

_RANK_TOLERANCE = 1e-10  # of the largest variance; single precision leaves 1e-14
_MAX_ORDER = 8
_N_SAMPLES = 12288
_BLOCK = 32
# After so many more steps, ICA must leave less than this share of the coupling.
_STAGES = ((6, 0.8), (24, 0.6))
_LEAST_COUPLING = 0.1
_LEAST_SHARED = 0.15


class Unmixing(NamedTuple):
    """Sources as ``filters @ x``, with ``x = patterns @ sources``.

    ``sensors`` gives, in rising order, the channel that each source is named after.
    """

    filters: np.ndarray
    patterns: np.ndarray
    sensors: np.ndarray
    by_ica: bool


class _Dynamics:
    """A linear model of signals on their joint past, at a sample of the times."""

    def __init__(
        self, x: np.ndarray, reduce: np.ndarray, spans: np.ndarray, n_confounds: int
    ) -> None:
        rank = len(reduce)
        order = int(min(_MAX_ORDER, max(2, 256 // rank), np.diff(spans).max() // 4))
        times = span_times(usable_spans(spans, order))
        times = spread_sample(times, max(_N_SAMPLES, 100 * rank), 256)
        self.order, self.n_rows = min(order, len(times) // (10 * rank)), len(times)
        lags = np.arange(self.order + 1)[:, None]
        needed, where = np.unique(times - lags, return_inverse=True)
        reduced = x.take(needed, axis=1).T @ reduce.T
        now = reduced[where[0]]
        if self.order == 0:
            # Too few samples for a joint model; the step between samples is close.
            self.innovations = np.diff(now, axis=0)
            return
        past = reduced[where[1:].T].reshape(len(times), -1)
        if n_confounds:
            known = x[-n_confounds:, needed].T[where.T].reshape(len(times), -1)
            basis = linalg.orth(known / (np.linalg.norm(known, axis=0) + 1e-300), 1e-4)
            now, past = (values - basis @ (basis.T @ values) for values in (now, past))
        self.gram, self.cross, self.total = past.T @ past, past.T @ now, now.T @ now
        self.gram[np.diag_indices_from(self.gram)] += 1e-6 * len(times)
        self.innovations = now - past @ linalg.solve(
            self.gram, self.cross, assume_a="pos"
        )

    def coupling(self, filters: np.ndarray) -> float:
        """Return the coupling, beyond chance, of a typical pair of outputs."""
        rank, order = len(filters), self.order
        turn = np.kron(np.eye(order), filters)[
            np.arange(order * rank).reshape(order, -1).T.ravel()
        ]
        total = np.einsum("ij,ij->i", filters @ self.total, filters)
        gains = source_gains(
            turn @ self.gram @ turn.T, turn @ self.cross @ filters.T, total, order
        )
        chi2 = gains[~np.eye(rank, dtype=bool)] * (self.n_rows - rank * order)
        # On a log scale, a few strong true links weigh little.
        chance = special.chdtri(order, (np.arange(100) + 0.5) / 100)
        return float(np.log1p(chi2 / order).mean() - np.log1p(chance / order).mean())


def _score(y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the score of a source whose variance drifts, and its mean slope.

    Brain signals are close to Gaussian at any moment; it is their waxing and waning
    that tells them apart.
    """
    power = np.square(y).reshape(len(y), -1, _BLOCK)
    weight = 1 / (0.9 * power.mean(axis=-1, keepdims=True) + 0.07 * power + 0.05)
    slope = weight * (1 - 0.2 * power * weight)
    return y * weight.reshape(y.shape), slope.mean(axis=(1, 2))


def _independent(white: np.ndarray, start: np.ndarray, n_steps: int) -> np.ndarray:
    """Return the rotation of (n_times, rank) whitened innovations that ICA finds."""
    data = (start @ white[: len(white) // _BLOCK * _BLOCK].T).astype(np.float32)
    with warnings.catch_warnings():
        # Whether it converged does not matter: the result is put to a test.
        warnings.simplefilter("ignore", ConvergenceWarning)
        found = fastica(
            data.T,
            whiten=False,
            fun=_score,
            w_init=np.eye(len(start), dtype=np.float32),
            max_iter=n_steps,
            tol=1e-5,
            compute_sources=False,
        )[1]
    return linalg.polar(found.astype(float))[0] @ start


def unmix(
    x: np.ndarray, rows: np.ndarray, spans: np.ndarray, n_confounds: int, always: bool
) -> Unmixing | None:
    """Find the sources behind some ``rows`` of ``x``.

    The last ``n_confounds`` rows of ``x`` are regressed out for this.
    Unless ``always``, return None where the rows show no mixing.
    """
    if len(rows) < 2:
        return None
    sample = x.take(spread_sample(span_times(spans), _N_SAMPLES, 256), axis=1)[rows]
    covariance = sample @ sample.T / sample.shape[1]
    scale = np.sqrt(np.diag(covariance)) + 1e-150
    power, vectors = linalg.eigh(covariance / np.outer(scale, scale))
    kept = power > _RANK_TOLERANCE * power[-1]
    reduce = (vectors[:, kept] / np.sqrt(power[kept])).T / scale
    restore = vectors[:, kept] * np.sqrt(power[kept]) * scale[:, None]

    dynamics = _Dynamics(x, reduce @ np.eye(len(x))[rows], spans, n_confounds)
    innovations = dynamics.innovations - dynamics.innovations.mean(axis=0)
    power, vectors = linalg.eigh(innovations.T @ innovations / len(innovations))
    size = np.sqrt(np.maximum(power, 1e-12 * power[-1]))
    whiten, colour = (vectors / size).T, restore @ (vectors * size)
    # Each sensor's innovation as a unit vector, and the tight frame nearest to those.
    loadings = colour / (np.linalg.norm(colour, axis=1, keepdims=True) + 1e-300)
    if not always and kept.all():
        # The share of each sensor's innovation that the others' explain.
        shared = 1 - 1 / np.sum(np.linalg.pinv(loadings) ** 2, axis=0)
        if shared.max() < _LEAST_SHARED + 3 * len(rows) / len(innovations):
            return None
    rotation, sensors, by_ica = linalg.polar(loadings)[0], np.arange(len(rows)), False

    if dynamics.order and 1 < len(whiten) <= np.sqrt(len(innovations) / 2):
        order = linalg.qr(rotation.T, mode="r", pivoting=True)[1]
        found = linalg.polar(rotation[order[: len(whiten)]])[0]
        by_ica = (before := dynamics.coupling(found @ whiten)) > _LEAST_COUPLING
        for n_steps, share in _STAGES:
            if by_ica:
                found = _independent(innovations @ whiten.T, found, n_steps)
                by_ica = dynamics.coupling(found @ whiten) < share * before
    if by_ica:
        # On a log scale the match does not depend on the gain of any sensor.
        share = loadings @ found.T
        sensors, sources = optimize.linear_sum_assignment(
            -np.log(np.abs(share) + 1e-12)
        )
        rotation = (
            found[sources] * np.where(share[sensors, sources] < 0, -1, 1)[:, None]
        )
    return Unmixing(rotation @ whiten @ reduce, colour @ rotation.T, sensors, by_ica)
