"""What an amplifier, a task and a body add to signals, none of which is a link."""

import mne
import numpy as np
from scipy import fft, signal


def scanned(x, bank=None):
    """Sample the channels in turn over one sample, all of them or each bank alike."""
    bank = bank or len(x)
    late = (np.arange(len(x)) % bank / bank)[:, None]
    turn = np.exp(2j * np.pi * late * fft.rfftfreq(x.shape[1]))
    return fft.irfft(fft.rfft(x) * turn, x.shape[1])


def mismatched(x, sfreq, rng, kind, corner, tolerance, order):
    """Filter each channel with a corner frequency of its own."""
    corners = corner * rng.uniform(1 - tolerance, 1 + tolerance, len(x))
    filters = (signal.butter(order, f, kind, fs=sfreq, output="sos") for f in corners)
    return np.array([signal.sosfilt(*pair) for pair in zip(filters, x, strict=True)])


INSTRUMENTS = {
    "matched": lambda x, sfreq, rng: x,
    "scanned": lambda x, sfreq, rng: scanned(x),
    "banks": lambda x, sfreq, rng: scanned(x, 8),
    "high-pass": lambda x, sfreq, rng: mismatched(x, sfreq, rng, "high", 0.5, 0.1, 2),
    "low-pass": lambda x, sfreq, rng: mismatched(x, sfreq, rng, "low", 40, 0.05, 4),
}


def presses(x, sfreq, rng, jitter=0.0):
    """Add a 2 SD potential after each press, at a latency of each channel's own.

    Returns the signals, and annotations of a cue each second and of the presses. With
    ``jitter``, in seconds, the potential varies in time and size from press to press.
    """
    x, latency = x.copy(), rng.uniform(0, 0.05, (len(x), 1))
    cues = np.arange(1.0, x.shape[1] // sfreq - 2)
    times = cues + 0.25 + rng.gamma(3, 0.06, len(cues))
    for press in times:
        near = np.arange(int((press - 0.25) * sfreq), int((press + 0.3) * sfreq))
        t = near / sfreq - press - latency - jitter * rng.standard_normal()
        size = 2 * (rng.uniform(0.5, 1.5) if jitter else 1)
        x[:, near] += size * np.exp(-0.5 * (t / 0.03) ** 2) * np.cos(2 * np.pi * 8 * t)
    names = ["cue"] * len(cues) + ["press"] * len(cues)
    return x, mne.Annotations(np.r_[cues, times], 0, names)


def heartbeat(x, sfreq, rng):
    """Add a heart vector of three components, 1 SD at its peak, and return a lead."""
    heart, n_times = np.zeros((3, x.shape[1])), x.shape[1]
    beats = np.cumsum(rng.normal(0.85, 0.05, 2 * int(n_times / sfreq)))
    for beat in beats[beats < n_times / sfreq - 0.6]:
        near = np.arange(int((beat - 0.3) * sfreq), int((beat + 0.6) * sfreq))

        def wave(peak, width, t=near / sfreq - beat):
            return np.exp(-0.5 * ((t - peak) / width) ** 2)

        heart[:, near] += rng.uniform(0.9, 1.1) * np.array(
            [
                wave(0, 0.01) - 0.25 * wave(0.025, 0.01) + 0.25 * wave(0.25, 0.05),
                0.6 * wave(0.012, 0.011) - 0.2 * wave(-0.015, 0.008),
                0.2 * wave(-0.01, 0.01) - 0.4 * wave(0.022, 0.012),
            ]
        )
    lead = 10 * heart[0] + 0.1 * rng.standard_normal(n_times)
    return x + rng.standard_normal((len(x), 3)) @ heart, lead


def stray(kind, n_times, sfreq, rng):
    """Return the name and samples of a channel that is no EEG, in SDs of the EEG."""
    noise = rng.standard_normal(n_times)
    if kind == "pulse":  # beats a minute, read as volts
        return "X1", 1e5 * (70 + 5 * noise)
    if kind == "slow":
        return "X1", 3 * signal.resample(noise[: int(8 * n_times / sfreq)], n_times)
    if kind == "named":
        return "EOG1", 10 * signal.lfilter([0.1], [1, -0.99], noise)
    return "X1", noise * {"noise": 1, "loud noise": 20}[kind]
