"""The table, and the guards against unequal amounts of data and of noise."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import mne_kgti as kg


def random_links(rng, result, share):
    links = 0.1 * np.triu(rng.random((10, 10)) < share, 1)
    return result(links, links - links.T)


def test_the_table_sees_links_that_differ_from_subject_to_subject(result):
    rng = np.random.default_rng(0)
    a, b = ([random_links(rng, result, p) for _ in range(12)] for p in (0.4, 0.2))
    table = kg.stats.compare_groups(a, b, rng=0).table
    own = [[kg.metrics.density(con) for con in group] for group in (a, b)]
    density = table.loc["density"]
    assert_allclose(density[["a", "b"]], np.mean(own, axis=1))
    assert_allclose(
        density[["a_low", "a_high"]], stats.ttest_1samp(own[0], 0).confidence_interval()
    )
    assert_allclose(table.loc["mean_in_degree", "b"], 9 * density.b)
    assert density.pvalue < 0.01
    high = kg.stats.compare_groups(a, b, threshold=0.2, rng=0).table.loc["density"]
    assert (high.a, high.b, high.pvalue) == (0, 0, 1)


def test_links_just_under_the_threshold_do_not_favour_short_data(result):
    rng = np.random.default_rng(1)

    def draw(n):
        links = np.triu(rng.normal(0.29, n**-0.5, (10, 10)) ** 2, 1)
        return result(links, links - links.T, n_samples=n)

    a, b = ([draw(n) for _ in range(15)] for n in (1000, 3000))
    density = kg.stats.compare_groups(a, b, rng=0).table.loc["density"]
    assert density.a > 2 * density.b
    assert density.pvalue > 0.05


def test_strength_alone_cannot_be_told_from_the_amount_of_data(result):
    rng = np.random.default_rng(2)
    a, b = (
        [result(rng.exponential(10 / n, (5, 5)), n_samples=n) for _ in range(20)]
        for n in (1000, 3000)
    )
    with pytest.warns(RuntimeWarning, match="factor of 3"):
        test = kg.stats.compare_groups(a, b, rng=0)
    assert test.quantity == "strength" and test.difference.max() > 0
    assert test.edge_pvalue.min() == test.table.pvalue.min() == 1


def test_under_uneven_noise_an_edge_must_stand_out(cohort):
    rng = np.random.default_rng(3)
    shifts = {pair: rng.normal(0, 0.004) for pair in np.ndindex(16, 16)}
    a, b = (cohort(rng, 30, s, n_nodes=16) for s in (shifts | {(0, 1): 0.2}, {}))
    assert np.sum(kg.stats.compare_groups(a, b, rng=0).edge_pvalue <= 0.05) > 1
    for group, explained in ((a, 0.7), (b, 0.9)):
        for con in group:
            con.attrs["diagnostics"] = json.dumps(
                dict(variance_explained=dict(n0=explained))
            )
    with pytest.warns(RuntimeWarning, match="factor of 3"):
        test = kg.stats.compare_groups(a, b, rng=0)
    assert np.argwhere(test.edge_pvalue <= 0.05).tolist() == [[0, 1]]
