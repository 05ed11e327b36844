"""Many results as one array, matched by channel name, with NaN for what is missing."""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from mne.utils import warn

from ..core.resources import require_memory
from ..estimators.containers import (
    CARRIED,
    FIRST_VERSION,
    good_nodes,
    median_unexplained,
    stored,
)
from ..recording.conditions import Trials

# The options that change what strength measures.
_SCALE_SETTINGS = ("fmin", "fmax", "unmix", "max_delay", "algorithm")


@dataclass(frozen=True, eq=False)
class Sample:
    """The graphs of several units, which are subjects, seizures or sets of trials.

    Attributes
    ----------
    names : list of str
        Every node that any unit has.
    values : dict of ndarray, each of shape (n_units, source, target[, band][, time])
        NaN on the diagonal, and where a unit lacks a channel or a window.
    floor : ndarray, of the same shape
        Each graph's own floor; 0 for a result that has none.
    mixing : ndarray, shape (source, target[, band][, time])
        The mean share of power that each pair shared at lag 0.
    n_samples : ndarray, shape (n_units,)
        The samples behind one graph of each unit.
    n_rows : ndarray, shape (n_units,)
        The rows of the regression behind one graph, which set its noise. NaN for an
        estimator whose strength is no log ratio of variances.
    unexplained : ndarray, shape (n_units[, band][, time])
        The share of the median node's variance that is not predicted. NaN if unknown.
    noise : ndarray, shape (n_units,)
        How far chance scatters an unlinked pair's strength. NaN if unknown.
    timing : ndarray, shape (n_units,)
        The spread of the delays between channels that were undone, in samples.
    axes : dict of ndarray
        The ``"freqs"`` and ``"times"`` of the last axes, where there are any.
    weights : ndarray | None
        If the graphs are of overlapping halves, what turns them into independent units.
    """

    names: list[str]
    values: dict[str, np.ndarray]
    floor: np.ndarray
    mixing: np.ndarray
    n_samples: np.ndarray
    n_rows: np.ndarray
    unexplained: np.ndarray
    noise: np.ndarray
    timing: np.ndarray
    axes: dict[str, np.ndarray]
    weights: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.n_samples if self.weights is None else self.weights)

    def units(self, values: np.ndarray) -> np.ndarray:
        """Turn one value for each graph into one for each independent unit."""
        return values if self.weights is None else np.tensordot(self.weights, values, 1)

    def take(self, units: slice | list[int]) -> Self:
        """Keep some units."""
        return self._map(lambda array: array[units])

    def pool(self, groups: Sequence[list[int]]) -> Self:
        """Make one unit of the mean of each group of units."""
        return self._map(lambda x: np.stack([mean_present(x[g], 0) for g in groups]))

    def _map(self, function: Callable[[np.ndarray], np.ndarray]) -> Self:
        return replace(
            self,
            values={key: function(array) for key, array in self.values.items()},
            floor=function(self.floor),
            n_samples=function(self.n_samples),
            n_rows=function(self.n_rows),
            unexplained=function(self.unexplained),
            noise=function(self.noise),
            timing=function(self.timing),
        )


def is_result(item: Any) -> bool:
    """Tell whether ``item`` is an mne-connectivity container."""
    return hasattr(item, "n_nodes") and hasattr(item, "xarray")


def as_results(results: Any, label: str) -> list[Any]:
    """Return a list of results, from one, a list, or the values of a dict."""
    if is_result(results):
        return [results]
    if isinstance(results, Mapping):
        results = results.values()
    items = list(results) if isinstance(results, Iterable) else [results]
    for item in items:
        if not is_result(item):
            raise TypeError(
                f"{label} must be a list of results of kernel_connectivity(), but it "
                f"holds {type(item).__name__}. Pick one condition or measure of each "
                "subject, use get_connectivity() of a model, and read files with "
                "mne_connectivity.read_connectivity()."
            )
    if not items:
        raise ValueError(f"{label} is empty: it needs results.")
    return items


def axes_of(con: Any) -> dict[str, np.ndarray]:
    """Return the bands and times of a result, in the order of its last axes."""
    return {
        key: np.asarray(con.coords[key], float)
        for key in ("freqs", "times")
        if key in con.dims
    }


def _carries(con: Any, key: str) -> bool:
    # append() and combine() change the data and leave the attributes as they were.
    return key in CARRIED and np.size(con.attrs.get(key, ())) == con.xarray.size


def holds(con: Any, key: str) -> bool:
    """Tell whether a result has ``key``, as its measure or beside it."""
    return key in ("data", con.attrs.get("measure")) or _carries(con, key)


def graphs_of(con: Any, key: str = "data") -> np.ndarray:
    """Return (epoch, source, target, ...) with NaN for bad channels and self-loops."""
    if _carries(con, key):
        values = np.array(con.attrs[key], dtype=float)
    else:
        values = np.array(con.get_data("dense"), dtype=float)
    last = map(len, axes_of(con).values())
    values = values.reshape(count_graphs([con]), con.n_nodes, con.n_nodes, *last)
    good = good_nodes(con)
    values[:, ~np.outer(good, good) | np.eye(len(good), dtype=bool)] = np.nan
    return values


def trials_of(con: Any) -> Trials:
    """Return the events and metadata of a result with a graph for each epoch."""
    size = con.xarray.shape[0]
    metadata = con.metadata if con.metadata is not None and con.metadata.size else None
    if metadata is not None and len(metadata) != size:
        warn(
            f"The result has {size} epochs but metadata for {len(metadata)}, which is "
            "therefore not used. append() keeps only the first result's: set "
            "con.metadata = pandas.concat([...]) of both afterwards.",
            module="mne_kgti",
        )
        metadata = None
    if con.events is None or np.size(con.events) != 3 * size:
        return Trials(size, None, None, metadata)
    return Trials(size, np.reshape(con.events, (-1, 3)), con.event_id, metadata)


def epoch_table(trials: Trials) -> pd.DataFrame:
    """Return the metadata of each epoch, with its ``event_name``."""
    table = pd.DataFrame(index=range(trials.size))
    if trials.metadata is not None:
        table = trials.metadata.reset_index(drop=True)
    if trials.events is None or not trials.event_id:
        return table
    name_of = {code: name for name, code in trials.event_id.items()}
    return table.assign(event_name=[name_of.get(code) for code in trials.events[:, 2]])


def epochs_by(trials: Trials, column: str) -> dict[Any, list[int]]:
    """Return the epochs that have each value of a column of ``epoch_table``."""
    table = epoch_table(trials)
    if column not in table:
        raise ValueError(
            f"The epochs have no column {column!r}, only {list(table.columns)}."
        )
    groups = table.groupby(column, sort=False, observed=True)
    return {key: rows.index.tolist() for key, rows in groups}


def version_of(con: Any) -> str:
    """Return the version of the package that made a result. The first left no mark."""
    return str(con.attrs.get("version", FIRST_VERSION))


def _same_nodes(first: Any, second: Any) -> bool:
    return first.attrs.get("positions") == second.attrs.get("positions")


def _check_alike(results: Sequence[Any]) -> None:
    first = results[0]
    axes = axes_of(first)
    for con in results[1:]:
        if version_of(con) != version_of(first):
            raise ValueError(
                f"Some results are of mne-kgti {version_of(first)} and others of "
                f"{version_of(con)}, which would pass for a difference. Refit every "
                "recording with one version."
            )
        if stored(con, "diagnostics").get("located") and not _same_nodes(first, con):
            raise ValueError(
                "Located sources are different places in each recording, so they "
                "cannot be pooled. Refit with labels=, for the same regions in all."
            )
        if con.method != first.method:
            raise ValueError(
                f"Results of {first.method} and of {con.method} are on different "
                "scales. Fit every recording with the same estimator."
            )
        ours, theirs = stored(first, "settings"), stored(con, "settings")
        if differing := [
            key for key in _SCALE_SETTINGS if ours.get(key) != theirs.get(key)
        ]:
            raise ValueError(
                f"The results were fitted with different {' and '.join(differing)}, "
                "which would pass for a difference. Use the same settings for all."
            )
        own = axes_of(con)
        if own.keys() != axes.keys() or not all(
            own[k].shape == axes[k].shape and np.allclose(own[k], axes[k], atol=1e-6)
            for k in axes
        ):
            raise ValueError(
                "The results differ in their bands or times. Compute all of them with "
                "the same fmin, fmax, window, step, tmin, tmax and sampling rate."
            )


def _all_names(results: Sequence[Any]) -> list[str]:
    names = list(dict.fromkeys(str(name) for con in results for name in con.names))
    spellings: dict[str, str] = {}
    for name in names:
        other = spellings.setdefault(name.strip(" .").casefold(), name)
        if other != name and not any({name, other} <= set(c.names) for c in results):
            raise ValueError(
                f"Some results have the channel {other!r} and others {name!r}. Give "
                "them one spelling with rename_nodes(), or rename_channels() before "
                "fitting."
            )
    return names


def _facts(con: Any) -> tuple[float, float, float]:
    """Return the samples, rows and noise of a result's graphs."""
    # After append(), the attributes still speak of the first result's epochs only.
    n_graphs = con.attrs.get("n_epochs_used") if con.is_epoched else 1
    n_graphs = (n_graphs or 1) * len(axes_of(con).get("times", [0]))
    n_samples = con.attrs.get("n_samples", np.nan) / n_graphs
    if con.method != "KernelGraph":
        return n_samples, np.nan, np.nan
    known = stored(con, "diagnostics")
    n_rows = known.get("n_rows", n_samples / con.attrs.get("n_averaged", 1))
    # The diagnostics are of the highest rate; a band at a lower one has fewer rows.
    rates = known.get("band_sfreqs", [1.0])
    noise = known.get("strength_noise", np.nan) * (max(rates) / min(rates)) ** 0.5
    return n_samples, n_rows, noise


def _unexplained(con: Any) -> np.ndarray:
    """Return the unexplained share of each graph, as (n_graphs[, band][, time])."""
    known, axes = stored(con, "diagnostics"), axes_of(con)
    shape = (count_graphs([con]), *map(len, axes.values()))
    each = np.array(known.get("unexplained", ()))
    if len(each) != shape[-1 if "times" in axes else 0]:
        return np.full(shape, median_unexplained(known))
    return np.full(shape, each) if "times" in axes else np.full(shape[::-1], each).T


def _timing(con: Any) -> float:
    steps = stored(con, "diagnostics").get("steps", ())
    return max((s["spread"] for s in steps if s["step"] == "timing"), default=0.0)


def gather(results: Sequence[Any], keys: Sequence[str]) -> Sample:
    """Line up ``keys`` of every graph in ``results``; an epoch counts as a graph."""
    _check_alike(results)
    names, axes = _all_names(results), axes_of(results[0])
    index = {name: i for i, name in enumerate(names)}
    counts = [count_graphs([con]) for con in results]
    shape = (sum(counts), len(names), len(names), *map(len, axes.values()))
    require_memory(
        24 * (len(keys) + 1) * np.prod(shape, dtype=float),
        f"Lining up {shape[0]} graphs of {len(names)} channels",
        "Pick fewer channels, bands or windows.",
    )

    def line_up(key: str) -> np.ndarray:
        table = np.full(shape, np.nan)
        for con, count, stop in zip(results, counts, np.cumsum(counts), strict=True):
            own = [index[str(name)] for name in con.names]
            table[np.ix_(range(stop - count, stop), own, own)] = graphs_of(con, key)
        return table

    floor, mixing = np.zeros(shape), np.zeros(shape[1:])
    if all(holds(con, "mixing") and holds(con, "floor") for con in results):
        mixing = np.nan_to_num(mean_present(line_up("mixing"), 0))
        floor = line_up("floor")
    facts = np.repeat([(*_facts(con), _timing(con)) for con in results], counts, 0).T
    n_samples, n_rows, noise, timing = facts
    values = {key: line_up(key) for key in keys}
    return Sample(
        names,
        values,
        floor,
        mixing,
        n_samples,
        n_rows,
        np.concatenate([_unexplained(con) for con in results]),
        noise,
        timing,
        axes,
    )


def count_graphs(results: Sequence[Any]) -> int:
    """Count the results, and each epoch of those that have epochs."""
    return sum(con.xarray.shape[0] if con.is_epoched else 1 for con in results)


def mean_present(values: np.ndarray, axis: int | tuple[int, ...]) -> np.ndarray:
    """Return the mean of what is not NaN, and quietly NaN where nothing is."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return np.nanmean(values, axis=axis)
