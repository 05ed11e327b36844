"""Channel names that scale with the layout and keep out of each other's way."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.text import Text

from .layout import Layout
from .style import INK, NORMAL

# The width of a character over its height, on the generous side.
_ASPECT = 0.66
_ALL_NAMED, _HUBS = 100, 12
_SIDES = np.array(
    [(0, -1), (0, 1), (1, 0), (-1, 0), (1, 1), (-1, 1), (1, -1), (-1, -1)]
)


class ScaledText(Text):
    """Text whose height is in data units, so that it fits in axes of any size."""

    height = 0.07

    def _rescale(self) -> None:
        (_, low), (_, high) = self.get_transform().transform([(0, 0), (0, self.height)])
        self.set_fontsize(np.clip(abs(high - low) * 72 / self.figure.dpi, 2, NORMAL))

    def draw(self, renderer: Any) -> None:
        """Draw at the size that the axes now give."""
        self._rescale()
        super().draw(renderer)

    def get_window_extent(self, renderer: Any = None, dpi: Any = None) -> Any:
        """Measure at the size that the axes now give."""
        self._rescale()
        return super().get_window_extent(renderer, dpi)


def write(ax: Axes, xy: Any, text: str, height: float, **options: Any) -> None:
    """Write plain text of ``height`` data units, centred unless told otherwise."""
    options = {"ha": "center", "va": "center", "color": INK, "zorder": 6, **options}
    artist = ScaledText(xy[0], xy[1], text, parse_math=False, clip_on=False, **options)
    artist.height = height
    artist.set_in_layout(False)  # the limits leave room, and measuring is slow
    ax.add_artist(artist)


def shorten(name: str, length: int = 24) -> str:
    """Drop EDF's padding dots, and the middle of a very long name."""
    name = name.rstrip(".") or name
    half = length // 2
    return name if len(name) <= length else f"{name[: half - 1]}…{name[-half:]}"


def label_height(layout: Layout) -> float:
    """Return the height of a channel name, in data units."""
    count = len(layout.names)
    if count <= 8 and layout.kind == "circle":
        return 0.11
    return 0.075 if count <= 20 else 0.052 if count <= _ALL_NAMED else 0.04


def label_width(name: str, height: float) -> float:
    """Return the width of a channel name, in data units."""
    return _ASPECT * height * len(shorten(name))


def chosen_nodes(
    layout: Layout, show_names: bool | Sequence[str] | None, rank: np.ndarray
) -> np.ndarray:
    """Return the nodes to name, most important first."""
    order = np.argsort(-np.nan_to_num(rank), kind="stable")
    if show_names is None and layout.kind == "brain":  # projections are crowded
        return (
            order[:_HUBS]
            if len(order) <= _HUBS
            else order[:_HUBS][rank[order[:_HUBS]] > 0]
        )
    if show_names is None:
        roomy = len(order) <= _ALL_NAMED or layout.kind == "circle"
        return order if roomy else order[:_HUBS]
    if isinstance(show_names, bool):
        return order if show_names else order[:0]
    return find_nodes(layout.names, show_names, "show_names")


def find_nodes(names: Sequence[str], wanted: Sequence[str], option: str) -> np.ndarray:
    """Return the indices of some nodes, or name the ``option`` that has others."""
    wanted = [wanted] if isinstance(wanted, str) else list(map(str, wanted))
    if unknown := [name for name in wanted if name not in names]:
        raise ValueError(f"{option} has channels that the result lacks: {unknown}.")
    return np.array([names.index(name) for name in wanted], dtype=int)


def highlighted(
    names: Sequence[str], highlight: Sequence[str] | Mapping[str, Sequence[str]] | None
) -> dict[str, np.ndarray]:
    """Return the nodes of each set that the user wants marked."""
    if highlight is None:
        return {}
    sets = highlight if isinstance(highlight, Mapping) else {"Highlighted": highlight}
    return {str(k): find_nodes(names, nodes, "highlight") for k, nodes in sets.items()}


def name_nodes(
    ax: Axes,
    layout: Layout,
    height: float,
    nodes: np.ndarray,
    radii: np.ndarray,
    heads: np.ndarray,
    inside: bool,
) -> None:
    """Name ``nodes`` in turn, leaving out any that would cover an earlier name.

    Each name takes the side on which it hides least of the nodes and arrow ``heads``,
    or with ``inside`` the middle of a node that is large enough.
    """
    if layout.kind == "circle":
        _name_circle(ax, layout, height, nodes, radii)
        return
    taken = np.empty((0, 4))
    limits = np.array([ax.get_xlim(), ax.get_ylim()])
    backing = dict(boxstyle="round,pad=0.08", fc="white", ec="none", alpha=0.75)
    for node in nodes:
        name = layout.names[node]
        half = np.array([label_width(name, height), 1.15 * height]) / 2
        reach = (radii[node] + 0.006) / np.linalg.norm(_SIDES, axis=1, keepdims=True)
        spots = layout.xy[node] + _SIDES * (reach + half)
        if inside and np.hypot(*half) < radii[node]:
            spots = layout.xy[[node]]
        clash = (np.abs(spots[:, None] - taken[:, :2]) < half + taken[:, 2:]).all(
            axis=2
        )
        outside = (spots - half < limits[:, 0]) | (spots + half > limits[:, 1])
        free = ~clash.any(axis=1) & ~outside.any(axis=1)
        if not free.any():
            continue
        away = np.maximum(np.abs(spots[:, None] - layout.xy) - half, 0)
        # A name that nearly touches another node would be read as that node's.
        near = radii + 0.6 * height
        covered = np.maximum(near - np.linalg.norm(away, axis=2), 0) / near
        covered[:, node] = 0
        hidden = (np.abs(spots[:, None] - heads) < half + 0.015).all(axis=2)
        cost = covered.sum(axis=1) + 0.08 * hidden.sum(axis=1)
        if layout.kind == "head":  # keep off the outline
            inner = np.hypot(*np.maximum(np.abs(spots) - half, 0).T)
            cost += 0.06 * ((inner < 1) & (np.hypot(*(np.abs(spots) + half).T) > 1))
        spot = spots[free][cost[free].argmin()]
        taken = np.vstack([taken, [*spot, *half]])
        write(ax, spot, shorten(name), height, bbox=backing if len(heads) else None)


def _name_circle(
    ax: Axes, layout: Layout, height: float, nodes: np.ndarray, radii: np.ndarray
) -> None:
    named: list[int] = []
    for node in nodes:
        gaps = np.linalg.norm(layout.xy[named] - layout.xy[node], axis=1)
        if np.any(gaps < 1.05 * height):
            continue
        named.append(node)
        x, y = layout.xy[node]
        name, edge = shorten(layout.names[node]), 1.025 + radii.max()
        if len(layout.names) <= 8:
            half = np.array([label_width(name, height), height]) / 2
            write(ax, layout.xy[node] * (edge + half), name, height)
            continue
        write(
            ax,
            (edge * x, edge * y),
            name,
            height,
            rotation=np.degrees(np.arctan2(y, x)) + (180 if x < 0 else 0),
            rotation_mode="anchor",
            ha="right" if x < 0 else "left",
        )
