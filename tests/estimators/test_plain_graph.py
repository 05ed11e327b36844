"""The fast estimator equals the plain one."""

import numpy as np
import pytest
from plain_graph import plain_graph
from scipy import signal, stats

import mne_kgti as kg
from mne_kgti.core.batch.strength import positive


def network(seed, n_times=900):
    """A chain, a square link, feedback and a product, with bursts, mixing and noise."""
    rng = np.random.default_rng(seed)
    x = signal.lfilter([1], [1, -0.6, 0.2], rng.standard_normal((5, n_times)))
    x[0, 300:360] *= 3
    for t in range(3, n_times):
        x[1, t] += 0.6 * x[0, t - 2]
        x[2, t] += 0.5 * x[1, t - 1] + 0.3 * x[3, t - 3]
        x[3, t] += 0.3 * x[2, t - 1] + 0.4 * np.abs(x[0, t - 1])
        x[4, t] += 0.15 * x[0, t - 1] * x[3, t - 1]
    mixing = np.eye(5) + rng.uniform(0, 0.25, (5, 5))
    return mixing @ x + 0.2 * rng.standard_normal(x.shape)


@pytest.mark.parametrize("seed", range(3))
def test_the_fast_estimator_equals_the_plain_one(seed):
    x = network(seed)
    model = kg.KernelGraph(n_lags=3, keep="all").fit(x)
    strength, floor, pvalue, adjacency, direction = plain_graph(x, 3, history=18)
    assert adjacency.sum() >= 4
    assert np.array_equal(model.adjacency_, adjacency)
    shown = positive(strength, np.sqrt(2 * 12) / (900 - 18)) * (1 - np.eye(5))
    np.testing.assert_allclose(model.strength_, shown, rtol=2e-3, atol=1e-4)
    np.testing.assert_allclose(model.floor_, floor, rtol=5e-3, atol=1e-5)
    np.testing.assert_allclose(
        stats.norm.isf(model.pvalue_ / 2), stats.norm.isf(pvalue / 2), atol=0.02
    )
    flow = model.get_connectivity().attrs["asymmetry"].reshape(direction.shape)
    linear = (pvalue > 0.1) & (pvalue.T > 0.1)
    np.testing.assert_allclose(flow[linear], direction[linear], atol=1e-4)
