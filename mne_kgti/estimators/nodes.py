"""From clean signals to a graph between nodes: unmix once, then fit any part."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..core.batch.graph import Settings, fit_graph
from ..core.batch.nodes import node_filters, project, standardise, with_features
from ..core.batch.scores import Scores
from ..core.edges import Decision, Evidence
from ..core.prepare.unmixing import unmix
from ..core.resources import blas_threads, threads_for
from ..core.sources.leakage import spread_flow
from ..progress import progress
from .containers import expand
from .options import Options
from .rate import Rate, choose_history


@dataclass(frozen=True, eq=False)
class NodeFit:
    """The fit of one part of a recording at one rate.

    Attributes
    ----------
    nodes : ndarray of int
        The node of each signal that was a target.
    matrices, strength, evidence, decision
        As in :class:`~mne_kgti.core.batch.graph.GraphFit`, between those nodes.
    filters, patterns : ndarray
        From the channels to the standardised signals, and from the targets back.
    table, scores, history
        The signals' features, the targets' models, and the past that those need.
    alpha : float
        The false discovery rate.
    diagnostics : dict
        Facts of the fit, for the result.
    """

    nodes: np.ndarray
    matrices: dict[str, np.ndarray]
    strength: np.ndarray
    evidence: Evidence
    decision: Decision
    filters: np.ndarray
    patterns: np.ndarray
    table: np.ndarray
    scores: Scores
    history: int
    alpha: float
    diagnostics: dict[str, Any]

    def measures(self, n_nodes: int) -> dict[str, np.ndarray]:
        """Return the measures as users know them, with a place for every node."""
        matrices, rate = dict(self.matrices), self.diagnostics["working_sfreq"]
        matrices["delay"] = matrices.pop("lag") / (rate or 1.0)
        matrices["flow"] = spread_flow(matrices["asymmetry"], self.evidence.mixing)
        fitted = np.isin(np.arange(n_nodes), self.nodes)
        return {k: expand(v, fitted, float(k == "pvalue")) for k, v in matrices.items()}


class Nodes:
    """Clean signals with one unmixing, so that a node means the same in every part.

    Parameters
    ----------
    x : ndarray, shape (n_channels, n_times)
        The signals, any confounds last. They are not altered.
    segments : ndarray, shape (n_segments, 2)
        The start and stop of each stretch of them that may be used.
    names : sequence of str
        The nodes of the result.
    node_of : ndarray of int
        The node of each signal that is not a confound.
    rate, options
        Those of the fit.
    redundancy : float
        The number of samples for each independent one.
    conditions : sequence of ndarray
        The segments of each condition, if the unmixing is to be learnt from those.
    """

    def __init__(
        self,
        x: np.ndarray,
        segments: np.ndarray,
        names: Sequence[str],
        node_of: np.ndarray,
        rate: Rate,
        options: Options,
        redundancy: float = 1.0,
        conditions: Sequence[np.ndarray] = (),
    ) -> None:
        self.x, self.segments, self.names, self.node_of = x, segments, names, node_of
        self.rate, self.options, self.redundancy = rate, options, redundancy
        choose_history(np.diff(segments).ravel(), rate)
        # A condition with fewer samples than channels says nothing of their mixing.
        least = len(x) + rate.depth
        parts = [own for own in conditions if np.diff(own).sum() > least]
        found = unmix(x, parts or [segments], rate.n_lags, len(x) - len(node_of))
        # The floor allows for mixing even if the user does not want it undone.
        self.mixing = found.mixing
        self.filters, self.patterns = node_filters(found, x, options.unmix)
        self.common_mode = len(self.filters) > len(x)
        # A reference enters every channel with one sign. After an average reference, or
        # in a bipolar montage, the signs of the common mode cancel.
        self.referenced = self.common_mode * float(found.common.mean() ** 2)

    def fit(
        self,
        segments: np.ndarray | None = None,
        flat: Sequence[int] = (),
        bands: np.ndarray | None = None,
        at_once: int = 1,
    ) -> NodeFit:
        """Fit some segments, or all, without the channels ``flat``.

        ``bands`` is (n_bands, 2), in hertz. So many fits run ``at_once``.
        """
        segments = self.segments if segments is None else segments
        sizes, options, rate = np.diff(segments).ravel(), self.options, self.rate
        history = choose_history(sizes, rate)
        n_threads = threads_for(
            len(self.x) * int(sizes.sum()), options.n_threads // at_once
        )
        with blas_threads(1):
            x, spans = project(self.x, self.filters, segments, n_threads)
            scale = standardise(x)
            moving = scale > 0
            moving[list(flat)] = False
            targets = np.flatnonzero(moving[: len(self.node_of)])
            fitted, nodes = np.unique(self.node_of[targets], return_inverse=True)
            if len(fitted) < 2:
                raise ValueError(
                    "Fewer than two channels vary in this part of the data."
                )
            x = x if moving.all() else x[moving]
            signals = with_features(x, spans, options.kernels)
            settings = Settings(
                n_lags=rate.n_lags,
                depth=min(rate.depth, history),
                history=history,
                alpha=options.alpha,
                guarded=options.leakage,
                bands=None if bands is None else bands / rate.sfreq,
                redundancy=self.redundancy,
                n_threads=n_threads,
                referenced=self.referenced * moving[-1],
            )
            mixing = self.mixing[np.ix_(targets, targets)]
            found = fit_graph(signals, nodes, mixing, settings, progress)
        scores, names = found.fit.scores, [self.names[i] for i in self.node_of[targets]]
        return NodeFit(
            nodes=self.node_of[targets],
            matrices=found.matrices,
            strength=found.strength,
            evidence=found.evidence,
            decision=found.decision,
            filters=self.filters[moving] / scale[moving, None],
            patterns=self.patterns[:, targets] * scale[targets],
            table=signals.table,
            scores=scores,
            history=history,
            alpha=options.alpha,
            diagnostics=dict(
                variance_explained=dict(
                    zip(names, 1 - scores.unexplained, strict=True)
                ),
                whiteness=dict(zip(names, scores.whiteness, strict=True)),
                unmixed=options.unmix,
                common_mode=self.common_mode,
                working_sfreq=rate.sfreq,
                n_rows=len(found.fit.search.times),
                n_lags=rate.n_lags,
                depth=settings.depth,
                own_lags=history,
                reach=rate.sfreq and rate.n_lags / rate.sfreq,
                strength_noise=found.noise,
                detectable=found.detectable,
            ),
        )
