"""Combine tests, and control false discoveries."""

import numpy as np
from scipy import special


def chi2_tail(chi2: np.ndarray, dof: int) -> np.ndarray:
    """Return the upper tail of the chi-square distribution."""
    if dof not in (1, 3):
        return special.chdtrc(dof, chi2)
    # The common cases have closed forms that are ten times as fast.
    tail = special.erfc(np.sqrt(chi2 / 2))
    return tail if dof == 1 else tail + np.sqrt(2 / np.pi * chi2) * np.exp(-chi2 / 2)


def search_price(n_candidates: int) -> float:
    """Return the chi-square that the best candidate exceeds one time in five."""
    return float(special.chdtri(1, 0.2 / n_candidates))


def to_cauchy(pvalue: np.ndarray) -> np.ndarray:
    """Turn p-values into Cauchy variates, whose mean is Cauchy however they depend."""
    # Near 1 a single p-value would veto all the others.
    return 1 / np.tan(np.pi * np.clip(pvalue, 1e-300, 0.95))


def from_cauchy(variate: np.ndarray) -> np.ndarray:
    """Turn a weighted mean of Cauchy variates into a p-value (Liu and Xie 2020)."""
    return np.arctan2(1, variate) / np.pi


def discoveries(pvalue: np.ndarray, alpha: float) -> np.ndarray:
    """Return the off-diagonal pairs that Benjamini and Hochberg's rule accepts."""
    if pvalue.ndim == 3:
        return np.dstack(
            [discoveries(band, alpha) for band in np.moveaxis(pvalue, 2, 0)]
        )
    pairs = ~np.eye(len(pvalue), dtype=bool)
    ordered = np.sort(pvalue[pairs])
    passed = ordered[ordered <= alpha * np.arange(1, len(ordered) + 1) / len(ordered)]
    return pairs & (pvalue <= passed.max(initial=-1.0))
