"""What users stored with a release opens whole, and can still be worked with."""

import json
import runpy
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest
from mne_connectivity import read_connectivity
from numpy.testing import assert_allclose, assert_array_equal

import mne_kgti as kg

FOLDER = Path(__file__).parent / "05a7fa4"
WRITER = runpy.run_path(str(FOLDER.parent / "write_files.py"))
EXPECTED = {k: v for f in FOLDER.glob("expected*.npz") for k, v in np.load(f).items()}
RESULTS = [
    "graph",
    "online",
    "bands",
    "epochs",
    "epoch_bands",
    "windows",
    "window_bands",
]
CHAIN = [[0, 1], [1, 2]]
# The recording of each checkpoint, where it was saved, and the true edges.
TRACKERS = dict(
    tracker=("recording", 2000, CHAIN),
    warming_up=("recording", 100, CHAIN),
    per_node=("recording", 700, [[0, 1]]),  # B has too few lags to reach C
    amplifier=("amplifier", 4500, [[0, 1]]),
)
PRESETS = dict(preset=("recording", 2000, None), two_kernels=("recording", 30, None))
CHECKPOINTS = TRACKERS | PRESETS


def result(name):
    return read_connectivity(FOLDER / f"{name}.nc")


def cohort():
    return [read_connectivity(file) for file in sorted(FOLDER.glob("cohort/*/*.nc"))]


def checkpoint(name):
    """Return the model, and the rest of its recording."""
    source, cut, _ = CHECKPOINTS[name]
    raw = WRITER[source]()
    return kg.read_model(FOLDER / f"{name}.npz"), raw.crop(raw.times[cut])


@pytest.mark.parametrize("name", RESULTS)
def test_results_open_and_plot(name):
    con = result(name)
    assert_array_equal(con.get_data("dense"), EXPECTED[name])
    assert np.isnan(kg.metrics.dense(con)).any()  # D is still known to be bad
    for plot in (kg.viz.plot_matrix, kg.viz.plot_graph, kg.viz.plot_degree):
        figure = plot(con, show=False)
        assert any(ax.has_data() for ax in figure.axes)
        plt.close(figure)


def test_results_keep_their_meaning():
    con = result("graph")
    assert_array_equal(kg.metrics.degree(con, direction="out"), [1, 1, 0, np.nan])
    table = kg.stats.to_dataframe(con).query("edges > 0")
    assert table[["source", "target"]].values.tolist() == [["A", "B"], ["B", "C"]]
    figure = kg.viz.plot_time_course(result("windows"), show=False)
    assert figure.axes[0].has_data()
    plt.close(figure)


def test_results_compare_among_themselves():
    results = cohort()
    mean = np.mean([con.get_data("dense") for con in results], axis=0)
    assert_allclose(kg.stats.average(results).get_data("dense"), mean)
    with pytest.warns(RuntimeWarning):  # two against two can show nothing
        comparison = kg.stats.compare_groups(results[:2], results[2:], rng=0)
    assert isinstance(comparison, kg.stats.Comparison)


@pytest.mark.parametrize("name", CHECKPOINTS)
def test_checkpoints_open_whole(tmp_path, name):
    model, _ = checkpoint(name)
    model.save(tmp_path / "again.npz")
    with np.load(FOLDER / f"{name}.npz") as archive:
        stored = json.loads(archive["header"].item())["run"]["fields"]
    for read in (model, kg.read_model(tmp_path / "again.npz")):
        assert read.get_params() == stored["options"]["value"]
        assert read.names_ == list("ABCD")
        assert read.n_samples_seen_ == stored["feed"]["fields"]["n_samples"]["value"]
        assert_allclose(read.strength_, EXPECTED[name])
        assert_array_equal(read.adjacency_, EXPECTED[f"{name}_adjacency"])
        if read.history:
            assert_array_equal(read.history_, EXPECTED[f"{name}_history"])
            assert read.history_samples_.tolist() == [500, 1000, 1500, 2000]
        else:
            assert_array_equal(read.dictionary_sizes_, EXPECTED[f"{name}_sizes"])


@pytest.mark.parametrize("name", ["per_node", "amplifier", "two_kernels"])
def test_checkpoints_predict_as_they_did(name):
    raw = WRITER[CHECKPOINTS[name][0]]().crop(1, 1.8)
    predicted = checkpoint(name)[0].predict(raw)
    assert_allclose(predicted, EXPECTED[f"{name}_predicted"], atol=1e-9)


@pytest.mark.parametrize("name", PRESETS)
def test_presets_go_on_exactly(name):
    model, rest = checkpoint(name)
    assert_allclose(model.partial_fit(rest).strength_, EXPECTED[f"{name}_later"])


@pytest.mark.parametrize("name", TRACKERS)
def test_trackers_go_on_to_the_true_graph(name):
    model, rest = checkpoint(name)
    seen = model.n_samples_seen_
    model.partial_fit(rest)
    assert model.n_samples_seen_ == seen + rest.n_times
    assert np.argwhere(model.adjacency_).tolist() == TRACKERS[name][2]
