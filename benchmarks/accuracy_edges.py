"""How well KernelGraph finds true edges and describes them, beside its peers.

Usage: python benchmarks/accuracy_edges.py [draws] [seed] [table ...]
The table "peers" needs tigramite, from the benchmark extra.
"""

import mne
import numpy as np
from cases import NULLS, as_epochs, as_raw, independent, run_tables, score
from peers import granger_edges, pcmci_edges
from sklearn.metrics import roc_auc_score

import mne_kgti as kg
from mne_kgti import simulation as sim


def planted(rng):
    return sim.plant_links(as_raw(independent("eeg", rng), 128.0), 12, rng=rng)


def ictal_chain(rng):
    raw = as_raw(independent("ictal", rng), 400.0)
    links = [(i, i + 1) for i in range(7)]
    return sim.plant_links(raw, links, size=0.8, shape="linear", rng=rng)


CASES = {
    "links planted in EEG": planted,
    "ictal chain": ictal_chain,
    "nonlinear VAR": lambda rng: sim.nonlinear_var(rng=rng),
    "Jansen-Rit": lambda rng: sim.jansen_rit(rng=rng),
    "Jansen-Rit, weak": lambda rng: sim.jansen_rit(coupling=5.0, rng=rng),
}


def compare(methods, draws, rng):
    print(f"{'recall / false share':22}", *(f"{name:>16}" for name in methods))
    for name, make in CASES.items():
        cases = [make(rng) for _ in range(draws)]
        cells = [
            score([(fit(raw), truth) for raw, truth in cases])
            for fit in methods.values()
        ]
        print(f"{name:22}", *(f"{cell:>16}" for cell in cells), flush=True)


def edges(draws, rng):
    methods = {
        "default": lambda raw: kg.KernelGraph().fit(raw).adjacency_,
        "leakage=False": lambda raw: kg.KernelGraph(leakage=False).fit(raw).adjacency_,
    }
    compare(methods, draws, rng)


def peers(draws, rng):
    methods = {
        "KernelGraph": lambda raw: kg.KernelGraph(n_lags=5).fit(raw).adjacency_,
        "linear Granger": lambda raw: granger_edges(raw.get_data(), 5),
        "PCMCI": lambda raw: pcmci_edges(raw.get_data(), 5),
    }
    compare(methods, min(draws, 3), rng)


def mess(draws, rng):
    """Plant links in EEG, and then spoil the recording."""
    print("Links planted in EEG, then: recall / false share")
    for name, spoil in NULLS.items():
        pairs = []
        for _ in range(draws):
            x, truth = sim.plant_links(independent("eeg", rng), 12, rng=rng)
            x = spoil(x, 128.0, rng)
            inst = (as_raw if x.ndim == 2 else as_epochs)(x, 128.0)
            found = kg.KernelGraph().fit(inst).adjacency_
            pairs.append((found, truth[-len(found) :, -len(found) :]))
        print(f"{name:22} {score(pairs)}", flush=True)


def rates(draws, rng):
    """Plant a 30 ms link after upsampling real EEG, and before."""
    print("rate  found  delay within 25%  strength over that at 128 Hz (range)")
    rows = {128: [], 512: [], 2048: []}
    for draw in range(draws):
        x = independent("eeg", rng, 4)
        link = dict(links=[(0, 1)], delay=0.03, size=0.3, shape=sim.SHAPES[draw % 6])
        slow = sim.plant_links(as_raw(x, 128.0), **link)[0]
        reference = kg.KernelGraph().fit(slow).strength_[0, 1]
        for rate, row in rows.items():
            raw = sim.plant_links(as_raw(x, 128.0).resample(rate), **link)[0]
            found, delay = kg.kernel_connectivity(raw, measure=["adjacency", "delay"])
            upsampled = kg.KernelGraph().fit(slow.copy().resample(rate)).strength_[0, 1]
            right = abs(delay.get_data("dense")[0, 1] / 0.03 - 1) < 0.25
            row.append([found.get_data("dense")[0, 1], right, upsampled / reference])
    for rate, row in rows.items():
        found, right, ratio = np.transpose(row)
        print(
            f"{rate:4}  {found.mean():5.2f}  {right.mean():16.2f}  "
            f"{ratio.min():.2f}-{ratio.max():.2f}"
        )


def shapes(draws, rng):
    print("nonlinearity: median (range)")
    for shape, size, noise in [
        ("linear", 0.25, 0),
        ("linear", 0.25, 0.5),
        ("square", 0.25, 0),
    ]:
        shares = []
        for _ in range(draws):
            raw = as_raw(independent("eeg", rng, 4), 128.0)
            x = sim.plant_links(raw, [(0, 1)], size=size, shape=shape, rng=rng)[
                0
            ].get_data()
            x += noise * x.std() * rng.standard_normal(x.shape)
            con = kg.kernel_connectivity(as_raw(x, 128.0), measure="nonlinearity")
            shares.append(con.get_data("dense")[0, 1])
        print(
            f"{shape}, {noise} SD of noise: {np.median(shares):.2f} "
            f"({min(shares):.2f}-{max(shares):.2f})"
        )


def auroc(data, truth, **options):
    pairs = ~np.eye(len(truth), dtype=bool)
    strength = kg.KernelGraph(**options).fit(data).strength_
    return roc_auc_score(truth[pairs], strength[pairs])


def public(draws, rng):
    print("AUROC of strength, diagonal left out")
    for n_times in (1000, 500, 250):
        cells = [
            np.mean(
                [
                    auroc(
                        *kg.datasets.load_lorenz96(forcing=f, n_times=n_times, draw=d),
                        n_lags=2,
                    )
                    for d in (1, 2, 3)
                ]
            )
            for f in (10, 40)
        ]
        print(
            f"Lorenz-96, T={n_times}, n_lags=2: "
            f"F=10 {cells[0]:.4f}, F=40 {cells[1]:.4f}"
        )
    for network in ("ecoli1", "yeast1"):
        print(
            f"DREAM3 {network}, n_lags=2: "
            f"{auroc(*kg.datasets.load_dream3(network), n_lags=2):.3f}"
        )
    netsim = [auroc(*kg.datasets.load_netsim(s), n_lags=1) for s in range(10)]
    print(f"NetSim, n_lags=1: {np.mean(netsim):.3f}")


def trials(draws, rng):
    raw = kg.datasets.load_eeglab()
    events, ids = mne.events_from_annotations(raw)
    epochs = mne.Epochs(raw, events, ids["square"], -0.2, 0.8, preload=True)
    means = np.zeros((draws, 2))
    for draw in range(draws):
        order = rng.permutation(len(epochs))
        for column, count in enumerate((15, 60)):
            model = kg.KernelGraph().fit(epochs[np.sort(order[:count])])
            means[draw, column] = model.strength_.mean()
    ratio = means[:, 0] / means[:, 1]
    print(
        f"Mean strength of 15 EEGLAB trials over 60: {ratio.mean():.3f} "
        f"({ratio.min():.2f}-{ratio.max():.2f}); of 60: {means[:, 1].mean():.4f}"
    )


if __name__ == "__main__":
    run_tables([edges, mess, rates, shapes, public, trials, peers], draws=50)
