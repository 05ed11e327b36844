"""
A first graph
=============

We simulate a small network, recover it, and ask what each edge is made of. Because the
true graph is known, every step can be checked.
"""

# %%
# Eight signals, ten links
# ------------------------
# Each link passes one signal to another after a short delay. Some are linear. Others,
# such as a square, leave no correlation for a linear method to find.

import mne

import mne_kgti as kg

mne.set_log_level("warning")

raw, truth = kg.simulation.nonlinear_var(n_nodes=8, n_times=6000, n_edges=10, rng=0)

# %%
# The graph
# ---------
# One call takes a ``Raw``, ``Epochs`` or an array, and there is nothing to tune. An
# arrow means that the source's past helps to predict the target, given all the other
# channels. The edge identification error rate (EIER) is the share of all ordered pairs
# that are wrong: links that were missed, and edges that are false.

con = kg.kernel_connectivity(raw)
print(f"EIER: {kg.metrics.eier(con, truth):.1f}%")
kg.viz.plot_graph(con, raw.info)

# %%
# The result is an ordinary mne-connectivity ``Connectivity``. Rows are sources, and
# columns are targets.

kg.viz.plot_matrix(con)

# %%
# What each edge is
# -----------------
# Several measures come from one fit. ``edges`` holds each edge's strength, which is
# about the share of the target's prediction error that the source removes.
# ``nonlinearity`` is the part of that strength that a linear model would miss, and
# ``delay`` is in seconds.

model = kg.KernelGraph().fit(raw)
measures = model.get_connectivity(["edges", "pvalue", "nonlinearity", "delay"])
table = kg.stats.to_dataframe(measures).query("edges > 0")
print(table.to_string(index=False, float_format="{:.2g}".format))

# %%
# The model also holds each edge's function, and the lags at which it acts. Here is the
# most nonlinear one.

edge = table.loc[table["nonlinearity"].idxmax()]
kg.viz.plot_edge(model, edge["source"], edge["target"])

# %%
# Can the model be trusted?
# -------------------------
# The test assumes that the model has captured what is predictable. Residuals should
# then have next to no autocorrelation.

kg.viz.plot_checks(con)

# %%
# Keep the result
# ---------------
# The report holds these figures and a methods paragraph with the settings used.
# ``con.save("connectivity.nc")`` keeps the numbers. ``mne-kgti run FILE --out DIR``
# writes both from the command line.

from pathlib import Path
from tempfile import TemporaryDirectory

report = mne.Report(title="A first graph")
kg.add_to_report(report, model, raw.info)

with TemporaryDirectory() as folder:
    report.save(Path(folder) / "report.html", open_browser=False)

# %%
# Before you publish an edge, read :doc:`../interpreting`.
