"""One value for each node, on the sensor layout."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure

from .. import metrics
from ..progress import shown_as
from ..stats.sample import mean_present
from .canvas import Canvas, discs
from .docs import fill_doc
from .panels import Panel, as_panels
from .style import BLUE, FAINT, INK, MUTED, colors_for, finish, scale_tops

_FILL = dict(facecolors=[to_rgba(BLUE, 0.4)], edgecolors=BLUE)
_UNTESTED = dict(facecolors=[to_rgba(MUTED, FAINT)], edgecolors=MUTED)


@fill_doc
@shown_as("Drawing")
def plot_degree(
    con: Any,
    info: Any = None,
    *,
    direction: str = "total",
    weighted: bool = False,
    scale: str = "common",
    vmax: float | None = None,
    times: Any = None,
    freqs: Any = None,
    pos: Any = None,
    show_names: bool | Sequence[str] | None = None,
    axes: Any = None,
    show: bool = True,
) -> Figure:
    """Draw a circle on each sensor, whose radius is its degree.

    Parameters
    ----------
    %(con)s
    %(info)s
    direction : "in" | "out" | "total"
        Count the edges that arrive, those that leave, or both.
    weighted : bool
        Sum the edges' strengths instead of counting them. A result that holds
        ``"strength"`` has no edges to count, and is always summed, in grey.
    %(scale)s
    %(times)s
    %(pos)s
    %(axes)s

    Returns
    -------
    %(figure)s
    """
    panels, n_cols = as_panels(
        con, measures=("edges", "adjacency", "strength"), times=times, freqs=freqs
    )
    weighted = weighted or panels[0].measure == "strength"
    values = [node_degrees(panel, direction, weighted) for panel in panels]
    tops = scale_tops(values, scale, vmax)
    canvas = Canvas(panels[0].layout(info, pos), show_names, circles=True)
    figure, grid = canvas.axes(axes, len(panels), n_cols)
    label = "Total " if direction == "total" else f"{direction.capitalize()}-"
    label += "strength" if weighted else "degree"
    for ax, panel, value, top in zip(grid, panels, values, tops, strict=True):
        note = "" if np.nansum(np.abs(value)) else panel.empty_note
        canvas.begin(ax, panel.title, "Untested" if panel.untested else note)
        fill = _UNTESTED if panel.untested else _FILL
        good = ~np.isnan(value)
        radii = canvas.radius * np.clip(value / top, 0, 1)
        discs(ax, canvas.layout.xy[good], radii[good], gid="values", **fill)
        discs(ax, canvas.layout.xy[radii < 0.008], 0.006, facecolors=INK, linewidths=0)
        canvas.nodes(ax, ~good, value, radii, inside=True)
        canvas.size_key(ax, top, label, whole=not weighted and top >= 1, **fill)
    return finish(figure, show)


def node_degrees(panel: Panel, direction: str, weighted: bool) -> np.ndarray:
    """Return each node's degree or strength, averaged over a panel's graphs."""
    summed = weighted or panel.measure == "adjacency"
    metric = metrics.strength if summed else metrics.degree
    return mean_present(metric(panel.graphs, direction), 0)


@fill_doc
@shown_as("Drawing")
def plot_flow(
    con: Any,
    info: Any = None,
    *,
    scale: str = "common",
    vmax: float | None = None,
    times: Any = None,
    freqs: Any = None,
    pos: Any = None,
    show_names: bool | Sequence[str] | None = None,
    axes: Any = None,
    show: bool = True,
) -> Figure:
    """Colour each sensor by what it sends minus what it receives.

    Senders are red and receivers blue. The values are those of
    :func:`mne_kgti.metrics.net_flow`. Strength and flow are untested, and faint where
    chance could make them; :func:`mne_kgti.stats.rank_nodes` tests each node.

    Parameters
    ----------
    %(con)s
    %(info)s
    %(scale)s
    %(times)s
    %(pos)s
    %(axes)s

    Returns
    -------
    %(figure)s
    """
    panels, n_cols = as_panels(
        con,
        measures=("flow", "edges", "strength", "adjacency"),
        times=times,
        freqs=freqs,
    )
    if panels[0].measure == "flow":
        label = "Net flow (red sends, blue receives)"
        values = [mean_present(metrics.strength(p.graphs, "out"), 0) for p in panels]
    else:
        label = "Sent − received"
        values = [mean_present(metrics.net_flow(p.graphs), 0) for p in panels]
    # A node sums its pairs, whose chance values add as independent ones do.
    chances = [panel.chance * np.sqrt(len(panel.names[1:])) for panel in panels]
    tops = scale_tops(values, scale, vmax, max(chances))
    canvas = Canvas(panels[0].layout(info, pos), show_names)
    figure, grid = canvas.axes(axes, len(panels), n_cols)
    for ax, panel, value, top, chance in zip(
        grid, panels, values, tops, chances, strict=True
    ):
        note = "" if np.nansum(np.abs(panel.matrix)) else panel.empty_note
        canvas.begin(ax, panel.title, "Untested" if panel.untested else note)
        draw_signed(ax, canvas, value, top, label, chance=chance)
    return finish(figure, show)


def draw_signed(
    ax: Axes,
    canvas: Canvas,
    values: np.ndarray,
    top: float,
    label: str,
    marked: np.ndarray | None = None,
    chance: float = 0.0,
) -> None:
    """Colour nodes by signed values, faintly below ``chance``, and ring ``marked``."""
    colors, good = colors_for(top, signed=True), ~np.isnan(values)
    xy, radius = canvas.layout.xy, min(0.42 * canvas.layout.spacing, 0.1)
    # Where every node is named, the names need the room between the nodes.
    radius = max(radius, 0.015) if len(xy) > 100 else 0.6 * radius
    radii = np.full(len(xy), radius)
    fill = colors.to_rgba(values[good])
    fill[np.abs(values[good]) < chance, 3] = FAINT
    discs(ax, xy[good], radius, facecolors=fill, edgecolors=MUTED, gid="values")
    if marked is not None and marked.any():
        ring = dict(facecolors="none", edgecolors="black", linewidths=1.4)
        radii[marked] *= 1.25
        discs(ax, xy[marked], radii[marked], gid="significant", **ring)
    canvas.nodes(ax, ~good, np.abs(values), radii)
    canvas.color_key(ax, colors, label)
