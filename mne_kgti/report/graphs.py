"""The report of graphs: summary, figures, strongest edges and model checks."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from .. import metrics, viz
from ..estimators.containers import stored
from ..stats.sample import mean_present
from ..viz.checks import CHECKS
from ..viz.panels import GRAPHS, Panel, as_panels, members, missing_nodes
from ..viz.style import measure_label
from .items import Item, bullets, heading, paragraph, table, titled
from .steps import cleaning_steps

Groups = Mapping[str, list[Any]]
_COLUMNS = dict(edges="Strength", pvalue="p (uncorrected)", adjacency="Edge")
_FLOOR = (
    "The floor is the strength that noise and mixing could give a pair as a side "
    "effect of the other links. An edge must exceed it."
)


def _holding(groups: Groups, measure: str) -> dict[str, list[Any]]:
    """Return the results of one measure, or nothing unless every group has it."""
    chosen = {
        label: [con for con in group if con.attrs.get("measure") == measure]
        for label, group in groups.items()
    }
    return chosen if all(chosen.values()) else {}


def graph_items(groups: Groups, layout: dict[str, Any], n_edges: int) -> Iterator[Item]:
    """Yield what the report shows of some conditions or groups."""
    main = {label: members(group) for label, group in groups.items()}
    panels, _ = as_panels(main, measures=None)
    measure = panels[0].measure
    over_time = panels[0].time is not None
    yield Item("Summary", _summary(main, panels))
    if over_time and measure in GRAPHS:
        caption = "The edges with the highest peaks, in the order in which they peak."
        yield Item("Time course", viz.plot_time_course(main, show=False), caption)
    if over_time and measure in GRAPHS[:3]:
        caption = "What each node sends in each window."
        yield Item("Node course", viz.plot_node_course(main, show=False), caption)
    results = [con for group in main.values() for con in group]
    if measure in GRAPHS and all(
        stored(con, "settings").get("freqs") for con in results
    ):
        caption = "The edges with the highest peaks, at each frequency."
        yield Item("Spectra", viz.plot_spectrum(main, show=False), caption)
    if measure in GRAPHS:
        caption = "An arrow runs from a source to the target that its past predicts."
        if any(len(panel.graphs) > 1 for panel in panels):
            caption += " A mean has an arrow wherever any of its graphs has one."
        yield Item("Graph", viz.plot_graph(main, **layout), caption)
    if measure in ("edges", "adjacency", "strength"):
        what = "summed strength" if measure == "strength" else "number of edges"
        caption = f"A circle's radius is the node's {what}, in and out."
        yield Item("Degree", viz.plot_degree(main, **layout), caption)
    if measure in GRAPHS:
        figure = viz.plot_flow(main, **layout)
        yield Item("Net flow", figure, "Senders are red, and receivers blue.")
    caption = "Rows are sources, and columns targets."
    yield Item("Matrix", viz.plot_matrix(main, show=False), caption)
    if measure in GRAPHS:
        yield Item("Strongest edges", _strongest(groups, panels, n_edges))
    yield from _checks(main)


def _summary(main: Groups, panels: list[Panel]) -> str:
    rows = []
    for panel in panels:
        bad = missing_nodes(panel.matrix)
        row: dict[str, Any] = {"Graph": panel.title, "Channels": int((~bad).sum())}
        if panel.measure in ("edges", "adjacency"):
            summed = (
                metrics.strength if panel.measure == "adjacency" else metrics.degree
            )
            counts = np.nansum(summed(panel.graphs, "in"), axis=-1)
            pairs = (~np.isnan(panel.graphs)).sum(axis=(1, 2))
            counts = np.where(pairs, counts, np.nan)
            row["Edges"] = mean_present(counts, 0)
            row["Density"] = mean_present(counts / np.maximum(pairs, 1), 0)
            if panel.detectable:
                row["Least detectable strength"] = panel.detectable
        row["Bad or absent"] = ", ".join(np.array(panel.names)[bad]) or "none"
        rows.append(row)
    frame = pd.DataFrame(rows)
    html = table(frame if frame["Graph"].any() else frame.drop(columns="Graph"))
    if "Edges" in frame and (frame["Edges"] == 0).any():
        html += paragraph(
            "A graph without edges does not show that there are no links. A link is "
            "missed if it is under the least detectable strength, which more data "
            "lower, or if it cannot be told from the mixing of the channels."
        )
    for label, (con, *others) in main.items():
        # Only the ICA of version 0.1.0 could leave a sensor without a node.
        if not others and (silent := stored(con, "diagnostics").get("silent")):
            html += paragraph(
                "Without a source after unmixing, and so without edges"
                f"{f' ({label})' if label else ''}: {', '.join(silent)}."
            )
    return html


def _strongest(groups: Groups, panels: list[Panel], n_edges: int) -> str:
    # The other measures describe one fit; a mean of p-values would say nothing.
    held = dict.fromkeys(c.attrs.get("measure") for g in groups.values() for c in g)
    others = {
        measure: as_panels(_holding(groups, measure), measures=None)[0]
        for measure in held
        if measure not in (*GRAPHS[:3], panels[0].measure)
        and _holding(groups, measure)
        and all(len(panel.graphs) == 1 for panel in panels)
    }
    html = ""
    for i, panel in enumerate(panels):
        weights, names = np.nan_to_num(panel.matrix), np.array(panel.names)
        order = np.argsort(-weights, axis=None, kind="stable")[:n_edges]
        pairs = np.unravel_index(order[weights.flat[order] > 0], weights.shape)
        columns = {"Source": names[pairs[0]], "Target": names[pairs[1]]}
        for own in (panel, *(other[i] for other in others.values())):
            label = _COLUMNS.get(own.measure or "", measure_label(own.measure))
            columns[label] = own.matrix[pairs]
        found = (
            table(pd.DataFrame(columns)) if weights.any() else paragraph("No edges.")
        )
        html += heading(panel.title) + found
    return html + paragraph(_FLOOR) * ("floor" in others)


def _checks(main: Groups) -> Iterator[Item]:
    fits = {
        label: [stored(con, "diagnostics") for con in group]
        for label, group in main.items()
    }
    html = ""
    for label, group in fits.items():
        lines = [
            step if len(group) == 1 else f"{step} ({count} of {len(group)} results)"
            for step, count in cleaning_steps(group).items()
        ]
        html += heading(label) + (
            bullets(lines) if lines else paragraph("The result records no cleaning.")
        )
    yield Item("Cleaning and guards", html)
    if all(fit.keys() >= CHECKS.keys() for group in fits.values() for fit in group):
        caption = (
            "The share of each node's variance that the model predicts, and the "
            "largest autocorrelation left in its residuals, which should be near 0."
        )
        yield Item("Model checks", viz.plot_checks(main, show=False), caption)


def model_items(label: str, model: Any, layout: dict[str, Any]) -> Iterator[Item]:
    """Yield the figures that need the fitted model, not only its result."""
    if not hasattr(model, "get_edge"):
        return
    weights = model.strength_ * model.adjacency_
    if weights.any():
        source, target, *_ = np.unravel_index(weights.argmax(), weights.shape)
        names = model.names_
        figure = viz.plot_edge(model, names[source], names[target], show=False)
        caption = "The fitted function of the source, and its size at each lag."
        yield Item(titled("The strongest edge's function", label), figure, caption)
    if model.patterns_ is not None:
        caption = "How the busiest nodes project to the sensors."
        figure = viz.plot_patterns(model, **layout)
        yield Item(titled("Patterns", label), figure, caption)
