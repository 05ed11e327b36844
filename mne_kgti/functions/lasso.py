"""The batch group lasso of the paper, along a path of penalties."""

from collections.abc import Sequence
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from mne.utils import warn

from ..core.lasso import group_lasso_path, group_norms
from ..core.resources import blas_threads, count_threads, require_memory
from ..estimators.online import OnlineKernelGraph
from ..estimators.running_model import RunningModel
from ..formats.recordings import read_if_path
from ..progress import progress, shown_as, task
from ..recording.inputs import as_recording
from ..recording.recording import Recording
from .stream import fresh_online

N_STEPS = 20


class LassoPath(NamedTuple):
    """The solutions of the group lasso, one for each penalty.

    Attributes
    ----------
    names, bads : list of str
        Every channel, and those that took no part.
    sparsities : ndarray, shape (n_steps,)
        The penalties η, from the largest.
    strength : ndarray, shape (n_steps, n_channels, n_channels)
        The norms ‖α‖ as [source, target]: exactly 0 where there is no edge.
    coef : ndarray, shape (n_steps, n_features, n_channels)
        The coefficients α of each target.
    sources : ndarray, shape (n_features,)
        The channel of each feature.
    gram, cross : ndarray
        The moments R, (n_features, n_features), and r, (n_features, n_channels).
    """

    names: list[str]
    bads: list[str]
    sparsities: np.ndarray
    strength: np.ndarray
    coef: np.ndarray
    sources: np.ndarray
    gram: np.ndarray
    cross: np.ndarray


def _moments(
    state: RunningModel, recording: Recording, size: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean products of the features with themselves and with the targets."""
    used, count = state.feed.used, 0
    gram, cross = np.zeros((size, size)), np.zeros((size, len(used)))
    with task("Moments", recording.n_samples) as bar:
        for span in recording.spans:
            for features, targets in state.design(recording.read(span)):
                gram += features.T @ features
                cross[:, used] += features.T @ targets
                count += len(targets)
                bar.update(len(targets))
    return gram / count, cross / count


@shown_as("Fitting")
def kernel_group_lasso(
    inst: Any,
    estimator: OnlineKernelGraph | None = None,
    *,
    sparsity: float | Sequence[float] | None = None,
    n_steps: int = N_STEPS,
    tol: float = 1e-5,
    picks: Any = None,
    tmin: float | None = None,
    tmax: float | None = None,
    sfreq: float | None = None,
    names: Sequence[str] | None = None,
    verbose: bool | str | int | None = None,
    **options: Any,
) -> LassoPath:
    """Solve exactly the group lasso that :class:`OnlineKernelGraph` approaches.

    For each target y it minimises ½ mean (y − αᵀk̃)² + η Σ ‖α_source‖, equation (7) of
    Moscu, Borsoi and Richard (2020). Its edges are not tested, and not guarded against
    leakage: use :func:`kernel_connectivity` for that.

    Parameters
    ----------
    inst : Raw | Epochs | BIDSPath | ndarray | list of ndarray
        The recording, as for :func:`kernel_connectivity`.
    estimator : OnlineKernelGraph | None
        It defines the features k̃. A preset gives the paper's kernel vector; None gives
        whitened features, and targets whose own past is taken out. It is not altered.
    sparsity : float | list of float | None
        The penalties η. None takes ``n_steps`` of them, from the least that leaves no
        coefficient down to a hundredth of that.
    n_steps : int
        The length of the default path.
    tol : float
        How closely the optimality conditions must hold, as a share of η.
    picks, tmin, tmax, sfreq, names, verbose
        As for :func:`kernel_connectivity`.
    **options
        Any option of the estimator, such as ``n_lags``, in place of its own.

    Returns
    -------
    LassoPath
        A named tuple. ``strength[i]`` is the [source, target] graph at
        ``sparsities[i]``.
    """
    given = np.array(1.0 if sparsity is None else sparsity, dtype=object).ravel()
    if not (
        given.size and all(isinstance(v, Real) and 0 < float(v) < np.inf for v in given)
    ):
        raise ValueError(
            f"sparsity must be one or more positive numbers, got {sparsity!r}."
        )
    if not (isinstance(n_steps, int | np.integer) and n_steps > 0):
        raise ValueError(f"n_steps must be a positive whole number, got {n_steps!r}.")
    if not (isinstance(tol, float) and 0 < tol < 1):
        raise ValueError(f"tol must be between 0 and 1, got {tol!r}.")
    # Only the features are wanted of the online pass, so it takes no real step.
    model = fresh_online(estimator, **options).set_params(step_size=1e-12, history=None)
    recording = as_recording(
        read_if_path(inst), picks=picks, tmin=tmin, tmax=tmax, sfreq=sfreq, names=names
    )
    state, n = model.fit(recording).state_, len(recording.names)
    sources = np.flatnonzero(state.feed.used)[state.learner.sources(state.settings)]
    count = n_steps if sparsity is None else len(given)
    require_memory(
        8.0 * len(sources) * (5 * len(sources) + 2 * count * n),
        f"The group lasso on {len(sources)} features",
        "Pick fewer channels, or lower n_lags or coherence.",
    )
    good = recording.good
    allowed = np.outer(good, good) & ~(np.eye(n, dtype=bool) & model.instantaneous)
    coefs = []
    with blas_threads(count_threads(model.n_jobs)):
        gram, cross = _moments(state, recording, len(sources))
        top = (group_norms(cross, sources, n) * allowed).max()
        etas = top * np.geomspace(1, 0.01, n_steps) if sparsity is None else given
        etas = np.sort(etas.astype(float))[::-1]
        path = group_lasso_path(gram, cross, sources, allowed, list(etas), tol)
        for eta, (coef, error) in zip(etas, progress(path, "Path", count), strict=True):
            if error > tol:
                warn(
                    f"At sparsity={eta:.3g} the solver stopped at {error:.1g}, short "
                    f"of tol={tol:g}. Raise sparsity or tol.",
                    module="mne_kgti",
                )
            coefs.append(coef)
    strength = np.array([group_norms(c, sources, n) for c in coefs]) * (1 - np.eye(n))
    bads = [name for name, kept in zip(state.names, good, strict=True) if not kept]
    return LassoPath(
        state.names, bads, etas, strength, np.array(coefs), sources, gram, cross
    )
