"""A whole cortex, as EEG or MEG records it through a head that is not quite known."""

from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

import mne
import numpy as np
from scipy.spatial.transform import Rotation

from ..progress import shown_as
from ..recording.head import gain_of
from .cortex_activity import PATCH_RADIUS, linked_activity, rhythms, travelling
from .cortex_head import Anatomy, anatomy, conductor, template_head
from .links import check_counts, check_positive
from .sensors import meg_info

_APART = 0.04  # the least distance between the centres of patches, in metres
_MOMENT = 1e-8  # the SD of a background dipole, in ampere-metres
_GAIN_ERROR, _SHIFT, _TURN = 0.02, 0.002, 1.0  # SDs: a share, metres and degrees


class Cortex(NamedTuple):
    """What lies behind the sensors of :func:`cortex_model`, and what an analyst has.

    Attributes
    ----------
    signals : ndarray, shape (n_patches, n_times)
        The time course of each patch.
    positions : ndarray, shape (n_patches, 3)
        Their centres, in the head coordinates of ``forward`` (metres).
    regions : list of str
        The label that holds each centre.
    forward : mne.Forward
        The analyst's model: another grid, and none of the head's errors.
    labels : list of mne.Label
        The Desikan-Killiany atlas.
    noise_cov : mne.Covariance
        The covariance of the sensor noise.
    """

    signals: np.ndarray
    positions: np.ndarray
    regions: list[str]
    forward: mne.Forward
    labels: list[mne.Label]
    noise_cov: mne.Covariance


def _sensor_info(sensors: str, sfreq: float) -> mne.Info:
    if sensors not in ("eeg", "meg", "mag", "grad", "both"):
        raise ValueError(
            f"sensors must be 'eeg', 'meg', 'mag', 'grad' or 'both', got {sensors!r}."
        )
    if sensors == "both":
        eeg, meg = (_sensor_info(kind, sfreq) for kind in ("eeg", "meg"))
        parts = [mne.io.RawArray(np.zeros((i["nchan"], 1)), i) for i in (eeg, meg)]
        parts[0].info["dev_head_t"] = meg["dev_head_t"]
        return parts[0].add_channels(parts[1:], force_update_info=True).info
    if sensors == "eeg":
        names = mne.channels.make_standard_montage("biosemi64").ch_names
        return mne.create_info(names, sfreq, "eeg").set_montage("fsaverage_1005")
    info = meg_info(sensors, sfreq)
    # The template's scalp then lies 20 to 35 mm from each sensor.
    shift = mne.transforms.translation(y=-0.007, z=0.054)
    info["dev_head_t"] = mne.transforms.Transform("meg", "head", shift)
    return info


@cache
def _analysts_forward(sensors: str, spacing: str) -> mne.Forward:
    return template_head(_sensor_info(sensors, 100.0), spacing=spacing)[0]


def _centres(
    head: Anatomy, free: np.ndarray, regions: Sequence[Any], rng: np.random.Generator
) -> list[int]:
    """Draw a vertex in each of these regions, or anywhere for None, all apart."""
    names = [label.name for label in head.labels]
    chosen = []
    for region in regions:
        if region is not None and region not in names:
            raise ValueError(f"regions must be like {names[0]!r}, got {region!r}.")
        own = free if region is None else free & (head.regions == names.index(region))
        if not own.any():
            raise ValueError(
                f"There is no room for {len(regions)} patches {1000 * _APART:g} mm "
                "apart. Ask for fewer links or waves, or for regions further apart."
            )
        chosen.append(int(rng.choice(np.flatnonzero(own))))
        distance = np.linalg.norm(head.points - head.points[chosen[-1]], axis=1)
        free = free & (distance > _APART)
    return chosen


def _patch(head: Anatomy, free: np.ndarray, centre: int) -> np.ndarray:
    """Return the vertices around a centre, but not those across a sulcus."""
    near = np.linalg.norm(head.points - head.points[centre], axis=1) < PATCH_RADIUS
    return np.flatnonzero(free & near & (head.normals @ head.normals[centre] > -0.5))


def _true_gain(
    info: mne.Info,
    head: Anatomy,
    bem: mne.bem.ConductorModel,
    vertices: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Return the field of some vertices, with the head displaced and gains astray."""
    error = np.eye(4)
    error[:3, :3] = Rotation.from_rotvec(rng.normal(0, _TURN, 3), True).as_matrix()
    error[:3, 3] = rng.normal(0, _SHIFT, 3)
    trans = mne.transforms.Transform("head", "mri", error @ head.trans["trans"])
    dipoles = dict(rr=head.points[vertices], nn=head.normals[vertices])
    space = mne.setup_volume_source_space(pos=dipoles)
    forward = mne.make_forward_solution(info, trans, space, bem)
    free = gain_of(forward, info.ch_names)
    # A vertex that the coarse skull leaves outside is silent.
    gain, inside = np.zeros((len(free), len(vertices))), forward["src"][0]["vertno"]
    gain[:, inside] = np.vecdot(free, forward["src"][0]["nn"][inside])
    return gain * rng.normal(1, _GAIN_ERROR, (len(free), 1))


def _power(data: np.ndarray, types: np.ndarray) -> np.ndarray:
    """Return, for each channel, the mean power of its type."""
    power = np.empty(len(data))
    for kind in set(types):
        own = data[types == kind]
        power[types == kind] = (own - (kind == "eeg") * own.mean(axis=0)).var()
    return power


@shown_as("Simulating")
def cortex_model(
    links: Any = 5,
    *,
    sensors: str = "eeg",
    regions: Sequence[str | None] = (),
    shape: str | Sequence[str] = "linear",
    share: float = 0.4,
    n_background: int = 500,
    n_waves: int = 3,
    snr: float = 20.0,
    skull: float = 1.0,
    duration: float = 120.0,
    sfreq: float = 128.0,
    spacing: str = "ico4",
    rng: Any = None,
) -> tuple[mne.io.RawArray, np.ndarray, Cortex]:
    """Simulate linked patches of cortex among hundreds of other sources.

    Patches have a radius of 8 mm and equal moments, and lie anywhere on the fsaverage
    cortex, so some are deep and faint. No active vertex is in the forward model that
    is returned. That model also misses a displacement of the head (SD 2 mm and 1° on
    each axis) and errors in the sensors' gains (SD 2%). It needs the ``brain`` extra.

    Parameters
    ----------
    links : int | ndarray of bool
        A number of separate links, each between two patches of its own, or a [source,
        target] matrix. Links add 0.5 to 1 SD to their target, after 8 to 40 ms.
    sensors : str
        ``"eeg"`` (64 electrodes), ``"mag"`` (102), ``"grad"`` (204), ``"meg"`` (306)
        or ``"both"`` (370).
    regions : list of str
        The labels in which the first patches lie, such as ``"precentral-lh"``.
    shape : str | list of str
        Of ``SHAPES``, dealt to the links in turn.
    share : float
        The patches' share of the brain's power at the sensors.
    n_background : int
        The number of independent dipoles, each with 1/f noise and a rhythm.
    n_waves : int
        The number of further patches across which activity travels, at 0.3 to 1 m/s.
        Each is as strong as a tenth of the background. They are not links.
    snr : float
        The brain's power over that of white sensor noise, in decibels.
    skull : float
        The true conductivity of the skull, over that in the forward model.
    duration, sfreq : float
        The length in seconds, and the sampling rate in hertz.
    spacing : str
        The grid of the forward model, as for :func:`template_head`.
    rng : int | numpy.random.Generator | None
        The seed.

    Returns
    -------
    raw : Raw
        The sensors.
    truth : ndarray of bool
        [source, target] between the patches.
    cortex : Cortex
        The patches, and the forward model and atlas to analyse ``raw`` with.
    """
    check_positive(skull=skull, duration=duration, sfreq=sfreq)
    check_counts(n_background=n_background)
    check_counts(0, n_waves=n_waves)
    if not (0 < share < 1 and np.isfinite(snr)):
        raise ValueError(
            f"share must lie between 0 and 1 and snr be finite, got {share} and {snr}."
        )
    rng = np.random.default_rng(rng)
    n_times = round(duration * sfreq)
    signals, truth = linked_activity(links, shape, n_times, sfreq, rng)
    n = len(truth)
    if len(regions) > n:
        raise ValueError(f"There are {n} patches, but {len(regions)} regions for them.")
    with mne.use_log_level("error"):
        info, head = _sensor_info(sensors, sfreq), anatomy(spacing)
        unused = np.concatenate([surface["inuse"] == 0 for surface in head.space])
        if not (free := unused & (head.regions >= 0)).any():
            raise ValueError(f"spacing={spacing!r} leaves no vertex off the grid.")
        wanted = [*regions, *[None] * (n + n_waves - len(regions))]
        centres = _centres(head, free, wanted, rng)
        groups = [_patch(head, free, centre) for centre in centres]
        groups.append(rng.choice(np.flatnonzero(free), n_background, replace=False))
        bem = conductor(spacing, skull)
        gain = _true_gain(info, head, bem, np.concatenate(groups), rng)
        forward = _analysts_forward(sensors, spacing).copy()
    gains = np.split(gain, np.cumsum([len(group) for group in groups[:-1]]), axis=1)

    types = np.array(info.get_channel_types())
    data = _MOMENT * gains[-1] @ rhythms(n_background, n_times, sfreq, rng)
    unit = _power(data, types)
    for own, vertices in zip(gains[n:-1], groups[n:-1], strict=True):
        wave = own @ travelling(head.points[vertices], n_times, sfreq, rng)
        data += wave * np.sqrt(0.1 / np.mean(_power(wave, types) / unit))
    linked = np.column_stack([own.mean(axis=1) for own in gains[:n]]) @ signals
    ratio = np.mean(_power(linked, types) / _power(data, types))
    data += linked * np.sqrt(share / (1 - share) / ratio)
    variance = _power(data, types) / 10 ** (snr / 10)
    data += np.sqrt(variance)[:, None] * rng.standard_normal(data.shape)

    cortex = Cortex(
        signals,
        mne.transforms.apply_trans(forward["mri_head_t"], head.points[centres[:n]]),
        [head.labels[i].name for i in head.regions[centres[:n]]],
        forward,
        [label.copy() for label in head.labels],
        mne.Covariance(np.diag(variance), info.ch_names, [], [], n_times),
    )
    return mne.io.RawArray(data, info, verbose="error"), truth, cortex
