"""
Scalp EEG: references, filters and volume conduction
====================================================

On the scalp every electrode picks up every source, and choices that have nothing to do
with the brain can redraw a graph. We try each on purpose, with and without the default
treatment.
"""

# %%
# Volume conduction
# -----------------
# Six sources with *no links at all* are seen by 64 electrodes. Each electrode's past
# still helps to predict its neighbours, because they share the same sources. Every edge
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
# Three defences are on by default. The *guard* asks each edge for an asymmetry in time,
# which instantaneous mixing cannot make. *Unmixing* deals with sources that do
# interact, whose edges their neighbours would otherwise inherit. And each edge must
# exceed its *floor*, the strength that what is left of the mixing could give it.
#
# What a node is
# --------------
# A node is an electrode's signal, minus what it shares with the others at the same
# instant. The result says what else was done to the signals, here to EEGLAB's tutorial
# recording. Its two eye channels are typed as EOG, and so are not nodes.

raw = kg.datasets.load_eeglab()
model = kg.KernelGraph().fit(raw)
con = model.get_connectivity()
print(*json.loads(con.attrs["diagnostics"])["cleaning"], sep="\n")

graphs = {"Electrodes": kg.kernel_connectivity(raw, unmix=False), "Unmixed": con}
kg.viz.plot_graph(graphs, raw.info, scale="each")

# %%
# A node keeps the name of its sensor, and its pattern shows how far it spreads.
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
# leaves too little to tell direction by, and is refused: **do not band-pass first**.

wide = raw.copy().filter(0.5, 45)
print(f"0.5-45 Hz, no band named: {agreement(raw, wide):.2f}")
banded = agreement(raw, wide, fmin=4, fmax=30)
print(f"0.5-45 Hz, band 4-30 Hz:  {banded:.2f}")
try:
    kg.kernel_connectivity(raw.copy().filter(8, 13))
except ValueError as error:
    print(refusal := error)
# sphinx_gallery_start_ignore
assert banded > 0.9 and "narrow" in str(refusal)
# sphinx_gallery_end_ignore

# %%
# The amplifier
# -------------
# Many amplifiers sample their channels in turn, so that each reads the shared signal a
# fraction of a sample before the next. This clinical EDF was recorded so. The delays
# are measured from the data, and fall along a ramp nearly one sample high.

import matplotlib.pyplot as plt

edf = mne.io.read_raw(kg.datasets.fetch_edf(), preload=True)
graphs = {
    "As recorded": kg.kernel_connectivity(edf, keep="timing"),
    "Retimed": kg.kernel_connectivity(edf),
}
steps = json.loads(graphs["Retimed"].attrs["diagnostics"])["steps"]
(timing,) = (step for step in steps if step["step"] == "timing")
_, ax = plt.subplots(figsize=(6, 2.5), layout="constrained")
ax.plot(timing["delays"], "o", ms=4)
ax.set(xlabel="Place in the channel list", ylabel="Delay (samples)")

# %%
# Left as recorded, most edges run from later channels of the list to earlier ones,
# below the diagonal. Nearly all of them vanish once the timing is undone, and the
# aliased band above 38 Hz is left out.

kg.viz.plot_matrix(graphs)
# sphinx_gallery_start_ignore
before, after = (con.get_data("dense") > 0 for con in graphs.values())
assert np.tril(before).sum() > 0.6 * before.sum() and after.sum() < 0.2 * before.sum()
# sphinx_gallery_end_ignore

# %%
# Bands
# -----
# One broadband fit is split by frequency.

bands = kg.kernel_connectivity(raw, fmin=[8, 13], fmax=[13, 30])
kg.viz.plot_graph(bands, raw.info, scale="each")

# %%
# :doc:`../scalp` and :doc:`../cleaning` have the methods, and their measured limits.
