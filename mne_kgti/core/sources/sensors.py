"""Reduce the sensors to the directions that hold the brain's signal."""

import numpy as np
from scipy import linalg

from .spectra import inverse_root

# The time of a search grows with this. In simulated MEG, 64 directions missed 4 of 87
# linked patches and 90 missed one. Maxwell filtering leaves fewer.
_MOST_DIRECTIONS = 96


def spanned(power: np.ndarray) -> np.ndarray:
    """Mark the eigenvalues of a covariance that are more than rounding."""
    return power > np.finfo(np.float32).eps * power.max()


def reduction(
    covariance: np.ndarray, kinds: np.ndarray, noise: np.ndarray | None, most: int
) -> np.ndarray:
    """Return the combinations of sensors with the most signal for their noise.

    They lie within the span of the data. Applied to a forward model, they therefore
    take from it what a reference, a projector or Maxwell filtering took from the data.

    Parameters
    ----------
    covariance : ndarray, shape (n_sensors, n_sensors)
        Of the data.
    kinds : ndarray, shape (n_sensors,)
        The type of each sensor. Each type has its own unit.
    noise : ndarray, shape (n_sensors, n_sensors) | None
        The covariance of the noise. None gives each type the same weight.
    most : int
        The most directions that the amount of data supports.

    Returns
    -------
    ndarray, shape (n, n_sensors)
        The best first. The noise is equal and uncorrelated between them.
    """
    power = covariance.diagonal()
    scale = np.array([np.median(power[kinds == kind]) for kind in kinds]) ** -0.5
    power, vectors = linalg.eigh(scale[:, None] * covariance * scale)
    rows = vectors[:, spanned(power)].T * scale
    if noise is not None:
        white = inverse_root(rows @ noise @ rows.T) @ rows
        rows = linalg.eigh(white @ covariance @ white.T)[1].T @ white
    return rows[::-1][: min(most, _MOST_DIRECTIONS)]
