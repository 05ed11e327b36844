"""Recordings with a known graph, of which every ingredient is drawn on its own.

No case can be tuned to: ``draw(seed)`` picks a background, a network, a way of
recording and the faults of a measurement, each without regard to the others.
"""

from fractions import Fraction
from typing import Any, NamedTuple

import faults
import mne
import numpy as np
from cases import RATES, clips, cut
from scipy import fft, signal

from mne_kgti.simulation.links import FUNCTIONS, SHAPES

CHOICES = {
    "background": ["EEG", "ECoG", "1/f"],
    "network": ["random", "chains", "hubs", "feedback"],
    "shape": ["linear", "any"],
    "sfreq": [128, 200, 250, 256, 500, 512, 1000, 2000],
    "container": ["Raw", "Epochs", "array"],
    "type": ["seeg", "ecog", "eeg", "mag", "grad"],
    "rounded": [False, True],
    "reference": [False, False, True],
    "filtered": [False, False, True],
}
# These come from a random stream of their own. An array gets none, since it carries no
# events, channel types or amplifier; only EEG gets a stray channel.
FAULTS = {
    "instrument": ["matched", "matched", *faults.INSTRUMENTS],
    "presses": [False, False, False, True],
    "heart": [False, False, False, True],
    "stray": ["none", "none", "pulse", "slow", "named", "loud noise"],
}
NO_FAULTS = {name: values[0] for name, values in FAULTS.items()}
# Each is (low, high, whether it is drawn on a log scale).
RANGES = {
    "nodes": (8, 64, True),
    "seconds": (30, 600, True),
    "size": (0.25, 1.0, True),
    "noise": (0.0, 0.2, False),
    "neighbours": (-0.1, 0.4, False),  # a fifth are below zero, and so are not mixed
}


class Drawn(NamedTuple):
    """A recording, its [source, target] graph, and what it was made of."""

    inst: Any
    options: dict
    truth: np.ndarray
    ingredients: dict


def standard(x):
    return (x - x.mean(-1, keepdims=True)) / x.std(-1, keepdims=True)


def pink(n, n_times, sfreq, rng, rhythm=True):
    """Return 1/f noise, with a rhythm of its own in each channel."""
    freqs = fft.rfftfreq(n_times, 1 / sfreq)
    gain = np.ones((n, 1)) / (1 + freqs / 2)
    if rhythm:
        gain **= rng.uniform(0.6, 1.1, (n, 1))
        peak = np.exp(-0.5 * ((freqs - rng.uniform(6, 25, (n, 1))) / 1.5) ** 2)
        gain *= 1 + rng.uniform(0, 4, (n, 1)) * peak
    return standard(fft.irfft(fft.rfft(rng.normal(size=(n, n_times))) * gain, n_times))


def real(kind, n, n_times, sfreq, rng):
    """Return channels that are each spliced from different people or seizures."""
    pool, rate = clips(kind), RATES[kind]
    size, overlap = pool[0].shape[1], int(rate / 2)
    needed = int(n_times * rate / sfreq) + 2
    fade = np.sin(np.pi / 2 * np.linspace(0, 1, overlap))
    taper = np.r_[fade, np.ones(size - 2 * overlap), fade[::-1]]
    x = np.zeros((n, needed + 3 * size))
    for row in x:
        for start in range(rng.integers(size - overlap), needed + size, size - overlap):
            clip = pool[rng.integers(len(pool))]
            row[start : start + size] += taper * standard(rng.choice(clip))
    ratio = Fraction(sfreq / rate).limit_denominator(1000)
    x = signal.resample_poly(x[:, size:], ratio.numerator, ratio.denominator, axis=1)
    return standard(x[:, :n_times])


def background(kind, n, n_times, sfreq, rng):
    if kind == "1/f":
        return pink(n, n_times, sfreq, rng)
    kind = "eeg" if kind == "EEG" else rng.choice(["preictal", "ictal"])
    return real(kind, n, n_times, sfreq, rng)


def network(kind, n, rng):
    """Return (source, target) links, in an order in which sources come first."""
    if kind == "chains":
        length = rng.integers(3, 9)
        links = [(i, i + 1) for i in range(n - 1) if (i + 1) % length]
    elif kind == "hubs":
        size = rng.integers(4, 17)
        links = [(i - i % size, i) for i in range(n) if i % size]
    elif kind == "feedback":
        links = [(i, i ^ 1) for i in range(n - n % 2) if i % 2 == 0 or i % 4 == 1]
    else:
        pairs = np.transpose(np.triu_indices(n, 1))
        links = sorted(map(tuple, rng.choice(pairs, n, replace=False)))
    return rng.permutation(n)[np.array(links)]


def plant(x, links, sizes, shapes, lags):
    """Add each link's function of its source, which passes on what it received."""
    pairs = set(map(tuple, links))
    looped = [(t, s) in pairs for s, t in links]
    x, added = x.copy(), np.zeros((len(links), x.shape[1]), np.float32)
    for sweep in range(20):
        for i, (s, t) in enumerate(links):
            if sweep == 0 or looped[i]:
                # Links saturate at 5 SD, so that neither chains nor loops run away.
                heard = FUNCTIONS[shapes[i]](standard(x[s]).clip(-5, 5))
                gain = min(sizes[i], 0.5) if looped[i] else sizes[i]
                x[t] -= added[i]
                added[i, lags[i] :] = gain * standard(heard)[: -lags[i]]
                x[t] += added[i]
    return standard(x)


def draw_ingredients(rng):
    drawn = {
        name: values[rng.integers(len(values))] for name, values in CHOICES.items()
    }
    for name, (low, high, log) in RANGES.items():
        share = rng.random()
        value = low * (high / low) ** share if log else low + (high - low) * share
        drawn[name] = max(value, 0.0)
    return drawn | dict(nodes=round(drawn["nodes"]), seconds=round(drawn["seconds"]))


def draw_faults(made, rng):
    drawn = {name: values[rng.integers(len(values))] for name, values in FAULTS.items()}
    if made["container"] == "array":
        return NO_FAULTS
    return drawn if made["type"] == "eeg" else drawn | dict(stray="none")


def mix(x, reference, made, rng):
    """Mix the sources into channels."""
    n = len(x)
    neighbours = np.eye(n, k=1) + np.eye(n, k=-1)
    x = (np.eye(n) + made["neighbours"] * rng.uniform(0.3, 1, (n, n)) * neighbours) @ x
    if made["reference"]:
        x -= rng.uniform(0.3, 1) * reference
    return x


def add_faults(x, made, rng):
    """Return the channels with their faults, any annotations, and any more channels."""
    sfreq, marks, more = made["sfreq"], None, []
    if made["presses"]:
        x, marks = faults.presses(x, sfreq, rng)
    if made["heart"]:
        x, lead = faults.heartbeat(x, sfreq, rng)
        more.append(("ECG", lead, "ecg"))
    if made["stray"] != "none":
        more.append((*faults.stray(made["stray"], x.shape[1], sfreq, rng), "eeg"))
    return faults.INSTRUMENTS[made["instrument"]](x, sfreq, rng), marks, more


def measure(x, made, rng):
    """Add the noise of an amplifier, its rounding, and the user's filter."""
    x += made["noise"] * rng.standard_normal(x.shape, np.float32)
    if made["rounded"]:
        x = np.round(20 * x) / 20
    if made["filtered"]:
        x = mne.filter.filter_data(x, made["sfreq"], 0.5, 45, verbose="error")
    return x


def wrap(x, marks, more, made, rng):
    """Return the samples as a user would pass them, and the options that go along."""
    sfreq = made["sfreq"]
    if made["container"] == "array":
        return x, dict(sfreq=sfreq)
    names = [*map(str, range(len(x))), *(name for name, _, _ in more)]
    types = [made["type"]] * len(x) + [kind for *_, kind in more]
    info = mne.create_info(names, sfreq, types)
    x = np.vstack([x, *(row for _, row, _ in more)])
    x *= dict(mag=1e-13, grad=2e-12).get(made["type"], 1e-5)
    if made["container"] == "Raw":
        inst = mne.io.RawArray(x, info, verbose="error")
    else:
        epochs = cut(x, size := int(rng.choice([1, 2, 5]) * sfreq))
        events = np.arange(len(epochs))[:, None] * [size, 0, 0] + [0, 0, 1]
        inst = mne.EpochsArray(epochs, info, events, verbose="error")
    return inst.set_annotations(marks, verbose="error"), {}


def draw(seed, **fixed):
    """Return the recording of a seed. ``fixed`` overrides some of its ingredients."""
    rng = np.random.default_rng([2020, seed])
    made, other = draw_ingredients(rng) | fixed, np.random.default_rng([2021, seed])
    made |= draw_faults(made, other) | fixed
    n, sfreq = made["nodes"], made["sfreq"]
    x = background(made["background"], n + 1, made["seconds"] * sfreq, sfreq, rng)
    links = network(made["network"], n, rng)
    count = len(links)
    sizes = np.clip(made["size"] * rng.uniform(0.75, 1.33, count), 0.25, 1.0)
    shapes = rng.choice(SHAPES if made["shape"] == "any" else ["linear"], count)
    lags = np.rint(rng.uniform(0.008, 0.045, count) * sfreq).astype(int)
    x = mix(plant(x[:n], links, sizes, shapes, lags), x[n], made, rng)
    x, marks, more = add_faults(x, made, other)
    x = measure(x, made, rng)
    truth = np.zeros((n + (made["stray"] != "none"),) * 2, bool)
    truth[tuple(links.T)] = True
    return Drawn(*wrap(x, marks, more, made, rng), truth, made)
