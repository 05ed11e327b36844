"""The whole-cortex simulator holds what it says, and keeps its secrets."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist, pdist

from mne_kgti.simulation import cortex_model

pytestmark = pytest.mark.usefixtures("data_dir")


@pytest.fixture(scope="module")
def drawn(data_dir):
    return cortex_model(2, regions=["precentral-lh", "cuneus-rh"], duration=60, rng=0)


def test_patches_lie_apart_in_their_regions_and_off_the_analysts_grid(drawn):
    _, truth, cortex = drawn
    assert np.argwhere(truth).tolist() == [[0, 1], [2, 3]]
    assert cortex.regions[:2] == ["precentral-lh", "cuneus-rh"]
    assert cortex.positions[0, 0] < 0 < cortex.positions[1, 0]
    assert pdist(cortex.positions).min() > 0.04
    nearest = cdist(cortex.positions, cortex.forward["source_rr"]).min(axis=1)
    assert np.all((nearest > 1e-4) & (nearest < 0.008))


def test_the_patches_have_their_share_of_the_power(drawn):
    raw, _, cortex = drawn
    x = raw.get_data() - raw.get_data().mean(axis=0)
    fields = np.linalg.lstsq(cortex.signals.T, x.T)[0]
    assert (fields.T @ cortex.signals).var() / x.var() == pytest.approx(0.4, abs=0.03)


def test_only_linked_patches_follow_one_another(drawn):
    _, truth, cortex = drawn
    change = np.diff(cortex.signals)
    lagged = [np.corrcoef(change[:, :-k], change[:, k:])[:4, 4:] for k in range(1, 7)]
    follows = np.abs(lagged).max(axis=0)
    np.fill_diagonal(follows, 0)
    assert np.array_equal(follows > 0.25, truth)


def test_a_seed_repeats_the_draw(drawn):
    again = cortex_model(2, regions=["precentral-lh", "cuneus-rh"], duration=60, rng=0)
    assert np.array_equal(again[0].get_data(), drawn[0].get_data())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (dict(sensors="ecog"), "sensors must be"),
        (dict(share=1.0), "share must lie"),
        (dict(regions=["M1"]), "regions must be like"),
        (dict(links=60), "no room"),
    ],
)
def test_impossible_requests_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        cortex_model(**options, duration=5)
