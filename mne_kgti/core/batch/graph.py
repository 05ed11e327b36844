"""Fit and test the whole graph of some standardised signals."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

from ..features import Signals
from ..resources import thread_map
from ..significance import from_cauchy, to_cauchy
from .bands import split_by_band
from .leakage import echo_pvalue, lagged_asymmetry
from .moments import Moments
from .strength import full_linear_gains, positive, strength_noise
from .target import TargetFit, fit_target
from .variance import make_probe

_LIKELY_EDGE = 0.01


class GraphFit(NamedTuple):
    """Measures between nodes as [source, target(, band)], and each channel's model."""

    matrices: dict[str, np.ndarray]
    targets: list[TargetFit]
    n_rows: int


def working_memory(
    n_channels: int, n_features: int, sizes: np.ndarray, n_lags: int, depth: int
) -> float:
    """Return roughly the most bytes that a fit of segments of ``sizes`` holds."""
    n_times = int(sizes.sum())
    series = n_channels * n_features
    # The guard's filtered copies are gone by the time that the moments are built.
    guard = 8.0 * n_channels * n_times + 400.0 * n_lags * n_channels**2
    full = 32.0 * min(n_channels * n_lags, n_times / 5) ** 2
    moments = 8.0 * series**2 * (depth + 1) + full + 12 * series * n_lags * n_channels
    moments += 16.0 * len(sizes) * series * (depth + n_lags)
    return 10.0 * n_channels * n_times + max(guard, moments)


def fit_graph(
    signals: Signals,
    nodes: np.ndarray,
    *,
    n_lags: int,
    depth: int,
    leakage: bool = True,
    cross_talk: np.ndarray,
    bands: np.ndarray | None = None,
    redundancy: float = 1.0,
    n_threads: int = 1,
    watch: Callable[[Iterable[TargetFit]], Iterable[TargetFit]] = iter,
) -> GraphFit:
    """Test every ordered pair of the first ``len(nodes)`` channels.

    The channels after those are confounds. ``nodes`` gives the node of each channel,
    ``cross_talk`` the share of its neighbours' power that unmixing may have left in it,
    and ``watch`` wraps the loop over targets, to show progress.
    """
    n = len(nodes)
    asymmetry = lagged_asymmetry(signals, n, n_lags, depth, n_threads, redundancy)
    floor = asymmetry.pvalue if leakage else np.zeros((n, n))
    moments = Moments(signals, n_lags, depth, n_threads)
    probe = make_probe(moments)
    full = full_linear_gains(moments, n, redundancy, n_threads)
    ceiling = np.full((n, n), np.inf) if full is None else full[0]

    def fit(target: int) -> TargetFit:
        return fit_target(
            moments,
            target,
            nodes,
            probe,
            floor[:, target],
            ceiling[:, target],
            redundancy,
            leakage * cross_talk.min(),
        )

    targets = list(watch(thread_map(fit, range(n), n_threads)))
    pvalue, strength, linear, nonlinear, lag = (
        np.column_stack([getattr(target, name) for target in targets])
        for name in ("pvalue", "strength", "linear", "nonlinear", "lag")
    )
    noise = strength_noise(moments)
    clear = np.maximum(nonlinear - noise, 0)
    nonlinearity = clear / np.maximum(np.maximum(linear, 0) + clear, 1e-300)
    net = asymmetry.net.copy()
    if full is not None:
        # For rhythms this tells direction far better than pairs alone do.
        net[0] = (full[0] - full[1]) - (full[0] - full[1]).T
    strength = positive(strength, noise)
    # What leads only through a third node has no strength, and so no flow.
    ahead = np.minimum(net.clip(0), [strength, clear]).sum(axis=0).clip(max=strength)
    pvalue = np.maximum(pvalue, floor)
    if leakage:
        weaker = (strength < strength.T) & (pvalue.T < _LIKELY_EDGE)
        pvalue = np.maximum(
            pvalue, (weaker & (nonlinearity < 0.5)) * echo_pvalue(asymmetry)
        )
        pvalue[_ghosts(strength, cross_talk)] = 1.0
    out = dict(
        pvalue=pvalue,
        strength=strength,
        nonlinearity=nonlinearity,
        lag=lag,
        asymmetry=asymmetry.net.sum(axis=0),
        ahead=ahead,
    )
    if bands is not None:
        share, in_band = split_by_band(signals, targets, depth, bands)
        out = {
            name: np.repeat(v[..., None], len(bands), axis=2) for name, v in out.items()
        }
        out["pvalue"] = np.maximum(out["pvalue"], in_band)
        out["strength"] *= share
        out["ahead"] *= share
        out["asymmetry"] *= np.where(out["asymmetry"] > 0, share, share.swapaxes(0, 1))
    return GraphFit(_merge(out, nodes), targets, moments.n_rows)


def _ghosts(strength: np.ndarray, cross_talk: np.ndarray) -> np.ndarray:
    """Mark what is weak enough to have leaked from an edge at the same node."""
    others = strength * ~np.eye(len(strength), dtype=bool)
    unmixed = cross_talk > 0
    to_neighbour = (others * unmixed).max(axis=1, keepdims=True) * cross_talk
    from_neighbour = (others * unmixed[:, None]).max(axis=0) * cross_talk[:, None]
    # Its ends also leak, half as much, into edges that continue it on either side.
    before = cross_talk * np.maximum(others.max(axis=1) - others.T, 0) / 2
    after = (
        cross_talk[:, None] * np.maximum(others.max(axis=0)[:, None] - others.T, 0) / 2
    )
    return others < np.max([to_neighbour, from_neighbour, before, after], axis=0)


def _merge(matrices: dict[str, np.ndarray], nodes: np.ndarray) -> dict[str, np.ndarray]:
    """Turn measures between channels into measures between the distinct ``nodes``."""
    members = [np.flatnonzero(nodes == node) for node in np.unique(nodes)]
    if len(members) < len(nodes):
        shape = (len(members), len(members), *matrices["strength"].shape[2:])
        merged = {name: np.zeros(shape) for name in matrices}
        for s, t in np.ndindex(shape[:2]):
            block = {k: v[np.ix_(members[s], members[t])] for k, v in matrices.items()}
            flat = {k: v.reshape(-1, *shape[2:]) for k, v in block.items()}
            best = flat["strength"].argmax(axis=0, keepdims=True)
            for name in ("nonlinearity", "lag"):
                merged[name][s, t] = np.take_along_axis(flat[name], best, axis=0)[0]
            merged["pvalue"][s, t] = from_cauchy(to_cauchy(flat["pvalue"]).mean(axis=0))
            merged["strength"][s, t] = block["strength"].max(axis=0).sum(axis=0)
            for name in ("asymmetry", "ahead"):
                merged[name][s, t] = flat[name].sum(axis=0)
        matrices = merged
    diagonal = np.arange(len(members))
    for name, matrix in matrices.items():
        matrix[diagonal, diagonal] = name == "pvalue"
    return matrices
