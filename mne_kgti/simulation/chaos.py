"""The Lorenz and Lorenz-96 systems."""

from typing import Any

import mne
import numpy as np

from ..progress import progress, shown_as
from .links import check_counts, check_positive
from .sensors import to_mne


@shown_as("Simulating")
def lorenz(
    n_times: int = 300, *, noise: float = 0.0, rng: Any = None
) -> tuple[mne.io.RawArray, np.ndarray]:
    """Simulate the discretised Lorenz attractor, equation (16) of Moscu et al.

    Parameters
    ----------
    n_times : int
        The number of samples. The first is (0.01, 0.01, 0.01).
    noise : float
        The SD of measurement noise, in the paper's units. The paper has none.
    rng : int | numpy.random.Generator | None
        The seed of that noise.

    Returns
    -------
    raw : Raw
        Three sEEG channels at 100 Hz. One unit of the paper is one microvolt, which
        is how the presets of :class:`~mne_kgti.OnlineKernelGraph` read it.
    truth : ndarray of bool
        [source, target]. Only the third node does not drive the first.
    """
    check_counts(n_times=n_times)
    data = np.empty((3, n_times))
    x = y = z = 0.01
    for t in range(n_times):
        data[:, t] = x, y, z
        x, y, z = (
            x + 0.01 * 10 * (y - x),
            y + 0.01 * (x * (28 - z) - y),
            z + 0.01 * (x * y - 8 / 3 * z),
        )
    data += np.random.default_rng(rng).normal(0, noise, data.shape)
    truth = ~np.eye(3, dtype=bool)
    truth[2, 0] = False
    return to_mne(data, 100.0, "seeg", 1e-6), truth


@shown_as("Simulating")
def lorenz96(
    n_nodes: int = 10,
    n_times: int = 1000,
    *,
    forcing: float = 10.0,
    interval: float = 0.1,
    noise: float = 0.1,
    ch_type: str = "seeg",
    rng: Any = None,
) -> tuple[mne.io.RawArray, np.ndarray]:
    """Simulate Lorenz-96, dx_i/dt = (x_{i+1} − x_{i−2}) x_{i−1} − x_i + F, on a ring.

    Parameters
    ----------
    n_nodes, n_times : int
        The channels, at least four, and the samples.
    forcing : float
        F. The system is chaotic from about 8.
    interval : float
        The time between samples, in the system's units, which count as seconds.
    noise : float
        The SD of measurement noise, in the system's units.
    ch_type : str
        The channel type.
    rng : int | numpy.random.Generator | None
        The seed of the starting point and the noise.

    Returns
    -------
    raw : Raw
        The signals, after the transient. One unit is one microvolt.
    truth : ndarray of bool
        [source, target]: nodes i − 2, i − 1 and i + 1 drive node i.
    """
    check_counts(4, n_nodes=n_nodes)
    check_counts(n_times=n_times)
    check_positive(forcing=forcing, interval=interval)
    rng = np.random.default_rng(rng)
    nodes = np.arange(n_nodes)
    after, before, far = ((nodes + shift) % n_nodes for shift in (1, -1, -2))

    def slope(x: np.ndarray) -> np.ndarray:
        return (x[after] - x[far]) * x[before] - x + forcing

    # The state grows with the forcing, and the step must shrink with it.
    n_steps = int(np.ceil(interval * max(forcing, 10) * 5))
    step, burn_in = interval / n_steps, int(np.ceil(10 / interval))
    x = rng.standard_normal(n_nodes)
    data = np.empty((burn_in + n_times, n_nodes))
    for t in progress(range(len(data)), "Samples"):
        for _ in range(n_steps):
            k1 = slope(x)
            k2 = slope(x + step / 2 * k1)
            k3 = slope(x + step / 2 * k2)
            x = x + step / 6 * (k1 + 2 * (k2 + k3) + slope(x + step * k3))
        data[t] = x
    data = data[burn_in:].T + rng.normal(0, noise, (n_nodes, n_times))
    truth = np.zeros((n_nodes, n_nodes), bool)
    truth[[after, before, far], nodes] = True
    return to_mne(data, 1 / interval, ch_type, 1e-6), truth
