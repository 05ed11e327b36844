"""Measure how the channels of an amplifier differ in time and phase, and undo it.

Many amplifiers sample their channels in turn, and analogue filters differ by a few per
cent. On mixed signals that turns volume conduction into lagged asymmetry. Under mixing
alone the cross-spectrum is real (Nolte et al. 2004, Clin Neurophysiol 115:2292), so the
phases that make it real again are those of the instrument.
"""

from typing import NamedTuple

import numpy as np
from scipy import fft, linalg, signal

from .cross_spectra import CrossSpectra, cross_spectra
from .intervals import ranges

# The prior SD of each of `phase_shapes`. Delays spread evenly over a sample have 0.29,
# and a tolerance of 10% turns the phase of a high-pass by up to 0.1 rad.
PRIOR = (0.3, 0.1, 0.1, 0.05, 0.05, 0.05, 0.05)
# Radians. A pair's vote fades once its asymmetry exceeds that of so much phase: the
# most that two low-passes 5% apart give. A link of 0.25 SD gives twice that.
TOLERANCE = 0.15
_CHANCE = 2.5  # times its mean, which a pair's chi-square passes in one case of 100
# Pairs explained for each channel, from which the phases are undone in full. A tree of
# links reaches 1, and the mildest filter mismatch that gives false edges 1.3.
SUPPORT = 1.25
ALIASED = 3.0  # times the median band's asymmetry; a real aliased recording has 6
_LOW_BANDS, _NO_DELAY = 2, 0.05  # samples; a high-pass mismatch gives 0.01
_RIDGE = 1e-6  # of the unit diagonal, for channels that have lost rank
_STEPS = 16  # Newton steps at most; a scan over one sample takes five to ten
_REACH = 512  # taps to each side, which hold the tail of a 0.5 Hz high-pass
_FADE = 0.06  # cycles a sample, so that the low-pass rings for less than the margin
_MARGIN = 32  # samples by which segments are extended, to be filtered


def phase_shapes(freqs: np.ndarray) -> np.ndarray:
    """Return the (n_shapes, n_freqs) phases of which a channel's own is a sum.

    They are a delay of one sample, the mismatches of a low and of a higher high-pass,
    and four sines that follow that of any low-pass. ``freqs`` are in cycles a sample.
    """
    corners, turn = np.array([[0.002], [0.012]]), 2 * np.pi * freqs
    high_pass = 2 * corners * freqs / (freqs**2 + corners**2)
    return np.vstack([turn, high_pass, np.sin(np.arange(1, 5)[:, None] * turn)])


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
    """

    weights: np.ndarray
    support: float
    top: float | None = None

    def phase(self, freqs: np.ndarray) -> np.ndarray:
        """Return the (n_signals, n_freqs) radians to add, at cycles a sample."""
        return self.weights.T @ phase_shapes(freqs)

    def response(self, freqs: np.ndarray) -> np.ndarray:
        """Return the filters that undo the timing, and fade out what is aliased."""
        passed = np.clip(0.5 + ((self.top or 1.0) - freqs) / _FADE, 0, 1)
        return np.exp(1j * self.phase(freqs)) * np.sin(np.pi / 2 * passed) ** 2

    @property
    def delays(self) -> np.ndarray:
        """The slope of each phase up to a quarter of the rate, in samples."""
        freqs = np.linspace(0, 0.25, 32)
        return self.phase(freqs) @ freqs / (2 * np.pi * freqs @ freqs)


def _votes(
    spectra: np.ndarray, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each band's chi-squares of pairs, and its gradient and Hessian in θ.

    With S = R + iA, W = R^(-1/2) and V = R^(1/2), the entries of E = W A W are
    independent by chance, each of variance 1 / 2N. Phases θ add W θ V - V θ W to E.
    """
    n, weight = spectra.shape[1], 2 * counts[:, None, None]
    values, vectors = np.linalg.eigh(spectra.real)
    roots = np.sqrt(values.clip(0) + _RIDGE)[:, None]
    w, v = (vectors / roots) @ vectors.mT, (vectors * roots) @ vectors.mT
    asymmetry = w @ spectra.imag.copy() @ w
    chi2 = weight * asymmetry**2
    # The chi-square that one radian between its channels would give to a pair. Only
    # signal that is shared at zero lag makes it large.
    half = w**2 @ v**2 - (w * v) @ (w * v)
    leverage = np.sum(weight * half, axis=0)
    leverage = (leverage + leverage.T) / 2
    allowed = _CHANCE * len(counts) + TOLERANCE**2 * leverage
    vote = (allowed / np.maximum(chi2.sum(axis=0), allowed)) ** 2
    gradient = np.sum(weight * (w @ (vote * asymmetry)) * v, axis=2)
    # The Hessian of all pairs, less the part of those that lost the most of their vote.
    lost = np.triu((1 - vote) * leverage, 1).ravel()
    i, j = np.divmod(np.argpartition(-lost, 2 * n - 1)[: 2 * n], n)
    left = np.sqrt((1 - vote[i, j]) * (i < j))[:, None]
    slopes = left * (w[:, i] * v[:, j] - v[:, i] * w[:, j])
    hessian = (w @ w) * (v @ v) - np.eye(n) - slopes.mT @ slopes
    return chi2, gradient, weight * hessian


def _support(before: np.ndarray, after: np.ndarray) -> float:
    """Count the pairs explained for each channel, given (bands, n, n) chi-squares."""
    n_bands, n = after.shape[:2]
    before, after, chance = before.sum(axis=0), after.sum(axis=0), _CHANCE * n_bands
    # Whitening spreads about 2 / n of a link's asymmetry to the other pairs of its
    # channels. Explaining that away is no sign of an instrument.
    spill = (2 / n) ** 2 * np.maximum(after - chance, 0).sum(axis=0)
    largest = np.maximum(before, after).clip(chance) + spill + spill[:, None]
    count = np.sum((before - after) / largest) / (2 * n)
    # A hub's children share its signal, so where most asymmetry stays, twice is asked.
    share = (before - after).sum() / max(before.sum() - n_bands * n * (n - 1), 1.0)
    return float(count * (1 + np.clip(share, 0, 1)) / 2)


def _aliased_from(chi2: np.ndarray, bands: CrossSpectra) -> float | None:
    """Return the frequency above which a scanned recording is aliased, if it is.

    What folds down from above the Nyquist frequency is turned the other way by a delay,
    so no one phase suits a band that holds both. The asymmetry that stays then rises
    towards the top, as that of links does not.
    """
    n = chi2.shape[1]
    excess = chi2.sum(axis=(1, 2)) / (n * (n - 1)) - 1
    size = excess / bands.counts
    # The mean of n² / 2 chi-squares has an SD of 2 / n, and real noise adds about 0.1.
    raised = (size > ALIASED * np.median(size)) & (excess > 0.1 + 6 / n)
    count = int(np.cumprod(raised[::-1]).sum())
    return float(bands.freqs[-count][0]) if count else None


def timing_from_spectra(bands: CrossSpectra) -> Timing | None:
    """Find the phases that make the cross-spectra as real as they can be.

    The phases θ_c(f) are sums of `phase_shapes`. They minimise Σ_f N_f log det
    Re(D S_f Dᴴ), with D = diag(exp iθ), under a normal prior and with little weight on
    pairs whose asymmetry is too large for an instrument.

    Links with short delays can pass for timing, but each explains one pair and takes
    one channel's phase to do so. An instrument shows in every pair that shares signal.
    So the pairs that the phases explain are counted, each by the share of its
    chi-square that goes. The phases are dropped at one pair for each channel or fewer,
    and are kept in full from ``SUPPORT``.

    Parameters
    ----------
    bands : CrossSpectra
        From :func:`~.cross_spectra.cross_spectra`.

    Returns
    -------
    Timing | None
        None if there is nothing to undo.
    """
    spectra, counts, freqs = bands
    n = spectra.shape[1]
    scale = np.sqrt(np.einsum("bii->bi", spectra).real) + 1e-150
    shapes = np.array([phase_shapes(own).mean(axis=1) for own in freqs])
    products = shapes[:, :, None] * shapes[:, None]
    precision = np.repeat(np.power(PRIOR, -2), n)
    weights, before, gained = np.zeros((len(PRIOR), n)), np.empty(0), 0.0
    for _ in range(_STEPS):
        turn = np.exp(1j * shapes @ weights) / scale
        turned = turn[:, :, None] * spectra * turn.conj()[:, None]
        after, gradient, hessian = _votes(turned, counts)
        before = before if before.size else after
        system = np.tensordot(products, hessian, (0, 0)).swapaxes(1, 2)
        system = system.reshape(weights.size, -1)
        system.flat[:: weights.size + 1] += precision
        slope = (shapes.T @ gradient).ravel() + precision * weights.ravel()
        factor = linalg.cho_factor(system.T, overwrite_a=True, check_finite=False)
        step = linalg.cho_solve(factor, slope, check_finite=False)
        weights -= step.reshape(weights.shape)
        gained += (gain := step @ slope)
        # Chance alone gains one for each weight.
        if gain < weights.size or gained < 2 * weights.size:
            break
    support = _support(before, after)
    delays = Timing(weights, support).delays
    if np.abs(delays).max() < _NO_DELAY:
        # What is left is a high-pass, which shows in the lowest bands alone.
        support = max(support, 2 * _support(before[:_LOW_BANDS], after[:_LOW_BANDS]))
    if support <= 1:
        return None
    top = _aliased_from(after, bands) if np.ptp(delays) > 0.5 else None
    return Timing(weights * min(1.0, (support - 1) / (SUPPORT - 1)), support, top)


def estimate_timing(x: np.ndarray, spans: np.ndarray) -> Timing | None:
    """Measure the timing of signals, (n_signals, n_times), that are not re-referenced.

    See `timing_from_spectra`. ``spans`` holds the (start, stop) of each segment.
    """
    bands = cross_spectra(x, spans)
    return None if bands is None else timing_from_spectra(bands)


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
    # Only the change is filtered, so that single precision costs the signal nothing.
    change = timing.response(fft.rfftfreq(2 * _REACH)) - 1
    taps = np.roll(fft.irfft(change), _REACH, axis=1).astype(np.float32)
    sizes = spans[:, 1] - spans[:, 0] + 2 * _MARGIN
    wanted = ranges(spans[:, 0] - _MARGIN, sizes)
    first, last = np.repeat(spans - [0, 1], sizes, axis=0).T
    nearest = wanted.clip(first, last)
    inside, outside = (
        np.flatnonzero(nearest == wanted),
        np.flatnonzero(nearest != wanted),
    )
    mirrored, times = (2 * nearest - wanted).clip(first, last)[outside], wanted[inside]
    for row, own in zip(x, taps, strict=False):
        extended = row.astype(np.float32).take(nearest)
        extended[outside] = 2 * extended[outside] - row[mirrored]
        row[times] += signal.oaconvolve(extended, own)[_REACH:].take(inside)
    return x
