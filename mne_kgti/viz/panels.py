"""Turn results, and lists and dicts of them, into the panels of a figure."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from .. import metrics
from ..estimators.containers import stored
from ..stats.sample import axes_of, graphs_of, holds, is_result, mean_present
from .layout import Layout, make_layout

GRAPHS = ("edges", "adjacency", "strength", "flow")
N_SNAPSHOTS = 4
_ALL_BANDS = 8


@dataclass(frozen=True, eq=False)
class Panel:
    """The graphs that one panel averages, as (graphs, source, target).

    Missing pairs and the diagonal are NaN. ``positions`` are those that a result
    between sources carries, in head coordinates. ``detectable`` is about the least
    strength that an edge needed in one graph, or 0 if that is unknown. ``group`` is
    the part of ``series`` that names no band.
    """

    series: str
    graphs: np.ndarray
    names: list[str]
    measure: str | None
    time: float | None = None
    positions: dict[str, np.ndarray] = field(default_factory=dict)
    detectable: float = 0.0
    group: str = ""

    @property
    def untested(self) -> bool:
        """Whether every pair has a value, edge or not."""
        return self.measure in ("strength", "flow")

    @property
    def chance(self) -> float:
        """The size up to which a value of the mean graph may well be chance."""
        return self.untested * self.detectable / np.sqrt(len(self.graphs))

    @property
    def empty_note(self) -> str:
        """What to say of a graph without edges."""
        if not self.detectable:
            return "No edges"
        return f"No edges; chance hides any strength under {self.detectable:.2g}"

    def layout(self, info: Any, pos: Any) -> Layout:
        """Place the nodes by ``pos``, else by their own positions, else by ``info``."""
        own = self.positions or None
        return make_layout(self.names, info, own if pos is None else pos)

    @property
    def matrix(self) -> np.ndarray:
        """The mean graph."""
        return mean_present(self.graphs, 0)

    @property
    def title(self) -> str:
        """What the panel shows, and at what time."""
        return _join(self.series, slice_title(None, self.time))


def missing_nodes(matrix: np.ndarray) -> np.ndarray:
    """Return the mask of the nodes that have no pair with any other."""
    absent = np.isnan(matrix) | np.eye(len(matrix), dtype=bool)
    return absent.all(axis=0) & absent.all(axis=1)


def members(item: Any, measures: Sequence[str] = GRAPHS) -> list[Any]:
    """Return the results to average. Of several measures, the first preferred stays."""
    if hasattr(item, "get_connectivity"):
        return [item.get_connectivity()]
    if not (isinstance(item, list | tuple) and item and all(map(is_result, item))):
        return [item]
    held = [con.attrs.get("measure") for con in item]
    chosen = next((measure for measure in measures if measure in held), held[0])
    return [con for con, measure in zip(item, held, strict=True) if measure == chosen]


def as_panels(
    con: Any,
    *,
    measures: Sequence[str] | None = GRAPHS,
    times: Any = None,
    freqs: Any = None,
    carried: bool = False,
) -> tuple[list[Panel], int | None]:
    """Return panels over the same nodes, and their number of columns if it is set.

    ``measures`` are those that can be drawn, best first; None allows any. With
    ``carried``, a result of edges gives the strength of every pair, if it has that.
    """
    split = partial(_split, times=times, freqs=freqs, carried=carried)
    rows = [
        list(_panels(item, [str(key)], measures or GRAPHS, split))
        for key, item in (con.items() if isinstance(con, Mapping) else [("", con)])
    ]
    panels = [panel for row in rows for panel in row]
    if not panels:
        raise ValueError("There is nothing to plot: the dict is empty.")
    held = {panel.measure for panel in panels} - {None}
    if measures is not None and (wrong := held - set(measures)):
        raise ValueError(
            f"This figure draws one of {tuple(measures)}, but the result holds "
            f'{wrong.pop()!r}. Compute it with measure="edges", or use plot_matrix().'
        )
    if len(held) > 1:
        raise ValueError(
            f"The panels hold different measures ({', '.join(sorted(map(str, held)))})"
            ", which cannot share a figure. Plot them one at a time."
        )
    names = _union([panel.names for panel in panels])
    positions = _mean_positions(panels)
    panels = [
        replace(
            p, graphs=_align(p.graphs, p.names, names), names=names, positions=positions
        )
        for p in panels
    ]
    grid = len(rows) > 1 and len(rows[0]) > 1 and len(set(map(len, rows))) == 1
    return panels, len(rows[0]) if grid else None


def _union(lists: Sequence[Sequence[str]]) -> list[str]:
    return list(dict.fromkeys(name for names in lists for name in names))


def _mean_positions(panels: Sequence[Panel]) -> dict[str, np.ndarray]:
    """Return the mean position of each node, over the panels that place it."""
    found: dict[str, list[np.ndarray]] = {}
    for panel in panels:
        for name, point in panel.positions.items():
            found.setdefault(name, []).append(point)
    return {name: mean_present(np.array(own), 0) for name, own in found.items()}


def _align(graphs: np.ndarray, names: list[str], union: list[str]) -> np.ndarray:
    if names == union:
        return graphs
    place = {name: i for i, name in enumerate(union)}
    index = np.array([place[name] for name in names])
    aligned = np.full((len(graphs), len(union), len(union)), np.nan)
    aligned[:, index[:, None], index] = graphs
    return aligned


def _panels(
    item: Any,
    path: list[str],
    measures: Sequence[str],
    split: Callable[[Any], Iterator[Panel]],
) -> Iterator[Panel]:
    if isinstance(item, Mapping):
        for key, inner in item.items():
            yield from _panels(inner, [*path, str(key)], measures, split)
        return
    each = [list(split(con)) for con in members(item, measures)]
    if len({tuple(panel.title for panel in panels) for panels in each}) > 1:
        raise ValueError(
            "The results in a list are averaged, so they need the same bands and "
            "times. Pass a dict to draw them side by side."
        )
    for group in zip(*each, strict=True):
        names = _union([panel.names for panel in group])
        graphs = np.concatenate([_align(p.graphs, p.names, names) for p in group])
        yield replace(
            group[0],
            series=_counted(_join(*path, group[0].series), len(graphs)),
            group=_counted(_join(*path), len(graphs)),
            detectable=float(np.mean([panel.detectable for panel in group])),
            graphs=graphs,
            names=names,
            positions=_mean_positions(group),
        )


def _counted(title: str, count: int) -> str:
    if count == 1:
        return title
    return f"{title} (mean of {count})" if title else f"Mean of {count} graphs"


def unfold(con: Any, key: str = "data") -> np.ndarray:
    """Return (bands, times, epochs, source, target), with NaN on the diagonal."""
    data = metrics.dense(con) if key == "data" else graphs_of(con, key)
    n_nodes = con.n_nodes if is_result(con) else data.shape[-1]
    if is_result(con):
        n_times = len(con.times) if "times" in con.dims else 1
        n_bands = len(con.freqs) if "freqs" in con.dims else 1
        data = data.reshape(con.n_epochs or 1, n_nodes, n_nodes, n_bands, n_times)
        data = data.transpose(3, 4, 0, 1, 2)
    else:
        data = data.reshape(1, 1, -1, n_nodes, n_nodes)
    if np.isinf(data).any():
        raise ValueError("The graph holds infinite values. Set them to NaN or 0.")
    data[..., np.arange(n_nodes), np.arange(n_nodes)] = np.nan
    return data


def slice_title(freq: float | None, time: float | None) -> str:
    """Name a band and a time, either of which may be absent."""
    band = "" if freq is None else f"{freq:g} Hz"
    return _join(band, "" if time is None else f"{round(time, 3) + 0:g} s")


def _join(*parts: str) -> str:
    return ", ".join(filter(None, parts))


def nearest(available: Any, wanted: Any, option: str) -> list[int]:
    """Return the indices closest to ``wanted``, or a few evenly spaced ones."""
    available = np.asarray(available, dtype=float)
    if wanted is None:
        count = min(N_SNAPSHOTS, len(available))
        return np.linspace(0, len(available) - 1, count).round().astype(int).tolist()
    wanted = np.atleast_1d(np.asarray(wanted, dtype=float))
    low, high = available.min(), available.max()
    slack = np.abs(np.diff(available)).max(initial=1e-9)
    if not len(wanted) or not np.all(
        (wanted >= low - slack) & (wanted <= high + slack)
    ):
        raise ValueError(
            f"{option} must lie from {low:g} to {high:g}, got {wanted.tolist()}."
        )
    values, places = np.unique(available, return_index=True)
    return places[np.searchsorted((values[:-1] + values[1:]) / 2, wanted)].tolist()


def moments(available: Any, times: Any) -> list[tuple[int, float | None]]:
    """Return the index and time of each snapshot; just one without a time axis."""
    if available is not None:
        return [(i, available[i]) for i in nearest(available, times, "times")]
    if times is not None:
        raise ValueError(
            "times is for a result with a time axis, such as that of "
            "kernel_connectivity_windows()."
        )
    return [(0, None)]


def band_titles(con: Any, freqs: np.ndarray | None) -> list[str]:
    """Name bands by their limits where both are recorded, else by their centre."""
    settings = stored(con, "settings")
    if freqs is None:  # one band, or none
        low, high = (settings.get(key) for key in ("fmin", "fmax"))
        if low is not None and high is not None:
            return [f"{low:g}–{high:g} Hz"]
        return [f"Above {low:g} Hz" if low else f"Below {high:g} Hz" if high else ""]
    lows, highs = (np.array(settings.get(key), float) for key in ("fmin", "fmax"))
    if lows.shape == highs.shape == freqs.shape and np.isfinite(lows + highs).all():
        return [f"{low:g}–{high:g} Hz" for low, high in zip(lows, highs, strict=True)]
    return [slice_title(freq, None) for freq in freqs]


def _chosen_bands(available: np.ndarray | None, freqs: Any) -> list[int]:
    if available is None:
        if freqs is not None:
            raise ValueError("freqs is for a result with bands or frequencies.")
        return [0]
    if freqs is None and len(available) <= _ALL_BANDS:
        return list(range(len(available)))
    return nearest(available, freqs, "freqs")


def _split(con: Any, times: Any, freqs: Any, carried: bool) -> Iterator[Panel]:
    """Yield a panel for each band and chosen time of one result."""
    sparse = is_result(con) and con.attrs.get("measure") in ("edges", "adjacency")
    carried = carried and sparse and holds(con, "strength")
    data = unfold(con, "strength" if carried else "data")
    names, measure, axes = list(map(str, range(data.shape[-1]))), None, {}
    positions = {}
    if is_result(con):
        names, measure = list(map(str, con.names)), con.attrs.get("measure")
        axes, measure = axes_of(con), "strength" if carried else measure
        points = np.array(json.loads(con.attrs.get("positions", "[]")), float)
        positions = dict(zip(names, points, strict=False))
        if measure == "delay" and not isinstance(con.attrs.get("sfreq"), float):
            measure = "lag"  # an array without a rate gives delays in samples
    titles = band_titles(con, axes.get("freqs"))
    least = np.broadcast_to(stored(con, "diagnostics").get("detectable", 0), len(data))
    for band in _chosen_bands(axes.get("freqs"), freqs):
        for index, time in moments(axes.get("times"), times):
            yield Panel(
                titles[band],
                data[band, index],
                names,
                measure,
                time,
                positions,
                float(least[band]),
            )
