"""Graphs, and the shape and delay of their links."""

from collections.abc import Callable, Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

FUNCTIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "linear": np.positive,
    "tanh": lambda x: np.tanh(2 * x),
    "square": np.square,
    "abs": np.abs,
    "bump": lambda x: np.exp(-x * x),
    "sine": lambda x: np.sin(2 * x),
}
SHAPES = tuple(FUNCTIONS)


def check_counts(least: int = 1, **counts: Any) -> None:
    """Refuse options that are not whole numbers of at least ``least``."""
    for name, value in counts.items():
        if not isinstance(value, Integral) or value < least:
            raise ValueError(
                f"{name} must be a whole number of at least {least}, got {value!r}."
            )


def check_positive(**values: Any) -> None:
    """Refuse options that are not positive, finite numbers."""
    for name, value in values.items():
        if not (isinstance(value, Real) and 0 < float(value) < np.inf):
            raise ValueError(f"{name} must be a positive number, got {value!r}.")


def random_graph(
    n_nodes: int, n_edges: int, *, acyclic: bool = False, rng: Any = None
) -> np.ndarray:
    """Draw a directed graph with no self-links and no two-way links.

    Parameters
    ----------
    n_nodes, n_edges : int
        The size of the graph.
    acyclic : bool
        Whether to rule out longer loops too.
    rng : int | numpy.random.Generator | None
        The seed.

    Returns
    -------
    ndarray of bool
        [source, target].
    """
    check_counts(n_nodes=n_nodes)
    check_counts(0, n_edges=n_edges)
    rng = np.random.default_rng(rng)
    pairs = np.transpose(np.triu_indices(n_nodes, 1))
    if n_edges > len(pairs):
        raise ValueError(
            f"{n_nodes} nodes have room for {len(pairs)} one-way links, not "
            f"{n_edges}. Ask for fewer links."
        )
    chosen = rng.permutation(n_nodes)[rng.choice(pairs, n_edges, replace=False)]
    if not acyclic:
        chosen = rng.permuted(chosen, axis=1)
    graph = np.zeros((n_nodes, n_nodes), bool)
    graph[tuple(chosen.T)] = True
    return graph


def check_graph(graph: Any, ndims: tuple[int, ...] = (2,)) -> np.ndarray:
    """Return a user's [source, target] matrix as a new boolean array."""
    graph = np.array(graph, dtype=bool)
    if graph.ndim not in ndims or graph.shape[-1] != graph.shape[-2] or not graph.size:
        raise ValueError(
            f"graph must be a square [source, target] matrix, got shape {graph.shape}."
        )
    if graph.diagonal(axis1=-2, axis2=-1).any():
        raise ValueError("A node cannot link to itself: clear the graph's diagonal.")
    return graph


def link_shapes(shape: str | Sequence[str], n_links: int) -> np.ndarray:
    """Deal the shapes out to the links in turn."""
    shapes = [shape] if isinstance(shape, str) else list(shape)
    if not shapes or any(name not in FUNCTIONS for name in shapes):
        raise ValueError(f"shape must be one or more of {SHAPES}, got {shape!r}.")
    return np.resize(shapes, n_links)


def link_lags(
    delay: Any, n_links: int, sfreq: float | None, rng: np.random.Generator
) -> np.ndarray:
    """Deal the delays out to the links, in samples; None draws 1 to 5."""
    if delay is None:
        return rng.integers(1, 6, n_links)
    if sfreq is None:
        raise ValueError("delay is in seconds: pass sfreq= with an array.")
    lags = np.rint(np.asarray(delay, dtype=float) * sfreq)
    if not (lags.size and np.isfinite(lags).all() and (lags >= 1).all()):
        raise ValueError(
            f"delay must be at least one sample, {1 / sfreq:g} s; got {delay!r}."
        )
    return np.resize(lags.astype(int), n_links)


def link_sizes(size: Any, n_links: int) -> np.ndarray:
    """Deal the sizes out to the links in turn."""
    sizes = np.asarray(size, dtype=float)
    if not (sizes.size and np.isfinite(sizes).all() and sizes.all()):
        raise ValueError(f"size must be finite and not zero, got {size!r}.")
    return np.resize(sizes, n_links)
