"""Bring a checkpoint of format version 1 up to date."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ..core.online.tracker.upgrade import tracker_from_v1


def _leaves(
    node: dict[str, Any], name: str, arrays: dict[str, np.ndarray]
) -> Iterator[tuple[str, Any]]:
    """Yield the dotted names and the values in the tree that version 1 stored."""
    if "array" in node:
        yield name, arrays[node["array"]]
    elif "value" in node:
        yield name, node["value"]
    elif "tuple" in node:
        yield name, len(node["tuple"])
        for index, item in enumerate(node["tuple"]):
            yield from _leaves(item, f"{name}.{index}", arrays)
    else:
        for key, item in node["fields"].items():
            yield from _leaves(item, f"{name}.{key}", arrays)


def entries_from_v1(
    header: dict[str, Any], arrays: dict[str, np.ndarray]
) -> dict[str, Any]:
    """Return the entries that version 2 has for the same model."""
    entries: dict[str, Any] = {}
    for key, node in header["run"]["fields"].items():
        entries.update(_leaves(node, "learner" if key == "state" else key, arrays))
    entries |= {f"options.{key}": v for key, v in entries.pop("options").items()}
    for index in range(entries["history"]):
        for place, key in enumerate(("n_samples", "strength", "sizes")):
            entries[f"history.{index}.{key}"] = entries[f"history.{index}.{place}"]
    # Version 1 worked at the recorded rate, and did not store the channels' types.
    entries["steps"] = []
    unknown = np.zeros(len(entries["names"]), bool)
    roles = dict(pooling=1, eeg=unknown, reference=unknown, timed=False, known=False)
    entries |= {f"roles.{key}": value for key, value in roles.items()}
    if entries["options.algorithm"] != "paper":
        old = {name.removeprefix("learner."): v for name, v in entries.items()}
        entries |= {f"learner.{key}": v for key, v in tracker_from_v1(old).items()}
    return entries
