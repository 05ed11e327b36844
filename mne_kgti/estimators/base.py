"""What the two estimators share."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from typing import Any, ClassVar, NamedTuple, Self, TypeVar

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.utils.validation import check_is_fitted

from ..core.resources import blas_threads, thread_map
from ..formats.recordings import read_if_path
from ..progress import shown_as
from ..recording.inputs import as_recording
from ..recording.recording import Recording
from .containers import Graph, to_connectivity

REACH_SECONDS, REACH_SAMPLES = 0.05, 5  # the default reach is the longer of these

Item = TypeVar("Item")


class PartFitter(NamedTuple):
    """A function that fits one part of a recording, and how many may run at a time."""

    fit: Callable[[Recording], Graph]
    at_once: int = 1

    def map(
        self, function: Callable[[Any], Item], parts: Iterable[Any]
    ) -> Iterator[Item]:
        """Go through the parts in order, with a function that calls ``fit``."""
        with blas_threads(1) if self.at_once > 1 else nullcontext():
            yield from thread_map(function, parts, self.at_once)


class BaseGraph(BaseEstimator):
    """An estimator of a directed graph. Subclasses give ``_fit`` and ``_graph``."""

    _measures: ClassVar[tuple[str, ...]] = ("edges", "adjacency", "strength")

    def _open(self, inst: Any, **selection: Any) -> Recording:
        """Unpack an input, and leave out what this estimator cannot use."""
        return as_recording(read_if_path(inst), **selection)

    def _fit(self, recording: Recording) -> None:
        raise NotImplementedError

    def _graph(self) -> Graph:
        raise NotImplementedError

    def _part_fitter(self, whole: Recording, parts: Sequence[Recording]) -> PartFitter:
        """Do what the parts of a recording share, and return what fits one alone."""
        return PartFitter(lambda part: clone(self).fit(part)._graph())

    def _fit_parts(
        self, whole: Recording, parts: Sequence[Recording]
    ) -> Iterator[Graph]:
        """Fit each part of one recording alone, leaving this estimator as it is."""
        fitter = self._part_fitter(whole, parts)
        return fitter.map(fitter.fit, parts)

    def _check_measures(self, measure: str | Sequence[str]) -> list[str]:
        """Return ``measure`` as a list, refusing what this estimator cannot give."""
        measures = (
            list(measure)
            if isinstance(measure, list | tuple | np.ndarray)
            else [measure]
        )
        if not measures or any(name not in self._measures for name in measures):
            raise ValueError(
                f"measure must be one or more of {self._measures} for "
                f"{type(self).__name__}, got {measure!r}."
            )
        return [str(name) for name in measures]

    @shown_as("Fitting")
    def fit(
        self,
        inst: Any,
        y: None = None,
        *,
        picks: Any = None,
        tmin: float | None = None,
        tmax: float | None = None,
        sfreq: float | None = None,
        names: Sequence[str] | None = None,
        verbose: bool | str | int | None = None,
    ) -> Self:
        """Fit the graph afresh.

        Parameters
        ----------
        inst : Raw | Epochs | BIDSPath | ndarray | list of ndarray
            The recording. Arrays are (channels, times) or (epochs, channels, times).
        y : None
            Ignored; present for scikit-learn's pipelines.
        picks : str | array-like | slice | None
            The channels, as in MNE. None takes all data channels.
        tmin, tmax : float | None
            The first and last time to use, in seconds.
        sfreq : float | None
            The sampling rate of an array, in hertz.
        names : list of str | None
            The channel names of an array.
        verbose : bool | str | int | None
            MNE's log level for this call.

        Returns
        -------
        self
            The fitted estimator.
        """
        recording = self._open(
            inst, picks=picks, tmin=tmin, tmax=tmax, sfreq=sfreq, names=names
        )
        self._fit(recording)
        return self

    def get_connectivity(self, measure: str | Sequence[str] = "edges") -> Any:
        """Return the fitted graph as an mne-connectivity result.

        Parameters
        ----------
        measure : str | list of str
            What the [source, target] matrix holds; see
            :func:`~mne_kgti.kernel_connectivity`.

        Returns
        -------
        Connectivity | list of Connectivity
            A list if ``measure`` is a list.
        """
        measures = self._check_measures(measure)
        check_is_fitted(self)
        graph = self._graph()
        results = [to_connectivity(graph, name) for name in measures]
        return results[0] if isinstance(measure, str) else results
