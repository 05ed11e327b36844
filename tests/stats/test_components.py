import networkx as nx
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from mne_kgti.stats.components import find_components
from mne_kgti.stats.design import Design
from mne_kgti.stats.permutation import permute
from mne_kgti.stats.regression import Relabelled


def masses(z, threshold):
    """Join edges that share a node in a slice, or repeat in the next slice."""
    edges = [tuple(e) for e in np.argwhere(np.abs(z) > threshold)]
    graph = nx.Graph()
    graph.add_nodes_from(edges)
    for e in edges:
        for f in edges:
            touch = e[2:] == f[2:] and set(e[:2]) & set(f[:2])
            lasts = e[:2] == f[:2] and np.abs(np.subtract(e, f)).sum() == 1
            if (touch or lasts) and z[e] * z[f] > 0:
                graph.add_edge(e, f)
    parts = nx.connected_components(graph)
    return sorted((sum(abs(z[e]) - threshold for e in p) for p in parts), reverse=True)


@given(st.integers(0, 10**6), st.sampled_from([(), (3,), (2, 3), (3, 1)]))
def test_components_equal_a_literal_search(seed, slices):
    rng, shape, design = np.random.default_rng(seed), (5, 5, *slices), Design.mean(6)
    values = rng.normal(size=(6, np.prod(shape)))
    versions = design.rearrange(100, rng)
    tested = permute([values], design, versions, 1.4)
    found = find_components(tested, 1.4, list("abcde"), shape)
    z = Relabelled(design, versions.effects, np.arange(6)).fit(values).z()
    null = [masses(row.reshape(shape), 1.4) for row in z]
    largest = np.array([max(own, default=0) for own in null])
    np.testing.assert_allclose([c.mass for c in found], null[0])
    np.testing.assert_allclose(
        [c.pvalue for c in found], [np.mean(largest >= m - 1e-9) for m in null[0]]
    )
