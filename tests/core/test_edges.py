"""The rule that decides an edge."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal, stats

import mne_kgti as kg
from mne_kgti.core import edges, filters
from mne_kgti.core.guard import guard_pairs
from mne_kgti.core.significance import discoveries


def decide(strengths, n_rows=20000, mixing=0.0, n=4, common=0.0):
    """Decide linear links of the given strengths, which all pass the guard."""
    strength = np.zeros((n, n))
    for pair, value in strengths.items():
        strength[pair] = value
    evidence = edges.Evidence(
        strength,
        strength,
        stats.chi2.sf(n_rows * strength, 1),
        mixing * (1 - np.eye(n)),
        common=common,
    )
    return edges.decide(evidence, 0.05, lambda pairs: np.zeros(pairs.shape))


def found(*args, **options):
    return set(map(tuple, np.argwhere(decide(*args, **options).edges).tolist()))


def test_a_weak_link_beside_a_strong_one_stays_unless_their_ends_are_mixed():
    links = {(0, 1): 0.5, (0, 2): 0.01}
    assert found(links) == set(links)
    assert found(links, mixing=0.05) == {(0, 1)}


@pytest.mark.parametrize(
    ("links", "ghost"),
    [
        ([(0, 1), (1, 2)], (0, 2)),
        ([(0, 1), (0, 2)], (1, 2)),
        ([(0, 1), (1, 2), (2, 3)], (0, 3)),
        ([(0, 1)], (1, 0)),
    ],
)
def test_a_trace_of_other_links_is_no_edge_but_a_link_as_strong_is(links, ghost):
    strong = dict.fromkeys(links, 0.5)
    assert found(strong | {ghost: 0.01}) == set(links)
    assert ghost in found(strong | {ghost: 0.45})


def test_a_hub_seems_to_reach_strangers_only_through_a_shared_reference():
    hub = {(0, child): 0.2 for child in range(1, 9)}
    faint = {(0, 9): 0.01, (10, 11): 0.01}
    assert found(hub | faint, n=12) == {*hub, *faint}
    assert found(hub | faint, n=12, common=np.full(12, 0.1)) == {*hub, (10, 11)}


def test_more_data_recover_any_link_above_its_floor():
    links = {(0, 1): 0.02, (1, 0): 0.003}
    assert found(links, n_rows=5000) == {(0, 1)}
    assert found(links, n_rows=50000) == set(links)


@given(seed=st.integers(0, 1000))
def test_the_floor_only_raises_p_values_and_ignores_the_order_of_nodes(seed):
    rng, off = np.random.default_rng(seed), 1 - np.eye(6)
    strength, mixing = rng.random((2, 6, 6)) ** 6 * off
    pvalue = stats.chi2.sf(500 * strength, 1)
    evidence = edges.Evidence(strength, strength / 2, pvalue, (mixing + mixing.T) / 20)
    order = np.ix_(*[rng.permutation(6)] * 2)
    shuffled = edges.Evidence(*(matrix[order] for matrix in evidence[:4]))
    first, second = (edges.decide(e, 0.05, np.zeros_like) for e in (evidence, shuffled))
    assert (first.pvalue >= pvalue * (1 - 1e-9)).all()
    np.testing.assert_allclose(first.pvalue[order], second.pvalue, rtol=1e-6)


@given(seed=st.integers(0, 1000), alpha=st.floats(0.01, 0.5))
def test_discoveries_are_those_of_benjamini_and_hochberg(seed, alpha):
    pvalue, off = (
        np.random.default_rng(seed).random((6, 6)) ** 4,
        ~np.eye(6, dtype=bool),
    )
    expected = stats.false_discovery_control(pvalue[off]) <= alpha
    assert np.array_equal(discoveries(pvalue, alpha)[off], expected)


def guard(x):
    x, spans = stats.zscore(x, axis=1).astype(np.float32), np.array([[0, x.shape[1]]])
    gram = filters.lag_moments(x, spans + np.array([20, 0]), 20)
    return guard_pairs(x, spans, gram, ~np.eye(len(x), dtype=bool), 5)


def test_mixing_of_skewed_sources_passes_the_guard_only_by_chance():
    rng = np.random.default_rng(0)
    sources = [
        signal.lfilter([1], [1, -a], rng.exponential(size=8000))
        for a in rng.uniform(0, 0.9, 30)
    ]
    pvalue = guard(rng.normal(size=(16, 30)) @ sources)
    assert (pvalue < 0.05).sum() <= 0.08 * 240


@pytest.mark.parametrize("shape", [np.positive, np.square, np.abs, np.sin])
def test_links_of_any_shape_pass_the_guard(shape):
    x = np.random.default_rng(0).standard_normal((2, 8000))
    x[1, 3:] += 0.3 * stats.zscore(shape(x[0, :-3]))
    assert guard(x)[0, 1] < 1e-6


def test_a_long_recording_does_not_turn_an_error_of_timing_into_edges(monkeypatch):
    """Channel 1 hears 0 a twentieth of a sample late, and 2 truly drives 3."""
    rng = np.random.default_rng(0)
    x = signal.lfilter([1], [1, -0.95], rng.standard_normal((4, 300_000)))
    x[3, 2:] += 0.1 * x[2, :-2]
    x[1] += 0.4 * (0.95 * x[0] + 0.05 * np.roll(x[0], 1))
    x[0] += 0.4 * x[1]
    x += rng.standard_normal(x.shape)

    def fitted():
        return np.argwhere(kg.KernelGraph().fit(x).adjacency_).tolist()

    assert fitted() == [[2, 3]]
    monkeypatch.setattr("mne_kgti.core.guard.TRUSTED_ROWS", np.inf)
    assert len(fitted()) > 1
