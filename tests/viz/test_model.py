import mne
import numpy as np
import pytest
from numpy.testing import assert_allclose

import mne_kgti as kg


@pytest.fixture(scope="module")
def square_link():
    """Channel x drives y through a square, three samples later."""
    data = np.random.default_rng(0).normal(size=(3, 4000))
    data[1, 3:] += 0.6 * data[0, :-3] ** 2
    return kg.KernelGraph().fit(data, sfreq=100.0, names=["x", "y", "z"])


def test_an_edge_shows_its_shape_and_delay(square_link, drawn, legible):
    figure = kg.viz.plot_edge(square_link, "x", 1)
    x, phi = drawn(figure.axes[0], "response").get_data()
    assert np.corrcoef(phi, x**2)[0, 1] > 0.9
    assert_allclose(drawn(figure.axes[1], "delay").get_xdata(), 30)
    assert {"x → y", "Lag (ms)"} <= set(legible(figure))
    assert "z → x (no edge detected)" in legible(kg.viz.plot_edge(square_link, 2, 0))


def test_checks_show_the_predictable_channel(square_link, legible):
    con = square_link.get_connectivity()
    figure = kg.viz.plot_checks({"one": con, "two": [con, con]})
    explained = 0.72 / 1.72  # 0.6² var(x²), over that and the noise
    assert_allclose(figure.axes[0].lines[0].get_ydata(), [0, explained, 0], atol=0.08)
    assert {"one", "two", "Variance explained"} <= set(legible(figure))


def test_delays_without_a_rate_are_in_samples(legible):
    data = np.random.default_rng(0).normal(size=(3, 500))
    con = kg.kernel_connectivity(data, measure="delay")
    assert "Delay (samples)" in legible(kg.viz.plot_matrix(con))


def test_bands_are_named_by_their_limits():
    data = np.random.default_rng(0).normal(size=(3, 2000))
    con = kg.kernel_connectivity(data, sfreq=100, fmin=[4, 15], fmax=[12, 30])
    titles = [ax.get_title() for ax in kg.viz.plot_degree(con).axes]
    assert titles == ["4–12 Hz", "15–30 Hz"]


def test_a_pattern_peaks_at_its_own_sensor(legible):
    montage = mne.channels.make_standard_montage("biosemi16")
    info = mne.create_info(montage.ch_names, 100.0, "eeg").set_montage(montage)
    info["bads"] = ["Oz"]
    data = 1e-5 * np.random.default_rng(0).laplace(size=(16, 3000))
    model = kg.KernelGraph().fit(mne.io.RawArray(data, info))
    figure = kg.viz.plot_patterns(model, info, nodes=["C3", "F4"])
    for ax, side in zip(figure.axes, (-1, 1), strict=True):
        image = np.abs(ax.images[0].get_array())
        _, column = np.unravel_index(np.nanargmax(image), image.shape)
        assert np.sign(column - image.shape[1] / 2) == side
    assert {"C3", "F4", "Relative weight"} <= set(legible(figure))
    with pytest.raises(ValueError, match=r"no pattern for \['Oz'\]"):
        kg.viz.plot_patterns(model, info, nodes=["Oz"])


def test_errors(square_link):
    with pytest.raises(TypeError, match="fitted KernelGraph"):
        kg.viz.plot_edge(square_link.get_connectivity(), 0, 1)
    with pytest.raises(ValueError, match="unmix=True"):
        kg.viz.plot_patterns(
            kg.KernelGraph(unmix=False).fit(
                np.random.default_rng(0).normal(size=(3, 500))
            )
        )
