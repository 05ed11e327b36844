from itertools import groupby

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from mne_kgti.core.prepare.dropouts import flat_runs, judge_dropouts


@given(st.lists(st.integers(1, 30), min_size=1, max_size=12), st.integers(3, 25))
def test_flat_runs_are_those_of_groupby(sizes, least):
    row = np.repeat(np.arange(len(sizes)) % 3, sizes)
    groups = [list(times) for _, times in groupby(range(len(row)), row.__getitem__)]
    expected = [[1, g[0], g[-1] + 1] for g in groups if len(g) >= least]
    assert flat_runs(np.array([np.arange(len(row)), row]), least).tolist() == expected


def test_the_longest_runs_go_first_and_half_is_kept():
    flat = np.array([[0, 0, 10], [1, 20, 50], [2, 60, 80]])
    skipped, lost = judge_dropouts(flat, np.arange(100), long=40)
    assert np.flatnonzero(skipped).tolist() == [*range(20, 50), *range(60, 80)]
    assert len(lost) == 0


def test_a_long_dropout_costs_the_channel_and_not_the_time():
    flat = np.array([[0, 0, 10], [1, 20, 50]])
    skipped, lost = judge_dropouts(flat, np.arange(100), long=20)
    assert np.flatnonzero(skipped).tolist() == list(range(10))
    assert lost.tolist() == [1]
