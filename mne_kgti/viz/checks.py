"""How well the model fits each channel."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from ..estimators.containers import stored
from ..progress import shown_as
from .docs import fill_doc
from .matrix import name_ticks
from .panels import members
from .style import LINES, add_legend, finish, largest, make_axes, style_chart

CHECKS = dict(
    variance_explained="Variance explained", whiteness="Residual autocorrelation"
)


@fill_doc
@shown_as("Drawing")
def plot_checks(con: Any, *, axes: Any = None, show: bool = True) -> Figure:
    """Draw each channel's explained variance and largest residual autocorrelation.

    Residuals should be close to white. Where they are not, the model has missed part
    of a channel's past.

    Parameters
    ----------
    con : Connectivity | list | dict
        A result of :class:`~mne_kgti.KernelGraph`. A list gives a dot for each
        result, and a dict a colour for each key.
    %(axes)s

    Returns
    -------
    %(figure)s
    """
    results = {
        str(label): members(item)
        for label, item in (con.items() if isinstance(con, Mapping) else [("", con)])
    }
    groups = {
        key: [stored(c, "diagnostics") for c in own] for key, own in results.items()
    }
    fits = [fit for group in groups.values() for fit in group]
    if not fits or not all(fit.keys() >= CHECKS.keys() for fit in fits):
        raise ValueError(
            "This result holds no model checks. Those of KernelGraph, the default "
            "estimator, do."
        )
    names = list(
        dict.fromkeys(n for own in results.values() for c in own for n in c.names)
    )
    figure, grid = make_axes(axes, 2, (8.4, 2.3), 1)
    for ax, (key, label) in zip(grid, CHECKS.items(), strict=True):
        for i, (group, own) in enumerate(groups.items()):
            values = np.array([[fit[key].get(n) for n in names] for fit in own], float)
            x = np.arange(len(names)) + 0.5 * ((i + 0.5) / len(groups) - 0.5)
            ax.plot(
                np.tile(x, len(own)),
                values.ravel(),
                "os^vD<>"[i % len(LINES)],
                color=LINES[i % len(LINES)],
                ms=4 if values.size <= 100 else 2,
                label=group,
                clip_on=False,
            )
        drawn = np.concatenate([np.asarray(line.get_ydata()) for line in ax.lines])
        top = 1.1 * largest(drawn) if key == "whiteness" else 1
        ax.set(xlim=(-1, len(names)), ylim=(np.nanmin(drawn, initial=0), top))
        style_chart(ax, "", label)
        ax.grid(axis="y", lw=0.3)
        name_ticks(ax.xaxis, names, 7.5, rotation=90)
    if len(groups) > 1:
        above = dict(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4)
        add_legend(grid[0], list(grid[0].lines), **above)
    return finish(figure, show)
