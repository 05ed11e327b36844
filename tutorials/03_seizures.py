"""
Seizures: what replicates
=========================

The paper's second experiment compares 10 s before and 10 s during each of eight
seizures, on 76 intracranial channels of one patient (Kramer, Kolaczyk and Kirsch 2008).
It finds fewer edges during seizures. We repeat it with the paper's algorithm, and then
with the tested estimator.
"""

# %%
# Figures 2 and 3
# ---------------
# As in the paper, each of the 16 clips is fitted alone, and the eight of an interval
# are averaged. The paper gives no threshold. We keep the pairs that reach 0.3 of their
# interval's largest norm.

import mne
import numpy as np
import pandas as pd

import mne_kgti as kg

mne.set_log_level("warning")
# sphinx_gallery_thumbnail_number = 2

epochs = kg.datasets.load_kramer()
paper = kg.OnlineKernelGraph.from_paper("ecog")
clips = kg.kernel_connectivity(epochs, paper, measure="strength", average=False)
norms = kg.stats.average(clips, by="event_name")
relative = {name: kg.metrics.threshold(con, share=0.3) for name, con in norms.items()}
kg.viz.plot_matrix(relative, scale="each")

# %%

kg.viz.plot_degree(relative, epochs.info, scale="each")

# %%
# The threshold decides the finding
# ---------------------------------
# Here are the edges under that rule, and under one threshold for both intervals: the
# 90th percentile of all the norms.

tau = np.nanpercentile([kg.metrics.dense(con) for con in norms.values()], 90)
common = {name: kg.metrics.threshold(con, tau) for name, con in norms.items()}

for name in norms:
    own, shared = (np.count_nonzero(g[name].get_data()) for g in (relative, common))
    print(f"{name:>8}: {own} edges at its own threshold, {shared} at the common one")

# %%
# The published decrease appears only when each interval has its own threshold. With a
# common one it reverses. The reason is that these norms are in microvolts, so they
# follow the amplitude of the target, and seizures are large.

amplitude = epochs.get_data().std(axis=-1)
incoming = kg.metrics.strength(clips, "in")
correlation = np.corrcoef(amplitude.ravel(), incoming.ravel())[0, 1]
print(f"Correlation of a channel's incoming norms with its SD: {correlation:.2f}")

# %%
# The tested estimator
# --------------------
# ``KernelGraph`` does not depend on amplitude, and tests each edge in place of a
# threshold. Again, each clip is fitted alone.

adjacency, strength = kg.kernel_connectivity(
    epochs, measure=["adjacency", "strength"], average=False
)
counts = epochs.metadata.assign(edges=kg.metrics.degree(adjacency, "in").sum(axis=1))
print(counts.pivot(index="interval", columns="seizure", values="edges").astype(int))

tested = kg.stats.average(adjacency, by="event_name")
kg.viz.plot_degree(tested, epochs.info)

# %%
# Every seizure has many more edges than the seconds before it. A discharge that sweeps
# the grid makes its channels predict each other. A paired test over the eight seizures,
# on unthresholded strength, shows where the change lies, in this one patient.

test = kg.stats.compare_conditions(
    strength, "ictal", "preictal", pair_by="seizure", rng=0
)
kg.viz.plot_comparison(test, epochs.info, kind="nodes")

# %%
# The paper's named nodes
# -----------------------
# The paper says that nodes 30 to 50 lose in-degree, that 26 loses degree and 73 gains
# it, and that 75 and 76 send much but receive little.


def claims(con):
    """Return the degrees that the paper remarks on."""
    into, out = (
        pd.Series(kg.metrics.degree(con, direction), index=range(1, 77))
        for direction in ("in", "out")
    )
    return {
        "30-50, mean in": into.loc[30:50].mean(),
        "26, total": into[26] + out[26],
        "73, total": into[73] + out[73],
        "75-76, mean in": into.loc[75:76].mean(),
        "75-76, mean out": out.loc[75:76].mean(),
    }


graphs = {"Algorithm 1": relative, "KernelGraph": tested}
columns = {(a, b): claims(con) for a in graphs for b, con in graphs[a].items()}
degrees = pd.DataFrame(columns)
print(degrees.round(1))
# sphinx_gallery_start_ignore
gains = degrees.xs("ictal", axis=1, level=1) > degrees.xs("preictal", axis=1, level=1)
assert gains[:3].to_numpy().tolist() == [[False, True]] * 3
sent = degrees.xs("ictal", axis=1, level=1)
assert (sent.loc["75-76, mean out"] > sent.loc["75-76, mean in"]).all()
for rule, winner in [(relative, "preictal"), (common, "ictal")]:
    assert max(rule, key=lambda name: kg.metrics.density(rule[name])) == winner
by_interval = counts.groupby("interval")["edges"]
assert by_interval.min()["ictal"] > 2 * by_interval.max()["preictal"]
# sphinx_gallery_end_ignore

# %%
# What replicates
# ---------------
# .. list-table::
#    :header-rows: 1
#
#    * - The paper's finding
#      - Algorithm 1, a threshold for each interval
#      - ``KernelGraph``
#    * - Fewer edges in seizures
#      - Yes, but one common threshold reverses it
#      - No: far more, in every seizure
#    * - Nodes 30 to 50 lose in-degree
#      - Yes
#      - No, they gain
#    * - Node 26 loses degree
#      - Yes
#      - No, it gains
#    * - Node 73 gains degree
#      - No, it loses
#      - Yes, as the whole grid does
#    * - 75 and 76 send more than they receive
#      - During seizures
#      - During seizures, through 76 alone
#
# Only the last holds under both methods. Two things limit this replication: the paper
# gives neither its threshold nor its penalty, and these files are a third party's copy,
# in which four of the seizures were processed (see :doc:`../datasets`).
