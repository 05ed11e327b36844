import errno
import io
import os
import shutil
from pathlib import Path

import joblib
import mne
import mne_connectivity as mc
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mne_kgti as kg
from mne_kgti.cohort import job, outputs


def save(path, seed):
    path.parent.mkdir(exist_ok=True)
    raw, _ = kg.simulation.nonlinear_var(4, 800, 3, rng=seed)
    raw.save(path, overwrite=True)
    return path


@pytest.fixture
def files(tmp_path):
    """Three recordings of one name."""
    return [save(tmp_path / f"sub{i}" / "rest_raw.fif", i) for i in range(3)]


def run(files, **options):
    return kg.run_cohort(files, **dict(measure="strength", n_jobs=1) | options)


def tree(folder):
    return {
        path.relative_to(folder): path.read_bytes()
        for path in folder.rglob("*")
        if path.is_file() and path.suffix != ".partial"
    }


def assert_same(a, b):
    for one, other in zip(a, b, strict=True):
        np.testing.assert_allclose(one.get_data(), other.get_data(), atol=1e-10)


def test_results_are_those_of_single_fits_and_reload(files, tmp_path):
    cohort = run(files, out=tmp_path / "out", n_lags=4)
    raws = map(job.read_recording, files)
    assert_same(
        cohort, [kg.kernel_connectivity(r, measure="strength", n_lags=4) for r in raws]
    )
    saved = [mc.read_connectivity(p) for p in tmp_path.glob("out/*/connectivity.nc")]
    assert sorted(c.get_data().sum() for c in saved) == sorted(
        c.get_data().sum() for c in cohort
    )
    assert cohort.files == files and not cohort.failed and not cohort.reused


def test_groups_go_to_the_statistics_fresh_or_reused(tmp_path):
    files = [save(tmp_path / f"{i}_raw.fif", i) for i in range(8)]
    groups = dict(a=files[:4], b=files[4:])
    fresh, again = (run(groups, out=tmp_path / "out") for _ in range(2))
    assert again["b"].reused == files[4:]
    one, other = (kg.stats.compare_groups(*g.values(), rng=0) for g in (fresh, again))
    np.testing.assert_array_equal(one.statistic, other.statistic)
    assert np.nanmax(np.abs(one.statistic)) > 0


def test_a_rerun_fits_nothing(files, tmp_path, monkeypatch):
    first = run(files, out=tmp_path / "out")
    os.utime(files[0], (0, 0))
    monkeypatch.delattr(job, "kernel_connectivity")
    second = run(files[::-1], out=tmp_path / "out")
    assert second.reused == files[::-1]
    assert_same(first, second[::-1])


def test_changed_input_is_noticed_and_kept_until_asked(files, tmp_path):
    out = tmp_path / "out"
    run(files, out=out)
    before = tree(out)
    save(files[1], 99)
    with pytest.warns(RuntimeWarning, match="sub1.*input data differ"):
        assert list(run(files, out=out).failed) == [files[1]]
    assert tree(out) == before
    redone = run(files, out=out, overwrite=True)
    assert redone.reused == [files[0], files[2]]
    assert_same(redone, run(files))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (dict(alpha=0.01), "alpha was 0.05 and is 0.01"),
        (dict(tmax=7), "tmax was None"),
        (dict(picks=np.arange(3)), "picks was None"),
        (dict(prepare=lambda raw: raw.crop(1)), "input data differ"),
    ],
)
def test_changed_settings_are_noticed(files, tmp_path, change, message):
    run(files[0], out=tmp_path / "out")
    with pytest.raises(RuntimeError, match=message):
        run(files[0], out=tmp_path / "out", **change)


def test_a_damaged_result_is_not_reused(files, tmp_path):
    run(files[0], out=tmp_path / "out")
    whole = tree(tmp_path / "out")
    next(tmp_path.glob("out/*/connectivity.nc")).write_bytes(b"junk")
    with pytest.raises(RuntimeError, match="changed or damaged"):
        run(files[0], out=tmp_path / "out")
    run(files[0], out=tmp_path / "out", overwrite=True)
    assert tree(tmp_path / "out") == whole


def test_bad_files_are_named_and_the_rest_go_on(files, tmp_path):
    files[1].write_bytes(files[1].read_bytes()[:300])
    with pytest.warns(RuntimeWarning) as caught:
        cohort = run([tmp_path / "absent.edf", *files])
    assert "2 of 4 files failed" in str(caught[-1].message)
    assert cohort.files == [files[0], files[2]]
    assert "does not exist" in cohort.failed[tmp_path / "absent.edf"]
    assert "truncated" in cohort.failed[files[1]]


@pytest.mark.parametrize("step", range(4))
def test_killed_at_any_rename_then_rerun(files, tmp_path, monkeypatch, step):
    run(files[:2], out=tmp_path / "unbroken")
    replace, steps = Path.replace, iter(range(9))

    def dying(draft, target):
        if next(steps) == step:
            # A kill cleans nothing up: keep the folder as it is at this instant.
            shutil.copytree(tmp_path / "out", tmp_path / "killed")
        return replace(draft, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", dying)
        run(files[:2], out=tmp_path / "out")
    assert len(run(files[:2], out=tmp_path / "killed").reused) == step // 2
    assert tree(tmp_path / "killed") == tree(tmp_path / "unbroken")


def test_a_full_disk_loses_nothing(files, tmp_path, monkeypatch):
    run(files[0], out=tmp_path / "out")
    before = tree(tmp_path / "out")

    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(RuntimeError, match="No space left"):
        run(files[0], out=tmp_path / "out", overwrite=True, alpha=0.01)
    assert tree(tmp_path / "out") == before


def test_conditions_and_measures_resume(tmp_path):
    epochs, _ = kg.simulation.nonlinear_var(3, 100, 2, n_epochs=20, rng=0)
    epochs.events[10:, 2] = 2
    epochs.event_id = {"../a": 1, "./A": 2}
    epochs.save(path := tmp_path / "s-epo.fif")
    options = dict(out=tmp_path / "out", conditions=True, measure=["edges", "pvalue"])
    (fresh,), again = run(path, **options), run(path, **options)
    assert again.reused and list(again[0]) == list(fresh) == ["../a", "./A"]
    assert len(list(tmp_path.glob("out/*/*.nc"))) == 4
    for condition, results in fresh.items():
        assert_same(results, again[0][condition])


def test_the_running_protocol_reaches_each_file(tmp_path):
    epochs, _ = kg.simulation.nonlinear_var(3, 100, 2, n_epochs=8, rng=0)
    epochs.events[4:, 2] = 2
    epochs.event_id = dict(a=1, b=2)
    epochs.save(path := tmp_path / "s-epo.fif", fmt="double")
    model = kg.OnlineKernelGraph.from_paper("ecog")
    options = dict(estimator=model, n_samples=300, running=True, measure="strength")
    (found,) = run(path, conditions=True, **options)
    expected = kg.kernel_connectivity_conditions(epochs, **options)
    assert_same(found.values(), expected.values())


@pytest.mark.skipif(joblib.cpu_count() < 2, reason="needs two cores")
def test_a_killed_worker_costs_one_file(files):
    def crash(raw):
        if "sub1" in str(raw.filenames[0]):
            os._exit(1)
        return raw

    with pytest.warns(RuntimeWarning, match="sub1.*killed"):
        cohort = run(files, n_jobs=2, prepare=crash)
    assert_same(cohort, run(files[::2]))


def test_dask_gives_the_same(files, tmp_path):
    distributed = pytest.importorskip("distributed")

    def on_a_worker(raw):
        distributed.get_worker()
        return raw

    loopback = dict(
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs=dict(dashboard_address="127.0.0.1:0"),
    )
    with (
        distributed.LocalCluster(
            n_workers=1, threads_per_worker=2, **loopback
        ) as local,
        distributed.Client(local),
        joblib.parallel_config(backend="dask"),
    ):
        cohort = run(files, n_jobs=-1, out=tmp_path / "out", prepare=on_a_worker)
    assert_same(cohort, run(files))
    assert run(files, out=tmp_path / "out").reused == files


def test_nonsense_stops_before_any_file(files):
    for arguments, message in [
        (dict(files=[]), "no files"),
        (dict(files=files * 2), "listed 2 times"),
        (dict(files=files, measure="size"), "measure must"),
        (dict(files=files, running=True), "need conditions"),
        (dict(files=files, n_jobs=0), "n_jobs"),
    ]:
        with pytest.raises(ValueError, match=message):
            run(**arguments)


@given(st.sampled_from("=+-@"), st.text('1+a,"\\ é', max_size=6))
def test_csv_holds_no_formula(sign, rest):
    table = pd.DataFrame({"name": [sign + rest, "Cz"], "value": [-1.5, 2]})
    read = pd.read_csv(io.BytesIO(outputs.to_csv(table)))
    assert read.to_dict("list") == dict(name=[f"'{sign}{rest}", "Cz"], value=[-1.5, 2])


def test_a_new_projector_makes_a_saved_result_out_of_date(tmp_path):
    raw, _ = kg.simulation.nonlinear_var(6, 800, 3, ch_type="eeg", rng=0)
    raw.save(file := tmp_path / "a_raw.fif")
    run([file], out=tmp_path / "out")
    projs = mne.compute_proj_raw(raw, n_eeg=1)
    with pytest.raises(RuntimeError, match="the input data differ"):
        run([file], out=tmp_path / "out", prepare=lambda raw: raw.add_proj(projs))
