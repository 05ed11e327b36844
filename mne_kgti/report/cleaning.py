"""The report of what the cleaning found: delays, and lost samples."""

from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from ..estimators.containers import stored
from ..recording.inputs import as_recording
from ..viz.cleaning import LOSSES, draw_delays, draw_losses
from .items import Item, paragraph, table

_LISTED = 20


def cleaning_items(groups: Mapping[str, list[Any]], inst: Any) -> Iterator[Item]:
    """Yield the delays of all recordings, and the lost samples of a single one."""
    results = [con for group in groups.values() for con in group]
    # The measures and conditions of one recording share one record.
    records = {
        repr(steps): steps
        for con in results
        if (steps := stored(con, "diagnostics").get("steps"))
    }
    steps = [step for own in records.values() for step in own]
    # A mean of graphs and the tracker record the spread of the delays, but not each.
    if timings := [step for step in steps if "delays" in step]:
        caption = (
            "How far each channel's signal lagged the mean, before that was undone. "
            "A ramp or a sawtooth is an amplifier that samples its channels in turn."
        )
        yield Item("Channel timing", draw_delays(timings), caption)
    losses = [step for step in steps if step["step"] in LOSSES]
    if not losses or len(records) > 1:
        return
    if inst is not None:
        # Whatever was fitted is shown, be it a data channel or not.
        names = [
            name for name in results[0].names if name in getattr(inst, "ch_names", ())
        ]
        figure = draw_losses(losses, as_recording(inst, picks=names or None))
        caption = (
            "Shaded samples took no part in the fit. Each trace has its own scale."
        )
        yield Item("Lost samples", figure, caption)
        return
    rows = [[LOSSES[step["step"]], *span] for step in losses for span in step["spans"]]
    frame = pd.DataFrame(rows, columns=["Cause", "Epoch", "First sample", "Samples"])
    frame["Samples"] -= frame["First sample"]
    text = (
        f"These are the longest of {len(frame):,} stretches. To see them on the "
        "traces, pass the recording to add_to_report() as inst=."
    )
    yield Item(
        "Lost samples", paragraph(text) + table(frame.nlargest(_LISTED, "Samples"))
    )
