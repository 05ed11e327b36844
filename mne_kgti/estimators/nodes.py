"""From clean channels to the signals that become nodes."""

from typing import NamedTuple

import numpy as np

from ..core.features import span_times, spread_sample
from ..core.prepare.copies import refuse_copies
from ..core.prepare.unmixing import unmix
from .channels import Channels
from .preparation import Prepared

# No unmixing is exact: a node keeps up to this share of the power of its neighbours.
_CROSS_TALK = 0.1
_REFERENCE_TALK = 2.5  # over the number of channels in an average reference


class Sources(NamedTuple):
    """The signals of a fit, the confounds last.

    Attributes
    ----------
    filters, patterns : ndarray
        From the used channels to the signals, and back.
    sensors : list of str
        The channel that each signal is named after.
    cross_talk : ndarray
        The share of its neighbours' power that each may hold; 0 if not unmixed.
    nodes : ndarray
        The node of each signal that is not a confound.
    """

    filters: np.ndarray
    patterns: np.ndarray
    sensors: list[str]
    cross_talk: np.ndarray
    nodes: np.ndarray


def separate(data: Prepared, channels: Channels) -> Sources:
    """Unmix the channels that call for it, in place."""
    mixed, kept = channels.mixed, np.ones(len(channels.used), bool)
    filters, patterns = np.eye(len(kept)), np.eye(len(kept))
    cross_talk = np.zeros(len(kept))
    found = unmix(
        data.x, mixed, data.segments(), channels.n_confounds, channels.surely_mixed
    )
    if found is not None:
        named = mixed[found.sensors]
        kept[mixed] = np.isin(mixed, named)
        filters[np.ix_(named, mixed)] = found.filters
        patterns[np.ix_(mixed, named)] = found.patterns
        filters, patterns = filters[kept], patterns[:, kept]
        cross_talk[mixed] = _CROSS_TALK
        cross_talk[channels.eeg] = max(
            _CROSS_TALK, _REFERENCE_TALK / max(len(channels.eeg), 1)
        )
        data.transform(filters)
        how = "symmetric whitening of their innovations"
        if found.by_ica:
            how = f"ICA into {len(named)} sources, each named after its closest sensor"
        data.steps.append(dict(step="unmixing", n_channels=len(mixed), method=how))
    nodes = channels.node_of[kept[: len(channels.node_of)]]
    sample = data.x[: len(nodes), spread_sample(span_times(data.spans), 2048, 1)]
    refuse_copies(sample, [channels.node_names[node] for node in nodes])
    if len(set(nodes.tolist())) < 2:
        raise ValueError(
            "After unmixing, fewer than two nodes are left. Pick more channels, or "
            "pass unmix=False."
        )
    sensors = [channels.names[i] for i in channels.used[kept]]
    return Sources(filters, patterns, sensors, cross_talk[kept], nodes)
