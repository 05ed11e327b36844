"""Nodes in the order of what they send, beside simpler measures."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from ..progress import shown_as
from .docs import fill_doc
from .labels import highlighted
from .node_rows import CHANCE_LEAD, ROW_INCHES, name_rows, split_table
from .style import (
    BLUE,
    MISSING,
    MUTED,
    RED,
    add_legend_below,
    finish,
    largest,
    make_axes,
    set_title,
    style_chart,
)

_LEADS = dict(sent=RED, received=BLUE)
_ACTIVITY = dict(line_length="Line length", variance="Variance")


@fill_doc
@shown_as("Drawing")
def plot_node_ranks(
    table: pd.DataFrame,
    *,
    value: str = "sent",
    n_nodes: int = 20,
    highlight: Sequence[str] | Mapping[str, Sequence[str]] | None = None,
    alpha: float = 0.05,
    axes: Any = None,
    show: bool = True,
) -> Figure:
    """Draw the leading nodes, with their line length and variance beside them.

    A bar is coloured where it is significant, and hollow where chance could make it.

    Parameters
    ----------
    table : pandas.DataFrame
        From :func:`~mne_kgti.stats.rank_nodes`. Each of its conditions or seizures gets
        a row of four panels.
    value : "sent" | "received" | "score"
        What orders the nodes.
    n_nodes : int
        How many of the first to draw. Highlighted nodes are always drawn.
    %(highlight)s
    alpha : float
        The largest corrected p-value that counts as significant.
    %(axes)s

    Returns
    -------
    %(figure)s
    """
    parts = split_table(table, value)
    if any(rows["node"].duplicated().any() for rows in parts.values()):
        raise ValueError(
            "The table has several times. Select one, or use plot_node_course()."
        )
    if not isinstance(n_nodes, Integral) or n_nodes < 1:
        raise ValueError(f"n_nodes must be a positive integer, got {n_nodes!r}.")
    names = list(table["node"].unique())
    marked = highlighted(names, highlight)
    count = min(len(names), n_nodes + sum(map(len, marked.values())))
    size = 2.1, 1.6 + 1.2 * ROW_INCHES * count
    figure, grid = make_axes(axes, 4 * len(parts), size, 4)
    reach = max(largest(table[list(_LEADS)]), 2 * CHANCE_LEAD)
    for i, (title, rows) in enumerate(parts.items()):
        rows = rows.set_index("node").reindex(names)
        order = np.argsort(-rows[value].to_numpy(), kind="stable")
        drawn = order[
            np.isin(order, np.concatenate([order[:n_nodes], *marked.values()]))
        ]
        own, shown = grid[4 * i : 4 * i + 4], rows.iloc[drawn]
        for ax, (column, color) in zip(own, _LEADS.items(), strict=False):
            clear = shown[f"{column}_pvalue"] <= alpha
            fill, line = np.where(clear, color, "white"), np.where(clear, color, MUTED)
            _bars(ax, shown[column], column.capitalize(), color=fill, edgecolor=line)
            ax.set_xlim(min(table[list(_LEADS)].min(axis=None), 0), 1.03 * reach)
        for ax, (column, label) in zip(own[2:], _ACTIVITY.items(), strict=True):
            shares = shown[column] / largest(rows[column])
            _bars(ax, shares, f"{label} (largest = 1)", color=MISSING)
            ax.set_xlim(np.nanmin(shares, initial=0), 1)
        before = table.attrs.get("baseline")
        set_title(own[0], f"{title} − {before}" if before else title)
        add_legend_below(own[0], name_rows(own[0], names, drawn, marked), 1)
        hollow = Patch(fc="white", ec=MUTED, label=f"Corrected p > {alpha:g}")
        add_legend_below(own[1], [hollow])
    return finish(figure, show)


def _bars(ax: Axes, values: pd.Series, label: str, **style: Any) -> None:
    ax.barh(range(len(values)), values, 0.72, linewidth=0.6, **style)
    ax.set(yticks=[], ylim=(len(values) - 0.5, -0.5))
    ax.xaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))
    style_chart(ax, label, "")
