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
_AGAINST_CHANCE = _FIGURES | dict(
    graph=("Significant edges", "The edges that exceed chance across the subjects."),
    matrix=("Mean by pair", _FIGURES["matrix"][1]),
    nodes=("Mean by node", _FIGURES["nodes"][1]),
)
_HEADINGS = dict(pvalue="p", freq="Band (Hz)", time="Time (s)")


def comparison_items(
    label: str, test: Comparison, layout: dict[str, Any], n_edges: int, alpha: float
) -> Iterator[Item]:
    """Yield the tables and figures of one test."""
    chance = test.against_chance
    if not chance:
        yield Item(titled("Density and in-degree", label), _density(test))
    if test.times is not None:
        figure = viz.plot_time_course(test, alpha=alpha, show=False)
        yield Item(
            titled("Mean over time" if chance else "Differences over time", label),
            figure,
        )
    for kind, (title, caption) in (_AGAINST_CHANCE if chance else _FIGURES).items():
        figure = viz.plot_comparison(test, kind=kind, alpha=alpha, **layout)
        yield Item(titled(title, label), figure, caption)
    title = "Clearest edges" if chance else "Clearest differences"
    yield Item(titled(title, label), _clearest(test, n_edges, alpha))


def comparison_text(test: Comparison) -> str:
    """Describe a test for a methods section."""
    tested = dict(
        both="strength and its time-reversed asymmetry (after Haufe et al., 2013)",
        asymmetry="time-reversed asymmetry (after Haufe et al., 2013)",
        strength="strength",
    )[test.quantity]
    both = test.quantity == "both"
    if test.against_chance:
        text = [f"The group was tested against chance on its unthresholded {tested}."]
        text += ["An edge had to exceed chance in both."] * both
    else:
        text = [f"Graphs were compared on their unthresholded {tested}."]
        text += ["An edge had to differ in both, in the same direction."] * both
    if test.adjusted_for:
        text.append(f"The tests were adjusted for {', '.join(test.adjusted_for)}.")
    text.append(
        "Edges were tested two-sided, on an inverse hyperbolic sine scale, with "
        f"{test.n_permutations:,} permutations, and corrected for the family-wise "
        "error by the largest statistic."
    )
    text += [
        "The asymmetry was corrected over the edges whose strength passed a screen."
    ] * both
    text += [
        *test.safeguards,
        "Sets of joined edges were tested with the network-based statistic (Zalesky "
        "et al., 2010).",
    ]
    if not test.against_chance:
        text.append(
            "For density and mean in-degree, a pair counted where every tested "
            f"quantity exceeded {test.table['threshold'].iloc[0]:.3g}, in all graphs "
            "alike."
        )
    return " ".join(text)


def _density(test: Comparison) -> str:
    """Return the densities and mean in-degrees: Table 1 of Moscu et al. (2020)."""
    sizes = ", ".join(f"{cell}: {count}" for cell, count in test.n_units.items())
    order = " (the first group is a)" if list(test.n_units) == ["a", "b"] else ""
    density = test.table.reset_index()
    density["measure"] = density["measure"].str.replace("_in_", " in-")
    return _table(density) + paragraph(
        f"Graphs in the test{order}: {sizes}. Brackets hold 95% intervals. These "
        "densities count the pairs above one threshold for all graphs, and so differ "
        "from those of each graph's own edges."
    )


def _table(frame: pd.DataFrame, difference: str = "Difference") -> str:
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
    plain = ["measure", "source", "target", "effect_size", "threshold"]
    headings = {name: name.replace("_", " ").capitalize() for name in plain}
    return table(
        frame.rename(columns=headings | _HEADINGS | dict(difference=difference))
    )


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
    html += _table(edges.head(n_edges), "Mean" if test.against_chance else "Difference")
    html += heading("Components")
    if not test.components:
        return html + paragraph("No edges stand out enough to form a component.")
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
