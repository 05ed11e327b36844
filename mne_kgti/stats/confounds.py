"""What else differs between two groups of recordings, apart from their graphs."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import mannwhitneyu

from ..cohort import Cohort
from ..cohort.facts import recording_facts
from ..formats.recordings import read_if_path
from ..functions.connectivity import kernel_connectivity
from ..progress import progress, shown_as
from .sample import is_result


@shown_as("Describing")
def describe_recordings(
    recordings: Any, *, verbose: bool | str | int | None = None
) -> pd.DataFrame:
    """Measure what can pass for a difference between graphs, in each recording.

    Parameters
    ----------
    recordings : Cohort | list of Raw, Epochs or BIDSPath
        What :func:`~mne_kgti.run_cohort` gave, which has measured these already. Other
        recordings are fitted here, to learn what the cleaning finds in them.
    verbose : bool | str | int | None
        MNE's log level for this call.

    Returns
    -------
    pandas.DataFrame
        A row for each recording, ready for ``covariates=``. The columns are:

        - ``seconds`` of data that were fitted, and ``sfreq``;
        - ``lost``, the share of the samples that were left out;
        - ``bad_channels``, a count;
        - ``timing``, the spread of the channels' delays that were undone, in ms;
        - ``mains``, the line's height above its surroundings, in decibels;
        - ``above_45``, the power from 45 to 95 Hz without the mains, and the power in
          ``delta``, ``theta``, ``alpha``, ``beta`` and ``gamma`` (30 to 45 Hz). Each is
          a mean over channels, in decibels (for EEG, of 1 µV²/Hz).

        What lies above half the sampling rate is NaN.
    """
    if isinstance(recordings, Cohort):
        return recordings.facts.reset_index(drop=True)
    if not isinstance(recordings, list | tuple) or any(map(is_result, recordings)):
        raise TypeError(
            "Pass what run_cohort() gave, or a list of the recordings themselves. A "
            "result alone does not hold its recording's spectrum."
        )
    rows = []
    for inst in map(read_if_path, progress(recordings, "Recordings")):
        rows.append(recording_facts(inst, [kernel_connectivity(inst, verbose="error")]))
    return pd.DataFrame(rows)


@shown_as("Describing")
def compare_recordings(
    a: Any, b: Any, *, verbose: bool | str | int | None = None
) -> pd.DataFrame:
    """Test what else differs between two groups: amount, noise, timing, band power.

    A difference between graphs may come from any of these, rather than from coupling.

    Parameters
    ----------
    a, b : Cohort | list | DataFrame
        What :func:`describe_recordings` takes, or what it gives, with one recording
        for each subject.
    verbose : bool | str | int | None
        MNE's log level for this call.

    Returns
    -------
    pandas.DataFrame
        A row for each column of :func:`describe_recordings`. ``a`` and ``b`` are the
        medians. ``auc`` is the chance that a recording of ``a`` has the higher value,
        so that 0.5 is no difference. ``pvalue`` is Mann and Whitney's, with
        Bonferroni's correction over the rows that vary. Both are NaN for what one
        group cannot measure.
    """
    first, second = (
        group if isinstance(group, pd.DataFrame) else describe_recordings(group)
        for group in (a, b)
    )
    if first.empty or second.empty:
        raise ValueError("a and b each need at least one recording.")
    table = pd.DataFrame(dict(a=first.median(), b=second.median(), auc=0.5))
    table["pvalue"] = np.nan
    for fact in table.index:
        x, y = first[fact].dropna(), second[fact].dropna()
        if len(x) and len(y) and pd.concat([x, y]).nunique() > 1:
            above, pvalue = mannwhitneyu(x, y)
            table.loc[fact, ["auc", "pvalue"]] = above / (len(x) * len(y)), pvalue
    pvalue = table["pvalue"] * table["pvalue"].count()
    table["pvalue"] = pvalue.fillna(1.0).clip(upper=1.0)
    table.loc[table[["a", "b"]].isna().any(axis=1), ["auc", "pvalue"]] = np.nan
    return table.rename_axis("fact")
