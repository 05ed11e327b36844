"""What the cleaning removes, and what it leaves: the figures of docs/cleaning.md.

Usage: python benchmarks/accuracy_cleaning.py [draws] [seed] [table ...]
"""

import json
from functools import cache
from itertools import product

import faults
import mne
import numpy as np
from cases import as_raw, data_dir, run_tables
from recordings import network, pink, standard
from scipy import signal

import mne_kgti as kg
from mne_kgti.core.prepare.timing import SUPPORT, Timing, estimate_timing, undo_timing

RATE = 250.0


def fit(inst, **options):
    """Return the strengths of the edges, and the steps of the cleaning by kind."""
    con = kg.kernel_connectivity(inst, n_jobs=1, **options)
    steps = json.loads(con.attrs["diagnostics"])["steps"]
    return con.get_data("dense"), {step["step"]: step for step in steps}


def count(inst, **options):
    return np.count_nonzero(fit(inst, **options)[0])


def row(label, *values):
    cells = (f"{v:8.2f}" if isinstance(v, float) else f"{v:>8}" for v in values)
    print(f"{label:44}", *cells, flush=True)


@cache
def lead_field():
    """From 600 dipoles in a sphere to 64 electrodes."""
    dipoles = as_raw(np.random.default_rng(0).normal(size=(600, 10)), RATE), None
    head = kg.simulation.sphere_model(dipoles, return_sources=True, rng=0)[2]
    free = head.forward["sol"]["data"].reshape(64, -1, 3)
    return np.einsum("csk,sk->cs", free, head.orientations)


def scalp(n, rng, seconds=60):
    """Return n electrodes over 300 independent dipoles, with noise of up to 0.1 SD."""
    gains = lead_field()[:: 64 // n][:n, rng.choice(600, 300, replace=False)]
    x = gains @ pink(300, int(seconds * RATE), RATE, rng, rhythm=rng.random() < 0.5)
    return x / x.std() + 10 ** rng.uniform(-2, -1) * rng.standard_normal(x.shape)


def linked(n, rng, lags, kind="random", size=0.5, seconds=60, sfreq=RATE):
    """Return sources with linear links of some of ``lags`` samples, and the graph."""
    x, truth = pink(n, int(seconds * sfreq), sfreq, rng), np.zeros((n, n), bool)
    links = network(kind, n, rng)
    if kind == "chains":  # along the contacts, as mixing runs
        links = np.transpose([np.arange(n - 1), np.arange(1, n)])
    for source, target in links:
        x[target] = standard(x[target] + size * np.roll(x[source], rng.choice(lags)))
        truth[source, target] = True
    return x, truth


def neighbours(x, rng, amount):
    near = np.eye(len(x), k=1) + np.eye(len(x), k=-1)
    return x + (amount * rng.uniform(0.3, 1, near.shape) * near) @ x


def instruments(draws, rng):
    # The first and last columns come from a quarter of the draws.
    row("False edges a draw", "kept", "cleaned", "re-ref.")
    for n in (19, 64):
        found = {name: ([], [], []) for name in faults.INSTRUMENTS}
        for draw in range(draws):
            whole = scalp(n, rng, 120)
            for name, (kept, cleaned, referenced) in found.items():
                x = whole if name == "high-pass" else whole[:, : whole.shape[1] // 2]
                x = faults.INSTRUMENTS[name](x, RATE, rng)
                raw = as_raw(x + 1e-3 * rng.standard_normal(x.shape), RATE, "eeg")
                cleaned.append(count(raw))
                if draw % 4 == 0:
                    kept.append(count(raw, keep="timing"))
                    referenced.append(count(raw.set_eeg_reference()))
        for name, columns in found.items():
            row(f"{n} electrodes, {name}", *map(np.mean, columns))


def short_links(draws, rng):
    row("Perfect timing, links of 1-3 samples", "retimed", "moved", "added")
    mixtures = {
        "unmixed": lambda x: x,
        "neighbours": lambda x: neighbours(x, rng, 0.4),
        "common reference": lambda x: x - 0.7 * pink(1, x.shape[1], RATE, rng),
        "dense mixing": lambda x: x + 0.3 * rng.standard_normal((len(x),) * 2) @ x,
    }
    for name, mix in mixtures.items():
        moved, added = [], 0
        for draw in range(draws):
            kind = ("chains", "hubs", "random")[draw % 3]
            n, size = rng.integers(8, 33), rng.uniform(0.25, 1)
            lags, sfreq = range(1, rng.integers(2, 5)), rng.choice([128, 250, 1000])
            x, truth = linked(n, rng, lags, kind, size, sfreq=sfreq)
            raw = as_raw(mix(x) + 0.02 * rng.standard_normal(x.shape), sfreq)
            edges, steps = fit(raw)
            if "timing" in steps:
                moved.append(np.abs(steps["timing"]["delays"]).max())
                before = fit(raw, keep="timing")[0]
                added += np.sum(edges[~truth] > 0) - np.sum(before[~truth] > 0)
        row(name, len(moved), max(moved, default=0.0), added)


def scanned_edf(draws, rng):
    file = data_dir() / "eegbci" / "test_edf_overlapping_annotations.edf"
    raw = mne.io.read_raw(file, preload=True)
    row("The bundled EDF: share that runs down the list", "edges", "of those", "of all")
    inputs = {"": raw, ", re-referenced first": raw.copy().set_eeg_reference()}
    for (label, inst), keep in product(inputs.items(), ("timing", None)):
        both = [fit(inst, keep=keep, measure=m)[0] for m in ("edges", "strength")]
        down = [np.tril(own).sum() / own.sum() for own in both]
        row(f"keep={keep}{label}", np.count_nonzero(both[0]), *down)


def msu(draws, rng):
    row("MSU, healthy against patients: p", "T5 -> T3", "any edge", "density")
    files = [sorted(data_dir().glob(f"msu/{name}/*.eea")) for name in ("norm", "sch")]
    groups = [[kg.datasets.read_eea(file) for file in own] for own in files]
    # One amplifier recorded them all, so one correction is fair to both groups.
    whole = np.array([[0, groups[0][0].n_times]])
    found = [estimate_timing(raw.get_data(), whole) for own in groups for raw in own]
    sure = [own.weights for own in found if own and own.support > SUPPORT]
    common = Timing(np.mean(sure, axis=0), SUPPORT)

    def alike(raw):
        return mne.io.RawArray(undo_timing(raw.get_data(), whole, common), raw.info)

    for label, change, keep in (
        ("not corrected", lambda raw: raw, "timing"),
        ("corrected", lambda raw: raw, None),
        ("one correction for all", alike, "timing"),
    ):
        cons = [
            [kg.kernel_connectivity(change(raw), keep=keep) for raw in own]
            for own in groups
        ]
        test, names = kg.stats.compare_groups(*cons, rng=0), cons[0][0].names
        edge = test.edge_pvalue[names.index("T5"), names.index("T3")]
        density = test.table["pvalue"]["density"]
        row(label, *(f"{p:.3f}" for p in (edge, np.nanmin(test.edge_pvalue), density)))


def events(draws, rng):
    row("False edges a draw", "kept", "cleaned")
    cue = dict(tmin=0, tmax=0.99, baseline=None)

    def task(container, sfreq, jitter=0.0):
        x, marks = faults.presses(pink(12, 60 * sfreq, sfreq, rng), sfreq, rng, jitter)
        raw = as_raw(x, sfreq).set_annotations(marks)
        if container == "Raw":
            return raw
        if container == "Epochs":
            return mne.Epochs(
                raw, mne.events_from_annotations(raw, dict(cue=1))[0], **cue
            )
        return mne.Epochs(raw, event_id="cue", **cue)  # which drops the other marks

    def heart(sfreq):
        x, lead = faults.heartbeat(pink(12, 60 * sfreq, sfreq, rng), sfreq, rng)
        return as_raw(np.vstack([x, lead]), sfreq, ["seeg"] * 12 + ["ecg"])

    cases = {
        "presses, Raw": lambda sfreq: task("Raw", sfreq),
        "presses, cue-locked Epochs": lambda sfreq: task("Epochs", sfreq),
        "presses, varying by 20 ms, Raw": lambda sfreq: task("Raw", sfreq, 0.02),
        "presses, Epochs without their marks": lambda sfreq: task("unmarked", sfreq),
        "heartbeat": heart,
    }
    for name, make in cases.items():
        insts = (make(rng.choice([128, 250, 500])) for _ in range(draws))
        found = [[count(inst, keep=["evoked", "heart"]), count(inst)] for inst in insts]
        row(name, *np.mean(found, axis=0))


def travelling(draws, rng):
    row("A response that travels from channel 0", "from 0", "others")
    found = {"evoked": [], None: []}
    for _ in range(draws):
        x, train = pink(8, 15000, RATE, rng), np.zeros(15000)
        train[100::250] = 1
        wave = 3 * signal.lfilter(np.diff(signal.windows.gaussian(26, 3)) * 5, 1, train)
        for channel, lag in enumerate([0, *rng.integers(3, 10, 3)]):
            x[channel] += np.roll(wave, lag) * (1 if channel else 2)
        epochs = mne.make_fixed_length_epochs(as_raw(x, RATE), 1.0)
        for keep, own in found.items():
            edges = fit(epochs, keep=keep)[0] > 0
            own.append([edges[0, 1:4].sum(), edges.sum() - edges[0, 1:4].sum()])
    for keep, own in found.items():
        row(f"keep={keep}, of 3", *np.mean(own, axis=0))


def rest(draws, rng):
    row("Links of Raw that epochs keep", "Raw", "kept", "evoked")
    for seconds in (1, 2, 5):
        found = []
        for _ in range(draws):
            x, truth = linked(16, rng, range(2, 6), size=0.25, sfreq=128.0)
            raw = as_raw(neighbours(x, rng, 0.4), 128.0, "eeg")
            whole = fit(raw)[0][truth] > 0
            cut, steps = fit(mne.make_fixed_length_epochs(raw, seconds))
            found.append([whole.sum(), np.sum(cut[truth] > 0), "evoked" in steps])
        whole, cut, evoked = np.sum(found, axis=0)
        row(f"{seconds} s", whole, cut / whole, evoked)


def seizures(draws, rng):
    row("A seizure after baseline", "rows", "edges", "fewest", "same")
    clips = kg.datasets.load_kramer()
    before, during = clips["preictal"].get_data(), clips["ictal"].get_data()
    for n_clips in (3, 30, 90):
        found = []
        for k in (2, 3, 4, 6):  # the seizures that were not processed
            parts = [*(before[[2, 3, 4, 6][i % 4]] for i in range(n_clips)), during[k]]
            raw = mne.concatenate_raws(
                [mne.io.RawArray(x.copy(), clips.info) for x in parts]
            )
            raw.annotations.append(10 * n_clips, 10, "seizure")
            cons = (
                kg.kernel_connectivity(raw, tmin=10 * n_clips),
                kg.kernel_connectivity_conditions(raw)["seizure"],
            )
            rows = [json.loads(con.attrs["diagnostics"])["n_rows"] for con in cons]
            alone, after = (con.get_data() > 0 for con in cons)
            both = np.sum(alone & after)
            found.append([rows[1] / rows[0], alone.sum(), after.sum(), both])
        rows, alone, after, both = np.transpose(found)
        shares = after.sum() / alone.sum(), min(after / alone), both.sum() / alone.sum()
        row(f"{10 * n_clips} s", rows.min(), *shares)


def strays(draws, rng):
    row("One more channel among 16 of EEG", "recall", "without", "its edges")
    for kind in ("pulse", "slow", "named", "noise", "loud noise"):
        found = []
        for _ in range(draws):
            x, truth = linked(16, rng, range(2, 10), size=0.3)
            x = neighbours(x, rng, 0.4)
            name, extra = faults.stray(kind, x.shape[1], RATE, rng)
            raw = as_raw(np.vstack([x, extra]), RATE, "eeg").rename_channels(
                {"16": name}
            )
            edges, alone = fit(raw)[0] > 0, fit(as_raw(x, RATE, "eeg"))[0] > 0
            own = edges[16].sum() + edges[:, 16].sum()
            found.append([edges[:16, :16][truth].mean(), alone[truth].mean(), own])
        row(kind, *np.mean(found, axis=0))


if __name__ == "__main__":
    tables = instruments, short_links, scanned_edf, events, travelling, rest, seizures
    run_tables([*tables, strays, msu], 20)
