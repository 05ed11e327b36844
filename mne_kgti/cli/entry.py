"""Read the arguments, hand over to a command, and turn its failures into words."""

import argparse
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module

from .. import __version__
from ..core.errors import describe

_COMMANDS = {
    "run": "Fit a graph to each file, and write results, figures and a report.",
    "study": "Fit a BIDS folder, compare its groups, and write a report.",
    "demo": "Fit a simulated network, and score the result against the true graph.",
    "live": "Follow the graph of an LSL stream, or of a replayed file.",
}
_MODULES = dict(run="fit_files")  # where a command and its module differ in name


def _parse(argv: Sequence[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="mne-kgti",
        description="Find which channel drives which, linearly or not, in EEG, MEG "
        "and intracranial recordings.",
        epilog="Start with: mne-kgti demo",
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", title="commands")
    for name, summary in _COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if name in argv[:1]:
            module = import_module(f".{_MODULES.get(name, name)}", __package__)
            module.add_arguments(command)
            command.set_defaults(main=module.main)
    return parser.parse_args(argv or ["--help"])


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    print(f"mne-kgti: warning: {message}", file=sys.stderr)


def main(argv: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status.

    Parameters
    ----------
    argv : list of str | None
        The arguments. None takes those of the process.

    Returns
    -------
    int
        0 on success, 1 if anything failed, and 130 after Ctrl-C.
    """
    try:
        args = _parse(sys.argv[1:] if argv is None else argv)
        from ..progress import command_task

        with warnings.catch_warnings(), command_task(f"mne-kgti {args.command}"):
            warnings.showwarning = _show_warning
            return args.main(args) or 0
    except KeyboardInterrupt:
        print("\nmne-kgti: interrupted. Finished results are kept.", file=sys.stderr)
        return 130
    except Exception as error:
        if os.environ.get("MNE_KGTI_DEBUG"):
            raise
        print(f"mne-kgti: error: {describe(error)}", file=sys.stderr)
        return 1
