"""Argument handling that the functions share."""

from typing import Any

from sklearn.base import clone

from ..estimators.base import BaseGraph
from ..estimators.batch import KernelGraph
from ..estimators.sources import SourceGraph


def fresh_estimator(estimator: BaseGraph | None, **options: Any) -> BaseGraph:
    """Return an unfitted copy of ``estimator``, with the ``options`` that are set.

    With ``forward`` among them, a ``KernelGraph`` is fitted in source space.
    """
    if estimator is None:
        estimator = KernelGraph()
    if not isinstance(estimator, BaseGraph):
        raise TypeError(
            "estimator must be KernelGraph(...), OnlineKernelGraph(...) or None, got "
            f"{estimator!r}."
        )
    given = {key: value for key, value in options.items() if value is not None}
    if "forward" in given and type(estimator) is KernelGraph:
        estimator = SourceGraph(forward=given["forward"], **estimator.get_params())
    if unknown := given.keys() - estimator.get_params().keys():
        raise TypeError(
            f"{type(estimator).__name__} has no option {', '.join(sorted(unknown))}. "
            f"Its options are {', '.join(estimator.get_params())}."
        )
    return clone(estimator).set_params(**given)
