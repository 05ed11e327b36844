"""The presets of the online estimator, and the checking of its options."""

from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np

from ..core.features import Kernel
from ..core.kernels import check_kernel
from ..core.online.settings import Settings
from .base import REACH_SAMPLES, REACH_SECONDS

ALGORITHMS = ("whitened", "paper")
MAX_LAGS = 1000
MEMORY_SECONDS, MEMORY_SAMPLES = 6.0, 1500  # the default is the longer of these
LEAST_MEMORY = 256
# With algorithm="paper" and no threshold, an edge has this share of the largest norm.
SHARE_OF_LARGEST = 0.3

_PAPER = dict(algorithm="paper", n_lags=1, instantaneous=True, sparsity=0.1)
PRESETS: dict[str, dict[str, Any]] = {
    "lorenz": _PAPER | dict(bandwidth=8.0, coherence=0.8, step_size=0.1, threshold=9.5),
    "ecog": _PAPER | dict(bandwidth=90.0, coherence=0.9, step_size=5e-5),
    "eeg": _PAPER
    | dict(
        kernel="exponential",
        bandwidth=1.0,
        coherence=0.1,
        step_size=0.09,
        sparsity=0.01,
    ),
}

# What each option must be: in words, and as a test of one value.
_RULES: dict[str, tuple[str, Callable[[Any], Any]]] = {
    "bandwidth": ("a positive number", lambda v: 0 < v < np.inf),
    "coherence": ("a number between 0 and 1", lambda v: 0 < v < 1),
    "step_size": ("a positive number", lambda v: 0 < v < np.inf),
    "sparsity": ("zero or a positive number", lambda v: 0 <= v < np.inf),
    "threshold": ("zero or a positive number", lambda v: v >= 0),
    "n_lags": (
        f"a whole number from 1 to {MAX_LAGS}",
        lambda v: isinstance(v, int | np.integer) and 1 <= v <= MAX_LAGS,
    ),
}


def per_node(name: str, value: Any, n_nodes: int, several: bool = False) -> np.ndarray:
    """Check an option, and return it as (nodes,), or as (nodes, several)."""
    values = np.array(value, dtype=object)
    for item in values.flat:
        if name == "kernel":
            check_kernel(item)
        elif isinstance(item, bool) or not (
            isinstance(item, Real) and _RULES[name][1](item)
        ):
            raise ValueError(f"{name} must be {_RULES[name][0]}, got {item!r}.")
    nested = (
        several and values.ndim == 2 and values.size and len(values) in (1, n_nodes)
    )
    if not (nested or values.shape in ((), (n_nodes,))):
        hint = f" For several at once on each, nest them: {name}=[{value!r}]."
        raise ValueError(
            f"{name} must be one value, or one for each of the {n_nodes} channels (bad "
            f"ones included), got {value!r}." + hint * (several and values.ndim == 1)
        )
    table = values if nested else values.reshape(-1, 1)
    table = np.array(table.tolist()).repeat(n_nodes // len(table), axis=0)
    return table if several else table[:, 0]


def resolve_kernels(options: dict[str, Any], n_nodes: int) -> list[list[Kernel]]:
    """Return the kernels of each node."""
    names = ("kernel", "bandwidth", "coherence")
    tables = [per_node(name, options[name], n_nodes, several=True) for name in names]
    if len({table.shape[1] for table in tables} - {1}) > 1:
        raise ValueError(
            "kernel, bandwidth and coherence are paired in order, so those that give "
            "several must give the same number."
        )
    rows = zip(*(table.tolist() for table in np.broadcast_arrays(*tables)), strict=True)
    return [[Kernel(*one) for one in zip(*row, strict=True)] for row in rows]


def default_lags(sfreq: float | None) -> int:
    """Return the number of lags that covers the default reach."""
    return min(MAX_LAGS, max(REACH_SAMPLES, int(np.ceil(REACH_SECONDS * (sfreq or 0)))))


def default_memory(sfreq: float | None) -> float:
    """Return the default memory, in samples."""
    return max(MEMORY_SAMPLES, MEMORY_SECONDS * (sfreq or 0))


def _memory(seconds: Any, sfreq: float | None, paper: bool) -> float:
    if seconds is None:
        return np.inf if paper else default_memory(sfreq)
    if isinstance(seconds, bool) or not (
        isinstance(seconds, int | float) and seconds > 0
    ):
        raise ValueError(
            f"memory must be a positive number of seconds, got {seconds!r}."
        )
    if sfreq is None:
        raise ValueError("memory is in seconds: pass sfreq= with an array.")
    if not paper and seconds * sfreq < LEAST_MEMORY:
        raise ValueError(
            f"memory={seconds!r} is too short to tell an edge from noise. It needs "
            f"{LEAST_MEMORY} samples, or {LEAST_MEMORY / sfreq:.3g} s at this rate."
        )
    return float(seconds * sfreq)


def resolve(options: dict[str, Any], used: np.ndarray, sfreq: float | None) -> Settings:
    """Check the estimator's options, and return them for the ``used`` channels."""
    algorithm, step, n = options["algorithm"], options["step_size"], len(used)
    if not isinstance(algorithm, str) or algorithm not in ALGORITHMS:
        raise ValueError(f"algorithm must be one of {ALGORITHMS}, got {algorithm!r}.")
    if not isinstance(lag_zero := options["instantaneous"], bool | np.bool_):
        raise ValueError(f"instantaneous must be True or False, got {lag_zero!r}.")
    every = options["history"]
    if every is not None and not (isinstance(every, int) and every >= 0):
        raise ValueError(
            f"history must be a number of samples between snapshots, got {every!r}."
        )
    paper = algorithm == "paper"
    if paper and step is None:
        raise ValueError(
            'algorithm="paper" needs a step_size. OnlineKernelGraph.from_paper() gives '
            "the published ones."
        )
    steps = np.full(n, np.nan) if step is None else per_node("step_size", step, n)
    if not paper and (steps >= 1).any():
        raise ValueError(
            f"step_size={step!r} would leave only noise. It is the share of each error "
            "that an update corrects: a stable step_size is below 1, such as 0.1."
        )
    if options["threshold"] is not None:
        per_node("threshold", options["threshold"], n)
    eta, unset = options["sparsity"], np.full(n, 0 if paper else np.nan)
    etas = unset if eta is None else per_node("sparsity", eta, n)
    n_lags = default_lags(sfreq) if options["n_lags"] is None else options["n_lags"]
    kernels = resolve_kernels(options, n)
    return Settings(
        kernels=[kernels[channel] for channel in np.flatnonzero(used)],
        n_lags=per_node("n_lags", n_lags, n)[used],
        step_size=steps[used].astype(float),
        sparsity=etas[used].astype(float),
        first_lag=0 if lag_zero else 1,
        memory=_memory(options["memory"], sfreq, paper),
        sfreq=sfreq,
    )
