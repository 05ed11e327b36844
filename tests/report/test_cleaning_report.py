import matplotlib.pyplot as plt
import mne
import numpy as np
import pytest

from mne_kgti.estimators.containers import Graph, to_connectivity
from mne_kgti.estimators.steps import record
from mne_kgti.report.cleaning import cleaning_items

NAMES = list("abcdefghijkl")
STEPS = [
    dict(step="glitches", n_samples=7, spans=[[0, 497, 504]]),
    dict(step="timing", spread=0.9, channels=["c", "a"], delays=[0.45, -0.45]),
]


def items(inst):
    matrices = dict.fromkeys(("strength", "adjacency"), np.zeros((12, 12)))
    graph = Graph(NAMES, [], matrices, "KernelGraph", {}, 993, 100.0, 1, record(STEPS))
    found = cleaning_items({"": [to_connectivity(graph, "edges")]}, inst)
    return {item.title: item.content for item in found}


def test_delays_are_drawn_and_lost_samples_are_shaded_on_the_guilty_trace():
    x = np.random.default_rng(0).standard_normal((12, 1000))
    x[10, 500] = 90
    raw = mne.io.RawArray(x, mne.create_info(NAMES, 100, "eeg"))
    drawn = items(raw)
    assert drawn["Channel timing"].axes[0].lines[0].get_ydata().tolist() == [
        0.45,
        -0.45,
    ]
    traces = drawn["Lost samples"].axes[1]
    assert "k" in [label.get_text() for label in traces.get_yticklabels()]
    (shade,) = traces.patches
    assert shade.get_x() < 5 < shade.get_x() + shade.get_width() < 5.05
    assert "497" in items(None)["Lost samples"]
    with pytest.raises(ValueError, match="shorter than the recording"):
        items(raw.crop(0, 3))
    plt.close("all")
