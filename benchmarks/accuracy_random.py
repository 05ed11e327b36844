"""How many of KernelGraph's edges are false, on random recordings and known networks.

Usage: python benchmarks/accuracy_random.py [draws] [seed] [table ...]
The recordings have the seeds from ``10_000 * (seed + 1)``. Those below 1000 are for
tuning. The table "peers" needs tigramite, from the benchmark extra.
"""

import mne
import numpy as np
import pandas as pd
from cases import run_tables, score
from joblib import Parallel, delayed
from networks import NETWORKS, TEXTBOOK, nolte, textbook
from peers import granger_edges, pcmci_edges
from recordings import NO_FAULTS, RANGES, draw

import mne_kgti as kg


def edges_of(inst, **options):
    con = kg.kernel_connectivity(inst, measure="adjacency", verbose="error", **options)
    return con.get_data("dense") > 0


def first_seed(rng):
    return 10_000 * (rng.bit_generator.seed_seq.entropy + 1)


def one_recording(seed, estimator):
    inst, options, truth, ingredients = draw(seed)
    found = edges_of(inst, estimator=estimator, **options)
    counts = dict(hits=(found & truth).sum(), found=found.sum(), true=truth.sum())
    return ingredients | counts | dict(seed=seed)


def rates(counts):
    total = counts[["hits", "found", "true"]].sum()
    return total.hits / total.true, 1 - total.hits / max(total.found, 1)


def recordings(draws, rng, estimator=None):
    seeds = range(first_seed(rng), first_seed(rng) + draws)
    table = pd.DataFrame(
        Parallel(-1)(delayed(one_recording)(s, estimator) for s in seeds)
    )
    print(
        "{} random recordings: recall {:.3f}, false {:.3f}".format(draws, *rates(table))
    )
    for name in table.columns[:-4]:
        thirds = name in RANGES
        values = pd.qcut(table[name], 3, precision=2) if thirds else table[name]
        cells = [
            "{} {:.2f}/{:.2f}".format(value, *rates(part))
            for value, part in table.groupby(values, observed=True)
        ]
        print(f"{name:11}", ";  ".join(cells))
    table["wrong"] = table.found + table.true - 2 * table.hits
    print("The worst:", table.nlargest(5, "wrong").to_string(index=False), sep="\n")


def peers(draws, rng):
    """Give the peers small recordings at 128 Hz with no artefact, and 7 lags."""
    methods = {
        "KernelGraph": lambda x: edges_of(x, sfreq=128),
        "linear Granger": lambda x: granger_edges(x, 7),
        "PCMCI": lambda x: pcmci_edges(x, 7),
    }
    small = dict(nodes=10, seconds=40, sfreq=128, container="array") | NO_FAULTS
    drawn = [draw(first_seed(rng) + i, **small) for i in range(max(1, draws // 10))]
    for name, method in methods.items():
        print(
            f"{name:16}", score([(method(d.inst), d.truth) for d in drawn]), flush=True
        )


def networks(draws, rng):
    print("recall / false share")
    for name, make in NETWORKS.items():
        cases = (make(rng) for _ in range(max(1, draws // 10)))
        print(
            f"{name:28}",
            score([(edges_of(x), truth) for x, truth in cases]),
            flush=True,
        )


def feedback(draws, rng):
    cases = [
        textbook(rng, name) for name in TEXTBOOK for _ in range(max(1, draws // 20))
    ]
    found = [(edges_of(x), truth) for x, truth in cases]
    both = [(edges & truth.T, truth & truth.T) for edges, truth in found]
    print(f"Textbook models: {score(found)}; their two-way links: {score(both)[:5]}")
    shares = np.mean([edges_of(nolte(rng)[0]) for _ in range(draws)], axis=0)
    print(f"Nolte's design: forward {shares[0, 1]:.2f}, reverse {shares[1, 0]:.2f}")


def dice(first, second):
    return 2 * (first & second).sum() / max(first.sum() + second.sum(), 1)


def eeglab(draws, rng):
    raw = kg.datasets.load_eeglab().load_data().pick("eeg")
    middle, whole = raw.times[-1] / 2, edges_of(raw)
    halves = edges_of(raw, tmax=middle), edges_of(raw, tmin=middle)
    print(
        f"EEGLAB: {whole.sum()} edges; halves {halves[0].sum()} and {halves[1].sum()}, "
        f"Dice {dice(*halves):.2f}"
    )
    ica = mne.preprocessing.ICA(20, method="infomax", random_state=0)
    ica.fit(raw.copy().filter(1, None), decim=3)
    mended = raw.copy()
    mended.info["bads"] = ["C3", "P4"]
    changed = {
        "Three ICA components removed": ica.apply(raw.copy(), exclude=[0, 1, 2]),
        "Low-passed at 30 Hz": raw.copy().filter(None, 30),
        "C3 and P4 interpolated": mended.interpolate_bads(),
    }
    for name, other in changed.items():
        found = edges_of(other)
        print(
            f"{name}: {found.sum()} edges, Dice {dice(found, whole):.2f} with the whole"
        )
    degree = (found.sum(axis=0) + found.sum(axis=1)).astype(int)
    own = degree[[raw.ch_names.index(name) for name in ("C3", "P4")]]
    print(f"Their degrees: {own}, where the largest is {degree.max()}")


if __name__ == "__main__":
    run_tables([recordings, networks, feedback, eeglab, peers], draws=200)
