import matplotlib.pyplot as plt
import mne_connectivity as mc
import numpy as np
import pandas as pd
import pytest

import mne_kgti as kg
from mne_kgti.cli import live, main


@pytest.fixture
def replay(tmp_path):
    raw, truth = kg.simulation.nonlinear_var(6, 6000, 5, ch_type="eeg", rng=0)
    raw.save(tmp_path / "a_raw.fif", fmt="double")
    out = tmp_path / "out"
    return ["live", str(tmp_path / "a_raw.fif"), "--out", str(out)], out, raw, truth


def test_stops_when_stable_and_saves(replay, capsys):
    command, out, raw, truth = replay
    assert main([*command, "--until-stable"]) == 0
    assert "The graph is stable" in capsys.readouterr().out
    con = mc.read_connectivity(out / "connectivity.nc")
    np.testing.assert_array_equal(con.get_data("dense") > 0, truth)
    assert con.attrs["n_samples"] < raw.n_times
    assert len(pd.read_csv(out / "edges.csv")) == truth.sum()
    assert main(command) == 1
    assert "--overwrite" in capsys.readouterr().err


def test_ctrl_c_saves_and_resume_completes(replay, monkeypatch):
    command, out, raw, _ = replay

    def interrupt(text, **_):
        if text.startswith("20 s"):
            raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(live, "print", interrupt, raising=False)
        assert main(command) == 0
    assert kg.read_model(out / "model.npz").n_samples_seen_ == 2000
    assert main([*command, "--resume", "--duration", "10"]) == 0
    assert kg.read_model(out / "model.npz").n_samples_seen_ == 3000
    assert main([*command, "--resume"]) == 0
    whole = kg.OnlineKernelGraph().fit(raw).strength_
    np.testing.assert_array_equal(kg.read_model(out / "model.npz").strength_, whole)


def test_the_window_is_redrawn_in_place(replay):
    _, _, raw, _ = replay
    window, counts = live._Window(raw.info), []
    for con in kg.kernel_connectivity_stream(raw, every=30):
        window._due = 0
        window.draw(con, f"at {con.attrs['time']:g}")
        counts.append(len(window.figure.axes))
    assert counts[0] == counts[1]
    assert window.figure.get_suptitle() == "at 60"
    plt.close(window.figure)
    assert window.closed()


@pytest.mark.parametrize("option", ["--every", "--speed", "--memory", "--duration"])
def test_nonsense_options_are_named(replay, capsys, option):
    assert main([*replay[0], option, "-1"]) == 1
    assert option[2:] in capsys.readouterr().err
