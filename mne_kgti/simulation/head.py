"""Known sources, as EEG or MEG sensors see them through a spherical head."""

from typing import Any, NamedTuple

import mne
import numpy as np

from ..progress import shown_as
from .autoregressive import nonlinear_var
from .sensors import meg_info, spread_out

_CENTRE, _RADIUS = np.array([0.0, 0.0, 0.04]), 0.095  # of the biosemi64 cap, in metres
_DEPTH = 0.75  # cortex, as a share of the radius
_MOMENT = 2e-8  # the SD of each dipole, in ampere-metres


class Sources(NamedTuple):
    """What lies behind the sensors of :func:`sphere_model`.

    Attributes
    ----------
    signals : Raw | Epochs
        The true time courses, one channel per source.
    positions, orientations : ndarray, shape (n_sources, 3)
        The dipoles, in head coordinates (metres), and their unit directions.
    forward : mne.Forward
        The lead field at those positions, with free orientation.
    sphere : mne.bem.ConductorModel
        The head, for a forward model on any other source space.
    noise_cov : mne.Covariance
        The covariance of the sensor noise.
    """

    signals: Any
    positions: np.ndarray
    orientations: np.ndarray
    forward: mne.Forward
    sphere: mne.bem.ConductorModel
    noise_cov: mne.Covariance


def _unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


def _dipoles(count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Draw positions that lie apart in the upper half of the head, and directions."""
    radial = _unit(rng.standard_normal((4 * count, 3)))
    radial[:, 2] = np.abs(radial[:, 2])
    radial = rng.permutation(radial[spread_out(radial, count)])
    tangent = _unit(np.cross(radial, rng.standard_normal((count, 3))))
    # At least 45 degrees off the radius, along which MEG sees nothing.
    tilt = rng.uniform(np.pi / 4, 3 * np.pi / 4, (count, 1))
    directions = np.cos(tilt) * radial + np.sin(tilt) * tangent
    return _CENTRE + _DEPTH * _RADIUS * radial, directions


def _sensor_info(sensors: str, sfreq: float) -> mne.Info:
    if sensors in ("meg", "mag", "grad"):
        return meg_info(sensors, sfreq)
    if sensors != "eeg":
        raise ValueError(
            f"sensors must be 'eeg', 'meg', 'mag' or 'grad', got {sensors!r}."
        )
    cap = mne.channels.make_standard_montage("biosemi64", head_size=_RADIUS)
    return mne.create_info(cap.ch_names, sfreq, "eeg").set_montage(cap)


@shown_as("Simulating")
def sphere_model(
    network: tuple[Any, np.ndarray] | None = None,
    *,
    sensors: str = "eeg",
    snr: float = 10.0,
    return_sources: bool = False,
    rng: Any = None,
) -> tuple[Any, ...]:
    """Send a known network through the lead field of a spherical head.

    Parameters
    ----------
    network : tuple | None
        The ``(inst, truth)`` of another simulator; each channel becomes a dipole of
        equal power. None is :func:`nonlinear_var` with six nodes and four links, for
        60 s at 200 Hz.
    sensors : str
        ``"eeg"`` (64 electrodes), ``"mag"`` (102), ``"grad"`` (204) or ``"meg"`` (306).
    snr : float
        The mean signal power over the power of white sensor noise, in decibels, for
        each type of sensor.
    return_sources : bool
        Whether to return what source reconstruction needs.
    rng : int | numpy.random.Generator | None
        The seed.

    Returns
    -------
    inst : Raw | Epochs
        The sensors.
    truth : ndarray of bool
        [source, target] between the sources, not the sensors.
    sources : Sources
        Only with ``return_sources=True``.
    """
    if not np.isfinite(snr):
        raise ValueError(f"snr must be a finite number of decibels, got {snr!r}.")
    rng = np.random.default_rng(rng)
    signals, truth = network or nonlinear_var(6, 12000, 4, sfreq=200.0, rng=rng)
    with mne.use_log_level("error"):
        info = _sensor_info(sensors, signals.info["sfreq"])
        positions, orientations = _dipoles(len(signals.ch_names), rng)
        sphere = mne.make_sphere_model(_CENTRE, _RADIUS)
        space = mne.setup_volume_source_space(pos=dict(rr=positions, nn=orientations))
        forward = mne.make_forward_solution(info, None, space, sphere)
        free = forward["sol"]["data"].reshape(info["nchan"], -1, 3)
        lead_field = np.einsum("csk,sk->cs", free, orientations)

        activity = signals.get_data()
        others = tuple(axis for axis in range(-activity.ndim, 0) if axis != -2)
        activity = activity - activity.mean(others, keepdims=True)
        data = lead_field @ (_MOMENT * activity / activity.std(others, keepdims=True))
        power, types = data.var(others), np.array(info.get_channel_types())
        variance = np.array([power[types == kind].mean() for kind in types])
        variance /= 10 ** (snr / 10)
        data += np.sqrt(variance)[:, None] * rng.standard_normal(data.shape)
        if data.ndim == 2:
            inst = mne.io.RawArray(data, info)
        else:
            inst = mne.EpochsArray(
                data, info, signals.events, signals.tmin, signals.event_id
            )
    if not return_sources:
        return inst, truth
    noise_cov = mne.Covariance(np.diag(variance), info["ch_names"], [], [], data.size)
    sources = Sources(signals, positions, orientations, forward, sphere, noise_cov)
    return inst, truth, sources
