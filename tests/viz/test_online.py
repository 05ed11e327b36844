import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import mne_kgti as kg


@pytest.fixture(scope="module")
def lorenz():
    raw, truth = kg.simulation.lorenz()
    return kg.OnlineKernelGraph.from_paper("lorenz", history=10).fit(raw), truth


def test_the_papers_first_figure(lorenz, drawn, legible):
    model, truth = lorenz
    figure = kg.viz.plot_convergence(model, truth, samples=[50, 250])
    curve, *graphs = figure.axes
    errors = dict(drawn(curve, "eier").get_xydata())
    assert_allclose([errors[10], errors[250], errors[300]], [100 * 5 / 6, 0, 0])
    assert [len(drawn(ax, "edges").get_paths()) for ax in graphs] == [0, 5, 5]
    assert {"50 samples", "250 samples", "Truth", "EIER (%)"} <= set(legible(figure))


def test_convergence_of_a_list_of_results(make_result, drawn, legible):
    results = [make_result("abc", np.triu(np.ones((3, 3)), k)) for k in (3, 2, 1)]
    for i, con in enumerate(results):
        con.attrs["n_samples"] = 100 * (i + 1)
    figure = kg.viz.plot_convergence(iter(results), samples=[])
    expected = [(100, 50), (200, 100 / 3), (300, 0)]
    assert_allclose(drawn(figure.axes[0], "eier").get_xydata(), expected)
    assert "Pairs unlike the last graph (%)" in legible(figure)


def test_dictionary_growth(lorenz, legible):
    figure = kg.viz.plot_dictionary(lorenz[0])
    assert_array_equal(
        [line.get_ydata()[24] for line in figure.axes[0].lines], [6, 8, 8]
    )
    assert set(lorenz[0].names_) <= set(legible(figure))
    figure = kg.viz.plot_dictionary(dict(one=lorenz[0], two=lorenz[0]))
    assert figure.axes[0].lines[0].get_ydata()[24] == 8


@pytest.mark.parametrize("plot", ["plot_convergence", "plot_dictionary"])
def test_a_model_without_history_is_explained(plot):
    model = kg.OnlineKernelGraph.from_paper("lorenz").fit(kg.simulation.lorenz()[0])
    with pytest.raises(ValueError, match="history="):
        getattr(kg.viz, plot)(model)
