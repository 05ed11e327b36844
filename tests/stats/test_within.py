"""Tests within one recording: conditions, a baseline, and reliability."""

import mne
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import signal

import mne_kgti as kg
from mne_kgti.recording.cutting import trials
from mne_kgti.recording.inputs import as_recording
from mne_kgti.stats.blocks import replicate

INFO = mne.create_info(4, 100.0, "seeg")


def found(comparison):
    return np.argwhere(comparison.edge_pvalue <= 0.05).tolist()


def two_conditions(seed, n_each, n_times):
    """2 drives 3 throughout, and 0 drives 1 in the condition "on"."""
    x = np.random.default_rng(seed).normal(size=(2 * n_each, 4, n_times))
    x[:, 3, 1:] += 0.6 * x[:, 2, :-1]
    x[::2, 1, 2:] += 0.6 * x[::2, 0, :-2]
    index = np.arange(2 * n_each)
    return mne.EpochsArray(
        x,
        INFO,
        np.c_[index * n_times, 0 * index, 1 + index % 2],
        event_id=dict(on=1, off=2),
        metadata=pd.DataFrame(dict(seizure=index // 2)),
    )


def test_halves_give_back_the_means_of_the_blocks():
    x = np.random.default_rng(0).normal(size=(32, 2, 10))
    plan = replicate(trials(as_recording(x), 1, 1), halves=True)
    means = [x[part.epochs].mean() for part in plan.parts]
    assert_allclose(plan.weights @ means, x.reshape(16, -1).mean(axis=1))


def test_conditions_with_unequal_numbers_of_trials():
    epochs = two_conditions(0, 72, 100).drop(range(0, 96, 2))
    test = kg.stats.compare_conditions(epochs, "on", "off", rng=0)
    assert found(test) == [[0, 1]] and test.difference[0, 1] > 0


def test_conditions_paired_by_seizure():
    epochs = two_conditions(1, 9, 600).drop([3])
    test = kg.stats.compare_conditions(epochs, "off", "on", pair_by="seizure")
    assert test.n_units == dict(off=8, on=8)
    assert found(test) == [[0, 1]] and test.difference[0, 1] < 0
    each = kg.kernel_connectivity(epochs, average=False, measure="strength")
    again = kg.stats.compare_conditions(each, "off", "on", pair_by="seizure")
    assert_allclose(again.difference, test.difference, atol=1e-9)
    means = kg.stats.average(each, by="event_name")
    assert_allclose(
        means["on"].get_data(), each.get_data()[each.events[:, 2] == 1].mean(0)
    )
    frame = kg.stats.to_dataframe(each).query("source == '0' and target == '1'")
    assert ((frame.strength > 0.1) == (frame.event_name == "on")).all()


def test_conditions_of_raw():
    x = np.random.default_rng(2).normal(size=(4, 12000))
    x[1, 2:6000] += 0.6 * x[0, :5998]
    raw = mne.io.RawArray(x, INFO).set_annotations(
        mne.Annotations([0, 60, 50], [60, 60, 20], ["on", "off", "both"])
    )
    assert found(kg.stats.compare_conditions(raw, "on", "off", rng=0)) == [[0, 1]]
    with pytest.raises(ValueError, match="none that the other selects"):
        kg.stats.compare_conditions(raw, "on", "both")


def transient(seed, n_epochs):
    """2 drives 3 throughout, and 0 drives 1 from 100 to 300 ms."""
    x = np.random.default_rng(seed).normal(size=(n_epochs, 4, 80))
    x[:, 3, 1:] += 0.6 * x[:, 2, :-1]
    x[:, 1, 40:60] += 0.8 * x[:, 0, 38:58]
    return mne.EpochsArray(x, INFO, tmin=-0.3)


def test_baseline_across_trials():
    test = kg.stats.compare_baseline(transient(3, 80), window=0.2, step=0.2, rng=0)
    assert found(test) == [[0, 1, 2]]
    assert test.times[2] == pytest.approx(0.2)
    with pytest.raises(ValueError, match="whole window"):
        kg.stats.compare_baseline(transient(3, 20), window=0.4)


def test_baseline_across_subjects():
    results = [
        kg.kernel_connectivity_windows(transient(seed, 40), window=0.2, step=0.2)
        for seed in range(9)
    ]
    assert found(kg.stats.compare_baseline(results)) == [[0, 1, 2]]
    mean = kg.stats.average(results)
    assert mean.times == results[0].times
    assert mean.get_data("dense")[0, 1].argmax() == 2


def test_reliability_tells_links_from_noise():
    x = np.random.default_rng(4).normal(size=(7, 6000))
    options = dict(sfreq=100, rng=0)
    assert abs(kg.stats.reliability(x, **options).correlation) < 0.4
    x[1, 2:] += 0.6 * x[0, :-2]
    result = kg.stats.reliability(x, **options)
    assert result.correlation > 0.95 and result.dice > 0.8
    assert result.stability[0, 1] == 1 and np.nansum(result.stability) < 1.5
    # The log of a variance ratio of 1.36 has a standard error of 0.0133 here.
    low, high = result.interval[:, 0, 1]
    assert low < np.log(1.36) < high
    assert 0.5 < (high - low) / (2 * 1.96 * 0.0133) < 2


def test_appended_results():
    epochs = two_conditions(5, 8, 600)
    both, second = (
        kg.kernel_connectivity(part, average=False, measure="strength")
        for part in (epochs[:10], epochs[10:])
    )
    both.append(second)
    with pytest.warns(RuntimeWarning, match="16 epochs but metadata for 10"):
        frame = kg.stats.to_dataframe(both).query("source == '0' and target == '1'")
    assert ((frame.strength > 0.1) == (frame.event_name == "on")).sum() == 16
    both.metadata = epochs.metadata
    with pytest.warns(RuntimeWarning, match="strength alone"):
        test = kg.stats.compare_conditions(both, "on", "off", pair_by="seizure")
    assert found(test) == [[0, 1]]
    assert_allclose(kg.stats.average(both).get_data(), both.get_data().mean(axis=0))


@pytest.mark.parametrize("test", ["paired", "baseline", "epochs"])
def test_more_noise_on_one_side_is_no_difference(test):
    """Noise makes the steady link 2 → 3 look weaker. Only 0 → 1 truly changes."""
    rng, results = np.random.default_rng(6), []
    info = mne.create_info(8, 100.0, "seeg")
    for _ in range(12):
        x = signal.lfilter([1], [1, -0.9], rng.normal(size=(8, 2000)))
        x[3, 1:] += x[2, :-1]
        x[1, 1000:] += x[0, 998:-2]
        x[:, 1000:] += 1.2 * rng.normal(size=(8, 1000))
        results.append(x)
    with pytest.warns(RuntimeWarning, match="unexplained variance differs"):
        if test == "paired":
            sides = (np.split(x, 2, axis=1) for x in results)
            fits = [[kg.kernel_connectivity(y, sfreq=100) for y in x] for x in sides]
            result = kg.stats.compare_groups(
                *zip(*fits, strict=True), paired=True, rng=0
            )
        elif test == "baseline":
            raws = (mne.io.RawArray(x, info) for x in results)
            fits = [kg.kernel_connectivity_windows(r, window=10, step=10) for r in raws]
            result = kg.stats.compare_baseline(fits, baseline=(0, 10), rng=0)
        else:
            halves = np.vstack(np.split(np.array(results), 2, axis=2))
            each = kg.kernel_connectivity(halves, sfreq=100, average=False)
            result = kg.stats.compare_conditions(each, range(12), range(12, 24), rng=0)
    assert np.argwhere(result.edge_pvalue <= 0.05)[:, :2].tolist() == [[0, 1]]


def test_seizures_are_denser_than_their_lower_noise_could_make_them(data_dir):
    epochs = kg.datasets.load_kramer()
    test = kg.stats.compare_conditions(
        epochs, "ictal", "preictal", pair_by="seizure", rng=0
    )
    assert any("unexplained variance" in text for text in test.safeguards)
    density = test.table.loc["density"]
    assert density["difference"] > 0
    assert density["pvalue"] <= 0.05
