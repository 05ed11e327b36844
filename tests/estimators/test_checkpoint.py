import errno
import json
import re

import numpy as np
import pytest

import mne_kgti as kg

MODELS = {
    "default": lambda: kg.OnlineKernelGraph(history=300, n_lags=np.array([5, 6, 5, 4])),
    "paper": lambda: kg.OnlineKernelGraph.from_paper("lorenz", n_lags=2, history=300),
}


@pytest.fixture(scope="module")
def data():
    x = kg.simulation.nonlinear_var(4, 2600, 3, rng=0)[0].get_data()
    return x / x.std() + np.sin(2 * np.pi * 50 * np.arange(2600) / 250)


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize("cut", [1, 100, 1111])
def test_resumes_to_the_result_of_an_unbroken_run(tmp_path, data, kind, cut):
    whole = MODELS[kind]().fit(data, sfreq=250, names=list("abcδ"))
    first = MODELS[kind]().partial_fit(data[:, :cut], sfreq=250, names=list("abcδ"))
    first.save(tmp_path / "model")
    resumed = kg.read_model(tmp_path / "model").partial_fit(data[:, cut:])
    np.testing.assert_array_equal(resumed.history_, whole.history_)
    assert resumed.get_connectivity().xarray.identical(whole.get_connectivity().xarray)
    with np.load(tmp_path / "model", allow_pickle=False) as archive:
        assert not any(archive[name].dtype.hasobject for name in archive)


def test_a_failed_save_keeps_the_old_file(tmp_path, data, monkeypatch):
    model, path = kg.OnlineKernelGraph().fit(data), tmp_path / "model.npz"
    model.save(path)
    before = path.read_bytes()
    with pytest.raises(FileExistsError, match="overwrite"):
        model.save(path)

    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(OSError, match="No space left"):
        model.partial_fit(data).save(path, overwrite=True)
    assert path.read_bytes() == before
    assert list(tmp_path.iterdir()) == [path]


def test_other_files_are_refused(tmp_path, data):
    path = tmp_path / "model.npz"
    kg.OnlineKernelGraph().fit(data).save(path)
    content = path.read_bytes()
    middle = len(content) // 2
    flipped = content[:middle] + bytes(200) + content[middle + 200 :]
    for broken in (b"", b"text", content[:middle], flipped):
        path.write_bytes(broken)
        with pytest.raises(ValueError, match="truncated or damaged"):
            kg.read_model(path)
    np.savez(path, header=np.array([{}], dtype=object))
    with pytest.raises(ValueError, match="not a checkpoint"):
        kg.read_model(path)
    header = json.dumps(dict(format="mne-kgti checkpoint", version=3))
    np.savez(path, header=np.array(header.encode()))
    with pytest.raises(ValueError, match="version 3"):
        kg.read_model(path)


@pytest.mark.parametrize("kind", MODELS)
def test_a_flipped_bit_is_refused_or_changes_nothing(tmp_path, data, kind):
    path, model = tmp_path / "model.npz", MODELS[kind]().fit(data[:, :300])
    model.save(path)
    content, rng, refused = path.read_bytes(), np.random.default_rng(0), 0
    # Most bytes are samples. These are the ones that a parser reads.
    marks = [found.start() for found in re.finditer(b"PK[\1\3\5]|NUMPY", content)]
    for place in rng.choice(marks, 150) + rng.integers(0, 70, 150):
        broken = bytearray(content)
        broken[min(place, len(content) - 1)] ^= 1 << rng.integers(8)
        path.write_bytes(broken)
        try:
            read = kg.read_model(path)
        except ValueError as error:
            assert "truncated or damaged" in str(error)
            refused += 1
        else:
            np.testing.assert_array_equal(read.strength_, model.strength_)
    assert refused > 50


def test_a_sound_archive_with_a_wrong_entry_is_refused(tmp_path, data):
    path = tmp_path / "model.npz"
    kg.OnlineKernelGraph().fit(data).save(path)
    with np.load(path) as archive:
        whole = dict(archive)
    fewer = {
        name: array
        for name, array in whole.items()
        if name != "learner.model.weights.beta"
    }
    for arrays in (
        fewer,
        whole | {"learner.model.weights.beta": whole["learner.model.weights.beta"][1:]},
    ):
        np.savez(path, **arrays)
        with pytest.raises(ValueError, match="truncated or damaged"):
            kg.read_model(path)


@pytest.mark.parametrize("kind", MODELS)
def test_no_class_is_named(tmp_path, data, kind):
    MODELS[kind]().fit(data).save(tmp_path / "model.npz")
    with np.load(tmp_path / "model.npz") as archive:
        assert archive["header"].item().islower()
