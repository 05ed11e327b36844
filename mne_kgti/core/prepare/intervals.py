"""Sets of times, held as rows of (start, stop) in rising order."""

import numpy as np


def ranges(starts: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return ``counts[i]`` successive integers from each ``starts[i]``, joined."""
    return np.repeat(starts - np.cumsum(counts) + counts, counts) + np.arange(
        counts.sum()
    )


def intersect(
    first: np.ndarray, second: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the intervals common to two sets, and for each its row in either.

    The intervals of ``second`` must not overlap. Those of ``first`` may, and each
    gives its own pieces.
    """
    low = np.searchsorted(second[:, 1], first[:, 0], side="right")
    counts = np.maximum(np.searchsorted(second[:, 0], first[:, 1]) - low, 0)
    own, rows = np.repeat(np.arange(len(first)), counts), ranges(low, counts)
    pieces = first[own].clip(second[rows, :1], second[rows, 1:])
    filled = pieces[:, 1] > pieces[:, 0]
    return pieces[filled], own[filled], rows[filled]


def windows(spans: np.ndarray, size: int, most: int, step: int = 0) -> np.ndarray:
    """Return the starts of up to ``most`` windows, spread evenly over the spans.

    Windows have ``size`` samples, lie within one span, and start ``step`` samples or
    more apart. By default they do not overlap.
    """
    step = step or size
    counts = np.maximum((spans[:, 1] - spans[:, 0] - size) // step + 1, 0)
    ends = np.cumsum(counts)
    chosen = np.linspace(0, ends[-1] - 1, min(most, ends[-1])).astype(int)
    span = np.searchsorted(ends, chosen, side="right")
    return spans[span, 0] + step * (chosen - ends[span] + counts[span])


def usual_size(spans: np.ndarray) -> int:
    """Return the length that the spans holding half of the samples reach."""
    sizes = np.sort(spans[:, 1] - spans[:, 0])
    return int(sizes[np.searchsorted(sizes.cumsum(), sizes.sum() / 2)])
