"""Edges against frequency, or against frequency and time."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from ..progress import shown_as
from .courses import Courses, draw_cells, edge_courses, fade, shared_axis
from .docs import fill_doc
from .marks import kinds_of_mark, mark_cells
from .style import (
    INK,
    LINES,
    MUTED,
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
def plot_spectrum(
    con: Any,
    *,
    edges: int | Sequence[tuple[str, str]] = 4,
    alpha: float = 0.05,
    vmax: float | None = None,
    axes: Any = None,
    show: bool = True,
) -> Figure:
    """Draw the spectrum of some edges, or with a time axis their time-frequency maps.

    An edge's strength is drawn at all frequencies, with a dot where it was detected.

    Parameters
    ----------
    con : SpectralConnectivity | SpectroTemporalConnectivity | Comparison | list | dict
        A result of ``freqs=`` or of several bands, a list of them to average, or a dict
        for a line or a column of maps each. Or a test of such results.
    edges : int | list of tuple of str
        How many edges to draw, a panel for each: the significant ones first, then those
        with the highest peak. Or their (source, target) names, in order.
    alpha : float
        For a test, the largest corrected p-value that counts as significant.
    vmax : float | None
        The top of the scale, to share it between figures.
    %(axes)s

    Returns
    -------
    %(figure)s
    """
    if (freqs := shared_axis(con, "freqs")) is None:
        raise ValueError(
            "This figure needs frequencies. Compute the result with freqs=, as in "
            "kernel_connectivity(raw, freqs=numpy.arange(2, 45))."
        )
    times, order = shared_axis(con, "times"), np.argsort(freqs)
    courses = edge_courses(con, edges, alpha, freqs)
    (top,) = scale_tops([courses.values], "common", vmax, courses.chance)
    groups = courses.groups[:: len(freqs)]
    series = [i * len(freqs) + order for i in range(len(groups))]
    if times is None:
        figure, grid = make_axes(axes, len(courses.rows), (3.3, 2.9))
        for row, ax in enumerate(grid):
            handles = _draw_lines(ax, freqs[order], courses, row, series, alpha)
            lowest = -top if courses.signed else np.nanmin(courses.values, initial=0)
            ax.set_ylim(lowest - 0.03 * top, 1.05 * top)
            add_legend_below(ax, handles if row == 0 else [], 2)
        return finish(figure, show)
    colors, n_cols = colors_for(top, courses.signed), len(groups)
    count = len(courses.rows) * n_cols
    figure, grid = make_axes(
        axes, count, (4.6, 3.0), n_cols if n_cols > 1 else min(count, 2)
    )
    for index, ax in enumerate(grid):
        row, column = divmod(index, n_cols)
        own = row, series[column]
        values = courses.values[own]
        draw_cells(
            ax, times, freqs[order], values, colors, fade(values, courses.chance)
        )
        if courses.found is not None:
            joined = None if courses.joined is None else courses.joined[own]
            dots = mark_cells(
                ax, courses.found[own], joined, alpha, times, freqs[order]
            )
            add_legend_below(ax, dots if index == count - 1 else [])
        set_title(ax, ", ".join(filter(None, [courses.rows[row], groups[column]])))
        style_chart(ax, "Time (s)", "Frequency (Hz)")
        add_colorbar(ax.inset_axes((1.02, 0, 0.03, 1)), colors, courses.label)
    return finish(figure, show)


def _draw_lines(
    ax: Axes,
    freqs: np.ndarray,
    courses: Courses,
    row: int,
    series: Sequence[np.ndarray],
    alpha: float,
) -> list[Any]:
    """Draw one edge's line for each group, and return what the legend explains."""
    lines, dots = [], {}
    for i, own in enumerate(series):
        values, color = courses.values[row, own, 0], LINES[i % len(LINES)]
        label = courses.groups[own[0]]
        lines += ax.plot(freqs, values, color=color, lw=1.3, label=label, gid="values")
        if courses.found is None:
            continue
        joined = None if courses.joined is None else courses.joined[row, own, 0]
        kinds = kinds_of_mark(courses.found[row, own, 0], joined, alpha)
        for mask, gid, text, fill in kinds:
            style: dict[str, Any] = dict(ls="", marker="o", ms=3.5, mew=0.7)
            face = color if fill == "black" else fill
            ax.plot(freqs[mask], values[mask], mec=color, mfc=face, gid=gid, **style)
            dots[text] = Line2D([], [], mec=INK, mfc=fill, label=text, **style)
    ax.axhline(0, color=MUTED, lw=0.5)
    set_title(ax, courses.rows[row])
    style_chart(ax, "Frequency (Hz)", courses.label)
    return [
        *(line for i, line in enumerate(lines) if courses.groups[series[i][0]]),
        *dots.values(),
    ]
