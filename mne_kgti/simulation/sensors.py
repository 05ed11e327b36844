"""Give simulated signals channel names, positions and units."""

import mne
import numpy as np

# What one unit of a simulated signal is worth; volts unless listed.
_UNITS = {"mag": 1e-13, "grad": 2e-12, "misc": 1.0}
_VOLTS = 1e-5


def spread_out(positions: np.ndarray, count: int) -> np.ndarray:
    """Return the indices of ``count`` positions that lie far apart."""
    if count > len(positions):
        raise ValueError(
            f"There is room for {len(positions)} channels or sources of this kind, "
            f"not {count}. Ask for fewer, or use ch_type='seeg'."
        )
    chosen = [0]
    nearest = np.full(len(positions), np.inf)
    while len(chosen) < count:
        distance = np.linalg.norm(positions - positions[chosen[-1]], axis=1)
        nearest = np.minimum(nearest, distance)
        chosen.append(int(nearest.argmax()))
    return np.sort(chosen)


def meg_info(ch_type: str, sfreq: float) -> mne.Info:
    """Return the ``"mag"``, ``"grad"`` or all ``"meg"`` sensors of a Neuromag."""
    helmet = mne.channels.read_meg_canonical_info("neuromag")
    info = mne.create_info(helmet["ch_names"], sfreq, helmet.get_channel_types())
    for channel, known in zip(info["chs"], helmet["chs"], strict=True):
        channel.update(loc=known["loc"], coil_type=known["coil_type"])
    # The head's origin is at the ears, some 4 cm under the centre of the helmet.
    shift = mne.transforms.translation(z=0.04)
    info["dev_head_t"] = mne.transforms.Transform("meg", "head", shift)
    picks = mne.pick_types(info, meg=True if ch_type == "meg" else ch_type)
    return mne.pick_info(info, picks)


def _info(n_channels: int, sfreq: float, ch_type: str) -> mne.Info:
    if ch_type in ("mag", "grad", "eeg"):
        if ch_type == "eeg":
            name = "biosemi64" if n_channels <= 64 else "biosemi256"
            cap = mne.channels.make_standard_montage(name)
            info = mne.create_info(cap.ch_names, sfreq, "eeg").set_montage(cap)
        else:
            info = meg_info(ch_type, sfreq)
        positions = np.array([channel["loc"][:3] for channel in info["chs"]])
        return mne.pick_info(info, spread_out(positions, n_channels))
    names = [f"N{i + 1}" for i in range(n_channels)]
    info = mne.create_info(names, sfreq, ch_type)
    if ch_type in ("seeg", "ecog", "dbs"):
        row, column = np.divmod(np.arange(n_channels), np.ceil(np.sqrt(n_channels)))
        x, y = column - column.max() / 2, row.max() / 2 - row
        grid = 0.01 * np.column_stack([x, y, np.full(n_channels, 7)])
        places = dict(zip(names, grid, strict=True))
        info.set_montage(mne.channels.make_dig_montage(places, coord_frame="head"))
    return info


def to_mne(
    data: np.ndarray, sfreq: float, ch_type: str, unit: float | None = None
) -> mne.io.RawArray | mne.EpochsArray:
    """Wrap (channels, times) as Raw, and (epochs, channels, times) as Epochs."""
    with mne.use_log_level("error"):
        info = _info(data.shape[-2], sfreq, ch_type)
        data = np.ascontiguousarray(data) * (unit or _UNITS.get(ch_type, _VOLTS))
        return (mne.io.RawArray if data.ndim == 2 else mne.EpochsArray)(data, info)
