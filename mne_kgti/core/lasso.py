"""The group lasso (7), solved on the second moments of (11) for all targets at once."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import linalg, sparse

MAX_STEPS = 20_000
_CHECK = 10  # steps between checks of the optimality conditions


def group_norms(coef: np.ndarray, groups: np.ndarray, n_groups: int) -> np.ndarray:
    """Return the norm of each group of rows of ``coef``, as (groups, targets)."""
    rows = np.arange(len(groups))
    member = sparse.csr_array(
        (np.ones(len(rows)), (groups, rows)), (n_groups, len(rows))
    )
    return np.sqrt(member @ coef**2)


def _violation(
    slope: np.ndarray, coef: np.ndarray, groups: np.ndarray, penalty: np.ndarray
) -> np.ndarray:
    """Return for each target how far ``slope`` is from a subgradient of the penalty."""
    norms = group_norms(coef, groups, len(penalty))
    pull = np.divide(penalty, norms, out=np.zeros_like(norms), where=norms > 0)
    left = group_norms(slope - pull[groups] * coef, groups, len(penalty))
    return np.where(norms > 0, left, left - penalty).max(axis=0)


def group_lasso_path(
    gram: np.ndarray,
    cross: np.ndarray,
    groups: np.ndarray,
    allowed: np.ndarray,
    sparsities: Sequence[float],
    tol: float,
) -> Iterator[tuple[np.ndarray, float]]:
    """Minimise ½ αᵀRα − rᵀα + η Σ ‖α_group‖ for each column r of ``cross``.

    For each η in turn, yield α and its worst violation of the optimality conditions,
    as a share of η. ``allowed`` is (groups, targets); other groups stay at zero.

    Kernel features are nearly collinear, which stalls gradient and coordinate methods.
    This is ADMM (Boyd et al. 2011): one eigendecomposition solves its linear step for
    every target, every η and every value of its own penalty ρ.
    """
    powers, axes = np.linalg.eigh(gram)  # unlike SciPy, NumPy lets other threads run
    rho = np.full(cross.shape[1], powers.mean())
    # Short data leave most directions empty, and there the linear step only divides.
    filled = powers > powers[-1] * len(powers) * np.finfo(float).eps
    powers, axes = powers[filled, None], axes[:, filled]
    coef, dual = np.zeros_like(cross), cross.copy()
    for eta in sparsities:
        penalty = np.where(allowed, eta, np.inf)
        error, open_ = np.zeros(len(rho)), np.arange(len(rho))
        for step in range(0, MAX_STEPS, _CHECK):
            slope = cross[:, open_] - gram @ coef[:, open_]
            error[open_] = (
                _violation(slope, coef[:, open_], groups, penalty[:, open_]) / eta
            )
            open_ = open_[error[open_] > tol]
            if not len(open_):
                break
            z = coef[:, open_]
            y = dual[:, open_]
            r = cross[:, open_]
            weight = rho[open_]
            for _ in range(_CHECK):
                x = z + (r - y) / weight
                x -= axes @ (axes.T @ x * (powers / (powers + weight)))
                moved, before = 1.6 * x - 0.6 * z + y / weight, z
                norms = group_norms(moved, groups, len(allowed)) * weight
                z = moved * (1 - penalty[:, open_] / norms.clip(1e-300)).clip(0)[groups]
                y = weight * (moved - z)
            coef[:, open_], dual[:, open_] = z, y
            # Balance the two relative residuals, ever more rarely so as to converge.
            if (step // _CHECK + 1).bit_count() <= 2:
                size = np.maximum(linalg.norm(x, axis=0), linalg.norm(z, axis=0))
                primal = linalg.norm(x - z, axis=0) * linalg.norm(y, axis=0)
                change = weight * linalg.norm(z - before, axis=0) * size
                rho[open_] *= np.sqrt((primal + 1e-300) / (change + 1e-300)).clip(
                    0.2, 5
                )
        yield coef.copy(), float(error.max())
