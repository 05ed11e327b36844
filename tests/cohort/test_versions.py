"""What the first release stored opens, and is never mixed with what is new."""

import runpy
import shutil
from pathlib import Path

import numpy as np
import pytest
from mne_connectivity import read_connectivity

import mne_kgti as kg
from mne_kgti.cohort.scheduling import assign_folders

RELEASED = Path(__file__).parents[1] / "released"
recording = runpy.run_path(str(RELEASED / "write_files.py"))["recording"]
SAVED = sorted((RELEASED / "05a7fa4" / "cohort").iterdir())


@pytest.fixture
def files(tmp_path):
    """Five recordings. The folder "out" has the old results of the first four."""
    files = [tmp_path / f"s{seed}_raw.fif" for seed in range(5)]
    for seed, file in enumerate(files):
        recording(seed, 1000).save(file)
    folders = assign_folders(files, tmp_path / "out")
    for saved, file in zip(SAVED, files, strict=False):
        shutil.copytree(saved, folders[file])
    return files


def test_an_old_folder_opens_whole(files, tmp_path):
    with pytest.warns(RuntimeWarning, match=r"those of mne-kgti 0\.1\.0"):
        cohort = kg.run_cohort(files[:4], out=tmp_path / "out", n_jobs=1)
    assert cohort.reused == files[:4]
    for con, saved in zip(cohort, SAVED, strict=True):
        expected = read_connectivity(saved / "connectivity.nc")
        np.testing.assert_array_equal(con.get_data(), expected.get_data())


@pytest.mark.filterwarnings("ignore:The saved results")
def test_nothing_new_joins_an_old_folder(files, tmp_path):
    options = dict(out=tmp_path / "out", n_jobs=1)
    with pytest.raises(FileExistsError, match=r"s4_raw.*Refit"):
        kg.run_cohort(files, **options)
    with pytest.raises(RuntimeError, match="keep was None"):
        kg.run_cohort(files[:1], keep="all", **options)
    next(tmp_path.glob("out/s0*/connectivity.nc")).unlink()
    with pytest.raises(RuntimeError, match="Refit"):
        kg.run_cohort(files[:1], **options)
    cohort = kg.run_cohort(files, overwrite=True, **options)
    assert {con.attrs["version"] for con in cohort} == {kg.__version__}


@pytest.mark.filterwarnings("ignore:No p-value can be below")
def test_old_results_compare_among_themselves_only():
    old = [read_connectivity(saved / "connectivity.nc") for saved in SAVED]
    test = kg.stats.compare_groups(old[:2], old[2:])
    strength = [con.attrs["strength"][1] for con in old]
    assert test.difference[0, 1] == pytest.approx(np.dot(strength, [1, 1, -1, -1]) / 2)
    new = kg.kernel_connectivity(recording(0, 1000))
    for mixed in (old[:2], [kg.stats.average(old)] * 2):
        with pytest.raises(ValueError, match=r"0\.1\.0 and others .* Refit"):
            kg.stats.compare_groups(mixed, [new, new])
