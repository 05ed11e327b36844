"""Fading sums of the terms of :mod:`...guard`, for the pairs that the model holds."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ... import edges, guard
from ...features import LIMIT
from .basis import Basis, filtered

BLOCK = 32  # samples in one term of the t test; it divides the tracker's blocks
# The sums are brought up to date after this many samples, which also give the weighted
# means. Fewer would cost more, and would let those means stray.
STRETCH = 256
HELD = 2048  # the samples on which a new link is first tested


@dataclass(frozen=True, eq=False)
class Guard:
    """The evidence that the links of the model are more than mixing.

    A pair that enters the model is tested on all the samples that are held, and from
    then on each block adds to its sums. So the cost grows with the links, and not with
    the pairs.

    Attributes
    ----------
    x, white : ndarray of float32, shape (n, n_times)
        The latest signals, and the same through the common filter, with 0 at the
        samples that do not count.
    pairs : ndarray of int
        The pairs that are followed, as sorted places in a raveled (n, n) matrix.
    sums : ndarray, shape (n_pairs, 2, 1 + n_tests)
        The fading sums of the blocks' terms, and of their squares. The first term is
        1, which counts the blocks.
    behind : int
        The latest samples, which are not in the sums yet.
    """

    x: np.ndarray
    white: np.ndarray
    pairs: np.ndarray
    sums: np.ndarray
    behind: int

    @classmethod
    def empty(cls, n: int, n_lags: int) -> Self:
        """Return the guard before its first block."""
        held, n_tests = np.zeros((n, HELD + n_lags), np.float32), 9 * n_lags
        return cls(held, held, np.zeros(0, int), np.zeros((0, 2, 1 + n_tests)), 0)

    def holding(self, basis: Basis, signals: np.ndarray, usable: np.ndarray) -> Self:
        """Hold the last ``len(usable)`` columns of ``signals``, and drop the oldest."""
        size, signals = len(usable), signals[: len(self.x)].clip(-LIMIT, LIMIT)
        white = filtered(signals, basis.common, size) * usable
        kept = max(HELD - size, 0) + basis.n_lags
        x = np.hstack([self.x[:, -kept:], signals[:, -size:]], dtype=np.float32)
        white = np.hstack([self.white[:, -kept:], white])
        return replace(self, x=x, white=white)

    def following(
        self, basis: Basis, links: np.ndarray, n_new: int, memory: float
    ) -> Self:
        """Follow a mask of ``links``, now that ``n_new`` more samples are held."""
        n = len(self.x)
        pairs = np.flatnonzero(links[:n, :n] & ~np.eye(n, dtype=bool))
        places = np.searchsorted(self.pairs, pairs)
        known = np.append(self.pairs, -1)[places] == pairs
        sums = np.empty((len(pairs), *self.sums.shape[1:]))
        sums[known], behind = self.sums[places[known]], self.behind + n_new
        if behind >= STRETCH:
            counted = self.white[:, -behind:].any(axis=0).sum()
            sums[known] *= np.exp(-counted / memory * np.array([[1], [2]]))
            sums[known] += self._sums(basis, pairs[known], behind, 0)
            behind = 0
        held = self.x.shape[1] - basis.n_lags - behind
        sums[~known] = self._sums(basis, pairs[~known], held, behind)
        return replace(self, pairs=pairs, sums=sums, behind=behind)

    def _sums(
        self, basis: Basis, pairs: np.ndarray, size: int, skip: int
    ) -> np.ndarray:
        """Return the sums of some pairs over ``size`` samples, but for the last few."""
        if not len(pairs):
            return self.sums[:0]
        n_lags, stop = basis.n_lags, self.x.shape[1] - skip
        times = slice(stop - size - n_lags, stop)
        rows, ends = np.unique(np.divmod(pairs, len(self.x)), return_inverse=True)
        x, white = self.x[rows, times], self.white[rows, times]
        limits = n_lags + np.arange(0, size + 1, BLOCK)
        sums = guard.block_sums(x, white, ends.reshape(2, -1).T, limits, n_lags)
        patterns = guard.lag_patterns(basis.common[0], n_lags).T
        by_block = sums.swapaxes(1, 2).reshape(-1, n_lags)
        terms = (by_block @ patterns).reshape(len(pairs), len(limits) - 1, -1)
        count = terms.any(axis=2).sum(axis=1, keepdims=True)
        both = terms.sum(axis=1), np.einsum("pbk,pbk->pk", terms, terms)
        return np.stack([np.hstack([count, part]) for part in both], axis=1)

    def pvalues(self, needed: np.ndarray) -> np.ndarray:
        """Return the p-values of there being only mixing, as (n, n).

        A pair that is not followed has not been tested, so it cannot be an edge.
        """
        pvalue = np.full(needed.shape, edges.GUARDED)
        total, squares = self.sums.swapaxes(0, 1)
        n_blocks = np.maximum(total[:, 0] ** 2 / (squares[:, 0] + 1e-300), 2)
        pvalue.flat[self.pairs] = guard.asymmetry_pvalue(
            total[:, 1:], squares[:, 1:], n_blocks
        )
        return pvalue
