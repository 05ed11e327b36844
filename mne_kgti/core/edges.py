"""The one rule that decides an edge: evidence, then a floor, p-values and edges.

A conditional test asks whether a source's effect is exactly zero. In a recording it
never is: no unmixing is exact, and a channel that is measured with noise does not quite
screen off its neighbours. Each pair therefore has a floor, the strength that imperfect
measurement of the other links could make there, and the test is whether the strength
exceeds it (a minimum-effect test: Murphy and Myors 1999, J Appl Psychol 84:234).
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import special

from .jit import compiled_fast
from .significance import discoveries

# The weights of the floor. benchmarks/ablation.py measures the worth of each.
LEAK = 1.0  # of what the unmixing moved
PATH = 0.3  # of the weaker leg of a path through a third node
REFERENCE = 0.15  # the same through a shared reference; twice this loses weak hubs
SIBLING = 2.0  # of the weaker of two nonlinear links from one mixed parent
ECHO = 0.05  # of the reverse link, for a pair that shares no signal
MIXED_ECHO = 2.0  # what sharing a signal adds to that
WAVE_ECHO = 0.15  # of the reverse flow, through the shape of a shared waveform
SHARING = 0.002  # the mixing from which a pair shares a signal in full

LONGEST_PATH = 3  # each further node makes a path PATH times weaker still

# The guard can only raise a p-value, so it is not worked out above this one.
GUARDED = 0.05


class Evidence(NamedTuple):
    """What an estimator measured, as (n, n) arrays of [source, target].

    Attributes
    ----------
    strength : ndarray
        The conditional strength, net of chance, and 0 on the diagonal.
    linear : ndarray
        The part of the strength that is linear.
    pvalue : ndarray
        Against the null that the strength is exactly 0.
    mixing : ndarray
        The share of power that each pair shared at lag 0, and 0 on the diagonal.
    direction : ndarray | float
        Positive where the source leads, by a measure that mixing cannot make.
    overlap : ndarray | float
        How far the pair's two directions act at the same lags, from 0 to 1.
    entry : ndarray | float
        The strength before the target's weaker sources were conditioned on.
    common : ndarray | float
        The strength of a reference that the channels share, on each target: (n,).
    """

    strength: np.ndarray
    linear: np.ndarray
    pvalue: np.ndarray
    mixing: np.ndarray
    direction: np.ndarray | float = 0.0
    overlap: np.ndarray | float = 1.0
    entry: np.ndarray | float = 0.0
    common: np.ndarray | float = 0.0

    @property
    def linear_share(self) -> np.ndarray:
        """The share of the strength that is linear, and 1 where there is none."""
        strength = self.strength.clip(0) + 1e-300
        return np.clip(self.linear, 1e-300, strength) / strength


class Floor(NamedTuple):
    """The strength that each imperfection could make, as [source, target].

    Attributes
    ----------
    leak : ndarray
        A link whose source or target is not fully unmixed from this pair's.
    path : ndarray
        A mediator or a shared parent that is measured with noise.
    echo : ndarray
        The reverse link, when its ends are measured with noise.
    reference : ndarray
        A shared reference, which is known only through the channels' common mode.
    """

    leak: np.ndarray
    path: np.ndarray
    echo: np.ndarray
    reference: np.ndarray

    @property
    def total(self) -> np.ndarray:
        """The floor."""
        return self.leak + self.path + self.echo + self.reference


class Decision(NamedTuple):
    """What follows from the evidence, as [source, target].

    Attributes
    ----------
    links : ndarray
        The strengths that are beyond doubt, and 0 elsewhere.
    floor : Floor
        The floor that they make, in its parts.
    above_floor, guard : ndarray
        The p-values of the strength against its floor, and of the lagged asymmetry.
        The second is 0 where it was not needed.
    pvalue : ndarray
        The larger of the two, before correction.
    edges : ndarray of bool
        The pairs that control of the false discovery rate accepts.
    """

    links: np.ndarray
    floor: Floor
    above_floor: np.ndarray
    guard: np.ndarray
    pvalue: np.ndarray
    edges: np.ndarray


@compiled_fast
def _weaker_legs(near: np.ndarray, links: np.ndarray) -> np.ndarray:
    """Return maxₖ min(near[k, s], links[k, t]) for each s and t."""
    out = np.zeros(links.shape)
    for k in range(len(links)):
        for t in range(len(links)):
            row, first, second = out[t], near[k], links[k, t]
            for s in range(len(links) if second > 0 else 0):
                row[s] = max(row[s], min(first[s], second) * (s != t))
    return out.T


@compiled_fast
def _leaks(
    links: np.ndarray,
    order: np.ndarray,
    heard: np.ndarray,
    rest: np.ndarray,
    weight: float,
) -> np.ndarray:
    """Add up what each link leaks into weaker pairs, unless it is a trace itself."""
    n = len(links)
    leak, weaker = np.zeros((n, n)), np.ones((n, n))
    for pair in order:
        a, b = pair // n, pair % n
        weaker[a, b] = 0.0
        if links[a, b] > leak[a, b] + rest[a, b]:
            for s in range(n):
                row, free, ends = leak[s], weaker[s], heard[b]
                size = weight * links[a, b] * heard[a, s]
                for t in range(n if size > 0 else 0):
                    row[t] += size * ends[t] * free[t]
    return leak


def floor_of(
    links: np.ndarray,
    mixing: np.ndarray,
    echo: np.ndarray | float = ECHO,
    entry: np.ndarray | float = 0.0,
    linear: np.ndarray | float = 1.0,
    common: np.ndarray | float = 0.0,
) -> Floor:
    """Return the strength that imperfect measurement of some links could make.

    With S the links and M the mixing with 1 on its diagonal, the parts at s → t are

        leak = LEAK · Σ M[s, a] S[a, b] M[b, t]
        path = PATH · maxₖ min(N[s, k], S[k, t])
        echo = echo[s, t] · S[t, s].

    The sum is over the links a → b that are stronger than s → t and above their own
    leak and echo. A link that is below its leak is no leg of a path.

    The path follows from the data-processing inequality: what reaches t only through k
    can tell no more than the weaker of the two legs. N[s, k] is the larger of S and of
    the path itself, in either direction, so that k may be a mediator or a shared
    parent, and may be several links away from s.

    Parameters
    ----------
    links : ndarray, shape (n, n)
        The strengths that are beyond doubt, and 0 elsewhere and on the diagonal.
    mixing : ndarray, shape (n, n)
        The share of power that each pair shared at lag 0.
    echo : ndarray | float
        The share of the reverse link that can come back.
    entry : ndarray | float
        Where this is larger, it stands for S as a leg of a path. A parent's children
        stand in for it, and so make its conditional strength look small.
    linear : ndarray | float
        The linear share λ of each pair's strength. A nonlinear function of a mixed
        parent is mostly missed, and a sibling carries it whole and linearly. So the
        path gains SIBLING · λ · maxₖ min(H[k, s], H[k, t]), where H = (1 − λ)² S for
        parents k that share a signal.
    common : ndarray | float
        The strength C of a shared reference on each target. The model knows that
        reference only as the sum of all n channels, which also holds the copies that s
        has sent to its children. They add up in amplitude, so the past of s helps to
        clean the sum. That adds REFERENCE · λ · min((Σⱼ √(λ S)[s, j])² / n, C[t]).

    Returns
    -------
    Floor
        The four parts.
    """
    links = np.ascontiguousarray(links, float)
    echoed, present = np.multiply(echo, links.T, order="C"), np.flatnonzero(links)
    order = present[np.argsort(-links.flat[present], kind="stable")]
    heard = np.ascontiguousarray(mixing + np.eye(len(links)))
    leak = _leaks(links, order, heard, echoed, LEAK)
    np.fill_diagonal(leak, 0)
    path = np.zeros_like(links)
    legs = np.maximum(links, entry, order="C") * (links > leak)
    for _ in range(LONGEST_PATH):
        near = np.maximum(legs, path)
        path = PATH * _weaker_legs(np.maximum(near, near.T, order="C"), legs)
    mixed = np.minimum(mixing.sum(axis=1, keepdims=True) / SHARING, 1)
    curved = np.ascontiguousarray(legs * np.square(1 - linear) * mixed)
    path += SIBLING * linear * _weaker_legs(curved, curved)
    copied = np.sqrt(links * linear).sum(axis=1, keepdims=True) ** 2 / len(links)
    reference = (
        REFERENCE * linear * np.minimum(copied, common) * (1 - np.eye(len(links)))
    )
    return Floor(leak, path, echoed, reference)


def echo_share(evidence: Evidence) -> np.ndarray:
    """Return the share of each pair's reverse link that can come back as its own.

    Noise on a source lets the target's past tell about it, which echoes a link back
    weakly. Noise that a pair shares echoes it in full, and at the same lags. With m the
    mixing, the linear part of a pair's strength can therefore be this share,

        ECHO + MIXED_ECHO · min(1, m / SHARING) · overlap².

    The direction that is both the stronger and the leading one is the link and not its
    echo, and is spared the second term. The target's copy of a spike also tells how far
    the source is through that waveform. That is nonlinear, and can be WAVE_ECHO times
    the linear flow the other way.
    """
    strength = evidence.strength.clip(0) + 1e-300
    doubtful = (strength < strength.T) | (evidence.direction < 0)
    shared = np.minimum(evidence.mixing / SHARING, 1) * np.square(evidence.overlap)
    linear = evidence.linear_share
    wave = np.maximum(-evidence.direction, 0) / np.maximum(strength.T, 1e-12)
    return (
        linear * (ECHO + MIXED_ECHO * shared * doubtful)
        + (1 - linear) * WAVE_ECHO * wave
    )


def share_above(strength: np.ndarray, floor: np.ndarray) -> np.ndarray:
    """Return max(0, 1 − √(floor / strength)): the share of an effect above its floor.

    A strength is a squared effect, and a z score grows with the effect itself. So z
    times this share is the z score of the effect against the floor.
    """
    return 1 - np.sqrt(floor / np.maximum(strength, floor + 1e-300))


def pvalue_above(
    pvalue: np.ndarray, strength: np.ndarray, floor: np.ndarray
) -> np.ndarray:
    """Turn p-values against a strength of 0 into p-values against the floor."""
    z = -special.ndtri(np.maximum(pvalue, 1e-300) / 2)
    return 2 * special.ndtr(-z * share_above(strength, floor))


def decide(
    evidence: Evidence,
    alpha: float,
    guard: Callable[[np.ndarray], np.ndarray] | None = None,
) -> Decision:
    """Decide which pairs are edges.

    The links that make the floor are those whose p-value is under one over the number
    of pairs, so that chance adds about one. An edge must exceed its floor and pass the
    guard; the p-value of both is the larger of the two. The false discovery rate is
    then controlled over all pairs.

    Parameters
    ----------
    evidence : Evidence
        What was measured.
    alpha : float
        The false discovery rate.
    guard : callable | None
        Takes a mask of pairs, and returns an (n, n) array with their p-values against
        the null that they are only mixed. None takes the evidence at face value, with
        no guard and a floor of 0.

    Returns
    -------
    Decision
        The floor, the p-values and the edges.

    References
    ----------
    Berger RL (1982). Technometrics 24:295.
    Benjamini Y, Hochberg Y (1995). J R Stat Soc B 57:289.
    """
    strength, n = evidence.strength.clip(0), len(evidence.strength)
    links = strength * (evidence.pvalue < 1 / (n * n))
    links *= guard is not None
    floor = floor_of(
        links,
        evidence.mixing,
        echo_share(evidence),
        evidence.entry,
        evidence.linear_share,
        evidence.common,
    )
    above = pvalue_above(evidence.pvalue, strength, floor.total)
    np.fill_diagonal(above, 1)
    asymmetric = np.zeros((n, n))
    if guard is not None:
        needed = above < max(GUARDED, alpha)
        asymmetric[needed] = guard(needed)[needed]
    pvalue = np.maximum(above, asymmetric)
    return Decision(links, floor, above, asymmetric, pvalue, discoveries(pvalue, alpha))
