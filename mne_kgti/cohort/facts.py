"""What describes a recording apart from its graph: its amount, noise and spectrum."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import mne
import numpy as np
from scipy import signal

from ..estimators.containers import good_nodes, stored
from ..recording.inputs import as_recording
from ..recording.recording import Recording, Span

# The usual bands of the EEG, in hertz. They end below the mains of every country.
BANDS = dict(delta=(1, 4), theta=(4, 8), alpha=(8, 13), beta=(13, 30), gamma=(30, 45))
FACTS = dict(
    seconds="Amount of data (s)",
    sfreq="Sampling rate (Hz)",
    lost="Share of samples lost",
    bad_channels="Bad channels",
    timing="Spread of channel timing (ms)",
    mains="Mains (dB)",
    above_45="Noise above 45 Hz (dB)",
    delta="Delta power (dB)",
    theta="Theta power (dB)",
    alpha="Alpha power (dB)",
    beta="Beta power (dB)",
    gamma="Gamma power (dB)",
)
MOST_WINDOWS = 300  # which give the power of a band to about 0.1 dB


def _spectrum(recording: Recording) -> tuple[np.ndarray, np.ndarray]:
    """Return frequencies and each good channel's power, from windows of a second."""
    sfreq = recording.require_sfreq("a spectrum")
    size = min(round(sfreq), max(span.size for span in recording.spans))
    longest = 10 * size
    # Stretches spread over the recording, each of a whole number of windows.
    stretches = [
        Span(span.epoch, start, start + min(span.stop - start, longest) // size * size)
        for span in recording.spans
        for start in range(span.start, span.stop - size + 1, longest)
    ]
    n_windows = sum(stretch.size for stretch in stretches) // size
    stretches = stretches[:: -(-n_windows // MOST_WINDOWS)]
    taper = signal.windows.hann(size, sym=False)
    units = mne.defaults.DEFAULTS["scalings"]
    scale = np.array([units.get(kind, 1.0) for kind in recording.types])
    power = 0.0
    for stretch in stretches:
        x = (recording.read(stretch) * scale[:, None])[recording.good]
        x = signal.detrend(x.reshape(len(x), -1, size), type="constant")
        power += np.sum(np.abs(np.fft.rfft(taper * x)) ** 2, axis=1)
    norm = sum(stretch.size for stretch in stretches) * sfreq * np.mean(taper**2) / 2
    return np.fft.rfftfreq(size, 1 / sfreq), np.maximum(power / norm, 1e-300)


def _spectral_facts(recording: Recording) -> dict[str, float]:
    freqs, power = _spectrum(recording)

    def level(mask: np.ndarray) -> float:
        """Return the mean over channels of their mean power there, in decibels."""
        if not mask.any():
            return np.nan
        return float(np.mean(10 * np.log10(power[:, mask].mean(axis=1))))

    known = recording.info and recording.info["line_freq"]
    distances = [np.abs(freqs - line) for line in ([known] if known else [50, 60])]
    # A tapered line spreads over two bins on each side.
    clear = np.min(distances, axis=0) > 2
    lines = [level(away <= 1) - level(clear & (away <= 5)) for away in distances]
    return dict(
        mains=float(np.fmax.reduce(lines)),
        above_45=level(clear & (freqs > 45) & (freqs < 95)),
        **{
            k: level((freqs >= low) & (freqs < high))
            for k, (low, high) in BANDS.items()
        },
    )


def recording_facts(
    inst: Any, fits: Sequence[Any], **selection: Any
) -> dict[str, float]:
    """Describe a recording, given a result for it or for each of its conditions.

    ``selection`` holds the ``picks``, ``tmin`` and ``tmax`` of the fits. The keys are
    the columns of :func:`mne_kgti.stats.describe_recordings`.
    """
    recording = as_recording(inst, **selection)
    sfreq = recording.require_sfreq("a spectrum")
    known = stored(fits[0], "diagnostics")
    steps = known.get("steps", recording.steps)
    kinds = {step["step"]: step for step in steps}

    def count(spans: Iterable[Sequence[int]]) -> int:
        """Count the samples of some spans between ``tmin`` and ``tmax``."""
        part = replace(recording, spans=tuple(Span(*span) for span in spans))
        return part.crop(selection.get("tmin"), selection.get("tmax")).n_samples

    lost = count(span for step in steps for span in step.get("spans", ()))
    timing = kinds.get("timing", {}).get("spread", 0.0) / sfreq
    measured = "steps" in known and "timing" not in kinds.get("kept", {}).get(
        "kinds", ()
    )
    return dict(
        seconds=sum(con.attrs["n_samples"] for con in fits) / sfreq,
        sfreq=sfreq,
        lost=lost / count((i, 0, size) for i, size in enumerate(recording.lengths)),
        bad_channels=int(np.sum(~good_nodes(fits[0]))),
        timing=1000 * timing if measured else np.nan,
        **_spectral_facts(recording),
    )
