"""What a ``KernelGraph`` keeps of its fit: enough to predict, and to show an edge."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..core.batch.target import TargetFit
from ..core.features import GRID, Signals, encode
from ..core.prepare.resampling import resample_into, resampled_size
from .channels import Channels
from .rate import Rate


class Edge(NamedTuple):
    """What a source does to a target.

    Attributes
    ----------
    values, response : ndarray
        The fitted function φ at the edge's delay: the source's value, and what that
        adds to the target, both in standard deviations.
    lags, profile : ndarray
        Each lag, and the standard deviation of what the source adds at that lag.
    unit : str
        Of ``lags``: ``"s"`` or ``"samples"``.
    """

    values: np.ndarray
    response: np.ndarray
    lags: np.ndarray
    profile: np.ndarray
    unit: str


@dataclass(frozen=True, eq=False)
class FittedModel:
    """The models of all targets, with the way from channels to their signals and back.

    ``filters`` takes the used channels to standardised signals, ``patterns`` takes
    those back, and ``nodes`` gives the node of each signal that is not a confound.
    """

    channels: Channels
    rate: Rate
    sfreq: float | None
    depth: int
    nodes: np.ndarray
    unmixed: bool
    filters: np.ndarray
    patterns: np.ndarray
    table: np.ndarray
    targets: list[TargetFit]

    def predict(self, data: np.ndarray) -> np.ndarray:
        """Predict one contiguous stretch of all the channels, in their own units."""
        out = np.full(data.shape, np.nan)
        ratio, used, n = self.rate.ratio, self.channels.used, len(self.nodes)
        size = resampled_size(data.shape[1], ratio)
        if size <= self.depth:
            return out
        mean = data[used].mean(axis=1, keepdims=True)
        working = np.empty((len(used), size))
        resample_into(
            working, lambda a, b: data[used, a:b] - mean, data.shape[1], ratio
        )
        referenced = np.zeros((len(data), size))
        referenced[used] = working
        x = self.filters @ self.channels.select(referenced)
        signals = Signals(x, encode(x), self.table, np.array([[0, size]]))
        times = np.arange(size)
        # What no node holds, such as the reference, is expected to stay as it was.
        guess = (working - self.patterns[:, :n] @ x[:n])[:, np.maximum(times - 1, 0)]
        guess += self.patterns[:, :n] @ [
            fit.predict(signals, times) for fit in self.targets
        ]
        restored = np.empty((len(used), resampled_size(size, 1 / ratio)))
        resample_into(restored, lambda a, b: guess[:, a:b], size, 1 / ratio)
        first, modelled = (
            resampled_size(self.depth, 1 / ratio),
            len(self.channels.node_of),
        )
        out[used[:modelled], first:] = (restored + mean)[
            :modelled, first : data.shape[1]
        ]
        return out

    def edge(self, source: int, target: int) -> Edge:
        """Describe the most significant pair of signals between two nodes."""
        sources, targets = (
            np.flatnonzero(self.nodes == node) for node in (source, target)
        )
        if source == target or not len(sources) or not len(targets):
            raise ValueError(
                "An edge needs two different nodes that took part in the fit: neither "
                "bad, flat, nor left without a source by unmixing."
            )
        s, t = max(
            ((s, t) for s in sources for t in targets),
            key=lambda pair: -self.targets[pair[1]].pvalue[pair[0]],
        )
        effect, lag = (
            self.targets[t].effect[s].astype(float),
            int(self.targets[t].lag[s]),
        )
        shown = np.abs(GRID) <= 3
        features = np.vstack([GRID, self.table[s]])[:, shown]
        rate = self.rate.sfreq
        return Edge(
            values=GRID[shown],
            response=effect[:, lag - 1] @ features,
            lags=np.arange(1, effect.shape[1] + 1) / (rate or 1.0),
            profile=np.linalg.norm(effect, axis=0),
            unit="s" if rate else "samples",
        )
