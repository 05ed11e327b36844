"""Find channels whose scale or bandwidth is not that of the sensors beside them."""

import numpy as np

from .spectrum import power_spectrum

# Times the usual channel, up or down. A seizure focus is some tens of times larger,
# and a slip of units is a factor of 1000 or more.
OTHER_SCALE = 100.0
# Times the usual share of power at the median frequency. A rhythm would need 100
# times the amplitude of its background to leave so little there.
EMPTY = 1e-4
TOP = 100.0  # Hz; a channel that fills half of this is fast enough for the model


def off_scale(stack: np.ndarray) -> np.ndarray:
    """Return which channels of (n_windows, n_channels, n_times) are in other units."""
    size = np.median(stack.std(axis=-1), axis=0)
    usual = np.median(size)
    return (size > OTHER_SCALE * usual) | ((size > 0) & (OTHER_SCALE * size < usual))


def upsampled(stack: np.ndarray, sfreq: float) -> np.ndarray:
    """Return which channels were recorded at a far lower rate than the others.

    Interpolation leaves most of the spectrum empty, and repetition most steps zero.
    Neither test depends on a channel's gain.

    Parameters
    ----------
    stack : ndarray, shape (n_windows, n_channels, n_times)
        Windows of the signals.
    sfreq : float
        The sampling rate.

    Returns
    -------
    ndarray of bool, shape (n_channels,)
        The mask.
    """
    steps = np.diff(stack)
    freqs, power, _ = power_spectrum(steps, sfreq)
    power = power[:, freqs <= TOP]
    filled = np.median(power, axis=1) / power.mean(axis=1)
    moving = np.count_nonzero(steps, axis=-1).max(axis=0) / steps.shape[-1]
    held = (moving > 0) & (moving < 0.3 * np.median(moving))
    return held | (filled < EMPTY * np.median(filled))
