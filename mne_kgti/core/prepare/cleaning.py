"""Take drift, mains lines and glitches out of a segment."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

_SHORT = 32  # samples
_GLITCH = 12.0  # standard deviations of the step between samples
_GLITCH_MARGIN = 3
_SAMPLES_PER_GLITCH = 100
_GLITCH_BUDGET = 50_000  # cuts times channels


def _subtract_local_fit(x: np.ndarray, basis: np.ndarray, solver: np.ndarray) -> None:
    """Fit ``basis`` in half-overlapping windows and subtract the cross-faded fits."""
    size, n_times = basis.shape[1], x.shape[1]
    if size == n_times:
        x -= x @ solver @ basis
        return
    starts = np.linspace(0, n_times - size, -(-2 * n_times // size) - 1).astype(int)
    fade = np.sin(np.pi * (np.arange(size) + 0.5) / size) ** 2
    total = np.zeros(n_times)
    for start in starts:
        total[start : start + size] += fade
    coefs = [x[:, start : start + size] @ solver for start in starts]
    for start, coef in zip(starts, coefs, strict=True):
        x[:, start : start + size] -= coef @ (
            basis * (fade / total[start : start + size])
        )


@lru_cache(maxsize=16)
def _trend(size: int, sloped: bool) -> tuple[np.ndarray, np.ndarray]:
    basis = np.vander(np.linspace(-1, 1, size), 1 + sloped).T
    return basis, basis.T / np.sum(basis**2, axis=1)


def remove_offsets(x: np.ndarray, spans: np.ndarray, window: int) -> None:
    """Subtract a running straight line from long segments, and the mean from others."""
    sizes = np.diff(spans).ravel()
    if sizes.max() < _SHORT:
        # The mean of a few samples is mostly signal, and taking it out would leak each
        # segment's future into its past. They share one, unless offsets dwarf them.
        pieces = [x[:, start:stop] for start, stop in spans]
        means = np.array([piece.mean(axis=1) for piece in pieces])
        within = np.mean([piece.var(axis=1) for piece in pieces], axis=0)
        if np.median(means.var(axis=0) / (within + 1e-300)) < 25:
            x -= (sizes @ means / sizes.sum())[:, None]
            return
    for start, stop in spans:
        size = min(window, stop - start)
        _subtract_local_fit(
            x[:, start:stop], *_trend(size, size >= max(16, window // 4))
        )


@lru_cache(maxsize=16)
def _hum(
    size: int, lines: tuple[tuple[float, float], ...]
) -> tuple[np.ndarray, np.ndarray]:
    rows = []
    for centre, half_width in lines:
        # Polynomial envelopes follow all that a wandering line does within the window.
        degree = min(int(np.pi * half_width * size + 1.5), size // 6)
        envelopes = np.polynomial.legendre.legvander(np.linspace(-1, 1, size), degree).T
        phase = 2 * np.pi * centre * np.arange(size)
        rows += [envelopes * np.cos(phase), envelopes * np.sin(phase)]
    basis = np.vstack(rows)
    # Fitted to the steps between samples, so that strong slow waves do not leak in.
    steps = np.linalg.pinv(np.diff(basis), rcond=1e-6)
    return basis, -np.diff(steps, axis=0, prepend=0, append=0)


def remove_lines(x: np.ndarray, lines: list[tuple[float, float]], sfreq: float) -> None:
    """Subtract mains lines, given as (centre, half-width) in hertz, in place.

    Unlike a notch filter this has no transient, so short epochs keep every sample.
    """
    size = min(round(2 * sfreq), x.shape[1])
    if lines and size >= 8:
        cycles = tuple((centre / sfreq, width / sfreq) for centre, width in lines)
        _subtract_local_fit(x, *_hum(size, cycles))


def find_glitches(x: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """Return the mask of times around steps far larger than the channel's usual."""
    size = np.zeros(x.shape[1])
    for row in x:
        steps = np.diff(row)
        steps[spans[:-1, 1] - 1] = 0
        np.square(steps, out=steps)
        while steps.max() > _GLITCH**2 * (usual := steps.mean()):
            # A channel of rare steps, such as a trigger, has nothing else to show.
            if np.count_nonzero(steps) < len(steps) / 2:
                break
            large = np.flatnonzero(steps > _GLITCH**2 * usual)
            size[large] = np.maximum(size[large], steps[large] / usual)
            steps[large] = 0
    hits = np.flatnonzero(size)
    # Each cut costs samples and time, so where they abound only the largest are made.
    most = min(len(size) // _SAMPLES_PER_GLITCH, _GLITCH_BUDGET // len(x))
    hits = hits[np.argsort(-size[hits])[:most]]
    mask = np.zeros(len(size), bool)
    around = hits[:, None] + np.arange(1 - _GLITCH_MARGIN, _GLITCH_MARGIN + 1)
    mask[around.clip(0, len(mask) - 1)] = True
    return mask


def refuse_copies(x: np.ndarray, names: Sequence[str]) -> None:
    """Refuse two rows of different names of which one is a multiple of the other."""
    unit = x / (np.linalg.norm(x, axis=1, keepdims=True) + 1e-300)
    for first, second in np.argwhere(np.triu(np.abs(unit @ unit.T) > 1 - 1e-10, 1)):
        if names[first] != names[second]:
            raise ValueError(
                f"Channels {names[first]!r} and {names[second]!r} are duplicates, so "
                "an edge cannot be given to either. Mark one as bad, or drop it."
            )
