"""Whether any shape of data is slow or silent, through any function or command.

Shapes are drawn at random. For each call, its times are fitted by a sum of costs that
the method must pay, leaving one shape out, and that shape is held against the fit.

Each call has a share of the minutes. With half of it, it takes the shapes from the
lightest up, ever more sparsely. With the rest it takes shapes drawn from the far ends
of the ranges. It skips those that its fit says it cannot afford, and the table says how
far it got. A call that overruns its share is stopped, and its time so far counts.
"""

import argparse
import gc
import io
import os
import re
import signal
import tempfile
import time
import traceback
import warnings
from collections import Counter
from contextlib import contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path

import joblib
import mne
import numpy as np
import pandas as pd
from scipy import optimize
from shape_calls import ON_RESULTS, ON_SAMPLES
from shapes import Case, Shape, far_shapes, result_shapes, usual_shapes

import mne_kgti as kg
from mne_kgti.core.prepare.rate import reach_ratio

CALLS = ON_SAMPLES | ON_RESULTS
SHARES = dict.fromkeys(ON_SAMPLES, 1.0) | dict.fromkeys(ON_RESULTS, 0.15)
SHARES |= {name: 2.0 for name in CALLS if name.startswith("mne-kgti")}
SHARES |= {name: 0.6 for name in ON_RESULTS if re.search("add_|^co[mr]|frame", name)}
SHARES |= dict(kernel_connectivity=2.5, compare_conditions=2, make_seizure_epochs=0.2)
SHARES |= dict.fromkeys(["jansen_rit", "lorenz96", "nonlinear_var", "preset"], 0.5)
SHARES |= dict(lasso=1.5, GraphFeatures=1.5)
# The lasso decomposes a matrix of all features, in one step that cannot be stopped.
MOST_CHANNELS = dict(lasso=80)
FEWEST = 6  # shapes, before a fit to them means anything


def costs(name, shape):
    """Return the sizes of the work: samples read, products of samples, and models."""
    n, seconds, sfreq, segments = shape[:4]
    if name in ON_RESULTS:
        named = n if n <= 100 else 12  # the nodes that a figure labels
        return [named, *np.outer([1, shape.graphs], [1, n, n * n]).flat]
    rate = sfreq * float(reach_ratio(sfreq, 0.05))
    rows, depth = seconds * rate, 8 + 0.05 * rate
    sizes = [1, n, n * n, (n * depth) ** 2]
    # The fits that a call makes of parts, where they are not one for each segment.
    by_trial = shape.container == "Epochs" and segments >= 4  # or else by stretch
    blocks = min(segments, 60) if by_trial else 60
    parts = dict(
        windows=[1 + segments**0.5],
        compare_conditions=[blocks],
        compare_baseline=[min(segments, 30)],
    )
    counts = [1, segments, *parts.get(name, [])]
    samples = [seconds * sfreq, rows, seconds]
    own = [n**3, *[seconds * sfreq / segments] * (name == "nonlinear_var")]
    return [*np.outer(counts, sizes).flat, *np.outer(samples, sizes[:3]).flat, *own]


def predicted(name, times, shape):
    """Return the seconds for a shape, by a fit of the least relative error."""
    design = np.array([costs(name, known) for known in times], float)
    design /= np.array(list(times.values()))[:, None]
    scale = design.max(axis=0)
    weights = optimize.nnls(design / scale, np.ones(len(times)), maxiter=10_000)[0]
    return float(costs(name, shape) @ (weights / scale))


def surprise(name, whole, shape, seconds):
    """Return a shape's time over what a fit to the other whole runs predicts."""
    others = {known: own for known, own in whole.items() if known != shape}
    return seconds / predicted(name, others, shape)


class Terminal(io.StringIO):
    """Notes when anything is written, and when more than a clock has changed."""

    def __init__(self, clock):
        super().__init__()
        self.clock, self.last = clock, None
        self.drawn, self.moved = [clock()], [clock()]

    def isatty(self):
        return True

    def write(self, text):
        if text.strip():
            self.drawn.append(self.clock())
            if (state := re.sub(r"\[.*?\]", "", text).strip()) != self.last:
                self.moved.append(self.clock())
                self.last = state
        return len(text)


class Stopped(BaseException):
    """A call has used up its share of the time."""


@contextmanager
def stopped_after(seconds):
    def stop(*_):
        raise Stopped

    signal.signal(signal.SIGALRM, stop)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def is_refusal(error):
    """Tell whether the package itself raised an error, and each one behind it."""
    last = traceback.extract_tb(error.__traceback__)[-1]
    return (
        isinstance(error, ValueError | MemoryError)
        and Path(last.filename).is_relative_to(Path(kg.__file__).parent)
        and last.line.startswith("raise ")
        and (error.__cause__ is None or is_refusal(error.__cause__))
    )


def watched(call, clock):
    """Return the seconds of a call, its longest silence and standstill, and its end."""
    gc.collect()
    terminal, outcome = Terminal(clock), "done"
    try:
        with (
            redirect_stderr(terminal),
            redirect_stdout(terminal),
            mne.use_log_level(True),
        ):
            call()
    except Stopped:
        outcome = "stopped"
    now = clock()
    silence, still = (
        np.diff([*t, now]).max() for t in (terminal.drawn, terminal.moved)
    )
    seconds = now - terminal.drawn[0]
    return dict(seconds=seconds, silence=silence, still=still, outcome=outcome)


class Purse:
    """One call, the seconds that it may still spend, and what it has measured."""

    def __init__(self, name, seconds, clock):
        self.name, self.clock, self.given, self.left = name, clock, seconds, seconds
        self.rows, self.spent = {}, {}

    def wants(self, shape, far):
        if shape in self.rows or shape.channels > MOST_CHANNELS.get(self.name, np.inf):
            return False
        if len(self.spent) < FEWEST or self.name in ON_RESULTS:
            return self.left > 0
        seconds = predicted(self.name, self.spent, shape)
        if far:
            return seconds <= self.left / 2
        crowded = self.left < 0.8 * self.given
        least = 1.2 * crowded * max(self.spent.values())
        return least <= seconds <= self.left - self.given / 2

    def measure(self, case, at_most):
        start, row = self.clock(), dict(outcome="not set up in time")
        limit = min(self.left + 2, at_most)
        try:
            with redirect_stdout(io.StringIO()), stopped_after(limit):
                row = watched(CALLS[self.name](case), self.clock)
                if row["seconds"] < 0.2:  # so short a time is easily disturbed
                    again = watched(CALLS[self.name](case), self.clock)
                    row = min(row, again, key=lambda own: own["seconds"])
            self.spent[case.shape] = self.clock() - start
        except Stopped:
            pass
        except Exception as error:
            kind = "refused" if is_refusal(error) else "FAILED"
            row = dict(outcome=kind, reason=f"{type(error).__name__}: {error}")
        self.rows[case.shape] = row
        self.left -= self.clock() - start


def measure(names, plan, seconds, cpu):
    """Return a row for each call and each shape that it took."""
    end = time.monotonic() + seconds
    clock = time.process_time if cpu else time.monotonic
    os.environ["MNE_KGTI_DEBUG"] = "1"  # the commands then raise their errors
    mne.set_log_level("error")
    warnings.simplefilter("ignore")

    def visit(shape, purses):
        with tempfile.TemporaryDirectory() as folder:
            case = Case(shape, folder)
            for purse in purses:
                if (left := end - time.monotonic()) > 1:
                    case.make(purse.name in ON_RESULTS)
                    purse.measure(case, left)

    # Compiling, imports and fonts are paid for once, here.
    visit(Shape(12, 40, 500, 4, "eeg"), [Purse(name, 300, clock) for name in names])
    gc.freeze()
    # Few calls can spend all of their share, so it is overbooked a little.
    unit = 1.1 * (end - time.monotonic()) / sum(SHARES[name] for name in names)
    purses = [Purse(name, unit * SHARES[name], clock) for name in names]
    for calls, shapes, far in plan:
        for shape in shapes:
            visit(shape, [p for p in purses if p.name in calls and p.wants(shape, far)])
    return [
        dict(call=purse.name, shape=shape, **row)
        for purse in purses
        for shape, row in purse.rows.items()
    ]


def summary(name, rows):
    """Return the line of the table for one call."""
    timed = rows[rows["outcome"].isin(["done", "stopped"])]
    times = dict(zip(timed["shape"], timed["seconds"], strict=True))
    line = dict(call=name, timed=len(times), refused=sum(rows["outcome"] == "refused"))
    whole = {shape: times[shape] for shape in rows["shape"][rows["outcome"] == "done"]}
    if len(whole) < FEWEST:
        return line
    ratios = {shape: surprise(name, whole, shape, times[shape]) for shape in times}
    worst = max(ratios, key=ratios.get)
    return line | {
        "most values": f"{max(shape.values for shape in times):.0e}",
        "channels": max(shape.channels for shape in times),
        "segments": max(shape.segments for shape in times),
        "longest": timed["seconds"].max(),
        "silence": timed["silence"].max(),
        "still": timed["still"].max(),
        "over 3x": sum(ratio > 3 for ratio in ratios.values()),
        "worst": ratios[worst],
        "at": f"{times[worst]:.2f} s for {worst}",
    }


def report(rows):
    table = pd.DataFrame([summary(*pair) for pair in rows.groupby("call", sort=False)])
    print(table.to_string(index=False, float_format="{:.1f}".format))
    print(
        f"{table['timed'].sum()} timings, of which {table['over 3x'].sum():.0f} are",
        f"over 3x the fit (at most {table['worst'].max():.1f}x).",
        f"The longest silence is {table['silence'].max():.1f} s. Only the line's clock",
        f"moved for at most {table['still'].max():.1f} s (still).",
        f"Channels were capped for {MOST_CHANNELS}.",
    )
    if few := table["call"][table["worst"].isna()].tolist():
        print("Too few shapes for a fit:", ", ".join(few))
    refused = rows[rows["outcome"] == "refused"].get("reason", [])
    for text, count in Counter(re.sub(r"\d+", "#", t) for t in refused).most_common():
        print(f"refused {count} times: {text[:150]}")
    for _, row in rows[~rows["outcome"].isin(["done", "refused"])].iterrows():
        print(
            row["outcome"], *row.filter(["call", "shape", "reason"]).dropna(), sep=": "
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--seed", type=int, default=0)
    add("--shapes", type=int, default=60, help="how many to draw")
    add("--most", type=float, default=1e8, help="values in a shape")
    add("--minutes", type=float, default=11.5, help="of wall time, in all")
    add("--calls", default="", help="a pattern for the names of the calls")
    add("--cpu", action="store_true", help="take CPU time, and not wall time")
    add("--workers", type=int, default=1, help="processes, which share out the cores")
    add("--save", help="a CSV file for every timing")
    args = parser.parse_args()
    rng = np.random.default_rng(args.seed)
    plan = [
        (set(ON_RESULTS), result_shapes(rng, 10), False),
        (set(ON_SAMPLES), usual_shapes(rng, args.shapes, args.most), False),
        (set(ON_SAMPLES), far_shapes(rng, args.most), True),
    ]
    names = [name for name in CALLS if re.search(args.calls, name)]
    found = joblib.Parallel(args.workers)(
        joblib.delayed(measure)(own, plan, 60 * args.minutes, args.cpu)
        for own in (names[i :: args.workers] for i in range(args.workers))
    )
    rows = [row for own in found for row in own]
    rows = pd.DataFrame(sorted(rows, key=lambda row: names.index(row["call"])))
    if args.save:
        rows.to_csv(args.save, index=False)
    report(rows)


if __name__ == "__main__":
    main()
