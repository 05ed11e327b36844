"""``mne-kgti run``: files to results."""

import argparse
import glob
import os
import sys
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .options import add_channel_arguments, add_shared_arguments, make_estimator

if TYPE_CHECKING:
    from ..cohort.job import Job

_DURATION, _WINDOW = 10.0, 2.0  # seconds, for seizures


def _name_and_type(text: str) -> tuple[str, str]:
    name, _, kind = text.rpartition("=")
    if not (name and kind):
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=TYPE, as in EOG1=eog")
    return name, kind.lower()


def _matches(name: str) -> list[str]:
    """Expand wildcards, which the shells of Windows leave to the program."""
    name = os.path.expanduser(name)
    if os.path.lexists(name):
        return [name]
    # Brackets are common in the names of folders, and no wildcard on Windows.
    found = sorted(glob.glob(name.replace("[", "[[]"), recursive=True))
    if not found and {"*", "?"} & set(name):
        raise FileNotFoundError(f"No file matches {name}. Check the folder and name.")
    return found or [name]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments."""
    parser.usage = "%(prog)s FILE [FILE ...] --out DIR [options]"
    parser.add_argument(
        "files",
        nargs="+",
        metavar="FILE",
        help="Raw or Epochs in any format that MNE reads, .eea, or a button-tone CSV",
    )
    parser.add_argument(
        "--out",
        "-o",
        required=True,
        metavar="DIR",
        help="where to write; several files get a folder each, and a rerun resumes",
    )
    add = parser.add_argument_group("data").add_argument
    add_channel_arguments(add)
    add(
        "--types",
        nargs="+",
        default=[],
        type=_name_and_type,
        metavar="NAME=TYPE",
        help="set channel types, as in EOG1=eog",
    )
    add("--tmin", type=float, metavar="SECONDS", help="the first time to use")
    add("--tmax", type=float, metavar="SECONDS", help="the last time to use")
    add(
        "--conditions",
        nargs="*",
        metavar="NAME",
        help="a graph for each event or annotation, or for those named",
    )
    add(
        "--measure",
        default="edges",
        help="what connectivity.nc holds: edges (the default), adjacency, strength, "
        "pvalue, floor, flow, nonlinearity or delay",
    )
    add(
        "--bipolar",
        action="store_true",
        help="use differences of neighbouring contacts",
    )
    add = parser.add_argument_group("time and seizures").add_argument
    seconds: dict[str, Any] = dict(type=float, metavar="SECONDS")
    add(
        "--window",
        **seconds,
        help="fit a graph in each window of this length; with --seizures, rank the "
        f"contacts in such windows (then {_WINDOW:g} by default)",
    )
    add("--step", **seconds, help="the time between windows (default: half a window)")
    add(
        "--seizures",
        nargs="*",
        metavar="ANNOTATION",
        help="rank the contacts at each annotated onset, or at the annotations named",
    )
    add(
        "--duration",
        **seconds,
        help=f"with --seizures, the time before and after an onset "
        f"(default: {_DURATION:g})",
    )
    add(
        "--highlight",
        nargs="+",
        metavar="NAME",
        help="with --seizures, contacts to mark in the report",
    )
    add_shared_arguments(parser)


def _check(args: argparse.Namespace) -> None:
    """Refuse options that do not go together."""
    given = {key for key, value in vars(args).items() if value is not None}
    for option in ("duration", "highlight"):
        if option in given and "seizures" not in given:
            raise ValueError(f"--{option} is for --seizures. Add that, or drop it.")
    if "step" in given and not {"window", "seizures"} & given:
        raise ValueError("--step is the time between windows. Give --window as well.")
    for option, others in (
        ("seizures", "conditions tmin tmax"),
        ("window", "conditions"),
    ):
        if option in given and (clash := given & set(others.split())):
            raise ValueError(
                f"--{option} and --{min(clash)} both choose the samples. Drop one."
            )


def _make_job(args: argparse.Namespace) -> "Job":
    """Say what is to be done with each file."""
    from ..cohort.job import Job
    from ..estimators.access import check_measures
    from .channels import prepare, read_montage
    from .render import extras
    from .seizures import CONDITIONS, SeizureFiles, cut_seizures

    _check(args)
    model = make_estimator(args)
    check_measures(model, args.measure)
    channels = partial(
        prepare,
        bads=args.bads,
        types=dict(args.types),
        montage=read_montage(args.montage),
        bipolar=args.bipolar,
        confounds=args.confounds or (),
    )
    job = partial(Job, model, args.measure, args.picks, overwrite=args.overwrite)
    if args.seizures is None:
        return job(
            tmin=args.tmin,
            tmax=args.tmax,
            conditions=True if args.conditions == [] else args.conditions,
            prepare=channels,
            extras=extras(not args.no_report, args.bipolar),
            window=args.window,
            step=args.step,
        )
    course = dict(
        window=_WINDOW if args.window is None else args.window, step=args.step
    )
    shared = {
        key: model.get_params().get(key) for key in ("max_delay", "n_lags", "keep")
    }
    n_jobs = args.n_jobs if len(args.files) == 1 else None
    files = SeizureFiles(
        course | shared | dict(picks=args.picks, n_jobs=n_jobs), args.highlight
    )
    duration = _DURATION if args.duration is None else args.duration
    return job(
        conditions=CONDITIONS,
        prepare=partial(
            cut_seizures, prepare=channels, names=args.seizures, duration=duration
        ),
        extras=files.tables() | extras(not args.no_report, args.bipolar, files.begin),
        also=dict(course=course, highlight=args.highlight),
    )


def main(args: argparse.Namespace) -> int:
    """Run each file, and say what became of it."""
    from ..cohort.scheduling import as_paths, assign_folders, run_jobs
    from .dropped import dropped

    job = _make_job(args)
    files = as_paths([file for name in args.files for file in _matches(name)])
    (out,) = as_paths(args.out)
    folders: dict[Path, Path | None] = {files[0]: out}
    if len(files) > 1:
        folders = assign_folders(files, out)
    failed = []
    for count, outcome in enumerate(run_jobs(job, folders, args.n_jobs), 1):
        file = outcome.file
        for text in outcome.warned:
            print(f"mne-kgti: warning: {file.name}: {text}", file=sys.stderr)
        if outcome.error is None:
            state = "up to date" if outcome.reused else "written"
            tally = f"[{count}/{len(files)}] " if len(files) > 1 else ""
            print(f"{tally}{file.name}: {state} in {folders[file]}", flush=True)
            for text in dropped(outcome.result):
                print(f"  {text}", flush=True)
        else:
            failed.append(str(file))
            where = "" if str(file) in outcome.error else f"{file}: "
            print(f"mne-kgti: error: {where}{outcome.error}", file=sys.stderr)
    if failed and len(files) > 1:
        summary = f"mne-kgti: {len(failed)} of {len(files)} files failed:"
        print(summary, *sorted(failed), sep="\n  ", file=sys.stderr)
    return int(bool(failed))
