"""``mne-kgti study``: fit a BIDS folder, compare its groups, and write a report."""

import argparse
import hashlib
import sys
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .options import add_channel_arguments, add_shared_arguments, make_estimator

if TYPE_CHECKING:
    from ..cohort.folder import OutputFolder
    from ..cohort.job import Outcome
    from ..cohort.roster import Roster
    from ..stats import Comparison
    from ..stats.study import Plan

_ENTITIES = ("subject", "session", "task", "run", "datatype")
_OUTPUTS = (
    "comparison.csv",
    "shared.csv",
    "subjects.csv",
    "left_out.csv",
    "report.html",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments."""
    parser.usage = "%(prog)s ROOT --group COLUMN --out DIR [options]"
    parser.add_argument("root", metavar="ROOT", help="the top of a BIDS folder")
    parser.add_argument(
        "--out", "-o", required=True, metavar="DIR", help="where to write, or resume"
    )
    add = parser.add_argument_group(
        "tests, on columns of participants.tsv"
    ).add_argument
    add("--group", metavar="COLUMN", help="compare the two groups in this column")
    add(
        "--levels",
        nargs=2,
        metavar=("A", "B"),
        help="the two groups to compare; differences are A minus B",
    )
    add("--score", metavar="COLUMN", help="test which edges change with this score")
    add(
        "--covariates",
        nargs="+",
        default=[],
        metavar="COLUMN",
        help="adjust for these, or for what subjects.csv measures, such as above_45",
    )
    add(
        "--quantity",
        choices=["auto", "both", "strength", "asymmetry"],
        default="auto",
        help="what is tested (default: strength and asymmetry)",
    )
    add(
        "--n-permutations",
        type=int,
        default=2000,
        metavar="N",
        help="the number of permutations (default: 2000)",
    )
    add(
        "--seed",
        type=int,
        default=0,
        metavar="N",
        help="the seed of the permutations (default: 0)",
    )
    add = parser.add_argument_group("data").add_argument
    for entity in _ENTITIES:
        add(f"--{entity}s", nargs="+", metavar="LABEL", help=f"only these {entity}s")
    add(
        "--by-session",
        action="store_true",
        help="treat sessions as conditions, as tasks are, instead of averaging them",
    )
    add(
        "--conditions",
        nargs="*",
        metavar="NAME",
        help="a graph for each kind of event with a duration, or for those named",
    )
    add("--tmin", type=float, metavar="SECONDS", help="the first time to use")
    add("--tmax", type=float, metavar="SECONDS", help="the last time to use")
    add_channel_arguments(add)
    add_shared_arguments(parser)
    parser.add_argument(
        "--dask", metavar="ADDRESS", help="fit on the Dask cluster with this scheduler"
    )


@contextmanager
def _cluster(address: str | None) -> Iterator[None]:
    if address is None:
        yield
        return
    import joblib

    try:
        from distributed import Client
    except ImportError:
        raise ImportError('--dask needs Dask: pip install "mne-kgti[dask]"') from None
    with Client(address), joblib.parallel_config(backend="dask"):
        yield


def _fit(
    args: argparse.Namespace, roster: "Roster", out: Path
) -> dict[Path, "Outcome"]:
    """Fit each recording, or find it fitted."""
    from ..cohort.job import Job
    from ..cohort.scheduling import run_jobs
    from .channels import prepare, read_montage

    job = Job(
        make_estimator(args),
        picks=args.picks,
        tmin=args.tmin,
        tmax=args.tmax,
        conditions=True if args.conditions == [] else args.conditions,
        prepare=partial(
            prepare,
            bads=args.bads,
            types={},
            montage=read_montage(args.montage),
        ),
        overwrite=args.overwrite,
    )
    # Named without the root, so that a study resumes after its folder was moved.
    files = [path.fpath for path in roster.recordings]
    folders = {file: out / "recordings" / file.stem for file in files}
    if len(set(folders.values())) < len(files):
        twin = next(f for f in files if [g.stem for g in files].count(f.stem) > 1)
        raise ValueError(f"{twin.stem} is there in two formats. Keep one of them.")
    outcomes = {}
    with _cluster(args.dask):
        for count, outcome in enumerate(run_jobs(job, folders, args.n_jobs), 1):
            outcomes[outcome.file] = outcome
            state = "up to date" if outcome.reused else "fitted"
            state = state if outcome.error is None else "failed"
            print(f"[{count}/{len(files)}] {outcome.file.name}: {state}", flush=True)
    # A subject must not drop out of the study because their old result is in the way.
    for outcome in outcomes.values():
        if outcome.in_the_way:
            raise FileExistsError(outcome.error)
    return outcomes


def _test(
    plan: "Plan", args: argparse.Namespace, notes: list[str]
) -> tuple[dict[str, "Comparison"], bool]:
    """Return the tests that could be done, and whether those are all of them."""
    options = dict(quantity=args.quantity, n_permutations=args.n_permutations)
    tests, complete = {}, True
    for name, test in plan:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            try:
                tests[name] = test(**options, threshold=None, rng=args.seed)
            except ValueError as error:
                notes.append(f"Not tested ({name or 'everyone'}): {error}")
                complete = False
        texts = dict.fromkeys(str(warning.message) for warning in caught)
        notes += [f"{name or 'Everyone'}: {text}" for text in texts]
    return tests, complete


def _edges(tests: Mapping[str, "Comparison"]) -> Any:
    """Return the rows of all tests, the clearest of each first."""
    import pandas as pd

    from ..report.study import clearest_edges

    tables = [clearest_edges(test).assign(test=name) for name, test in tests.items()]
    return pd.concat(tables)


def _verdict(test: "Comparison") -> str:
    """Say how much of each family of tests is significant."""
    components = sum(component.pvalue <= 0.05 for component in test.components)
    return (
        f"{(test.edge_pvalue <= 0.05).sum()} edges, {components} components and "
        f"{(test.nodes['pvalue'] <= 0.05).sum()} tests of nodes have a corrected "
        f"p ≤ 0.05. For density, p = {test.table['pvalue'].min():.2g}."
    )


def _claim(out: Path, overwrite: bool) -> "OutputFolder":
    """Take the folder. A rerun replaces its own summaries, unless they were edited."""
    from ..cohort.folder import OutputFolder

    folder = OutputFolder(out, dict(command="study"), overwrite)
    for name in filter(folder.has, _OUTPUTS):
        if (
            hashlib.sha256((out / name).read_bytes()).hexdigest()
            != folder.outputs[name]
        ):
            folder.distrust(name)
        folder.obsolete.append(name)
    folder.claim(_OUTPUTS)
    return folder


def main(args: argparse.Namespace) -> int:
    """Fit every recording, run the tests, and write the tables and the report."""
    import matplotlib
    import mne
    import pandas as pd

    from ..cohort.outputs import to_csv
    from ..cohort.roster import Absence, enrol
    from ..formats.bids import absolute_path, find_recordings
    from ..report.study_report import confound_verdict, study_report
    from ..stats.study import assemble
    from .render import report_bytes

    matplotlib.use("agg")  # no window, and no need of a display
    root, out = absolute_path(args.root), absolute_path(args.out)
    wanted = {entity: getattr(args, f"{entity}s") for entity in _ENTITIES}
    design = ("subjects", "group", "levels", "score", "covariates")
    roster = enrol(
        root, find_recordings(root, **wanted), **{k: getattr(args, k) for k in design}
    )
    folder = _claim(out, args.overwrite)
    outcomes = _fit(args, roster, out)
    notes = [
        f"{f.name}: {text}" for f in sorted(outcomes) for text in outcomes[f].warned
    ]
    with mne.use_log_level("warning"):
        study = assemble(roster, outcomes, args.by_session)
        tests, complete = _test(study.comparisons(), args, notes)
        shared, _ = _test(study.shared(), args, notes)
        people = roster.people.drop(columns=roster.measured)
        subjects = people.join(study.facts, how="right", rsuffix="_measured")
        tables = {
            "subjects.csv": subjects.rename("sub-{}".format).reset_index(
                names="subject"
            ),
            "left_out.csv": pd.DataFrame(roster.left_out, columns=Absence._fields),
        }
        for name, found in {"comparison.csv": tests, "shared.csv": shared}.items():
            tables |= {name: _edges(found)} if found else {}
        contents = {name: to_csv(table) for name, table in tables.items()}
        lines = [
            f"{who} ({part}) is left out: {why}" for who, part, why in roster.left_out
        ]
        for line in [*lines, *notes, *filter(None, [confound_verdict(study)])]:
            print(f"mne-kgti: warning: {line}", file=sys.stderr)
        try:
            if not args.no_report:
                report = study_report(study, tests, shared, notes)
                contents["report.html"] = report_bytes(report)
        finally:  # a figure that cannot be drawn must not cost the tables
            digests = {k: hashlib.sha256(v).hexdigest() for k, v in contents.items()}
            folder.fill(contents, digests)
    for name, test in tests.items():
        print(f"{name}: {_verdict(test)}")
    print(f"Written to {out}: {', '.join(sorted(contents))}")
    return int(not complete or any(o.error is not None for o in outcomes.values()))
