"""The edges that a group has at all."""

from typing import Any

import numpy as np

from ..progress import shown_as
from .cells import make_cells, with_covariates
from .comparison import Comparison
from .design import Design
from .inference import run_tests


@shown_as("Testing")
def compare_chance(
    results: Any,
    *,
    quantity: str = "auto",
    threshold: float | None = None,
    n_permutations: int = 2000,
    rng: int | np.random.Generator | None = None,
    verbose: bool | str | int | None = None,
) -> Comparison:
    """Test which edges a group shares, even if no single subject shows them.

    An edge's strength must exceed what chance and imperfect measurement give, and its
    source must lead its target, across the subjects. Of a link that runs both ways,
    that finds the stronger direction.

    Parameters
    ----------
    results : list of Connectivity
        One result of :class:`~mne_kgti.KernelGraph` for each subject, of any measure.
        Reaching p ≤ 0.05 takes six subjects. Results with frequencies or times are
        corrected over those too.
    quantity : "auto" | "both" | "strength" | "asymmetry"
        What is tested. ``"strength"`` also sees links that are equal both ways, but
        mixing can fake it. ``"asymmetry"`` tests the net flow between each pair,
        whether it is direct or passes through other nodes.
    threshold, n_permutations, rng, verbose
        As for :func:`compare_groups`.

    Returns
    -------
    Comparison
        ``difference`` is the group's mean. ``nodes`` tests which nodes send or
        receive on balance. ``table`` gives the density, without a test.
    """
    cells = make_cells(dict(results=results), quantity)
    if np.isnan(cells["results"].noise).any():
        raise ValueError(
            "Only KernelGraph, since version 0.2, gives a strength whose chance level "
            "is known. Refit with it, or count the subjects that have each edge with "
            "stats.consensus()."
        )
    n_units = len(cells["results"])
    return run_tests(
        cells,
        np.concatenate,
        with_covariates(Design.mean(n_units), None, (n_units,)),
        threshold=threshold,
        n_permutations=n_permutations,
        rng=rng,
        against_chance=True,
    )
