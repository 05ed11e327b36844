"""Every public call whose time depends on the shape of its input."""

from functools import partial

import matplotlib.pyplot as plt
import mne
import numpy as np
from shapes import SUBJECTS

import mne_kgti as kg


def replay(inst):
    for con in kg.kernel_connectivity_stream(inst):
        print(con.attrs["time"])  # the graphs are the progress of a stream


def drawn(plot, *args):
    plot(*args, show=False).canvas.draw()
    plt.close("all")


fit, stats, viz, sim = kg.kernel_connectivity, kg.stats, kg.viz, kg.simulation
windows = kg.kernel_connectivity_windows
# Each takes a Case, and returns the call that is to be timed.
ON_SAMPLES = {
    "kernel_connectivity": lambda c: partial(fit, c.inst),
    "from a file": lambda c: partial(fit, c.file),
    "events, mains, pops": lambda c: partial(fit, c.unclean()),
    "bands": lambda c: partial(fit, c.inst, fmin=[8, 13], fmax=[13, 30]),
    "freqs": lambda c: partial(fit, c.inst, freqs=np.arange(2, 40)),
    "average=False": lambda c: partial(fit, c.epochs, average=False),
    "conditions": lambda c: partial(kg.kernel_connectivity_conditions, c.inst),
    "windows": lambda c: partial(
        windows, c.raw, window=c.shape.seconds / (1.01 + c.shape.segments**0.5)
    ),
    "sources": lambda c: partial(kg.kernel_connectivity_sources, *c.head()),
    "online": lambda c: partial(fit, c.inst, kg.OnlineKernelGraph()),
    "preset": lambda c: partial(fit, c.inst, kg.OnlineKernelGraph.from_paper("ecog")),
    "stream": lambda c: partial(replay, c.inst),
    "lasso": lambda c: partial(kg.kernel_group_lasso, c.inst),
    "predict": lambda c: partial(kg.KernelGraph().fit(c.inst).predict, c.inst),
    "online predict": lambda c: partial(
        kg.OnlineKernelGraph().fit(c.inst).predict, c.inst
    ),
    "GraphFeatures": lambda c: partial(c.features(), c.epochs),
    "make_seizure_epochs": lambda c: partial(
        kg.make_seizure_epochs, c.raw, "rest", duration=c.shape.seconds / 4
    ),
    "rank_nodes": lambda c: partial(stats.rank_nodes, c.inst, rng=0),
    "reliability": lambda c: partial(stats.reliability, c.inst, n_splits=2, rng=0),
    "compare_conditions": lambda c: partial(
        stats.compare_conditions, c.inst, "ictal", "rest", rng=0
    ),
    "compare_baseline": lambda c: partial(
        stats.compare_baseline,
        c.epochs,
        baseline=(None, c.epochs.tmax * 0.55),
        window=c.epochs.tmax / 2.01,
        step=c.epochs.tmax / 2.01,
        rng=0,
    ),
    "compare_recordings": lambda c: partial(
        stats.compare_recordings, [c.inst], [c.inst]
    ),
    "run_cohort": lambda c: partial(
        kg.run_cohort, sorted(c.study.rglob("*.fif"))[:2], n_jobs=1
    ),
    "mne-kgti run": lambda c: c.command("run", c.file, "--n-jobs", 1),
    "mne-kgti run --seizures": lambda c: c.command(
        *("run", c.save(c.raw, "two"), "--seizures", "rest", "--n-jobs", 1),
        *("--duration", c.shape.seconds / 4, "--window", c.shape.seconds / 8),
    ),
    "mne-kgti study": lambda c: c.command(
        "study", c.study, "--group", "group", "--n-jobs", 1
    ),
    "mne-kgti live": lambda c: c.command("live", c.save(c.raw, "two"), "--no-plot"),
    "plant_links": lambda c: partial(sim.plant_links, c.inst, rng=0),
    "nonlinear_var": lambda c: partial(
        sim.nonlinear_var,
        *(c.shape.channels, c.size // c.shape.segments, c.shape.channels),
        n_epochs=c.shape.segments,
        rng=0,
    ),
    "jansen_rit": lambda c: partial(
        sim.jansen_rit,
        *(c.shape.channels, c.shape.channels),
        duration=c.shape.seconds,
        sfreq=c.shape.sfreq,
        rng=0,
    ),
    "lorenz96": lambda c: partial(sim.lorenz96, c.shape.channels, c.size, rng=0),
}


def metrics(con):
    for name in ("dense", "degree", "strength", "net_flow", "density"):
        getattr(kg.metrics, name)(con)
    kg.metrics.threshold(con, density=0.1)
    kg.metrics.eier(con, con)


def on_map(plot):
    return lambda c: partial(drawn, plot, c.con, c.info)


ON_RESULTS = {
    "metrics": lambda c: partial(metrics, c.course),
    "to_dataframe": lambda c: partial(stats.to_dataframe, c.course),
    "to_networkx": lambda c: partial(stats.to_networkx, c.con),
    "average": lambda c: partial(stats.average, c.courses()),
    "consensus": lambda c: partial(stats.consensus, c.courses()),
    "compare_groups": lambda c: partial(
        stats.compare_groups, c.group(), c.group(), rng=0
    ),
    "compare_interaction": lambda c: partial(
        stats.compare_interaction, c.pairs(), c.pairs(), rng=0
    ),
    "correlate_score": lambda c: partial(
        stats.correlate_score, c.group() + c.group(), np.arange(2 * SUBJECTS), rng=0
    ),
    "compare_chance": lambda c: partial(stats.compare_chance, c.group(), rng=0),
    "compare_baseline of results": lambda c: partial(
        stats.compare_baseline, c.courses(), baseline=(None, 0.5), rng=0
    ),
    "save and read_model": lambda c: partial(
        lambda model, file: model.save(file, overwrite=True) or kg.read_model(file),
        *(c.online, c.folder / "model.npz"),
    ),
    "add_to_report": lambda c: partial(kg.add_to_report, mne.Report(), c.con, c.info),
    "add_to_report of windows": lambda c: partial(
        kg.add_to_report, mne.Report(), c.course, c.info
    ),
    **{
        f"plot_{name}": on_map(getattr(viz, f"plot_{name}"))
        for name in ("graph", "circle", "degree", "flow", "brain")
    },
    "plot_matrix": lambda c: partial(drawn, viz.plot_matrix, c.con),
    "plot_checks": lambda c: partial(drawn, viz.plot_checks, c.con),
    "plot_difference": lambda c: partial(
        drawn, viz.plot_difference, *c.group()[:2], c.info
    ),
    "plot_comparison": lambda c: partial(
        drawn, viz.plot_comparison, c.comparison, c.info
    ),
    "plot_edge": lambda c: partial(drawn, viz.plot_edge, c.model, 0, 1),
    "plot_patterns": lambda c: partial(drawn, viz.plot_patterns, c.model, c.info),
    "plot_time_course": lambda c: partial(drawn, viz.plot_time_course, c.course),
    "plot_node_course": lambda c: partial(drawn, viz.plot_node_course, c.course),
    "plot_spectrum": lambda c: partial(
        drawn, viz.plot_spectrum, fit(c.clip, freqs=np.arange(2, 40, 4))
    ),
    "plot_node_ranks": lambda c: partial(
        drawn, viz.plot_node_ranks, stats.rank_nodes(c.clip, n_permutations=20, rng=0)
    ),
    "plot_convergence": lambda c: partial(
        drawn, partial(viz.plot_convergence, threshold=0.1), c.online
    ),
    "plot_dictionary": lambda c: partial(drawn, viz.plot_dictionary, c.online),
}
