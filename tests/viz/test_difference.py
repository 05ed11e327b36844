import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from mne_kgti import stats, viz
from mne_kgti.estimators.containers import stack_times, to_connectivity

NAMES = ["Fz", "Cz", "Pz", "C3", "C4"]
TIMES = [-0.1, 0.0, 0.1, 0.2, 0.3]
EFFECT = np.zeros((5, 5))
EFFECT[0, 1], EFFECT[3, 2] = 0.5, -0.3


@pytest.fixture(scope="module")
def subjects(make_graph):
    rng = np.random.default_rng(0)

    def graph(size):
        return make_graph(NAMES, rng.normal(1, 0.01, (5, 5)) + size * EFFECT, ["C4"])

    def make(size, *, over_time=False):
        if not over_time:
            return [to_connectivity(graph(size), "strength") for _ in range(8)]
        return [
            stack_times([graph(size * (t == 0.2)) for t in TIMES], "strength", TIMES)
            for _ in range(8)
        ]

    return make


def compare(a, b):
    return stats.compare_groups(a, b, n_permutations=200, rng=0)


def test_planted_differences_are_marked(subjects, drawn, legible):
    test = compare(subjects(1), subjects(0))
    figure = viz.plot_comparison(test, alpha=0.02)
    arrows = drawn(figure.axes[0], "edges")
    outlined = np.array(arrows.get_linewidths()) > 0.5
    red, _, blue, _ = arrows.get_facecolors()[outlined].T
    assert_array_equal(red > blue, [False, True])
    assert "Strength, a − b" in legible(figure)
    figure = viz.plot_comparison(test, kind="matrix", alpha=0.02)
    marks = drawn(figure.axes[0], "significant").get_xydata()
    assert_array_equal(marks, [(1, 0), (2, 3)])
    assert "Bad or absent" in legible(figure)
    figure = viz.plot_comparison(test, kind="nodes", alpha=0.02)
    for ax, nodes in zip(figure.axes, ([1, 2], [0, 3]), strict=True):
        places = drawn(ax, "values").get_offsets()
        assert_array_equal(drawn(ax, "significant").get_offsets(), places[nodes])
    assert "Outgoing" in legible(figure)


def test_nothing_significant_draws_no_arrow(subjects, drawn, legible):
    same = subjects(0)
    figure = viz.plot_comparison(compare(same, same))
    assert not drawn(figure.axes[0], "edges").get_paths()
    assert "Nothing differs at p ≤ 0.05, corrected" in legible(figure)


def test_a_difference_shows_at_its_time(subjects, drawn, legible):
    test = compare(subjects(1, over_time=True), subjects(0, over_time=True))
    figure = viz.plot_time_course(test, edges=2, alpha=0.02)
    marks = drawn(figure.axes[0], "significant").get_xydata()
    assert_allclose(marks, [(0.2, 0), (0.2, 1)])
    assert {"Fz → Cz", "C3 → Pz"} <= set(legible(figure))
    figure = viz.plot_comparison(test, alpha=0.02)
    assert [ax.get_title() for ax in figure.axes] == ["0.2 s"]


def test_time_course_of_results(subjects, legible):
    groups = dict(a=subjects(1, over_time=True), b=subjects(0, over_time=True)[0])
    figure = viz.plot_time_course(groups, edges=[("Fz", "Cz"), ("C4", "Cz")])
    a, b = (ax.collections[0].get_array() for ax in figure.axes)
    assert_allclose([a[0], b[0]], [[1, 1, 1, 1.5, 1], [1] * 5], atol=0.05)
    assert a.mask[1].all()
    assert {"a (mean of 8)", "Missing"} <= set(legible(figure))


def test_untested_difference(subjects, legible):
    a, b = subjects(1), subjects(0)[0]
    image = viz.plot_difference(a, b, kind="matrix").axes[0].images[0].get_array()
    assert_allclose(image[:4, :4], EFFECT[:4, :4], atol=0.05)
    assert "12 edges, not tested" in legible(viz.plot_difference(a, b))


def test_errors(subjects):
    plain, timed = subjects(0), subjects(0, over_time=True)
    with pytest.raises(TypeError, match="plot_difference"):
        viz.plot_comparison(plain[0])
    with pytest.raises(ValueError, match="kind must be"):
        viz.plot_difference(plain, plain, kind="head")
    with pytest.raises(ValueError, match="same bands and times"):
        viz.plot_difference(plain, timed)
    with pytest.raises(ValueError, match="kernel_connectivity_windows"):
        viz.plot_time_course(plain)
    with pytest.raises(ValueError, match=r"\(source, target\)"):
        viz.plot_time_course(timed, edges=[("Fz", "Oz")])
    with pytest.raises(ValueError, match=r"from -0.1 to 0.3"):
        viz.plot_graph(timed, times=200)
