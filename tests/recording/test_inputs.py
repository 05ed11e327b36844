from itertools import pairwise

import mne
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mne_kgti.recording.inputs import as_recording
from mne_kgti.recording.overlap import span_positions


def make_raw(types=("eeg",) * 3, n_times=1000, **options):
    data = np.random.default_rng(0).standard_normal((len(types), n_times))
    return mne.io.RawArray(
        data, mne.create_info(len(types), 100.0, list(types)), **options
    )


def limits(recording):
    return [span[1:] for span in recording.spans]


def test_default_picks_are_the_data_channels_with_bads_in_place():
    raw = make_raw(
        ["eeg", "stim", "mag", "eog", "ecog", "seeg", "dbs", "ref_meg", "hbo"]
    )
    raw.info["bads"] = ["2"]
    raw[4] = 3.0
    recording = as_recording(raw)
    assert recording.names == ("0", "2", "4", "5", "6", "8")
    assert recording.good.tolist() == [True, False, False, True, True, True]
    assert as_recording(raw, picks=["5", "3"]).names == ("5", "3")
    with pytest.raises(ValueError, match="no data channels"):
        as_recording(make_raw(["eog", "stim"]))


def test_spans_stop_at_bad_annotations_and_boundaries():
    raw = make_raw(first_samp=250)
    raw.set_annotations(mne.Annotations([1, 5], [0.5, 1], ["bad_move", "task"]))
    joined = mne.concatenate_raws([raw, make_raw()])
    assert limits(as_recording(joined)) == [(0, 100), (150, 1000), (1000, 2000)]
    assert limits(as_recording(joined, tmin=1.2, tmax=10.5)) == [
        (150, 1000),
        (1000, 1051),
    ]


def test_bad_annotations_cut_epochs_that_were_kept():
    raw = make_raw().set_annotations(mne.Annotations([2.5], [0.2], ["BAD"]))
    epochs = mne.make_fixed_length_epochs(raw, 2.0, reject_by_annotation=False)
    assert [s[1:] for s in as_recording(epochs).spans if s.epoch == 1] == [
        (0, 50),
        (70, 200),
    ]


@given(holes=st.lists(st.tuples(st.integers(0, 2), st.integers(0, 199)), max_size=30))
def test_spans_are_exactly_the_finite_samples(holes):
    x = np.random.default_rng(0).standard_normal((4, 200))
    x[3] = np.nan
    for channel, time in holes:
        x[channel, time] = np.nan
    recording = as_recording(x)
    covered = np.zeros(200, bool)
    for start, stop in limits(recording):
        covered[start:stop] = True
    np.testing.assert_array_equal(covered, np.isfinite(x[:3]).all(axis=0))
    assert all(a.stop < b.start for a, b in pairwise(recording.spans))
    assert recording.marked.tolist() == [False, False, False, True]


def test_lazy_epochs_are_read_without_being_altered():
    raw = make_raw()
    raw[0, 250] = 100.0
    events = mne.make_fixed_length_events(raw, duration=2.0)
    epochs = mne.Epochs(
        raw, events, tmin=0, tmax=1.99, baseline=None, reject=dict(eeg=50)
    )
    recording = as_recording(epochs)
    assert len(recording.spans) == 4
    assert len(epochs.events) == 5
    np.testing.assert_array_equal(
        recording.read(recording.spans[1]), raw[:, 400:600][0]
    )


def test_overlapping_epochs_are_placed_where_they_were_cut():
    raw = make_raw()
    events = np.array([[100, 0, 1], [160, 0, 1], [700, 0, 1]])
    recording = as_recording(mne.Epochs(raw, events, tmin=-0.2, tmax=0.79))
    assert span_positions(recording).tolist() == [0, 60, 600]


@pytest.mark.parametrize(
    ("inst", "options", "message"),
    [
        (np.ones((2, 50), complex), {}, "complex"),
        (np.array([[0, np.inf], [1, 2]]), {}, "'0' holds infinite"),
        (np.zeros((3000, 4)), {}, "transpose"),
        (np.zeros(9), {}, r"\(channels, times\)"),
        ([np.ones((2, 9)), np.ones((3, 9))], {}, "same channels"),
        ([], {}, "empty"),
        ("raw.fif", {}, "read_raw"),
        (np.ones((2, 9)), dict(names=["a", "a"]), "distinct"),
        (np.ones((2, 9)), dict(sfreq=-1), "sfreq"),
        (np.ones((2, 9)), dict(tmin=0.1), "sampling rate"),
        (np.ones((2, 9)), dict(sfreq=1, tmin=20), "no samples"),
    ],
)
def test_bad_input_is_named(inst, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        as_recording(inst, **options)
