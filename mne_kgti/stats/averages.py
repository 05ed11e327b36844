"""Mean and consensus graphs over subjects or epochs."""

import json
from collections.abc import Callable, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ..estimators.containers import CARRIED, Graph, stack_times, stored, to_connectivity
from ..progress import shown_as
from .sample import (
    Sample,
    as_results,
    epochs_by,
    gather,
    holds,
    mean_present,
    trials_of,
    version_of,
)

Summary = Callable[[Sample], np.ndarray]


def _mean_positions(results: Sequence[Any], names: Sequence[str]) -> str:
    """Return the mean position of each node of results in source space, as JSON."""
    points = pd.concat(
        pd.DataFrame(json.loads(con.attrs["positions"]), con.names, dtype=float)
        for con in results
    )
    return points.groupby(level=0).mean().reindex(names).to_json(orient="values")


def _wrap(sample: Sample, summary: Summary, items: Sequence[Any], measure: str) -> Any:
    """Return one graph, of the kind of ``items``, that carries the mean values."""
    like = items[0]
    matrices = {key: mean_present(values, 0) for key, values in sample.values.items()}
    matrices["data"] = summary(sample)
    present = ~np.isnan(matrices["data"]).reshape(*matrices["data"].shape[:2], -1)
    bad = ~present.any(axis=(1, 2))
    for matrix in matrices.values():
        matrix[bad] = matrix[:, bad] = matrix[np.diag_indices(len(bad))] = 0.0

    # A mean keeps the bias of its graphs, so tests need to know what makes it.
    noise = float(sample.noise.mean())
    known: dict[str, Any] = {} if np.isnan(noise) else dict(strength_noise=noise)
    if spread := float(sample.timing.mean()):
        known["steps"] = [dict(step="timing", spread=round(spread, 2))]
    attrs = {key: like.attrs[key] for key in ("window",) if key in like.attrs}
    if all("positions" in con.attrs for con in items):
        attrs["positions"] = _mean_positions(items, sample.names)
        known["located"] = stored(like, "diagnostics").get("located")

    def graph(layer: Any) -> Graph:
        return Graph(
            names=sample.names,
            bads=np.array(sample.names)[bad].tolist(),
            matrices={key: matrix[..., layer] for key, matrix in matrices.items()},
            method=like.method,
            settings=stored(like, "settings"),
            n_samples=round(np.nansum(sample.n_samples)),
            sfreq=like.attrs.get("sfreq"),
            n_epochs=len(sample),
            diagnostics=known,
            freqs=sample.axes["freqs"].tolist() if "freqs" in sample.axes else None,
        )

    if "times" in sample.axes:
        times = sample.axes["times"].tolist()
        con = stack_times([graph(i) for i in range(len(times))], "data", times)
    else:
        con = to_connectivity(graph(slice(None)), "data")
    con.attrs.update(attrs)
    con.attrs.update(measure=measure, n_averaged=len(sample), version=version_of(like))
    return con


def _summarise(
    results: Any, by: str | None, summary: Summary, allowed: Sequence[str]
) -> Any:
    if isinstance(results, Sequence) and results and isinstance(results[0], Mapping):
        labels = dict.fromkeys(label for subject in results for label in subject)
        return {
            label: _summarise(
                [s[label] for s in results if label in s], by, summary, allowed
            )
            for label in labels
        }
    items = as_results(results, "results")
    measures = sorted({con.attrs.get("measure", "edges") for con in items})
    if len(measures) > 1 or measures[0] not in allowed:
        raise ValueError(
            f"The results must all hold the same measure, one of {allowed}, but they "
            f"hold {measures}."
        )
    keys = [key for key in CARRIED if all(holds(con, key) for con in items)]
    sample = gather(items, ["data", *keys])
    if by is None:
        return _wrap(sample, summary, items, measures[0])
    if len(items) > 1 or not items[0].is_epoched:
        raise ValueError(
            "by= needs one result with a graph for each epoch, as "
            "kernel_connectivity(epochs, average=False) gives."
        )
    return {
        key: _wrap(sample.take(epochs), summary, items, measures[0])
        for key, epochs in epochs_by(trials_of(items[0]), by).items()
    }


@shown_as("Averaging")
def average(results: Any, *, by: str | None = None) -> Any:
    """Average graphs over subjects or epochs, leaving out what each one lacks.

    Parameters
    ----------
    results : list of Connectivity | list of dict | EpochConnectivity
        Results of one measure, matched by channel name; or one dict of conditions for
        each subject; or one result with a graph for each epoch. The mean of
        ``"adjacency"`` is the share of graphs that have each edge, and its degree is
        the mean degree.
    by : str | None
        Average the epochs of each ``"event_name"``, or of each value of a column of
        the metadata, separately.

    Returns
    -------
    Connectivity | dict of Connectivity
        A dict for conditions and with ``by``. A channel is bad only if it is bad in
        every graph. ``attrs["n_averaged"]`` counts the graphs.
    """
    return _summarise(
        results,
        by,
        lambda sample: mean_present(sample.values["data"], 0),
        ("edges", "adjacency", "strength", "flow", "floor", "nonlinearity", "delay"),
    )


@shown_as("Averaging")
def consensus(results: Any, share: float = 0.5, *, by: str | None = None) -> Any:
    """Keep the edges that enough of the graphs have.

    Parameters
    ----------
    results : list of Connectivity | list of dict | EpochConnectivity
        As for :func:`average`. They must hold ``"edges"`` or ``"adjacency"``.
    share : float
        The least share of the graphs in which both channels are good, above 0 and up
        to 1.
    by : str | None
        As for :func:`average`.

    Returns
    -------
    Connectivity | dict of Connectivity
        Of the same measure. The value of an edge is its mean where it was found.
    """
    if not isinstance(share, Real) or not 0 < share <= 1:
        raise ValueError(f"share must be above 0 and at most 1, got {share!r}.")

    def agreed(sample: Sample) -> np.ndarray:
        values = sample.values["data"]
        found = mean_present(np.abs(np.sign(values)), 0)
        return mean_present(values, 0) / np.maximum(found, share) * (found >= share)

    return _summarise(results, by, agreed, ("edges", "adjacency"))
