"""The lagged part of the sensors' cross-spectrum, in units of chance."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import fft, signal

_BINS = 8  # Fourier coefficients that a block gives to each band


class Lagged(NamedTuple):
    """What a search for links needs of the data.

    Attributes
    ----------
    whiteners : ndarray, shape (n_slices, n, n)
        The inverse square root of the real cross-spectrum. A slice is one band of one
        condition.
    imaginary : ndarray, shape (n_slices, n, n)
        The whitened imaginary cross-spectrum. With no links, each entry off the
        diagonal is standard normal.
    """

    whiteners: np.ndarray
    imaginary: np.ndarray


def _coefficients(
    x: np.ndarray, segments: np.ndarray, n_bands: int
) -> tuple[list[np.ndarray], float]:
    """Return each band's Fourier coefficients, and how many make an independent one."""
    bands: list[list[np.ndarray]] = [[] for _ in range(n_bands)]
    overlap, sizes = [], []
    for start, stop in segments:
        # Differences flatten the spectrum, so that little leaks between frequencies.
        change = np.diff(x[:, start:stop])
        count = -(-change.shape[1] // (2 * _BINS * n_bands))
        if not count or (size := change.shape[1] // count) < 4:
            continue
        taper = signal.windows.tukey(size + 2, 0.2)[1:-1]
        blocks = change[:, : count * size].reshape(len(x), count, size)
        bins = np.arange(1, (size + 1) // 2)
        z = fft.rfft(blocks * taper)[..., bins] / np.sqrt(size)
        for band, found in enumerate(bands):
            found.append(z[..., 2 * bins * n_bands // size == band].reshape(len(x), -1))
        overlap.append(size * np.sum(taper**4) / np.sum(taper**2) ** 2)
        sizes.append(count * size)
    if not sizes:
        return [np.empty((len(x), 0), complex)] * n_bands, 1.0
    return [np.hstack(found) for found in bands], np.average(overlap, weights=sizes)


def inverse_root(covariance: np.ndarray) -> np.ndarray:
    """Return the symmetric matrix that whitens a covariance."""
    power, vectors = np.linalg.eigh(covariance)
    return vectors / np.sqrt(np.maximum(power, 1e-10 * power[-1])) @ vectors.T


def _whitener(z: np.ndarray) -> np.ndarray:
    return inverse_root((z @ z.conj().T).real / z.shape[1])


def lagged_spectra(
    x: np.ndarray, conditions: Sequence[np.ndarray], n_bands: int
) -> Lagged:
    r"""Estimate the imaginary cross-spectrum in equal bands, whitened by the real one.

    Independent sources leave the cross-spectrum :math:`S` real however they are mixed
    (Nolte et al. 2004). From :math:`m` independent coefficients,

    .. math:: Z = \sqrt{2m}\, (\Re S)^{-1/2}\, \Im S\, (\Re S)^{-1/2}.

    Every coefficient is first scaled to one whitened length, so that a burst or an
    artefact counts for no more than any other moment.

    Parameters
    ----------
    x : ndarray, shape (n, n_times)
        Signals of full rank.
    conditions : list of ndarray, each of shape (n_segments, 2)
        The (start, stop) of the stretches to use. Conditions share their whitening
        and nothing else, so a link that reverses between them does not cancel.
    n_bands : int
        The number of bands up to half the sampling rate.

    Returns
    -------
    Lagged
        The bands that hold more coefficients than there are signals.
    """
    parts = [_coefficients(x, segments, n_bands) for segments in conditions]
    whiteners, imaginary = [], []
    for band in range(n_bands):
        pooled = np.hstack([bands[band] for bands, _ in parts])
        if pooled.shape[1] <= len(x):
            continue
        first = _whitener(pooled)

        def levelled(z: np.ndarray, first: np.ndarray = first) -> np.ndarray:
            length = np.linalg.norm(first @ z, axis=0)
            return z[:, length > 0] / length[length > 0]

        whitener = _whitener(levelled(pooled))
        for bands, overlap in parts:
            if (z := whitener @ levelled(bands[band])).size:
                whiteners.append(whitener)
                scale = np.sqrt(2 / (overlap * z.shape[1]))
                imaginary.append(scale * (z @ z.conj().T).imag)
    shape = (-1, len(x), len(x))
    return Lagged(np.reshape(whiteners, shape), np.reshape(imaginary, shape))
