"""Node ranks, against signals whose leaders are known."""

import mne
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import signal

import mne_kgti as kg
from mne_kgti.core.leads.pairs import Blocks, Turns, reversed_leads
from mne_kgti.core.leads.whitening import flatten_spectrum

SFREQ = 100.0
PVALUES = ["sent_pvalue", "received_pvalue", "score_pvalue"]


def hub(seed, gain, seconds=6, shape=lambda x: x):
    """Twelve channels, of which the first drives the next six."""
    x = np.random.default_rng(seed).normal(size=(12, int(seconds * SFREQ)))
    x = signal.lfilter([0.87], [1, -0.5], x)
    for target in range(1, 7):
        x[target] += gain * np.roll(shape(x[0]), 2 + target % 3)
    return x


def rank(x, **options):
    return kg.stats.rank_nodes(x, sfreq=SFREQ, rng=0, **options)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(1, 5), st.integers(1, 6), st.integers(40, 90))
def test_the_sums_of_blocks_add_up_to_the_cross_correlation(n_lags, count, size):
    white = np.random.default_rng(size).normal(size=(3, 2, size)).astype(np.float32)
    sums = Blocks(white, n_lags, count).sums(1)
    for feature, target in np.ndindex(2, 3):
        full = np.correlate(white[target, 0], white[1, feature], "full")
        ahead, behind = full[size:][:n_lags], full[size - 2 :: -1][:n_lags]
        for found, wanted in [
            (sums.odd, ahead - behind),
            (sums.even, ahead + behind),
            (sums.instant, full[size - 1]),
        ]:
            assert found.sum(axis=0)[feature, ..., target] == pytest.approx(
                wanted, abs=1e-4
            )


def test_a_lead_averages_zero_over_all_reversals():
    white = np.random.default_rng(0).standard_t(3, (4, 2, 90)).astype(np.float32)
    signs = np.float32(list(np.ndindex((2,) * 6))) * 2 - 1
    leads = reversed_leads(Blocks(white, 3, 6).sums(0), signs)
    assert leads[:, 1:].std() > 1
    assert leads.mean(axis=0) == pytest.approx(0, abs=1e-4)


def test_a_turn_finds_the_target_that_was_moved_by_it():
    white = np.random.default_rng(0).normal(size=(2, 2, 400)).astype(np.float32)
    white[1] = np.roll(white[0], 7 * 5 + 2, axis=-1)
    assert Turns(white, 5, 20).leads(0)[:, 1].argmax() == 7


def test_whitening_flattens_a_line_and_moves_nothing():
    x = signal.lfilter([1], [1, -0.95], np.random.default_rng(0).normal(size=2000))
    x += 5 * np.sin(0.7 * np.arange(2000))
    x[1000] += 100
    white = flatten_spectrum(x, 5)
    assert white.argmax() == 1000
    # White noise of this length has correlations of about 1 / √2000.
    assert np.abs(np.correlate(white, white, "full")[2000:2050] / 2000).mean() < 0.022


def test_a_hub_is_found_where_most_of_its_edges_are_not():
    x = hub(0, 0.2)
    table = rank(x)
    edges = kg.kernel_connectivity(x, sfreq=SFREQ, measure="adjacency")
    assert edges.get_data().sum() <= 3
    assert np.flatnonzero(table["sent_pvalue"] <= 0.05).tolist() == [0]
    assert table["score"].to_numpy() == pytest.approx(table["sent"] + table["received"])


@pytest.mark.parametrize("shape", [lambda x: x, np.square])
def test_senders_are_told_from_receivers_whatever_their_size(shape):
    x = hub(1, 0.6, 20, shape)
    table = rank(x)
    assert table["sent"].idxmax() == 0
    assert set(table["received"].nlargest(6).index) == set(range(1, 7))
    gains = np.logspace(-3, 3, 12)[:, None]
    scaled = rank(gains * x)
    assert scaled["sent"].to_numpy() == pytest.approx(table["sent"], abs=0.01)
    assert scaled["variance"].to_numpy() == pytest.approx((gains * x).var(axis=1))
    assert table["line_length"].to_numpy() == pytest.approx(abs(np.diff(x)).mean(1))


def test_mixed_spikes_make_no_leader():
    hits = 0
    for rng in np.random.default_rng(0).spawn(20):
        x = rng.normal(size=(8, 5000))
        x[:3] += 8 * signal.lfilter([1], [1, -0.7], rng.random((3, 5000)) < 0.02)
        table = rank(rng.normal(size=(8, 8)) @ x, n_permutations=100)
        hits += table[PVALUES].min(axis=None) <= 0.05
    assert hits <= 3  # which 5% exceeds once in 60


def test_a_reference_that_one_amplifier_passes_early_makes_no_leader():
    rng = np.random.default_rng(0)
    x = 0.2 * rng.normal(size=(8, 5000)) + rng.normal(size=5000)
    x[0] += 0.06 * np.gradient(x[0])
    assert rank(x)["sent_pvalue"].min() > 0.05


@pytest.fixture(scope="module")
def epochs():
    """Three seizures. Node 11 always drives node 10, and node 0 leads in seizures."""
    data = np.array([hub(i, 0.6 * (i % 2)) for i in range(6)])
    data[:, 10] += 2 * np.roll(data[:, 11], 2, axis=-1)
    return mne.EpochsArray(
        data,
        mne.create_info(12, SFREQ, "seeg"),
        np.column_stack([600 * np.arange(6), [0] * 6, [1, 2] * 3]),
        event_id=dict(preictal=1, ictal=2),
        metadata=pd.DataFrame(dict(seizure=[1, 1, 2, 2, 3, 3])),
    )


def test_a_baseline_leaves_only_what_changed(epochs):
    plain = kg.stats.rank_nodes(epochs, conditions=True, rng=0)
    senders = plain[plain["sent_pvalue"] <= 0.05].groupby("condition")["node"].agg(set)
    assert senders["preictal"] == {"11"} and {"0", "11"} <= senders["ictal"]
    change = kg.stats.rank_nodes(epochs, conditions="ictal", baseline="preictal", rng=0)
    assert change["sent_pvalue"][0] <= 0.05 < change["sent_pvalue"][11]
    before, during = plain["sent"].to_numpy().reshape(2, 12)
    assert change["sent"].to_numpy() == pytest.approx(during - before, abs=1e-3)


def test_a_seizure_ranks_the_same_alone_as_among_others(epochs):
    table = kg.stats.rank_nodes(epochs, conditions="ictal", by="seizure", n_jobs=1)
    alone = kg.stats.rank_nodes(epochs["ictal"]["seizure == 2"])
    own = table.query("seizure == 2")["sent"].to_numpy()
    assert own == pytest.approx(alone["sent"], abs=0.01)


def test_seizures_together_are_the_sum_of_each(epochs):
    together = kg.stats.rank_nodes(epochs, conditions="ictal")["sent"].to_numpy()
    each = kg.stats.rank_nodes(epochs, conditions="ictal", by="seizure")["sent"]
    total = each.to_numpy().reshape(3, 12).sum(axis=0)
    assert together == pytest.approx(total / np.sqrt(3), abs=1e-3)


def test_short_epochs_pool_their_evidence():
    epochs = np.array(np.split(hub(2, 0.25, 20), 50, axis=1))
    assert np.flatnonzero(rank(epochs)["sent_pvalue"] <= 0.05).tolist() == [0]


def test_windows_show_when_a_node_leads_and_what_is_missing():
    x = np.hstack([hub(0, 0.0, 8), hub(1, 0.8, 8)])
    raw = mne.io.RawArray(x, mne.create_info(12, SFREQ, "ecog"))
    raw.info["bads"] = ["9"]
    raw.annotations.append(0, 3, "BAD_move")
    table = kg.stats.rank_nodes(raw, window=4, step=4, rng=0)
    found = table.pivot(index="node", columns="time", values="sent_pvalue")
    assert found[2.0].isna().all() and found.loc["9"].isna().all()
    assert (found.loc["0"] <= 0.05).tolist() == [False, False, True, True]
    assert "annotated" in [step["step"] for step in table.attrs["steps"]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (dict(baseline="preictal"), "Name them"),
        (dict(step=1), "Give window"),
        (dict(by="patient"), "no column"),
        (dict(n_permutations=3), "n_permutations"),
        (dict(window=0.1, by="seizure"), "Too few samples"),
    ],
)
def test_bad_options_are_named(epochs, options, message):
    with pytest.raises(ValueError, match=message):
        kg.stats.rank_nodes(epochs, **options)
