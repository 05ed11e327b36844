import numpy as np
import pytest

from mne_kgti.estimators.containers import Graph, to_connectivity


def _result(
    strength, asymmetry=None, *, names=None, bads=(), n_samples=5000, **options
):
    strength = np.array(strength, float)
    names = names or [f"n{i}" for i in range(len(strength))]
    strength[np.diag_indices(len(names))] = 0
    matrices = dict(strength=strength, adjacency=strength > 0.05)
    if asymmetry is not None:
        matrices["asymmetry"] = np.array(asymmetry, float)
    bad = np.isin(names, bads)
    for matrix in matrices.values():
        matrix[bad] = matrix[:, bad] = 0
    graph = Graph(
        names,
        bads,
        matrices,
        "KernelGraph",
        {},
        n_samples,
        100.0,
        freqs=options.get("freqs"),
    )
    return to_connectivity(graph, options.get("measure", "edges"))


@pytest.fixture(scope="session")
def result():
    """Wrap given matrices as a result."""
    return _result


@pytest.fixture(scope="session")
def cohort():
    """Draw results with noise on every pair, and one-way ``links`` of given sizes."""

    def draw(rng, n_subjects, links=None, *, n_nodes=6, noise=0.01, **options):
        planted = np.zeros((n_nodes, n_nodes))
        for pair, size in (links or {}).items():
            planted[pair] = size
        results = []
        for _ in range(n_subjects):
            strength, lead = planted + noise * rng.normal(size=(2, n_nodes, n_nodes))
            results.append(_result(0.03 + strength, lead - lead.T, **options))
        return results

    return draw
