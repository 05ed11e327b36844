"""The timing of the channels, as the batch estimator measures it, for a stream."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import fft, signal

from ...prepare.cross_spectra import PER_SIGNAL, cross_spectra
from ...prepare.timing import Timing, timing_from_spectra
from .basis import filtered

# Timing is undone with this many taps to each side, which delays all channels by as
# many samples. They undo a delay to a hundredth of a sample, up to 0.45 of the rate.
LATENCY = 16
GROWTH = 1.4  # of the samples between measurements, so that their cost keeps falling


def _taps(timing: Timing) -> np.ndarray:
    """Return short causal filters with the phases that undo a timing."""
    response = fft.irfft(np.exp(1j * timing.phase(fft.rfftfreq(32 * LATENCY))))
    taps = np.roll(response, LATENCY, axis=1)[:, : 2 * LATENCY + 1]
    return taps * signal.windows.hann(2 * LATENCY + 3)[1:-1]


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
    """

    spectra: np.ndarray
    counts: np.ndarray
    measured: float
    taps: np.ndarray | None
    spread: float

    @classmethod
    def empty(cls) -> Self:
        """Return the timer before its first calibration."""
        return cls(np.zeros(0), np.zeros(0), 0.0, None, 0.0)

    def calibrated(self, x: np.ndarray, spans: np.ndarray, live: np.ndarray) -> Self:
        """Add some segments of the ``live`` ones of (channels, times)."""
        n = int(live.sum())
        # With as many windows as a quarter of the signals, a band needs six bins.
        bands = cross_spectra(x[live], spans, n / 4) if n > 1 and len(spans) else None
        if bands is None:
            return self
        power = np.einsum("bii->b", bands.spectra).real
        spectra, counts = (
            bands.spectra * (bands.counts / power)[:, None, None],
            bands.counts,
        )
        timer = replace(self, spectra=spectra, counts=counts)
        if spectra.shape == self.spectra.shape:
            timer = replace(
                self, spectra=self.spectra + spectra, counts=self.counts + counts
            )
        total = float(timer.counts.sum())
        if timer.counts.min() < PER_SIGNAL * n or total < GROWTH * self.measured:
            return timer
        timing = timing_from_spectra(
            bands._replace(spectra=timer.spectra, counts=timer.counts)
        )
        if timing is None:
            return replace(timer, measured=total, taps=None, spread=0.0)
        taps = np.tile(signal.unit_impulse(2 * LATENCY + 1, LATENCY), (len(x), 1))
        taps[live] = _taps(timing)
        return replace(
            timer, measured=total, taps=taps, spread=float(np.ptp(timing.delays))
        )

    def apply(self, x: np.ndarray) -> np.ndarray:
        """Return all but the first ``2 * LATENCY`` columns, with the timing undone."""
        if self.taps is None:
            return x[:, 2 * LATENCY :]
        return filtered(x, self.taps, x.shape[1] - 2 * LATENCY).astype(float)
