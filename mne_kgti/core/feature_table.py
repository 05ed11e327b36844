"""Learn the kernel features of each channel, as functions on a grid."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from .dictionary import admit
from .features import GRID, Kernel
from .jit import compiled, inner
from .kernels import coherence_radius, kernel_matrix
from .vectors import LANES

ATOM_SAMPLES = 1000  # that are offered to a channel's dictionary


@lru_cache(maxsize=16)
def _profile(kernel: Kernel) -> np.ndarray:
    """Return the kernel at each gap between two points of ``GRID``, from the least."""
    gaps = np.arange(1 - len(GRID), len(GRID))[:, None] * (GRID[1] - GRID[0])
    return kernel_matrix(gaps, np.zeros((1, 1)), *kernel[:2]).ravel()


@inner
def _bumps(codes: np.ndarray, profiles: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """Return κ(x, aᵢ) on the grid, for each kernel's atoms in one channel."""
    step, size = max(1, len(codes) // ATOM_SAMPLES), len(GRID)
    n_points = -(-len(codes) // step)
    points = np.zeros((1, n_points + LANES))
    for i in range(n_points):
        points[0, i] = GRID[codes[i * step]]
    nearest, count = np.empty((len(radii), n_points + LANES)), 0
    for kernel in range(len(radii)):
        count += admit(points, 0, radii[kernel] ** 2, nearest[kernel])
    values, row = np.empty((count, size)), 0
    for kernel in range(len(radii)):
        for i in range(n_points):
            if nearest[kernel, i] < 0:
                first = np.uint64(size - 1 - codes[i * step])
                for g in range(np.uint64(size)):
                    values[row, g] = profiles[kernel, first + g]
                row += 1
    return values


@inner
def _leading_directions(values: np.ndarray, codes: np.ndarray, out: np.ndarray) -> None:
    """Set ``out`` to the principal directions of ``values`` beyond a straight line."""
    weight, mean, variance = np.zeros(len(GRID)), 0.0, 1e-12
    for code in codes:
        weight[code] += 1 / len(codes)
    # Only the part of the grid that holds samples counts in the sums.
    low, high = codes.min(), codes.max() + 1
    for g in range(low, high):
        mean += weight[g] * GRID[g]
    for g in range(low, high):
        variance += weight[g] * (GRID[g] - mean) ** 2
    rooted, root = np.empty((len(values), high - low)), np.sqrt(weight[low:high])
    for i in range(len(values)):
        row, offset, slope = values[i], 0.0, 0.0
        for g in range(np.uint64(low), np.uint64(high)):
            offset += weight[g] * row[g]
            slope += weight[g] * row[g] * (GRID[g] - mean)
        slope /= variance
        for g in range(len(row)):
            row[g] -= offset + slope * (GRID[g] - mean)
        for g in range(np.uint64(high - low)):
            rooted[i, g] = root[g] * row[np.uint64(low) + g]
    power, directions = np.linalg.eigh(np.dot(rooted, rooted.T))
    scaled = np.zeros((len(out), len(values)))
    for k in range(min(len(out), len(values))):
        # A signal of two or three levels has fewer directions than are asked for.
        for i in range(len(values) if power[-1 - k] > 1e-8 else 0):
            scaled[k, i] = directions[i, -1 - k] / np.sqrt(power[-1 - k])
    np.dot(scaled, values, out)


@compiled
def _fill_table(
    codes: np.ndarray, profiles: np.ndarray, radii: np.ndarray, table: np.ndarray
) -> None:
    for channel in range(len(codes)):
        values = _bumps(codes[channel], profiles, radii)
        _leading_directions(values, codes[channel], table[channel])


def learn_table(codes: np.ndarray, kernels: Sequence[Kernel]) -> np.ndarray:
    """Tabulate the nonlinear features of each channel.

    The coherence rule picks atoms aᵢ among the channel's samples. The functions
    κ(x, aᵢ) are made orthogonal to 1 and to x under the channel's own distribution, so
    that they hold no linear coupling. Their leading principal directions, of unit
    variance, are the features: three for one kernel, and two more for each further one.

    Parameters
    ----------
    codes : ndarray, shape (n_channels, n_times)
        The samples, from :func:`~mne_kgti.core.features.encode`.
    kernels : sequence of Kernel
        The kernels.

    Returns
    -------
    ndarray, shape (n_channels, n_features - 1, len(GRID))
        Each feature at each point of ``GRID``.

    References
    ----------
    Richard C, Bermudez JCM, Honeine P (2009). IEEE Trans Signal Process 57:1058.
    """
    table = np.empty((len(codes), 1 + 2 * len(kernels), len(GRID)))
    profiles = np.array([_profile(kernel) for kernel in kernels])
    radii = np.array([coherence_radius(*kernel) for kernel in kernels])
    _fill_table(np.ascontiguousarray(codes), profiles, radii, table)
    return table
