"""
Source space
============

To say that one *place* drives another, find the places that interact and fit the graph
between those. We do so on a simulated cortex, where the answer is known, and then on a
real recording.
"""

# %%
# Three links in a whole cortex
# -----------------------------
# Six linked patches lie among 500 other sources. As in a real study, the forward model
# is not exact: it has another grid than the simulation, and does not know of the errors
# in the head's position and the sensors' gains.

import json

import numpy as np
from scipy.spatial.distance import cdist

import mne_kgti as kg

raw, truth, cortex = kg.simulation.cortex_model(3, n_waves=0, rng=0)
for source, target in np.argwhere(truth):
    print(f"{cortex.regions[source]} → {cortex.regions[target]}")

# %%
# At the sensors
# --------------
# Each end of a link shows at many electrodes, most of all to either side of it where
# it lies in a sulcus. An edge between two electrodes is therefore not a link between
# the cortex under them, and the edges do not count the links.

sensors = kg.kernel_connectivity(raw, verbose=False)
kg.viz.plot_graph(sensors, raw.info)

# %%
# Located first
# -------------
# With a forward model the nodes are the places themselves. Each has a position and an
# uncertainty, in metres.

con = kg.kernel_connectivity_sources(raw, cortex.forward)
distance = cdist(json.loads(con.attrs["positions"]), cortex.positions)
for name, error, stated in zip(
    con.names, distance.min(axis=1), json.loads(con.attrs["uncertainty"]), strict=True
):
    print(f"{name}: {1e3 * error:.0f} mm from a patch; stated {1e3 * stated:.0f} mm")
kg.viz.plot_brain(con)
# sphinx_gallery_start_ignore
edges = distance.argmin(axis=1)[np.argwhere(con.get_data("dense"))]
assert sorted(edges.tolist()) == np.argwhere(truth).tolist()
# sphinx_gallery_end_ignore

# %%
# Between regions
# ---------------
# Places differ between people. With ``labels`` every subject has the same nodes, so the
# results go straight into :func:`~mne_kgti.stats.compare_groups`. A place near a border
# may be given to the region next door, and one on the medial wall to none.

regions = kg.kernel_connectivity_sources(
    raw, cortex.forward, cortex.labels, verbose=False
)
kg.viz.plot_circle(regions)

# %%
# A real recording on a template head
# -----------------------------------
# The EEGLAB recording has 30 electrodes and no MRI, so we use the fsaverage head. Its
# responses to the stimuli and button presses are regressed out first, as always.

raw = kg.datasets.load_eeglab()
forward, _ = kg.simulation.template_head(raw.info)
real = kg.kernel_connectivity_sources(raw, forward)
kg.viz.plot_brain(real)

# %%
# Thirty electrodes hold only so many places, and the log says that the search stopped
# before it reached chance: these are the clearest, not all. To see how far to trust
# them, locate each half of the recording alone.

halves = [
    kg.kernel_connectivity_sources(raw, forward, **half, verbose=False)
    for half in (dict(tmax=119), dict(tmin=119))
]
apart = cdist(*(json.loads(half.attrs["positions"]) for half in halves)).min(axis=1)
print(f"Median distance to a place of the other half: {1e3 * np.median(apart):.0f} mm")
stated = json.loads(real.attrs["uncertainty"])
print(f"Median uncertainty: {1e3 * np.median(stated):.0f} mm")
# sphinx_gallery_start_ignore
assert "before it reached chance" in real.attrs["diagnostics"]
assert np.median(apart) < 0.035
# sphinx_gallery_end_ignore

# %%
# Such positions name a part of a lobe, not a gyrus. A short edge may be a wave that
# crosses the cortex, and no pathway. :doc:`../sources` has the method and its measured
# limits.
