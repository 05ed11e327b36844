import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from mne_kgti.core.batch.moments import NOISE_FLOOR, Moments
from mne_kgti.core.batch.scores import score_sources
from mne_kgti.core.batch.selection import select_model
from mne_kgti.core.features import (
    FEATURE,
    Kernel,
    Signals,
    encode,
    learn_table,
    span_times,
    usable_spans,
)


def make_signals(x, sizes):
    x = (x - x.mean(axis=1, keepdims=True)) / x.std(axis=1, keepdims=True)
    stops = np.cumsum(sizes)
    codes = encode(x)
    table = learn_table(codes, [Kernel("gaussian", 1.0, 0.8)])
    return Signals(x, codes, table, np.column_stack([stops - sizes, stops]))


def literal_design(signals, terms, depth):
    """One centred column a term, written out with plain indexing."""
    times = span_times(usable_spans(signals.spans, depth))
    columns = []
    for channel, feature, lag, partner in terms:
        values = signals.x[channel]
        if feature:
            values = signals.table[channel, feature - 1][signals.codes[channel]]
        if partner >= 0:
            values = values * signals.x[partner]
        columns.append(values[times - lag])
    return np.transpose(columns) - np.mean(columns, axis=1)


@given(
    sizes=st.lists(st.integers(1, 300), min_size=0, max_size=4),
    n_lags=st.integers(1, 6),
    extra=st.integers(0, 9),
    seed=st.integers(0, 99),
)
def test_moments_equal_the_product_of_the_design(sizes, n_lags, extra, seed):
    rng = np.random.default_rng(seed)
    sizes, depth = [*sizes, 80], n_lags + extra
    signals = make_signals(rng.standard_normal((3, sum(sizes))).cumsum(axis=1), sizes)
    moments = Moments(signals, n_lags, depth)
    design = literal_design(signals, moments.terms, depth)
    linear = moments.terms[:, FEATURE] == 0
    expected = design.T @ design / len(design)
    expected += np.diag(np.where(linear, NOISE_FLOOR, 3e-2) ** 2)
    rows, columns = (rng.permutation(len(linear))[:25] for _ in range(2))
    found = moments.gram(rows, columns) / len(design)
    np.testing.assert_allclose(found, expected[np.ix_(rows, columns)], atol=1e-5)
    exact = np.flatnonzero(linear)
    found = moments.gram(exact, exact) / len(design)
    np.testing.assert_allclose(found, expected[np.ix_(exact, exact)], atol=1e-11)
    watched = np.append(moments.tested, moments.columns(1, first=0)[0])
    found = moments.watch(rows, 1) / len(design)
    np.testing.assert_allclose(found, expected[np.ix_(rows, watched)], atol=1e-5)


def test_moments_of_a_long_recording_with_many_channels():
    # Long enough for longer blocks, and wide enough for several tiles of rows.
    x = np.random.default_rng(0).standard_normal((40, 40_000))
    signals = make_signals(signal.lfilter([1], [1, -0.8], x), [25_000, 15_000])
    moments = Moments(signals, 13, 30, n_threads=2)
    rows = np.append(moments.columns(3), moments.columns(39, 2))
    design = literal_design(signals, moments.terms[rows], 30)
    others = literal_design(signals, moments.terms[moments.tested[5::97]], 30)
    found = moments.watch(rows, 0)[:, 5:-1:97]
    np.testing.assert_allclose(found, design.T @ others, atol=1e-3 * len(design) ** 0.5)


def test_features_are_orthonormal_and_hold_no_linear_part():
    signals = make_signals(np.random.default_rng(0).gamma(4, size=(2, 5000)), [5000])
    values = signals.gather(signals.series()[:4], np.arange(5000))
    np.testing.assert_allclose(values @ values.T / 5000, np.eye(4), atol=0.02)


@pytest.mark.parametrize("gated", [False, True])
def test_scores_equal_nested_least_squares(gated):
    rng = np.random.default_rng(1)
    x = signal.lfilter([1], [1, -0.5], rng.standard_normal((5, 1500)))
    x[0, 2:] += 0.6 * x[1, :-2] + 0.5 * np.abs(x[2, :-2])
    x[0, 1:] += gated * 0.5 * x[3, :-1] * x[1, :-1]
    signals = make_signals(x, [700, 800])
    moments = Moments(signals, 3, 8)
    model = select_model(moments, 0, np.arange(0), moments.times)
    assert (model.terms[:, 3] >= 0).any() == gated
    scores = score_sources(model, np.arange(5))
    y = literal_design(signals, [(0, 0, 0, -1)], 8)[:, 0]

    def rss(terms):
        design = literal_design(signals, terms, 8)
        return np.sum((y - design @ np.linalg.lstsq(design, y)[0]) ** 2)

    assert model.rss == pytest.approx(rss(model.terms), rel=1e-3)
    for source in range(1, 5):
        given = [t for t in model.terms if source not in (t[0], t[3])]
        lags = [(source, k, lag, -1) for k in range(4) for lag in (1, 2, 3)]
        for column, added in enumerate([lags[:3], lags]):
            expected = np.log(rss(given) / rss(given + added))
            assert scores.gain[source, column] == pytest.approx(expected, abs=1e-3)
        single = (1 - rss([*given, lags[1]]) / rss(given)) * (len(y) - len(given) - 1)
        assert scores.chi2[source, 0, 1] == pytest.approx(single, rel=0.01, abs=0.05)
