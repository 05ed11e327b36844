"""What a fitted KernelGraph has learnt: its edges' functions and its nodes."""

import textwrap
from collections.abc import Sequence
from typing import Any

import mne
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from sklearn.utils.validation import check_is_fitted

from ..progress import shown_as
from .canvas import Canvas, discs
from .docs import fill_doc
from .labels import shorten
from .layout import make_layout
from .style import (
    BLUE,
    INK,
    MISSING,
    MUTED,
    RED,
    add_colorbar,
    colors_for,
    finish,
    largest,
    make_axes,
    set_title,
    style_chart,
)

_N_PATTERNS = 12
_CAPTION_WIDTH = 58  # characters


def _check_model(model: Any) -> None:
    if not hasattr(model, "get_edge"):
        raise TypeError(
            f"This figure needs a fitted KernelGraph, got {type(model).__name__}. Use "
            "model = KernelGraph().fit(inst)."
        )
    check_is_fitted(model)


@fill_doc
@shown_as("Drawing")
def plot_edge(
    model: Any,
    source: str | int,
    target: str | int,
    *,
    axes: Any = None,
    show: bool = True,
) -> Figure:
    """Draw a pair's fitted function φ, and its size at each lag.

    The caption says why the pair is or is not an edge.

    Parameters
    ----------
    model : KernelGraph
        A fitted model.
    source, target : str | int
        The channels, by name or index.
    %(axes)s

    Returns
    -------
    %(figure)s
    """
    _check_model(model)
    edge = model.get_edge(source, target)
    ends = [
        list(model.names_).index(end) if isinstance(end, str) else end
        for end in (source, target)
    ]
    source, target = (shorten(model.names_[end]) for end in ends)
    figure, (left, right) = make_axes(axes, 2, (3.8, 3.5))
    factor, unit = (1000, "ms") if edge.unit == "s" else (1, edge.unit)
    delay = np.ravel(model.get_connectivity("delay").get_data("dense")[*ends])[0]
    lags, at = factor * edge.lags, np.abs(edge.lags - delay).argmin()
    found = "" if model.adjacency_[ends[0], ends[1]].any() else " (no edge detected)"
    left.axhline(0, color=MISSING, lw=0.8)
    left.plot(edge.values, edge.response, color=RED, lw=2, gid="response")
    set_title(left, f"{source} → {target}{found}")
    style_chart(left, f"{source} (SD)", f"φ: effect on {target} (SD)")
    right.vlines(lags, 0, edge.profile, color=BLUE, lw=1.2)
    right.plot(lags, edge.profile, "o", color=BLUE, ms=4, gid="profile")
    right.plot(lags[at], edge.profile[at], "o", color=RED, ms=6, gid="delay")
    right.set_ylim(0, 1.08 * largest(edge.profile))
    right.set_xlim(left=0)
    right.xaxis.set_major_locator(MaxNLocator(6, integer=unit == "samples"))
    set_title(right, f"φ is drawn at its delay, {lags[at]:.3g} {unit}")
    style_chart(right, f"Lag ({unit})", "Size of the effect (SD)")
    left.annotate(
        textwrap.fill(edge.why, _CAPTION_WIDTH),
        (0, 0),
        (0, -4),
        xycoords=(left.transAxes, left.xaxis.label),
        textcoords="offset points",
        va="top",
        color=MUTED,
        fontsize=8,
        parse_math=False,
        gid="why",
    )
    return finish(figure, show)


@fill_doc
@shown_as("Drawing")
def plot_patterns(
    model: Any,
    info: Any = None,
    *,
    nodes: Sequence[str] | None = None,
    pos: Any = None,
    axes: Any = None,
    show: bool = True,
) -> Figure:
    """Draw how unmixed nodes project to the sensors.

    Each pattern is relative to its largest weight, and a ring marks the channel that
    the node is named after.

    Parameters
    ----------
    model : KernelGraph
        A model that was fitted with unmixing.
    %(info)s
    nodes : list of str | None
        The nodes to draw. None takes the 12 with the strongest edges.
    pos : array-like | dict | "circle" | None
        Positions in place of those of ``info``, as for :func:`plot_degree`.
    %(axes)s

    Returns
    -------
    %(figure)s
    """
    _check_model(model)
    if model.patterns_ is None:
        raise ValueError(
            "This model has no patterns, since it was fitted with unmix=False or with "
            "groups. Fit it with unmix=True and no groups."
        )
    names, patterns = list(model.names_), np.nan_to_num(model.patterns_)
    if nodes is None:
        weights = model.strength_ * model.adjacency_
        load = (weights + weights.swapaxes(0, 1)).reshape(len(names), -1).sum(axis=1)
        order = np.argsort(-load, kind="stable")
        nodes = [names[i] for i in order if patterns[:, i].any()][:_N_PATTERNS]
    nodes = [nodes] if isinstance(nodes, str) else list(nodes)
    usable = {
        name for name, has in zip(names, patterns.any(axis=0), strict=True) if has
    }
    if not nodes or set(nodes) - usable:
        raise ValueError(
            f"nodes must name good channels of the model, such as {min(usable)!r}; "
            f"there is no pattern for {sorted(set(nodes) - usable, key=str)}."
        )
    canvas = Canvas(make_layout(names, info, pos), show_names=False)
    layout, colors = canvas.layout, colors_for(1.0, signed=True)
    types = _types(layout.names, getattr(info, "info", info))
    figure, grid = make_axes(axes, len(nodes), (2.0, 2.1))
    good = patterns.any(axis=1)
    for ax, node in zip(grid, map(names.index, nodes), strict=True):
        # Other kinds of sensor have other units, and cannot share the scale.
        shown = good & (types == types[node]) & ~layout.parked
        xy, values = layout.xy[shown], patterns[shown, node]
        values = values / largest(values)
        # Neighbouring planar gradiometers differ in sign, so they form no smooth map.
        if layout.kind == "head" and types[node] != "grad" and len(xy) > 8:
            mne.viz.plot_topomap(
                values,
                xy,
                sphere=1.0,
                cmap=colors.get_cmap(),
                vlim=(-1, 1),
                contours=0,
                axes=ax,
                show=False,
            )
            for line in list(ax.lines):  # the canvas draws its own head
                line.remove()
        else:
            fill = colors.to_rgba(values)
            discs(ax, xy, 0.8 * canvas.radius, facecolors=fill, edgecolors=MUTED)
        canvas.begin(ax, shorten(layout.names[node]))
        ax.set_ylim(canvas.bottom, canvas.top)
        ring = dict(facecolors="none", edgecolors=INK, linewidths=1.2, zorder=5)
        discs(ax, layout.xy[[node]], 0.08, **ring)
    cax = grid[-1].inset_axes((1.03, 0.15, 0.05, 0.7))
    add_colorbar(cax, colors, "Relative weight")
    if axes is None:
        figure.set_figwidth(figure.get_figwidth() + 0.8)
    return finish(figure, show)


def _types(names: Sequence[str], info: mne.Info | None) -> np.ndarray:
    if info is None:
        return np.full(len(names), "")
    types = dict(zip(info["ch_names"], info.get_channel_types(), strict=True))
    return np.array([types.get(name, "") for name in names])
