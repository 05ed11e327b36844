"""Find epochs that repeat samples of the one before."""

import numpy as np

from .recording import Recording


def _shift(before: np.ndarray, after: np.ndarray) -> int | None:
    """Return the index of ``before`` from which ``after`` repeats it, if any."""
    tolerance = 1e-4 * np.abs(after).mean()
    for shift in np.flatnonzero(np.abs(before[:-3] - after[0]) < tolerance).tolist():
        size = min(len(before) - shift, len(after))
        if np.abs(before[shift : shift + size] - after[:size]).max() < tolerance:
            return int(shift)
    return None


def span_positions(recording: Recording) -> np.ndarray:
    """Place the spans on one time line, where those that share samples overlap.

    Samples counted twice would make chance look significant. The data decide, since
    events do not survive resampling or export to arrays.
    """
    positions = np.zeros(len(recording.spans), int)
    if recording.continuous:
        return np.array([span.start for span in recording.spans])
    good = np.flatnonzero(recording.good)[:3]
    before = np.empty(0)
    for i, span in enumerate(recording.spans):
        # Steps between samples are the same whatever baseline was subtracted.
        after = np.hstack([b[good] for b in recording.blocks(span)])
        after = np.diff(np.arange(1, len(good) + 1) @ after)
        shift = _shift(before, after) if len(after) > 3 else None
        if i:
            step = len(before) + 1 if shift is None else shift
            positions[i] = positions[i - 1] + step
        before = after
    return positions
