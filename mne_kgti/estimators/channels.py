"""Which channels take part in a ``KernelGraph`` fit, and as what."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..core.prepare.reference import LEAST_EEG, average_reference
from ..recording.recording import Recording

SCALP_TYPES = ("eeg", "csd", "mag", "grad")
INTRACRANIAL_TYPES = ("seeg", "ecog", "dbs")


@dataclass(frozen=True, eq=False)
class Channels:
    """The roles of a recording's channels.

    Attributes
    ----------
    names : tuple of str
        Every channel, the confounds last.
    used : ndarray of int
        The channels that are read: those of nodes, then ``n_confounds`` confounds.
    eeg : ndarray of int
        Positions in ``used`` that get the average reference.
    node_names : tuple of str
        The nodes of the result.
    node_of : ndarray of int
        The node of each used channel that is not a confound.
    """

    names: tuple[str, ...]
    used: np.ndarray
    n_confounds: int
    eeg: np.ndarray
    node_names: tuple[str, ...]
    node_of: np.ndarray

    def rows(self, data: np.ndarray) -> np.ndarray:
        """Return the used rows of ``data``, which may be ``data`` itself."""
        return data[self.used] if len(self.used) < len(data) else data

    def select(self, data: np.ndarray) -> np.ndarray:
        """Return the used rows of ``data``, with EEG in the average reference."""
        return average_reference(data[self.used], self.eeg, copy=False)


def _nodes(
    names: Sequence[str], groups: Mapping[str, Sequence[str]] | None
) -> tuple[tuple[str, ...], np.ndarray]:
    """Return the node names, and the node of each channel."""
    label = {name: name for name in names}
    members = [str(name) for group in (groups or {}).values() for name in group]
    if unknown := [name for name in members if name not in label]:
        raise ValueError(f"groups names channels that are not picked: {unknown}.")
    if len(set(members)) < len(members):
        raise ValueError("groups lists a channel twice. Give each channel one node.")
    if clash := set(groups or ()) & (set(names) - set(members)):
        raise ValueError(
            f"The groups {sorted(clash)} have the names of other channels."
        )
    for node, group in (groups or {}).items():
        label.update(dict.fromkeys(map(str, group), str(node)))
    index = {node: i for i, node in enumerate(dict.fromkeys(label.values()))}
    return tuple(index), np.array([index[node] for node in label.values()], int)


def reference_electrode(recording: Recording, eeg: np.ndarray) -> np.ndarray:
    """Return the mask of the ``eeg`` channel that re-referencing to it has left zero.

    In the average reference it is a signal like the others.
    """
    referenced = recording.info is not None and recording.info["custom_ref_applied"]
    if not (referenced and recording.spans and eeg.sum() >= LEAST_EEG):
        return eeg & False
    first = recording.spans[0]
    sample = recording.read(first._replace(stop=first.start + 1))[:, 0]
    zero = eeg & recording.flat & (sample == 0)
    return zero & (zero.sum() == 1)


def assign_roles(
    recording: Recording,
    n_confounds: int,
    unmix: bool,
    groups: Mapping[str, Sequence[str]] | None,
) -> Channels:
    """Decide from the channel types what is referenced."""
    types, good = np.array(recording.types), recording.good
    is_node = np.arange(len(types)) < len(types) - n_confounds
    eeg = (types == "eeg") & is_node & ~recording.marked & unmix
    good = good | reference_electrode(recording, eeg)
    eeg &= good
    used = np.flatnonzero(good)
    node_names, node_of = _nodes(recording.names[: is_node.sum()], groups)
    node_of = node_of[good[is_node]]
    if len(set(node_of.tolist())) < 2:
        raise ValueError(
            "A graph needs at least two nodes with good channels, besides the "
            "confounds. Check picks, groups and confounds."
        )
    return Channels(
        names=recording.names,
        used=used,
        n_confounds=int((good & ~is_node).sum()),
        eeg=np.flatnonzero(eeg[used] & (eeg.sum() >= LEAST_EEG)),
        node_names=node_names,
        node_of=node_of,
    )
