"""The presets of the online estimator, and the checking of its options."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import compress
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from ..core.features import Kernel
from ..core.kernels import check_kernel
from ..core.online.learner import Learner, Settings
from ..core.online.paper.algorithm import Paper
from ..core.online.tracker.algorithm import Tracker
from .base import REACH_SAMPLES, REACH_SECONDS

ALGORITHMS: dict[str, type[Learner]] = dict(whitened=Tracker, paper=Paper)
# These options may change between chunks; the others shape what has been learnt.
ADJUSTABLE = ("step_size", "sparsity", "threshold", "memory", "history", "n_jobs")
MAX_LAGS = 1000
MEMORY_SECONDS, MEMORY_SAMPLES = 6.0, 1500  # the default is the longer of these
LEAST_MEMORY = 256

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


def default_lags(sfreq: float | None) -> int:
    """Return the number of lags that covers the default reach."""
    return min(MAX_LAGS, max(REACH_SAMPLES, int(np.ceil(REACH_SECONDS * (sfreq or 0)))))


def default_memory(sfreq: float | None) -> float:
    """Return the default memory, in samples."""
    return max(MEMORY_SAMPLES, MEMORY_SECONDS * (sfreq or 0))


def find_learner(algorithm: object) -> type[Learner]:
    """Return the class that the option ``algorithm`` names."""
    if not isinstance(algorithm, str) or algorithm not in ALGORITHMS:
        raise ValueError(
            f"algorithm must be one of {tuple(ALGORITHMS)}, got {algorithm!r}."
        )
    return ALGORITHMS[algorithm]


def plain(value: Any) -> Any:
    """Return an option as plain Python, which compares and saves as it is."""
    if isinstance(value, list | tuple | range):
        return [plain(item) for item in value]
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


PerNode: TypeAlias = float | list[float]


@dataclass(frozen=True)
class OnlineOptions:
    """The options of :class:`~mne_kgti.OnlineKernelGraph`, as plain values."""

    kernel: str | list[str] | list[list[str]]
    bandwidth: PerNode | list[list[float]]
    coherence: PerNode | list[list[float]]
    step_size: PerNode | None
    sparsity: PerNode | None
    threshold: PerNode | None
    n_lags: int | list[int] | None
    instantaneous: bool
    memory: float | None
    algorithm: str
    history: int | None
    n_jobs: int | None

    def settings(
        self, names: Sequence[str], used: np.ndarray, sfreq: float | None
    ) -> Settings:
        """Check the options, and return them for the ``used`` ones of the channels."""
        n, literal = len(names), find_learner(self.algorithm).literal
        if not isinstance(self.instantaneous, bool):
            raise ValueError(
                f"instantaneous must be True or False, got {self.instantaneous!r}."
            )
        every = self.history
        if every is not None and not (isinstance(every, int) and every >= 0):
            raise ValueError(
                f"history must be a number of samples between snapshots, got {every!r}."
            )
        if self.threshold is not None:
            per_node("threshold", self.threshold, n)
        sparsity = np.full(n, 0 if literal else np.nan)
        if self.sparsity is not None:
            sparsity = per_node("sparsity", self.sparsity, n)
        n_lags = default_lags(sfreq) if self.n_lags is None else self.n_lags
        return Settings(
            names=list(compress(names, used)),
            kernels=list(compress(self._kernels(n), used)),
            n_lags=per_node("n_lags", n_lags, n)[used],
            step_size=self._steps(n, literal)[used].astype(float),
            sparsity=sparsity[used].astype(float),
            first_lag=0 if self.instantaneous else 1,
            memory=self._memory(sfreq, literal),
            sfreq=sfreq,
        )

    def _kernels(self, n_nodes: int) -> list[list[Kernel]]:
        tables = [
            per_node(name, getattr(self, name), n_nodes, several=True)
            for name in ("kernel", "bandwidth", "coherence")
        ]
        if len({table.shape[1] for table in tables} - {1}) > 1:
            raise ValueError(
                "kernel, bandwidth and coherence are paired in order, so those that "
                "give several must give the same number."
            )
        rows = zip(*(t.tolist() for t in np.broadcast_arrays(*tables)), strict=True)
        return [[Kernel(*one) for one in zip(*row, strict=True)] for row in rows]

    def _steps(self, n_nodes: int, literal: bool) -> np.ndarray:
        if self.step_size is None:
            if literal:
                raise ValueError(
                    'algorithm="paper" needs a step_size. '
                    "OnlineKernelGraph.from_paper() gives the published ones."
                )
            return np.full(n_nodes, np.nan)
        steps = per_node("step_size", self.step_size, n_nodes)
        if not literal and (steps >= 1).any():
            raise ValueError(
                f"step_size={self.step_size!r} would leave only noise. It is the share "
                "of each error that an update corrects: a stable step_size is below 1, "
                "such as 0.1."
            )
        return steps

    def _memory(self, sfreq: float | None, literal: bool) -> float:
        if (seconds := self.memory) is None:
            return np.inf if literal else default_memory(sfreq)
        if seconds is True or not (isinstance(seconds, int | float) and seconds > 0):
            raise ValueError(
                f"memory must be a positive number of seconds, got {seconds!r}."
            )
        if sfreq is None:
            raise ValueError("memory is in seconds: pass sfreq= with an array.")
        if not literal and seconds * sfreq < LEAST_MEMORY:
            raise ValueError(
                f"memory={seconds!r} is too short to tell an edge from noise. It needs "
                f"{LEAST_MEMORY} samples, or {LEAST_MEMORY / sfreq:.3g} s at this rate."
            )
        return float(seconds * sfreq)
