"""A fit in source space: clean the sensors, locate the places, then fit those."""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import mne
import numpy as np
from scipy import linalg

from ..core.resources import blas_threads
from ..core.sources.places import Places, allow_for_search, centres, grid_step, locate
from ..core.sources.regions import between_regions, homes
from ..core.sources.scan import RESOLUTION
from ..progress import task
from ..recording.head import gain_of, noise_of, positions_of, regions_of, within
from ..recording.recording import Recording
from .channels import assign_roles
from .containers import CARRIED, Graph
from .options import Options
from .pipeline import Pass, Pipeline
from .preparation import Prepared, prepare
from .rate import Rate
from .steps import log_steps, record

# Conditions are searched apart, so that a link that reverses between them is found.
# Each adds to the level of chance, so more parts, such as windows, are pooled.
_MOST_CONDITIONS = 6


class Head(NamedTuple):
    """What the user knows of the head."""

    forward: mne.Forward
    labels: Any
    noise_cov: mne.Covariance | None


def _json(points: np.ndarray) -> str:
    return json.dumps(np.ma.masked_invalid(points.round(5)).tolist())  # NaN is null


class SourcePipeline(Pipeline):
    """A recording whose places are located once, so that its ``parts`` share them."""

    def __init__(
        self,
        recording: Recording,
        options: Options,
        head: Head,
        parts: Sequence[Recording],
    ) -> None:
        self.head, self.points = head, positions_of(head.forward)
        self.regions = None
        if head.labels is not None:
            self.regions = regions_of(head.forward, head.labels, RESOLUTION / 2)
        super().__init__(recording, options)
        self.sensors = [self.channels.names[i] for i in self.channels.used]
        del self.sensors[len(self.channels.node_of) :]
        self.noise = noise_of(head.noise_cov, self.sensors)
        with blas_threads(options.n_threads):
            first, *others = sorted(set(self.rates), reverse=True)
            data = prepare(self.recording, self.channels, first, options.keep)
            self.places = self._locate(data, first, parts)
            self.names = [f"S{i + 1}" for i in range(len(self.places.filters))]
            self.steps = data.steps
            if self.names:
                self._passes = [self._extract(data, first)]
                for rate in others:
                    data = prepare(self.recording, self.channels, rate, options.keep)
                    self._passes.append(self._extract(data, rate))
        log_steps(self.steps)

    def _assign(self, n_confounds: int) -> None:
        self.recording = within(self.head.forward, self.recording, n_confounds)
        # EEG needs the average reference to match its forward model, unmixed or not.
        self.channels = assign_roles(self.recording, n_confounds, True, None)

    def _locate(self, data: Prepared, rate: Rate, parts: Sequence[Recording]) -> Places:
        n = len(self.sensors)
        apart = [data.segments(part) for part in parts[: _MOST_CONDITIONS + 1]]
        with task("Locating") as bar:
            places = locate(
                data.x[:n],
                apart if 0 < len(parts) <= _MOST_CONDITIONS else [data.segments()],
                gain_of(self.head.forward, self.sensors),
                self.points,
                kinds=np.array(self.recording.types)[self.channels.used[:n]],
                noise=self.noise,
                n_lags=rate.n_lags,
                alpha=self.options.alpha,
                tick=bar.update,
            )
        facts = dict(n_points=len(self.points), n_directions=places.n_directions)
        data.steps.append(dict(step="locating", n_places=len(places.filters), **facts))
        if not places.complete:
            data.steps.append(dict(step="crowded"))
        if self.regions:
            data.steps.append(dict(step="regions", n_regions=len(self.regions[0])))
        return places

    def _extract(self, data: Prepared, rate: Rate) -> Pass:
        """Replace the sensors by the places, and keep the confounds."""
        filters, n = self.places.filters, len(self.names)
        data.x = linalg.block_diag(filters, np.eye(self.channels.n_confounds)) @ data.x
        return self._unmixed(data, rate, self.names, np.arange(n))

    def _flat_in(self, part: Recording | None) -> list[int]:
        return []

    def _without_places(self, part: Recording) -> Graph:
        axis = self.options.axis
        empty = np.zeros((0, 0) if axis is None else (0, 0, len(axis)))
        measures = (*CARRIED, "pvalue", "nonlinearity", "delay", "flow")
        matrices = dict.fromkeys(measures, empty) | dict(adjacency=empty > 0)
        rate = max(self.rates)
        facts = dict(
            working_sfreq=rate.sfreq,
            n_lags=rate.n_lags,
            reach=rate.sfreq and rate.n_lags / rate.sfreq,
        )
        return self._wrap(part, [], [], matrices, record(self.steps) | facts)

    def graph(self, part: Recording | None = None) -> Graph:
        """Fit a part, or the whole recording."""
        places = self.places
        if self.names:
            graph = self.fit(part)[0]
            pvalue, edges = allow_for_search(
                graph.matrices["pvalue"], self.options.alpha
            )
            graph.matrices.update(pvalue=pvalue, adjacency=edges)
        else:
            graph = self._without_places(part or self.recording)
        graph.diagnostics["located"] = self.regions is None
        positions, spread = centres(places.weights, self.points)
        spread = np.hypot(spread, grid_step(self.points, positions))
        attrs = dict(positions=_json(positions), uncertainty=_json(spread))
        graph = replace(
            graph, settings=graph.settings | dict(sources=True), attrs=attrs
        )
        if self.regions is None:
            return graph
        names, members = self.regions
        listed = [
            dict(position=point, uncertainty=size, label=names[i] if i >= 0 else None)
            for point, size, i in zip(
                *map(json.loads, attrs.values()),
                homes(places.weights, members),
                strict=True,
            )
        ]
        positions, spread = centres(members, self.points)
        return replace(
            graph,
            names=names,
            bads=np.compress(~members.any(axis=1), names).tolist(),
            matrices=between_regions(graph.matrices, places.weights, members),
            attrs=dict(
                positions=_json(positions),
                uncertainty=_json(spread),
                places=json.dumps(listed),
            ),
        )
