import numpy as np
import pytest

from mne_kgti.core.features import Kernel
from mne_kgti.core.kernels import KERNELS, kernel_matrix
from mne_kgti.core.online.learner import Settings
from mne_kgti.core.online.paper.columns import Columns


@pytest.mark.parametrize("kernel", KERNELS)
def test_vector_kernels_equal_numpy_to_rounding(kernel):
    rng = np.random.default_rng(0)
    data, atoms = 4 * rng.standard_normal((1, 5000)), 4 * rng.standard_normal((13, 1))
    data[0, 0] = 1e200
    one = np.ones(1)
    settings = Settings(
        ["a"],
        [[Kernel(kernel, 0.8, 0.5)]],
        np.array([1]),
        one,
        one,
        0,
        1,
        None,
        1,
        one < 0,
        one < 0,
        False,
    )
    rows = Columns(settings, atoms, np.zeros(13, int)).rows(data, np.arange(5000))
    with np.errstate(over="ignore"):
        truth = kernel_matrix(data.T, atoms, kernel, 0.8)
    np.testing.assert_allclose(np.vstack(list(rows)), truth, rtol=0, atol=1e-15)
