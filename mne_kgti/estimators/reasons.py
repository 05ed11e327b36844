"""Why a pair is or is not an edge, in words."""

from collections.abc import Sequence

import numpy as np

from ..core import edges
from .nodes import NodeFit


def _cause(found: NodeFit, pair: tuple[int, ...], names: Sequence[str]) -> str:
    """Name the link or the node that makes most of a pair's floor."""
    (s, t), floor = pair, found.decision.floor
    links, mixing = found.decision.links, found.evidence.mixing + np.eye(len(names))
    largest = np.argmax([part[pair] for part in floor])
    if largest == 0:
        leaks = np.outer(mixing[s], mixing[t]) * links
        leaks[pair] = 0
        a, b = np.unravel_index(leaks.argmax(), leaks.shape)
        return f"leakage from {names[a]} → {names[b]}"
    if largest == 1:
        near = np.maximum.reduce(
            [links[s], links[:, s], floor.path[s], floor.path[:, s]]
        )
        return f"a path through {names[np.minimum(near, links[:, t]).argmax()]}"
    if largest == 2:
        return f"an echo of {names[t]} → {names[s]}"
    return "a path through the reference that the channels share"


def explain(found: NodeFit, pair: tuple[int, ...], names: Sequence[str]) -> str:
    """Say which test decided a [source, target] pair of the fitted nodes."""
    decision, (source, target) = found.decision, (names[i] for i in pair)
    strength, floor = found.strength[pair], decision.floor.total[pair]
    # The largest p-value that would have made this pair an edge.
    n_pairs, n_edges = len(names) * (len(names) - 1), decision.edges.sum()
    bar = found.alpha * (n_edges + 1) / n_pairs
    short = f"p = {{:.2g}}; among {n_pairs} pairs, an edge needs p ≤ {bar:.2g}"
    opening = f"{source} → {target} is no edge. Its strength of {strength:.2g}"
    if decision.edges[pair]:
        guarded = ", and mixing cannot explain it" * bool(decision.guard[pair])
        return (
            f"{source} → {target} is an edge. Its strength of {strength:.2g} exceeds "
            f"its floor of {floor:.2g}{guarded} (p = {decision.pvalue[pair]:.2g})."
        )
    if found.evidence.pvalue[pair] > bar:
        return (
            f"{opening} could be chance, given the other channels "
            f"({short.format(found.evidence.pvalue[pair])})."
        )
    if decision.above_floor[pair] > min(bar, edges.GUARDED):
        return (
            f"{opening} is more than chance, but does not clearly exceed its floor of "
            f"{floor:.2g}, which is mostly {_cause(found, pair, names)} "
            f"({short.format(decision.above_floor[pair])})."
        )
    return (
        f"{opening} exceeds its floor of {floor:.2g}, but mixing could explain it, "
        "since it shows too little asymmetry in time "
        f"({short.format(decision.guard[pair])})."
    )
