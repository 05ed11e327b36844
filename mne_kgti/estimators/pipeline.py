"""The steps of a ``KernelGraph`` fit: once for a recording, then for each part."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..core.batch.fit import working_memory
from ..core.features import span_times, spread_sample
from ..core.prepare.copies import refuse_copies
from ..core.prepare.resampling import resampled_size
from ..core.resources import MANY_CHANNELS, blas_threads, require_memory
from ..recording.inputs import with_confounds
from ..recording.recording import Recording
from ..recording.spans import scan
from .channels import assign_roles
from .containers import Graph
from .fitted import FittedModel
from .nodes import Nodes
from .options import Options
from .preparation import Prepared, prepare
from .rank import check_rank
from .rate import Rate, choose_history, choose_rates
from .steps import log_steps, record


class Pass(NamedTuple):
    """The recording at one working rate, and the indices of the bands fitted there."""

    data: Prepared
    nodes: Nodes
    bands: list[int]


class Pipeline:
    """A recording that is cleaned and unmixed once, so that its parts share nodes.

    Making one checks the input and plans the work. The first fit reads the samples.
    """

    def __init__(self, recording: Recording, options: Options) -> None:
        recording.require_graph()
        recording, n_confounds = with_confounds(recording, options.confounds)
        recording.require_graph()
        if recording.info is None and len(recording.names) > recording.n_samples:
            raise ValueError(
                f"The array has {len(recording.names)} channels but only "
                f"{recording.n_samples} samples. Arrays are (channels, times): "
                "transpose it."
            )
        self.recording, self.options = recording, options
        self._assign(n_confounds)
        self.rates = choose_rates(self.recording, self.channels, options)
        for rate in set(self.rates):
            self._refuse_misfit(rate)
        self._passes: list[Pass] = []

    def _assign(self, n_confounds: int) -> None:
        unmix, groups = self.options.unmix, self.options.groups
        self.channels = assign_roles(self.recording, n_confounds, unmix, groups)

    def _refuse_misfit(self, rate: Rate) -> None:
        """Refuse too few samples or too many, before any is read."""
        n_used, n_features = len(self.channels.used), 2 + 2 * len(self.options.kernels)
        sizes = np.array([span.size for span in self.recording.spans])
        sizes = resampled_size(sizes, rate.ratio)
        choose_history(sizes, rate)
        require_memory(
            working_memory(n_used, n_features, sizes, rate.depth)
            + 8.0 * n_used * sizes.sum() * len(set(self.rates)),
            f"A fit of {n_used} channels and {self.recording.n_samples} samples",
            "Pick fewer channels, or fit a part of the recording with tmin and tmax.",
        )

    def _prepare(self, rate: Rate) -> Pass:
        """Clean and unmix the whole recording at one rate."""
        channels, options = self.channels, self.options
        names, node_of = channels.node_names, channels.node_of
        with blas_threads(options.n_threads if len(node_of) > MANY_CHANNELS else 1):
            data = prepare(
                self.recording, channels, rate, options.keep, options.n_threads
            )
            times = spread_sample(span_times(data.spans), 2048, 1)
            sample = data.x[: len(node_of), times]
            refuse_copies(sample, [names[i] for i in node_of])
            if set(self.recording.types) == {"misc"}:  # such as label time courses
                data.steps += check_rank(sample)
            done = self._unmixed(data, rate, names, node_of)
        log_steps(data.steps)
        return done

    def _unmixed(
        self, data: Prepared, rate: Rate, names: Sequence[str], node_of: np.ndarray
    ) -> Pass:
        nodes = Nodes(
            data.x,
            data.segments(),
            names,
            node_of,
            rate,
            self.options,
            data.redundancy,
            [data.segments(part) for part in self.recording.conditions],
        )
        if self.options.unmix:
            data.steps.append(dict(step="unmixing", n_channels=len(node_of)))
        return Pass(data, nodes, [i for i, own in enumerate(self.rates) if own == rate])

    def clean(self) -> None:
        """Clean and unmix the recording at every rate, unless that has been done."""
        if not self._passes:
            rates = sorted(set(self.rates), reverse=True)
            self._passes = [self._prepare(rate) for rate in rates]

    def _flat_in(self, part: Recording | None) -> list[int]:
        """Return the used channels that stand still in a part, but not throughout."""
        if part is None:
            return []
        whole = np.array(self.recording.names)
        flat = np.setdiff1d(
            np.array(part.names)[scan(part).flat], whole[self.recording.flat]
        )
        return np.flatnonzero(np.isin(whole[self.channels.used], flat)).tolist()

    def fit(
        self, part: Recording | None = None, at_once: int = 1
    ) -> tuple[Graph, FittedModel]:
        """Fit a part, or the whole recording. The model is that of the highest rate.

        The threads are shared among the ``at_once`` fits that run side by side.
        """
        self.clean()
        names, options = self._passes[0].nodes.names, self.options
        flat = self._flat_in(part)
        fits = [
            nodes.fit(
                data.segments(part) if part else None,
                flat,
                None if options.bands is None else options.bands[bands],
                at_once,
            )
            for data, nodes, bands in self._passes
        ]
        measures = [found.measures(len(names)) for found in fits]
        matrices, steps = measures[0], self._passes[0].data.steps
        if options.bands is not None:
            order = np.argsort([i for done in self._passes for i in done.bands])
            index = 0 if options.axis is None else order
            matrices = {
                name: np.concatenate([own[name] for own in measures], axis=2)[
                    ..., index
                ]
                for name in matrices
            }
            for data, _, _ in self._passes[1:]:
                steps = steps + [step for step in data.steps if step not in steps]
        diagnostics = record(steps) | fits[0].diagnostics
        if options.bands is not None:
            diagnostics["band_sfreqs"] = [rate.sfreq for rate in self.rates]
        bads = np.delete(names, fits[0].nodes).tolist()
        graph = self._wrap(part or self.recording, names, bads, matrices, diagnostics)
        rate = self._passes[0].nodes.rate
        return graph, FittedModel(self.channels, rate, self.recording.sfreq, fits[0])

    def _wrap(
        self,
        part: Recording,
        names: Sequence[str],
        bads: Sequence[str],
        matrices: dict[str, np.ndarray],
        diagnostics: dict[str, Any],
    ) -> Graph:
        return Graph(
            names=names,
            bads=bads,
            matrices=matrices,
            method="KernelGraph",
            settings=self.options.settings,
            n_samples=part.n_samples,
            sfreq=part.sfreq,
            n_epochs=len(part.epochs),
            diagnostics=diagnostics,
            freqs=self.options.axis,
        )
