import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal, stats

from mne_kgti.core.batch.leakage import lagged_asymmetry
from mne_kgti.core.features import Kernel, Signals, encode, learn_table
from mne_kgti.core.significance import chi2_tail, discoveries


def asymmetry(x):
    x = stats.zscore(x, axis=1)
    codes = encode(x)
    table = learn_table(codes, [Kernel("gaussian", 1.0, 0.8)])
    signals = Signals(x, codes, table, np.array([[0, x.shape[1]]]))
    return lagged_asymmetry(signals, len(x), 5, 20, 1)


def skewed_sources(rng, n):
    """Independent, far from Gaussian, and each with its own dynamics."""
    noise = rng.gamma(1.5, size=(n, 5000))
    poles = np.linspace(0.2, 0.9, n)
    return np.array(
        [signal.lfilter([1], [1, -a], e) for a, e in zip(poles, noise, strict=True)]
    )


def test_mixing_of_skewed_sources_shows_no_asymmetry():
    rng = np.random.default_rng(0)
    found = [
        asymmetry(rng.standard_normal((8, 8)) @ skewed_sources(rng, 8))
        for _ in range(8)
    ]
    pairs = ~np.eye(8, dtype=bool)
    assert np.mean([a.pvalue[pairs] < 0.05 for a in found]) < 0.09
    assert min(a.pvalue[pairs].min() for a in found) > 1e-5
    assert max(np.abs(a.net).max() for a in found) < 0.03


def test_links_of_any_shape_show_and_lead():
    x = np.random.default_rng(1).standard_normal((4, 5000))
    for target, shape in enumerate([np.positive, np.abs, lambda v: np.sin(3 * v)], 1):
        x[target, 3:] += 0.5 * stats.zscore(shape(x[0, :-3]))
    found = asymmetry(x)
    assert (found.pvalue[0, 1:] < 1e-4).all()
    assert (found.net.sum(axis=0)[0, 1:] > 0).all()
    np.testing.assert_array_equal(found.net, -found.net.swapaxes(1, 2))
    assert np.abs(found.correlation[:, 0, 1]).argmax() == 2


@given(seed=st.integers(0, 999), alpha=st.floats(0.01, 0.5))
def test_discoveries_are_those_of_benjamini_and_hochberg(seed, alpha):
    pvalue = np.random.default_rng(seed).random((6, 6)) ** 4
    pairs = ~np.eye(6, dtype=bool)
    expected = stats.false_discovery_control(pvalue[pairs]) <= alpha
    np.testing.assert_array_equal(discoveries(pvalue, alpha)[pairs], expected)


def test_closed_form_tails():
    values = np.array([0.0, 0.3, 4.0, 90.0])
    for dof in (1, 3, 7):
        np.testing.assert_allclose(chi2_tail(values, dof), stats.chi2.sf(values, dof))
