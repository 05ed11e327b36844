"""Each public function, plot and reader, as a ratio to one fit of the same recording.

Usage: python benchmarks/speed_interfaces.py [repeats] [seed] [table ...]
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
import mne
from cases import best_time, run_tables

import mne_kgti as kg


def drawn(plot, *args):
    plot(*args, show=False).canvas.draw()
    plt.close("all")


def command(raw):
    with tempfile.TemporaryDirectory() as folder:
        raw.save(file := Path(folder) / "a_raw.fif")
        arguments = [
            sys.executable,
            "-m",
            "mne_kgti",
            "run",
            file,
            "--out",
            f"{folder}/out",
        ]
        subprocess.run(arguments, check=True, capture_output=True)


def jobs(raw):
    model = kg.KernelGraph().fit(raw)
    con, info = model.get_connectivity(), raw.info
    epochs = mne.make_fixed_length_epochs(raw, raw.times[-1] / 12.01, preload=True)
    epochs.events[::2, 2], epochs.event_id = 2, dict(a=1, b=2)
    group = [kg.kernel_connectivity(epochs[i]) for i in range(12)]
    return {
        "kernel_connectivity": lambda: kg.kernel_connectivity(raw),
        "  three bands": lambda: kg.kernel_connectivity(
            raw, fmin=[4, 8, 13], fmax=[8, 13, 30]
        ),
        "  12 epochs, each alone": lambda: kg.kernel_connectivity(
            epochs, average=False
        ),
        "  two conditions": lambda: kg.kernel_connectivity_conditions(epochs),
        "  online": lambda: kg.kernel_connectivity(raw, kg.OnlineKernelGraph()),
        "predict": lambda: model.predict(raw),
        "metrics.degree": lambda: kg.metrics.degree(con),
        "stats.compare_groups, 6 + 6": lambda: kg.stats.compare_groups(
            group[:6], group[6:], rng=0
        ),
        "stats.compare_conditions": lambda: kg.stats.compare_conditions(
            epochs, "a", "b", rng=0
        ),
        "stats.reliability": lambda: kg.stats.reliability(raw, rng=0),
        "stats.to_dataframe": lambda: kg.stats.to_dataframe(con),
        "viz.plot_degree": lambda: drawn(kg.viz.plot_degree, con, info),
        "viz.plot_graph": lambda: drawn(kg.viz.plot_graph, con, info),
        "viz.plot_matrix": lambda: drawn(kg.viz.plot_matrix, con),
        "add_to_report": lambda: kg.add_to_report(mne.Report(), con, info),
        "mne-kgti run": lambda: command(raw),
    }


def functions(repeats, rng):
    recordings = {
        "16 x 60 s": kg.datasets.read_eea(kg.datasets.fetch_msu()["healthy"][0]),
        "64 x 124 s": mne.io.read_raw(kg.datasets.fetch_edf(), preload=True),
    }
    times = {
        label: {
            name: best_time(job, repeats=repeats) for name, job in jobs(raw).items()
        }
        for label, raw in recordings.items()
    }
    print(f"{'seconds (fits)':28}", *(f"{label:>16}" for label in times))
    for name in times["16 x 60 s"]:
        cells = [
            f"{t[name]:.2f} ({t[name] / t['kernel_connectivity']:.1f})"
            for t in times.values()
        ]
        print(f"{name:28}", *(f"{cell:>16}" for cell in cells))


def readers(repeats, rng):
    for name in ("load_kramer", "load_msu", "load_eeglab", "load_dream3"):
        print(f"{name}: {best_time(getattr(kg.datasets, name), repeats=repeats):.2f} s")


def study(repeats, rng):
    code = """
import mne_kgti as kg
cons = kg.run_cohort(kg.datasets.fetch_msu(), verbose="error")
kg.stats.compare_groups(cons["healthy"], cons["schizophrenia"], rng=0).table
"""
    seconds = best_time(subprocess.check_call, [sys.executable, "-c", code], repeats=1)
    print(f"84 MSU files to the group table, in a new process: {seconds:.1f} s")


if __name__ == "__main__":
    plt.switch_backend("agg")
    run_tables([functions, readers, study], draws=2)
