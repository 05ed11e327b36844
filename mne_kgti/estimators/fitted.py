"""What a ``KernelGraph`` keeps of its fit: enough to predict, and to show an edge."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..core.batch.prediction import predict_channels
from ..core.features import GRID
from ..core.prepare.resampling import resample_into, resampled_size
from .channels import Channels
from .nodes import NodeFit
from .rate import Rate
from .reasons import explain


class _Function(NamedTuple):
    values: np.ndarray
    response: np.ndarray
    lags: np.ndarray
    profile: np.ndarray
    unit: str


class Edge(_Function):
    """What a source does to a target, and why that is or is not an edge.

    It unpacks into ``values``, ``response``, ``lags``, ``profile`` and ``unit``.

    Attributes
    ----------
    values, response : ndarray
        The fitted function φ at the edge's delay: the source's value, and what that
        adds to the target, both in standard deviations.
    lags, profile : ndarray
        Each lag, and the standard deviation of what the source adds at that lag.
    unit : str
        Of ``lags``: ``"s"`` or ``"samples"``.
    is_edge : bool
        Whether the pair is an edge, over all frequencies.
    strength, floor, pvalue : float
        Its strength, the strength that imperfect measurement could make there, and
        its p-value before correction.
    why : str
        How the pair was decided, in words.
    """

    is_edge: bool
    strength: float
    floor: float
    pvalue: float
    why: str

    def __repr__(self) -> str:
        """Say how the pair was decided."""
        return f"<Edge | {self.why}>"


@dataclass(frozen=True, eq=False)
class FittedModel:
    """The models of all targets, with the channels and the rates that they are for."""

    channels: Channels
    rate: Rate
    sfreq: float | None
    found: NodeFit

    def sensor_patterns(self) -> np.ndarray:
        """Return how each node (column) appears on the sensors (rows)."""
        sensors, nodes = self.channels.node_of, self.found.nodes
        patterns = np.zeros((len(self.channels.node_names),) * 2)
        patterns[np.ix_(sensors, nodes)] = self.found.patterns[: len(sensors)]
        return patterns

    def predict(self, data: np.ndarray) -> np.ndarray:
        """Predict one contiguous stretch of all the channels, in their own units."""
        out = np.full(data.shape, np.nan)
        ratio, used, found = self.rate.ratio, self.channels.used, self.found
        size = resampled_size(data.shape[1], ratio)
        if size <= found.history:
            return out
        mean = data[used].mean(axis=1, keepdims=True)
        working = np.empty((len(used), size))
        resample_into(
            working, lambda a, b: data[used, a:b] - mean, data.shape[1], ratio
        )
        referenced = np.zeros((len(data), size))
        referenced[used] = working
        x = found.filters @ self.channels.select(referenced)
        guess = predict_channels(working, x, found.patterns, found.table, found.scores)
        restored = np.empty((len(used), resampled_size(size, 1 / ratio)))
        resample_into(restored, lambda a, b: guess[:, a:b], size, 1 / ratio)
        first = resampled_size(found.history, 1 / ratio)
        modelled = len(self.channels.node_of)
        out[used[:modelled], first:] = (restored + mean)[
            :modelled, first : data.shape[1]
        ]
        return out

    def edge(self, source: int, target: int) -> Edge:
        """Describe the pair of signals with the largest effect between two nodes."""
        found, n_lags, rate = self.found, self.rate.n_lags, self.rate.sfreq
        sources, targets = (np.flatnonzero(found.nodes == n) for n in (source, target))
        if source == target or not len(sources) or not len(targets):
            raise ValueError(
                "An edge needs two different nodes that took part in the fit: neither "
                "bad nor flat."
            )
        effects = {
            (s, t): found.scores.effect[t, 1 : n_lags + 1, s :: len(found.filters)].T
            for s in sources
            for t in targets
        }
        (s, _), effect = max(effects.items(), key=lambda item: np.linalg.norm(item[1]))
        fitted = np.unique(found.nodes)
        pair = tuple(np.searchsorted(fitted, [source, target]).tolist())
        lag = int(np.ravel(found.matrices["lag"][pair])[0])
        shown = np.abs(GRID) <= 3
        edge = Edge(
            values=GRID[shown],
            response=effect[:, lag - 1] @ np.vstack([GRID, found.table[s]])[:, shown],
            lags=np.arange(1, n_lags + 1) / (rate or 1.0),
            profile=np.linalg.norm(effect.astype(float), axis=0),
            unit="s" if rate else "samples",
        )
        names = [self.channels.node_names[node] for node in fitted]
        edge.is_edge = bool(found.decision.edges[pair])
        edge.strength = float(found.strength[pair])
        edge.floor = float(found.decision.floor.total[pair])
        edge.pvalue = float(found.decision.pvalue[pair])
        edge.why = explain(found, pair, names)
        return edge
