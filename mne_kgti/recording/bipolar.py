"""Re-reference a recording to the differences between neighbouring contacts."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import Any

import mne
import numpy as np
from mne.utils import warn

_TYPES = ("eeg", "ecog", "seeg", "dbs")
_NAME = re.compile(r"(?:eeg |pol )?\s*(.*?)[\s.]*(?:-(?:ref|le|avg?))?", re.IGNORECASE)
_CONTACT = re.compile(r"([^-]*?)[\s_-]*(\d+)")
# The longitudinal montage of clinical EEG, and the older names of four of its sites.
_CHAINS = (
    "fp1 f7 t7 p7 o1",
    "fp2 f8 t8 p8 o2",
    "fp1 f3 c3 p3 o1",
    "fp2 f4 c4 p4 o2",
    "fz cz pz",
)
_OLD_SITES = dict(t3="t7", t4="t8", t5="p7", t6="p8")
# Consecutive numbers lie further apart than this many usual steps only where a row of
# a grid ends; its next contact is at least a diagonal, √2 steps, away.
_NEIGHBOUR = 1.4

Pairs = list[tuple[str, str]]


def _short(name: str) -> str:
    match = _NAME.fullmatch(name)
    return match[1] if match else name


def _scalp_pairs(names: Sequence[str]) -> Pairs:
    """Return the longitudinal pairs, if over half of them are there."""
    sites = {_OLD_SITES.get(key := _short(n).lower(), key): n for n in names}
    wanted = [pair for chain in _CHAINS for pair in pairwise(chain.split())]
    pairs = [(sites[a], sites[b]) for a, b in wanted if a in sites and b in sites]
    return pairs if 2 * len(pairs) > len(wanted) else []


def _shaft_pairs(names: Sequence[str], places: dict[str, np.ndarray]) -> Pairs:
    """Pair the consecutive numbers of each shaft, strip or grid of three or more."""
    shafts: dict[str, dict[int, str]] = defaultdict(dict)
    for name in names:
        if match := _CONTACT.fullmatch(_short(name)):
            shafts[match[1]][int(match[2])] = name
    pairs = []
    for shaft in shafts.values():
        own = [(shaft[i], shaft[i + 1]) for i in sorted(shaft) if i + 1 in shaft]
        if len(own) < 2:  # such as ECG1 and ECG2, or F3 and F4
            continue
        steps = np.array([np.linalg.norm(places[a] - places[b]) for a, b in own])
        known = steps[steps > 0]
        far = steps > (_NEIGHBOUR * np.median(known) if len(known) else np.inf)
        pairs += [pair for pair, skip in zip(own, far, strict=True) if not skip]
    return pairs


def to_bipolar(inst: Any, spare: Collection[str] = ()) -> Any:
    """Return a copy in which each pair of neighbouring contacts is one channel.

    Names such as ``"LH1"`` are paired along their shaft, and 10-20 names from front to
    back. A pair lies midway between its contacts, and is bad if either is. Channels of
    other types, and those in ``spare``, stay as they are.
    """
    types = dict(zip(inst.ch_names, inst.get_channel_types(), strict=True))
    names = [name for name in types if types[name] in _TYPES and name not in spare]
    places = {channel["ch_name"]: channel["loc"][:3] for channel in inst.info["chs"]}
    pairs = _scalp_pairs([name for name in names if types[name] == "eeg"])
    rest = [name for name in names if not (pairs and types[name] == "eeg")]
    pairs += [(a, b) for a, b in _shaft_pairs(rest, places) if types[a] == types[b]]
    if not pairs:
        raise ValueError(
            f"No channels can be paired ({', '.join(inst.ch_names[:3])}, ...). A "
            "bipolar montage needs numbered contacts, such as LH1, LH2 and LH3, or "
            "10-20 names. If the recording is bipolar already, leave the option out."
        )
    if alone := [name for name in names if not any(name in pair for pair in pairs)]:
        warn(
            f"Left out, since they have no neighbour to pair with: {', '.join(alone)}.",
            module="mne_kgti",
        )
    anodes, cathodes = map(list, zip(*pairs, strict=True))
    labels = [f"{_short(a)}-{_short(b)}" for a, b in pairs]
    bads, inst = set(inst.info["bads"]), inst.copy().load_data()
    inst.info["bads"] = []
    inst = mne.set_bipolar_reference(
        inst, anodes, cathodes, labels, copy=False, verbose="error"
    ).drop_channels(alone)
    for label, pair in zip(labels, pairs, strict=True):
        channel = inst.info["chs"][inst.ch_names.index(label)]
        channel["loc"][:3] = np.mean([places[name] for name in pair], axis=0)
        bads |= {label} if bads & set(pair) else set()
    inst.info["bads"] = [name for name in inst.ch_names if name in bads]
    return inst
