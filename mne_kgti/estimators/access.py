"""What the rest of the package may ask of an estimator, beyond what users do."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from sklearn.base import clone

from ..core.resources import MANY_CHANNELS, blas_threads, count_threads, thread_map
from ..recording.recording import BLOCK_VALUES, Recording
from .base import BaseGraph
from .batch import KernelGraph
from .containers import Graph


def all_measures(model: BaseGraph) -> tuple[str, ...]:
    """Return every measure that an estimator can give."""
    return model._measures


def check_measures(model: BaseGraph, measure: str | Sequence[str]) -> list[str]:
    """Return ``measure`` as a list, refusing what the estimator cannot give."""
    return model._check_measures(measure)


def open_for(model: BaseGraph, inst: Any, **selection: Any) -> Recording:
    """Unpack an input, and leave out what the estimator cannot use."""
    return model._open(inst, **selection)


def side_by_side(
    model: BaseGraph, whole: Recording, parts: Sequence[Recording]
) -> tuple[BaseGraph, int]:
    """Return the estimator for each part, and how many parts to fit at a time.

    Whole fits share the cores better than the steps of one do, where memory allows.
    """
    n_channels = len(whole.names)
    longest = max((part.n_samples for part in parts), default=0)
    small = n_channels <= MANY_CHANNELS and n_channels * longest <= BLOCK_VALUES
    if not (small and isinstance(model, KernelGraph) and len(parts) > 1):
        return model, 1
    n_threads = min(count_threads(model.n_jobs), len(parts))
    return clone(model).set_params(n_jobs=1), n_threads


def fit_parts(
    model: BaseGraph, whole: Recording, parts: Sequence[Recording]
) -> Iterator[Graph]:
    """Fit each part of one recording alone, leaving the estimator as it is."""
    alone, n_threads = side_by_side(model, whole, parts)
    # In source space, the parts have more in common than their cleaning.
    if n_threads == 1 or type(model) is not KernelGraph:
        return model._fit_parts(whole, parts)
    fit = alone._part_fitter(whole)

    def graphs() -> Iterator[Graph]:
        with blas_threads(1):
            yield from thread_map(fit, parts, n_threads)

    return graphs()


def part_fitter(model: BaseGraph, whole: Recording) -> Callable[[Recording], Graph]:
    """Return a function that fits any one part of a recording."""
    return model._part_fitter(whole)


def graph_of(model: BaseGraph) -> Graph:
    """Return what a fitted estimator has found."""
    return model._graph()
