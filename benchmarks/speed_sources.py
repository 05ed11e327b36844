"""Five minutes of 306 channels and 8196 points, beside LCMV and reversed Granger.

Usage: python benchmarks/speed_sources.py [sampling rate]
"""

import sys
import time
import tracemalloc

import mne
import numpy as np
import regions
from mne_connectivity import spectral_connectivity_epochs

import mne_kgti as kg

PAIRS = 40  # of the 4556 that mne-connectivity would fit one by one


def timed(function, *args):
    wall, cpu = time.perf_counter(), time.process_time()
    result = function(*args)
    return result, np.array([time.perf_counter() - wall, time.process_time() - cpu])


def granger(x, sfreq, count):
    """Run ``gc`` and ``gc_tr`` on so many ordered pairs."""
    pairs = np.argwhere(~np.eye(len(x), dtype=bool))[:count]
    raw = mne.io.RawArray(x, mne.create_info(len(x), sfreq, "eeg"))
    epochs = mne.make_fixed_length_epochs(raw, 2.0, preload=True)
    options = dict(indices=(pairs[:, :1], pairs[:, 1:]), gc_n_lags=20, mode="fourier")
    return spectral_connectivity_epochs(epochs, method=["gc", "gc_tr"], **options)


if __name__ == "__main__":
    mne.set_log_level("error")
    sfreq = float(sys.argv[1]) if sys.argv[1:] else 250.0
    raw, _, cortex = kg.simulation.cortex_model(
        sensors="meg", duration=300, sfreq=sfreq, spacing="oct6", rng=0
    )
    fit, text = kg.kernel_connectivity_sources, "{:.1f} s ({:.1f} s of CPU)"
    fit(raw.copy().crop(0, 20), cortex.forward)  # loads the compiled code
    tracemalloc.start()
    con, seconds = timed(fit, raw, cortex.forward)
    peak = tracemalloc.get_traced_memory()[1] / 1e9
    tracemalloc.stop()
    print(
        f"Located first: {text.format(*seconds)} and {peak:.2f} GB beside the input, "
        f"for {np.count_nonzero(con.get_data())} edges"
    )
    x, seconds = timed(regions.label_courses, raw, cortex, "LCMV")
    print(f"LCMV and 68 labels: {text.format(*seconds)}")
    few, more = (timed(granger, x, sfreq, n)[1] for n in (PAIRS // 5, PAIRS))
    seconds = more + (more - few) * (68 * 67 - PAIRS) / (PAIRS - PAIRS // 5)
    print(f"gc and gc_tr, extended from {PAIRS} pairs to all: {text.format(*seconds)}")
