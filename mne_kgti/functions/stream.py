"""Follow a graph live, and stop once it has settled."""

from collections.abc import Generator, Sequence
from contextlib import closing
from numbers import Real
from typing import Any, Self

import mne
import numpy as np
from mne.utils import logger

from ..core.online.settling import Settling
from ..estimators.access import check_measures
from ..estimators.containers import Graph, to_connectivity
from ..estimators.online import OnlineKernelGraph, carry_over, follow_chunk
from ..estimators.online_options import default_memory
from ..formats.recordings import read_if_path
from ..progress import task
from ..recording.stream import Chunks, LiveChunks, is_live
from .common import fresh_estimator


def fresh_online(estimator: Any, **options: Any) -> Any:
    """Return an unfitted copy of an online estimator, with ``options`` applied."""
    if not isinstance(estimator, OnlineKernelGraph | None):
        raise TypeError(
            "estimator must be OnlineKernelGraph(...) or None, got "
            f"{type(estimator).__name__}."
        )
    return fresh_estimator(estimator or OnlineKernelGraph(), **options)


class GraphStream:
    """An iterator of graphs; see :func:`~mne_kgti.kernel_connectivity_stream`.

    Attributes
    ----------
    model : OnlineKernelGraph
        The running model, as of the latest graph at least. ``save`` checkpoints it.
    stop_reason : str | None
        Why the stream ended, once it has.
    """

    def __init__(
        self,
        source: Chunks | LiveChunks,
        model: OnlineKernelGraph,
        measure: str | Sequence[str],
        every: float,
        until_stable: bool,
        named: bool,
        verbose: bool | str | int | None,
    ) -> None:
        self.model = model
        self.stop_reason: str | None = None
        self._source, self._measure, self._verbose = source, measure, verbose
        self._graphs = self._follow(every, until_stable, named)

    def __iter__(self) -> Self:
        """Return the stream itself."""
        return self

    def __next__(self) -> Any:
        """Wait for the next graph."""
        with mne.use_log_level(self._verbose), task("The next graph"):
            return next(self._graphs)

    def close(self) -> None:
        """End the stream, and let go of its source."""
        self._graphs.close()
        self._source.close()

    def _results(self, graph: Graph) -> list[Any]:
        state, measure = self.model.state_, self._measure
        names = [measure] if isinstance(measure, str) else measure
        results = [to_connectivity(graph, str(name)) for name in names]
        for con in results:
            con.attrs.update(time=state.feed.clock / (state.sfreq or 1), stable=0)
        return results

    def _shaped(self, results: list[Any]) -> Any:
        return results[0] if isinstance(self._measure, str) else results

    def _stop(self, results: list[Any], reason: str, stable: bool) -> None:
        self.stop_reason = reason
        logger.info(reason)
        for con in results:
            con.attrs.update(stop_reason=reason, stable=int(stable))

    def _follow(
        self, every: float, until_stable: bool, named: bool
    ) -> Generator[Any, None, None]:
        model, settling, shown = self.model, None, 0
        results: list[Any] = []
        with closing(self._source):
            for chunk in self._source:
                resumed = model.state_.sfreq if hasattr(model, "state_") else None
                sfreq = resumed or chunk.require_sfreq("every")
                stride = max(1, round(every * sfreq))
                has_names = named or chunk.info is not None
                for graph in follow_chunk(model, chunk, has_names, stride):
                    results, shown = self._results(graph), graph.n_samples
                    edges = graph.matrices["adjacency"]
                    memory = model.state_.settings.memory
                    span = memory if memory < np.inf else default_memory(sfreq)
                    settling = settling or Settling(span)
                    if until_stable and (how := settling.add(shown, edges)):
                        time = results[0].attrs["time"]
                        reason = f"The graph is stable after {time:g} s: {how}."
                        self._stop(results, reason, stable=True)
                        yield self._shaped(results)
                        return
                    yield self._shaped(results)
        if not getattr(model, "n_samples_seen_", 0):
            raise ValueError(
                f"{self._source.ending} It gave no clean samples: it is empty, or all "
                "of it is NaN or annotated as bad."
            )
        reason = self._source.ending + " The graph had not settled." * until_stable
        last = results
        if model.n_samples_seen_ > shown:
            last = self._results(model.state_.graph(model.state_.options.threshold))
        self._stop(last, reason, stable=False)
        if last is not results:
            yield self._shaped(last)


def kernel_connectivity_stream(
    inst: Any,
    estimator: OnlineKernelGraph | None = None,
    *,
    measure: str | Sequence[str] = "edges",
    picks: Any = None,
    every: float = 1.0,
    until_stable: bool = False,
    resume: bool = False,
    timeout: float = 5.0,
    sfreq: float | None = None,
    names: Sequence[str] | None = None,
    verbose: bool | str | int | None = None,
    **options: Any,
) -> GraphStream:
    """Follow the graph of a signal as its samples arrive.

    Parameters
    ----------
    inst : StreamLSL | str | Raw | Epochs | ndarray | iterable
        A connected mne-lsl stream or the name of one; a recording or its file, replayed
        as fast as it can be read; or any iterable of chunks. ``Raw`` and (channels,
        times) chunks follow on from each other: give samples that were lost as NaN.
    estimator : OnlineKernelGraph | None
        The settings. None is ``OnlineKernelGraph()``. It is not altered.
    measure : str | list of str
        ``"edges"``, ``"adjacency"`` or ``"strength"``; unless it is the paper's
        algorithm, also ``"pvalue"``, ``"floor"`` or ``"flow"``. A list gives lists.
    picks : str | array-like | slice | None
        The channels, as in MNE. None takes all data channels.
    every : float
        The seconds of clean signal between graphs. A last one covers any remainder.
    until_stable : bool
        Whether to end once nine in ten edges have stayed the same for ``memory``
        seconds. A graph with no edges must stay empty for ten times as long.
    resume : bool
        Whether to go on from what ``estimator`` has learnt, and not start afresh.
    timeout : float
        The seconds without samples after which an LSL source counts as lost.
    sfreq : float | None
        The sampling rate of arrays, in hertz.
    names : list of str | None
        The channel names of arrays.
    verbose : bool | str | int | None
        MNE's log level while the stream runs.
    **options
        Any option of the estimator, such as ``memory``, in place of its own.

    Returns
    -------
    GraphStream
        An iterator of ``Connectivity``, with the running ``model``. Each result has
        ``attrs["time"]`` in seconds. The last has ``attrs["stop_reason"]``, and
        ``attrs["stable"]`` is 1 if it ended the stream by settling.
    """
    for name, value in dict(every=every, timeout=timeout).items():
        if not (isinstance(value, Real) and 0 < value < np.inf):
            raise ValueError(
                f"{name} must be a positive number of seconds, got {value!r}."
            )
    model = fresh_online(estimator, **options)
    check_measures(model, measure)
    if resume:
        if estimator is None:
            raise ValueError(
                "resume=True needs a fitted estimator, as from read_model()."
            )
        carry_over(estimator, model)
    source: Chunks | LiveChunks
    if is_live(inst):
        if sfreq is not None or names is not None:
            raise ValueError(
                "sfreq and names are for arrays. A stream carries its own."
            )
        if resume:  # what was streamed since the checkpoint is lost
            model.state_.feed.age = 0
        source = LiveChunks(inst, picks, timeout)
    else:
        source = Chunks(read_if_path(inst), picks, sfreq, names)
    named = names is not None
    return GraphStream(source, model, measure, every, until_stable, named, verbose)
