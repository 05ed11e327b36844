import numpy as np
import pytest

import mne_kgti as kg

STRENGTH = np.array([[0, 0.2, 0.01], [0.02, 0, 0.3], [0.4, 0.03, 0]])


def test_measures_of_one_fit_are_columns(result):
    both = [result(STRENGTH, bads=["n2"], measure=m) for m in ("edges", "strength")]
    assert kg.stats.to_dataframe(both).to_dict("records") == [
        dict(source="n0", target="n1", edges=0.2, strength=0.2),
        dict(source="n1", target="n0", edges=0.0, strength=0.02),
    ]


def test_subjects_and_conditions_are_rows(result):
    subjects = [dict(x=result(STRENGTH * k), y=result(STRENGTH.T)) for k in (1, 2)]
    frame = kg.stats.to_dataframe(subjects)
    values = frame.set_index(["subject", "condition", "source", "target"]).edges
    assert len(values) == 24
    assert (values[1, "x", "n2", "n0"], values[0, "y", "n0", "n2"]) == (0.8, 0.4)


def test_networkx_points_from_source_to_target(result):
    graph = kg.stats.to_networkx(result(STRENGTH))
    assert list(graph.edges(data="weight")) == [
        ("n0", "n1", 0.2),
        ("n1", "n2", 0.3),
        ("n2", "n0", 0.4),
    ]
    assert list(kg.stats.to_networkx(result(STRENGTH, bads=["n1"]))) == ["n0", "n2"]
    with pytest.raises(ValueError, match="one graph"):
        kg.stats.to_networkx([result(STRENGTH)] * 2)


def test_networkx_takes_no_floor_for_edges(result):
    con = result(STRENGTH)
    con.attrs["measure"] = "floor"
    with pytest.raises(ValueError, match="which edges there are"):
        kg.stats.to_networkx(con)
