"""Write the small files that stand for what users stored with one release.

Usage, with that release installed: python write_files.py FOLDER
"""

import shutil
import sys
import tempfile
from pathlib import Path

import mne
import numpy as np
from scipy import signal

import mne_kgti as kg


def recording(seed=0, n_times=3000):
    """A -> B (linear) -> C (square), and a bad channel D."""
    noise = np.random.default_rng(seed).normal(size=(4, n_times))
    x = signal.lfilter([1], [1, -0.5], noise)
    x[1, 2:] += 0.6 * x[0, :-2]
    x[2, 4:] += 0.3 * x[1, :-4] ** 2
    info = mne.create_info(list("ABCD"), 100.0, "seeg")
    info["bads"] = ["D"]
    return mne.io.RawArray(1e-5 * x, info)


def write(folder):
    raw = recording()
    epochs = mne.make_fixed_length_epochs(raw, 10.0, preload=True)
    bands = dict(fmin=[4, 13], fmax=[13, 30])
    results = dict(
        graph=kg.kernel_connectivity(raw),
        bands=kg.kernel_connectivity(raw, **bands),
        epochs=kg.kernel_connectivity(epochs, average=False),
        epoch_bands=kg.kernel_connectivity(epochs, average=False, **bands),
        windows=kg.kernel_connectivity_windows(raw, window=10),
        window_bands=kg.kernel_connectivity_windows(raw, window=10, **bands),
        online=kg.kernel_connectivity(raw, kg.OnlineKernelGraph()),
    )
    for name, con in results.items():
        con.save(folder / f"{name}.nc")
    expected = {name: con.get_data("dense") for name, con in results.items()}
    models = dict(
        tracker=kg.OnlineKernelGraph(history=500),
        preset=kg.OnlineKernelGraph.from_paper("ecog", history=500),
    )
    for name, model in models.items():
        model.fit(raw, tmax=19.99).save(folder / f"{name}.npz")
        expected[name] = model.strength_
        expected[f"{name}_adjacency"] = model.adjacency_
        expected[f"{name}_history"] = model.history_
        expected[f"{name}_later"] = model.partial_fit(raw.copy().crop(20)).strength_
    np.savez(folder / "expected.npz", **expected)
    with tempfile.TemporaryDirectory() as scratch:
        files = [Path(scratch) / f"s{seed}_raw.fif" for seed in range(4)]
        for seed, file in enumerate(files):
            recording(seed, 1000).save(file)
        kg.run_cohort(files, out=Path(scratch) / "cohort", n_jobs=1)
        shutil.copytree(Path(scratch) / "cohort", folder / "cohort")


if __name__ == "__main__":
    write(Path(sys.argv[1]))
