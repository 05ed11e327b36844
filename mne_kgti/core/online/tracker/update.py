"""The tracker's update: group zero-attracting LMS on one block of samples."""

import numpy as np
from scipy.linalg import lapack

from ..learner import Settings
from .basis import Basis, filtered, inverse
from .evidence import POWER, apply_change

# Unless it is set, η is this share of the strongest link into a target. Without it, the
# relatives of a strong source keep some of its credit for thousands of samples.
ATTRACTION = 0.2
CLIP = 4.0  # innovations beyond this many SD count as that many


def block_step(
    settings: Settings,
    basis: Basis,
    alpha: np.ndarray,
    tallies: np.ndarray,
    clean: np.ndarray,
    usable: np.ndarray,
    seen: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Return α and its tallies after the ``usable`` last columns of ``clean``.

    The step is implicit, Z (ZᵀZ + cI)⁻¹ e, so no step size and no artefact can make it
    diverge. ``seen`` counts the samples that α has learnt from.
    """
    n, size = len(alpha), len(usable)
    signals = clean * basis.gain[:, None]
    z = basis.features(signals, size)
    errors = filtered(signals, basis.own, size).clip(-CLIP, CLIP).T
    if not usable.all():
        z, errors = z[:, usable], errors[usable]
    errors -= z.T @ alpha.reshape(-1, n)
    # The step starts as a running mean would, and stops falling at the memory.
    rank = max(basis.ranks.sum(), 1.0)
    automatic = rank / max(min(seen + 1.5 * rank, settings.memory), 1.5 * rank)
    steps = np.where(np.isnan(settings.step_size), automatic, settings.step_size)
    gram = (z.T @ z).astype(float)
    gram.flat[:: len(gram) + 1] += rank * max(1 / steps.max() - 1, 0.01)
    weights = lapack.dposv(gram.T, errors)[1] * (steps / steps.max())
    learnt = (z @ weights.astype(np.float32)).reshape(alpha.shape)
    if settings.first_lag == 0:
        learnt[np.arange(n), :, np.arange(n)] = 0
    rates = steps * len(errors) / (rank + steps * len(errors))
    after = np.empty_like(tallies)
    apply_change(alpha, learnt, rates, tallies, after)

    norms = np.sqrt(after[POWER])
    strongest = (norms - np.diag(norms.diagonal())).max(axis=0)
    eta = np.where(
        np.isnan(settings.sparsity), ATTRACTION * strongest, settings.sparsity
    )
    kept = (1 - rates * eta * inverse(norms)).clip(0)
    learnt *= kept.astype(np.float32)[:, None]
    after[POWER] *= kept**2
    return learnt, after
