"""The report of a test between groups, conditions or times."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from .. import viz
from ..stats import Comparison, to_dataframe
from .items import Item, heading, paragraph, table, titled

_FIGURES = dict(
    graph=("Significant edges", "Red edges are higher, and blue edges lower."),
    matrix=("Differences by pair", "Every pair, significant or not."),
    nodes=("Differences by node", "The mean over each node's sources, and targets."),
)
_HEADINGS = dict(pvalue="p", freq="Band (Hz)", time="Time (s)")


def comparison_items(
    label: str, test: Comparison, layout: dict[str, Any], n_edges: int, alpha: float
) -> Iterator[Item]:
    """Yield the tables and figures of one test."""
    sizes = ", ".join(f"{cell}: {count}" for cell, count in test.n_units.items())
    order = " (the first group is a)" if list(test.n_units) == ["a", "b"] else ""
    note = paragraph(
        f"Graphs in the test{order}: {sizes}. Brackets hold 95% intervals. These "
        "densities count the pairs above one threshold for all graphs, and so differ "
        "from those of each graph's own edges."
    )
    density = test.table.reset_index()
    density["measure"] = density["measure"].str.replace("_in_", " in-")
    yield Item(titled("Density and in-degree", label), note + _table(density))
    if test.times is not None:
        figure = viz.plot_time_course(test, alpha=alpha, show=False)
        yield Item(titled("Differences over time", label), figure)
    for kind, (title, caption) in _FIGURES.items():
        figure = viz.plot_comparison(test, kind=kind, alpha=alpha, **layout)
        yield Item(titled(title, label), figure, caption)
    yield Item(titled("Clearest differences", label), _clearest(test, n_edges, alpha))


def _table(frame: pd.DataFrame) -> str:
    """Join each estimate with its interval, and spell out the headings."""
    frame = frame.copy()
    for name in [name for name in frame if f"{name}_low" in frame]:
        ends = zip(
            frame[name],
            frame.pop(f"{name}_low"),
            frame.pop(f"{name}_high"),
            strict=True,
        )
        frame[name] = [f"{x:.3g} [{low:.3g},\xa0{high:.3g}]" for x, low, high in ends]
    plain = ["measure", "source", "target", "difference", "effect_size", "threshold"]
    headings = {name: name.replace("_", " ").capitalize() for name in plain}
    return table(frame.rename(columns=headings | _HEADINGS))


def clearest_edges(test: Comparison) -> pd.DataFrame:
    """Return the rows of a test, the most significant first."""
    edges = to_dataframe(test)
    order = np.lexsort([-edges["statistic"].abs(), edges["pvalue"]])
    return edges.iloc[order]


def _clearest(test: Comparison, n_edges: int, alpha: float) -> str:
    edges = clearest_edges(test).drop(columns="statistic")
    html = heading("Edges") + paragraph(
        f"{(edges['pvalue'] <= alpha).sum():,} of {len(edges):,} tests have a "
        f"family-wise corrected p of {alpha:g} or less. Intervals are not corrected."
    )
    html += _table(edges.head(n_edges)) + heading("Components")
    if not test.components:
        return html + paragraph("No edges differ enough to form a component.")
    rows = [
        {
            "Direction": "higher" if component.sign > 0 else "lower",
            "Edges": len(component.edges),
            "p": component.pvalue,
            "Clearest edges": ", ".join(f"{s} → {t}" for s, t in component.edges[:5]),
        }
        for component in test.components[:n_edges]
    ]
    note = "A corrected p-value speaks of the whole component, not of any one edge."
    return html + paragraph(note) + table(pd.DataFrame(rows))
