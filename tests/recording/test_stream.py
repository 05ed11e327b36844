"""Live sources. LSL itself only ever runs in a network namespace of its own."""

import importlib.util
import json
import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import mne
import numpy as np
import pytest

import mne_kgti as kg
from mne_kgti.recording import stream as sources


class Amplifier:
    """What a stream offers its consumers, with the samples pushed by hand."""

    connected = True

    def __init__(self, n_channels):
        self.info, self.callbacks = mne.create_info(n_channels, 100.0, "eeg"), []
        self.add_callback = self.callbacks.append

    def acquire(self):
        raise RuntimeError("Acquisition is done automatically.")

    def push(self, data, first):
        for callback in self.callbacks:
            callback(data.T, (first + np.arange(data.shape[1])) / 100, self.info)


def test_gaps_are_told_from_jitter():
    samples = np.delete(np.arange(2000), [1000])
    assert np.flatnonzero(sources.Gaps(500).before(samples / 500)).tolist() == [1000]
    jitter = np.random.default_rng(0).normal(0, 0.002, 200).repeat(10)
    stamps = np.delete(np.arange(2000) / 500 + jitter, np.arange(1000, 1050))
    gaps = sources.Gaps(500)
    lost = np.concatenate([gaps.before(part) for part in np.array_split(stamps, 10)])
    assert np.flatnonzero(lost).tolist() == [1000]
    assert lost[1000] == pytest.approx(50, abs=5)
    assert gaps.before(np.array([0.0, 0.002])).tolist() == [1, 0]  # a clock reset


@pytest.mark.parametrize(("size", "jitter"), [(20, 0.001), (1, 0.002), (100, 0.005)])
def test_a_lossless_source_loses_nothing(size, jitter):
    """Each chunk is stamped as it is pushed, and one push is held up by 0.3 s."""
    for seed in range(20):
        rng, gaps = np.random.default_rng(seed), sources.Gaps(1000)
        pushed = np.arange(0, 3, size / 1000) + rng.exponential(jitter, 3000 // size)
        pushed[len(pushed) // 2] += 0.3
        stamps = np.maximum.accumulate(pushed)[:, None] + np.arange(size) / 1000
        lost = np.concatenate([gaps.before(part) for part in stamps.reshape(30, -1)])
        assert len(lost) > 2990  # the last few may still await their verdict
        assert not lost.any()


def test_a_loss_just_before_the_end_keeps_its_place():
    x, amplifier = np.random.default_rng(0).standard_normal((3, 430)), Amplifier(3)
    stream = kg.kernel_connectivity_stream(amplifier, timeout=0.1)
    amplifier.push(x[:, :400], 0)
    amplifier.push(x[:, 400:], 405)
    with pytest.warns(RuntimeWarning, match="lost"):
        *_, last = stream
    assert (last.attrs["n_samples"], last.attrs["time"]) == (430, 4.35)


def test_a_slow_consumer_and_a_lost_source_are_reported(monkeypatch):
    monkeypatch.setattr(sources, "BACKLOG_SECONDS", 5)
    x, amplifier = np.random.default_rng(0).standard_normal((3, 1400)), Amplifier(3)
    stream = kg.kernel_connectivity_stream(amplifier, timeout=0.1, measure="strength")
    amplifier.push(x[:, :400], 0)
    next(stream)
    for first in range(400, 1400, 100):
        amplifier.push(x[:, first : first + 100], first)
    with pytest.warns(RuntimeWarning) as caught:
        *_, last = stream
    assert "6 s of samples were lost" in str(caught[0].message)
    assert "source was lost" in last.attrs["stop_reason"]
    kept = kg.OnlineKernelGraph().fit([x[:, :400], x[:, 1000:]], sfreq=100)
    np.testing.assert_array_equal(last.get_data("dense"), kept.strength_)
    assert not amplifier.callbacks


def test_microvolt_streams_reach_the_presets_as_microvolts():
    x, amplifier = 50 * np.random.default_rng(0).standard_normal((3, 100)), Amplifier(3)
    for channel in amplifier.info["chs"]:
        channel["unit_mul"] = -6
    model = kg.OnlineKernelGraph.from_paper("ecog")
    stream = kg.kernel_connectivity_stream(amplifier, model, measure="strength")
    amplifier.push(x, 0)
    np.testing.assert_allclose(next(stream).get_data("dense"), model.fit(x).strength_)


def _play(folder):
    """Follow a real PlayerLSL, in Python and with the command."""
    from mne_lsl.player import PlayerLSL
    from mne_lsl.stream import StreamLSL

    from mne_kgti.cli import main

    mne.set_log_level("error")
    raw, _ = kg.simulation.nonlinear_var(4, 40_000, 3, sfreq=1000, rng=0)
    kg.OnlineKernelGraph().fit(raw.copy().crop(0, 1)).get_connectivity()  # compiles
    player = PlayerLSL(raw, 50, 1, name="player").start()
    source, seen = StreamLSL(10, name="player").connect(None), []
    source.add_callback(
        lambda data, stamps, _: (seen.append(data[0].copy()), (data, stamps))[1]
    )
    model = kg.OnlineKernelGraph(n_lags=5)  # the links take 1 to 5 ms
    stream = kg.kernel_connectivity_stream(source, model, measure="strength", every=2)
    live = next(stream)
    stream.close()
    source.disconnect()
    started = np.flatnonzero((seen[0] == raw.get_data().T).all(axis=1))[0]
    file = model.fit(raw.get_data()[:, started:][:, :2000], sfreq=1000)
    threading.Timer(4, player.stop).start()
    out = ["--out", str(folder / "live"), "--no-plot", "--timeout", "2"]
    status = main(["live", "player", *out, "--bads", raw.ch_names[0]])
    report = dict(
        same=np.array_equal(live.get_data("dense"), file.strength_),
        largest=file.strength_.max(),
        names=live.names == raw.ch_names,
        status=status,
        absent=main(["live", "nobody", *out, "--overwrite"]),
    )
    (folder / "report.json").write_text(json.dumps(report))


def test_a_real_lsl_stream_gives_the_graph_of_the_file(tmp_path):
    alone = ["unshare", "-n", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
    if importlib.util.find_spec("mne_lsl") is None:
        pytest.skip("needs mne-lsl")
    if not shutil.which("unshare") or subprocess.run([*alone, "true"]).returncode:
        pytest.skip("needs a network namespace of its own, to keep LSL off the network")
    (tmp_path / "lsl.cfg").write_text("[multicast]\nResolveScope = machine\n")
    done = subprocess.run(
        [*alone, sys.executable, "-P", __file__, str(tmp_path)],
        env=os.environ | {"LSLAPICFG": str(tmp_path / "lsl.cfg")},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert done.returncode == 0, done.stderr
    report = json.loads((tmp_path / "report.json").read_text())
    assert report.pop("largest") > 0.1
    assert report == dict(same=True, names=True, status=0, absent=1), done.stderr
    assert "The source was lost" in done.stdout
    assert "Cannot connect to one LSL stream named 'nobody'" in done.stderr
    assert kg.read_model(tmp_path / "live" / "model.npz").dictionary_sizes_[0] == 0


if __name__ == "__main__":
    import socket

    assert [name for _, name in socket.if_nameindex()] == ["lo"], "not isolated"
    _play(Path(sys.argv[1]))
