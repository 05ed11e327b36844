"""How well nodes are ranked, and spikes followed, in real ECoG.

Usage: python benchmarks/accuracy_seizures.py [PART ...] [--seed N] [--share X]
"""

import argparse

import mne
import numpy as np
import pandas as pd
import seizures
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score

import mne_kgti as kg

PVALUES = ["sent_pvalue", "received_pvalue", "score_pvalue"]


def rank(x, rng):
    """Rank the channels of an array as ECoG."""
    return kg.stats.rank_nodes(seizures.as_raw(x), n_permutations=200, rng=rng)


def spikiness(draws):
    """Print the mean AUROC of each node measure for telling the spiky channels."""
    rows = {}
    for seconds in (3, 10, 60):
        found = []
        for rng in draws(20):
            x, mask = seizures.spiky(rng, seconds)
            table = rank(x, rng)
            strength, flow = kg.kernel_connectivity(
                seizures.as_raw(x), measure=["strength", "flow"]
            )
            values = {
                "sent": table["sent"],
                "received": table["received"],
                "strength out": kg.metrics.strength(strength, "out"),
                "strength in": kg.metrics.strength(strength, "in"),
                "flow": kg.metrics.dense(flow).sum(axis=1),
            }
            found.append({k: roc_auc_score(mask, v) for k, v in values.items()})
        rows[f"{seconds} s"] = pd.DataFrame(found).mean()
    print(pd.DataFrame(rows).T.round(2))


def nulls(draws):
    """Print how often any node is significant where none leads."""
    kinds = {
        "spiky, 3 s": lambda rng: seizures.spiky(rng, 3)[0],
        "spiky, 10 s": lambda rng: seizures.spiky(rng, 10)[0],
        "spiky, 60 s": lambda rng: seizures.spiky(rng, 60)[0],
        "spiky and mixed, 10 s": lambda rng: seizures.mixed(rng, 10),
        "one reference, unlike delays, 10 s": lambda rng: seizures.skewed(rng, 10),
        "clips shifted evenly": lambda rng: seizures.shifted(rng, interval(rng)),
        "clips shifted at random": lambda rng: seizures.shifted(
            rng, interval(rng), evenly=False
        ),
    }
    for name, make in kinds.items():
        rngs = draws(100 if "random" in name else 200)
        least = [rank(make(rng), rng)[PVALUES].min(axis=None) for rng in rngs]
        print(f"{name}: {np.mean(np.array(least) <= 0.05):.1%} of {len(least)}")


def interval(rng):
    """Draw preictal or ictal."""
    return str(rng.choice(["preictal", "ictal"]))


def power(draws):
    """Print how often a weak hub is found in 3 s, and what share of its edges."""
    for shape in ("linear", "square"):
        found = []
        for rng in draws(40):
            x = seizures.weak_hub(rng, shape)
            edges = kg.kernel_connectivity(seizures.as_raw(x), measure="adjacency")
            own = kg.metrics.dense(edges)[0, 1:11]
            found.append([rank(x, rng)["sent_pvalue"][0] <= 0.05, own.mean()])
        print("{}: hub {:.0%}, its edges {:.0%}".format(shape, *np.mean(found, axis=0)))


def spikes(draws):
    """Print how often travelling spikes give their first link, or any reversed one."""
    for height in (3, 5, 10, 20):
        found = []
        for rng in draws(20):
            raw = seizures.as_raw(seizures.travelling(rng, height))
            edges = kg.metrics.dense(kg.kernel_connectivity(raw, measure="adjacency"))
            first = kg.stats.rank_nodes(raw, rng=rng)["sent"].idxmax() == 0
            found.append([edges[0, 1], np.tril(edges[:3, :3], -1).any(), first])
        text = "{} SD: first link {:.0%}, a reversed one {:.0%}, top sender {:.0%}"
        print(text.format(height, *np.mean(found, axis=0)))


def focus(draws):
    """Print how often the focus is among the top three of each measure."""
    rows = {}
    for kind in seizures.DISCHARGES:
        for largest in (True, False):
            found = []
            for rng in draws(25):
                x, contact = seizures.seizure(rng, kind, largest)
                table = rank(x, rng)[["sent", "line_length", "variance"]]
                found.append(table.rank(ascending=False).loc[contact] <= 3)
            rows[kind, "largest" if largest else "outgrown"] = np.mean(found, axis=0)
    table = pd.DataFrame(rows, index=["sent", "line length", "variance"]).T
    print(table, table.groupby(level=1).mean(), sep="\n")


def pooling(draws):
    """Print how well the ranks of all seizures together match those of each alone."""
    epochs = kg.datasets.load_kramer()
    alone = [epochs[f"seizure == {number}"] for number in range(1, 9)]
    together = kg.stats.rank_nodes(epochs, conditions="ictal")
    by_seizure = kg.stats.rank_nodes(epochs, conditions="ictal", by="seizure")
    each = pd.concat([kg.stats.rank_nodes(own["ictal"]) for own in alone])
    for name in ("sent", "received", "score"):
        values = each[name].to_numpy().reshape(8, -1)
        split = by_seizure[name].to_numpy().reshape(8, -1)
        least = min(spearmanr(a, b)[0] for a, b in zip(values, split, strict=True))
        pooled = spearmanr(together[name], values.mean(axis=0))[0]
        print(f"{name}: pooled {pooled:.2f}; by seizure, at least {least:.2f}")

    def strengths(inst):
        con = kg.kernel_connectivity(inst, measure="strength", average=False)
        return kg.metrics.strength(con, "out")[1::2].mean(axis=0)

    mean = np.mean([strengths(own) for own in alone], axis=0)
    print(f"out-strength of the graphs: {spearmanr(strengths(epochs), mean)[0]:.2f}")


if __name__ == "__main__":
    parts = {f.__name__: f for f in (spikiness, nulls, power, spikes, focus, pooling)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}")
    parser.add_argument("--seed", type=int, default=1000)
    parser.add_argument("--share", type=float, default=1.0, help="of the draws")
    args = parser.parse_args()
    mne.set_log_level("error")
    for name in args.parts or parts:
        root = np.random.default_rng(args.seed)
        print(f"\n{name}", flush=True)
        parts[name](lambda count, root=root: root.spawn(round(count * args.share)))
