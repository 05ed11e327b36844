"""The time of windows and of node ranks, beside mne-connectivity's VAR.

Usage: python benchmarks/speed_windows.py [--cpu] [PART ...]

With ``--cpu``, one thread's processor time is taken, for a machine that is busy. To
time another release, run the part ``seizure`` with that one installed.
"""

import argparse
import time

import mne
import numpy as np
from mne_connectivity import vector_auto_regression
from threadpoolctl import threadpool_limits

import mne_kgti as kg
from mne_kgti.estimators.containers import stored


def edf(timed):
    """Time ten-second windows every second, on the 64 channels of the EDF."""
    raw = mne.io.read_raw(kg.datasets.fetch_edf(), preload=True)
    warm = kg.kernel_connectivity_windows(raw, window=10, step=10, tmax=20)
    ours = timed(kg.kernel_connectivity_windows, raw, window=10, step=1)
    lags = round(stored(warm, "diagnostics")["reach"] * raw.info["sfreq"])
    windows = mne.make_fixed_length_epochs(raw, 10, overlap=9).get_data()
    peer = timed(vector_auto_regression, windows, lags=lags)
    print(
        f"{len(windows)} windows: {ours:.1f} s; vector_auto_regression with {lags} "
        f"lags: {peer:.1f} s. That is {ours / peer:.2f}x its time."
    )


def _seizure():
    clips = kg.datasets.load_kramer()["seizure == 3"]
    return mne.io.RawArray(np.hstack(clips.get_data()), clips.info)


def seizure(timed):
    """Time 2 s windows every second, on 20 s of 76 contacts."""
    raw = _seizure()
    kg.kernel_connectivity(raw, tmax=2)
    print(f"Seizure: {timed(kg.kernel_connectivity_windows, raw, window=2):.1f} s")


def ranks(timed):
    """Time the node ranks of the same seizure."""
    raw = _seizure()
    whole = timed(kg.stats.rank_nodes, raw, tmin=10)
    course = timed(kg.stats.rank_nodes, raw, window=2)
    print(f"Ranks: {whole:.1f} s for 10 s, and {course:.1f} s for 19 windows")


if __name__ == "__main__":
    parts = {f.__name__: f for f in (edf, seizure, ranks)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}")
    parser.add_argument("--cpu", action="store_true")
    args = parser.parse_args()
    clock = time.process_time if args.cpu else time.perf_counter
    mne.set_log_level("error")

    def timed(function, *inputs, **options):
        """Return the seconds that one call takes."""
        start = clock()
        function(*inputs, **options)
        return clock() - start

    with threadpool_limits(1 if args.cpu else None):
        for name in args.parts or parts:
            parts[name](timed)
