"""The moments equal those of the design matrix, for any segments."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from mne_kgti.core import filters
from mne_kgti.core.batch import moments
from mne_kgti.core.batch.nodes import with_features
from mne_kgti.core.features import Kernel, make_terms, span_times, usable_spans


@given(
    sizes=st.lists(st.integers(1, 150), min_size=1, max_size=9),
    depth=st.integers(1, 9),
    n_threads=st.sampled_from([1, 2]),
)
def test_every_row_is_that_of_the_design_matrix(sizes, depth, n_threads):
    stops = np.cumsum([40, *sizes])
    spans = np.column_stack([np.r_[0, stops[:-1]], stops])
    x, z = np.random.default_rng(depth).standard_normal((2, 3, stops[-1]), np.float32)
    signals = with_features(x, spans, [Kernel("gaussian", 1.0, 0.8)])
    rows = usable_spans(spans, depth)
    times = span_times(rows)
    terms = make_terms(np.arange(3), np.arange(4)[:, None], 0)
    series = signals.gather(terms, np.arange(stops[-1]))
    design = np.array([series[:, times - lag] for lag in range(depth + 1)], float)
    found = moments.second_moments(signals, z, rows, depth, n_threads)
    gram = np.einsum("iat,jbt->aijb", design, design)
    gram += np.einsum("ij,ab->aijb", np.eye(depth + 1), np.diag(found.ridge[:12]))
    for a in range(12):
        rows_found = moments.gram_rows(found, a, depth, np.empty(found.blocks.shape))
        np.testing.assert_allclose(rows_found[..., :12], gram[a], atol=2e-3)
        assert not rows_found[..., 12:].any()
        if a < 3:
            np.testing.assert_allclose(rows_found[..., :3], gram[a, ..., :3], atol=1e-9)
    blocks = np.einsum("aija->ija", gram)
    np.testing.assert_allclose(found.blocks[..., :12], blocks, atol=2e-3)
    scores = np.einsum("kt,jbt->kjb", z[:, times], design)
    np.testing.assert_allclose(found.scores[..., :12], scores, atol=2e-3)
    own = np.einsum("iat,jat->aij", design[:, :3], design[:, :3])
    np.testing.assert_allclose(filters.lag_moments(x, rows, depth), own, atol=1e-9)
