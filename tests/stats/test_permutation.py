import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

from mne_kgti.stats.design import Design
from mne_kgti.stats.permutation import describe, permute
from mne_kgti.stats.regression import Flipped, Relabelled


def run(values, design, n_permutations=200, seed=0):
    versions = design.rearrange(n_permutations, np.random.default_rng(seed))
    return permute([values], design, versions)


@given(st.integers(0, 10**6), st.integers(4, 12), st.integers(4, 12))
def test_two_groups_are_welchs_test_on_what_is_present(seed, n_a, n_b):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(n_a + n_b, 9))
    values[:n_a] = 3 * values[:n_a] + 1
    values[rng.integers(n_a + n_b, size=9), np.arange(9)] = np.nan
    design = Design.groups(n_a, n_b)
    found, effect = run(values, design), describe(values, design)
    true = stats.ttest_ind(
        values[:n_a], values[n_a:], equal_var=False, nan_policy="omit"
    )
    assert_allclose([effect.low, effect.high], true.confidence_interval(), atol=1e-7)
    assert_allclose(np.abs(found.z[0]), stats.norm.isf(true.pvalue / 2), atol=0.06)


def test_a_mean_is_the_one_sample_test_with_exact_flips():
    values = np.random.default_rng(1).normal(0.6, size=(9, 1))
    found = run(values, Design.mean(9), 1000)
    true = stats.ttest_1samp(values, 0)
    assert_allclose(describe(values, Design.mean(9))[1:3], true.confidence_interval())
    exact = stats.permutation_test(
        (values[:, 0],), np.mean, permutation_type="samples", n_resamples=np.inf
    )
    assert found.pvalue[0] == pytest.approx(exact.pvalue)


def test_the_correction_is_that_of_the_largest_statistic():
    values = np.random.default_rng(2).normal(size=(8, 5)) + np.arange(5) / 2
    signs = 1 - 2 * (np.arange(256)[:, None] >> np.arange(8) & 1)
    t = np.abs(stats.ttest_1samp(signs[:, :, None] * values, 0, axis=1).statistic)
    true = np.mean(t.max(axis=1)[:, None] >= t[0] - 1e-9, axis=0)
    assert_allclose(run(values, Design.mean(8)).pvalue, true)


def test_covariates_give_least_squares_with_hc2_errors():
    rng = np.random.default_rng(3)
    score, other, y = rng.normal(size=20), rng.normal(size=(20, 2)), rng.normal(size=20)
    design = Design.score(score).adjust(other)
    found = describe(y[:, None], design)
    model = Relabelled(design, score[None], np.arange(20))
    variance = model.fit(model.residuals(y[:, None])).variance
    x = np.c_[score, np.ones(20), other]
    solve = np.linalg.pinv(x)
    residual, leverage = y - x @ solve @ y, np.diag(x @ solve)
    assert_allclose(found.estimate, solve[0] @ y)
    assert_allclose(variance, solve[0] ** 2 @ (residual**2 / (1 - leverage)))
    rest = np.eye(20) - x[:, 1:] @ np.linalg.pinv(x[:, 1:])
    assert_allclose(found.size, np.corrcoef(rest @ score, rest @ y)[0, 1])


def test_effect_size_is_hedges_g():
    values = np.random.default_rng(4).normal(size=(13, 1))
    a, b = values[:5], values[5:]
    pooled = np.sqrt((4 * a.var(ddof=1) + 7 * b.var(ddof=1)) / 11)
    true = (a.mean() - b.mean()) / pooled * (1 - 3 / (4 * 13 - 9))
    assert_allclose(describe(values, Design.groups(5, 8)).size, true)


def test_constant_columns():
    values = np.c_[np.full(12, 0.1), np.zeros(12), np.repeat([0.3, 0.0], 6)]
    found = run(values, Design.groups(6, 6), 1000)
    assert_allclose(found.pvalue, [1, 1, 2 / 924])


@pytest.mark.parametrize("sizes", [(12, 12), (8, 24), (24, 8)])
def test_unequal_variances_do_not_pass_for_a_difference(sizes):
    rng = np.random.default_rng(5)
    spread = np.repeat([3.0, 1.0], sizes)[:, None]
    design = Design.groups(*sizes)
    rejected = [
        run(spread * rng.normal(size=(sum(sizes), 120)), design, 199, i).pvalue.min()
        <= 0.05
        for i in range(300)
    ]
    assert sum(rejected) <= stats.binom.isf(0.005, 300, 0.05)


def test_flipped_residuals_are_refitted_in_full():
    rng = np.random.default_rng(6)
    design, rows = Design.groups(6, 9).adjust(rng.normal(size=(15, 1))), np.arange(15)
    versions = design.rearrange(5, rng)
    model = Relabelled(design, versions.effects, rows)
    left = model.residuals(rng.normal(size=(15, 4)))
    fast = Flipped(model, versions.signs).fit(left)
    for i, signs in enumerate(versions.signs):
        slow = model.fit(model.residuals(signs[:, None] * left))
        assert_allclose(fast.z()[i], slow.z()[0])
