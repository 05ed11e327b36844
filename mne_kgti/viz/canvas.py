"""The panel that every sensor figure is drawn on: outline, nodes, note and key."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import EllipseCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from .labels import chosen_nodes, label_height, label_width, name_nodes, write
from .layout import Layout
from .style import MISSING, MUTED, add_colorbar, axes_inches, make_axes, set_title


class Canvas:
    """The geometry of a panel. All sizes are in data units, so any axes will do.

    A strip under the sensors holds the key, which is taller for ``circles`` than for
    colours, and a line above them holds a note. ``rim`` leaves room around a circle's
    names, and ``extent`` is the least half-width and half-height.
    """

    def __init__(
        self,
        layout: Layout,
        show_names: bool | Sequence[str] | None = None,
        inches: float | None = None,
        circles: bool = False,
        rim: float = 0.0,
        extent: float | None = None,
    ) -> None:
        self.layout, self.show_names, self.circles = layout, show_names, circles
        count = len(layout.names)
        chosen_nodes(layout, show_names, np.zeros(count))  # refuse before drawing
        self.radius = float(np.clip(0.52 * layout.spacing, 0.04, 0.17))
        self.dot = float(np.clip(0.12 * layout.spacing, 0.008, 0.035))
        self.inches = inches or (3.7 if count <= 20 else 4.8 if count <= 100 else 6.4)
        # Marks grow in a small panel, so that they print at much the same size.
        self.zoom = max(1.0, 3.7 / self.inches) if count <= 20 else 1.0
        self.dot *= self.zoom
        self.name_height = height = self.zoom * label_height(layout)
        widest = max((label_width(name, height) for name in layout.names), default=0)
        margin = self.radius + 1.4 * height
        if layout.kind == "circle" and show_names is not False:
            margin = self.radius + max(widest, height) + 0.04
        margin += rim
        reach = dict(head=(1.1, 1.13), line=(1.0, 0.5), circle=(1 + margin, 1 + margin))
        x, y = reach.get(layout.kind, (1.0, 0.2))
        if extent is not None:
            x = y = extent + margin
        self.half_width = max(np.abs(layout.xy[:, 0]).max(initial=0) + margin, x)
        self.top = max(layout.xy[:, 1].max(initial=-y) + margin, y)
        self.bottom = min(layout.xy[:, 1].min(initial=y) - margin, -y)
        self._size_key_text(self.inches)
        if layout.sides:
            self.top += 1.2 * self.text

    def _size_key_text(self, inches: float) -> None:
        self.text = 2 * self.half_width * 8.3 / (72 * inches)
        self.strip = max(
            4.6 * self.text, self.circles * 2 * self.radius + 3.4 * self.text
        )

    @property
    def size(self) -> tuple[float, float]:
        """The size of a panel with its title, in inches."""
        height = self.top - self.bottom + self.strip + 1.5 * self.text
        return self.inches, self.inches * height / (2 * self.half_width) + 0.3

    def axes(
        self, axes: Any, count: int, n_cols: int | None = None
    ) -> tuple[Figure, list[Axes]]:
        """Return the user's axes, or a new grid of panels."""
        figure, grid = make_axes(axes, count, self.size, n_cols)
        if axes is not None:  # keep the key readable in small axes, as far as it fits
            shrink = min(axes_inches(grid[0]) / self.size)
            self._size_key_text(self.inches * np.clip(shrink, 3.2 / self.inches, 1))
        return figure, grid

    def begin(self, ax: Axes, title: str = "", note: str = "") -> None:
        """Frame a panel and draw what lies behind the data."""
        ax.set_xlim(-self.half_width, self.half_width)
        ax.set_ylim(self.bottom - self.strip, self.top + 1.5 * self.text)
        ax.set_aspect("equal")
        ax.set_axis_off()
        set_title(ax, title)
        if note:
            height = min(self.text, 3.6 * self.half_width / len(note))
            write(ax, (0, self.top + 0.9 * self.text), note, height, color=MUTED)
        if self.layout.kind == "head":
            _draw_head(ax)
        elif self.layout.kind in ("plane", "line"):
            # A frame parts it from its key and neighbours.
            x = 0.995 * self.half_width * np.array([-1, 1, 1, -1, -1])
            ends = np.array([self.bottom, self.top])[[0, 0, 1, 1, 0]]
            ax.plot(x, ends, color=MISSING, lw=0.6, zorder=1, clip_on=False)
        inset = 0.8 if self.layout.kind == "brain" else 0.98
        for x, side, label in zip(
            (-inset, inset), ("left", "right"), self.layout.sides or (), strict=False
        ):
            corner = x * self.half_width, self.top - 0.7 * self.text
            write(ax, corner, label, self.text, ha=side, weight="bold", gid="side")
        if self.layout.parked.any():
            y = self.layout.xy[self.layout.parked, 1].max() + self.radius + 0.02
            ax.plot([-1, 1], [y, y], color=MUTED, lw=0.5, ls=":", zorder=1)
            write(
                ax,
                (-1, y),
                "No position",
                self.text,
                color=MUTED,
                ha="left",
                va="bottom",
            )

    def nodes(
        self,
        ax: Axes,
        missing: np.ndarray,
        rank: np.ndarray,
        radii: Any = 0.0,
        *,
        heads: np.ndarray | None = None,
        inside: bool = False,
    ) -> None:
        """Cross out the missing nodes, and name those that ``rank`` puts first."""
        size = max(self.dot, 0.014)
        radii = np.where(missing, size, np.maximum(radii, size))
        if missing.any():
            x = self.half_width - 2 * size - 8.2 * self.text
            key = np.array([[x, self.bottom - self.strip / 2]])
            _cross(ax, self.layout.xy[missing], size, "missing")
            _cross(ax, key, size, "key")
            write(ax, key[0] + (2 * size, 0), " Bad or absent", self.text, ha="left")
        nodes = chosen_nodes(self.layout, self.show_names, rank)
        heads = np.empty((0, 2)) if heads is None else heads
        name_nodes(ax, self.layout, self.name_height, nodes, radii, heads, inside)

    def color_key(self, ax: Axes, colors: ScalarMappable, label: str) -> None:
        """Put a colour bar in the key strip."""
        width, y = self.half_width, self.bottom - 1.4 * self.text
        bounds = (-0.75 * width, y, width, 0.8 * self.text)
        cax = ax.inset_axes(bounds, transform=ax.transData)
        add_colorbar(cax, colors, label, horizontal=True)

    def size_key(
        self, ax: Axes, top: float, label: str, *, whole: bool, **style: Any
    ) -> None:
        """Put circles of round values in the key strip."""
        locator = MaxNLocator(8, steps=[1, 2, 5, 10], integer=whole)
        values = np.array([v for v in locator.tick_values(0, top) if 0 < v <= top])
        values = values if len(values) else np.array([top])
        values = np.unique(values[[0, (len(values) - 1) // 2, -1]])
        radii = self.radius * values / top
        longest = max(len(f"{value:g}") for value in values)
        step = max(2.2 * self.radius, 0.7 * self.text * (longest + 1))
        x = step * (np.arange(len(values)) - (len(values) - 1) / 2)
        x -= 0.25 * self.half_width
        y = self.bottom - 0.4 * self.text - self.radius
        discs(ax, np.column_stack([x, np.full(len(x), y)]), radii, gid="key", **style)
        for place, value in zip(x, values, strict=True):
            below = (place, y - self.radius - 0.9 * self.text)
            write(ax, below, f"{value:g}", self.text)
        write(ax, (x.mean(), y - self.radius - 2.2 * self.text), label, self.text)


def discs(ax: Axes, xy: np.ndarray, radii: Any, **style: Any) -> None:
    """Draw circles whose radii are in data units."""
    widths = 2 * np.broadcast_to(radii, len(xy))
    collection = EllipseCollection(
        widths,
        widths,
        0,
        units="xy",
        offsets=xy,
        offset_transform=ax.transData,
        **(dict(linewidths=0.5, zorder=3) | style),
    )
    ax.add_collection(collection, autolim=False)


def _cross(ax: Axes, xy: np.ndarray, size: float, gid: str) -> None:
    strokes = np.array([(-1, -1), (1, 1), (np.nan, 0), (-1, 1), (1, -1), (np.nan, 0)])
    x, y = (xy[:, None] + size * strokes).reshape(-1, 2).T
    ax.plot(x, y, color=MUTED, lw=1.1, zorder=5, gid=gid)


def _draw_head(ax: Axes) -> None:
    turn, half = np.linspace(0, 2 * np.pi, 121), np.linspace(-1.75, 1.75, 25)
    ear = 1.0 + 0.07 * np.cos(half), 0.16 * np.sin(half)
    nose = np.array([-0.12, 0, 0.12]), np.array([0.993, 1.11, 0.993])
    for x, y in [(np.cos(turn), np.sin(turn)), nose, ear, (-ear[0], ear[1])]:
        ax.plot(x, y, color=MUTED, lw=0.9, zorder=1, gid="head")
