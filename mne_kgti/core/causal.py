"""Cleaning that looks only backward: a recursive filter against drift and mains."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import signal

from .spectrum import mains_lines, power_spectrum

DRIFT_SECONDS, DRIFT_SAMPLES = 2.0, 512  # the baseline follows the longer of these
RINGING_SECONDS = 0.4  # for which a notch lets a line through after a break
NOTCH_HERTZ = 3.0  # a notch reaches this far to each side of its line


def known_lines(lines: np.ndarray, data: np.ndarray, sfreq: float | None) -> np.ndarray:
    """Return ``lines`` with those that show in ``data``; itself if none is new."""
    if sfreq is None or sfreq < 40:
        return lines
    size = min(data.shape[1] // 2, round(2 * sfreq))
    starts = range(data.shape[1] % size, data.shape[1], size)
    spectrum = power_spectrum((data[:, i : i + size] for i in starts), sfreq)
    # The search is repeated for hours, so chance must pass it far more rarely.
    spectrum = spectrum._replace(n_windows=spectrum.n_windows // 2)
    found = np.array([centre for centre, _ in mains_lines(spectrum, sfreq)])
    # A short spectrum places a line less well than the grid itself does.
    top = max(61, sfreq / 2 + 1)
    multiples = np.union1d(np.arange(50, top, 50), np.arange(60, top, 60))
    nominal = np.abs(multiples - sfreq * np.round(multiples / sfreq))
    union = np.union1d(lines, nominal[np.abs(found[:, None] - nominal).argmin(axis=1)])
    return union if len(union) > len(lines) else lines


def _notch(line: float, sfreq: float) -> np.ndarray:
    """Return a stop band with a double zero, since a whitener revives what is left."""
    low, high = max(line - NOTCH_HERTZ, 1.0), line + NOTCH_HERTZ
    if high < sfreq / 2:
        return signal.butter(2, [low, high], "bandstop", fs=sfreq, output="sos")
    return signal.butter(4, low, "lowpass", fs=sfreq, output="sos")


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
        cls, lines: np.ndarray, sfreq: float | None, level: np.ndarray, depth: int
    ) -> Self:
        """Return the filter of channels that have long rested at ``level``."""
        rate = sfreq or 0.0
        pole = 1 - 1 / max(DRIFT_SAMPLES, DRIFT_SECONDS * rate)
        notches = [_notch(line, rate) for line in lines]
        # Of second order, since a first-order filter turns a steady drift into an offset.
        sections = np.vstack([[1, -2, 1, 1, -2 * pole, pole**2], *notches])
        delays = np.zeros((len(sections), len(level), 2))
        ringing = round(RINGING_SECONDS * rate) if len(lines) else 0
        return cls(
            lines,
            ringing,
            sections,
            delays,
            level[:, None].copy(),
            np.zeros((len(level), depth)),
        )

    def apply(self, data: np.ndarray) -> tuple[np.ndarray, Self]:
        """Return the tail followed by the cleaned ``data``, and the filter after it."""
        clean, delays = signal.sosfilt(self.sections, data - self.level, zi=self.delays)
        clean = np.concatenate([self.tail, clean], axis=1)
        return clean, replace(
            self, delays=delays, tail=clean[:, data.shape[1] :].copy()
        )
