"""What is left to say of signals that leak into one another, as those of labels do."""

import numpy as np

from .sensors import spanned


def rank_of(x: np.ndarray) -> int:
    """Count the independent signals among the rows of ``x``, whatever their units."""
    unit = x / np.maximum(np.linalg.norm(x, axis=1, keepdims=True), 1e-300)
    return int(spanned(np.linalg.eigvalsh(unit @ unit.T)).sum())


def spread_flow(asymmetry: np.ndarray, mixing: np.ndarray) -> np.ndarray:
    r"""Share each node's flow with the nodes that it cannot be told from.

    Unmixing gives a source that lies between nodes to one or another by accident. The
    more it took out of a node, :math:`m_j = \sum_k M_{jk}`, the less that choice says.
    With :math:`B = I + \operatorname{diag}(m) M`, scaled so that each row sums to 1,

    .. math:: F = B A B^T.

    It is antisymmetric and has a mean of 0 under mixing, as :math:`A` has. The change
    is of second order in the mixing, so nodes that share little keep their own flow.

    Parameters
    ----------
    asymmetry : ndarray, shape (n, n, ...)
        The net direction :math:`A` between unmixed nodes.
    mixing : ndarray, shape (n, n)
        The share of power :math:`M` that was taken out between each pair.

    Returns
    -------
    ndarray, shape (n, n, ...)
        [source, target].
    """
    share = np.eye(len(mixing)) + mixing.sum(axis=1, keepdims=True) * mixing
    share /= share.sum(axis=1, keepdims=True)
    flow = share @ np.moveaxis(asymmetry, (0, 1), (-2, -1)) @ share.T
    return np.moveaxis((flow - flow.mT) / 2, (-2, -1), (0, 1))
