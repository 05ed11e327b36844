"""``mne-kgti demo``: a simulated network, scored against its true graph."""

import argparse
import warnings
from pathlib import Path

from .options import add_shared_arguments, make_estimator


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments."""
    parser.usage = "%(prog)s [--out DIR] [options]"
    parser.add_argument(
        "--out",
        "-o",
        default="mne-kgti-demo",
        metavar="DIR",
        help="where to write (default: %(default)s)",
    )
    parser.add_argument(
        "--seed", type=int, default=0, help="which network to draw (default: 0)"
    )
    add_shared_arguments(parser)


def main(args: argparse.Namespace) -> int:
    """Simulate, fit, write and score."""
    import numpy as np
    import pandas as pd

    import mne_kgti as kg

    from ..cohort.job import Job
    from ..cohort.outputs import to_csv
    from ..cohort.scheduling import as_paths
    from .render import extras

    if args.seed < 0:
        raise ValueError(f"--seed must be 0 or more, got {args.seed}.")
    model = make_estimator(args)
    raw, truth = kg.simulation.nonlinear_var(rng=args.seed)
    print(
        f"Simulated {len(truth)} channels for {raw.duration:g} s, with {truth.sum()} "
        f"delayed links ({', '.join(kg.simulation.SHAPES)}).",
        flush=True,
    )
    links = np.array(raw.ch_names)[np.argwhere(truth)]
    truth_csv = to_csv(pd.DataFrame(links, columns=["source", "target"]))
    job = Job(
        model,
        overwrite=args.overwrite,
        extras=extras(not args.no_report) | {"truth.csv": lambda *_: truth_csv},
        read=lambda _: raw,
    )
    (out,) = as_paths(args.out)
    outcome = job.run(Path("simulation"), out, args.n_jobs)
    if outcome.error is not None:
        raise ValueError(outcome.error)
    for text in outcome.warned:
        warnings.warn(text, stacklevel=1)
    # With several bands, a link counts as found in any of them.
    weights = outcome.result.get_data("dense").reshape(*truth.shape, -1)
    found = (weights > 0).any(axis=-1)
    hits, false = (found & truth).sum(), (found & ~truth).sum()
    print(
        f"Found {hits} of the {truth.sum()} true links "
        f"(recall {hits / truth.sum():.2f}), and {false} false.\n"
        f"Edge identification error rate (EIER): {kg.metrics.eier(found, truth):.2f}%\n"
        f"Results are in {out}: connectivity.nc, {', '.join(job.extras)}"
    )
    return 0
