"""Summaries of a directed graph: degrees, density, net flow and error rate.

Every function takes a result or a [source, target] array, which may be a stack
``(..., n_nodes, n_nodes)``. Epoch, band and time axes keep their place in what is
returned. Bad channels are missing: their own values are NaN, and they count neither
for nor against any other node. Self-loops never count.
"""

import json
from numbers import Real
from typing import Any

import numpy as np

from .estimators.containers import good_nodes

__all__ = ["degree", "dense", "density", "eier", "net_flow", "strength", "threshold"]

_SPARSE = ("edges", "adjacency")
_WEIGHTED = (*_SPARSE, "strength")


def dense(con: Any) -> np.ndarray:
    """Return the [source, target] matrix of a result, with NaN for bad channels.

    Parameters
    ----------
    con : Connectivity | array-like
        A result of any kind, or an array of shape (..., n_nodes, n_nodes).

    Returns
    -------
    ndarray, shape ([n_epochs,] n_nodes, n_nodes[, n_bands][, n_times])
        A new array of floats. An array keeps its shape.
    """
    if _is_result(con):
        data = np.array(con.get_data("dense"), dtype=float)
        nodes_last = np.moveaxis(data, _node_axes(con), (-2, -1))
        bad = ~good_nodes(con)
        nodes_last[..., bad, :] = nodes_last[..., :, bad] = np.nan
        return data
    parts = con if isinstance(con, list | tuple) else [con]
    if any(_is_result(part) for part in parts) or (
        np.asarray(con).dtype.kind not in "biuf"
    ):
        raise TypeError(
            "Expected one result or a [source, target] array of real numbers, got "
            f"{type(con).__name__}. Pass the items of a list or dict one at a time, "
            "and get_connectivity() of a model."
        )
    data = np.array(con, dtype=float)
    if data.ndim < 2 or data.shape[-1] != data.shape[-2]:
        raise ValueError(
            "An array must end in two equal axes, [source, target], but its shape is "
            f"{data.shape}. Pass the result itself, or use numpy.moveaxis."
        )
    return data


def _is_result(con: Any) -> bool:
    return hasattr(con, "n_nodes")


def _node_axes(con: Any) -> tuple[int, int]:
    if not _is_result(con):
        return (-2, -1)
    return (1, 2) if con.is_epoched else (0, 1)


def _measure(con: Any) -> str | None:
    return con.attrs.get("measure") if _is_result(con) else None


def _pairs(con: Any, metric: str, measures: tuple[str, ...]) -> np.ndarray:
    """Return (..., source, target), with NaN on the diagonal and for bad channels."""
    measure = _measure(con)
    if measure is not None and measure not in measures:
        remedy = 'Compute the result with measure="edges"'
        if measure == "strength":
            remedy += ", or keep its strongest pairs with metrics.threshold()"
        raise ValueError(
            f"{metric} needs a result whose measure is one of {measures}, but this "
            f"one holds {measure!r}. {remedy}."
        )
    data = np.moveaxis(dense(con), _node_axes(con), (-2, -1))
    nodes = np.arange(data.shape[-1])
    data[..., nodes, nodes] = np.nan
    return data


def _edges(con: Any, metric: str) -> np.ndarray:
    """Return 1 on an edge, 0 off it, and NaN where the pair is missing."""
    data = _pairs(con, metric, _SPARSE)
    # An averaged adjacency holds shares of graphs, whose sum is the mean count.
    return data if _measure(con) == "adjacency" else np.abs(np.sign(data))


def _per_node(con: Any, data: np.ndarray, direction: str) -> np.ndarray:
    if direction not in ("in", "out", "total"):
        raise ValueError(
            f'direction must be "in", "out" or "total", got {direction!r}.'
        )
    incoming, outgoing = np.nansum(data, axis=-2), np.nansum(data, axis=-1)
    sums = {"in": incoming, "out": outgoing, "total": incoming + outgoing}[direction]
    missing = np.isnan(data)
    sums[missing.all(axis=-2) & missing.all(axis=-1)] = np.nan
    return np.moveaxis(sums, -1, _node_axes(con)[0]) if _is_result(con) else sums


def _mean_over_pairs(data: np.ndarray) -> Any:
    with np.errstate(invalid="ignore"):
        mean = np.nansum(data, axis=(-2, -1)) / (~np.isnan(data)).sum(axis=(-2, -1))
    return mean if mean.ndim else float(mean)


def degree(con: Any, direction: str = "total") -> np.ndarray:
    """Count the edges of each node.

    Parameters
    ----------
    con : Connectivity | array-like
        A result that holds ``"edges"`` or ``"adjacency"``, or an array in which
        anything but 0 is an edge. An averaged adjacency gives the mean degree.
    direction : "in" | "out" | "total"
        Count the edges that arrive, those that leave, or both.

    Returns
    -------
    ndarray, shape ([n_epochs,] n_nodes[, n_bands][, n_times])
        NaN for a bad channel.
    """
    return _per_node(con, _edges(con, "degree"), direction)


def strength(con: Any, direction: str = "total") -> np.ndarray:
    """Sum the weights of each node's edges.

    Parameters
    ----------
    con : Connectivity | array-like
        A result that holds ``"edges"``, ``"adjacency"`` or ``"strength"``, or an array.
    direction : "in" | "out" | "total"
        Sum the edges that arrive, those that leave, or both.

    Returns
    -------
    ndarray, shape ([n_epochs,] n_nodes[, n_bands][, n_times])
        NaN for a bad channel.
    """
    return _per_node(con, _pairs(con, "strength", _WEIGHTED), direction)


def net_flow(con: Any) -> np.ndarray:
    """Return what each node sends, minus what it receives.

    Parameters
    ----------
    con : Connectivity | array-like
        A result that holds ``"flow"``, which is net already and is summed over
        targets, or anything that :func:`strength` takes.

    Returns
    -------
    ndarray, shape ([n_epochs,] n_nodes[, n_bands][, n_times])
        Positive for a sender, negative for a receiver, NaN for a bad channel.
    """
    data = _pairs(con, "net_flow", (*_WEIGHTED, "flow"))
    sent = _per_node(con, data, "out")
    return sent if _measure(con) == "flow" else sent - _per_node(con, data, "in")


def density(con: Any) -> Any:
    """Return the share of the ordered pairs of good channels that are edges.

    Parameters
    ----------
    con : Connectivity | array-like
        As for :func:`degree`.

    Returns
    -------
    float | ndarray, shape ([n_epochs][, n_bands][, n_times])
        From 0 to 1.
    """
    return _mean_over_pairs(_edges(con, "density"))


def eier(con: Any, truth: Any) -> Any:
    """Return the edge identification error rate, in percent.

    It is the number of missed and false edges divided by the number of ordered pairs
    (Moscu et al. 2020). A pair that is missing from either graph is left out.

    Parameters
    ----------
    con : Connectivity | array-like
        The estimate, as for :func:`degree`.
    truth : Connectivity | array-like
        The true graph, [source, target]. Two results are matched by channel name.

    Returns
    -------
    float | ndarray, shape ([n_epochs][, n_bands][, n_times])
        From 0 to 100.
    """
    found, true = _edges(con, "eier"), _edges(truth, "eier")
    if found.shape[-1] != true.shape[-1]:
        raise ValueError(
            f"The estimate has {found.shape[-1]} nodes and the truth has "
            f"{true.shape[-1]}. Give both over the same channels."
        )
    if _is_result(con) and _is_result(truth):
        index = {name: i for i, name in enumerate(truth.names)}
        if unknown := [str(name) for name in con.names if name not in index]:
            raise ValueError(
                f"The truth lacks the channels {unknown}. Give both the same names, "
                "or pass the truth as an array in the estimate's order."
            )
        order = [index[name] for name in con.names]
        true = true[..., order, :][..., order]
    return 100 * _mean_over_pairs(np.abs(found - true))


def threshold(
    con: Any,
    value: float | None = None,
    *,
    density: float | None = None,
    share: float | None = None,
) -> Any:
    """Keep the strongest pairs as edges, and set the others to 0.

    Give exactly one of the three rules. Each epoch, band and time is treated alone.
    Only positive weights are kept, and equal weights are kept or dropped together.

    Parameters
    ----------
    con : Connectivity | array-like
        A result that holds ``"strength"``, ``"edges"``, ``"adjacency"`` or ``"flow"``,
        or an array. It is not altered.
    value : float | None
        Keep the weights of at least this value.
    density : float | None
        Keep this share (0 to 1) of the ordered pairs of good channels.
    share : float | None
        Keep the weights of at least this share (0 to 1) of the largest.

    Returns
    -------
    Connectivity | ndarray
        Of the same kind as ``con``. A result's measure becomes ``"edges"``, and
        ``attrs["threshold"]`` records the rule as JSON.
    """
    rules = dict(value=value, density=density, share=share)
    given = {rule: level for rule, level in rules.items() if level is not None}
    if len(given) != 1:
        raise ValueError("Give exactly one of value, density and share.")
    ((rule, level),) = given.items()
    if not isinstance(level, Real) or not np.isfinite(level):
        raise ValueError(f"{rule} must be a finite number, got {level!r}.")
    if rule != "value" and not 0 <= level <= 1:
        raise ValueError(f"{rule} must be from 0 to 1 (not percent), got {level!r}.")
    data = _pairs(con, "threshold", (*_WEIGHTED, "flow"))
    for index in np.ndindex(data.shape[:-2]):
        graph = data[index]
        weights = graph[~np.isnan(graph)]
        graph[(graph < _cutoff(weights, rule, level)) | (graph < 0)] = 0.0
        np.fill_diagonal(graph, 0.0)
    if not _is_result(con):
        return data
    data = np.moveaxis(data, (-2, -1), _node_axes(con))
    result = con.copy()
    if not isinstance(con.indices, str) or con.indices != "all":
        raise ValueError(
            "This result does not hold every ordered pair. Pass metrics.dense(con)."
        )
    result.xarray.values = np.where(np.isnan(data), 0.0, data).reshape(con.shape)
    result.attrs.update(measure="edges", threshold=json.dumps({rule: float(level)}))
    return result


def _cutoff(weights: np.ndarray, rule: str, level: float) -> float:
    if rule == "value":
        return level
    if rule == "share":
        return level * weights.max(initial=0.0)
    count = round(level * len(weights))
    return np.partition(weights, -count)[-count] if count else np.inf
