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


def amplifier():
    """A -> B as EEG at 1 kHz, with mains hum, a gap and a channel that is flat."""
    rng = np.random.default_rng(1)
    x = signal.lfilter([1], [1, -0.9], rng.normal(size=(4, 20_000)))
    x[1, 20:] += 0.8 * x[0, :-20]
    x += np.sin(2 * np.pi * 0.05 * np.arange(20_000) + rng.uniform(0, 6, (4, 1)))
    x[3], x[:, 700:720] = 0, np.nan
    return mne.io.RawArray(1e-5 * x, mne.create_info(list("ABCD"), 1000.0, "eeg"))


def write_checkpoints(folder):
    """Checkpoints in the less usual states, each with what it held."""
    per_node = dict(n_lags=[5, 3, 5, 5], threshold=[0.2, 0.2, 0.3, 0.2], memory=20.0)
    kernels = dict(kernel=[["gaussian", "exponential"]], bandwidth=[[8, 16]], n_lags=2)
    preset = kg.OnlineKernelGraph.from_paper("lorenz", step_size=0.01, **kernels)
    cases = dict(
        warming_up=(kg.OnlineKernelGraph(), recording(), 100),
        per_node=(kg.OnlineKernelGraph(**per_node), recording(), 700),
        amplifier=(kg.OnlineKernelGraph(), amplifier(), 4500),
        two_kernels=(preset, recording(), 30),
    )
    expected = {}
    for name, (model, raw, cut) in cases.items():
        model.partial_fit(raw.copy().crop(0, raw.times[cut - 1]))
        model.save(folder / f"{name}.npz")
        expected[name] = model.strength_
        expected[f"{name}_adjacency"] = model.adjacency_
        expected[f"{name}_sizes"] = model.dictionary_sizes_
        if name != "warming_up":
            expected[f"{name}_predicted"] = model.predict(raw.copy().crop(1, 1.8))
        model.partial_fit(raw.copy().crop(raw.times[cut]))
        expected[f"{name}_later"] = model.strength_
    np.savez_compressed(folder / "expected_checkpoints.npz", **expected)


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
    write_checkpoints(Path(sys.argv[1]))
