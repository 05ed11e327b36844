"""The rate that ``KernelGraph`` works at, and the lags that it uses."""

from fractions import Fraction
from math import ceil
from typing import NamedTuple

import numpy as np

from ..core.prepare.rate import (
    band_ratio,
    history_length,
    model_depth,
    reach_ratio,
    rows_needed,
)
from ..core.prepare.resampling import simple_ratio
from ..core.prepare.spectrum import N_WINDOWS, SHORTEST, band_edge, power_spectrum
from ..recording.recording import Recording
from .base import REACH_SAMPLES, REACH_SECONDS
from .channels import Channels
from .options import MAX_LAGS, Options

# Drift is what is slower than this many samples, or than four cycles of a band's
# lowest frequency.
DRIFT_SAMPLES, DRIFT_CYCLES = 2048, 4.0
DRIFT_SECONDS = 8.0


class Rate(NamedTuple):
    """The working rate, over the recorded one and in hertz, and what follows."""

    ratio: Fraction
    sfreq: float | None
    n_lags: int
    drift_window: int
    spectral: bool = False

    @property
    def depth(self) -> int:
        """The longest lag of a model, if the segments allow it."""
        return model_depth(self.n_lags, self.spectral)


def _fewest_lags(recording: Recording) -> int:
    return max(1, min(REACH_SAMPLES, max(span.size for span in recording.spans) // 3))


def _reach(options: Options, sfreq: float) -> float:
    return (
        options.n_lags / sfreq if options.n_lags else options.max_delay or REACH_SECONDS
    )


def _rate_at(
    ratio: Fraction, recording: Recording, options: Options, fmin: float | None = None
) -> Rate:
    """Work out the lags and the drift window at a ratio, for a band from ``fmin``."""
    sfreq = recording.require_sfreq("max_delay")
    working, chosen = sfreq * float(ratio), options.n_lags or options.max_delay
    lags = ceil(_reach(options, sfreq) * working - 1e-6)
    lags = max(lags, 1 if chosen else _fewest_lags(recording))
    if lags > MAX_LAGS:
        raise ValueError(
            f"The reach takes {lags} lags at {working:g} Hz, and the limit is "
            f"{MAX_LAGS}. Shorten max_delay, or ask for lower frequencies."
        )
    window = max(round(DRIFT_SECONDS * working), DRIFT_SAMPLES // 4)
    if fmin:
        window = min(window, round(max(DRIFT_CYCLES / fmin, 1.0) * working))
    return Rate(ratio, working, lags, window, options.freqs is not None)


def choose_rate(recording: Recording, channels: Channels, options: Options) -> Rate:
    """Cover the reach with a few lags, at a rate that the signal fills."""
    if (sfreq := recording.sfreq) is None and options.max_delay is None:
        n_lags = options.n_lags or _fewest_lags(recording)
        return Rate(Fraction(1), None, n_lags, DRIFT_SAMPLES)
    if options.n_lags:
        return _rate_at(Fraction(1), recording, options)
    sfreq = recording.require_sfreq("max_delay")
    reach = _reach(options, sfreq)
    ratio = reach_ratio(sfreq, reach)
    stack = recording.sample(max(round(sfreq), SHORTEST), N_WINDOWS // 2)
    spectrum = power_spectrum(map(channels.select, stack), sfreq)
    # Above a low-pass filter's edge there is only rounding error to model.
    if stack.shape[-1] >= SHORTEST and (edge := band_edge(spectrum)) is not None:
        filled = simple_ratio(min(1.0, max(2 * edge, REACH_SAMPLES / reach) / sfreq))
        ratio = filled if filled <= 0.85 * ratio else ratio
    return _rate_at(ratio, recording, options)


def choose_rates(
    recording: Recording, channels: Channels, options: Options
) -> list[Rate]:
    """Return the one rate, or that of each band or frequency, whatever the others."""
    if options.bands is None:
        return [choose_rate(recording, channels, options)]
    sfreq = recording.require_sfreq("fmin, fmax and freqs")
    if options.freqs is None:
        return [
            _rate_at(band_ratio(sfreq, high), recording, options, low)
            for low, high in options.bands.tolist()
        ]
    usual = choose_rate(recording, channels, options)
    # Higher frequencies are fitted at the recorded rate, halved as often as they allow.
    return [
        usual
        if 2 * freq <= sfreq * usual.ratio
        else _rate_at(
            Fraction(1, 2 ** max(0, int(np.log2(sfreq / freq / 2.5)))),
            recording,
            options,
        )
        for freq in options.freqs
    ]


def choose_history(sizes: np.ndarray, rate: Rate) -> int:
    """Return the past of each row for segments of ``sizes``, or refuse too few."""
    n_lags = rate.n_lags
    history = history_length(sizes, n_lags, rate.depth)
    rows, needed = (
        int(np.maximum(sizes - history, 0).sum()),
        rows_needed(n_lags, history),
    )
    if rows >= needed:
        return history

    def recorded(count: int) -> int:
        return ceil(count / rate.ratio)

    remedy = "shorten the reach with max_delay or n_lags. Arrays are (channels, times)."
    if len(sizes) > 1 and sizes.max() <= n_lags:
        raise ValueError(
            f"The epochs are shorter than the reach: the longest has "
            f"{recorded(sizes.max())} samples, and at least {recorded(n_lags + 1)} are "
            f"needed. Use longer epochs, or {remedy}"
        )
    raise ValueError(
        f"Too few samples: a model of {n_lags} lags needs {recorded(needed)} that can "
        f"be predicted, and only {recorded(rows)} can, since the first "
        f"{recorded(history)} of each stretch serve only as the past. Use more data or "
        f"longer stretches, or {remedy}"
    )
