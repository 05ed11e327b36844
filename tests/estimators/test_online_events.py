"""The tracker under responses to events, which reach each channel at its own time."""

import json
from itertools import pairwise

import mne
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import signal

import mne_kgti as kg
from mne_kgti import OnlineKernelGraph

SFREQ, N_TIMES = 100.0, 6000
INFO = mne.create_info([*"abcdef", "STI"], SFREQ, ["seeg"] * 6 + ["stim"])
ONSETS = 70 + 120 * np.arange(49) + np.random.default_rng(0).integers(30, size=49)


def task(marks="annotations", size=4.0):
    """0 drives 1. Each event also reaches all channels, the first ones before it."""
    x = np.random.default_rng(1).normal(size=(7, N_TIMES))
    x = signal.lfilter([1], [1, -0.6], x)
    x[1, 2:] += 0.5 * x[0, :-2]
    wave = size * np.random.default_rng(2).normal(size=12)
    for channel in range(6):
        x[channel, np.add.outer(ONSETS - 12 + 3 * channel, range(12))] += wave
    x[6] = 0
    if marks in ("triggers", "both"):
        x[6, np.add.outer(ONSETS, range(40))] = 5
    raw = mne.io.RawArray(x, INFO)
    if marks in ("annotations", "both"):
        raw.set_annotations(mne.Annotations(ONSETS / SFREQ, 0.4, "tone"))
    if marks == "each its own":
        raw.set_annotations(mne.Annotations(ONSETS / SFREQ, 0, ONSETS.astype(str)))
    return raw


def around(raw):
    events = np.column_stack([ONSETS, 0 * ONSETS, 0 * ONSETS + 1])
    return mne.Epochs(raw, events, {"tone": 1}, -0.4, 0.7, None, preload=True)


def edges(model):
    return np.argwhere(model.adjacency_).tolist()


def removed(model):
    steps = json.loads(model.get_connectivity().attrs["diagnostics"])["steps"]
    return {step["event"]: step["n_events"] for step in steps if "event" in step}


@pytest.mark.parametrize(
    ("inst", "name"),
    [
        (task, "tone"),
        (lambda: task("triggers"), "trigger 5"),
        (lambda: task("each its own"), "the other events"),
        (lambda: around(task()), "tone"),
        (
            lambda: mne.make_fixed_length_epochs(task(), 2.5, preload=True),
            "tone (within epochs)",
        ),
    ],
)
def test_a_response_makes_no_edges(inst, name):
    model = OnlineKernelGraph().fit(inst())
    assert edges(model) == [[0, 1]]
    assert 40 <= removed(model)[name] <= len(ONSETS)


def test_the_same_response_makes_edges_if_its_events_are_unknown():
    assert len(edges(OnlineKernelGraph().fit(task(None)))) > 3


def test_events_without_a_response_change_nothing():
    marked, plain = (OnlineKernelGraph().fit(task(m, 0)) for m in ("both", None))
    assert not removed(marked)
    assert_array_equal(marked.strength_, plain.strength_)


def test_an_artefact_in_one_trial_is_not_repeated_in_the_others():
    raw = task()
    raw[2, ONSETS[36] + 20] = raw[3, ONSETS[36] + 22] = 300.0
    assert edges(OnlineKernelGraph().fit(raw)) == [[0, 1]]


@settings(max_examples=10)
@given(
    st.sampled_from(["annotations", "triggers", "both"]),
    st.sets(
        st.builds(np.add, st.sampled_from(ONSETS), st.sampled_from([-9, 0, 1, 40]))
    ),
)
def test_chunks_change_nothing(marks, cuts):
    raw, model = task(marks), OnlineKernelGraph()
    for start, stop in pairwise([0, *sorted(cuts), N_TIMES]):
        model.partial_fit(raw.copy().crop(start / SFREQ, (stop - 1) / SFREQ))
    assert_array_equal(model.strength_, OnlineKernelGraph().fit(raw).strength_)


@pytest.mark.parametrize("marks", ["annotations", "triggers"])
def test_windows_and_conditions_know_their_events(marks):
    raw, model = task(marks), OnlineKernelGraph()
    con = kg.kernel_connectivity_windows(raw, model, window=6, step=6)
    strength = con.attrs["strength"].reshape(6, 6, -1)[..., -1]
    assert_array_equal(strength, model.fit(raw).strength_)
    assert "running mean" in con.attrs["diagnostics"]
    raw.annotations.append([2, 30], 25, "ictal")
    cons = kg.kernel_connectivity_conditions(raw, model, conditions="ictal")
    assert np.argwhere(cons["ictal"].get_data("dense")).tolist() == [[0, 1]]


def test_epochs_resume_from_a_checkpoint(tmp_path):
    epochs = mne.make_fixed_length_epochs(task(), 2.5, preload=True)
    OnlineKernelGraph().fit(epochs[:9]).save(tmp_path / "model.npz")
    model = kg.read_model(tmp_path / "model.npz").partial_fit(epochs[9:])
    assert removed(model)
    assert_array_equal(model.strength_, OnlineKernelGraph().fit(epochs).strength_)
