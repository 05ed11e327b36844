"""From the user's lists of results to the cells and the design of a study."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from mne.utils import warn

from ..estimators.containers import stored
from .design import Design, covariate_columns
from .sample import Sample, as_results, count_graphs, gather, holds

TESTED = ("strength", "asymmetry")


def choose_quantities(results: Sequence[Any], quantity: str) -> list[str]:
    """Return the keys that an edge must pass on."""
    if quantity not in ("auto", "both", *TESTED):
        raise ValueError(
            'quantity must be "auto", "both", "strength" or "asymmetry", got '
            f"{quantity!r}."
        )
    if quantity == "auto":
        has_asymmetry = any(holds(con, "asymmetry") for con in results)
        if not has_asymmetry and any("asymmetry" in con.attrs for con in results):
            warn(
                "append() and combine() lose the asymmetry, so the test is of strength "
                "alone, which mixing can fake. Fit all the epochs in one call instead.",
                module="mne_kgti",
            )
        quantity = "both" if has_asymmetry else "strength"
    keys = list(TESTED) if quantity == "both" else [quantity]
    for key in keys:
        for con in results:
            if not holds(con, key):
                raise ValueError(
                    f"The test needs the unthresholded {key}, which a result of "
                    f"{con.method} that holds {con.attrs.get('measure')!r} lacks. Fit "
                    "every recording with one estimator of this package, and with "
                    'measure="strength" if it is fitted epoch by epoch. Only '
                    "KernelGraph gives the asymmetry."
                )
    return keys


def _warn_of_settings(results: Sequence[Any]) -> None:
    settings = [stored(con, "settings") for con in results]
    for own, con in zip(settings, results, strict=True):
        own["sfreq"] = con.attrs.get("sfreq")
        # These change no unthresholded value.
        own.update(n_jobs=None, alpha=None, threshold=None)
    differing = [
        key
        for key in settings[0]
        if any(s.get(key) != settings[0][key] for s in settings)
    ]
    if differing:
        warn(
            f"The results differ in {', '.join(differing)}, which can pass for a "
            "difference between graphs. Fit every recording alike.",
            module="mne_kgti",
        )


def make_cells(lists: Mapping[str, Any], quantity: str) -> dict[str, Sample]:
    """Line up several lists of results over the same channels."""
    groups = {label: as_results(items, label) for label, items in lists.items()}
    for label, group in groups.items():
        if len(group) > 1 and count_graphs(group) > len(group):
            raise ValueError(
                f"{label} holds several results with a graph for each epoch, and the "
                "epochs of one subject are not independent subjects. Give one graph "
                "for each subject: fit with average=True, or use stats.average()."
            )
    results = [con for group in groups.values() for con in group]
    sample = gather(results, choose_quantities(results, quantity))
    _warn_of_settings(results)
    cells, start = {}, 0
    for label, group in groups.items():
        stop = start + count_graphs(group)
        cells[label], start = sample.take(slice(start, stop)), stop
    return cells


def require_pairs(cells: Mapping[str, Sample], first: str, second: str) -> int:
    """Return the number of pairs in two cells that must match one to one."""
    if len(cells[first]) != len(cells[second]):
        raise ValueError(
            f"Paired results must match one to one, in the same order, but {first} "
            f"has {len(cells[first])} and {second} has {len(cells[second])}."
        )
    return len(cells[first])


def with_covariates(
    design: Design, covariates: Any, sizes: tuple[int, ...], *, paired: bool = False
) -> Design:
    """Adjust a design for covariates, and refuse one that cannot be tested."""
    n_units = len(design.effect)
    if not design.is_testable():
        raise ValueError(
            f"Too few results to test: got {' and '.join(map(str, sizes))}. Each group "
            "needs at least two, and a score three that are not all equal."
        )
    if covariates is None:
        return design
    columns, names = covariate_columns(covariates, sizes)
    if paired and len(columns) == 2 * n_units:
        # What changes within a pair is adjusted to no change, not to the mean change.
        design = design.adjust(
            columns[:n_units] - columns[n_units:], names, centre=False
        )
    elif len(columns) == n_units:
        design = design.adjust(columns, names)
    else:
        raise ValueError(
            f"covariates has {len(columns)} rows, but needs {n_units}: one for each "
            "subject, in the order of the results, with the first group first."
        )
    if not design.is_testable() or not np.isfinite(design.nuisance).all():
        raise ValueError(
            "The covariates leave nothing to test: they determine the group, condition "
            f"or score, or their {columns.shape[1]} columns are too many for {n_units} "
            "subjects. Leave out labels and identifiers; text is read as categories."
        )
    return design
