import json

import mne
import numpy as np
import pytest

from mne_kgti import viz
from mne_kgti.viz.regions import group_nodes


def grouped(names, groups="auto", info=None, positions=None):
    found = group_nodes(names, groups, info, positions or {})
    return {label: [names[i] for i in nodes] for label, nodes in found.items()}


def test_both_triangles_are_drawn_with_their_direction(make_result, arrow_ends):
    con = make_result([f"{shaft}{i}" for i in range(1, 5) for shaft in "ABX"], 40)
    edges = set(map(tuple, np.argwhere(con.get_data("dense")).tolist()))
    assert 10 < sum(source < target for source, target in edges) < 30
    assert arrow_ends(viz.plot_circle(con).axes[0]) == edges


def test_scalp_sites_go_by_lobe_with_left_on_the_left(make_result, drawn, legible):
    names = ["Fp1.", "EEG F4-REF", "Cz", "T3", "Tp8.", "PO7", "P4", "FC3"]
    assert grouped(names) == {
        "Right frontal": ["EEG F4-REF"],
        "Right temporal": ["Tp8."],
        "Right parietal": ["P4"],
        "Midline": ["Cz"],
        "Left occipital": ["PO7"],
        "Left temporal": ["T3"],
        "Left central": ["FC3"],
        "Left frontal": ["Fp1."],
    }
    figure = viz.plot_circle(make_result(names, 9))
    x = drawn(figure.axes[0], "nodes").get_offsets()[:, 0]
    assert (x[[0, 3, 5, 7]] < 0).all() and (x[[1, 4, 6]] > 0).all()
    assert {"Left frontal", "Midline"} <= set(legible(figure))


def test_contacts_go_by_shaft_even_when_named_like_the_scalp():
    names = ["LH1-LH2", "C3", "LH2-LH3", "C4", "F' 01", "F' 02"]
    found = grouped(names, info=mne.create_info(names, 100.0, "seeg"))
    assert list(found.items()) == [
        ("C", ["C3", "C4"]),
        ("F'", ["F' 01", "F' 02"]),
        ("LH", ["LH1-LH2", "LH2-LH3"]),
    ]


def test_every_label_of_the_atlas_has_a_lobe(data_dir):
    nibabel = pytest.importorskip("nibabel")
    labels = nibabel.freesurfer.read_annot(data_dir / "aparc" / "lh.aparc.annot")[2]
    names = [f"{label.decode()}-lh" for label in labels]
    found = grouped(names)
    assert found["Left"] == ["corpuscallosum-lh", "unknown-lh"]
    assert [len(found[f"Left {lobe}"]) for lobe in ("frontal", "temporal")] == [11, 9]


def test_located_sources_go_by_quadrant(make_result, legible):
    con = make_result(["S1", "S2", "S3"], 2)
    con.attrs["positions"] = json.dumps(
        [[-0.04, 0.05, 0.06], [0.03, 0, 0.07], [0.04, 0.06, 0.05]]
    )
    assert {"Left front", "Right back"} <= set(legible(viz.plot_circle(con)))
    assert {"L", "R"} <= set(legible(viz.plot_graph(con)))


def test_own_groups():
    names = list("abcd")
    assert grouped(names, {"x": ["c", "a"]}) == {"x": ["c", "a"], "Other": ["b", "d"]}
    assert grouped(names) == {"": names}
    for groups, message in [
        ({"x": ["a"], "y": ["a"]}, "'a' twice"),
        ({"x": ["z"]}, "lacks it"),
        ("lobe", "do not tell"),
        ("lobes", "groups must be"),
    ]:
        with pytest.raises(ValueError, match=message):
            grouped(names, groups)
