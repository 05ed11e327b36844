"""
Live tracking, and stopping early
=================================

``OnlineKernelGraph`` updates its graph as samples arrive. We replay a file as a stream,
watch the graph follow a change, and let it end a recording that has gone on long
enough.
"""

# %%
# A network that is rewired
# -------------------------
# Ten signals have one set of links for a minute, and another for the next.

from pathlib import Path
from tempfile import TemporaryDirectory

import mne

import mne_kgti as kg

mne.set_log_level("warning")

graphs = [kg.simulation.random_graph(10, 12, rng=seed) for seed in (0, 1)]
simulated, (before, after) = kg.simulation.nonlinear_var(
    graph=graphs, n_times=6000, rng=0
)

temporary = TemporaryDirectory()
folder = Path(temporary.name)
simulated.save(folder / "rewired_raw.fif")
raw = mne.io.read_raw(folder / "rewired_raw.fif")

# %%
# Follow it
# ---------
# The stream gives a graph for each second, from past samples only. We score each one
# against the *second* network: the error stays high until the rewiring at sample 6000,
# and then falls as the old links are forgotten.

snapshots = list(kg.kernel_connectivity_stream(raw, every=1.0))
kg.viz.plot_convergence(snapshots, after, samples=[6000, 7000, 12000])

# %%
# Edge by edge, the old links fade and the new ones grow. ``memory``, in seconds, sets
# how fast. A shorter one follows sooner, and misses more of the weak links.

over_time = kg.kernel_connectivity_windows(raw, kg.OnlineKernelGraph(), window=2.0)
kg.viz.plot_time_course(over_time, edges=24)

# %%
# Stop when the graph has settled
# -------------------------------
# With ``until_stable=True`` the stream ends itself, and says why. A settled graph is
# one that has stopped changing: links too weak for the model's memory are still
# missed, and nothing is known of what would have come later.

stream = kg.kernel_connectivity_stream(raw, until_stable=True)
*_, last = stream
print(stream.stop_reason)
print(f"EIER against the first network: {kg.metrics.eier(last, before):.1f}%")
# sphinx_gallery_start_ignore
assert last.attrs["stable"] and last.attrs["time"] < 60
# sphinx_gallery_end_ignore

# %%
# How sure is an edge?
# --------------------
# The running model gives p-values too, and each pair's *floor*. That is the strength
# that noise and mixing could give the pair as a side effect of the other links. An edge
# must exceed it.

pvalue, floor = stream.model.get_connectivity(["pvalue", "floor"])
found = last.get_data() > 0
print(f"The least certain edge has p = {pvalue.get_data()[found].max():.1g}")
margin = last.get_data()[found] - floor.get_data()[found]
print(f"The closest to its floor is {margin.min():.2f} SD above it")
# sphinx_gallery_start_ignore
assert margin.min() > 0
# sphinx_gallery_end_ignore

# %%
# Pause and resume
# ----------------
# A checkpoint holds the whole state of the model, so it can go on in another process.

stream.model.save(folder / "model.npz")
model = kg.read_model(folder / "model.npz")
model.partial_fit(raw.copy().crop(tmin=last.attrs["time"]))
error = kg.metrics.eier(model.get_connectivity(), after)
print(f"EIER against the second network, at the end: {error:.1f}%")
temporary.cleanup()

# %%
# From an amplifier
# -----------------
# Install the ``live`` extra, and pass the name of an LSL stream in place of ``raw``.
# The command draws the graph as it changes, and saves it on exit:
#
# .. code-block:: console
#
#    mne-kgti live MyAmplifier --until-stable --out session
