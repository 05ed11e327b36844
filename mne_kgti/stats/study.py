"""From the results of a study's files to its subjects, and to the tests they allow."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import mne
import pandas as pd

from ..cohort.job import Outcome
from ..cohort.roster import Roster
from .averages import average
from .cells import make_cells
from .chance import compare_chance
from .comparison import Comparison
from .confounds import compare_recordings
from .groups import compare_interaction, compare_two, correlate_score

Plan = Iterator[tuple[str, Callable[..., Comparison]]]


@dataclass
class Study:
    """The fits of a study.

    Attributes
    ----------
    roster : Roster
        The subjects, and whatever was left out.
    runs : dict of dict of list
        By condition and then by subject, the result of each recording. A study of one
        condition calls it ``""``.
    facts : pandas.DataFrame
        By subject, what :func:`describe_recordings` measures.
    info : mne.Info
        That of the recording with the most channels.
    graphs : dict of dict
        As ``runs``, with one result for each subject: the mean of their recordings.
    """

    roster: Roster
    runs: dict[str, dict[str, list[Any]]]
    facts: pd.DataFrame
    info: mne.Info
    graphs: dict[str, dict[str, Any]] = field(init=False)

    def __post_init__(self) -> None:
        self.graphs = {
            condition: {s: average(r) if r[1:] else r[0] for s, r in own.items()}
            for condition, own in self.runs.items()
        }

    def confounds(self) -> pd.DataFrame | None:
        """Test what else differs between the groups, if there are two."""
        groups = self.roster.groups(list(self.facts.index))
        if len(groups) < 2 or not all(groups.values()):
            return None
        return compare_recordings(*(self.facts.loc[own] for own in groups.values()))

    def shared(self) -> Plan:
        """Yield a test against chance for each group and condition, with its name."""
        for condition, graphs in self.graphs.items():
            for level, own in self.roster.groups(list(graphs)).items():
                results = [graphs[subject] for subject in own]
                yield label(level, condition), partial(compare_chance, results)

    def comparisons(self) -> Plan:
        """Yield the tests between groups, on a score, and between two conditions."""
        roster = self.roster
        for condition, graphs in self.graphs.items():
            if roster.group:
                name = label(" − ".join(roster.levels), condition)
                yield name, partial(self._between_groups, graphs)
            if roster.score:
                yield label(roster.score, condition), partial(self._on_score, graphs)
        if len(self.graphs) == 2:
            name = " − ".join(self.graphs)
            first, second = self.graphs.values()
            both = [subject for subject in first if subject in second]
            yield name, partial(self._between_conditions, both)
            if roster.group:
                name = f"({' − '.join(roster.levels)}) × ({name})"
                yield name, partial(self._interaction, both)

    def _covariates(self, *groups: list[str]) -> pd.DataFrame | None:
        subjects = [subject for group in groups for subject in group]
        names = self.roster.covariates
        return self.roster.people.loc[subjects, names] if names else None

    def _between_groups(self, graphs: Mapping[str, Any], **options: Any) -> Comparison:
        groups = self.roster.groups(list(graphs))
        lists = {level: [graphs[s] for s in own] for level, own in groups.items()}
        covariates = self._covariates(*groups.values())
        cells = make_cells(lists, options.pop("quantity"))
        return compare_two(cells, paired=False, covariates=covariates, **options)

    def _on_score(self, graphs: Mapping[str, Any], **options: Any) -> Comparison:
        roster, people = self.roster, self.roster.people.loc[list(graphs)]
        # A score that differs between the groups must not stand in for the group.
        others = people.drop(columns=roster.score)
        return correlate_score(
            graphs,
            people[roster.score].to_numpy(float),
            covariates=others if others.size else None,
            **options,
        )

    def _between_conditions(self, both: list[str], **options: Any) -> Comparison:
        lists = {name: [own[s] for s in both] for name, own in self.graphs.items()}
        cells = make_cells(lists, options.pop("quantity"))
        covariates = self._covariates(both)
        return compare_two(cells, paired=True, covariates=covariates, **options)

    def _interaction(self, both: list[str], **options: Any) -> Comparison:
        groups = self.roster.groups(both).values()
        a, b = (
            [{name: own[s] for name, own in self.graphs.items()} for s in group]
            for group in groups
        )
        covariates = self._covariates(*groups)
        return compare_interaction(a, b, covariates=covariates, **options)


def label(*parts: str | None) -> str:
    """Join the parts of a name that are not empty."""
    return ", ".join(filter(None, parts))


def assemble(
    roster: Roster, outcomes: Mapping[Path, Outcome], by_session: bool
) -> Study:
    """Sort results by condition and subject, and note in the roster what is missing.

    Tasks are conditions, and so are sessions if ``by_session``.
    """
    tasks = {path.task for path in roster.recordings}
    runs: dict[str, dict[str, list[Any]]] = {}
    facts, infos = [], []
    for path in roster.recordings:
        outcome = outcomes[path.fpath]
        if outcome.error is not None:
            roster.leave_out(path.subject, outcome.error, path.basename)
            continue
        facts.append(pd.Series(outcome.facts, name=path.subject))
        infos.append(outcome.info)
        found = outcome.result
        for name, con in (found if isinstance(found, dict) else {"": found}).items():
            task = path.task if len(tasks) > 1 else None
            condition = label(path.session if by_session else None, task, name)
            runs.setdefault(condition, {}).setdefault(path.subject, []).append(con)
    if not runs:
        first = outcomes[roster.recordings[0].fpath]
        raise RuntimeError(f"Every file failed. {first.file.name}: {first.error}")
    by_subject = pd.DataFrame(facts).groupby(level=0)
    table = by_subject.mean().assign(seconds=by_subject["seconds"].sum())
    roster.people = roster.people.join(table[roster.measured])
    for condition, own in runs.items():
        for subject in table.index.difference(list(own)):
            roster.leave_out(subject, "has no data of this condition", condition)
    return Study(roster, dict(sorted(runs.items())), table, max(infos, key=_n_channels))


def _n_channels(info: Any) -> int:
    return len(info["ch_names"])
