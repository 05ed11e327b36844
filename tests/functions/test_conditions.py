import mne
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import mne_kgti as kg
from mne_kgti.estimators.containers import stored


def signals(rng, shape, link):
    """Noise in which one channel follows another by two samples."""
    x = rng.normal(size=shape)
    x[..., link[1], 2:] += 0.6 * x[..., link[0], :-2]
    return x


def edges(con):
    return np.argwhere(con.get_data("dense")).tolist()


@pytest.fixture(scope="module")
def epochs():
    rng = np.random.default_rng(0)
    data = np.stack([signals(rng, (20, 4, 150), link) for link in [(0, 1), (3, 2)]], 1)
    events = np.c_[np.arange(40) * 200, np.zeros(40, int), [1, 2] * 20]
    info = mne.create_info(4, 100.0, "seeg")
    return mne.EpochsArray(
        data.reshape(40, 4, 150), info, events, event_id=dict(x=1, y=2), verbose=False
    )


def test_each_condition_holds_its_own_links(epochs):
    cons = kg.kernel_connectivity_conditions(epochs, measure=["edges", "pvalue"])
    assert {k: edges(v[0]) for k, v in cons.items()} == dict(x=[[0, 1]], y=[[3, 2]])
    assert cons["x"][1].attrs["measure"] == "pvalue"


def test_annotations_select_the_conditions_of_raw():
    rng = np.random.default_rng(1)
    data = np.hstack([signals(rng, (4, 1000), link) for link in [(0, 1), (3, 2)] * 2])
    raw = mne.io.RawArray(data, mne.create_info(4, 100.0, "seeg"), first_samp=700)
    raw.set_annotations(mne.Annotations([0, 10, 20, 30], 10, list("xyxy")))
    cons = kg.kernel_connectivity_conditions(raw)
    assert {k: edges(con) for k, con in cons.items()} == dict(x=[[0, 1]], y=[[3, 2]])


def test_errors_name_the_condition(epochs):
    with pytest.raises(ValueError, match=r"condition 'x'.*samples"):
        kg.kernel_connectivity_conditions(epochs, n_samples=8)
    with pytest.raises(ValueError, match="3000 clean samples of 'x'"):
        kg.kernel_connectivity_conditions(epochs, n_samples=3001)
    with pytest.raises(ValueError, match="OnlineKernelGraph"):
        kg.kernel_connectivity_conditions(epochs, running=True)


def test_a_ford_file_goes_through_the_third_experiment(tmp_path):
    rng = np.random.default_rng(2)
    # Blocks are out of order, and trial 2 of conditions 1 and 3 was rejected.
    keys = [(3, 1), (2, 2), (1, 3), (1, 1), (3, 3), (1, 2)]
    microvolts = {key: rng.normal(0, 3, (3072, 70)).round(2) for key in keys}
    rows = [
        np.c_[np.tile([7, *key], (3072, 1)), np.arange(1, 3073), block]
        for key, block in microvolts.items()
    ]
    table = pd.DataFrame(np.vstack(rows)).astype(dict.fromkeys(range(4), int))
    table.to_csv(tmp_path / "7.csv", header=False, index=False)

    preset = kg.OnlineKernelGraph.from_paper("eeg")
    cons = kg.kernel_connectivity_conditions(
        kg.datasets.read_ford(tmp_path / "7.csv"),
        preset,
        measure="strength",
        picks=range(12),
        running=True,
        n_samples=5000,
    )
    assert len(cons) == 3
    for task, con in enumerate(cons.values(), start=1):
        own = [microvolts[key] for key in sorted(keys) if key[1] == task]
        preset.partial_fit(np.vstack(own)[:5000, :12].T)
        assert_allclose(con.get_data("dense"), preset.strength_, rtol=1e-4)
        assert 0 < kg.metrics.density(kg.metrics.threshold(con, share=0.8)) < 1


@pytest.mark.usefixtures("data_dir")
def test_a_seizure_keeps_its_rows_and_most_edges_after_a_long_baseline():
    clips = kg.datasets.load_kramer()
    before, during = clips["preictal"].get_data(), clips["ictal"].get_data()
    parts = [*before[[2, 3, 4, 6, 2, 3]], during[3]]
    raw = mne.concatenate_raws([mne.io.RawArray(x, clips.info) for x in parts])
    raw.annotations.append(60, 10, "seizure")
    cons = (
        kg.kernel_connectivity(raw, tmin=60),
        kg.kernel_connectivity_conditions(raw)["seizure"],
    )
    rows = [stored(con, "diagnostics")["n_rows"] for con in cons]
    assert rows[1] > 0.9 * rows[0]
    alone, after = (con.get_data() > 0 for con in cons)
    assert (alone & after).sum() > alone.sum() / 2 > 5
