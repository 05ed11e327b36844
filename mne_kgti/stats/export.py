"""Results as tidy tables and as NetworkX graphs."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..estimators.containers import good_nodes
from ..progress import shown_as
from .comparison import Comparison
from .sample import as_results, axes_of, epoch_table, graphs_of, is_result, trials_of
from .table import make_index

if TYPE_CHECKING:
    import networkx


def _tidy(
    names: Sequence[str], axes: Mapping[str, Any], columns: Mapping[str, np.ndarray]
) -> pd.DataFrame:
    """Lay out [source, target, ...] arrays, a row for each pair that has a value."""
    index = make_index({"source": names, "target": names, **axes})
    frame = pd.DataFrame({key: v.ravel() for key, v in columns.items()}, index=index)
    distinct = index.codes[0] != index.codes[1]
    return frame[distinct & frame.iloc[:, 0].notna()].reset_index()


def _measure(con: Any) -> str:
    return str(con.attrs.get("measure", "value"))


def _one_fit(results: Sequence[Any]) -> pd.DataFrame:
    """Lay out the measures of one fit side by side."""
    first = results[0]
    names, axes = [str(name) for name in first.names], axes_of(first)
    if not first.is_epoched:
        return _tidy(names, axes, {_measure(c): graphs_of(c)[0] for c in results})
    columns = {_measure(con): np.moveaxis(graphs_of(con), 0, 2) for con in results}
    about = epoch_table(trials_of(first))
    frame = _tidy(names, {"epoch": about.index, **axes}, columns)
    frame = frame.sort_values("epoch", kind="stable", ignore_index=True)
    return frame.merge(
        about, left_on="epoch", right_index=True, suffixes=("", "_metadata")
    )


def _is_one_fit(items: Sequence[Any]) -> bool:
    return (
        all(map(is_result, items))
        and len(set(map(_measure, items))) == len(items)
        and len({(tuple(c.names), c.shape, c.attrs.get("n_samples")) for c in items})
        == 1
    )


@shown_as("Exporting")
def to_dataframe(results: Any) -> pd.DataFrame:
    """Return a tidy table, with one row for each ordered pair of good channels.

    Parameters
    ----------
    results : Connectivity | Comparison | list | dict
        A result of any kind, or a comparison. A list of different measures of one fit
        gives a column for each. Any other list adds the column ``subject``, and a dict
        the column ``condition``; they may be nested.

    Returns
    -------
    pandas.DataFrame
        The columns are ``source``, ``target``, then ``epoch``, ``freq`` and ``time``
        where the result has them, then one named after each measure. Epochs bring
        ``event_name`` and their metadata. Bad channels and lost windows have no rows.
    """
    if isinstance(results, Comparison):
        axes = {"freqs": results.freqs, "times": results.times}
        columns = dict(
            difference=results.difference,
            difference_low=results.interval[0],
            difference_high=results.interval[1],
            effect_size=results.effect_size,
            statistic=results.statistic,
            pvalue=results.edge_pvalue,
        )
        present = {key: axis for key, axis in axes.items() if axis is not None}
        return _tidy(results.names, present, columns)
    if isinstance(results, Mapping) and results:
        label, parts = "condition", dict(results)
    elif isinstance(results, list | tuple) and results and not _is_one_fit(results):
        label, parts = "subject", dict(enumerate(results))
    else:
        return _one_fit(as_results(results, "results"))
    frames = []
    for key, part in parts.items():
        frame = to_dataframe(part)
        frame.insert(0, label if label not in frame else "group", [key] * len(frame))
        frames.append(frame)
    return pd.concat(frames, ignore_index=True)


@shown_as("Exporting")
def to_networkx(results: Any) -> "networkx.DiGraph":
    """Return one graph as a NetworkX ``DiGraph``.

    Parameters
    ----------
    results : Connectivity | list of Connectivity
        A result that holds ``"edges"``, ``"adjacency"``, ``"strength"`` or ``"flow"``.
        Of a list of measures of one fit, the first decides which edges there are.

    Returns
    -------
    networkx.DiGraph
        A node for each good channel, and an edge for each positive value, which is its
        ``weight``. Each measure is an attribute of the edge too.
    """
    import networkx

    items = as_results(results, "results")
    first = items[0]
    if not _is_one_fit(items) or first.is_epoched or axes_of(first):
        raise ValueError(
            "A NetworkX graph holds one graph, not several subjects, epochs, bands or "
            "times. Use stats.average(), or select rows of stats.to_dataframe() and "
            "pass them to networkx.from_pandas_edgelist()."
        )
    if _measure(first) in ("pvalue", "floor", "delay", "nonlinearity"):
        raise ValueError(
            f"{_measure(first)!r} does not say which edges there are. Pass the list "
            f'that measure=["edges", "{_measure(first)}"] gives.'
        )
    frame = _one_fit(items)
    frame = frame.assign(weight=frame[_measure(first)]).query("weight > 0")
    graph = networkx.DiGraph()
    graph.add_nodes_from(np.array(first.names, str)[good_nodes(first)].tolist())
    graph.add_edges_from(
        (row.pop("source"), row.pop("target"), row) for row in frame.to_dict("records")
    )
    return graph
