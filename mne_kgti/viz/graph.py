"""Directed edges as arrows between sensors."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure

from ..progress import shown_as
from .arrows import draw_arrows
from .canvas import Canvas, discs
from .docs import fill_doc
from .panels import Panel, as_panels, missing_nodes
from .style import BLUE, INK, colors_for, finish, measure_label, scale_tops

MAX_EDGES = 150


@fill_doc
@shown_as("Drawing")
def plot_graph(
    con: Any,
    info: Any = None,
    *,
    max_edges: int | None = MAX_EDGES,
    scale: str = "common",
    vmax: float | None = None,
    times: Any = None,
    freqs: Any = None,
    pos: Any = None,
    show_names: bool | Sequence[str] | None = None,
    axes: Any = None,
    show: bool = True,
) -> Figure:
    """Draw an arrow from each source to its targets.

    Stronger edges are wider, darker and on top. Of ``"flow"``, the positive
    direction of each pair is drawn.

    Parameters
    ----------
    %(con)s
    %(info)s
    %(max_edges)s
    %(scale)s
    %(times)s
    %(pos)s
    %(axes)s

    Returns
    -------
    %(figure)s
    """
    panels, n_cols = as_panels(con, times=times, freqs=freqs)
    check_max_edges(max_edges)
    tops = arrow_scales(panels, scale, vmax)
    canvas = Canvas(panels[0].layout(info, pos), show_names)
    figure, grid = canvas.axes(axes, len(panels), n_cols)
    for ax, panel, top in zip(grid, panels, tops, strict=True):
        draw_graph(ax, canvas, panel, top, max_edges)
    return finish(figure, show)


def arrow_scales(
    panels: Sequence[Panel], scale: str, vmax: float | None
) -> Sequence[float | None]:
    """Return the top of each panel's colours; None where all arrows are alike."""
    weights = [edge_weights(panel) for panel in panels]
    tops = scale_tops(weights, scale, vmax, max(panel.chance for panel in panels))
    binary = vmax is None and all(is_binary(panel.matrix) for panel in panels)
    return [None] * len(panels) if binary else tops


def check_max_edges(max_edges: int | None) -> None:
    """Refuse a limit that is no count."""
    if max_edges is not None and not (
        isinstance(max_edges, Integral) and max_edges > 0
    ):
        raise ValueError(
            f"max_edges must be a positive integer, or None for all; got {max_edges!r}."
        )


def is_binary(matrix: np.ndarray) -> bool:
    """Tell whether a matrix holds nothing but 0, 1 and NaN."""
    return bool(np.isin(np.nan_to_num(matrix), (0, 1)).all())


def edge_weights(panel: Panel) -> np.ndarray:
    """Return the weights to draw. Only those of an unknown measure may be negative."""
    weights = np.nan_to_num(panel.matrix)
    return weights if panel.measure is None else np.maximum(weights, 0)


def strongest(
    weights: np.ndarray, max_edges: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the sources and targets to draw, weakest first. Ties stay together."""
    sources, targets = np.nonzero(weights)
    sizes = np.abs(weights[sources, targets])
    order = np.argsort(sizes, kind="stable")
    if max_edges is not None and len(order) > max_edges:
        order = order[sizes[order] >= sizes[order[-max_edges]]]
    return sources[order], targets[order]


def count_note(shown: int, total: int, noun: str) -> str:
    """Say how many edges a panel has, and how many of them it shows."""
    counted = f"{total:,} {noun}{'' if total == 1 else 's'}"
    if shown < total:
        return f"{shown:,} strongest of {counted}"
    return counted if total else f"No {noun}s"


def opacity(count: int) -> float:
    """Return an opacity at which ``count`` arrows do not merge into a blot."""
    return float(np.clip(14 / np.sqrt(max(count, 1)), 0.06, 0.92))


def draw_dots(
    ax: Axes, canvas: Canvas, missing: np.ndarray, rank: np.ndarray, heads: np.ndarray
) -> None:
    """Draw the nodes that arrows run between."""
    xy = canvas.layout.xy[~missing]
    discs(ax, xy, canvas.dot, facecolors="white", edgecolors=INK, gid="nodes")
    canvas.nodes(ax, missing, rank, heads=heads)


def draw_graph(
    ax: Axes,
    canvas: Canvas,
    panel: Panel,
    top: float | None,
    max_edges: int | None,
    *,
    keyed: bool = True,
) -> None:
    """Draw one panel of arrows: coloured up to ``top``, or all alike without one.

    Of several views of one graph, only one is ``keyed``, with its count and colours.
    """
    weights = edge_weights(panel)
    sources, targets = strongest(weights, max_edges)
    values = weights[sources, targets]
    noun = "untested pair" if panel.untested else "edge"
    note = count_note(len(values), int(np.count_nonzero(weights)), noun)
    if not (len(values) or panel.untested):
        note = panel.empty_note
    canvas.begin(ax, panel.title, note if keyed else "")
    alpha = opacity(len(values))
    if top is None:
        sizes, fill = np.full(len(values), 0.5), to_rgba_array(BLUE, alpha)
    else:
        colors = colors_for(top, signed=bool((weights < 0).any()))
        sizes = np.minimum(np.abs(values) / top, 1)
        fill = colors.to_rgba(values)
        fill[:, 3] = alpha + (0.92 - alpha) * sizes**2
        # Here most pairs have some value, and one near 0 is no finding.
        if panel.untested or len(panel.graphs) > 1:
            fill[:, 3] *= np.clip(5 * sizes * (np.abs(values) >= panel.chance), 0.15, 1)
        if keyed:
            canvas.color_key(ax, colors, measure_label(panel.measure))
    heads = draw_arrows(ax, canvas, sources, targets, sizes, fill)
    load = np.abs(weights)
    draw_dots(
        ax,
        canvas,
        missing_nodes(panel.matrix),
        load.sum(axis=0) + load.sum(axis=1),
        heads,
    )
