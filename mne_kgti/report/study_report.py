"""The report of a whole study: its subjects, confounds, graphs and tests."""

from collections.abc import Iterator, Mapping, Sequence

import matplotlib.pyplot as plt
import mne
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from ..cohort.facts import FACTS
from ..stats import Comparison
from ..stats.study import Study, label
from .assemble import add_to_report
from .items import Item, bullets, heading, paragraph, table


def confound_verdict(study: Study) -> str | None:
    """Say what else differs between the groups, if anything does."""
    found = study.confounds()
    if found is None or not len(facts := found.index[found["pvalue"] <= 0.05]):
        return None
    names = (FACTS[fact].partition(" (")[0] for fact in facts)
    return (
        f"The groups also differ in: {', '.join(n[0].lower() + n[1:] for n in names)}. "
        "A difference between their graphs may come from that, and not from coupling."
    )


def _subjects(study: Study, notes: Sequence[str]) -> Iterator[Item]:
    roster = study.roster
    rows = [
        {
            "Group": label(level, condition) or "all",
            "Subjects": len(own),
            "Recordings": sum(len(runs[subject]) for subject in own),
        }
        for condition, runs in study.runs.items()
        for level, own in roster.groups(list(runs)).items()
    ]
    text = (
        "The tests take one graph for each subject and condition: the mean of their "
        "recordings. Each test is corrected on its own, and not for the others. The "
        "group graphs are means over recordings."
    )
    yield Item("Who took part", table(pd.DataFrame(rows)) + paragraph(text))
    html = paragraph("Nobody was left out.")
    if roster.left_out:
        html = table(pd.DataFrame(roster.left_out).rename(columns=str.capitalize))
    yield Item("Left out", html + (heading("Warnings") + bullets(notes)) * bool(notes))


def _fact_figure(study: Study) -> Figure:
    """Draw each subject's value of each fact that varies, by group."""
    facts = study.facts.loc[:, study.facts.nunique() > 1]
    groups = study.roster.groups(list(facts.index))
    n_rows = -(-facts.shape[1] // 4)
    figure = Figure((10, 2.2 * n_rows), layout="constrained")
    for i, fact in enumerate(facts, 1):
        ax = figure.add_subplot(n_rows, 4, i)
        for x, own in enumerate(groups.values()):
            values = facts.loc[own, fact]
            ax.plot(x + np.linspace(-0.2, 0.2, len(own)), values, ".", alpha=0.7)
            ax.hlines(values.median(), x - 0.3, x + 0.3, color="black")
        ax.set_xticks(range(len(groups)), list(groups), parse_math=False)
        ax.set_title(FACTS[fact], fontsize="medium")
        ax.spines[["top", "right"]].set_visible(False)
    return figure


def _confounds(study: Study) -> Iterator[Item]:
    if (found := study.confounds()) is None:
        return
    first, second = study.roster.levels
    columns = dict(
        fact="Measure",
        a=f"Median, {first}",
        b=f"Median, {second}",
        auc="AUC",
        pvalue="p",
    )
    shown = found.rename(index=FACTS).reset_index().rename(columns=columns)
    html = paragraph(confound_verdict(study) or "None of these differs significantly.")
    html += table(shown) + paragraph(
        f"AUC is the chance that a subject of {first} has the higher value. The "
        "p-values are Mann and Whitney's, with Bonferroni's correction. Each subject's "
        "values are in subjects.csv. To adjust for one, name its column after "
        "--covariates."
    )
    yield Item("Recordings compared", html)
    yield Item("Each subject", _fact_figure(study), "Black lines are medians.")


def study_report(
    study: Study,
    tests: Mapping[str, Comparison],
    shared: Mapping[str, Comparison],
    notes: Sequence[str],
) -> mne.Report:
    """Put a study, its comparisons and its tests against chance into one report."""
    report = mne.Report(title="mne-kgti study")
    with plt.ioff():
        for item in _subjects(study, notes):
            item.add_to(report, section="Subjects", tags="subjects")
        for item in _confounds(study):
            item.add_to(report, section="What else differs", tags="subjects")
    graphs = {
        label(level, condition): [con for subject in own for con in runs[subject]]
        for condition, runs in study.runs.items()
        for level, own in study.roster.groups(list(runs)).items()
        if own
    }
    sections = {"Group graphs": graphs, "Comparisons": tests, "Shared edges": shared}
    for title, content in sections.items():
        if content:
            add_to_report(report, content, study.info, title=title)
    return report
