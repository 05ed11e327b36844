"""Decide what a report holds, and add it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from numbers import Integral
from typing import Any

import matplotlib.pyplot as plt
import mne

from ..estimators.access import all_measures
from ..progress import progress, shown_as
from ..stats import Comparison
from ..stats.sample import as_results
from .cleaning import cleaning_items
from .graphs import graph_items, model_items
from .items import Item
from .methods import methods_html
from .study import comparison_items


@shown_as("Report")
def add_to_report(
    report: mne.Report,
    results: Any,
    info: Any = None,
    *,
    inst: Any = None,
    title: str = "Kernel connectivity",
    n_edges: int = 20,
    alpha: float = 0.05,
    pos: Any = None,
    tags: str | Sequence[str] = ("connectivity",),
    replace: bool = False,
) -> None:
    """Add figures, the strongest edges, model checks and methods to a report.

    Parameters
    ----------
    report : mne.Report
        The report to add a section to.
    results : Connectivity | list | dict | Comparison | KernelGraph
        A result; the list that several measures give, which fills the table of edges;
        a list of subjects, which are averaged; a fitted model, which adds its
        strongest edge's function and its patterns; or a test of
        :mod:`mne_kgti.stats`. A dict names conditions, groups and tests, in any mix.
    info : mne.Info | None
        The sensor positions, as for :func:`mne_kgti.viz.plot_degree`.
    inst : Raw | Epochs | ndarray | None
        The recording that was fitted, to show the lost samples on its traces.
    title : str
        The title of the section.
    n_edges : int
        The most rows in a table of edges.
    alpha : float
        For a test, the largest corrected p-value that counts as significant.
    pos : array-like | dict | "circle" | None
        Positions in place of those of ``info``.
    tags : str | list of str
        The tags by which the report filters its content.
    replace : bool
        Whether to replace what an earlier call added under the same title.
    """
    if not isinstance(report, mne.Report):
        raise TypeError(
            f"report must be an mne.Report, got {type(report).__name__}. Call "
            "add_to_report(mne.Report(), results, info)."
        )
    if not isinstance(n_edges, Integral) or n_edges < 1:
        raise ValueError(f"n_edges must be a positive integer, got {n_edges!r}.")
    entries = dict(_flatten(results))
    if not entries:
        raise ValueError("There is nothing to report: the dict is empty.")
    tests = {k: v for k, v in entries.items() if isinstance(v, Comparison)}
    models = {k: v for k, v in entries.items() if hasattr(v, "get_connectivity")}
    groups = {
        label: _results(item) for label, item in entries.items() if label not in tests
    }
    layout = dict(info=info, pos=pos, show=False)

    def items() -> Iterator[Item]:
        if groups:
            yield from graph_items(groups, layout, n_edges)
            yield from cleaning_items(groups, inst)
        for label, model in models.items():
            yield from model_items(label, model, layout)
        for label, test in tests.items():
            yield from comparison_items(label, test, layout, n_edges, alpha)
        yield Item("Methods", methods_html(groups, tests))

    add_items(report, items(), section=title, tags=tags, replace=replace)


def add_items(report: mne.Report, items: Iterable[Item], **options: Any) -> None:
    """Add some items to a report, and close their figures."""
    before = set(plt.get_fignums())
    try:
        # Everything is drawn first, so that an error leaves the report as it was.
        with plt.ioff(), plt.rc_context({"figure.max_open_warning": 0}):
            items = list(progress(items, "Drawing"))
        for item in progress(items, "Report"):
            item.add_to(report, **options)
    finally:
        for number in set(plt.get_fignums()) - before:
            plt.close(number)


def _flatten(results: Any, label: str = "") -> Iterator[tuple[str, Any]]:
    if not isinstance(results, Mapping):
        yield label, results
        return
    for key, item in results.items():
        yield from _flatten(item, f"{label}, {key}" if label else str(key))


def _results(item: Any) -> list[Any]:
    if hasattr(item, "get_connectivity"):
        return item.get_connectivity(all_measures(item))
    return as_results(item, "results")
