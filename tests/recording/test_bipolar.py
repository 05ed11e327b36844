import mne
import numpy as np
import pytest

from mne_kgti.recording.bipolar import to_bipolar


def make(names, types):
    x = np.random.default_rng(0).normal(size=(len(names), 50))
    return mne.io.RawArray(x, mne.create_info(names, 100.0, types))


def test_contacts_are_paired_along_their_shafts():
    names = ["LH1", "LH2", "LH10", "LH9", "LH3", "POL A'1", "POL A'2", "POL A'3", "ECG"]
    raw = make(names, ["seeg"] * 8 + ["ecg"])
    raw.info["bads"] = ["LH3"]
    paired = to_bipolar(raw)
    wanted = ["ECG", "LH1-LH2", "LH2-LH3", "LH9-LH10", "A'1-A'2", "A'2-A'3"]
    assert paired.ch_names == wanted and paired.info["bads"] == ["LH2-LH3"]
    x = raw.get_data()
    np.testing.assert_allclose(paired.get_data("LH9-LH10")[0], x[3] - x[2])
    assert raw.ch_names == names


def test_the_rows_of_a_grid_are_not_joined():
    raw = make([f"G{i}" for i in range(1, 9)], "ecog")
    for i, channel in enumerate(raw.info["chs"]):
        channel["loc"][:3] = 0.01 * np.array([i % 4, i // 4, 7])
    paired = to_bipolar(raw)
    assert "G4-G5" not in paired.ch_names and len(paired.ch_names) == 6
    np.testing.assert_allclose(paired.info["chs"][0]["loc"][:3], [0.005, 0, 0.07])


def test_scalp_sites_are_paired_from_front_to_back():
    sites = [
        "Fp1",
        "Fp2",
        "F7",
        "F3",
        "Fz",
        "F4",
        "F8",
        "T3",
        "C3",
        "Cz",
        "C4",
        "T4",
        "T5",
        "P3",
        "Pz",
        "P4",
        "T6",
        "O1",
        "O2",
        "A1",
    ]
    with pytest.warns(RuntimeWarning, match="Left out.*A1"):
        paired = to_bipolar(make([f"EEG {site}-REF" for site in sites], "eeg"))
    assert paired.ch_names[:4] == ["Fp1-F7", "F7-T3", "T3-T5", "T5-O1"]
    assert len(paired.ch_names) == 18


@pytest.mark.parametrize("names", [["A1-A2", "A2-A3", "A3-A4"], ["F3", "F4", "Cz"]])
def test_what_has_no_neighbours_is_refused(names):
    with pytest.raises(ValueError, match="No channels can be paired"):
        to_bipolar(make(names, "eeg"))
