"""Nodes and arrows at their places in a glass brain."""

from collections.abc import Mapping, Sequence
from functools import cache
from importlib.resources import files
from typing import Any

import mne
import numpy as np
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from mne.io.constants import FIFF

from ..progress import shown_as
from .canvas import Canvas, discs
from .docs import fill_doc
from .graph import MAX_EDGES, arrow_scales, check_max_edges, draw_graph
from .labels import highlighted, write
from .layout import Layout, as_info, explicit_positions, make_layout
from .panels import Panel, as_panels
from .positions import recorded_positions
from .style import HIGHLIGHT, MUTED, finish, set_title

# nilearn's name of each view, the MNI axes across and up, and what is left and right.
_VIEWS = dict(
    side=("x", [1, 2], ("P", "A")),
    back=("y", [0, 2], ("L", "R")),
    top=("z", [0, 1], ("L", "R")),
)
_CENTRE = np.array([0.0, -0.018, 0.005])  # of the template, in metres
_UNIT = 0.09  # metres in one unit of a panel


@fill_doc
@shown_as("Drawing")
def plot_brain(
    con: Any,
    info: Any = None,
    *,
    pos: Any = None,
    trans: Any = None,
    views: str | Sequence[str] = ("side", "back", "top"),
    highlight: Sequence[str] | Mapping[str, Sequence[str]] | None = None,
    max_edges: int | None = MAX_EDGES,
    scale: str = "common",
    vmax: float | None = None,
    times: Any = None,
    freqs: Any = None,
    show_names: bool | Sequence[str] | None = None,
    axes: Any = None,
    show: bool = True,
) -> Figure:
    """Draw nodes and arrows at their 3D positions, on the outline of the MNI brain.

    Left is on the left. This needs nilearn: ``pip install "mne-kgti[brain]"``.

    Parameters
    ----------
    %(con)s
    info : mne.Info | None
        The positions of the channels. A result between sources carries its own.
    pos : array-like | dict | None
        MNI positions in metres, in place of those: (n_nodes, 3) in the result's
        order, or a dict by name.
    trans : Transform | path-like | None
        From head coordinates to the template. None takes fsaverage's, which is off
        by as much as the head differs from it. A montage that MNE left in another
        frame, for want of fiducials, is taken to be in MNI coordinates already.
    views : str | list of str
        Any of ``"side"``, ``"back"`` and ``"top"``. Each shows every node.
    %(highlight)s
    %(max_edges)s
    %(scale)s
    %(times)s
    %(show_names)s
    axes : Axes | list of Axes | None
        Where to draw, one for each view of each panel. None makes a new figure.
    show : bool
        Whether to show the figure.

    Returns
    -------
    %(figure)s
    """
    views = [views] if isinstance(views, str) else list(views)
    if not views or set(views) - _VIEWS.keys():
        raise ValueError(f"views must be among {list(_VIEWS)}, got {views}.")
    outlines = [_outline(view) for view in views]
    panels, _ = as_panels(con, times=times, freqs=freqs)
    check_max_edges(max_edges)
    tops, info = arrow_scales(panels, scale, vmax), as_info(info)
    names = make_layout(panels[0].names, info, "circle").names
    marked = highlighted(names, highlight)
    points = (_in_template(names, panels[0], info, pos, trans) - _CENTRE) / _UNIT
    reach = max(1.0, np.nanmax(np.abs(points), initial=0) + 0.05)
    canvases = [
        Canvas(_project(names, points, view), show_names, 3.7, extent=reach)
        for view in views
    ]
    figure, grid = canvases[0].axes(axes, len(panels) * len(views), len(views))
    for index, ax in enumerate(grid):
        row, column = divmod(index, len(views))
        canvas, main = canvases[column], column == (len(views) - 1) // 2
        draw_graph(ax, canvas, panels[row], tops[row], max_edges, keyed=main)
        set_title(ax, panels[row].title if main else "")
        paths, widths = outlines[column]
        lines = PathCollection(paths, fc="none", ec=MUTED, lw=widths, alpha=0.45)
        ax.add_collection(lines, autolim=False).set(gid="brain", zorder=0)
        for i, (label, nodes) in enumerate(marked.items()):
            color, size = HIGHLIGHT[i % len(HIGHLIGHT)], (1.7 + 0.7 * i) * canvas.dot
            ring = dict(facecolors="none", edgecolors=color, linewidths=1.3)
            discs(ax, canvas.layout.xy[nodes], size, gid="highlight", **ring)
            if column == 0:
                corner = -canvas.half_width, canvas.bottom + 1.3 * i * canvas.text
                write(ax, corner, f"○ {label}", canvas.text, color=color, ha="left")
    return finish(figure, show)


@cache
def _outline(view: str) -> tuple[list[Any], list[float]]:
    """Return nilearn's drawing of a view in the units of a panel, and its widths."""
    try:
        from nilearn.plotting.glass_brain import plot_brain_schematics
    except ImportError as error:
        raise ImportError(
            'plot_brain needs nilearn: pip install "mne-kgti[brain]".'
        ) from error
    direction, plane, _ = _VIEWS[view]
    ax = Figure().add_subplot()
    plot_brain_schematics(ax, direction)
    paths = [
        p.get_path().transformed(p.get_transform() - ax.transData) for p in ax.patches
    ]
    for path in paths:
        path.vertices = (np.asarray(path.vertices) / 1000 - _CENTRE[plane]) / _UNIT
    return paths, [0.5 * patch.get_linewidth() for patch in ax.patches]


def _in_template(
    names: list[str], panel: Panel, info: mne.Info | None, pos: Any, trans: Any
) -> np.ndarray:
    """Return each node's MNI position in metres; NaN where it has none."""
    if not names:  # no place was located
        return np.empty((0, 3))
    if pos is not None:
        points, in_head = explicit_positions(names, pos), False
    elif panel.positions:
        points, in_head = explicit_positions(names, panel.positions), True
    else:
        points, in_head = recorded_positions(names, info)[0], _has_head_frame(info)
    if points.shape[1] != 3 or np.isnan(points).all():
        raise ValueError(
            "plot_brain needs 3D positions. Pass the info of a recording that has a "
            "montage, or pos= in MNI coordinates; or use plot_circle()."
        )
    if in_head or trans is not None:
        points = mne.transforms.apply_trans(_head_to_template(trans), points)
    if (farthest := np.nanmax(np.abs(points))) > 3 * _UNIT:
        raise ValueError(
            f"A node lies {farthest:.3g} m from the middle of the brain. Positions are "
            "in metres: divide millimetres by 1000."
        )
    return points


def _has_head_frame(info: mne.Info | None) -> bool:
    """Tell true head coordinates from a montage that MNE could not transform."""
    return info is not None and any(
        point["coord_frame"] == FIFF.FIFFV_COORD_HEAD for point in info["dig"] or ()
    )


def _head_to_template(trans: Any) -> mne.Transform:
    if trans is None:
        trans = files("mne") / "data" / "fsaverage" / "fsaverage-trans.fif"
    if not isinstance(trans, mne.Transform):
        trans = mne.read_trans(trans, verbose="error")
    backwards = trans["to"] == FIFF.FIFFV_COORD_HEAD
    return mne.transforms.invert_transform(trans) if backwards else trans


def _project(names: list[str], points: np.ndarray, view: str) -> Layout:
    _, plane, sides = _VIEWS[view]
    xy, parked = points[:, plane], np.isnan(points[:, 0])
    floor = np.nanmin(xy[:, 1], initial=-1.0) - 0.2
    xy[parked] = [(x, floor) for x in np.linspace(-0.9, 0.9, parked.sum())] or 0
    spacing = 0.2 if len(names) <= 20 else 0.13
    return Layout(names, xy, "brain", parked, spacing, sides)
