"""Rank the nodes of one recording by what they send and receive."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import compress
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from .. import __version__
from ..core.leads.nodes import FEWEST_BLOCKS, node_leads
from ..core.leads.whitening import white_features
from ..core.prepare.glitches import bridge
from ..core.resources import blas_threads
from ..estimators.access import open_for
from ..estimators.batch import KernelGraph
from ..estimators.channels import assign_roles
from ..estimators.options import check_options
from ..estimators.preparation import prepare
from ..estimators.rate import choose_rate
from ..estimators.steps import log_steps, record
from ..formats.recordings import read_if_path
from ..progress import progress, shown_as
from ..recording.conditions import Trials, split_conditions
from ..recording.cutting import keep_clean, plan_windows
from ..recording.recording import Recording
from ..recording.spans import scan
from .sample import epochs_by, is_result

LEADS = ("sent", "received", "score")
PVALUES = tuple(f"{name}_pvalue" for name in LEADS)
ACTIVITY = ("line_length", "variance")
# Epochs of this many reaches (5 s) are events of their own, such as seizures, which
# need not share their links, so their leads are added. Shorter ones are pooled first.
_LONG_EPOCH = 100


class _TooLittleError(ValueError):
    """A part holds too little to be ranked."""


class _Ranker:
    """A recording that is cleaned once, and whose parts are then ranked alone."""

    def __init__(
        self, whole: Recording, model: KernelGraph, n_draws: int, rng: Any
    ) -> None:
        self.n_draws, self.rng = n_draws, np.random.default_rng(rng)
        options = check_options(model.get_params(), whole.sfreq)
        self.n_threads = options.n_threads
        self.channels = assign_roles(whole, 0, False, None)
        self.rate = choose_rate(whole, self.channels, options)
        data = prepare(whole, self.channels, self.rate, model.keep)
        log_steps(data.steps)
        # Whitening runs across glitches: the scraps between them are too short for it.
        bridge(data.x, ~data.valid, copy=False)
        self.valid, self.data = (
            data.valid,
            replace(data, valid=np.ones_like(data.valid)),
        )

    def _segments(self, part: Recording) -> np.ndarray:
        """Return the segments that are longer than the reach."""
        segments = self.data.segments(part)
        return segments[np.diff(segments).ravel() > self.rate.n_lags]

    def _stretches(self, parts: Sequence[Recording]) -> list[list[np.ndarray]]:
        """Return the segments of each stretch that is judged alone, in each part."""
        reach = float(self.rate.n_lags / self.rate.ratio)
        groups: Iterable[Sequence[Recording]] = [parts]
        if parts[0].n_samples >= _LONG_EPOCH * reach * len(parts[0].epochs):
            epochs = ([part.keep_epochs([i]) for i in part.epochs] for part in parts)
            groups = zip(*epochs, strict=False)
        found = [list(map(self._segments, group)) for group in groups]
        reaches = [
            min(np.diff(s).sum() for s in own) / self.rate.n_lags for own in found
        ]
        if max(reaches) < FEWEST_BLOCKS:
            raise _TooLittleError(
                f"Too few samples to rank nodes: it takes {FEWEST_BLOCKS * reach:.0f}, "
                f"in clean stretches of over {reach:.0f}, and these stretches hold "
                f"{max(reaches) * reach:.0f}. Use more data, or shorten the reach with "
                "max_delay or n_lags."
            )
        return list(compress(found, np.array(reaches) >= FEWEST_BLOCKS))

    def rank(self, part: Recording, baseline: Recording | None) -> np.ndarray:
        """Return the table's numbers, as (columns, channels)."""
        parts, n_lags = [part], self.rate.n_lags
        if baseline is not None:  # a lead grows with the amount of data
            size = min(part.n_samples, baseline.n_samples)
            parts = [keep_clean(own, 0, size) for own in (part, baseline)]
        good = np.all([scan(own).good for own in parts], axis=0)[self.channels.used]
        if good.sum() < 2 or not parts[0].spans:
            raise _TooLittleError("Fewer than two channels vary in these data.")
        features = (
            [white_features(self.data.x, s, self.valid, n_lags)[good] for s in own]
            for own in progress(self._stretches(parts), "Stretches")
        )
        with blas_threads(1):
            leads = node_leads(
                features, n_lags, self.n_draws, self.rng, self.n_threads, progress
            )
        activity = _activity(parts[0]) - sum(map(_activity, parts[1:]))
        nodes = self.channels.used[good]
        numbers = np.full((8, len(part.names)), np.nan)
        numbers[:, nodes] = np.vstack([*leads, activity[:, nodes]])
        return numbers


def _activity(part: Recording) -> np.ndarray:
    """Return each channel's mean step between samples, and its variance."""
    sums, counts = np.zeros((2, len(part.names))), np.zeros((2, 1))
    for _, blocks in part.walk("Activity"):
        for block in blocks:
            sums[0] += np.abs(np.diff(block)).sum(axis=1)
            sums[1] += block.var(axis=1) * block.shape[1]
            counts[:, 0] += block.shape[1] - 1, block.shape[1]
    return sums / counts


def _cells(
    inst: Any, whole: Recording, conditions: Any, baseline: Any, by: str | None
) -> Iterator[tuple[dict[str, Any], Recording, Recording | None]]:
    """Yield the labels of each ranking, its part, and its baseline."""
    parts: Mapping[Any, Recording] = {None: whole}
    if conditions is not None:
        parts = split_conditions(
            inst, whole, None if conditions is True else conditions
        )
    before = None
    if baseline is not None:
        before = split_conditions(inst, whole, dict(baseline=baseline))["baseline"]
        if conditions is None or any(p.spans == before.spans for p in parts.values()):
            raise ValueError(
                "baseline is what other conditions are compared with. Name them, as in "
                'conditions="ictal", baseline="preictal".'
            )
    groups = {None: whole.epochs} if by is None else epochs_by(Trials.of(whole), by)
    for value, epochs in groups.items():
        for label, part in parts.items():
            labels = {by: value} if by else {}
            if label is not None:
                labels["condition"] = label
            if (own := part.keep_epochs(epochs)).spans:
                yield labels, own, before and before.keep_epochs(epochs)


@shown_as("Ranking")
def rank_nodes(
    inst: Any,
    *,
    conditions: Any = None,
    baseline: Any = None,
    by: str | None = None,
    window: float | None = None,
    step: float | None = None,
    picks: Any = None,
    tmin: float | None = None,
    tmax: float | None = None,
    sfreq: float | None = None,
    names: Sequence[str] | None = None,
    max_delay: float | None = None,
    n_lags: int | None = None,
    keep: str | Sequence[str] | None = None,
    n_permutations: int = 500,
    rng: int | np.random.Generator | None = None,
    n_jobs: int | None = None,
    verbose: bool | str | int | None = None,
) -> pd.DataFrame:
    """Find the nodes that run ahead of the others, and those that follow.

    The evidence of all of a node's pairs is pooled, so that a few seconds can show a
    sender none of whose edges passes alone. A pair counts whether its link is direct or
    not. Mixing at lag 0, amplitude and spikes have no effect on the chance level.
    Epochs of five seconds or more are each judged alone, and their leads added.

    Parameters
    ----------
    inst : Raw | Epochs | BIDSPath | ndarray | list of ndarray
        The recording. It is not altered.
    conditions : str | list of str | dict | True | None
        Rank each of these alone, as for
        :func:`~mne_kgti.kernel_connectivity_conditions`. True takes all of them.
    baseline : str | list | None
        A condition to subtract, such as ``"preictal"``. The longer of the two is cut
        to the length of the other. A node is then significant if it is so in its
        condition, and also above the baseline.
    by : str | None
        A column of the metadata, such as ``"seizure"``, to rank each value alone.
    window, step : float | None
        Rank each window alone, as for :func:`~mne_kgti.kernel_connectivity_windows`.
    picks, tmin, tmax, sfreq, names
        As for :func:`~mne_kgti.kernel_connectivity`.
    max_delay, n_lags, keep
        As for :class:`~mne_kgti.KernelGraph`.
    n_permutations : int
        The number of rearrangements. The smallest p-value is one divided by this.
    rng : int | numpy.random.Generator | None
        The seed of the rearrangements. Only the p-values depend on it.
    n_jobs : int | None
        The threads to use; None takes all cores.
    verbose : bool | str | int | None
        MNE's log level for this call.

    Returns
    -------
    pandas.DataFrame
        A row for each ``node``, in the order of the channels, and for each value of
        ``by``, ``condition`` and ``time`` (a window's centre). ``sent`` and
        ``received`` are 0 by chance, give or take about 1, and ``score`` is their sum.
        ``sent_pvalue``, ``received_pvalue`` and ``score_pvalue`` are corrected over the
        nodes and these three together, but not over conditions or windows.
        ``line_length`` (the mean step between samples) and ``variance`` are in the
        data's units. Bad channels and lost windows hold NaN. ``attrs`` records the
        settings and the cleaning.
    """
    if is_result(inst):
        raise TypeError(
            "rank_nodes tests the samples themselves, so pass the recording. For the "
            "degrees of a fitted graph, see mne_kgti.metrics.degree."
        )
    if not isinstance(n_permutations, Integral) or n_permutations < 20:
        raise ValueError(
            f"n_permutations must be a whole number from 20 up, got {n_permutations!r}."
        )
    if window is None and step is not None:
        raise ValueError("step is the time between windows. Give window as well.")
    if window is not None and baseline is not None:
        raise ValueError("Windows are each tested against chance. Drop baseline.")
    model = KernelGraph(max_delay=max_delay, n_lags=n_lags, keep=keep, n_jobs=n_jobs)
    inst = read_if_path(inst)
    whole = open_for(
        model, inst, picks=picks, tmin=tmin, tmax=tmax, sfreq=sfreq, names=names
    )
    whole.require_graph()
    cells = list(_cells(inst, whole, conditions, baseline, by))
    least = 0
    if window is not None:
        windows = plan_windows(whole, window, step, tmin, tmax)
        least = windows.size // 2
        cells = [
            (labels | dict(time=time), piece, None)
            for labels, part, _ in cells
            for time, piece in zip(windows.times(whole), windows.cut(part), strict=True)
        ]
    ranker = _Ranker(whole, model, n_permutations, rng)
    numbers = np.full((len(cells), 8, len(whole.names)), np.nan)
    reason = _TooLittleError("Every window is lost to bad data. Check the annotations.")
    for i, (_, part, before) in enumerate(progress(cells, "Rankings")):
        try:
            if part.n_samples >= least:
                numbers[i] = ranker.rank(part, before)
        except _TooLittleError as error:
            reason = error
    if np.isnan(numbers).all():
        raise reason
    rows = [labels | dict(node=name) for labels, *_ in cells for name in whole.names]
    table = pd.DataFrame(rows)
    table[[*LEADS, *PVALUES, *ACTIVITY]] = numbers.transpose(0, 2, 1).reshape(-1, 8)
    table.attrs = dict(
        version=__version__,
        n_lags=ranker.rate.n_lags,
        working_sfreq=ranker.rate.sfreq,
        n_permutations=n_permutations,
        window=window,
        baseline=None if baseline is None else str(baseline),
    ) | record(ranker.data.steps)
    return table
