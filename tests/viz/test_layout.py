import mne
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.spatial.distance import pdist
from scipy.spatial.transform import Rotation

from mne_kgti.viz.layout import make_layout


def info_at(points, kind, names=None):
    names = names or [f"E{i}" for i in range(len(points))]
    info = mne.create_info(names, 100.0, kind)
    for channel, point in zip(info["chs"], points, strict=True):
        channel["loc"][:3] = point
    return info


def places(names, info=None, pos=None):
    layout = make_layout(names, info, pos)
    return layout, dict(zip(layout.names, layout.xy, strict=True))


@pytest.mark.parametrize(
    "names",
    [
        ["Fpz", "Oz", "T7", "T8", "Cz"],
        ["Fpz.", "Oz..", "T7..", "T8..", "Cz.."],
        ["FPZ", "OZ", "T3", "T4", "CZ"],
        ["EEG FPZ-REF", "EEG OZ-REF", "EEG T3-REF", "EEG T4-REF", "EEG CZ-REF"],
        ["Fpz-M2", "Oz-M1", "T7-M2", "T8-M1", "Cz-M1"],
    ],
)
def test_standard_names_give_a_head_with_the_nose_up(names):
    layout = make_layout(names, mne.create_info(names, 100.0, "eeg"))
    assert layout.kind == "head"
    expected = np.array([(0, 1), (0, -1), (-1, 0), (1, 0), (0, 0)])
    assert_allclose(layout.xy, 0.9 * expected, atol=0.05)


def test_head_agrees_with_mne():
    montage = mne.channels.make_standard_montage("biosemi64")
    info = mne.create_info(montage.ch_names, 100.0, "eeg").set_montage(montage)
    ours = make_layout(info.ch_names[::-1], info).xy[::-1]
    theirs = mne.channels.make_eeg_layout(info).pos
    for axis in (0, 1):
        assert np.corrcoef(ours[:, axis], theirs[:, axis])[0, 1] > 0.99


def test_bipolar_channels_lie_between_their_contacts():
    names = ["Fpz-Cz", "Cz-Oz", "T3-Cz", "Cz-T4"]
    expected = 0.45 * np.array([(0, 1), (0, -1), (-1, 0), (1, 0)])
    assert_allclose(make_layout(names).xy, expected, atol=0.03)
    info = info_at(np.outer([1, 2, 3, 6], [0.01, 0, 0]), "seeg")
    layout = make_layout(["E0-E1", "E1-E2", "E2-E3"], info)
    assert_allclose(layout.xy[:, 0], [-1, -1 / 3, 1])


def test_depth_contacts_named_like_scalp_sites_are_not_on_a_head():
    names = ["C1", "C2", "C3", "C4"]
    assert make_layout(names, mne.create_info(names, 100.0, "seeg")).kind == "circle"
    assert make_layout([f"{s}{i}" for s in "ABC" for i in range(32)]).kind == "circle"
    for letter in "NCAP":
        assert make_layout([f"{letter}{i}" for i in (1, 2, 3)]).kind == "circle"


@given(st.integers(0, 1000))
def test_a_grid_or_a_shaft_keeps_its_shape_at_any_angle(seed):
    turn = Rotation.random(rng=seed)
    grid = 0.01 * np.array([(x, y, 0) for x in range(4) for y in range(3)])
    for points in (grid, grid[::3]):
        info = info_at(turn.apply(points) + 0.03, "ecog")
        ratio = pdist(make_layout(info.ch_names, info).xy) / pdist(points)
        assert_allclose(ratio, ratio[0], rtol=1e-6)


def test_meg_triplets_stay_together_but_apart():
    info = mne.channels.read_meg_canonical_info("neuromag")
    layout, at = places(info.ch_names, info)
    assert layout.kind == "head"
    assert pdist(layout.xy).min() > 0.02
    assert np.hypot(*layout.xy.T).max() < 1
    assert pdist([at[f"MEG 011{i}"] for i in (1, 2, 3)]).max() < 0.1
    assert at["MEG 0111"][0] < 0 < at["MEG 1421"][0]
    vertex = [ch["ch_name"] for ch in info["chs"] if ch["loc"][2] > 0.06]
    assert np.hypot(*make_layout(vertex, info).xy.T).max() < 0.8


def test_channels_without_a_position_wait_below():
    layout = make_layout(["Fz", "ECG", "Oz", "C3", "EMG"])
    assert layout.parked.tolist() == [False, True, False, False, True]
    assert layout.xy[layout.parked, 1].max() < -1
    assert pdist(layout.xy).min() > 0.1


def test_explicit_positions_win():
    pos = dict(Oz=(0, 4), Fz=(0, 0), Cz=(2, 2))
    layout, at = places(["Fz", "Cz", "Oz", "Pz"], pos=pos)
    assert_allclose([at["Fz"], at["Cz"], at["Oz"]], [(-0.5, -1), (0.5, 0), (-0.5, 1)])
    assert layout.parked.tolist() == [False, False, False, True]
    assert make_layout(["Fz", "Cz", "Oz"], pos="circle").kind == "circle"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (dict(pos=np.zeros((2, 2))), r"shape \(3, 2\)"),
        (dict(pos="grid"), "got 'grid'"),
        (dict(pos=dict(x=(0, 0))), "names none"),
        (dict(info=np.zeros((3, 2))), "pos="),
        (dict(info=mne.create_info(["x", "y"], 1.0)), "none of the result's channels"),
    ],
)
def test_bad_positions_are_explained(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make_layout(["a", "b", "c"], **options)
