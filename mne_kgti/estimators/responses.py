"""Gather the events of a recording, and have the responses to them removed."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from ..core.prepare.events import (
    RESPONSE_SECONDS,
    Train,
    epoch_times,
    event_times,
    remove_events,
)
from ..core.prepare.heart import find_heartbeats
from ..core.prepare.intervals import intersect
from ..core.prepare.latencies import around_latencies, find_latencies
from ..recording.events import epoch_types, event_onsets, heart_lead, read_channel
from .prepared import Prepared

UNMARKED_SECONDS = 0.4  # the sharp part of a response, by which it is recognised
FEWEST = 8  # events of a type; the mean of fewer would be mostly noise


def _pooled(types: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """Join the rare types of event into one, under all their names."""
    pooled = {name: np.array(own) for name, own in types.items() if len(own) >= FEWEST}
    if rare := [name for name in types if name not in pooled]:
        pooled[", ".join(rare)] = np.sort(np.concatenate([types[n] for n in rare]))
    return pooled


def _around(data: Prepared, onsets: np.ndarray, clock: np.ndarray) -> Train:
    """Return the train of events whose onsets are on the ``clock`` of the spans."""
    first, last = (round(s * (data.sfreq or 0)) for s in RESPONSE_SECONDS)
    onsets, clock = onsets * float(data.ratio), clock * float(data.ratio)
    return Train(event_times(onsets, np.arange(first, last), data.spans, clock))


def _evoked(data: Prepared) -> dict[str, Train]:
    """Return the trains of the epochs' own events, and of those that are annotated."""
    recording, (epoch, start, _) = data.recording, data.origins.T
    trains = {}
    if types := _pooled(epoch_types(recording)):
        offsets = np.rint((start - start.min()) * float(data.ratio)).astype(int)
        times = epoch_times(epoch, offsets, data.spans)
        trains = {name: Train(times[own], whole=True) for name, own in types.items()}
    annotated, starts = event_onsets(recording)
    reach = round(RESPONSE_SECONDS[1] * (recording.sfreq or 0))
    # Epochs may overlap, so each gets a clock of its own and the events that reach it.
    stride = max(recording.lengths) + 4 * reach
    within = starts[:, None] + [-reach, max(recording.lengths) + reach]
    for name, onsets in _pooled(annotated).items():
        onsets = np.unique(onsets)
        reached, own, _ = intersect(within, np.column_stack([onsets, onsets + 1]))
        onsets = reached[:, 0] + stride * own - starts[own]
        key = f"{name} (within epochs)" if name in trains else name
        trains[key] = _around(data, onsets, stride * epoch + start)
    return trains


def _unmarked(data: Prepared, epochs: Train) -> Train | None:
    """Return the train of a response at varying times after the epochs' event."""
    width = min(round(UNMARKED_SECONDS * (data.sfreq or 0)), epochs.times.shape[1] // 2)
    latencies = find_latencies(data.x, epochs.times, width)
    if latencies is None:
        return None
    return Train(around_latencies(epochs.times, latencies, np.arange(-width, width)))


def _heartbeats(data: Prepared, lead: str) -> Train:
    """Return the train of the beats in an ECG lead, found at the recorded rate."""
    (epoch, start, stop), sfreq = data.origins.T, data.recording.require_sfreq("ECG")
    ends = np.cumsum(stop - start)
    spans = np.column_stack([ends - (stop - start), ends])
    ecg = np.concatenate(read_channel(data.recording, lead))
    beats = find_heartbeats(ecg, spans, sfreq)
    span = np.searchsorted(ends, beats, side="right")
    clock = (max(data.recording.lengths) + round(4 * sfreq)) * epoch + start
    return _around(data, beats - spans[span, 0] + clock[span], clock)


def remove_responses(data: Prepared, keep: Collection[str]) -> None:
    """Remove what is time-locked to events and heartbeats, and note what was."""
    trains: dict[Any, Train] = {}
    if "evoked" not in keep:
        trains |= {("evoked", "event", k): v for k, v in _evoked(data).items()}
    if "heart" not in keep and (lead := heart_lead(data.recording)):
        trains["heart", "lead", lead] = _heartbeats(data, lead)
    if not data.valid.all():
        for key, (times, whole) in trains.items():
            trains[key] = Train(np.where(data.valid[times], times, -1), whole)
    if all(train.whole or key[0] == "heart" for key, train in trains.items()):
        # The epochs mark no other event, but one may follow theirs.
        for (*_, name), train in list(trains.items()):
            if train.whole and (found := _unmarked(data, train)) is not None:
                trains["unmarked", "event", name] = found
    _, removed = remove_events(data.x, trains, copy=False)
    for (kind, field, name), response in removed.items():
        data.steps.append({"step": kind, field: name, **response._asdict()})
    fitted = sum(response.n_parameters for response in removed.values())
    data.redundancy = 1 / max(1 - fitted / data.valid.sum(), 0.1)
