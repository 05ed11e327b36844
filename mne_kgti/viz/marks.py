"""What is significant in a comparison, and how an image marks it."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from ..stats import Comparison


def significance(comparison: Any, alpha: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the significant edges, and the edges of significant components.

    Both are [source, target, band, time].
    """
    if not isinstance(comparison, Comparison):
        raise TypeError(
            "Expected the result of a test, such as stats.compare_groups(), got "
            f"{type(comparison).__name__}. plot_difference() draws two plain results."
        )
    if not 0 < alpha < 1:
        raise ValueError(f"alpha must be between 0 and 1, got {alpha!r}.")
    edges = comparison.edge_pvalue <= alpha
    components = np.zeros_like(edges)
    for component in comparison.components:
        if component.pvalue <= alpha:
            components |= component.mask
    n_times = 1 if comparison.times is None else len(comparison.times)
    shape = (*edges.shape[:2], -1, n_times)
    return edges.reshape(shape), components.reshape(shape)


def effect_label(comparison: Comparison) -> str:
    """Say what the ``difference`` of a comparison is."""
    quantity = "asymmetry" if comparison.quantity == "asymmetry" else "strength"
    cells = list(comparison.n_units)
    if comparison.against_chance:
        return f"Mean {quantity}"
    if cells == ["results"]:
        return f"Slope of {quantity} on the score"
    if cells == ["mean"]:
        return f"{quantity.capitalize()} − baseline"
    if len(cells) == 2 and len("".join(cells)) <= 24:
        return f"{quantity.capitalize()}, {cells[0]} − {cells[1]}"
    return f"Difference in {quantity}"


def kinds_of_mark(
    edges: np.ndarray, components: np.ndarray | None, alpha: float
) -> list[tuple[np.ndarray, str, str, str]]:
    """Return the mask, id, label and fill of each kind of dot."""
    if components is None:
        return [(edges, "significant", "Detected", "black")]
    return [
        (edges, "significant", f"Edge, corrected p ≤ {alpha:g}", "black"),
        (components & ~edges, "component", "In a significant component", "white"),
    ]


def mark_cells(
    ax: Axes,
    edges: np.ndarray,
    components: np.ndarray | None,
    alpha: float,
    x: np.ndarray | None = None,
    y: np.ndarray | None = None,
) -> list[Line2D]:
    """Dot the significant cells of an image whose columns lie at ``x``, rows at ``y``.

    Without ``components``, the cells are the detected edges of a result.
    """
    size = float(np.clip(130 / max(edges.shape), 1.5, 5))
    handles = []
    for mask, gid, label, fill in kinds_of_mark(edges, components, alpha):
        edge = "white" if fill == "black" else "black"
        style: dict[str, Any] = dict(
            ls="", marker="o", mfc=fill, mec=edge, mew=size / 9
        )
        rows, columns = np.nonzero(mask)
        places = columns if x is None else x[columns], rows if y is None else y[rows]
        ax.plot(*places, ms=size, gid=gid, **style)
        if mask.any() or gid == "significant":
            label += "" if mask.any() else " (none)"
            handles.append(Line2D([], [], ms=5, label=label, **style))
    return handles
