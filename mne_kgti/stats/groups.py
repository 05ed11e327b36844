"""Tests across subjects: two groups, group × condition, and a score."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..progress import shown_as
from .cells import make_cells, require_pairs, with_covariates
from .comparison import Comparison
from .design import Design
from .inference import run_tests
from .sample import Sample


def compare_two(
    cells: Mapping[str, Sample], *, paired: bool, covariates: Any = None, **options: Any
) -> Comparison:
    """Test the first of two cells against the second."""
    sizes = tuple(map(len, cells.values()))
    if paired:
        design = Design.mean(require_pairs(cells, *cells))
    else:
        design = Design.groups(*sizes)
    design = with_covariates(design, covariates, sizes, paired=paired)
    contrast = (lambda x: x[0] - x[1]) if paired else np.concatenate
    return run_tests(cells, contrast, design, **options)


@shown_as("Testing")
def compare_groups(
    a: Any,
    b: Any,
    *,
    paired: bool = False,
    covariates: Any = None,
    quantity: str = "auto",
    threshold: float | None = None,
    n_permutations: int = 2000,
    rng: int | np.random.Generator | None = None,
    verbose: bool | str | int | None = None,
) -> Comparison:
    """Test where the graphs of two groups differ, without thresholding them.

    Parameters
    ----------
    a, b : list of Connectivity
        One result for each subject, of any measure. Channels are matched by name. A
        subject whose channel is bad or absent is left out of that channel's tests
        only. Results with bands or times are corrected over those too.
    paired : bool
        True if ``a[i]`` and ``b[i]`` are of the same subject.
    covariates : DataFrame | dict | array-like | None
        What to adjust for, such as age: one row for each result, ``a`` first. Text is
        read as categories. With ``paired=True`` it may have one row for each pair.
    quantity : "auto" | "both" | "strength" | "asymmetry"
        What is tested. With ``"both"`` an edge must differ, the same way, in strength
        and in its time-reversed asymmetry, which mixing and sensor noise cannot
        fake. ``"strength"`` also sees equal changes in both directions, but can be
        faked. ``"auto"`` is ``"both"`` where the results carry the asymmetry.
    threshold : float | None
        What a pair must exceed to count as an edge in ``table``; nothing else depends
        on it. None chooses one from all the subjects together.
    n_permutations : int
        The number of random permutations. If there are fewer, all are used.
    rng : int | numpy.random.Generator | None
        The seed of the permutations.
    verbose : bool | str | int | None
        MNE's log level for this call.

    Returns
    -------
    Comparison
        Differences are ``a`` minus ``b``.
    """
    return compare_two(
        make_cells(dict(a=a, b=b), quantity),
        paired=paired,
        covariates=covariates,
        threshold=threshold,
        n_permutations=n_permutations,
        rng=rng,
    )


def _by_condition(
    groups: Mapping[str, Any], conditions: Sequence[str] | None
) -> dict[str, list[Any]]:
    """Return a list of results for each group and condition."""
    subjects = {label: list(group) for label, group in groups.items()}
    everyone = [subject for group in subjects.values() for subject in group]
    if not everyone or not all(isinstance(s, Mapping) for s in everyone):
        raise TypeError(
            "a and b must be lists with one dict of results for each subject, as "
            "kernel_connectivity_conditions() gives."
        )
    conditions = list(everyone[0] if conditions is None else conditions)
    if len(set(conditions)) != 2 or len(conditions) != 2:
        raise ValueError(
            f"Pass conditions=(first, second), two of {list(everyone[0])}."
        )
    for label, group in subjects.items():
        for i, subject in enumerate(group):
            if absent := [name for name in conditions if name not in subject]:
                raise ValueError(
                    f"{label}[{i}] has no condition {absent[0]!r}, only "
                    f"{list(subject)}. Leave that subject out."
                )
    return {
        f"{label}/{name}": [subject[name] for subject in group]
        for label, group in subjects.items()
        for name in conditions
    }


@shown_as("Testing")
def compare_interaction(
    a: Sequence[Mapping[str, Any]],
    b: Sequence[Mapping[str, Any]],
    *,
    conditions: Sequence[str] | None = None,
    covariates: Any = None,
    quantity: str = "auto",
    threshold: float | None = None,
    n_permutations: int = 2000,
    rng: int | np.random.Generator | None = None,
    verbose: bool | str | int | None = None,
) -> Comparison:
    """Test whether the change between two conditions differs between two groups.

    Parameters
    ----------
    a, b : list of dict
        For each subject, what :func:`~mne_kgti.kernel_connectivity_conditions` gave.
    conditions : tuple of str | None
        The two conditions. It may be None if the subjects have only two.
    covariates : DataFrame | dict | array-like | None
        What to adjust for: one row for each subject, ``a`` first.
    quantity, threshold, n_permutations, rng, verbose
        As for :func:`compare_groups`.

    Returns
    -------
    Comparison
        Differences are the first condition minus the second in ``a``, minus the same
        change in ``b``.
    """
    cells = make_cells(_by_condition(dict(a=a, b=b), conditions), quantity)
    labels = list(cells)
    sizes = require_pairs(cells, *labels[:2]), require_pairs(cells, *labels[2:])
    return run_tests(
        cells,
        lambda x: np.concatenate([x[0] - x[1], x[2] - x[3]]),
        with_covariates(Design.groups(*sizes), covariates, sizes),
        threshold=threshold,
        n_permutations=n_permutations,
        rng=rng,
    )


@shown_as("Testing")
def correlate_score(
    results: Any,
    score: Any,
    *,
    covariates: Any = None,
    quantity: str = "auto",
    threshold: float | None = None,
    n_permutations: int = 2000,
    rng: int | np.random.Generator | None = None,
    verbose: bool | str | int | None = None,
) -> Comparison:
    """Test which edges change with a score, such as symptom severity.

    Parameters
    ----------
    results : list of Connectivity
        One result for each subject.
    score : array-like, shape (n_subjects,)
        One number for each subject, in the same order.
    covariates : DataFrame | dict | array-like | None
        What to adjust for: one row for each subject.
    quantity, threshold, n_permutations, rng, verbose
        As for :func:`compare_groups`.

    Returns
    -------
    Comparison
        ``difference`` is the slope for one unit of the score, and ``effect_size`` the
        (partial) correlation.
    """
    cells = make_cells(dict(results=results), quantity)
    n_units = len(cells["results"])
    values = np.asarray(score)
    if values.shape != (n_units,) or values.dtype.kind not in "biuf":
        raise ValueError(
            f"score must hold one number for each of the {n_units} results, got "
            f"{values.dtype} of shape {values.shape}."
        )
    if not np.isfinite(values).all():
        raise ValueError(
            f"score is missing for results[{np.argmin(np.isfinite(values))}]. Leave "
            "out the subjects that have none."
        )
    return run_tests(
        cells,
        np.concatenate,
        with_covariates(Design.score(values.astype(float)), covariates, (n_units,)),
        threshold=threshold,
        n_permutations=n_permutations,
        rng=rng,
    )
