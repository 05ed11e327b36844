"""
Two groups, and what else differs
=================================

We go from 84 files to a group test and a classifier: one minute of resting EEG from
each of 39 healthy adolescents and 45 with symptoms of schizophrenia (Moscow State
University; Borisov et al. 2005). On the way we ask whether a difference is about
coupling at all. For a BIDS folder, ``mne-kgti study`` runs the same tests in
:doc:`one command </cohorts>`.
"""

# %%
# The edges that each group shares
# --------------------------------
# With ``out=``, :func:`~mne_kgti.run_cohort` would also save each result, and resume
# after an interruption. :func:`~mne_kgti.stats.compare_chance` pools the evidence of
# the subjects, so it also finds edges that are too weak to show in any one of them.

import mne
import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import mne_kgti as kg

mne.set_log_level("warning")

study = kg.run_cohort(kg.datasets.fetch_msu(), n_jobs=1)
healthy, patients = study["healthy"], study["schizophrenia"]
raws = [raw for group in kg.datasets.load_msu().values() for raw in group]

shared = kg.stats.compare_chance(healthy, rng=0)
kg.viz.plot_comparison(shared, raws[0].info)

# %%
# What else differs
# -----------------
# Before comparing graphs, compare the recordings. An ``auc`` of 0.5 is no difference.

others = kg.stats.compare_recordings(healthy, patients)
print(others.round(3))
# sphinx_gallery_start_ignore
assert (others.loc[["alpha", "above_45"], "pvalue"] <= 0.05).all()
assert (others.loc[["alpha", "above_45"], "auc"] > 0.5).all()
# sphinx_gallery_end_ignore

# %%
# The healthy have more alpha power, and a rhythm that stands higher above the noise
# makes links easier to detect. More of the delays between their channels could be
# measured and undone (``timing``). They also have more power above 45 Hz, where scalp
# EEG is mostly muscle and amplifier noise. That alone tells the groups apart:

is_patient = np.repeat([False, True], [len(healthy), len(patients)])


def auc(X, *steps):
    """Cross-validate a logistic regression."""
    model = make_pipeline(*steps, StandardScaler(), LogisticRegression())
    folds = StratifiedKFold(shuffle=True, random_state=0)
    return cross_val_score(model, X, is_patient, cv=folds, scoring="roc_auc").mean()


noise = [raw.compute_psd(fmin=52, fmax=63).get_data().mean(axis=1) for raw in raws]
from_noise = auc(np.log(noise))
print(f"AUC of power at 52-63 Hz: {from_noise:.2f}")

# %%
# A test that allows for it
# -------------------------
# :func:`~mne_kgti.stats.compare_groups` permutes the subjects' unthresholded values. By
# default an edge must differ in strength, and also in how far its source leads its
# target, which volume conduction and sensor noise cannot fake. We add the confounds as
# covariates. Red is higher in the healthy group, which is ``a`` in the table.

facts = pd.concat(map(kg.stats.describe_recordings, [healthy, patients]))
confounds = facts[["alpha", "timing", "above_45"]]
test = kg.stats.compare_groups(healthy, patients, covariates=confounds, rng=0)
print(test.table[["a", "b", "effect_size", "pvalue"]].round(3))
kg.viz.plot_comparison(test, raws[0].info, kind="matrix")
# sphinx_gallery_start_ignore
assert test.edge_pvalue.min() > 0.05
# sphinx_gallery_end_ignore

# %%
# No edge differs. That does not show the groups to be alike: alpha may be part of the
# illness, and adjusting for it then removes a real effect. Choose the covariates before
# looking, since each further test is a further chance, and report the confounds either
# way.
#
# Graphs as features
# ------------------
# Many small differences can classify where no single edge is significant.
# :class:`~mne_kgti.GraphFeatures` gives each pair's strength and flow in five bands,
# and what it shares at lag 0. It first removes everything above 45 Hz, and it fits each
# recording once for all the folds.

from_graphs = auc(raws, kg.GraphFeatures())
print(f"AUC of the graphs: {from_graphs:.2f}")
# sphinx_gallery_start_ignore
assert min(from_graphs, from_noise) > 0.8
# sphinx_gallery_end_ignore

# %%
# The graphs tell the groups apart without that noise. But whatever changed it between
# the groups may also act below 45 Hz, so only subjects recorded elsewhere can show that
# the classifier has learnt the illness.
