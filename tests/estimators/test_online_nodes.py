"""The tracker's graph is that of the batch estimator: its nodes, rate and decision."""

import json

import mne
import numpy as np
import pytest
from scipy import fft, signal, stats

import mne_kgti as kg
from mne_kgti import OnlineKernelGraph


def sources(n=12, n_times=6000, seed=0):
    """Signals of unlike spectra, in which 0 → 5 → 9 is linear and 2 → 7 a square."""
    rng = np.random.default_rng(seed)
    poles = rng.uniform(0.3, 0.8, n)
    x = np.array(
        [signal.lfilter([1], [1, -p], rng.normal(size=n_times)) for p in poles]
    )
    x /= x.std(axis=1, keepdims=True)
    x[5, 3:] += 0.7 * x[0, :-3]
    x[9, 2:] += 0.7 * x[5, :-2]
    x[7, 4:] += 0.4 * x[2, :-4] ** 2
    return x


TRUE = [[0, 5], [2, 7], [5, 9]]


def mixed(x):
    return (np.eye(len(x)) + 0.35 * (np.eye(len(x), k=1) + np.eye(len(x), k=-1))) @ x


def as_raw(x, sfreq=100.0, kind="eeg"):
    return mne.io.RawArray(1e-5 * x, mne.create_info(len(x), sfreq, kind))


def edges(model):
    return np.argwhere(model.adjacency_).tolist()


def steps(model):
    found = json.loads(model.get_connectivity().attrs["diagnostics"])["steps"]
    return [step["step"] for step in found]


def test_neighbours_inherit_no_edge_and_nodes_stay_put():
    model = OnlineKernelGraph()
    # Calibrations fall at each multiple of 4096 samples.
    for chunk in np.split(mixed(sources(n_times=12_288)), [4000, 4096, 8128, 8192], 1):
        assert edges(model.partial_fit(chunk)) == TRUE
    assert "unmixing" in steps(model)


def test_a_calibration_carries_the_strength_over():
    x, model = mixed(sources(n_times=8192)), OnlineKernelGraph(memory=500)
    before = model.fit(x[:, :-1], sfreq=100).strength_
    after = model.partial_fit(x[:, -1:]).strength_
    np.testing.assert_allclose(after, before, atol=0.03)


@pytest.mark.parametrize("reference", ["average", ["3"], ["1", "10"]])
def test_the_reference_changes_nothing(reference):
    raw = as_raw(mixed(sources()))
    one = OnlineKernelGraph().fit(raw)
    other = OnlineKernelGraph().fit(raw.copy().set_eeg_reference(reference))
    np.testing.assert_allclose(other.strength_, one.strength_, atol=0.01)
    assert edges(other) == TRUE
    assert json.loads(other.get_connectivity().attrs["bads"]) == []


def test_what_is_no_eeg_stays_out_of_the_reference():
    rng = np.random.default_rng(1)
    raw = as_raw(np.vstack([sources(), rng.normal(size=(2, 6000)) * [[1e5], [30]]]))
    model = OnlineKernelGraph().fit(raw.rename_channels({"13": "EOG1"}))
    assert edges(model) == TRUE
    assert json.loads(model.get_connectivity().attrs["bads"]) == ["EOG1"]


@pytest.mark.parametrize("kind", ["eeg", "ecog"])
def test_a_scanning_amplifier_makes_no_edges(kind):
    rng, n = np.random.default_rng(0), 19
    x = np.vstack([sources(n_times=10_000, seed=k)[[1, 3, 4, 6, 8]] for k in range(30)])
    gaps = np.linspace(0, 1, n)[:, None] - rng.random(len(x))
    x = np.exp(-np.abs(gaps) / 0.15) @ x
    late = np.arange(n)[:, None] / n
    x = fft.irfft(fft.rfft(x) * np.exp(2j * np.pi * late * fft.rfftfreq(10_000)))
    x = mne.filter.filter_data(x, 100.0, None, 40)
    # An array is taken as meant, and so shows what the amplifier does.
    assert len(edges(OnlineKernelGraph(memory=60).fit(x, sfreq=100))) >= 5
    model = OnlineKernelGraph(memory=60).fit(as_raw(x, kind=kind))
    assert "timing" in steps(model)
    assert edges(model) == []


def test_pvalue_floor_and_flow():
    x = sources()
    x[5] += np.random.default_rng(1).normal(size=6000)  # now a poor mediator
    model = OnlineKernelGraph(memory=60).fit(x, sfreq=100)
    results = model.get_connectivity(["pvalue", "floor", "flow"])
    pvalue, floor, flow = (con.get_data("dense") for con in results)
    true = tuple(np.transpose(TRUE))
    assert pvalue[true].max() < 1e-6 and (np.diag(pvalue) == 1).all()
    assert (floor[true] < model.strength_[true] / 2).all()
    assert floor[0, 9] > 0.05 > floor[3, 4]
    np.testing.assert_array_equal(flow, -flow.T)
    assert (flow[true] > 0.1).all()
    with pytest.raises(ValueError, match="measure must be"):
        kg.kernel_connectivity(x, OnlineKernelGraph.from_paper("eeg"), measure="pvalue")


def test_pvalues_of_unlinked_pairs_are_not_too_small():
    x = signal.lfilter([1], [1, -0.6], np.random.default_rng(0).normal(size=(30, 5000)))
    con = kg.kernel_connectivity(x, OnlineKernelGraph(), measure="pvalue")
    pvalue = con.get_data("dense")[~np.eye(30, dtype=bool)]
    assert stats.kstest(pvalue, "uniform", alternative="greater").statistic < 0.05
    assert 0.35 < np.median(pvalue) < 0.65


def test_strength_is_the_share_of_the_innovations_less_the_pull():
    x = np.random.default_rng(0).normal(size=(3, 20_000))
    x[1, 2:] += 0.75 * x[0, :-2]  # 0.6 SD of a target of 1.25 SD
    for sparsity in (0, 0.2):
        model = OnlineKernelGraph(memory=200, sparsity=sparsity).fit(x, sfreq=100)
        assert model.strength_[0, 1] == pytest.approx(0.6 - sparsity, abs=0.03)
    assert not OnlineKernelGraph(sparsity=0.8).fit(x).adjacency_.any()
    # Each sample corrects this share of the error along 60 features.
    slow = OnlineKernelGraph(step_size=0.003, sparsity=0).fit(x)
    assert slow.strength_[0, 1] == pytest.approx(0.6 * (1 - np.exp(-1)), abs=0.04)


def test_a_high_rate_is_lowered_and_predicted_from_the_past():
    x = signal.resample_poly(sources(n_times=2500), 8, 1, axis=1)
    x += 0.02 * np.random.default_rng(0).normal(size=x.shape)
    model = OnlineKernelGraph().fit(x, sfreq=1000)
    assert edges(model) == TRUE and "resampling" in steps(model)
    chunked = OnlineKernelGraph()
    for chunk in np.array_split(x, 37, axis=1):
        chunked.partial_fit(chunk, sfreq=1000)
    np.testing.assert_array_equal(chunked.strength_, model.strength_)
    some = x[:, :3001].copy()
    predicted = model.predict(some)
    assert np.nanvar(predicted - some) < 0.5 * np.var(some[:, 4:] - some[:, :-4])
    some[:, 2000:] += 3
    again = model.predict(some)
    np.testing.assert_allclose(again[:, :2001], predicted[:, :2001], atol=1e-9)
    with pytest.warns(RuntimeWarning, match="first 1024 samples"):
        OnlineKernelGraph().fit(x[:, :900], sfreq=1000)


def test_real_eeg_gives_the_batch_estimators_strength(data_dir):
    raw = kg.datasets.load_eeglab().load_data().pick("eeg").crop(0, 130)
    live, batch = (
        kg.metrics.dense(kg.kernel_connectivity(raw, model, measure="strength"))
        for model in (OnlineKernelGraph(memory=1000), None)
    )
    np.testing.assert_array_equal(np.isnan(live), np.isnan(batch))
    pairs = np.isfinite(live) & ~np.eye(len(live), dtype=bool)
    assert np.corrcoef(live[pairs], batch[pairs])[0, 1] > 0.75


def test_the_children_of_a_noisy_hub_are_not_linked():
    """Each child tells what the hub's own channel hides, and so predicts the later."""
    counts = np.zeros(2, int)
    for rng in np.random.default_rng(0).spawn(6):
        x = signal.lfilter([0.6], [1, -0.8], rng.normal(size=(12, 6000)))
        for child in x[1:]:
            child += np.roll(x[0], rng.integers(1, 6))
        x[0] += 0.4 * rng.normal(size=6000)
        edges = kg.OnlineKernelGraph().fit(x, sfreq=100).adjacency_
        counts += edges[0].sum(), edges[1:].sum()
    assert counts[0] >= 60 and counts[1] <= 0.05 * counts.sum()  # of 66 links
