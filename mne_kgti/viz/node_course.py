"""What each node sends or receives, against time."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from ..progress import shown_as
from .courses import draw_cells, shared_axis
from .docs import fill_doc
from .labels import find_nodes, highlighted
from .node_rows import CHANCE_LEAD, ROW_INCHES, check_value, name_rows, split_table
from .nodes import node_degrees
from .panels import as_panels
from .style import (
    FAINT,
    INK,
    MISSING,
    add_colorbar,
    add_legend_below,
    colors_for,
    finish,
    make_axes,
    scale_tops,
    set_title,
    style_chart,
)

_DIRECTIONS = dict(sent="out", received="in", score="total")
_WORDS = dict(sent="Sent", received="Received", score="Sent and received")
_MOST_ROWS = 128


class _Course(NamedTuple):
    """Values and whether they stand out from chance, as (series, nodes, times)."""

    titles: list[str]
    names: list[str]
    times: np.ndarray
    values: np.ndarray
    clear: np.ndarray
    chance: float
    label: str
    faint: str


@fill_doc
@shown_as("Drawing")
def plot_node_course(
    con: Any,
    *,
    value: str = "sent",
    onset: float | Sequence[float] | None = None,
    highlight: Sequence[str] | Mapping[str, Sequence[str]] | None = None,
    nodes: int | Sequence[str] | None = None,
    alpha: float = 0.05,
    vmax: float | None = None,
    axes: Any = None,
    show: bool = True,
) -> Figure:
    """Draw what each node sends or receives, as channels against time.

    Parameters
    ----------
    con : pandas.DataFrame | TemporalConnectivity | list | dict
        The table of :func:`~mne_kgti.stats.rank_nodes` with ``window``, which gives a
        panel for each condition or seizure, and is faint where a node is not
        significant. Or a result over time, whose edges' strengths are summed.
    value : "sent" | "received" | "score"
        What to draw. The score is the sum of the other two.
    onset : float | list of float | None
        The times to mark, in seconds. None marks 0 if it lies within the times.
    %(highlight)s
    nodes : int | list of str | None
        How many nodes to draw, in the order of the channels: the highlighted ones, and
        those with the highest peak. Or their names, in order. None draws up to 128.
    alpha : float
        For a table, the largest corrected p-value that counts as significant.
    vmax : float | None
        The top of the scale, to share it between figures.
    %(axes)s

    Returns
    -------
    %(figure)s
    """
    check_value(value)
    is_table = isinstance(con, pd.DataFrame)
    course = _of_table(con, value, alpha) if is_table else _of_result(con, value)
    times, marked = course.times, highlighted(course.names, highlight)
    rows = _choose(nodes, course, marked)
    if onset is None:
        onset = [0.0] if times[0] < 0 < times[-1] else []
    (top,) = scale_tops([course.values[:, rows]], "common", vmax, course.chance)
    colors = colors_for(top)
    size = 7.6, 1.6 + ROW_INCHES * max(len(rows), 10)
    figure, grid = make_axes(axes, len(course.titles), size, min(len(course.titles), 2))
    for i, (ax, title) in enumerate(zip(grid, course.titles, strict=True)):
        values = course.values[i, rows]
        opacity = np.where(course.clear[i, rows], 1.0, FAINT * (values > 0))
        draw_cells(ax, times, np.arange(len(rows)), values, colors, opacity)
        style_chart(ax, "Time (s)", "")
        handles: list[Any] = [
            ax.axvline(time, color=INK, lw=1, ls="--", label="Onset", gid="onset")
            for time in np.atleast_1d(np.asarray(onset, dtype=float))
        ][:1]
        handles += name_rows(ax, course.names, rows, marked)
        if course.faint:
            handles.append(Patch(fc=colors.cmap(0.1), alpha=FAINT, label=course.faint))
        if np.isnan(values).any():
            handles.append(Patch(fc=MISSING, label="Missing"))
        add_legend_below(ax, handles)
        height = min(1.0, 20 / len(rows))
        bar = ax.inset_axes((1.02, 1 - height, 0.02, height))
        add_colorbar(bar, colors, course.label)
        set_title(ax, title)
    return finish(figure, show)


def _of_table(table: pd.DataFrame, value: str, alpha: float) -> _Course:
    parts = split_table(table, value)
    if "time" not in table:
        raise ValueError(
            "This figure needs a time axis. Pass window= to rank_nodes(), or draw this "
            "table with plot_node_ranks()."
        )
    names, times = list(table["node"].unique()), np.unique(table["time"])
    values, pvalues = (
        np.array(
            [
                rows.pivot(index="node", columns="time", values=column).reindex(
                    index=names, columns=times
                )
                for rows in parts.values()
            ]
        )
        for column in (value, f"{value}_pvalue")
    )
    label, faint = (
        f"{_WORDS[value]} (0 by chance)",
        f"p > {alpha:g}, corrected over nodes",
    )
    return _Course(
        list(parts), names, times, values, pvalues <= alpha, CHANCE_LEAD, label, faint
    )


def _of_result(con: Any, value: str) -> _Course:
    if (times := shared_axis(con, "times")) is None:
        raise ValueError(
            "This figure needs a time axis. Pass the result of "
            "kernel_connectivity_windows(), or of stats.rank_nodes() with window=."
        )
    measures = ("edges", "adjacency", "strength")
    panels, _ = as_panels(con, measures=measures, times=times)
    first = panels[0]
    values = np.array([node_degrees(p, _DIRECTIONS[value], True) for p in panels])
    values = values.reshape(-1, len(times), len(first.names)).swapaxes(1, 2)
    chance = first.chance * np.sqrt(len(first.names) - 1)
    what = dict(edges="strength of the edges", adjacency="edges")
    return _Course(
        titles=[panel.series for panel in panels[:: len(times)]],
        names=first.names,
        times=times,
        values=values,
        clear=values > chance,
        chance=chance,
        label=f"{_WORDS[value]}: {what.get(first.measure or '', 'untested strength')}",
        faint="Within chance" if chance else "",
    )


def _choose(
    nodes: int | Sequence[str] | None, course: _Course, marked: Mapping[str, np.ndarray]
) -> np.ndarray:
    """Return the nodes to draw, from the top down."""
    nodes = _MOST_ROWS if nodes is None else nodes
    if isinstance(nodes, int | Integral):
        peak = np.nan_to_num(course.values, nan=-np.inf).max(axis=(0, 2))
        highest = np.argsort(-peak, kind="stable")[: max(int(nodes), 0)]
        rows = np.unique(np.concatenate([highest, *marked.values()]))
    else:
        rows = find_nodes(course.names, nodes, "nodes")
    if not len(rows):
        raise ValueError(
            f"nodes must be a positive count or some names, got {nodes!r}."
        )
    return rows
