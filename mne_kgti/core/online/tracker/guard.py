"""The guard of :mod:`..batch.leakage` as fading sums, at a fixed cost a block."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import special

from ...features import GRID
from ...jit import compiled, compiled_fast
from .basis import Basis, filtered

LOUD = 1.5  # a block above this many SD is scaled down to it, so no artefact prevails
N_KINDS = 3  # the plain covariance, and the two parts of the weighted one
_WEIGHTS = np.array([np.cos(0.9 * GRID), np.sin(0.9 * GRID)], np.float32)
_LOW, _PER_SD, _LAST = GRID[0], 1 / (GRID[1] - GRID[0]), len(GRID) - 1


@compiled_fast
def _weighted(
    values: np.ndarray, turns: np.ndarray, share: np.float32, out: np.ndarray, row: int
) -> None:
    """Write both parts of the weights times the values, about their weighted mean."""
    a = b = c = d = np.float32(0)
    for t in range(len(values)):
        a, b = a + turns[0, t], b + turns[1, t]
        c, d = c + turns[0, t] * values[t], d + turns[1, t] * values[t]
    real, imag = out[-2, row], out[-1, row]
    for t in range(len(values)):
        x, y = (a * values[t] - c) * share, (b * values[t] - d) * share
        real[t] = turns[0, t] * x - turns[1, t] * y
        imag[t] = turns[0, t] * y + turns[1, t] * x


@compiled_fast
def _factors(
    both: np.ndarray,
    usable: np.ndarray,
    share: np.float32,
    edges: np.ndarray,
    weights: np.ndarray,
    plain: np.ndarray,
    ahead: np.ndarray,
    behind: np.ndarray,
) -> None:
    """Fill what each source brings to the terms, with bins of lags as the first axis.

    ``both`` holds the whitened signals w and the plain ones x. ``ahead`` multiplies
    w_target(now): it gets w(past), and x(past) weighted by exp(iu x(past)). ``behind``
    gets w(now) so weighted, and multiplies x_target(past), which ``plain`` gets.
    """
    n_times, longest = len(usable), edges[-1]
    sums = np.empty((2, both.shape[2] + 1))
    turns = np.empty((2, n_times), np.float32)
    for s in range(both.shape[1]):
        white = signal = sums[0, 0] = sums[1, 0] = 0.0
        for t in range(both.shape[2]):
            white, signal = white + both[0, s, t], signal + both[1, s, t]
            sums[0, t + 1], sums[1, t + 1] = white, signal
        for k in range(len(edges) - 1):
            past, scale = plain[k, s], 1 / (edges[k + 1] - edges[k])
            for kind in range(2):
                row = past if kind else ahead[k, 0, s]
                late, early = (
                    sums[kind, longest - edges[k] :],
                    sums[kind, longest - edges[k + 1] :],
                )
                for t in range(n_times):
                    row[t] = (late[t] - early[t]) * scale
            for t in range(n_times):
                cell = np.uint32(min(max((past[t] - _LOW) * _PER_SD + 0.5, 0), _LAST))
                turns[0, t] = weights[0, cell] * usable[t]
                turns[1, t] = weights[1, cell] * usable[t]
            _weighted(past, turns, share, ahead[k], s)
            _weighted(both[0, s, longest - 1 :], turns, share, behind[k], s)


def _products(
    basis: Basis, clean: np.ndarray, usable: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return one block's covariances and their mirror images, (bins, kinds, n, n)."""
    edges, n, n_times = basis.past_edges, len(clean), len(usable)
    span, n_bins = n_times + edges[-1] - 1, len(edges) - 1
    signals = clean * basis.gain[:, None]
    recent = signals[:, -span:]
    signals /= np.maximum(1, np.sqrt(np.vecdot(recent, recent) / span) / LOUD)[:, None]
    both = np.array([filtered(signals, basis.common, span), recent], np.float32)
    plain = np.empty((n_bins, n, n_times), np.float32)
    ahead = np.empty((n_bins, N_KINDS, n, n_times), np.float32)
    behind = np.empty((n_bins, 2, n, n_times), np.float32)
    gate, share = usable.astype(np.float32), np.float32(1 / max(usable.sum(), 1))
    _factors(both, gate, share, edges, _WEIGHTS, plain, ahead, behind)
    forward = ahead.reshape(-1, n_times) @ (both[0, :, -n_times:] * gate).T
    mirrored = behind.reshape(n_bins, -1, n_times) @ plain.mT
    return forward.reshape(n_bins, -1, n, n), mirrored.reshape(n_bins, -1, n, n)


@compiled
def _accumulate(
    forward: np.ndarray,
    mirrored: np.ndarray,
    decay: np.float32,
    before: np.ndarray,
    after: np.ndarray,
) -> None:
    """Fade the sums and the sums of squares, and add one block's asymmetries."""
    n_bins, _, n, _ = forward.shape
    for k in range(n_bins):
        for kind in range(N_KINDS):
            for s in range(n):
                terms = forward[k, kind, s]
                if kind:
                    for t in range(n):
                        terms[t] -= mirrored[k, kind - 1, s, t]
                for t in range(n):
                    term = terms[t] if kind else terms[t] - forward[k, 0, t, s]
                    after[0, k, kind, s, t] = decay * before[0, k, kind, s, t] + term
                    square = decay * decay * before[1, k, kind, s, t]
                    after[1, k, kind, s, t] = square + term * term


@dataclass(frozen=True, eq=False)
class Guard:
    """Fading sums of lagged asymmetries, which mixing at zero lag leaves at zero.

    Their variance comes from the spread between blocks, so it holds for filtered data.

    Attributes
    ----------
    moments : ndarray, shape (2, bins, kinds, sources, targets)
        The sums of the blocks' terms, and of their squares.
    held, usable : ndarray
        The cleaned samples of the unfinished block, after those that are its lags; and
        which of the former have an unbroken past.
    """

    moments: np.ndarray
    held: np.ndarray
    usable: np.ndarray

    @classmethod
    def empty(cls, basis: Basis) -> Self:
        """Return the guard before its first block."""
        n, n_bins = len(basis.gain), len(basis.past_edges) - 1
        return cls(
            np.zeros((2, n_bins, N_KINDS, n, n), np.float32),
            np.zeros((n, 0)),
            np.zeros(0, bool),
        )

    def add(
        self,
        basis: Basis,
        clean: np.ndarray,
        usable: np.ndarray,
        memory: float,
        parts: int,
    ) -> Self:
        """Take in the last ``len(usable)`` columns of ``clean``, in equal ``parts``."""
        guard, size = self, len(usable) // parts
        width = clean.shape[1] - len(usable) + size
        for start in range(0, len(usable), size):
            some, flags = clean[:, start : start + width], usable[start : start + size]
            guard = guard._add(basis, some, flags, memory)
        return guard

    def _add(
        self, basis: Basis, clean: np.ndarray, usable: np.ndarray, memory: float
    ) -> Self:
        if len(self.usable):
            clean = np.concatenate([self.held, clean[:, -len(usable) :]], axis=1)
            usable = np.concatenate([self.usable, usable])
        if len(usable) < basis.guard_block:
            return replace(self, held=clean, usable=usable)
        decay = np.float32(np.exp(-usable.sum() / memory))
        moments = np.empty_like(self.moments)
        _accumulate(*_products(basis, clean, usable), decay, self.moments, moments)
        return type(self)(moments, clean[:, :0], usable[:0])

    def pvalues(self, pairs: np.ndarray) -> np.ndarray:
        """Return for a mask of pairs the p-value of there being leakage only."""
        sums, squares = self.moments.reshape(2, -1, pairs.size)[..., pairs.ravel()]
        single = chi2_tail(sums.astype(float) ** 2 / (squares + 1e-30), 1)
        return from_cauchy(to_cauchy(single).mean(axis=0))


def chi2_tail(chi2: np.ndarray, dof: int) -> np.ndarray:
    """Return the upper tail of the chi-square distribution."""
    if dof not in (1, 3):
        return special.chdtrc(dof, chi2)
    # The common cases have closed forms that are ten times as fast.
    tail = special.erfc(np.sqrt(chi2 / 2))
    return tail if dof == 1 else tail + np.sqrt(2 / np.pi * chi2) * np.exp(-chi2 / 2)


def to_cauchy(pvalue: np.ndarray) -> np.ndarray:
    """Turn p-values into Cauchy variates, whose mean is Cauchy however they depend."""
    # Near 1 a single p-value would veto all the others.
    return 1 / np.tan(np.pi * np.clip(pvalue, 1e-300, 0.95))


def from_cauchy(variate: np.ndarray) -> np.ndarray:
    """Turn a weighted mean of Cauchy variates into a p-value (Liu and Xie 2020)."""
    return np.arctan2(1, variate) / np.pi
