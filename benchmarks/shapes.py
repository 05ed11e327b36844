"""Recordings and results of any shape."""

import shutil
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import mne
import numpy as np
import pandas as pd
from scipy import signal

import mne_kgti as kg
from mne_kgti import decoding
from mne_kgti.cli import main as command
from mne_kgti.estimators.access import graph_of
from mne_kgti.estimators.containers import stack_times, to_connectivity

SUBJECTS = 6  # in a cohort of files; a group of results has as many


class Shape(NamedTuple):
    """The size of a recording, its type of channel, and what holds its segments."""

    channels: int
    seconds: float
    sfreq: int
    segments: int
    kind: str = "seeg"
    container: str = "Raw"

    @property
    def values(self):
        return self.channels * self.seconds * self.sfreq

    @property
    def graphs(self):
        """One for each segment, up to 10⁸ values in the ten matrices of each."""
        return max(2, min(self.segments, 10**7 // self.channels**2))

    def __str__(self):
        return "{} x {:g} s x {} Hz in {}, {} {}".format(*self)


def draw_shape(rng, most):
    """Draw each size on a log scale, keeping a quarter of a second for a segment."""
    while True:
        n, seconds, sfreq, segments = np.exp(
            rng.uniform(np.log([4, 1, 100, 0.1]), np.log([306, 3600, 5000, 10_000]))
        )
        shape = Shape(
            *(round(n), round(float(seconds), 1), round(sfreq)),
            max(1, round(segments)),
            str(rng.choice(["seeg", "eeg", "mag"])),
            str(rng.choice(["Raw", "Epochs"])),
        )
        if shape.values <= most and seconds >= shape.segments / 4:
            return shape


def _work(shape):
    """Return a rough size of the work, by which shapes are put in order."""
    products = shape.channels**2 * (100 + 2 * shape.seconds + shape.segments)
    return shape.values + products + 1e3 * (shape.segments + shape.seconds)


def usual_shapes(rng, count, most):
    """Draw some shapes, and give the lightest first."""
    return sorted((draw_shape(rng, most) for _ in range(count)), key=_work)


def far_shapes(rng, most):
    """Draw in turn from those with the most values, segments and channels."""
    pool = usual_shapes(rng, 5000, most)
    ends = (
        [shape for shape in pool if shape.values > 0.9 * most],
        [shape for shape in pool if shape.segments > 5000],
        [shape for shape in pool if shape.channels > 250],
    )
    # Light ones of each end, which most calls can afford, and then middling ones.
    far = [end[int(at * len(end))] for at in (0, 0.2, 0.5) for end in ends if end]
    # Without a step on the way, a call with a large fixed cost would have no fit of
    # what a sample costs.
    return [shape for shape in pool if shape.values > 0.15 * most][:1] + far


def result_shapes(rng, count):
    """Draw the nodes and the graphs of results, one from each part of their ranges."""
    shares = (np.arange(count) + rng.uniform(size=(2, count))) / count
    nodes, graphs = 4 * (306 / 4) ** shares[0], 10_000 ** rng.permutation(shares[1])
    pairs = zip(nodes, graphs, strict=True)
    return [Shape(round(n), 10, 128, round(graphs)) for n, graphs in pairs]


def linked_noise(n, size, sfreq, rng):
    """Return red noise in which every fourth channel drives the next, 20 ms later."""
    x, pole = np.empty((n, size)), np.exp(-2 * np.pi * 20 / sfreq)
    gain = 2e-5 * np.sqrt(1 - pole**2)  # 20 µV at any rate
    for row in x:
        row[:] = signal.lfilter([gain], [1, -pole], rng.standard_normal(size))
    for source, target in zip(x[::4], x[1::4], strict=False):
        target += 0.5 * np.roll(source, max(1, sfreq // 50))
    return x


class Case:
    """What the calls need of one shape. Each part is made when first asked for."""

    def __init__(self, shape, folder, seed=0):
        self.shape, self.folder = shape, Path(folder)
        self.rng, self.size = np.random.default_rng(seed), int(np.prod(shape[1:3]))

    def make(self, results):
        """Make what most calls share, so that the first does not pay for it."""
        return self.con if results else self.inst

    def _info(self, kind):
        n = self.shape.channels
        info = mne.create_info([f"C{i}" for i in range(n)], self.shape.sfreq, kind)
        height, turn = np.linspace(0.98, 0, n), 2.4 * np.arange(n)  # an even spiral
        radius = np.sqrt(1 - height**2)
        points = np.c_[radius * np.cos(turn), radius * np.sin(turn), height]
        for channel, point in zip(info["chs"], points, strict=True):
            channel["loc"][:] = np.r_[0.095 * point, np.zeros(9)]
        info["dev_head_t"] = mne.transforms.Transform("meg", "head")
        return info

    def _raw(self, x, info):
        """Put gaps between the segments, and a task in each half."""
        _, seconds, sfreq, segments = self.shape[:4]
        gaps = np.arange(1, segments) * seconds / segments
        marks = mne.Annotations(gaps, 2 / sfreq, "BAD_gap")
        marks.append([0, seconds / 2], seconds / 2 - 2 / sfreq, ["ictal", "rest"])
        return mne.io.RawArray(x, info).set_annotations(marks)

    def _epochs(self, x, info):
        count = self.shape.segments
        size = x.shape[1] // count
        data = x[:, : count * size].reshape(len(x), count, size).swapaxes(0, 1)
        index = np.arange(count)
        events = np.c_[index * size, 0 * index, 1 + index % 2]
        names = dict(list(dict(ictal=1, rest=2).items())[:count])
        return mne.EpochsArray(data.copy(), info, events, event_id=names)

    def _held(self, x, info):
        return (self._raw if self.shape.container == "Raw" else self._epochs)(x, info)

    @cached_property
    def info(self):
        return self._info(self.shape.kind)

    @cached_property
    def x(self):
        x = linked_noise(self.shape.channels, self.size, self.shape.sfreq, self.rng)
        for row, neighbour in zip(x[:0:-1], x[-2::-1], strict=True):
            row += 0.2 * neighbour
        x *= 1e-9 if self.shape.kind == "mag" else 1  # as many fT as µV
        return x

    @cached_property
    def raw(self):
        return self._raw(self.x, self.info)

    @cached_property
    def epochs(self):
        return self._epochs(self.x, self.info)

    @property
    def inst(self):
        return self.raw if self.shape.container == "Raw" else self.epochs

    def unclean(self):
        """Return a Raw with mains, and with a response and a pop for each segment."""
        sfreq, segments = self.shape[2:4]
        onsets = np.sort(self.rng.integers(self.size, size=segments))
        train = np.bincount(onsets, minlength=self.size)
        response = signal.oaconvolve(train, np.hanning(sfreq // 5))[: self.size]
        hum = np.sin(2 * np.pi * 50 * np.arange(self.size) / sfreq)
        gains = self.x[0].std() * self.rng.standard_normal((len(self.x), 2))
        x = gains @ [response, hum] + self.x
        x[0, self.rng.integers(self.size, size=segments)] += 300 * gains[0, 0]
        names = self.rng.choice(["tone", "press"], segments)
        marks = mne.Annotations(onsets / sfreq, 0, names)
        return mne.io.RawArray(x, self.info).set_annotations(marks)

    def head(self):
        """Return the EEG of eight sources in a sphere, and a forward model."""
        info, sphere = self._info("eeg"), mne.make_sphere_model((0, 0, 0.001), 0.095)
        space = mne.setup_volume_source_space(pos=15.0, sphere=sphere)
        forward = mne.make_forward_solution(info, None, space, sphere)
        gain = self.rng.choice(forward["sol"]["data"], 8, replace=False, axis=1)
        x = gain / gain.std() @ linked_noise(8, self.size, self.shape.sfreq, self.rng)
        x += 1e-5 * self.rng.standard_normal(x.shape, np.float32)
        return self._held(x, info), forward

    def save(self, inst, name):
        ending = "_raw.fif" if isinstance(inst, mne.io.BaseRaw) else "-epo.fif"
        inst.save(file := self.folder / f"{name}{ending}", overwrite=True)
        return str(file)

    @cached_property
    def file(self):
        return self.save(self.inst, "one")

    @cached_property
    def study(self):
        """A BIDS folder of several subjects, each with a recording of this shape."""
        root, labels = self.folder / "bids", [f"sub-{i}" for i in range(SUBJECTS)]
        for i, label in enumerate(labels):
            (root / label / "eeg").mkdir(parents=True)
            raw = self._raw(np.roll(self.x, i, axis=0), self.info)
            raw.save(root / label / "eeg" / f"{label}_task-rest_eeg.fif")
        people = dict(participant_id=labels, group=["a", "b"] * (SUBJECTS // 2))
        pd.DataFrame(people).to_csv(root / "participants.tsv", sep="\t", index=False)
        (root / "dataset_description.json").write_text('{"Name": "Shapes"}')
        return root

    def command(self, *arguments):
        shutil.rmtree(out := self.folder / "out", ignore_errors=True)
        return partial(command, [*map(str, arguments), "--out", str(out)])

    @cached_property
    def clip(self):
        """Ten seconds of as many channels, for calls that take only results."""
        return Case(Shape(self.shape.channels, 10, 128, 1), self.folder).raw

    @cached_property
    def model(self):
        return kg.KernelGraph(unmix=True).fit(self.clip)

    @cached_property
    def online(self):
        return kg.OnlineKernelGraph(history=128).fit(self.clip)

    @cached_property
    def con(self):
        return self.model.get_connectivity()

    def _varied(self):
        graph = graph_of(self.model)
        noise = self.rng.lognormal(0, 0.3, graph.matrices["strength"].shape)
        varied = {key: graph.matrices[key] * noise for key in ("strength", "asymmetry")}
        return replace(graph, matrices=graph.matrices | varied)

    def group(self):
        return [to_connectivity(self._varied(), "edges") for _ in range(SUBJECTS)]

    def pairs(self):
        return [dict(a=a, b=b) for a, b in zip(self.group(), self.group(), strict=True)]

    def _course(self, count):
        con = stack_times([self._varied() for _ in range(count)], "edges", range(count))
        con.attrs["window"] = 1.0
        return con

    @cached_property
    def course(self):
        return self._course(self.shape.graphs)

    def courses(self):
        return [self._course(2 + self.shape.graphs // 100) for _ in range(SUBJECTS)]

    @cached_property
    def comparison(self):
        return kg.stats.compare_groups(self.group(), self.group(), rng=0)

    def features(self):
        decoding._KEPT.clear()  # or a second call would find the fits of the first
        return kg.GraphFeatures().fit_transform
