import mne_connectivity as mc
import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from mne_kgti import metrics
from mne_kgti.estimators.containers import Graph, stack_times, to_connectivity

# a → b, a → c, b → c; d is bad and e is unconnected.
WEIGHTS = np.zeros((5, 5))
WEIGHTS[0, 1], WEIGHTS[0, 2], WEIGHTS[1, 2] = 4, 2, 1
NAN = np.nan


def graph(weights=WEIGHTS, names="abcde"):
    matrices = dict(
        strength=weights,
        adjacency=weights > 0,
        pvalue=np.ones((5, 5)),
        flow=weights - weights.T,
    )
    return Graph(list(names), ["d"], matrices, "KernelGraph", {}, 100, 100.0)


def result(measure="edges"):
    return to_connectivity(graph(), measure)


@pytest.mark.parametrize("reload", [False, True])
def test_known_graph_with_a_bad_channel(reload, tmp_path):
    con = result()
    if reload:
        con.save(tmp_path / "con.nc")
        con = mc.read_connectivity(tmp_path / "con.nc")
    assert_array_equal(metrics.degree(con, "out"), [2, 1, 0, NAN, 0])
    assert_array_equal(metrics.degree(con, direction="in"), [0, 1, 2, NAN, 0])
    assert_array_equal(metrics.degree(con), [2, 2, 2, NAN, 0])
    assert_array_equal(metrics.strength(con, "in"), [0, 4, 3, NAN, 0])
    assert_array_equal(metrics.net_flow(con), [6, -3, -3, NAN, 0])
    assert_array_equal(metrics.net_flow(result("flow")), [6, -3, -3, NAN, 0])
    assert metrics.density(con) == 3 / 12
    assert metrics.eier(con, WEIGHTS.T) == 100 * 6 / 12
    assert_array_equal(con.get_data("dense"), WEIGHTS)


@given(st.integers(2, 9), st.integers(0, 1000))
def test_arrays_agree_with_networkx(n, seed):
    rng = np.random.default_rng(seed)
    weights = rng.random((n, n)) * (rng.random((n, n)) < 0.5)
    net = nx.DiGraph(weights)
    net.remove_edges_from(list(nx.selfloop_edges(net)))
    assert_array_equal(metrics.degree(weights, "in"), [d for _, d in net.in_degree])
    assert_allclose(
        metrics.strength(weights, "out"),
        [d for _, d in net.out_degree(weight="weight")],
    )
    assert metrics.density(weights) == pytest.approx(nx.density(net))


def test_extra_axes_keep_their_place():
    over_time = stack_times([graph(), graph(WEIGHTS.T)], "edges", [0, 1])
    expected = np.array([[2, 1, 0, NAN, 0], [0, 1, 2, NAN, 0]])
    assert_array_equal(metrics.degree(over_time, "out"), expected.T)
    assert_array_equal(metrics.eier(over_time, WEIGHTS), [0, 50])
    data = np.stack([over_time.get_data("raveled")] * 3)
    epochs = mc.EpochSpectralConnectivity(
        data, freqs=[5, 10], n_nodes=5, names=list("abcde"), bads='["d"]'
    )
    assert_array_equal(metrics.degree(epochs, "out"), [expected.T] * 3)
    assert metrics.density(epochs).shape == (3, 2)
    kept = metrics.threshold(epochs, share=0.9).get_data("dense")
    assert_array_equal(kept[2, :, :, 1], np.where(WEIGHTS.T == 4, 4, 0))
    assert_array_equal(metrics.eier(np.stack([WEIGHTS, WEIGHTS.T]), WEIGHTS), [0, 30])


def test_eier_matches_results_by_name():
    reverse = to_connectivity(graph(WEIGHTS[::-1, ::-1], "edcba"), "edges")
    assert metrics.eier(result(), reverse) == 0
    with pytest.raises(ValueError, match=r"lacks the channels \['a'\]"):
        metrics.eier(result(), to_connectivity(graph(names="xbcde"), "edges"))


@pytest.mark.parametrize("rule", [dict(value=2), dict(share=0.5), dict(density=2 / 12)])
def test_threshold(rule, tmp_path):
    con = result("strength")
    metrics.threshold(con, **rule).save(tmp_path / "con.nc")
    kept = mc.read_connectivity(tmp_path / "con.nc")
    assert_array_equal(kept.get_data("dense"), np.where(WEIGHTS >= 2, WEIGHTS, 0))
    assert_array_equal(metrics.degree(kept, "out"), [2, 0, 0, NAN, 0])
    assert con.attrs["measure"] == "strength"
    assert_array_equal(con.get_data("dense"), WEIGHTS)


@given(st.integers(0, 30), st.integers(0, 1000))
def test_threshold_reaches_the_density(count, seed):
    weights = np.random.default_rng(seed).random((6, 6))
    kept = metrics.threshold(weights, density=count / 30)
    assert np.count_nonzero(kept) == count


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: metrics.degree(result("pvalue")), 'measure="edges"'),
        (lambda: metrics.density(result("strength")), r"metrics.threshold\(\)"),
        (lambda: metrics.strength(result("flow")), "holds 'flow'"),
        (lambda: metrics.threshold(result("pvalue"), 0.05), "holds 'pvalue'"),
        (lambda: metrics.degree(result(), "both"), "direction must be"),
        (lambda: metrics.degree(np.ones((3, 4))), "two equal axes"),
        (lambda: metrics.degree([result()]), "one at a time"),
        (lambda: metrics.degree({"a": result()}), "one at a time"),
        (lambda: metrics.eier(result(), np.eye(3)), "same channels"),
        (lambda: metrics.threshold(result()), "exactly one"),
        (lambda: metrics.threshold(result(), density=10), "not percent"),
        (lambda: metrics.threshold(result(), NAN), "finite"),
    ],
)
def test_errors_name_the_remedy(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
