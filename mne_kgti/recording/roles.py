"""Tell the channels that hold brain signals from those that are only typed as such."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from ..core.prepare.outliers import off_scale, upsampled
from ..core.prepare.spectrum import SHORTEST
from .recording import Recording, Step

_HEART = r"e[ck]g[a-z]?"
# Each must be a whole word of the name, apart from a number after it.
_OTHER = (
    r"[hvlr]?eog[a-z]{0,5}|[hv]eo[a-z]?|emg[a-z]{0,5}|chin|sao|spo|osat|"
    r"pulse(rate)?|heart(rate)?|pleth|ppg|resp(iration)?|(air)?flow|snore|"
    r"thor(ax)?|chest|abdo?(men)?|etco|gsr|eda|temperature|ergo|dc|photic|"
    r"acc[xyz]|accel[a-z]*|gyro[a-z]*|[xyz]dir|trig(ger)?|status|marker|event"
)
# Numbered up to here, a name is that of a shaft or a grid whatever it spells.
CONTACTS = 4
_NEVER_CONTACTS = r"dc|eog|emg|ekg"
MEDIAN_WINDOWS = (
    7  # of a second each; their median is not moved by a seizure or an artefact
)


def _words(name: str) -> list[str]:
    return re.findall(r"[a-z]+", re.sub(r"(?<=acc)[ _-]|_(?=dir)", "", name.lower()))


def is_heart_lead(name: str) -> bool:
    """Tell whether a channel's name is that of an ECG lead."""
    return any(re.fullmatch(_HEART, word) for word in _words(name))


@lru_cache(maxsize=4)  # a stream asks again for each chunk
def named_as_other(names: Sequence[str]) -> tuple[bool, ...]:
    """Tell which names say that a channel is no EEG: EOG1, Pulse, SaO2, AccX.

    ``names`` are all the channels of the input, so that contacts such as ACC1 to ACC8
    are known by their series.
    """
    stems = [re.sub(r"\d+", "#", name) for name in names]
    series = Counter(stems)
    return tuple(
        any(
            re.fullmatch(
                _NEVER_CONTACTS if series[stem] >= CONTACTS else f"{_HEART}|{_OTHER}",
                word,
            )
            for word in _words(name)
        )
        for name, stem in zip(names, stems, strict=True)
    )


def set_aside(recording: Recording, mask: np.ndarray, reason: str) -> Recording:
    """Take channels that are not brain signals out of the fit, and note why.

    One that was picked by name stays a node, but is no longer treated as a sensor.
    """
    mask = mask & ~recording.marked
    if not mask.any():
        return recording
    named = np.array([name in recording.named for name in recording.names])
    types = np.where(mask & named, "misc", recording.types)
    recording = replace(recording, types=tuple(types.tolist()))
    if not (channels := np.compress(mask & ~named, recording.names).tolist()):
        return recording
    step = dict(step="auxiliary", reason=reason, channels=channels)
    return recording.noting(step, marked=recording.marked | (mask & ~named))


def mark_by_name(recording: Recording, picks: Any) -> Recording:
    """Set aside MEG reference coils, and EEG channels that are named as no EEG."""
    assert recording.info is not None
    listed = picks if np.ndim(picks) == 1 else [picks]
    words = {pick for pick in listed if isinstance(pick, str)}
    names, types = tuple(recording.info["ch_names"]), np.array(recording.types)
    recording = replace(recording, named=frozenset(words & set(recording.names)))
    other = dict(zip(names, named_as_other(names), strict=True))
    suspect = np.array([other[name] for name in recording.names])
    recording = set_aside(recording, suspect & (types == "eeg"), "name")
    coils = (types == "ref_meg") & ("ref_meg" not in words)
    return set_aside(recording, coils, "type")


def mark_by_signal(recording: Recording, sensors: Collection[str]) -> Recording:
    """Set aside EEG channels in other units, and upsampled ``sensors`` of any type."""
    types = np.array(recording.types)
    kinds = sorted(set(sensors) & set(types[recording.good]))
    if recording.info is None or not kinds or not recording.spans:
        return recording
    sfreq = recording.require_sfreq("sensors")
    stack = recording.sample(max(round(sfreq), 2 * SHORTEST), MEDIAN_WINDOWS)
    for kind in kinds if stack.shape[-1] >= 2 * SHORTEST else ():
        own = recording.good & (types == kind)
        scaled, slow = np.zeros((2, len(own)), bool)
        if own.sum() > 2:  # of two, neither is the usual one
            scaled[own] = off_scale(stack[:, own]) & (kind == "eeg")
            slow[own] = upsampled(stack[:, own], sfreq)
            recording = set_aside(recording, slow, "sampling rate")
            recording = set_aside(recording, scaled, "scale")
    return recording


def without_channels(steps: Sequence[Step], names: Sequence[str]) -> tuple[Step, ...]:
    """Return the steps without the mention of channels that take part after all."""
    kept = []
    for step in steps:
        if "channels" in step:
            step = step | dict(channels=[c for c in step["channels"] if c not in names])
        if step.get("channels", True):
            kept.append(step)
    return tuple(kept)
