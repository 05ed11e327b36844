"""How an online estimate settles, and how its dictionaries grow."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from .. import metrics
from ..core.online.paper.algorithm import strongest_pairs
from ..estimators.containers import good_nodes
from ..progress import shown_as
from ..stats.sample import as_results, is_result
from .canvas import Canvas
from .docs import fill_doc
from .graph import draw_graph
from .labels import shorten
from .layout import make_layout
from .panels import Panel, as_panels, missing_nodes, nearest
from .style import (
    BLUE,
    LINES,
    RED,
    add_legend,
    finish,
    make_axes,
    style_chart,
)


def _check_history(model: Any) -> None:
    if len(getattr(model, "history_samples_", ())) == 0:
        raise ValueError(
            "This figure needs snapshots. Fit OnlineKernelGraph(history=...), with "
            "fewer samples between snapshots than the data have."
        )


def _snapshots(history: Any, threshold: Any) -> tuple[np.ndarray, Panel]:
    """Return the samples seen at each snapshot, and its edges as 0, 1 and NaN."""
    if isinstance(history, Iterable):
        results = as_results(history, "history")
        if threshold is not None:
            results = [metrics.threshold(con, threshold) for con in results]
        (panel,), _ = as_panels(results, measures=("edges", "adjacency"))
        samples = np.array([con.attrs["n_samples"] for con in results])
        return samples, Panel("", np.sign(panel.graphs), panel.names, "adjacency")
    _check_history(history)
    if threshold is None:
        threshold = history.threshold
    if threshold is None and history.algorithm != "paper":
        raise ValueError(
            "This model tests its edges, and its history holds only strengths. Pass "
            "the results of kernel_connectivity_stream() in its place, or threshold=."
        )
    rule: Any = strongest_pairs
    if threshold is not None:
        rule = partial(history.state_.reaching, threshold=threshold)
    edges = np.array([rule(strength) for strength in history.history_], float)
    missing = np.isnan(metrics.dense(history.get_connectivity()))
    edges[:, missing | np.eye(len(missing), dtype=bool)] = np.nan
    return history.history_samples_, Panel("", edges, history.names_, "adjacency")


@fill_doc
@shown_as("Drawing")
def plot_convergence(
    history: Any,
    truth: Any = None,
    info: Any = None,
    *,
    samples: Any = None,
    threshold: float | None = None,
    pos: Any = None,
    axes: Any = None,
    show: bool = True,
) -> Figure:
    """Draw the edge identification error rate against samples, and some snapshots.

    Parameters
    ----------
    history : OnlineKernelGraph | iterable of Connectivity
        A model that was fitted with ``history``, or what
        :func:`~mne_kgti.kernel_connectivity_stream` gives.
    truth : Connectivity | array-like | None
        The true graph, [source, target], which is drawn last. None measures the
        distance to the last snapshot.
    %(info)s
    samples : list of int | None
        Where to draw the graph. None takes three places; an empty list, none.
    threshold : float | None
        The least strength of an edge, in place of the estimator's rule.
    pos : array-like | dict | "circle" | None
        Positions in place of those of ``info``, as for :func:`plot_degree`.
    axes : list of Axes | None
        Where to draw: the curve, each snapshot, and then the truth if there is one.
    show : bool
        Whether to show the figure.

    Returns
    -------
    %(figure)s
    """
    seen, found = _snapshots(history, threshold)
    reference = found.graphs[-1]
    if truth is not None:
        (true,), _ = as_panels(truth, measures=("edges", "adjacency"))
        reference = np.abs(np.sign(true.matrix))
        if is_result(truth) and set(true.names) == set(found.names):
            order = [true.names.index(name) for name in found.names]
            reference = reference[np.ix_(order, order)]
    errors = metrics.eier(found.graphs, reference)
    if samples is None:
        samples = np.maximum(seen.max() * np.array([1, 3, 5]) / 6, seen.min())
    chosen = sorted(set(nearest(seen, samples, "samples"))) if np.size(samples) else []
    graphs = [(f"{seen[i]:,} samples", found.graphs[i]) for i in chosen]
    if chosen and truth is not None:
        graphs.append(("Truth", reference))
    canvas = Canvas(make_layout(found.names, info, pos), inches=2.4)
    if not any(missing_nodes(graph).any() for _, graph in graphs):
        canvas.strip = 0.0  # there is nothing to put in a key
    if axes is None and graphs:
        heights = [2.0, canvas.size[1]]
        figure, (curve,) = make_axes(None, 1, (max(2.4 * len(graphs), 6), sum(heights)))
        cells = figure.add_gridspec(2, len(graphs), height_ratios=heights)
        curve.set_subplotspec(cells[0, :])
        grid = [figure.add_subplot(cells[1, i]) for i in range(len(graphs))]
    else:
        figure, (curve, *grid) = make_axes(axes, 1 + len(graphs), (6, 3))
    curve.plot(seen, errors, color=BLUE, clip_on=False, zorder=3, gid="eier")
    curve.plot(seen[chosen], errors[chosen], "o", color=RED, clip_on=False, zorder=4)
    curve.set(xlim=(0, None), ylim=(0, max(1.05 * np.nanmax(errors), 1)))
    label = "Pairs unlike the last graph (%)" if truth is None else "EIER (%)"
    style_chart(curve, "Samples", label)
    for ax, (title, graph) in zip(grid, graphs, strict=True):
        panel = Panel(title, graph[None], found.names, "adjacency")
        draw_graph(ax, canvas, panel, None, None)
    return finish(figure, show)


@fill_doc
@shown_as("Drawing")
def plot_dictionary(model: Any, *, axes: Any = None, show: bool = True) -> Figure:
    """Draw the size of each channel's dictionary against samples.

    Parameters
    ----------
    model : OnlineKernelGraph | dict
        A model that was fitted with ``history``, or a dict of them to compare. More
        than seven channels, or several models, are drawn as the median and the range.
    %(axes)s

    Returns
    -------
    %(figure)s
    """
    models = model if isinstance(model, Mapping) and model else {"Channels": model}
    for own in models.values():
        _check_history(own)
    figure, (ax,) = make_axes(axes, 1, (6.4, 3.2))
    for i, (label, own) in enumerate(models.items()):
        good = good_nodes(own.get_connectivity())
        seen, sizes = own.history_samples_, own.dictionary_history_[:, good]
        if len(models) == 1 and good.sum() <= len(LINES):
            names = np.array(own.names_)[good]
            for size, name, color in zip(sizes.T, names, LINES, strict=False):
                ax.step(seen, size, where="post", color=color, label=shorten(name))
            continue
        color = LINES[i % len(LINES)]
        ends = sizes.min(axis=1), sizes.max(axis=1)
        ax.fill_between(seen, *ends, step="post", color=color, alpha=0.15, lw=0)
        label = f"{label}: median and range"
        ax.step(seen, np.median(sizes, axis=1), where="post", color=color, label=label)
    ax.set(xlim=(0, None), ylim=(0, None))
    ax.yaxis.set_major_locator(MaxNLocator(6, integer=True))
    style_chart(ax, "Samples", "Atoms in the dictionary")
    add_legend(ax, list(ax.lines), loc="lower center", bbox_to_anchor=(0.5, 1), ncols=4)
    return finish(figure, show)
