from fractions import Fraction

import numpy as np
import pytest
from scipy import signal

from mne_kgti.core.prepare import resampling
from mne_kgti.core.prepare.drift import remove_drift
from mne_kgti.core.prepare.events import Train, remove_events
from mne_kgti.core.prepare.glitches import find_glitches
from mne_kgti.core.prepare.mains import remove_lines
from mne_kgti.core.prepare.spectrum import band_edge, mains_lines, power_spectrum


def noise(*shape, seed=0):
    return np.random.default_rng(seed).standard_normal(shape)


def spectrum(x, sfreq, seconds=2):
    return power_spectrum(np.split(x, x.shape[1] // (seconds * sfreq), axis=1), sfreq)


@pytest.mark.parametrize("line", [50, 60])
def test_a_wandering_line_is_found_and_removed(line):
    t = np.arange(20 * 250) / 250
    phase = 2 * np.pi * np.cumsum(line + 0.3 * np.sin(t)) / 250
    hum = 5 * np.sin(phase + np.arange(3)[:, None])
    background = noise(3, len(t))
    assert mains_lines(spectrum(background, 250), 250) == []
    lines = mains_lines(spectrum(background + hum, 250), 250)
    assert [round(centre) for centre, _ in lines] == [line]
    spans = np.array([[0, len(t)]])
    hum, kept = (remove_lines(x, spans, lines, 250) for x in (hum, background))
    assert hum.std() < 0.01
    assert np.var(kept - background) < 0.05


@pytest.mark.parametrize("harmonic", [0, 1])
def test_a_folded_harmonic_is_told_from_the_flank_of_alpha(harmonic):
    t = np.arange(120 * 128) / 128
    peak = signal.butter(2, [8.5, 10], "bandpass", fs=128)
    x = noise(3, len(t)) + 3 * signal.lfilter(*peak, noise(3, len(t), seed=1))
    x += np.sin(2 * np.pi * 60 * t) + harmonic * np.sin(2 * np.pi * 120 * t)
    found = [round(centre) for centre, _ in mains_lines(spectrum(x, 128), 128)]
    assert found == [8] * harmonic + [60]


def test_the_band_edge_is_that_of_upsampling_and_not_of_a_slope():
    upsampled = signal.resample(noise(3, 2560), 8 * 2560, axis=1)
    assert band_edge(spectrum(upsampled, 1024, 1)) == pytest.approx(64, abs=2)
    steep = signal.sosfilt(signal.butter(2, 10, fs=1024, output="sos"), noise(3, 20480))
    assert band_edge(spectrum(steep + 1e-4 * noise(3, 20480, seed=1), 1024, 1)) is None


def test_drift_goes_and_the_signal_stays():
    background = noise(2, 5000)
    x = background + 1e6 + np.linspace(0, 1e3, 5000)
    x = remove_drift(x, np.array([[0, 5000]]), 1000)
    assert np.var(x - background) < 0.01


def test_glitches_are_marked_but_segment_ends_are_not():
    x = noise(2, 4000)
    x[:, 2000:] += 1000
    x[1, 700] += 60
    marked = np.flatnonzero(find_glitches(x, np.array([[0, 2000], [2000, 4000]])))
    assert 700 in marked
    assert np.abs(marked - 700).max() <= 4


def test_only_time_locked_responses_are_removed():
    background, times = noise(4, 40 * 100), np.arange(4000).reshape(40, 100)
    trains = dict(cue=Train(times, whole=True))
    assert remove_events(background, trains)[1] == {}
    t = np.arange(100) - 50 - 2 * noise(40, 1, seed=1)
    response = np.tile((4 * np.exp(-0.5 * (t / 3) ** 2)).ravel(), (4, 1))
    x, removed = remove_events(background + response, trains)
    assert removed["cue"].n_events == 40
    # A shift in latency adds the slope. Along it, neither excess nor a hole is left.
    slope = np.gradient(np.exp(-0.5 * ((np.arange(100) - 50) / 3) ** 2))
    before, after, wanted = (
        np.var(y.sum(axis=0)[times] @ slope)
        for y in (background + response, x, background)
    )
    assert before > 10 * wanted
    assert 0.5 * wanted < after < 2 * wanted


@pytest.mark.parametrize("ratio", [Fraction(1, 4), Fraction(5, 8)])
def test_resampling_in_pieces_equals_resampling_at_once(ratio, monkeypatch):
    monkeypatch.setattr(resampling, "_PIECE_VALUES", 1)
    x = noise(2, 20001)
    out = np.empty((2, resampling.resampled_size(20001, ratio)))
    resampling.resample_into(out, lambda a, b: x[:, a:b], 20001, ratio)
    whole = signal.resample_poly(
        x, ratio.numerator, ratio.denominator, axis=1, padtype="reflect"
    )
    np.testing.assert_allclose(out, whole, atol=1e-4)
