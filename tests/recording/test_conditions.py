import mne
import numpy as np
import pandas as pd
import pytest

from mne_kgti.recording.conditions import split_conditions
from mne_kgti.recording.inputs import as_recording

INFO = mne.create_info(2, 100.0, "seeg")


def split(inst, conditions=None):
    return split_conditions(inst, as_recording(inst), conditions)


@pytest.fixture
def epochs():
    events = np.c_[np.arange(9) * 50, np.zeros(9, int), [1, 2, 3] * 3]
    return mne.EpochsArray(
        np.random.default_rng(0).normal(size=(9, 2, 20)),
        INFO,
        events,
        event_id={"tone/left": 1, "tone/right": 2, "press/left": 3},
        metadata=pd.DataFrame(dict(rt=np.arange(9) / 10, hand=list("abc") * 3)),
    ).drop([1])


@pytest.mark.parametrize(
    "key", ["tone", "left", "left/tone", "rt > 0.4", "hand == 'a' and rt < 0.5"]
)
def test_epochs_are_selected_as_mne_does(epochs, key):
    selected = split(epochs, key)[key].epochs
    assert epochs.selection[selected].tolist() == epochs[key].selection.tolist()


def test_labels_lists_indices_and_masks(epochs):
    parts = split(epochs, dict(x=["press", "right"], y=[0, 2], z=np.arange(8) > 5))
    assert [part.epochs for part in parts.values()] == [[1, 3, 4, 6, 7], [0, 2], [6, 7]]
    assert list(split(epochs.drop([1, 4, 7]))) == ["tone/left", "tone/right"]


@pytest.mark.parametrize(
    ("key", "message"),
    [("tones", "The events are"), ("rt", "true or false"), ("rt > 5", "no clean")],
)
def test_what_selects_nothing_is_refused(epochs, key, message):
    with pytest.raises(ValueError, match=message):
        split(epochs, [key])


def test_annotations_of_a_cropped_raw():
    raw = mne.io.RawArray(np.random.default_rng(0).normal(size=(2, 1000)), INFO)
    texts = ["rest", "rest", "BAD_blink", "task/hard", "beep"]
    raw.set_annotations(mne.Annotations([1, 2, 2.5, 6, 8], [2, 2, 0.5, 1, 0], texts))
    parts = split(raw.crop(0.5))
    assert {label: [s[1:] for s in part.spans] for label, part in parts.items()} == {
        "rest": [(50, 200), (250, 350)],
        "task/hard": [(550, 650)],
    }
    assert split(raw, "hard")["hard"].spans == parts["task/hard"].spans
    with pytest.raises(ValueError, match="make Epochs first"):
        split(raw, "beep")
    with pytest.raises(ValueError, match="No conditions"):
        split(raw.get_data())
