"""The options that the commands share: channels, the estimator and the outputs."""

import argparse
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ..estimators.base import BaseGraph

PRESET_NAMES = ["lorenz", "ecog", "eeg"]
_SWITCH: dict[str, Any] = dict(action=argparse.BooleanOptionalAction)
_HERTZ: dict[str, Any] = dict(type=float, nargs="+", metavar="HZ")
_SECONDS: dict[str, Any] = dict(type=float, metavar="SECONDS")
_NUMBER: dict[str, Any] = dict(type=float, metavar="X")
# Each is the estimator's option of the same name.
_SETTINGS: dict[str, dict[str, Any]] = {
    "max_delay": _SECONDS | dict(help="the longest delay to look for (default: 0.05)"),
    "n_lags": dict(type=int, metavar="N", help="the same reach, in samples"),
    "alpha": _NUMBER | dict(help="the false discovery rate (default: 0.05)"),
    "fmin": _HERTZ | dict(help="the lower edge of each band"),
    "fmax": _HERTZ | dict(help="the upper edge of each band"),
    "freqs": _HERTZ | dict(help="a graph at each of these frequencies"),
    "confounds": dict(
        nargs="+", metavar="NAME", help="channels to condition on, which are not nodes"
    ),
    "keep": dict(
        nargs="+",
        metavar="STEP",
        help="do not clean: timing, mains, glitches, drift, evoked, heart, or all",
    ),
    "leakage": _SWITCH | dict(help="guard against zero-lag mixing (default: on)"),
    "unmix": _SWITCH | dict(help="unmix the sensors (default: where they are mixed)"),
    "kernel": dict(metavar="NAME", help="gaussian or exponential"),
    "bandwidth": _NUMBER | dict(help="the kernel's width"),
    "coherence": _NUMBER | dict(help="the dictionary's coherence bound"),
    "memory": _SECONDS | dict(help="online: how fast the graph forgets"),
    "step_size": _NUMBER | dict(help="online: the step size"),
    "sparsity": _NUMBER | dict(help="online: the group penalty"),
    "threshold": _NUMBER | dict(help="online: the strength that makes an edge"),
}


def add_channel_arguments(add: Callable[..., object]) -> None:
    """Declare the options that choose, mark and place channels."""
    add("--picks", nargs="+", metavar="NAME", help="channel names, or channel types")
    add("--bads", nargs="+", default=[], metavar="NAME", help="more bad channels")
    add("--montage", help="positions: one of MNE's montages, or a file")


def add_shared_arguments(parser: argparse.ArgumentParser) -> None:
    """Add the groups of options on the estimator and on the outputs."""
    method = parser.add_argument_group("estimator")
    which = method.add_mutually_exclusive_group()
    which.add_argument(
        "--estimator",
        choices=["batch", "online"],
        help="KernelGraph (the default) or OnlineKernelGraph",
    )
    which.add_argument(
        "--preset",
        choices=PRESET_NAMES,
        help="OnlineKernelGraph with the settings of one of the paper's experiments",
    )
    for name, spec in _SETTINGS.items():
        method.add_argument(f"--{name.replace('_', '-')}", **spec)
    outputs = parser.add_argument_group("outputs")
    outputs.add_argument(
        "--overwrite", action="store_true", help="replace outputs that are out of date"
    )
    outputs.add_argument(
        "--no-report", action="store_true", help="skip the figures and report.html"
    )
    outputs.add_argument(
        "--n-jobs", type=int, default=-1, metavar="N", help="cores (default: all)"
    )


def make_estimator(args: argparse.Namespace) -> "BaseGraph":
    """Build the estimator that the options describe."""
    import mne_kgti as kg

    from ..functions.common import fresh_estimator

    settings = {name: getattr(args, name) for name in _SETTINGS}
    for edge in ("fmin", "fmax"):
        if settings[edge] is not None and len(settings[edge]) == 1:
            settings[edge] = settings[edge][0]
    if args.preset:
        return fresh_estimator(kg.OnlineKernelGraph.from_paper(args.preset), **settings)
    online = args.estimator == "online"
    return fresh_estimator(kg.OnlineKernelGraph() if online else None, **settings)
