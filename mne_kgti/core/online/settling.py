"""Tell when a graph that is being followed has stopped changing."""

from collections import deque

import numpy as np

TOLERANCE = 0.1  # the share of the edges that may come and go
PATIENCE = 10  # an empty graph must stay empty for this many spans


class Settling:
    """A graph has settled once it has kept its edges for ``span`` samples.

    The first ``span`` samples do not count, since the estimate is still forming.
    """

    def __init__(self, span: float) -> None:
        self._span = span
        self._seen: deque[tuple[int, np.ndarray]] = deque()
        self._empty_since: int | None = None

    def add(self, n_samples: int, edges: np.ndarray) -> str | None:
        """Note the graph after ``n_samples``; if it has settled, say in what sense."""
        self._seen.append((n_samples, edges))
        while len(self._seen) > 3 and self._seen[1][0] <= n_samples - self._span:
            self._seen.popleft()
        if not edges.any():
            self._empty_since = self._empty_since or n_samples
            held = n_samples - self._empty_since
            if held >= PATIENCE * self._span:
                return f"no edge was found in the last {held} samples"
            return None
        self._empty_since = None
        first = self._seen[0][0]
        if len(self._seen) < 3 or not self._span <= first <= n_samples - self._span:
            return None
        changed = max(int((old != edges).sum()) for _, old in self._seen)
        if changed > TOLERANCE * edges.sum():
            return None
        return (
            f"it has {edges.sum()} edges, and differed by at most {changed} over "
            f"the last {n_samples - first} samples"
        )
