import json

import mne_connectivity as mc
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import mne_kgti as kg


def found(comparison):
    return {tuple(map(int, p)) for p in np.argwhere(comparison.edge_pvalue <= 0.05)}


def test_links_are_found_in_their_own_direction(cohort):
    rng = np.random.default_rng(0)
    a, b = (
        cohort(rng, 12, {(0, 1): 0.06, (1, 2): 0.06}),
        cohort(rng, 14, {(5, 4): 0.06}),
    )
    test = kg.stats.compare_groups(a, b, rng=0)
    assert found(test) == {(0, 1), (1, 2), (5, 4)}
    assert test.difference[0, 1] > 0 > test.difference[5, 4]
    first, second = (c for c in test.components if c.pvalue <= 0.05)
    assert (first.sign, set(first.edges)) == (1, {("n0", "n1"), ("n1", "n2")})
    assert (second.sign, second.edges) == (-1, [("n5", "n4")])
    assert_array_equal(np.argwhere(second.mask), [[5, 4]])
    true = stats.ttest_ind(
        *([c.attrs["strength"][1] for c in g] for g in (a, b)), equal_var=False
    )
    assert_allclose(test.interval[:, 0, 1], true.confidence_interval())


def network(rng, gain):
    """0 drives 1 by ``gain``, and 5 by a quarter of that. 1 always drives 3."""
    x = rng.normal(size=(6, 3000))
    x[1, 2:] += gain * x[0, :-2]
    x[5, 3:] += gain / 4 * x[0, :-3]
    x[3, 1:] += x[1, :-1]
    heard = np.eye(6) + 0.2 * (np.eye(6, k=1) + np.eye(6, k=-1))
    return kg.kernel_connectivity(heard @ x + 0.3 * rng.normal(size=x.shape))


def test_a_weak_difference_is_found_beside_a_strong_one_and_its_traces_are_not():
    rng = np.random.default_rng(0)
    a, b = ([network(rng, gain) for _ in range(12)] for gain in (1, 0))
    test = kg.stats.compare_groups(a, b, rng=0)
    # Node 1 sends more when it is driven, so 1 → 3 may differ too.
    assert found(test) - {(1, 3)} == {(0, 1), (0, 5)} and "floor" in test.safeguards[0]
    assert found(kg.stats.compare_chance(a, rng=0)) == {(0, 1), (0, 5), (1, 3)}
    for con in a + b:
        del con.attrs["floor"]
    assert (0, 3) in found(kg.stats.compare_groups(a, b, rng=0))


def test_a_hub_shows_in_the_tests_per_node(cohort):
    rng = np.random.default_rng(1)
    a = cohort(rng, 15, {(2, t): 0.012 for t in range(12) if t != 2}, n_nodes=12)
    nodes = kg.stats.compare_groups(a, cohort(rng, 15, n_nodes=12), rng=0).nodes
    assert nodes.index[nodes.pvalue <= 0.05].tolist() == [("n2", "out")]


def test_strength_alone_is_not_enough_by_default(cohort):
    rng = np.random.default_rng(2)
    a, b = cohort(rng, 12, {(0, 1): 0.06, (1, 0): 0.06}), cohort(rng, 12)
    test = kg.stats.compare_groups(a, b, rng=0)
    assert not found(test)
    assert all(component.pvalue > 0.05 for component in test.components)
    test = kg.stats.compare_groups(a, b, quantity="strength", rng=0)
    assert found(test) == {(0, 1), (1, 0)}


def test_error_rate_holds_when_only_strength_differs(cohort):
    rng = np.random.default_rng(3)
    everywhere = dict.fromkeys(np.ndindex(6, 6), 0.05)
    a, b = cohort(rng, 60, everywhere, noise=0.03), cohort(rng, 60)
    rejected = np.zeros(3)
    for _ in range(120):
        chosen = ([g[i] for i in rng.choice(60, 10, replace=False)] for g in (a, b))
        test = kg.stats.compare_groups(*chosen, n_permutations=99, rng=rng)
        component = min((c.pvalue for c in test.components), default=1)
        least = [test.edge_pvalue.min(), component, test.nodes.pvalue.min()]
        rejected += np.less_equal(least, 0.05)
    assert rejected.max() <= stats.binom.isf(0.002, 120, 0.05)


@given(st.permutations(range(6)))
def test_channels_are_matched_by_name(cohort, result, order):
    rng = np.random.default_rng(4)
    a, b = cohort(rng, 6, {(0, 1): 0.1}), cohort(rng, 6)
    index = np.ix_(order, order)
    shuffled = [
        result(
            con.attrs["strength"].reshape(con.n_nodes, -1)[index],
            con.attrs["asymmetry"].reshape(con.n_nodes, -1)[index],
            names=[con.names[i] for i in order],
        )
        for con in b
    ]
    first, second = (
        kg.stats.compare_groups(a, group, n_permutations=99, rng=0)
        for group in (b, shuffled)
    )
    assert_array_equal(first.edge_pvalue, second.edge_pvalue)


def test_bad_and_absent_channels_are_missing_not_zero(cohort):
    rng = np.random.default_rng(5)
    link = {(0, 1): 0.1, (5, 2): 0.1}
    a = cohort(rng, 5, link) + cohort(rng, 9, link, bads=["n0"])
    b = cohort(rng, 13, link) + cohort(rng, 2, {(0, 1): 0.1}, n_nodes=5)
    test = kg.stats.compare_groups(a, b, rng=0)
    assert not found(test)
    assert np.abs(test.difference).max() < 0.02
    test = kg.stats.compare_groups(a[5:], b, rng=0)
    assert np.isnan(test.difference[0, 1:]).all()
    assert (test.edge_pvalue[0] == 1).all()


def test_reloaded_results_give_the_same(cohort, tmp_path):
    results = cohort(np.random.default_rng(6), 10, n_nodes=4, bads=["n3"])
    for i, con in enumerate(results):
        con.save(tmp_path / f"{i}.nc")
    again = [mc.read_connectivity(tmp_path / f"{i}.nc") for i in range(10)]
    first, second = (
        kg.stats.compare_groups(group[:5], group[5:], rng=0)
        for group in (results, again)
    )
    assert_array_equal(first.statistic, second.statistic)
    pd.testing.assert_frame_equal(first.table, second.table)


def test_pairing_removes_what_a_subject_brings(cohort):
    rng = np.random.default_rng(7)
    own = np.geomspace(0.1, 3, 10)
    a = [cohort(rng, 1, {(0, 1): size * 1.6})[0] for size in own]
    b = [cohort(rng, 1, {(0, 1): size})[0] for size in own]
    assert found(kg.stats.compare_groups(a, b, paired=True)) == {(0, 1)}
    assert not found(kg.stats.compare_groups(a, b, rng=0))


def test_covariates_remove_a_confound_and_keep_the_effect(cohort):
    rng = np.random.default_rng(8)
    age = rng.normal(np.repeat([50, 35], 25), 8)
    everyone = [
        cohort(rng, 1, {(0, 1): years / 200, (2, 3): 0.06 * (i < 25)})[0]
        for i, years in enumerate(age)
    ]
    a, b = everyone[:25], everyone[25:]
    assert found(kg.stats.compare_groups(a, b, rng=0)) == {(0, 1), (2, 3)}
    table = pd.DataFrame(dict(age=age, sex=rng.choice(["f", "m"], 50)))
    for covariates in (age, table, (table[:25], table[25:]), dict(age=age * 1e-12)):
        test = kg.stats.compare_groups(a, b, covariates=covariates, rng=0)
        assert found(test) == {(2, 3)}
    test = kg.stats.correlate_score(everyone, age, covariates=np.arange(50) < 25, rng=0)
    assert found(test) == {(0, 1)}
    assert test.difference[0, 1] == pytest.approx(1 / 200, rel=0.1)


def test_an_uneven_correction_of_timing_is_no_difference(cohort):
    """The delay that stays uncorrected makes a link."""
    rng, everyone = np.random.default_rng(14), []
    for spread in rng.uniform(np.repeat([0, 0.2], 15), np.repeat([0.3, 0.5], 15)):
        size = 2500 if len(everyone) < 15 else 5000
        (con,) = cohort(rng, 1, {(0, 1): (0.5 - spread) / 4}, n_samples=size)
        steps = [dict(step="timing", spread=spread)]
        con.attrs["diagnostics"] = json.dumps(dict(steps=steps))
        everyone.append(con)
    with pytest.warns(RuntimeWarning, match="timing was corrected"):
        test = kg.stats.compare_groups(everyone[:15], everyone[15:], rng=0)
    assert not found(test) and test.adjusted_for == ("the correction of timing",)
    for con in everyone:
        con.attrs["diagnostics"] = "{}"
    assert (0, 1) in found(kg.stats.compare_groups(everyone[:15], everyone[15:], rng=0))


def test_interaction_ignores_both_main_effects(cohort):
    rng = np.random.default_rng(9)

    def group(own, in_task):
        rest, task = cohort(rng, 12, own), cohort(rng, 12, own | in_task)
        return [dict(task=t, rest=r) for t, r in zip(task, rest, strict=True)]

    a = group({(0, 1): 0.1}, {(2, 3): 0.1, (4, 5): 0.1})
    test = kg.stats.compare_interaction(a, group({}, {(2, 3): 0.1}), rng=0)
    assert found(test) == {(4, 5)}
    assert test.difference[4, 5] == pytest.approx(0.1, rel=0.2)


def test_bands_are_tested_together(result):
    rng = np.random.default_rng(10)
    values = rng.normal(0, 0.01, (20, 4, 4, 2))
    values[:10, 0, 1, 1] += 0.08
    results = [result(v, v - v.swapaxes(0, 1), freqs=[6, 10]) for v in values]
    test = kg.stats.compare_groups(results[:10], results[10:], rng=0)
    assert found(test) == {(0, 1, 1)}
    assert kg.stats.to_dataframe(test).query("pvalue <= 0.05").freq.tolist() == [10]


def test_too_few_subjects_warn(cohort):
    rng = np.random.default_rng(11)
    with pytest.warns(RuntimeWarning, match="below 0.1 with 6 units"):
        kg.stats.compare_groups(cohort(rng, 3), cohort(rng, 3))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (dict(paired=True), "one to one"),
        (dict(quantity="edges"), "quantity must be"),
        (dict(n_permutations=0), "n_permutations"),
        (dict(n_permutations=10**9), "n_permutations"),
        (dict(threshold=-1), "threshold"),
        (dict(covariates=[1, 2, 3]), "3 rows, but needs 11"),
        (dict(covariates=dict(age=[np.nan] + [1] * 10)), "'age' is missing"),
        (dict(covariates=[0] * 5 + [1] * 6), "nothing to test"),
    ],
)
def test_bad_options(cohort, options, message):
    rng = np.random.default_rng(12)
    with pytest.raises(ValueError, match=message):
        kg.stats.compare_groups(cohort(rng, 5), cohort(rng, 6), **options)


def test_bad_results(cohort, result):
    rng = np.random.default_rng(13)
    a = cohort(rng, 5)
    for b, error, message in [
        ([], ValueError, "b is empty"),
        (a[:1], ValueError, "Too few"),
        ([np.eye(6)] * 5, TypeError, "holds ndarray"),
        (cohort(rng, 5, names=list("abcdef")), ValueError, "matched by channel name"),
        (cohort(rng, 5, names=[f"N{i}" for i in range(6)]), ValueError, "spelling"),
        ([result(np.ones((6, 6)))] * 5, ValueError, "asymmetry"),
    ]:
        with pytest.raises(error, match=message):
            kg.stats.compare_groups(a, b)


def test_results_of_different_bands_are_refused():
    raw, _ = kg.simulation.nonlinear_var(4, n_edges=2, rng=0)
    broad, alpha = (
        kg.kernel_connectivity(raw),
        kg.kernel_connectivity(raw, fmin=8, fmax=13),
    )
    with pytest.raises(ValueError, match="different fmin and fmax"):
        kg.stats.compare_groups([broad] * 4, [alpha] * 4)
