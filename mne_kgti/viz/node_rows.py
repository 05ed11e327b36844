"""What the figures with a row for each node share."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.transforms import offset_copy

from ..stats.ranking import LEADS
from .labels import shorten
from .style import HIGHLIGHT, SMALL

# A node's lead scatters by about 1 by chance, and the largest of many reaches this.
CHANCE_LEAD = 3.0
ROW_INCHES = 0.125


def split_table(table: Any, value: str) -> dict[str, pd.DataFrame]:
    """Return the rankings in a table of ``rank_nodes``, each under its title."""
    if not (isinstance(table, pd.DataFrame) and {"node", *LEADS} <= set(table)):
        raise TypeError(
            f"Expected the table of stats.rank_nodes(), got {type(table).__name__}."
        )
    if table.empty:
        raise ValueError("There is nothing to plot: the table has no rows.")
    check_value(value)
    keys = [
        key for key in table.columns[: table.columns.get_loc("node")] if key != "time"
    ]
    if not keys:
        return {"": table}
    return {
        ", ".join(
            str(label) if key == "condition" else f"{key} {label}"
            for key, label in zip(keys, labels, strict=True)
        ): rows
        for labels, rows in table.groupby(keys, sort=False)
    }


def check_value(value: str) -> None:
    """Refuse what is no measure of a node."""
    if value not in LEADS:
        raise ValueError(f"value must be one of {LEADS}, got {value!r}.")


def name_rows(
    ax: Axes, names: Sequence[str], rows: np.ndarray, marked: Mapping[str, np.ndarray]
) -> list[Line2D]:
    """Name some nodes down the y axis, and return the keys of the marks beside them."""
    labels = [shorten(names[node]) for node in rows]
    ax.set_yticks(range(len(rows)), labels, fontsize=SMALL - 1, parse_math=False)
    ax.set_ylim(len(rows) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0, pad=3 + 7 * len(marked))
    handles = []
    for i, (label, nodes) in enumerate(marked.items()):
        y = np.flatnonzero(np.isin(rows, nodes))
        beside = offset_copy(
            ax.get_yaxis_transform(), ax.get_figure(root=True), -5 - 7 * i, 0, "points"
        )
        handles += ax.plot(
            np.zeros(len(y)),
            y,
            "sDo^"[i % len(HIGHLIGHT)],
            color=HIGHLIGHT[i % len(HIGHLIGHT)],
            ms=4,
            transform=beside,
            clip_on=False,
            scalex=False,
            scaley=False,
            label=label,
            gid="highlight",
        )
        for row in y:
            ax.get_yticklabels()[row].set_fontweight("bold")
    return handles
