"""Sort nodes into lobes or electrode shafts, in the order of a circle."""

import re
from collections.abc import Mapping, Sequence

import mne
import numpy as np

from .positions import INSIDE, recorded_positions, sensor_positions

# From front to back, each with the starts of its Desikan-Killiany labels.
_LOBES = dict(
    frontal="frontalpole superiorfrontal rostralmiddlefrontal caudalmiddlefrontal pars "
    "lateralorbitofrontal medialorbitofrontal precentral paracentral",
    cingulate="rostralanterior caudalanterior posteriorcingulate isthmuscingulate",
    central="",
    insula="insula",
    temporal="temporalpole superiortemporal middletemporal inferiortemporal bankssts "
    "fusiform transversetemporal entorhinal parahippocampal",
    parietal="postcentral superiorparietal inferiorparietal supramarginal precuneus",
    occipital="lateraloccipital lingual cuneus pericalcarine",
)
# The letters of a 10-05 site. The first pattern that fits decides.
_SITES = dict(
    temporal="ft|t|[am][12]",
    central="fc|c",
    frontal="af|f",
    occipital="po|o|i",
    parietal="p",
)
_SITE = re.compile(r"(?:eeg\W*)?([a-z]{1,3}?(z|\d+))h?\b")
_CONTACT = re.compile(r"(.*?[^\d\s_-])[\s_-]*\d+(?:\s*-.*)?")
OTHER = "Other"


def group_nodes(
    names: Sequence[str],
    groups: Mapping[str, Sequence[str]] | str | None,
    info: mne.Info | None,
    positions: Mapping[str, np.ndarray],
) -> dict[str, list[int]]:
    """Return the nodes of each group, clockwise from the top of a circle."""
    if isinstance(groups, Mapping):
        return _given(names, groups)
    if groups not in ("auto", "lobe", "shaft", None):
        raise ValueError(
            'groups must be "auto", "lobe", "shaft", None, or a dict from a name to '
            f"a list of nodes; got {groups!r}."
        )
    found = None
    if groups in ("auto", "lobe"):
        found = _lobes(names, info, positions)
    if found is None and groups in ("auto", "shaft"):
        found = _shafts(names, recorded_positions(names, info)[0][:, 0])
    if found is None and groups in ("lobe", "shaft"):
        raise ValueError(
            f"Names such as {names[0]!r} do not tell a node's {groups}. Pass groups "
            "as a dict from a name to a list of nodes."
        )
    return found or {"": list(range(len(names)))}


def _given(
    names: Sequence[str], groups: Mapping[str, Sequence[str]]
) -> dict[str, list[int]]:
    left = {name: i for i, name in enumerate(names)}
    found: dict[str, list[int]] = {}
    for label, members in groups.items():
        listed = [members] if isinstance(members, str) else list(map(str, members))
        for name in listed:
            if name not in left:
                cause = "twice" if name in names else "but the result lacks it"
                raise ValueError(f"groups lists {name!r} {cause}.")
            found[str(label)] = [*found.get(str(label), []), left.pop(name)]
    if left:
        found.setdefault(OTHER, []).extend(left.values())
    return found


def _shafts(names: Sequence[str], x: np.ndarray) -> dict[str, list[int]] | None:
    """Group names such as "LH1" and "LH1-LH2" by what precedes their number."""
    found: dict[str, list[int]] = {}
    for i, name in enumerate(names):
        match = _CONTACT.fullmatch(name.strip())
        found.setdefault(match[1] if match else OTHER, []).append(i)
    if not 1 < len(found) <= len(names) / 2:
        return None
    # Shafts on the left come last, which is the left of the circle.
    left = {
        shaft: np.nansum(x[nodes]) < 0 if np.isfinite(x).any() else shaft[0] == "L"
        for shaft, nodes in found.items()
    }
    return {shaft: found[shaft] for shaft in sorted(found, key=left.__getitem__)}


def _lobes(
    names: Sequence[str], info: mne.Info | None, positions: Mapping[str, np.ndarray]
) -> dict[str, list[int]] | None:
    """Group by the names of an atlas or of scalp sites, or else by quadrant."""
    places = [_in_atlas(name) for name in names]
    if any(places):
        return _around(places)
    if positions:
        points = np.array([positions.get(name, np.full(3, np.nan)) for name in names])
        return _around(_quadrants(points[:, :2] - (0, np.nanmean(points[:, 1]))))
    if INSIDE & set(recorded_positions(names, info)[1]):
        return None
    xy, on_head, _ = sensor_positions(names, info)
    if not on_head:
        return None
    places = [_on_scalp(name) for name in names]
    return _around(places if sum(map(bool, places)) > len(xy) / 2 else _quadrants(xy))


def _in_atlas(name: str) -> tuple[str, str] | None:
    if not name.endswith(("-lh", "-rh")):
        return None
    lobes = (k for k, v in _LOBES.items() if name.startswith(tuple(v.split())))
    return "Left" if name.endswith("-lh") else "Right", next(lobes, "")


def _on_scalp(name: str) -> tuple[str, str] | None:
    if not (match := _SITE.match(name.lower())):
        return None
    site, number = match.groups()
    lobe = next((k for k, v in _SITES.items() if re.match(v, site)), None)
    if lobe is None:
        return None
    if number == "z":
        return "Midline", ""
    return "Left" if int(number) % 2 else "Right", lobe


def _quadrants(xy: np.ndarray) -> list[tuple[str, str] | None]:
    return [
        ("Left" if x < 0 else "Right", "front" if y > 0 else "back")
        if np.isfinite(x)
        else None
        for x, y in xy
    ]


def _around(places: Sequence[tuple[str, str] | None]) -> dict[str, list[int]]:
    """Go down the right side and up the left, as on a head seen from above."""
    parts = ["front", *_LOBES, "back", ""]
    order = [("Right", part) for part in parts] + [("Midline", ""), None]
    order += [("Left", part) for part in reversed(parts)]
    found = {}
    for place in order:
        if nodes := [i for i, own in enumerate(places) if own == place]:
            label = " ".join(place).strip() if place else OTHER
            found[label] = nodes[::-1] if label.startswith("Left") else nodes
    return found
