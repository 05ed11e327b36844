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
    "n_lags": dict(
        type=int,
        metavar="N",
        help="the longest delay in samples, in place of --max-delay",
    ),
    "alpha": _NUMBER | dict(help="the false discovery rate (default: 0.05)"),
    "fmin": _HERTZ | dict(help="the lower edge of each band"),
    "fmax": _HERTZ | dict(help="the upper edge of each band"),
    "freqs": _HERTZ | dict(help="a graph at each of these frequencies"),
    "confounds": dict(
        nargs="+",
        metavar="NAME",
        help="channels such as EOG, to condition on but leave out of the graph",
    ),
    "keep": dict(
        nargs="+",
        metavar="STEP",
        help="do not clean: timing, mains, glitches, drift, evoked, heart, or all",
    ),
    "leakage": _SWITCH
    | dict(help="refuse edges that noise or zero-lag mixing could make (default: on)"),
    "unmix": _SWITCH
    | dict(help="remove what the channels share at zero lag (default: on)"),
    "kernel": dict(metavar="NAME", help="gaussian (the default) or exponential"),
    "bandwidth": _NUMBER
    | dict(help="the kernel's width, in SD of each channel (default: 1)"),
    "coherence": _NUMBER
    | dict(help="how far two kernels may overlap, from 0 to 1 (default: 0.8)"),
    "memory": _SECONDS
    | dict(help="online: the time in which old evidence fades (default: 6 or more)"),
    "step_size": _NUMBER | dict(help="online: the step size of the update"),
    "sparsity": _NUMBER | dict(help="online: the pull of each link towards zero"),
    "threshold": _NUMBER
    | dict(help="online: the least strength of an edge, in place of a test"),
}


def add_channel_arguments(add: Callable[..., object]) -> None:
    """Declare the options that choose, mark and place channels."""
    add("--picks", nargs="+", metavar="NAME", help="channel names, or channel types")
    add(
        "--bads",
        nargs="+",
        default=[],
        metavar="NAME",
        help="bad channels, beside those that the file marks",
    )
    add("--montage", help="sensor positions: one of MNE's montages, or a file")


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
    model: BaseGraph = kg.KernelGraph()
    if args.preset:
        model = kg.OnlineKernelGraph.from_paper(args.preset)
    elif args.estimator == "online":
        model = kg.OnlineKernelGraph()
    for name, value in settings.items():
        if value is not None and name not in model.get_params():
            other = "online" if isinstance(model, kg.KernelGraph) else "batch"
            raise ValueError(
                f"{type(model).__name__} has no option {name}. Drop "
                f"--{name.replace('_', '-')}, or use --estimator {other}."
            )
    return fresh_estimator(model, **settings)
