"""KernelGraph on known graphs: a seeded sample of what benchmarks/ measures."""

import accuracy_spectra
import mne
import networks
import numpy as np
import pytest
import recordings
from accuracy_random import dice, edges_of
from mne_connectivity import SpectralConnectivity
from scipy import signal

import mne_kgti as kg


def rates(pairs):
    hits, found, true = np.sum([[(f & t).sum(), f.sum(), t.sum()] for f, t in pairs], 0)
    return hits / true, 1 - hits / found


@pytest.mark.parametrize(
    "name",
    [
        "chain at 1 kHz",
        "chain with 0.1 SD of noise",
        "chain filtered 0.5-45 Hz",
        "chain as EEG",
        "hub with 15 children",
        "neighbours heard at 0.1",
        "array, neighbours at 0.2",
        "weak beside strong",
        "the same, common reference",
    ],
)
def test_imperfect_measurement_adds_no_edges_and_hides_none(name):
    rng = np.random.default_rng(0)
    cases = [networks.NETWORKS[name](rng) for _ in range(3)]
    recall, false = rates([(edges_of(x), truth) for x, truth in cases])
    assert recall >= 0.94
    assert false <= 0.08


@pytest.mark.usefixtures("data_dir")
def test_few_edges_of_random_recordings_are_false():
    drawn = (recordings.draw(seed, nodes=16, seconds=90) for seed in range(2000, 2016))
    recall, false = rates([(edges_of(d.inst, **d.options), d.truth) for d in drawn])
    assert recall >= 0.93
    assert false <= 0.08


def test_textbook_feedback_survives():
    rng = np.random.default_rng(0)
    cases = [networks.textbook(rng, name) for name in 2 * list(networks.TEXTBOOK)]
    found = [(edges_of(x), truth) for x, truth in cases]
    assert rates(found)[1] <= 0.05
    assert (
        rates([(edges & truth.T, truth & truth.T) for edges, truth in found])[0] >= 0.85
    )


def test_mixed_noise_seldom_reverses_a_link():
    rng = np.random.default_rng(0)
    shares = np.mean(
        [edges_of(networks.nolte(rng, 20000)[0]) for _ in range(40)], axis=0
    )
    assert shares[0, 1] >= 0.6
    assert shares[1, 0] <= 0.15


@pytest.mark.usefixtures("data_dir")
def test_the_halves_of_a_real_recording_agree():
    raw = kg.datasets.load_eeglab()
    halves = edges_of(raw, tmax=119), edges_of(raw, tmin=119)
    assert min(map(np.sum, halves)) >= 25
    assert dice(*halves) >= 0.5


def test_get_edge_says_why_each_pair_was_decided():
    rng = np.random.default_rng(0)
    x = recordings.pink(5, 30000, 128, rng, rhythm=False)
    for i in range(2):
        x[i + 1] += np.roll(recordings.standard(x[i]), 2)
    x += 0.3 * rng.standard_normal(x.shape)
    model = kg.KernelGraph().fit(x, names=list("ABCDE"))
    direct, indirect = model.get_edge("A", "B"), model.get_edge("A", "C")
    assert direct.is_edge
    assert direct.why.startswith("A → B is an edge")
    assert "a path through B" in indirect.why
    assert (indirect.floor, indirect.pvalue) == (
        model.floor_[0, 2],
        model.pvalue_[0, 2],
    )
    assert "could be chance" in model.get_edge("D", "E").why
    _, _, lags, _, unit = direct
    assert (len(lags), unit) == (5, "samples")
    floor = model.get_connectivity("floor").get_data("dense")
    assert floor[0, 2] > model.strength_[0, 2] > 10 * floor[3, 4]


def test_an_echo_is_said_to_be_one():
    rng = np.random.default_rng(0)
    x = signal.lfilter([1], [1, -1.6, 0.9], rng.standard_normal((2, 30000)))
    x[1, 1:] = x[0, :-1] + 0.3 * rng.standard_normal(29999)
    x[0] += 0.4 * rng.standard_normal(30000)
    model = kg.KernelGraph().fit(x)
    assert np.argwhere(model.adjacency_).tolist() == [[0, 1]]
    assert "an echo of 0 → 1" in model.get_edge(1, 0).why


def test_a_pair_that_is_only_mixed_is_said_to_be():
    x = np.random.default_rng(0).standard_normal((3, 20000))
    x[0] = np.convolve(x[0], np.ones(4), "same")
    model = kg.KernelGraph(unmix=False).fit([[1, 0.3, 0], [0.3, 0, 1]] @ x)
    whys = [model.get_edge(*pair).why for pair in [(0, 1), (1, 0)]]
    assert not model.adjacency_.any()
    assert any("mixing could explain it" in why for why in whys)


@pytest.mark.parametrize("where", ["source", "link"])
def test_a_link_through_a_resonance_peaks_there(where):
    rng, freqs = np.random.default_rng(0), np.arange(2, 60, 0.5)
    for _ in range(3):
        x, sfreq, freq = accuracy_spectra.resonant_link(rng, where, "1/f")
        assert (
            abs(freqs[accuracy_spectra.spectrum(x, sfreq, freqs).argmax()] - freq) <= 2
        )


def test_the_spectrum_is_gewekes():
    rng, freqs = np.random.default_rng(0), np.arange(1.0, 64)
    for _ in range(3):
        coef = accuracy_spectra.linear_pair(rng, feedback=False)
        found = accuracy_spectra.spectrum(
            networks.autoregress(coef, 15360, rng), 128, freqs
        )
        exact = accuracy_spectra.exact_geweke(coef, freqs / 128)
        assert np.corrcoef(found, exact)[0, 1] > 0.9
        assert found.mean() == pytest.approx(exact.mean(), rel=0.15)


@pytest.mark.parametrize(
    ("alone", "among"),
    [
        (dict(fmin=[8], fmax=[13]), dict(fmin=[60, 8, 1], fmax=[100, 13, 4])),
        (dict(freqs=[10]), dict(freqs=[200, 10, 40])),
    ],
)
def test_a_band_does_not_depend_on_the_others(alone, among):
    raw, _ = networks.chain(np.random.default_rng(0), sfreq=500, seconds=20)
    raw.pick(range(4))
    measures = ["strength", "pvalue", "floor", "flow", "delay"]
    ones, others = (
        kg.kernel_connectivity(raw, measure=measures, **o) for o in (alone, among)
    )
    for one, other in zip(ones, others, strict=True):
        assert isinstance(other, SpectralConnectivity)
        np.testing.assert_allclose(
            one.get_data("dense")[..., 0], other.get_data("dense")[..., 1], rtol=1e-6
        )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (dict(freqs=[10, 70]), "Nyquist"),
        (dict(freqs=[]), "distinct frequencies"),
        (dict(freqs=["alpha"]), "in hertz"),
        (dict(freqs=[10], fmax=30), "freqs for a spectrum, or fmin and fmax"),
    ],
)
def test_bad_frequencies_are_refused(options, message):
    x = np.random.default_rng(0).standard_normal((2, 1000))
    with pytest.raises(ValueError, match=message):
        kg.kernel_connectivity(
            mne.io.RawArray(x, mne.create_info(2, 128, "seeg")), **options
        )
