"""One graph for each condition of a recording."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any

from ..estimators.access import check_measures, fit_parts, graph_of, open_for
from ..estimators.base import BaseGraph
from ..estimators.containers import Graph, to_connectivity
from ..formats.recordings import read_if_path
from ..progress import progress, shown_as
from ..recording.conditions import split_conditions
from ..recording.cutting import keep_clean
from ..recording.recording import Recording
from .common import fresh_estimator


def _first_samples(
    parts: Mapping[str, Recording], n_samples: int
) -> dict[str, Recording]:
    if not isinstance(n_samples, Integral) or n_samples < 1:
        raise ValueError(
            f"n_samples must be a whole number above 0, got {n_samples!r}."
        )
    for label, part in parts.items():
        if part.n_samples < n_samples:
            raise ValueError(
                f"n_samples={n_samples} exceeds the {part.n_samples} clean samples "
                f"of {label!r}. Lower it, or leave that condition out."
            )
    return {label: keep_clean(part, 0, n_samples) for label, part in parts.items()}


def _in_turn(model: Any, parts: Sequence[Recording]) -> Iterator[Graph]:
    for part in parts:
        # As epochs, so that no lag joins the end of one task to the start of the next.
        yield graph_of(model.partial_fit(replace(part, continuous=False)))


@shown_as("Fitting")
def kernel_connectivity_conditions(
    inst: Any,
    estimator: BaseGraph | None = None,
    *,
    measure: str | Sequence[str] = "edges",
    picks: Any = None,
    conditions: str | Sequence[str] | Mapping[str, Any] | None = None,
    n_samples: int | None = None,
    running: bool = False,
    tmin: float | None = None,
    tmax: float | None = None,
    sfreq: float | None = None,
    names: Sequence[str] | None = None,
    verbose: bool | str | int | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Infer one graph for each condition, with nodes that mean the same in all.

    Parameters
    ----------
    inst : Raw | Epochs | BIDSPath | ndarray | list of ndarray
        The recording. It is not altered.
    estimator, measure, picks
        As for :func:`kernel_connectivity`.
    conditions : str | list of str | dict | None
        For ``Epochs``: event names, MNE's ``/`` tags, or queries of the metadata such
        as ``"rt > 0.4"``. For ``Raw``: descriptions or tags of annotations that have a
        duration. A dict gives each condition a label, and pools a list of these; for
        epochs, arrays included, it may also hold indices or a mask. None takes every
        event name, or every annotation that has a duration and is not bad.
    n_samples : int | None
        Use only the first so many clean samples of each condition.
    running : bool
        True is the paper's protocol: one :class:`OnlineKernelGraph` takes the
        conditions in turn and is read after each, so a graph keeps a trace of the
        conditions before it. False fits each condition afresh.
    tmin, tmax, sfreq, names, verbose
        As for :func:`kernel_connectivity`.
    **options
        Any option of the estimator, in place of its own.

    Returns
    -------
    dict
        A ``Connectivity`` for each condition, or a list if ``measure`` is a list.
    """
    model = fresh_estimator(estimator, **options)
    measures = check_measures(model, measure)
    if running and not hasattr(model, "partial_fit"):
        raise ValueError(
            "running=True needs a model that runs on, such as "
            'estimator=OnlineKernelGraph.from_paper("eeg").'
        )
    inst = read_if_path(inst)
    recording = open_for(
        model, inst, picks=picks, tmin=tmin, tmax=tmax, sfreq=sfreq, names=names
    )
    recording.require_graph()
    parts = split_conditions(inst, recording, conditions)
    if n_samples is not None:
        parts = _first_samples(parts, n_samples)
    pieces = list(parts.values())
    graphs = (
        _in_turn(model, pieces)
        if running
        else fit_parts(model, replace(recording, conditions=tuple(pieces)), pieces)
    )
    found = {}
    for label, part in progress(parts.items(), "Conditions"):
        try:
            graph = next(graphs)
        except ValueError as error:
            raise ValueError(f"In the condition {label!r}: {error}") from error
        results = [to_connectivity(graph, name, part) for name in measures]
        found[label] = results[0] if isinstance(measure, str) else results
    return found
