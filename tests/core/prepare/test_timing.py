import numpy as np
import pytest
from scipy import fft, signal

from mne_kgti.core.prepare.phases import PRIOR
from mne_kgti.core.prepare.timing import Timing, estimate_timing, undo_timing

SIZE = 12000
WHOLE = np.array([[0, SIZE]])


def sources(n, seed=0):
    noise = np.random.default_rng(seed).standard_normal((n, SIZE))
    return signal.lfilter([0.4], [1, -0.9], noise)


def mixed(n=16):
    return np.random.default_rng(1).random((n, 20)) ** 4 @ sources(20)


def delayed(x, delays):
    turn = np.exp(-2j * np.pi * np.outer(delays, fft.rfftfreq(SIZE)))
    return fft.irfft(fft.rfft(x) * turn)


@pytest.mark.parametrize("bank", [16, 4])
@pytest.mark.parametrize("rereferenced", [False, True])
def test_a_scan_is_measured_whatever_the_gains(bank, rereferenced):
    delays = np.arange(16) % bank / bank
    x = delayed(mixed(), delays)
    x = (
        x - x.mean(axis=0)
        if rereferenced
        else x * np.geomspace(1e-14, 1e3, 16)[:, None]
    )
    timing = estimate_timing(x, WHOLE, rereferenced=None if rereferenced else False)
    assert timing.rereferenced == rereferenced
    assert rereferenced or timing.top is None
    # A new reference hides the delay of a channel that holds little else.
    error = np.abs(timing.delays - delays + delays.mean())
    assert (np.median(error) if rereferenced else error.max()) < 0.03


def test_the_phase_of_unlike_low_passes_is_measured():
    filters = [signal.butter(2, 0.4 * k) for k in np.linspace(0.95, 1.05, 16)]
    # A strong shared source makes the sampling error small beside any misfit of shape.
    x = mixed() + 5 * sources(1, seed=2)
    x = [signal.lfilter(*own, row) for own, row in zip(filters, x, strict=True)]
    freqs = np.linspace(0.02, 0.4, 20)
    lags = -np.unwrap([np.angle(signal.freqz(*f, freqs, fs=1)[1]) for f in filters])
    error = estimate_timing(np.array(x), WHOLE).phase(freqs) - (lags - lags.mean(0))
    assert error.var() < 0.15 * (lags - lags.mean(0)).var()


def test_matched_channels_are_left_alone():
    assert estimate_timing(mixed(), WHOLE) is None
    assert estimate_timing(sources(16), WHOLE) is None


@pytest.mark.parametrize("heard", [0, 0.3])
@pytest.mark.parametrize("lags", [[1], [1, 2, 3]])
@pytest.mark.parametrize("size", [0.3, 0.8])
def test_a_chain_of_short_links_is_no_timing(heard, lags, size):
    x = sources(12)
    for i in range(11):
        x[i + 1] += size * np.roll(x[i], lags[i % len(lags)]) / x[i].std()
    x += heard * (np.eye(12, k=1) + np.eye(12, k=-1)) @ x
    timing = estimate_timing(x, WHOLE)
    assert timing is None or np.abs(timing.delays).max() < 0.1


def test_undoing_gives_the_signals_back_in_every_segment():
    x = signal.sosfilt(signal.butter(8, 0.7, output="sos"), sources(3))
    weights = np.zeros((len(PRIOR), 3))
    weights[0] = -0.5, 0, 0.3
    spans = np.array([[0, 7000], [7000, 7010], [7100, SIZE]])
    late = delayed(x, weights[0])
    error = undo_timing(late, spans, Timing(weights, 2.0)) - x
    for start, stop in spans[::2]:
        assert np.abs(error[:, start + 20 : stop - 20]).max() < 0.02 * x.std()
    np.testing.assert_array_equal(error[:, 7010:7100], (late - x)[:, 7010:7100])
