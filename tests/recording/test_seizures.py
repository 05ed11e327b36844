import mne
import numpy as np
import pytest

import mne_kgti as kg
from mne_kgti.recording.inputs import as_recording


def clock(onsets, durations, texts):
    """A recording whose samples are their own times, and that starts late."""
    data = np.tile(np.arange(3000) / 10, (2, 1))
    raw = mne.io.RawArray(data, mne.create_info(2, 10.0, "ecog"), first_samp=77)
    return raw.set_annotations(mne.Annotations(onsets, durations, texts))


def test_epochs_lie_on_either_side_of_the_onset():
    raw = clock([50, 52, 200], [30, 1, 0], ["Seizure", "BAD_pop", "sz 2 onset"])
    epochs = kg.make_seizure_epochs(raw, gap=5)
    ends = [epochs[name].get_data()[:, 0, [0, -1]] for name in ("preictal", "ictal")]
    np.testing.assert_allclose(
        ends, [[[35, 44.9], [185, 194.9]], [[50, 59.9], [200, 209.9]]]
    )
    assert epochs.metadata.seizure.tolist() == [1, 1, 2, 2]
    assert as_recording(epochs).n_samples == 390


def test_seizures_without_a_clean_pair_are_named():
    texts = ["seizure"] * 4 + ["seizure end", "seizure"]
    raw = clock([5, 50, 85, 150, 154, 295], [0, 30, 20, 0, 0, 0], texts)
    reasons = "1 is too near.*3 follows.*4 lasts only 4 s.*5 is too near"
    with pytest.warns(RuntimeWarning, match=reasons):
        assert kg.make_seizure_epochs(raw).metadata.seizure.tolist() == [2, 2]


def test_other_descriptions():
    raw = clock([50], [0], ["Anfall"])
    with pytest.raises(ValueError, match=r"\['Anfall'\]"):
        kg.make_seizure_epochs(raw)
    assert len(kg.make_seizure_epochs(raw, "anfall")) == 2
    with pytest.raises(ValueError, match="No seizure is left"):
        kg.make_seizure_epochs(raw, "anfall", duration=60)
