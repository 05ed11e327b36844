"""Turn the tracker of a checkpoint of format version 1 into today's."""

from typing import Any

import numpy as np

from .algorithm import WARM_UP
from .basis import inverse
from .guard import BLOCK, Guard
from .nodes import Nodes
from .timer import LATENCY, Timer
from .update import STALE, Weights


def _weights(old: dict[str, Any], ranks: np.ndarray) -> Weights:
    """Return the old α as β, with its noise shared out among the features."""
    alpha, (power, noise, retreat, full) = old["alpha"], old["tallies"]
    linear = np.square(alpha[:, :: old["basis.tables"].shape[1]]).sum(axis=1)
    shares = (ranks * inverse(ranks.sum(axis=0)))[..., None]
    tallies = [
        linear,
        (power - linear).clip(0),
        *(shares * noise),
        retreat,
        (1 - STALE) * full,
    ]
    return Weights(
        beta=alpha,
        tallies=np.array(tallies, np.float32),
        norms=np.sqrt(power),
        kept=(power > 0).astype(np.float32),
        seen=old["count"] - old["started"],
    )


def _guard(old: dict[str, Any], n_lags: int, seen: int) -> Guard:
    """Return the old sums as the first of today's. Both have mean 0 under mixing."""
    power, noise = old["tallies"][:2]
    guard, pairs = Guard.empty(len(power), n_lags), np.flatnonzero(power > noise)
    moments = old["guard.moments"].reshape(2, -1, power.size)[..., pairs]
    sums = np.zeros((len(pairs), *guard.sums.shape[1:]))
    sums[..., 0] = seen / BLOCK
    sums[..., 1 : 1 + moments.shape[1]] = moments.transpose(2, 0, 1)
    return Guard(guard.x, guard.white, pairs, sums, 0)


def tracker_from_v1(old: dict[str, Any]) -> dict[str, Any]:
    """Return the entries that the tracker has gained, given those of version 1.

    The model is kept, on nodes that are the channels themselves. Its next block brings
    a calibration, which unmixes them and carries the coefficients over.
    """
    if old.get("basis", True) is None:
        return dict(due=WARM_UP, model=None)
    cleaner, basis = (
        {key.partition(".")[2]: v for key, v in old.items() if key.startswith(part)}
        for part in ("cleaner.", "basis.")
    )
    n_features = basis["tables"].shape[1]
    basis["ranks"] = np.outer([1, n_features - 1], basis["ranks"]) / n_features
    basis["own"] = basis["own"][:, ::-1].copy()
    basis["common"] = basis["common"][None, ::-1].copy()
    weights = _weights(old, basis["ranks"])
    guard = _guard(old, max(1, int(basis["edges"].max()) - 1), weights.seen)
    cleaner["tail"] = np.pad(cleaner["tail"], ((0, 0), (2 * LATENCY, 0)))
    parts = dict(
        cleaner=cleaner,
        timer=vars(Timer.empty()),
        nodes=vars(Nodes.plain(basis["gain"] > 0, 0)),
        basis=basis,
        weights=vars(weights),
        guard=vars(guard),
    )
    return dict(due=old["count"]) | {
        f"model.{name}.{key}": value
        for name, part in parts.items()
        for key, value in part.items()
    }
