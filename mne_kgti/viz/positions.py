"""Find where each channel lies in two dimensions: on a head or in a plane."""

import re
from collections.abc import Sequence
from functools import cache

import mne
import numpy as np
from scipy.spatial import KDTree

# What lies at the left and at the right of a flat view, where that is known.
Sides = tuple[str, str] | None
INSIDE = {"ecog", "seeg", "dbs"}
_ALIASES = dict(t3="t7", t4="t8", t5="p7", t6="p8")
_REFERENCES = dict(a1="t9", a2="t10", m1="tp9", m2="tp10")


def sensor_positions(
    names: Sequence[str], info: mne.Info | None
) -> tuple[np.ndarray, bool, Sides]:
    """Return (channels, 2) or NaN, whether that is on a head, and its two sides."""
    points, types = recorded_positions(names, info)
    known = np.isfinite(points[:, 0])
    if INSIDE & set(types[known]):
        xy, sides = flatten(points)
        return xy, False, sides
    guessed, n_pairs = _from_names(names)
    guessed[~np.isin(types, ["eeg", "csd", "eog", "misc", ""])] = np.nan
    # A few matches prove nothing: depth contacts and dense caps have a "C3" too.
    matched = np.array(names)[np.isfinite(guessed[:, 0])]
    rows = {re.sub(r"\d+", "", name) for name in matched}
    named = len(matched) > len(names) / 2 and len(rows) > 1
    # MNE gives a bipolar channel its anode's place; midway is truer.
    if named and (known.sum() < 2 or n_pairs > len(names) / 2):
        return _on_head(guessed, helmet=False), True, None
    if not known.any() or np.ptp(points[known, 2]) == 0 == points[known, 2][0]:
        return points[:, :2], False, None
    return _on_head(points, helmet=bool({"mag", "grad"} & set(types))), True, None


def recorded_positions(
    names: Sequence[str], info: mne.Info | None
) -> tuple[np.ndarray, np.ndarray]:
    """Return the 3D position and the type that ``info`` gives to each name."""
    points, types = np.full((len(names), 3), np.nan), [""] * len(names)
    if info is None:
        return points, np.array(types)
    index = {name: i for i, name in enumerate(info["ch_names"])}
    kinds = info.get_channel_types()
    places = np.array([channel["loc"][:3] for channel in info["chs"]], dtype=float)
    # Zeros mean "unknown", except for the one corner of a grid drawn from the origin.
    zero = ~places.any(axis=1)
    if zero.sum() > 1 or not INSIDE & set(np.array(kinds)[zero]):
        places[zero] = np.nan
    places[~np.isfinite(places).all(axis=1)] = np.nan
    for i, name in enumerate(names):
        parts = [name] if name in index else [p.strip() for p in name.split("-")]
        if all(part in index for part in parts):
            points[i] = places[[index[part] for part in parts]].mean(axis=0)
            types[i] = kinds[index[parts[0]]]
    if not any(types):
        raise ValueError(
            f"info has none of the result's channels ({', '.join(names[:3])}, ...). "
            "Pass the info of the recording that was fitted, pos=, or neither."
        )
    return points, np.array(types)


@cache
def _template() -> dict[str, np.ndarray]:
    montage = mne.channels.make_standard_montage("spherical_1005")
    places = {k.lower(): v for k, v in montage.get_positions()["ch_pos"].items()}
    # These two lie on the forehead's rim, but far more often number plain nodes.
    del places["n1"], places["n2"]
    return places | {old: places[new] for old, new in (_ALIASES | _REFERENCES).items()}


def _from_names(names: Sequence[str]) -> tuple[np.ndarray, int]:
    """Place 10-05 names such as "Fc5.", "EEG T3-REF" and "Fp1-F7"; count the pairs."""
    template = _template()
    sites = [
        [word for word in re.findall(r"[a-z0-9]+", name.lower()) if word in template]
        for name in names
    ]
    seconds = {found[1] for found in sites if len(found) > 1}
    references = set(_REFERENCES) | (seconds if len(seconds) == 1 else set())
    points, n_pairs = np.full((len(names), 3), np.nan), 0
    for i, found in enumerate(sites):
        found = found[:1] + [site for site in found[1:2] if site not in references]
        if found:
            points[i] = np.mean([template[site] for site in found], axis=0)
            n_pairs += len(found) == 2
    return points, n_pairs


def _on_head(points: np.ndarray, *, helmet: bool) -> np.ndarray:
    """Project from above by the angle to the vertex, onto a head of radius 1."""
    x, y, z = points.T
    radius = np.arctan2(np.hypot(x, y), z) / (np.pi / 2)
    # Sensors well below the ears, such as those at the eyes, stay outside the outline.
    within = radius[radius < (np.inf if helmet else 1.15)]
    radius = radius / max(1.08 * within.max(initial=0.0), 0.9)
    angle = np.arctan2(y, x)
    xy = radius[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
    # A whole helmet's origin is not its middle. A part of one stays where it is.
    around = np.nanmin(xy[:, 1]) < -0.4 and np.nanmax(xy[:, 1]) > 0.4
    if helmet and around and within.max() > 1:
        xy[:, 1] -= (np.nanmin(xy[:, 1]) + np.nanmax(xy[:, 1])) / 2
        xy *= 0.92 / np.nanmax(np.hypot(*xy.T))
    return xy


def flatten(points: np.ndarray) -> tuple[np.ndarray, Sides]:
    """View 3D contacts, upright, so that they stay apart and left is on the left."""
    known = points[np.isfinite(points[:, 0])]
    if len(known) < 2:
        return points[:, :2], None
    variances, directions = np.linalg.eigh(np.cov(known.T))
    if variances[1] <= 1e-4 * variances[2]:  # one straight shaft
        along = _rightwards(directions[:, 2])
        return points @ np.column_stack([along, np.zeros(3)]), _sides(along, known)
    if np.ptp(known[:, 2]) == 0:  # a drawing, which says nothing of the sides
        return points[:, :2], None
    # Any but a view from behind or above could lay one hemisphere over the other.
    normals = list(np.eye(3)[1:])
    if _hemisphere(known) or variances[0] <= 1e-2 * variances[1]:
        normals = [directions[:, 0], *np.eye(3)]
    views = [_view(normal) for normal in normals]
    gaps = [np.percentile(neighbour_gaps(known @ view), 20) for view in views]
    view = views[int(np.argmax(gaps))]
    return points @ view, _sides(view[:, 0], known)


def _rightwards(direction: np.ndarray) -> np.ndarray:
    """Turn a direction to the right; failing that, to the front or upwards."""
    return direction * np.sign(direction[np.abs(direction) > 1e-6][0])


def _view(normal: np.ndarray) -> np.ndarray:
    """Return the (3, 2) directions that point right and up in a flat view."""
    upright = np.array([0, 1, 0] if abs(normal[2]) > 0.8 else [0, 0, 1])
    up = upright - (upright @ normal) * normal
    up /= np.linalg.norm(up)
    return np.column_stack([_rightwards(np.cross(up, normal)), up])


def _hemisphere(points: np.ndarray) -> str:
    """Return "L" or "R" if all the points lie on that side, or else nothing."""
    return "L" if points[:, 0].max() < 0 else "R" if points[:, 0].min() > 0 else ""


def _sides(right: np.ndarray, points: np.ndarray) -> Sides:
    """Name the ends of the anatomical axis that is closest to ``right``."""
    axis, side = int(np.abs(right).argmax()), _hemisphere(points)
    if axis == 0:
        return "L", "R"
    ends = ("posterior", "anterior") if axis == 1 else ("inferior", "superior")
    first, second = ends if right[axis] > 0 else ends[::-1]
    return f"{side} {first}".strip(), f"{side} {second}".strip()


def neighbour_gaps(xy: np.ndarray) -> np.ndarray:
    """Return the distance from each point to the closest other."""
    return KDTree(xy).query(xy, k=2)[0][:, 1]
