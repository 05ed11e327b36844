import json

import mne_connectivity as mc
import numpy as np
import pytest

import mne_kgti as kg
from mne_kgti import kernel_connectivity_stream as follow
from mne_kgti.recording.stream import is_live


@pytest.fixture(scope="module")
def network():
    return kg.simulation.nonlinear_var(10, 10_000, 15, rng=0)


def test_replay_chunks_and_fit_agree(network, tmp_path):
    raw = network[0].copy().crop(0, 25.49)
    replayed = list(follow(raw, measure="strength", every=5))
    assert [con.attrs["time"] for con in replayed] == [5, 10, 15, 20, 25, 25.5]
    assert replayed[-1].attrs["stop_reason"] == "The source ended."
    chunks = np.array_split(raw.get_data(), 37, axis=1)
    chunked = follow(iter(chunks), measure=["strength"], every=5, sfreq=100)
    for one, (other,) in zip(replayed, chunked, strict=True):
        np.testing.assert_array_equal(one.get_data(), other.get_data())
    for con in replayed[1], replayed[-1]:
        early = raw.get_data()[:, : con.attrs["n_samples"]]
        model = kg.OnlineKernelGraph().fit(early, sfreq=100)
        np.testing.assert_array_equal(con.get_data("dense"), model.strength_)
    replayed[-1].save(tmp_path / "last.nc")
    assert mc.read_connectivity(tmp_path / "last.nc").attrs["time"] == 25.5


@pytest.mark.parametrize("every", [0.1, 1.0, 20.0])
def test_stops_once_the_graph_is_there(network, every):
    raw, truth = network
    stream = follow(raw, every=every, until_stable=True, measure="adjacency")
    *_, last = stream
    assert last.attrs["stable"] == 1
    assert "stable" in stream.stop_reason
    assert last.attrs["n_samples"] < raw.n_times
    assert (last.get_data("dense") != truth).sum() < 0.02 * 90


def test_an_empty_start_is_not_a_settled_graph(network):
    raw, truth = network
    silence = (
        np.random.default_rng(0).standard_normal((10, 6000)) * raw.get_data().std()
    )
    *_, last = follow([silence, raw.get_data()], sfreq=100, until_stable=True)
    assert (last.get_data("dense") > 0)[truth].mean() >= 0.9
    *_, last = follow(silence, sfreq=100, until_stable=True)
    assert last.attrs["stable"] == 0
    assert "had not settled" in last.attrs["stop_reason"]


def test_gaps_are_counted_and_not_bridged(network):
    x = network[0].get_data()[:, :2000]
    chunks = [x[:, :1000], np.full((10, 50), np.nan), x[:, 1000:]]
    *_, last = follow(chunks, sfreq=100, measure="strength")
    assert last.attrs["time"] == 20.5
    assert json.loads(last.attrs["diagnostics"])["n_skipped"] == 50
    epochs = kg.OnlineKernelGraph().fit(chunks[::2], sfreq=100)
    np.testing.assert_array_equal(last.get_data("dense"), epochs.strength_)


def test_resumes_from_the_middle_of_a_stream(network, tmp_path):
    x = network[0].get_data()[:, :3000]
    stream = follow(x, sfreq=100, every=7)
    next(stream)
    stream.model.save(tmp_path / "model.npz")
    *_, whole = stream
    saved = kg.read_model(tmp_path / "model.npz")
    *_, resumed = follow(x[:, 700:], saved, resume=True)
    np.testing.assert_array_equal(resumed.get_data(), whole.get_data())
    assert saved.n_samples_seen_ == 700
    assert next(follow(x, saved, sfreq=100)).attrs["n_samples"] == 100


def test_bad_input(network):
    x = network[0].get_data()[:, :500]
    with pytest.raises(ValueError, match="every"):
        follow(x, every=0)
    with pytest.raises(TypeError, match="OnlineKernelGraph"):
        follow(x, kg.KernelGraph())
    with pytest.raises(TypeError, match="iterable of chunks"):
        follow(3)
    with pytest.raises(ValueError, match="sfreq"):
        next(follow(x))
    with pytest.raises(ValueError, match="no clean samples"):
        next(follow([x * np.nan], sfreq=100))
    stream = follow([x, x[:5]], sfreq=100)
    with pytest.raises(ValueError, match="5 channels"):
        list(stream)
    assert stream.model.n_samples_seen_ == 500


def test_the_name_of_a_file_is_replayed(network, tmp_path):
    network[0].copy().crop(0, 9.99).save(file := tmp_path / "a_raw.fif")
    assert not is_live(str(file))
    assert [con.attrs["time"] for con in follow(str(file), every=5)] == [5, 10]
