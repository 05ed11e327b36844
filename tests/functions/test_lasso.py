import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize

import mne_kgti as kg
from mne_kgti.core.lasso import group_lasso_path


@given(seed=st.integers(0, 999), n_rows=st.integers(5, 60), share=st.floats(0.02, 1.2))
def test_optimality_conditions(seed, n_rows, share):
    rng = np.random.default_rng(seed)
    z = rng.standard_normal((n_rows, 12)) + rng.standard_normal((n_rows, 1))
    y, groups = rng.standard_normal((n_rows, 3)), np.sort(rng.integers(0, 4, 12))
    allowed, eta = rng.random((4, 3)) < 0.8, share * np.abs(z.T @ y).max() / n_rows
    path = group_lasso_path(
        z.T @ z / n_rows, z.T @ y / n_rows, groups, allowed, [eta], 1e-7
    )
    coef, _ = next(path)
    slope = z.T @ (y - z @ coef) / n_rows
    for group, target in np.ndindex(4, 3):
        a, g = coef[groups == group, target], slope[groups == group, target]
        if not allowed[group, target]:
            assert not a.any()
        elif a.any():
            np.testing.assert_allclose(g, eta * a / np.linalg.norm(a), atol=1e-6 * eta)
        else:
            assert np.linalg.norm(g) <= eta * (1 + 1e-6)


def test_equation_7_against_a_general_optimiser():
    y = kg.simulation.lorenz(250)[0].get_data()
    y *= 0.01 / y[0, 0]
    blocks = []
    for row in y:
        atoms = [row[0]]
        for value in row:
            if np.exp(-((value - np.array(atoms)) ** 2) / 128).max() <= 0.8:
                atoms.append(value)
        blocks.append(np.exp(-((row[:, None] - atoms) ** 2) / 128))
    model = kg.OnlineKernelGraph.from_paper("lorenz")
    path = kg.kernel_group_lasso(y, model, sparsity=[0.05, 0.5], tol=1e-8)
    assert path.sparsities.tolist() == [0.5, 0.05]
    for step, target in np.ndindex(2, 3):
        others = [m for m in range(3) if m != target]
        k, cut = np.hstack([blocks[m] for m in others]), [blocks[others[0]].shape[1]]

        def cost(a, k=k, cut=cut, step=step, target=target):
            norms = [np.sqrt(part @ part + 1e-14) for part in np.split(a, cut)]
            fit = np.mean((y[target] - k @ a) ** 2) / 2
            return fit + path.sparsities[step] * sum(norms)

        best = optimize.minimize(cost, np.ones(k.shape[1]), method="BFGS", tol=1e-9)
        ours = path.coef[step, path.sources != target, target]
        assert cost(ours) <= best.fun + 1e-6
        norms = [np.linalg.norm(part) for part in np.split(best.x, cut)]
        np.testing.assert_allclose(
            path.strength[step, others, target], norms, atol=0.02
        )


def test_default_path_passes_through_the_true_graph():
    raw, truth = kg.simulation.nonlinear_var(8, 3000, 8, rng=0)
    raw.info["bads"] = [raw.ch_names[0]]
    truth[0] = truth[:, 0] = False
    path = kg.kernel_group_lasso(raw)
    assert path.bads == raw.info["bads"]
    assert not path.strength[0].any()
    assert any(np.array_equal(graph > 0, truth) for graph in path.strength)


@pytest.mark.parametrize("options", [dict(sparsity=0), dict(n_steps=0), dict(tol=2.0)])
def test_nonsense_options_are_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        kg.kernel_group_lasso(np.eye(3), **options)
