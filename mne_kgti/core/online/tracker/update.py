"""The tracker's update: group zero-attracting LMS on one block of samples.

With z the white features of a source, e the error of a target and α the model, a block
moves the running estimate β by

    β ← β + μ (α + mean(z e) − β),    α = β · max(0, 1 − η / ‖β‖).

This is the paper's update in its dual-averaging form (Xiao 2010, J Mach Learn Res
11:2543). The pull towards zero acts on α alone, so β stays unbiased and can be tested
(Zhang and Zhang 2014, J R Stat Soc B 76:217).
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special

from ...jit import compiled_fast
from ...resources import thread_map
from ..learner import Settings
from .basis import Basis, filtered, inverse, source_groups

ALPHA = 0.05  # the false discovery rate, which is the batch estimator's default
CLIP = 4.0  # innovations beyond this many SD count as that many
# A link has gone if the latest third of the memory bears out under a quarter of it.
RECENT, STALE = 3, 0.25

# The tallies of a pair. ‖β‖², and what it would be if the updates were independent
# noise, each for the linear features and for the others; how far recent updates took
# β back, and how far they would have if the link had gone.
POWER, NOISE, RETREAT, FULL_RETREAT = slice(0, 2), slice(2, 4), 4, 5
N_TALLIES = 6


@compiled_fast
def predicted(z: np.ndarray, beta: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """Return what (sources, features, times) add to (targets, times)."""
    out = np.zeros((kept.shape[1], z.shape[2]), np.float32)
    for s in range(len(z)):
        for target in np.flatnonzero(kept[s]):
            row = out[target]
            for f in range(z.shape[1]):
                weight, values = kept[s, target] * beta[s, f, target], z[s, f]
                for t in range(len(row)):
                    row[t] += weight * values[t]
    return out


@compiled_fast
def _move(
    beta: np.ndarray,
    slope: np.ndarray,
    calm: np.ndarray,
    kept: np.ndarray,
    rates: np.ndarray,
    n_features: int,
    before: np.ndarray,
) -> np.ndarray:
    """Turn ``slope`` into the new β, and return the tallies after it."""
    after = np.empty_like(before)
    n_sources, width, n = beta.shape
    sums, fading = np.empty((5, n), np.float32), (1 - rates) ** RECENT
    for s in range(n_sources):
        sums.fill(0)
        lost, along = kept[s] - np.float32(1), sums[4]
        for f in range(width):
            old, new, kind = beta[s, f], slope[s, f], min(f % n_features, 1)
            power, noise = sums[kind], sums[2 + kind]
            for t in range(n):
                new[t] = rates[t] * (calm[kind, s] * new[t] + lost[t] * old[t])
            for t in range(n):
                noise[t] += new[t] * new[t]
                along[t] += new[t] * old[t]
            for t in range(n):
                new[t] += old[t]
                power[t] += new[t] * new[t]
        for kind in range(2):
            for t in range(n):
                after[kind, s, t] = sums[kind, t]
                faded = (1 - rates[t]) ** 2 * before[2 + kind, s, t]
                after[2 + kind, s, t] = faded + sums[2 + kind, t]
        for t in range(n):
            # What is noise in β is taken back whether or not the link is there.
            gone = (1 - STALE) * (before[0, s, t] + before[1, s, t])
            gone += STALE * (before[2, s, t] + before[3, s, t])
            after[4, s, t] = fading[t] * before[4, s, t] - along[t]
            after[5, s, t] = fading[t] * before[5, s, t] + rates[t] * gone
    return after


def pulled(power: np.ndarray, noise: np.ndarray, sparsity: np.ndarray) -> np.ndarray:
    """Return ‖α‖ from ‖β‖². Unless η is set, it is the norm that chance gives."""
    pull = np.where(np.isnan(sparsity), np.sqrt(noise), sparsity)
    return np.maximum(np.sqrt(power) - pull, 0)


def _by_kind(values: np.ndarray, basis: Basis) -> np.ndarray:
    """Sum (sources, features, ...) over the linear features, and over the others."""
    values = values.reshape(len(values), -1, basis.tables.shape[1], *values.shape[2:])
    sums = values.sum(axis=1)
    return np.array([sums[:, 0], sums[:, 1:].sum(axis=1)])


def _rates(settings: Settings, basis: Basis, count: int, seen: int) -> np.ndarray:
    """Return the share μ of its error that each target's β loses in this block."""
    # The step starts as a running mean's, and stops falling at the memory.
    fading = -np.expm1(-count * settings.pooling / settings.memory)
    automatic = max(fading, count / (seen + count))
    steps = np.resize(settings.step_size, len(basis.gain)) * count
    given = steps / (max(basis.ranks.sum(), 1.0) + steps)
    return np.where(np.isnan(steps), automatic, given).astype(np.float32)


@dataclass(frozen=True, eq=False)
class Weights:
    """The coefficients, and what is known of their noise.

    Attributes
    ----------
    beta : ndarray, shape (sources, features, targets)
        The running estimate.
    tallies : ndarray, shape (6, sources, targets)
        Its power, its noise and its retreat.
    norms : ndarray, shape (sources, targets)
        ‖α‖.
    kept : ndarray, shape (sources, targets)
        The share of β that the model predicts with: 0 unless the pair stands out.
    seen : int
        The samples that β has learnt from.
    """

    beta: np.ndarray
    tallies: np.ndarray
    norms: np.ndarray
    kept: np.ndarray
    seen: int

    @classmethod
    def empty(cls, n: int, width: int) -> Self:
        """Return the weights of ``n`` nodes before their first block."""
        zeros = np.zeros((N_TALLIES, n, n), np.float32)
        return cls(np.zeros((n, width, n), np.float32), zeros, zeros[0], zeros[0], 0)

    def updated(
        self,
        settings: Settings,
        basis: Basis,
        signals: np.ndarray,
        usable: np.ndarray,
        n_threads: int,
    ) -> Self:
        """Learn from the ``usable`` ones of the last columns of ``signals``."""
        if not (count := int(usable.sum())):
            return self
        groups, rates = (
            source_groups(len(signals)),
            _rates(settings, basis, count, self.seen),
        )
        beta, tallies = np.empty_like(self.beta), np.empty_like(self.tallies)

        def contribution(sources: slice) -> tuple[np.ndarray, np.ndarray]:
            z = basis.features(signals, len(usable), sources)
            z = z if usable.all() else z.compress(usable, axis=2)
            return z, predicted(z, self.beta[sources], self.kept[sources])

        features, parts = zip(*thread_map(contribution, groups, n_threads), strict=True)
        errors = filtered(signals, basis.own, len(usable))[:, usable].clip(-CLIP, CLIP)
        # The model is fitted to the block with one gain, which is 1 when it is right.
        # So no error exceeds its innovation, and no step can make the update diverge.
        model = sum(parts[1:], parts[0])
        gain = np.vecdot(model, errors) / (np.vecdot(model, model) + np.float32(1e-20))
        gain = gain.clip(0, 2)
        errors -= gain[:, None] * model

        def move(index: int) -> None:
            sources, z = groups[index], features[index]
            slope = beta[sources]
            np.matmul(z.reshape(-1, count), errors.T, slope.reshape(-1, len(errors)))
            if settings.first_lag == 0:
                own = np.arange(len(errors))[sources]
                slope[np.arange(len(z)), :, own] = 0
            # As in normalised LMS, a source that is louder than usual steps less far.
            energy = _by_kind(np.vecdot(z, z), basis) / basis.ranks[:, sources].clip(1)
            tallies[:, sources] = _move(
                self.beta[sources],
                slope,
                (1 / energy.clip(count)).astype(np.float32),
                self.kept[sources] * gain,
                rates,
                basis.tables.shape[1],
                self.tallies[:, sources].copy(),
            )

        list(thread_map(move, range(len(groups)), n_threads))
        moved = replace(self, beta=beta, tallies=tallies, seen=self.seen + count)
        return moved._attracted(settings, basis)

    def _attracted(self, settings: Settings, basis: Basis) -> Self:
        """Pull β towards zero, and leave out of the model what does not stand out."""
        power, noise = self.tallies[POWER], self.tallies[NOISE]
        total, dof = power.sum(axis=0), basis.ranks.clip(1)
        sparsity = np.resize(settings.sparsity, len(total)).astype(np.float32)
        norms = pulled(total, noise.sum(axis=0), sparsity)
        # Chance puts a source in a target's model as often as ALPHA.
        price = special.chdtri(dof, ALPHA / dof.size) / dof
        stands_out = (power > price[..., None].astype(np.float32) * noise).any(axis=0)
        # What the model leaves of a link would be credited to its source's relatives.
        shrunk = norms / (np.sqrt(total) + np.float32(1e-30))
        kept = stands_out * np.where(np.isnan(sparsity), np.float32(1), shrunk)
        return replace(self, norms=norms, kept=kept)

    def between(self, n: int) -> Self:
        """Return the weights among the first ``n`` signals, which are the nodes."""
        beta, tallies = self.beta[:n, :, :n], self.tallies[:, :n, :n]
        norms, kept = self.norms[:n, :n], self.kept[:n, :n]
        return type(self)(beta, tallies, norms, kept, self.seen)

    def mapped(self, settings: Settings, basis: Basis, maps: np.ndarray) -> Self:
        """Carry β over to a new ``basis``, given each source's map to its features."""
        beta, tallies = maps @ self.beta, self.tallies.copy()
        power = _by_kind(np.square(beta), basis)
        # New units are no new evidence: every tally of a pair scales with ‖β‖².
        old = self.tallies[POWER]
        tallies[NOISE] *= power * inverse(old)
        tallies[RETREAT:] *= power.sum(axis=0) * inverse(old.sum(axis=0))
        tallies[POWER] = power
        return replace(self, beta=beta, tallies=tallies)._attracted(settings, basis)
