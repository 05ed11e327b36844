"""Arrange the nodes of a figure so that every one has a place of its own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import mne
import numpy as np
from scipy.spatial import KDTree

from .positions import Sides, flatten, neighbour_gaps, sensor_positions


@dataclass(frozen=True, eq=False)
class Layout:
    """Node positions, about 2 units across.

    Attributes
    ----------
    kind : "head" | "plane" | "line" | "circle" | "brain"
        What the nodes lie on.
    parked : ndarray of bool
        The nodes without a position, which wait in rows below the others.
    spacing : float
        The distance between neighbours, where they are fairly close.
    sides : tuple of str | None
        What lies at the left and at the right, such as ``("L", "R")``.
    """

    names: list[str]
    xy: np.ndarray
    kind: str
    parked: np.ndarray
    spacing: float
    sides: Sides = None


def as_info(info: Any) -> mne.Info | None:
    """Return an Info, or that of a recording, and refuse anything else."""
    info = getattr(info, "info", info)
    if info is not None and not isinstance(info, mne.Info):
        raise TypeError(
            f"info must be an mne.Info or None, got {type(info).__name__}. Give "
            "explicit positions as pos=."
        )
    return info


def make_layout(names: Sequence[str], info: Any = None, pos: Any = None) -> Layout:
    """Place nodes by ``pos``, else by ``info`` or their names, else on a circle."""
    info = as_info(info)
    names = _named(list(names), info)
    if isinstance(pos, str) and pos == "circle":
        return _circle(names)
    if pos is None:
        xy, on_head, sides = sensor_positions(names, info)
    else:
        xy, on_head, sides = explicit_positions(names, pos), False, None
        if xy.shape[1] == 3:
            xy, sides = flatten(xy)
    known = np.isfinite(xy).all(axis=1)
    if len(np.unique(xy[known], axis=0)) < 2:
        return _circle(names)
    placed, kind = xy[known], "head"
    if not on_head:
        placed = placed - (placed.min(axis=0) + placed.max(axis=0)) / 2
        placed /= np.abs(placed).max()
        kind = "line" if np.ptp(placed[:, 1]) < 0.05 else "plane"
    placed = _fan_out(placed)
    if pos is None:
        placed = _push_apart(placed)
    spacing = float(np.clip(np.quantile(neighbour_gaps(placed), 0.25), 0.02, 0.45))
    xy = np.empty((len(names), 2))
    xy[known] = placed
    floor = min(placed[:, 1].min(), -1.0 if on_head else -0.3)
    xy[~known] = _rows(int((~known).sum()), floor - 0.3 - spacing / 2)
    return Layout(names, xy, kind, ~known, spacing, sides)


def _named(names: list[str], info: mne.Info | None) -> list[str]:
    """Give the numbered nodes of a plain array the channels of ``info``, in order."""
    numbered = names == list(map(str, range(len(names))))
    if info is None or not numbered or set(names) <= set(info["ch_names"]):
        return names
    return list(info["ch_names"]) if info["nchan"] == len(names) else names


def explicit_positions(names: list[str], pos: Any) -> np.ndarray:
    """Return the user's 2D or 3D point for each node; NaN where there is none."""
    expected = (
        f'pos must be "circle", an array of shape ({len(names)}, 2) or '
        f"({len(names)}, 3) in the result's order, or a dict by channel name"
    )
    if isinstance(pos, Mapping):
        given = [pos[name] for name in names if name in pos]
        if not given:
            raise ValueError(f"{expected}; it names none of the result's channels.")
        pos = [pos.get(name, np.full(np.shape(given[0]), np.nan)) for name in names]
    if np.shape(pos) not in ((len(names), 2), (len(names), 3)):
        raise ValueError(f"{expected}; got {np.shape(pos) or repr(pos)}.")
    points = np.array(pos, dtype=float)
    points[~np.isfinite(points).all(axis=1)] = np.nan
    return points


def _ring(count: int) -> np.ndarray:
    """Return points on the unit circle, clockwise from the top."""
    angle = 2 * np.pi * np.arange(count) / count
    return np.column_stack([np.sin(angle), np.cos(angle)])


def _circle(names: list[str]) -> Layout:
    spacing = min(2 * np.pi / max(len(names), 1), 0.45)
    parked = np.zeros(len(names), bool)
    return Layout(names, _ring(len(names)), "circle", parked, spacing)


def _rows(count: int, top: float) -> np.ndarray:
    per_row = max(6, int(np.ceil(np.sqrt(4 * count))))
    row, column = np.divmod(np.arange(count), per_row)
    step = 1.9 / per_row
    x = step * (column - (min(count, per_row) - 1) / 2)
    return np.column_stack([x, top - step * row])


def _fan_out(xy: np.ndarray) -> np.ndarray:
    """Set sensors that share a place, as MEG's triplets do, in a ring around it."""
    sites, site = np.unique(xy.round(4), axis=0, return_inverse=True)
    if len(sites) < 2:
        return xy
    radius = 0.27 * min(np.median(neighbour_gaps(sites)), 0.45)
    xy = xy.copy()
    for shared in np.flatnonzero(np.bincount(site) > 1):
        xy[site == shared] += radius * _ring(int((site == shared).sum()))
    return xy


def _push_apart(xy: np.ndarray) -> np.ndarray:
    """Nudge the few sensors that a projection lands on top of each other."""
    least = 0.6 * np.median(neighbour_gaps(xy))
    for _ in range(30):
        first, second = KDTree(xy).query_pairs(0.95 * least, output_type="ndarray").T
        if not len(first):
            break
        apart = xy[first] - xy[second]
        gap = np.linalg.norm(apart, axis=1, keepdims=True) + 1e-12
        push = apart / gap * (least - gap) / 2
        np.add.at(xy, first, push)
        np.add.at(xy, second, -push)
    return xy
