import json

import mne
import mne_connectivity as mc
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import signal

import mne_kgti as kg
from mne_kgti.estimators import pipeline

INFO = mne.create_info(4, 100.0, "seeg")


@pytest.fixture
def raw():
    """0 drives 1 for 30 s, and then 3 drives 2."""
    x = np.random.default_rng(0).normal(size=(4, 6000))
    x[1, 2:3000] += 0.6 * x[0, :2998]
    x[2, 3000:] += 0.6 * x[3, 2998:-2]
    return mne.io.RawArray(x, INFO, first_samp=123)


def test_windows_follow_a_change(raw):
    con = kg.kernel_connectivity_windows(raw, window=10, step=10)
    assert_allclose(con.times, [5, 15, 25, 35, 45, 55])
    edges = con.get_data("dense") > 0
    assert_array_equal([edges[0, 1], edges[3, 2]], np.repeat(np.eye(2), 3, axis=1))


def test_a_link_shows_after_the_event_and_not_before():
    x = np.random.default_rng(1).normal(size=(100, 4, 100))
    x[:, 1, 60:80] += 0.6 * x[:, 0, 58:78]
    epochs = mne.EpochsArray(x, INFO, tmin=-0.5)
    con = kg.kernel_connectivity_windows(epochs, window=0.2, step=0.2)
    assert_allclose(con.times, [-0.4, -0.2, 0, 0.2, 0.4], atol=1e-12)
    assert_array_equal(con.get_data("dense")[0, 1] > 0, [0, 0, 0, 1, 0])


@pytest.mark.filterwarnings("ignore:You are writing invalid netcdf")
def test_lost_windows_are_nan_and_spare_the_rest(raw, tmp_path):
    x = raw.get_data()
    x[:, :1000] = 0
    x[3, 2000:3000] = 1
    x[0, 4000:5000:5] = np.nan
    raw = mne.io.RawArray(x, mne.create_info(4, 100.0))
    raw.set_annotations(mne.Annotations(31, 8, "BAD"))
    with pytest.warns(RuntimeWarning, match="3 of 6 windows are lost"):
        con = kg.kernel_connectivity_windows(raw, window=10, step=10, picks="misc")
    con.save(tmp_path / "windows.nc")
    con = mc.read_connectivity(tmp_path / "windows.nc")
    assert json.loads(con.attrs["lost"]) == [5, 35, 45]
    assert_array_equal(np.isnan(kg.metrics.density(con)), [1, 0, 0, 1, 1, 0])
    data = kg.metrics.dense(con)
    assert_array_equal(np.isnan(data[3, 2]), [1, 0, 1, 1, 1, 0])
    assert min(data[0, 1, 1], data[0, 1, 2], data[3, 2, 5]) > 0


def test_a_window_that_is_nearly_all_padding_is_lost(raw):
    x = raw.get_data()
    x[:, 5200:] = 0
    with pytest.warns(RuntimeWarning, match="1 of 6 windows are lost"):
        kg.kernel_connectivity_windows(x, sfreq=100, window=10, step=10)


def test_a_reference_electrode_stays_a_node():
    x = np.random.default_rng(0).normal(size=(8, 3000))
    raw = mne.io.RawArray(x, mne.create_info(8, 100.0, "eeg"))
    con = kg.kernel_connectivity_windows(raw.set_eeg_reference(["3"]), window=15)
    assert json.loads(con.attrs["bads"]) == []


def test_a_window_that_is_too_short_is_an_error(raw):
    with pytest.raises(ValueError, match=r"window cannot be fitted.*samples"):
        kg.kernel_connectivity_windows(raw, window=0.1)


def test_a_window_that_fails_is_nan_and_costs_no_second_cleaning(raw, monkeypatch):
    fit, prepare, cleanings = pipeline.Pipeline.fit, pipeline.prepare, []

    def failing(self, part, *more):
        if part.spans[0].start == 1000:
            raise np.linalg.LinAlgError("Singular matrix")
        return fit(self, part, *more)

    monkeypatch.setattr(pipeline.Pipeline, "fit", failing)
    monkeypatch.setattr(
        pipeline, "prepare", lambda *args: cleanings.append(1) or prepare(*args)
    )
    with pytest.warns(RuntimeWarning, match="1 of 6 windows are lost"):
        con = kg.kernel_connectivity_windows(raw, window=10, step=10)
    assert json.loads(con.attrs["lost"]) == [15] and len(cleanings) == 1


def test_windows_do_not_depend_on_the_threads(raw):
    one, two = (
        kg.kernel_connectivity_windows(raw, window=10, measure="strength", n_jobs=n)
        for n in (1, 2)
    )
    assert_array_equal(one.get_data(), two.get_data())


def test_half_a_second_at_one_kilohertz_shows_a_strong_link():
    x = np.random.default_rng(0).normal(size=(4, 3000))
    x[1] += 2 * np.roll(x[0], 12)
    con = kg.kernel_connectivity_windows(x, sfreq=1000, window=0.5, step=0.5)
    assert (con.get_data("dense")[0, 1] > 0).mean() > 0.5
    assert np.argwhere(con.get_data("dense").any(axis=2)).tolist() == [[0, 1]]


def test_a_map_shows_when_and_at_what_frequency_a_link_acts():
    x = np.random.default_rng(0).normal(size=(3, 6000))
    pole = 0.9 * np.exp(2j * np.pi * 20 / 100)
    x[0] = signal.lfilter([0.3], np.poly([pole, pole.conj()]), x[0])
    x[1, 3000:] += 0.8 * x[0, 2998:-2]
    con = kg.kernel_connectivity_windows(
        x, sfreq=100, window=15, step=15, freqs=np.arange(4, 45, 2)
    )
    assert isinstance(con, mc.SpectroTemporalConnectivity)
    own = con.get_data("dense")[0, 1]
    assert not own[:, :2].any()
    assert_allclose(np.array(con.freqs)[own[:, 2:].argmax(axis=0)], 20, atol=2)


def test_snapshots_are_those_of_one_unbroken_run(raw):
    raw.annotations.append(raw.first_time + 20, 0, "BAD boundary")
    model = kg.OnlineKernelGraph.from_paper("lorenz", bandwidth=1e6, n_lags=2)
    con = kg.kernel_connectivity_windows(
        raw, model, window=20, step=15, measure="strength"
    )
    assert_allclose(con.times, [20, 35, 50])
    for i, end in enumerate(con.times):
        true = model.fit(raw, tmax=end - 0.01).strength_
        assert_allclose(con.get_data("dense")[..., i], true, rtol=1e-9)
