"""The rate to work at, and the samples that a model needs."""

from fractions import Fraction

import numpy as np

from .resampling import simple_ratio

# The rate is divided as long as this many lags span the reach, which at the default
# reach means 250 Hz. A long reach takes more lags before it gives up the short delays.
ENOUGH_LAGS, MANY_LAGS, LOWEST_RATE = 12.5, 48, 100.0
# Direction needs a wide band. A rate of 8/3 of 30 Hz lies inside the usual filter from
# 0.5 to 45 Hz, so that a band's result does not depend on that filter.
BAND_MARGIN, LOWEST_TOP = 8 / 3, 30.0
# A signal that is added to a target shows through the target's whitening filter, and so
# spreads over some lags after its delay. A spectrum needs more: with 8, a link that
# rings at 10 Hz peaks 3 Hz too low, and with 30, under 1 Hz.
EXTRA_LAGS, SPECTRAL_LAGS = 8, 30
OWN_LAGS = 30  # enough to whiten real EEG and ECoG
MIN_DOF = 30  # below this, a chi-square is a poor stand-in for an F ratio
# Mixing and timing are measured on a minute at 200 Hz, or on so many samples for each
# channel. An error of 1% then leaks 1e-4 in power, and eight times as many samples for
# the timing leave the false edges of random recordings as they are.
SAMPLES, SAMPLES_PER_CHANNEL = 12288, 100


def reach_ratio(sfreq: float, reach: float) -> Fraction:
    """Return the ratio, one over a whole number, that covers a reach in few lags.

    Parameters
    ----------
    sfreq : float
        The recorded rate, in hertz.
    reach : float
        The longest delay, in seconds.

    Returns
    -------
    Fraction
        The working rate over the recorded one.
    """
    lags = sfreq * reach
    step = max(min(lags / ENOUGH_LAGS, sfreq / LOWEST_RATE), lags / MANY_LAGS, 1)
    return Fraction(1, int(step + 1e-9))


def band_ratio(sfreq: float, top: float) -> Fraction:
    """Return the ratio that leaves out what lies well above ``top``, in hertz."""
    return simple_ratio(min(1.0, BAND_MARGIN * max(top, LOWEST_TOP) / sfreq))


def model_depth(n_lags: int, spectral: bool) -> int:
    """Return the longest lag of a model, which is longer for a spectrum."""
    return n_lags + (SPECTRAL_LAGS if spectral else EXTRA_LAGS)


def history_length(sizes: np.ndarray, n_lags: int, depth: int) -> int:
    """Return how many samples each row has before it, for segments of ``sizes``.

    It is at least the reach. Beyond that it takes no more than a quarter of the typical
    segment, which is the one that holds the middle sample, nor a fiftieth of all.
    """
    ordered = np.sort(np.append(sizes, 0))
    typical = ordered[np.searchsorted(ordered.cumsum(), ordered.sum() / 2)]
    wanted = max(OWN_LAGS, depth)
    return int(max(n_lags, min(wanted, (typical - 16) // 4, sizes.sum() // 50)))


def rows_needed(n_lags: int, history: int) -> int:
    """Return the rows for a target's past, two features of a source, and a test."""
    return history + 2 * n_lags + MIN_DOF


def sample_size(n_channels: int) -> int:
    """Return the samples on which the channels' mixing and timing are measured."""
    return max(SAMPLES, SAMPLES_PER_CHANNEL * n_channels)
