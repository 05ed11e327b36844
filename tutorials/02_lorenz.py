"""
The paper's Lorenz experiment
=============================

Moscu, Borsoi and Richard (2020) learn a graph one sample at a time. Their first
experiment, Figure 1, uses the Lorenz system: each of its three variables drives the
other two, except that the third does not drive the first.
"""

# %%
# Figure 1
# --------
# The ``"lorenz"`` preset is their Algorithm 1 with their settings. ``history=1`` keeps
# the graph after every sample.

import mne

import mne_kgti as kg

mne.set_log_level("warning")

raw, truth = kg.simulation.lorenz(n_times=300)
model = kg.OnlineKernelGraph.from_paper("lorenz", history=1).fit(raw)
kg.viz.plot_convergence(model, truth, samples=[50, 150, 250])
# sphinx_gallery_start_ignore
assert kg.metrics.eier(model.get_connectivity(), truth) == 0
# sphinx_gallery_end_ignore

# %%
# The share of wrong pairs (EIER) falls to zero within 300 samples, as published.
#
# Why it is cheap
# ---------------
# The model describes each channel by a *dictionary* of its earlier samples, called
# atoms. A sample joins the dictionary only if it is unlike those already there. The
# dictionaries soon stop growing, and so does the cost of an update. The paper reports
# 6 to 8 atoms.

print("Atoms:", model.dictionary_sizes_)
kg.viz.plot_dictionary(model)

# %%
# The threshold does much of the work
# -----------------------------------
# An edge is a pair whose coefficients have a norm of at least τ. The paper does not
# give τ; the preset's 9.5 was chosen to separate the true links from the absent one.
# The absent link, N3 → N1, is the weakest, but it is far from zero.

strength = model.get_connectivity("strength")
kg.viz.plot_matrix(strength)

for tau in (3, 9.5, 20):
    error = kg.metrics.eier(kg.metrics.threshold(strength, tau), truth)
    print(f"τ = {tau:>3}: EIER {error:.0f}%")

# %%
# With real data there is no truth to set τ by. That is why both estimators test their
# edges by default, and the presets are kept for reproducing the paper. See
# :doc:`../choosing`.
