"""What the command writes beside the result: a table, figures and a report."""

import io
import re
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import mne
import pandas as pd

import mne_kgti as kg

from ..cohort.outputs import Results, to_csv
from ..report.items import paragraph

Render = Callable[[Results, Any], bytes]
_BIPOLAR = (
    "Before anything else, the recording was re-referenced to a bipolar montage. Each "
    "channel is the difference of the two contacts that it is named after."
)


def _as_given(results: Results, measure: str | None = None) -> Any:
    """Return one measure, or the list of all, by condition if there are any."""
    shaped = {
        condition: found[measure] if measure else list(found.values())
        for condition, found in results.items()
    }
    return shaped.get(None, shaped)


def edge_table(results: Results) -> pd.DataFrame:
    """Return a row for each detected edge, the strongest first."""
    table = kg.stats.to_dataframe(_as_given(results))
    table = table[table["adjacency"] > 0].drop(columns=["edges", "adjacency"])
    return table.sort_values("strength", ascending=False, kind="stable")


def _edges_csv(results: Results, inst: Any) -> bytes:
    return to_csv(edge_table(results))


def _pyplot() -> Any:
    import matplotlib.pyplot as plt

    plt.switch_backend("agg")  # no window, and no need of a display
    return plt


def _figure(plot: str, results: Results, inst: Any) -> bytes:
    plt, buffer = _pyplot(), io.BytesIO()
    figure = getattr(kg.viz, plot)(_as_given(results, "edges"), inst.info, show=False)
    figure.savefig(buffer, format="png", dpi=150)
    plt.close(figure)
    return buffer.getvalue()


def _report(
    results: Results,
    inst: Any,
    bipolar: bool,
    begin: Callable[[mne.Report, Any], None] | None,
) -> bytes:
    _pyplot()
    report = mne.Report(title="mne-kgti")
    if begin is not None:
        begin(report, inst)
    kg.add_to_report(report, _as_given(results), inst.info, inst=inst)
    if bipolar:
        report.add_html(paragraph(_BIPOLAR), "Montage", tags=("connectivity",))
    return report_bytes(report)


def report_bytes(report: mne.Report) -> bytes:
    """Return a report as one HTML file."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "report.html"
        report.save(path, open_browser=False)
        # Without the clock time, the same input gives the same bytes.
        return re.sub(rb"Created on [\d: -]+ via", b"Created via", path.read_bytes())


def extras(
    with_report: bool,
    bipolar: bool = False,
    begin: Callable[[mne.Report, Any], None] | None = None,
) -> dict[str, Render]:
    """Return the function that makes each file. ``begin`` opens the report."""
    if not with_report:
        return {"edges.csv": _edges_csv}
    return {
        "edges.csv": _edges_csv,
        "graph.png": partial(_figure, "plot_graph"),
        "degree.png": partial(_figure, "plot_degree"),
        "report.html": partial(_report, bipolar=bipolar, begin=begin),
    }
