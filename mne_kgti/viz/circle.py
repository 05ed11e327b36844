"""Directed edges as arrows across a circle of grouped nodes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..progress import shown_as
from .canvas import Canvas
from .docs import fill_doc
from .graph import MAX_EDGES, arrow_scales, check_max_edges, draw_graph
from .labels import label_width, shorten, write
from .layout import Layout, as_info, make_layout
from .panels import as_panels
from .regions import group_nodes
from .style import LINES, finish


@fill_doc
@shown_as("Drawing")
def plot_circle(
    con: Any,
    info: Any = None,
    *,
    groups: Mapping[str, Sequence[str]] | str | None = "auto",
    max_edges: int | None = MAX_EDGES,
    scale: str = "common",
    vmax: float | None = None,
    times: Any = None,
    freqs: Any = None,
    show_names: bool | Sequence[str] | None = None,
    axes: Any = None,
    show: bool = True,
) -> Figure:
    """Draw arrows across a circle whose nodes are grouped by lobe or shaft.

    .. warning:: Use this in place of mne-connectivity's ``con.plot_circle()`` and
       ``plot_connectivity_circle``. They draw the lower triangle of the matrix alone,
       so about half of a directed graph vanishes without a message.

    Parameters
    ----------
    %(con)s
    info : mne.Info | None
        The channel types and positions, which help to group the nodes.
    groups : "auto" | "lobe" | "shaft" | dict | None
        ``"lobe"`` reads 10-05 names and Desikan-Killiany labels, and sorts other
        sensors and located sources into quadrants; left is on the left. ``"shaft"``
        groups names such as ``"LH1"`` by their letters. ``"auto"`` takes the first
        of these that fits. A dict lists the nodes of each group, clockwise from the
        top. None keeps the result's order.
    %(max_edges)s
    %(scale)s
    %(times)s
    %(show_names)s
    %(axes)s

    Returns
    -------
    %(figure)s
    """
    panels, n_cols = as_panels(con, times=times, freqs=freqs)
    check_max_edges(max_edges)
    tops, info = arrow_scales(panels, scale, vmax), as_info(info)
    names = make_layout(panels[0].names, info, "circle").names
    members = group_nodes(names, groups, info, panels[0].positions)
    angles, step = _angles(members)
    xy = np.column_stack([np.sin(angles), np.cos(angles)])
    layout = Layout(names, xy, "circle", np.zeros(len(xy), bool), min(step, 0.45))
    named = any(members)
    inches = 4.8 if len(names) <= 20 else 6.4 if len(names) <= 100 else 8.0
    canvas = Canvas(layout, show_names, inches, rim=0.17 * named)
    figure, grid = canvas.axes(axes, len(panels), n_cols)
    for ax, panel, top in zip(grid, panels, tops, strict=True):
        draw_graph(ax, canvas, panel, top, max_edges)
        if named:
            _draw_groups(ax, canvas, members, angles, step)
    return finish(figure, show)


def _angles(members: Mapping[str, list[int]]) -> tuple[np.ndarray, float]:
    """Return each node's angle from the top, and the step within a group."""
    count = sum(map(len, members.values()))
    gap = max(0.7, count / 80) if len(members) > 1 else 0.0
    slots, start = np.empty(count), (1 + gap) / 2
    for nodes in members.values():
        slots[nodes] = start + np.arange(len(nodes))
        start += len(nodes) + gap
    step = 2 * np.pi / max(count + gap * len(members), 1)
    return slots * step, step


def _draw_groups(
    ax: Axes,
    canvas: Canvas,
    members: Mapping[str, list[int]],
    angles: np.ndarray,
    step: float,
) -> None:
    """Draw an arc outside the names of each group, and its label along it."""
    radius = canvas.half_width - 0.17
    for i, (label, nodes) in enumerate(members.items()):
        first, last = angles[nodes].min() - step / 2, angles[nodes].max() + step / 2
        turn = np.linspace(first, last, 40)
        arc = radius * np.sin(turn), radius * np.cos(turn)
        color = LINES[i % (len(LINES) - 1)]
        ax.plot(*arc, color=color, lw=2.5, solid_capstyle="butt", gid="group")
        middle, room = (first + last) / 2, (last - first + step / 2) * radius
        if label_width(label, canvas.text) > 1.5 * room:  # its place tells the side
            label = label.removeprefix("Left ").removeprefix("Right ")
        height = min(canvas.text, 1.3 * room / label_width(label, 1.0))
        write(
            ax,
            (radius + 0.09) * np.array([np.sin(middle), np.cos(middle)]),
            shorten(label),
            height,
            rotation=-np.degrees(middle) + 180 * (np.cos(middle) < 0),
            rotation_mode="anchor",
        )
