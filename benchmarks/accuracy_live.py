"""Score ``OnlineKernelGraph()``, with its defaults, on known graphs and on none.

MNE_KGTI_DATA=... python benchmarks/accuracy_live.py [draws] [first seed]
"""

import sys

import mne
import numpy as np
from cases import RATES, as_raw, independent, null_case
from sklearn.metrics import roc_auc_score

import mne_kgti as kg

NULLS = ("as recorded", "1-40 Hz", "1-20 Hz", "mixed", "average reference")
NULLS += ("mains hum", "blinks", "drift")


def planted(rng):
    raw = as_raw(independent("eeg", rng), RATES["eeg"], "eeg")
    return kg.simulation.plant_links(raw, n_links=12, rng=rng)


NETWORKS = {
    "nonlinear VAR": lambda rng: kg.simulation.nonlinear_var(rng=rng),
    "the same, links of 1 SD": lambda rng: kg.simulation.nonlinear_var(size=1, rng=rng),
    "links planted in EEG": planted,
    "Jansen-Rit": lambda rng: kg.simulation.jansen_rit(rng=rng),
}


def one_pass(draw, rng):
    raw, truth = draw(rng)
    model, pairs = kg.OnlineKernelGraph().fit(raw), ~np.eye(len(truth), dtype=bool)
    found = model.adjacency_
    auroc = roc_auc_score(truth[pairs], model.strength_[pairs])
    return auroc, found[truth].mean(), (found & ~truth).sum(), found.sum()


def rewired(rng):
    """Return the EIER 3000 samples after every link is drawn anew."""
    graphs = [kg.simulation.random_graph(20, 40, rng=rng) for _ in range(2)]
    raw, _ = kg.simulation.nonlinear_var(n_times=10_000, graph=graphs, rng=rng)
    model = kg.OnlineKernelGraph().fit(raw, tmax=raw.times[12_999])
    return kg.metrics.eier(model.adjacency_, graphs[1])


def stopped(rng):
    raw, truth = kg.simulation.nonlinear_var(n_times=12_000, rng=rng)
    *_, last = kg.kernel_connectivity_stream(raw, until_stable=True)
    return last.attrs["stable"], last.attrs["n_samples"], kg.metrics.eier(last, truth)


def any_edge(name, kind, rng):
    stream = kg.kernel_connectivity_stream(null_case(name, kind, rng, "eeg"))
    return np.mean([con.get_data().any() for con in stream])


def main(n_draws=20, first_seed=1000):
    mne.set_log_level("warning")

    def draws(function, *args):
        seeds = range(first_seed, first_seed + n_draws)
        return np.array([function(*args, np.random.default_rng(s)) for s in seeds]).T

    print(f"One pass, {n_draws} draws       AUROC  recall  false share")
    for name, draw in NETWORKS.items():
        auroc, recall, false, found = draws(one_pass, draw)
        share = false.sum() / max(found.sum(), 1)
        print(f"{name:24s} {auroc.mean():6.3f}  {recall.mean():6.2f}  {share:11.1%}")
    eier = draws(rewired)
    print(f"\nEIER after rewiring: mean {eier.mean():.2f}%, worst {eier.max():.2f}%")
    stable, samples, eier = draws(stopped)
    print(
        f"until_stable: {stable.sum():.0f} stopped, after {np.median(samples):.0f} "
        f"samples (at most {samples.max():.0f}), with a worst EIER of {eier.max():.2f}%"
    )
    print("\nSnapshots with any edge" + "".join(f"{kind:>10s}" for kind in RATES))
    for name in NULLS:
        shares = [draws(any_edge, name, kind).mean() for kind in RATES]
        print(f"{name:23s}" + "".join(f"{share:10.1%}" for share in shares))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
