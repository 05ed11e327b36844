"""The presets of the online estimator, and the checking of its options."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np

from ..core.features import Kernel
from ..core.online.learner import Learner, Settings
from ..core.online.paper.algorithm import Paper
from ..core.online.tracker.algorithm import Tracker
from ..core.prepare.rate import reach_ratio
from .base import REACH_SAMPLES, REACH_SECONDS
from .options import check_flag, checked_kernel, require, within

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

_ZERO = -np.finfo(float).tiny  # a lower limit that lets 0 itself pass
# What each value of an option must be: in words, and as the arguments of `within`.
_RULES: dict[str, tuple[str, float, float, Any]] = {
    "step_size": ("a positive number", 0, np.inf, Real),
    "sparsity": ("zero or a positive number", _ZERO, np.inf, Real),
    "threshold": ("zero or a positive number", _ZERO, np.inf, Real),
    "n_lags": (f"a whole number from 1 to {MAX_LAGS}", 0, MAX_LAGS + 1, Integral),
}


def per_node(name: str, value: Any, n_nodes: int, several: bool = False) -> np.ndarray:
    """Return an option as (nodes,), checked, or a kernel's as (nodes, several)."""
    values = np.array(value, dtype=object)
    if not several:
        wanted, *limits = _RULES[name]
        for item in values.flat:
            never = name == "threshold" and item == np.inf
            require(never or within(item, *limits), name, item, wanted)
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
    table = table.repeat(n_nodes // len(table), axis=0)
    return table if several else np.array(table[:, 0].tolist())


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


@dataclass(frozen=True, eq=False)
class Roles:
    """What the first chunk settles, besides the options.

    Attributes
    ----------
    pooling : int
        How many recorded samples make one working sample.
    eeg, reference : ndarray of bool
        The EEG channels, and the one that is flat because it is their reference.
    timed : bool
        Whether the channels come from an amplifier, and not from an array.
    known : bool
        Whether a chunk has told these yet.
    """

    pooling: int
    eeg: np.ndarray
    reference: np.ndarray
    timed: bool
    known: bool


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

    def pooling(self, n_nodes: int, sfreq: float | None) -> int:
        """Return how many samples to average, as long as enough lags are left."""
        if find_learner(self.algorithm).literal or sfreq is None:
            return 1
        n_lags = default_lags(sfreq) if self.n_lags is None else self.n_lags
        reach = per_node("n_lags", n_lags, n_nodes).max() / sfreq
        return reach_ratio(sfreq, min(reach, REACH_SECONDS)).denominator

    def settings(
        self, names: Sequence[str], used: np.ndarray, sfreq: float | None, roles: Roles
    ) -> Settings:
        """Check the options, and return them for the ``used`` ones of the channels."""
        n, literal = len(names), find_learner(self.algorithm).literal
        check_flag("instantaneous", self.instantaneous)
        require(
            self.history is None or within(self.history, -1, np.inf, Integral),
            "history",
            self.history,
            "a number of samples between snapshots",
        )
        if self.threshold is not None:
            per_node("threshold", self.threshold, n)
        sparsity = np.full(n, 0 if literal else np.nan)
        if self.sparsity is not None:
            sparsity = per_node("sparsity", self.sparsity, n)
        n_lags = default_lags(sfreq) if self.n_lags is None else self.n_lags
        return Settings(
            names=list(compress(names, used)),
            kernels=list(compress(self._kernels(n, literal), used)),
            n_lags=per_node("n_lags", n_lags, n)[used],
            step_size=self._steps(n, literal)[used].astype(float),
            sparsity=sparsity[used].astype(float),
            first_lag=0 if self.instantaneous else 1,
            memory=self._memory(sfreq, literal),
            sfreq=sfreq,
            pooling=roles.pooling,
            eeg=roles.eeg[used],
            reference=roles.reference[used],
            timed=roles.timed,
        )

    def _kernels(self, n_nodes: int, literal: bool) -> list[list[Kernel]]:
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
        check = partial(checked_kernel, in_sd=not literal)
        return [[check(*one) for one in zip(*row, strict=True)] for row in rows]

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
        positive = seconds == np.inf or within(seconds, 0, np.inf)
        require(positive, "memory", seconds, "a positive number of seconds")
        if sfreq is None:
            raise ValueError("memory is in seconds: pass sfreq= with an array.")
        if not literal and seconds * sfreq < LEAST_MEMORY:
            raise ValueError(
                f"memory={seconds!r} is too short to tell an edge from noise. It needs "
                f"{LEAST_MEMORY} samples, or {LEAST_MEMORY / sfreq:.3g} s at this rate."
            )
        return float(seconds * sfreq)
