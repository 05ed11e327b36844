"""The steps of a ``KernelGraph`` fit: once for a recording, then for each part."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from mne.utils import logger

from ..core.features import Signals, encode, learn_table, span_times, spread_sample
from ..core.graph import GraphFit, fit_graph, working_memory
from ..core.resampling import resampled_size
from ..core.resources import MANY_CHANNELS, blas_threads, count_threads, require_memory
from ..core.significance import discoveries
from ..core.unmixing import unmix
from ..recording.inputs import with_confounds
from ..recording.recording import Recording
from ..recording.spans import scan
from .channels import assign_roles
from .containers import Graph, expand
from .fitted import FittedModel
from .preparation import clean, load, remove_mains
from .progress import progress
from .settings import check_bands, check_kernels, check_options
from .timing import choose_depth, choose_timing

# No unmixing is exact: a node keeps up to this share of the power of its neighbours.
_CROSS_TALK = 0.1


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
        self.timing = choose_timing(
            recording,
            self.channels,
            options["n_lags"],
            options["max_delay"],
            self.bands,
        )
        self._always_flat = set(np.array(recording.names)[recording.flat].tolist())
        self.n_features = 2 + 2 * len(self.kernels)
        self._refuse_misfit(recording)
        with blas_threads(
            self.n_threads if len(recording.names) > MANY_CHANNELS else 1
        ):
            self.data = load(
                recording, self.channels, self.timing.ratio, self.n_threads
            )
            clean(self.data, len(self.channels.node_of), self.timing.drift_window)
            self._unmix()
        self._explain()

    def _refuse_misfit(self, recording: Recording) -> None:
        """Refuse too few samples or too many, before any is read."""
        ratio, n_lags, n_used = (
            self.timing.ratio,
            self.timing.n_lags,
            len(self.channels.used),
        )
        sizes = np.array([resampled_size(span.size, ratio) for span in recording.spans])
        depth = choose_depth(sizes, self.timing, self.n_features)
        require_memory(
            working_memory(n_used, self.n_features, sizes, n_lags, depth),
            f"A fit of {n_used} channels and {recording.n_samples} samples",
            "Pick fewer channels, or fit a part of the recording with tmin and tmax.",
        )

    def _unmix(self) -> None:
        """Set the filters and patterns between channels and signals, and apply them."""
        channels, data = self.channels, self.data
        mixed, kept = channels.mixed, np.ones(len(channels.used), bool)
        self.filters, self.patterns = np.eye(len(kept)), np.eye(len(kept))
        found = unmix(
            data.x, mixed, data.segments(), channels.n_confounds, channels.surely_mixed
        )
        if found is not None:
            named = mixed[found.sensors]
            kept[mixed] = np.isin(mixed, named)
            self.filters[np.ix_(named, mixed)] = found.filters
            self.patterns[np.ix_(mixed, named)] = found.patterns
            self.filters, self.patterns = self.filters[kept], self.patterns[:, kept]
            data.transform(self.filters)
            data.notes.append(
                f"{len(mixed)} channels were unmixed by ICA into {len(named)} sources, "
                "each named after its closest sensor."
                if found.by_ica
                else f"{len(mixed)} channels were unmixed by symmetric whitening of "
                "their innovations."
            )
            # What all channels shared may have hidden a weaker line.
            remove_mains(data, len(data.x) - channels.n_confounds)
        self.sensors = [channels.names[i] for i in channels.used[kept]]
        cross_talk = np.zeros(len(kept))
        if found is not None:
            cross_talk[mixed] = _CROSS_TALK
            # The average reference gives each of few channels much of the others.
            cross_talk[channels.eeg] = max(_CROSS_TALK, 2.5 / max(len(channels.eeg), 1))
        self.cross_talk = cross_talk[kept]
        self.nodes = channels.node_of[kept[: len(channels.node_of)]]
        if (
            np.linalg.matrix_rank(self.filters[: len(self.nodes)] @ self.patterns, 1e-6)
            < 2
        ):
            raise ValueError(
                "After referencing and unmixing, fewer than two sources are left. Pick "
                "more channels, or pass unmix=False."
            )
        self._refuse_copies()

    def _refuse_copies(self) -> None:
        times = spread_sample(span_times(self.data.spans), 2048, 1)
        sample = self.data.x[: len(self.nodes), times]
        sample /= np.linalg.norm(sample, axis=1, keepdims=True) + 1e-300
        copies = np.argwhere(np.triu(np.abs(sample @ sample.T) > 1 - 1e-10, 1))
        for first, second in self.nodes[copies]:
            if first != second:
                names = self.channels.node_names
                raise ValueError(
                    f"Channels {names[first]!r} and {names[second]!r} are duplicates, "
                    "so an edge cannot be given to either. Mark one as bad, or drop it."
                )

    def _explain(self) -> None:
        channels, notes = self.channels, self.data.notes
        if self.timing.note:
            notes.insert(0, self.timing.note)
        if len(channels.eeg):
            notes.insert(0, "EEG was set to the average reference.")
        if channels.n_confounds:
            names = [channels.names[i] for i in channels.used[-channels.n_confounds :]]
            notes.append(f"Every edge is conditioned on {', '.join(names)}.")
        if self.options["leakage"]:
            notes.append(
                "Edges had to show a lagged asymmetry that mixing cannot make."
            )
        for note in notes:
            logger.info(note)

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

    def fit(self, part: Recording | None = None) -> tuple[Graph, FittedModel]:
        """Fit a part. None fits the whole recording, and uses its signals up."""
        part = part and scan(part)
        x, segments = self._signals(part)
        depth = choose_depth(np.diff(segments).ravel(), self.timing, self.n_features)
        scale = np.sqrt(np.vecdot(x, x) / x.shape[1])
        # A signal that stands still in this part takes no part in it.
        moving = scale > 0
        if part is not None:
            moving = scale > 1e-9 * np.abs(self.data.x[:, ::64]).max(axis=1)
            flat = {
                name for name, still in zip(part.names, part.flat, strict=True) if still
            }
            moving &= [name not in flat - self._always_flat for name in self.sensors]
        nodes = self.nodes[moving[: len(self.nodes)]]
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
                n_lags=self.timing.n_lags,
                depth=depth,
                cross_talk=self.cross_talk[moving][: len(nodes)],
                leakage=self.options["leakage"],
                bands=None if self.bands is None else self.bands / self.timing.sfreq,
                redundancy=self.data.redundancy,
                n_threads=self.n_threads,
                watch=partial(progress, label="Targets", total=len(nodes)),
            )
        model = FittedModel(
            channels=self.channels,
            timing=self.timing,
            sfreq=self.data.recording.sfreq,
            depth=depth,
            nodes=nodes,
            unmixed=bool(self.cross_talk.any()),
            filters=self.filters[moving] / scale[:, None],
            patterns=self.patterns[:, moving] * scale,
            table=signals.table,
            targets=fit.targets,
        )
        return self._graph(fit, nodes, part or self.data.recording), model

    def _graph(self, fit: GraphFit, nodes: np.ndarray, part: Recording) -> Graph:
        """Name the nodes, and derive the measures that users see."""
        names, rate = self.channels.node_names, self.timing.sfreq
        matrices = dict(fit.matrices)
        matrices["adjacency"] = discoveries(matrices["pvalue"], self.options["alpha"])
        matrices["delay"] = matrices.pop("lag") / (rate or 1.0)
        ahead = matrices.pop("ahead")
        matrices["flow"] = ahead - ahead.swapaxes(0, 1)
        several = self.bands is not None and any(
            np.ndim(self.options[k]) for k in ("fmin", "fmax")
        )
        if self.bands is not None and not several:
            matrices = {name: matrix[..., 0] for name, matrix in matrices.items()}
        index = np.arange(len(names))
        fitted = np.isin(index, nodes)
        # A sensor that no source is closest to was fitted, and found to have no edges.
        silent = np.isin(index, self.channels.node_of) & ~np.isin(index, self.nodes)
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
                cleaning=self.data.notes,
                variance_explained={k: v.explained for k, v in by_name.items()},
                whiteness={k: v.whiteness for k, v in by_name.items()},
                unmixed=bool(self.cross_talk.any()),
                silent=[names[i] for i in index[silent]],
                working_sfreq=rate,
                n_rows=fit.n_rows,
                n_lags=self.timing.n_lags,
                reach=rate and self.timing.n_lags / rate,
            ),
            freqs=self.bands.mean(axis=1).tolist()
            if several and self.bands is not None
            else None,
        )
