"""A graph for each window of time."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from mne.utils import warn

from ..core.resources import (
    require_memory,
)
from ..estimators.access import (
    check_measures,
    graph_of,
    open_for,
    part_fitter,
)
from ..estimators.base import BaseGraph
from ..estimators.containers import Graph, stack_times
from ..progress import progress, shown_as
from ..recording.cutting import Windows, as_chunk, plan_windows, usable
from ..recording.recording import Recording
from .common import fresh_estimator


def _with_flat(graph: Graph, part: Recording, whole: Recording) -> Graph:
    """Name as bad what goes flat in a window, which cleaning would hide."""
    flat = set(np.compress(whole.good & ~part.good, part.names))
    return replace(graph, bads=[n for n in graph.names if n in flat or n in graph.bads])


def fit_windows(
    model: BaseGraph, whole: Recording, parts: Sequence[Recording]
) -> Iterator[Graph | None]:
    """Fit each part, giving None for one that cannot be fitted, unless none can."""
    longest = max(part.n_samples for part in parts)
    fitter, errors = part_fitter(model, whole, parts), []

    def attempt(part: Recording | None) -> Graph | None:
        if part is None:
            return None
        try:
            return _with_flat(fitter.fit(part), part, whole)
        except ValueError as error:
            errors.append((part.n_samples, str(error)))
            return None

    any_fitted, checked = False, (usable(part, longest // 2) for part in parts)
    for graph in fitter.map(attempt, checked):
        any_fitted |= graph is not None
        yield graph
    if errors and not any_fitted:
        raise ValueError(f"A whole window cannot be fitted: {max(errors)[1]}")


def _snapshots(
    model: Any, recording: Recording, windows: Windows
) -> Iterator[Graph | None]:
    done = windows.starts[0]
    for start in windows.starts:
        stop = start + windows.size
        model.partial_fit(as_chunk(recording, done, stop))
        done = stop
        # A model that was fed nothing of late would pass its old graph for a new one.
        recent = usable(recording.keep_samples([(start, stop)]), windows.size // 2)
        yield None if recent is None else _with_flat(graph_of(model), recent, recording)


def stack_windows(
    graphs: Sequence[Graph | None], measure: str, times: np.ndarray, window: float
) -> Any:
    """Wrap the graphs, with NaN for a lost window and for a channel lost in one."""
    fitted = [graph for graph in graphs if graph is not None]
    if not fitted:
        raise ValueError(
            "Every window is lost to bad annotations, NaN or flat signals. Check the "
            "annotations, or shorten the window."
        )
    bads = [name for name in fitted[0].bads if all(name in g.bads for g in fitted)]
    filled = []
    for graph in graphs:
        like = graph or replace(fitted[0], bads=fitted[0].names, n_samples=0)
        gap = np.isin(like.names, list(set(like.bads) - set(bads)))
        if gap.any():
            matrices = {key: like.matrix(key) for key in like.matrices}
            for matrix in matrices.values():
                matrix[gap] = matrix[:, gap] = np.nan
            like = replace(like, matrices=matrices, bads=bads)
        filled.append(like)
    con = stack_times(filled, measure, times.tolist())
    lost = times[[graph is None for graph in graphs]]
    con.attrs.update(window=float(window), lost=json.dumps(lost.tolist()))
    return con


@shown_as("Fitting")
def kernel_connectivity_windows(
    inst: Any,
    estimator: BaseGraph | None = None,
    *,
    window: float,
    step: float | None = None,
    measure: str | Sequence[str] = "edges",
    picks: Any = None,
    tmin: float | None = None,
    tmax: float | None = None,
    sfreq: float | None = None,
    names: Sequence[str] | None = None,
    verbose: bool | str | int | None = None,
    **options: Any,
) -> Any:
    """Follow the graph through time.

    Windows slide along continuous data. In epochs, each window pools the same times of
    every epoch. An :class:`OnlineKernelGraph` instead runs once through continuous
    data and is read at the end of each window; its ``memory`` sets what it forgets.

    Parameters
    ----------
    inst : Raw | Epochs | BIDSPath | ndarray | list of ndarray
        The recording. An array needs ``sfreq``. It is not altered.
    estimator : KernelGraph | OnlineKernelGraph | None
        As for :func:`kernel_connectivity`.
    window : float
        The length of a window, in seconds. Only whole windows are used.
    step : float | None
        The seconds from one window to the next. None is half a window.
    measure, picks, tmin, tmax, sfreq, names, verbose
        As for :func:`kernel_connectivity`.
    **options
        Any option of the estimator, in place of its own. With ``freqs``, the
        result is a time-frequency map of each pair.

    Returns
    -------
    TemporalConnectivity | SpectroTemporalConnectivity | list
        Its times are the centres of the windows, or the ends for a running model. A
        window that has lost over half of its samples to bad data, or too many to be
        fitted, holds NaN, and its time is in ``attrs["lost"]`` as JSON.
    """
    model = fresh_estimator(estimator, **options)
    measures = check_measures(model, measure)
    recording = open_for(
        model, inst, picks=picks, tmin=tmin, tmax=tmax, sfreq=sfreq, names=names
    )
    windows = plan_windows(recording, window, step, tmin, tmax)
    recording.require_graph()
    count, n_nodes = len(windows.starts), len(recording.names)
    require_memory(
        8 * count * n_nodes**2 * (9 + 3 * len(measures)),
        f"Keeping {count} graphs of {n_nodes} channels",
        "Raise step, or pick fewer channels.",
    )
    if tracked := recording.continuous and hasattr(model, "partial_fit"):
        fits, times = _snapshots(model, recording, windows), windows.times(recording, 1)
    else:
        fits = fit_windows(model, recording, windows.cut(recording))
        times = windows.times(recording)
    graphs = list(progress(fits, "Windows", count))
    if tracked:  # its last graph tells all that it came to do to the samples
        told = graph_of(model).diagnostics
        graphs = [graph and replace(graph, diagnostics=told) for graph in graphs]
    results = [stack_windows(graphs, name, times, window) for name in measures]
    if n_lost := graphs.count(None):
        warn(
            f"{n_lost} of {count} windows are lost, since they have too few clean "
            "samples. They hold NaN.",
            module="mne_kgti",
        )
    return results[0] if isinstance(measure, str) else results
