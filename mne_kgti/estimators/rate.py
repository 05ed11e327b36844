"""The rate that ``KernelGraph`` works at, and the lags that it uses."""

from fractions import Fraction
from math import ceil
from typing import NamedTuple

import numpy as np

from ..core.prepare.resampling import simple_ratio
from ..core.prepare.spectrum import band_edge, share_above
from ..recording.recording import Recording
from .base import REACH_SAMPLES, REACH_SECONDS
from .channels import Channels
from .options import MAX_LAGS
from .preparation import sample_spectrum

_ENOUGH_LAGS = 12.5  # the rate is divided as long as this many lags span the reach
_OWN_LAGS = 30
_MIN_ROWS = 30
_SCARCE = 2000  # samples


class Rate(NamedTuple):
    """The working rate, over the recorded one and in hertz, and what follows."""

    ratio: Fraction
    sfreq: float | None
    n_lags: int
    drift_window: int
    note: str | None


def choose_rate(
    recording: Recording,
    channels: Channels,
    n_lags: int | None,
    max_delay: float | None,
    bands: np.ndarray | None,
) -> Rate:
    """Cover the reach with a few lags, at a rate that the signal fills."""
    if max_delay is not None:
        recording.require_sfreq("max_delay")
    longest = max(span.size for span in recording.spans)
    fewest = max(1, min(REACH_SAMPLES, longest // 3))
    if (sfreq := recording.sfreq) is None:
        return Rate(Fraction(1), None, n_lags or fewest, 2048, None)
    reach = n_lags / sfreq if n_lags else max_delay or REACH_SECONDS
    ratio, reason, drift_seconds = Fraction(1), None, 8.0
    if bands is not None:
        # Direction needs a wide band. This one lies inside the usual 0.5-45 Hz filter.
        ratio = simple_ratio(min(1.0, 8 / 3 * max(bands.max(), 30.0) / sfreq))
        drift_seconds = min(drift_seconds, 4 / np.clip(bands.min(), 1e-3, 4.0))
        reason = "to leave out what lies above the bands"
    elif not n_lags:
        # A long reach takes more lags before it gives up the short delays.
        step = max(
            min(sfreq * reach / _ENOUGH_LAGS, sfreq / 100), sfreq * reach / 48, 1
        )
        ratio = Fraction(1, int(step + 1e-9))
        reason = f"to reach {1e3 * reach:g} ms in few lags"
        spectrum = sample_spectrum(
            lambda span: channels.select(recording.read(span)),
            recording.spans,
            sfreq,
            1.0,
        )
        # A few seconds of a broadband signal have no samples to spare.
        scarce = recording.n_samples * ratio < _SCARCE and sfreq * reach <= MAX_LAGS / 2
        if scarce and spectrum and share_above(spectrum, sfreq * ratio / 2) > 0.1:
            ratio = Fraction(1)
        if spectrum is not None and (edge := band_edge(spectrum)) is not None:
            filled = simple_ratio(
                min(1.0, max(2 * edge, REACH_SAMPLES / reach) / sfreq)
            )
            if filled <= 0.85 * ratio:
                ratio, reason = filled, f"since they hold nothing above {edge:.0f} Hz"
    working = sfreq * float(ratio)
    lags = max(ceil(reach * working - 1e-6), 1 if n_lags or max_delay else fewest)
    if lags > MAX_LAGS:
        raise ValueError(
            f"The reach takes {lags} lags at {working:g} Hz, and the limit is "
            f"{MAX_LAGS}. Shorten max_delay, or lower fmax."
        )
    note = (
        f"The data were resampled to {working:g} Hz, {reason}." if ratio < 1 else None
    )
    window = max(round(drift_seconds * working), 64 if bands is not None else 512)
    return Rate(ratio, working, lags, window, note)


def choose_depth(sizes: np.ndarray, rate: Rate, n_features: int) -> int:
    """Return the own past for segments of ``sizes``, or refuse too few samples."""
    n_lags = rate.n_lags
    # The length of the segment that the middle sample lies in.
    ordered = np.sort(np.append(sizes, 0))
    typical = ordered[np.searchsorted(ordered.cumsum(), ordered.sum() / 2)]
    depth = int(
        max(
            n_lags,
            min(max(_OWN_LAGS, n_lags + 10), (typical - 16) // 4, sizes.sum() // 50),
        )
    )
    needed = 2 * (n_features + 1) * n_lags + _MIN_ROWS
    rows = int(np.maximum(sizes - depth, 0).sum())
    if rows >= needed:
        return depth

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
        f"Too few samples: a model of {n_lags} lags needs at least "
        f"{recorded(needed + n_lags)} in one stretch, and {recorded(n_lags)} more for "
        f"each further one, but there are {recorded(sizes.sum())} in {len(sizes)}. Use "
        f"more data, or {remedy}"
    )
