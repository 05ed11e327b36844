"""From the tracker's tallies to the evidence that :mod:`...edges` decides on."""

import numpy as np
from scipy import special

from ...edges import Evidence, decide, share_above
from ..learner import Settings
from .basis import Basis
from .guard import Guard
from .update import ALPHA, FULL_RETREAT, NOISE, POWER, RETREAT, Weights, pulled


def _z_scores(ratio: np.ndarray, dof: np.ndarray) -> np.ndarray:
    """Return the normal scores of chi-squares that are ``ratio`` times their ``dof``.

    It is the signed root of the likelihood ratio, less its mean, and is far quicker
    than the exact tail (Barndorff-Nielsen 1986, Biometrika 73:307).
    """
    root = np.sqrt(dof * np.abs(ratio - 1 - np.log(ratio + 1e-30)))
    return np.copysign(root, ratio - 1) + np.sqrt(2 / dof) / 3


def _entry(links: np.ndarray, linear: np.ndarray) -> np.ndarray:
    """Return what each target's chief source would explain without its other children.

    A parent's children stand in for it, and all sources are fitted at once, so they
    share what is the parent's. The chief source k of a target t is the one that sends
    most in all. With S the ``links`` and L their ``linear`` parts, it is given

        S[k, t] + Σ min(S[k, c], L[c, t])

    over the nodes c: a child carries its copy linearly, and no more than it received.
    The other sources are given 0.
    """
    targets, entry = np.arange(len(links)), np.zeros(links.shape)
    chief = ((links > 0) * links.sum(axis=1, keepdims=True)).argmax(axis=0)
    direct, through = links[chief, targets], np.minimum(links[chief], linear.T)
    entry[chief, targets] = (direct + through.sum(axis=1)) * (direct > 0)
    return entry


def evidence_of(
    weights: Weights, basis: Basis, mixing: np.ndarray, pairs: np.ndarray
) -> Evidence:
    """Return the evidence on a mask of ``pairs``.

    The strength is ‖β‖² less its noise: the share of the target's innovations that the
    source explains. The linear features and the others are each tested by the ratio of
    the two, and the better test pays for there being two.
    """
    tallies = weights.tallies
    power, noise = tallies[POWER], tallies[NOISE]
    # A link has no evidence left if recent samples undo it, or if η pulls it to zero.
    gone = (weights.kept > 0) & (tallies[RETREAT] > tallies[FULL_RETREAT])
    pulled_out = (weights.norms == 0) & (power.sum(axis=0) > noise.sum(axis=0))
    present = pairs & ~gone & ~pulled_out
    dof = basis.ranks[:, : len(pairs)].clip(1)[..., None].astype(np.float32)
    z = _z_scores(power / (noise + np.float32(1e-30)), dof).max(axis=0)
    tail = special.ndtr(-z.astype(float))
    net = ((power - noise) * present).astype(float)
    pvalue = np.where(present, tail * (2 - tail), 1.0)
    # The linear coefficients are those of the source's innovation at each lag.
    overlap, (s, t) = np.ones(pairs.shape), np.nonzero(weights.kept)
    there, back = (
        weights.beta[a, :: basis.tables.shape[1], b] for a, b in ((s, t), (t, s))
    )
    lengths = np.sqrt(power[0, s, t] * power[0, t, s]) + 1e-30
    overlap[s, t] = np.abs(there * back).sum(axis=1) / lengths
    strength = net.sum(axis=0)
    links = strength.clip(0) * (weights.kept > 0)
    entry = _entry(links, net[0].clip(0, links))
    return Evidence(strength, net[0], pvalue, mixing, overlap=overlap, entry=entry)


def measures_of(
    settings: Settings, evidence: Evidence, weights: Weights, guard: Guard
) -> dict[str, np.ndarray]:
    """Return the edges, the p-values, and the floor and the flow in units of ‖α‖."""
    decision = decide(evidence, ALPHA, guard.pvalues)
    floor, noise = decision.floor.total, weights.tallies[NOISE].sum(axis=0)
    ahead = weights.norms * share_above(evidence.strength.clip(0), floor)
    ahead *= decision.pvalue < ALPHA
    return dict(
        adjacency=decision.edges,
        pvalue=decision.pvalue,
        floor=pulled(floor + noise, noise, settings.sparsity),
        flow=ahead - ahead.T,
    )
