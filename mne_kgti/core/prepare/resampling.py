"""Lower the sampling rate of a segment that is read piece by piece."""

from collections.abc import Callable
from fractions import Fraction
from functools import lru_cache
from typing import TypeVar

import numpy as np
from scipy import signal

_PIECE_VALUES = 2**21
_Size = TypeVar("_Size", int, np.ndarray)


def simple_ratio(wanted: float) -> Fraction:
    """Return a ratio of small numbers near ``wanted``, preferring 1/2, 1/3, ..."""
    whole = max(1, round(1 / wanted))
    if abs(whole * wanted - 1) < 0.1:
        return Fraction(1, whole)
    return Fraction(wanted).limit_denominator(max(8, 4 * whole))


def resampled_size(size: _Size, ratio: Fraction) -> _Size:
    """Return the length of ``size`` samples after resampling."""
    return -(-size * ratio.numerator // ratio.denominator)


@lru_cache
def _low_pass(factor: int) -> np.ndarray:
    """Return SciPy's filter, whose design costs more than a short segment does."""
    return signal.firwin(20 * factor + 1, 1 / factor, window=("kaiser", 5.0))


def resample_into(
    out: np.ndarray, read: Callable[[int, int], np.ndarray], size: int, ratio: Fraction
) -> None:
    """Fill ``out`` with ``read(0, size)`` at ``ratio`` times its rate, undelayed."""
    up, down = ratio.numerator, ratio.denominator
    margin = 0 if ratio == 1 else 10 * down
    step = down * max(1024, _PIECE_VALUES // (len(out) * down))
    for start in range(0, size, step):
        first, stop = max(0, start - margin), min(size, start + step)
        data = read(first, min(size, stop + margin))
        if ratio != 1 and data.shape[1] > 1:
            # An offset would ripple where the ratio is not whole.
            offset = data.mean(axis=1, keepdims=True)
            taps = _low_pass(max(up, down))
            data = signal.resample_poly(
                data - offset, up, down, axis=1, window=taps, padtype="reflect"
            )
            data += offset
        skip = (start - first) * up // down
        piece = out[:, start * up // down : resampled_size(stop, ratio)]
        piece[:] = data[:, skip : skip + piece.shape[1]]
