"""The descriptions of the parameters that the figures share."""

from collections.abc import Callable
from inspect import cleandoc
from typing import TypeVar

_Function = TypeVar("_Function", bound=Callable[..., object])

_SHARED = dict(
    con="""con : Connectivity | ndarray | list | dict
        A result, a fitted model or a [source, target] array. A dict gives a panel for
        each key, and a dict of dicts a row for each. The epochs of a result, and the
        results in a list, are averaged; bands get a panel each.""",
    info="""info : mne.Info | None
        The sensor positions. Without any, EEG with standard names is drawn on a head,
        and anything else on a circle.""",
    max_edges="""max_edges : int | None
        The most arrows in a panel: the strongest are kept, with any that tie, and the
        panel says of how many. None draws all.""",
    scale="""scale : "common" | "each"
        One scale for all panels, or each relative to its own largest value.
    vmax : float | None
        The top of the scale, to share it between figures.""",
    times="""times : float | array-like | None
        For a result with a time axis, the times to draw, in seconds. None takes four,
        evenly spaced.
    freqs : float | array-like | None
        For a result with bands or frequencies, those to draw, in hertz. None takes
        all of up to eight, and else four, evenly spaced.""",
    pos="""pos : array-like | dict | "circle" | None
        Positions in place of those of ``info``: (n_nodes, 2) or (n_nodes, 3) in the
        result's order, or a dict by channel name.""",
    show_names="""show_names : bool | list of str | None
        The channels to name. None names all of up to 100, and else the 12 that stand
        out most. A name that would cover another is left out.""",
    highlight="""highlight : list of str | dict | None
        Nodes to mark, or several named lists of them, as in
        ``{"Onset zone": [...], "Resected": [...]}``.""",
    axes="""axes : Axes | list of Axes | None
        Where to draw, one for each panel. None makes a new figure.
    show : bool
        Whether to show the figure.""",
    figure="""matplotlib.figure.Figure
        The figure.""",
)


_SHARED["pos"] += "\n    " + _SHARED["show_names"]


def fill_doc(function: _Function) -> _Function:
    """Put the shared descriptions in place of each ``%(name)s`` in a docstring."""
    function.__doc__ = cleandoc(function.__doc__ or "") % {
        key: text.replace("\n    ", "\n") for key, text in _SHARED.items()
    }
    return function
