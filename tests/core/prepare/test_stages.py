from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from mne_kgti.core.prepare import resampling
from mne_kgti.core.prepare.drift import remove_drift
from mne_kgti.core.prepare.dropouts import runs
from mne_kgti.core.prepare.events import Train, event_times, remove_events
from mne_kgti.core.prepare.glitches import bridge, find_glitches
from mne_kgti.core.prepare.heart import find_heartbeats
from mne_kgti.core.prepare.intervals import intersect
from mne_kgti.core.prepare.mains import remove_lines
from mne_kgti.core.prepare.phases import PRIOR
from mne_kgti.core.prepare.reference import average_reference
from mne_kgti.core.prepare.spectrum import (
    band_edge,
    mains_lines,
    power_spectrum,
    sample_windows,
    steady_spectrum,
)
from mne_kgti.core.prepare.timing import Timing, undo_timing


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


def test_a_chirp_is_not_mains_and_a_line_under_shared_signal_is():
    t, spans = np.arange(4000) / 400, np.array([[0, 4000]])
    shared = noise(8, 3, seed=1) @ noise(3, 4000, seed=2) + 0.05 * noise(8, 4000)

    def lines(x, line_freq=None):
        found = mains_lines(
            steady_spectrum(sample_windows(x, spans, 800), 400), 400, line_freq
        )
        return [round(centre) for centre, _ in found]

    # It lingers near 50 Hz as it slows, which a mean spectrum takes for a line.
    chirp = np.sin(2 * np.pi * np.cumsum(49.5 + 30 * np.exp(-t / 0.3)) / 400) * (t < 2)
    assert lines(shared + 3 * chirp * noise(8, 1, seed=3)) == []
    hum = 0.04 * np.sin(2 * np.pi * 50 * t + np.arange(8)[:, None])
    assert mains_lines(spectrum(shared + hum, 400), 400) == []
    assert lines(shared + hum) == [50]
    rhythm = noise(8, 4000) + 5 * hum
    assert lines(rhythm) == [50] and lines(rhythm, line_freq=60) == []


def test_spikes_and_seizures_are_no_glitches():
    x = signal.lfilter([1], [1, -0.9], noise(2, 30000))
    x[0, 5000:5021] += 150 * signal.windows.gaussian(21, 2.5)
    x[:, 28000:] *= 40
    assert not find_glitches(x, np.array([[0, 30000]])).any()


def test_overlapping_responses_are_told_apart():
    rng, background = np.random.default_rng(0), noise(3, 20000)
    cues = np.arange(100, 19800, 100)
    onsets = dict(cue=cues, press=cues + rng.integers(15, 45, len(cues)))
    x, lags, spans = background.copy(), np.arange(-25, 50), np.array([[0, 20000]])
    for seed, times in enumerate(onsets.values()):
        for time in times:
            x[:, time : time + 30] += 2 * noise(3, 30, seed=seed + 1)
    trains = {
        name: Train(event_times(times, lags, spans, np.zeros(1)))
        for name, times in (onsets | dict(other=rng.integers(20000, size=50))).items()
    }
    cleaned, removed = remove_events(x, trains)
    assert list(removed) == ["cue", "press"]
    assert np.var(cleaned - background) < 0.03 * np.var(x - background)


@pytest.mark.parametrize("sign", [1, -1])
def test_heartbeats_are_found_in_either_polarity(sign):
    beats = np.cumsum(np.random.default_rng(0).integers(150, 260, 40))
    t = np.arange(beats[-1] + 200)[:, None] - beats
    ecg = np.sum(
        np.exp(-0.5 * (t / 2.5) ** 2) + 0.3 * np.exp(-0.5 * ((t - 60) / 12) ** 2), 1
    )
    ecg = sign * ecg + 0.03 * noise(len(ecg)) + np.linspace(0, 5, len(ecg))
    found = find_heartbeats(ecg, np.array([[0, len(ecg)]]), 250)
    np.testing.assert_allclose(found, beats, atol=1)


@given(st.lists(st.booleans(), min_size=40, max_size=40), st.integers(0, 2**20))
def test_intervals_intersect_as_masks_do(first, seed):
    first, second = np.array(first), noise(40, seed=seed) > 0
    np.testing.assert_array_equal(
        intersect(runs(first), runs(second))[0], runs(first & second)
    )


def test_no_stage_alters_its_input():
    x, spans = noise(4, 4000), np.array([[0, 1500], [1500, 4000]])
    x += np.tile(noise(4, 100, seed=1), 40)
    x.flags.writeable = False
    weights = 0.1 * noise(len(PRIOR), 4)
    for cleaned in (
        remove_drift(x, spans, 500),
        remove_lines(x, spans, [(50, 0.5)], 250),
        bridge(x, np.arange(4000) == 9),
        average_reference(x, np.arange(3)),
        undo_timing(x, spans, Timing(weights, 2.0)),
        remove_events(x, dict(cue=Train(np.arange(4000).reshape(40, 100), True)))[0],
    ):
        assert not np.array_equal(cleaned, x)
