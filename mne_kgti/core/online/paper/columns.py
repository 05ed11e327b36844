"""The kernel vector (15) of Algorithm 1, laid out for the inner loops."""

import math
from collections.abc import Iterator

import numpy as np

from ...vectors import LANES
from ..learner import Settings
from .lms import kernel_rows

BLOCK_VALUES = 2**19  # kernel values at a time: they stay in cache, and Ctrl-C answers


class Columns:
    """Where each atom lies in a row of kernel values.

    Each dictionary takes an even number of columns. ``owner`` is each atom's
    dictionary, and ``births`` the time from which it counts.
    """

    def __init__(
        self,
        settings: Settings,
        atoms: np.ndarray,
        owner: np.ndarray,
        births: np.ndarray | float = 0.0,
    ) -> None:
        channel, kernels = settings.channels, settings.dictionaries
        gaussian = np.array([kernel.name == "gaussian" for kernel in kernels])
        bandwidth = np.array([kernel.bandwidth for kernel in kernels])
        sizes = np.bincount(owner, minlength=len(channel))
        stops = np.cumsum(sizes + sizes % 2)
        starts = np.r_[0, stops[:-1]]
        self.index = np.arange(len(owner)) + (starts - sizes.cumsum() + sizes)[owner]
        self.width = int(stops[-1]) + LANES
        self.n_rows = max(1, BLOCK_VALUES // self.width)
        self._atoms = np.zeros((atoms.shape[1], self.width))
        self._atoms[:, self.index] = atoms.T
        self._births = np.full(self.width, np.inf)
        self._births[self.index] = births
        self._rates = -np.log2(math.e) / np.where(gaussian, 2 * bandwidth**2, bandwidth)
        n_lags = settings.n_lags[channel]
        self._table = np.column_stack([channel, n_lags, gaussian, starts, stops])
        self._first = np.flatnonzero(np.diff(channel, prepend=-1))
        self._last = np.flatnonzero(np.diff(channel, append=-1))

    def fill(self, out: np.ndarray, data: np.ndarray, times: np.ndarray) -> np.ndarray:
        """Write the kernel values at ``times``; return each source's column range."""
        table, last = self._table.copy(), self._last
        # Atoms that join later are left out, where that leaves no hole in a source.
        born = np.r_[0, np.cumsum(self._births <= times[-1])]
        sizes = born[table[last, 4]] - born[table[last, 3]]
        table[last, 4] = table[last, 3] + sizes + sizes % 2
        kernel_rows(out, data, times, self._atoms, self._births, table, self._rates)
        return np.column_stack([table[self._first, 3], table[last, 4]]).astype(np.uintp)

    def rows(self, data: np.ndarray, times: np.ndarray) -> Iterator[np.ndarray]:
        """Yield the kernel vectors at ``times``, as (some times, atoms)."""
        for start in range(0, len(times), self.n_rows):
            some = times[start : start + self.n_rows]
            out = np.zeros((len(some), self.width))
            self.fill(out, data, some)
            yield out[:, self.index]
