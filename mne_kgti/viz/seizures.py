"""The traces of a seizure, and how the ranks of several agree."""

from collections.abc import Mapping, Sequence

import mne
import numpy as np
import pandas as pd
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from .courses import draw_cells
from .labels import find_nodes, highlighted
from .node_rows import ROW_INCHES, name_rows
from .style import (
    FAINT,
    INK,
    RED,
    SEQUENTIAL,
    SMALL,
    add_legend_below,
    largest,
    make_axes,
    style_chart,
)

Highlight = Mapping[str, Sequence[str]] | None


def plot_traces(
    epochs: mne.BaseEpochs, nodes: Sequence[str], highlight: Highlight
) -> Figure:
    """Draw some channels of one seizure's preictal and ictal epochs, end to end."""
    figure, (ax,) = make_axes(None, 1, (9.0, 1.3 + 0.17 * len(nodes)))
    duration = len(epochs.times) / epochs.info["sfreq"]
    data = epochs.get_data(list(nodes))
    data -= np.median(data, axis=-1, keepdims=True)
    spacing = 2 * largest(np.nanquantile(np.abs(data), 0.995))
    for x, code in zip(data, epochs.events[:, 2], strict=True):
        start = 0 if code == epochs.event_id.get("ictal") else -duration
        times = start + epochs.times - epochs.tmin
        ax.plot(times, np.arange(len(nodes)) - x.T / spacing, color=INK, lw=0.4)
    style_chart(ax, f"Time (s); rows are {1e6 * spacing:,.0f} µV apart", "")
    handles = [ax.axvline(0, color=RED, lw=1, ls="--", label="Onset")]
    handles += name_rows(
        ax, nodes, np.arange(len(nodes)), highlighted(nodes, highlight)
    )
    ax.set(xlim=(-duration, duration), ylim=(len(nodes), -1))
    add_legend_below(ax, handles)
    return figure


def plot_agreement(
    table: pd.DataFrame, nodes: Sequence[str], highlight: Highlight, alpha: float
) -> Figure:
    """Write the rank of what some nodes send in each ``seizure`` of a table."""
    wide = table.pivot(index="node", columns="seizure", values=["sent", "sent_pvalue"])
    names, ranks = list(wide.index), wide["sent"].rank(ascending=False)
    rows = ranks.iloc[find_nodes(names, nodes, "nodes")].median(axis=1).sort_values()
    drawn = find_nodes(names, list(rows.index), "nodes")
    values, clear = (
        ranks.to_numpy()[drawn],
        wide["sent_pvalue"].to_numpy()[drawn] <= alpha,
    )
    size = max(5.0, 2 + 0.45 * values.shape[1]), 1.4 + 1.5 * ROW_INCHES * len(drawn)
    figure, (ax,) = make_axes(None, 1, size)
    colors = ScalarMappable(Normalize(0, 1), SEQUENTIAL)
    x, y = np.arange(values.shape[1]), np.arange(len(drawn))
    draw_cells(ax, x, y, values**-0.5, colors, np.where(clear, 1.0, FAINT))
    for row, column in np.argwhere(np.isfinite(values)):
        rank = values[row, column]
        color = "white" if clear[row, column] and rank < 8 else INK
        ax.text(
            column, row, f"{rank:.0f}", c=color, size=SMALL, ha="center", va="center"
        )
    ax.set_xticks(x, list(map(str, ranks.columns)), parse_math=False)
    style_chart(ax, "Seizure", "")
    faint = Patch(fc=SEQUENTIAL(0.2), alpha=FAINT, label=f"Corrected p > {alpha:g}")
    add_legend_below(
        ax, [*name_rows(ax, names, drawn, highlighted(names, highlight)), faint]
    )
    return figure
