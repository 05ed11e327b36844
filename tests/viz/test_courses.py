"""Nodes and edges against time and frequency."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import mne_kgti as kg
from mne_kgti.estimators.containers import stack_times, to_connectivity

NAMES = ["A1", "A2", "$B_1$", "B2"]
FREQS = [5.0, 10.0, 20.0]


@pytest.fixture
def graph(make_graph):
    """Make a graph with a strength at A1 → A2, which is an edge from 0.1 up."""

    def make(strength, freqs=None):
        weights = np.zeros((4, 4, *np.shape(strength)))
        weights[0, 1] = strength
        matrices = dict(strength=weights, adjacency=weights >= 0.1)
        matrices["flow"] = weights - weights.swapaxes(0, 1)
        about = dict(diagnostics=dict(detectable=0.1), freqs=freqs)
        return replace(make_graph(NAMES, 0), matrices=matrices, **about)

    return make


@pytest.fixture
def table():
    rows = pd.MultiIndex.from_product([[-1.0, 1.0], NAMES], names=["time", "node"])
    sent = np.array([1, 0, 2, np.nan, 9, 1, 20, np.nan])
    table = rows.to_frame(index=False).assign(sent=sent, received=1.0, score=sent + 1)
    for name in ("sent", "received", "score"):
        table[f"{name}_pvalue"] = np.where(table[name] > 5, 0.01, 0.5)
    return table.assign(line_length=1e-5, variance=np.arange(8.0))


def test_a_steady_edge_does_not_blink(graph, drawn):
    strengths = [0.11, 0.095, 0.105, 0.09]
    con = stack_times(list(map(graph, strengths)), "edges", [1, 2, 3, 4])
    ax = kg.viz.plot_time_course(con, show=False).axes[0]
    cells = drawn(ax, "values")
    assert cells.get_array().tolist() == [strengths] and cells.get_alpha().min() > 0.8
    assert drawn(ax, "significant").get_xdata().tolist() == [1, 3]


def test_a_spectrum_is_whole_and_dotted_where_detected(graph, drawn, legible):
    con = to_connectivity(graph([0.02, 0.3, 0.05], FREQS), "edges")
    figure = kg.viz.plot_spectrum(dict(rest=con), show=False)
    (ax,) = figure.axes
    assert drawn(ax, "values").get_ydata().tolist() == [0.02, 0.3, 0.05]
    assert drawn(ax, "significant").get_xdata().tolist() == [10]
    assert {"A1 → A2", "rest", "Detected"} <= set(legible(figure))


def test_a_map_has_frequencies_as_rows(graph, drawn, legible):
    values = np.array([[0.0, 0.01], [0.02, 0.3], [0.0, 0.05]])
    con = stack_times([graph(own, FREQS) for own in values.T], "edges", [1, 2])
    figure = kg.viz.plot_spectrum(dict(rest=con, task=con), show=False)
    assert drawn(figure.axes[1], "values").get_array().tolist() == values.tolist()
    assert drawn(figure.axes[1], "significant").get_xydata().tolist() == [[2, 10]]
    assert "A1 → A2, task" in legible(figure)


def test_a_node_course_is_faint_where_it_may_be_chance(table, drawn, legible):
    figure = kg.viz.plot_node_course(table, highlight={"Zone": ["A2"]}, show=False)
    ax = figure.axes[0]
    solid = drawn(ax, "values").get_alpha()[:3] == 1
    assert np.argwhere(solid).tolist() == [[0, 1], [2, 1]]
    assert drawn(ax, "highlight").get_ydata().tolist() == [1]
    assert drawn(ax, "onset").get_xdata()[0] == 0
    assert {"Zone", "Onset", "Missing", *NAMES} <= set(legible(figure))


def test_a_node_course_sums_the_edges_of_a_result(graph, drawn):
    con = stack_times([graph(0.05), graph(0.3)], "edges", [1, 2])
    for value, row in (("sent", 0), ("received", 1)):
        ax = kg.viz.plot_node_course(con, value=value, show=False).axes[0]
        assert np.argwhere(drawn(ax, "values").get_array()).tolist() == [[row, 1]]


def test_ranks_are_in_order_and_hollow_within_chance(table, legible):
    last = table.query("time == 1")
    figure = kg.viz.plot_node_ranks(last, n_nodes=2, highlight=["A2"], show=False)
    bars = figure.axes[0].patches
    assert [bar.get_width() for bar in bars] == [20, 9, 1]
    assert [bar.get_facecolor()[:3] == (1, 1, 1) for bar in bars] == [0, 0, 1]
    assert "$B_1$" in legible(figure)


def test_chance_never_fills_a_scale(graph, drawn):
    strength, flow = (to_connectivity(graph(0.01), m) for m in ("strength", "flow"))
    image = kg.viz.plot_matrix(strength, show=False).axes[0].images[0]
    assert image.get_clim()[1] > 0.1 and image.get_alpha().max() < 0.5
    for plot, con, gid in [
        (kg.viz.plot_flow, flow, "values"),
        (kg.viz.plot_degree, strength, "values"),
        (kg.viz.plot_graph, strength, "edges"),
    ]:
        ax = plot(con, show=False).axes[0]
        assert drawn(ax, gid).get_facecolor()[:, 3].max() < 0.5


def test_wrong_inputs_are_named(graph, table):
    con = to_connectivity(graph(0.3), "edges")
    for plot, given, message in [
        (kg.viz.plot_spectrum, con, "freqs="),
        (kg.viz.plot_node_course, con, "time axis"),
        (kg.viz.plot_node_course, table.drop(columns="time"), "window="),
        (kg.viz.plot_node_ranks, table, "several times"),
    ]:
        with pytest.raises(ValueError, match=message):
            plot(given, show=False)
