import mne
import numpy as np
import pytest
from mne_bids import BIDSPath, write_raw_bids

import mne_kgti as kg
from mne_kgti.formats.bids import find_recordings
from mne_kgti.formats.participants import read_participants, typed
from mne_kgti.formats.recordings import read_if_path

TABLE = "participant_id\tgroup\tage\nsub-01\tcontrol\t12.5\nsub-02\tpatient\tn/a\n"
SPELLINGS = {
    "plain": str,
    "windows": lambda t: "\ufeff" + t.replace("\n", "\r\n"),
    "old mac": lambda t: t.replace("\n", "\r"),
    "empty rows": lambda t: "\n" + t.replace("\n", "\n\t\n \n\n\t\t\n"),
    "padded": lambda t: t.replace("\t", " \t ").replace("\n", "\t\n"),
    "title": lambda t: "Subjects\n\n" + t,
    "quoted": lambda t: t.replace("control", '"control"').rstrip(),
}


def write(root, subject="01", **entities):
    info = mne.create_info(["Fz", "Cz", "Pz", "Oz", "eye"], 100, ["eeg"] * 4 + ["eog"])
    raw = mne.io.RawArray(1e-5 * np.random.default_rng(0).normal(size=(5, 1000)), info)
    raw.set_montage("colin27_1020").set_annotations(mne.Annotations([1], [2], ["go"]))
    raw.info.update(bads=["Pz"], line_freq=60)
    path = BIDSPath(subject, root=root, **dict(task="rest") | entities)
    write_raw_bids(raw, path, format="EDF", allow_preload=True, verbose="error")
    return path


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_sidecars_and_participants_however_the_table_was_saved(tmp_path, spelling):
    path = write(tmp_path, session="a")
    table = tmp_path / "participants.tsv"
    table.write_bytes(SPELLINGS[spelling](TABLE).encode())
    people = read_participants(table)
    assert people["group"].to_dict() == {"01": "control", "02": "patient"}
    np.testing.assert_array_equal(typed(people["age"]), [12.5, np.nan])
    for name in (path, str(next(tmp_path.rglob("*.edf")))):
        raw = read_if_path(name)
        assert raw.info["bads"] == ["Pz"] and raw.info["line_freq"] == 60
        assert raw.get_channel_types() == ["eeg"] * 4 + ["eog"]
        assert list(raw.annotations.description) == ["go"]
        assert np.isfinite(raw.info["chs"][0]["loc"][:3]).all()
        assert raw.get_data().std() == pytest.approx(1e-5, rel=0.05)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TABLE.replace("\t", ","), "with tabs"),
        (TABLE + "sub-03\t14\n", "Line 4"),
        (TABLE + "sub-01\tpatient\t12.5\n", "two different rows for sub-01"),
        (TABLE + "sub-03\tcontrol\t89+\n", r"'89\+' for sub-03"),
        (TABLE.replace("12.5", "12,5"), "decimal point"),
        (TABLE + "sub-03\tControl\t9\n", "Spell them alike"),
    ],
)
def test_an_ambiguous_table_is_refused(tmp_path, text, message):
    (tmp_path / "participants.tsv").write_text(text)
    with pytest.raises(ValueError, match=message):
        read_participants(tmp_path / "participants.tsv").apply(typed)


def test_recordings_are_found_by_their_entities(tmp_path):
    write(tmp_path, run="01")
    write(tmp_path, run="02")
    write(tmp_path, "02", task="x")
    write(tmp_path / "derivatives" / "clean")
    assert len(find_recordings(tmp_path)) == 3
    (found,) = find_recordings(tmp_path, subject=["sub-01"], run=["2"], task=None)
    assert found.basename == "sub-01_task-rest_run-02_eeg.edf"
    with pytest.raises(ValueError, match=r"task 'sleep'. There are: rest, x"):
        find_recordings(tmp_path, task=["sleep"])


def test_a_cohort_leaves_out_what_the_folder_marks_bad(tmp_path):
    (con,) = kg.run_cohort(write(tmp_path), n_jobs=1)
    assert con.names == ["Fz", "Cz", "Pz", "Oz"] and con.attrs["bads"] == '["Pz"]'


def test_a_real_folder(data_dir):
    (path,) = find_recordings(data_dir / "fedele2017")
    raw = read_if_path(path)
    assert raw.get_channel_types() == ["ecog"] * 50 and raw.info["line_freq"] == 50
    assert "ripple_HL2-3" in raw.annotations.description


def test_every_function_takes_a_bids_path(tmp_path):
    path = write(tmp_path)
    results = [
        kg.kernel_connectivity(path),
        kg.kernel_connectivity_conditions(path)["go"],
        kg.kernel_connectivity_windows(path, window=5, step=5),
        next(kg.kernel_connectivity_stream(path)),
        kg.run_cohort(path, n_jobs=1)[0],
    ]
    assert all(con.attrs["bads"] == '["Pz"]' for con in results)
    assert np.isnan(kg.stats.reliability(path, n_splits=1).strength[2]).all()
    assert kg.make_seizure_epochs(path, "go", duration=0.5).info["bads"] == ["Pz"]
    assert kg.simulation.plant_links(path, 1, rng=0)[0].info["bads"] == ["Pz"]


@pytest.mark.parametrize(
    ("old", "new"),
    [("\t", ";"), ("status\t", "Status\t"), ("\tbad", '\t"bad"'), ("\tbad", "\tnoisy")],
)
def test_a_bad_channel_is_never_passed_over(tmp_path, old, new):
    path = write(tmp_path)
    table = next(tmp_path.rglob("*channels.tsv"))
    table.write_text(table.read_text("utf-8").replace(old, new), "utf-8")
    with pytest.raises(ValueError, match=r"channels\.tsv.* status"):
        read_if_path(path)
