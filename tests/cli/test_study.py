import shutil

import mne
import numpy as np
import pandas as pd
import pytest
from mne_bids import BIDSPath, write_raw_bids

from mne_kgti.cli import main

NAMES = ["Fz", "Cz", "Pz", "Oz"]


def write(root, subject, links, hum=0.0, **entities):
    """Ten seconds of noise, with links at two samples and a loud, bad last channel."""
    x = np.random.default_rng([subject, len(links)]).normal(size=(4, 1280))
    for source, target in links:
        x[target, 2:] += 0.7 * x[source, :-2]
    x[3, :-1] += 3 * x[2, 1:]
    x += hum * np.sin(2 * np.pi * 50 / 128 * np.arange(1280))
    raw = mne.io.RawArray(1e-5 * x, mne.create_info(NAMES, 128, "seeg"))
    raw.info.update(bads=["Oz"], line_freq=50)
    path = BIDSPath(f"{subject:02d}", root=root, datatype="ieeg", **entities)
    write_raw_bids(raw, path, format="EDF", allow_preload=True, verbose="error")


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """Odd subjects are patients, with hum and Fz → Cz. All have Pz → Cz in "move"."""
    root = tmp_path_factory.mktemp("bids")
    for subject in range(16):
        own = [(0, 1)] * (subject % 2)
        write(root, subject, own, subject % 2, task="rest")
        write(root, subject, [*own, (2, 1)], subject % 2, task="move")
    write(root, 0, [], task="rest", run=2)
    rows = [
        f"sub-{i:02d}\t{'<b>ill' if i % 2 else 'well'}\t{20 + i % 3}\t{i % 2 + i / 99}"
        for i in [*range(14), 77]
    ]
    rows = ["participant_id\tgroup\tage\tscore", *rows, "\t", "sub-14\twell\tn/a\t0"]
    (root / "participants.tsv").write_text("\ufeff" + "\r\n".join(rows), "utf-8")
    return root


def study(root, out, *options):
    return main(["study", str(root), "-o", str(out), "--n-jobs", "1", *options])


def significant(path):
    rows = pd.read_csv(path).query("pvalue <= 0.05")
    return set(
        zip(rows.test, rows.source, rows.target, rows.difference > 0, strict=True)
    )


def test_a_folder_goes_to_its_report_and_resumes(root, tmp_path, capsys):
    options = ["--group", "group", "--covariates", "age", "--tasks", "rest"]
    assert study(root, tmp_path, *options) == 0
    said, page = capsys.readouterr().err, (tmp_path / "report.html").read_text("utf-8")
    assert significant(tmp_path / "comparison.csv") == {
        ("<b>ill − well", "Fz", "Cz", True)
    }
    assert significant(tmp_path / "shared.csv") == {("<b>ill", "Fz", "Cz", True)}
    assert "Oz" not in set(pd.read_csv(tmp_path / "comparison.csv").source)
    for text in (
        "sub-14",
        "no 'age'",
        "sub-15",
        "no row",
        "sub-77",
        "differ in: mains",
    ):
        assert text in said and text.replace("'age'", "") in page
    assert "adjusted for age" in page and "against chance" in page
    assert "<b>ill" not in page and "&lt;b&gt;ill" in page
    seconds = pd.read_csv(tmp_path / "subjects.csv", index_col="subject").seconds
    assert len(seconds) == 14 and seconds["sub-00"] == 2 * seconds["sub-02"]

    before = (tmp_path / "comparison.csv").read_bytes()
    moved = shutil.copytree(root, tmp_path / "moved")
    assert study(moved, tmp_path, *options, "--no-report") == 0
    assert capsys.readouterr().out.count("up to date") == 15
    assert (tmp_path / "comparison.csv").read_bytes() == before
    channels = next(moved.glob("sub-03/*/*rest_channels.tsv"))
    channels.write_text(channels.read_text("utf-8").replace("good", "bad", 1), "utf-8")
    assert study(moved, tmp_path, *options) == 1
    assert "input data differ" in capsys.readouterr().err
    (tmp_path / "comparison.csv").write_text("my notes")
    assert study(root, tmp_path, *options) == 1
    assert (tmp_path / "comparison.csv").read_text() == "my notes"


def test_tasks_are_conditions_and_a_score_is_tested(root, tmp_path):
    options = ["--group", "group", "--levels", "well", "<b>ill", "--no-report"]
    assert study(root, tmp_path, *options) == 0
    assert significant(tmp_path / "comparison.csv") == {
        ("well − <b>ill, move", "Fz", "Cz", False),
        ("well − <b>ill, rest", "Fz", "Cz", False),
        ("move − rest", "Pz", "Cz", True),
    }
    assert pd.read_csv(tmp_path / "comparison.csv").test.nunique() == 4
    assert (
        study(root, tmp_path, "--score", "score", "--tasks", "rest", "--no-report") == 0
    )
    assert significant(tmp_path / "comparison.csv") == {("score", "Fz", "Cz", True)}


def test_a_measured_confound_can_be_a_covariate(root, tmp_path):
    """The patients have both the hum and the link, so the hum explains the link."""
    options = ["--group", "group", "--tasks", "rest", "--no-report"]
    assert study(root, tmp_path, *options) == 0
    plain = pd.read_csv(tmp_path / "comparison.csv").iloc[0]
    assert study(root, tmp_path, *options, "--covariates", "mains") == 0
    rows = pd.read_csv(tmp_path / "comparison.csv", index_col=["source", "target"])
    assert rows.statistic["Fz", "Cz"] < 0.7 * plain.statistic


def test_a_broken_file_is_named_and_the_rest_go_on(root, tmp_path):
    root = shutil.copytree(root, tmp_path / "copy")
    next(root.glob("sub-02/*/*move*.edf")).write_bytes(b"cut")
    options = ["--group", "group", "--tasks", "move", "--no-report"]
    assert study(root, tmp_path, *options) == 1
    left_out = pd.read_csv(tmp_path / "left_out.csv", index_col="subject")
    assert "cannot be read" in left_out.reason["sub-02"]
    assert len(significant(tmp_path / "comparison.csv")) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--group", "sex"], "no column 'sex', only group, age, score"),
        (["--group", "age"], "--levels"),
        (["--score", "group"], "must hold numbers"),
        (["--group", "group", "--covariates", "group"], "once"),
        (["--subjects", "31"], "No recording has the subject '31'"),
    ],
)
def test_a_wrong_design_stops_before_any_fit(root, tmp_path, capsys, options, message):
    assert study(root, tmp_path / "out", *options) == 1
    assert message in capsys.readouterr().err and not (tmp_path / "out").exists()
