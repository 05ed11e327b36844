"""Fit every target of some standardised signals."""

from typing import NamedTuple

import numpy as np

from .. import filters
from ..features import Signals, span_times, usable_spans
from ..resources import Watch, thread_map, unwatched
from ..significance import search_price
from .moments import moments_memory, second_moments
from .products import make_screen
from .regression import empty_model
from .reversal import lag_overlap, net_direction
from .scores import Scores, empty_scores, score_targets
from .selection import Search

MAX_TERMS = 64  # beside the target's own lags; a common reference can take over 32
ROWS_PER_TERM = 12  # so that short data cannot be fitted by chance
MAX_PRODUCTS = 4  # in one model

# Threads share the targets in tiles of so many. A lone thread takes more of a short
# recording, up to so many samples, since each tile costs some calls from Python.
_TILE, _TILE_VALUES = 8, 2**17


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
    moments = moments_memory(n_channels, n_features, len(sizes), depth)
    return 14.0 * n_channels * int(sizes.sum()) + moments


def fit_targets(
    signals: Signals,
    nodes: np.ndarray,
    n_lags: int,
    depth: int,
    history: int,
    n_threads: int = 1,
    watch: Watch = unwatched,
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
    watch : callable
        Shows progress; see ``Watch`` in :mod:`~mne_kgti.core.resources`.

    Returns
    -------
    Fit
        The models and their scores.
    """
    n_targets, n = int(np.sum(nodes >= 0)), len(nodes)
    rows = usable_spans(signals.spans, history)
    times = span_times(rows)
    own = np.empty((n_targets, history + 1, history + 1))
    targets = np.zeros((n_targets, signals.x.shape[1]), np.float32)
    size = _TILE if n_threads > 1 else max(_TILE, _TILE_VALUES // len(times))
    tiles = [np.arange(i, min(i + size, n_targets)) for i in range(0, n_targets, size)]

    def innovate(tile: np.ndarray) -> None:
        part = slice(tile[0], tile[-1] + 1)
        own[part] = filters.lag_moments(signals.x[part], rows, history)
        taps = filters.prediction_filters(own[part], filters.NOISE_FLOOR)
        errors = filters.filter_rows(signals.x[part], taps, rows).take(times, axis=1)
        steadied = filters.steady(errors, filters.STEADY_WINDOW)
        for target, values in zip(targets[part], steadied, strict=True):
            target[times] = values

    list(thread_map(innovate, tiles, n_threads))
    moments = second_moments(signals, targets, rows, depth, n_threads, watch)
    screen, n_series = make_screen(signals, times), n * signals.n_features
    search = Search(
        n_lags=n_lags,
        nodes=nodes,
        new_price=search_price(n_series * n_lags),
        known_price=search_price(signals.n_features * depth),
        product_price=search_price(screen.n_hubs * n),
        n_products=MAX_PRODUCTS,
        times=times,
    )
    order = depth + 1 - n_lags
    taps = filters.prediction_filters(own[:, :order, :order], filters.NOISE_FLOOR)
    most = depth + min(MAX_TERMS, len(times) // ROWS_PER_TERM)
    scores = empty_scores(n_targets, int(nodes.max()) + 1, n_series, depth, most)

    def score(tile: np.ndarray) -> None:
        model = empty_model(most, moments.blocks, len(screen.sample))
        score_targets(
            model, moments, signals, search, screen, targets, taps, tile, scores
        )

    list(watch(thread_map(score, tiles, n_threads), "Targets", len(tiles)))
    blocks = moments.blocks[..., :n_series]
    direction = net_direction(scores.arrows, blocks)
    overlap = lag_overlap(moments.scores, taps)
    return Fit(scores, search, own, blocks, direction, overlap)
