"""A graph between places in the brain, from sensors and a forward model."""

from collections.abc import Mapping, Sequence
from typing import Any

import mne

from ..estimators.batch import KernelGraph
from ..recording.head import check_forward
from .conditions import kernel_connectivity_conditions
from .connectivity import kernel_connectivity


@mne.verbose
def kernel_connectivity_sources(
    inst: Any,
    forward: mne.Forward,
    labels: Sequence[Any] | Mapping[str, Any] | None = None,
    *,
    noise_cov: mne.Covariance | None = None,
    estimator: KernelGraph | None = None,
    measure: str | Sequence[str] = "edges",
    picks: Any = None,
    conditions: Any = None,
    tmin: float | None = None,
    tmax: float | None = None,
    verbose: bool | str | int | None = None,
    **options: Any,
) -> Any:
    """Find the places in the brain that interact, and which of them drives which.

    The places are located from what mixing cannot make: the lagged part of the
    sensors' dependence, linear or not. Only those places are then tested, with
    p-values that allow for the search. See :doc:`/sources`.

    Parameters
    ----------
    inst : Raw | Epochs | BIDSPath
        EEG, MEG or both, in any reference. It is not altered.
    forward : mne.Forward
        On a surface, a volume or discrete points, with fixed or free orientations.
        Channels that it lacks are left out.
    labels : list of mne.Label | dict | None
        Regions, to give the result the same nodes in every subject. A dict gives each
        name the indices of its points in ``forward``. With None the nodes are the
        places themselves, and there may be none.
    noise_cov : mne.Covariance | None
        The sensors' noise. It chooses which combinations of many sensors are searched.
        None gives each type of sensor the same weight.
    estimator : KernelGraph | None
        The settings. None is ``KernelGraph()``.
    measure, picks
        As for :func:`kernel_connectivity`.
    conditions : True | list | dict | None
        None fits one graph. True fits one to each condition, between the same places,
        and a list or dict chooses them as in :func:`kernel_connectivity_conditions`.
    tmin, tmax, verbose
        As for :func:`kernel_connectivity`.
    **options
        Any option of :class:`KernelGraph`, such as ``max_delay`` or ``freqs``.

    Returns
    -------
    Connectivity | list | dict
        A list for several measures, and a dict of those for ``conditions``.
        ``attrs["positions"]`` has a point for each node, in head coordinates, and
        ``attrs["uncertainty"]`` the root mean square distance from it at which the
        source may lie. Both are JSON lists, in metres. With ``labels`` they give each
        region's centre and size, and ``attrs["places"]`` lists what was located.
    """
    check_forward(forward)
    options |= dict(forward=forward, labels=labels, noise_cov=noise_cov)
    options |= dict(measure=measure, picks=picks, tmin=tmin, tmax=tmax)
    if conditions is None or conditions is False:
        return kernel_connectivity(inst, estimator, **options)
    wanted = None if conditions is True else conditions
    return kernel_connectivity_conditions(inst, estimator, conditions=wanted, **options)
