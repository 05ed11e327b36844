"""The colours, type and panel grid that every figure shares."""

from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, Normalize
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.ticker import MaxNLocator
from mne.viz.utils import plt_show

from ..progress import end_line

# Okabe and Ito's colours, which stay apart under every common colour blindness.
BLUE, RED = "#0072B2", "#D55E00"
LINES = (BLUE, RED, "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
HIGHLIGHT = ("#009E73", "#0072B2", "#CC79A7", "#000000")  # apart from SEQUENTIAL
INK, MUTED, MISSING = "#222222", "#707070", "#C8C8C8"
# The palest part is cut off, so that a weak arrow still shows on white.
SEQUENTIAL = ListedColormap(
    plt.get_cmap("magma_r")(np.linspace(0.17, 0.92, 256)), "kgti"
).with_extremes(bad=MISSING)
DIVERGING = ListedColormap(
    plt.get_cmap("RdBu_r")(np.linspace(0.08, 0.92, 255)), "kgti_signed"
).with_extremes(bad=MISSING)
SMALL, NORMAL, LARGE = 8, 9, 11
MAX_PANELS = 48
FAINT = 0.2  # the opacity of a value that may well be chance

_LABELS = dict(
    edges="Edge strength",
    adjacency="Share of graphs with the edge",
    strength="Strength (untested)",
    pvalue="−log₁₀ p (uncorrected)",
    nonlinearity="Nonlinear share",
    delay="Delay (s)",
    lag="Delay (samples)",
    flow="Net flow (untested)",
    floor="Floor of the strength",
)


def measure_label(measure: str | None) -> str:
    """Name a measure on a colour bar."""
    return _LABELS.get(measure or "", "Weight")


def make_axes(
    axes: Any, count: int, size: tuple[float, float], n_cols: int | None = None
) -> tuple[Figure, list[Axes]]:
    """Return the user's axes, or a new grid of panels of ``size`` inches."""
    if axes is not None:
        given = list(np.ravel(axes))
        if len(given) != count or not all(isinstance(ax, Axes) for ax in given):
            raise ValueError(
                f"This figure has {count} panel(s), so axes must be {count} "
                f"Matplotlib Axes; got {len(given)} of {type(axes).__name__}."
            )
        return given[0].get_figure(root=True), given
    if count > MAX_PANELS:
        raise ValueError(
            f"{count} panels are more than the limit of {MAX_PANELS}. Plot fewer at a "
            "time, or pass a list to draw their mean."
        )
    n_cols = n_cols or -(-count // -(-count // 4))
    n_rows = -(-count // n_cols)
    figure = plt.figure(
        figsize=(n_cols * size[0], n_rows * size[1]),
        layout=ConstrainedLayoutEngine(h_pad=0.08, w_pad=0.06),
    )
    return figure, [figure.add_subplot(n_rows, n_cols, i + 1) for i in range(count)]


def axes_inches(ax: Axes) -> np.ndarray:
    """Return the width and height that an axes has to fill."""
    box = ax.get_position(original=True).transformed(ax.figure.transSubfigure)
    return np.array(box.size) / ax.figure.dpi


def finish(figure: Figure, show: bool) -> Figure:
    """Show a figure if asked, and return it."""
    if show:  # the window may stay open for as long as the user likes
        end_line()
    plt_show(show)
    return figure


def set_title(ax: Axes, title: str) -> None:
    """Title a panel, with a user's ``$`` left as it is."""
    ax.set_title(title, fontsize=LARGE, color=INK, parse_math=False)


def style_chart(ax: Axes, xlabel: str, ylabel: str) -> None:
    """Label a line chart and open its frame."""
    ax.set_xlabel(xlabel, fontsize=NORMAL, parse_math=False)
    ax.set_ylabel(ylabel, fontsize=NORMAL, parse_math=False)
    ax.spines[["top", "right"]].set_visible(False)
    ax.tick_params(labelsize=SMALL)


def add_legend(ax: Axes, handles: Sequence[Any], **options: Any) -> None:
    """Add a legend whose labels stay plain text."""
    labels = [handle.get_label() for handle in handles]
    legend = ax.legend(handles, labels, frameon=False, fontsize=SMALL, **options)
    for text in legend.get_texts():
        text.set_parse_math(False)


def add_legend_below(ax: Axes, handles: Sequence[Any], n_cols: int = 4) -> None:
    """Add a legend under the label of the x axis, if there is anything to explain."""
    if handles:
        below = dict(loc="upper center", bbox_to_anchor=(0.5, 0), borderaxespad=4)
        add_legend(ax, handles, ncols=n_cols, **below)


def largest(values: Any) -> float:
    """Return the largest finite magnitude, or 1 where there is none."""
    values = np.abs(np.asarray(values, dtype=float))
    return float(values[np.isfinite(values)].max(initial=0.0)) or 1.0


def scale_tops(
    values: Sequence[Any], scale: str, vmax: float | None, chance: float = 0.0
) -> list[float]:
    """Return the top of each panel's scale, which ``chance`` alone never fills."""
    if scale not in ("common", "each"):
        raise ValueError(f'scale must be "common" or "each", got {scale!r}.')
    if vmax is not None:
        if not 0 < vmax < np.inf:
            raise ValueError(f"vmax must be a positive number, got {vmax!r}.")
        return [float(vmax)] * len(values)
    values = [np.append(value, 2 * chance) for value in values]
    if scale == "each":
        return [largest(value) for value in values]
    return [largest(np.concatenate(values))] * len(values)


def cell_borders(centres: np.ndarray) -> np.ndarray:
    """Return the borders of the cells of an image that lie at ``centres``."""
    steps = np.diff(centres) if len(centres) > 1 else np.ones(1)
    padded = np.r_[centres[0] - steps[0], centres, centres[-1] + steps[-1]]
    return (padded[1:] + padded[:-1]) / 2


def colors_for(top: float, signed: bool = False) -> ScalarMappable:
    """Return the colour scale from 0, or from ``-top`` if signed, to ``top``."""
    if signed:
        return ScalarMappable(Normalize(-top, top), DIVERGING)
    return ScalarMappable(Normalize(0, top), SEQUENTIAL)


def add_colorbar(
    cax: Axes, colors: ScalarMappable, label: str, *, horizontal: bool = False
) -> None:
    """Fill ``cax`` with a labelled colour bar."""
    bar = cax.figure.colorbar(
        colors,
        cax=cax,
        orientation="horizontal" if horizontal else "vertical",
        ticks=MaxNLocator(4 if horizontal else 5, steps=[1, 2, 5, 10]),
        format="%g",
    )
    bar.set_label(label, fontsize=SMALL, labelpad=2, parse_math=False)
    cax.spines["outline"].set_linewidth(0.4)
    cax.tick_params(labelsize=SMALL, length=2, width=0.4, pad=2)
