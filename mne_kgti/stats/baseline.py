"""Windows of time against a baseline, across subjects or across trials."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..estimators.access import open_for
from ..estimators.base import BaseGraph
from ..formats.recordings import read_if_path
from ..functions.common import fresh_estimator
from ..functions.windows import fit_windows, stack_windows
from ..progress import progress, shown_as
from ..recording.cutting import Windows, plan_windows, trials
from ..recording.recording import Recording
from .blocks import needs_halves, replicate
from .cells import make_cells, with_covariates
from .comparison import Comparison
from .design import Design
from .inference import run_tests
from .sample import Sample, axes_of, is_result, mean_present

Baseline = tuple[float | None, float | None]


def _inside(
    times: np.ndarray, window: float, sfreq: float | None, baseline: Baseline
) -> np.ndarray:
    """Return the mask of the windows that lie within the baseline."""
    if not isinstance(baseline, tuple | list) or len(baseline) != 2:
        raise ValueError(
            f"baseline must be (start, stop) in seconds, got {baseline!r}."
        )
    start = -np.inf if baseline[0] is None else baseline[0]
    stop = np.inf if baseline[1] is None else baseline[1]
    # Windows start on whole samples, so one may overhang by a rounding.
    reach = window / 2 - 0.99 / (sfreq or np.inf)
    inside = (times - reach >= start) & (times + reach <= stop)
    if inside.all() or not inside.any():
        raise ValueError(
            f"baseline={baseline} must hold at least one whole window, and not all of "
            f"them. They are {window:g} s long, with centres from {times[0]:g} to "
            f"{times[-1]:g} s."
        )
    return inside


def _fit_trials(
    model: BaseGraph, whole: Recording, windows: Windows, window: float, quantity: str
) -> Sample:
    """Return the time courses of blocks of trials."""
    n_trials, times = len(whole.epochs), windows.times(whole)
    halves = needs_halves(n_trials, n_trials * windows.size)
    plan = replicate(trials(whole, 1, 1), halves)
    parts = [part for block in plan.parts for part in windows.cut(block)]
    try:
        graphs = list(progress(fit_windows(model, whole, parts), "Windows", len(parts)))
    except ValueError as error:
        raise ValueError(f"The test fits some of the trials alone. {error}") from error
    results = [
        stack_windows(graphs[i : i + len(times)], "strength", times, window)
        for i in range(0, len(parts), len(times))
    ]
    return replace(
        make_cells(dict(mean=results), quantity)["mean"], weights=plan.weights
    )


@shown_as("Testing")
def compare_baseline(
    inst: Any,
    estimator: BaseGraph | None = None,
    *,
    baseline: Baseline = (None, 0.0),
    window: float | None = None,
    step: float | None = None,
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
    """Test when each edge differs from a baseline, corrected over edges and times.

    Parameters
    ----------
    inst : Epochs | ndarray | list of TemporalConnectivity
        The epochs of one subject, whose blocks of consecutive trials are the units; or
        for each subject, what :func:`~mne_kgti.kernel_connectivity_windows` gave.
    estimator : KernelGraph | OnlineKernelGraph | None
        As for :func:`~mne_kgti.kernel_connectivity`.
    baseline : tuple of float | None
        Its start and end in seconds; None is the end of the data on that side. The
        windows that lie within it are averaged.
    window, step : float | None
        As for :func:`~mne_kgti.kernel_connectivity_windows`. Epochs need ``window``.
    picks, tmin, tmax, sfreq, names
        As for :func:`~mne_kgti.kernel_connectivity`.
    quantity, threshold, n_permutations, rng, verbose
        As for :func:`compare_groups`.
    **options
        Any option of the estimator, in place of its own.

    Returns
    -------
    Comparison
        With a last axis of ``times``. Differences are each window minus the baseline.
        A component joins neighbouring windows that share an edge.
    """
    items = [inst] if is_result(inst) else inst
    if isinstance(items, list | tuple) and any(map(is_result, items)):
        unused = (estimator, window, step, picks, tmin, tmax, sfreq, names)
        if options or any(value is not None for value in unused):
            raise ValueError("Results take no options of the fit, such as window.")
        if len(items) < 2 or "times" not in axes_of(items[0]):
            raise ValueError(
                "Pass one result of kernel_connectivity_windows() for each of several "
                "subjects. For one subject, pass the Epochs and window=."
            )
        sample = make_cells(dict(inst=items), quantity)["inst"]
        length, rate = items[0].attrs.get("window", 0), items[0].attrs.get("sfreq")
        inside = _inside(sample.axes["times"], length, rate, baseline)
    else:
        model = fresh_estimator(estimator, **options)
        inst = read_if_path(inst)
        whole = open_for(
            model, inst, picks=picks, tmin=tmin, tmax=tmax, sfreq=sfreq, names=names
        )
        whole.require_graph()
        if window is None or len(whole.epochs) < 2:
            raise ValueError(
                "A test within one subject needs several epochs around an event, and "
                "window= in seconds."
            )
        windows = plan_windows(whole, window, step, tmin, tmax)
        inside = _inside(windows.times(whole), window, whole.sfreq, baseline)
        sample = _fit_trials(model, whole, windows, window, quantity)
    return run_tests(
        dict(mean=sample),
        lambda x: x[0] - mean_present(x[0][..., inside], -1)[..., None],
        with_covariates(Design.mean(len(sample)), None, (len(sample),)),
        threshold=threshold,
        n_permutations=n_permutations,
        rng=rng,
    )
