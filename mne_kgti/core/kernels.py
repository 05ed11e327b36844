"""The paper's two kernels, and the coherence rule (14) as a distance."""

import numpy as np
from scipy.spatial.distance import cdist

KERNELS = ("gaussian", "exponential")


def check_kernel(kernel: object) -> None:
    """Refuse a name that is not a kernel."""
    if not isinstance(kernel, str) or kernel not in KERNELS:
        raise ValueError(f"kernel must be one of {KERNELS}, got {kernel!r}.")


def kernel_matrix(
    points: np.ndarray, atoms: np.ndarray, kernel: str, bandwidth: float
) -> np.ndarray:
    """Evaluate a kernel between (n_points, n_dims) and (n_atoms, n_dims)."""
    distance = cdist(points, atoms) / bandwidth
    return np.exp(-0.5 * distance**2 if kernel == "gaussian" else -distance)


def coherence_radius(kernel: str, bandwidth: float, coherence: float) -> float:
    """Return the distance at which the kernel has fallen to ``coherence``."""
    decay = -np.log(coherence) if coherence > 0 else np.inf
    return float(bandwidth * (np.sqrt(2 * decay) if kernel == "gaussian" else decay))
