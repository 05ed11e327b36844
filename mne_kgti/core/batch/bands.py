"""Split each fitted edge by the frequencies at which it improves the prediction."""

import numpy as np
from scipy import fft, ndimage, signal, special

from ..features import CHANNEL, FEATURE, LAG, PARTNER, Signals, usable_spans
from .target import TargetFit

_WINDOW = 128
_MAX_WINDOWS = 600
# No band has sharp edges: what is this far below a link's peak is the peak's skirt.
_SKIRT, _PEAK_BINS = 0.05, 7
# Hann windows that half overlap correlate neighbouring bins and windows this much.
_DEPENDENCE = 1.94 * 1.06


def _windows(spans: np.ndarray) -> np.ndarray:
    """Return the times of half-overlapping windows, (n_windows, size)."""
    size = int(min(_WINDOW, np.diff(spans).max()))
    starts = np.concatenate(
        [np.arange(a, b - size + 1, max(1, size // 2)) for a, b in spans]
    )
    starts = starts[:: -(-len(starts) // _MAX_WINDOWS)]
    return starts[:, None] + np.arange(size)


def split_by_band(
    signals: Signals, targets: list[TargetFit], depth: int, bands: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each edge's share of strength, and a p-value, in each band.

    ``bands`` is (n_bands, 2) in cycles per sample; both results are [source, target,
    band]. An edge counts at the frequencies where the residual is smaller with its term
    than without. What the fitted filter does outside the link's band only adds error.
    """
    n, n_features = len(targets), signals.n_features
    times = _windows(usable_spans(signals.spans, depth))
    n_windows, size = times.shape
    taper = signal.windows.hann(size, sym=False) if size > 2 else np.ones(size)

    def transform(values: np.ndarray) -> np.ndarray:
        values = values.reshape(-1, n_windows, size)
        tapered = (values - values.mean(axis=(1, 2), keepdims=True)) * taper
        return fft.rfft(tapered.astype(np.float32), _WINDOW).transpose(2, 0, 1)

    series = signals.series().reshape(-1, n_features, 4)[:n]
    features = np.stack(
        [transform(signals.gather(s, times.ravel())) for s in series], 1
    )
    among = features @ features.conj().swapaxes(-1, -2)  # frequency, source, k, k
    freqs = fft.rfftfreq(_WINDOW)
    half = freqs[1] / 2
    overlap = np.minimum(freqs + half, bands[:, 1:]) - np.maximum(
        freqs - half, bands[:, :1]
    )
    inside = overlap.clip(0) / freqs[1]  # band, frequency
    width = inside.mean(axis=1, keepdims=True)
    delays = np.exp(-2j * np.pi * np.outer(np.arange(1, depth + 1), freqs))
    share, pvalue = np.zeros((2, n, n, len(bands)))
    for t, fit in enumerate(targets):
        flat = times.ravel()
        error = transform(signals.x[t, flat] - fit.predict(signals, flat))[:, 0]
        # A source in the model is judged by its terms there, any other by its test's.
        own = (fit.terms[:, PARTNER] < 0) & (fit.terms[:, CHANNEL] < n)
        channel, feature, lag = fit.terms[own][:, [CHANNEL, FEATURE, LAG]].T
        coef = np.zeros((n, n_features, depth))
        coef[channel, feature, lag - 1] = fit.coef[own]
        chosen = coef.any(axis=(1, 2))
        coef[~chosen, :, : fit.effect.shape[-1]] = fit.effect[~chosen]
        response = (coef @ delays).transpose(2, 0, 1)
        against = features.reshape(len(freqs), -1, n_windows) @ error.conj()[..., None]
        cross = (response * against.reshape(response.shape)).sum(axis=-1).real
        power = np.einsum("fsa,fsab,fsb->fs", response, among, response.conj()).real
        noise = np.sum(np.abs(error) ** 2, axis=1, keepdims=True)
        without = noise + chosen * (2 * cross + power)
        cross += chosen * power
        dof = np.count_nonzero(coef, axis=(1, 2)) * width
        variance = (
            _DEPENDENCE
            / (2 * n_windows)
            * _WINDOW
            / size
            * (inside @ (without * power))
        )
        chi2 = np.maximum(inside @ cross, 0) ** 2 / np.maximum(variance, 1e-300)
        gain = 2 * cross - power
        in_band = np.maximum(inside @ gain, 0)
        density = in_band / inside.sum(axis=1, keepdims=True)
        peak = ndimage.uniform_filter1d(gain, _PEAK_BINS, axis=0).max(axis=0)
        chi2[density < _SKIRT * peak] = 0
        pvalue[:, t] = special.chdtrc(1 + dof, chi2).T
        total = np.maximum(gain.sum(axis=0), in_band)
        share[:, t] = (in_band / np.maximum(total, 1e-300)).T
    return share, pvalue
