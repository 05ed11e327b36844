"""Locating on arrays, against dipoles in an infinite conductor."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal
from scipy.spatial.distance import cdist

from mne_kgti.core.sources.leakage import spread_flow
from mne_kgti.core.sources.orientations import (
    best_combinations,
    best_orientations,
    inner_products,
)
from mne_kgti.core.sources.places import allow_for_search, centres, locate
from mne_kgti.core.sources.regions import between_regions
from mne_kgti.core.sources.spectra import lagged_spectra

N_TIMES = 6000
WHOLE = [np.array([[0, N_TIMES]])]
ENDS = np.array([[-0.04, 0.03, 0.04], [0.04, -0.03, 0.04], [0.0, 0.055, 0.02]])


def on_cap(rng, count, radius):
    points = rng.standard_normal((count, 3))
    points[:, 2] = np.abs(points[:, 2])
    return radius * points / np.linalg.norm(points, axis=1, keepdims=True)


SENSORS = on_cap(np.random.default_rng(0), 32, 0.1)
GRID = on_cap(np.random.default_rng(1), 400, 0.062)


def fields(points):
    step = SENSORS[:, None] - points
    return step / np.linalg.norm(step, axis=2, keepdims=True) ** 3


def record(link, seed):
    """Return sensors that hear three strong dipoles and 60 weak, and the three."""
    rng = np.random.default_rng(seed)
    sources = signal.lfilter([1], [1, -0.6], rng.standard_normal((63, N_TIMES)))
    link(sources)
    sources[:3] *= 3
    points = np.vstack([ENDS, on_cap(rng, 60, 0.06)])
    x = np.vecdot(fields(points), on_cap(rng, 63, 1.0)) @ sources
    x += 0.03 * x.std() * rng.standard_normal(x.shape)
    return x - x.mean(axis=1, keepdims=True), sources[:3]


def find(x, conditions=WHOLE):
    kinds = np.zeros(len(x))
    options = dict(kinds=kinds, noise=None, n_lags=5, alpha=0.05)
    return locate(x, conditions, fields(GRID)[: len(x)], GRID, **options)


def chain(s):
    s[1, 2:] += 0.7 * s[0, :-2]
    s[2, 3:] += 0.7 * s[1, :-3]


def square(s):
    s[1, 2:] += 0.4 * (s[0, :-2] ** 2 - s[0].var())


@pytest.mark.parametrize(("link", "count"), [(chain, 3), (square, 2)])
def test_the_linked_dipoles_and_their_signals_are_found(link, count):
    x, sources = record(link, 0)
    places = find(x)
    distance = cdist(ENDS[:count], centres(places.weights, GRID)[0])
    assert distance.shape == (count, count)
    assert distance.min(axis=1).max() < 0.012
    found = (places.filters @ x)[distance.argmin(axis=1)]
    assert np.abs(np.corrcoef(sources[:count], found).diagonal(count)).min() > 0.8


def test_independent_sources_give_no_place_even_in_bursts():
    def bursts(s):
        s *= np.exp(
            np.repeat(np.random.default_rng(0).normal(0, 0.7, (63, 60)), 100, 1)
        )

    for activity in (lambda s: None, bursts):
        assert len(find(record(activity, 1)[0]).filters) == 0


def test_a_link_that_reverses_between_conditions_is_found():
    def reverses(s):
        s[1, 2:3000] += 0.7 * s[0, :2998]
        s[0, 3002:] += 0.7 * s[1, 3000:-2]

    halves = [np.array([[0, 3000]]), np.array([[3000, N_TIMES]])]
    places = find(record(reverses, 2)[0], halves)
    assert cdist(ENDS[:2], centres(places.weights, GRID)[0]).min(axis=1).max() < 0.012


def test_too_few_channels_are_refused():
    with pytest.raises(ValueError, match="at least 8 independent channels"):
        find(record(chain, 0)[0][:6])


def test_mixed_noise_has_a_standard_normal_imaginary_part():
    z = lagged_spectra(record(lambda s: None, 3)[0], WHOLE, 10).imaginary
    assert z[:, *np.triu_indices(32, 1)].std() == pytest.approx(1, abs=0.06)


@given(st.integers(0, 2**16))
def test_no_orientation_beats_the_one_that_either_solver_finds(seed):
    rng = np.random.default_rng(seed)
    maps = rng.standard_normal((6, 20, 3)).astype("f4")
    rows = maps @ rng.standard_normal(3) + 0.2 * rng.standard_normal((6, 20))
    along = np.einsum("fk,fki->fi", rows, maps)[None, :, None].astype("f4")
    gram, score, best = inner_products(maps, 3), np.zeros(1), np.zeros((1, 3))
    best_orientations(along, gram, score, best)
    tried = maps @ np.vstack([best, rng.standard_normal((300, 3))]).T
    plain = np.sum(
        np.einsum("fk,fko->fo", rows, tried) ** 2 / np.sum(tried**2, axis=1), axis=0
    )
    assert plain.max() <= 1.001 * plain[0]
    assert [*score, *best_combinations(along, gram)[0]] == pytest.approx(
        [plain[0]] * 2, rel=1e-3
    )


def test_a_pvalue_that_would_pass_alone_does_not_pass_after_a_search():
    pvalue = np.array([[1, 1e-5], [1e-12, 1]])
    assert allow_for_search(pvalue, 0.05)[1].tolist() == [[False, False], [True, False]]


def test_a_link_near_a_border_is_shared_but_is_one_edge():
    weights = np.array([[0.7, 0.3, 0.0, 0.0], [0.0, 0.0, 1.0, 0.0]])
    link = np.array([[0, 1.0], [0, 0]])
    matrices = dict(strength=2 * link, pvalue=1 - 0.99 * link, adjacency=link > 0)
    found = between_regions(matrices, weights, np.eye(4, dtype=bool)[:3])
    assert found["strength"] == pytest.approx(np.outer([1.4, 0.6, 0], [0, 0, 1]))
    assert np.argwhere(found["adjacency"]).tolist() == [[0, 2]]
    assert np.argwhere(found["pvalue"] < 1).tolist() == [[0, 2]]


def test_flow_is_spread_only_between_nodes_that_share_much():
    asymmetry, shared = np.zeros((2, 3, 3))
    asymmetry[0, 1], asymmetry[1, 0] = 1, -1
    shared[1, 2] = shared[2, 1] = 1
    assert spread_flow(asymmetry, 0.01 * shared) == pytest.approx(asymmetry, abs=2e-4)
    flow = spread_flow(asymmetry, shared)
    assert flow[0] == pytest.approx([0, 0.5, 0.5])
    assert np.array_equal(flow, -flow.T)
