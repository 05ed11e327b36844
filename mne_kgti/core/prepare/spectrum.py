"""What a power spectrum says about a recording: its bandwidth and its mains lines."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from scipy import fft, ndimage, special

from .intervals import usual_size, windows

N_WINDOWS = 30  # of which the mean shows a line as large as the background beside it
SHORTEST = 16  # samples in a window
MAINS = np.array([50.0, 60.0])
SHARP = 50.0  # times the bins around; the brain's rhythms above 20 Hz are far broader
SKIRT = 0.1  # Hz, by which the frequency of the mains wanders
RHYTHMS = 14.0  # Hz, up to which the brain makes sharp peaks of its own


class Spectrum(NamedTuple):
    """Power, (n_channels, n_freqs), averaged over ``n_windows`` independent windows."""

    freqs: np.ndarray
    power: np.ndarray
    n_windows: int


def sample_windows(x: np.ndarray, spans: np.ndarray, size: int) -> np.ndarray | None:
    """Return windows spread over the segments, as (n_windows, n_signals, n_times).

    They hold ``size`` samples, or more of them hold fewer if the segments are short.
    None if those are too short for a spectrum.
    """
    if (short := min(size, usual_size(spans))) < SHORTEST:
        return None
    starts = windows(spans, short, N_WINDOWS * size // short)
    return np.stack([x[:, start : start + short] for start in starts])


def _periodograms(stack: np.ndarray) -> np.ndarray:
    """Return the Hann periodogram of each of (n_windows, n_channels, n_times)."""
    stack = stack - stack.mean(axis=-1, keepdims=True)
    turn = np.linspace(0, 2 * np.pi, stack.shape[-1], endpoint=False, dtype=stack.dtype)
    stack *= 1 - np.cos(turn)
    spectra = fft.rfft(stack)
    return spectra.real**2 + spectra.imag**2


def power_spectrum(pieces: Iterable[np.ndarray], sfreq: float) -> Spectrum:
    """Average the periodograms of (n_channels, n_times) windows of one length."""
    stack = np.stack(list(pieces))
    freqs = fft.rfftfreq(stack.shape[-1], 1 / sfreq)
    return Spectrum(freqs, _periodograms(stack).mean(axis=0) + 1e-300, len(stack))


def steady_spectrum(stack: np.ndarray, sfreq: float) -> Spectrum:
    """Return the power that lasts, in the channels and then in whitened copies of them.

    At each frequency the loudest fifth of the windows is left out, so a chirp that
    passes through leaves no peak. The copies show a line that the channels' shared
    signal hides, and that unmixing would bring out.

    Parameters
    ----------
    stack : ndarray, shape (n_windows, n_channels, n_times)
        The windows.
    sfreq : float
        The sampling rate.

    Returns
    -------
    Spectrum
        With 2 n_channels rows, each on a scale of its own.
    """
    stack = (stack - stack[..., :1]).astype(np.float32)
    stack /= np.abs(stack).mean(axis=(0, 2))[:, None] + np.finfo(np.float32).tiny
    steps = np.diff(stack[:: 1 + stack[:, 0].size // 8192])
    products = np.sum(steps @ steps.mT, axis=0)
    scale = np.sqrt(products.diagonal()) + np.float32(1e-15)
    values, vectors = np.linalg.eigh(products / scale / scale[:, None])
    whitener = (vectors / np.sqrt(values.clip(0) + 1e-3)) @ vectors.T / scale
    power = _periodograms(np.concatenate([stack, whitener @ stack], axis=1))
    count = len(stack) - round(len(stack) / 5)
    power = np.sort(np.moveaxis(power, 0, -1))[..., :count].mean(axis=-1)
    freqs = fft.rfftfreq(stack.shape[-1], 1 / sfreq)
    return Spectrum(freqs, power.astype(float) + 1e-300, count)


def occupied_band(
    spectrum: Spectrum, lines: Iterable[tuple[float, float]] = ()
) -> tuple[float, float]:
    """Return the band, in hertz, outside which the usual channel is 30 dB down.

    The upper edge is judged on the steps between samples, which undoes the natural fall
    of a brain's spectrum. The lower edge is 0 unless a filter has emptied the spectrum
    below the band. Mains ``lines`` do not count.
    """
    freqs, power = spectrum.freqs, spectrum.power.copy()
    for centre, half_width in lines:
        power[:, np.abs(freqs - centre) < 5 * (half_width + freqs[1])] = 0
    steps = power * np.sin(np.pi / 2 * freqs / freqs[-1]) ** 2
    slow, fast = (p >= 1e-3 * p.max(axis=1, keepdims=True) for p in (power, steps))
    low, high = slow.argmax(axis=1), len(freqs) - 1 - fast[:, ::-1].argmax(axis=1)
    return float(np.median(freqs[low])), float(np.median(freqs[high]))


def _running_median(rows: np.ndarray, size: int, ends: Any) -> np.ndarray:
    """Filter each row; SciPy is far quicker on one long row than on a matrix."""
    padded = np.pad(rows, ((0, 0), (size // 2, size // 2)), ends)
    medians = ndimage.median_filter(padded.ravel(), size).reshape(padded.shape)
    return medians[:, size // 2 : -(size // 2)]


def band_edge(spectrum: Spectrum) -> float | None:
    """Return where a low-pass filter or upsampling has emptied the spectrum, if so.

    That is a fall of 30 dB within half an octave, in every channel, with no recovery.
    No brain signal falls so fast.
    """
    freqs = spectrum.freqs
    power = _running_median(spectrum.power, 5, "edge")
    above = np.maximum.accumulate(power[:, ::-1], axis=1)[:, ::-1]
    bins = np.arange(4, int((len(freqs) - 1) / 1.4))
    if len(bins) == 0:
        return None
    fall = (above[:, np.ceil(1.4 * bins).astype(int)] / above[:, bins]).max(axis=0)
    if fall.min() > 1e-3:
        return None
    # The edge is where the last channel is 10 dB below the top of the steepest fall.
    top = bins[np.flatnonzero(fall <= 1e-3)[0]]
    level = np.median(power[:, top : int(1.15 * top) + 1], axis=1, keepdims=True)
    return float(freqs[np.median((above > 0.1 * level).sum(axis=1)).astype(int) - 1])


def _sharp_peaks(spectrum: Spectrum) -> np.ndarray:
    """Return the frequencies where two channels tower over the bins around."""
    power = spectrum.power
    base = _running_median(power[:32], 15, "reflect")
    ratio = np.sort(power[:32] / base, axis=0)[-2]
    return spectrum.freqs[
        (ratio > SHARP) & (ratio == ndimage.maximum_filter1d(ratio, 7))
    ]


def fold(freqs: np.ndarray, sfreq: float) -> np.ndarray:
    """Return where sampling at ``sfreq`` puts each frequency."""
    return np.abs(freqs - sfreq * np.round(freqs / sfreq))


def mains_lines(
    spectrum: Spectrum, recorded_sfreq: float | None, line_freq: float | None = None
) -> list[tuple[float, float]]:
    """Return the centre and half-width, in hertz, of each mains line that shows.

    Lines are sought at the multiples of 50 and 60 Hz, where sampling folds those of a
    line that shows, and wherever else above 20 Hz a peak is too sharp for a brain. If
    ``line_freq`` is known, only its multiples are mains.
    """
    sfreq, lines = 2 * spectrum.freqs[-1], []
    fine = spectrum.freqs[1] <= 1.0
    for mains in ([line_freq] if line_freq else MAINS) if recorded_sfreq else ():
        multiples = mains * np.arange(1, 1 + max(5, sfreq // 80))
        folded = fold(fold(multiples, recorded_sfreq or sfreq), sfreq)
        direct = (
            multiples <= max(60, min(0.625 * sfreq, (recorded_sfreq or 0) / 2))
        ) & (folded > 20)
        if found := _lines_at(spectrum, folded[direct], 1):
            lines += found + _lines_at(
                spectrum, folded[~direct & (folded > RHYTHMS)], 1
            )
            if not fine and direct[0]:  # a harmonic may show where its line cannot
                lines.append((folded[0], found[0][1]))
            # Lower down, a brain rhythm could pass for a weak line.
            slow = (folded > 4) & (folded <= RHYTHMS) & (multiples <= 3 * mains) & fine
            lines += _lines_at(spectrum, folded[slow], 1.5)
    peaks = _sharp_peaks(spectrum)
    lines += _lines_at(spectrum, peaks[(peaks > 20) & fine], SHARP / 4)
    distinct: list[tuple[float, float]] = []
    for line in lines:
        if all(abs(line[0] - centre) > width for centre, width in distinct):
            distinct.append(line)
    return sorted(distinct)


def _lines_at(
    spectrum: Spectrum, candidates: np.ndarray, strictness: float
) -> list[tuple[float, float]]:
    freqs, power, step = spectrum.freqs, spectrum.power, spectrum.freqs[1]
    dof = 2 * spectrum.n_windows
    rare = (
        1.3
        * special.chdtri(dof, 1e-2 / len(power) ** 0.5 / 10)
        / special.chdtri(dof, 0.5)
    )
    lines = []
    for line in candidates:
        distance = np.abs(freqs - line)
        near = distance <= max(1.0, 0.01 * line, 1.5 * step)
        around = ~near & (distance <= max(5.0, 4.5 * step))
        if around.sum() < 2 or not near.any():
            continue
        # The higher side is the baseline, so that a slope is not taken for a line.
        sides = [around & side for side in (freqs < line, freqs > line)]
        base = np.max(
            [np.median(power[:, s], axis=1) for s in sides if s.any()], axis=0
        )
        # It takes two channels to make a false edge.
        ratio = np.sort(power[:, near] / base[:, None], axis=0)[-2]
        if line <= RHYTHMS:  # a line falls away on both sides, unlike a rhythm's flank
            beside = ndimage.maximum_filter(power, footprint=[[1, 0, 0, 0, 1]])
            if np.sort(power[:, near] / beside[:, near], axis=0)[-2].max() < 2.5:
                continue
        # At a coarse resolution, a broad bump nearby must not pass for the line.
        centred = distance[near][ratio.argmax()] <= max(0.5, 0.01 * line, 0.6 * step)
        if centred and ratio.max() > strictness * rare:
            raised = freqs[near][ratio > max(rare, 1e-3 * ratio.max())]
            low, high = raised.min(), raised.max()
            # A wandering line has skirts that fall as the fourth power of the distance.
            skirt = SKIRT * min(ratio.max() * max(1.0, 2 * step), 1e5) ** 0.25
            # Short windows place a line less well than its nominal frequency does.
            centre = line if step > 1.0 else (low + high) / 2
            lines.append((centre, max((high - low) / 2 - step, 0) + skirt))
    return lines
