"""The one place that builds mne-connectivity containers, and reads them back."""

import json
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import mne_connectivity as mc
import numpy as np
import pandas as pd

from .. import __version__
from ..recording.recording import Recording

# What a result carries beside its measure, for comparisons without a threshold.
CARRIED = ("strength", "asymmetry", "floor", "mixing")
FIRST_VERSION = "0.1.0"  # its results do not name their version


@dataclass(frozen=True, eq=False)
class Graph:
    """What an estimator found, before a measure is chosen.

    Attributes
    ----------
    names, bads : sequence of str
        Every node, and those that took no part in the fit.
    matrices : dict of ndarray
        [source, target] over every node, with a last axis of bands if ``freqs`` is
        set. It holds ``"strength"`` and ``"adjacency"`` at least.
    method : str
        The estimator's class name.
    settings, diagnostics : dict
        The options, and what the fit cleaned, guarded against and checked.
    attrs : dict
        Further attributes for the result, as text or numbers.
    """

    names: Sequence[str]
    bads: Sequence[str]
    matrices: dict[str, np.ndarray]
    method: str
    settings: dict[str, Any]
    n_samples: int
    sfreq: float | None
    n_epochs: int = 1
    diagnostics: dict[str, Any] = field(default_factory=dict)
    freqs: Sequence[float] | None = None
    attrs: dict[str, Any] = field(default_factory=dict)

    def matrix(self, measure: str) -> np.ndarray:
        """Return one measure as a new array of floats."""
        if measure == "edges":
            return np.where(self.matrices["adjacency"], self.matrices["strength"], 0.0)
        return np.array(self.matrices[measure], dtype=float)


def expand(matrix: np.ndarray, good: np.ndarray, fill: float = 0.0) -> np.ndarray:
    """Give the channels that took no part their rows and columns back."""
    if good.all():
        return matrix.copy()
    whole = np.full((len(good), len(good), *matrix.shape[2:]), fill, dtype=matrix.dtype)
    whole[np.ix_(good, good)] = matrix
    return whole


def _plain(item: Any) -> Any:
    return item.tolist() if isinstance(item, np.ndarray | np.generic) else str(item)


def _to_json(value: Any) -> str:
    return json.dumps(value, default=_plain)


def median_unexplained(diagnostics: dict[str, Any]) -> float:
    """Return the share of the median node's variance that a fit left, or NaN."""
    explained = list(diagnostics.get("variance_explained", {}).values()) or [np.nan]
    return max(1 - float(np.median(explained)), 1e-16)


def _attributes(graphs: Sequence[Graph], measure: str) -> dict[str, Any]:
    first = graphs[0]
    bads = {name for graph in graphs for name in graph.bads}
    diagnostics = first.diagnostics
    if len(graphs) > 1 and "variance_explained" in diagnostics:
        each = [median_unexplained(graph.diagnostics) for graph in graphs]
        diagnostics = diagnostics | dict(unexplained=each)
    return dict(
        n_nodes=len(first.names),
        names=list(first.names),
        method=first.method,
        n_epochs_used=sum(graph.n_epochs for graph in graphs),
        measure=measure,
        version=__version__,
        bads=_to_json([name for name in first.names if name in bads]),
        # rename_nodes() knows nothing of bads, which these names keep pointing at.
        fitted_names=_to_json(list(first.names)),
        settings=_to_json(first.settings),
        diagnostics=_to_json(diagnostics),
        n_samples=sum(int(graph.n_samples) for graph in graphs),
        sfreq=first.sfreq,
        **first.attrs,
    )


def _raveled(graph: Graph, measure: str) -> np.ndarray:
    matrix = graph.matrix(measure)
    return matrix.reshape(-1, *matrix.shape[2:])


def _with_events(recording: Recording | None, epochs: list[int]) -> dict[str, Any]:
    """Return the events and metadata of some epochs, as container arguments."""
    if recording is None or recording.events is None or recording.event_id is None:
        return {}
    events = recording.events[epochs]
    event_id = {k: int(v) for k, v in recording.event_id.items() if v in events[:, 2]}
    metadata = recording.metadata
    if metadata is not None:
        metadata = metadata.iloc[epochs].reset_index(drop=True)
    if len(events) > 1:
        return dict(events=events, event_id=event_id, metadata=metadata)
    # mne-connectivity saves a single event but cannot read it back.
    metadata = pd.DataFrame(index=[0]) if metadata is None else metadata
    sample, _, code = events[0]
    name = next(iter(event_id))
    return dict(
        metadata=metadata.assign(event_name=name, event_sample=sample, event_id=code)
    )


def _carry(con: Any, known: Container[str], values: Callable[[str], np.ndarray]) -> Any:
    # Set afterwards, since the constructor would turn each array into a list.
    con.attrs.update({key: values(key).ravel() for key in CARRIED if key in known})
    return con


@lru_cache(maxsize=2)
def _blank(n_nodes: int) -> mc.Connectivity:
    return mc.Connectivity(np.zeros(n_nodes**2), n_nodes=n_nodes)


def _connectivity(data: np.ndarray, options: dict[str, Any]) -> mc.Connectivity:
    """Fill a copy of a blank result: the constructor names every pair, and is slow."""
    if "events" in options or "metadata" in options:
        return mc.Connectivity(data, **options)
    con = _blank(options["n_nodes"]).copy()
    con.xarray.values = data
    con.attrs.update(options)
    con.attrs["node_names"] = con.attrs.pop("names")
    return con


def to_connectivity(
    graph: Graph, measure: str, recording: Recording | None = None
) -> mc.Connectivity | mc.SpectralConnectivity:
    """Wrap one graph. Given the recording, a one-epoch result keeps its event."""
    options = _attributes([graph], measure)
    if recording is not None and len(recording.epochs) == 1:
        options |= _with_events(recording, recording.epochs)
    if graph.freqs is None:
        con = _connectivity(_raveled(graph, measure), options)
    else:
        con = mc.SpectralConnectivity(
            _raveled(graph, measure), freqs=list(graph.freqs), **options
        )
    return _carry(con, graph.matrices, graph.matrix)


def stack_epochs(
    graphs: Sequence[Graph], measure: str, recording: Recording
) -> mc.EpochConnectivity | mc.EpochSpectralConnectivity:
    """Wrap one graph for each of ``recording.epochs``."""
    data = np.stack([_raveled(graph, measure) for graph in graphs])
    options = _attributes(graphs, measure) | _with_events(recording, recording.epochs)
    if graphs[0].freqs is None:
        con = mc.EpochConnectivity(data, **options)
    else:
        con = mc.EpochSpectralConnectivity(data, freqs=list(graphs[0].freqs), **options)
    return _carry(
        con, graphs[0].matrices, lambda key: np.stack([g.matrix(key) for g in graphs])
    )


def stack_times(
    graphs: Sequence[Graph], measure: str, times: Sequence[float]
) -> mc.TemporalConnectivity | mc.SpectroTemporalConnectivity:
    """Wrap one graph for each of ``times``."""
    data = np.stack([_raveled(graph, measure) for graph in graphs], axis=-1)
    options = _attributes(graphs, measure) | dict(times=[float(t) for t in times])
    options["n_epochs_used"] = max(graph.n_epochs for graph in graphs)
    if graphs[0].freqs is None:
        con = mc.TemporalConnectivity(data, **options)
    else:
        con = mc.SpectroTemporalConnectivity(
            data, freqs=list(graphs[0].freqs), **options
        )
    return _carry(
        con,
        graphs[0].matrices,
        lambda key: np.stack([g.matrix(key) for g in graphs], axis=-1),
    )


def stored(con: Any, key: str) -> dict[str, Any]:
    """Return a result's ``"settings"`` or ``"diagnostics"``; empty if it has none."""
    return json.loads(getattr(con, "attrs", {}).get(key, "{}"))


def good_nodes(con: Any) -> np.ndarray:
    """Return the mask of the nodes of a result that took part in the fit."""
    bads = set(json.loads(con.attrs.get("bads", "[]")))
    names = json.loads(con.attrs.get("fitted_names", "null")) or con.names
    return np.array([str(name) not in bads for name in names], bool)
