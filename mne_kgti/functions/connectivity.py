"""One graph for a recording, or one for each epoch."""

from collections.abc import Sequence
from typing import Any

from ..estimators.access import check_measures, fit_parts, graph_of, open_for
from ..estimators.base import BaseGraph
from ..estimators.containers import stack_epochs, to_connectivity
from ..progress import progress, shown_as
from .common import fresh_estimator


@shown_as("Fitting")
def kernel_connectivity(
    inst: Any,
    estimator: BaseGraph | None = None,
    *,
    measure: str | Sequence[str] = "edges",
    picks: Any = None,
    average: bool = True,
    tmin: float | None = None,
    tmax: float | None = None,
    sfreq: float | None = None,
    names: Sequence[str] | None = None,
    verbose: bool | str | int | None = None,
    **options: Any,
) -> Any:
    """Infer which channel drives which, linearly or not, given all the others.

    Parameters
    ----------
    inst : Raw | Epochs | BIDSPath | ndarray | list of ndarray
        The recording. Arrays are (channels, times) or (epochs, channels, times); a
        list or generator gives epochs of any lengths. It is not altered.
    estimator : KernelGraph | OnlineKernelGraph | None
        The method and its settings. None is ``KernelGraph()``. It is not altered.
    measure : str | list of str
        What the [source, target] matrix holds: ``"edges"`` (strength on a detected
        edge, else 0), ``"adjacency"`` (0 or 1) or ``"strength"`` (every pair). Except
        with the paper's presets, also ``"pvalue"`` (before correction), ``"floor"``
        (the strength that imperfect measurement could make) and ``"flow"`` (signed net
        direction). With :class:`KernelGraph`, also ``"nonlinearity"`` (share of the
        strength) and ``"delay"`` (seconds). A list gives a list, from one fit.
    picks : str | array-like | slice | None
        The channels, as in MNE. None takes all data channels. Bad and flat channels
        keep their place as zeros, and are named in ``attrs["bads"]``.
    average : bool
        True fits one graph to all the data; False fits each epoch alone.
    tmin, tmax : float | None
        The first and last time to use, in seconds.
    sfreq : float | None
        The sampling rate of an array, in hertz.
    names : list of str | None
        The channel names of an array.
    verbose : bool | str | int | None
        MNE's log level for this call.
    **options
        Any option of the estimator, such as ``fmin``, ``fmax``, ``freqs``,
        ``confounds``, ``keep`` or ``n_jobs``, in place of its own.

    Returns
    -------
    Connectivity | EpochConnectivity | list
        An ``EpochConnectivity`` with ``average=False``, and the spectral kind of
        either with ``freqs``, or when ``fmin`` and ``fmax`` give several bands.
    """
    model = fresh_estimator(estimator, **options)
    if average not in (True, False):
        raise ValueError(f"average must be True or False, got {average!r}.")
    measures = check_measures(model, measure)
    recording = open_for(
        model, inst, picks=picks, tmin=tmin, tmax=tmax, sfreq=sfreq, names=names
    )
    recording.require_graph()
    if average:
        graph = graph_of(model.fit(recording))
        results = [to_connectivity(graph, name, recording) for name in measures]
    else:
        parts = [recording.keep_epochs([epoch]) for epoch in recording.epochs]
        graphs = list(
            progress(fit_parts(model, recording, parts), "Epochs", len(parts))
        )
        results = [stack_epochs(graphs, name, recording) for name in measures]
    return results[0] if isinstance(measure, str) else results
