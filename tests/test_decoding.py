import mne
import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import mne_kgti as kg
from mne_kgti import decoding

INFO = mne.create_info(list("abc"), 128.0, "seeg")


def signals(rng, linked, n_times=2560):
    """Noise, in which a drives b if ``linked``, and b drives a if not."""
    x = rng.normal(size=(3, n_times))
    x[int(linked), 3:] += 0.8 * x[1 - linked, :-3]
    return x


def classifier():
    return make_pipeline(kg.GraphFeatures(), StandardScaler(), LogisticRegression())


def test_a_search_finds_the_link_and_fits_each_recording_once(monkeypatch):
    rng, y = np.random.default_rng(0), np.arange(12) % 2
    raws = [mne.io.RawArray(signals(rng, label), INFO) for label in y]
    fits = []

    def counted(*args, **options):
        fits.append(1)
        return kg.kernel_connectivity(*args, **options)

    monkeypatch.setattr(decoding, "kernel_connectivity", counted)
    grid = dict(logisticregression__C=[0.1, 1])
    search = GridSearchCV(classifier(), grid, cv=3).fit(raws, y)
    assert search.best_score_ == 1 and len(fits) == 12
    best = search.best_estimator_
    names = best[:-1].get_feature_names_out()
    assert len(set(names)) == 60 and names[2] == "a → b, alpha"
    assert (names[32], names[-1]) == ("a → b, alpha, flow", "b ↔ c, gamma, mixing")
    assert names[best[-1].coef_.argmax()].startswith("a → b")
    raws[0].apply_function(lambda x: x[::-1], "all")
    assert search.predict(raws[:1]) == [1] and len(fits) == 13


def test_single_trials_from_epochs_or_an_array():
    rng, y = np.random.default_rng(1), np.arange(20) % 2
    x = np.array([signals(rng, label, 384) for label in y])
    epochs = mne.EpochsArray(x, INFO)
    unscaled = make_pipeline(kg.GraphFeatures(), LogisticRegression())
    assert cross_val_score(unscaled, epochs, y, cv=2).mean() >= 0.9
    features = kg.GraphFeatures().fit(epochs[:4])
    assert_allclose(features.transform(epochs[2]), features.transform(epochs)[[2]])
    assert kg.GraphFeatures().fit_transform(x[:2]).shape == (2, 12)
    assert kg.GraphFeatures(sfreq=128).fit_transform(x[:2]).shape == (2, 60)


def test_each_measure_is_under_its_own_name():
    x = np.random.default_rng(5).normal(size=(4, 3000))
    x[0, 2:] += x[1, :-2]
    x[3] += x[2]
    row = kg.GraphFeatures().set_output(transform="pandas").fit_transform([x]).iloc[0]
    assert row["1 → 0"] == pytest.approx(np.log(2) ** 0.5, rel=0.1)
    assert row["0 → 1, flow"] < -0.5 and row["0 → 1"] < 0.1
    assert row.filter(like="mixing").idxmax() == "2 ↔ 3, mixing"


def test_nothing_above_45_hz_is_used():
    rng = np.random.default_rng(2)
    x = signals(rng, 1)
    high = mne.filter.filter_data(
        rng.normal(size=2560), 128, 48, None, l_trans_bandwidth=2
    )
    high *= 5 * np.hanning(2560)
    loud = x + np.array([0 * high, high, np.roll(high, 2)])
    plain, changed = kg.GraphFeatures(sfreq=128).fit_transform([x, loud])
    assert_allclose(changed, plain, atol=0.01)
    plain, changed = kg.GraphFeatures(bands=None).fit_transform([x, loud])
    assert np.abs(changed - plain).max() > 0.1


def test_bad_channels_and_bad_samples_are_missing():
    rng = np.random.default_rng(3)
    raws = [mne.io.RawArray(signals(rng, 1), INFO, first_samp=99) for _ in range(2)]
    features = kg.GraphFeatures().set_output(transform="pandas")
    usual = features.fit_transform(raws)
    lacking = raws[0].copy().reorder_channels(list("cba"))
    lacking.info["bads"] = ["c"]
    row = features.transform([lacking]).iloc[0]
    assert_allclose(row.filter(regex=r"\bc\b"), usual.mean().filter(regex=r"\bc\b"))
    assert row["a → b, beta"] == pytest.approx(usual["a → b, beta"][0], rel=0.1)
    raws[0][:, 500:600], raws[0][:, 1000:1100] = np.nan, 1e4
    raws[0].set_annotations(mne.Annotations([995 / 128], [110 / 128], ["BAD_pop"]))
    row = features.transform(raws[:1]).iloc[0]
    assert row["a → b, beta"] == pytest.approx(usual["a → b, beta"][0], rel=0.1)


def test_nonsense_is_refused():
    x = signals(np.random.default_rng(4), 1)
    for one in (x, mne.io.RawArray(x, INFO), []):
        with pytest.raises(TypeError, match="list of recordings"):
            kg.GraphFeatures().fit(one)
    with pytest.raises(ValueError, match="bands must be"):
        kg.GraphFeatures(bands=[8, 13]).fit([x])
    with pytest.raises(ValueError, match="channel names"):
        kg.GraphFeatures(sfreq=128).fit([x]).transform([mne.io.RawArray(x, INFO)])
