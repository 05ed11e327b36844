"""Triangular solves and factors that are too small or too many for LAPACK."""

import numpy as np

from .jit import inner
from .vectors import LANES, fma, if_less, load, spread, sqrt, store

_WIDE = 4 * LANES  # four sums at a time hide the latency of each


@inner
def substitute(factor: np.ndarray, rows: np.ndarray, first: int, stop: int) -> None:
    """Carry on the forward substitution R⁻¹ Y in place, from row ``first``.

    Parameters
    ----------
    factor : ndarray, shape (K, K)
        R, which is lower triangular.
    rows : ndarray, shape (K, width)
        Y, whose rows before ``first`` are solved. The width is whole vectors.
    first, stop : int
        The rows to solve.
    """
    width = rows.shape[1]
    bulk = width - width % _WIDE
    for column in range(0, bulk, _WIDE):
        for i in range(first, stop):
            at = i * width + column
            a, b = load(rows, at), load(rows, at + LANES)
            c, d = load(rows, at + 2 * LANES), load(rows, at + 3 * LANES)
            for j in range(i):
                weight, above = spread(-factor[i, j]), j * width + column
                a = fma(weight, load(rows, above), a)
                b = fma(weight, load(rows, above + LANES), b)
                c = fma(weight, load(rows, above + 2 * LANES), c)
                d = fma(weight, load(rows, above + 3 * LANES), d)
            scale = spread(1 / factor[i, i])
            store(rows, at, a * scale)
            store(rows, at + LANES, b * scale)
            store(rows, at + 2 * LANES, c * scale)
            store(rows, at + 3 * LANES, d * scale)
    for column in range(bulk, width, LANES):
        for i in range(first, stop):
            a = load(rows, i * width + column)
            for j in range(i):
                a = fma(spread(-factor[i, j]), load(rows, j * width + column), a)
            store(rows, i * width + column, a * spread(1 / factor[i, i]))


@inner
def lane_matrices(n_rows: int, n_columns: int) -> np.ndarray:
    """Make room for :func:`factorise`, which runs up to three rows past the last."""
    size = (n_rows + 3) * n_columns * LANES
    spare = np.zeros(size + LANES)
    start = -np.intp(spare.ctypes.data) // 8 % LANES
    return spare[start : start + size].reshape(n_rows + 3, n_columns, LANES)


@inner
def factorise(
    matrix: np.ndarray, n_known: int, n_pivots: int, ridge: np.ndarray, first: int
) -> None:
    """Find the Cholesky factor L of A − Q Qᵀ in place, in each lane at once.

    Parameters
    ----------
    matrix : ndarray, from :func:`lane_matrices`
        Row i holds row i of Q, followed by that of A up to the diagonal. L takes the
        place of A, with the reciprocal of each pivot on the diagonal.
    n_known : int
        The columns of Q.
    n_pivots : int
        The columns of L. Any further rows are carried along as right-hand sides.
    ridge, first : ndarray, int
        A pivot that is under half of ``ridge[first + lane]`` is spanned already, and
        its column of L is 0.
    """
    n_rows, stride = len(matrix) - 3, matrix.shape[1] * LANES
    least = load(ridge, first) * spread(0.5)
    for j in range(n_pivots):
        column, scale = (n_known + j) * LANES, spread(0.0)
        for i in range(j, n_rows, 4):
            at = i * stride
            a = b = c = d = spread(0.0)
            for k in range(0, column, LANES):
                weight = load(matrix, j * stride + k)
                a = fma(weight, load(matrix, at + k), a)
                b = fma(weight, load(matrix, at + stride + k), b)
                c = fma(weight, load(matrix, at + 2 * stride + k), c)
                d = fma(weight, load(matrix, at + 3 * stride + k), d)
            at += column
            a = load(matrix, at) - a
            if i == j:
                scale = if_less(least, a, spread(1.0) / sqrt(a), spread(0.0))
                a = spread(1.0)
            store(matrix, at, a * scale)
            store(matrix, at + stride, (load(matrix, at + stride) - b) * scale)
            store(matrix, at + 2 * stride, (load(matrix, at + 2 * stride) - c) * scale)
            store(matrix, at + 3 * stride, (load(matrix, at + 3 * stride) - d) * scale)
