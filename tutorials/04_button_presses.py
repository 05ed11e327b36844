"""
Button presses
==============

We follow a graph through a real task, EEGLAB's tutorial recording, and test it against
a baseline. Then we give the recipe for the paper's third experiment, Figure 4 and
Table 1.
"""

# %%
# Windows around the press
# ------------------------
# Half a second of one trial is far too short for a graph, so each window pools the same
# times of every trial. The eye channels are conditioned on, without becoming nodes.

import json

import mne

import mne_kgti as kg

mne.set_log_level("warning")

raw = kg.datasets.load_eeglab()
events, codes = mne.events_from_annotations(raw)
epochs = mne.Epochs(
    raw, events, {"press": codes["rt"]}, tmin=-1.5, tmax=1, baseline=None, preload=True
)
options = dict(window=0.5, step=0.25, confounds=["EOG1", "EOG2"])

con = kg.kernel_connectivity_windows(epochs, **options)
diagnostics = json.loads(con.attrs["diagnostics"])
print(*diagnostics["cleaning"], sep="\n")
# sphinx_gallery_start_ignore
removed = {step["event"] for step in diagnostics["steps"] if step["step"] == "evoked"}
assert removed == {"press", "square"}
# sphinx_gallery_end_ignore

# %%
# Two responses were removed: the one to the press, and the one to the square that came
# before it, whose times the epochs carry as annotations. Each reaches the channels at
# latencies of its own, which would pass for links. If the response is what you study,
# pass ``keep="evoked"`` (see :doc:`../cleaning`).

kg.viz.plot_graph(con, epochs.info, times=[-1, 0])

# %%

kg.viz.plot_time_course(con)

# %%
# Did anything change?
# --------------------
# An edge that is found in one window and not in another has not been shown to differ
# between them. That takes a test, corrected over all edges and times. It fits blocks of
# trials separately, and compares each window with the time long before the press. It
# tests single edges, and also *components*: sets of connected edges that change
# together.

test = kg.stats.compare_baseline(epochs, baseline=(None, -0.75), rng=0, **options)
print(f"{len(epochs)} trials")
print("Edges and times that differ:", (test.edge_pvalue <= 0.05).sum())
print("Components that differ:", sum(c.pvalue <= 0.05 for c in test.components))
kg.viz.plot_time_course(test)

# %%
# Only a marked cell is a finding; the rest of the colour is within chance. One short
# session gives this test little power, so finding nothing does not show that nothing
# changes. For a study, pass it a list with each subject's windows.
#
# The paper's button-tone experiment
# ----------------------------------
# The recordings of Ford et al. (2014) need a Kaggle login (see :doc:`../datasets`).
#
# .. important::
#    **The files below are simulated**, and written in that study's format so that the
#    recipe runs. All six come from one network, so their figure and table say nothing
#    about schizophrenia, and we have not reproduced the paper's values.
#
# With the real recordings, skip this block and point ``folder`` at them.

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

temporary = TemporaryDirectory()
folder = Path(temporary.name)

network = kg.simulation.random_graph(70, 140, rng=0)
condition, trial, sample = np.indices((3, 2, 3072)).reshape(3, -1) + 1
for subject in (1, 2, 3, 67, 68, 69):
    signals, _ = kg.simulation.nonlinear_var(
        graph=network, n_times=len(sample), rng=subject
    )
    values = signals.get_data()
    keys = [np.full(len(sample), subject), trial, condition, sample]
    rows = np.vstack([*keys, 10 * values / values.std()]).T
    np.savetxt(folder / f"{subject}.csv", rows, fmt="%g", delimiter=",")

# %%
# Figure 4
# ^^^^^^^^
# For each subject, one running model takes 5000 samples of each task in turn, and is
# read after each. The graphs are then averaged by group: in the study, subjects 1 to 3
# are healthy, and 67 to 69 have schizophrenia.

groups = {"subjects 1-3": [1, 2, 3], "subjects 67-69": [67, 68, 69]}
tasks = ["button_tone", "tone", "button"]
study = kg.run_cohort(
    {name: [folder / f"{n}.csv" for n in numbers] for name, numbers in groups.items()},
    kg.OnlineKernelGraph.from_paper("eeg"),
    measure="strength",
    conditions=tasks,
    n_samples=5000,
    running=True,
    n_jobs=1,
)
# sphinx_gallery_start_ignore
temporary.cleanup()
# sphinx_gallery_end_ignore

kg.viz.plot_matrix({name: kg.stats.average(cohort) for name, cohort in study.items()})

# %%
# Table 1
# ^^^^^^^
# Density and mean in-degree at one threshold for everybody. The paper gives no
# threshold, so we take the one that keeps a third of all pairs, near its densities. It
# reports 0.356, 0.286 and 0.310 for the healthy, and 0.410, 0.451 and 0.395 for the
# patients.

import pandas as pd

pairs = kg.stats.to_dataframe(study["subjects 1-3"] + study["subjects 67-69"])
tau = pairs["strength"].quantile(2 / 3)
tables = {}
for task in tasks:
    a, b = ([subject[task] for subject in cohort] for cohort in study.values())
    tables[task] = kg.stats.compare_groups(a, b, threshold=tau, verbose="error").table

table = pd.concat(tables)[["a", "b", "pvalue"]]
print(table.rename(columns=dict(zip("ab", groups, strict=True))).round(3))
# sphinx_gallery_start_ignore
assert (np.diff(table.xs("density", level=1)[["a", "b"]], axis=0) > 0).all()
# sphinx_gallery_end_ignore

# %%
# Our network never changes, yet the density climbs from task to task: the running
# model is still learning, so the order of the tasks is confounded with their effect.
# And three subjects against three can be split in only 20 ways, so no two-sided p-value
# can be under 0.1. To test the paper's claim, drop the preset and ``running=True``, and
# use all 81 subjects, whom :func:`~mne_kgti.datasets.read_ford_subjects` lists.
