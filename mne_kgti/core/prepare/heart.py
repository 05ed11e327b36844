"""Find the heartbeats in an ECG lead."""

import numpy as np
from scipy import signal

QRS_BAND = (5.0, 35.0)  # Hz, as in mne.preprocessing.find_ecg_events
BEAT_INTERVAL = (0.25, 2.0)  # seconds, from 240 down to 30 beats a minute


def find_heartbeats(ecg: np.ndarray, spans: np.ndarray, sfreq: float) -> np.ndarray:
    """Return the sample of each R peak.

    The lead is band-passed and turned so that its largest peaks point up. A beat is a
    peak of over half the usual height, which is the median of the maxima of stretches
    long enough to hold one.

    Parameters
    ----------
    ecg : ndarray, shape (n_times,)
        The lead.
    spans : ndarray, shape (n_spans, 2)
        The (start, stop) of the segments that fill it.
    sfreq : float
        The sampling rate, in hertz.

    Returns
    -------
    ndarray of int
        The times, in rising order; none if the rate or the length is too low to tell.
    """
    shortest, longest = (round(seconds * sfreq) for seconds in BEAT_INTERVAL)
    low, high = QRS_BAND[0], min(QRS_BAND[1], 0.45 * sfreq)
    if high <= 2 * low or len(ecg) < 2 * longest:
        return np.empty(0, int)
    # Joined without their jumps, all the segments can be filtered at once.
    steps = np.nan_to_num(np.diff(ecg, prepend=ecg[0]))
    steps[spans[:, 0]] = 0
    band = signal.butter(2, (low, high), "bandpass", fs=sfreq, output="sos")
    qrs = signal.sosfiltfilt(band, steps.cumsum())
    stretches = qrs[: len(qrs) // longest * longest].reshape(-1, longest)
    up, down = np.median(stretches.max(axis=1)), np.median(stretches.min(axis=1))
    upright = qrs if up >= -down else -qrs
    return signal.find_peaks(upright, max(up, -down) / 2, distance=shortest)[0]
