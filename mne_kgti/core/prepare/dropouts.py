"""Stretches in which channels record nothing: lost packets, padding, saturation."""

import numpy as np

# A channel is lost once it is flat for this share of the time in long runs, or in any.
LOST_LONG, LOST_ANY = 0.2, 0.5
# Samples for which all channels must keep their values, or be zero, to be padding.
HELD_SAMPLES, ZERO_SAMPLES = 16, 4


def runs(mask: np.ndarray) -> np.ndarray:
    """Return the (start, stop) of each run of True."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def all_equal(x: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Return the times at which every row of ``x`` equals that of ``other``."""
    equal = np.ones(x.shape[1], bool)
    for first, second in zip(x, other, strict=True):
        equal &= first == second
        if not equal.any():  # as a rule after the first row
            break
    return equal


def held_runs(repeats: np.ndarray, least: int) -> np.ndarray:
    """Return the runs of ``least`` or more samples, given which repeat the last."""
    limits = runs(repeats) + np.array([0, 1])
    return limits[np.diff(limits)[:, 0] >= least]


def standstill(
    x: np.ndarray, held: int, zeros: int, start: int = 0, repeats: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Tell, from the past alone, when a source is frozen.

    It is once all rows have kept their values for ``held`` samples, or have dropped to
    zero for ``zeros``. Zeros from the first sample on are a start at rest, not a drop.

    Parameters
    ----------
    x : ndarray, shape (n_signals, n_times)
        The signals.
    held, zeros : int
        The two limits.
    start, repeats : int
        How many samples came before ``x``, and how many of those equal its first.

    Returns
    -------
    frozen : ndarray of bool, shape (n_times,)
        The verdict.
    lengths : ndarray of int, shape (n_times,)
        For how many samples the present values have stood.
    """
    times = np.arange(x.shape[1])
    same = np.append(True, all_equal(x[:, 1:], x[:, :-1]))
    since = np.maximum.accumulate(np.where(same, -repeats, times))
    lengths = times - since + 1
    dropped = all_equal(x, np.zeros(len(x))) & (start + since > 0)
    return lengths >= np.where(dropped, zeros, held), lengths


def padding_runs(x: np.ndarray) -> np.ndarray:
    """Return the whole of each run in which the source comes to a standstill."""
    if not all_equal(x[:, 1:], x[:, :-1]).any():  # as a rule
        return np.empty((0, 2), int)
    frozen, lengths = standstill(x, HELD_SAMPLES, ZERO_SAMPLES)
    limits = runs(frozen)
    limits[:, 0] -= lengths[limits[:, 0]] - 1
    return limits


def sparseness(x: np.ndarray) -> int:
    """Return a vote on whether rows are sparse, as binned spikes are: above 0 if so.

    Of the times at which anything moves, a count is at its lowest in a quarter or more.
    A sampled voltage hardly ever is. The vote is the median row's excess over that.
    """
    times = 1 + np.flatnonzero(~all_equal(x[:, 1:], x[:, :-1]))
    moving = x[:, times[:: 1 + len(times) // 512]]
    moving = moving[(moving != x[:, :1]).any(axis=1)]
    if not moving.size:
        return 0
    resting = np.sum(moving == moving.min(axis=1, keepdims=True), axis=1)
    return int(np.median(resting)) - 1 - moving.shape[1] // 4


def flat_runs(x: np.ndarray, least: int) -> np.ndarray:
    """Return the (row, start, stop) of each run of ``least`` or more equal values."""
    # Such a run holds three of these samples and all between them, which spares most
    # of the signals a full look.
    step = max(1, least // 3)
    few = x[:, ::step]
    same = few[:, 1:] == few[:, :-1]
    rows, times = np.nonzero(same[:, 1:] & same[:, :-1])
    for offset in range(1, min(step, 4)):
        still = x[rows, step * times + offset] == few[rows, times]
        rows, times = rows[still], times[still]
    found = [np.empty((0, 3), int)]
    for row, first, count in zip(
        *np.unique(rows, return_index=True, return_counts=True), strict=True
    ):
        start = max(step * (times[first] - 1), 0)
        part = x[row, start : step * (times[first + count - 1] + 3)]
        limits = start + held_runs(part[1:] == part[:-1], least)
        found.append(np.column_stack([np.full(len(limits), row), limits]))
    return np.vstack(found)


def judge_dropouts(
    flat: np.ndarray, times: np.ndarray, long: int
) -> tuple[np.ndarray, np.ndarray]:
    """Choose between losing times and losing channels, for (channel, start, stop) runs.

    Returns the mask of the sorted ``times`` to skip, and the channels to give up.
    The longest runs are skipped first, and half of the times at most.
    """
    first, last = np.searchsorted(times, flat[:, 1:]).T
    length = last - first
    in_long, in_any = (
        np.bincount(flat[:, 0], length * (length >= least)) / len(times)
        for least in (long, 0)
    )
    lost = np.flatnonzero((in_long > LOST_LONG) | (in_any > LOST_ANY))
    length[np.isin(flat[:, 0], lost)] = 0
    longest = np.zeros(len(times), int)
    for i in np.argsort(length):
        longest[first[i] : last[i]] = length[i]
    return longest > np.percentile(longest, 50, method="lower"), lost
