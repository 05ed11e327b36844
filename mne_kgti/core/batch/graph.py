"""The whole batch estimator on arrays: signals in, every measure out."""

from typing import NamedTuple

import numpy as np
from scipy import special

from .. import edges
from ..features import Signals
from ..guard import guard_pairs, timing_allowance
from ..resources import Watch, unwatched
from ..significance import discoveries
from . import spectra
from .evidence import by_node, merge_pairs, weigh
from .fit import Fit, fit_targets
from .strength import positive, strength_noise


class Settings(NamedTuple):
    """How a graph is fitted and tested.

    Attributes
    ----------
    n_lags, depth, history : int
        The reach, the longest lag in a model, and the samples before each row.
    alpha : float
        The false discovery rate.
    guarded : bool
        Whether edges must exceed their floor and pass the guard.
    bands : ndarray, shape (n_bands, 2) | None
        In cycles a sample. Equal limits give one frequency.
    redundancy : float
        The number of samples for each independent one.
    n_threads : int
        The threads to use.
    referenced : float
        How far the last signal stands for a reference that the channels share, from 0
        to 1.
    """

    n_lags: int
    depth: int
    history: int
    alpha: float = 0.05
    guarded: bool = True
    bands: np.ndarray | None = None
    redundancy: float = 1.0
    n_threads: int = 1
    referenced: float = 0.0


class GraphFit(NamedTuple):
    """A fitted graph.

    Attributes
    ----------
    matrices : dict of ndarray
        The measures between nodes, as [source, target] or [source, target, band].
    strength, evidence, decision
        What was measured over all frequencies, and what was made of it.
    fit : Fit
        The model of each target.
    noise, detectable : float
        How far chance scatters a strength, and about the least that a lone link needs.
    """

    matrices: dict[str, np.ndarray]
    strength: np.ndarray
    evidence: edges.Evidence
    decision: edges.Decision
    fit: Fit
    noise: float
    detectable: float


def _node_lags(fit: Fit, nodes: np.ndarray) -> np.ndarray:
    """Return the lag of each pair of nodes: that of its strongest pair of channels."""
    lags = fit.scores.lag.T
    if nodes.max() + 1 == len(nodes):
        return merge_pairs(lags, nodes)
    size = np.square(fit.scores.effect).sum(axis=1)
    size = size.reshape(len(nodes), -1, len(fit.search.nodes)).sum(axis=1)
    size = size.T[: len(nodes)]
    largest = merge_pairs(size, nodes, np.maximum)[np.ix_(nodes, nodes)]
    return merge_pairs(lags * (size == largest), nodes, np.maximum)


def _by_band(
    whole: GraphFit, bands: np.ndarray, settings: Settings
) -> dict[str, np.ndarray]:
    """Give each measure its value in each band."""
    fit, matrices = whole.fit, whole.matrices
    n_rows = len(fit.search.times)
    n_columns = settings.n_lags * fit.blocks.shape[2] // len(fit.search.nodes)
    density, peak = spectra.relative_density(fit, bands)
    chance = n_columns / (n_rows - fit.scores.size.mean())
    total = np.maximum(whole.evidence.strength + chance, 1e-300)
    gain = total * density
    skirt = spectra.SKIRT * whole.evidence.strength.clip(0) * peak
    # No band is narrower than what the model's lags can resolve.
    width = np.clip(2 * np.diff(bands)[:, :, None], 2 / len(fit.blocks), 1)
    pvalue = spectra.band_pvalue(
        gain, skirt, width, n_columns, n_rows / settings.redundancy
    )
    pvalue = np.maximum(pvalue, matrices["pvalue"])
    by_band = dict(
        # Chance is spread over frequency as the gain is, and not evenly.
        strength=matrices["strength"] * density,
        pvalue=pvalue,
        adjacency=[discoveries(band, settings.alpha) for band in pvalue],
        floor=matrices["floor"] * density + skirt,
        # A factor that is the same both ways keeps the mean of 0 under mixing.
        asymmetry=matrices["asymmetry"] * (gain + gain.mT) / (total + total.T),
    )
    return {
        name: np.stack(by_band.get(name, [matrix] * len(bands)), axis=-1)
        for name, matrix in matrices.items()
    }


def fit_graph(
    signals: Signals,
    nodes: np.ndarray,
    mixing: np.ndarray,
    settings: Settings,
    watch: Watch = unwatched,
) -> GraphFit:
    """Measure and test every ordered pair of nodes.

    Parameters
    ----------
    signals : Signals
        The channels of the nodes, followed by those that are only conditioned on.
    nodes : ndarray of int, shape (n,)
        The node of each of the first channels, counted from 0.
    mixing : ndarray, shape (n, n)
        The share of power that each pair of those channels shared at lag 0.
    settings : Settings
        How to fit and test.
    watch : callable
        Shows progress; see ``Watch`` in :mod:`~mne_kgti.core.resources`.

    Returns
    -------
    GraphFit
        The measures, and all that is needed to explain them.
    """
    n, n_lags, members = len(nodes), settings.n_lags, np.bincount(nodes)
    roles = np.append(nodes, np.full(len(signals.x) - n, -1))
    fit = fit_targets(
        signals,
        roles,
        n_lags,
        settings.depth,
        settings.history,
        settings.n_threads,
        watch,
    )
    n_rows, n_columns = len(fit.search.times), n_lags * signals.n_features
    strength, linear, pvalue = weigh(
        fit.scores, fit.search, n_rows, settings.redundancy
    )
    discount = settings.redundancy * timing_allowance(mixing, n_rows)
    mixing = merge_pairs(mixing, nodes, np.maximum) * ~np.eye(len(members), dtype=bool)
    direction = merge_pairs(fit.direction, nodes)
    overlap = merge_pairs(fit.overlap, nodes, np.maximum)
    entry = by_node(np.log1p(fit.scores.entry.T), nodes, np.add)
    common = settings.referenced * by_node(np.log1p(fit.scores.last), nodes, np.add)
    evidence = edges.Evidence(
        strength, linear, pvalue, mixing, direction, overlap, entry, common
    )

    def guard(pairs: np.ndarray) -> np.ndarray:
        found = guard_pairs(
            signals.x[:n],
            signals.spans,
            fit.own,
            pairs[np.ix_(nodes, nodes)],
            n_lags,
            discount,
            settings.n_threads,
        )
        found = merge_pairs(found, nodes, np.minimum) * np.outer(members, members)
        return np.minimum(found, 1)

    decision = edges.decide(
        evidence, settings.alpha, guard if settings.guarded else None
    )
    noise = strength_noise(n_columns, n_rows)
    nonlinear = np.maximum(strength - linear - noise, 0)
    # Mixing can make nonlinear strength, but seldom any that passes the guard.
    ahead = nonlinear * (decision.pvalue < edges.GUARDED)
    matrices = dict(
        strength=positive(strength, noise),
        pvalue=decision.pvalue,
        adjacency=decision.edges,
        floor=decision.floor.total,
        mixing=mixing,
        nonlinearity=nonlinear / (linear.clip(0) + nonlinear + 1e-300),
        lag=_node_lags(fit, nodes).astype(float),
        asymmetry=direction + ahead - ahead.T,
    )
    tests = 3 * n_columns * len(members) * (len(members) - 1)
    detectable = (
        special.chdtri(1, settings.alpha / tests) * settings.redundancy / n_rows
    )
    whole = GraphFit(
        matrices,
        matrices["strength"],
        evidence,
        decision,
        fit,
        noise,
        float(detectable),
    )
    if settings.bands is not None:
        matrices = _by_band(whole, settings.bands, settings)
    for name, matrix in matrices.items():
        matrix[np.diag_indices(len(members))] = name == "pvalue"
    return whole._replace(matrices=matrices)
