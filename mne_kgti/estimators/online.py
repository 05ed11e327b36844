"""The online estimator: one pass of group zero-attracting kernel LMS."""

from collections.abc import Iterator, Sequence
from dataclasses import fields
from os import PathLike
from typing import Any, Self

import mne
import numpy as np
from mne.utils import warn
from sklearn.utils.validation import check_is_fitted

from ..formats.recordings import read_if_path
from ..progress import shown_as, task
from ..recording.inputs import as_recording
from ..recording.recording import Recording
from .base import BaseGraph
from .checkpoint import read_checkpoint, write_checkpoint
from .containers import Graph
from .online_options import PRESETS, OnlineOptions, find_learner, plain
from .running_model import RunningModel


class OnlineKernelGraph(BaseGraph):
    """Follow a directed, nonlinear graph as the samples arrive.

    The defaults need no tuning, use past samples only and do not depend on units.
    :meth:`from_paper` gives Algorithm 1 of Moscu, Borsoi and Richard (2020) exactly.

    Each option from ``kernel`` to ``n_lags`` is one value, or a list with one for each
    channel. A nested list, as in ``bandwidth=[[0.5, 2]]``, gives every channel several
    kernels at once.

    Parameters
    ----------
    kernel : "gaussian" | "exponential"
        The kernel of a source.
    bandwidth : float
        Its width σ, in standard deviations. With ``algorithm="paper"``, in microvolts
        (fT and fT/cm for MEG) for MNE objects, and in its own units for an array.
    coherence : float
        The bound ξ, between 0 and 1. A sample joins a source's dictionary if none of
        its kernel values exceeds it.
    step_size : float | None
        The share μ of a target's error that each update corrects, between 0 and 1.
        None takes it from ``memory``. With ``algorithm="paper"`` it is the paper's
        step, which is not normalised.
    sparsity : float | None
        The pull η of each source's coefficients towards zero. None takes the norm that
        chance gives to each pair; with ``algorithm="paper"``, 0.
    threshold : float | None
        The least strength τ of an edge into a target. None tests each edge on the data;
        with ``algorithm="paper"`` it takes 0.3 of the largest strength.
    n_lags : int | None
        How many samples L of a source are used. None covers 50 ms, and at least five.
    instantaneous : bool
        Whether the lags begin at 0, and not at 1. The channels are then not
        unmixed, since that would remove all dependence at lag 0.
    memory : float | None
        The seconds in which old evidence fades to 1/e. None takes 6 s, and at least
        1500 samples; with ``algorithm="paper"`` nothing fades.
    algorithm : "whitened" | "paper"
        The first removes drift, mains and the mean response to events, corrects the
        channels' timing, unmixes them, takes out each target's own past, and tests each
        edge. It also gives the measures ``"pvalue"``, ``"floor"`` and ``"flow"``. The
        second does none of that.
    history : int | None
        Keep a snapshot of the strengths every this many samples.
    n_jobs : int | None
        The number of threads. None uses every core. The default algorithm uses one
        for up to 100 channels.

    Attributes
    ----------
    names_ : list of str
        The channels, bad ones included.
    strength_, adjacency_ : ndarray, shape (n_channels, n_channels)
        The strength of each pair, which is the norm ‖α‖ of its coefficients, and the
        edges. Both are [source, target].
    dictionary_sizes_ : ndarray, shape (n_channels,)
        The number of samples (atoms) in each source's dictionary.
    n_samples_seen_ : int
        The number of clean samples so far.
    history_, dictionary_history_, history_samples_ : ndarray
        With ``history``: the strengths, the dictionary sizes and the number of samples
        at each snapshot, which is their first axis.
    state_ : object
        All that was learnt, as :meth:`save` writes it. Its layout may change.
    """

    def __init__(
        self,
        *,
        kernel: Any = "gaussian",
        bandwidth: Any = 1.0,
        coherence: Any = 0.8,
        step_size: Any = None,
        sparsity: Any = None,
        threshold: Any = None,
        n_lags: Any = None,
        instantaneous: bool = False,
        memory: float | None = None,
        algorithm: str = "whitened",
        history: int | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.kernel = kernel
        self.bandwidth = bandwidth
        self.coherence = coherence
        self.step_size = step_size
        self.sparsity = sparsity
        self.threshold = threshold
        self.n_lags = n_lags
        self.instantaneous = instantaneous
        self.memory = memory
        self.algorithm = algorithm
        self.history = history
        self.n_jobs = n_jobs

    @classmethod
    def from_paper(cls, name: str, **overrides: Any) -> Self:
        """Return Algorithm 1 with the settings of one of the paper's experiments.

        Parameters
        ----------
        name : "lorenz" | "ecog" | "eeg"
            The experiment.
        **overrides
            Options in place of the preset's.

        Returns
        -------
        OnlineKernelGraph
            An estimator that has seen no data.
        """
        if not isinstance(name, str) or name not in PRESETS:
            raise ValueError(f"name must be one of {tuple(PRESETS)}, got {name!r}.")
        return cls(**PRESETS[name] | overrides)

    @property
    def _measures(self) -> tuple[str, ...]:  # type: ignore[override]
        return BaseGraph._measures + find_learner(self.algorithm).extra_measures

    def _options(self) -> OnlineOptions:
        return OnlineOptions(
            *(plain(getattr(self, f.name)) for f in fields(OnlineOptions))
        )

    def _fit(self, recording: Recording) -> None:
        recording.require_graph()
        state = RunningModel.start(recording, self._options())
        state.require_enough(recording)
        _learn_with_progress(state, recording)
        if complaint := state.learner.complaint(state.settings, state.feed.n_samples):
            warn(complaint, module="mne_kgti")
        self.state_ = state

    def _resume(self, recording: Recording, named: bool) -> RunningModel:
        """Return a state that can take ``recording``, leaving the model as it is."""
        if "state_" not in vars(self):
            return RunningModel.start(recording, self._options())
        self.state_.check(recording, named)
        return self.state_.fork(self._options())

    @shown_as("Fitting")
    def partial_fit(
        self,
        inst: Any,
        y: None = None,
        *,
        picks: Any = None,
        sfreq: float | None = None,
        names: Sequence[str] | None = None,
        verbose: bool | str | int | None = None,
    ) -> Self:
        """Go on learning from one more chunk. A chunk that fails changes nothing.

        Parameters
        ----------
        inst : Raw | Epochs | ndarray | list of ndarray
            The chunk. ``Raw`` and (channels, times) arrays follow on from the chunk
            before; epochs never do. Give samples that were lost as NaN.
        y : None
            Ignored; present for scikit-learn's pipelines.
        picks : str | array-like | slice | None
            The channels, as in MNE; the same for every chunk.
        sfreq : float | None
            The sampling rate of an array, in hertz. The first chunk's is kept.
        names : list of str | None
            The channel names of an array. The first chunk's are kept.
        verbose : bool | str | int | None
            MNE's log level for this call.

        Returns
        -------
        self
            The estimator.
        """
        inst = read_if_path(inst)
        recording = as_recording(inst, picks=picks, sfreq=sfreq, names=names)
        state = self._resume(recording, names is not None or recording.info is not None)
        _learn_with_progress(state, recording)
        self.state_ = state
        return self

    @shown_as("Predicting")
    def predict(self, inst: Any, *, picks: Any = None) -> np.ndarray | list[np.ndarray]:
        """Predict each sample from the lags that the model uses, without learning.

        Parameters
        ----------
        inst : Raw | Epochs | ndarray | list of ndarray
            Data with the model's channels and rate.
        picks : str | array-like | slice | None
            The channels. None takes the model's from an MNE object.

        Returns
        -------
        ndarray | list of ndarray
            In the shape and units of the data; a list if epochs differ in length. NaN
            for bad channels and bad samples, and where the lags are not all there.
        """
        state, inst = self._fitted(), read_if_path(inst)
        if picks is None and isinstance(inst, mne.io.BaseRaw | mne.BaseEpochs):
            picks = [name for name in state.names if name in inst.ch_names] or None
        padding = None if state.learner.literal else ()
        recording = as_recording(inst, picks=picks, dropouts=padding)
        state.check(recording, recording.info is not None)
        return recording.map_spans(state.predict)

    def save(self, fname: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write a checkpoint, from which :func:`~mne_kgti.read_model` resumes.

        Parameters
        ----------
        fname : path-like
            The file, usually ending in ``.npz``. It is replaced whole or not at all.
        overwrite : bool
            Whether a file of that name may be replaced.
        """
        write_checkpoint(fname, self._fitted().fork(self._options()), overwrite)

    def _fitted(self) -> RunningModel:
        if "state_" not in vars(self):
            check_is_fitted(self)
        return self.state_

    def _graph(self) -> Graph:
        return self._fitted().graph(plain(self.threshold))

    def _snapshots(self, part: str, shape: tuple[int, ...]) -> np.ndarray:
        history = self._fitted().history
        if not (history or self.history):
            raise AttributeError(
                "No history was kept. Set history= to a number of samples, and refit."
            )
        return np.array([getattr(one, part) for one in history]).reshape(-1, *shape)

    @property
    def names_(self) -> list[str]:
        """The channels, bad ones included."""
        return list(self._fitted().names)

    @property
    def strength_(self) -> np.ndarray:
        """The norms ‖α‖, as [source, target]."""
        return self._fitted().strength()

    @property
    def adjacency_(self) -> np.ndarray:
        """The edges, as [source, target]."""
        return self._graph().matrices["adjacency"]

    @property
    def dictionary_sizes_(self) -> np.ndarray:
        """The number of atoms of each source."""
        return self._fitted().sizes()

    @property
    def n_samples_seen_(self) -> int:
        """The number of clean samples so far."""
        return self._fitted().feed.n_samples

    @property
    def history_samples_(self) -> np.ndarray:
        """The number of samples at each snapshot."""
        return self._snapshots("n_samples", ())

    @property
    def history_(self) -> np.ndarray:
        """The strengths at each snapshot."""
        return self._snapshots("strength", (len(self.names_),) * 2)

    @property
    def dictionary_history_(self) -> np.ndarray:
        """The dictionary sizes at each snapshot."""
        return self._snapshots("sizes", (len(self.names_),))


def _learn_with_progress(state: RunningModel, recording: Recording) -> None:
    steps = state.learn(recording)
    with task("Samples", recording.n_samples) as bar:
        for size in steps:
            bar.update(size)


def follow_chunk(
    model: OnlineKernelGraph, recording: Recording, named: bool, every: int
) -> Iterator[Graph]:
    """Learn from a chunk, and yield the graph at each multiple of ``every`` samples."""
    state = model._resume(recording, named)
    for _ in state.learn(recording, [every]):
        if state.feed.n_samples % every == 0:
            model.state_ = state.fork(state.options)
            yield model._graph()
    model.state_ = state


def carry_over(fitted: OnlineKernelGraph, model: OnlineKernelGraph) -> None:
    """Let ``model`` go on from what ``fitted`` has learnt, with its own options."""
    model.state_ = fitted._fitted().fork(model._options())


def read_model(fname: str | PathLike[str]) -> OnlineKernelGraph:
    """Read a checkpoint that :meth:`OnlineKernelGraph.save` wrote.

    Parameters
    ----------
    fname : path-like
        The file. Reading it runs no code from it.

    Returns
    -------
    OnlineKernelGraph
        The model, ready to go on from the sample where it was saved.
    """
    state = read_checkpoint(fname)
    model = OnlineKernelGraph(**vars(state.options))
    model.state_ = state
    return model
