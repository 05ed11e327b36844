"""Strength, net of chance, that does not depend on how much data there was."""

import numpy as np
from scipy import optimize


def strength_noise(n_columns: int, n_rows: int) -> float:
    """Return √(2 n_columns) / n_rows: how far chance scatters an unlinked strength."""
    return (2 * n_columns) ** 0.5 / n_rows


def positive(strength: np.ndarray, noise: float) -> np.ndarray:
    """Make strengths positive, keeping their order and, as far as can be, their mean.

    Chance alone scatters them by ``noise`` around zero. Cutting off the negative ones
    would make short recordings look better connected than long ones.
    """
    pairs = strength[~np.eye(len(strength), dtype=bool)]
    softness = noise / 4

    def smooth(values: np.ndarray, offset: float) -> np.ndarray:
        return softness * np.logaddexp(0, (values - offset) / softness)

    def excess(offset: float) -> float:
        return float(smooth(pairs, offset).mean() - pairs.mean())

    if excess(0) <= 0:
        return smooth(strength, 0)
    return smooth(
        strength, noise if excess(noise) >= 0 else optimize.brentq(excess, 0, noise)
    )
