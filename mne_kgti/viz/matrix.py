"""[source, target] matrices as images."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from ..progress import shown_as
from .docs import fill_doc
from .graph import is_binary
from .labels import shorten
from .panels import as_panels, missing_nodes
from .style import (
    BLUE,
    FAINT,
    MISSING,
    NORMAL,
    SMALL,
    add_colorbar,
    add_legend,
    axes_inches,
    colors_for,
    finish,
    make_axes,
    measure_label,
    scale_tops,
    set_title,
)

# Beyond this a p-value says no more, and would flatten the rest of the scale.
_SMALLEST_P = 1e-16


@fill_doc
@shown_as("Drawing")
def plot_matrix(
    con: Any,
    *,
    scale: str = "common",
    vmax: float | None = None,
    times: Any = None,
    freqs: Any = None,
    axes: Any = None,
    show: bool = True,
) -> Figure:
    """Draw the matrix of any measure, with sources as rows and targets as columns.

    Zeros are white and bad channels grey. P-values are drawn as −log₁₀ p, up to 16.
    A strength or flow too small to make an edge is faint.

    Parameters
    ----------
    %(con)s
    %(scale)s
    %(times)s
    %(axes)s

    Returns
    -------
    %(figure)s
    """
    panels, n_cols = as_panels(con, measures=None, times=times, freqs=freqs)
    names, measure = panels[0].names, panels[0].measure
    values = [panel.matrix for panel in panels]
    binary = measure in (None, "adjacency") and all(map(is_binary, values))
    if measure == "pvalue":
        values = [-np.log10(np.maximum(value, _SMALLEST_P)) for value in values]
    signed = measure == "flow" or (
        measure is None and any((value < 0).any() for value in values)
    )
    tops = scale_tops(values, scale, vmax, max(panel.chance for panel in panels))
    size = matrix_size(names, len(panels))
    figure, grid = make_axes(axes, len(panels), size, n_cols)
    for ax, panel, value, top in zip(grid, panels, values, tops, strict=True):
        set_title(ax, panel.title)
        if binary:
            two = ListedColormap(["white", BLUE]).with_extremes(bad=MISSING)
            colors = ScalarMappable(Normalize(0, 1), two)
            draw_matrix(ax, value, names, colors, None, [Patch(fc=BLUE, label="Edge")])
        else:
            colors = colors_for(top, signed)
            draw_matrix(
                ax, value, names, colors, measure_label(measure), (), panel.chance
            )
    return finish(figure, show)


def matrix_size(names: Sequence[str], n_panels: int) -> tuple[float, float]:
    """Return the size of a matrix panel with its labels, in inches."""
    # A wide figure is shrunk to fit the page, and its text with it.
    side = float(np.clip(0.115 * len(names), 2.4, 4.2 if n_panels <= 2 else 2.4))
    side += 0.065 * max((len(shorten(name)) for name in names), default=0)
    return side + 1.55, side + 0.85


def name_ticks(axis: Any, names: Sequence[str], inches: float, **style: Any) -> None:
    """Name as many rows or columns as fit in ``inches``."""
    step = int(np.ceil(len(names) * 0.105 / max(inches, 0.5)))
    ticks = range(0, len(names), step)
    labels = [shorten(names[i]) for i in ticks]
    axis.set_ticks(ticks, labels, fontsize=SMALL - 1, parse_math=False, **style)
    axis.set_tick_params(length=2, width=0.4, pad=2)


def draw_matrix(
    ax: Axes,
    matrix: np.ndarray,
    names: Sequence[str],
    colors: ScalarMappable,
    label: str | None,
    handles: Sequence[Any] = (),
    chance: float = 0.0,
) -> None:
    """Draw one matrix, faint below ``chance``, with a colour bar if it has a label."""
    if not names:  # no place was located
        ax.set_axis_off()
        return
    matrix = matrix.copy()
    np.fill_diagonal(matrix, np.where(missing_nodes(matrix), np.nan, 0))
    image = ax.imshow(
        matrix,
        cmap=colors.get_cmap(),
        clim=colors.get_clim(),
        alpha=(matrix != 0) * np.where(np.abs(matrix) < chance, FAINT, 1.0),
        interpolation="nearest" if len(names) <= 320 else "auto",
    )
    ax.set_facecolor("white")
    inches = min(axes_inches(ax)) - 0.3
    upright = len(names) <= 10 and max(map(len, names)) <= 3
    name_ticks(ax.xaxis, names, inches, rotation=0 if upright else 90)
    name_ticks(ax.yaxis, names, inches)
    ax.set_xlabel("Target", fontsize=NORMAL)
    ax.set_ylabel("Source", fontsize=NORMAL)
    ax.spines[:].set_linewidth(0.5)
    if label is not None:
        cax = ax.inset_axes((1.03, 0.15, 0.035, 0.7))
        add_colorbar(cax, ScalarMappable(image.norm, image.get_cmap()), label)
    if np.isnan(matrix).any():
        handles = [*handles, Patch(fc=MISSING, label="Bad or absent")]
    if handles:
        # Under the tick labels and the axis label, whatever the size of the axes.
        depth = 1 if upright else max((len(shorten(name)) for name in names), default=0)
        add_legend(
            ax,
            handles,
            loc="upper center",
            bbox_to_anchor=(0.5, 0),
            borderaxespad=2.6 + 0.58 * depth,
            ncols=2,
        )
