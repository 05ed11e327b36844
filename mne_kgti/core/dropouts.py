"""Stretches in which a channel records nothing: lost packets, padding, saturation."""

from typing import NamedTuple

import numpy as np


class Dropouts(NamedTuple):
    """What to do about the flat stretches among some times.

    Attributes
    ----------
    skipped : ndarray of bool
        The times to leave out, for all channels.
    lost : ndarray of int
        The channels that are flat for most of the time, and so cause no skipping.
    """

    skipped: np.ndarray
    lost: np.ndarray


def runs(mask: np.ndarray) -> np.ndarray:
    """Return the (start, stop) of each run of True."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def flat_runs(x: np.ndarray, least: int) -> np.ndarray:
    """Return the (row, start, stop) of each run of ``least`` or more equal values."""
    # Such a run holds three of these samples, which spares most rows a full look.
    few = x[:, :: max(1, least // 3)]
    same = few[:, 1:] == few[:, :-1]
    found = [np.empty((0, 3), int)]
    for row in np.flatnonzero((same[:, 1:] & same[:, :-1]).any(axis=1)):
        limits = runs(x[row, 1:] == x[row, :-1]) + np.array([0, 1])
        found.append(np.insert(limits[np.diff(limits)[:, 0] >= least], 0, row, axis=1))
    return np.vstack(found)


def judge_dropouts(flat: np.ndarray, times: np.ndarray, n_channels: int) -> Dropouts:
    """Choose what to skip of sorted ``times``, given (channel, start, stop) runs.

    Times at which all ``n_channels`` are flat always go. Of the rest, those in the
    longest runs go, up to a half: a few clipped peaks must not cost the recording.
    """
    limits = np.searchsorted(times, flat[:, 1:])
    inside = limits[:, 1] > limits[:, 0]
    flat, (first, last) = flat[inside], limits[inside].T
    size = len(times) + 1
    count = np.bincount(first, minlength=size) - np.bincount(last, minlength=size)
    live = count.cumsum()[:-1] < n_channels
    before = np.append(0, live.cumsum())
    amount = np.bincount(flat[:, 0], before[last] - before[first])
    lost = np.flatnonzero(amount > before[-1] / 2)
    length, longest = flat[:, 2] - flat[:, 1], np.zeros(len(times), int)
    for i in np.argsort(length):
        if flat[i, 0] not in lost:
            longest[first[i] : last[i]] = length[i]
    bar = np.percentile(longest[live], 50, method="lower") if live.any() else 0
    return Dropouts(~live | (longest > bar), lost)
