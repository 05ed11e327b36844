"""Which of the tracker's coefficients are edges: a running test and leakage guard."""

from dataclasses import dataclass, replace
from typing import Self

import numba
import numpy as np
from scipy import special

from .significance import chi2_tail, discoveries, from_cauchy, to_cauchy
from .whitening import Basis, filtered

ALPHA = 0.025  # the false discovery rate in each of two families of pairs
MARGIN = 1.2  # coefficients of absent links are this much noisier than their updates
STRONG = 3.0  # chance alone does not raise ‖α‖² to this many times its noise
LOUD = 1.5  # a block above this many SD is scaled down to it, so no artefact prevails


@numba.njit(cache=True, nogil=True)
def _accumulate(
    products: np.ndarray, decay: float, before: np.ndarray, after: np.ndarray
) -> None:
    """Add one block's terms to the sums ``[0]`` and to the sums of squares ``[1]``."""
    _, n_bins, n, _ = products.shape
    for kind in range(3):
        for k in range(n_bins):
            for s in range(n):
                for t in range(n):
                    back = (
                        products[3, k, s, t] if kind == 2 else products[kind, k, t, s]
                    )
                    term = products[kind, k, s, t] - back
                    after[0, kind, k, s, t] = decay * before[0, kind, k, s, t] + term
                    square = decay * decay * before[1, kind, k, s, t]
                    after[1, kind, k, s, t] = square + term * term


def _products(basis: Basis, clean: np.ndarray, usable: np.ndarray) -> np.ndarray:
    """Return four sums over one block, as (4, bins of lags, source, target).

    With w the whitened signals and x the plain ones: w_t(now) times w_s(past), times
    x_s(past) and times x_s(past)², and last w_s(now) x_s(past) x_t(past).
    """
    edges, n_times = basis.past_edges, len(usable)
    span = n_times + edges[-1] - 1
    signals = clean * basis.gain[:, None]
    size = np.sqrt(np.mean(signals[:, -span:] ** 2, axis=1, keepdims=True))
    signals /= np.maximum(1, size / LOUD)
    both = np.stack([filtered(signals, basis.common, span), signals[:, -span:]])
    now = both[0, :, -n_times:] * usable
    running = np.zeros((2, len(clean), span + 1))
    np.cumsum(both, axis=2, out=running[..., 1:])
    upto = [running[..., edges[-1] - lag :][..., :n_times] for lag in edges]
    products = np.empty((4, len(edges) - 1, len(clean), len(clean)))
    for k, width in enumerate(np.diff(edges)):
        white, plain = (upto[k] - upto[k + 1]) / width
        for kind, past in enumerate([white, plain, plain * plain]):
            np.matmul(past, now.T, out=products[kind, k])
        np.matmul(plain * now, plain.T, out=products[3, k])
    return products


@dataclass(frozen=True, eq=False)
class Guard:
    """Fading sums of lagged asymmetries, which mixing at zero lag leaves at zero.

    Their variance comes from the spread between blocks, so it holds for filtered data.

    Attributes
    ----------
    moments : ndarray, shape (2, 3, bins, sources, targets)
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
        return cls(np.zeros((2, 3, n_bins, n, n)), np.zeros((n, 0)), np.zeros(0, bool))

    def add(
        self, basis: Basis, clean: np.ndarray, usable: np.ndarray, memory: float
    ) -> Self:
        """Take in the last ``len(usable)`` columns of ``clean``."""
        if len(self.usable):
            clean = np.concatenate([self.held, clean[:, -len(usable) :]], axis=1)
            usable = np.concatenate([self.usable, usable])
        if len(usable) < basis.guard_block:
            return replace(self, held=clean, usable=usable)
        moments, decay = np.empty_like(self.moments), np.exp(-usable.sum() / memory)
        _accumulate(_products(basis, clean, usable), decay, self.moments, moments)
        return type(self)(moments, clean[:, :0], usable[:0])

    def pvalues(self, pairs: np.ndarray) -> np.ndarray:
        """Return for a mask of pairs the p-value of there being leakage only."""
        sums, squares = self.moments.reshape(2, -1, pairs.size)[..., pairs.ravel()]
        single = chi2_tail(sums**2 / (squares + 1e-300), 1)
        return from_cauchy(to_cauchy(single).mean(axis=0))


def find_edges(
    ratio: np.ndarray, ranks: np.ndarray, guard: Guard, pairs: np.ndarray
) -> np.ndarray:
    """Return the ``pairs`` whose coefficients stand out, and which pass the guard.

    ``ratio`` is ‖α‖² over its noise, and ``ranks`` each source's degrees of freedom.
    """
    dof = ranks[:, None].clip(1)
    likely = pairs & (ratio > MARGIN * special.chdtri(dof, ALPHA) / dof)
    sources = np.nonzero(likely)[0]
    own = special.chdtrc(dof[sources, 0], dof[sources, 0] * ratio[likely] / MARGIN)
    leakage, both = np.ones((2, *ratio.shape))
    leakage[likely] = guard.pvalues(likely)
    both[likely] = np.maximum(own, leakage[likely])
    # For a strong pair only leakage is in doubt, so only such pairs count as tests.
    strong = likely & (ratio > STRONG)
    share = max(strong.sum(), 1) / (ratio.size - len(ratio))
    return discoveries(both, ALPHA) | discoveries(
        np.where(strong, leakage * share, 1), ALPHA
    )
