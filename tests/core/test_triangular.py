"""The small solvers agree with LAPACK, at any size."""

import numba
import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg

from mne_kgti.core.triangular import factorise, lane_matrices, substitute
from mne_kgti.core.vectors import LANES


@numba.njit
def in_two_steps(factor, rows, pause):
    substitute(factor, rows, 0, pause)
    substitute(factor, rows, pause, len(rows))


@numba.njit
def factorised(rows, n_known, n_pivots, ridge):
    matrix = lane_matrices(len(rows), rows.shape[1])
    matrix.ravel()[: rows.size] = rows.ravel()
    factorise(matrix, n_known, n_pivots, ridge, 0)
    return matrix[: len(rows), n_known:]


@given(size=st.integers(1, 12), width=st.integers(1, 11), pause=st.floats(0, 1))
def test_substitution_solves_the_triangular_system(size, width, pause):
    rng = np.random.default_rng(size)
    factor = np.tril(rng.normal(size=(size, size)), -1) + 3 * np.eye(size)
    rows = rng.normal(size=(size, width * LANES))
    expected = linalg.solve_triangular(factor, rows, lower=True)
    in_two_steps(factor, rows, int(pause * size))
    np.testing.assert_allclose(rows, expected, atol=1e-10)


@given(size=st.integers(1, 11), n_known=st.integers(0, 5), n_sides=st.integers(0, 4))
def test_each_lane_has_its_own_cholesky_factor(size, n_known, n_sides):
    rng = np.random.default_rng(size)
    values = rng.normal(size=(LANES, n_known + size + n_sides, 40))
    whole = values @ values.mT
    expected = np.linalg.cholesky(whole)[:, n_known:, : n_known + size]
    rows = np.concatenate(
        [expected[..., :n_known], whole[:, n_known:, n_known : n_known + size]], axis=2
    )
    rows = rows.transpose(1, 2, 0).copy()
    found = factorised(rows, n_known, size, np.zeros(LANES)).transpose(2, 0, 1)
    found[:, range(size), range(size)] **= -1
    np.testing.assert_allclose(np.tril(found), expected[..., n_known:], atol=1e-10)


def test_a_column_that_is_spanned_already_is_left_out():
    gram = np.array([[4.0, 4, 2], [4, 4, 2], [2, 2, 5]])
    found = factorised(np.dstack([gram] * LANES), 0, 3, np.full(LANES, 1e-6))
    expected = [[1 / 2, 0, 0], [2, 0, 0], [1, 0, 1 / 2]]
    np.testing.assert_allclose(np.tril(found[..., 0]), expected)
