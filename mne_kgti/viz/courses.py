"""A few edges of a result or a test, followed over frequency and time."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import QuadMesh

from ..stats import Comparison
from ..stats.sample import axes_of, is_result
from .labels import shorten
from .marks import effect_label, significance
from .panels import GRAPHS, as_panels, slice_title
from .style import cell_borders, measure_label

_MEASURES = (*GRAPHS, "floor")


class Courses(NamedTuple):
    """Some edges, as arrays of shape (edges, series, times).

    Attributes
    ----------
    rows : list of str
        The edges.
    titles, groups : list of str
        Each series, with and without its band. The bands of a group are consecutive.
    values : ndarray
        For a result of edges, their strength whether they were detected or not.
    found, joined : ndarray of bool | None
        Where an edge was detected (in most of the graphs of a mean) or is significant,
        and where it lies in a significant component. None where nothing was tested.
    chance : float
        The size up to which a value may well be chance.
    """

    rows: list[str]
    titles: list[str]
    groups: list[str]
    values: np.ndarray
    found: np.ndarray | None
    joined: np.ndarray | None
    chance: float
    label: str
    signed: bool


def shared_axis(con: Any, name: str) -> np.ndarray | None:
    """Return the ``"times"`` or ``"freqs"`` that all the results share, if any."""
    if isinstance(con, Comparison) or is_result(con):
        axis = axes_of(con).get(name) if is_result(con) else getattr(con, name)
        return None if axis is None else np.asarray(axis, dtype=float)
    if not (isinstance(con, Mapping | list | tuple) and con):
        return None
    items = con.values() if isinstance(con, Mapping) else con
    first, *others = (shared_axis(item, name) for item in items)
    for axis in others:
        a, b = (np.empty(0) if own is None else own for own in (axis, first))
        if a.shape != b.shape or not np.allclose(a, b):
            raise ValueError(
                f"The results have different {name}. Plot them one at a time."
            )
    return first


def edge_courses(
    con: Any, edges: int | Sequence[tuple[str, str]], alpha: float, freqs: Any = None
) -> Courses:
    """Choose some edges, and gather their values at all times and at ``freqs``."""
    found: np.ndarray | None
    if isinstance(con, Comparison):
        found, joined = significance(con, alpha)
        data, names = con.difference.reshape(found.shape), con.names
        pairs = _choose(edges, names, np.abs(data), (found, joined))
        titles = [
            slice_title(f, None) for f in ([None] if con.freqs is None else con.freqs)
        ]
        return Courses(
            rows=_rows(names, pairs),
            titles=titles,
            groups=[""] * len(titles),
            values=data[pairs],
            found=found[pairs],
            joined=joined[pairs],
            chance=0.0,
            label=effect_label(con),
            signed=True,
        )
    times = shared_axis(con, "times")
    n_times = 1 if times is None else len(times)
    own, whole = (
        as_panels(con, measures=_MEASURES, times=times, freqs=freqs, carried=carried)[0]
        for carried in (False, True)
    )
    names, measure = own[0].names, whole[0].measure
    data = np.stack([panel.matrix for panel in own], axis=-1)
    pairs = _choose(edges, names, data.reshape(*data.shape[:2], -1, n_times), None)
    shape = len(pairs[0]), -1, n_times
    values = np.stack([panel.matrix[pairs] for panel in whole], axis=-1).reshape(shape)
    found, label = None, measure_label(measure)
    if measure != own[0].measure:
        shares = [
            (panel.graphs[:, pairs[0], pairs[1]] > 0).mean(axis=0) for panel in own
        ]
        found, label = np.stack(shares, axis=-1).reshape(shape) > 0.5, "Strength"
    return Courses(
        rows=_rows(names, pairs),
        titles=[panel.series for panel in own[::n_times]],
        groups=[panel.group for panel in own[::n_times]],
        values=values,
        found=found,
        joined=None,
        chance=max(panel.chance for panel in whole),
        label=label,
        signed=measure == "flow",
    )


def _rows(names: Sequence[str], pairs: tuple[np.ndarray, ...]) -> list[str]:
    return [
        f"{shorten(names[source])} → {shorten(names[target])}"
        for source, target in zip(*pairs, strict=True)
    ]


def _choose(
    edges: int | Sequence[tuple[str, str]],
    names: list[str],
    size: np.ndarray,
    marks: tuple[np.ndarray, np.ndarray] | None,
) -> tuple[np.ndarray, ...]:
    """Return the sources and targets of the rows."""
    if not isinstance(edges, Integral):
        pairs = np.array(edges, dtype=str)
        if pairs.shape[1:] == (2,) and len(pairs) and np.isin(pairs, names).all():
            return tuple(np.vectorize(names.index)(pairs).T)
    if not isinstance(edges, Integral) or edges < 1:
        raise ValueError(
            "edges must be a positive count, or a list of (source, target) channel "
            f"names such as [({names[0]!r}, {names[-1]!r})]; got {edges!r}."
        )
    size = np.nan_to_num(size, nan=-1.0).max(axis=2)
    peak = size.max(axis=-1)
    np.fill_diagonal(peak, -1.0)
    keys = [peak, *(mask.any(axis=(2, 3)) for mask in (marks or ())[::-1])]
    order = np.lexsort([key.ravel() for key in keys])[::-1][: int(edges)]
    order = order[: max(np.count_nonzero(peak.flat[order] > 0), 1)]
    order = order[np.argsort(size.argmax(axis=-1).flat[order], kind="stable")]
    return np.unravel_index(order, peak.shape)


def draw_cells(
    ax: Axes,
    x: np.ndarray,
    y: np.ndarray,
    values: np.ndarray,
    colors: ScalarMappable,
    opacity: Any = 1.0,
) -> QuadMesh:
    """Draw an image whose columns lie at ``x`` and rows at ``y``."""
    alpha = np.where(np.isnan(values), 1.0, opacity)
    style: dict[str, Any] = dict(cmap=colors.get_cmap(), norm=colors.norm, alpha=alpha)
    return ax.pcolormesh(
        cell_borders(x), cell_borders(y), values, rasterized=True, gid="values", **style
    )


def fade(values: np.ndarray, chance: float) -> np.ndarray:
    """Return an opacity that rises from 0 to 1 as the values outgrow ``chance``."""
    return (
        np.clip(np.abs(values) / chance, 0, 1) ** 2 if chance else 1.0 * (values != 0)
    )
