"""Split a recording into conditions, by event, metadata or annotation."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import mne
import numpy as np

from .recording import Recording
from .spans import annotation_samples

if TYPE_CHECKING:
    import pandas as pd


def _match(names: Sequence[str], key: str) -> list[str]:
    """Return the names that ``key`` selects, by MNE's rule for ``/`` tags."""
    return mne.event.match_event_names(names, [key], on_missing="ignore")


def _keys(selection: Any) -> list[Any]:
    single = isinstance(selection, str) or not isinstance(selection, Iterable)
    return [selection] if single else list(selection)


class Trials(NamedTuple):
    """What is known of each epoch, of a recording or of a result."""

    size: int
    events: np.ndarray | None
    event_id: dict[str, int] | None
    metadata: "pd.DataFrame | None"

    @classmethod
    def of(cls, recording: Recording) -> "Trials":
        """Describe the epochs of a recording."""
        size = len(recording.lengths)
        return cls(size, recording.events, recording.event_id, recording.metadata)

    def _query(self, key: str) -> np.ndarray:
        known = f"The events are {list(self.event_id or {})}"
        if self.metadata is None:
            raise ValueError(
                f"No event matches {key!r}, and there is no metadata to query. {known}."
            )
        try:
            answer = self.metadata.eval(key)
            if answer.dtype.kind != "b":
                raise ValueError("it must be true or false for each epoch")
            return answer.to_numpy(bool, na_value=False)
        except Exception as error:  # pandas raises whatever the expression does
            raise ValueError(
                f"{key!r} matches no event, and fails as a metadata query ({error}). "
                f"{known}, and the metadata has {list(self.metadata.columns)}."
            ) from None

    def select(self, selection: Any) -> list[int]:
        """Return the epochs that names, tags, queries, indices or a mask select."""
        keys, mask = _keys(selection), np.zeros(self.size, bool)
        if not all(isinstance(key, str) for key in keys):
            try:
                mask[np.array(keys)] = True
            except IndexError:
                raise ValueError(
                    "A condition must be event names, a metadata query, a mask, or "
                    f"indices of the {self.size} epochs; got {selection!r}."
                ) from None
            keys = []
        event_id = self.event_id or {}
        for key in keys:
            codes = [event_id[name] for name in _match(list(event_id), key)]
            if codes and self.events is not None:
                mask |= np.isin(self.events[:, 2], codes)
            else:
                mask |= self._query(key)
        return np.flatnonzero(mask).tolist()


def _merged(intervals: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    merged: list[tuple[int, int]] = []
    for start, stop in sorted(intervals):
        if merged and start <= merged[-1][1]:
            merged[-1] = (merged[-1][0], max(stop, merged[-1][1]))
        else:
            merged.append((start, stop))
    return merged


def _select_annotated(
    recording: Recording, notes: Sequence[tuple[int, int, str]], selection: Any
) -> Recording:
    descriptions = list(dict.fromkeys(text for *_, text in notes))
    wanted: set[str] = set()
    for key in _keys(selection):
        if not isinstance(key, str) or not (found := _match(descriptions, key)):
            raise ValueError(
                f"No annotation with a duration matches {key!r}; there are "
                f"{descriptions}. For events without a duration, make Epochs first."
            )
        wanted.update(found)
    return recording.keep_samples(_merged(n[:2] for n in notes if n[2] in wanted))


def _labelled(conditions: Any) -> dict[str, Any]:
    if isinstance(conditions, Mapping):
        return {str(label): selection for label, selection in conditions.items()}
    keys = _keys(conditions)
    if not all(isinstance(key, str) for key in keys):
        raise TypeError(
            "conditions must be names, or a dict from a label to what it selects, "
            f"got {conditions!r}."
        )
    return {str(key): key for key in keys}


def split_conditions(
    inst: Any, recording: Recording, conditions: Any
) -> dict[str, Recording]:
    """Return the part of ``recording``, made from ``inst``, in each condition."""
    if isinstance(inst, mne.io.BaseRaw):
        notes = [note for note in annotation_samples(inst) if note[1] > note[0]]
        if conditions is None:
            # Whole descriptions, not tags: "rest" must not swallow "rest/closed".
            texts = defaultdict(list)
            for start, stop, text in notes:
                texts[text].append((start, stop))
            parts = {
                text: recording.keep_samples(_merged(own))
                for text, own in texts.items()
            }
        else:
            parts = {
                label: _select_annotated(recording, notes, selection)
                for label, selection in _labelled(conditions).items()
            }
    elif conditions is None:
        events = recording.events
        parts = {
            name: recording.keep_epochs(np.flatnonzero(events[:, 2] == code).tolist())
            for name, code in (recording.event_id or {}).items()
            if events is not None
        }
    else:
        parts = {
            label: recording.keep_epochs(Trials.of(recording).select(selection))
            for label, selection in _labelled(conditions).items()
        }
    empty = [label for label, part in parts.items() if not part.spans]
    if empty and conditions is not None:
        raise ValueError(
            f"The condition {empty[0]!r} has no clean samples: it selects nothing, or "
            "all of it was dropped, annotated as bad or cut off by tmin and tmax."
        )
    # Bad annotations, and events whose epochs were all dropped, are no conditions.
    parts = {label: part for label, part in parts.items() if part.spans}
    if not parts:
        raise ValueError(
            "No conditions were found. Raw needs annotations with a duration (for "
            "events without one, make Epochs first), and an array needs "
            "conditions={label: epoch indices}."
        )
    return parts
