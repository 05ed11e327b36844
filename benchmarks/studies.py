"""Whole studies: the command, decoding, tests against chance, and speed.

MNE_KGTI_DATA=... python benchmarks/studies.py [command decoding chance speed]
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cases
import mne
import mne_connectivity as mc
import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import mne_kgti as kg

SFREQ = 128.0
BANDS = [(1, 4), (4, 8), (8, 13), (13, 30), (30, 45)]


def show(label, *values):
    print(f"{label:<52}" + "".join(f"{v!s:>12}" for v in values), flush=True)


def write_msu(root):
    """Write the 84 subjects as a BIDS folder."""
    from mne_bids import BIDSPath, write_raw_bids

    rows = []
    for group, raws in kg.datasets.load_msu().items():
        for raw in raws:
            raw.info["line_freq"] = 50
            path = BIDSPath(f"{len(rows) + 1:02d}", task="rest", root=root)
            write_raw_bids(raw, path, format="BrainVision", allow_preload=True)
            rows.append(dict(participant_id=f"sub-{path.subject}", group=group))
    pd.DataFrame(rows).to_csv(Path(root, "participants.tsv"), sep="\t", index=False)


def command(rng):
    """Time the command from its start to its report, and then a rerun."""
    with tempfile.TemporaryDirectory() as folder:
        write_msu(f"{folder}/msu")
        line = [sys.executable, "-m", "mne_kgti", "study", f"{folder}/msu"]
        line += ["--group", "group", "--out", f"{folder}/out"]
        for label in ("mne-kgti study on MSU", "The same, resumed"):
            start = time.perf_counter()
            subprocess.run(line, check=True, capture_output=True)
            show(label, f"{time.perf_counter() - start:.1f} s")


def peer_features(raw):
    """Return the usual features of a recording, which has nothing above 45 Hz left."""
    raw = raw.copy().resample(90)
    epochs = mne.make_fixed_length_epochs(raw, 2, preload=True)
    fmin, fmax = zip(*BANDS, strict=True)
    spectral = mc.spectral_connectivity_epochs(
        epochs, method=["coh", "wpli"], fmin=fmin, fmax=fmax, faverage=True
    )
    below = np.tril_indices(len(raw.ch_names), -1)
    coherence, wpli = (con.get_data("dense")[below] for con in spectral)
    spectrum = epochs.compute_psd().average()
    x = raw.get_data()
    x = (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True)
    return {
        "Coherence": coherence,
        "wPLI": wpli,
        "Log band power": np.log(
            [spectrum.get_data(fmin=low, fmax=high).mean(-1) for low, high in BANDS]
        ),
        "VAR coefficients, 5 lags": mc.vector_auto_regression(
            x[None], lags=5, model="avg-epochs"
        ).get_data(),
    }


def decoding(rng):
    """Classify the MSU subjects, with the same folds for every kind of feature."""
    groups = kg.datasets.load_msu()
    raws = [raw for group in groups.values() for raw in group]
    y = np.repeat([0, 1], [len(group) for group in groups.values()])
    folds = RepeatedStratifiedKFold(n_repeats=10, random_state=rng.integers(2**31))

    def auc(label, X, *steps):
        model = make_pipeline(
            *steps, StandardScaler(), LogisticRegression(max_iter=1000)
        )
        scores = cross_val_score(model, X, y, cv=folds, scoring="roc_auc")
        repeats = scores.reshape(10, -1).mean(axis=1)
        show(label, f"{repeats.mean():.3f}", f"{repeats.std(ddof=1):.3f}")

    show("Ten repeats of five folds", "AUC", "SD")
    auc("GraphFeatures()", raws, kg.GraphFeatures())
    auc("  strength alone", raws, kg.GraphFeatures(measure="strength"))
    auc("  strength and flow", raws, kg.GraphFeatures(measure=["strength", "flow"]))
    auc("  with the timing corrected", raws, kg.GraphFeatures(kg.KernelGraph()))
    peers = list(map(peer_features, raws))
    for name in peers[0]:
        auc(name, np.array([own[name].ravel() for own in peers]))


def backgrounds(kind, rng, n_subjects=20, n_channels=12):
    """Draw subjects without a link. One head mixes them all, so its faults add up."""
    head = cases.mixed(np.eye(n_channels), rng)
    place = np.arange(n_channels)
    near = 0.5 ** np.abs(place - place[:, None])
    noise = rng.uniform(0.1, 0.5, (n_channels, 1))
    for _ in range(n_subjects):
        x = cases.independent("eeg", rng, n_channels + 1)
        x, reference = x[1:], x[0]
        yield {
            "independent": lambda x=x: x,
            "mixed": lambda x=x: head @ x,
            "mixed with neighbours": lambda x=x: near @ x,
            "mixed, with uneven sensor noise": lambda x=x: (
                head @ x + noise * rng.normal(size=x.shape)
            ),
            "common reference": lambda x=x, r=reference: x - r,
        }[kind]()


def chance(rng, n_cohorts=20):
    """Test cohorts of 20 against chance. Every cohort is drawn and fitted afresh."""

    def test(signals):
        results = [
            kg.kernel_connectivity(cases.as_raw(x, SFREQ, "eeg")) for x in signals
        ]
        return results, kg.stats.compare_chance(results, n_permutations=499, rng=rng)

    show(f"Null cohorts rejected, of {n_cohorts}", "edges", "components", "nodes")
    for kind in (
        "independent",
        "mixed",
        "mixed with neighbours",
        "mixed, with uneven sensor noise",
        "common reference",
    ):
        counts = np.zeros(3, int)
        for _ in range(n_cohorts):
            found = test(backgrounds(kind, rng))[1]
            component = min((c.pvalue for c in found.components), default=1)
            least = found.edge_pvalue.min(), component, found.nodes.pvalue.min()
            counts += np.less_equal(least, 0.05)
        show(kind, *counts)
    n_cohorts //= 2
    show(f"A link of 0.1 SD, in {n_cohorts} cohorts", "found", "other edge", "alone")
    for shape in ("linear", "square"):
        counts, alone = np.zeros(2, int), []
        for _ in range(n_cohorts):
            link = tuple(rng.permutation(12)[:2].tolist())
            how = dict(size=0.1, shape=shape, sfreq=SFREQ, rng=rng)
            results, found = test(
                kg.simulation.plant_links(x, [link], **how)[0]
                for x in backgrounds("independent", rng)
            )
            hits = found.edge_pvalue <= 0.05
            counts += hits[link], hits.sum() > hits[link]
            alone += [con.get_data("dense")[link] > 0 for con in results]
        show(shape, *counts, f"{np.mean(alone):.0%}")


def speed(rng):
    """Time the tests within one subject. Run it on two versions to compare them."""
    edf = mne.io.read_raw(kg.datasets.fetch_edf(), preload=True)
    eeglab, clips = kg.datasets.load_eeglab(), kg.datasets.load_kramer()
    events = mne.Epochs(eeglab, tmin=-0.2, tmax=0.8, baseline=None, preload=True)
    calls = {
        "reliability, EEGLAB": lambda: kg.stats.reliability(eeglab, rng=0),
        "reliability, EDF": lambda: kg.stats.reliability(edf, rng=0),
        "compare_conditions, EEGLAB epochs": lambda: kg.stats.compare_conditions(
            events, "square", "rt", rng=0
        ),
        "compare_conditions, EDF": lambda: kg.stats.compare_conditions(
            edf, "T1", "T2", rng=0
        ),
        "compare_conditions, seizures": lambda: kg.stats.compare_conditions(
            clips, "ictal", "preictal", pair_by="seizure", rng=0
        ),
    }
    kg.kernel_connectivity(eeglab, tmax=20)  # compiles
    show("Seconds", "clock", "processor")
    for label, call in calls.items():
        clock, cpu = time.perf_counter(), time.process_time()
        call()
        clock, cpu = time.perf_counter() - clock, time.process_time() - cpu
        show(label, f"{clock:.1f}", f"{cpu:.1f}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (command, decoding, chance, speed)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=parts, help=", ".join(parts))
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    mne.set_log_level("error")
    for name in arguments.parts:
        parts[name](np.random.default_rng(arguments.seed))
        print()
