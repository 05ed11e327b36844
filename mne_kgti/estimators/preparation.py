"""From a recording to clean signals at the rate that ``KernelGraph`` works at."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.prepare.drift import remove_drift
from ..core.prepare.dropouts import runs
from ..core.prepare.glitches import bridge, find_glitches
from ..core.prepare.mains import LINE_SECONDS, remove_lines
from ..core.prepare.reference import average_reference
from ..core.prepare.spectrum import Spectrum, mains_lines, power_spectrum
from ..core.prepare.timing import estimate_timing, undo_timing
from ..recording.recording import Recording, Span
from .channels import Channels
from .prepared import Prepared, load
from .responses import remove_responses
from .steps import check_keep

if TYPE_CHECKING:
    from .rate import Rate

__all__ = ["Prepared", "prepare", "sample_spectrum"]

_MAX_WINDOWS = 30
_USUAL_RATE = 200.0  # sets the resolution of the search for lines in an array with none


def sample_spectrum(
    read: Callable[[Span], np.ndarray],
    spans: Sequence[Span],
    sfreq: float,
    seconds: float,
) -> Spectrum | None:
    """Estimate the spectrum from windows spread over the spans."""
    sizes = np.array([span.size for span in spans])
    size = int(
        min(seconds * sfreq, np.median(np.repeat(sizes, 1 + 20 * sizes // sizes.max())))
    )
    if size < 16:
        return None
    windows = [
        Span(span.epoch, start, start + size)
        for span in spans
        for start in range(span.start, span.stop - size + 1, size)
    ]
    most = max(_MAX_WINDOWS, int(_MAX_WINDOWS * seconds * sfreq / size))
    chosen = np.unique(np.linspace(0, len(windows) - 1, most).astype(int))
    return power_spectrum((read(windows[i]) for i in chosen), sfreq)


def _cut_glitches(data: Prepared, n_nodes: int) -> None:
    lost = find_glitches(data.x[:n_nodes], data.spans)
    if lost.any():
        data.valid = ~lost
        # Bridged for now, or they would bury the mains lines and be smeared with them.
        bridge(data.x, lost, copy=False)
        spans = data.recorded(runs(lost))
        count = sum(stop - start for _, start, stop in spans)
        data.steps.append(dict(step="glitches", n_samples=count, spans=spans))


def _remove_mains(data: Prepared, n_nodes: int) -> None:
    recorded, info = data.recording.sfreq, data.recording.info
    sfreq = data.sfreq or _USUAL_RATE
    spans = [Span(0, start, stop) for start, stop in data.spans.tolist()]
    spectrum = sample_spectrum(
        lambda s: data.x[:n_nodes, s.start : s.stop], spans, sfreq, LINE_SECONDS
    )
    line_freq = info and info["line_freq"]
    if spectrum is not None and (lines := mains_lines(spectrum, recorded, line_freq)):
        remove_lines(data.x, data.spans, lines, sfreq, copy=False)
        freqs = [round(f) if recorded else round(f / sfreq, 3) for f, _ in lines]
        unit = "Hz" if recorded else "cycles a sample"
        data.steps.append(dict(step="mains", freqs=freqs, unit=unit))


def _retime(data: Prepared, channels: Channels) -> None:
    nodes = channels.used[: len(channels.node_of)]
    timing = estimate_timing(data.x[: len(nodes)], data.pieces)
    if timing is not None:
        undo_timing(data.x, data.pieces, timing, copy=False)
        delays = (timing.delays / float(data.ratio)).round(3).tolist()
        step = dict(
            step="timing",
            spread=round(max(delays) - min(delays), 2),
            support=round(timing.support, 2),
            channels=[channels.names[i] for i in nodes],
            delays=delays,
        )
        data.steps.append(step)


def prepare(
    recording: Recording, channels: Channels, rate: "Rate", keep: Any = None
) -> Prepared:
    """Read the channels that take part at the working rate, and clean them.

    Each stage overwrites the one copy of the samples that was read for it, and adds
    to the record of steps. ``keep`` names the stages to skip.
    """
    keep, n_nodes = check_keep(keep), len(channels.node_of)
    data = load(recording, channels, rate.ratio)
    steps = data.steps
    if rate.ratio != 1:
        steps.append(dict(step="resampling", sfreq=rate.sfreq))
    if "glitches" not in keep:
        _cut_glitches(data, n_nodes)
    if "mains" not in keep:
        _remove_mains(data, n_nodes)
    window = 0 if "drift" in keep else rate.drift_window
    remove_drift(data.x, data.pieces, window, copy=False)
    data.x[:, ~data.valid] = 0
    steps.append(dict(step="drift" if window else "offsets"))
    # An array need not come from an amplifier, and so its timing is taken as meant.
    if "timing" not in keep and recording.info is not None:
        _retime(data, channels)
    if len(channels.eeg):
        average_reference(data.x, channels.eeg, copy=False)
        steps.append(dict(step="reference"))
    remove_responses(data, keep)
    if np.diff(data.segments()).sum() < data.valid.sum():
        steps.append(dict(step="overlap"))
    if keep:
        steps.append(dict(step="kept", kinds=list(keep)))
    if confounds := [channels.names[i] for i in channels.used[n_nodes:]]:
        steps.append(dict(step="confounds", channels=confounds))
    return data
