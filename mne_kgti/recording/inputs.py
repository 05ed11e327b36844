"""Turn Raw, Epochs, arrays and lists of arrays into a Recording."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import mne
import numpy as np

from ..progress import shown_as
from .dropouts import scan_dropouts
from .projectors import pending_projection
from .recording import Recording, Span, buffered
from .roles import mark_by_name, without_channels
from .spans import scan, without_breaks

MAX_CHANNELS = 2048


@shown_as("Opening")
def as_recording(
    inst: Any,
    *,
    picks: Any = None,
    tmin: float | None = None,
    tmax: float | None = None,
    sfreq: float | None = None,
    names: Sequence[str] | None = None,
    dropouts: Collection[str] | None = None,
) -> Recording:
    """Unpack any accepted input, without altering it. A Recording passes through.

    Unless ``dropouts`` is None, padding is cut out, as are the stretches in which a
    channel of one of those types sticks.
    """
    if isinstance(inst, Recording):
        return inst.crop(tmin, tmax)
    if isinstance(inst, mne.io.BaseRaw | mne.BaseEpochs):
        if names is not None or sfreq not in (None, inst.info["sfreq"]):
            raise ValueError(
                "sfreq and names are for arrays. Raw and Epochs carry their own: "
                "use resample() or rename_channels() to change them."
            )
        recording = _from_mne(inst, picks)
    else:
        recording = _from_arrays(inst, picks, sfreq, names)
    recording = recording.crop(tmin, tmax)
    return scan(recording) if dropouts is None else scan_dropouts(recording, dropouts)


def with_confounds(recording: Recording, confounds: Any) -> tuple[Recording, int]:
    """Put the ``confounds`` channels last, picked or not, and count them."""
    if confounds is None or np.size(confounds) == 0:
        return recording, 0
    if recording.reopen is None:
        raise ValueError("confounds need Raw, Epochs or an array to be picked from.")
    try:
        extra = recording.reopen(confounds).names
    except ValueError as error:
        raise ValueError(str(error).replace("picks=", "confounds=")) from None
    nodes = [name for name in recording.names if name not in extra]
    marked = sorted(set(np.compress(recording.marked, recording.names)) - set(extra))
    both = recording.reopen([*nodes, *extra])
    both = scan(
        replace(
            both,
            spans=recording.spans,
            continuous=recording.continuous,
            marked=both.marked | np.isin(both.names, marked),
            steps=without_channels(recording.steps, extra),
        )
    )
    if bad := [
        name
        for name, unusable in zip(extra, both.marked[len(nodes) :], strict=True)
        if unusable
    ]:
        raise ValueError(
            f"The confounds {bad} are marked as bad, flat or NaN. Take them out of "
            'info["bads"], or out of confounds.'
        )
    return both, len(extra)


def pick_channels(info: mne.Info, picks: Any) -> list[int]:
    """Return the indices that ``picks`` means to MNE, bad channels included."""
    if picks is None:  # the quick way, for each chunk of a stream
        by_type = mne.channel_indices_by_type(info, "data", exclude=())
        by_type.pop("ref_meg", None)
        if index := sorted(int(i) for found in by_type.values() for i in found):
            return index
        raise ValueError(
            "There are no data channels (EEG, MEG, ECoG, sEEG, ...), only "
            f"{', '.join(info.get_channel_types(unique=True))}. Pass picks=, or set "
            "the types with set_channel_types()."
        )
    # Only an MNE object resolves picks through public calls; one sample is enough.
    probe = mne.EvokedArray(np.zeros((info["nchan"], 1)), info, verbose="error")
    try:
        probe.pick(picks, exclude=(), verbose="error")
    except (ValueError, IndexError, TypeError) as error:
        raise ValueError(f"picks={picks!r} cannot be used: {error}") from None
    place = {name: i for i, name in enumerate(info["ch_names"])}
    return [place[name] for name in probe.ch_names]


def _real(data: np.ndarray) -> np.ndarray:
    if np.iscomplexobj(data):
        raise TypeError(
            "The data are complex. Pass the real signals, or their envelope "
            "(apply_hilbert(envelope=True))."
        )
    return np.asarray(data, dtype=np.float64)


def _from_mne(inst: mne.io.BaseRaw | mne.BaseEpochs, picks: Any) -> Recording:
    info = inst.info
    index = pick_channels(info, picks)
    names = tuple(info["ch_names"][i] for i in index)
    _check_size(len(names))
    shared: dict[str, Any] = dict(
        names=names,
        types=tuple(info.get_channel_types(index)),
        marked=np.isin(names, info["bads"]),
        flat=np.zeros(len(names), bool),
        sfreq=float(info["sfreq"]),
        info=info,
        reopen=lambda others: _from_mne(inst, others),
    )
    needed, project, shared["steps"] = pending_projection(info, index)
    if isinstance(inst, mne.io.BaseRaw):

        def read_raw(start: int, stop: int) -> np.ndarray:
            return project(_real(inst.get_data(needed, start, stop, verbose="error")))

        whole = Recording(
            spans=(Span(0, 0, int(inst.n_times)),),
            lengths=(int(inst.n_times),),
            continuous=True,
            read=buffered(read_raw, int(inst.n_times), len(index)),
            inst=inst,
            **shared,
        )
        return without_breaks(mark_by_name(whole, picks))
    # Reading lazy epochs drops the rejected ones, which must not reach the user's.
    epochs = inst if inst.preload else inst.copy().drop_bad(verbose="error")
    if len(epochs) == 0:
        raise ValueError("Every epoch was dropped. See epochs.drop_log for why.")
    loaded = epochs.get_data(copy=False, verbose="error") if epochs.preload else None

    def read_epoch(span: Span) -> np.ndarray:
        if loaded is None:
            data = epochs.get_data(item=span.epoch, verbose="error")[0]
        else:
            data = loaded[span.epoch]
        return project(_real(data[needed, span.start : span.stop]))

    whole = Recording(
        spans=tuple(Span(i, 0, len(epochs.times)) for i in range(len(epochs))),
        lengths=(len(epochs.times),) * len(epochs),
        continuous=False,
        read=read_epoch,
        tmin=float(epochs.tmin),
        events=epochs.events.copy(),
        event_id=dict(epochs.event_id),
        metadata=epochs.metadata,
        inst=epochs,
        **shared,
    )
    return without_breaks(mark_by_name(whole, picks))


def _check_size(n_channels: int) -> None:
    if n_channels > MAX_CHANNELS:
        raise ValueError(
            f"{n_channels} channels are more than the limit of {MAX_CHANNELS}. Arrays "
            "are (channels, times): transpose yours if it is (times, channels), or "
            "pick fewer channels."
        )


def _refuse_estimate(item: Any) -> None:
    # MNE's six kinds of source estimate have no public base class.
    if hasattr(item, "vertices") and hasattr(item, "tstep"):
        raise TypeError(
            f"A {type(item).__name__} has more points than its sensors can tell apart, "
            "so each link would come back many times. Pass the Raw or Epochs and the "
            "forward model to kernel_connectivity_sources(), or the arrays of "
            "mne.extract_label_time_course() with sfreq=."
        )


def _as_epochs(inst: Any) -> tuple[list[np.ndarray], bool]:
    """Return a list of (channels, times) arrays, and whether it is one signal."""
    _refuse_estimate(inst)
    if (
        isinstance(inst, str | dict)
        or hasattr(inst, "columns")
        or not isinstance(inst, Iterable)
    ):
        raise TypeError(
            "inst must be Raw, Epochs, an array or a list of arrays, got "
            f"{type(inst).__name__}. Read a file with mne.io.read_raw(), and turn a "
            "table into (channels, times) with table.to_numpy().T."
        )
    parts = []
    for part in [inst] if isinstance(inst, np.ndarray) else inst:
        _refuse_estimate(part)  # at once, since a generator of them may fill the memory
        parts.append(part)
    if any(isinstance(part, mne.io.BaseRaw | mne.BaseEpochs) for part in parts):
        raise TypeError(
            "A list must hold arrays. Join MNE objects with mne.concatenate_raws() or "
            "mne.concatenate_epochs(), or fit them one by one."
        )
    arrays = [np.asarray(part) for part in parts]
    if not isinstance(inst, np.ndarray) and {a.shape[1:] for a in arrays} == {()}:
        inst = np.array(arrays)  # a list of channels
        arrays = [inst]
    for array in arrays:
        if array.ndim not in (2, 3) or array.dtype.kind not in "biufc":
            raise ValueError(
                "Arrays must hold numbers, as (channels, times) or (epochs, channels, "
                f"times); got {array.dtype} of shape {array.shape}."
            )
    epochs = [e for array in arrays for e in (array if array.ndim == 3 else [array])]
    counts = sorted({len(epoch) for epoch in epochs})
    if len(counts) != 1 or counts == [0]:
        raise ValueError(
            "The input is empty."
            if len(counts) < 2
            else f"Every array must have the same channels, but they have {counts}."
        )
    return epochs, isinstance(inst, np.ndarray) and inst.ndim == 2


def _from_arrays(
    inst: Any, picks: Any, sfreq: float | None, names: Sequence[str] | None
) -> Recording:
    epochs, continuous = _as_epochs(inst)
    n_channels = len(epochs[0])
    if sfreq is not None and not (isinstance(sfreq, Real) and 0 < sfreq < np.inf):
        raise ValueError(f"sfreq must be a positive number of hertz, got {sfreq!r}.")
    labels = [str(name) for name in (range(n_channels) if names is None else names)]
    if len(labels) != n_channels or len(set(labels)) != n_channels:
        raise ValueError(
            f"names must give one distinct name to each of the {n_channels} channels "
            f"(arrays are (channels, times)); got {len(set(labels))} distinct names."
        )
    index: list[int] | slice = slice(None)
    if picks is not None:
        index = pick_channels(mne.create_info(labels, 1.0), picks)
        labels = [labels[i] for i in index]
    _check_size(len(labels))
    lengths = tuple(epoch.shape[1] for epoch in epochs)
    return Recording(
        names=tuple(labels),
        types=("misc",) * len(labels),
        marked=np.zeros(len(labels), bool),
        flat=np.zeros(len(labels), bool),
        sfreq=None if sfreq is None else float(sfreq),
        spans=tuple(Span(i, 0, n) for i, n in enumerate(lengths) if n),
        lengths=lengths,
        continuous=continuous,
        read=lambda span: _real(epochs[span.epoch][index, span.start : span.stop]),
        reopen=lambda others: _from_arrays(epochs, others, sfreq, names),
    )
