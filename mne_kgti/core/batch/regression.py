"""Least squares for one target that grows a few columns at a time."""

import numpy as np

from ..jit import compiled_fast
from .moments import Moments


@compiled_fast
def _greedy(
    gram: np.ndarray,
    score: np.ndarray,
    price: np.ndarray,
    rss: float,
    dof: int,
    most: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Take columns while the best one's chi-square exceeds its price.

    Returns their order, and the inverse of their Cholesky factor.
    """
    size = len(score)
    factor, order = np.zeros((most, size)), np.zeros(most, np.int64)
    left, variance = score.copy(), np.zeros(size)
    for j in range(size):
        variance[j] = gram[j, j]
    count = 0
    while count < most:
        best, surplus = -1, 0.0
        for j in range(size):
            if variance[j] > 1e-10 * gram[j, j] > 0:
                gain = (dof - count) * left[j] ** 2 / (variance[j] * rss) - price[j]
                if gain > surplus:
                    best, surplus = j, gain
        if best < 0:
            break
        row, scale = factor[count], 1 / np.sqrt(variance[best])
        for j in range(size):
            row[j] = gram[best, j] * scale
        for i in range(count):
            weight = factor[i, best] * scale
            for j in range(size):
                row[j] -= weight * factor[i, j]
        step = left[best] * scale
        for j in range(size):
            variance[j] -= row[j] ** 2
            left[j] -= step * row[j]
        rss, variance[best], order[count] = max(rss - step**2, 1e-12 * rss), 0.0, best
        count += 1
    inverse = np.zeros((count, count))
    for i in range(count):
        inverse[i, i] = 1 / factor[i, order[i]]
        for k in range(i):
            weight = factor[k, order[i]] * inverse[i, i]
            for j in range(k + 1):
                inverse[i, j] -= weight * inverse[k, j]
    return order[:count], inverse


class Regression:
    """One target's model, kept in the orthonormal basis of its columns.

    Attributes
    ----------
    terms, means, columns : ndarray
        The model's terms, their means, and their columns of the moments (-1 for none).
    inverse : ndarray
        Takes the centred terms to the orthonormal basis.
    basis : ndarray, shape (size, n_tested + 1)
        Each tested column, and last the target, in that basis.
    score, variance : ndarray, shape (n_tested + 1,)
        What the model leaves of each one's product with the target, and with itself.
    """

    def __init__(self, moments: Moments, target: int, capacity: int) -> None:
        self.moments, self.target, self.capacity = moments, target, capacity
        self.now = moments.columns(target, first=0)[:1]
        self.watched = np.append(moments.tested, self.now)
        self.score = moments.watch(self.now, target)[0]
        diagonals = np.einsum("sii->si", moments.blocks)
        self.variance = np.append(diagonals, self.score[-1])
        self._residual: tuple[np.ndarray | None, np.ndarray] = None, self.score
        self.columns = np.empty(0, np.int64)
        self.terms, self.means = moments.terms[:0], moments.means[:0]
        self._inverse = np.zeros((capacity, capacity))
        self._basis = np.empty((capacity, len(self.watched)))

    @property
    def size(self) -> int:
        """The number of terms."""
        return len(self.columns)

    @property
    def dof(self) -> int:
        """The residual degrees of freedom."""
        return self.moments.n_rows - self.size - 1

    @property
    def rss(self) -> float:
        """The residual sum of squares."""
        return float(max(self.score[-1], self.moments.ridge))

    @property
    def inverse(self) -> np.ndarray:
        """The inverse Cholesky factor of the terms' moments."""
        return self._inverse[: self.size, : self.size]

    @property
    def basis(self) -> np.ndarray:
        """The watched columns in the orthonormal basis."""
        return self._basis[: self.size]

    @property
    def coef(self) -> np.ndarray:
        """The least-squares coefficient of each term."""
        return self.basis[:, -1] @ self.inverse

    def design(self, times: np.ndarray) -> np.ndarray:
        """Return the centred terms at some times."""
        values = self.moments.signals.gather(self.terms, times)
        values -= self.means[:, None]
        return values

    def observed(self, times: np.ndarray) -> np.ndarray:
        """Return the centred target at some times."""
        return self.moments.signals.x[self.target, times] - self.moments.means[self.now]

    def residual(self, times: np.ndarray) -> np.ndarray:
        """Return what the model leaves of the target at some times, centred."""
        if self._residual[0] is not times:
            fitted = self.moments.signals.combine(self.terms, self.coef, times)
            left = self.observed(times) - fitted
            self._residual = times, left - left.mean()
        return self._residual[1]

    def choose(
        self, gram: np.ndarray, score: np.ndarray, price: np.ndarray, most: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Pick among candidates whose moments are given net of the model."""
        most = max(0, min(most, len(score), self.capacity - self.size))
        return _greedy(gram, score, price, self.rss, self.dof, most)

    def extend(
        self,
        columns: np.ndarray,
        terms: np.ndarray,
        means: np.ndarray,
        loadings: np.ndarray,
        inverse: np.ndarray,
        rows: np.ndarray,
    ) -> np.ndarray:
        """Add terms, given their ``loadings`` on the basis and their watched moments.

        Returns the chi-square that each gained.
        """
        old, new = self.size, self.size + len(columns)
        # Laid under the basis, the rows are made orthogonal to it by one product.
        self._basis[old:new] = rows
        step = np.hstack([-inverse @ loadings.T, inverse])
        self._basis[old:new] = added = step @ self._basis[:new]
        self._inverse[old:new, :old] = step[:, :old] @ self.inverse
        self._inverse[old:new, old:new] = inverse
        self._residual = None, self.score
        self.score -= added[:, -1] @ added
        self.variance -= np.einsum("ij,ij->j", added, added)
        self.columns = np.concatenate([self.columns, columns])
        self.terms = np.concatenate([self.terms, terms])
        self.means = np.concatenate([self.means, means])
        return added[:, -1] ** 2 * self.dof / self.rss

    def _offer(
        self, columns: np.ndarray, loadings: np.ndarray, price: np.ndarray, most: int
    ) -> tuple[np.ndarray, np.ndarray]:
        moments = self.moments
        among = moments.gram(columns, np.append(columns, self.now))
        gram = among[:, :-1] - loadings.T @ loadings
        score = among[:, -1] - self.basis[:, -1] @ loadings
        order, inverse = self.choose(gram, score, price, most)
        taken = columns[order]
        terms, means = moments.terms[taken], moments.means[taken]
        rows = moments.watch(taken, self.target)
        return taken, self.extend(
            taken, terms, means, loadings[:, order], inverse, rows
        )

    def include(self, columns: np.ndarray) -> None:
        """Add columns whatever they gain. Call it before any product is added."""
        columns = columns[(columns[:, None] != self.columns).all(axis=1)]
        loadings = self.inverse @ self.moments.gram(columns, self.columns).T
        self._offer(columns, loadings, np.full(len(columns), -1.0), len(columns))

    def offer(
        self, tested: np.ndarray, price: np.ndarray, most: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Add those of some tested columns that pay; return them and their gains."""
        return self._offer(self.watched[tested], self.basis[:, tested], price, most)
