"""
Source space
============

To say that one *region* drives another, estimate the sources first and fit the graph
between them. We do so on a spherical head, where the answer is known.
"""

# %%
# Six sources, 64 electrodes
# --------------------------
# Four links join six dipoles. The electrodes record their mixture, with noise at 10 dB.

import mne
from sklearn.metrics import roc_auc_score

import mne_kgti as kg

mne.set_log_level("warning")

network = kg.simulation.nonlinear_var(6, 12000, 4, sfreq=200, rng=0)
raw, truth, sources = kg.simulation.sphere_model(network, return_sources=True, rng=0)
names = sources.signals.ch_names

# %%
# The inverse
# -----------
# A beamformer gives a time course for each location. Here the locations and the head
# are exact, which flatters the result. With real data they come from an atlas and an
# MRI.

raw.set_eeg_reference(projection=True)
epochs = mne.make_fixed_length_epochs(raw, duration=5.0, preload=True)
filters = mne.beamformer.make_lcmv(
    epochs.info,
    sources.forward,
    data_cov=mne.compute_raw_covariance(raw),
    noise_cov=sources.noise_cov,
    pick_ori="max-power",
)
estimates = mne.beamformer.apply_lcmv_epochs(epochs, filters, return_generator=True)
time_courses = (estimate.data for estimate in estimates)

# %%
# With cortical labels, that last line becomes the following. Keep the sign of the
# signals: ``mode="mean_flip"`` does, while the length of a free dipole does not.
#
# .. code-block:: python
#
#    time_courses = mne.extract_label_time_course(
#        estimates, labels, src, mode="mean_flip", return_generator=True
#    )
#
# Net flow
# --------
# No inverse separates sources fully, and leakage lends strength to pairs that have no
# link. ``measure="flow"`` keeps the part that changes sign when time is reversed, which
# leakage does not. It is positive from the leader to the follower.

flow, strength, edges = kg.kernel_connectivity(
    time_courses,
    sfreq=epochs.info["sfreq"],
    names=names,
    measure=["flow", "strength", "edges"],
)
print(
    "True links:",
    [f"{names[s]} → {names[t]}" for s, t in zip(*truth.nonzero(), strict=True)],
)
kg.viz.plot_graph(flow)

# %%
# Summed over each node's partners, flow tells senders from receivers.

kg.viz.plot_flow(flow)

# %%
# How well are the links ranked?
# ------------------------------
# An AUROC of 1 puts every true link above every other pair. This is one draw;
# :doc:`../accuracy` has many.

pairs = kg.stats.to_dataframe([flow, strength, edges])
linked = [
    truth[names.index(s), names.index(t)]
    for s, t in pairs[["source", "target"]].to_numpy()
]
for measure in ("flow", "strength"):
    print(f"AUROC of {measure}: {roc_auc_score(linked, pairs[measure]):.2f}")
print(f"EIER of the tested edges: {kg.metrics.eier(edges, truth):.1f}%")

# %%
# Flow is a net quantity, so two equal links in opposite directions cancel. It ranks
# pairs and does not test them: report it beside the tested edges.
