"""Remove what is time-locked to known events: stimuli, presses and heartbeats.

A response that reaches each channel with a latency of its own is a hidden driver, and
gives edges from the early channels to the late ones. Its events are known, so it can
be regressed out (Smith and Kutas 2015, Psychophysiology 52:169).
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from scipy import signal, sparse
from scipy.sparse import linalg

from .drift import SHORT_SEGMENT
from .intervals import ranges
from .locking import group_spectra, is_locked, response_filter, variations

# A press is prepared before it, and an evoked potential is over by a second.
RESPONSE_SECONDS = (-0.5, 1.0)
VARIATIONS = 6  # ways in which a response may vary, and the trials that each one needs
RIDGE = 0.1  # trials' worth of prior, which lets a response fade out with its taper
LEAST_LAGS = 8  # below which a trial has no spectrum to test


class Train(NamedTuple):
    """The events of one type.

    Attributes
    ----------
    times : ndarray of int, shape (n_events, n_lags)
        The sample at each lag from each event, or -1 where there is none.
    whole : bool
        True if the lags span whole epochs. Otherwise the response fades out at both
        ends, so that removing it leaves no step.
    """

    times: np.ndarray
    whole: bool = False

    def taper(self, size: int) -> np.ndarray:
        """Return the weight of each of ``size`` lags."""
        return signal.windows.tukey(size, 0 if self.whole else 0.25)


class Response(NamedTuple):
    """What was removed for one type of event.

    Attributes
    ----------
    n_events : int
        The events that the signals reach.
    n_components : int
        The waveforms that were fitted: the mean, and its variations.
    n_parameters : int
        The values that were fitted to each signal.
    """

    n_events: int
    n_components: int
    n_parameters: int


def event_times(
    onsets: np.ndarray, lags: np.ndarray, spans: np.ndarray, clock: np.ndarray
) -> np.ndarray:
    """Return the sample at each lag from each event, or -1 where there is none.

    Parameters
    ----------
    onsets : ndarray, shape (n_events,)
        The time of each event, in samples on any clock.
    lags : ndarray of int, shape (n_lags,)
        The lags.
    spans : ndarray of int, shape (n_spans, 2)
        The (start, stop) of each segment of the signals.
    clock : ndarray, shape (n_spans,)
        The time at which each segment starts, in rising order.

    Returns
    -------
    ndarray of int, shape (n_reached, n_lags)
        A row for each event that reaches any segment.
    """
    wanted = onsets[:, None] + lags + 0.5
    span = np.maximum(np.searchsorted(clock, wanted, side="right") - 1, 0)
    times = spans[span, 0] + np.floor(wanted - clock[span]).astype(int)
    present = (times >= spans[span, 0]) & (times < spans[span, 1])
    return np.where(present, times, -1)[present.any(axis=1)]


def epoch_times(
    epochs: np.ndarray, offsets: np.ndarray, spans: np.ndarray
) -> np.ndarray:
    """Return the sample at each time of each epoch, or -1 where there is none.

    Parameters
    ----------
    epochs, offsets : ndarray of int, shape (n_spans,)
        The epoch of each segment, and the time in it at which the segment starts.
    spans : ndarray of int, shape (n_spans, 2)
        The (start, stop) of each segment of the signals.

    Returns
    -------
    ndarray of int, shape (n_epochs, n_lags)
        Up to the time that a tenth of the epochs reach. What fewer reach cannot be told
        from what is time-locked.
    """
    sizes = spans[:, 1] - spans[:, 0]
    stops = np.zeros(epochs.max() + 1, int)
    np.maximum.at(stops, epochs, offsets + sizes)
    last = int(np.percentile(stops[stops > 0], 90, method="lower"))
    sizes = np.clip(last - offsets, 0, sizes)
    times = np.full((len(stops), last), -1)
    times[np.repeat(epochs, sizes), ranges(offsets, sizes)] = ranges(spans[:, 0], sizes)
    return times


def remove_events(
    x: np.ndarray, trains: Mapping[Any, Train], *, copy: bool = True
) -> tuple[np.ndarray, dict[Any, Response]]:
    """Regress out the response to each type of event that has one.

    The model is x(t) = Σ_k Σ_e r_k(t - t_ke) + noise, with a free waveform r_k for each
    signal and type k. All types are fitted together, so that responses which overlap,
    such as those to a cue and to the press after it, are told apart. The amplitude and
    latency that vary from one event to the next would survive that, so the residual
    trials are then regressed on their own :func:`~.locking.variations`.

    Parameters
    ----------
    x : ndarray, shape (n_signals, n_times)
        The signals, without their offsets.
    trains : dict of Train
        The events, by the name of their type.
    copy : bool
        False overwrites ``x``.

    Returns
    -------
    x : ndarray, shape (n_signals, n_times)
        The signals without the responses.
    removed : dict of Response
        The types that :func:`~.locking.is_locked` found a response to.
    """
    x = x.copy() if copy else x
    filters = {}
    for name, (times, _) in trains.items():
        if len(times) > 1 and times.shape[1] >= LEAST_LAGS:
            groups = group_spectra(x, times)
            if is_locked(groups):
                filters[name] = response_filter(groups)
    if not filters:
        return x, {}
    designs = {name: _design(trains[name], x.shape[1]) for name in filters}
    _subtract_means(x, sparse.hstack(list(designs.values()), format="csr"))
    removed = {}
    for name, matched in filters.items():
        train = trains[name]
        n_parameters = int(np.count_nonzero(designs[name].sum(axis=0)))
        count = min(VARIATIONS, len(train.times) // VARIATIONS)
        # A few samples cannot tell a trial's latency from its own signal.
        count *= train.times.shape[1] >= SHORT_SEGMENT
        if count:
            weights, shares = variations(x, train.times, matched, count)
            count = len(shares)
            size = _subtract_variations(x, train, weights, shares, matched)
            n_parameters += round(size * np.sum(1 - (1 - shares) ** 2))
        removed[name] = Response(len(train.times), 1 + count, n_parameters)
    return x, removed


def _design(train: Train, n_times: int) -> sparse.coo_array:
    """Return the (n_times, n_lags) regressors of the mean response."""
    present = train.times >= 0
    # A lag that only one event reaches would be fitted exactly, and leave nothing.
    events, lags = np.nonzero(present & (present.sum(axis=0) > 1))
    size = train.times.shape[1]
    entries = train.taper(size)[lags], (train.times[events, lags], lags)
    return sparse.coo_array(entries, shape=(n_times, size))


def _subtract_means(x: np.ndarray, design: sparse.csr_array) -> None:
    """Subtract the ridge fit of ``design`` from each row, in place."""
    gram = (design.T @ design + RIDGE * sparse.eye_array(design.shape[1])).tocsr()
    sums = np.column_stack([design.T @ row for row in x])
    scale = np.linalg.norm(sums, axis=0) + 1e-300
    # All rows are solved as one system, in which each weighs the same.
    system = linalg.LinearOperator(
        (sums.size,) * 2, lambda v: (gram @ v.reshape(sums.shape)).ravel(), dtype=float
    )
    jacobi = sparse.diags_array(np.repeat(1 / gram.diagonal(), len(x)))
    solution, _ = linalg.cg(system, (sums / scale).ravel(), rtol=1e-3, M=jacobi)
    for row, response in zip(x, (solution.reshape(sums.shape) * scale).T, strict=True):
        row -= design @ response


def _subtract_variations(
    x: np.ndarray,
    train: Train,
    weights: np.ndarray,
    shares: np.ndarray,
    matched: np.ndarray,
) -> int:
    """Regress trials on their weights, in place, and return at how many lags."""
    times = train.times
    if not train.whole:
        times = times[:, _own_lags(times, matched)]
    present = times >= 0
    weights = np.column_stack([np.full(len(times), len(times) ** -0.5), weights])
    # At each lag, least squares over the trials that are there.
    outer = weights[:, :, None] * weights[:, None, :]
    inverse = np.linalg.pinv(np.tensordot(present.T, outer, 1), 1e-3, hermitian=True)
    inverse *= (
        train.taper(times.shape[1])[:, None, None] * np.append(1, shares)[:, None]
    )
    where = times[present]
    for row in x:
        sums = weights.T @ (row[times] * present)
        row[where] -= (weights @ np.einsum("tij,jt->it", inverse, sums))[present]
    return times.shape[1]


def _own_lags(times: np.ndarray, matched: np.ndarray) -> slice:
    """Return the lags around a response's peak that few other events' lags overlap."""
    n_lags = times.shape[1]
    known = times[:, n_lags // 2]
    gaps = np.diff(np.sort(known[known >= 0]))
    size = min(n_lags, int(np.percentile(gaps, 10))) if len(gaps) else n_lags
    shape = np.fft.irfft(np.pad(matched.conj(), ((0, 0), (1, 0))), n_lags)
    energy = np.sum(shape**2 / (shape.var(axis=1, keepdims=True) + 1e-300), axis=0)
    size = max(size, LEAST_LAGS)
    first = int(signal.convolve(energy, np.hanning(size), "valid").argmax())
    return slice(first, first + size)
