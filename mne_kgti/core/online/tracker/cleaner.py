"""Cleaning that looks only backward: a recursive filter against drift and mains."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import ndimage, signal

from ...prepare.spectrum import MAINS, Spectrum, fold, mains_lines, power_spectrum

DRIFT_SECONDS, DRIFT_SAMPLES = 2.0, 512  # the baseline follows the longer of these
RINGING_SECONDS = 0.4  # for which a notch lets a line through after a break
NOTCH_HERTZ = 3.0  # a notch reaches about this far to each side of its line


def _shown(spectrum: Spectrum, sfreq: float, candidates: np.ndarray) -> np.ndarray:
    """Return the mask of ``candidates`` that stand out, perhaps folded, as lines."""
    found = np.array([centre for centre, _ in mains_lines(spectrum, sfreq)])
    near = np.abs(found[:, None] - fold(candidates, sfreq))
    return (near < max(1.5, 2 * spectrum.freqs[1])).any(axis=0)


def known_lines(lines: np.ndarray, data: np.ndarray, sfreq: float | None) -> np.ndarray:
    """Return ``lines`` with the multiples of 50 and 60 Hz that show in ``data``."""
    if sfreq is None or sfreq < 40:
        return lines
    size = min(data.shape[1] // 2, round(sfreq))
    starts = range(0, data.shape[1] - size + 1, size // 2)
    freqs, power, _ = power_spectrum((data[:, i : i + size] for i in starts), sfreq)
    # The search is repeated for hours, so overlap is not counted as evidence.
    n_windows = data.shape[1] // size
    top = max(61, sfreq / 2 + 1)
    multiples = np.union1d(np.arange(50, top, 50), np.arange(60, top, 60))
    shown = multiples[_shown(Spectrum(freqs, power, n_windows), sfreq, multiples)]
    # A fundamental that no one channel shows still makes them cohere, so it is sought
    # in their mean too, and inferred from its harmonics.
    low = freqs < 2 * MAINS[-1]
    relative = power[:, low] / ndimage.median_filter(
        power[:, low], (1, 15), mode="mirror"
    )
    mean = relative.mean(axis=0, keepdims=True).repeat(2, axis=0)
    pooled = Spectrum(freqs[low], mean, n_windows * min(len(data), 8))
    divides = shown[shown % 300 > 0, None] % MAINS == 0
    implied = MAINS[_shown(pooled, sfreq, MAINS) | divides.any(axis=0)]
    return np.union1d(lines, np.append(shown, implied))


def _notch(line: float, sfreq: float) -> np.ndarray:
    """Return a stop band with a double zero, since a whitener revives what is left."""
    if not 0.5 < line < sfreq / 2 - 0.5:
        edge, kind = (NOTCH_HERTZ, "high") if line < 1 else (line - NOTCH_HERTZ, "low")
        return signal.butter(4, edge, kind, fs=sfreq, output="sos")
    # The zero lies midway between the edges on the warped axis, not on the plain one.
    inner = line + np.copysign(NOTCH_HERTZ, sfreq / 4 - line)
    centre, edge = np.tan(np.pi / sfreq * np.array([line, inner]))
    edges = np.arctan(np.sort([edge, centre**2 / edge])) * sfreq / np.pi
    return signal.butter(2, edges, "bandstop", fs=sfreq, output="sos")


def _steady_slope(data: np.ndarray) -> np.ndarray:
    """Return the step per sample of each row that is mostly one straight line."""
    line = np.arange(data.shape[1]) - (data.shape[1] - 1) / 2
    moved, length = data - data[:, :1], max(line @ line, 1.0)
    slope = moved @ line / length
    return slope * (slope**2 * length > 0.8 * moved.var(axis=1) * len(line))


@dataclass(frozen=True, eq=False)
class Cleaner:
    """A running filter.

    Attributes
    ----------
    lines : ndarray
        The notches, in hertz.
    ringing : int
        The samples that they take to settle.
    sections, delays : ndarray
        The filter as second-order sections, and its state.
    level : ndarray
        The first sample, taken off before filtering so that offsets cost no precision.
    tail : ndarray
        Its latest output, which serves as lags.
    """

    lines: np.ndarray
    ringing: int
    sections: np.ndarray
    delays: np.ndarray
    level: np.ndarray
    tail: np.ndarray

    @classmethod
    def start(
        cls, lines: np.ndarray, sfreq: float | None, data: np.ndarray, depth: int
    ) -> Self:
        """Return the filter of channels that have long been heading for ``data``."""
        rate = sfreq or 0.0
        pole = 1 - 1 / max(DRIFT_SAMPLES, DRIFT_SECONDS * rate)
        notches = [_notch(line, rate) for line in fold(lines, rate or 1.0)]
        # Second order: a first-order filter turns a steady drift into an offset.
        sections = np.vstack([[1, -2, 1, 1, -2 * pole, pole**2], *notches])
        delays = np.zeros((len(sections), len(data), 2))
        delays[0, :, 1] = -_steady_slope(data)
        ringing = round(RINGING_SECONDS * rate) if len(lines) else 0
        return cls(
            lines,
            ringing,
            sections,
            delays,
            data[:, :1].copy(),
            np.zeros((len(data), depth)),
        )

    def apply(self, data: np.ndarray) -> tuple[np.ndarray, Self]:
        """Return the tail followed by the cleaned ``data``, and the filter after it."""
        clean, delays = signal.sosfilt(self.sections, data - self.level, zi=self.delays)
        clean = np.concatenate([self.tail, clean], axis=1)
        return clean, replace(
            self, delays=delays, tail=clean[:, data.shape[1] :].copy()
        )
