"""What users stored with a release opens whole."""

from pathlib import Path

import numpy as np
import pytest
from mne_connectivity import read_connectivity

import mne_kgti as kg

FOLDER = Path(__file__).parent / "05a7fa4"
EXPECTED = np.load(FOLDER / "expected.npz")


@pytest.mark.parametrize("file", sorted(FOLDER.glob("*.nc")), ids=lambda f: f.stem)
def test_results_open(file):
    con = read_connectivity(file)
    np.testing.assert_array_equal(con.get_data("dense"), EXPECTED[file.stem])


@pytest.mark.parametrize("name", ["tracker", "preset"])
def test_checkpoints_open(name):
    model = kg.read_model(FOLDER / f"{name}.npz")
    np.testing.assert_allclose(model.strength_, EXPECTED[name])
    np.testing.assert_array_equal(model.adjacency_, EXPECTED[f"{name}_adjacency"])
    np.testing.assert_array_equal(model.history_, EXPECTED[f"{name}_history"])
