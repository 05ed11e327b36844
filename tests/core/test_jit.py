from pathlib import Path

import numba
import pytest

import mne_kgti
from mne_kgti.core.jit import compiled


def double(x):
    return 2 * x


def test_works_where_no_folder_can_be_written(monkeypatch):
    def refuse(*_, **__):
        raise PermissionError("Read-only file system")

    assert compiled(double).stats.cache_path
    monkeypatch.setattr("tempfile.TemporaryFile", refuse)
    with pytest.raises(RuntimeError, match="cannot cache"):
        numba.njit(double, cache=True)
    assert compiled(double)(21) == 42


def test_nothing_else_asks_numba_for_a_cache():
    files = Path(mne_kgti.__file__).parent.rglob("*.py")
    assert [f.name for f in files if "cache=True" in f.read_text("utf-8")] == ["jit.py"]
