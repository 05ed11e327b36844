import mne
import numpy as np
import pytest
from scipy import signal

import mne_kgti as kg


def fit(x, kind="seeg", **options):
    raw = mne.io.RawArray(x, mne.create_info(len(x), 100.0, kind))
    return kg.kernel_connectivity(raw, **options)


def found(test):
    return np.argwhere(test.edge_pvalue <= 0.05).tolist()


def test_a_group_shows_a_link_that_few_of_its_subjects_do():
    x = np.random.default_rng(0).normal(size=(30, 4, 1500))
    x[:, 1, 2:] += 0.1 * x[:, 0, :-2]
    results = list(map(fit, x))
    assert np.mean([con.get_data("dense")[0, 1] > 0 for con in results]) < 0.5
    test = kg.stats.compare_chance(results, rng=0)
    assert found(test) == [[0, 1]] and test.table.pvalue.isna().all()
    mean = np.mean([con.attrs["strength"][1] for con in results])
    assert test.difference[0, 1] == pytest.approx(mean)
    assert all(component.sign > 0 for component in test.components)


def test_a_chain_has_two_edges_and_mixing_has_none():
    rng = np.random.default_rng(1)
    x = rng.normal(size=(16, 4, 2000))
    head = np.eye(4) + 0.4 * rng.normal(size=(4, 4))
    coloured = x + np.linspace(-0.8, 0.8, 4)[:, None] * np.roll(x, 1, axis=-1)
    mixed = [fit(head @ own + 0.3 * rng.normal(size=own.shape)) for own in coloured]
    assert not found(kg.stats.compare_chance(mixed, rng=0))
    x[:, 1, 2:] += 0.7 * x[:, 0, :-2]
    x[:, 2, 1:] += 0.7 * x[:, 1, :-1]
    chain = list(map(fit, x))
    assert found(kg.stats.compare_chance(chain, rng=0)) == [[0, 1], [1, 2]]
    flows = found(kg.stats.compare_chance(chain, quantity="asymmetry", rng=0))
    assert [0, 1] in flows and all(source < target for source, target in flows)


@pytest.mark.parametrize("options", [{}, dict(freqs=[5, 10, 30])])
def test_strength_alone_is_at_chance_without_links(options):
    noise = np.random.default_rng(3).normal(size=(40, 4, 1000))
    x = signal.lfilter([1], [1, -1.5, 0.85], noise)
    results = [fit(own, **options) for own in x]
    pairs = [kg.stats.average(results[i : i + 2]) for i in range(0, 40, 2)]
    for group in (results, pairs):
        assert not found(kg.stats.compare_chance(group, quantity="strength", rng=0))


def test_the_online_strength_has_no_chance_level():
    x = np.random.default_rng(2).normal(size=(3, 500))
    with pytest.raises(ValueError, match="Only KernelGraph"):
        kg.stats.compare_chance([fit(x, estimator=kg.OnlineKernelGraph())] * 6)
