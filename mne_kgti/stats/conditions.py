"""Two conditions of one recording, whose trials or seizures are the units."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..estimators.access import fit_parts, open_for
from ..estimators.base import BaseGraph
from ..estimators.containers import to_connectivity
from ..formats.recordings import read_if_path
from ..functions.common import fresh_estimator
from ..progress import progress, shown_as
from ..recording.conditions import Trials, split_conditions
from ..recording.cutting import trials
from ..recording.recording import Recording
from .blocks import FEWEST_BLOCKS, N_BLOCKS, Replicates, needs_halves, replicate
from .cells import make_cells
from .comparison import Comparison
from .groups import compare_two
from .sample import Sample, epochs_by, is_result, trials_of


def _disjoint(first: Sequence[Any], second: Sequence[Any]) -> None:
    if not first or not second or set(first) & set(second):
        raise ValueError(
            "Each condition must select some data, and none that the other selects."
        )


def _pairs(
    about: Trials, column: str, chosen: Mapping[str, Sequence[int]]
) -> dict[str, list[list[int]]]:
    """Return each condition's epochs for each value of ``column`` that both have."""
    groups = [
        [sorted(set(epochs) & set(own)) for own in chosen.values()]
        for epochs in epochs_by(about, column).values()
    ]
    if not (whole := [group for group in groups if all(group)]):
        raise ValueError(f"No value of {column!r} occurs in both conditions.")
    return {label: [group[i] for group in whole] for i, label in enumerate(chosen)}


def _plan(
    whole: Recording, parts: Mapping[str, Recording], pair_by: str | None
) -> dict[str, Replicates]:
    """Choose what to fit of each condition."""
    first, second = parts.values()
    if whole.continuous:
        shared = first.keep_samples([span[1:] for span in second.spans]).spans
        _disjoint([*first.spans, *shared], [*second.spans, *shared])
    else:
        _disjoint(first.epochs, second.epochs)
    if pair_by is not None:
        chosen = {label: part.epochs for label, part in parts.items()}
        return {
            label: Replicates(list(map(whole.keep_epochs, own)), None)
            for label, own in _pairs(Trials.of(whole), pair_by, chosen).items()
        }
    least = min(first.n_samples, second.n_samples)
    scales = {label: part.n_samples / least for label, part in parts.items()}
    fewest = FEWEST_BLOCKS if whole.continuous else 2
    units = {
        label: trials(part, fewest, round(N_BLOCKS * scales[label]))
        for label, part in parts.items()
    }
    halves = needs_halves(min(map(len, units.values())), least)
    return {k: replicate(own, halves, scales[k]) for k, own in units.items()}


def _fit_cells(
    model: BaseGraph, whole: Recording, plans: Mapping[str, Replicates], quantity: str
) -> dict[str, Sample]:
    parts = [part for plan in plans.values() for part in plan.parts]
    graphs = iter(progress(fit_parts(model, whole, parts), "Blocks", len(parts)))
    fits = {}
    for label, plan in plans.items():
        try:
            fits[label] = [
                to_connectivity(next(graphs), "strength") for _ in plan.parts
            ]
        except ValueError as error:
            raise ValueError(
                f"The test fits parts of {label!r} alone, and one failed: {error}"
            ) from error
    cells = make_cells(fits, quantity)
    return {k: replace(cell, weights=plans[k].weights) for k, cell in cells.items()}


@shown_as("Testing")
def compare_conditions(
    inst: Any,
    a: Any,
    b: Any,
    estimator: BaseGraph | None = None,
    *,
    pair_by: str | None = None,
    picks: Any = None,
    tmin: float | None = None,
    tmax: float | None = None,
    sfreq: float | None = None,
    names: Sequence[str] | None = None,
    quantity: str = "auto",
    threshold: float | None = None,
    n_permutations: int = 2000,
    rng: int | np.random.Generator | None = None,
    verbose: bool | str | int | None = None,
    **options: Any,
) -> Comparison:
    """Test where the graphs of two conditions differ within one subject.

    Consecutive trials of a condition are pooled into blocks, which are compared as
    subjects are by :func:`compare_groups`. Long blocks are fitted alone. Short ones are
    judged from 30 fits, each to half of the blocks.

    Parameters
    ----------
    inst : Raw | Epochs | BIDSPath | ndarray | EpochConnectivity
        The recording, or a result with a graph for each epoch.
    a, b : str | list
        The conditions, as for :func:`~mne_kgti.kernel_connectivity_conditions`.
    estimator : KernelGraph | OnlineKernelGraph | None
        As for :func:`~mne_kgti.kernel_connectivity`.
    pair_by : str | None
        A column of the metadata, such as ``"seizure"``, for a paired test. The epochs
        that share a value are one block of each condition.
    picks, tmin, tmax, sfreq, names
        As for :func:`~mne_kgti.kernel_connectivity`.
    quantity, threshold, n_permutations, rng, verbose
        As for :func:`compare_groups`.
    **options
        Any option of the estimator, in place of its own.

    Returns
    -------
    Comparison
        Differences are ``a`` less ``b``. It speaks of this subject only.
    """
    named = isinstance(a, str) and isinstance(b, str) and a != b
    selections = {a: a, b: b} if named else dict(a=a, b=b)
    if not is_result(inst):
        model = fresh_estimator(estimator, **options)
        inst = read_if_path(inst)
        whole = open_for(
            model, inst, picks=picks, tmin=tmin, tmax=tmax, sfreq=sfreq, names=names
        )
        whole.require_graph()
        parts = split_conditions(inst, whole, selections)
        cells = _fit_cells(model, whole, _plan(whole, parts, pair_by), quantity)
    else:
        unused = (estimator, picks, tmin, tmax, sfreq, names)
        if not inst.is_epoched or options or any(v is not None for v in unused):
            raise ValueError(
                "A result must have a graph for each epoch, and takes no options of "
                "the fit. Pass the recording itself."
            )
        about, sample = trials_of(inst), make_cells(dict(inst=inst), quantity)["inst"]
        chosen = {label: about.select(s) for label, s in selections.items()}
        _disjoint(*chosen.values())
        if pair_by is None:
            cells = {label: sample.take(epochs) for label, epochs in chosen.items()}
        else:
            pairs = _pairs(about, pair_by, chosen)
            cells = {label: sample.pool(own) for label, own in pairs.items()}
    return compare_two(
        cells,
        paired=pair_by is not None,
        threshold=threshold,
        n_permutations=n_permutations,
        rng=rng,
    )
