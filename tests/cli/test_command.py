import re
import subprocess
import sys

import mne
import mne_connectivity as mc
import numpy as np
import pandas as pd
import pytest

import mne_kgti as kg
from mne_kgti.cli import channels, main


def command(*words):
    return main([str(word) for word in words])


@pytest.fixture
def file(tmp_path):
    graph = [[0, 1, 0], [0, 0, 1], [0, 0, 0]]
    raw, _ = kg.simulation.nonlinear_var(graph=graph, delay=0.03, rng=0)
    raw.rename_channels({"N1": "=1+1", "N2": "<b>Cz</b>"})
    raw.save(tmp_path / "a_raw.fif")
    return tmp_path / "a_raw.fif"


@pytest.mark.parametrize("words", [[], ["run"], ["demo"], ["live"]])
def test_help_imports_nothing_heavy(words):
    line = [sys.executable, "-X", "importtime", "-m", "mne_kgti", *words, "--help"]
    done = subprocess.run(line, capture_output=True, text=True, check=True)
    assert "usage: mne-kgti" in done.stdout and "argparse" in done.stderr
    assert "numpy" not in done.stderr


def test_run_writes_everything_quietly(file, tmp_path, capsys):
    out = tmp_path / "out"
    assert command("run", file, "--out", out) == 0
    assert capsys.readouterr().err == ""
    con = mc.read_connectivity(out / "connectivity.nc")
    assert np.argwhere(con.get_data("dense")).tolist() == [[0, 1], [1, 2]]
    edges = pd.read_csv(out / "edges.csv").set_index("source")
    assert edges["target"].to_dict() == {"'=1+1": "<b>Cz</b>", "<b>Cz</b>": "N3"}
    np.testing.assert_allclose(edges["delay"], 0.03, atol=0.005)
    for name in "graph.png", "degree.png":
        assert (out / name).read_bytes().startswith(b"\x89PNG")
    assert "&lt;b&gt;Cz" in (out / "report.html").read_text("utf-8")
    assert command("run", file, "--out", tmp_path / "again") == 0
    for path in out.iterdir():
        assert path.read_bytes() == (tmp_path / "again" / path.name).read_bytes()


def test_nothing_is_overwritten_unasked(file, tmp_path, capsys):
    words = ("run", file, "--out", tmp_path, "--no-report")
    (tmp_path / "edges.csv").write_text("mine")
    assert command(*words) == 1
    assert "--overwrite" in capsys.readouterr().err
    assert (tmp_path / "edges.csv").read_text() == "mine"
    assert command(*words, "--overwrite") == 0
    assert (tmp_path / "edges.csv").read_text().startswith("source,target")
    (tmp_path / "edges.csv").write_text("annotated")
    (tmp_path / "connectivity.nc").unlink()
    assert command(*words) == 0 and (tmp_path / "connectivity.nc").exists()
    assert (tmp_path / "edges.csv").read_text() == "annotated"
    assert command(*words, "--alpha", 0.01) == 1


def test_several_files_with_a_bad_one(file, tmp_path, capsys):
    (bad := tmp_path / "bad.edf").write_bytes(b"0" * 100)
    words = ("run", bad, file, "--out", tmp_path / "out", "--no-report", "--n-jobs", 1)
    assert command(*words) == 1
    assert f"1 of 2 files failed:\n  {bad}" in capsys.readouterr().err
    assert len(list(tmp_path.glob("out/a_raw-*/connectivity.nc"))) == 1


@pytest.mark.parametrize(
    ("words", "options"),
    [
        ("--tmin 2 --tmax 15 --n-lags 3", dict(tmin=2, tmax=15, n_lags=3)),
        ("--picks =1+1 N3 --no-leakage", dict(picks=["=1+1", "N3"], leakage=False)),
        ("--fmin 4 15 --fmax 13 30", dict(fmin=[4, 15], fmax=[13, 30])),
        ("--confounds N3", dict(confounds=["N3"])),
        ("--estimator online", dict(estimator=kg.OnlineKernelGraph())),
        ("--preset ecog", dict(estimator=kg.OnlineKernelGraph.from_paper("ecog"))),
    ],
)
def test_options_mean_what_they_do_in_python(file, tmp_path, words, options):
    fixed = ("run", file, "--out", tmp_path, "--no-report", "--measure", "strength")
    assert command(*fixed, *words.split()) == 0
    raw = mne.io.read_raw(file)
    expected = kg.kernel_connectivity(raw, measure="strength", **options)
    saved = mc.read_connectivity(tmp_path / "connectivity.nc")
    np.testing.assert_allclose(saved.get_data(), expected.get_data(), atol=1e-10)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--bads Fz", "no channel 'Fz'"),
        ("--picks N3", "two good channels"),
        ("--tmin 99", "leave no samples"),
        ("--memory 3", "has no option memory"),
        ("--montage biosemi16", "none of the channels"),
        ("--alpha 7", "alpha"),
    ],
)
def test_bad_options_are_one_message(file, tmp_path, capsys, words, message):
    assert command("run", file, "--out", tmp_path / "out", *words.split()) == 1
    error = capsys.readouterr().err
    assert error.startswith("mne-kgti: error: ") and message in error


def test_interrupt(file, tmp_path, capsys, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr("mne_kgti.cohort.job.kernel_connectivity", interrupt)
    assert command("run", file, "--out", tmp_path / "out") == 130
    assert "interrupted" in capsys.readouterr().err


def test_montage_matches_edf_spellings():
    raw = mne.io.RawArray(np.ones((2, 9)), mne.create_info(["Fc5.", "Fc6."], 9, "eeg"))
    montage = channels.read_montage("biosemi64")
    channels.prepare(raw, bads=[], types={}, montage=montage)
    left, right = (channel["loc"][0] for channel in raw.info["chs"])
    assert raw.ch_names == ["Fc5.", "Fc6."] and left < 0 < right


def test_demo_scores_what_it_wrote(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert command("demo", "--no-report") == 0
    hits = int(re.search(r"Found (\d+) of the 40", capsys.readouterr().out)[1])
    found, truth = (pd.read_csv(f"mne-kgti-demo/{n}.csv") for n in ("edges", "truth"))
    assert hits == len(found.merge(truth)) >= 36
    assert command("demo", "--no-report") == 0


@pytest.mark.parametrize(
    ("name", "n_nodes"),
    [
        ("eegbci/test_edf_overlapping_annotations.edf", 64),
        ("eeglab/eeglab_data.set", 32),
    ],
)
def test_real_recordings(data_dir, tmp_path, name, n_nodes):
    words = ("--out", tmp_path, "--no-report", "--no-unmix")  # unmixing is slow
    assert command("run", data_dir / name, *words) == 0
    weights = mc.read_connectivity(tmp_path / "connectivity.nc").get_data("dense")
    assert weights.shape == (n_nodes, n_nodes)
    assert np.count_nonzero(weights) == len(pd.read_csv(tmp_path / "edges.csv")) > 0
