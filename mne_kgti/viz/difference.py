"""Differences between conditions and groups, with what is significant marked."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .. import metrics
from ..progress import shown_as
from .arrows import draw_arrows
from .canvas import Canvas
from .docs import fill_doc
from .graph import MAX_EDGES, check_max_edges, count_note, draw_dots, strongest
from .layout import make_layout
from .marks import effect_label, mark_cells, significance
from .matrix import draw_matrix, matrix_size
from .nodes import draw_signed
from .panels import N_SNAPSHOTS, as_panels, missing_nodes, moments, slice_title
from .style import (
    INK,
    MUTED,
    colors_for,
    finish,
    make_axes,
    measure_label,
    scale_tops,
    set_title,
)


@dataclass(frozen=True, eq=False)
class _Difference:
    """One panel: [source, target] and (node, in or out) values, and their marks."""

    title: str
    matrix: np.ndarray
    nodes: np.ndarray
    edges: np.ndarray | None = None
    components: np.ndarray | None = None
    marked_nodes: np.ndarray | None = None
    against_chance: bool = False

    @property
    def arrows(self) -> np.ndarray:
        """The differences that get an arrow: after a test, the significant ones."""
        if self.edges is None:
            return np.nan_to_num(self.matrix)
        return np.where(self.edges | self.components, self.matrix, 0.0)


@fill_doc
@shown_as("Drawing")
def plot_comparison(
    comparison: Any,
    info: Any = None,
    *,
    kind: str = "graph",
    alpha: float = 0.05,
    max_edges: int | None = MAX_EDGES,
    vmax: float | None = None,
    times: Any = None,
    pos: Any = None,
    show_names: bool | Sequence[str] | None = None,
    axes: Any = None,
    show: bool = True,
) -> Figure:
    """Draw where graphs differ: red where the first is higher, blue where lower.

    Parameters
    ----------
    comparison : Comparison
        What a test of :mod:`mne_kgti.stats` returned.
    %(info)s
    kind : "graph" | "matrix" | "nodes"
        ``"graph"`` draws the significant edges, outlined, and the other edges of
        significant components. ``"matrix"`` draws every pair and marks those two
        sorts. ``"nodes"`` draws what arrives and what leaves, in two panels, and rings
        the significant nodes.
    alpha : float
        The largest corrected p-value that counts as significant.
    %(max_edges)s
    vmax : float | None
        The top of the scale, to share it between figures.
    times : float | array-like | None
        For a comparison over time, the times to draw, in seconds. None takes the four
        with the most that is significant.
    %(pos)s
    %(axes)s

    Returns
    -------
    %(figure)s
    """
    edges, components = significance(comparison, alpha)
    shape = edges.shape
    difference = comparison.difference.reshape(shape)
    nodes, pvalues = (
        comparison.nodes[column].to_numpy().reshape(shape[0], 2, *shape[2:])
        for column in ("difference", "pvalue")
    )
    evidence = (edges.astype(int) + components).sum(axis=(0, 1, 2))
    if times is None and comparison.times is not None and evidence.any():
        best = np.argsort(-evidence, kind="stable")[:N_SNAPSHOTS]
        times = comparison.times[np.sort(best[evidence[best] > 0])]
    panels = [
        _Difference(
            slice_title(freq, time),
            difference[..., band, i],
            nodes[..., band, i],
            edges[..., band, i],
            components[..., band, i],
            pvalues[..., band, i] <= alpha,
            comparison.against_chance,
        )
        for band, freq in enumerate(
            [None] if comparison.freqs is None else comparison.freqs
        )
        for i, time in moments(comparison.times, times)
    ]
    canvas = Canvas(make_layout(comparison.names, info, pos), show_names)
    label = effect_label(comparison)
    return finish(
        _plot(panels, canvas, kind, label, alpha, max_edges, vmax, axes), show
    )


@fill_doc
@shown_as("Drawing")
def plot_difference(
    a: Any,
    b: Any,
    info: Any = None,
    *,
    kind: str = "graph",
    max_edges: int | None = MAX_EDGES,
    vmax: float | None = None,
    times: Any = None,
    pos: Any = None,
    show_names: bool | Sequence[str] | None = None,
    axes: Any = None,
    show: bool = True,
) -> Figure:
    """Draw one graph minus another, untested. :func:`plot_comparison` draws a test.

    Parameters
    ----------
    a, b : Connectivity | ndarray | list
        Two results of one measure, matched by channel name. Lists are averaged.
    %(info)s
    kind : "graph" | "matrix" | "nodes"
        Arrows, the matrix, or the sums of what arrives at and leaves each node.
    %(max_edges)s
    vmax : float | None
        The top of the scale, to share it between figures.
    %(times)s
    %(pos)s
    %(axes)s

    Returns
    -------
    %(figure)s
    """
    both, n_cols = as_panels(dict(a=a, b=b), times=times)
    if n_cols is None and len(both) != 2:
        raise ValueError("a and b must have the same bands and times.")
    panels = []
    for first, second in zip(both, both[len(both) // 2 :], strict=False):
        matrix = first.matrix - second.matrix
        sums = np.column_stack([metrics.strength(matrix, way) for way in ("in", "out")])
        panels.append(_Difference(first.title.partition(", ")[2], matrix, sums))
    canvas = Canvas(make_layout(both[0].names, info, pos), show_names)
    label = f"{measure_label(both[0].measure)}, first − second"
    return finish(_plot(panels, canvas, kind, label, None, max_edges, vmax, axes), show)


def _plot(
    panels: list[_Difference],
    canvas: Canvas,
    kind: str,
    label: str,
    alpha: float | None,
    max_edges: int | None,
    vmax: float | None,
    axes: Any,
) -> Figure:
    if kind not in ("graph", "matrix", "nodes"):
        raise ValueError(f'kind must be "graph", "matrix" or "nodes", got {kind!r}.')
    check_max_edges(max_edges)
    shown = dict(graph="arrows", matrix="matrix", nodes="nodes")[kind]
    values = [getattr(panel, shown) for panel in panels]
    top = scale_tops(values, "common", vmax)[0]
    if kind == "nodes":
        figure, grid = canvas.axes(axes, 2 * len(panels), 2)
        note = "" if alpha is None else f"Ringed: p ≤ {alpha:g}, corrected"
        for i, ax in enumerate(grid):
            panel, way = panels[i // 2], i % 2
            title = [panel.title, ("Incoming", "Outgoing")[way]]
            canvas.begin(ax, ", ".join(filter(None, title)), note)
            marked = None if panel.marked_nodes is None else panel.marked_nodes[:, way]
            draw_signed(ax, canvas, panel.nodes[:, way], top, label, marked)
        return figure
    names = canvas.layout.names
    if kind == "graph":
        figure, grid = canvas.axes(axes, len(panels))
    else:
        figure, grid = make_axes(axes, len(panels), matrix_size(names, len(panels)))
    for ax, panel in zip(grid, panels, strict=True):
        if kind == "graph":
            _draw_arrows(ax, canvas, panel, top, label, alpha, max_edges)
            continue
        set_title(ax, panel.title)
        handles = []
        if panel.edges is not None and panel.components is not None and alpha:
            handles = mark_cells(ax, panel.edges, panel.components, alpha)
        draw_matrix(ax, panel.matrix, names, colors_for(top, True), label, handles)
    return figure


def _draw_arrows(
    ax: Axes,
    canvas: Canvas,
    panel: _Difference,
    top: float,
    label: str,
    alpha: float | None,
    max_edges: int | None,
) -> None:
    colors, weights = colors_for(top, signed=True), panel.arrows
    alone = np.zeros(weights.shape, bool) if panel.edges is None else panel.edges
    # Edges that are significant alone go on top, and are the last to be left out.
    sources, targets = strongest(
        np.abs(weights) + alone * np.abs(weights).max(), max_edges
    )
    total = int(np.count_nonzero(weights))
    note = count_note(len(sources), total, "edge")
    if alpha is None:
        note += ", not tested"
    elif not total:
        verb = "exceeds chance" if panel.against_chance else "differs"
        note = f"Nothing {verb} at p ≤ {alpha:g}, corrected"
    elif total == alone.sum():
        note += f" at p ≤ {alpha:g}, corrected"
    else:
        note += f"; p ≤ {alpha:g} alone (outlined) or as a component"
    canvas.begin(ax, panel.title, note)
    values, outlined = weights[sources, targets], alone[sources, targets]
    heads = draw_arrows(
        ax,
        canvas,
        sources,
        targets,
        np.minimum(np.abs(values) / top, 1),
        colors.to_rgba(values),
        edgecolors=np.where(outlined, INK, MUTED).tolist(),
        linewidths=np.where(outlined, 0.7, 0.0 if alpha is None else 0.1),
    )
    load = np.abs(weights).sum(axis=0) + np.abs(weights).sum(axis=1)
    draw_dots(ax, canvas, missing_nodes(panel.matrix), load, heads)
    if total:
        canvas.color_key(ax, colors, label)
