"""Measure how the channels of an amplifier differ in time and phase, and undo it.

Many amplifiers sample their channels in turn, and analogue filters differ by a few per
cent. On mixed signals that turns volume conduction into lagged asymmetry. Under mixing
alone the cross-spectrum is real (Nolte et al. 2004, Clin Neurophysiol 115:2292), so the
phases that make it real again are those of the instrument.
"""

from typing import NamedTuple

import numpy as np
from scipy import fft

from .cross_spectra import CrossSpectra, cross_spectra
from .intervals import intersect, ranges
from .phases import CHANCE, PRIOR, delays_of, fit_phases, phase_shapes

# Pairs explained for each channel, from which the phases are undone in full. A tree of
# links reaches 1, and the mildest filter mismatch on the scalp that gives edges 1.3.
SUPPORT = 1.25
# The same for pure delays within one sample, which links fit less well: up to 0.4.
SCAN_SUPPORT = 0.5
# Working samples by which doubtful phases may move a channel. On random recordings with
# unlike low-passes, this halves the false edges.
HARMLESS = 0.095
ALIASED = 3.0  # times the median band's asymmetry; a real aliased recording has 6
_REACH = 512  # taps to each side, which hold the tail of a 0.5 Hz high-pass
_BLOCK = 6144  # samples that are transformed together
FADE = 0.06  # cycles a sample, so that the low-pass rings for less than the margin
_MARGIN = 32  # samples by which segments are extended, to be filtered


class Timing(NamedTuple):
    """How late each channel is.

    Attributes
    ----------
    weights : ndarray, shape (n_shapes, n_signals)
        How much of each of `phase_shapes` each channel lags by.
    support : float
        The pairs of channels whose asymmetry this explains, for each channel.
    top : float | None
        The frequency, in cycles a sample, from which the signals are aliased.
    rereferenced : bool
        Whether a signal was subtracted from all channels after they were sampled.
    """

    weights: np.ndarray
    support: float
    top: float | None = None
    rereferenced: bool = False

    def phase(self, freqs: np.ndarray) -> np.ndarray:
        """Return the (n_signals, n_freqs) radians to add, at cycles a sample."""
        return self.weights.T @ phase_shapes(freqs)

    def response(self, freqs: np.ndarray) -> np.ndarray:
        """Return the filters that undo the timing, and fade out what is aliased."""
        passed = np.clip(0.5 + ((self.top or 1.0) - freqs) / FADE, 0, 1)
        return np.exp(1j * self.phase(freqs)) * np.sin(np.pi / 2 * passed) ** 2

    @property
    def delays(self) -> np.ndarray:
        """The slope of each phase up to a quarter of the rate, in samples."""
        return delays_of(self.weights)


def _support(before: np.ndarray, after: np.ndarray, whole: bool = False) -> float:
    """Count the pairs explained for each channel, given (bands, n, n) chi-squares.

    A pair counts by the share of its chi-square that goes. With ``whole``, it gains
    nothing unless what stays is near chance.
    """
    n_bands, n = after.shape[:2]
    before, after, chance = before.sum(axis=0), after.sum(axis=0), CHANCE * n_bands
    # Whitening spreads about 2 / n of a link's asymmetry to the other pairs of its
    # channels. Explaining that away is no sign of an instrument.
    spill = (2 / n) ** 2 * np.maximum(after - chance, 0).sum(axis=0)
    largest = np.maximum(before, after).clip(chance) + spill + spill[:, None]
    gains = (before - after) / largest
    if whole:
        return float(np.sum(gains, where=(gains < 0) | (after < 2 * chance)) / (2 * n))
    # A hub's children share its signal, so where most asymmetry stays, twice is asked.
    share = (before - after).sum() / max(before.sum() - n_bands * n * (n - 1), 1.0)
    return float(gains.sum() / (2 * n) * (1 + np.clip(share, 0, 1)) / 2)


def _aliased_from(
    before: np.ndarray, after: np.ndarray, bands: CrossSpectra
) -> float | None:
    """Return the frequency above which a scanned recording is aliased, if it is.

    What folds down from above the Nyquist frequency is turned the other way by a delay,
    so no one phase suits a band that holds both. The asymmetry that stays then rises
    towards the top, as that of links does not.
    """
    n = after.shape[1]
    whole, excess = np.sum([before, after], axis=(2, 3)) / (n * (n - 1)) - 1
    size = excess / bands.counts
    # The mean of n² / 2 chi-squares has an SD of 2 / n, and real noise adds about 0.1.
    raised = (size > ALIASED * np.median(size)) & (excess > 0.1 + 6 / n)
    raised &= ALIASED**2 * excess > whole  # a mere misfit of the phases leaves far less
    count = int(np.cumprod(raised[::-1]).sum())
    return float(bands.freqs[-count][0]) if count else None


def timing_from_spectra(
    bands: CrossSpectra, ratio: float = 1.0, rereferenced: bool = False
) -> Timing | None:
    """Fit the channels' phases, and keep as much of them as is surely the instrument.

    A link with a short delay can pass for timing, but it explains one pair and takes
    one channel's phase to do so. An instrument shows in every pair that shares signal.
    So the pairs that the phases explain are counted, for each channel:

    - From ``SUPPORT``, the phases are kept in full.
    - If pure delays within one sample explain ``SCAN_SUPPORT`` pairs whole, those are.
    - Otherwise they are scaled down to what can harm no link, and dropped unless they
      explain most of the voting pairs' asymmetry, as they do not for waves in a brain.

    Parameters
    ----------
    bands : CrossSpectra
        From :func:`~.cross_spectra.cross_spectra`.
    ratio : float
        The rate of the signals over the rate that they were recorded at.
    rereferenced : bool
        As for :func:`~.phases.fit_phases`.

    Returns
    -------
    Timing | None
        None if there is nothing to undo.
    """
    weights, before, after, votes = fit_phases(bands, len(PRIOR), rereferenced)
    support, delays = _support(before, after), delays_of(weights)
    share = min((support - 1) / (SUPPORT - 1), 1.0)
    # A scan reaches half a recorded sample to each side, and a low-pass under 0.2 of a
    # working one. Anything further is a source that reaches many channels.
    if np.abs(delays - np.median(delays)).max() > max(0.65 * ratio, 0.2):
        share = 0.0
    if share > 0 and np.ptp(delays) > 0.5:
        return Timing(
            share * weights, support, _aliased_from(before, after, bands), rereferenced
        )
    gained = np.sum(votes * (before - after)) / 2
    if gained < 1.5 * weights.size:  # chance alone gains one for each weight
        return None
    if share < 1 and np.ptp(delays) > 0.5 * ratio:
        scan = fit_phases(bands, 1, rereferenced)
        scan_support = _support(scan.before, scan.after, whole=True)
        if scan_support > SCAN_SUPPORT and np.ptp(scan.weights[0]) < 1.1 * ratio:
            return Timing(scan.weights, scan_support, None, rereferenced)
    excess = np.sum(np.triu(votes, 1) * (before.sum(axis=0) - len(before)))
    if share <= 0 and gained < excess / 2:
        return None
    # Any other phase counts as the delay that gives it at a quarter of the rate.
    turns = np.abs(weights.T @ phase_shapes(np.concatenate(bands.freqs))).mean(axis=1)
    size = max(np.abs(delays).max(), turns.max() / (np.pi / 2))
    kept = max(share, min(HARMLESS / size, 1.0))
    # So small a change is not worth the dimension that a new reference would cost.
    return Timing(kept * weights, support, None, rereferenced and share > 0)


def estimate_timing(
    x: np.ndarray,
    spans: np.ndarray,
    ratio: float = 1.0,
    rereferenced: bool | None = False,
) -> Timing | None:
    """Measure the timing of signals, (n_signals, n_times); see `timing_from_spectra`.

    ``spans`` holds the (start, stop) of each segment. If ``rereferenced`` is None, the
    signals are taken to be so if they add up to next to nothing.
    """
    if (bands := cross_spectra(x, spans)) is None:
        return None
    if rereferenced is None:
        sums, power = bands.spectra.sum(axis=(1, 2)), np.einsum("bii->b", bands.spectra)
        rereferenced = bool(np.median(sums.real / power.real) < 0.1)
    return timing_from_spectra(bands, ratio, rereferenced)


def undo_timing(
    x: np.ndarray, spans: np.ndarray, timing: Timing, *, copy: bool = True
) -> np.ndarray:
    """Pass each signal through the filter that undoes its timing.

    Parameters
    ----------
    x : ndarray, shape (n_signals, n_times)
        The signals, without their offsets. Rows beyond those of ``timing`` stay.
    spans : ndarray, shape (n_spans, 2)
        The (start, stop) of each segment. Each is extended by its point reflection.
    timing : Timing
        From `estimate_timing`.
    copy : bool
        False overwrites ``x``.

    Returns
    -------
    ndarray, shape (n_signals, n_times)
        The signals as if sampled at one instant, through like filters.
    """
    x = x.copy() if copy else x
    rows = x[: timing.weights.shape[1]]
    if timing.rereferenced:  # the average is the reference that leaves the least behind
        rows -= rows.mean(axis=0)
    sizes = spans[:, 1] - spans[:, 0] + 2 * _MARGIN
    wanted = ranges(spans[:, 0] - _MARGIN, sizes)
    first, last = np.repeat(spans - [0, 1], sizes, axis=0).T
    nearest = wanted.clip(first, last)
    mirrored = (2 * nearest - wanted).clip(first, last)
    # Only the change is filtered, so that single precision costs the signal nothing.
    change = timing.response(fft.rfftfreq(2 * _REACH)) - 1
    taps = np.roll(fft.irfft(change), _REACH, axis=1).astype(np.float32)
    gain, step = fft.rfft(taps, _BLOCK), _BLOCK - 2 * _REACH

    def filtered(start: int) -> np.ndarray:
        """Return the change of ``step`` extended samples, by overlap-save."""
        near = slice(max(start - _REACH, 0), start + step + _REACH)
        block = rows.take(nearest[near], axis=1).astype(np.float32)
        beyond = np.flatnonzero(nearest[near] != wanted[near])
        block[:, beyond] = 2 * block[:, beyond] - rows[:, mirrored[near][beyond]]
        out = fft.irfft(fft.rfft(block, _BLOCK) * gain, overwrite_x=True)
        return out[:, start - near.start + _REACH :]

    # Each block is worked out before the one ahead of it changes what it reads.
    ends, upcoming = np.cumsum(sizes), filtered(0)
    places = np.column_stack([ends - sizes + _MARGIN, ends - _MARGIN])
    for start in range(0, len(wanted), step):
        current, upcoming = upcoming, filtered(min(start + step, len(wanted)))
        for a, b in intersect(np.array([[start, start + step]]), places)[0].tolist():
            rows[:, wanted[a] : wanted[a] + b - a] += current[:, a - start : b - start]
    if timing.rereferenced:  # the new reference now has the pattern of the delays too
        pattern = timing.delays - timing.delays.mean()
        held = pattern @ rows / (pattern @ pattern)
        for row, weight in zip(rows, pattern, strict=True):
            row -= weight * held
    return x
