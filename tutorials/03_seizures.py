"""
Seizures: which contacts lead, and when
=======================================

We take a continuous recording with annotated onsets, rank its contacts, follow them
over time, and fit the graph. The data are 76 intracranial channels of one patient
(Kramer, Kolaczyk and Kirsch 2008). This is for research, not for diagnosis.
"""

# %%
# A continuous recording
# ----------------------
# With your own patient, begin with ``raw = mne.io.read_raw(...)``. These data were
# published as clips, 10 s before and 10 s during each seizure, so we join those of the
# four seizures that nobody has processed. MNE marks each joint, and no lag crosses it.

import mne
import numpy as np

import mne_kgti as kg

mne.set_log_level("warning")
# sphinx_gallery_thumbnail_number = 3

clips = kg.datasets.load_kramer()
pieces = clips["seizure in [3, 4, 5, 7]"].get_data()
raw = mne.concatenate_raws([mne.io.RawArray(x, clips.info) for x in pieces])
raw.annotations.append([10, 30, 50, 70], 0, "Seizure onset")

shown = raw.copy().pick(raw.ch_names[:20])
shown.set_annotations(mne.Annotations(10, 0, "Seizure onset"))
figure = shown.plot(duration=20, scalings=dict(ecog=1e-3), show_scrollbars=False)

# %%
# Rank the contacts
# -----------------
# :func:`~mne_kgti.make_seizure_epochs` finds the onsets and cuts an epoch on each side.
# :func:`~mne_kgti.stats.rank_nodes` pools the evidence of all of a contact's pairs.
# ``sent`` says how clearly a contact runs ahead of the others, and ``received`` how
# clearly it follows them. With a ``baseline``, the test is whether the contact leads
# more than it did before the onset.

epochs = kg.make_seizure_epochs(raw, duration=10)
ranks = kg.stats.rank_nodes(epochs, conditions="ictal", baseline="preictal", rng=0)
print(ranks.nlargest(5, "sent")[["node", "sent", "sent_pvalue", "received"]].round(3))

# %%
# ``highlight`` marks contacts of your own, such as the clinical onset zone or the
# resection. We do not know this patient's, and mark the three largest signals.

largest = {"Largest signals": list(ranks.nlargest(3, "variance")["node"])}
figure = kg.viz.plot_node_ranks(ranks, n_nodes=15, highlight=largest)

# %%
# Most top senders are among the contacts that discharge, but size alone would order
# them differently. Bars that chance could make are hollow.
#
# When do they lead?
# ------------------
# With ``window``, the contacts are ranked in each window of the continuous recording,
# here around the first onset. Faint cells are those that chance could make. The two
# clips were not contiguous, so the change at 10 s is more sudden than it was in the
# patient.

course = kg.stats.rank_nodes(raw, window=2, step=2, tmax=20, rng=0)
figure = kg.viz.plot_node_course(course, onset=10, highlight=largest, nodes=30)

# %%
# Do the seizures agree?
# ----------------------

each = kg.stats.rank_nodes(epochs, conditions="ictal", by="seizure", rng=0)
sent = each.pivot(index="node", columns="seizure", values="sent")
print(sent.corr("spearman").round(2))
print(sent.rank(ascending=False).loc[ranks.nlargest(3, "sent")["node"]].astype(int))

# %%
# They agree only in part. Ten seconds order most contacts by little more than chance,
# so pool the seizures, and trust the contacts that are significant.
#
# The graph
# ---------
# A rank counts every contact that follows, directly or not. The graph keeps only the
# direct links, so its busiest nodes need not be the top senders.

graphs = kg.kernel_connectivity_conditions(epochs)
figure = kg.viz.plot_graph(graphs, epochs.info)
# sphinx_gallery_start_ignore
top = ranks.nlargest(3, "sent")["node"]
assert set(top) != set(largest["Largest signals"])
assert top.isin(ranks.nlargest(15, "line_length")["node"]).mean() > 0.5
assert 0 < np.median(sent.corr("spearman")) < 0.7
assert kg.metrics.density(graphs["ictal"]) > 2 * kg.metrics.density(graphs["preictal"])
# sphinx_gallery_end_ignore

# %%
# With 3D positions, :func:`~mne_kgti.viz.plot_brain` draws the same in a glass brain.
# One command makes all of this, with a report::
#
#     mne-kgti run patient.edf --seizures --highlight 11 12 --out results
#
# Does the paper's finding replicate?
# -----------------------------------
# Moscu, Borsoi and Richard (2020) found *fewer* edges during these seizures. We repeat
# their analysis: each of the 16 clips is fitted alone by their algorithm, and the eight
# of an interval (preictal or ictal) are averaged. A pair's strength is here the norm of
# its coefficients, and the paper gives no threshold for it. We keep the pairs that
# reach 0.3 of their interval's largest norm, which gives the paper's Figures 2 and 3.

paper = kg.OnlineKernelGraph.from_paper("ecog")
fits = kg.kernel_connectivity(clips, paper, measure="strength", average=False)
norms = kg.stats.average(fits, by="event_name")
relative = {name: kg.metrics.threshold(con, share=0.3) for name, con in norms.items()}
figure = kg.viz.plot_matrix(relative, scale="each")
figure = kg.viz.plot_degree(relative, clips.info, scale="each")

# %%
# The decrease appears only when each interval has its own threshold. With a common one
# it reverses, and agrees with the tested graph above. These norms are in microvolts, so
# they follow the amplitude of the target, and seizures are large.

tau = np.nanpercentile([kg.metrics.dense(con) for con in norms.values()], 90)
common = {name: kg.metrics.threshold(con, tau) for name, con in norms.items()}
for name in norms:
    own, shared = (np.count_nonzero(g[name].get_data()) for g in (relative, common))
    print(f"{name:>8}: {own} edges at its own threshold, {shared} at the common one")

amplitude, incoming = clips.get_data().std(axis=-1), kg.metrics.strength(fits, "in")
correlation = np.corrcoef(amplitude.ravel(), incoming.ravel())[0, 1]
print(f"Correlation of a channel's incoming norms with its SD: {correlation:.2f}")
# sphinx_gallery_start_ignore
for rule, winner in [(relative, "preictal"), (common, "ictal")]:
    assert max(rule, key=lambda name: kg.metrics.density(rule[name])) == winner
# sphinx_gallery_end_ignore

# %%
# Two things limit this replication: the paper gives neither its threshold nor its
# penalty, and these files are a third party's copy (see :doc:`../datasets`).
