import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mne_kgti.core.dictionary import admitted, select_atoms
from mne_kgti.core.kernels import KERNELS, coherence_radius, kernel_matrix


@pytest.mark.parametrize("kernel", KERNELS)
@given(
    seed=st.integers(0, 99),
    n=st.integers(1, 90),
    dims=st.integers(1, 4),
    coherence=st.floats(0.05, 0.95),
)
def test_rule_14(kernel, seed, n, dims, coherence):
    points = np.random.default_rng(seed).standard_normal((n, dims))
    atoms = [points[0]]
    for point in points[1:]:
        if kernel_matrix(point[None], np.array(atoms), kernel, 0.7).max() <= coherence:
            atoms.append(point)
    radius = coherence_radius(kernel, 0.7, coherence)
    np.testing.assert_array_equal(select_atoms(points, radius), atoms)
    early, late = points[: n // 2], points[n // 2 :]
    first = select_atoms(early, radius)
    grown = np.vstack([first, late[admitted(late, first, radius)]])
    np.testing.assert_array_equal(grown, atoms)
