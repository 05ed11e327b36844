"""The default online estimator, against known graphs and on bad input."""

import json
import pickle

import mne
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import roc_auc_score

import mne_kgti as kg
from mne_kgti import OnlineKernelGraph

LINKS = np.zeros((4, 4), bool)
LINKS[0, 1] = LINKS[2, 3] = True


def coloured(n, n_times, rng):
    return signal.lfilter([1], [1, -0.6], rng.standard_normal((n, n_times)))


def network(n_times=3000, seed=0):
    """0 drives 1 through a square, and 2 drives 3 linearly."""
    x = coloured(4, n_times, np.random.default_rng(seed))
    x[1, 2:] += 0.4 * x[0, :-2] ** 2
    x[3, 3:] += 0.5 * x[2, :-3]
    return x


def as_raw(x, sfreq=100.0):
    return mne.io.RawArray(x * 1e-6, mne.create_info(len(x), sfreq, "seeg"))


def bads(model):
    return json.loads(model.get_connectivity().attrs["bads"])


@pytest.mark.parametrize(
    "options",
    [{}, dict(bandwidth=[[0.7, 2]], kernel=[["gaussian", "exponential"]])],
    ids=["default", "two kernels"],
)
def test_one_pass_recovers_a_nonlinear_network(options):
    raw, truth = kg.simulation.nonlinear_var(ch_type="eeg", rng=0)
    model, pairs = OnlineKernelGraph(**options).fit(raw), ~np.eye(20, dtype=bool)
    assert roc_auc_score(truth[pairs], model.strength_[pairs]) > 0.98
    assert model.adjacency_[truth].mean() >= 0.9
    assert (~truth[model.adjacency_]).mean() <= 0.15


def test_follows_a_rewiring():
    graphs = [kg.simulation.random_graph(20, 40, rng=seed) for seed in (1, 2)]
    raw, _ = kg.simulation.nonlinear_var(n_times=3000, graph=graphs, rng=0)
    model = OnlineKernelGraph()
    for chunk, truth in zip(np.split(raw.get_data(), 2, axis=1), graphs, strict=True):
        assert (model.partial_fit(chunk).adjacency_ != truth).sum() < 0.03 * 380


def test_memory_sets_how_fast_a_link_is_forgotten():
    x = network(4000)
    x[3, 3000:] -= 0.5 * x[2, 2997:-3]
    short, long = (OnlineKernelGraph(memory=m).fit(x, sfreq=100) for m in (4, 60))
    assert long.adjacency_[2, 3]
    assert not short.adjacency_[2, 3]


@pytest.mark.parametrize("mess", ["mixed", "band", "hum"])
def test_independent_real_channels_have_no_edges(data_dir, mess):
    rng, files = np.random.default_rng(0), sorted(data_dir.glob("msu/*/*.eea"))[:10]
    x = np.array([np.loadtxt(file, max_rows=7680) for file in files])
    x /= x.std(axis=1, keepdims=True)
    if mess == "mixed":
        x = rng.standard_normal((10, 10)) @ x
    elif mess == "band":
        x = mne.filter.filter_data(x, 128.0, 8, 13)
    else:
        x += np.sin(
            2 * np.pi * 50.1 * np.arange(7680) / 128 + rng.uniform(0, 6, (10, 1))
        )
    stream = kg.kernel_connectivity_stream(x, sfreq=128)
    assert np.mean([con.get_data().any() for con in stream]) <= 0.1


@given(cuts=st.lists(st.integers(0, 1300), max_size=5), n_jobs=st.sampled_from([1, 2]))
def test_chunks_threads_and_pickling_change_nothing(cuts, n_jobs):
    x = network(1300)
    x[1, 700:720] = np.nan
    whole = OnlineKernelGraph(history=100).fit(x)
    model = OnlineKernelGraph(history=100, n_jobs=n_jobs)
    for chunk in np.split(x, sorted([1, 705, 710, *cuts]), axis=1):
        model = pickle.loads(pickle.dumps(model.partial_fit(chunk)))
    np.testing.assert_array_equal(model.history_, whole.history_)
    np.testing.assert_array_equal(model.adjacency_, whole.adjacency_)
    assert model.n_samples_seen_ == 1280
    assert json.loads(model.get_connectivity().attrs["diagnostics"])["n_skipped"] == 20


def test_units_and_offsets_change_nothing():
    x = network()
    scaled = (x + np.array([[1e4], [0], [-1e3], [5]])) * [[1e-15], [1e12], [1], [1e-6]]
    plain, other = OnlineKernelGraph().fit(x), OnlineKernelGraph().fit(scaled)
    np.testing.assert_allclose(other.strength_, plain.strength_, atol=1e-6)
    np.testing.assert_array_equal(other.adjacency_, LINKS)


@pytest.mark.parametrize(
    "mess", ["drift", "artefact", "gain", "saturated", "integer", "ramp", "epochs"]
)
def test_survives_real_mess(mess):
    x = network(12000)
    if mess == "drift":
        x += np.linspace(0, 300, 12000)
    elif mess == "artefact":
        x[:, 3000:3020] += 1e6
    elif mess == "gain":
        x[0, 3000:] *= 1000
    elif mess == "saturated":
        x = x.clip(-2.5, 2.5)
    elif mess == "integer":
        x = (100 * x).astype(np.int16)
    elif mess == "ramp":
        x += np.outer([-5, 1, 2, 5], np.arange(12000))
    else:
        x = np.array(np.split(x, 400, axis=1))
    model = OnlineKernelGraph().fit(x)
    np.testing.assert_array_equal(model.adjacency_, LINKS)
    assert model.dictionary_sizes_.max() <= 25


def test_no_lag_crosses_an_epoch_or_a_bad_span():
    # Channel 1 repeats channel 0 four samples on, but only across the breaks.
    x = np.random.default_rng(0).standard_normal((2, 8000))
    x[1].reshape(-1, 8)[1:, :4] = x[0].reshape(-1, 8)[:-1, 4:]
    assert OnlineKernelGraph().fit(x).adjacency_[0, 1]
    assert not OnlineKernelGraph().fit(np.split(x, 1000, axis=1)).adjacency_.any()
    raw = as_raw(x)
    raw.annotations.append(np.arange(1, 1000) * 0.08, 0, "BAD boundary")
    assert not OnlineKernelGraph().fit(raw).adjacency_.any()


@pytest.mark.parametrize("value", [0.0, np.nan])
def test_a_channel_that_drops_out_is_reported_and_can_return(value):
    x, model = network(12000), OnlineKernelGraph()
    x[0, 3000:6000] = value
    chunks = np.split(x, 120, axis=1)
    with pytest.warns(RuntimeWarning, match="flat or NaN: 0"):
        for chunk in chunks[:60]:
            model.partial_fit(chunk)
    assert bads(model) == ["0"]
    assert np.argwhere(model.adjacency_).tolist() == [[2, 3]]
    assert model.n_samples_seen_ >= 5800
    for chunk in chunks[60:]:
        model.partial_fit(chunk)
    assert bads(model) == []
    np.testing.assert_array_equal(model.adjacency_, LINKS)


def test_bad_and_flat_channels_keep_their_place():
    raw = as_raw(np.vstack([np.ones(3000), np.full(3000, np.inf), network()]))
    raw.info["bads"] = ["1"]
    model = OnlineKernelGraph().fit(raw)
    assert bads(model) == ["0", "1"]
    np.testing.assert_array_equal(model.adjacency_, np.pad(LINKS, (2, 0)))
    assert np.isnan(model.predict(raw)[:2]).all()


def test_predict_uses_the_past_only_and_beats_it_alone():
    model, x = OnlineKernelGraph().fit(network(6000)), network(seed=1)
    predicted = model.predict(x)
    errors = np.nanvar(predicted - x, axis=1)
    np.testing.assert_allclose(
        errors[[0, 2]], 1, atol=0.12
    )  # the innovations' variance
    assert errors[1] < 0.8 * x[1].var() * (
        1 - np.corrcoef(x[1, 1:], x[1, :-1])[0, 1] ** 2
    )
    x[:, 2000:] += 3
    np.testing.assert_allclose(
        model.predict(x)[:, :2001], predicted[:, :2001], atol=1e-9
    )
    assert model.predict(np.array(np.split(x, 3, axis=1))).shape == (3, 4, 1000)


def test_threshold_lags_and_lag_zero():
    x = network()
    model = OnlineKernelGraph(threshold=[9, 0.2, 9, 9]).fit(x)
    assert np.argwhere(model.adjacency_).tolist() == [[0, 1]]
    assert not OnlineKernelGraph(n_lags=[5, 5, 1, 5]).fit(x[:, ::-1]).adjacency_[2, 3]
    x[2] += x[0]
    assert OnlineKernelGraph(instantaneous=True).fit(x).strength_[0, 2] > 0.4
    assert OnlineKernelGraph().fit(x).strength_[0, 2] < 0.2


@pytest.mark.parametrize(
    "options",
    [
        dict(kernel="cubic"),
        dict(bandwidth=0),
        dict(bandwidth=[1, 2]),
        dict(bandwidth=[[1, 2]], coherence=[[0.1, 0.2, 0.3]]),
        dict(coherence=1),
        dict(step_size=5),
        dict(step_size=np.nan),
        dict(sparsity=-1),
        dict(threshold="high"),
        dict(n_lags=1.5),
        dict(n_lags=10**6),
        dict(instantaneous="no"),
        dict(memory=-1),
        dict(memory=0.01),
        dict(algorithm="paper"),
        dict(algorithm="rls"),
        dict(history=0.5),
        dict(n_jobs=0),
    ],
    ids=str,
)
def test_nonsense_options_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        OnlineKernelGraph(**options).fit(network(400), sfreq=100)


def test_a_duplicated_channel_is_named():
    with pytest.raises(ValueError, match="'1' and '4' are duplicates"):
        OnlineKernelGraph().fit(network()[[0, 1, 2, 3, 1]])


def test_too_little_data():
    with pytest.raises(ValueError, match="6 samples in a row"):
        OnlineKernelGraph().partial_fit(np.split(network(), 1000, axis=1))
    with pytest.raises(ValueError, match="256 samples"):
        OnlineKernelGraph().fit(network(100))
    with pytest.raises(ValueError, match="6 samples in a row"):
        OnlineKernelGraph().fit(np.split(network(), 1000, axis=1))
    with pytest.raises(ValueError, match="two good channels"):
        OnlineKernelGraph().partial_fit(network()[:1])
    with pytest.raises(ValueError, match="sfreq"):
        OnlineKernelGraph(memory=10).fit(network())
    with pytest.raises(NotFittedError):
        OnlineKernelGraph().get_connectivity()


def test_a_refused_chunk_loses_nothing():
    x = network()
    model, chunk = OnlineKernelGraph().fit(as_raw(x[:, :1500])), as_raw(x[:, 1500:])
    for wrong, message in [
        (chunk.copy().pick([0, 1, 2]), "3 channels"),
        (chunk.copy().reorder_channels(["1", "0", "2", "3"]), "same order"),
        (as_raw(x, 200.0), "200 Hz"),
        (np.full((4, 5), np.inf), "infinite"),
    ]:
        with pytest.raises(ValueError, match=message):
            model.partial_fit(wrong)
    with pytest.raises(ValueError, match="n_lags cannot change"):
        model.set_params(n_lags=3).partial_fit(chunk)
    model.set_params(n_lags=None).partial_fit(chunk)
    np.testing.assert_array_equal(
        model.strength_, clone(model).fit(as_raw(x)).strength_
    )


def test_a_new_calibration_is_no_new_evidence(data_dir):
    # This recording's amplitudes change much before the calibration at sample 4096.
    raw = mne.io.read_raw(next(data_dir.glob("eegbci/*.edf")), verbose="error")
    x, model = raw.get_data(), OnlineKernelGraph()
    before = model.fit(x[:, :4095], sfreq=raw.info["sfreq"]).adjacency_.sum()
    assert 0 < model.partial_fit(x[:, 4095:4096]).adjacency_.sum() < 2 * before


def test_a_second_thread_changes_nothing():
    x = np.vstack([network(1200, seed) for seed in range(26)])
    one, two = (OnlineKernelGraph(n_jobs=n).fit(x) for n in (1, 2))
    np.testing.assert_array_equal(one.strength_, two.strength_)
    np.testing.assert_array_equal(one.adjacency_, two.adjacency_)
    assert one.adjacency_.sum() > 26
