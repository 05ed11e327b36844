"""Unpack a forward model, a noise covariance and an atlas into arrays."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import mne
import numpy as np
from mne.io.constants import FIFF
from scipy.spatial import KDTree

from .recording import Recording


def check_forward(forward: Any) -> None:
    """Refuse anything but a forward model in head coordinates."""
    if not isinstance(forward, mne.Forward):
        raise TypeError(
            f"forward must be an mne.Forward, got {type(forward).__name__}. Use "
            "mne.make_forward_solution(), mne.read_forward_solution(), or, with no "
            "MRI, kg.simulation.template_head(info)."
        )
    if not np.isfinite(forward["sol"]["data"]).all():
        raise ValueError(
            "The forward model holds NaN or infinite values. Check that every sensor "
            "has a position, and that no source lies at the centre of a sphere model."
        )


def within(forward: mne.Forward, recording: Recording, n_confounds: int) -> Recording:
    """Leave out the channels that a forward model lacks, but not the confounds."""
    absent = ~np.isin(recording.names, forward.ch_names) & ~recording.marked
    absent[len(absent) - n_confounds :] = False
    if not absent.any():
        return recording
    if (recording.good & ~absent).sum() - n_confounds < 2:
        raise ValueError(
            f"The forward model has channels such as {forward.ch_names[0]!r}, and the "
            f"data such as {recording.names[0]!r}. Make it from the data's info."
        )
    step = dict(
        step="unmodelled", channels=np.compress(absent, recording.names).tolist()
    )
    return replace(
        recording, marked=recording.marked | absent, steps=(*recording.steps, step)
    )


def digest(arrays: Iterable[Any]) -> str:
    """Return a checksum of some arrays or lists."""
    return hashlib.sha256(b"".join(np.asarray(a).tobytes() for a in arrays)).hexdigest()


def gain_of(forward: mne.Forward, names: Sequence[str]) -> np.ndarray:
    """Return the fields at some channels, as (channels, points, orientations)."""
    rows = [forward["sol"]["row_names"].index(name) for name in names]
    return forward["sol"]["data"][rows].reshape(len(rows), forward["nsource"], -1)


def positions_of(forward: mne.Forward) -> np.ndarray:
    """Return the points of a forward model in head coordinates, in metres."""
    if forward["coord_frame"] == FIFF.FIFFV_COORD_HEAD:
        return np.asarray(forward["source_rr"], float)
    return mne.transforms.apply_trans(forward["mri_head_t"], forward["source_rr"])


def noise_of(noise_cov: Any, names: Sequence[str]) -> np.ndarray | None:
    """Return the covariance of the noise at some channels, if there is one."""
    if noise_cov is None:
        return None
    if not isinstance(noise_cov, mne.Covariance):
        raise TypeError(
            f"noise_cov must be an mne.Covariance or None, got "
            f"{type(noise_cov).__name__}. Use mne.compute_raw_covariance()."
        )
    usable = set(noise_cov.ch_names) - set(noise_cov["bads"])
    if missing := [name for name in names if name not in usable]:
        raise ValueError(
            f"noise_cov lacks {len(missing)} good channels, such as {missing[0]!r}, or "
            'has them as bad. Add them to info["bads"], or pass no noise_cov.'
        )
    rows = [noise_cov.ch_names.index(name) for name in names]
    square = np.diag(noise_cov.data) if noise_cov["diag"] else noise_cov.data
    return square[np.ix_(rows, rows)]


def _halves(label: Any) -> list[mne.Label]:
    return [label.lh, label.rh] if isinstance(label, mne.BiHemiLabel) else [label]


def _by_vertex(forward: mne.Forward, labels: Sequence[Any]) -> np.ndarray:
    """Match labels to the vertices of a cortical source space."""
    space = forward["src"]
    members = np.zeros((len(labels), forward["nsource"]), bool)
    for row, label in zip(members, labels, strict=True):
        for half in _halves(label):
            side = int(half.hemi == "rh")
            subject = space[side].get("subject_his_id")
            if subject and half.subject and subject != half.subject:
                raise ValueError(
                    f"The label {label.name!r} is of {half.subject!r} and the forward "
                    f"model of {subject!r}. Read that subject's own labels, or use "
                    "mne.morph_labels()."
                )
            inside = np.isin(space[side]["vertno"], half.vertices)
            row[side * space[0]["nuse"] + np.flatnonzero(inside)] = True
    return members


def _by_position(
    forward: mne.Forward, labels: Sequence[Any], reach: float
) -> np.ndarray:
    """Give each point of a volume to the nearest label within reach."""
    distances = []
    for label in labels:
        own = np.vstack([half.pos for half in _halves(label)])
        if not own.any():
            raise ValueError(
                f"The label {label.name!r} has no positions, which a volume needs. Use "
                "mne.read_labels_from_annot(), or a dict of the points of each region."
            )
        tree = KDTree(mne.transforms.apply_trans(forward["mri_head_t"], own))
        distances.append(
            tree.query(positions_of(forward), distance_upper_bound=reach)[0]
        )
    return np.isfinite(distances) & (distances == np.min(distances, axis=0))


def _by_index(n_points: int, labels: Mapping[str, Any]) -> np.ndarray:
    members = np.zeros((len(labels), n_points), bool)
    for row, (name, points) in zip(members, labels.items(), strict=True):
        try:
            row[np.asarray(points) if np.size(points) else []] = True
        except IndexError:
            raise ValueError(
                f"labels[{name!r}] must be indices or a mask of the forward model's "
                f"{n_points} points."
            ) from None
    return members


def regions_of(
    forward: mne.Forward, labels: Any, reach: float
) -> tuple[list[str], np.ndarray]:
    """Return the names of some regions, and a mask of the points of each.

    In a volume, a label holds the points to which it is nearest, within ``reach``.
    """
    if isinstance(labels, Mapping):
        names, members = list(map(str, labels)), _by_index(forward["nsource"], labels)
    elif isinstance(labels, Sequence) and all(
        isinstance(label, mne.Label | mne.BiHemiLabel) for label in labels
    ):
        names = [str(label.name) for label in labels]
        if forward["src"][0]["type"] == "surf" or not labels:
            members = _by_vertex(forward, labels)
        else:
            members = _by_position(forward, labels, reach)
    else:
        raise TypeError(
            "labels must be a list of mne.Label, as mne.read_labels_from_annot() "
            "gives, or a dict from each region's name to its points."
        )
    if len(set(names)) < len(names):
        raise ValueError("Two labels have the same name. Give each its own.")
    if members.any(axis=1).sum() < 2:
        raise ValueError(
            "Fewer than two labels hold a point of the forward model. Check that both "
            "are of the same subject."
        )
    return names, members
