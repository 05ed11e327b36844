"""Lagged asymmetries that no instantaneous mixing of independent sources can make.

If each channel is a weighted sum of independent sources, then the covariance of
target-now with source-past equals that of source-now with target-past. This stays true
when the samples are weighted by exp(iu source-past), which shows nonlinear links.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import special

from ..features import (
    GRID,
    Signals,
    make_terms,
    span_times,
    spread_sample,
    usable_spans,
)
from ..jit import compiled_fast
from ..resources import thread_map
from ..significance import chi2_tail, from_cauchy, to_cauchy
from .correlation import correlate
from .filters import common_whitener, equalisers, filter_rows

_TILT = np.exp(1.1j * GRID)  # u is about one turn over the bulk of the samples
_TILT_PARTS = np.column_stack([_TILT.real, _TILT.imag]).astype(np.float32)
_MAX_BLOCKS = 160
_MIN_BLOCK = 24
_WHITENING_FLOOR = 1e-4
_ECHO = 0.15
# A weighted covariance shows about this many times less than a link's strength.
_DILUTION = 3.5
_CHANCE = 6.0  # a chi-square below this would only add noise to the sum
_PIECE = 256


class Asymmetry(NamedTuple):
    """What the guard found, as [source, target].

    Attributes
    ----------
    pvalue : ndarray
        Against the null that the pair is only mixed.
    net : ndarray, shape (2, n, n)
        Lagged dependence less its time-reversed value, linear and then nonlinear:
        antisymmetric, positive where the source leads, of zero mean under mixing.
    correlation : ndarray, shape (n_lags, n, n)
        The cross-correlation of the channels after whitening each without phase shift.
    n_rows : int
        The samples behind each correlation.
    """

    pvalue: np.ndarray
    net: np.ndarray
    correlation: np.ndarray
    n_rows: int


@compiled_fast
def _add_piece(
    x: np.ndarray,
    codes: np.ndarray,
    white: np.ndarray,
    inside: np.ndarray,
    tilt: np.ndarray,
    centre: np.ndarray,
    start: int,
    size: int,
    sums: np.ndarray,
) -> None:
    """Add some samples to ``sums[lag, kind * n + source, target]``.

    The kinds are the plain covariance and the two parts of the weighted one.
    """
    n, n_lags, single = len(x), len(sums), np.float32
    # With time as the first axis, each lag is a contiguous slice.
    past = np.empty((n_lags + size, 3 * n), single)
    weight = np.empty((n_lags + size, 2 * n), single)
    plain = np.ones((n_lags + size, n + 1), single)
    now = np.empty((size, n), single)
    for c in range(n):
        signal, code = x[c, start - n_lags :], codes[c, start - n_lags :]
        for t in range(n_lags + size):
            real, imag = tilt[code[t], 0], tilt[code[t], 1]
            a, b = single(signal[t]) - centre[0, c, c], centre[1, c, c]
            past[t, c] = plain[t, c] = signal[t]
            past[t, n + c], past[t, 2 * n + c] = (
                real * a + imag * b,
                imag * a - real * b,
            )
            weight[t, c], weight[t, n + c] = real, imag
        signal = white[c, start:]
        for t in range(size):
            now[t, c] = signal[t] * inside[start + t]
    mirrored = np.empty((size, 2 * n), single)
    for lag in range(n_lags):
        first = n_lags - 1 - lag
        for t in range(size):
            row, old, new = mirrored[t], weight[first + t], now[t]
            for c in range(n):
                row[c] = old[c] * new[c]
            row, old = row[n:], old[n:]
            for c in range(n):
                row[c] = old[c] * new[c]
        forward = np.dot(past[first : first + size].T, now)
        backward = np.dot(mirrored.T, plain[first : first + size])
        for s in range(n):
            real, imag = backward[s, n], backward[n + s, n]
            out, a, b = sums[lag, n + s], centre[0, s], centre[1, s]
            for c in range(n):
                out[c] += forward[n + s, c] - backward[s, c] + real * a[c] - imag * b[c]
            out = sums[lag, 2 * n + s]
            for c in range(n):
                out[c] += (
                    forward[2 * n + s, c]
                    - backward[n + s, c]
                    + real * b[c]
                    + imag * a[c]
                )
            for c in range(n):
                sums[lag, s, c] += forward[s, c] - forward[c, s]


@compiled_fast
def _add_squares(total: np.ndarray, contrasts: np.ndarray, sums: np.ndarray) -> None:
    """Add the squares of ``contrasts @ sums``, a few columns at a time."""
    for first in range(0, sums.shape[1], _PIECE):
        values = np.dot(contrasts, sums[:, first : first + _PIECE].copy())
        for i in range(len(total)):
            row = total[i, first:]
            for j in range(values.shape[1]):
                row[j] += values[i, j] ** 2


def _contrasts(whitener: np.ndarray, n_lags: int) -> np.ndarray:
    """Return the patterns over lags to test: whitened lags, single lags, rhythms."""
    lag = np.arange(n_lags)
    gap = lag - lag[:, None]
    whitened = np.where(gap >= 0, np.append(whitener, np.zeros(n_lags))[gap], 0.0)
    rhythms = np.sin(np.pi * np.outer(lag + 0.5, lag + 1) / (n_lags + 1))
    return np.vstack([whitened, np.eye(n_lags), rhythms]).astype(np.float32)


def _tilted_means(
    x: np.ndarray, codes: np.ndarray, times: np.ndarray, n_threads: int
) -> np.ndarray:
    """Return each target's mean under each source's weights: (2, source, target)."""

    def add(part: np.ndarray) -> np.ndarray:
        window = slice(part[0], part[-1] + 1)
        values = np.zeros((len(x) + 1, window.stop - window.start), np.float32)
        values[-1, part - part[0]] = 1
        np.multiply(x[:, window], values[-1], out=values[:-1], casting="same_kind")
        return _TILT_PARTS.T.take(codes[:, window], axis=1) @ values.T

    parts = np.array_split(times, -(-len(times) // 2048))
    total = sum(thread_map(add, parts, n_threads), np.zeros((2, len(x), len(x) + 1)))
    sums = total[0] + 1j * total[1]
    means = sums[:, :-1] / sums[:, -1:]
    return np.array([means.real, means.imag], np.float32)


def lagged_asymmetry(
    signals: Signals,
    n: int,
    n_lags: int,
    depth: int,
    n_threads: int,
    redundancy: float = 1.0,
) -> Asymmetry:
    """Test each ordered pair of the first ``n`` channels for a lagged asymmetry.

    ``redundancy`` is the number of samples for each independent one.
    """
    x, codes = signals.x[:n], signals.codes[:n]
    order = min(depth, 20)
    runs = usable_spans(signals.spans, max(order, n_lags))
    rows = span_times(runs)
    inside, settled = np.zeros((2, x.shape[1]), np.float32)
    inside[rows] = settled[span_times(usable_spans(signals.spans, order))] = 1
    # Only a filter that all channels share, or one without phase, keeps the symmetry.
    whitener = common_whitener(x, rows, order, _WHITENING_FLOOR)
    white = filter_rows(x, np.tile(whitener, (n, 1)), 0, settled, n_threads)
    taps = equalisers(white, spread_sample(rows, 4096, 256))
    even = filter_rows(white, taps, taps.shape[1] // 2, settled, n_threads)
    terms = make_terms(np.arange(n), 0, 0)
    lagged = correlate(
        replace(signals, x=even), terms, runs, n_lags, np.float32, n_threads
    )[0]
    del even
    scale = np.sqrt(np.diag(lagged[..., 0]).clip(0)) + 1e-20
    correlation = lagged.T[1:] / np.outer(scale, scale)
    centre = _tilted_means(x, codes, rows - (n_lags + 1) // 2, n_threads)
    contrasts = _contrasts(whitener, n_lags)
    n_blocks = max(2, min(_MAX_BLOCKS, len(rows) // max(_MIN_BLOCK, n_lags)))
    edges = np.append(rows[:: -(-len(rows) // n_blocks)], rows[-1] + 1).tolist()
    n_blocks = len(edges) - 1

    def add_blocks(blocks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        total = np.zeros((n_lags, 3 * n, n), np.float32)
        squares = np.zeros((len(contrasts), 3 * n * n), np.float32)
        sums = np.empty_like(total)
        for block in blocks:
            sums.fill(0)
            first, length = edges[block], edges[block + 1] - edges[block]
            step = -(-length // -(-length // _PIECE))
            for start in range(first, first + length, step):
                size = min(step, first + length - start)
                _add_piece(
                    x, codes, white, inside, _TILT_PARTS, centre, start, size, sums
                )
            total += sums
            _add_squares(squares, contrasts, sums.reshape(n_lags, -1))
        return total, squares

    # The shares depend on the data alone, so that any thread count gives one result.
    n_shares = min(n_blocks, 2 + 2 * int(n * n * n_lags * len(rows) / 2e9))
    shares = np.array_split(np.arange(n_blocks), n_shares)
    results = thread_map(add_blocks, shares, n_threads)
    total, squares = next(results)
    for more in results:
        total += more[0]
        squares += more[1]
        del more  # or it is held while the next share is awaited
    score = np.square(contrasts @ total.reshape(n_lags, -1))
    # Over its own sum of squares, a squared sum cannot pass the count of blocks.
    # This turns it into the chi-square with the tail of Student's t.
    share = np.minimum(score / (n_blocks * squares + 1e-20), 1 - 1e-6)
    chi2 = -max(n_blocks - 2.5, 0.5) * np.log1p(-share) / redundancy
    variate = np.zeros(3 * n * n)
    for row in chi2:
        variate += to_cauchy(chi2_tail(row.astype(float), 1))
    pvalue = from_cauchy(variate.reshape(3, n, n).mean(axis=0) / len(chi2))

    # The weighted covariances, as squared correlations, with the block mean taken out.
    spread = np.maximum(squares[:n_lags] - score[:n_lags] / n_blocks, 1e-20)
    beyond = np.maximum(score[:n_lags] / spread - _CHANCE, 0)
    weighted = beyond.sum(axis=0).reshape(3, n, n)[1:].sum(axis=0)
    ahead = np.array(
        [np.square(correlation).sum(axis=0), _DILUTION * weighted / len(rows)]
    )
    return Asymmetry(pvalue, ahead - ahead.swapaxes(1, 2), correlation, len(rows))


def echo_pvalue(asymmetry: Asymmetry) -> np.ndarray:
    """Test that a pair's correlation at some lag is more than an echo of the reverse.

    Sensor noise, filters and resampling smear a one-way link's peak over the lags on
    both sides of zero. A real link stands above its mirror image and above that smear.
    """
    size = np.abs(asymmetry.correlation)
    mirror = size.transpose(0, 2, 1)
    excess = (size - mirror).max(axis=0) - _ECHO * mirror.max(axis=0)
    z = excess * np.sqrt(asymmetry.n_rows)
    return np.minimum(1.0, 2 * len(size) * special.ndtr(-z))
