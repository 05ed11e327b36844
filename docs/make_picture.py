"""Draw the README's picture: python docs/make_picture.py."""

from pathlib import Path

import matplotlib.pyplot as plt
import mne
import numpy as np

import mne_kgti as kg

NAMES = "Fp1 Fp2 F7 F3 Fz F4 F8 T7 C3 Cz C4 T8 P7 P3 Pz P4 P8 O1 O2"
LINKS = "O1-P7 O1-P3 O2-P4 O2-T8 P7-T7 P3-C3 P3-Cz P4-Pz C3-F7 Cz-Fz Cz-F4 T8-F8 Fz-Fp1"

names = NAMES.split()
truth = np.zeros((len(names), len(names)), bool)
for link in LINKS.split():
    truth[*map(names.index, link.split("-"))] = True

# The signals are drawn at electrode positions, but no head has mixed them.
raw, _ = kg.simulation.nonlinear_var(
    n_times=6000, graph=truth, size=[0.25, 0.35, 0.5, 0.3], rng=0
)
model = kg.KernelGraph().fit(raw.get_data(), sfreq=raw.info["sfreq"], names=names)
print(f"EIER: {kg.metrics.eier(model.adjacency_, truth):.1f}%")

share = model.get_connectivity("nonlinearity").get_data("dense")
nonlinear = model.strength_ * model.adjacency_ * (share > 0.8)
source, target = np.unravel_index(nonlinear.argmax(), truth.shape)

figure, axes = plt.subplot_mosaic(
    "a..;abc;a..",
    figsize=(9, 3.6),
    width_ratios=[6, 5, 5],
    height_ratios=[1, 8, 1],
    layout="constrained",
)
info = mne.create_info(names, raw.info["sfreq"], "eeg")
kg.viz.plot_graph(model, info, axes=axes["a"], show=False)
kg.viz.plot_edge(model, source, target, axes=[axes["b"], axes["c"]], show=False)
axes["b"].findobj(lambda artist: artist.get_gid() == "why")[0].remove()
figure.savefig(Path(__file__).parent / "_static" / "graph.png", dpi=100)
