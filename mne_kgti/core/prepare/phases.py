"""Fit the phase of each channel that makes the cross-spectra as real as they can be."""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from .cross_spectra import CrossSpectra

# The prior SD of each of `phase_shapes`. Delays spread evenly over a sample have 0.29,
# and a tolerance of 10% turns the phase of a high-pass by up to 0.1 rad.
PRIOR = (0.3, 0.1, 0.1, *[0.05] * 6)
# Radians. A pair's vote fades once its asymmetry exceeds that of so much phase: the
# most that two low-passes 5% apart give. A link of 0.25 SD gives twice that.
TOLERANCE = 0.15
CHANCE = 2.5  # times its mean, which a pair's chi-square passes in one case of 100
_RIDGE = 1e-5  # of the unit diagonal: above the rounding of single precision
_STEPS = 16  # Newton steps at most; a scan over one sample takes five to ten


def phase_shapes(freqs: np.ndarray) -> np.ndarray:
    """Return the (n_shapes, n_freqs) phases of which a channel's own is a sum.

    They are a delay of one sample, the mismatches of a low and of a higher high-pass,
    and six sines that follow that of any low-pass. ``freqs`` are in cycles a sample.
    """
    corners, turn = np.array([[0.002], [0.012]]), 2 * np.pi * freqs
    high_pass = 2 * corners * freqs / (freqs**2 + corners**2)
    return np.vstack([turn, high_pass, np.sin(np.arange(1, 7)[:, None] * turn)])


def delays_of(weights: np.ndarray) -> np.ndarray:
    """Return the slope of each phase up to a quarter of the rate, in samples."""
    freqs = np.linspace(0, 0.25, 32)
    return phase_shapes(freqs) @ freqs / (2 * np.pi * freqs @ freqs) @ weights


class Phases(NamedTuple):
    """A fit of the phases.

    Attributes
    ----------
    weights : ndarray, shape (n_shapes, n_signals)
        How much of each of `phase_shapes` each channel lags by.
    before, after : ndarray, shape (n_bands, n_signals, n_signals)
        The chi-square of each pair's asymmetry, without and with them.
    votes : ndarray, shape (n_signals, n_signals)
        The weight of each pair, from 0 to 1.
    """

    weights: np.ndarray
    before: np.ndarray
    after: np.ndarray
    votes: np.ndarray


def _votes(
    spectra: np.ndarray, counts: np.ndarray, unknown: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Return the pairs' votes, and each band's chi-squares, gradient and Hessian.

    With S = R + iA, W = R^(-1/2) and V = R^(1/2), the entries of E = W A W are
    independent by chance, each of variance 1 / 2N. Phases θ add W θ V - V θ W to E.
    The patterns ``unknown``, (n_bands, n, k), are projected out first.
    """
    n, weight = spectra.shape[1], 2 * counts[:, None, None]
    seen = np.eye(n)
    if unknown is not None:
        seen = seen - unknown @ np.linalg.pinv(unknown)
        spectra = seen @ spectra @ seen
    values, vectors = np.linalg.eigh(spectra.real)
    roots = np.sqrt(values.clip(0) + _RIDGE)[:, None]
    vectors = vectors if unknown is None else seen @ vectors
    w, v = (vectors / roots) @ vectors.mT, (vectors * roots) @ vectors.mT
    asymmetry = w @ spectra.imag.copy() @ w
    chi2 = weight * asymmetry**2
    # The chi-square that one radian between its channels would give to a pair. Only
    # signal that is shared at zero lag makes it large.
    leverage = np.sum(weight * (w**2 @ v**2 - (w * v) @ (w * v)), axis=0)
    leverage = (leverage + leverage.T) / 2
    allowed = CHANCE * len(counts) + TOLERANCE**2 * leverage
    vote = (allowed / np.maximum(chi2.sum(axis=0), allowed)) ** 2
    gradient = np.sum(weight * (w @ (vote * asymmetry)) * v, axis=2)
    # The Hessian of all pairs, less the part of those that lost the most of their vote.
    lost = np.triu((1 - vote) * leverage, 1).ravel()
    i, j = np.divmod(np.argpartition(-lost, 2 * n - 1)[: 2 * n], n)
    left = np.sqrt((1 - vote[i, j]) * (i < j))[:, None]
    slopes = left * (w[:, i] * v[:, j] - v[:, i] * w[:, j])
    hessian = (w @ w) * (v @ v) - seen**2 - slopes.mT @ slopes
    return vote, chi2, gradient, weight * hessian


def fit_phases(bands: CrossSpectra, n_shapes: int, rereferenced: bool) -> Phases:
    """Minimise Σ_f N_f log det Re(D S_f Dᴴ), with D = diag(exp iθ(f)).

    Each channel's phase θ is a sum of `phase_shapes`, under a normal prior. Pairs whose
    asymmetry is too large for an instrument have little weight in the Newton steps.

    Parameters
    ----------
    bands : CrossSpectra
        From :func:`~.cross_spectra.cross_spectra`.
    n_shapes : int
        The shapes to use; 1 fits a pure delay.
    rereferenced : bool
        Whether one signal was subtracted from all channels after they were sampled.
        Retiming gives that signal the pattern of the delays, so both are ignored.

    Returns
    -------
    Phases
        The weights, and what they explain.
    """
    spectra, counts, freqs = bands
    n = spectra.shape[1]
    if (
        rereferenced
    ):  # any one reference will do, and the average leaves no channel flat
        spectra = (np.eye(n) - 1 / n) @ spectra @ (np.eye(n) - 1 / n)
    scale = np.sqrt(np.einsum("bii->bi", spectra).real) + 1e-150
    shapes = np.array([phase_shapes(own).mean(axis=1)[:n_shapes] for own in freqs])
    products = shapes[:, :, None] * shapes[:, None]
    precision = np.repeat(np.power(PRIOR[:n_shapes], -2), n)
    weights, before, unknown = np.zeros((len(PRIOR), n)), np.empty(0), None
    free = weights[:n_shapes]
    for _ in range(_STEPS):
        turn = np.exp(1j * shapes @ free) / scale
        if rereferenced:
            unknown = np.vander(delays_of(weights), 2) / scale[:, :, None]
        turned = turn[:, :, None] * spectra * turn.conj()[:, None]
        votes, after, gradient, hessian = _votes(turned, counts, unknown)
        before = before if before.size else after
        system = np.tensordot(products, hessian, (0, 0)).swapaxes(1, 2)
        system = system.reshape(free.size, -1)
        system.flat[:: free.size + 1] += precision
        slope = (shapes.T @ gradient).ravel() + precision * free.ravel()
        factor = linalg.cho_factor(system.T, overwrite_a=True, check_finite=False)
        step = linalg.cho_solve(factor, slope, check_finite=False)
        free -= step.reshape(free.shape)
        if step @ slope < free.size:  # which chance alone gains
            break
    if rereferenced:  # what the ignored patterns held is not explained by the phases
        before = _votes(spectra / scale[:, :, None] / scale[:, None], counts, unknown)[
            1
        ]
    return Phases(weights, before, after, votes)
