"""Graphs as features for scikit-learn."""

import threading
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import joblib
import mne
import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from .cohort.facts import BANDS
from .cohort.job import fingerprint
from .estimators.access import check_measures
from .estimators.base import BaseGraph
from .estimators.batch import KernelGraph
from .estimators.single import single_epochs
from .formats.recordings import read_if_path
from .functions.common import fresh_estimator
from .functions.connectivity import kernel_connectivity
from .progress import progress, shown_as
from .recording.bandlimit import without_above
from .stats.sample import axes_of, graphs_of, mean_present


class _Fit(NamedTuple):
    """One graph as [measure, source, target, band], with NaN for bad channels."""

    nodes: list[str]
    bands: list[str]
    values: np.ndarray


# scikit-learn clones a transformer for each fold, so the fits are kept outside it.
_KEPT: OrderedDict[str, _Fit] = OrderedDict()
_KEPT_BYTES = 2**29
_LOCK = threading.Lock()
_SQUARED = ("strength", "edges", "flow", "floor", "mixing")
_ONE_FOR_A_PAIR = ("flow", "mixing")  # whose reverse would only repeat them


def _keep(key: str, fit: _Fit) -> None:
    with _LOCK:
        _KEPT[key] = fit
        while len(_KEPT) * fit.values.nbytes > _KEPT_BYTES:
            _KEPT.popitem(last=False)


def _samples(X: Any) -> list[Any]:
    """Return the recordings or the trials that ``X`` holds."""
    if isinstance(X, mne.BaseEpochs):
        return single_epochs(X)
    numbers = isinstance(X, np.ndarray) and X.dtype.kind in "iuf"
    listed = isinstance(X, list | tuple) or getattr(X, "ndim", None) == 1
    if not (X.ndim > 2 if numbers else listed) or not len(X):
        raise TypeError(
            "X must be a list of recordings, Epochs, or an array of (samples, "
            f"channels, times), and not empty; got {type(X).__name__}."
        )
    return [read_if_path(item) for item in X]


def _content(inst: Any) -> Any:
    """Return what tells one recording from another."""
    if isinstance(inst, mne.io.BaseRaw):
        return fingerprint(inst)
    if isinstance(inst, mne.BaseEpochs):
        return fingerprint(inst if inst.preload else inst.copy().load_data())
    return inst


def _fit(
    inst: Any,
    model: BaseGraph,
    bands: Any,
    measures: list[str],
    options: dict[str, Any],
) -> _Fit:
    is_mne = isinstance(inst, mne.io.BaseRaw | mne.BaseEpochs)
    sfreq = inst.info["sfreq"] if is_mne else options["sfreq"]
    if isinstance(bands, str):
        own = [model.get_params().get(key) for key in ("fmin", "fmax", "freqs")]
        free = "fmin" in model.get_params() and all(value is None for value in own)
        highest = sfreq / 2 if free and sfreq else 0
        bands = {name: band for name, band in BANDS.items() if band[1] <= highest}
    with mne.use_log_level("warning"):
        if bands:
            fmin, fmax = map(list, zip(*bands.values(), strict=True))
            inst, sfreq = without_above(inst, sfreq, max(fmax), options["picks"])
            options = options | dict(fmin=fmin, fmax=fmax, sfreq=sfreq)
        # Every result carries the mixing, which is no measure of its own.
        asked = ["flow" if name == "mixing" else name for name in measures]
        cons = kernel_connectivity(inst, model, measure=asked, **options)
    con = cons[0]
    labels = list(bands or (f"{f:g} Hz" for f in axes_of(con).get("freqs", [])))
    values = np.stack(list(map(graphs_of, cons, measures)))
    values = values.reshape(len(measures), con.n_nodes, con.n_nodes, -1)
    return _Fit(list(map(str, con.names)), labels or [""], values)


class GraphFeatures(TransformerMixin, BaseEstimator):
    """Turn recordings or trials into features: each pair's coupling in each band.

    ``X`` is a list with a ``Raw``, ``Epochs``, ``BIDSPath`` or array for each sample.
    ``Epochs`` themselves, or an array of (trials, channels, times), give a sample for
    each trial. A sample is fitted alone and without its label, so nothing leaks
    between folds. A process fits it once, and remembers up to 512 MB of such fits.

    Parameters
    ----------
    estimator : KernelGraph | OnlineKernelGraph | None
        The method and its settings. None is ``KernelGraph(keep="timing")``: a delay
        that all samples share cannot mislead a classifier, while a correction that is
        measured afresh in each sample would add differences between them.
    measure : "auto" | str | list of str
        Any of those of :func:`kernel_connectivity`, and ``"mixing"``, the share of
        power that a pair shares at lag 0. ``"auto"`` is strength, flow and mixing, or
        strength alone for ``OnlineKernelGraph``. These are squared effects, so the
        feature is their signed square root, whose noise is the same at any size.
    bands : "auto" | dict | None
        Names, each with its (low, high) in hertz. Whatever lies above the highest is
        removed before the fit. ``"auto"`` is delta, theta, alpha, beta and gamma, from
        1 to 45 Hz, as far as the sampling rate goes. None leaves the frequencies to
        the estimator, and so does ``"auto"`` if it has its own or takes none.
    picks : str | array-like | slice | None
        The channels, as in MNE. None takes all data channels.
    sfreq : float | None
        The sampling rate of arrays. Without it, they have no bands.
    n_jobs : int | None
        How many samples to fit at a time, as in scikit-learn.

    Attributes
    ----------
    names_ : list of str
        The nodes: every channel of the training samples, matched by name.
    measures_ : list of str
        The measures, in the order of the features.
    bands_ : list of str
        The names of the bands; ``[""]`` if there are none.
    fill_ : ndarray, shape (n_features,)
        The training mean of each feature. It stands in where a channel is bad or
        absent, so that a missing edge does not look like a weak one.
    ceiling_ : ndarray, shape (n_features,)
        The cap on each feature: for mixing its largest training value, else infinity.
    """

    def __init__(
        self,
        estimator: BaseGraph | None = None,
        *,
        measure: str | Sequence[str] = "auto",
        bands: str | Mapping[str, Sequence[float]] | None = "auto",
        picks: Any = None,
        sfreq: float | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.measure = measure
        self.bands = bands
        self.picks = picks
        self.sfreq = sfreq
        self.n_jobs = n_jobs

    def _model(self) -> tuple[BaseGraph, list[str]]:
        """Return the estimator, and the measures that are asked of it."""
        model = self.estimator
        model = KernelGraph(keep="timing") if model is None else fresh_estimator(model)
        measures = np.atleast_1d(self.measure).tolist()
        batch = isinstance(model, KernelGraph)
        if measures == ["auto"]:
            return model, ["strength", "flow", "mixing"] if batch else ["strength"]
        check_measures(model, ["flow" if k == "mixing" else k for k in measures])
        return model, measures

    def _pairs(self, measure: str) -> np.ndarray:
        """Return the mask of the pairs that give a feature."""
        pairs = ~np.eye(len(self.names_), dtype=bool)
        return np.triu(pairs) if measure in _ONE_FOR_A_PAIR else pairs

    def _fits(self, X: Any) -> list[_Fit]:
        (model, measures), bands = self._model(), self.bands
        if isinstance(bands, Mapping):
            valid = all(np.shape(band) == (2,) for band in bands.values())
        else:
            valid = isinstance(bands, str | None) and bands in ("auto", None)
        if not valid:
            raise ValueError(
                f'bands must be "auto", None or like dict(alpha=(8, 13)): {bands!r}.'
            )
        options = dict(picks=self.picks, sfreq=self.sfreq)
        samples, settings = _samples(X), joblib.hash([model, bands, measures, options])
        keys = [
            joblib.hash([_content(inst), settings])
            for inst in progress(samples, "Checking")
        ]
        with _LOCK:
            fits = {key: _KEPT[key] for key in keys if key in _KEPT}
        new = {k: inst for k, inst in zip(keys, samples, strict=True) if k not in fits}
        coming = joblib.Parallel(self.n_jobs, return_as="generator")(
            joblib.delayed(_fit)(inst, model, bands, measures, options)
            for inst in new.values()
        )
        for key, fit in zip(new, progress(coming, "Graphs", len(new)), strict=True):
            fits[key] = fit
            _keep(key, fit)
        return [fits[key] for key in keys]

    def _line_up(self, fits: Sequence[_Fit]) -> np.ndarray:
        """Return (n_samples, n_features), with NaN for what a sample lacks."""
        index, size = {n: i for i, n in enumerate(self.names_)}, len(self.names_)
        shape = (len(fits), len(self.measures_), size, size, len(self.bands_))
        table = np.full(shape, np.nan)
        for row, fit in zip(table, fits, strict=True):
            known = [i for i, name in enumerate(fit.nodes) if name in index]
            if fit.bands != self.bands_ or len(known) < 2:
                raise ValueError(
                    f"A sample has the bands {fit.bands} and the channels "
                    f"{fit.nodes[:3]}..., but the features are of {self.bands_} and "
                    f"{self.names_[:3]}... Give all the same rate and channel names."
                )
            own = np.array([index[fit.nodes[i]] for i in known])
            row[:, own[:, None], own] = fit.values[:, known][:, :, known]
        blocks = []
        for measure, values in zip(self.measures_, table.swapaxes(0, 1), strict=True):
            block = values[:, self._pairs(measure)].reshape(len(fits), -1)
            root = np.copysign(np.sqrt(np.abs(block)), block)
            blocks.append(root if measure in _SQUARED else block)
        return np.hstack(blocks)

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the nodes, and the mean of each feature. ``y`` is ignored."""
        self.fit_transform(X)
        return self

    @shown_as("Features")
    def fit_transform(self, X: Any, y: Any = None) -> np.ndarray:
        """Do :meth:`fit` and :meth:`transform` in one pass."""
        fits = self._fits(X)
        self.names_ = list(dict.fromkeys(name for fit in fits for name in fit.nodes))
        self.measures_, self.bands_ = self._model()[1], fits[0].bands
        features = self._line_up(fits)
        self.fill_ = np.nan_to_num(mean_present(features, 0))
        features = np.where(np.isnan(features), self.fill_, features)
        # Unmixed pairs are mostly exactly 0, so a scaler would blow up a rare value.
        sparse = [name.endswith(", mixing") for name in self.get_feature_names_out()]
        self.ceiling_ = np.where(sparse, features.max(axis=0), np.inf)
        return features

    @shown_as("Features")
    def transform(self, X: Any) -> np.ndarray:
        """Return the features of each sample, as (n_samples, n_features)."""
        check_is_fitted(self)
        features = self._line_up(self._fits(X))
        features = np.where(np.isnan(features), self.fill_, features)
        return np.minimum(features, self.ceiling_)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Return names such as ``"Fz → Cz, alpha"``, or ``"Fz → Cz, alpha, flow"``."""
        check_is_fitted(self)
        names = []
        for measure in self.measures_:
            arrow = "↔" if measure == "mixing" else "→"
            for s, t in np.argwhere(self._pairs(measure)):
                for band in self.bands_:
                    pair = f"{self.names_[s]} {arrow} {self.names_[t]}"
                    parts = pair, band, measure * (measure != "strength")
                    names.append(", ".join(filter(None, parts)))
        return np.array(names, dtype=object)
