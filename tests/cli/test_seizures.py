import mne
import mne_connectivity as mc
import numpy as np
import pandas as pd
import pytest

from mne_kgti.cli import main


def run(file, out, *words):
    return main(["run", str(file), "--out", str(out), *words])


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    """Two seizures, in which A1 drives the shaft B. All contacts share a reference."""
    x = np.random.default_rng(0).normal(size=(8, 6000))
    for onset in (1500, 4500):
        for target, gain in ((3, 1), (4, -1), (5, 1), (6, -1)):
            x[target, onset : onset + 1000] += gain * x[0, onset - 3 : onset + 997]
    names = ["A1", "A2", "A3", "<B>1", "<B>2", "<B>3", "<B>4"]
    raw = mne.io.RawArray(1e-4 * (x[:7] - x[7]), mne.create_info(names, 100.0, "seeg"))
    raw.annotations.append([15, 45], 0, "Seizure onset")
    raw.save(path := tmp_path_factory.mktemp("seizures") / "patient_raw.fif")
    return path


def test_seizures_go_from_a_recording_to_a_report(file, tmp_path, capsys):
    words = "--seizures", "--bipolar", "--window", "5", "--highlight", "A1-A2"
    assert run(file, tmp_path, *words) == 0
    nodes = pd.read_csv(tmp_path / "nodes.csv").query("condition == 'ictal'")
    first = nodes.loc[nodes.groupby("seizure")["sent"].idxmax()]
    assert first["seizure"].tolist() == ["1", "2", "all"]
    assert (first["node"] == "A1-A2").all() and (first["sent_pvalue"] < 0.05).all()
    course = pd.read_csv(tmp_path / "node_course.csv").query("node == 'A1-A2'")
    assert course["time"][course["sent_pvalue"] < 0.05].tolist() == [2.5, 5, 7.5]
    html = (tmp_path / "report.html").read_text("utf-8")
    for text in ("Traces: seizure 2", "Agreement", "bipolar montage", "&lt;B&gt;1"):
        assert text in html
    assert html.count("not for diagnosis") == 1 and "<B>1" not in html
    capsys.readouterr()
    assert run(file, tmp_path, *words) == 0
    assert "up to date" in capsys.readouterr().out
    assert run(file, tmp_path, *words, "--step", "1") == 1


def test_windows_are_saved_with_their_times(file, tmp_path):
    assert run(file, tmp_path, "--window", "10", "--step", "15", "--no-report") == 0
    con = mc.read_connectivity(tmp_path / "connectivity.nc")
    assert list(con.times) == [5, 20, 35, 50]
    edges = pd.read_csv(tmp_path / "edges.csv").query("source == 'A1'")
    assert set(edges["time"]) == {20, 50}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--step 1", "--window"),
        ("--highlight A1", "--seizures"),
        ("--seizures --tmin 3", "Drop one"),
        ("--window 2 --conditions", "Drop one"),
        ("--seizures spike", "No annotation marks a seizure"),
        ("--seizures --highlight Z9", "Z9"),
    ],
)
def test_bad_options_are_named(file, tmp_path, capsys, words, message):
    assert run(file, tmp_path, *words.split()) == 1
    assert message in capsys.readouterr().err
