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

import mne_kgti as kg

mne.set_log_level("warning")

study = kg.run_cohort(kg.datasets.fetch_msu(), n_jobs=1)
healthy, patients = study["healthy"], study["schizophrenia"]

raws = kg.datasets.load_msu()
info = raws["healthy"][0].info
usual = {name: kg.stats.consensus(cohort, share=0.3) for name, cohort in study.items()}
kg.viz.plot_graph(usual, info)

# %%
# The test
# --------
# The groups are compared on unthresholded values, by permuting subjects. Red is higher
# in the healthy group, which is ``a`` in the table.

test = kg.stats.compare_groups(healthy, patients, rng=0)
print(test.table[["a", "b", "effect_size", "pvalue"]].round(3))
kg.viz.plot_comparison(test, info, kind="matrix")

# %%
# The groups also differ in alpha power
# -------------------------------------

subjects = pd.DataFrame(
    dict(group=name, alpha=raw.compute_psd(fmin=8, fmax=13).get_data().mean())
    for name in raws
    for raw in raws[name]
)
median = subjects.groupby("group")["alpha"].median()
ratio = median["healthy"] / median["schizophrenia"]
print(f"Median alpha power, healthy over patients: {ratio:.1f}")

# %%
# Scaling a signal changes no edge. But a rhythm that stands higher above the noise is
# easier to predict, and so are its links. If that matters here, density should follow
# alpha power *within* the groups.

log_alpha = np.log(subjects[["alpha"]])
within = kg.stats.correlate_score(
    healthy + patients, log_alpha["alpha"], covariates=subjects[["group"]], rng=0
)
r, p = within.table.loc["density", ["effect_size", "pvalue"]]
print(f"Density with log alpha power, given the group: r = {r:.2f}, p = {p:.3f}")

# %%
# What is left after adjusting
# ----------------------------
# It does, so we repeat the test with alpha power as a covariate. For contrast we also
# test strength alone. The default requires the time-reversed asymmetry to differ too,
# which mixing and sensor noise cannot fake.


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
    "default": summary(),
    "default, given alpha": summary(covariates=log_alpha),
    "strength": summary(quantity="strength"),
    "strength, given alpha": summary(quantity="strength", covariates=log_alpha),
}
print(pd.DataFrame.from_dict(results, orient="index").round(3))
# sphinx_gallery_start_ignore
assert r > 0 and p < 0.05
assert results["default"]["density: p"] < 0.05
assert results["default"]["density: g"] > results["default, given alpha"]["density: g"]
# sphinx_gallery_end_ignore

# %%
# By the default test the healthy group has the denser graphs, and the gap narrows once
# alpha power is accounted for. These data cannot say whether alpha is a nuisance or
# part of the illness, so a paper should give both results. Choose the test before
# looking: four tests are four chances.
#
# Moscu et al. (2020) found denser graphs in patients, the opposite sign. They had three
# subjects a group, a task and no test, so neither result refutes the other.
