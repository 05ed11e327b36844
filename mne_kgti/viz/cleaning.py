"""What the cleaning found: the channels' delays, and the samples that were lost."""

from collections.abc import Sequence

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from ..recording.recording import Recording, Span, Step
from .matrix import name_ticks
from .style import INK, LINES, MUTED, add_legend, make_axes, set_title, style_chart

LOSSES = dict(
    glitches="Pop or jump",
    saturation="Flat or saturated sensor",
    padding="All channels still",
    missing="NaN",
    annotated="Annotated as bad",
)
_COLORS = dict(zip(LOSSES, [*LINES[1:5], MUTED], strict=True))
_EXCERPTS, _TRACES, _AROUND = 3, 8, 1.0  # the last in seconds


def draw_delays(steps: Sequence[Step]) -> Figure:
    """Draw the delay of each channel, with a dot for each recording."""
    names = list(dict.fromkeys(name for step in steps for name in step["channels"]))
    figure, (ax,) = make_axes(None, 1, (8.4, 2.8))
    style = dict(ms=4) if len(steps) == 1 else dict(ms=2, alpha=0.5)
    for step in steps:
        places = [names.index(name) for name in step["channels"]]
        ax.plot(places, step["delays"], "o", color=LINES[0], **style)
    ax.set_xlim(-1, len(names))
    style_chart(ax, "", "Delay (samples)")
    ax.grid(axis="y", lw=0.3)
    name_ticks(ax.xaxis, names, 7.5, rotation=90)
    return figure


def _excerpt(ax: Axes, recording: Recording, lost: Span, spans: np.ndarray) -> None:
    """Draw the channels that step the most around the start of a lost stretch."""
    rate = recording.sfreq or 100.0
    margin, unit = round(_AROUND * rate), recording.sfreq or 1.0
    start = max(lost.start - margin, 0)
    stop = min(lost.stop, lost.start + 2 * margin) + margin
    x = recording.read(
        Span(lost.epoch, start, min(stop, recording.lengths[lost.epoch]))
    )
    steps = np.abs(np.nan_to_num(np.diff(x, prepend=x[:, :1])))
    inside = steps[:, lost.start - start + (lost.size > 1) : lost.stop - start]
    # A channel that stands still is as telling as one that jumps.
    ratio = (inside.max(axis=1) + 1e-300) / (steps.mean(axis=1) + 1e-300)
    oddness = np.abs(np.log(ratio))
    rows = np.sort(np.argsort(-oddness * ~recording.marked)[:_TRACES])
    times = recording.tmin + (start + np.arange(x.shape[1])) / unit
    for place, row in enumerate(np.ma.masked_invalid(x[rows])):
        size = max(float(np.ma.filled(np.ma.ptp(row), 0)), 1e-300)
        ax.plot(times, 0.9 * (row - row.mean()) / size - place, color=INK, lw=0.5)
    for _, first, last, kind in spans[spans[:, 0] == lost.epoch].tolist():
        if first < stop and last > start:
            limits = recording.tmin + (np.array([first, last]) - 0.5) / unit
            ax.axvspan(*limits, color=list(_COLORS.values())[kind], alpha=0.35, lw=0.8)
    ax.set_xlim(times[0], times[-1])
    style_chart(ax, "Time (s)" if recording.sfreq else "Sample", "")
    names = [recording.names[row] for row in rows]
    ax.set_yticks(-np.arange(len(rows)), names, fontsize=7.5, parse_math=False)
    set_title(ax, "" if recording.continuous else f"Epoch {lost.epoch}")


def draw_losses(steps: Sequence[Step], recording: Recording) -> Figure:
    """Draw where samples were lost, and the traces around a few of those places."""
    kinds = list(LOSSES)
    spans = np.array(
        [[*span, kinds.index(step["step"])] for step in steps for span in step["spans"]]
    )
    lengths = np.array(recording.lengths)
    if spans[:, 0].max() >= len(lengths) or (spans[:, 2] > lengths[spans[:, 0]]).any():
        raise ValueError(
            "inst is shorter than the recording that was fitted. Pass the Raw or "
            "Epochs that gave these results."
        )
    # The longest of each kind first, and then the next longest.
    spans = spans[np.argsort(spans[:, 1] - spans[:, 2], kind="stable")]
    firsts = np.unique(spans[:, 3], return_index=True)[1].tolist()
    shown = list(dict.fromkeys([*firsts, *range(min(len(spans), _EXCERPTS))]))[
        :_EXCERPTS
    ]
    figure, axes = plt.subplot_mosaic(
        [["all"] * len(shown), [str(row) for row in shown]],
        figsize=(8.4, 4.4),
        height_ratios=[1, 7],
        layout="constrained",
    )
    unit, origins = recording.sfreq or 1.0, np.cumsum(lengths) - lengths
    for kind in np.unique(spans[:, 3]):
        epoch, start, stop, _ = spans[spans[:, 3] == kind].T
        bars = np.column_stack([origins[epoch] + start, stop - start]) / unit
        axes["all"].broken_barh(
            bars.tolist(), (0, 1), color=_COLORS[kinds[kind]], lw=0.8
        )
    axes["all"].set(xlim=(0, lengths.sum() / unit), ylim=(0, 1), yticks=[])
    label = "The whole recording" if recording.continuous else "The epochs, end to end"
    style_chart(axes["all"], label + " (s)" * bool(recording.sfreq), "")
    handles = [Patch(color=_COLORS[s["step"]], label=LOSSES[s["step"]]) for s in steps]
    add_legend(
        axes["all"], handles, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=5
    )
    for row in shown:
        _excerpt(axes[str(row)], recording, Span(*spans[row, :3].tolist()), spans)
    return figure
