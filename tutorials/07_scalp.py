"""
Scalp EEG: references, filters and volume conduction
====================================================

On the scalp every electrode hears every source, and choices that have nothing to do
with the brain can redraw a graph. We try each on purpose, with and without the default
treatment.
"""

# %%
# Volume conduction
# -----------------
# Six sources with *no links at all* are seen by 64 electrodes. Each electrode's past
# still helps to predict its neighbours, because they hear the same sources. Every edge
# below is false.

import json

import mne
import numpy as np

import mne_kgti as kg

mne.set_log_level("warning")

unlinked = kg.simulation.nonlinear_var(6, 12000, n_edges=0, sfreq=200, rng=0)
mixed, _ = kg.simulation.sphere_model(unlinked, rng=0)
graphs = {
    "Unguarded": kg.kernel_connectivity(mixed, leakage=False, unmix=False),
    "Default": kg.kernel_connectivity(mixed),
}
kg.viz.plot_graph(graphs, mixed.info, show_names=False)
# sphinx_gallery_start_ignore
assert kg.metrics.density(graphs["Unguarded"]) > 10 * kg.metrics.density(
    graphs["Default"]
)
# sphinx_gallery_end_ignore

# %%
# Two defences are on by default. The leakage guard asks each edge for an asymmetry in
# time, which instantaneous mixing cannot make. Unmixing deals with sources that do
# interact, whose edges their neighbours would otherwise inherit.
#
# What a node is
# --------------
# For mixed sensors, ``unmix="auto"`` makes the nodes by symmetric whitening of the
# innovations, the part of each sample that the past does not predict. It uses ICA only
# where ICA removes most of the coupling. The result says which was used, here on
# EEGLAB's tutorial recording.

raw = kg.datasets.load_eeglab().load_data()
model = kg.KernelGraph().fit(raw)
con = model.get_connectivity()
print(*json.loads(con.attrs["diagnostics"])["cleaning"], sep="\n")

graphs = {"Electrodes": kg.kernel_connectivity(raw, unmix=False), "Unmixed": con}
kg.viz.plot_graph(graphs, raw.info, scale="each")

# %%
# A node keeps the name of its closest sensor, and its pattern shows how far it spreads.
# It is not the cortex under that electrode: for anatomy, see
# :ref:`sphx_glr_tutorials_08_source_space.py`.

kg.viz.plot_patterns(model, raw.info)

# %%
# The reference
# -------------
# We correlate the strength of all pairs before and after changing the reference. By
# default the fit sets its own reference, so yours drops out.


def agreement(first, second, **options):
    """Correlate the strengths that two versions of a recording give."""
    pairs = [
        kg.kernel_connectivity(inst, measure="strength", **options)
        for inst in (first, second)
    ]
    return np.corrcoef([kg.stats.to_dataframe(c)["strength"] for c in pairs])[0, 1]


average = raw.copy().set_eeg_reference("average")
single = raw.copy().set_eeg_reference(["Cz"])
print(f"Average reference, unmix=False: {agreement(raw, average, unmix=False):.2f}")
print(f"Average reference, default:     {agreement(raw, average):.2f}")
print(f"Cz reference, default:          {agreement(raw, single):.2f}")

# %%
# Filters
# -------
# A filter smears the past into the present, and the past is what the model reads. Name
# the band with ``fmin`` and ``fmax``, and a wide filter hardly matters. A narrow one
# changes the graph even within its own band, so **do not band-pass first**.

wide, narrow = raw.copy().filter(0.5, 45), raw.copy().filter(8, 13)
print(f"0.5-45 Hz, no band named: {agreement(raw, wide):.2f}")
print(f"0.5-45 Hz, band 4-30 Hz:  {agreement(raw, wide, fmin=4, fmax=30):.2f}")
print(f"8-13 Hz, band 8-13 Hz:    {agreement(raw, narrow, fmin=8, fmax=13):.2f}")

# %%
# Bands
# -----
# One broadband fit is split by frequency.

bands = kg.kernel_connectivity(raw, fmin=[8, 13], fmax=[13, 30])
kg.viz.plot_graph(bands, raw.info, scale="each")

# %%
# :doc:`../scalp` has the methods, and their measured limits.
