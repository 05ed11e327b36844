"""Error rates and power of the tests in kg.stats, on real signals.

Each recording is fitted once and reused across the random splits.

    MNE_KGTI_DATA=... python benchmarks/accuracy_groups.py [null power findings ...]
"""

import argparse

import cases
import mne
import numpy as np

import mne_kgti as kg

SFREQ = 128.0


def changed(raw, x):
    return mne.io.RawArray(x, raw.info)


def with_noise(raw, rng, size=0.3):
    x = raw.get_data()
    return changed(raw, x + size * x.std(1, keepdims=True) * rng.normal(size=x.shape))


def with_blinks(raw, rng):
    x = raw.get_data()
    return changed(raw, x.std() * cases.blinks(x / x.std(), SFREQ, rng))


def with_alpha(raw, rng):
    """Double the power at 8-13 Hz, which is how far the MSU groups differ."""
    x = raw.get_data()
    return changed(raw, x + (2**0.5 - 1) * cases.band_passed(x, SFREQ, 8, 13))


def shortened(raw, rng):
    start = rng.uniform(0, 40)
    return raw.copy().crop(start, start + 20, include_tmax=False)


CHANGES = {
    "a third of the data": shortened,
    "0.3 SD of sensor noise": with_noise,
    "blinks": with_blinks,
    "twice the alpha power": with_alpha,
}


def subjects(kind, rng):
    """39 recordings: the MSU controls, or channels of different people."""
    if kind == "MSU controls":
        return kg.datasets.load_msu()["healthy"]
    if kind == "MSU as sEEG":
        raws = kg.datasets.load_msu()["healthy"]
        return [
            raw.set_channel_types(dict.fromkeys(raw.ch_names, "seeg")) for raw in raws
        ]
    signals = [cases.independent("eeg", rng, 16) for _ in range(39)]
    if kind == "independent sEEG":
        return [cases.as_raw(x, SFREQ) for x in signals]
    # One head for everyone, so that what mixing fakes is the same in all.
    head = cases.mixed(np.eye(16), rng)
    return [cases.as_raw(head @ x, SFREQ, kind.split()[1]) for x in signals]


def split(first, second, n_a, n_b, rng):
    order = rng.permutation(len(first))
    return [first[i] for i in order[:n_a]], [second[i] for i in order[-n_b:]]


def rejections(test):
    component = min((c.pvalue for c in test.components), default=1)
    least = test.edge_pvalue.min(), component, test.nodes.pvalue.min()
    return np.less_equal([*least, test.table.pvalue.min()], 0.05)


def show(label, *values):
    print(f"{label:<48}" + "".join(f"{v!s:>12}" for v in values), flush=True)


def null(rng, options):
    show("Rejections in 100 splits", "edges", "components", "nodes", "table")
    for kind in ("MSU controls", "mixed seeg"):
        raws = subjects(kind, rng)
        plain = [kg.kernel_connectivity(raw) for raw in raws]
        for name, change in {"no change": None, **CHANGES}.items():
            other = plain
            if change:
                other = [kg.kernel_connectivity(change(raw, rng)) for raw in raws]
            tests = (
                kg.stats.compare_groups(*split(plain, other, 20, 19, rng), **options)
                for _ in range(100)
            )
            show(f"{kind}, {name}", *sum(map(rejections, tests)))


def noisier(raws, others, rng, size):
    """Fit the even seconds of each recording, and the odd of another with noise."""
    results = []
    for raw, other in zip(raws, others, strict=True):
        clean, noisy = (
            cases.cut(own.get_data(), 256)
            for own in (raw, with_noise(other, rng, size))
        )
        clean[..., 128:] = noisy[..., 128:]
        epochs = mne.EpochsArray(clean, raw.info, tmin=-1)
        halves = epochs.copy().crop(tmin=0), epochs.copy().crop(None, 0, False)
        windows = kg.kernel_connectivity_windows(epochs, window=1, step=1)
        results.append((*map(kg.kernel_connectivity, halves), windows))
    return results


def within_tests(results, rng, options):
    """Yield the paired test and the test against the baseline, for 100 cohorts."""
    for _ in range(100):
        a, b, windows = zip(
            *(results[i] for i in rng.permutation(39)[:20]), strict=True
        )
        yield (
            kg.stats.compare_groups(a, b, paired=True, **options),
            kg.stats.compare_baseline(windows, **options),
        )


def within(rng, options):
    """Compare subjects with themselves, where their sensor noise differs."""
    raws = subjects("MSU controls", rng)
    show("Rejections in 100 cohorts of 20", "edges", "components", "nodes", "table")
    for size in (0, 0.1, 0.3):
        tests = within_tests(noisier(raws, raws, rng, size), rng, options)
        counts = np.sum([list(map(rejections, pair)) for pair in tests], axis=0)
        show(f"{size} SD of noise, paired", *counts[0])
        show(f"{size} SD of noise, against the baseline", *counts[1])
    show("Links found, of 300", "paired", "baseline")
    links = rng.permutation(16)[:6].reshape(3, 2)
    how = dict(shape="linear", delay=rng.integers(1, 6, 3) / SFREQ)
    linked = [kg.simulation.plant_links(raw, links.tolist(), **how)[0] for raw in raws]
    for label, first, second, size in (
        ("No noise", raws, linked, 0),
        ("0.3 SD of noise on the side with the links", raws, linked, 0.3),
        ("0.3 SD of noise on the other side", linked, raws, 0.3),
    ):
        tests = within_tests(noisier(first, second, rng, size), rng, options)
        hits = [
            [np.sum(t.edge_pvalue[*links.T] <= 0.05) for t in pair] for pair in tests
        ]
        show(label, *np.sum(hits, axis=0))


def power(rng, options):
    show("100 cohorts, 3 links in 12 of 24", "all found", "links", "false", "reverse")
    for kind in ("MSU controls", "MSU as sEEG", "independent sEEG"):
        raws = subjects(kind, rng)
        plain = [kg.kernel_connectivity(raw) for raw in raws]
        for shapes in (["tanh", "square", "abs"], ["linear"]):
            counts = np.zeros(4, int)
            for _ in range(5):
                links = rng.permutation(16)[:6].reshape(3, 2).tolist()
                how = dict(shape=shapes, delay=rng.integers(1, 6, 3) / SFREQ)
                planted = [kg.simulation.plant_links(r, links, **how) for r in raws]
                truth = planted[0][1]
                other = [kg.kernel_connectivity(raw) for raw, _ in planted]
                for _ in range(20):
                    groups = split(other, plain, 12, 12, rng)
                    hit = (
                        kg.stats.compare_groups(*groups, **options).edge_pvalue <= 0.05
                    )
                    true, false = hit[truth], hit[~truth]
                    counts += true.all(), true.sum(), false.any(), hit[truth.T].any()
            show(f"{kind}, {'/'.join(shapes)}", *counts)


def beside(rng, options):
    """Plant a strong and a weak difference that share their source or their target."""
    show("100 cohorts, 1 and 0.25 SD in 12 of 24", "strong", "weak", "other edge")
    for kind in ("independent sEEG", "MSU controls"):
        raws = subjects(kind, rng)
        plain = [kg.kernel_connectivity(raw) for raw in raws]
        for shared in ("source", "target"):
            counts = np.zeros(3, int)
            for _ in range(5):
                node, *others = rng.permutation(16)[:3].tolist()
                links = [(node, k) if shared == "source" else (k, node) for k in others]
                how = dict(size=[1, 0.25], delay=rng.integers(1, 6, 2) / SFREQ)
                other = [
                    kg.kernel_connectivity(
                        kg.simulation.plant_links(raw, links, shape="linear", **how)[0]
                    )
                    for raw in raws
                ]
                for _ in range(20):
                    groups = split(other, plain, 12, 12, rng)
                    hit = (
                        kg.stats.compare_groups(*groups, **options).edge_pvalue <= 0.05
                    )
                    own = [hit[link] for link in links]
                    counts += *own, hit.sum() > sum(own)
            show(f"{kind}, one {shared}", *counts)


def trials(rng, n_epochs=60):
    """One-second epochs of eight independent channels, from 0.5 s before an event."""
    x = cases.cut(cases.independent("eeg", rng, 8), 128)[:n_epochs]
    return mne.EpochsArray(x, mne.create_info(8, SFREQ, "seeg"), tmin=-0.5)


def windows(rng, options):
    show("20 draws, a link at 100-300 ms", "there", "before", "other edge")
    counts = np.zeros((2, 3), int)
    for _ in range(20):
        epochs, truth = kg.simulation.plant_links(
            trials(rng), 1, size=0.5, shape="linear", window=(0.1, 0.3), rng=rng
        )
        sliding = dict(window=0.2, step=0.1)
        con = kg.kernel_connectivity_windows(epochs, **sliding)
        test = kg.stats.compare_baseline(epochs, **sliding, **options)
        at, before = np.abs(test.times - 0.2) < 0.05, test.times < 0.05
        for i, hit in enumerate([con.get_data("dense") > 0, test.edge_pvalue <= 0.05]):
            own = hit[truth][0]
            counts[i] += own[at].any(), own[before].any(), hit[~truth].any()
    show("graph of each window (not corrected over times)", *counts[0])
    show("test against the baseline", *counts[1])


def conditions(rng, options):
    show("20 draws, 3 links in each of 2 conditions", "own", "other's", "null pairs")
    counts = np.zeros((2, 3), int)
    for _ in range(20):
        x = trials(rng).get_data()
        pairs = rng.permutation(np.argwhere(np.triu(np.ones((8, 8)), 1)))[:6]
        truths = []
        for i in range(2):
            x[i::2], truth = kg.simulation.plant_links(
                x[i::2], pairs[i::2].tolist(), shape="linear", rng=rng
            )
            truths.append(truth)
        parts = dict(a=range(0, 60, 2), b=range(1, 60, 2))
        neither = ~(truths[0] | truths[1])
        cons = kg.kernel_connectivity_conditions(x, conditions=parts, sfreq=SFREQ)
        test = kg.stats.compare_conditions(x, *parts.values(), sfreq=SFREQ, **options)
        hit = test.edge_pvalue <= 0.05
        for row, graphs in enumerate(
            [
                [con.get_data("dense") > 0 for con in cons.values()],
                [hit & (test.difference > 0), hit & (test.difference < 0)],
            ]
        ):
            for i, graph in enumerate(graphs):
                counts[row] += [
                    graph[m].sum() for m in (truths[i], truths[1 - i], neither)
                ]
    show("edges in each condition's graph (120 links)", *counts[0])
    show("edges that differ in the test", *counts[1])


def steady(rng, options):
    """Count rejections where links are steady through an evoked response."""
    show(
        "Rejections in 40 draws, 4 steady links",
        "edges",
        "components",
        "nodes",
        "table",
    )
    counts = np.zeros((2, 4), int)
    for _ in range(40):
        x, _ = kg.simulation.plant_links(cases.independent("eeg", rng, 6), 4, rng=rng)
        info = mne.create_info(6, SFREQ, "seeg")
        epochs = mne.EpochsArray(cases.evoked(x, SFREQ, rng), info, tmin=-0.25)
        epochs.crop(tmax=0.5)
        few, many = np.split(rng.permutation(60), [15])
        counts[0] += rejections(
            kg.stats.compare_conditions(epochs, few, many, **options)
        )
        counts[1] += rejections(
            kg.stats.compare_baseline(epochs, window=0.25, step=0.25, **options)
        )
    show("15 random trials against the other 45", *counts[0])
    show("windows against the baseline", *counts[1])


def intervals(rng, options):
    """Count how often an interval holds the mean strength over fresh draws."""
    show("40 draws of a nonlinear VAR", "coverage")
    truth = kg.simulation.nonlinear_var(8, n_edges=8, rng=0)[1]
    long, _ = kg.simulation.nonlinear_var(8, 40 * 3000, graph=truth, rng=rng)
    draws = np.split(long.get_data(), 40, axis=1)
    fits = [kg.stats.reliability(x, sfreq=100, rng=rng) for x in draws]
    mean = np.mean([fit.strength for fit in fits], axis=0)
    held = [(fit.interval[0] <= mean) & (mean <= fit.interval[1]) for fit in fits]
    show("95% intervals of the links", f"{np.mean(held, axis=0)[truth].mean():.0%}")


def tell(label, test):
    print(f"{label}: {test}, {np.sum(test.nodes.pvalue <= 0.05)} node tests")
    print(test.components[:2], [c.edges for c in test.components[:1]])
    print(kg.stats.to_dataframe(test).query("pvalue <= 0.05").round(4).to_string())
    print(test.table.loc[["density"]].round(4).to_string(), flush=True)


def findings(rng, options):
    """Analyse the real studies, in which the truth is not known."""
    groups = kg.datasets.load_msu()
    a, b = ([kg.kernel_connectivity(raw) for raw in g] for g in groups.values())
    tell("MSU, healthy less patients", kg.stats.compare_groups(a, b, **options))
    alpha = [
        np.log(raw.compute_psd(fmin=8, fmax=13).get_data().mean())
        for group in groups.values()
        for raw in group
    ]
    tell("Given alpha", kg.stats.compare_groups(a, b, covariates=alpha, **options))

    raw = kg.datasets.load_eeglab()
    presses = mne.Epochs(raw, event_id=["rt"], tmin=-1.2, tmax=0.8, baseline=None)
    sliding = dict(window=0.4, step=0.4)
    con = kg.kernel_connectivity_windows(presses, **sliding)
    print("Button presses:", np.round(con.times, 1), kg.metrics.density(con).round(3))
    test = kg.stats.compare_baseline(
        presses, baseline=(None, -0.4), **sliding, **options
    )
    tell("Against the baseline", test)

    clips = kg.datasets.load_kramer()
    each = kg.kernel_connectivity(clips, average=False, measure="adjacency")
    for name, mean in kg.stats.average(each, by="event_name").items():
        print(f"{name}: density {kg.metrics.density(mean):.3f}")
        for way in ("in", "out"):
            degree = kg.metrics.degree(mean, way)
            print(
                f"  {way}-degree of 26/73/75/76 {degree[[25, 72, 74, 75]].round(1)}",
                f"of 30-50: {degree[29:50].mean():.1f}, of all: {degree.mean():.1f}",
            )
    test = kg.stats.compare_conditions(
        clips, "ictal", "preictal", pair_by="seizure", **options
    )
    tell("Ictal less preictal", test)


if __name__ == "__main__":
    parts = {
        part.__name__: part
        for part in (
            null,
            within,
            power,
            beside,
            windows,
            conditions,
            steady,
            intervals,
            findings,
        )
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=parts, help=", ".join(parts))
    parser.add_argument("--quantity", default="auto")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    mne.set_log_level("error")
    for name in arguments.parts:
        rng = np.random.default_rng(arguments.seed)
        parts[name](rng, dict(quantity=arguments.quantity, n_permutations=499, rng=rng))
        print()
