"""Find epochs that repeat each other's samples."""

import numpy as np

from .recording import Recording, Span

_LEAST = 4  # steps that must agree


def _steps(recording: Recording, span: Span) -> np.ndarray:
    """Return a span's steps between samples, which no baseline correction changes."""
    good = np.flatnonzero(recording.good)[:3]
    weights = np.sqrt(np.arange(1, len(good) + 1))
    return np.diff(np.hstack([weights @ x[good] for x in recording.blocks(span)]))


def _alike(values: np.ndarray, heads: np.ndarray, tolerance: float) -> np.ndarray:
    """Return, by value, the indices that may hold about the same as one of ``heads``.

    A table of the heads' bins spares sorting all the steps of a few long epochs.
    """
    bins, table = np.floor(values / tolerance).astype(int), np.zeros(2**20, bool)
    bins &= len(table) - 1
    np.put(table, bins[heads, None] + np.arange(-2, 3), True, mode="wrap")
    found = np.flatnonzero(table[bins])
    return found[np.argsort(values[found])]


def _predecessors(steps: list[np.ndarray]) -> dict[int, tuple[int, int]]:
    """Return, for each span that begins inside another, the nearest and where."""
    flat = np.concatenate([*steps, np.full(_LEAST, np.nan)])
    firsts = np.cumsum([0, *map(len, steps)])
    if not (tolerance := 1e-4 * np.abs(flat[:-_LEAST]).sum() / len(flat)):
        return {}
    order = _alike(flat[:-_LEAST], firsts[:-1][np.diff(firsts) > 0], tolerance)
    ordered = flat[order]
    found = {}
    for i, own in enumerate(steps):
        if len(own) < _LEAST or not own[:_LEAST].any():
            continue
        low, high = np.searchsorted(ordered, [own[0] - tolerance, own[0] + tolerance])
        near = order[low:high]
        near = near[
            np.abs(flat[near[:, None] + np.arange(_LEAST)] - own[:_LEAST]).max(axis=1)
            < tolerance
        ]
        others = np.searchsorted(firsts, near, side="right") - 1
        for shift, other in sorted(
            zip((near - firsts[others]).tolist(), others.tolist(), strict=True)
        ):
            shared = steps[other][shift : shift + len(own)]
            earlier = other < i or (other > i and shift > 0)
            if (
                earlier
                and len(shared) >= _LEAST
                and np.abs(shared - own[: len(shared)]).max() < tolerance
            ):
                found[i] = other, shift
                break
    return found


def span_positions(recording: Recording) -> np.ndarray:
    """Place the spans on one time line, where those that share samples overlap.

    Samples counted twice would make chance look significant. The data decide, since
    events do not survive resampling, reordering or export to arrays.
    """
    if recording.continuous or len(recording.spans) == 1:
        return np.array([span.start for span in recording.spans])
    before = _predecessors([_steps(recording, span) for span in recording.spans])
    positions: dict[int, int] = {}
    apart = recording.n_samples
    for i in range(len(recording.spans)):
        chain = [i]
        while chain[-1] not in positions and chain[-1] in before:
            chain.append(before[chain[-1]][0])
            if len(chain) > len(before) + 1:  # a periodic signal has no beginning
                del before[chain[-1]]
                chain = [i]
        positions.setdefault(chain[-1], chain[-1] * apart)
        for span in reversed(chain[:-1]):
            positions[span] = positions[before[span][0]] + before[span][1]
    return np.array([positions[i] for i in range(len(recording.spans))])


def cover(pieces: list[tuple[int, int, int]]) -> list[tuple[int, int, int]]:
    """Trim ``(start, stop, label)`` to the fewest that hold each sample once."""
    kept: list[tuple[int, int, int]] = []
    for start, stop, label in sorted(pieces):
        if kept and stop <= kept[-1][1]:
            continue
        if len(kept) > 1 and start <= kept[-2][1]:
            kept.pop()
        kept.append((max(start, kept[-1][1]) if kept else start, stop, label))
    return kept
