import json
from importlib.resources import files

import matplotlib.pyplot as plt
import mne
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from mne_kgti import viz
from mne_kgti.viz.layout import make_layout

# Hippocampus, frontal pole and visual cortex, in MNI coordinates.
PLACES = dict(
    LH1=(-0.028, -0.02, -0.016), RF1=(0.02, 0.058, 0.012), RO1=(0.02, -0.09, 0.005)
)
WEIGHTS = [[0, 2, 0], [0, 0, 0], [0, 1, 0]]


def implant(places, frame="mni_tal"):
    info = mne.create_info(list(places), 100.0, "seeg")
    montage = mne.channels.make_dig_montage(places, coord_frame=frame)
    return info.set_montage(montage, verbose="error")


def test_nodes_lie_where_they_belong(make_result, drawn, arrow_ends, legible):
    con = make_result(list(PLACES), WEIGHTS)
    figure = viz.plot_brain(con, implant(PLACES), highlight={"Onset zone": ["LH1"]})
    assert {"L", "R", "A", "P", "○ Onset zone", "2 edges"} <= set(legible(figure))
    assert arrow_ends(figure.axes[2]) == {(0, 1), (2, 1)}
    # From above, the template spans about ±70 mm across and -105 to 72 mm along.
    outline = np.vstack(
        [p.vertices for p in drawn(figure.axes[2], "brain").get_paths()]
    )
    share = (drawn(figure.axes[2], "nodes").get_offsets() - outline.min(0)) / np.ptp(
        outline, axis=0
    )
    expected = (np.array(list(PLACES.values()))[:, :2] + (0.07, 0.105)) / (0.14, 0.177)
    assert_allclose(share, expected, atol=0.04)


def test_head_coordinates_are_taken_to_the_template(make_result, drawn):
    montage = mne.channels.make_dig_montage(PLACES, coord_frame="mni_tal")
    shipped = files("mne") / "data" / "fsaverage" / "fsaverage-fiducials.fif"
    montage.dig[:0] = mne.io.read_fiducials(shipped)[0]
    for point in montage.dig:
        point["coord_frame"] = mne.io.constants.FIFF.FIFFV_COORD_MRI
    info = mne.create_info(list(PLACES), 100.0, "seeg").set_montage(montage)
    in_head = [channel["loc"][:3].tolist() for channel in info["chs"]]
    assert np.abs(np.subtract(in_head, list(PLACES.values()))).max() > 0.03
    con, sources = (make_result(list(PLACES), WEIGHTS) for _ in range(2))
    sources.attrs["positions"] = json.dumps(in_head)
    true, *others = (
        drawn(figure.axes[0], "nodes").get_offsets()
        for figure in (
            viz.plot_brain(con, pos=PLACES),
            viz.plot_brain(con, info),
            viz.plot_brain(sources),
        )
    )
    assert_allclose(others, [true, true], atol=0.02)


def test_missing_positions_and_wrong_units(make_result, legible):
    con = make_result([*PLACES, "X1"], 3)
    assert "No position" in legible(viz.plot_brain(con, pos=PLACES, views="top"))
    plt.close("all")
    with pytest.raises(ValueError, match="needs 3D positions"):
        viz.plot_brain(con)
    with pytest.raises(ValueError, match="divide millimetres"):
        viz.plot_brain(con, pos={k: np.multiply(v, 1000) for k, v in PLACES.items()})
    assert not plt.get_fignums()


@given(st.integers(0, 1000), st.integers(1, 5))
def test_flat_plots_of_implants_keep_left_on_the_left(seed, n_shafts):
    rng = np.random.default_rng(seed)
    starts = rng.uniform(-0.05, 0.05, (n_shafts, 1, 3))
    steps = 0.004 * (rng.normal(0, 0.3, (n_shafts, 1, 3)) + np.sign(starts) * [1, 0, 0])
    points = (starts + np.arange(6)[:, None] * steps).reshape(-1, 3)
    layout = make_layout(list(map(str, range(len(points)))), pos=points)
    design = np.column_stack([points - points.mean(axis=0), np.ones(len(points))])
    across = np.linalg.lstsq(design, layout.xy[:, 0], rcond=1e-6)[0][:3]
    assert across[0] > -1e-6
    assert (layout.sides == ("L", "R")) == (np.abs(across).argmax() == 0)
