"""Curved arrows, built all at once as one collection of polygons."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from .canvas import Canvas

_STEPS = np.linspace(0, 1, 12)


def draw_arrows(
    ax: Axes,
    canvas: Canvas,
    sources: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    colors: np.ndarray,
    **style: Any,
) -> np.ndarray:
    """Draw arrows in order. ``weights``, from 0 to 1, set their widths.

    Returns the middle of each arrow's head.
    """
    layout = canvas.layout
    start, stop = layout.xy[sources], layout.xy[targets]
    chord = stop - start
    length = np.linalg.norm(chord, axis=1, keepdims=True) + 1e-9
    # Every arrow bends to its own left, so the two directions of a pair stay apart.
    left = chord[:, ::-1] * [-1, 1]
    middle = (start + stop) / 2
    if layout.kind == "circle" and len(layout.names) > 8:
        control = middle * (0.7 - 0.25 * length) + 0.06 * left
    else:
        control = middle + (0.45 if layout.kind == "line" else 0.16) * left
    thickest = np.clip(0.06 / max(weights.sum(), 1) ** 0.42, 0.005, 0.026)
    width = canvas.zoom * thickest * (0.35 + 0.65 * weights[:, None])
    leaving = 2 * np.linalg.norm(control - start, axis=1, keepdims=True) + 1e-9
    arriving = 2 * np.linalg.norm(stop - control, axis=1, keepdims=True) + 1e-9
    first = np.minimum(canvas.dot / leaving, 0.2)
    tip = 1 - np.minimum(1.25 * canvas.dot / arriving, 0.25)
    head = np.minimum(
        0.028 * canvas.zoom + 2.4 * width, 0.55 * (tip - first) * arriving
    )
    neck = tip - head / arriving
    t = np.hstack([first + (neck - first) * _STEPS, tip])[..., None]
    start, control, stop = start[:, None], control[:, None], stop[:, None]
    curve = (1 - t) ** 2 * start + 2 * t * (1 - t) * control + t**2 * stop
    tangent = ((1 - t) * (control - start) + t * (stop - control))[:, :-1]
    normal = tangent[..., ::-1] * [-1, 1]
    normal /= np.linalg.norm(normal, axis=2, keepdims=True) + 1e-12
    # The shaft widens towards the head, which shows direction where heads pile up.
    side = normal * (np.minimum(width, 0.4 * head) * (0.2 + 0.3 * _STEPS))[..., None]
    barb = normal[:, -1:] * 0.4 * head[..., None]
    shaft, base = curve[:, :-1], curve[:, -2:-1]
    outline = [shaft + side, base + barb, curve[:, -1:], base - barb]
    polygons = np.concatenate([*outline, (shaft - side)[:, ::-1]], axis=1)
    collection = PolyCollection(
        polygons,  # type: ignore[arg-type]
        facecolors=colors,
        zorder=2,
        gid="edges",
        rasterized=len(polygons) > 3000,
    )
    collection.set(**{"linewidths": 0, **style})
    ax.add_collection(collection, autolim=False)
    return curve[:, -2:].mean(axis=1)
