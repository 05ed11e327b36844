"""Whether any shape of data is slow, through any function or command.

Usage: python benchmarks/speed_shapes.py [shapes] [seed] [most values] [pattern]

Shapes are drawn at random. For each call, its times are fitted by a sum of costs that
the method must pay, leaving one shape out, and that shape is held against the fit.
"""

import re
import sys
import tempfile
import time
import warnings
from pathlib import Path
from typing import NamedTuple

import mne
import numpy as np
from recordings import pink
from scipy import optimize

import mne_kgti as kg
from mne_kgti.cli import main as command
from mne_kgti.core.prepare.rate import reach_ratio


class Shape(NamedTuple):
    """The size of a recording."""

    channels: int
    seconds: float
    sfreq: int
    segments: int


def draw_shape(rng, most):
    """Draw each size on a log scale, keeping a quarter of a second for a segment."""
    while True:
        n, seconds, sfreq, segments = np.exp(
            rng.uniform(np.log([4, 1, 100, 0.1]), np.log([306, 3600, 5000, 10_000]))
        )
        shape = Shape(
            round(n), round(float(seconds), 1), round(sfreq), max(1, round(segments))
        )
        if n * seconds * sfreq <= most and (
            segments < 1 or seconds >= 2 + segments / 4
        ):
            return shape


def record(shape, rng):
    """Return mixed noise with links, gaps between its segments, and two tasks."""
    n, seconds, sfreq, segments = shape
    x = np.vstack([pink(1, int(seconds * sfreq), sfreq, rng) for _ in range(n)])
    x[1::4] += 0.5 * np.roll(x[::4][: len(x[1::4])], max(1, sfreq // 50), axis=1)
    x[1:] += 0.2 * x[:-1]
    raw = mne.io.RawArray(1e-5 * x, mne.create_info(n, sfreq, "seeg"))
    gaps = np.arange(1, segments) * seconds / segments
    marks = mne.Annotations(gaps, 2 / sfreq, "BAD_gap")
    marks.append([0, seconds / 2], seconds / 2 - 2 / sfreq, ["ictal", "rest"])
    return raw.set_annotations(marks)


def run_command(raw):
    with tempfile.TemporaryDirectory() as folder:
        raw.save(file := Path(folder) / "a_raw.fif")
        if command(["run", str(file), "--out", f"{folder}/out"]):
            raise ValueError("The command refused the file.")


CALLS = {
    "kernel_connectivity": kg.kernel_connectivity,
    "bands": lambda raw: kg.kernel_connectivity(raw, fmin=[8, 13], fmax=[13, 30]),
    "freqs": lambda raw: kg.kernel_connectivity(raw, freqs=np.arange(2, 40)),
    "conditions": kg.kernel_connectivity_conditions,
    "windows": lambda raw: kg.kernel_connectivity_windows(
        raw, window=raw.times[-1] / 2.01
    ),
    "online": lambda raw: kg.kernel_connectivity(raw, kg.OnlineKernelGraph()),
    "predict": lambda raw: kg.KernelGraph().fit(raw).predict(raw),
    "GraphFeatures": lambda raw: kg.GraphFeatures().fit_transform([raw]),
    "rank_nodes": lambda raw: kg.stats.rank_nodes(raw, rng=0),
    "reliability": lambda raw: kg.stats.reliability(raw, n_splits=2, rng=0),
    "mne-kgti run": run_command,
}


def costs(shape):
    """Return the sizes of the work: samples read, products of samples, and models."""
    n, seconds, sfreq, segments = shape
    rate = sfreq * float(reach_ratio(sfreq, 0.05))
    rows, depth = seconds * rate, 8 + 0.05 * rate
    pairs = [n * n * size for size in (1, depth**2, rows, seconds, segments * depth**2)]
    return [1, n, segments, n * seconds * sfreq, n * rows, *pairs]


def surprises(shapes, times):
    """Return each time over what a fit to the others predicts, by relative error."""
    design = np.array(list(map(costs, shapes)), float)
    scaled, ratios = design / np.array(times)[:, None], []
    scaled /= scaled.max(axis=0)
    for i, row in enumerate(scaled):
        weights = optimize.nnls(np.delete(scaled, i, 0), np.ones(len(times) - 1))[0]
        ratios.append(1 / (row @ weights))
    return np.array(ratios)


def main(n_shapes=40, seed=0, most=1e8, pattern=""):
    mne.set_log_level("error")
    warnings.simplefilter("ignore")
    rng = np.random.default_rng(int(seed))
    calls = {name: call for name, call in CALLS.items() if re.search(pattern, name)}
    for call in calls.values():
        call(record(Shape(8, 40, 500, 3), rng))
    times = {name: {} for name in calls}
    for shape in [draw_shape(rng, float(most)) for _ in range(int(n_shapes))]:
        raw = record(shape, rng)
        for name, call in calls.items():
            start = time.perf_counter()
            try:
                call(raw)
            except ValueError:  # too few samples for this call
                continue
            times[name][shape] = time.perf_counter() - start
    for name, own in times.items():
        shapes, ratios = list(own), surprises(list(own), list(own.values()))
        worst = shapes[ratios.argmax()]
        print(
            f"{name:20} {len(own)} shapes, the longest {max(own.values()):.1f} s. At "
            f"most {ratios.max():.1f}x the fit: {own[worst]:.2f} s for {worst}"
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
