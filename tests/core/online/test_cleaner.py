import numpy as np
import pytest

from mne_kgti.core.online.tracker.cleaner import Cleaner


@pytest.mark.parametrize("line", [50.0, 60.0])
@pytest.mark.parametrize("sfreq", [64.0, 100.0, 125.0, 128.0, 250.0, 1000.0])
def test_a_line_is_gone_wherever_sampling_puts_it(line, sfreq):
    hum = np.cos(2 * np.pi * line * np.arange(30_000) / sfreq + 1)[None]
    clean, _ = Cleaner.start(np.array([line]), sfreq, hum, 1).apply(hum)
    assert np.abs(clean[:, -100:]).max() < 1e-3
