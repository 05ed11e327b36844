"""The record of what was done to the samples, and the sentences that say it.

A step is a dict that JSON can hold. Its ``"step"`` names the kind, and the other keys
give the facts. Steps that leave samples out list them under ``"spans"``, as
[epoch, start, stop] in the samples of the input.
"""

from collections.abc import Iterable, Sequence
from string import Formatter
from typing import Any

from mne.utils import logger

from ..recording.recording import Step

CLEANING = ("timing", "mains", "glitches", "drift", "evoked", "heart")
SENTENCES = {
    "projectors": "Pending projectors were applied ({names}).",
    "auxiliary": "These channels were left out, since their {reason} shows that they "
    "are not brain signals: {channels}.",
    "stuck": "These channels were taken as bad, since they are flat or saturated much "
    "of the time: {channels}.",
    "annotated": "{n_samples} samples that were annotated as bad were left out.",
    "missing": "{n_samples} samples at which a channel was NaN were left out.",
    "padding": "{n_samples} samples at which all channels stood still were left out.",
    "saturation": "{n_samples} samples at which a sensor was flat or saturated were "
    "left out.",
    "resampling": "The data were resampled to {sfreq} Hz.",
    "glitches": "{n_samples} samples around pops or jumps were left out.",
    "mains": "Narrow lines of interference were removed at {freqs} {unit}.",
    "offsets": "Each channel's offset was removed.",
    "drift": "Each segment's mean and slow drift were removed.",
    "baseline": "Slow drift was removed by a filter that looks only backward.",
    "skipped": "{n_samples} bad or missing samples were skipped; no lag spans them.",
    "out": "These channels are flat or missing at present: {channels}.",
    "timing": "Differences in timing and filter phase between channels were measured "
    "from the signal that they share, and undone (delays spanned {spread} samples).",
    "aliasing": "Frequencies above {freq} Hz were filtered out, since aliasing or "
    "an earlier change of reference kept the timing from being undone there.",
    "reference": "EEG was set to the average reference.",
    "evoked": "The response time-locked to “{event}” was regressed out ({n_events} "
    "events).",
    "running evoked": "The response time-locked to “{event}” was learnt as the events "
    "came, and its running mean was subtracted ({n_events} events).",
    "unmarked": "A response that followed “{event}” at varying times was found by "
    "template matching, and regressed out ({n_events} events).",
    "heart": "The response time-locked to the heartbeats in {lead} was regressed out "
    "({n_events} beats).",
    "overlap": "Samples that epochs share were counted once.",
    "kept": "On request, these were not cleaned: {kinds}.",
    "confounds": "Every edge is conditioned on {channels}.",
    "rank": "The {n_channels} signals have a rank of {rank}, which allows no test of "
    "edges between single nodes: a link can come back as several edges nearby, or as "
    "none.",
    "unmodelled": "These channels were left out, since the forward model lacks them: "
    "{channels}.",
    "locating": "{n_places} places with lagged dependence were located among "
    "{n_points} points of the forward model, from {n_directions} combinations of the "
    "sensors. A beamformer that nulls the other places gave each one's signal, and "
    "p-values were multiplied to allow for the search.",
    "crowded": "The search ended before it reached chance, so only the clearest places "
    "were found.",
    "regions": "Each link was shared among {n_regions} regions by the chance that its "
    "ends lie in them, and its edge was given to the likeliest pair.",
    "unmixing": "{n_channels} channels were unmixed by symmetric whitening of their "
    "innovations.",
}


def check_keep(keep: Any) -> tuple[str, ...]:
    """Return the kinds of cleaning that ``keep`` turns off."""
    listed = isinstance(keep, Iterable) and not isinstance(keep, str)
    kinds = list(keep) if listed else [] if keep is None else [keep]
    if not all(isinstance(k, str) and k in (*CLEANING, "all") for k in kinds):
        raise ValueError(
            f'keep must be "all", or any of {", ".join(map(repr, CLEANING))}; got '
            f"{keep!r}."
        )
    return tuple(kind for kind in CLEANING if kind in kinds or "all" in kinds)


def _text(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:g}"
    return f"{value:,}" if isinstance(value, int) else str(value)


def _merged(values: list[Any]) -> str:
    """Say a fact of several steps at once: all their names, or a range of numbers."""
    if isinstance(values[0], list):
        return ", ".join(dict.fromkeys(_text(item) for own in values for item in own))
    return "–".join(dict.fromkeys([_text(min(values)), _text(max(values))]))


def describe(*steps: Step) -> str:
    """Return the sentence of a step, or one for several steps of the same kind."""
    kind = steps[0]["step"]
    # A result of a later version may hold a kind that this one does not know.
    template = SENTENCES.get(kind, "A step of the kind “{step}” was taken.")
    fields = [name for _, name, *_ in Formatter().parse(template) if name]
    return template.format_map(
        {name: _merged([step[name] for step in steps]) for name in fields}
    )


def record(steps: Sequence[Step]) -> dict[str, list[Any]]:
    """Return the entries of a result's diagnostics: the steps, and their sentences."""
    return dict(steps=list(steps), cleaning=[describe(step) for step in steps])


def log_steps(steps: Iterable[Step]) -> None:
    """Say each step in MNE's log."""
    for step in steps:
        logger.info(describe(step))
