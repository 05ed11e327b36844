"""Short filters that whiten signals."""

import numpy as np
from scipy import fft

from ..features import spread_sample
from ..jit import compiled_fast
from ..resources import thread_map

_EQUALISER_ORDER = 8


@compiled_fast
def convolve(
    x: np.ndarray, taps: np.ndarray, shift: int, mask: np.ndarray, out: np.ndarray
) -> None:
    """Set ``out[t]`` to ``mask[t] * sum(taps[k] * x[t + shift - k])``, zero-padded."""
    total = np.empty(1024)
    for start in range(0, len(x), len(total)):
        size = min(len(total), len(x) - start)
        total[:] = 0.0
        for k in range(len(taps)):
            skip = max(0, k - shift - start)
            past, part, tap = x[start + skip + shift - k :], total[skip:size], taps[k]
            for t in range(min(len(part), len(past))):
                part[t] += tap * past[t]
        kept, gate = out[start:], mask[start:]
        for t in range(size):
            kept[t] = total[t] * gate[t]


def filter_rows(
    x: np.ndarray, taps: np.ndarray, shift: int, mask: np.ndarray, n_threads: int
) -> np.ndarray:
    """Apply :func:`convolve` to each row with its own taps; the result is float32."""
    out = np.empty(x.shape, np.float32)

    def work(rows: range) -> None:
        for row in rows:
            convolve(x[row], taps[row], shift, mask, out[row])

    shares = [range(first, len(x), n_threads) for first in range(n_threads)]
    list(thread_map(work, shares, n_threads if x.size > 2**18 else 1))
    return out


def prediction_filters(gram: np.ndarray, floor: float) -> np.ndarray:
    """Return ``[1, -a1, -a2, ...]`` from moments over lags 0, 1, 2, ..."""
    ridge = (floor * gram[..., :1, :1] + 1e-200) * np.eye(gram.shape[-1])
    column = np.linalg.inv(gram + ridge)[..., 0]
    return column / column[..., :1]


def common_whitener(
    x: np.ndarray, rows: np.ndarray, order: int, floor: float
) -> np.ndarray:
    """Return the one causal filter that best whitens all the channels."""
    times = spread_sample(rows, max(512, 2**15 // len(x)), 32)
    lagged = x[:, times - np.arange(order + 1)[:, None]]
    return prediction_filters((lagged @ lagged.swapaxes(1, 2)).sum(axis=0), floor)


def equalisers(x: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Return a symmetric filter for each channel that flattens its spectrum."""
    lags = np.arange(_EQUALISER_ORDER + 1)
    sample = x[:, times].astype(float)
    auto = np.column_stack(
        [np.vecdot(sample[:, lag:], sample[:, : len(times) - lag]) for lag in lags]
    )
    taps = prediction_filters(auto[:, np.abs(lags[:, None] - lags)], 1e-3)
    half = fft.irfft(np.abs(fft.rfft(taps, 64)))[:, lags]
    return np.hstack([half[:, :0:-1], half])
