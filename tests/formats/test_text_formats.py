import tracemalloc

import mne
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mne_kgti.datasets import read_eea, read_ford
from mne_kgti.formats import text
from mne_kgti.formats.ford import _sort_in_place
from mne_kgti.formats.recordings import read_recording

TABLE = "1,2,3\n4.5,-5.25,6e-1\n7,8,9\n"
SPELLINGS = {
    "plain": lambda t: t,
    "windows": lambda t: "\ufeff" + t.replace("\n", "\r\n"),
    "semicolons": lambda t: t.replace(",", ";").replace(".", ","),
    "tabs": lambda t: t.replace(",", "\t"),
    "aligned": lambda t: " " + t.replace(",", "   "),
    "spaced": lambda t: t.replace(",", ", "),
    "title": lambda t: "Session 2\n\n" + t,
    "empty rows": lambda t: t.replace("\n", "\n\n", 1) + ",,\n",
    "padded": lambda t: t.replace("\n", ",\n"),
    "quoted": lambda t: t.replace("4.5", '"4.5"'),
    "unfinished": str.rstrip,
}


@pytest.mark.parametrize("block", [8, 2**21])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_spellings_agree(tmp_path, monkeypatch, spelling, block):
    monkeypatch.setattr(text, "_BLOCK_BYTES", block)
    path = tmp_path / "table"
    path.write_bytes(SPELLINGS[spelling](TABLE).encode())
    expected = [[1, 2, 3], [4.5, -5.25, 0.6], [7, 8, 9]]
    np.testing.assert_allclose(text.read_table(path, [3], "three"), expected)


@pytest.mark.parametrize(
    "line", ["1,2", "1,2,3,4", "1,x,3", "1,,3", "1,inf,3", "NA,NA,NA"]
)
def test_a_damaged_line_is_named(tmp_path, line):
    path = tmp_path / "table"
    path.write_text(f"{TABLE}{line}\n{TABLE}")
    with pytest.raises(ValueError, match="Line 4 of"):
        text.read_table(path, [3], "three")


def test_a_damaged_first_line_is_no_title(tmp_path):
    path = tmp_path / "table"
    path.write_text(f"1,,3\n{TABLE}")
    with pytest.raises(ValueError, match="Line 1 of"):
        text.read_table(path, [3], "three")


def test_eea_is_channel_after_channel(tmp_path):
    path = tmp_path / "s.EEA"
    path.write_text("".join(f"{i},5 \n" for i in range(16 * 7680)))
    raw = read_recording(path)
    assert raw.get_data("Cz")[0, :2] * 1e6 == pytest.approx(
        [46080.5, 46081.5], abs=1e-6
    )
    assert raw.info["sfreq"] == 128 and raw.get_montage() is not None
    path.write_text("1.5\n" * 8 * 7680)
    with pytest.raises(ValueError, match="cut short"):
        read_eea(path)
    assert read_eea(path, n_times=3840).n_times == 3840


def ford_lines(trials):
    """Each value spells out its trial, condition, sample and channel."""
    return [
        f"7,{trial},{condition},{sample},"
        + ",".join([f"{trial}", f"{condition}", f"{sample}.5", *map(str, range(3, 70))])
        for trial, condition in trials
        for sample in range(1, 3073)
    ]


def test_ford_with_unsorted_and_missing_trials(tmp_path):
    folder = tmp_path / "7.csv"
    folder.mkdir()
    lines = ford_lines([(10, 3), (2, 1), (10, 1), (1, 3), (4, 2)])
    (folder / "7.csv").write_text(
        "\n".join(np.random.default_rng(0).permutation(lines))
    )
    epochs = read_ford(folder)
    data = epochs.get_data() * 1e6
    order = [[2, 1], [10, 1], [4, 2], [1, 3], [10, 3]]
    assert epochs.metadata[["trial", "condition"]].to_numpy().tolist() == order
    np.testing.assert_allclose(data[:, :2, 100], order)
    np.testing.assert_allclose(data[:, 2, epochs.times == 0], 1537.5)
    np.testing.assert_allclose(data[0, 3:, 0], np.arange(3, 70))
    assert [len(epochs[name]) for name in ("button_tone", "tone", "button")] == [
        2,
        1,
        2,
    ]
    assert epochs.get_channel_types() == ["eeg"] * 64 + ["eog"] * 4 + ["misc"] * 2
    assert epochs.ch_names[47] == "Cz" and epochs.get_montage() is not None


def test_ford_holds_one_copy_of_the_data(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "_BLOCK_BYTES", 2**16)
    path = tmp_path / "7.csv"
    path.write_text("\n".join(ford_lines([(12 - i, 1) for i in range(12)])))
    tracemalloc.start()
    try:
        epochs = read_ford(path)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 1.6 * epochs.get_data().nbytes


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda rows: rows[:-5], "Trial 2 of condition 1 .* lacks 5"),
        (lambda rows: rows + rows[:3], "repeats 3"),
        (lambda rows: [*rows[:-1], rows[-1][:50]], "Line 6144"),
        (lambda rows: [*rows, rows[0].replace("7,1,1", "7,1,4", 1)], "condition is 4"),
        (lambda rows: rows[:3072] + ["8" + r[1:] for r in rows[3072:]], "subjects"),
        (lambda rows: ["trial,subject,condition,sample,Fp1", *rows], "their order"),
        (lambda rows: ["subject,group", "1,0"], "74 numbers"),
    ],
)
def test_ford_damage_is_named(tmp_path, damage, message):
    path = tmp_path / "7.csv"
    path.write_text("\n".join(damage(ford_lines([(1, 1), (2, 1)]))))
    with pytest.raises(ValueError, match=message):
        read_ford(path)


@given(st.permutations(range(9)))
def test_sort_in_place(order):
    data = np.arange(9)
    _sort_in_place(data, order)
    assert data.tolist() == order


def test_fif_is_opened_by_content_not_by_name(tmp_path):
    info = mne.create_info(2, 100.0, "eeg")
    mne.EpochsArray(np.ones((3, 2, 9)), info).save(tmp_path / "a.fif", verbose="error")
    mne.io.RawArray(np.ones((2, 9)), info).save(tmp_path / "b-epo.fif", verbose="error")
    assert read_recording(tmp_path / "a.fif").get_data().shape == (3, 2, 9)
    assert read_recording(tmp_path / "b-epo.fif").get_data().shape == (2, 9)


@pytest.mark.parametrize("line", [0, 5, 40])
@pytest.mark.parametrize("plain", ["523", "523.25"])
@pytest.mark.parametrize("odd", ["1,045", '"-1,045"', "1,045.50"])
def test_a_thousands_separator_is_no_decimal_mark(tmp_path, line, plain, odd):
    lines = [plain] * 64
    lines[line] = odd
    (tmp_path / "s.eea").write_text("\n".join(lines))
    with pytest.raises(ValueError, match=f"Line {line + 1} .* thousands"):
        read_eea(tmp_path / "s.eea", n_times=4)


def test_three_decimals_after_a_comma_are_read_when_any_line_settles_it(tmp_path):
    (tmp_path / "s.eea").write_text("1,045\n" * 63 + "0,250\n")
    data = 1e6 * read_eea(tmp_path / "s.eea", n_times=4).get_data()
    assert data[[0, -1], -1] == pytest.approx([1.045, 0.25])


def test_a_point_among_whole_numbers_may_separate_thousands(tmp_path):
    (tmp_path / "s.eea").write_text("812\n-1.045\n" * 32)
    with pytest.raises(ValueError, match="045 among whole numbers"):
        read_eea(tmp_path / "s.eea", n_times=4)
    for lines in ("812\n-1.045\n" * 31 + "0.125\n3\n", "812.500\n-1.045\n" * 32):
        (tmp_path / "s.eea").write_text(lines)
        data = 1e6 * read_eea(tmp_path / "s.eea", n_times=4).get_data()
        assert data[0, 1] == pytest.approx(-1.045)
