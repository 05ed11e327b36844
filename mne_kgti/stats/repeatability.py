"""How far the graph of one recording would repeat."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
from scipy.linalg import hadamard

from ..estimators.access import fit_parts, open_for
from ..estimators.base import BaseGraph
from ..estimators.containers import Graph
from ..formats.recordings import read_if_path
from ..functions.common import fresh_estimator
from ..progress import progress, shown_as
from ..recording.cutting import join, trials
from ..recording.recording import Recording
from .blocks import FEWEST_BLOCKS, N_BLOCKS
from .permutation import half_width
from .sample import mean_present

MAX_SPLITS = 1000


@dataclass(frozen=True, eq=False, repr=False)
class Reliability:
    """The repeatability of a graph. Matrices are [source, target(, band)].

    Attributes
    ----------
    names : list of str
        The nodes. Matrices are NaN on the diagonal and for bad channels.
    correlation : float
        The mean correlation of strength between two halves of the data.
    spearman_brown : float
        The correlation that this predicts between two recordings of full length.
    dice : float
        The share of one half's edges that the other half finds. NaN without edges.
    strength : ndarray
        From all the data.
    interval : ndarray, shape (2, ...)
        The ends of the 95% bootstrap interval of ``strength``, not corrected.
    stability : ndarray
        The share of the halves in which each pair is an edge.
    """

    names: list[str]
    correlation: float
    spearman_brown: float
    dice: float
    strength: np.ndarray
    interval: np.ndarray
    stability: np.ndarray

    def __repr__(self) -> str:
        return (
            f"<Reliability | {len(self.names)} nodes; between halves, strength "
            f"correlates {self.correlation:.2f} and edges overlap {self.dice:.2f}>"
        )


def _present(graph: Graph, measure: str) -> np.ndarray:
    matrix, bad = graph.matrix(measure), np.isin(graph.names, graph.bads)
    matrix[bad] = matrix[:, bad] = matrix[np.diag_indices(len(bad))] = np.nan
    return matrix


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    both = ~np.isnan(first + second)
    with np.errstate(invalid="ignore"):
        return float(np.corrcoef(first[both], second[both])[0, 1])


def _halves(
    recording: Recording, n_splits: int, rng: np.random.Generator
) -> list[Recording]:
    """Return the two halves of each split in turn, by the rows of a Hadamard matrix."""
    n_blocks = 2 ** int(n_splits).bit_length()
    # Several stretches in each block keep slow changes out of the difference.
    units = trials(recording, FEWEST_BLOCKS, max(N_BLOCKS, n_blocks))
    n_blocks = min(n_blocks, 2 ** (len(units).bit_length() - 1))
    groups = np.array_split(rng.permutation(len(units)), n_blocks)
    blocks = [join([units[i] for i in groups[k]]) for k in rng.permutation(n_blocks)]
    return [
        join([blocks[i] for i in np.flatnonzero(row == sign)])
        for row in hadamard(n_blocks)[1 : n_splits + 1]
        for sign in (1, -1)
    ]


@shown_as("Fitting")
def reliability(
    inst: Any,
    estimator: BaseGraph | None = None,
    *,
    picks: Any = None,
    n_splits: int = 7,
    tmin: float | None = None,
    tmax: float | None = None,
    sfreq: float | None = None,
    names: Sequence[str] | None = None,
    rng: int | np.random.Generator | None = None,
    verbose: bool | str | int | None = None,
    **options: Any,
) -> Reliability:
    """Fit random halves of a recording, for their agreement and for intervals.

    Whole epochs, or stretches of continuous data, are dealt at random to blocks. The
    blocks are halved in ways that are orthogonal, so that no fit repeats what another
    has told. The intervals are those of the half-sample bootstrap: drawing with
    replacement would repeat samples, and a model takes what repeats for coupling.

    Parameters
    ----------
    inst, estimator, picks
        As for :func:`~mne_kgti.kernel_connectivity`.
    n_splits : int
        How often to halve the data. Each time costs about one fit. A number of epochs
        allows only so many: seven take 8 epochs, and fifteen take 16.
    tmin, tmax, sfreq, names
        As for :func:`~mne_kgti.kernel_connectivity`.
    rng : int | numpy.random.Generator | None
        The seed of the splits.
    verbose : bool | str | int | None
        MNE's log level for this call.
    **options
        Any option of the estimator, in place of its own.

    Returns
    -------
    Reliability
        The agreement between halves, and an interval for each edge.
    """
    if not isinstance(n_splits, Integral) or not 1 <= n_splits <= MAX_SPLITS:
        raise ValueError(f"n_splits must be from 1 to {MAX_SPLITS}, got {n_splits!r}.")
    model, rng = fresh_estimator(estimator, **options), np.random.default_rng(rng)
    inst = read_if_path(inst)
    recording = open_for(
        model, inst, picks=picks, tmin=tmin, tmax=tmax, sfreq=sfreq, names=names
    )
    recording.require_graph()
    halves = _halves(recording, n_splits, rng)
    graphs = fit_parts(model, recording, [recording, *halves])
    whole = next(graphs)
    strength = _present(whole, "strength")
    try:
        fits = np.array(
            [
                [_present(graph, "strength"), _present(graph, "adjacency")]
                for graph in progress(graphs, "Halves", len(halves))
            ]
        )
    except ValueError as error:
        raise ValueError(f"Half of the data cannot be fitted: {error}") from error
    values, edges = fits[:, 0], fits[:, 1]
    correlation = float(np.mean(list(map(_correlation, values[::2], values[1::2]))))
    shared = np.nansum(edges[::2] * edges[1::2])
    found = np.nansum(edges[::2] + edges[1::2])
    # Two halves differ with four times the variance of the fit to all the data.
    error_of_fit = np.sqrt(mean_present((values[::2] - values[1::2]) ** 2, 0) / 4)
    half = half_width(error_of_fit, len(halves) // 2)
    return Reliability(
        names=list(whole.names),
        correlation=correlation,
        spearman_brown=2 * correlation / (1 + abs(correlation)),
        dice=float(2 * shared / found) if found else np.nan,
        strength=strength,
        interval=np.stack([strength - half, strength + half]),
        stability=mean_present(edges, 0),
    )
