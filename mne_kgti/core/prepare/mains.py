"""Subtract mains lines, without the transients of a notch filter."""

from collections.abc import Sequence

import numpy as np

from .local_fit import subtract_local_fit

LINE_SECONDS = 2.0  # lines are sought and fitted in such windows, which resolve 0.5 Hz


def remove_lines(
    x: np.ndarray,
    spans: np.ndarray,
    lines: Sequence[tuple[float, float]],
    sfreq: float,
    *,
    copy: bool = True,
) -> np.ndarray:
    """Subtract sinusoids whose amplitude and phase change slowly.

    In each window a line at f is modelled as p(t) cos 2πft + q(t) sin 2πft. The
    polynomials p and q have the degree that its width needs.

    Parameters
    ----------
    x : ndarray, shape (n_signals, n_times)
        The signals.
    spans : ndarray, shape (n_spans, 2)
        The (start, stop) of each segment.
    lines : list of tuple
        The centre and half-width of each line, in hertz.
    sfreq : float
        The sampling rate.
    copy : bool
        False overwrites ``x``.

    Returns
    -------
    ndarray, shape (n_signals, n_times)
        The signals without the lines.
    """
    x = x.copy() if copy else x

    def hum(size: int) -> tuple[np.ndarray, np.ndarray]:
        rows, times = [], np.linspace(-1, 1, size)
        for centre, half_width in lines:
            degree = min(int(np.pi * half_width * size / sfreq + 1.5), size // 6)
            envelopes = np.polynomial.legendre.legvander(times, degree).T
            phase = 2 * np.pi * centre / sfreq * np.arange(size)
            rows += [envelopes * np.cos(phase), envelopes * np.sin(phase)]
        basis = np.vstack(rows)
        # Fitted to the steps between samples, so that strong slow waves do not leak in.
        steps = np.linalg.pinv(np.diff(basis), rcond=1e-6)
        return basis, -np.diff(steps, axis=0, prepend=0, append=0)

    if lines:  # a shorter segment has no room for both a line and a signal
        long = spans[spans[:, 1] - spans[:, 0] >= 8]
        subtract_local_fit(x, long, round(LINE_SECONDS * sfreq), hum)
    return x
