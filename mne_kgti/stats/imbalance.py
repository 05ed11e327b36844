"""Notice when cells differ in their amount of data, their timing or their noise."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
from mne.utils import warn

from .design import Contrast, Design
from .permutation import describe
from .sample import Sample, mean_present

# Ratios of unexplained variance: beyond the first, diffuse differences are doubted, and
# beyond the second, those of single edges too.
UNEVEN_NOISE, VERY_UNEVEN_NOISE = 1.25, 2.0
UNEVEN_AMOUNT = 1.1  # the ratio of samples from which amounts of data differ


def _column(
    cells: Mapping[str, Sample], contrast: Contrast, values: Iterable[np.ndarray]
) -> np.ndarray:
    """Turn a fact of each graph of each cell into a column with a row for each unit."""
    arrays = []
    for cell, own in zip(cells.values(), values, strict=True):
        last = np.ones([len(axis) for axis in cell.axes.values()])
        arrays.append(np.multiply.outer(cell.units(own), last))
    rows = contrast(arrays)
    return rows.reshape(len(rows), -1)[:, :1]


def _ratios(logs: np.ndarray, design: Design) -> np.ndarray:
    """Return by what factor each column of logarithms differs across the effect."""
    change = describe(logs, design).estimate * design.spread
    return np.exp(np.abs(np.nan_to_num(change)))


def _amount(
    cells: Mapping[str, Sample], contrast: Contrast, design: Design
) -> tuple[np.ndarray, float]:
    """Return the log of each unit's samples, and their ratio across the effect."""
    logs = (np.log(cell.n_samples) for cell in cells.values())
    column = _column(cells, contrast, logs)
    return column, float(_ratios(column, design)[0])


def allow_for_amount(
    cells: Mapping[str, Sample], contrast: Contrast, design: Design
) -> Design:
    """Adjust for the amount of data, on which strength alone depends."""
    amount, ratio = _amount(cells, contrast, design)
    if ratio < UNEVEN_AMOUNT:
        return design
    adjusted = design.adjust(
        amount, ["the amount of data"], centre=design.kind != "mean"
    )
    outcome = "The tests allow for that, at a cost in power"
    if not adjusted.is_testable():
        outcome = "No test can tell the two apart, so every p-value is 1"
    warn(
        f"The amounts of data differ by a factor of {ratio:.2g}, and strength depends "
        f"on the amount. {outcome}. Fit equal amounts (tmax, n_samples), or use "
        "KernelGraph with the default quantity.",
        module="mne_kgti",
    )
    return adjusted


def allow_for_timing(
    cells: Mapping[str, Sample], contrast: Contrast, design: Design
) -> Design:
    """Adjust for a correction of timing that differs with the amount of data.

    A short recording shows less of its amplifier's delays, so less is undone, and what
    stays passes for flow. With equal amounts it may be a true link that changes the
    correction, and adjusting would remove that link too.
    """
    spreads = [cell.timing for cell in cells.values()]
    if not np.ptp(np.concatenate(spreads)):
        return design
    column = _column(cells, contrast, spreads)
    change = describe(column, design)
    if not (change.low * change.high)[0] > 0 or np.allclose(column, 0):
        return design
    uneven = _amount(cells, contrast, design)[1] >= UNEVEN_AMOUNT
    outcome = "The tests allow for that, at a cost in power. Fit equal amounts of data"
    if not uneven:
        outcome = "Check the result with stats.describe_recordings() as covariates"
    warn(
        "The channels' timing was corrected by different amounts on the two sides of "
        f"the test, which can pass for a difference between graphs. {outcome}.",
        module="mne_kgti",
    )
    if not uneven:
        return design
    names = ["the correction of timing"]
    return design.adjust(column, names, centre=design.kind != "mean")


def by_noise(
    cells: Mapping[str, Sample], power: int, pooled: bool = False
) -> dict[str, Sample]:
    """Return the cells with each graph times a power of its unexplained variance.

    Noise on one signal weakens a link by up to the ratio of the unexplained variances
    (Spearman 1904, Am J Psychol 15:72). The typical graph stays as it is. With
    ``pooled``, the graphs of a cell share the geometric mean of their variances.
    """
    logs = [np.log(cell.unexplained)[:, None, None] for cell in cells.values()]
    usual = np.nanmean(np.concatenate(logs))
    logs = [mean_present(own, 0) for own in logs] if pooled else logs
    gains = (np.exp(power * np.nan_to_num(own - usual)) for own in logs)
    return {
        label: replace(cell, values={k: gain * v for k, v in cell.values.items()})
        for (label, cell), gain in zip(cells.items(), gains, strict=True)
    }


def noise_ratios(
    cells: Mapping[str, Sample], contrast: Contrast, design: Design
) -> np.ndarray:
    """Return by what factor the unexplained variance differs, in each band and time."""
    logs = contrast([cell.units(np.log(cell.unexplained)) for cell in cells.values()])
    ratios = _ratios(logs.reshape(len(logs), -1), design)
    if (ratio := ratios.max()) > VERY_UNEVEN_NOISE:
        warn(
            f"The unexplained variance differs by a factor of {ratio:.2g}. "
            f"If sensor noise is the cause, it distorts real links. Only differences "
            "that stand out from those of the other pairs count.",
            module="mne_kgti",
        )
    return ratios
