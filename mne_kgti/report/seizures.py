"""The report of seizures: traces, leading contacts, their course and agreement."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import mne
import numpy as np
import pandas as pd

from .. import viz
from ..core.leads.pairs import SKEW
from ..stats import rank_nodes
from ..viz.seizures import plot_agreement, plot_traces
from .items import Item, bullets, heading, paragraph, table

CONDITIONS = ["preictal", "ictal"]
RISE = "ictal − preictal"
_SHOWN = 20  # contacts
_ALPHA = 0.05
_MEASURES = dict(sent="Sent", line_length="Line length", variance="Variance")


class Rankings(NamedTuple):
    """Tables of ``rank_nodes``: all seizures pooled, each alone, and over time."""

    pooled: pd.DataFrame
    each: pd.DataFrame
    course: pd.DataFrame


def rank_seizures(
    epochs: mne.BaseEpochs, window: float, step: float | None, **options: Any
) -> Rankings:
    """Rank the contacts of epochs whose metadata name their ``seizure``."""
    options |= dict(rng=0)
    pooled = rank_nodes(epochs, conditions=CONDITIONS, **options)
    rise = rank_nodes(
        epochs, conditions={RISE: "ictal"}, baseline="preictal", **options
    )
    each = rank_nodes(epochs, conditions="ictal", by="seizure", **options)
    course = rank_nodes(
        epochs, conditions=CONDITIONS, window=window, step=step, **options
    )
    before = course.pop("condition") == "preictal"
    course["time"] -= epochs.tmin + before * len(epochs.times) / epochs.info["sfreq"]
    both = pd.concat([pooled, rise], ignore_index=True)
    both.attrs = pooled.attrs
    return Rankings(both, each.drop(columns="condition"), course)


def seizure_items(
    epochs: mne.BaseEpochs, rankings: Rankings, highlight: Sequence[str] | None
) -> Iterator[Item]:
    """Yield what the report shows of the seizures."""
    pooled, each, course = rankings
    ictal = pooled[pooled["condition"] == "ictal"]
    leading = list(ictal.nlargest(_SHOWN, "sent")["node"])
    marked = {"Your contacts": highlight} if highlight else None
    yield Item("Leading contacts", _summary(pooled, each["seizure"].nunique()))
    shown = [name for name in ictal["node"] if name in {*leading, *(highlight or ())}]
    for seizure in each["seizure"].unique():
        own = epochs[(epochs.metadata["seizure"] == seizure).to_numpy()]
        caption = "The leading contacts as recorded, on one scale."
        yield Item(
            f"Traces: seizure {seizure}", plot_traces(own, shown, marked), caption
        )
    figure = viz.plot_node_ranks(
        pooled[pooled["condition"] != "preictal"], highlight=marked, show=False
    )
    caption = (
        "Above, the seizures; below, their rise over the seconds before. Line length "
        "and variance show what the size of the signals alone would say."
    )
    yield Item("Ranks", figure, caption)
    figure = viz.plot_node_course(course, onset=0, highlight=marked, show=False)
    caption = (
        f"Windows of {course.attrs['window']:g} s, each pooled over the seizures. The "
        "preictal epochs are drawn as if they ended at the onset."
    )
    yield Item("Time course", figure, caption)
    if each["seizure"].nunique() > 1:
        caption = "The rank of what each contact sends, in each seizure alone."
        yield Item(
            "Ranks by seizure", plot_agreement(each, shown, marked, _ALPHA), caption
        )
        yield Item("Agreement across seizures", _agreement(each))
    yield Item("Methods of the ranking", _methods(pooled.attrs))


def _summary(pooled: pd.DataFrame, n_seizures: int) -> str:
    ictal, rise = (
        pooled[pooled["condition"] == name].set_index("node")
        for name in ("ictal", RISE)
    )
    ranks = ictal[list(_MEASURES)].rank(ascending=False)
    frame = pd.DataFrame(
        {
            "Sent": ictal["sent"],
            "p": ictal["sent_pvalue"],
            "p of its rise": rise["sent_pvalue"],
            "Received": ictal["received"],
            "Rank by line length": ranks["line_length"],
            "Rank by variance": ranks["variance"],
        }
    ).nlargest(10, "Sent")
    count = int((ictal["sent_pvalue"] <= _ALPHA).sum())
    text = (
        f"In {n_seizures} seizure{'s' * (n_seizures > 1)}, {count} of "
        f"{ictal['sent'].count()} contacts send more than chance would "
        f"(p ≤ {_ALPHA:g}, corrected over contacts)."
    )
    if not count:
        text += " The order below may therefore be chance."
    text += (
        " “Sent” is the evidence that a contact runs ahead of the others, and "
        "“Received” that it follows them. By chance each is 0, give or take about 1."
    )
    purpose = "This report is for research, not for diagnosis or surgical planning."
    return (
        paragraph(purpose) + paragraph(text) + table(frame.reset_index(names="Contact"))
    )


def _agreement(each: pd.DataFrame) -> str:
    rows = []
    wide = each.pivot(index="node", columns="seizure", values=list(_MEASURES))
    for name, label in _MEASURES.items():
        between = wide[name].corr("spearman").to_numpy()
        pairs = pd.Series(between[np.triu_indices(len(between), 1)])
        with_sent = wide[name].corrwith(wide["sent"], method="spearman").median()
        rows.append([label, pairs.median(), pairs.min(), pairs.max(), with_sent])
    columns = ["Measure", "Between seizures", "Lowest", "Highest", "With sent"]
    text = (
        "Rank correlations over the contacts: the median and range over pairs of "
        "seizures, and the median within a seizure with what contacts send."
    )
    return paragraph(text) + table(pd.DataFrame(rows, columns=columns).round(2))


def _methods(about: dict[Any, Any]) -> str:
    text = (
        f"Contacts were ranked with mne-kgti {about['version']}. Each signal, and the "
        "even function exp(−x²/2) of it, was whitened without phase shift. A contact's "
        "lead over another is the energy of the time-antisymmetric part of their "
        f"cross-correlation, over {about['n_lags']} lags at "
        f"{about['working_sfreq']:g} Hz, less its chance level, and credited to the "
        "contact that is ahead. Lags were discounted by what a timing error of "
        f"{SKEW:g} samples could make of the signal shared at lag 0. "
        "Sent and received are sums of leads over the other contacts, direct or not. "
        "Epochs of 100 times the longest lag or more were judged alone, and their "
        "leads added. Each sum was tested against "
        f"{about['n_permutations']} time reversals of blocks and as many circular "
        "shifts of the channels, and its rise also against exchanges of ictal and "
        "preictal blocks. The largest of these p-values is given, corrected over "
        "contacts and measures by the maximum statistic, but not over windows."
    )
    return paragraph(text) + heading("Cleaning") + bullets(about["cleaning"])
