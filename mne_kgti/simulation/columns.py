"""Coupled Jansen-Rit models of cortical columns."""

from collections.abc import Sequence
from typing import Any

import mne
import numpy as np

from ..progress import progress, shown_as
from .links import check_graph, check_positive, link_lags, random_graph
from .sensors import to_mne

# Jansen and Rit 1995, Biol Cybern 73:357. Rows are the potentials y0 (that pyramidal
# cells raise in the interneurons), y1 and y2 (excitation and inhibition they get back).
_GAIN = np.array([[3.25], [3.25], [22.0]])  # mV
_RATE = np.array([[100.0], [100.0], [50.0]])  # 1/s
_C = 135.0
_SEEN = np.array([[0, 1, -1], [_C, 0, 0], [0.25 * _C, 0, 0]])
_CONTACTS = np.array([[1], [0.8 * _C], [0.25 * _C]])
_INPUT_MEAN, _INPUT_SD = 220.0, 200 / np.sqrt(12)  # uniform over 120-320 pulses/s
_BURN_IN = 2.0  # s


def _firing(potential: np.ndarray) -> np.ndarray:
    return 5 / (1 + np.exp(0.56 * (6 - potential)))


def _acceleration(y: np.ndarray, speed: np.ndarray, drive: np.ndarray) -> np.ndarray:
    pulses = _CONTACTS * _firing(_SEEN @ y)
    pulses[1] += drive
    return _RATE * (_GAIN * pulses - 2 * speed - _RATE * y)


@shown_as("Simulating")
def jansen_rit(
    n_nodes: int = 12,
    n_edges: int = 12,
    *,
    duration: float = 40.0,
    sfreq: float = 200.0,
    graph: Any = None,
    coupling: float = 10.0,
    delay: float | Sequence[float] | None = None,
    ch_type: str = "seeg",
    rng: Any = None,
) -> tuple[mne.io.RawArray, np.ndarray]:
    """Simulate Jansen-Rit columns in their alpha rhythm, with delayed coupling.

    Parameters
    ----------
    n_nodes, n_edges : int
        The columns, and the links to draw.
    duration : float
        In seconds.
    sfreq : float
        The sampling rate, in hertz.
    graph : ndarray | None
        A [source, target] matrix in place of ``n_nodes`` and ``n_edges``.
    coupling : float
        The factor by which a source's firing rate adds to its target's input.
    delay : float | list of float | None
        In seconds, dealt in turn to the links of ``np.argwhere(truth)``. None draws
        10 to 25 ms for each link.
    ch_type : str
        The channel type. The columns are not mixed, whatever the type.
    rng : int | numpy.random.Generator | None
        The seed.

    Returns
    -------
    raw : Raw
        The potential of each column's pyramidal cells.
    truth : ndarray of bool
        [source, target].
    """
    check_positive(duration=duration, sfreq=sfreq, coupling=coupling)
    rng = np.random.default_rng(rng)
    truth = check_graph(
        random_graph(n_nodes, n_edges, rng=rng) if graph is None else graph
    )
    n_nodes = len(truth)
    sources, targets = np.nonzero(truth)
    every = int(np.ceil(1000 / sfreq))
    step = 1 / (every * sfreq)
    if delay is None:
        delay = rng.uniform(0.01, 0.025, truth.size).tolist()
    lags = link_lags(delay, len(sources), 1 / step, rng)
    start = lags.max(initial=0) + round(_BURN_IN / step)
    n_steps = start + every * round(duration * sfreq)

    # The input is redrawn each step; its spectrum is that of one draw a millisecond.
    spread = _INPUT_SD * np.sqrt(1e-3 / step)
    inputs = rng.normal(_INPUT_MEAN, spread, (n_steps, n_nodes))
    output = np.zeros((n_steps, n_nodes))
    y = rng.uniform(0, 1, (3, n_nodes)) * [[0.15], [25], [20]]
    speed = np.zeros_like(y)
    for t in progress(range(lags.max(initial=0), n_steps), "Steps"):
        output[t] = y[1] - y[2]
        heard = _firing(output[t - lags, sources])
        drive = inputs[t] + coupling * np.bincount(targets, heard, n_nodes)
        # The midpoint rule: Euler's method would inflate the rhythm at this step.
        half = speed + step / 2 * _acceleration(y, speed, drive)
        speed = speed + step * _acceleration(y + step / 2 * speed, half, drive)
        y = y + step * half
    return to_mne(output[start::every].T, sfreq, ch_type), truth
