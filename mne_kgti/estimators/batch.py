"""The batch estimator: exact least squares, with a test for each edge."""

from collections.abc import Mapping, Sequence
from typing import Any

import mne
import numpy as np
from sklearn.utils.validation import check_is_fitted

from ..core.resources import MANY_CHANNELS, count_threads
from ..formats.recordings import read_if_path
from ..progress import shown_as
from ..recording.inputs import as_recording
from ..recording.recording import BLOCK_VALUES, Recording
from .base import BaseGraph, PartFitter
from .channels import INTRACRANIAL_TYPES, SCALP_TYPES
from .containers import Graph
from .fitted import Edge
from .options import check_options
from .pipeline import Pipeline


class KernelGraph(BaseGraph):
    """A directed, nonlinear graph with a test for each edge, and nothing to tune.

    There is an edge from a source to a target when the source's past helps to predict
    the target, given the past of the target and of the other channels, in a way that
    instantaneous mixing cannot explain.

    Parameters
    ----------
    kernel : str | list of str
        ``"gaussian"`` or ``"exponential"``.
    bandwidth : float | list of float
        The kernel's σ, in standard deviations of each channel.
    coherence : float | list of float
        The dictionary's bound ξ, between 0 and 1. Lists for these three options use
        several kernels at once.
    n_lags : int | None
        The reach, which is the longest delay to look for, in samples. The data are
        then not resampled.
    max_delay : float | None
        The reach in seconds. With neither, it is 50 ms and at least five samples.
    alpha : float
        The false discovery rate among the edges.
    leakage : bool
        Whether an edge must exceed its floor, the strength that imperfect measurement
        could make, and show an asymmetry in time that mixing cannot make. False gives
        the plain conditional test.
    unmix : bool | "auto"
        Whether each node is its channel less what that shares with the others at lag
        0, with EEG made free of its reference. ``"auto"`` does so for all data. True
        also takes an array for sensors, and so leaves out its stuck stretches.
    fmin, fmax : float | list of float | None
        The band of interest, in hertz. Lists give several bands. Do not band-pass the
        data first.
    freqs : array-like of float | None
        Frequencies in hertz at which to give every measure, in place of bands.
    confounds : str | list of str | None
        Channels, such as EOG or ECG, that are conditioned on but are not nodes.
    groups : dict | None
        Node names, each with a list of the channels that form that node.
    keep : str | list of str | None
        What not to clean: any of ``"timing"``, ``"mains"``, ``"glitches"``,
        ``"drift"``, ``"evoked"`` and ``"heart"``, or ``"all"``.
    n_jobs : int | None
        The threads to use; None takes all cores. The result does not depend on it.

    Attributes
    ----------
    names_ : list of str
        The nodes.
    strength_ : ndarray, shape (n_nodes, n_nodes)
        [source, target]: the log ratio of the target's residual variance without and
        with the source, less what chance gives. Bands and ``freqs`` add a last axis.
    floor_ : ndarray, shape (n_nodes, n_nodes)
        The strength that imperfect measurement could make at each pair.
    pvalue_ : ndarray, shape (n_nodes, n_nodes)
        The p-values, before correction.
    adjacency_ : ndarray of bool, shape (n_nodes, n_nodes)
        The edges.
    patterns_ : ndarray, shape (n_nodes, n_nodes) | None
        How each unmixed node (column) appears on the sensors (rows), in the data's
        units. None without unmixing, or with ``groups``.

    See Also
    --------
    OnlineKernelGraph : The same model for streams, and the paper's algorithm.
    """

    _measures = (
        *BaseGraph._measures,
        "pvalue",
        "floor",
        "nonlinearity",
        "delay",
        "flow",
    )

    def __init__(
        self,
        *,
        kernel: str | Sequence[str] = "gaussian",
        bandwidth: float | Sequence[float] = 1.0,
        coherence: float | Sequence[float] = 0.8,
        n_lags: int | None = None,
        max_delay: float | None = None,
        alpha: float = 0.05,
        leakage: bool = True,
        unmix: bool | str = "auto",
        fmin: float | Sequence[float] | None = None,
        fmax: float | Sequence[float] | None = None,
        freqs: Sequence[float] | np.ndarray | None = None,
        confounds: Any = None,
        groups: Mapping[str, Sequence[str]] | None = None,
        keep: str | Sequence[str] | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.kernel = kernel
        self.bandwidth = bandwidth
        self.coherence = coherence
        self.n_lags = n_lags
        self.max_delay = max_delay
        self.alpha = alpha
        self.leakage = leakage
        self.unmix = unmix
        self.fmin = fmin
        self.fmax = fmax
        self.freqs = freqs
        self.confounds = confounds
        self.groups = groups
        self.keep = keep
        self.n_jobs = n_jobs

    def _open(self, inst: Any, **selection: Any) -> Recording:
        sensors = SCALP_TYPES + INTRACRANIAL_TYPES + ("misc",) * (self.unmix is True)
        return as_recording(read_if_path(inst), **selection, dropouts=sensors)

    def _fit(self, recording: Recording) -> None:
        pipeline = Pipeline(
            recording, check_options(self.get_params(), recording.sfreq)
        )
        self._result, self._model = pipeline.fit()
        self.names_ = list(self._result.names)
        self.strength_, self.floor_, self.pvalue_, self.adjacency_ = (
            self._result.matrices[name].copy()
            for name in ("strength", "floor", "pvalue", "adjacency")
        )
        self.patterns_: np.ndarray | None = None
        if self.unmix and not self.groups:
            self.patterns_ = self._model.sensor_patterns()

    def _graph(self) -> Graph:
        return self._result

    def _at_once(self, whole: Recording, parts: Sequence[Recording]) -> int:
        """Return how many parts to fit at a time.

        Whole fits share the cores better than the steps of one do, where memory allows.
        """
        n_channels = len(whole.names)
        longest = max((part.n_samples for part in parts), default=0)
        small = n_channels <= MANY_CHANNELS and n_channels * longest <= BLOCK_VALUES
        return max(1, min(count_threads(self.n_jobs), len(parts))) if small else 1

    def _part_fitter(self, whole: Recording, parts: Sequence[Recording]) -> PartFitter:
        pipeline = Pipeline(whole, check_options(self.get_params(), whole.sfreq))
        pipeline.clean()
        at_once = self._at_once(whole, parts)
        return PartFitter(lambda part: pipeline.fit(part, at_once)[0], at_once)

    @shown_as("Predicting")
    def predict(self, inst: Any, *, picks: Any = None) -> np.ndarray | list[np.ndarray]:
        """Predict each sample from those before it, one step ahead at the working rate.

        Parameters
        ----------
        inst : Raw | Epochs | BIDSPath | ndarray | list of ndarray
            Data with the model's channels and rate. Only each segment's mean is taken
            out and put back; mains and evoked responses stay.
        picks : str | array-like | slice | None
            The channels. None takes the model's from an MNE object.

        Returns
        -------
        ndarray | list of ndarray
            In the shape and units of the data; a list if epochs differ in length. NaN
            for bad channels, confounds and bad samples, and where the lags are not all
            there.
        """
        check_is_fitted(self)
        inst = read_if_path(inst)
        names, sfreq = self._model.channels.names, self._model.sfreq
        is_mne = isinstance(inst, mne.io.BaseRaw | mne.BaseEpochs)
        recording = as_recording(
            inst, picks=list(names) if picks is None and is_mne else picks, dropouts=()
        )
        if len(recording.names) != len(names) or (is_mne and recording.names != names):
            raise ValueError(
                f"The model was fitted on {len(names)} channels, from {names[0]!r} to "
                f"{names[-1]!r}. Pass those, in that order; got {len(recording.names)}."
            )
        if sfreq and recording.sfreq not in (None, sfreq):
            raise ValueError(
                f"The model was fitted at {sfreq:g} Hz and these data are at "
                f"{recording.sfreq:g} Hz. Resample them first."
            )
        return recording.map_spans(self._model.predict)

    def get_edge(self, source: str | int, target: str | int) -> Edge:
        """Return what one node does to another, and why that is or is not an edge.

        Parameters
        ----------
        source, target : str | int
            The nodes, by name or index.

        Returns
        -------
        Edge
            A named tuple of ``values`` and ``response`` (φ at the edge's delay, in
            standard deviations), ``lags``, ``profile`` and the ``unit`` of the lags.
            Its attribute ``why`` says in words how the pair was decided.
        """
        check_is_fitted(self)
        index = {key: i for i, name in enumerate(self.names_) for key in (i, name)}
        if source not in index or target not in index:
            raise ValueError(
                f"source and target must be in names_, got {source!r} and {target!r}."
            )
        return self._model.edge(index[source], index[target])
