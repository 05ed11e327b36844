"""Cut a recording where it stands still, as if those samples were NaN.

Padding would be fitted as signal. One sensor that sticks changes how the rest mix,
which gives false edges between those.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable

import numpy as np

from ..core.prepare.dropouts import (
    HELD_SAMPLES,
    flat_runs,
    judge_dropouts,
    padding_runs,
    runs,
    sparseness,
)
from .recording import Recording, Span
from .roles import mark_by_signal
from .spans import leaving, scan, without

HELD_SECONDS = 0.05  # one channel must keep its value this long, and for HELD_SAMPLES
LONG = 10  # times that, for a dropout that is no clipped peak


def _cut(recording: Recording, gaps: Iterable[Span], kind: str) -> Recording:
    breaks = defaultdict(list)
    for epoch, start, stop in gaps:
        breaks[epoch].append((start, stop))
    if not breaks:
        return recording
    return scan(leaving(recording, without(recording.spans, breaks), kind))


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
    skipped, lost = judge_dropouts(flat, times, LONG * least)
    if len(lost):
        names = [recording.names[i] for i in lost]
        if len(lost) > recording.good.sum() / 2:
            raise ValueError(
                f"Channels {', '.join(names)} are flat or saturated for much of the "
                "time. Annotate those stretches as bad, or mark the channels as bad."
            )
        marked = recording.marked | np.isin(np.arange(len(recording.names)), lost)
        recording = recording.noting(dict(step="stuck", channels=names), marked=marked)
    line = np.zeros(times[-1] + 1, bool)
    line[times] = skipped
    gaps = (Span(a // stride, a % stride, b % stride) for a, b in runs(line).tolist())
    return _cut(recording, gaps, "saturation")


def scan_dropouts(recording: Recording, sensors: Collection[str]) -> Recording:
    """Scan a recording, and cut it at padding and where one of the ``sensors`` sticks.

    ``sensors`` are channel types. One that sticks for much of the time becomes bad.
    """
    least = max(HELD_SAMPLES, round(HELD_SECONDS * (recording.sfreq or 0)))
    stride, unmarked = max(recording.lengths) + 1, ~recording.marked
    is_sensor = np.isin(recording.types, list(sensors))
    padding: list[Span] = []
    stuck, votes = [np.empty((0, 3), int)], []

    def look(where: Span, block: np.ndarray, present: np.ndarray) -> None:
        rows = unmarked & present
        heard = block if rows.all() else block[rows]
        still = padding_runs(heard)
        flat = flat_runs(block, least) if is_sensor.any() else stuck[0]
        if len(still) or unmarked[flat[:, 0]].any():
            votes.append(sparseness(heard))
        for start, stop in still.tolist():
            padding.append(Span(where.epoch, where.start + start, where.start + stop))
        origin = stride * where.epoch + where.start
        stuck.append(flat + np.array([0, origin, origin]))

    recording = scan(recording, look)
    # Too few channels have an error of their own, and counts rest at zero by nature.
    if recording.good.sum() < 2 or sum(votes) > 0:
        return recording
    recording = mark_by_signal(_cut(recording, padding, "padding"), sensors)
    flat = np.vstack(stuck)
    watched = recording.good & np.isin(recording.types, list(sensors))
    flat = flat[watched[flat[:, 0]]]
    if len(flat) == 0 or not recording.spans:
        return recording
    return _without_stuck(recording, flat, least, stride)
