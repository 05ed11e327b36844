"""KernelGraph on simulated networks, and on input as it comes."""

import json
import pickle
import subprocess
import sys

import mne
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mne_connectivity import EpochConnectivity, read_connectivity
from scipy import signal
from sklearn.base import clone

import mne_kgti as kg
from mne_kgti.estimators.containers import good_nodes

MEASURES = ["edges", "adjacency", "strength", "pvalue", "nonlinearity", "delay", "flow"]
pytestmark = pytest.mark.filterwarnings("ignore:You are writing invalid netcdf")


def network(n_times=3000, seed=0):
    """0 -> 1 (linear, 2 samples) -> 2 (square, 4 samples); 3 and 4 stand apart."""
    x = signal.lfilter(
        [1], [1, -0.5], np.random.default_rng(seed).normal(size=(5, n_times))
    )
    x[1, 2:] += 0.6 * x[0, :-2]
    x[2, 4:] += 0.3 * x[1, :-4] ** 2
    return x


def edges(model):
    return np.argwhere(model.adjacency_).tolist()


CHAIN = [[0, 1], [1, 2]]


def as_raw(x, sfreq=100.0, types="seeg"):
    return mne.io.RawArray(x, mne.create_info(len(x), sfreq, types))


def test_each_measure_describes_the_links():
    found = kg.kernel_connectivity(as_raw(network()), measure=MEASURES)
    m = {name: con.get_data("dense") for name, con in zip(MEASURES, found, strict=True)}
    assert np.argwhere(m["adjacency"]).tolist() == CHAIN
    np.testing.assert_array_equal(m["edges"], m["adjacency"] * m["strength"])
    assert m["delay"][[0, 1], [1, 2]] == pytest.approx([0.02, 0.04])
    assert m["nonlinearity"][0, 1] < 0.1 < 0.8 < m["nonlinearity"][1, 2]
    assert (m["flow"][[0, 1], [1, 2]] > 10 * np.abs(m["flow"][3]).max()).all()
    np.testing.assert_array_equal(m["flow"], -m["flow"].T)
    for name, matrix in m.items():
        assert (np.diag(matrix) == (name == "pvalue")).all()


def test_strength_is_the_log_ratio_of_variances():
    x = np.random.default_rng(0).standard_normal((3, 20000))
    x[1, 1:] += 0.5 * x[0, :-1]
    assert kg.KernelGraph().fit(x).strength_[0, 1] == pytest.approx(
        np.log(1.25), abs=0.015
    )


def test_a_large_network_is_recovered():
    raw, truth = kg.simulation.nonlinear_var(rng=0)
    found = kg.KernelGraph().fit(raw).adjacency_
    assert found[truth].mean() >= 0.95
    assert found[~truth].sum() <= 0.06 * found.sum()


@given(
    order=st.permutations(range(5)),
    gains=st.lists(st.sampled_from([1e-15, -1.0, 3.0, -1e12]), min_size=5, max_size=5),
)
def test_scale_sign_and_order_change_nothing(order, gains):
    x = network(1500)
    plain = kg.KernelGraph().fit(x)
    changed = kg.KernelGraph().fit((x * np.array(gains)[:, None])[order])
    index = np.ix_(order, order)
    np.testing.assert_array_equal(changed.adjacency_, plain.adjacency_[index])
    np.testing.assert_allclose(changed.strength_, plain.strength_[index], atol=1e-4)


def test_threads_clones_and_pickles_agree_and_the_input_is_kept():
    x = network()
    model = kg.KernelGraph(n_jobs=1).fit(x)
    np.testing.assert_array_equal(x, network())
    other = clone(model).set_params(n_jobs=2).fit(x)
    np.testing.assert_allclose(other.pvalue_, model.pvalue_, rtol=1e-6)
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(model)).predict(x), model.predict(x)
    )


@pytest.mark.parametrize("sfreq", [128, 512, 2048])
def test_the_reach_is_in_seconds(sfreq):
    rng = np.random.default_rng(sfreq)
    x = signal.lfilter(
        [1], [1, -np.exp(-100 / sfreq)], rng.normal(size=(3, 30 * sfreq))
    )
    x[1] += 0.4 * np.roll(x[0], round(0.03 * sfreq))
    found, delay = kg.kernel_connectivity(
        x, sfreq=sfreq, measure=["adjacency", "delay"]
    )
    assert np.argwhere(found.get_data("dense")).tolist() == [[0, 1]]
    assert delay.get_data("dense")[0, 1] == pytest.approx(0.03, rel=0.25)


@pytest.mark.parametrize("sfreq", [250, 1024])
def test_upsampling_keeps_the_strength(sfreq):
    raw = as_raw(network(), 128.0)
    before, after = (kg.KernelGraph().fit(r) for r in (raw, raw.copy().resample(sfreq)))
    assert after.strength_[0, 1] == pytest.approx(before.strength_[0, 1], rel=1 / 3)


def test_predictions_use_the_links_and_keep_the_units():
    model = kg.KernelGraph().fit(network())
    x = network(seed=1)
    error = (model.predict(x + 50) - x - 50)[:, 30:]
    # Node 1 cannot be predicted below its own innovation, of variance 1.
    assert error[1].var() == pytest.approx(1.0, abs=0.1)
    assert np.isnan(model.predict(x)[:, :30]).all()
    with pytest.raises(ValueError, match="5 channels"):
        model.predict(x[:3])


def test_an_edge_shows_its_function_and_lag():
    edge = kg.KernelGraph().fit(network()).get_edge("1", 2)
    bulk = np.abs(edge.values) < 2.5
    assert np.corrcoef(edge.response[bulk], edge.values[bulk] ** 2)[0, 1] > 0.95
    assert edge.lags[edge.profile.argmax()] == 4


def test_several_kernels_find_a_fine_function():
    x = np.random.default_rng(0).standard_normal((3, 4000))
    x[1, 1:] += np.cos(4.5 * x[0, :-1])
    one, several = (kg.KernelGraph(bandwidth=b).fit(x) for b in (1.0, [1.0, 0.5, 0.25]))
    assert several.strength_[0, 1] > 3 * one.strength_[0, 1]


def test_a_confound_explains_the_edge_away_and_is_no_node():
    x = np.random.default_rng(0).standard_normal((4, 3000))
    x[0, 1:] += x[3, :-1]
    x[1, 3:] += x[3, :-3]
    raw = as_raw(x, types=["seeg"] * 3 + ["ecg"])
    assert edges(kg.KernelGraph().fit(raw)) == [[0, 1]]
    for inst, confounds in [(raw, "ecg"), (x, [3])]:
        model = kg.KernelGraph(confounds=confounds).fit(inst)
        assert (model.names_, edges(model)) == (["0", "1", "2"], [])


def test_signals_form_one_node():
    model = kg.KernelGraph(groups={"left": ["0", "1"], "right": ["2", "3"]}).fit(
        network()
    )
    assert (model.names_, edges(model)) == (["left", "right", "4"], [[0, 1]])


def test_epochs_of_any_length_come_from_a_generator():
    pieces = np.split(network(), [400, 410, 1300, 2100], axis=1)
    assert edges(kg.KernelGraph().fit(piece for piece in pieces)) == CHAIN


def test_no_lag_crosses_an_epoch_edge():
    x = np.random.default_rng(0).standard_normal((600, 2, 12))
    x[1:, 1, :3] += 3 * x[:-1, 0, -3:]
    assert edges(kg.KernelGraph().fit(np.hstack(list(x)))) == [[0, 1]]
    assert edges(kg.KernelGraph(n_lags=3).fit(x)) == []


def test_overlapping_epochs_count_once():
    raw = as_raw(network())
    epochs = mne.make_fixed_length_epochs(raw, 4.0, overlap=3.0)
    epochs = epochs.load_data()[np.random.default_rng(0).permutation(len(epochs))]
    con = kg.kernel_connectivity(epochs, measure="adjacency")
    assert np.argwhere(con.get_data("dense")).tolist() == CHAIN
    assert json.loads(con.attrs["diagnostics"])["n_rows"] <= raw.n_times


def test_trials_of_unequal_length_lose_their_evoked_response():
    rng = np.random.default_rng(0)
    t = np.arange(100) - np.array([[30], [32], [34], [36]])
    response = 4 * np.exp(-0.5 * (t / 2) ** 2)
    trials = [
        (rng.normal(size=(4, 100)) + response)[:, : rng.integers(70, 100)]
        for _ in range(60)
    ]
    assert edges(kg.KernelGraph().fit(np.hstack(trials))) != []
    assert edges(kg.KernelGraph().fit(trials)) == []


@pytest.mark.parametrize("sfreq", [250, None])
def test_hum_goes_with_its_folded_harmonics(sfreq):
    rng = np.random.default_rng(0)
    phase = 2 * np.pi * 60 / 250 * np.arange(10000)
    x = network(10000)
    for harmonic in (1, 2, 3):
        x += 2 * np.sin(harmonic * phase + rng.uniform(0, 6, (5, 1)))
    assert edges(kg.KernelGraph().fit(x, sfreq=sfreq)) == CHAIN


def test_a_strong_link_shows_in_four_seconds():
    x = np.random.default_rng(0).standard_normal((16, 512))
    x[1, 3:] += 2 * x[0, :-3]
    assert edges(kg.KernelGraph().fit(x, sfreq=128)) == [[0, 1]]


def test_a_plain_signal_that_dies_is_bad_in_that_condition_only():
    x = network(6000)
    x[4, 3000:] = 0
    raw = as_raw(x, types="misc")
    raw.set_annotations(mne.Annotations([0, 30], 30, ["alive", "dead"]))
    cons = kg.kernel_connectivity_conditions(raw, picks="misc")
    assert [con.attrs["bads"] for con in cons.values()] == ["[]", '["4"]']


def test_a_bad_confound_is_refused():
    raw = as_raw(network())
    raw.info["bads"] = ["4"]
    with pytest.raises(ValueError, match="marked as bad"):
        kg.kernel_connectivity(raw, confounds="4")


def _spoiled(change):
    x = network()
    change(x)
    return x


@pytest.mark.parametrize(
    "x",
    [
        network().astype(np.float32),
        (100 * network()).astype(np.int16),
        network() + 1e7 + np.linspace(0, 1e3, 3000) * np.arange(1, 6)[:, None],
        network().clip(-2.5, 3),
        network()[None],
        _spoiled(lambda x: x[0, 500:600].fill(np.nan)),
        _spoiled(lambda x: x[4].fill(np.nan)),
        _spoiled(lambda x: x[3].fill(7.0)),
        _spoiled(lambda x: x[:, 1000].fill(500.0)),
        _spoiled(lambda x: np.sign(x[3], out=x[3])),
    ],
)
def test_messy_input_gives_the_right_graph(x):
    assert edges(kg.KernelGraph().fit(x, sfreq=100)) == CHAIN


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        (network()[[0, 1, 1]], {}, "'1' and '2' are duplicates"),
        (network()[:1], {}, "at least two good channels"),
        (network(1000).T, {}, "transpose"),
        (network(40), {}, "needs 45 that can be predicted, and only 35 can"),
        (
            network().reshape(5, -1, 4).swapaxes(0, 1),
            dict(n_lags=5),
            "shorter than the reach",
        ),
        (network(), dict(max_delay=0.05), "sampling rate"),
        (network(), dict(fmax=30), "sampling rate"),
        (network(), dict(n_lags=2, max_delay=1), "not both"),
        (network(), dict(n_lags=2.5), "n_lags"),
        (network(), dict(n_lags=500), "limit"),
        (network(), dict(alpha=5), "alpha"),
        (network(), dict(kernel="cubic"), "kernel"),
        (network(), dict(bandwidth=-1), "bandwidth"),
        (network(), dict(unmix="yes"), "unmix"),
        (network(), dict(confounds=["EOG"]), "confounds"),
        (network(), dict(groups={"a": ["Cz"]}), "not picked"),
        (network(), dict(n_jobs=0), "n_jobs"),
        (network(), dict(lags=3), "no option lags"),
        (network(), dict(measure="coh"), "measure"),
    ],
)
def test_errors_name_the_cause(x, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        kg.kernel_connectivity(x, **options)


def test_the_samples_that_the_error_asks_for_are_enough():
    assert kg.KernelGraph().fit(network(85)).pvalue_.shape == (5, 5)


def test_nothing_left_is_an_error():
    raw = as_raw(network())
    with pytest.raises(ValueError, match="annotated as bad"):
        kg.kernel_connectivity(
            raw.copy().set_annotations(mne.Annotations(0, 30, "BAD"))
        )
    raw.info["bads"] = raw.ch_names
    with pytest.raises(ValueError, match="5 are bad"):
        kg.kernel_connectivity(raw)


@pytest.mark.skipif(sys.platform != "linux", reason="sets a Linux memory cap")
def test_a_fit_that_cannot_be_held_is_refused():
    script = """
import resource, numpy as np, psutil, mne_kgti as kg
model, x = kg.KernelGraph(), np.random.default_rng(0).standard_normal((1500, 3000))
cap = psutil.Process().memory_info().vms + 2**30
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
model.fit(x)
"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True
    )
    assert "1500 channels and 3000 samples needs about" in done.stderr
    assert "Pick fewer channels" in done.stderr


def test_results_reload_with_bad_channels_in_place(tmp_path):
    raw = as_raw(network())
    raw.info["bads"] = ["3"]
    con = kg.kernel_connectivity(raw, measure="pvalue")
    con.save(tmp_path / "con.nc")
    back = read_connectivity(tmp_path / "con.nc")
    np.testing.assert_array_equal(back.get_data(), con.get_data())
    assert (back.get_data("dense")[3] == 1).all()
    assert json.loads(back.attrs["bads"]) == ["3"]
    assert back.attrs["n_samples"] == 3000
    np.testing.assert_array_equal(
        np.reshape(back.attrs["strength"], (5, 5)), kg.KernelGraph().fit(raw).strength_
    )
    con.rename_nodes({"3": "other"})
    assert good_nodes(con).tolist() == [True, True, True, False, True]


@pytest.mark.parametrize("n_epochs", [1, 3])
def test_one_graph_an_epoch_keeps_events_and_metadata(n_epochs, tmp_path):
    epochs = mne.make_fixed_length_epochs(as_raw(network()), 10.0, preload=True)
    epochs.metadata = mne.epochs.make_metadata(
        epochs.events, epochs.event_id, 0, 0, 100
    )[0][["1"]]
    kg.kernel_connectivity(epochs[:n_epochs], average=False).save(tmp_path / "con.nc")
    con = read_connectivity(tmp_path / "con.nc")
    assert isinstance(con, EpochConnectivity)
    assert (con.get_data("dense")[:, 0, 1] > 0).all()
    assert len(con.metadata) == n_epochs
    if n_epochs == 1:
        assert con.metadata["event_sample"].tolist() == [0]
    else:
        np.testing.assert_array_equal(con.events, epochs.events)


def test_an_unfiltered_rhythm_can_be_fitted_with_a_short_reach():
    raw, truth = kg.simulation.jansen_rit(rng=0)
    strength = kg.KernelGraph(n_lags=5).fit(raw).strength_
    assert np.median(strength[truth > 0]) > 3 * np.median(strength[truth == 0])
