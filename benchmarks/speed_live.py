"""Time the default online estimator on chunks of 100 ms, with a graph each second.

python benchmarks/speed_live.py
"""

import time

import mne
import numpy as np
import psutil
from scipy import signal

import mne_kgti as kg


def recording(n_channels, sfreq, seconds):
    """Coloured signals with a delayed link into each, mixed, and with mains hum."""
    rng = np.random.default_rng(0)
    x = rng.standard_normal((n_channels, int(sfreq * seconds)))
    x += 0.4 * np.roll(x, (1, 3), axis=(0, 1))
    x = signal.lfilter([1], [1, -0.9], x)
    x += 0.3 * np.roll(x, 5, axis=0)
    phase = 2 * np.pi * 50 * np.arange(x.shape[1]) / sfreq
    return 1e-6 * (x + np.sin(phase + rng.uniform(0, 6, (n_channels, 1))))


def chunks(x, sfreq, repeats=1):
    size = int(sfreq / 10)
    for _ in range(repeats):
        yield from (x[:, i : i + size] for i in range(0, x.shape[1], size))


def follow(source, **options):
    """Return the time taken, the longest wait for a graph, and the last graph."""
    times = [time.perf_counter()]
    for con in kg.kernel_connectivity_stream(source, **options):
        times.append(time.perf_counter())
        edges = np.count_nonzero(con.get_data())
    return times[-1] - times[0], np.diff(times).max(), edges


def main():
    mne.set_log_level("warning")
    follow(recording(8, 250, 40), sfreq=250)  # compiles
    print("channels  rate  chunks  x real time  longest wait (ms)  edges")
    for n, sfreq, seconds in ((64, 1000, 120), (306, 250, 60)):
        x, info = recording(n, sfreq, seconds), mne.create_info(n, sfreq, "eeg")
        arrays = list(chunks(x, sfreq))
        raws = [mne.io.RawArray(chunk, info) for chunk in arrays]
        for kind, source in (("arrays", arrays), ("Raw", raws)):
            spent, wait, edges = follow(source, sfreq=sfreq)
            print(
                f"{n:8d}  {sfreq:4d}  {kind:6s}  {seconds / spent:11.1f}  "
                f"{1e3 * wait:17.0f}  {edges:5d}"
            )
    hour = chunks(recording(64, 1000, 60), 1000, repeats=60)
    stream = kg.kernel_connectivity_stream(hour, sfreq=1000, every=600)
    sizes = [f"{psutil.Process().memory_info().rss / 1e6:.0f}" for _ in stream]
    print("Memory (MB) each 10 minutes of an hour at 64 x 1 kHz:", *sizes)


if __name__ == "__main__":
    main()
