"""Graphs between places in the brain, against the simulator's truth."""

import json

import mne
import mne_connectivity as mc
import numpy as np
import pytest
from scipy.spatial.distance import cdist

import mne_kgti as kg

REGIONS = ["superiorfrontal-lh", "inferiorparietal-rh"]
SIMULATION = dict(n_waves=0, share=0.15, duration=60)


@pytest.fixture(scope="module")
def linked(data_dir):
    raw, _, cortex = kg.simulation.cortex_model(1, regions=REGIONS, **SIMULATION, rng=0)
    return raw, cortex


@pytest.fixture(scope="module")
def unlinked(data_dir):
    return kg.simulation.cortex_model(0, **SIMULATION, rng=1)[0]


def patches_of_edges(con, positions):
    """Return each edge as a pair of patches; -1 for an end 25 mm from any."""
    distance = cdist(json.loads(con.attrs["positions"]), positions)
    patch = np.where(distance.min(axis=1) < 0.025, distance.argmin(axis=1), -1)
    return patch[np.argwhere(con.get_data("dense"))].tolist()


def named_edges(con):
    return np.array(con.names)[np.argwhere(con.get_data("dense"))].tolist()


def volume(info):
    sphere = mne.make_sphere_model(info=info, r0="auto", head_radius="auto")
    space = mne.setup_volume_source_space(sphere=sphere, pos=10.0, exclude=10.0)
    return mne.make_forward_solution(info, None, space, sphere)


def test_one_link_is_one_edge_in_any_reference(linked):
    raw, cortex = linked
    before = raw.get_data()
    con = kg.kernel_connectivity_sources(raw, cortex.forward)
    assert np.array_equal(raw.get_data(), before)
    assert patches_of_edges(con, cortex.positions) == [[0, 1]]
    error = cdist(json.loads(con.attrs["positions"]), cortex.positions).min(axis=1)
    assert np.all(error < 2 * np.array(json.loads(con.attrs["uncertainty"])))
    other = raw.copy().set_eeg_reference(["Cz"]).reorder_channels(raw.ch_names[::-1])
    again = kg.kernel_connectivity_sources(other, cortex.forward)
    assert again.get_data() == pytest.approx(con.get_data(), rel=0.02)


@pytest.mark.parametrize("kind", ["fixed", "sphere", "epochs", "bads", "freqs"])
def test_other_models_and_inputs_find_the_link(linked, kind):
    raw, cortex = linked[0].copy(), linked[1]
    forward, options = cortex.forward, {}
    if kind == "fixed":
        forward = mne.convert_forward_solution(forward, force_fixed=True)
    elif kind == "sphere":
        forward = volume(raw.info)
    elif kind == "epochs":
        raw = mne.make_fixed_length_epochs(raw, 1.0)
        options = dict(noise_cov=cortex.noise_cov)
    elif kind == "bads":
        raw.info["bads"] = ["C3"]
        raw.set_channel_types({"Fp1": "eog"})
        forward = mne.pick_channels_forward(forward, exclude=["O1"], ordered=False)
        options = dict(confounds="Fp1")
    else:
        options = dict(fmin=4, fmax=30)
    con = kg.kernel_connectivity_sources(raw, forward, **options)
    assert patches_of_edges(con, cortex.positions) == [[0, 1]]


def test_eeg_and_meg_together(data_dir):
    raw, _, cortex = kg.simulation.cortex_model(
        1, sensors="both", regions=REGIONS, **SIMULATION, rng=2
    )
    con = kg.kernel_connectivity_sources(raw, cortex.forward)
    assert patches_of_edges(con, cortex.positions) == [[0, 1]]


@pytest.mark.filterwarnings("ignore:You are writing invalid netcdf")
def test_no_links_is_a_result_that_saves_and_plots(linked, unlinked, tmp_path):
    con = kg.kernel_connectivity_sources(unlinked, linked[1].forward)
    con.save(tmp_path / "none.nc")
    con = mc.read_connectivity(tmp_path / "none.nc")
    assert con.get_data("dense").shape == (0, 0)
    assert json.loads(con.attrs["positions"]) == []
    assert len(kg.stats.to_dataframe(con)) == 0
    assert kg.viz.plot_brain(con).axes
    assert kg.viz.plot_circle(con).axes


def test_regions_line_up_whatever_is_found(linked, unlinked):
    raw, cortex = linked
    found, empty = (
        kg.kernel_connectivity_sources(inst, cortex.forward, cortex.labels)
        for inst in (raw, unlinked)
    )
    assert found.names == empty.names == [label.name for label in cortex.labels]
    assert named_edges(found) == [REGIONS]
    assert {place["label"] for place in json.loads(found.attrs["places"])} == {*REGIONS}
    assert not empty.get_data().any()
    difference = kg.stats.compare_groups([found] * 5, [empty] * 5, rng=0).difference
    largest = np.unravel_index(np.nanargmax(difference), difference.shape)
    assert [found.names[i] for i in largest] == REGIONS
    assert kg.viz.plot_brain(found).axes
    assert kg.viz.plot_circle(found).axes


def test_regions_of_a_volume_by_label_or_by_index(linked):
    raw, cortex = linked
    forward = volume(raw.info)
    sides = dict(left=forward["source_rr"][:, 0] < 0, nowhere=[])
    sides["right"] = np.flatnonzero(~sides["left"])
    con = kg.kernel_connectivity_sources(raw, forward, sides)
    assert named_edges(con) == [["left", "right"]]
    assert json.loads(con.attrs["bads"]) == ["nowhere"]
    forward["mri_head_t"] = cortex.forward["mri_head_t"]
    con = kg.kernel_connectivity_sources(raw, forward, cortex.labels)
    assert [[name[-2:] for name in edge] for edge in named_edges(con)] == [["lh", "rh"]]


def test_conditions_share_their_places(linked, unlinked):
    raw, cortex = linked
    both = mne.concatenate_raws([raw.copy(), unlinked.copy()])
    both.annotations.append([0, 60], [60, 60], ["task", "rest"])
    cons = kg.kernel_connectivity_sources(both, cortex.forward, conditions=True)
    assert cons["task"].attrs["positions"] == cons["rest"].attrs["positions"]
    assert patches_of_edges(cons["task"], cortex.positions) == [[0, 1]]
    assert not cons["rest"].get_data().any()
    windows = kg.kernel_connectivity_windows(
        both, window=60, step=60, forward=cortex.forward
    )
    assert np.count_nonzero(windows.get_data("raveled"), axis=0).tolist() == [1, 0]


def test_a_cohort_with_a_head_for_each_file(linked, unlinked, tmp_path):
    raw, cortex = linked
    files = [tmp_path / "a_raw.fif", tmp_path / "b_raw.fif"]
    raw.save(files[0])
    unlinked.save(files[1])
    options = dict(labels=cortex.labels, out=tmp_path / "out", n_jobs=1)
    cohort = kg.run_cohort(files, forward=lambda file: cortex.forward, **options)
    assert list(map(named_edges, cohort)) == [[REGIONS], []]
    assert kg.run_cohort(files, forward=cortex.forward, **options).reused == files
    fixed = mne.convert_forward_solution(cortex.forward, force_fixed=True)
    with pytest.raises(RuntimeError, match="forward"):
        kg.run_cohort(files, forward=fixed, **options)


def test_bad_input_names_the_remedy(linked):
    raw, cortex = linked
    fit, forward = kg.kernel_connectivity_sources, cortex.forward
    with pytest.raises(TypeError, match="template_head"):
        fit(raw, None)
    with pytest.raises(TypeError, match="RawArray"):
        fit(raw.get_data(), forward)
    with pytest.raises(ValueError, match="from the data's info"):
        fit(raw.copy().rename_channels(lambda name: f"E {name}"), forward)
    with pytest.raises(TypeError, match="read_labels_from_annot"):
        fit(raw, forward, "aparc")
    with pytest.raises(ValueError, match="morph_labels"):
        fit(raw, forward, [mne.Label([1], hemi="lh", subject="other", name="a")])
    with pytest.raises(ValueError, match="noise_cov lacks"):
        fit(raw, forward, noise_cov=cortex.noise_cov.copy().pick_channels(["Cz"]))


def test_a_source_estimate_is_told_the_way():
    estimate = mne.SourceEstimate(np.ones((2, 500)), [[0], [0]], 0, 0.01)
    for inst in (estimate, iter([estimate])):
        with pytest.raises(TypeError, match="kernel_connectivity_sources"):
            kg.kernel_connectivity(inst)


def test_more_labels_than_rank_warn_and_still_show_the_direction(linked):
    raw, cortex = linked[0].copy().set_eeg_reference(projection=True), linked[1]
    inverse = mne.minimum_norm.make_inverse_operator(
        raw.info, cortex.forward, cortex.noise_cov, fixed=True, depth=None
    )
    estimate = mne.minimum_norm.apply_inverse_raw(raw.crop(0, 40), inverse, 1 / 9)
    courses = estimate.extract_label_time_course(
        cortex.labels, inverse["src"], mode="mean_flip"
    )
    with pytest.warns(
        RuntimeWarning, match="no test of .* kernel_connectivity_sources"
    ):
        con = kg.kernel_connectivity(courses, sfreq=128, measure="flow")
    ends = np.unravel_index(con.get_data().argmax(), (68, 68))
    assert [cortex.labels[end].hemi for end in ends] == ["lh", "rh"]
