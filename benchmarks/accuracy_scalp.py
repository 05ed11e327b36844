"""KernelGraph where sensors mix sources: references, bands, noise, direction.

Usage: python benchmarks/accuracy_scalp.py [draws] [seed] [table ...]
"""

import mne
import numpy as np
from cases import as_raw, independent, null_case, run_tables

import mne_kgti as kg
from mne_kgti import simulation as sim


def off_diagonal(matrix):
    return matrix[~np.eye(len(matrix), dtype=bool)]


def preprocessing(draws, rng):
    print("Correlation of strength with that of the recording as it is")
    recordings = {
        "EEGLAB": kg.datasets.load_eeglab().load_data(),
        "EDF": mne.io.read_raw(kg.datasets.fetch_edf(), preload=True),
    }
    for name, raw in recordings.items():

        def agreement(first, second, **options):
            fits = [kg.KernelGraph(**options).fit(inst) for inst in (first, second)]
            return np.corrcoef([off_diagonal(fit.strength_) for fit in fits])[0, 1]

        middle = raw.times[-1] / 2
        average = agreement(raw, raw.copy().set_eeg_reference())
        single = agreement(raw, raw.copy().set_eeg_reference([raw.ch_names[10]]))
        filtered = agreement(raw, raw.copy().filter(0.5, 45), fmin=4, fmax=30)
        halves = agreement(raw.copy().crop(0, middle), raw.copy().crop(middle))
        print(
            f"{name:7} average {average:.3f}, one electrode {single:.3f}, "
            f"0.5-45 Hz with fmin=4 and fmax=30 {filtered:.3f}; halves {halves:.3f}"
        )


def bands(draws, rng):
    print(
        "A link that carries 8-13 Hz: draws with the edge in 8-13 Hz, and in 15-30 Hz"
    )
    for name in ("causal filter", "zero-phase filter"):
        found, ratios = [], []
        for _ in range(draws):
            x = independent("eeg", rng, 6)
            if name == "causal filter":
                x = sim.plant_links(
                    x,
                    [(0, 1)],
                    shape="linear",
                    size=0.4,
                    band=(8, 13),
                    sfreq=128,
                    rng=rng,
                )[0]
            else:
                alpha = mne.filter.filter_data(x[0], 128.0, 8, 13)
                x[1, 4:] += 0.4 * alpha[:-4] / alpha.std()
            model = kg.KernelGraph(fmin=[8, 15], fmax=[13, 30]).fit(as_raw(x, 128.0))
            found.append([*model.adjacency_[0, 1], model.adjacency_[1, 0].any()])
            ratios.append(model.strength_[0, 1, 1] / model.strength_[0, 1, 0])
        inside, outside, reverse = np.sum(found, axis=0)
        print(
            f"{name:18} {inside}, {outside} of {draws}; reversed {reverse}; "
            f"median strength ratio {np.median(ratios):.2f}"
        )


def direction(draws, rng):
    print(f"Draws of {draws} with the edge forward, and with one backward")
    for size in (0.25, 0.5, 1.0):
        noisy, feedback = [], []
        for _ in range(draws):
            raw = as_raw(independent("eeg", rng, 4), 128.0)
            x = sim.plant_links(raw, [(0, 1)], size=size, shape="linear", rng=rng)[
                0
            ].get_data()
            x[0] += 0.3 * x[0].std() * rng.standard_normal(x.shape[1])
            noisy.append(
                kg.KernelGraph().fit(as_raw(x, 128.0)).adjacency_[[0, 1], [1, 0]]
            )
            delays = rng.choice(np.arange(1, 6), 2, replace=False) / 128
            both = sim.plant_links(
                raw,
                [(0, 1), (1, 0)],
                size=min(size, 0.5),
                shape="linear",
                delay=delays.tolist(),
            )[0]
            feedback.append(kg.KernelGraph().fit(both).adjacency_[[0, 1], [1, 0]])
        print(
            f"{size} SD: one-way with a noisy source {np.sum(noisy, 0)}, "
            f"two-way {np.sum(feedback, 0)}"
        )


def jitter(draws, rng):
    for ch_type in ("seeg", "eeg"):
        cases = (
            null_case("jittered evoked", "eeg", rng, ch_type) for _ in range(draws)
        )
        edges = [kg.KernelGraph().fit(epochs).adjacency_.sum() for epochs in cases]
        print(
            f"Jittered evoked response as {ch_type}: {np.mean(edges):.2f} "
            f"false edges a draw, at most {max(edges)}"
        )


if __name__ == "__main__":
    run_tables([preprocessing, bands, direction, jitter], draws=20)
