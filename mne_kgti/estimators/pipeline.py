"""The steps of a ``KernelGraph`` fit: once for a recording, then for each part."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from ..core.batch.graph import GraphFit, fit_graph, working_memory
from ..core.features import Signals, encode, learn_table, span_times
from ..core.prepare.resampling import resampled_size
from ..core.resources import MANY_CHANNELS, blas_threads, count_threads, require_memory
from ..core.significance import discoveries
from ..recording.inputs import with_confounds
from ..recording.recording import Recording
from ..recording.spans import scan
from .channels import assign_roles
from .containers import Graph, expand
from .fitted import FittedModel
from .nodes import separate
from .options import check_bands, check_kernels, check_options
from .preparation import prepare
from .progress import progress
from .rate import choose_depth, choose_rate
from .steps import log_steps, record


class Pipeline:
    """A recording that is cleaned and unmixed once, so that its parts share nodes."""

    def __init__(self, recording: Recording, options: Mapping[str, Any]) -> None:
        check_options(options)
        self.options = dict(options)
        self.kernels = check_kernels(
            *(options[k] for k in ("kernel", "bandwidth", "coherence"))
        )
        self.bands = check_bands(options["fmin"], options["fmax"], recording.sfreq)
        self.n_threads = count_threads(options["n_jobs"])
        recording.require_graph()
        recording, n_confounds = with_confounds(recording, options["confounds"])
        recording.require_graph()
        if recording.info is None and len(recording.names) > recording.n_samples:
            raise ValueError(
                f"The array has {len(recording.names)} channels but only "
                f"{recording.n_samples} samples. Arrays are (channels, times): "
                "transpose it."
            )
        self.channels = assign_roles(
            recording, n_confounds, options["unmix"], options["groups"]
        )
        self.rate = choose_rate(
            recording,
            self.channels,
            options["n_lags"],
            options["max_delay"],
            self.bands,
        )
        self.n_features = 2 + 2 * len(self.kernels)
        self._refuse_misfit(recording)
        many = len(recording.names) > MANY_CHANNELS
        with blas_threads(self.n_threads if many else 1):
            self.data = prepare(recording, self.channels, self.rate, options["keep"])
            self.sources = separate(self.data, self.channels)
        log_steps(self.data.steps)

    def _refuse_misfit(self, recording: Recording) -> None:
        """Refuse too few samples or too many, before any is read."""
        ratio, n_lags = self.rate.ratio, self.rate.n_lags
        n_used = len(self.channels.used)
        sizes = np.array([resampled_size(span.size, ratio) for span in recording.spans])
        depth = choose_depth(sizes, self.rate, self.n_features)
        require_memory(
            working_memory(n_used, self.n_features, sizes, n_lags, depth),
            f"A fit of {n_used} channels and {recording.n_samples} samples",
            "Pick fewer channels, or fit a part of the recording with tmin and tmax.",
        )

    def _signals(self, part: Recording | None) -> tuple[np.ndarray, np.ndarray]:
        """Return the samples of a part, and its segments in them."""
        x, segments = self.data.x, self.data.segments(part)
        if part is None:
            return x, segments
        sizes = np.diff(segments).ravel()
        stops = sizes.cumsum()
        return x.take(span_times(segments), axis=1), np.column_stack(
            [stops - sizes, stops]
        )

    def _flat_in(self, part: Recording | None) -> list[str]:
        """Return the channels that stand still in a part, but not throughout."""
        if part is None:
            return []
        whole = self.data.recording
        always = np.array(whole.names)[whole.flat]
        return np.setdiff1d(np.array(part.names)[scan(part).flat], always).tolist()

    def fit(self, part: Recording | None = None) -> tuple[Graph, FittedModel]:
        """Fit a part. None fits the whole recording, and uses its signals up."""
        x, segments = self._signals(part)
        depth = choose_depth(np.diff(segments).ravel(), self.rate, self.n_features)
        scale = np.sqrt(np.vecdot(x, x) / x.shape[1])
        moving = (scale > 0) & ~np.isin(self.sources.sensors, self._flat_in(part))
        nodes = self.sources.nodes[moving[: len(self.sources.nodes)]]
        if len(set(nodes.tolist())) < 2:
            raise ValueError("Fewer than two channels vary in this part of the data.")
        if not moving.all():
            x, scale = x[moving], scale[moving]
        x /= scale[:, None]
        with blas_threads(1):
            codes = encode(x)
            signals = Signals(x, codes, learn_table(codes, self.kernels), segments)
            fit = fit_graph(
                signals,
                nodes,
                n_lags=self.rate.n_lags,
                depth=depth,
                cross_talk=self.sources.cross_talk[moving][: len(nodes)],
                leakage=self.options["leakage"],
                bands=None if self.bands is None else self.bands / self.rate.sfreq,
                redundancy=self.data.redundancy,
                n_threads=self.n_threads,
                watch=partial(progress, label="Targets", total=len(nodes)),
            )
        model = FittedModel(
            channels=self.channels,
            rate=self.rate,
            sfreq=self.data.recording.sfreq,
            depth=depth,
            nodes=nodes,
            unmixed=bool(self.sources.cross_talk.any()),
            filters=self.sources.filters[moving] / scale[:, None],
            patterns=self.sources.patterns[:, moving] * scale,
            table=signals.table,
            targets=fit.targets,
        )
        return self._graph(fit, nodes, part or self.data.recording), model

    def _graph(self, fit: GraphFit, nodes: np.ndarray, part: Recording) -> Graph:
        """Name the nodes, and derive the measures that users see."""
        names, rate = self.channels.node_names, self.rate.sfreq
        matrices = dict(fit.matrices)
        matrices["adjacency"] = discoveries(matrices["pvalue"], self.options["alpha"])
        matrices["delay"] = matrices.pop("lag") / (rate or 1.0)
        ahead = matrices.pop("ahead")
        matrices["flow"] = ahead - ahead.swapaxes(0, 1)
        freqs = None
        if self.bands is not None and any(
            np.ndim(self.options[k]) for k in ("fmin", "fmax")
        ):
            freqs = self.bands.mean(axis=1).tolist()
        elif self.bands is not None:
            matrices = {name: matrix[..., 0] for name, matrix in matrices.items()}
        index = np.arange(len(names))
        fitted = np.isin(index, nodes)
        # A sensor that no source is closest to was fitted, and found to have no edges.
        silent = np.isin(index, self.channels.node_of) & ~np.isin(
            index, self.sources.nodes
        )
        by_name = dict(zip((names[node] for node in nodes), fit.targets, strict=True))
        return Graph(
            names=names,
            bads=[names[i] for i in index[~fitted & ~silent]],
            matrices={
                k: expand(v, fitted, float(k == "pvalue")) for k, v in matrices.items()
            },
            method="KernelGraph",
            settings={k: v for k, v in self.options.items() if k != "n_jobs"},
            n_samples=part.n_samples,
            sfreq=part.sfreq,
            n_epochs=len(part.epochs),
            diagnostics=dict(
                **record(self.data.steps),
                variance_explained={k: v.explained for k, v in by_name.items()},
                whiteness={k: v.whiteness for k, v in by_name.items()},
                unmixed=bool(self.sources.cross_talk.any()),
                silent=[names[i] for i in index[silent]],
                working_sfreq=rate,
                n_rows=fit.n_rows,
                n_lags=self.rate.n_lags,
                reach=rate and self.rate.n_lags / rate,
            ),
            freqs=freqs,
        )
