"""Score ``OnlineKernelGraph()``, with its defaults, on known graphs and on none.

MNE_KGTI_DATA=... python benchmarks/accuracy_live.py [draws] [seed] [table ...]
"""

from functools import partial

import accuracy_random
import mne
import numpy as np
from cases import (
    RATES,
    as_epochs,
    as_raw,
    cut,
    data_dir,
    evoked,
    independent,
    null_case,
    run_tables,
)
from faults import heartbeat, presses
from recordings import real as real_background
from sklearn.metrics import roc_auc_score

import mne_kgti as kg

NULLS = ("as recorded", "1-40 Hz", "1-20 Hz", "mixed", "average reference")
NULLS += ("mains hum", "blinks", "drift")
TASKS = ("resting epochs", "epochs", "epochs, jittered", "presses", "presses, jittered")
TASKS += ("heartbeat",)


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


def repeated(function, draws, rng, *args):
    return np.array([function(*args, rng) for _ in range(max(1, draws // 10))]).T


def recordings(draws, rng):
    accuracy_random.recordings(draws, rng, kg.OnlineKernelGraph())


def real(draws, rng):
    """Compare a long memory with KernelGraph, and with itself in other references."""
    edf = data_dir() / "eegbci" / "test_edf_overlapping_annotations.edf"
    for raw in (kg.datasets.load_eeglab(), mne.io.read_raw(edf)):
        raw.load_data().pick("eeg")

        def strength(inst, estimator):
            con = kg.kernel_connectivity(inst, estimator, measure="strength")
            return kg.metrics.dense(con)

        model, names = kg.OnlineKernelGraph(memory=1000), raw.ch_names
        live, others = strength(raw, model), {"KernelGraph": strength(raw, None)}
        for reference in ("average", [names[10]], [names[3], names[-1]]):
            changed = raw.copy().set_eeg_reference(reference)
            others[f"itself against {reference}"] = strength(changed, model)
        pairs = np.isfinite(live) & ~np.eye(len(live), dtype=bool)
        for name, other in others.items():
            r = np.corrcoef(live[pairs], other[pairs])[0, 1]
            print(f"{raw.filenames[0].name:38} {name:32} r = {r:.3f}", flush=True)


def networks(draws, rng):
    print("One pass                  AUROC  recall  false share")
    for name, draw in NETWORKS.items():
        auroc, recall, false, found = repeated(one_pass, draws, rng, draw)
        share = false.sum() / max(found.sum(), 1)
        print(f"{name:24s} {auroc.mean():6.3f}  {recall.mean():6.2f}  {share:11.1%}")


def tracking(draws, rng):
    eier = repeated(rewired, draws, rng)
    print(f"EIER after rewiring: mean {eier.mean():.2f}%, worst {eier.max():.2f}%")
    stable, samples, eier = repeated(stopped, draws, rng)
    print(
        f"until_stable: {stable.sum():.0f} stopped, after {np.median(samples):.0f} "
        f"samples (at most {samples.max():.0f}), with a worst EIER of {eier.max():.2f}%"
    )


def nulls(draws, rng):
    print("Snapshots with any edge" + "".join(f"{kind:>10s}" for kind in RATES))
    for name in NULLS:
        shares = [repeated(any_edge, draws, rng, name, kind).mean() for kind in RATES]
        print(f"{name:23s}" + "".join(f"{share:10.1%}" for share in shares), flush=True)


def task(name, kind, rng):
    """Return independent channels with four links, and a response that is no link."""
    sfreq = RATES[kind]
    x = real_background(kind, 12, round(60 * sfreq), sfreq, rng)
    x, truth = kg.simulation.plant_links(x, 4, size=0.4, sfreq=sfreq, rng=rng)
    jitter = 0.02 * name.endswith("jittered")
    if name.startswith("presses"):
        x, marks = presses(x, sfreq, rng, jitter)
        return as_raw(x, sfreq).set_annotations(marks), truth
    if name == "heartbeat":
        return as_raw(heartbeat(x, sfreq, rng)[0], sfreq), truth
    if name == "resting epochs":
        return as_epochs(cut(x, int(sfreq)), sfreq), truth
    return as_epochs(evoked(x, sfreq, rng, jitter), sfreq), truth


def events(draws, rng):
    print("False edges in a graph / recall" + "".join(f"{kind:>14s}" for kind in RATES))
    for name in TASKS:
        cells = [repeated(one_pass, draws, rng, partial(task, name, k)) for k in RATES]
        shown = (
            f"{false.mean():7.1f} / {hits.mean():.2f}" for _, hits, false, _ in cells
        )
        print(f"{name:31s}" + "".join(shown), flush=True)


if __name__ == "__main__":
    run_tables([recordings, real, networks, tracking, nulls, events], draws=200)
