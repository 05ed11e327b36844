"""KernelGraph on real recordings: a seeded sample of what benchmarks/ measures."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import mne
import numpy as np
import pytest
from mne_connectivity import SpectralConnectivity
from sklearn.metrics import roc_auc_score

import mne_kgti as kg
from mne_kgti.simulation import plant_links

cases = SimpleNamespace(
    **runpy.run_path(Path(__file__).parents[2] / "benchmarks/cases.py")
)
pytestmark = pytest.mark.usefixtures("data_dir")


def off_diagonal(matrix):
    return matrix[~np.eye(len(matrix), dtype=bool)]


@pytest.mark.parametrize("name", cases.NULLS)
def test_independent_channels_give_next_to_no_edges(name):
    rng = np.random.default_rng(0)
    draws = [("eeg", "eeg"), ("eeg", "seeg"), ("eeg", "mag"), ("ictal", "ecog")]
    fits = [kg.KernelGraph().fit(cases.null_case(name, k, rng, t)) for k, t in draws]
    assert sum(fit.adjacency_.any() for fit in fits) <= 1


@pytest.mark.parametrize(
    ("ch_type", "recall", "false"), [("seeg", 0.95, 0.1), ("mag", 0.9, 0.2)]
)
def test_planted_links_are_found(ch_type, recall, false):
    rng = np.random.default_rng(0)
    hits = found = 0
    for _ in range(4):
        x, truth = plant_links(cases.independent("eeg", rng), 12, rng=rng)
        if ch_type == "mag":
            x = (
                np.eye(12) + rng.uniform(0, 0.5, (12, 12)) * ~np.eye(12, dtype=bool)
            ) @ x
        edges = kg.KernelGraph().fit(cases.as_raw(x, 128.0, ch_type)).adjacency_
        hits, found = hits + edges[truth].sum(), found + edges.sum()
    assert hits >= recall * 48
    assert found - hits <= false * found


def test_bipolar_channels_that_share_a_contact_have_no_edges():
    x = cases.independent("eeg", np.random.default_rng(0))
    raw = cases.as_raw(x, 128.0)
    bipolar = mne.set_bipolar_reference(raw, raw.ch_names[:-1], raw.ch_names[1:])
    assert not kg.KernelGraph().fit(bipolar).adjacency_.any()
    assert kg.KernelGraph(leakage=False, unmix=False).fit(bipolar).adjacency_.sum() > 10


def test_a_shared_reference_spreads_no_intracranial_edge():
    rng = np.random.default_rng(0)
    x, truth = plant_links(cases.independent("eeg", rng), 12, rng=rng)
    raw = cases.as_raw(x - x.mean(axis=0), 128.0, "ecog")
    found = kg.KernelGraph().fit(raw).adjacency_
    plain = kg.KernelGraph(unmix=False, leakage=False).fit(raw).adjacency_
    assert found[truth].sum() >= 11
    assert found[~truth].sum() <= 1 < plain[~truth].sum()


def test_scalp_graph_is_free_of_reference_filter_and_small_changes():
    raw = kg.datasets.load_eeglab().crop(0, 80).load_data()

    def agreement(other, **options):
        fits = [kg.KernelGraph(**options).fit(inst) for inst in (raw, other)]
        return np.corrcoef([off_diagonal(fit.strength_) for fit in fits])[0, 1]

    assert agreement(raw.copy().set_eeg_reference()) > 0.95
    assert agreement(raw.copy().set_eeg_reference(["Cz"])) > 0.95
    assert agreement(raw.copy().filter(0.5, 45), fmin=4, fmax=30) > 0.9
    assert agreement(raw.copy().crop(1)) > 0.95


def test_patterns_show_how_each_node_spreads_over_the_sensors():
    distance = np.abs(np.subtract.outer(np.arange(10), np.arange(10)))
    mixing = np.exp(-distance / 1.5)
    x = mixing @ cases.independent("eeg", np.random.default_rng(0), 10)
    patterns = kg.KernelGraph().fit(cases.as_raw(x, 128.0, "mag")).patterns_
    assert np.diag(np.corrcoef(mixing.T, patterns.T), 10).min() > 0.9


def test_a_link_shows_in_its_band_alone():
    x = cases.independent("eeg", np.random.default_rng(0), 4)
    for source, target, band in [(0, 1, (8, 13)), (2, 3, (18, 26))]:
        carried = mne.filter.filter_data(x[source], 128.0, *band)
        x[target, 4:] += 0.4 * carried[:-4] / carried.std()
    con = kg.kernel_connectivity(cases.as_raw(x, 128.0), fmin=[8, 15], fmax=[13, 30])
    assert isinstance(con, SpectralConnectivity)
    assert (con.get_data("dense")[[0, 2], [1, 3]] > 0).tolist() == [
        [True, False],
        [False, True],
    ]


def test_sensor_noise_adds_no_reverse_edge_but_feedback_stays():
    rng = np.random.default_rng(0)
    x = cases.independent("eeg", rng, 3)
    link = dict(size=0.5, shape="linear", sfreq=128)
    noisy = plant_links(x, [(0, 1)], delay=3 / 128, **link)[0]
    noisy[0] += 0.3 * rng.standard_normal(x.shape[1])
    both = plant_links(x, [(0, 1), (1, 0)], delay=[2 / 128, 5 / 128], **link)[0]
    assert np.argwhere(kg.KernelGraph().fit(noisy).adjacency_).tolist() == [[0, 1]]
    assert np.argwhere(kg.KernelGraph().fit(both).adjacency_).tolist() == [
        [0, 1],
        [1, 0],
    ]


@pytest.mark.parametrize(
    ("n_times", "least"), [(1000, 0.999), (500, 0.995), (250, 0.97)]
)
def test_lorenz96_links_rank_first(n_times, least):
    data, truth = kg.datasets.load_lorenz96(forcing=40, n_times=n_times)
    strength = kg.KernelGraph(n_lags=2).fit(data).strength_
    assert roc_auc_score(off_diagonal(truth), off_diagonal(strength)) >= least
