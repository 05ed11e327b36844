import mne
import numpy as np

from mne_kgti.cli import main


def test_the_command_expands_wildcards_itself(tmp_path, capsys):
    folder = tmp_path / "pilot [1]"
    folder.mkdir()
    for seed, name in enumerate(["a_raw.fif", "b_raw.fif", "other.fif"]):
        x = np.random.default_rng(seed).normal(size=(2, 500))
        raw = mne.io.RawArray(x, mne.create_info(2, 100, "seeg"))
        raw.save(folder / name, verbose="error")
    options = ["-o", str(tmp_path / "out"), "--no-report", "--n-jobs", "1"]
    assert main(["run", str(folder / "?_raw.*"), *options]) == 0
    written = sorted(path.name[:5] for path in (tmp_path / "out").iterdir())
    assert written == ["a_raw", "b_raw"]
    assert main(["run", str(folder / "*.edf"), *options]) == 1
    assert "No file matches" in capsys.readouterr().err
