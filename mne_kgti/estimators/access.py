"""What the rest of the package may ask of an estimator, beyond what users do."""

from collections.abc import Iterator, Sequence
from typing import Any

from ..recording.recording import Recording
from .base import BaseGraph, PartFitter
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


def fit_parts(
    model: BaseGraph, whole: Recording, parts: Sequence[Recording]
) -> Iterator[Graph]:
    """Fit each part of one recording alone, leaving the estimator as it is."""
    return model._fit_parts(whole, parts)


def part_fitter(
    model: BaseGraph, whole: Recording, parts: Sequence[Recording]
) -> PartFitter:
    """Return what fits any part of a recording that is no longer than ``parts``."""
    return model._part_fitter(whole, parts)


def graph_of(model: BaseGraph) -> Graph:
    """Return what a fitted estimator has found."""
    return model._graph()
