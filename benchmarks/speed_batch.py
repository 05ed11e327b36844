"""The speed of KernelGraph, as ratios to its peers in the same run.

Usage: python benchmarks/speed_batch.py [repeats] [seed] [table ...]
The table "peers" needs tigramite; "sizes" writes 1.7 GB to a temporary folder.
"""

import io
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import redirect_stderr
from pathlib import Path

import mne
import numpy as np
from cases import as_raw, best_time, clips, run_tables
from mne_connectivity import vector_auto_regression
from peers import granger_edges, pcmci_edges
from scipy import signal
from threadpoolctl import threadpool_limits

import mne_kgti as kg


def scalp(n_channels, n_times, sfreq, rng):
    """Return dense EEG of any size: the EDF, shifted and repeated, with some noise."""
    x = mne.io.read_raw(kg.datasets.fetch_edf()).get_data()
    out = np.empty((n_channels, n_times))
    for i, row in enumerate(out):
        source = np.roll(x[i % 64], 3000 * (i // 64)) / x.std()
        row[:] = np.resize(signal.resample_poly(source, round(sfreq / 250), 1), n_times)
        row += 0.05 * rng.standard_normal(n_times)
    return out


def var_time(inst, n_lags, repeats):
    times = []
    for threads in (1, None):
        with threadpool_limits(threads), redirect_stderr(io.StringIO()):  # its bar
            data = np.array(inst.get_data(), ndmin=3)
            times.append(
                best_time(vector_auto_regression, data, lags=n_lags, repeats=repeats)
            )
    time.sleep(0.5)  # BLAS threads spin for a while after their last call
    return min(times)


def peers(repeats, rng):
    edf = mne.io.read_raw(kg.datasets.fetch_edf(), preload=True)
    cases = [
        ("The EDF", edf, None),
        (
            "64 x 5 min of dense EEG",
            as_raw(scalp(64, 75000, 250, rng), 250.0, "eeg"),
            None,
        ),
        *(
            (f"Seizure {i}, 5 lags", as_raw(clips("ictal")[i - 1], 400.0, "ecog"), 5)
            for i in (2, 3, 7)
        ),
    ]
    for name, raw, n_lags in cases:
        lags = n_lags or int(np.ceil(0.05 * raw.info["sfreq"]))
        peer = var_time(raw, lags, repeats)
        plain = best_time(granger_edges, raw.get_data(), lags, repeats=repeats)
        time.sleep(0.5)
        ours = best_time(
            kg.kernel_connectivity, raw, n_lags=n_lags, repeats=2 * repeats
        )
        print(
            f"{name:24} {ours:.3f} s; vector_auto_regression {peer:.3f} s "
            f"({ours / peer:.2f}x); NumPy Granger test {plain:.3f} s "
            f"({ours / plain:.2f}x)"
        )
    raw = kg.simulation.nonlinear_var(n_nodes=20, n_times=2000, n_edges=40, rng=rng)[0]
    peer = best_time(pcmci_edges, raw.get_data(), 5, repeats=1)
    plain = best_time(granger_edges, raw.get_data(), 5, repeats=repeats)
    time.sleep(0.5)
    ours = best_time(kg.kernel_connectivity, raw, n_lags=5, repeats=10 * repeats)
    print(
        f"{'20 x 2000, 5 lags':24} {ours:.3f} s; PCMCI {peer:.1f} s ({peer / ours:.0f} "
        f"times as long); NumPy Granger test {plain:.3f} s"
    )
    windows = mne.make_fixed_length_epochs(edf, 10, overlap=9, preload=True)
    peer = var_time(windows, int(np.ceil(0.05 * edf.info["sfreq"])), 1)
    ours = best_time(kg.kernel_connectivity_windows, edf, window=10, step=1, repeats=1)
    print(
        f"{f'The EDF in {len(windows)} windows':24} {ours:.1f} s; "
        f"vector_auto_regression {peer:.1f} s ({ours / peer:.2f}x)"
    )
    meg = as_raw(scalp(306, 1000, 1000, rng), 1000.0, "mag")
    print(
        "1 s of 306 channels: "
        f"{best_time(kg.kernel_connectivity, meg, repeats=repeats):.2f} s"
    )


def run_python(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.check_output(
        command, text=True, env=os.environ | environment
    ).strip()


def sizes(repeats, rng):
    code = """
import time, mne, mne_kgti as kg
mne.set_log_level("error")
raw = mne.io.read_raw({!r})
start = time.perf_counter()
kg.kernel_connectivity(raw)
speed = raw.times[-1] / (time.perf_counter() - start)
peak = next(line for line in open("/proc/self/status") if "VmHWM" in line).split()[1]
print(f"{{speed:.1f}}x real time, {{int(peak) * 1024 / 1e9:.2f}} GB")
"""
    for n, minutes, ch_type in [(64, 60, "eeg"), (306, 10, "mag")]:
        with tempfile.TemporaryDirectory() as folder:
            file = str(Path(folder) / "long_raw.fif")
            as_raw(scalp(n, 60000 * minutes, 1000, rng), 1000.0, ch_type).save(file)
            print(
                f"{n} channels, {minutes} min at 1 kHz: {run_python(code.format(file))}"
            )


PARTS = """
import json, sys, timeit, mne, numpy as np, mne_kgti as kg
mne.set_log_level("error")
clips = kg.datasets.load_kramer()["seizure == 3"]
seizure = mne.io.RawArray(np.hstack(clips.get_data()), clips.info)
jobs = {"Seizure windows": lambda: kg.kernel_connectivity_windows(seizure, window=2)}
kg.stats.to_dataframe(kg.kernel_connectivity(seizure, tmax=3))
for name, raw in {
    "16 x 60 s": kg.datasets.read_eea(kg.datasets.fetch_msu()["healthy"][0]),
    "EDF": mne.io.read_raw(kg.datasets.fetch_edf(), preload=True),
}.items():
    kg.kernel_connectivity(raw)
    epochs = mne.make_fixed_length_epochs(raw, raw.times[-1] / 12.01, preload=True)
    epochs.events[::2, 2], epochs.event_id = 2, dict(a=1, b=2)
    jobs[name + ", 12 epochs"] = lambda e=epochs: kg.kernel_connectivity(
        e, average=False)
    jobs[name + ", compare_conditions"] = lambda e=epochs: kg.stats.compare_conditions(
        e, "a", "b", rng=0)
    jobs[name + ", reliability"] = lambda r=raw: kg.stats.reliability(r, rng=0)
    jobs[name + ", reliability, 20 splits"] = lambda r=raw: kg.stats.reliability(
        r, n_splits=20, rng=0)
eeglab = kg.datasets.load_eeglab().load_data().pick("eeg")
events, ids = mne.events_from_annotations(eeglab)
trials = mne.Epochs(eeglab, events, ids["square"], -0.2, 0.8, preload=True)
trials.events[::2, 2], trials.events[1::2, 2], trials.event_id = 1, 2, dict(a=1, b=2)
jobs["EEGLAB, 80 trials"] = lambda: kg.kernel_connectivity(trials, average=False)
jobs["EEGLAB, compare_conditions"] = lambda: kg.stats.compare_conditions(
    trials, "a", "b", rng=0)
jobs["EEGLAB, reliability"] = lambda: kg.stats.reliability(trials, rng=0)
print(json.dumps(list(jobs)), flush=True)
for name in sys.stdin:
    print(timeit.timeit(jobs[name.strip()], number=1), flush=True)
"""


def parts_process(**environment):
    """Start a process that names its jobs, and times each one that it is sent."""
    return subprocess.Popen(
        [sys.executable, "-c", PARTS],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | environment,
    )


def first_release(repeats, rng):
    """Time the calls that fit many parts, here and in version 0.1.0 from git.

    The two take turns, so that a change in the machine's speed falls on both.
    """
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", "05a7fa4", "mne_kgti"])
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        with (
            parts_process() as new,
            parts_process(PYTHONPATH=folder, PYTHONSAFEPATH="1") as old,
        ):
            names, _ = (json.loads(one.stdout.readline()) for one in (new, old))
            for name in names:
                times, end = [], time.monotonic() + 5 * repeats
                while time.monotonic() < end:
                    for one in (new, old):
                        print(name, file=one.stdin, flush=True)
                        times.append(float(one.stdout.readline()))
                ours, theirs = min(times[::2]), min(times[1::2])
                ratio = theirs / ours
                print(f"{name:36} {ours:.3f} s; 0.1.0 {theirs:.2f} s ({ratio:.1f}x)")


def start_up(repeats, rng):
    for name, code in [
        ("import", "import mne_kgti"),
        ("--help", "from mne_kgti.cli import main; main(['--help'])"),
    ]:
        print(f"{name}: {best_time(run_python, code, repeats=repeats):.2f} s")
    code = """
import time, mne, numpy as np, mne_kgti as kg
mne.set_log_level("error")
x, model, times = np.random.default_rng(0).normal(0, 90, (4, 3000)), kg.{}, []
for _ in range(2):
    start = time.perf_counter()
    model.fit(x)
    times.append(time.perf_counter() - start)
print(f"{{times[0] - times[1]:.1f}} s")
"""
    for model in (
        "KernelGraph()",
        "OnlineKernelGraph()",
        "OnlineKernelGraph.from_paper('ecog')",
    ):
        with tempfile.TemporaryDirectory() as cache:
            first, later = (
                run_python(code.format(model), NUMBA_CACHE_DIR=cache) for _ in range(2)
            )
        print(f"{model} compiles for {first}, and for {later} in later processes")


if __name__ == "__main__":
    run_tables([peers, first_release, sizes, start_up], draws=3)
