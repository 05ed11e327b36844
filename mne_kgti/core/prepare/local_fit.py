"""Subtract a least-squares fit that changes smoothly along each segment."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

Model = Callable[[int], tuple[np.ndarray, np.ndarray]]


def subtract_local_fit(
    x: np.ndarray, spans: np.ndarray, window: int, model: Model
) -> None:
    """Fit a basis in half-overlapping windows, and subtract the fits in place.

    With the coefficients c_k of window k and a raised cosine h_k over it, what is
    subtracted at time t is Σ_k h_k(t) c_k · b(t) / Σ_k h_k(t). Unlike a filter this has
    no transient, so short segments keep every sample.

    Parameters
    ----------
    x : ndarray, shape (n_signals, n_times)
        The signals.
    spans : ndarray, shape (n_spans, 2)
        The (start, stop) of each segment. No window crosses from one to another.
    window : int
        The samples in a window. A shorter segment is one window.
    model : callable
        Takes a window's size, and gives the basis b, (n_terms, size), and the matrix
        that takes its samples to coefficients, (size, n_terms).
    """
    model = lru_cache(maxsize=1)(model)
    # In order of length, so that each model is built once.
    for start, stop in spans[np.argsort(spans[:, 1] - spans[:, 0])].tolist():
        segment, n_times = x[:, start:stop], stop - start
        basis, solver = model(size := min(window, n_times))
        if size == n_times:
            segment -= segment @ solver @ basis
            continue
        count = -(-2 * n_times // size) - 1
        firsts = np.linspace(0, n_times - size, count).astype(int).tolist()
        windows = [slice(first, first + size) for first in firsts]
        fade = np.sin(np.pi * (np.arange(size) + 0.5) / size) ** 2
        total = np.zeros(n_times)
        for where in windows:
            total[where] += fade
        fits = [segment[:, where] @ solver for where in windows]
        for where, fit in zip(windows, fits, strict=True):
            segment[:, where] -= fit @ (basis * (fade / total[where]))
