import matplotlib.pyplot as plt
import mne
import mne_connectivity as mc
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from mne_kgti import viz
from mne_kgti.estimators.containers import stack_times

NAMES = ["a", "b", "c", "d"]
POS = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])
WEIGHTS = np.array([[0, 4, 2, 0], [0, 0, 1, 0], [0, 0, 0, 0], [0, 0, 0, 0]])
SENSOR_PLOTS = [viz.plot_degree, viz.plot_flow, viz.plot_graph]


def tails_and_tips(arrows):
    polygons = np.array([path.vertices[:-1] for path in arrows.get_paths()])
    return polygons[:, 0], polygons[:, polygons.shape[1] // 2]


def test_radius_is_proportional_to_degree(make_result, drawn):
    cons = dict(
        few=make_result(NAMES, WEIGHTS == 4), many=make_result(NAMES, WEIGHTS, "d")
    )
    common = viz.plot_degree(cons, direction="out")
    few, many = (drawn(ax, "values").get_widths() for ax in common.axes)
    assert_allclose(many / many[0], [1, 0.5, 0])
    assert_allclose(few / many[0], [0.5, 0, 0, 0])
    assert [ax.get_title() for ax in common.axes] == ["few", "many"]
    assert_allclose(drawn(common.axes[0], "key").get_widths(), many[1::-1])
    each = viz.plot_degree(cons, direction="out", scale="each")
    assert drawn(each.axes[0], "values").get_widths()[0] == many[0]


def test_epochs_and_subjects_give_the_mean_degree(make_result, drawn):
    first = make_result(NAMES, WEIGHTS)
    second = make_result(NAMES[::-1], (WEIGHTS == 1)[::-1, ::-1], bads="a")
    figure = viz.plot_degree([first, second], direction="out", vmax=2)
    widths = drawn(figure.axes[0], "values").get_widths()
    assert_allclose(widths / widths[0], [1, 0.5, 0, 0])  # "a" is bad once, not 0
    data = np.stack([WEIGHTS.ravel(), WEIGHTS.T.ravel()]).astype(float)
    epochs = mc.EpochConnectivity(data, n_nodes=4, names=NAMES, measure="edges")
    figure = viz.plot_degree(epochs, direction="out", vmax=2)
    assert_allclose(
        drawn(figure.axes[0], "values").get_widths() / widths[0], [0.5, 0.5, 0.5, 0]
    )


@pytest.mark.parametrize("measure", ["edges", "flow", "strength"])
def test_arrows_point_from_source_to_target(make_result, drawn, measure):
    figure = viz.plot_graph(make_result(NAMES, WEIGHTS, measure=measure), pos=POS)
    tails, tips = tails_and_tips(drawn(figure.axes[0], "edges"))
    assert_allclose(tails, POS[[1, 0, 0]], atol=0.07)  # weakest first
    assert_allclose(tips, POS[[2, 2, 1]], atol=0.07)


def test_a_trimmed_graph_keeps_the_strongest_and_says_so(make_result, drawn, legible):
    figure = viz.plot_graph(make_result(NAMES, WEIGHTS), pos=POS, max_edges=1)
    assert_allclose(tails_and_tips(drawn(figure.axes[0], "edges"))[1], [POS[1]], 0.07)
    assert "1 strongest of 3 edges" in legible(figure)


@pytest.mark.parametrize("measure", ["edges", "flow"])
def test_senders_are_red(make_result, drawn, measure):
    figure = viz.plot_flow(make_result(NAMES, WEIGHTS, measure=measure))
    red, _, blue, _ = drawn(figure.axes[0], "values").get_facecolors().T
    assert_array_equal(np.sign((red - blue).round(1)), [1, -1, -1, 0])


def test_matrix_has_sources_as_rows(make_result, legible):
    figure = viz.plot_matrix(make_result(NAMES, WEIGHTS, bads="d"))
    (ax,) = figure.axes
    image = ax.images[0].get_array()
    assert_array_equal(image[:3, :3], WEIGHTS[:3, :3])
    assert image.mask[3].all() and image.mask[:, 3].all()
    assert (ax.get_ylabel(), ax.get_xlabel()) == ("Source", "Target")
    assert {"Edge strength", "Bad or absent"} <= set(legible(figure))
    figure = viz.plot_matrix(make_result(NAMES, WEIGHTS, measure="pvalue"))
    assert_allclose(figure.axes[0].images[0].get_array(), 3 * (WEIGHTS > 0))


def test_groups_by_tasks_form_a_grid(make_result, legible):
    con = make_result(NAMES, WEIGHTS)
    groups = {group: dict.fromkeys("123", con) for group in ("healthy", "patients")}
    figure = viz.plot_matrix(groups)
    assert figure.axes[0].get_gridspec().get_geometry() == (2, 3)
    assert "patients, 2" in legible(figure)


def test_times_choose_the_snapshots(make_graph, drawn):
    graphs = [make_graph(NAMES, count) for count in (1, 2, 3)]
    figure = viz.plot_graph(
        stack_times(graphs, "edges", [0, 0.1, 0.2]), times=[0.19, 0]
    )
    assert [ax.get_title() for ax in figure.axes] == ["0.2 s", "0 s"]
    assert [len(drawn(ax, "edges").get_paths()) for ax in figure.axes] == [3, 1]


@pytest.mark.parametrize("plot", SENSOR_PLOTS)
def test_a_bad_channel_is_crossed_out(plot, make_result, drawn, legible):
    figure = plot(make_result(NAMES, WEIGHTS, bads="d"), pos=POS)
    cross = drawn(figure.axes[0], "missing").get_xydata()
    assert_allclose(np.nanmedian(cross, axis=0), POS[3], atol=0.05)
    assert "Bad or absent" in " ".join(legible(figure))


@pytest.mark.parametrize("plot", [*SENSOR_PLOTS, viz.plot_matrix])
def test_own_axes_odd_names_and_empty_graphs(plot, make_result, legible):
    names = ["$a_$", "<b>Cz</b>", "=1+1"]
    figure, axes = plt.subplots(1, 2, figsize=(10, 4), layout="constrained")
    cons = {"$x^$": make_result(names, 3), "empty": make_result(names, 0)}
    assert plot(cons, axes=axes, show=False) is figure
    assert {*names, "$x^$"} <= set(legible(figure))
    assert len(plt.get_fignums()) == 1


@pytest.mark.parametrize("plot", SENSOR_PLOTS)
@pytest.mark.parametrize("recording", ["meg", "eeglab", "eegbci"])
def test_real_layouts_are_legible(plot, recording, make_result, legible, request):
    if recording == "meg":
        info = mne.channels.read_meg_canonical_info("neuromag")
    else:
        folder = request.getfixturevalue("data_dir") / recording
        info = mne.io.read_raw(max(folder.iterdir()), verbose="error").info
    names = info.ch_names
    figure = plot(make_result(names, 10 * len(names), bads=names[3:4]), info)
    assert any(line.get_gid() == "head" for line in figure.axes[0].lines)
    named = set(legible(figure)) & {name.rstrip(".") for name in names}
    assert len(named) == (12 if recording == "meg" else len(names))


@pytest.mark.parametrize(
    ("plot", "options", "message"),
    [
        (viz.plot_degree, dict(scale="own"), '"common" or "each"'),
        (viz.plot_degree, dict(direction="up"), "direction must be"),
        (viz.plot_degree, dict(show_names=["z"]), r"lacks: \['z'\]"),
        (viz.plot_graph, dict(max_edges=0), "positive integer"),
        (viz.plot_graph, dict(times=0.1), "time axis"),
        (viz.plot_graph, dict(axes=[]), "1 panel"),
        (viz.plot_matrix, dict(vmax=-1), "positive number"),
    ],
)
def test_bad_options_leave_no_figure(plot, options, message, make_result):
    with pytest.raises(ValueError, match=message):
        plot(make_result(NAMES, WEIGHTS), **options)
    assert not plt.get_fignums()


@pytest.mark.parametrize("plot", SENSOR_PLOTS)
def test_pvalues_are_not_drawn_as_edges(plot, make_result):
    pvalues = make_result(NAMES, WEIGHTS, measure="pvalue")
    with pytest.raises(ValueError, match="plot_matrix"):
        plot(pvalues)
    assert plot([pvalues, make_result(NAMES, WEIGHTS)]).axes[0].get_title() == ""


@given(
    plot=st.sampled_from([*SENSOR_PLOTS, viz.plot_matrix]),
    n_nodes=st.integers(3, 40),
    name=st.sampled_from(["{}", "LH{}", "MEG {:04}", "superiortemporal_{}-lh"]),
    n_dims=st.integers(0, 3),
)
def test_any_layout_is_legible(make_result, legible, plot, n_nodes, name, n_dims):
    names = [name.format(i) for i in range(n_nodes)]
    pos = np.random.default_rng(n_nodes).random((n_nodes, 3)) * (np.arange(3) < n_dims)
    options = {} if plot is viz.plot_matrix else dict(pos=pos)
    figure = plot(make_result(names, 2 * n_nodes, bads=names[:1]), **options)
    assert any("Bad or absent" in text for text in legible(figure))
    plt.close(figure)
