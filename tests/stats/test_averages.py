import json

import mne_connectivity as mc
import numpy as np
import pytest
from numpy.testing import assert_allclose

import mne_kgti as kg


@pytest.fixture
def three(result):
    first, second, third = np.zeros((3, 4, 4))
    first[0, 1], second[0, 1], second[1, 2], first[2, 0] = 0.2, 0.4, 0.3, 0.6
    return [
        result(first, bads=["n3"]),
        result(second, bads=["n3", "n0"]),
        result(third, bads=["n3"]),
    ]


def test_the_mean_leaves_out_bad_channels_and_reloads(three, tmp_path):
    kg.stats.average(three).save(tmp_path / "mean.nc")
    mean = mc.read_connectivity(tmp_path / "mean.nc")
    true = np.zeros((4, 4))
    true[0, 1], true[1, 2], true[2, 0] = 0.2 / 2, 0.3 / 3, 0.6 / 2
    assert_allclose(mean.get_data("dense"), true)
    assert_allclose(np.reshape(mean.attrs["strength"], true.shape), true)
    assert (mean.attrs["bads"], mean.attrs["measure"]) == ('["n3"]', "edges")


def test_consensus_counts_those_who_have_the_pair(three):
    true = np.zeros((4, 4))
    true[0, 1], true[2, 0] = 0.2, 0.6
    assert_allclose(kg.stats.consensus(three).get_data("dense"), true)
    assert not kg.stats.consensus(three, 0.6).get_data().any()


def test_conditions_are_averaged_apart(three):
    means = kg.stats.average([dict(x=three[0], y=three[2]), dict(x=three[0])])
    assert_allclose(means["x"].get_data(), three[0].get_data())
    assert [mean.attrs["n_averaged"] for mean in means.values()] == [2, 1]


def test_refusals(three, result):
    with pytest.raises(ValueError, match="same measure"):
        kg.stats.average([*three, result(np.ones((4, 4)), measure="strength")])
    with pytest.raises(ValueError, match="each epoch"):
        kg.stats.average(three, by="event_name")
    with pytest.raises(ValueError, match="share must"):
        kg.stats.consensus(three, 50)


def test_the_mean_of_regions_keeps_their_positions(result):
    results = [result(np.zeros((2, 2))) for _ in range(2)]
    results[0].attrs["positions"] = "[[0.01, 0, 0.02], [null, null, null]]"
    results[1].attrs["positions"] = "[[0.03, 0, 0.04], [0, 0.05, 0]]"
    positions = json.loads(kg.stats.average(results).attrs["positions"])
    assert_allclose(positions, [[0.02, 0, 0.03], [0, 0.05, 0]])
