import html
import re

import matplotlib.pyplot as plt
import mne
import mne_connectivity as mc
import numpy as np
import pytest

import mne_kgti as kg
from mne_kgti.estimators.containers import Graph, stack_times, to_connectivity
from mne_kgti.report.steps import cleaning_steps

NAMES = ["<b>Cz</b>", "Fz", "$a_$", "<i>Pz</i>"]
SETTINGS = dict(kernel="gaussian", bandwidth=1.5, coherence=0.8, alpha=0.01)


def graph(size=0.5, seed=0, **settings):
    strength = np.random.default_rng(seed).uniform(0, 0.01, (4, 4))
    strength[0, 1], strength[2, 0] = size + strength[0, 1], 0.25
    matrices = dict(
        strength=strength,
        adjacency=strength > 0.1,
        pvalue=np.where(strength > 0.1, 3e-5, 0.5),
        delay=np.where(strength > 0.1, 0.032, 0),
    )
    diagnostics = dict(
        cleaning=["Notched <u>60 Hz</u>."],
        variance_explained=dict.fromkeys(NAMES[:3], 0.9),
        whiteness=dict.fromkeys(NAMES[:3], 0.02),
        n_lags=5,
        reach=0.05,
        working_sfreq=100.0,
    )
    settings = SETTINGS | dict(leakage=True) | settings
    return Graph(
        NAMES, NAMES[3:], matrices, "KernelGraph", settings, 1234, 100.0, 1, diagnostics
    )


def sections(results, **options):
    """Return the text under each title of a report."""
    report = mne.Report()
    kg.add_to_report(report, results, **options)
    assert not plt.get_fignums()
    texts = {}
    for part in report.html[0].split('<div class="accordion-item')[2:]:
        words = html.unescape(re.sub(r"<[^>]*>", " ", part.partition(">")[2]))
        title, _, text = " ".join(words.split()).partition(" connectivity ")
        texts[title] = text
    return texts


def test_windows_at_each_frequency_get_their_maps():
    x = np.random.default_rng(0).normal(size=(3, 2000))
    x[1] += np.roll(x[0], 2)
    con = kg.kernel_connectivity_windows(x, sfreq=100, window=20, freqs=[10, 20])
    report = mne.Report()
    kg.add_to_report(report, con)
    page = "".join(report.html)
    assert "Spectra" in page and "Node course" in page


def test_an_empty_graph_says_what_it_could_have_detected():
    x = np.random.default_rng(0).normal(size=(3, 500))
    report = mne.Report()
    kg.add_to_report(report, kg.kernel_connectivity(x, sfreq=100))
    page = "".join(report.html)
    assert "Least detectable strength" in page and "without edges" in page


def test_one_subject(tmp_path):
    results = []
    for measure in ("pvalue", "edges", "delay"):
        to_connectivity(graph(), measure).save(tmp_path / f"{measure}.nc")
        results.append(mc.read_connectivity(tmp_path / f"{measure}.nc"))
    text = sections(results)
    assert {"Graph", "Degree", "Net flow", "Matrix", "Model checks"} <= text.keys()
    assert text["Summary"].endswith("3 2 0.333 <i>Pz</i>")
    assert text["Strongest edges"].endswith(
        "<b>Cz</b> Fz 0.503 3e-05 0.032 $a_$ <b>Cz</b> 0.25 3e-05 0.032"
    )
    assert text["Cleaning and guards"] == "Notched <u>60 Hz</u>."
    for fact in (
        "3 channels",
        "1,234 samples at 100 Hz",
        "1.5 SD",
        "50 ms",
        "rate of 0.01",
    ):
        assert fact in text["Methods"]
    assert "doi:10.1109/ICASSP40776.2020.9053148" in text["Methods"]
    assert "Nolte G, Bai" in text["Methods"]
    assert "exceed a floor" in text["Methods"]


def test_methods_claim_only_what_was_done():
    unguarded = to_connectivity(graph(leakage=False), "edges")
    assert "Nolte" not in sections(unguarded)["Methods"]
    model = kg.OnlineKernelGraph.from_paper("lorenz").fit(kg.simulation.lorenz()[0])
    methods = sections(model)["Methods"]
    assert "at least 9.5, untested" in methods
    assert "false discovery" not in methods


def test_windows():
    con = stack_times([graph(0), graph(1)], "edges", [0.0, 0.5])
    text = sections(con)
    assert "Time course" in text
    assert "0 s 3 1 0.167 <i>Pz</i> 0.5 s 3 2 0.333" in text["Summary"]


def test_a_study_in_the_browser(page, tmp_path):
    a = [to_connectivity(graph(0.5, seed), "edges") for seed in range(6)]
    b = [to_connectivity(graph(0.0, seed), "edges") for seed in range(6, 12)]
    test = kg.stats.compare_groups(a, b, n_permutations=100, rng=0)
    report = mne.Report()
    study = {"<s>a</s>": a, "b": b, '"><s>test</s>': test}
    kg.add_to_report(report, study, title="<s>Study</s>")
    report.save(tmp_path / "report.html", open_browser=False)
    errors = []
    page.on("pageerror", lambda error: errors.append(error))
    page.goto((tmp_path / "report.html").as_uri())
    assert page.get_by_role("cell", name="<b>Cz</b>", exact=True).first.is_visible()
    assert page.locator("#container").locator("b, i, u, s").count() == 0
    text = page.locator("#content").inner_text()
    assert "1 of 6 tests have a family-wise corrected p of 0.05 or less" in text
    assert "Notched <u>60 Hz</u>. (6 of 6 results)" in text
    widths = page.locator("figure img").evaluate_all("x => x.map(i => i.naturalWidth)")
    assert len(widths) == 8 and min(widths) > 300
    assert page.evaluate("document.body.scrollWidth <= innerWidth")
    assert not errors


def test_an_error_leaves_the_report_empty():
    report, con = mne.Report(), to_connectivity(graph(), "edges")
    with pytest.raises(ValueError, match="none of the result's channels"):
        kg.add_to_report(report, con, mne.create_info(["x"], 1.0))
    with pytest.raises(TypeError, match="results of kernel_connectivity"):
        kg.add_to_report(report, np.eye(3))
    with pytest.raises(TypeError, match=r"must be an mne\.Report"):
        kg.add_to_report(con, report)
    assert len(report) == 0


def test_steps_that_differ_in_numbers_are_said_once():
    fits = [dict(steps=[dict(step="glitches", n_samples=n)]) for n in (4, 12)]
    fits += [dict(steps=[dict(step="evoked", event=e, n_events=9)]) for e in "ab"]
    said = cleaning_steps([*fits, dict(cleaning=["An old sentence, about T3."])])
    assert list(said.values()) == [2, 1, 1, 1]
    assert next(iter(said)).startswith("4–12 samples")
    assert "An old sentence, about T3." in said


def test_a_fitted_model_of_real_eeg(data_dir):
    raw = kg.datasets.load_eeglab().crop(tmax=60)
    text = sections(kg.KernelGraph().fit(raw), info=raw.info)
    assert {"Patterns", "The strongest edge's function", "Model checks"} <= text.keys()
    assert "average reference" in text["Methods"]
    assert "exceed a floor" in text["Methods"]
    assert "Delay (s)" in text["Strongest edges"]


def test_the_methods_of_a_model_are_said_once_and_define_its_own_flow():
    raw, _ = kg.simulation.nonlinear_var(4, 1500, 3, rng=0)
    batch = sections(kg.KernelGraph().fit(raw))["Methods"]
    assert batch.count("Directed graphs over") == 1
    assert batch.count("net Granger causality") == 1
    online = sections(kg.OnlineKernelGraph().fit(raw))["Methods"]
    assert "Flow is the strength above its floor" in online
    assert "Granger" not in online


def test_a_mean_of_retimed_recordings_can_be_reported():
    step = dict(step="timing", spread=0.8, channels=NAMES[:2], delays=[-0.4, 0.4])
    fit = graph()
    fit.diagnostics["steps"] = [step]
    con = to_connectivity(fit, "edges")
    assert "Channel timing" in sections(con)
    assert "spanned 0.8 samples" in sections(kg.stats.average([con, con]))["Methods"]
