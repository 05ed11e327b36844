"""How far a score's variance exceeds that under white, steady noise."""

from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage

from ..features import LAG, spread_sample
from .filters import convolve
from .moments import Moments
from .regression import Regression
from .scores import Scores

RUN = 512
_N_DRAWN = 512


def unit_spectra(series: np.ndarray) -> np.ndarray:
    """Return each row's share of power at each frequency, averaged over runs."""
    run = min(RUN, series.shape[-1])
    runs = series[..., : series.shape[-1] // run * run].astype(np.float32)
    runs -= runs.mean(axis=-1, keepdims=True)
    spectra = fft.rfft(runs.reshape(*series.shape[:-1], -1, run))
    power = (spectra.real**2 + spectra.imag**2).sum(axis=-2)
    return power / np.maximum(power.sum(axis=-1, keepdims=True), 1e-30)


class Probe(NamedTuple):
    """A sample of the times, and what the features do there.

    Attributes
    ----------
    spectra : ndarray, shape (n_channels, n_features, n_freqs)
        Each feature's unit spectrum.
    activity : ndarray, shape (n_channels, 2, n_times)
        The recent power of the signal's steps and of its nonlinear features, of mean 1.
    """

    times: np.ndarray
    spectra: np.ndarray
    activity: np.ndarray


def make_probe(moments: Moments) -> Probe:
    """Look at the features in some runs of times spread over the data."""
    signals, n_lags = moments.signals, moments.n_lags
    times = spread_sample(moments.times, 8 * RUN, RUN)
    spectra, activity = [], np.empty((len(signals.x), 2, len(times)), np.float32)
    for channel, terms in enumerate(signals.series().reshape(len(signals.x), -1, 4)):
        values = signals.gather(terms, times - 1)
        spectra.append(unit_spectra(values))
        activity[channel, 0] = np.square(values[0] - signals.x[channel, times - 2])
        activity[channel, 1] = np.einsum("kt,kt->t", values[1:], values[1:])
    activity = ndimage.uniform_filter1d(activity, n_lags, origin=(n_lags - 1) // 2)
    activity /= activity.mean(axis=-1, keepdims=True) + 1e-30
    return Probe(times, np.stack(spectra), activity)


def mean_inflation(residual: np.ndarray, probe: Probe) -> np.ndarray:
    """Return what chance gives a source on average, (n_channels, 2), over the plain."""
    power = np.square(residual, dtype=np.float32)
    return probe.activity @ (power / (power.sum() + 1e-30))


def shift_inflation(residual: np.ndarray, features: np.ndarray) -> np.ndarray:
    """Return the variance over all time shifts, relative to that for white noise.

    By Parseval's theorem it is the overlap of the residual's spectrum with the
    feature's. The result is (n_channels, 2): linear, then the worst nonlinear feature.
    """
    overlap = features @ unit_spectra(residual) * features.shape[-1]
    return np.column_stack([overlap[:, 0], overlap[:, 1:].max(axis=1)])


def _draw_rows(model: Regression) -> tuple[np.ndarray, np.ndarray]:
    """Draw times where the target is hard to predict, and weights to undo that."""
    moments = model.moments
    if moments.n_rows <= 2 * _N_DRAWN:
        return moments.times, np.ones(moments.n_rows)
    # The first terms are the own past. What they leave still holds any spike that a
    # source was selected to fit away.
    depth = moments.depth
    taps = np.append(1.0, -model.basis[:depth, -1] @ model.inverse[:depth, :depth])
    order = np.append(0, model.terms[:depth, LAG])
    whitener = np.zeros(depth + 1)
    whitener[order] = taps
    signal = moments.signals.x[model.target]
    innovation = np.empty(len(signal), np.float32)
    convolve(signal, whitener, 0, np.ones_like(innovation), innovation)
    size = np.square(innovation[moments.times], dtype=float)
    size += 0.25 * size.mean()
    ladder = np.cumsum(size)
    rung = ladder[-1] / _N_DRAWN
    drawn = np.searchsorted(ladder, (np.arange(_N_DRAWN) + 0.5) * rung)
    return moments.times[drawn], rung / size[drawn]


def burst_inflation(
    model: Regression, scores: Scores, sources: np.ndarray
) -> np.ndarray:
    """Return White's variance over the plain one, along each source's best tests.

    It is large where source and residual are large together, as in bursts and
    artefacts. The result is (n_sources, 2): linear, then nonlinear.
    """
    moments = model.moments
    times, weight = _draw_rows(model)
    direction = scores.direction[sources]
    flat = scores.projection[sources].reshape(-1, model.size) @ model.inverse
    explained = (flat @ model.design(times)).reshape(len(sources), 3, -1)
    source, kind, index = np.nonzero(direction)
    columns = moments.tested.reshape(-1, direction.shape[-1])[sources[source], index]
    rows, coef = 2 * source + kind, direction[source, kind, index]
    centres = np.bincount(rows, coef * moments.means[columns], 2 * len(sources))
    effect = np.outer(-centres, np.ones(len(times)))
    moments.signals.add_terms(effect, rows, moments.terms[columns], coef, times)
    effect = np.square(effect.reshape(len(sources), 2, -1) - explained[:, :2])
    residual = np.square(model.observed(times) - explained[:, 2]) * weight
    joint = np.einsum("skt,st->sk", effect, residual)
    return (
        joint
        * moments.n_rows
        / np.maximum(scores.energy[sources] * residual.sum(axis=1)[:, None], 1e-300)
    )
