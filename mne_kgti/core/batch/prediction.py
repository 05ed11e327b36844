"""Predict signals one step ahead from their fitted models."""

import numpy as np

from ..features import combine, encode
from .scores import Scores


def predict_channels(
    channels: np.ndarray,
    x: np.ndarray,
    patterns: np.ndarray,
    table: np.ndarray,
    scores: Scores,
) -> np.ndarray:
    """Predict each sample of some channels from the samples before it.

    Each node is predicted by its model, and taken back to the channels. What no node
    holds, such as the reference, is expected to stay as it was.

    Parameters
    ----------
    channels : ndarray, shape (n_channels, n_times)
        One contiguous stretch.
    x : ndarray, shape (n_signals, n_times)
        The standardised signals made from it, the nodes first.
    patterns : ndarray, shape (n_channels, n_nodes)
        The way from the nodes back to the channels.
    table : ndarray
        The signals' features.
    scores : Scores
        The nodes' models.

    Returns
    -------
    ndarray, shape (n_channels, n_times)
        The prediction. Its first samples lack their past.
    """
    single, times = x.astype(np.float32), np.arange(x.shape[1])
    codes = encode(single)
    nodes = [
        combine(single, codes, table, scores.terms[t], scores.coef[t, :size], times)
        for t, size in enumerate(scores.size)
    ]
    rest = channels - patterns @ x[: len(nodes)]
    guess = patterns @ (np.array(nodes) + scores.intercept[:, None])
    return guess + rest[:, np.maximum(times - 1, 0)]
