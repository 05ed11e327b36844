"""The options of the online estimator, as arrays."""

from typing import NamedTuple

import numpy as np

from ..features import Kernel


class Settings(NamedTuple):
    """The inputs of the update. Arrays hold one value for each channel.

    Each channel has the same number of ``kernels``, with a dictionary for each.
    ``first_lag`` is 0 or 1, and ``memory`` is in samples. A ``step_size`` or
    ``sparsity`` of NaN is left to the tracker.
    """

    kernels: list[list[Kernel]]
    n_lags: np.ndarray
    step_size: np.ndarray
    sparsity: np.ndarray
    first_lag: int
    memory: float
    sfreq: float | None

    @property
    def reach(self) -> int:
        """The longest lag."""
        return int(self.n_lags.max()) - 1 + self.first_lag

    @property
    def dictionaries(self) -> list[Kernel]:
        """The kernel of every dictionary, channel after channel."""
        return [kernel for kernels in self.kernels for kernel in kernels]

    @property
    def channels(self) -> np.ndarray:
        """The channel of every dictionary."""
        return np.arange(len(self.kernels)).repeat(len(self.kernels[0]))
