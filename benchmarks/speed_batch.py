"""The speed of KernelGraph, as ratios to its peers in the same run.

Usage: python benchmarks/speed_batch.py [repeats] [seed] [table ...]
The table "peers" needs tigramite; "sizes" writes 1.7 GB to a temporary folder.
"""

import io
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
from peers import pcmci_edges
from scipy import signal
from threadpoolctl import threadpool_limits

import mne_kgti as kg
from mne_kgti.core import features, resources
from mne_kgti.core.batch import correlation, leakage


def scalp(n_channels, n_times, sfreq, rng):
    """Return dense EEG of any size: the EDF, shifted and repeated, with some noise."""
    x = mne.io.read_raw(kg.datasets.fetch_edf()).get_data()
    out = np.empty((n_channels, n_times))
    for i, row in enumerate(out):
        source = np.roll(x[i % 64], 3000 * (i // 64)) / x.std()
        row[:] = np.resize(signal.resample_poly(source, round(sfreq / 250), 1), n_times)
        row += 0.05 * rng.standard_normal(n_times)
    return out


def var_time(raw, n_lags, repeats):
    times = []
    for threads in (1, None):
        with threadpool_limits(threads), redirect_stderr(io.StringIO()):  # its bar
            data = raw.get_data()[None]
            times.append(
                best_time(vector_auto_regression, data, lags=n_lags, repeats=repeats)
            )
    time.sleep(0.5)  # BLAS threads spin for a while after their last call
    return min(times)


def peers(repeats, rng):
    long = {
        "real EEG": scalp(64, 75000, 250, rng),
        "nonlinear VAR": kg.simulation.nonlinear_var(
            64, 75000, 128, sfreq=250, rng=rng
        )[0].get_data(),
    }
    cases = [
        (f"64 x 5 min, {k}", as_raw(x, 250.0, "eeg"), None) for k, x in long.items()
    ]
    for seizure in (2, 3, 7):
        raw = as_raw(clips("ictal")[seizure - 1], 400.0, "ecog")
        cases.append((f"seizure {seizure}, 5 lags", raw, 5))
    for name, raw, n_lags in cases:
        peer = var_time(raw, n_lags or 13, repeats)
        ours = best_time(
            kg.kernel_connectivity, raw, n_lags=n_lags, repeats=repeats + 1
        )
        print(
            f"{name:28} {ours:.2f} s, vector_auto_regression {peer:.2f} s: "
            f"{ours / peer:.2f}x its time"
        )
    raw = kg.simulation.nonlinear_var(rng=rng)[0]
    peer = best_time(pcmci_edges, raw.get_data(), 5, repeats=1)
    ours = best_time(kg.kernel_connectivity, raw, n_lags=5, repeats=5 * repeats)
    print(
        f"{'20 x 2000, 5 lags':28} {ours:.3f} s, PCMCI {peer:.1f} s: "
        f"{peer / ours:.0f}x faster"
    )


def kernels(repeats, rng):
    n, n_times, n_lags, threads = 64, 75000, 13, resources.count_threads(None)
    square = np.ones((2000, 2000), np.float32)
    peak = 2 * 2000**3 / best_time(np.matmul, square, square, repeats=repeats)
    time.sleep(0.5)
    x = rng.standard_normal((n, n_times))
    codes = features.encode(x)
    table = features.learn_table(codes, [features.Kernel("gaussian", 1.0, 0.8)])
    signals = features.Signals(x, codes, table, np.array([[0, n_times]]))
    rows, series = np.array([[30, n_times]]), signals.series()
    jobs = {
        "cross-correlations": (
            8 * 97 / 162 * (4 * n) ** 2 * n_times,
            lambda: correlation.correlate(
                signals, series, rows, 30, np.float32, threads
            ),
        ),
        "leakage guard": (
            10 * n_lags * n**2 * n_times,
            lambda: leakage.lagged_asymmetry(signals, n, n_lags, 30, threads),
        ),
    }
    print(f"Single-precision matrix product: {peak / 1e9:.0f} GFLOP/s")
    for name, (flops, job) in jobs.items():
        with resources.blas_threads(1):
            rate = flops / best_time(job, repeats=repeats + 1)
        print(f"{name:20} {rate / 1e9:.0f} GFLOP/s, {rate / peak:.0%} of it")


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


def scaling(repeats, rng):
    def seconds(n, n_times):
        raw = as_raw(scalp(n, n_times, 250, rng), 250.0, "eeg")
        return best_time(kg.kernel_connectivity, raw, repeats=repeats)

    base = seconds(32, 30000)
    print(f"Ten times the samples: {seconds(32, 300000) / base:.1f}x the time")
    print(f"Twice the channels: {seconds(64, 30000) / base:.1f}x the time")
    raw = as_raw(scalp(32, 60000, 1000, rng), 1000.0, "eeg")
    shared = best_time(
        kg.kernel_connectivity_windows, raw, window=20, step=2, repeats=repeats
    )
    alone = sum(
        best_time(
            kg.kernel_connectivity,
            raw,
            tmin=start,
            tmax=start + 19.999,
            repeats=repeats,
        )
        for start in range(0, 41, 2)
    )
    print(f"21 windows that overlap by 90%: {shared / alone:.2f}x separate fits")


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
    run_tables([peers, kernels, sizes, scaling, start_up], draws=3)
