"""Copy a recording without anything above some frequency."""

from typing import Any

import mne
import numpy as np

from .inputs import as_recording


def without_above(
    inst: Any, sfreq: float | None, fmax: float, picks: Any = None
) -> tuple[Any, float | None]:
    """Return ``inst`` resampled to twice ``fmax``, and its new rate.

    Resampling by Fourier transform leaves nothing above ``fmax``, and no empty band.
    A filter would leave both, and a model of the past can undo a filter.
    """
    rate = 2.0 * fmax
    if sfreq is None or sfreq <= rate:
        return inst, sfreq
    if isinstance(inst, mne.BaseEpochs):
        return inst.copy().load_data().resample(rate, npad="auto"), rate
    if isinstance(inst, mne.io.BaseRaw):
        return _bridged(inst, picks).resample(rate), rate
    # An array goes stretch by stretch, since one NaN would spread to every sample.
    whole = as_recording(inst, sfreq=sfreq)
    parts = [np.nan_to_num(whole.read(span)) for span in whole.spans]
    options = dict(up=rate, down=sfreq, npad="auto")
    parts = [mne.filter.resample(part, **options) for part in parts]
    return (parts[0] if whole.continuous and len(parts) == 1 else parts), rate


def _bridged(raw: mne.io.BaseRaw, picks: Any) -> mne.io.BaseRaw:
    """Mark what is not clean as bad, and bridge it, so that it rings into nothing."""
    spans = as_recording(raw, picks=picks, dropouts=()).spans
    raw, clean = raw.copy().load_data(), np.zeros(raw.n_times, bool)
    for span in spans:
        clean[span.start : span.stop] = True
    if clean.all() or not clean.any():
        return raw
    known, times = np.flatnonzero(clean), np.arange(raw.n_times)
    raw.apply_function(lambda x: np.interp(times, known, x[known]), "all")
    ends = np.flatnonzero(np.diff(clean, prepend=True, append=True))
    starts, stops = ends.reshape(-1, 2).T / raw.info["sfreq"]
    raw.annotations.append(
        starts + raw.first_time, stops - starts, ["BAD"] * len(stops)
    )
    return raw
