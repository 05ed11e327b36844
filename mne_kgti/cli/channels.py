"""Apply the command's options on channels to a recording."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import mne

from ..recording.bipolar import to_bipolar


def _key(name: str) -> str:
    """Spell a name so that ``Fc5.`` and ``FC5`` agree."""
    return name.strip(" .").casefold()


def read_montage(montage: str | None) -> mne.channels.DigMontage | None:
    """Return one of MNE's montages by name, or that of a file."""
    if montage is None:
        return None
    if Path(montage).is_file():
        is_fif = montage.lower().endswith(".fif")
        channels = mne.channels
        return (channels.read_dig_fif if is_fif else channels.read_custom_montage)(
            montage
        )
    try:
        return mne.channels.make_standard_montage(montage)
    except ValueError:
        raise ValueError(
            f"--montage {montage} is neither a file nor one of MNE's montages: "
            f"{', '.join(mne.channels.get_builtin_montages())}."
        ) from None


def _place(inst: Any, montage: mne.channels.DigMontage) -> None:
    own = {_key(name): name for name in inst.ch_names}
    spelling = {name: own[_key(name)] for name in montage.ch_names if _key(name) in own}
    if not spelling:
        raise ValueError(
            f"The montage ({', '.join(montage.ch_names[:3])}, ...) has none of the "
            f"channels ({', '.join(inst.ch_names[:3])}, ...). Choose another, or none."
        )
    montage = montage.copy()
    montage.rename_channels(spelling)
    inst.set_montage(montage, on_missing="ignore", verbose="error")


def prepare(
    inst: Any,
    *,
    bads: Sequence[str],
    types: dict[str, str],
    montage: mne.channels.DigMontage | None,
    bipolar: bool = False,
    confounds: Sequence[str] = (),
) -> Any:
    """Mark, type, place and pair channels."""
    if unknown := [name for name in [*bads, *types] if name not in inst.ch_names]:
        raise ValueError(
            f"There is no channel {unknown[0]!r}. The channels are "
            f"{', '.join(inst.ch_names)}."
        )
    inst.info["bads"] = list(dict.fromkeys([*inst.info["bads"], *bads]))
    inst.set_channel_types(types, on_unit_change="ignore")
    if montage is not None:
        _place(inst, montage)
    return to_bipolar(inst, confounds) if bipolar else inst
