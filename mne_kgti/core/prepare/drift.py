"""Remove offsets and slow drift."""

import numpy as np

from .local_fit import subtract_local_fit

# The mean of fewer samples than this is mostly signal, and taking it out would leak a
# segment's future into its past.
SHORT_SEGMENT = 32
# Short segments still lose their own means if these vary this many times more than the
# signal within them, for then the offsets are the greater harm.
OFFSET_VARIANCE = 25


def remove_drift(
    x: np.ndarray, spans: np.ndarray, window: int, *, copy: bool = True
) -> np.ndarray:
    """Subtract a running straight line from long segments, and the mean from others.

    A segment under a quarter of the window loses only its mean. If all are shorter
    than ``SHORT_SEGMENT``, they share one mean.

    Parameters
    ----------
    x : ndarray, shape (n_signals, n_times)
        The signals.
    spans : ndarray, shape (n_spans, 2)
        The (start, stop) of each segment.
    window : int
        The samples over which each line is fitted. 0 removes only each segment's mean.
    copy : bool
        False overwrites ``x``.

    Returns
    -------
    ndarray, shape (n_signals, n_times)
        The signals without their drift.
    """
    x = x.copy() if copy else x
    sizes = spans[:, 1] - spans[:, 0]
    if sizes.max() < SHORT_SEGMENT:
        segments = [x[:, start:stop] for start, stop in spans]
        means = np.array([segment.mean(axis=1) for segment in segments])
        within = np.mean([segment.var(axis=1) for segment in segments], axis=0)
        if np.median(means.var(axis=0) / (within + 1e-300)) < OFFSET_VARIANCE:
            x -= (sizes @ means / sizes.sum())[:, None]
            return x

    def trend(size: int) -> tuple[np.ndarray, np.ndarray]:
        sloped = window > 0 and 4 * size >= window
        basis = np.vander(np.linspace(-1, 1, size), 1 + sloped).T
        return basis, basis.T / np.sum(basis**2, axis=1)

    subtract_local_fit(x, spans, window or sizes.max(), trend)
    return x
