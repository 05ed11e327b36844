"""From sensors and a forward model to the places that interact, and their signals."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import linalg, stats
from scipy.spatial import KDTree

from ..features import span_times
from ..significance import discoveries
from .linear import linked_dipoles
from .nonlinear import nonlinearly_linked_dipoles
from .scan import DISTINCT, MISFIT, Dipole, is_apart
from .sensors import reduction
from .spectra import lagged_spectra

_PAIRS = DISTINCT**2 / 2
_LEAST_DIRECTIONS = 8  # two dipoles have ten parameters between them


class Places(NamedTuple):
    """The places that take part in lagged interaction, the clearest first.

    Attributes
    ----------
    filters : ndarray, shape (n_places, n_sensors)
        Each passes its own place, nulls the others, and lets in least of the rest.
    weights : ndarray, shape (n_places, n_points)
        How likely each place is to be each point of the forward model. Rows sum to 1.
    n_directions : int
        How many combinations of the sensors were searched.
    complete : bool
        False if the search ran out of directions before it reached chance.
    """

    filters: np.ndarray
    weights: np.ndarray
    n_directions: int
    complete: bool


def allow_for_search(pvalue: np.ndarray, alpha: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the p-values between places, allowing for their choice, and the edges.

    Each pair of places stands for an equal share of all the pairs of dipoles that could
    have been chosen, and its p-value is multiplied by their number. Control of the
    false discovery rate among the places is then control among all those pairs.
    """
    n = len(pvalue)
    pvalue = np.minimum(pvalue * _PAIRS / (n * (n - 1)), 1.0)
    edges = [
        discoveries(band, alpha) for band in np.atleast_3d(pvalue).transpose(2, 0, 1)
    ]
    return pvalue, np.stack(edges, axis=2).reshape(pvalue.shape)


def centres(
    weights: np.ndarray, positions: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's mean position and the RMS distance from it; NaN if it is 0."""
    total = weights.sum(axis=1, keepdims=True)
    weights = weights / np.where(total > 0, total, np.nan)
    mean = weights @ positions
    square = weights @ np.vecdot(positions, positions) - np.vecdot(mean, mean)
    return mean, np.sqrt(square.clip(0))


def grid_step(points: np.ndarray, positions: np.ndarray) -> np.ndarray:
    """Return how far each position lies from its second nearest point of a grid."""
    return KDTree(points).query(positions, [2])[0][:, 0]


def _level(alpha: float, freedom: int) -> float:
    """Return the chi-square that the best of all pairs exceeds with chance alpha."""
    return float(stats.chi2.isf(alpha / _PAIRS, freedom))


def _weights(dipole: Dipole, n_points: int) -> np.ndarray:
    """Turn the scores of a dipole's rivals into a likelihood, widened for misfit."""
    weights = np.zeros(n_points)
    behind = dipole.score - dipole.scores
    weights[dipole.rivals] = np.exp(-behind / (2 + MISFIT * dipole.score))
    return weights / weights.sum()


def _beamformer(x: np.ndarray, segments: np.ndarray, fields: np.ndarray) -> np.ndarray:
    """Return the filters of least variance that pass one field and null the others."""
    # Differences, since links are tested on what is new in a signal and not on drift.
    times = span_times(segments + np.array([1, 0]))
    change = x[:, times] - x[:, times - 1]
    weighted = linalg.solve(change @ change.T, fields, assume_a="pos")
    return linalg.pinvh(fields.T @ weighted) @ weighted.T


def locate(
    x: np.ndarray,
    conditions: Sequence[np.ndarray],
    gain: np.ndarray,
    positions: np.ndarray,
    *,
    kinds: np.ndarray,
    noise: np.ndarray | None,
    n_lags: int,
    alpha: float,
    tick: Callable[[], object] = lambda: None,
) -> Places:
    r"""Find the places that interact, linearly or not, and a filter for each.

    The further fields of an extended patch, or of a wave that crosses it, give no
    node, but are nulled with the rest. With :math:`A` all the fields and :math:`C` the
    covariance, the filters are those of Van Veen et al. (1997, IEEE Trans Biomed Eng
    44:867), under several constraints:

    .. math:: W = (A^T C^{-1} A)^{-1} A^T C^{-1}.

    Parameters
    ----------
    x : ndarray, shape (n_sensors, n_times)
        Clean signals, in the units of the forward model.
    conditions : list of ndarray, each of shape (n_segments, 2)
        The (start, stop) of the stretches to use.
    gain : ndarray, shape (n_sensors, n_points, d)
        The forward model. d is 1 for fixed orientations, and 3 for free ones.
    positions : ndarray, shape (n_points, 3)
        In metres.
    kinds, noise
        As for :func:`reduction`.
    n_lags : int
        The reach, in samples.
    alpha : float
        The chance that each of the two searches finds something where nothing is.
    tick : callable
        Called after each round of a search, to show progress.

    Returns
    -------
    Places
        There may be none.
    """
    segments = np.unique(np.vstack(conditions), axis=0)
    # Across one band, the longest delay turns the phase by a quarter of a cycle.
    n_bands, n_samples = 2 * n_lags, int(np.diff(segments).sum())
    # Whitening a band takes about four real values for each direction.
    rows = reduction(x @ x.T, kinds, noise, most=n_samples // (4 * n_bands))
    reduced = rows @ x
    lagged = lagged_spectra(reduced, conditions, n_bands)
    if (n := len(rows)) < _LEAST_DIRECTIONS or not len(lagged.imaginary):
        raise ValueError(
            f"Locating sources takes at least {_LEAST_DIRECTIONS} independent channels "
            f"and {4 * n_bands} samples for each, but {len(x)} channels and "
            f"{n_samples} samples support {n}. Use more channels or more data."
        )
    gain = np.tensordot(rows, gain, 1)
    size = np.linalg.norm(gain, axis=(0, 2))
    heard = np.flatnonzero(size > 1e-6 * size.max())
    gain, points = gain[:, heard] / size[heard, None], positions[heard]

    # Half of the directions are left for the filters to reject the background with.
    most = n // 2
    level = _level(alpha, len(lagged.imaginary))
    nodes, nulled = linked_dipoles(lagged, gain, points, level, most, tick)
    complete = len(nodes + nulled) < most
    level = _level(alpha, n_lags)
    ends = nonlinearly_linked_dipoles(
        reduced, segments, n_lags, gain, points, level, most // 2, tick
    )
    for end in sorted(ends, key=lambda end: -end.score):
        if len(nodes + nulled) < most and is_apart(end, nodes, points):
            nodes.append(end)

    if len(nodes) < 2:
        nodes, filters = [], np.empty((0, len(x)))
    else:
        fields = np.transpose([dipole.field for dipole in nodes + nulled])
        filters = _beamformer(reduced, segments, fields)[: len(nodes)] @ rows
    weights = np.zeros((len(nodes), len(positions)))
    for row, node in zip(weights, nodes, strict=True):
        row[heard] = _weights(node, len(heard))
    return Places(filters, weights, n, complete)
