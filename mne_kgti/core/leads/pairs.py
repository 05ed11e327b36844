"""The lead of a source over each target, as recorded and as rearranged by chance."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from .whitening import PIECE

# How well two channels' timing is known, in samples. Real amplifiers differ by 0.06 on
# the Kramer clips; with 0 here, quiet contacts that share a reference are top senders.
SKEW = 0.1
_SMALL = np.float32(1e-6)  # beside sums of products of signals whose variance is 1


class Sums(NamedTuple):
    """Sums over time of one source's two features g with each target y.

    Attributes
    ----------
    odd, even : ndarray, shape (..., 2, n_lags, n_targets)
        Σₜ g(t) y(t + τ) ∓ g(t + τ) y(t), for τ from 1 to ``n_lags``.
    instant : ndarray, shape (..., 2, n_targets)
        Σₜ g(t) y(t).
    variance : ndarray, shape (..., 2, n_lags or 1, n_targets)
        That of ``odd``, by chance.
    """

    odd: np.ndarray
    even: np.ndarray
    instant: np.ndarray
    variance: np.ndarray


def _over_lags(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("...ln,...ln->...n", a, b)


def lead(sums: Sums, signs: np.ndarray | None = None) -> np.ndarray:
    """Return how far the source runs ahead of each target.

    A delay δ between two amplifiers turns the sum c at lag 0 into odd sums of 2δc / τ.
    So each lag has the variance v + (2 SKEW c / τ)², where v is that of chance. With o
    and e the odd and even sums over its root, a feature gives

        |o|² − E|o|² + o·e min(1, |o| / |e|),

    where E|o|² is what v alone would give: L for a pair that shares nothing.

    Mixing at lag 0 makes only e. A link forwards makes o = e and gives 2 |o|², and a
    link backwards makes o = −e and gives 0. Mixing can make the even feature's o, but
    only beside larger sums that are linear or at lag 0; so that feature counts by the
    share of its |e|² that exceeds theirs.

    Parameters
    ----------
    sums : Sums
        The sums, whose leading axes broadcast.
    signs : ndarray, shape (n_draws, n_blocks) | None
        If given, ``odd`` is by block, and each draw sums the blocks with its signs.

    Returns
    -------
    ndarray, shape (..., n_targets)
        The sum over both features. It has a mean of 0 where ``odd`` is as likely to
        have either sign, and for independent noise a variance of up to 6 L.
    """
    n_lags, variance = sums.odd.shape[-2], sums.variance.mean(axis=-2) + _SMALL
    lags = np.arange(1, n_lags + 1, dtype=np.float32)[:, None]
    doubt = (2 * SKEW * sums.instant[..., None, :] / lags) ** 2
    weights = 1 / (variance[..., None, :] + doubt)
    o, e = sums.odd * np.sqrt(weights), sums.even * np.sqrt(weights)
    cross = _over_lags(o, e)
    if signs is not None:
        o, cross = weigh(signs, o), weigh(signs, cross)
    odd = _over_lags(o, o)
    both = odd + cross * np.sqrt(np.minimum(odd / (_over_lags(e, e) + _SMALL), 1))
    both -= (sums.variance * weights).sum(axis=-2)
    linear, nonlinear = np.moveaxis(_over_lags(sums.even, sums.even) / variance, -2, 0)
    shared = linear + (2 * sums.instant**2 / variance).sum(axis=-2) - (n_lags + 2)
    mixed = shared / (nonlinear + _SMALL)
    return both[..., 0, :] + np.clip(1 - mixed, 0, 1) * both[..., 1, :]


def _fold(x: np.ndarray, count: int, size: int, extra: int = 0) -> np.ndarray:
    """Cut the last axis into pieces of ``size``, each with ``extra`` of the next."""
    padded = np.zeros((*x.shape[:-1], count * size + extra), x.dtype)
    padded[..., : x.shape[-1]] = x
    return sliding_window_view(padded, size + extra, axis=-1)[..., ::size, :]


class Blocks:
    """White features, cut into ``count`` consecutive blocks that each give sums."""

    def __init__(self, white: np.ndarray, n_lags: int, count: int) -> None:
        self.n_lags, self.size = n_lags, -(-white.shape[-1] // count)
        self.sources = _fold(white, count, self.size, n_lags)
        self.targets = np.ascontiguousarray(self.sources[:, 0].transpose(1, 2, 0))

    def sums(self, source: int) -> Sums:
        """Return the sums of each block, along the first axis."""
        n_lags, size = self.n_lags, self.size
        own = self.sources[source].swapaxes(0, 1)
        # Both products belong to the block of their earlier sample, so that they
        # cancel exactly for a copy of the source.
        padded = np.zeros((*own.shape[:2], size + 2 * n_lags), own.dtype)
        padded[..., n_lags:-n_lags] = own[..., :size]
        delayed = sliding_window_view(padded, size + n_lags, axis=-1)[:, :, ::-1]
        advanced = sliding_window_view(own, size, axis=-1)[:, :, 1:]
        forwards = np.ascontiguousarray(delayed) @ self.targets[:, None]
        backwards = np.ascontiguousarray(advanced) @ self.targets[:, None, :size]
        odd = forwards[:, :, 1:] - backwards
        even = forwards[:, :, 1:] + backwards
        return Sums(odd, even, forwards[:, :, 0], odd**2)


def weigh(weights: np.ndarray, blocks: np.ndarray) -> np.ndarray:
    """Return a weighted sum over the blocks for each row of ``weights``."""
    return np.tensordot(weights, blocks, 1)


def reversed_leads(blocks: Sums, signs: np.ndarray) -> np.ndarray:
    """Return the leads, (n_draws, n_targets), with time reversed where a sign is −1."""
    _, even, instant, variance = (part.sum(axis=0) for part in blocks)
    return lead(Sums(blocks.odd, even, instant, variance), signs)


def exchanged_leads(first: Sums, second: Sums, signs: np.ndarray) -> np.ndarray:
    """Return one lead less another, with their blocks exchanged where a sign is −1."""
    parts = [
        ((a + b).sum(axis=0) / 2, weigh(signs, (a - b) / 2))
        for a, b in zip(first, second, strict=True)
    ]
    ahead = lead(Sums(*(mean + half for mean, half in parts)))
    return ahead - lead(Sums(*(mean - half for mean, half in parts)))


class Turns:
    """White features, whose channels can be turned in time by whole reaches.

    Long data are folded into pieces, each of which turns within itself.
    """

    def __init__(self, white: np.ndarray, n_lags: int, n_blocks: int) -> None:
        reaches = -(-white.shape[-1] // n_lags)
        count = -(-reaches // (PIECE + 1))
        self.n_lags, self.n_blocks = n_lags, n_blocks
        self.n_turns = fft.next_fast_len(-(-reaches // count), real=True)
        folded = _fold(white, count, self.n_turns * n_lags)
        self.spectra = fft.rfft(folded)
        # A spike raises the variance of just those sums in which it meets another.
        self.power = fft.rfft(
            (folded**2).reshape(*folded.shape[:3], -1, n_lags).sum(-1)
        )

    def leads(self, source: int) -> np.ndarray:
        """Return the leads, (n_turns, n_targets), with the targets turned back."""
        n_lags, n_turns = self.n_lags, self.n_turns

        def correlate(spectra: np.ndarray, size: int) -> np.ndarray:
            cross = np.einsum("gpf,npf->gfn", spectra[source].conj(), spectra[:, 0])
            return fft.irfft(cross, size, axis=1)

        products = correlate(self.spectra, n_turns * n_lags)
        at, lags = n_lags * np.arange(n_turns)[:, None], np.arange(1, n_lags + 1)
        forwards, backwards = (
            products.take(at + sign * lags, axis=1, mode="wrap").swapaxes(0, 1)
            for sign in (1, -1)
        )
        odd = forwards - backwards
        power = correlate(self.power, n_turns).swapaxes(0, 1)
        variance = power + (np.roll(power, 1, axis=0) + np.roll(power, -1, axis=0)) / 2
        # As between blocks, a steady lead adds to its own variance.
        share = 1 / self.n_blocks
        variance = (1 - share) * variance.clip(0) + share * _over_lags(odd, odd)
        instant = products[:, ::n_lags].swapaxes(0, 1)
        return lead(
            Sums(odd, forwards + backwards, instant, variance[:, :, None] / n_lags)
        )
