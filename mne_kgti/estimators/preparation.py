"""From a recording to clean signals at the rate that ``KernelGraph`` works at."""

from typing import Any

import numpy as np
from scipy import fft

from ..core.prepare.drift import remove_drift
from ..core.prepare.dropouts import runs
from ..core.prepare.glitches import bridge, find_glitches
from ..core.prepare.mains import LINE_SECONDS, remove_lines
from ..core.prepare.reference import average_reference
from ..core.prepare.spectrum import (
    mains_lines,
    occupied_band,
    sample_windows,
    steady_spectrum,
)
from ..core.prepare.timing import estimate_timing, undo_timing
from ..core.resources import threads_for
from ..progress import shown_as
from ..recording.recording import Recording
from .base import REACH_SECONDS
from .channels import Channels
from .prepared import Prepared, load
from .rate import Rate
from .responses import remove_responses
from .steps import check_keep

__all__ = ["Prepared", "prepare"]

# A band of width B changes within 1 / B at the soonest, so B times the reach must be
# near 1 for a lead to show. At 50 ms, 8-13 Hz has 0.45 and 1-20 Hz has 1.2.
NARROWEST = 0.75
_USUAL_RATE = 200.0  # sets the resolution of the search for lines in an array with none


def _cut_glitches(data: Prepared, n_nodes: int) -> None:
    lost = find_glitches(data.x[:n_nodes], data.spans)
    if lost.any():
        data.valid = ~lost
        # Bridged for now, or they would bury the mains lines and be smeared with them.
        bridge(data.x, lost, copy=False)
        spans = data.recorded(runs(lost))
        count = sum(stop - start for _, start, stop in spans)
        data.steps.append(dict(step="glitches", n_samples=count, spans=spans))


def _survey(data: Prepared, n_nodes: int, n_lags: int) -> list[tuple[float, float]]:
    """Return the mains lines, and refuse a band that is too narrow for the reach."""
    recorded, info = data.recording.sfreq, data.recording.info
    sfreq = data.sfreq or _USUAL_RATE
    stack = sample_windows(data.x[:n_nodes], data.spans, round(LINE_SECONDS * sfreq))
    if stack is None:
        return []
    spectrum = steady_spectrum(stack, sfreq)
    lines = mains_lines(spectrum, recorded, info and info["line_freq"])
    low, high = occupied_band(spectrum._replace(power=spectrum.power[:n_nodes]), lines)
    # A smooth system fills a narrow band too, so something must show a filter.
    filtered = low > 0 or (info is not None and info["lowpass"] < 2 * high)
    # A short reach is the user's choice, and no sign of a filter.
    reach = max(n_lags / sfreq, REACH_SECONDS)
    if recorded and filtered and (high - low) * reach < NARROWEST:
        raise ValueError(
            f"The data hold only {low:.3g} to {high:.3g} Hz, and so narrow a band "
            f"cannot show which channel leads within {1e3 * reach:.3g} ms. "
            "Pass the data as they were before that filter, and choose the band with "
            "fmin and fmax. For slower links, raise max_delay."
        )
    return lines


def _remove_mains(data: Prepared, lines: list[tuple[float, float]]) -> None:
    known, sfreq = data.sfreq is not None, data.sfreq or _USUAL_RATE
    remove_lines(data.x, data.spans, lines, sfreq, copy=False)
    freqs = [round(f) if known else round(f / sfreq, 3) for f, _ in lines]
    unit = "Hz" if known else "cycles a sample"
    data.steps.append(dict(step="mains", freqs=freqs, unit=unit))


def _retime(data: Prepared, channels: Channels) -> None:
    nodes = channels.used[: len(channels.node_of)]
    rereferenced: bool | None = False
    if len(channels.eeg) == len(nodes) and (info := data.recording.info) is not None:
        rereferenced = bool(info["custom_ref_applied"]) or None
    x, ratio = data.x[: len(nodes)], float(data.ratio)
    timing = estimate_timing(x, data.pieces, ratio, rereferenced)
    if timing is not None:
        undo_timing(data.x, data.pieces, timing, copy=False)
        delays = (timing.delays / ratio).round(3).tolist()
        step = dict(
            step="timing",
            spread=round(max(delays) - min(delays), 2),
            support=round(timing.support, 2),
            channels=[channels.names[i] for i in nodes],
            delays=delays,
        )
        data.steps.append(step)
        if timing.top and data.sfreq:
            data.steps.append(
                dict(step="aliasing", freq=round(timing.top * data.sfreq))
            )


@shown_as("Cleaning")
def prepare(
    recording: Recording,
    channels: Channels,
    rate: Rate,
    keep: Any = None,
    n_threads: int = 1,
) -> Prepared:
    """Read the channels that take part at the working rate, and clean them.

    Each stage overwrites the one copy of the samples that was read for it, and adds
    to the record of steps. ``keep`` names the stages to skip.
    """
    keep, n_nodes = check_keep(keep), len(channels.node_of)
    data = load(recording, channels, rate.ratio)
    steps, n_threads = data.steps, threads_for(data.x.size, n_threads)
    if rate.ratio != 1:
        steps.append(dict(step="resampling", sfreq=rate.sfreq))
    if "glitches" not in keep:
        _cut_glitches(data, n_nodes)
    lines = _survey(data, n_nodes, rate.n_lags)
    if lines and "mains" not in keep:
        _remove_mains(data, lines)
    window = 0 if "drift" in keep else rate.drift_window
    remove_drift(data.x, data.pieces, window, copy=False)
    data.x[:, ~data.valid] = 0
    steps.append(dict(step="drift" if window else "offsets"))
    # An array need not come from an amplifier, and so its timing is taken as meant.
    if "timing" not in keep and recording.info is not None:
        with fft.set_workers(n_threads):
            _retime(data, channels)
    if len(channels.eeg):
        average_reference(data.x, channels.eeg, copy=False)
        steps.append(dict(step="reference"))
    with fft.set_workers(n_threads):
        remove_responses(data, keep)
    if np.diff(data.segments()).sum() < data.valid.sum():
        steps.append(dict(step="overlap"))
    if keep:
        steps.append(dict(step="kept", kinds=list(keep)))
    if confounds := [channels.names[i] for i in channels.used[n_nodes:]]:
        steps.append(dict(step="confounds", channels=confounds))
    return data
