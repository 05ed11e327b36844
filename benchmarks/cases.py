"""Recordings with no edges, built from real channels that never met."""

import argparse
import os
import time
from functools import cache
from pathlib import Path

import mne
import numpy as np
from scipy import io, signal

RATES = {"eeg": 128.0, "preictal": 400.0, "ictal": 400.0}


def data_dir():
    return Path(os.environ["MNE_KGTI_DATA"])


@cache
def clips(kind):
    """One (channels, times) array for each subject or seizure."""
    if kind == "eeg":
        files = sorted(data_dir().glob("msu/*/*.eea"))
        return [np.array(f.read_text().split(), float).reshape(16, -1) for f in files]
    files = sorted(data_dir().glob(f"kramer2008/sz*_{kind[:3]}_clean.mat"))
    return [io.loadmat(f)[io.whosmat(f)[0][0]].T for f in files]


def independent(kind, rng, n_channels=None):
    """Draw one standardised channel from each of several subjects or seizures."""
    pool = clips(kind)
    n_channels = n_channels or (12 if kind == "eeg" else 8)
    owners = rng.choice(len(pool), n_channels, replace=False)
    x = np.array([pool[i][rng.integers(len(pool[i]))] for i in owners], float)
    return (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True)


def as_raw(x, sfreq, ch_type="seeg"):
    info = mne.create_info(len(x), sfreq, ch_type)
    return mne.io.RawArray(x * 1e-5, info, verbose="error")


def as_epochs(x, sfreq, ch_type="seeg"):
    info = mne.create_info(x.shape[1], sfreq, ch_type)
    return mne.EpochsArray(x * 1e-5, info, verbose="error")


def band_passed(x, sfreq, low, high):
    return mne.filter.filter_data(x, sfreq, low, high, verbose="error")


def hum(x, sfreq, rng):
    """Add a mains line that wanders by 0.2 Hz, with its own phase in each channel."""
    n, n_times = x.shape
    wander = np.cumsum(rng.standard_normal(n_times))
    line = rng.choice([50, 60]) + 0.2 * wander / np.abs(wander).max()
    phase = 2 * np.pi * np.cumsum(line) / sfreq + rng.uniform(0, 2 * np.pi, (n, 1))
    return x + rng.uniform(0.3, 1.5, (n, 1)) * np.sin(phase)


def blinks(x, sfreq, rng, rate=0.3):
    n, n_times = x.shape
    onsets = (rng.random(n_times) < rate / sfreq) * rng.uniform(0.7, 1.3, n_times)
    t = np.arange(int(0.5 * sfreq)) / sfreq
    shape = (t / 0.08) ** 2 * np.exp(2 - 2 * t / 0.08)
    return x + rng.uniform(0.5, 6, (n, 1)) * signal.lfilter(shape, 1, onsets)


def drift(x, rng):
    walk = np.cumsum(rng.standard_normal(x.shape[1]))
    return x + rng.uniform(1, 5, (len(x), 1)) * walk / walk.std()


def spikes(x, rng):
    """Add a few one-sample pops, some shared by all channels."""
    x = x.copy()
    x[:, rng.integers(x.shape[1], size=3)] += rng.normal(0, 20, (len(x), 3))
    for row in x:
        row[rng.integers(len(row), size=3)] += rng.normal(0, 20, 3)
    return x


def mixed(x, rng, amount=0.3):
    return (np.eye(len(x)) + amount * rng.standard_normal((len(x), len(x)))) @ x


def gaps(x, rng):
    """Blank 50 short stretches, as annotating artefacts does."""
    x = x.copy()
    for start in rng.integers(x.shape[1], size=50):
        x[:, start : start + rng.integers(10, 50)] = np.nan
    return x


def cut(x, n_times):
    """Cut (channels, times) into (epochs, channels, times)."""
    usable = x.shape[1] // n_times * n_times
    return x[:, :usable].reshape(len(x), -1, n_times).transpose(1, 0, 2).copy()


def evoked(x, sfreq, rng, jitter=0.0):
    """Cut epochs, and add a response whose latency is each channel's own."""
    epochs = cut(x, int(sfreq if sfreq < 200 else sfreq / 2))
    n_epochs, n, n_times = epochs.shape
    t = np.arange(n_times) / sfreq - rng.uniform(0.2, 0.26, (n, 1))
    t = t - rng.normal(0, jitter, (n_epochs, 1, 1))
    gain = rng.uniform(0.5, 1.5, (n_epochs, 1, 1)) if jitter else 1.0
    return epochs + 2 * gain * np.exp(-0.5 * (t / 0.03) ** 2) * np.cos(
        2 * np.pi * 5 * t
    )


NULLS = {
    "as recorded": lambda x, sfreq, rng: x,
    "1-40 Hz": lambda x, sfreq, rng: band_passed(x, sfreq, 1, 40),
    "1-20 Hz": lambda x, sfreq, rng: band_passed(x, sfreq, 1, 20),
    "mains hum": hum,
    "blinks": blinks,
    "drift": lambda x, sfreq, rng: drift(x, rng),
    "spikes": lambda x, sfreq, rng: spikes(x, rng),
    "clipped": lambda x, sfreq, rng: np.clip(x, -1.5, 1.5),
    "mixed": lambda x, sfreq, rng: mixed(x, rng),
    "average reference": lambda x, sfreq, rng: x - x.mean(0),
    "common reference": lambda x, sfreq, rng: x[1:] - x[0],
    "short epochs": lambda x, sfreq, rng: cut(x, int(sfreq / 4)),
    "evoked": evoked,
    "jittered evoked": lambda x, sfreq, rng: evoked(x, sfreq, rng, 0.02),
    "hum, with gaps": lambda x, sfreq, rng: gaps(hum(x, sfreq, rng), rng),
    "hum, short epochs": lambda x, sfreq, rng: cut(
        hum(x, sfreq, rng), int(sfreq * rng.uniform(0.2, 1))
    ),
}


def null_case(name, kind, rng, ch_type="seeg"):
    """Draw a Raw or Epochs of one of ``NULLS``, which has no true edge."""
    x = NULLS[name](independent(kind, rng), RATES[kind], rng)
    return (as_raw if x.ndim == 2 else as_epochs)(x, RATES[kind], ch_type)


def score(pairs):
    """Format the recall, and the false share of the edges, of (found, truth) pairs."""
    hits, found, true = np.sum([[(f & t).sum(), f.sum(), t.sum()] for f, t in pairs], 0)
    return f"{hits / true:.3f} / {1 - hits / max(found, 1):.3f}"


def best_time(function, *args, repeats, **options):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        function(*args, **options)
        times.append(time.perf_counter() - start)
    return min(times)


def run_tables(tables, draws):
    """Print the tables that the command line names: [draws] [seed] [table ...]."""
    mne.set_log_level("error")
    parser = argparse.ArgumentParser()
    parser.add_argument("draws", nargs="?", type=int, default=draws)
    parser.add_argument("seed", nargs="?", type=int, default=0)
    parser.add_argument("names", nargs="*")
    args = parser.parse_args()
    for table in tables:
        if table.__name__ in args.names or not args.names:
            table(args.draws, np.random.default_rng(args.seed))
