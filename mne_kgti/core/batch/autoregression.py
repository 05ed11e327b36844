"""The linear model of every channel on the past of all channels."""

import numpy as np
from scipy import linalg


def source_gains(
    gram: np.ndarray, cross: np.ndarray, total: np.ndarray, order: int
) -> np.ndarray:
    """Return the log ratio of residual variances without and with each source.

    ``gram`` holds the moments among the lags, ``order`` in a row for each source,
    ``cross`` those with the targets, and ``total`` the targets' sums of squares. The
    result is [source, target].
    """
    factor = linalg.cholesky(gram, lower=True, check_finite=False)
    inverse = linalg.lapack.dtrtri(factor, lower=True, overwrite_c=True)[0]
    loadings = inverse @ cross
    rss = np.maximum(total - np.sum(loadings**2, axis=0), 1e-12 * total)
    by_source = inverse.T.reshape(-1, order, len(gram))
    coef = by_source @ loadings
    solved = np.linalg.solve(by_source @ by_source.swapaxes(1, 2), coef)
    return np.log1p(np.sum(coef * solved, axis=1) / rss)
