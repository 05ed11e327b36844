"""
Two groups, and a confound
==========================

We go from 84 files to a group test: one minute of resting EEG from each of 39 healthy
adolescents and 45 with symptoms of schizophrenia (Moscow State University; Borisov et
al. 2005). Then we ask whether the difference is about coupling, or about alpha power.
"""

# %%
# From files to graphs
# --------------------
# With ``out=``, :func:`~mne_kgti.run_cohort` would also save each result, and resume
# after an interruption. A consensus graph keeps the edges that many subjects have.

import mne
import numpy as np
import pandas as pd
from scipy.stats import spearmanr, ttest_ind

import mne_kgti as kg

mne.set_log_level("warning")

study = kg.run_cohort(kg.datasets.fetch_msu(), n_jobs=1)
healthy, patients = study["healthy"], study["schizophrenia"]

raws = kg.datasets.load_msu()
info = raws["healthy"][0].info
usual = {name: kg.stats.consensus(cohort, share=0.3) for name, cohort in study.items()}
kg.viz.plot_graph(usual, info)

# %%
# A first result
# --------------
# The healthy have denser graphs, and it is tempting to stop at a t-test.

subjects = pd.DataFrame(
    dict(
        group=name,
        density=kg.metrics.density(con),
        alpha=raw.compute_psd(fmin=8, fmax=13).get_data().mean() * 1e12,  # µV²/Hz
    )
    for name in study
    for con, raw in zip(study[name], raws[name], strict=True)
)
by_group = subjects.groupby("group")
print(by_group.median().round(3))

naive = ttest_ind(*(own["density"] for _, own in by_group), equal_var=False)
print(f"t-test on density: p = {naive.pvalue:.2g}")

# %%
# They also have more alpha power
# -------------------------------
# Scaling a signal changes no edge. But a rhythm that stands higher above the noise
# makes links easier to detect. If that is at work here, density should follow alpha
# power *within* a group too.

for name, own in by_group:
    rho, p = spearmanr(own["alpha"], own["density"])
    print(f"{name}: density with alpha power, ρ = {rho:.2f} (p = {p:.2g})")
    # sphinx_gallery_start_ignore
    assert name != "healthy" or (rho > 0 and p < 0.05)
    # sphinx_gallery_end_ignore

# %%
# A test that allows for it
# -------------------------
# Among the healthy, density follows alpha, so edge counts cannot settle the question.
# :func:`~mne_kgti.stats.compare_groups` permutes the subjects' unthresholded values. By
# default an edge must differ in strength and also in its time-reversed asymmetry, which
# mixing and sensor noise cannot fake. We add alpha power as a covariate. Red is higher
# in the healthy group, which is ``a`` in the table.

log_alpha = np.log(subjects[["alpha"]])
test = kg.stats.compare_groups(healthy, patients, covariates=log_alpha, rng=0)
print(test.table[["a", "b", "effect_size", "pvalue"]].round(3))
kg.viz.plot_comparison(test, info, kind="matrix")

# %%
# The table counts pairs above one strict threshold for everybody, so its densities are
# lower than those above. Here is how much the answer depends on the test.


def summary(**options):
    """Compare the groups, and count what is significant."""
    test = kg.stats.compare_groups(healthy, patients, rng=0, **options)
    return {
        "edges": (test.edge_pvalue <= 0.05).sum(),
        "components": sum(component.pvalue <= 0.05 for component in test.components),
        "density: g": test.table.loc["density", "effect_size"],
        "density: p": test.table.loc["density", "pvalue"],
    }


results = {
    "strength alone": summary(quantity="strength"),
    "strength alone, given alpha": summary(quantity="strength", covariates=log_alpha),
    "default": summary(),
    "default, given alpha": summary(covariates=log_alpha),
}
print(pd.DataFrame.from_dict(results, orient="index").round(3))
# sphinx_gallery_start_ignore
assert naive.statistic > 0
assert by_group["alpha"].median().idxmax() == "healthy"
assert (
    results["strength alone"]["edges"] > results["default, given alpha"]["edges"] == 0
)
# sphinx_gallery_end_ignore

# %%
# Strength alone finds edges that differ, but noise and mixing can make those. With the
# default test and alpha power accounted for, none is left. That does not show the
# groups to be alike: alpha may be part of the illness, and adjusting for it then
# removes a real effect. Choose the test before looking, since four tests are four
# chances, and report the confound either way.
#
# Moscu et al. (2020) found denser graphs in patients, the opposite of our first result.
# They had three subjects a group, a task and no test, so neither refutes the other.
