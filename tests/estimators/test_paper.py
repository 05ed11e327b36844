"""The tuned Algorithm 1 against the equations as printed."""

import pickle
import re

import mne
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import loadmat, whosmat
from sklearn.base import clone

import mne_kgti as kg
from mne_kgti.core import resources
from mne_kgti.core.online.paper import columns, tiles

from_paper = kg.OnlineKernelGraph.from_paper


def literal(epochs, kernel, bandwidth, coherence, step_size, sparsity, n_lags, lag0):
    """Equations (10) and (13) to (15), one sample and one node at a time."""
    n = len(epochs[0])

    def k(m, a, b):
        distance = np.linalg.norm(a - b)
        if kernel[m] == "gaussian":
            return np.exp(-(distance**2) / (2 * bandwidth[m] ** 2))
        return np.exp(-distance / bandwidth[m])

    atoms = [[] for _ in range(n)]
    alpha = [[np.zeros(0) for _ in range(n)] for _ in range(n)]
    first = 0 if lag0 else 1
    for y in epochs:
        for i in range(max(n_lags) - 1 + first, y.shape[1]):
            u = [y[m, i - first - np.arange(n_lags[m])] for m in range(n)]
            for m in range(n):
                if all(abs(k(m, u[m], d)) <= coherence[m] for d in atoms[m]):
                    atoms[m].append(u[m])
                    for row in alpha:
                        row[m] = np.append(row[m], 0)
            values = [np.array([k(m, u[m], d) for d in atoms[m]]) for m in range(n)]
            for t, row in enumerate(alpha):
                sources = [m for m in range(n) if m != t or not lag0]
                error = y[t, i] - sum(values[m] @ row[m] for m in sources)
                for m in sources:
                    norm = np.linalg.norm(row[m])
                    gamma = row[m] / norm if norm else 0
                    row[m] = row[m] + step_size[t] * (
                        error * values[m] - sparsity[t] * gamma
                    )
    norms = np.array([[np.linalg.norm(block) for block in row] for row in alpha]).T
    last = [sum(values[m] @ row[m] for m in range(n)) for row in alpha]
    return norms * (1 - np.eye(n)), [len(d) for d in atoms], last


def lorenz(n_times):
    y = [np.full(3, 0.01)]
    for _ in range(n_times - 1):
        a, b, c = y[-1]
        y.append(
            y[-1] + 0.01 * np.array([10 * (b - a), a * (28 - c) - b, a * b - 8 * c / 3])
        )
    return np.array(y).T


def noise(n=5, n_times=300, seed=0):
    x = np.random.default_rng(seed).standard_normal((n, n_times))
    x[1] += x[0] ** 2
    return x


def small(**options):
    return from_paper("lorenz", **dict(bandwidth=1.0, step_size=0.02) | options)


@pytest.fixture
def many_blocks(monkeypatch):
    """Make small data take the threaded, blocked path of large data."""
    monkeypatch.setattr(columns, "BLOCK_VALUES", 2**12)
    monkeypatch.setattr(tiles, "THREAD_WORK", 0)


def test_lorenz():
    model = from_paper("lorenz", history=50).fit(lorenz(250))
    norms = [[0, 12.8288, 25.2226], [17.7590, 0, 25.9753], [5.1843, 18.2230, 0]]
    truth = [[0, 1, 1], [1, 0, 1], [0, 1, 0]]
    np.testing.assert_allclose(model.strength_, norms, atol=5e-5)
    assert model.dictionary_sizes_.tolist() == [6, 8, 8]
    np.testing.assert_array_equal(model.adjacency_, truth)
    model.partial_fit(lorenz(300)[:, 250:])
    np.testing.assert_array_equal(
        model.get_connectivity("adjacency").get_data("dense"), truth
    )
    assert model.history_samples_.tolist() == [50, 100, 150, 200, 250, 300]
    early = from_paper("lorenz").fit(lorenz(100))
    np.testing.assert_array_equal(model.history_[1], early.strength_)
    np.testing.assert_array_equal(model.dictionary_history_[1], early.dictionary_sizes_)


@pytest.mark.usefixtures("many_blocks")
@pytest.mark.parametrize("lag0", [True, False])
@pytest.mark.parametrize(
    "kernels", [["gaussian"], ["exponential"], ["gaussian", "exponential"]]
)
@pytest.mark.parametrize(("most_lags", "n_epochs"), [(1, 1), (3, 2)])
def test_equals_the_equations(lag0, kernels, most_lags, n_epochs):
    rng, n = np.random.default_rng(most_lags), 9
    epochs = [noise(n, 120 // n_epochs, seed) for seed in range(n_epochs)]
    options = dict(
        kernel=np.resize(kernels, n),
        bandwidth=rng.uniform(0.8, 2, n),
        coherence=rng.uniform(0.4, 0.8, n),
        step_size=rng.uniform(0.005, 0.03, n),
        sparsity=rng.uniform(0, 0.03, n) * (np.arange(n) > 0),
        n_lags=np.resize(np.arange(1, most_lags + 1), n),
    )
    norms, sizes, last = literal(epochs, **options, lag0=lag0)
    model = from_paper("lorenz", **options, instantaneous=lag0).fit(epochs)
    np.testing.assert_allclose(model.strength_, norms, rtol=1e-9)
    assert model.dictionary_sizes_.tolist() == sizes
    predicted = model.predict(epochs[-1])
    np.testing.assert_allclose(predicted[:, -1], last, atol=1e-9)
    assert np.isnan(predicted).sum() == n * (most_lags - lag0)


def test_real_ecog_equals_the_equations(data_dir):
    file = data_dir / "kramer2008" / "sz3_ict_clean.mat"
    x = loadmat(file)[whosmat(file)[0][0]].T[:10, :400].astype(float)
    each = [[value] * 10 for value in ("gaussian", 90, 0.9, 5e-5, 0.1, 1)]
    raw = mne.io.RawArray(x * 1e-6, mne.create_info(10, 400.0, "ecog"))
    model = from_paper("ecog").fit(raw)
    np.testing.assert_allclose(model.strength_, literal([x], *each, True)[0], rtol=1e-9)
    np.testing.assert_allclose(
        model.predict(raw) * 1e6, from_paper("ecog").fit(x).predict(x)
    )


@given(cuts=st.lists(st.integers(0, 300), max_size=6), flat=st.booleans())
def test_chunks_and_pickling_change_nothing(cuts, flat):
    x = noise()
    x[2, : 100 * flat] = 1.0
    x[3, 150:153] = np.nan
    model = small(n_lags=[1, 2, 3, 1, 2], history=70)
    whole = clone(model).fit(x)
    for chunk in np.split(x, sorted([1, *cuts]), axis=1):
        model = pickle.loads(pickle.dumps(model.partial_fit(chunk)))
    np.testing.assert_array_equal(model.strength_, whole.strength_)
    np.testing.assert_array_equal(model.history_, whole.history_)


@pytest.mark.usefixtures("many_blocks")
def test_threads_change_nothing():
    one, two = (small(n_jobs=n).fit(noise(20, 600)).strength_ for n in (1, 2))
    np.testing.assert_array_equal(one, two)


def test_bad_and_flat_channels_take_no_part():
    x = noise(6)
    x[2], x[4] = 3.0, np.nan
    raw = mne.io.RawArray(x * 1e-6, mne.create_info(6, 100.0, "seeg"))
    raw.info["bads"] = ["3"]
    model, kept = small().fit(raw), np.ix_([0, 1, 5], [0, 1, 5])
    expected = np.zeros((6, 6))
    expected[kept] = small().fit(x[[0, 1, 5]]).strength_
    np.testing.assert_allclose(model.strength_, expected, rtol=1e-9)
    assert model.get_connectivity().attrs["bads"] == '["2", "3", "4"]'


def test_several_kernels_stack_their_dictionaries():
    x = noise()
    twice = small(bandwidth=[[1.0, 1.0]], step_size=0.01, sparsity=0).fit(x)
    once = small(sparsity=0).fit(x)
    np.testing.assert_allclose(twice.predict(x), once.predict(x), atol=1e-10)
    np.testing.assert_array_equal(twice.dictionary_sizes_, 2 * once.dictionary_sizes_)


def test_memory_forgets():
    x = noise(3, 3000)
    x[1, 1000:] -= x[0, 1000:] ** 2
    options = dict(step_size=0.002, sparsity=0)
    lasting, fading = (small(memory=m, **options).fit(x, sfreq=100) for m in (None, 2))
    assert fading.strength_[0, 1] < lasting.strength_[0, 1] / 2


@pytest.mark.parametrize("step", [0.3, 1.0, 1e6])
def test_divergence_names_a_stable_step(step):
    x = noise(8, 600)
    model = small().fit(x[:, :100])
    before = model.strength_
    with pytest.raises(ValueError, match="diverged") as caught:
        model.set_params(step_size=step).partial_fit(x[:, 100:])
    np.testing.assert_array_equal(model.strength_, before)
    advice = float(re.search(r"use step_size=(\S+)", str(caught.value))[1])
    model.set_params(step_size=advice).partial_fit(x[:, 100:])
    assert np.mean((model.predict(x)[1] - x[1]) ** 2) < x[1].var()


@pytest.mark.parametrize("microvolts", [3, 10, 30])
def test_eeg_preset_runs_on_64_channels(microvolts):
    model = from_paper("eeg").fit(microvolts * noise(64, 1500))
    assert 0 < model.strength_.max() < 100 * microvolts


def test_raw_and_arrays_cannot_alternate():
    raw = mne.io.RawArray(noise() * 1e-6, mne.create_info(5, 100.0, "eeg"))
    with pytest.raises(ValueError, match="microvolts"):
        small().fit(raw).partial_fit(raw.get_data())


@pytest.mark.parametrize(("scale", "word"), [(1e-15, "wide"), (1e12, "narrow")])
def test_data_in_the_wrong_units_are_noticed(scale, word):
    with pytest.warns(RuntimeWarning, match=f"too {word}"):
        from_paper("ecog").fit(noise() * scale)


def test_a_transposed_array_is_refused():
    with pytest.raises(ValueError, match="transpose"):
        from_paper("ecog").fit(noise().T)


def test_the_memory_check_counts_the_lags(monkeypatch):
    monkeypatch.setattr(resources, "available_memory", lambda: 10**8)
    x = 1e3 * noise(8, 1500)  # every sample becomes an atom
    with pytest.warns(RuntimeWarning, match="too narrow"):
        from_paper("eeg", bandwidth=1e-6).fit(x)
    with pytest.raises(MemoryError, match="lower coherence or n_lags"):
        from_paper("eeg", n_lags=900).fit(x)
