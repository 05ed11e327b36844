"""The way from channels to the tracker's nodes: reference and unmixing."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import linalg

from ...features import LIMIT
from ...prepare import unmixing
from ...prepare.dropouts import runs
from ...prepare.outliers import off_scale
from ...prepare.rate import sample_size
from ...prepare.reference import LEAST_EEG, average_reference
from ..learner import Settings
from .basis import inverse, robust_scale

# Between calibrations, a channel's power against the others' varies by less than this
# factor. Beyond it, its gain has changed.
GAIN_CHANGE = 4.0
# A reference, a heartbeat or an evoked response drives all channels at once. The
# leading principal components measure it better than any one node, so targets are
# conditioned on them. Three take a third off the false edges under evoked responses.
# With fewer channels for each, a component would be little more than one of them.
MOST_MODES, CHANNELS_PER_MODE = 3, 8

MEDIAN_WINDOWS = 8  # of which the median is taken, so that an artefact does not count


def to_reference(settings: Settings, x: np.ndarray, live: np.ndarray) -> np.ndarray:
    """Return the mask of the channels of ``x`` that share the average reference.

    A channel that is typed as EEG but has other units would drown all the others.
    """
    eeg = settings.eeg & live
    if eeg.sum() >= LEAST_EEG:
        windows = np.split(
            x[eeg, x.shape[1] % MEDIAN_WINDOWS :], MEDIAN_WINDOWS, axis=1
        )
        eeg[eeg] = ~off_scale(np.array(windows))
    return eeg & (eeg.sum() >= LEAST_EEG)


def count_modes(settings: Settings) -> int:
    """Return how many common modes there are. At lag 0 they would hold the target."""
    return (
        min(MOST_MODES, len(settings.names) // CHANNELS_PER_MODE) * settings.first_lag
    )


def _modes(x: np.ndarray, count: int) -> np.ndarray:
    """Return the (count, n) weights of the leading components of standardised rows."""
    weights = np.zeros((count, len(x)))
    if count := min(count, len(x) // CHANNELS_PER_MODE):
        last = [len(x) - count, len(x) - 1]
        weights[:count] = linalg.eigh(x @ x.T, subset_by_index=last)[1].T[::-1]
    return weights


def _merged(old: np.ndarray, new: np.ndarray, share: float) -> np.ndarray:
    """Return a weighted mean of two covariances that are known up to a factor.

    Where the gain of a channel has changed, the old one is rescaled to match.
    """
    ratio = np.diag(new) / np.diag(old)
    usual = np.median(ratio)
    change = ratio / usual
    scale = np.sqrt(ratio / change.clip(1 / GAIN_CHANGE, GAIN_CHANGE))
    return (1 - share) * old * np.outer(scale, scale) + share * new


@dataclass(frozen=True, eq=False)
class Nodes:
    """The batch estimator's unmixing, from a covariance that calibrations add to.

    Symmetric whitening is a continuous function of that covariance, with no sign or
    order to choose, so a node stays what it was from one calibration to the next.

    Attributes
    ----------
    live, referenced : ndarray of bool, shape (n,)
        The channels that had a signal at the last calibration, without which they are
        left out; and those of them that get the average reference.
    filters : ndarray, shape (n + n_modes, n)
        From channels to nodes, the reference included, and then to the common modes.
    patterns : ndarray, shape (n, n)
        From nodes back to channels.
    mixing : ndarray, shape (n, n)
        The share of power that was taken out between each pair.
    covariance : ndarray, shape (n_live, n_live)
        That of the innovations.
    dof : float
        Its degrees of freedom; 0 if nothing is unmixed.
    """

    live: np.ndarray
    referenced: np.ndarray
    filters: np.ndarray
    patterns: np.ndarray
    mixing: np.ndarray
    covariance: np.ndarray
    dof: float

    @classmethod
    def plain(cls, live: np.ndarray, n_modes: int) -> Self:
        """Return nodes that are the ``live`` channels themselves."""
        unit = np.diag(live.astype(float))
        filters = np.pad(unit, ((0, n_modes), (0, 0)))
        return cls(live, live & False, filters, unit, 0 * unit, np.zeros((0, 0)), 0.0)

    def calibrated(
        self, settings: Settings, x: np.ndarray, usable: np.ndarray, live: np.ndarray
    ) -> Self:
        """Add the ``usable`` samples of ``x``, (channels, times), to the estimate."""
        spans, n = runs(usable), int(live.sum())
        n_modes = len(self.filters) - len(live)
        # At lag 0 a link cannot be told from mixing, and it was asked for.
        if settings.first_lag == 0 or n < 2:
            return self.plain(live, n_modes)
        eeg = to_reference(settings, x, live)
        same = np.array_equal([live, eeg], [self.live, self.referenced])
        if not len(spans):
            return self if same else self.plain(live, n_modes)
        reference = average_reference(np.eye(n), np.flatnonzero(eeg[live]))
        x = reference @ x[live]
        scale = robust_scale(x)
        x = (x * inverse(scale)[:, None]).clip(-LIMIT, LIMIT)
        reach = int(np.ceil(settings.reach / settings.pooling))
        covariance, dof = unmixing.innovation_covariance(x, spans, reach)
        modes = np.zeros((n_modes, len(live)))
        modes[:, live] = _modes(x[:, usable], n_modes) * inverse(scale) @ reference
        scale = np.where(scale > 0, scale / scale.max(), 1.0)
        covariance, total = covariance * np.outer(scale, scale), float(dof)
        if same and self.dof:
            enough = sample_size(n)
            total += min(self.dof, max(enough, settings.memory / settings.pooling))
            covariance = _merged(self.covariance, covariance, dof / total)
        found, place = unmixing.whiten(covariance, total), np.ix_(live, live)
        filters, patterns, mixing = np.zeros((3, len(live), len(live)))
        filters[place] = found.filters @ reference
        patterns[place], mixing[place] = reference @ found.patterns, found.mixing
        filters = np.vstack([filters, modes])
        return type(self)(live, eeg, filters, patterns, mixing, covariance, total)

    def steps(self) -> list[dict[str, Any]]:
        """Return the record of what is done to the channels."""
        if not self.dof:
            return []
        steps: list[dict[str, Any]] = []
        if self.referenced.any():
            steps.append(dict(step="reference"))
        return [*steps, dict(step="unmixing", n_channels=len(self.covariance))]
