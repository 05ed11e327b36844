"""The price of a search, and control of false discoveries."""

import numpy as np
from scipy import special

# How often a search among useless candidates may admit one. A term that enters by
# chance costs one degree of freedom, while one that is left out biases the others.
SEARCH_RISK = 0.2


def search_price(n_candidates: int) -> float:
    """Return the chi-square that the best of so many useless candidates seldom passes.

    It is the upper ``SEARCH_RISK / n_candidates`` quantile, with one degree of freedom.
    """
    return float(special.chdtri(1, SEARCH_RISK / max(n_candidates, 1)))


def discoveries(pvalue: np.ndarray, alpha: float) -> np.ndarray:
    """Return the off-diagonal pairs that Benjamini and Hochberg's rule accepts.

    Of m p-values, it accepts the k smallest, for the largest k with p₍ₖ₎ ≤ α k / m.
    """
    pairs = ~np.eye(len(pvalue), dtype=bool)
    ordered = np.sort(pvalue[pairs])
    passed = ordered[ordered <= alpha * np.arange(1, len(ordered) + 1) / len(ordered)]
    return pairs & (pvalue <= passed.max(initial=-1.0))
