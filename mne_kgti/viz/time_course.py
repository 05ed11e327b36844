"""Edges against time."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from ..progress import shown_as
from .courses import draw_cells, edge_courses, fade, shared_axis
from .docs import fill_doc
from .marks import mark_cells
from .style import (
    INK,
    MISSING,
    SMALL,
    add_colorbar,
    add_legend_below,
    colors_for,
    finish,
    make_axes,
    scale_tops,
    set_title,
    style_chart,
)


@fill_doc
@shown_as("Drawing")
def plot_time_course(
    con: Any,
    *,
    edges: int | Sequence[tuple[str, str]] = 15,
    alpha: float = 0.05,
    vmax: float | None = None,
    axes: Any = None,
    show: bool = True,
) -> Figure:
    """Draw edges as rows against time, in the order in which they peak.

    An edge's strength is drawn at all times, with a dot where it was detected, so that
    a steady edge near the limit does not seem to come and go. For whole graphs at some
    times, see ``times`` of :func:`plot_graph`.

    Parameters
    ----------
    con : TemporalConnectivity | Comparison | list | dict
        A result over time, a list of them to average, or a dict for a panel each. Or a
        test over time, whose differences are drawn with significance marked.
    edges : int | list of tuple of str
        How many edges to draw: the significant ones first, then those with the
        highest peak. Or their (source, target) names, in order.
    alpha : float
        For a test, the largest corrected p-value that counts as significant.
    vmax : float | None
        The top of the scale, to share it between figures.
    %(axes)s

    Returns
    -------
    %(figure)s
    """
    if (times := shared_axis(con, "times")) is None:
        raise ValueError(
            "This figure needs a time axis. Compute the result with "
            "kernel_connectivity_windows()."
        )
    courses = edge_courses(con, edges, alpha)
    rows = courses.rows
    (top,) = scale_tops([courses.values], "common", vmax, courses.chance)
    colors = colors_for(top, courses.signed)
    size = (6.2 + 0.07 * max(map(len, rows)), 1.4 + 0.17 * max(len(rows), 6))
    figure, grid = make_axes(axes, len(courses.titles), size, 1)
    for i, (ax, title) in enumerate(zip(grid, courses.titles, strict=True)):
        values, y = courses.values[:, i], np.arange(len(rows))
        draw_cells(ax, times, y, values, colors, fade(values, courses.chance))
        if times[0] < 0 < times[-1]:
            ax.axvline(0, color=INK, lw=0.8, ls="--")
        ax.set_yticks(y, rows, fontsize=SMALL, parse_math=False)
        ax.set_ylim(len(rows) - 0.5, -0.5)
        style_chart(ax, "Time (s)", "Source → target")
        add_colorbar(ax.inset_axes((1.02, 0, 0.02, 1)), colors, courses.label)
        set_title(ax, title)
        handles: list[Any] = []
        if courses.found is not None:
            joined = None if courses.joined is None else courses.joined[:, i]
            handles = mark_cells(ax, courses.found[:, i], joined, alpha, times)
        if np.isnan(values).any():
            handles.append(Patch(fc=MISSING, label="Missing"))
        add_legend_below(ax, handles)
    return finish(figure, show)
