"""A network of autoregressive nodes with delayed, nonlinear links."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..progress import progress, shown_as
from .links import (
    FUNCTIONS,
    SHAPES,
    check_counts,
    check_graph,
    check_positive,
    link_lags,
    link_shapes,
    link_sizes,
    random_graph,
)
from .sensors import to_mne

_BURN_IN = 200
_LIMIT = 3.5  # links saturate here, in SD, so that no loop can run away


def _moments(shape: str) -> tuple[float, float]:
    """Return the mean and SD of a link's output for a standard normal input."""
    x = np.linspace(-6, 6, 1201)
    density = np.exp(-x * x / 2)
    y = FUNCTIONS[shape](x.clip(-_LIMIT, _LIMIT))
    mean = np.average(y, weights=density)
    return mean, np.sqrt(np.average((y - mean) ** 2, weights=density))


@shown_as("Simulating")
def nonlinear_var(
    n_nodes: int = 20,
    n_times: int = 2000,
    n_edges: int = 40,
    *,
    sfreq: float = 100.0,
    n_epochs: int | None = None,
    graph: Any = None,
    shape: str | Sequence[str] = SHAPES,
    delay: float | Sequence[float] | None = None,
    size: float | Sequence[float] = 0.4,
    ch_type: str = "seeg",
    rng: Any = None,
) -> tuple[Any, np.ndarray]:
    """Simulate stable AR(2) nodes joined by delayed links, linear or not.

    Parameters
    ----------
    n_nodes, n_times, n_edges : int
        The channels, the samples (of each epoch), and the links to draw.
    sfreq : float
        The sampling rate, in hertz.
    n_epochs : int | None
        None gives Raw; a number gives that many independent Epochs.
    graph : ndarray | None
        A [source, target] matrix in place of ``n_nodes`` and ``n_edges``. A stack of
        them rewires the running network, with ``n_times`` samples of each in turn.
    shape : str | list of str
        Of ``SHAPES``, dealt in turn to the links of ``np.argwhere(truth)``.
    delay : float | list of float | None
        In seconds, dealt likewise. None draws 1 to 5 samples for each link.
    size : float | list of float
        What a link adds, in SD of its target's innovations, dealt likewise. Each
        link takes a random sign.
    ch_type : str
        The channel type. The nodes are not mixed, whatever the type.
    rng : int | numpy.random.Generator | None
        The seed.

    Returns
    -------
    inst : Raw | Epochs
        The signals, with positions.
    truth : ndarray of bool
        [source, target], stacked if ``graph`` is.
    """
    check_counts(n_times=n_times, n_epochs=1 if n_epochs is None else n_epochs)
    check_positive(sfreq=sfreq)
    rng = np.random.default_rng(rng)
    if graph is None:
        graph = random_graph(n_nodes, n_edges, rng=rng)
    truth = check_graph(graph, (2, 3))
    n_nodes = truth.shape[-1]
    stages = truth.reshape(-1, n_nodes, n_nodes)
    sources, targets = np.nonzero(stages.any(axis=0))
    n_links = len(sources)
    shapes = link_shapes(shape, n_links)
    lags = link_lags(delay, n_links, sfreq, rng)
    sizes = link_sizes(size, n_links) * rng.choice([-1, 1], n_links)

    first, second = rng.uniform(0.3, 0.7, n_nodes), rng.uniform(-0.3, -0.1, n_nodes)
    gain = (1 - second) / ((1 + second) * ((1 - second) ** 2 - first**2))
    # (stage, link, target): what each link adds to each node while it is wired.
    weights = np.zeros((len(stages), n_links, n_nodes))
    weights[:, np.arange(n_links), targets] = sizes * stages[:, sources, targets]
    scale = np.sqrt(gain * (1 + (weights**2).sum(axis=1).max(axis=0)))[sources]
    moments = {name: _moments(name) for name in set(shapes)}
    means, spreads = np.reshape([moments[name] for name in shapes], (-1, 2)).T
    weights /= spreads[:, None]
    groups = [(FUNCTIONS[name], np.flatnonzero(shapes == name)) for name in moments]

    reach = lags.max(initial=2)
    start = reach + _BURN_IN
    x = rng.standard_normal((start + len(stages) * n_times, n_nodes, n_epochs or 1))
    first, second, scale, means = (v[:, None] for v in (first, second, scale, means))
    for t in progress(range(reach, len(x)), "Samples"):
        heard = (x[t - lags, sources] / scale).clip(-_LIMIT, _LIMIT)
        for function, links in groups:
            heard[links] = function(heard[links])
        drive = weights[max(t - start, 0) // n_times].T @ (heard - means)
        x[t] += first * x[t - 1] + second * x[t - 2] + drive
    data = x[start:].T
    return to_mne(data if n_epochs else data[0], sfreq, ch_type), truth
