"""The timing of the channels, as the batch estimator measures it, for a stream."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import fft, linalg, signal

from ...prepare.cross_spectra import PER_SIGNAL, cross_spectra
from ...prepare.reference import average_reference
from ...prepare.timing import Timing, timing_from_spectra
from ...prepare.unmixing import WEAKEST_DIRECTION
from ..learner import Settings
from .basis import filtered

# Timing is undone with this many taps to each side, which delays all channels by as
# many samples. They undo a delay to a hundredth of a sample, up to 0.45 of the rate.
LATENCY = 16
GROWTH = 1.4  # of the samples between measurements, so that their cost keeps falling


def _taps(timing: Timing) -> np.ndarray:
    """Return short causal filters with the phases that undo a timing."""
    response = fft.irfft(timing.response(fft.rfftfreq(32 * LATENCY)))
    taps = np.roll(response, LATENCY, axis=1)[:, : 2 * LATENCY + 1]
    return taps * signal.windows.hann(2 * LATENCY + 3)[1:-1]


def _without_reference(x: np.ndarray, delays: np.ndarray) -> np.ndarray:
    """Return the matrix that takes the retimed reference out of retimed signals.

    The reference was subtracted from all channels at once, so undoing the delays has
    left its slope in them, in the pattern of the delays. That is estimated with least
    variance, which leaves the other sources in place (Capon 1969, Proc IEEE 57:1408).
    """
    pattern, steps = delays - delays.mean(), np.diff(x - x.mean(axis=0))
    covariance = steps @ steps.T
    covariance += WEAKEST_DIRECTION * np.diag(np.diag(covariance))
    reader = linalg.solve(covariance / covariance.max(), pattern, assume_a="pos")
    reader -= reader.mean()
    return np.eye(len(x)) - np.outer(pattern, reader) / (reader @ pattern)


@dataclass(frozen=True, eq=False)
class Timer:
    """Cross-spectra that calibrations add to, and the filters that follow from them.

    Timing belongs to the instrument, so nothing fades. It is measured again each time
    that the samples have grown by ``GROWTH``.

    Attributes
    ----------
    spectra, counts : ndarray
        The sums, as in :class:`~mne_kgti.core.prepare.cross_spectra.CrossSpectra`.
    measured : float
        The sum of the counts at the last measurement.
    taps : ndarray, shape (n, 2 LATENCY + 1) | None
        None while there is nothing to undo.
    spread : float
        The samples between the first channel and the last.
    referenced : ndarray of int
        The channels, if all are EEG. They are then measured in the average reference,
        so that the result does not depend on the one that they came in.
    mending : ndarray, shape (n, n) | None
        What that reference makes necessary after the filters.
    """

    spectra: np.ndarray
    counts: np.ndarray
    measured: float
    taps: np.ndarray | None
    spread: float
    referenced: np.ndarray
    mending: np.ndarray | None

    @classmethod
    def empty(cls) -> Self:
        """Return the timer before its first calibration."""
        return cls(np.zeros(0), np.zeros(0), 0.0, None, 0.0, np.zeros(0, int), None)

    def calibrated(
        self,
        settings: Settings,
        x: np.ndarray,
        spans: np.ndarray,
        live: np.ndarray,
        eeg: np.ndarray,
    ) -> Self:
        """Add some segments of the ``live`` ones of (channels, times)."""
        n, referenced = int(live.sum()), np.flatnonzero(eeg & (eeg == live).all())
        timer = self
        if not np.array_equal(referenced, self.referenced):
            timer = replace(self.empty(), referenced=referenced)
        x = average_reference(x, referenced)
        # With as many windows as a quarter of the signals, a band needs six bins.
        bands = cross_spectra(x[live], spans, n / 4) if n > 1 and len(spans) else None
        if bands is None:
            return timer
        power, counts = np.einsum("bii->b", bands.spectra).real, bands.counts
        spectra = bands.spectra * (counts / power)[:, None, None]
        if spectra.shape == timer.spectra.shape:
            spectra, counts = spectra + timer.spectra, counts + timer.counts
        timer = replace(timer, spectra=spectra, counts=counts)
        if counts.min() < PER_SIGNAL * n or counts.sum() < GROWTH * timer.measured:
            return timer
        bands = bands._replace(spectra=spectra, counts=counts)
        timing = timing_from_spectra(bands, 1 / settings.pooling, len(referenced) > 0)
        timer = replace(timer, measured=float(counts.sum()), taps=None, mending=None)
        if timing is None:
            return replace(timer, spread=0.0)
        taps = np.tile(signal.unit_impulse(2 * LATENCY + 1, LATENCY), (len(x), 1))
        taps[live] = _taps(timing)
        timer = replace(timer, taps=taps, spread=float(np.ptp(timing.delays)))
        if not timing.rereferenced:
            return timer
        mending = np.eye(len(x))
        mending[np.ix_(live, live)] = _without_reference(
            timer.apply(x)[live], timing.delays
        )
        return replace(timer, mending=mending)

    def apply(self, x: np.ndarray) -> np.ndarray:
        """Return all but the first ``2 * LATENCY`` columns, with the timing undone."""
        if self.taps is None:
            return x[:, 2 * LATENCY :]
        x = average_reference(x, self.referenced)
        x = filtered(x, self.taps, x.shape[1] - 2 * LATENCY).astype(float)
        return x if self.mending is None else self.mending @ x
