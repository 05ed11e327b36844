import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mne_kgti.recording.cutting import keep_clean, plan_windows, pool, stretches, trials
from mne_kgti.recording.inputs import as_recording


def clock(n_times, holes=()):
    data = np.tile(np.arange(float(n_times)), (2, 1))
    data[:, list(holes)] = np.nan
    return as_recording(data, sfreq=128)


def samples(part):
    return [int(v) for span in part.spans for v in part.read(span)[0]]


@given(st.sets(st.integers(0, 99), max_size=20), st.integers(1, 9))
def test_stretches_share_out_the_clean_samples_evenly(holes, count):
    whole = clock(100, holes)
    parts = stretches(whole, count)
    assert [v for part in parts for v in samples(part)] == samples(whole)
    assert np.ptp([part.n_samples for part in parts]) <= 1


def test_blocks_hold_whole_epochs():
    whole = as_recording(np.random.default_rng(0).normal(size=(7, 2, 10)))
    blocks = pool(trials(whole, 2, 20), 3)
    assert [block.epochs for block in blocks] == [[0, 1, 2], [3, 4], [5, 6]]


def test_windows_do_not_drift_and_reach_the_end():
    whole = clock(1280, range(50))
    times = plan_windows(whole, 1.0, 0.1, None, None).times(whole)
    np.testing.assert_allclose(times, 0.5 + np.arange(91) / 10, atol=0.5 / 128)
    assert plan_windows(whole, 2, None, 3, 7).times(whole).tolist() == [4, 5, 6]


@pytest.mark.parametrize(
    ("window", "step"), [(11, 1), (0, 1), (1, -1), (1, 1e-9), (np.nan, 1), ("1", 1)]
)
def test_impossible_windows(window, step):
    with pytest.raises(ValueError, match=r"window|step"):
        plan_windows(clock(1280), window, step, None, None)


LIMITS = st.lists(st.integers(0, 40), unique=True).map(sorted)


def samples_of(recording):
    return [(e, t) for e, start, stop in recording.spans for t in range(start, stop)]


@given(LIMITS, LIMITS, st.integers(0, 80), st.integers(0, 80))
def test_cuts_keep_what_a_list_of_the_samples_would(first, second, start, stop):
    whole = as_recording(np.random.default_rng(0).standard_normal((2, 2, 30)))
    part = whole
    for limits in (first, second):
        pairs = list(zip(limits[::2], limits[1::2], strict=False))
        wanted = [s for s in samples_of(part) if any(a <= s[1] < b for a, b in pairs)]
        part = part.keep_samples(pairs)
        assert samples_of(part) == wanted and part.n_samples == len(wanted)
    assert samples_of(keep_clean(part, start, stop)) == wanted[start:stop]
    assert samples_of(part.keep_epochs([1])) == [s for s in wanted if s[0] == 1]
