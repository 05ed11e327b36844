"""Cut a recording where it stands still, as if those samples were NaN.

Padding would be fitted as signal. One sensor that sticks changes how the rest mix,
which gives false edges between those.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np

from ..core.prepare.dropouts import (
    all_equal,
    flat_runs,
    held_runs,
    judge_dropouts,
    runs,
)
from .recording import Recording, Span
from .spans import scan, without

_HELD_SAMPLES, _HELD_SECONDS = 16, 0.05  # one channel must keep its value for both
_ZERO_SAMPLES = 4
_LONG = 10  # times that, for a dropout that is no clipped peak


def _padding(block: np.ndarray) -> np.ndarray:
    """Return the runs in which all rows keep their values, or briefly drop to zero."""
    limits = held_runs(all_equal(block[:, 1:], block[:, :-1]), _ZERO_SAMPLES)
    dropped = (limits[:, 0] > 0) & ~block[:, limits[:, 0]].any(axis=0)
    return limits[dropped | (np.diff(limits)[:, 0] >= _HELD_SAMPLES)]


def _cut(recording: Recording, gaps: Iterable[Span], what: str) -> Recording:
    breaks = defaultdict(list)
    for epoch, start, stop in gaps:
        breaks[epoch].append((start, stop))
    kept = replace(recording, spans=without(recording.spans, breaks))
    if not (count := recording.n_samples - kept.n_samples):
        return recording
    note = f"{count} samples at which {what} were left out."
    return scan(replace(kept, notes=(*recording.notes, note)))


def _without_stuck(
    recording: Recording, flat: np.ndarray, least: int, stride: int
) -> Recording:
    """Leave out single channels' runs, on a line with an epoch every ``stride``."""
    times = np.concatenate(
        [
            stride * epoch + np.arange(start, stop)
            for epoch, start, stop in recording.spans
        ]
    )
    skipped, lost = judge_dropouts(flat, times, _LONG * least)
    if len(lost):
        names = ", ".join(recording.names[i] for i in lost)
        if len(lost) > recording.good.sum() / 2:
            raise ValueError(
                f"Channels {names} are flat or saturated for much of the time. "
                "Annotate those stretches as bad, or mark the channels as bad."
            )
        note = f"Taken as bad, for being flat or saturated much of the time: {names}."
        marked = recording.marked | np.isin(np.arange(len(recording.names)), lost)
        recording = replace(recording, marked=marked, notes=(*recording.notes, note))
    line = np.zeros(times[-1] + 1, bool)
    line[times] = skipped
    gaps = (Span(a // stride, a % stride, b % stride) for a, b in runs(line).tolist())
    return _cut(recording, gaps, "a sensor was flat or saturated")


def scan_dropouts(recording: Recording, sensors: Collection[str]) -> Recording:
    """Scan a recording, and cut it at padding and where one of the ``sensors`` sticks.

    ``sensors`` are channel types. One that sticks for much of the time becomes bad.
    """
    least = max(_HELD_SAMPLES, round(_HELD_SECONDS * (recording.sfreq or 0)))
    stride, unmarked = max(recording.lengths) + 1, ~recording.marked
    is_sensor = np.isin(recording.types, list(sensors))
    padding: list[Span] = []
    stuck = [np.empty((0, 3), int)]

    def look(where: Span, block: np.ndarray, present: np.ndarray) -> None:
        rows = unmarked & present
        for start, stop in _padding(block if rows.all() else block[rows]).tolist():
            padding.append(Span(where.epoch, where.start + start, where.start + stop))
        if is_sensor.any():
            origin = stride * where.epoch + where.start
            stuck.append(flat_runs(block, least) + np.array([0, origin, origin]))

    recording = scan(recording, look)
    if recording.good.sum() < 2:  # which has an error of its own
        return recording
    recording = _cut(recording, padding, "all channels stood still")
    flat = np.vstack(stuck)
    watched = recording.good & is_sensor
    flat = flat[watched[flat[:, 0]]]
    if len(flat) == 0 or not recording.spans:
        return recording
    return _without_stuck(recording, flat, least, stride)
