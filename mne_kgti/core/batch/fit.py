"""Fit every target of some standardised signals."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from .. import filters
from ..features import Signals, make_terms, span_times, spread_sample, usable_spans
from ..resources import thread_map
from ..significance import search_price
from .moments import second_moments
from .regression import empty_model
from .reversal import lag_overlap, net_direction
from .scores import Scores, empty_scores, score_targets
from .selection import Search

MAX_TERMS = 64  # beside the target's own lags; a common reference can take over 32
ROWS_PER_TERM = 12  # so that short data cannot be fitted by chance
# Products are tried for the first channels in a model, on a sample of the rows.
PRODUCT_HUBS, MAX_PRODUCTS, PRODUCT_ROWS = 6, 4, 2048
# Scoring a product exactly is costly, so it must first seem to explain this share of
# the residual. Under so many values in all, the cost and the share fall together.
PRODUCT_SHARE, CHEAP_VALUES = 0.01, 40_000

_TILE = 8  # targets between two reports of progress

Watch = Callable[..., Iterable[Any]]


class Fit(NamedTuple):
    """The models of all targets, and what else is kept of the moments.

    Attributes
    ----------
    scores : Scores
        The models, and each source's worth in them.
    search : Search
        What was searched.
    own : ndarray, shape (n_targets, history + 1, history + 1)
        Each target's moments with itself.
    blocks : ndarray, shape (depth + 1, depth + 1, n_series)
        Each series' moments with itself.
    direction, overlap : ndarray, shape (n_targets, n_targets)
        See :mod:`~mne_kgti.core.batch.reversal`.
    """

    scores: Scores
    search: Search
    own: np.ndarray
    blocks: np.ndarray
    direction: np.ndarray
    overlap: np.ndarray


def working_memory(
    n_channels: int, n_features: int, sizes: np.ndarray, depth: int
) -> float:
    """Return roughly the most bytes that a fit of segments of ``sizes`` holds."""
    series, depth = n_channels * n_features, depth + 1
    moments = 12.0 * series**2 * depth + 24.0 * len(sizes) * series * depth
    table = min(2**28, 8.0 * n_channels * series * depth**2)
    return 14.0 * n_channels * int(sizes.sum()) + moments + table


def fit_targets(
    signals: Signals,
    nodes: np.ndarray,
    n_lags: int,
    depth: int,
    history: int,
    n_threads: int = 1,
    watch: Watch | None = None,
) -> Fit:
    """Predict each target's steadied innovation from the past of all channels.

    The innovation is e(t) = x(t) − Σₖ aₖ x(t − k), over ``history`` lags. It is
    weighted by its local power, so that a burst cannot pass for many samples.

    Parameters
    ----------
    signals : Signals
        The targets, followed by the channels that are only conditioned on.
    nodes : ndarray of int, shape (n_channels,)
        The node of each channel, counted from 0, or -1 if it is only conditioned on.
    n_lags : int
        The reach, in samples.
    depth : int
        The longest lag of a channel that is in the model; at least ``n_lags``.
    history : int
        The samples that each row must have before it; at least ``depth``.
    n_threads : int
        The threads to use. The result does not depend on them.
    watch : callable | None
        Wraps an iterable of a given ``total`` length, to show progress.

    Returns
    -------
    Fit
        The models and their scores.
    """
    n_targets, n = np.count_nonzero(nodes >= 0), len(nodes)
    rows = usable_spans(signals.spans, history)
    times = span_times(rows)
    own = np.empty((n_targets, history + 1, history + 1))
    targets = np.zeros((n_targets, signals.x.shape[1]), np.float32)
    tiles = np.array_split(np.arange(n_targets), -(-n_targets // _TILE))

    def innovate(tile: np.ndarray) -> None:
        part = slice(tile[0], tile[-1] + 1)
        own[part] = filters.lag_moments(signals.x[part], rows, history)
        taps = filters.prediction_filters(own[part], filters.NOISE_FLOOR)
        errors = filters.filter_rows(signals.x[part], taps, rows).take(times, axis=1)
        steadied = filters.steady(errors, filters.STEADY_WINDOW)
        for target, values in zip(targets[part], steadied, strict=True):
            target[times] = values

    list(thread_map(innovate, tiles, n_threads))
    moments = second_moments(signals, targets, rows, depth, n_threads)
    search = Search(
        n_lags=n_lags,
        nodes=nodes,
        new_price=search_price(n * signals.n_features * n_lags),
        known_price=search_price(signals.n_features * depth),
        product_price=search_price(PRODUCT_HUBS * n),
        product_share=PRODUCT_SHARE * min(1.0, n * len(times) / CHEAP_VALUES),
        n_hubs=PRODUCT_HUBS,
        n_products=MAX_PRODUCTS,
        times=times,
        sample=spread_sample(times, PRODUCT_ROWS, 256),
    )
    past = signals.gather(make_terms(np.arange(n), 0, 1), search.sample)
    most = depth + min(MAX_TERMS, len(times) // ROWS_PER_TERM)
    scores = empty_scores(moments, int(nodes.max()) + 1, most)

    def score(tile: np.ndarray) -> None:
        model = empty_model(most, moments.scores[0].size)
        score_targets(model, moments, signals, search, past, targets, tile, scores)

    done = thread_map(score, tiles, n_threads)
    list(watch(done, total=len(tiles)) if watch else done)
    direction = net_direction(moments, int(n_targets), n_threads)
    overlap = lag_overlap(moments.scores, own, n_lags)
    return Fit(scores, search, own, moments.blocks, direction, overlap)
