import mne
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal
from scipy.integrate import solve_ivp

from mne_kgti import simulation as sim


def gain(x, source, target, lag, degree=5):
    """The t-like size of a polynomial of the source, beyond the target's own past."""
    x = (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True)
    t = np.arange(20, x.shape[1])
    own = np.column_stack([np.ones(len(t)), *(x[target, t - k] for k in range(1, 6))])
    full = np.column_stack([own, np.vander(x[source, t - lag], degree + 1)[:, :-1]])
    before, after = (np.linalg.lstsq(a, x[target, t])[1][0] for a in (own, full))
    return len(t) * np.log(before / after)


def test_lorenz_is_the_papers_recursion():
    raw, truth = sim.lorenz(300)
    y = raw.get_data() * 1e6
    a, b, c = y[:, :-1]
    step = [10 * (b - a), a * (28 - c) - b, a * b - 8 / 3 * c]
    np.testing.assert_allclose(y[:, 0], 0.01)
    np.testing.assert_allclose(np.diff(y), 0.01 * np.array(step), atol=1e-10)
    assert truth.tolist() == [[0, 1, 1], [1, 0, 1], [0, 1, 0]]


@pytest.mark.parametrize("forcing", [10, 40])
def test_lorenz96_follows_its_equation(forcing):
    raw, truth = sim.lorenz96(6, 5, forcing=forcing, noise=0, rng=0)
    x = raw.get_data() * 1e6

    def slope(_, v):
        return [
            (v[(i + 1) % 6] - v[i - 2]) * v[i - 1] - v[i] + forcing for i in range(6)
        ]

    exact = solve_ivp(slope, (0, 0.1), x[:, 0], rtol=1e-10).y[:, -1]
    np.testing.assert_allclose(x[:, 1], exact, atol=0.01)
    nudged = np.array([slope(0, x[:, 0] + push) for push in np.eye(6)])
    moves = ~np.isclose(nudged, slope(0, x[:, 0])) & ~np.eye(6, dtype=bool)
    np.testing.assert_array_equal(truth, moves)


@pytest.mark.parametrize("shape", sim.SHAPES)
def test_var_link_runs_from_source_to_target_at_its_delay(shape):
    raw, _ = sim.nonlinear_var(graph=[[0, 1], [0, 0]], shape=shape, delay=0.04, rng=0)
    x = raw.get_data()
    forward = [gain(x, 0, 1, lag) for lag in range(1, 8)]
    assert np.argmax(forward) + 1 == 4 and max(forward) > 100
    assert max(gain(x, 1, 0, lag) for lag in range(1, 8)) < 30


def test_var_rewires_in_mid_stream():
    graphs = [[[0, 1], [0, 0]], [[0, 0], [1, 0]]]
    raw, truth = sim.nonlinear_var(graph=graphs, delay=0.02, rng=0)
    early, late = np.split(raw.get_data(), 2, axis=1)
    assert truth.shape == (2, 2, 2) and early.shape == (2, 2000)
    assert gain(early, 0, 1, 2) > 100 and gain(early, 1, 0, 2) < 30
    assert gain(late, 1, 0, 2) > 100 and gain(late, 0, 1, 2) < 30


@given(
    st.integers(2, 9), st.floats(0, 1), st.sampled_from(sim.SHAPES), st.integers(0, 99)
)
def test_var_is_stable_and_seeded(n_nodes, density, shape, seed):
    n_edges = round(density * n_nodes * (n_nodes - 1) / 2)
    (a, truth), (b, _) = (
        sim.nonlinear_var(n_nodes, 300, n_edges, shape=shape, size=2, rng=seed)
        for _ in range(2)
    )
    assert (
        truth.dtype == bool and truth.sum() == n_edges and not (truth & truth.T).any()
    )
    assert np.abs(a.get_data()).max() < 1e-2
    np.testing.assert_array_equal(a.get_data(), b.get_data())


@given(st.integers(2, 9), st.integers(0, 99))
def test_acyclic_graph_has_no_loop(n_nodes, seed):
    graph = sim.random_graph(n_nodes, n_nodes - 1, acyclic=True, rng=seed)
    assert not np.linalg.matrix_power(graph, n_nodes).any()


@pytest.mark.parametrize("ch_type", ["seeg", "ecog", "eeg", "mag", "grad"])
def test_every_type_has_distinct_positions(ch_type):
    epochs, _ = sim.nonlinear_var(7, 30, 3, n_epochs=4, ch_type=ch_type, rng=0)
    assert isinstance(epochs, mne.BaseEpochs) and epochs.get_data().shape == (4, 7, 30)
    assert set(epochs.get_channel_types()) == {ch_type}
    places = np.array([channel["loc"][:3] for channel in epochs.info["chs"]])
    assert np.isfinite(places).all() and len(np.unique(places, axis=0)) == 7


def test_jansen_rit_gives_alpha_and_drives_only_the_target():
    raws = [
        sim.jansen_rit(graph=[[0, 1], [0, 0]], duration=6, coupling=k, rng=0)[0]
        for k in (1, 10)
    ]
    weak, strong = (raw.get_data() for raw in raws)
    freqs, power = signal.welch(strong, 200, nperseg=400)
    assert strong.shape == (2, 1200)
    np.testing.assert_allclose(freqs[power.argmax(axis=1)], 10.5, atol=1)
    np.testing.assert_array_equal(weak[0], strong[0])
    assert np.std(weak[1] - strong[1]) > 0.2 * np.std(weak[1])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (dict(n_nodes=4), "room for 6"),
        (dict(n_times=0), "n_times"),
        (dict(shape="cube"), "shape must be"),
        (dict(delay=0.001), "at least one sample"),
        (dict(graph=np.eye(3)), "itself"),
        (dict(graph=np.ones((2, 3))), "square"),
        (dict(sfreq=-1), "sfreq"),
    ],
)
def test_nonsense_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        sim.nonlinear_var(**options)


@pytest.mark.parametrize(("sensors", "count"), [("eeg", 64), ("meg", 306)])
def test_sphere_model_is_lead_field_plus_noise(sensors, count):
    network = sim.nonlinear_var(6, 2000, 4, rng=0)
    raw, truth, sources = sim.sphere_model(
        network, sensors=sensors, snr=7, return_sources=True, rng=0
    )
    assert len(raw.ch_names) == count and truth.sum() == 4
    fixed = mne.convert_forward_solution(sources.forward, force_fixed=True)
    np.testing.assert_allclose(fixed["source_rr"], sources.positions)
    x = sources.signals.get_data()
    x = (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True)
    clean = fixed["sol"]["data"] @ (2e-8 * x)
    noise, types = raw.get_data() - clean, np.array(raw.get_channel_types())
    for kind in set(types):
        ratio = clean[types == kind].var() / noise[types == kind].var()
        assert 10 * np.log10(ratio) == pytest.approx(7, abs=0.1)
    np.testing.assert_allclose(
        noise.var(1), sources.noise_cov.data.diagonal(), rtol=0.2
    )
