"""Spikes and seizures of known origin, in the real ECoG of Kramer et al."""

from functools import cache
from itertools import cycle

import mne
import numpy as np
from scipy import signal

import mne_kgti as kg

SFREQ = 400.0
DISCHARGES = ("spike-wave", "resonance", "chirp", "fast")


@cache
def clips(interval):
    """Return the four clips that nobody has processed, in standard deviations."""
    data = kg.datasets.load_kramer()[interval].get_data()[[2, 3, 4, 6]]
    data -= data.mean(axis=-1, keepdims=True)
    return data / data.std(axis=-1, keepdims=True)


def as_raw(x):
    """Wrap signals in standard deviations as ECoG."""
    info = mne.create_info(len(x), SFREQ, "ecog")
    return mne.io.RawArray(1e-4 * x, info, verbose="error")


def background(rng, n_channels, seconds):
    """Return uncoupled channels, each joined from preictal clips drawn at random.

    At any time, no two channels come from the same moment of the same clip. Each has
    contacts of its own, and uses all their clips before it repeats one: what chance
    gives a pair would otherwise come back, as a link does.
    """
    fade = 200
    size = round(seconds * SFREQ)
    x = np.zeros((n_channels, size + 8000))
    taper = np.sqrt(signal.windows.tukey(4000, 2 * fade / 4000))
    offsets = rng.permutation(n_channels) * ((4000 - fade) // n_channels)
    shares = np.array_split(rng.permutation(76), n_channels)
    for row, contacts, offset in zip(x, shares, offsets, strict=True):
        pool = [rng.permutation(clips("preictal")[:, k]) for k in contacts]
        starts = range(offset, size + 4000, 4000 - fade)
        for start, clip in zip(starts, cycle(np.vstack(pool)), strict=False):
            row[start : start + 4000] += rng.choice([-1, 1]) * taper * clip
    return x[:, 4000 : 4000 + size]


def spike_train(rng, times, size):
    """Return a spike of height 1 and its slow wave, at each of some samples."""
    t = np.arange(-0.1, 0.4, 1 / SFREQ)
    width = rng.uniform(0.005, 0.015)
    wave = 0.35 * np.exp(-0.5 * ((t - 0.12) / 0.05) ** 2)
    shape = wave - np.exp(-0.5 * (t / width) ** 2)
    return signal.fftconvolve(np.bincount(times, minlength=size), shape)[40 : 40 + size]


def spiky(rng, seconds, n_channels=20):
    """Return uncoupled channels, and the mask of the third of them that spike."""
    x = background(rng, n_channels, seconds)
    mask = rng.permutation(n_channels) < n_channels // 3
    for i in np.flatnonzero(mask):
        times = rng.integers(x.shape[1], size=round(rng.uniform(0.5, 2) * seconds))
        x[i] += rng.uniform(4, 15) * spike_train(rng, times, x.shape[1])
    return x, mask


def shifted(rng, interval, evenly=True):
    """Return one of the eight clips, with each channel turned by its own time.

    Unless they are spread ``evenly``, some pairs stay within reach of each other.
    """
    x = every_clip(interval)[rng.integers(8)]
    shifts = rng.permutation(len(x)) * (x.shape[1] // len(x))
    if not evenly:
        shifts = rng.integers(x.shape[1], size=len(x))
    return 1e4 * np.array([np.roll(*pair) for pair in zip(x, shifts, strict=True)])


@cache
def every_clip(interval):
    """Return the eight clips of an interval, in volts."""
    return kg.datasets.load_kramer()[interval].get_data()


def mixed(rng, seconds):
    """Return uncoupled channels, some of them spiky, that all hear each other."""
    x, _ = spiky(rng, seconds)
    return (np.eye(len(x)) + 0.3 * rng.normal(size=(len(x), len(x)))) @ x


def skewed(rng, seconds):
    """Return uncoupled channels with one reference, through slightly unlike filters.

    Their delays scatter by 0.05 of a sample, about as those of the real clips do.
    """
    x = spiky(rng, seconds, 21)[0]
    x = x[1:] - x[0] - 0.3 * rng.normal(size=x.shape[1])
    change = np.gradient(x, axis=1)
    return x + rng.normal(0, 0.05, (len(x), 1)) * change


def weak_hub(rng, shape, seconds=3):
    """Return 20 noise channels, of which the first drives ten by 0.2 SD each."""
    noise = rng.normal(size=(20, round(seconds * SFREQ)))
    x = signal.lfilter([np.sqrt(0.75)], [1, -0.5], noise)
    sent = x[0] if shape == "linear" else (x[0] ** 2 - 1) / np.sqrt(2)
    for row in x[1:11]:
        row += 0.2 * np.roll(sent, rng.integers(4, 17))
    return x


def travelling(rng, height, n_channels=8, seconds=600, count=60):
    """Return a recording whose spikes go from channel 0 to 1, and on to 2."""
    x = background(rng, n_channels, seconds)
    times = rng.integers(x.shape[1], size=count)
    train = height * spike_train(rng, times, x.shape[1])
    delays = np.cumsum([0, *rng.integers(4, 11, size=2)])  # 10 to 25 ms a step
    for row, delay, gain in zip(x, delays, (1, 0.8, 0.6), strict=False):
        row += gain * np.roll(train, delay)
    return x


def discharge(rng, kind, size):
    """Return one of ``DISCHARGES``, with a standard deviation of 1."""
    if kind == "spike-wave":
        gaps = SFREQ / rng.uniform(3, 7) * rng.normal(1, 0.1, size // 40)
        times = gaps.cumsum().astype(int)
        x = spike_train(rng, times[times < size], size)
    elif kind == "chirp":
        hertz = np.linspace(rng.uniform(10, 25), rng.uniform(4, 8), size)
        phase = np.cumsum(2 * np.pi * hertz / SFREQ + rng.normal(0, 0.03, size))
        x = np.sin(phase) + 0.4 * np.sin(2 * phase + 1) + 0.2 * np.sin(3 * phase + 2)
    else:
        hertz = rng.uniform(25, 60) if kind == "fast" else rng.uniform(5, 15)
        pole = rng.uniform(0.95, 0.99) * np.exp(2j * np.pi * hertz / SFREQ)
        x = signal.lfilter([1], np.poly([pole, pole.conj()]), rng.normal(size=size))
    return (x - x.mean()) / x.std()


def seizure(rng, kind, largest):
    """Return ten preictal seconds with a seizure added, and the contact of its focus.

    The background keeps its own coupling. The discharge recruits the 6 to 20 closest
    contacts of the grid over up to three seconds, and takes 5 to 20 ms from one to the
    next. Unless the focus is the ``largest``, most of them outgrow it.
    """
    x = clips("preictal")[rng.integers(4)].copy()
    focus, t = rng.integers(64), np.arange(x.shape[1]) / SFREQ
    places = np.column_stack(np.divmod(np.arange(64), 8))
    distance = np.linalg.norm(places - places[focus], axis=1)
    reached = np.argsort(distance + rng.uniform(0, 0.5, 64))[: rng.integers(7, 22)]
    source = rng.uniform(1.5, 4) * discharge(rng, kind, len(t) + 400)
    pace, recruitment = rng.uniform(2, 8), rng.uniform(0, 3) / distance[reached].max()
    for contact in reached:
        gain = rng.uniform(0.4, 0.9) if largest else rng.uniform(0.8, 2.5)
        ramp = np.clip(2 * (t - recruitment * distance[contact]), 0, 1)
        late = np.roll(source, round(pace * distance[contact]))[400:]
        x[contact] += (1 if contact == focus else gain) * ramp * late
    return x, focus
