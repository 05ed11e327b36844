import os
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

from mne_kgti.core.files import write_files


def test_two_writers_both_succeed_and_one_file_is_whole(tmp_path, monkeypatch):
    # Neither may rename its draft before both have written theirs.
    both = Barrier(2, timeout=30)
    monkeypatch.setattr("os.fsync", lambda _: both.wait())
    contents = [b"a" * 100_000, b"b" * 10]
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(lambda data: write_files(tmp_path, {"file": data}), contents))
    assert (tmp_path / "file").read_bytes() in contents
    assert os.listdir(tmp_path) == ["file"]


def test_only_old_drafts_are_cleared(tmp_path):
    old, new, other = ".mne-kgti-1.partial", ".mne-kgti-2.partial", "notes.partial"
    for name in (old, new, other):
        (tmp_path / name).touch()
    for name in (old, other):
        os.utime(tmp_path / name, (0, 0))
    write_files(tmp_path, {"file": b""})
    assert set(os.listdir(tmp_path)) == {"file", new, other}


def test_a_file_is_like_any_other(tmp_path):
    longest = "n" * 255
    write_files(tmp_path, {longest: b"text"})
    (tmp_path / "plain").touch()
    assert (tmp_path / longest).stat().st_mode == (tmp_path / "plain").stat().st_mode
