"""Windows of time against a baseline, across subjects or across trials."""

from collections.abc import Sequence
from typing import Any

import mne
import numpy as np

from ..estimators.base import BaseGraph
from ..estimators.progress import progress
from ..functions.common import fresh_estimator
from ..functions.windows import fit_windows, stack_windows
from ..recording.inputs import as_recording
from ..recording.parts import Windows, plan_windows, pool, trials
from ..recording.recording import Recording
from .blocks import in_blocks
from .cells import make_cells, with_covariates
from .comparison import Comparison
from .design import Design
from .sample import axes_of, is_result, mean_present
from .testing import run_tests

Baseline = tuple[float | None, float | None]


def _inside(times: np.ndarray, window: float, baseline: Baseline) -> np.ndarray:
    """Return the mask of the windows that lie within the baseline."""
    if not isinstance(baseline, tuple | list) or len(baseline) != 2:
        raise ValueError(
            f"baseline must be (start, stop) in seconds, got {baseline!r}."
        )
    start = -np.inf if baseline[0] is None else baseline[0]
    stop = np.inf if baseline[1] is None else baseline[1]
    # Windows start on whole samples, so one may overhang by a rounding.
    reach = 0.47 * window
    inside = (times - reach >= start) & (times + reach <= stop)
    if inside.all() or not inside.any():
        raise ValueError(
            f"baseline={baseline} must hold at least one whole window, and not all of "
            f"them. They are {window:g} s long, with centres from {times[0]:g} to "
            f"{times[-1]:g} s."
        )
    return inside


def _fit_blocks(
    model: BaseGraph, whole: Recording, windows: Windows, count: int, window: float
) -> list[Any]:
    """Return a time course for each of ``count`` blocks of trials."""
    blocks = pool(trials(whole, 1, 1), count)
    parts = [part for block in blocks for part in windows.cut(block)]
    graphs = list(progress(fit_windows(model, whole, parts), "Windows", len(parts)))
    times = windows.times(whole)
    courses = [graphs[i : i + len(times)] for i in range(0, len(parts), len(times))]
    return [stack_windows(c, "strength", times, window) for c in courses if any(c)]


@mne.verbose
def compare_baseline(
    inst: Any,
    estimator: BaseGraph | None = None,
    *,
    baseline: Baseline = (None, 0.0),
    window: float | None = None,
    step: float | None = None,
    n_blocks: int | None = None,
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
        The epochs of one subject, which are fitted in blocks of consecutive trials; or
        for each subject, what :func:`~mne_kgti.kernel_connectivity_windows` gave.
    estimator : KernelGraph | OnlineKernelGraph | None
        As for :func:`~mne_kgti.kernel_connectivity`.
    baseline : tuple of float | None
        Its start and end in seconds; None is the end of the data on that side. The
        windows that lie within it are averaged.
    window, step : float | None
        As for :func:`~mne_kgti.kernel_connectivity_windows`. Epochs need ``window``.
    n_blocks : int | None
        The number of blocks of trials. None takes up to 16, and fewer where they
        would be too short to fit.
    picks, tmin, tmax, sfreq, names
        As for :func:`~mne_kgti.kernel_connectivity`.
    quantity, threshold, n_permutations, rng, verbose
        As for :func:`compare_groups`.
    **options
        Any option of the estimator, in place of its own.

    Returns
    -------
    Comparison
        With a last axis of ``times``. Differences are each window less the baseline. A
        component joins neighbouring windows that share an edge.
    """
    items = [inst] if is_result(inst) else inst
    if isinstance(items, list | tuple) and any(map(is_result, items)):
        unused = (estimator, window, step, n_blocks, picks, tmin, tmax, sfreq, names)
        if options or any(value is not None for value in unused):
            raise ValueError("Results take no options of the fit, such as window.")
        if len(items) < 2 or "times" not in axes_of(items[0]):
            raise ValueError(
                "Pass one result of kernel_connectivity_windows() for each of several "
                "subjects. For one subject, pass the Epochs and window=."
            )
        results, window = items, float(items[0].attrs.get("window", 0))
    else:
        model = fresh_estimator(estimator, **options)
        whole = as_recording(
            inst, picks=picks, tmin=tmin, tmax=tmax, sfreq=sfreq, names=names
        )
        whole.require_graph()
        if window is None or len(whole.epochs) < 2:
            raise ValueError(
                "A test within one subject needs several epochs around an event, and "
                "window= in seconds."
            )
        windows, length = plan_windows(whole, window, step, tmin, tmax), window
        _inside(windows.times(whole), window, baseline)
        results = in_blocks(
            lambda count: _fit_blocks(model, whole, windows, count, length),
            n_blocks,
            len(whole.epochs),
        )
    cells = make_cells(dict(mean=results), quantity)
    inside = _inside(cells["mean"].axes["times"], window, baseline)
    n_units = len(cells["mean"])
    return run_tests(
        cells,
        lambda x: x[0] - mean_present(x[0][..., inside], -1)[..., None],
        with_covariates(Design.mean(n_units), None, (n_units,)),
        threshold=threshold,
        n_permutations=n_permutations,
        rng=rng,
    )
