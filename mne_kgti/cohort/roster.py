"""Who takes part in a study of a BIDS folder, and who is left out and why."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from ..formats.participants import categories, read_participants, typed
from .facts import FACTS

if TYPE_CHECKING:
    from mne_bids import BIDSPath


class Absence(NamedTuple):
    """A subject, or a part of their data, that is left out."""

    subject: str
    part: str
    reason: str


@dataclass
class Roster:
    """The subjects of a study.

    Attributes
    ----------
    people : pandas.DataFrame
        The columns of ``participants.tsv`` that the study uses, by subject label.
    recordings : list of BIDSPath
        The recordings of those subjects.
    group, score : str | None
        The columns that are tested.
    levels : list of str
        The two groups, in the order of their difference; empty without ``group``.
    covariates : list of str
        What is adjusted for.
    measured : list of str
        The covariates that are facts of the recordings, and not in the table.
    left_out : list of Absence
        Whatever is in the table or the folder, but not in the study.
    """

    people: pd.DataFrame
    recordings: list["BIDSPath"]
    group: str | None = None
    score: str | None = None
    levels: list[str] = field(default_factory=list)
    covariates: list[str] = field(default_factory=list)
    measured: list[str] = field(default_factory=list)
    left_out: list[Absence] = field(default_factory=list)

    def leave_out(self, subject: str, reason: str, part: str = "all") -> None:
        """Record why a subject, or one of their files or conditions, is not used."""
        self.left_out.append(Absence(f"sub-{subject}", part, reason))

    def groups(self, among: Sequence[str]) -> dict[str, list[str]]:
        """Sort some subjects into their groups, or into one without a name."""
        if self.group is None:
            return {"": list(among)}
        own = self.people[self.group]
        return {k: [s for s in among if own[s] == k] for k in self.levels}


def _two_levels(column: pd.Series, levels: Sequence[str] | None) -> list[str]:
    counts = categories(column).value_counts().sort_index()
    chosen = list(counts.index if levels is None else dict.fromkeys(levels))
    if len(chosen) != 2 or not set(chosen) <= set(counts.index):
        found = ", ".join(f"{level} ({n})" for level, n in counts.iloc[:8].items())
        raise ValueError(
            f"A comparison needs two groups, and the subjects with a recording have "
            f"these values of {column.name!r}: {found or 'none'}. Choose two with "
            "--levels, or test a number with --score."
        )
    return chosen


def enrol(
    root: Path,
    recordings: Sequence["BIDSPath"],
    *,
    subjects: Sequence[str] | None = None,
    group: str | None = None,
    levels: Sequence[str] | None = None,
    score: str | None = None,
    covariates: Sequence[str] = (),
) -> Roster:
    """Match recordings with ``participants.tsv``, before any of them is read.

    ``subjects`` are the only labels to consider, or None for all.
    """
    columns = [name for name in (group, score, *covariates) if name is not None]
    if len(set(columns)) < len(columns):
        raise ValueError("Use a column once: as the group, the score or a covariate.")
    if levels and not group:
        raise ValueError("--levels chooses among the groups of --group. Add that.")
    recorded = sorted({path.subject for path in recordings})
    table = pd.DataFrame(index=recorded)
    if columns or (root / "participants.tsv").exists():
        table = read_participants(root / "participants.tsv")
    measured = [name for name in covariates if name in FACTS and name not in table]
    columns = [name for name in columns if name not in measured]
    if absent := [name for name in columns if name not in table]:
        raise ValueError(
            f"participants.tsv has no column {absent[0]!r}, only "
            f"{', '.join(table.columns) or 'participant_id'}. A covariate can also be "
            f"one of {', '.join(FACTS)}."
        )
    people = table.reindex(recorded)[columns]
    roster = Roster(people, [], group, score, [], list(covariates), measured)
    if group:
        roster.levels = _two_levels(people[group], levels)
    for subject in sorted({*recorded, *(() if subjects else table.index)}):
        if subject not in recorded:
            roster.leave_out(subject, "is in participants.tsv, but has no recording")
        elif columns and subject not in table.index:
            roster.leave_out(subject, "has no row in participants.tsv")
        elif gaps := [name for name in columns if pd.isna(people.at[subject, name])]:
            roster.leave_out(subject, f"has no {gaps[0]!r} in participants.tsv")
        elif group and (level := people.at[subject, group]) not in roster.levels:
            roster.leave_out(subject, f"is in the group {level!r}, which is not chosen")
        else:
            roster.recordings += [p for p in recordings if p.subject == subject]
    if not roster.recordings:
        subject, _, reason = roster.left_out[0]
        raise ValueError(f"Every subject is left out. The first, {subject}, {reason}.")
    people = people.loc[sorted({path.subject for path in roster.recordings})]
    roster.people = people.assign(
        **{k: typed(people[k]) for k in columns if k != group}
    )
    if score and roster.people[score].dtype == object:
        raise ValueError(
            f"The score {score!r} must hold numbers. For text, use --group."
        )
    return roster
