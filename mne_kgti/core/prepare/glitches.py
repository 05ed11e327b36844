"""Find electrode pops and jumps, and tell them from the brain's own discharges."""

import numpy as np
from scipy import special

GLITCH = 12.0  # standard deviations of the steps around it
SURROUNDINGS = 32  # steps to each side
MARGIN = 3  # samples to each side, over which resampling spreads a glitch
SAMPLES_PER_CUT = 100  # each cut costs a model's depth, so some data must stay whole


def find_glitches(x: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """Return the times around steps that dwarf their own surroundings.

    With d(t) = x(t + 1) - x(t), a step is a glitch if d(t)² > g² max(b, a, m). Here g
    is ``GLITCH``, b and a are the means of d² over the steps before t - 1 and after
    t + 1, and m is the channel's usual d², from its median. A pop is one step up and
    one down, and a jump is one step, so neither raises b or a. A seizure raises both,
    and a spike, being several samples wide, raises one with its own flank.

    Parameters
    ----------
    x : ndarray, shape (n_signals, n_times)
        The signals.
    spans : ndarray, shape (n_spans, 2)
        The (start, stop) of the segments that fill ``x``. The step from one to the
        next is no glitch.

    Returns
    -------
    ndarray of bool, shape (n_times,)
        The samples to leave out. Where glitches abound, only the largest are marked.
    """
    n_times = x.shape[1]
    mask, size = np.zeros(n_times, bool), np.zeros(n_times)
    if n_times < SAMPLES_PER_CUT:
        return mask
    times = np.linspace(0, n_times - 2, min(n_times // 2, 511)).astype(int)
    medians = np.sort((x[:, times + 1] - x[:, times]) ** 2)[:, len(times) // 2]
    usual = medians / special.chdtri(1, 0.5)
    # A channel that mostly stands still, as counts do, has only its steps to show.
    suspect = (_largest_steps(x) ** 2 > GLITCH**2 * usual) & (usual > 0)
    for row in np.flatnonzero(suspect):
        squares = np.diff(x[row]) ** 2
        squares[spans[:-1, 1] - 1] = 0
        large = np.flatnonzero(squares > GLITCH**2 * usual[row])
        around = np.maximum(_surroundings(squares, large), usual[row])
        size[large] = np.maximum(size[large], squares[large] / around)
    hits = np.flatnonzero(size > GLITCH**2)
    hits = hits[np.argsort(-size[hits])[: n_times // SAMPLES_PER_CUT]]
    mask[(hits[:, None] + np.arange(1 - MARGIN, MARGIN + 1)).clip(0, n_times - 1)] = 1
    return mask


def _largest_steps(x: np.ndarray) -> np.ndarray:
    """Return each row's largest step, from as many rows at once as fit in the cache."""
    groups = np.array_split(x, min(len(x), 1 + x.size // 2**16))
    return np.concatenate([np.abs(np.diff(rows)).max(axis=1) for rows in groups])


def _surroundings(squares: np.ndarray, times: np.ndarray) -> np.ndarray:
    """Return the mean of ``squares`` on the louder side of each time."""
    offsets = np.arange(2, 2 + SURROUNDINGS)
    before, after = (
        squares.take(times[:, None] + side * offsets, mode="wrap").mean(axis=1)
        for side in (-1, 1)
    )
    return np.maximum(before, after)


def bridge(x: np.ndarray, lost: np.ndarray, *, copy: bool = True) -> np.ndarray:
    """Replace the ``lost`` times by straight lines between the samples around them."""
    x, gaps = x.copy() if copy else x, np.flatnonzero(lost)
    ends = np.setdiff1d(np.clip([gaps - 1, gaps + 1], 0, len(lost) - 1), gaps)
    for row in x if len(gaps) else ():
        row[gaps] = np.interp(gaps, ends, row[ends])
    return x
