import numpy as np
import pytest
from scipy.io import loadmat
from scipy.spatial.distance import pdist

from mne_kgti import datasets


@pytest.fixture(autouse=True)
def _no_downloads(monkeypatch):
    monkeypatch.setattr("pooch.retrieve", lambda url, *_: pytest.fail(f"fetched {url}"))


def places(inst):
    return np.array([channel["loc"][:3] for channel in inst.info["chs"]])


def test_kramer(data_dir):
    epochs = datasets.load_kramer()
    assert epochs.get_data().shape == (16, 76, 4000) and epochs.info["sfreq"] == 400
    assert epochs["preictal"].metadata["seizure"].tolist() == list(range(1, 9))
    clip = loadmat(data_dir / "kramer2008/sz2_ict_clean.mat")["ict_eeg"]
    got = epochs["ictal"]["seizure == 2"].get_data()[0]
    np.testing.assert_allclose(got * 1e6, clip.T)
    assert pdist(places(epochs)).min() > 0.005


def test_kramer_ascii_in_either_orientation(tmp_path):
    clips = np.random.default_rng(0).normal(0, 100, (3, 76, 90)).round(3)
    (tmp_path / "data").mkdir()
    np.savetxt(tmp_path / "data/sz2_pre.dat", clips[0])
    np.savetxt(tmp_path / "data/SZ2_ICT.DAT", clips[1].T, delimiter=",")
    np.savetxt(tmp_path / "sz10_ict.dat", clips[2].T, delimiter="\t")
    epochs = datasets.read_kramer(tmp_path)
    np.testing.assert_allclose(epochs.get_data() * 1e6, clips)
    assert epochs["ictal"].metadata["seizure"].tolist() == [2, 10]
    for short in clips[0].T[:80], clips[0, :70]:
        np.savetxt(tmp_path / "sz1_pre.dat", short)
        with pytest.raises(ValueError, match=r"sz1_pre.dat.*cut short"):
            datasets.read_kramer(tmp_path)


def test_regular_layout_keeps_the_published_neighbours(data_dir, tmp_path):
    np.savetxt(tmp_path / "sz1_pre.dat", np.ones((2, 76)))
    regular, drawn = datasets.read_kramer(tmp_path), datasets.load_kramer()
    assert np.corrcoef(pdist(places(regular)), pdist(places(drawn)))[0, 1] > 0.9


def test_msu(data_dir):
    groups = datasets.fetch_msu()
    assert {key: len(v) for key, v in groups.items()} == dict(
        healthy=39, schizophrenia=45
    )
    assert {path.parent.name for path in groups["healthy"]} == {"norm"}
    expected = np.loadtxt(groups["schizophrenia"][3]).reshape(16, -1)
    got = datasets.load_msu()["schizophrenia"][3].get_data()
    np.testing.assert_allclose(got * 1e6, expected)


def test_eeglab_and_edf(data_dir):
    raw = datasets.load_eeglab()
    assert raw.get_channel_types().count("eog") == 2
    assert set(raw.annotations.description) == {"square", "rt"}
    assert datasets.fetch_edf().parent == data_dir.absolute() / "eegbci"


def test_benchmarks_are_source_by_target(data_dir):
    data, truth = datasets.load_lorenz96(forcing=40, n_times=250, draw=2)
    assert data.shape == (10, 250) and np.flatnonzero(truth[:, 5]).tolist() == [3, 4, 6]
    data, truth = datasets.load_netsim(9)
    assert data.shape == (15, 200) and truth[0, 1] and not truth[1, 0]
    data, truth = datasets.load_dream3()
    assert data.shape == (46, 100, 21) and truth.sum() == 125 and truth[19, 1]
    assert data[0, 0, 1] == pytest.approx(0.2012258)
    assert datasets.load_dream3("yeast1")[1].sum() == 166
    with pytest.raises(ValueError, match="forcing 10 or 40"):
        datasets.load_lorenz96(forcing=20)


def test_ford_subjects(data_dir):
    table = datasets.read_ford_subjects().set_index("subject")
    assert table["diagnosis"].value_counts().to_dict() == dict(
        schizophrenia=49, healthy=32
    )
    assert table.loc[[1, 67], "group"].tolist() == [0, 1]
    assert set(table["gender"]) == {"M", "F"}


def test_ford_subjects_from_a_spreadsheet(tmp_path):
    path = tmp_path / "demographic.csv"
    path.write_text("Study\nSubject; Group;Gender;Age\n1;0; m;44,5\n;;;\n2;1;F ;\n")
    table = datasets.read_ford_subjects(path)
    assert table["gender"].tolist() == ["M", "F"] and table["age"][0] == 44.5
    assert table["diagnosis"].tolist() == ["healthy", "schizophrenia"]
    path.write_text("subject,group\n1,0\n2,3\n")
    with pytest.raises(ValueError, match="group of 0"):
        datasets.read_ford_subjects(path)


@pytest.mark.parametrize("turn", [np.asarray, np.transpose])
@pytest.mark.parametrize(("header", "index"), [(1, 0), (0, 1), (1, 1)])
def test_kramer_headers_and_indices_are_no_samples(tmp_path, turn, header, index):
    clip = np.random.default_rng(0).integers(-900, 900, (76, 100))
    table = np.pad(clip.astype(float), [(1, 0), (1, 0)])
    table[0, 1:], table[1:, 0] = np.arange(100) / 400, np.arange(76)
    np.savetxt(tmp_path / "sz1_pre.dat", turn(table[1 - header :, 1 - index :]), "%g")
    np.testing.assert_allclose(datasets.read_kramer(tmp_path).get_data()[0] * 1e6, clip)
