import mne
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from mne_kgti.simulation import plant_links


def noise(*shape):
    return np.random.default_rng(0).standard_normal(shape)


def z(x):
    return (x - x.mean()) / x.std()


@pytest.mark.parametrize("links", [[(1, 2), (0, 1)], [(0, 1), (1, 0)]])
def test_a_target_hears_its_source_as_planted(links):
    x = noise(3, 500) * [[1], [10], [100]]
    y, truth = plant_links(x, links, shape=["linear", "square"], delay=[3, 5], sfreq=1)
    for (s, t), lag, f in zip(links, (3, 5), (np.positive, np.square), strict=True):
        expected = 0.25 * x[t].std() * z(f(z(y[s])))[:-lag]
        np.testing.assert_allclose((y - x)[t, lag:], expected, atol=1e-7)
    assert sorted(links) == list(map(tuple, np.argwhere(truth)))


@given(st.integers(0, 10), st.integers(0, 99))
def test_drawn_links_touch_only_their_targets(n_links, seed):
    info = mne.create_info(list("sABCDEF"), 100, ["stim"] + ["eeg"] * 6)
    info["bads"] = ["B"]
    raw = mne.io.RawArray(noise(7, 200), info)
    planted, truth = plant_links(raw, n_links=n_links, rng=seed)
    np.testing.assert_array_equal(raw.get_data(), noise(7, 200))
    changed = (planted.get_data() != raw.get_data()).any(axis=1)
    assert changed.tolist() == [False, *truth.any(axis=0)]
    assert truth.sum() == n_links and not (truth[1].any() or truth[:, 1].any())


def test_window_and_names_in_epochs():
    info = mne.create_info(["a", "b"], 100, "seeg")
    epochs = mne.EpochsArray(noise(5, 2, 100), info, tmin=-0.5)
    planted, _ = plant_links(epochs, [("b", "a")], window=(0.1, 0.3), rng=0)
    added = (planted.get_data() - epochs.get_data())[:, 0]
    np.testing.assert_allclose(epochs.times[added.any(axis=0)][[0, -1]], [0.1, 0.3])


def test_band_is_narrow_and_causal():
    x = noise(2, 20000)
    y, _ = plant_links(x, [(0, 1)], band=(8, 13), delay=0.02, sfreq=100)
    added = (y - x)[1]
    freqs, power = signal.welch(added, 100)
    assert power[(freqs > 7) & (freqs < 14)].sum() > 0.9 * power.sum()
    assert added.std() == pytest.approx(0.25, rel=0.02)
    future = [np.corrcoef(added[:-k], x[0, k:])[0, 1] for k in range(1, 20)]
    assert np.abs(future).max() < 0.04


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (dict(links=[(0, 0)]), "two different"),
        (dict(links=[(0, 7)]), "two different"),
        (dict(links=[(0, 1)], n_links=1), "not both"),
        (dict(delay=0.1), "sfreq"),
        (dict(delay=30, sfreq=100), "in seconds"),
        (dict(band=(8, 80), sfreq=100), "band must be"),
    ],
)
def test_nonsense_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        plant_links(noise(3, 100), **options)
