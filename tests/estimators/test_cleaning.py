"""The cleaning as users meet it: recordings with a fault, and a known graph."""

import json

import mne
import numpy as np
import pytest
from scipy import fft, signal

import mne_kgti as kg
from mne_kgti.cli.entry import main
from mne_kgti.recording.inputs import as_recording

RATE, SIZE = 128, 7680


def background(n=8, seed=0):
    noise = np.random.default_rng(seed).standard_normal((n, SIZE))
    return signal.lfilter([0.45], [1, -0.9], noise)


def linked(n=8):
    x = background(n)
    x[2, 3:] += 0.5 * x[0, :-3]
    return x


def as_raw(x, types="seeg", names=None):
    return mne.io.RawArray(1e-5 * x, mne.create_info(names or len(x), RATE, types))


def fit(inst, **options):
    """Return the edges, the steps, and the channels that took no part."""
    con = kg.kernel_connectivity(inst, **options)
    steps = json.loads(con.attrs["diagnostics"])["steps"]
    edges = np.argwhere(con.get_data("dense") > 0).tolist()
    return edges, steps, json.loads(con.attrs["bads"])


def facts(steps, kind, key):
    return [step[key] for step in steps if step["step"] == kind]


def travelling(times, n=8):
    """Return a wave at each time that reaches channel 0 first, and 1 to 3 after it."""
    train, x = np.bincount(times, minlength=SIZE), background(n)
    for channel, lag in enumerate([0, 2, 3, 5]):
        wave = np.r_[np.zeros(lag), 0.3, 1, 2, 2, 0.5, -1, -2, -1, -0.3] * (
            1 if channel else 2
        )
        x[channel] += signal.lfilter(wave, 1, train)
    return x


def task(name="press"):
    cues = np.arange(1, 58) * RATE
    presses = cues + np.random.default_rng(1).integers(25, 90, len(cues))
    marks = mne.Annotations(np.r_[cues, presses] / RATE, 0, ["cue"] * 57 + [name] * 57)
    return as_raw(travelling(presses)).set_annotations(marks), cues


def scanned():
    x = np.random.default_rng(1).random((16, 40)) ** 4 @ background(40)
    turn = np.exp(2j * np.pi * np.outer(np.arange(16) / 16, fft.rfftfreq(SIZE)))
    return fft.irfft(fft.rfft(x) * turn)


def test_a_scan_gives_no_edges_unless_it_is_kept_or_in_an_array():
    raw = as_raw(scanned(), "eeg")
    for inst in (raw, mne.make_fixed_length_epochs(raw, 2)):
        edges, steps, _ = fit(inst)
        assert edges == []
        assert facts(steps, "timing", "spread") == [pytest.approx(15 / 16, abs=0.08)]
    # A new reference blurs the delays, which leaves up to one false edge a recording.
    for reference in ("average", ["3"]):
        assert len(fit(raw.copy().set_eeg_reference(reference))[0]) <= 1
    for edges, steps, _ in (fit(raw, keep="timing"), fit(scanned(), sfreq=RATE)):
        assert len(edges) > 5 and not facts(steps, "timing", "spread")


def test_the_scanned_edf_has_no_direction_along_its_channel_list(data_dir):
    raw = mne.io.read_raw(next((data_dir / "eegbci").glob("*.edf")), preload=True)
    con = kg.kernel_connectivity(raw, measure="strength")
    strength = con.get_data("dense")
    assert np.tril(strength).sum() / strength.sum() == pytest.approx(0.5, abs=0.05)
    steps = json.loads(con.attrs["diagnostics"])["steps"]
    assert np.corrcoef(facts(steps, "timing", "delays")[0], range(64))[0, 1] < -0.97


@pytest.mark.parametrize(
    "container", ["Raw", "cropped", "Epochs", "decimated", "trigger"]
)
def test_a_potential_locked_to_presses_is_removed(container):
    inst, cues = task()
    if container == "cropped":
        inst.crop(7.3)
    elif container == "trigger":
        stim = np.zeros((1, SIZE))
        stim[0, mne.events_from_annotations(inst, dict(press=1))[0][:, 0]] = 4e5
        inst = as_raw(np.vstack([1e5 * inst.get_data(), stim]), ["seeg"] * 8 + ["stim"])
    elif container != "Raw":
        factor = 1 + (container == "decimated")
        events = factor * cues[:, None] * [1, 0, 0] + [0, 0, 1]
        inst.resample(factor * RATE)
        inst = mne.Epochs(inst, events, tmin=-0.1, tmax=1.1, preload=True)
        inst.resample(RATE)
    edges, steps, _ = fit(inst)
    assert edges == []
    assert ("trigger 4" if container == "trigger" else "press") in facts(
        steps, "evoked", "event"
    )


def test_a_press_is_found_where_epochs_drop_its_mark_but_spikes_in_rest_are_not():
    raw = task()[0]
    edges, steps, _ = fit(
        mne.Epochs(raw, event_id="cue", tmin=0, tmax=0.99, baseline=None)
    )
    assert edges == [] and facts(steps, "unmarked", "event") == ["cue"]
    spikes = np.arange(0, SIZE, RATE) + np.random.default_rng(0).integers(RATE, size=60)
    edges, steps, _ = fit(mne.make_fixed_length_epochs(as_raw(travelling(spikes)), 1))
    assert [0, 1] in edges and not facts(steps, "unmarked", "event")


def test_a_kept_response_and_a_spike_give_edges_from_where_they_start():
    for edges, steps, _ in (fit(task()[0], keep="evoked"), fit(task("Spike LTP")[0])):
        assert {(0, 1), (0, 2), (0, 3)} <= set(map(tuple, edges))
        assert not facts(steps, "evoked", "event")


@pytest.mark.parametrize("kind", ["ecg", "eeg"])
def test_heartbeats_are_removed_with_one_lead(kind):
    beats = np.cumsum(np.random.default_rng(1).integers(95, 125, 65))
    lead = signal.lfilter([5.0, 20, 5], 1, np.bincount(beats, minlength=SIZE))
    x = np.vstack([travelling(beats), lead + 0.3 * background(1, 2)])
    raw = as_raw(x, ["seeg"] * 8 + [kind], [*"abcdefgh", "EKG"])
    edges, steps, _ = fit(raw)
    assert edges == [] and facts(steps, "heart", "n_events") == [65]
    assert fit(raw, keep="heart")[0] != []


def test_rest_in_epochs_has_no_evoked_response():
    mixing = np.exp(-np.abs(np.subtract.outer(range(8), range(8))) / 3)
    raw = as_raw(mixing @ linked(), "eeg")
    edges, steps, _ = fit(mne.make_fixed_length_epochs(raw, 2))
    assert [0, 2] in edges and not facts(steps, "evoked", "event")


STRAYS = {
    "Pulse": ("name", lambda noise: 1e5 * (70 + 5 * noise)),
    "EEG VEOG": ("name", lambda noise: 5 * noise),
    "Acc_X": ("name", lambda noise: noise),
    "X1": ("scale", lambda noise: 1e5 * (70 + 5 * noise)),
    "X2": ("sampling rate", lambda noise: signal.resample(noise[::16], SIZE)),
    "X3": ("sampling rate", lambda noise: noise[::5].repeat(5)),
}


@pytest.mark.parametrize("name", STRAYS)
def test_a_channel_that_is_no_eeg_keeps_its_place_and_is_no_node(name):
    reason, make = STRAYS[name]
    x = np.vstack([linked(12), make(np.random.default_rng(5).standard_normal(SIZE))])
    raw = as_raw(x, "eeg", [*"abcdefghijkl", name])
    edges, steps, bads = fit(raw)
    assert (edges, bads) == ([[0, 2]], [name])
    assert facts(steps, "auxiliary", "reason") == [reason]
    if name != "X3":  # picked by name, it is a node, but no part of the reference
        assert fit(raw, picks=raw.ch_names)[::2] == ([[0, 2]], [])
    if reason == "name":
        edges, steps, bads = fit(raw, confounds=name)
        assert bads == [] and not facts(steps, "auxiliary", "reason")


def test_contacts_and_a_large_focus_stay():
    x, names = linked(), [f"ACC{i}" for i in range(1, 9)]
    x[5] *= 25
    assert fit(as_raw(x, "eeg", names))[2] == []
    names[:2] = "EOG", "Pulse"
    gains = np.array([1, -1, 1e4, 1e-4, 1, 1, -3, 1])[:, None]
    assert fit(as_raw(gains * x, "seeg", names))[::2] == ([[0, 2]], [])


def test_reference_coils_are_no_nodes():
    raw = as_raw(linked(), ["mag"] * 6 + ["ref_meg"] * 2)
    assert fit(raw, picks=slice(None))[2] == ["6", "7"]
    assert fit(raw, picks=["mag", "ref_meg"])[2] == []
    assert facts(fit(raw, confounds="ref_meg")[1], "confounds", "channels") == [
        ["6", "7"]
    ]


def test_clinical_files_lose_only_what_is_no_eeg(data_dir):
    bads = fit(mne.io.read_raw(data_dir / "clinical" / "chtypes_edf.edf"))[2]
    assert {"ECG ECG1", "SaO2 X9", "POL DC01", "POL $A1"} <= set(bads)
    assert not [name for name in bads if name.startswith("EEG")]
    raw = mne.io.read_raw(data_dir / "clinical" / "test_reduced.edf", preload=True)
    bads = fit(raw.pick(range(32)))[2]
    assert bads == [f"A{i}" for i in range(1, 8)]  # recorded at 1 to 64 Hz, of 512


def test_pending_projectors_are_applied_as_epochs_apply_them():
    raw = as_raw(background(), "mag")
    raw.info["bads"] = ["6"]
    raw.add_proj(mne.compute_proj_raw(raw, n_mag=2))
    recording = as_recording(raw, picks=["3", "1"])
    wanted = raw.copy().apply_proj().get_data(["3", "1"])
    np.testing.assert_allclose(recording.read(recording.spans[0]), wanted, atol=1e-18)
    assert not raw.proj and recording.steps[0]["step"] == "projectors"


def test_a_new_segment_is_a_boundary():
    raw = as_raw(background()).set_annotations(mne.Annotations(10, 0, "New Segment/"))
    assert [span[1:] for span in as_recording(raw).spans] == [(0, 1280), (1280, SIZE)]


@pytest.mark.parametrize("kind", ["array", "seeg"])
def test_sparse_counts_are_data(kind):
    rng = np.random.default_rng(0)
    counts = rng.poisson(0.02, (4, 20000))
    counts[2, 2:] += rng.binomial(counts[0, :-2], 0.4)
    edges, steps, bads = fit(counts if kind == "array" else as_raw(counts))
    assert (edges, bads) == ([[0, 2]], [])
    assert not [step for step in steps if "spans" in step]


def test_a_band_too_narrow_for_direction_is_refused():
    raw = as_raw(linked())
    assert fit(raw.copy().filter(1, 20))[0] == [[0, 2]]
    narrow = raw.copy().filter(8, 13)
    for inst in (narrow, narrow.get_data(), raw.copy().filter(8, 13, method="iir")):
        with pytest.raises(ValueError, match=r"so narrow a band.*fmin and fmax"):
            fit(inst, sfreq=RATE)


def faulty():
    x = linked() + np.sin(
        2 * np.pi * 50 * np.arange(SIZE) / RATE + np.arange(8)[:, None]
    )
    x[3, 1000] += 80
    x[5, 3000:3100] = x[5, 3000]
    x[1, 5000:5010] = np.nan
    raw = as_raw(np.vstack([x, background(1, 3)]), "eeg", [*"abcdefgh", "EOG1"])
    return raw.set_annotations(mne.Annotations(50, 1, "BAD_move"))


def test_the_result_says_which_samples_were_lost_and_keep_keeps_them():
    steps = fit(faulty())[1]
    lost = {step["step"]: step["spans"] for step in steps if "spans" in step}
    assert lost == dict(
        annotated=[[0, 6400, 6528]],
        missing=[[0, 5000, 5010]],
        saturation=[[0, 3000, 3100]],
        glitches=[[0, 997, 1004]],
    )
    assert facts(steps, "mains", "freqs") == [[50]]
    kinds = {step["step"] for step in fit(faulty(), keep="all")[1]}
    assert "kept" in kinds and not kinds & {"mains", "glitches", "drift"}
    with pytest.raises(ValueError, match="keep must be"):
        fit(faulty(), keep="blinks")


def test_the_command_says_what_it_dropped(tmp_path, capsys):
    faulty().save(file := tmp_path / "a_raw.fif")
    options = ["--keep", "mains", "--no-report", "--n-jobs", "1"]
    assert main(["run", str(file), "--out", str(tmp_path / "out"), *options]) == 0
    said = capsys.readouterr().out
    assert "not brain signals: EOG1" in said and "7 samples around pops" in said
    assert "50 Hz" not in said
