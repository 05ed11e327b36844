"""Make EEG independent of the electrode that it was recorded against."""

import numpy as np

LEAST_EEG = 4  # fewer channels cannot spare the dimension that a reference costs


def average_reference(
    x: np.ndarray, rows: np.ndarray, *, copy: bool = True
) -> np.ndarray:
    """Subtract from some rows their mean at each time.

    Parameters
    ----------
    x : ndarray, shape (n_signals, n_times)
        The signals.
    rows : ndarray of int
        The EEG channels. There may be none.
    copy : bool
        False overwrites ``x``.

    Returns
    -------
    ndarray, shape (n_signals, n_times)
        The signals in the average reference.
    """
    x = x.copy() if copy else x
    if len(rows) == len(x):
        x -= x.mean(axis=0)
    elif len(rows):
        mean = sum(x[row] for row in rows) / len(rows)
        for row in rows:
            x[row] -= mean
    return x
