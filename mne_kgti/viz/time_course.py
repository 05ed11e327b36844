"""Edges against time."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from ..stats import Comparison
from ..stats.sample import is_result
from .docs import fill_doc
from .labels import shorten
from .marks import effect_label, mark_cells, significance
from .panels import as_panels, slice_title
from .style import (
    INK,
    MISSING,
    SMALL,
    add_colorbar,
    add_legend,
    colors_for,
    finish,
    make_axes,
    measure_label,
    scale_tops,
    set_title,
    style_chart,
)


@fill_doc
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

    For whole graphs at some times, see ``times`` of :func:`plot_graph`.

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
    times, marks = _times(con), None
    data: np.ndarray
    if isinstance(con, Comparison):
        marks = significance(con, alpha)
        data = con.difference.reshape(marks[0].shape)
        names, label, signed = con.names, effect_label(con), True
        freqs = [None] if con.freqs is None else con.freqs
        titles = [slice_title(freq, None) for freq in freqs]
    else:
        panels, _ = as_panels(con, times=times)
        names, measure = panels[0].names, panels[0].measure
        data = np.stack([panel.matrix for panel in panels], axis=-1)
        data = data.reshape(len(names), len(names), -1, len(times))
        label, signed = measure_label(measure), measure == "flow"
        titles = [panel.series for panel in panels[:: len(times)]]
    pairs = _choose(edges, names, data if marks is None else np.abs(data), marks)
    colors = colors_for(scale_tops([data[pairs]], "common", vmax)[0], signed)
    rows = [
        f"{shorten(names[source])} → {shorten(names[target])}"
        for source, target in zip(*pairs, strict=True)
    ]
    size = (6.2 + 0.07 * max(map(len, rows)), 1.2 + 0.17 * max(len(rows), 6))
    figure, grid = make_axes(axes, len(titles), size, 1)
    for i, (ax, title) in enumerate(zip(grid, titles, strict=True)):
        values = data[pairs][:, i]
        _draw(ax, times, values, rows, colors)
        add_colorbar(ax.inset_axes((1.02, 0, 0.02, 1)), colors, label)
        set_title(ax, title)
        handles: list[Any] = []
        if marks is not None:
            alone, joined = (mask[pairs][:, i] for mask in marks)
            handles = mark_cells(ax, alone, joined, alpha, times)
        if np.isnan(values).any():
            handles.append(Patch(fc=MISSING, label="Missing"))
        if handles:
            below = dict(loc="upper center", bbox_to_anchor=(0.5, 0), borderaxespad=4)
            add_legend(ax, handles, ncols=3, **below)
    return finish(figure, show)


def _times(con: Any) -> np.ndarray:
    """Return the time axis that all the results share."""
    if isinstance(con, Comparison) and con.times is not None:
        return np.asarray(con.times, dtype=float)
    if is_result(con) and "times" in con.dims:
        return np.asarray(con.times, dtype=float)
    if not (isinstance(con, Mapping | list | tuple) and con):
        raise ValueError(
            "This figure needs a time axis. Compute the result with "
            "kernel_connectivity_windows()."
        )
    items = con.values() if isinstance(con, Mapping) else con
    first, *others = map(_times, items)
    if not all(t.shape == first.shape and np.allclose(t, first) for t in others):
        raise ValueError("The results have different times. Plot them one at a time.")
    return first


def _choose(
    edges: int | Sequence[tuple[str, str]],
    names: list[str],
    size: np.ndarray,
    marks: tuple[np.ndarray, np.ndarray] | None,
) -> tuple[np.ndarray, ...]:
    """Return the sources and targets of the rows."""
    if not isinstance(edges, Integral):
        pairs = np.array(edges, dtype=str)
        if pairs.shape[1:] == (2,) and len(pairs) and np.isin(pairs, names).all():
            return tuple(np.vectorize(names.index)(pairs).T)
    if not isinstance(edges, Integral) or edges < 1:
        raise ValueError(
            "edges must be a positive count, or a list of (source, target) channel "
            f"names such as [({names[0]!r}, {names[-1]!r})]; got {edges!r}."
        )
    size = np.nan_to_num(size, nan=-1.0).max(axis=2)
    peak = size.max(axis=-1)
    np.fill_diagonal(peak, -1.0)
    keys = [peak, *(mask.any(axis=(2, 3)) for mask in (marks or ())[::-1])]
    order = np.lexsort([key.ravel() for key in keys])[::-1][: int(edges)]
    order = order[: max(np.count_nonzero(peak.flat[order] > 0), 1)]
    order = order[np.argsort(size.argmax(axis=-1).flat[order], kind="stable")]
    return np.unravel_index(order, peak.shape)


def _draw(
    ax: Axes,
    times: np.ndarray,
    values: np.ndarray,
    rows: list[str],
    colors: ScalarMappable,
) -> None:
    steps = np.diff(times) if len(times) > 1 else np.ones(1)
    borders = np.append(times - np.append(steps[0], steps)[: len(times)] / 2, 0)
    borders[-1] = times[-1] + steps[-1] / 2
    ax.pcolormesh(
        borders,
        np.arange(len(rows) + 1) - 0.5,
        values,
        cmap=colors.get_cmap(),
        vmin=colors.get_clim()[0],
        vmax=colors.get_clim()[1],
        alpha=(values != 0).astype(float),
        rasterized=True,
    )
    if times[0] < 0 < times[-1]:
        ax.axvline(0, color=INK, lw=0.8, ls="--")
    ax.set_yticks(range(len(rows)), rows, fontsize=SMALL, parse_math=False)
    ax.set(xlim=borders[[0, -1]], ylim=(len(rows) - 0.5, -0.5))
    style_chart(ax, "Time (s)", "Source → target")
