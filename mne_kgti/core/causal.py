"""Cleaning that looks only backward: drift and mains lines."""

import numpy as np
from scipy import signal

DRIFT_SECONDS, DRIFT_SAMPLES = 1.0, 256  # the baseline follows the longer of these


def cleaning_filter(sfreq: float | None, lines: np.ndarray) -> np.ndarray:
    """Return second-order sections that remove drift, and notch out ``lines``."""
    pole = 1 - 1 / max(DRIFT_SAMPLES, DRIFT_SECONDS * (sfreq or 0))
    sections = [np.array([1, -1, 0, 1, -pole, 0])]
    sections += [np.concatenate(signal.iirnotch(f, f / 3, sfreq)) for f in lines]
    return np.array(sections)


def find_lines(data: np.ndarray, sfreq: float | None) -> np.ndarray:
    """Return the mains frequencies that stand out of the spectra."""
    if sfreq is None:
        return np.zeros(0)
    freqs, power = signal.welch(
        data, sfreq, nperseg=min(data.shape[1] // 2, int(sfreq))
    )
    lines = []
    for f in np.unique(np.outer([50, 60], np.arange(1, 9))):
        if f < sfreq / 2 - 1:
            d = np.abs(freqs - f)
            w = max(1, freqs[1])
            peak = power[:, d <= w].max(axis=1)
            if (
                peak > 8 * np.median(power[:, (d > 2 * w) & (d < 6 * w)], axis=1)
            ).sum() >= 2:
                lines.append(f)
    return np.array(lines, float)


def start_filter(sections: np.ndarray, data: np.ndarray) -> np.ndarray:
    """Return the filter state of signals that have rested at their first value."""
    return signal.sosfilt_zi(sections)[:, None] * data[:, :1]
