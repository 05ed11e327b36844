"""Padding and stuck sensors count as NaN does."""

import json

import mne
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import mne_kgti as kg

GAPS = np.r_[1000:1125, 2500:2600, 5800:6000]


def humming():
    """0 drives 1, on five channels with offsets and mains at 250 Hz."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(5, 6000))
    x[1, 2:] += 0.6 * x[0, :-2]
    phase = 0.4 * np.pi * np.arange(6000) + rng.uniform(0, 6, (5, 1))
    return x + np.sin(phase) + rng.uniform(-50, 50, (5, 1))


def as_raw(x, types="seeg"):
    return mne.io.RawArray(x, mne.create_info(len(x), 250.0, types))


def filled(value, channels=slice(None), times=GAPS):
    x = humming()
    x[channels, times] = value
    return x


@pytest.mark.parametrize(
    ("model", "channels", "value"),
    [
        (kg.KernelGraph(), slice(None), 0.0),
        (kg.KernelGraph(), slice(None), 7.0),
        (kg.KernelGraph(), 3, 100.0),
        (kg.OnlineKernelGraph(), slice(None), 0.0),
    ],
)
def test_a_dropout_gives_the_graph_of_nan(model, channels, value):
    found, true = (
        kg.kernel_connectivity(as_raw(filled(fill, channels)), model)
        for fill in (value, np.nan)
    )
    assert np.argwhere(found.get_data("dense")).tolist() == [[0, 1]]
    assert_array_equal(found.get_data(), true.get_data())
    assert found.attrs["n_samples"] == 6000 - len(GAPS)
    assert f"{len(GAPS)} " in found.attrs["diagnostics"]


@pytest.mark.parametrize("model", [kg.KernelGraph(), kg.OnlineKernelGraph()])
def test_padding_is_not_predicted(model):
    model.fit(humming(), sfreq=250)
    assert_array_equal(model.predict(filled(0.0)), model.predict(filled(np.nan)))


def test_a_flat_epoch_is_dropped():
    x = humming().reshape(5, 4, -1).swapaxes(0, 1).copy()
    x[2] = 0
    assert kg.kernel_connectivity(x, average=False).n_epochs == 3


def test_a_sensor_that_is_long_flat_is_bad():
    x = filled(0.0, 3, slice(4000, None))
    for options in ({}, dict(confounds=["4"])):
        con = kg.kernel_connectivity(as_raw(x), **options)
        assert json.loads(con.attrs["bads"]) == ["3"]
        assert con.attrs["n_samples"] == 6000
    x[2:, 4000:] = 0
    with pytest.raises(ValueError, match="2, 3, 4 are flat or saturated"):
        kg.kernel_connectivity(as_raw(x))


def test_the_presets_take_every_sample():
    model = kg.OnlineKernelGraph.from_paper("ecog", bandwidth=1).fit(filled(0.0))
    assert model.n_samples_seen_ == 6000


@given(st.lists(st.integers(395, 410) | st.integers(595, 625), unique=True))
def test_chunks_do_not_change_what_a_stream_skips(cuts):
    x = humming()[:3, :800]
    x[:, 400:406], x[:, 600:620] = 0, x[:, 599:600]
    whole, parts = kg.OnlineKernelGraph().fit(x), kg.OnlineKernelGraph()
    for chunk in np.split(x, sorted(cuts), axis=1):
        parts.partial_fit(chunk)
    assert parts.n_samples_seen_ == whole.n_samples_seen_ == 800 - 6 - 18
    assert_array_equal(parts.strength_, whole.strength_)
