"""Spread each pair's strength over frequency."""

import numpy as np
from scipy import special

from .. import filters
from ..edges import pvalue_above
from .evidence import merge_pairs
from .fit import Fit

# A filter of a few lags has no sharp edges: what is this far below a link's peak is the
# skirt of that peak. It is the first sidelobe of a rectangular window, −13 dB.
SKIRT = 0.05

_GRID = (np.arange(256) + 0.5) / 512  # cycles a sample; much finer than any model


def _band_weights(bands: np.ndarray) -> np.ndarray:
    """Return the weights over the grid that average each band: (n_bands, n_grid)."""
    step = _GRID[1] - _GRID[0]
    # A single frequency is a band of one step, which interpolates its two neighbours.
    centre, half = bands.mean(axis=1), np.maximum(np.diff(bands).ravel(), step) / 2
    low, high = (centre - half)[:, None], (centre + half)[:, None]
    overlap = np.minimum(_GRID + step / 2, high) - np.maximum(_GRID - step / 2, low)
    return overlap.clip(0) / overlap.clip(0).sum(axis=1, keepdims=True)


def _source_spectra(fit: Fit, turns: np.ndarray) -> np.ndarray:
    """Return the spectrum of each series: (n_grid, n_series).

    For a target's signal it is the part that no other channel drives, σ² / |A(f)|²,
    with A its own lags in its model. For any other series it is all of it.
    """
    scores, blocks = fit.scores, fit.blocks.transpose(2, 0, 1)
    taps = filters.prediction_filters(blocks, 0.0)
    noise = np.vecdot(taps, blocks[:, 0])
    n, depth = len(scores.rss), taps.shape[1] - 1
    taps[:n, 1:] = -scores.coef[:, :depth]
    noise[:n] = scores.unexplained * blocks[:n, 0, 0]
    return noise / np.abs(turns @ taps.T) ** 2


def relative_density(fit: Fit, bands: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return how each pair's gain is spread over frequency, with a mean of 1.

    With Bₖ the filter by which feature k of the source acts on the target, Pₖ that
    feature's spectrum and σ² the target's residual variance, the density is

        log(1 + Σₖ |Bₖ(f)|² Pₖ(f) / σ²).

    For two linear signals this is Geweke's spectral measure exactly. Frequencies are
    those of the source's features, and so those at which the target is driven.

    Parameters
    ----------
    fit : Fit
        The models of all targets.
    bands : ndarray, shape (n_bands, 2)
        The limits of each band, in cycles a sample. Equal limits give one frequency.

    Returns
    -------
    density : ndarray, shape (n_bands, n_nodes, n_nodes)
        The mean over each band, over the mean from 0 to the Nyquist frequency.
    peak : ndarray, shape (n_nodes, n_nodes)
        The largest value at any frequency, in the same units.

    References
    ----------
    Geweke J (1982). J Am Stat Assoc 77:304.
    Pascual-Marqui RD et al. (2014). Front Hum Neurosci 8:448.
    """
    scores, nodes = fit.scores, fit.search.nodes
    turns = np.exp(-2j * np.pi * np.outer(_GRID, np.arange(len(fit.blocks))))
    n, spectra = len(scores.rss), _source_spectra(fit, turns).astype(np.float32)
    parts = np.vstack([turns.real, turns.imag]).astype(np.float32)
    weights = np.vstack([_band_weights(bands), np.full(len(_GRID), 1 / len(_GRID))])
    values = np.empty((len(weights) + 1, n, n))
    for t, (effect, rss) in enumerate(zip(scores.effect, scores.rss, strict=True)):
        power = (
            np.square(parts @ effect).reshape(2, *spectra.shape).sum(axis=0) * spectra
        )
        power = power.reshape(len(_GRID), -1, len(nodes))[..., :n].sum(axis=1)
        density = np.log1p(power / rss) + 1e-30
        values[:-1, :, t], values[-1, :, t] = weights @ density, density.max(axis=0)
    values = merge_pairs(values, nodes[:n])
    return values[:-2] / values[-2], values[-1] / values[-2]


def band_pvalue(
    gain: np.ndarray,
    skirt: np.ndarray,
    width: np.ndarray,
    n_columns: int,
    n_rows: float,
) -> np.ndarray:
    """Test that a band holds more gain than chance and the skirt of the peak.

    A band that is a share w of the spectrum holds w of the rows and of the columns, so
    n_rows · w · gain is chi-square with about 1 + w · n_columns degrees of freedom.

    Parameters
    ----------
    gain, skirt : ndarray, shape (n_bands, n, n)
        The mean density in the band, chance included, and what a peak spills into it.
    width : ndarray, shape (n_bands, 1, 1)
        The share w.
    n_columns, n_rows : int, float
        A source's columns, and the independent samples.

    Returns
    -------
    ndarray, shape (n_bands, n, n)
        The p-values.
    """
    pvalue = special.chdtrc(1 + width * n_columns, n_rows * width * gain)
    return pvalue_above(pvalue, gain, skirt)
