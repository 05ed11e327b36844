"""Turn a graph between located places into one between regions."""

from collections.abc import Mapping

import numpy as np

# Measures that add up over links. The others describe one link.
_ADDED = ("strength", "asymmetry", "flow", "floor", "mixing")


def homes(weights: np.ndarray, members: np.ndarray) -> np.ndarray:
    """Return the likeliest region of each place, or -1 if it is likelier in none."""
    inside = weights @ members.any(axis=0) >= 0.5
    return np.where(inside, (weights @ members.T).argmax(axis=1), -1)


def between_regions(
    matrices: Mapping[str, np.ndarray], weights: np.ndarray, members: np.ndarray
) -> dict[str, np.ndarray]:
    r"""Give every pair of regions a value, so that recordings line up.

    With :math:`P_{ar}` the chance that place :math:`a` lies in region :math:`r`, a
    measure :math:`S` that adds up over links becomes its expectation,

    .. math:: P^T S P.

    A link near a border thus counts on both sides of it. Tests and edges are not
    spread: they go to the likeliest pair of regions, which takes its clearest link.
    Regions with no place have the value of chance, and links within one are dropped.

    Parameters
    ----------
    matrices : dict of ndarray, each of shape (n_places, n_places, ...)
        The measures, with ``"pvalue"`` among them.
    weights : ndarray, shape (n_places, n_points)
        How likely each place is to be each point.
    members : ndarray of bool, shape (n_regions, n_points)
        The points of each region.

    Returns
    -------
    dict of ndarray, each of shape (n_regions, n_regions, ...)
        The same measures.
    """
    n, share, home = len(members), weights @ members.T, homes(weights, members)
    out = {}
    for name, matrix in matrices.items():
        if name in _ADDED:
            out[name] = np.einsum(
                "ar,ab...,bs->rs...", share, matrix, share, optimize=True
            )
            out[name][np.diag_indices(n)] = 0
        else:
            out[name] = np.full(
                (n, n, *matrix.shape[2:]), name == "pvalue", matrix.dtype
            )
    apart = (home[:, None] != home) & (home[:, None] >= 0) & (home >= 0)
    for a, b in np.argwhere(apart):
        pair = home[a], home[b]
        clearer = matrices["pvalue"][a, b] < out["pvalue"][pair]
        for name in matrices.keys() - _ADDED:
            out[name][pair] = np.where(clearer, matrices[name][a, b], out[name][pair])
    return out
