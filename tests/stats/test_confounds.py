import mne
import numpy as np
import pytest

import mne_kgti as kg


def recording(seed, seconds=8, hum=0.0):
    """White noise of 1 µV²/Hz."""
    t = np.arange(200 * seconds) / 200
    x = 10 * np.random.default_rng(seed).normal(size=(3, len(t)))
    x += hum * np.sin(2 * np.pi * 60 * t)
    return mne.io.RawArray(1e-6 * x, mne.create_info(3, 200, "eeg"))


def test_facts_are_in_their_units():
    raw = recording(0, 160, hum=10).set_annotations(mne.Annotations([0], [40], ["BAD"]))
    raw.info["bads"] = ["2"]
    facts = kg.stats.describe_recordings([raw]).iloc[0]
    assert (facts.seconds, facts.lost, facts.bad_channels) == (120, 0.25, 1)
    assert facts[["above_45", "beta", "gamma"]].abs().max() < 0.5
    # The line's 50 µV² fall in three bins of 1 Hz.
    assert facts.mains == pytest.approx(10 * np.log10(1 + 50 / 3), abs=1)


def test_pops_count_as_lost_and_what_is_cropped_does_not(tmp_path):
    raw = recording(0, 40).set_annotations(mne.Annotations([15], [10], ["BAD"]))
    raw.save(tmp_path / "a_raw.fif")
    raw[0, 1000] = 1.0
    raw.save(tmp_path / "b_raw.fif")
    cohort = kg.run_cohort(sorted(tmp_path.iterdir()), tmax=20, n_jobs=1)
    plain, popped = kg.stats.describe_recordings(cohort).lost
    assert plain == pytest.approx(0.25, abs=0.001) and plain < popped < 0.3


def test_only_what_differs_is_named():
    a = [recording(seed, hum=10) for seed in range(8)]
    b = [recording(seed, seconds=12) for seed in range(8, 16)]
    table = kg.stats.compare_recordings(a, b)
    assert table.query("pvalue <= 0.05").auc.to_dict() == dict(seconds=0, mains=1)
    with pytest.raises(TypeError, match="recordings themselves"):
        kg.stats.compare_recordings([kg.kernel_connectivity(a[0])], b)
