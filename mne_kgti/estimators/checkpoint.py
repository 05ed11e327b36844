"""Checkpoints of the online estimator: NumPy archives that hold no pickle.

A model is stored as entries with dotted names, such as ``learner.alpha``. The names
are those of the fields of its dataclasses, and no class is named.
"""

import io
import json
import os
from dataclasses import MISSING, fields, is_dataclass
from pathlib import Path
from types import UnionType
from typing import Any, BinaryIO, get_args, get_origin, get_type_hints

import numpy as np

from ..core.files import write_files
from ..recording.feed import Feed
from .checkpoint_v1 import entries_from_v1
from .online_options import OnlineOptions, Roles, find_learner
from .running_model import RunningModel, Snapshot

FORMAT, VERSION = "mne-kgti checkpoint", 2
Entries = dict[str, Any]


def _flatten(value: Any, name: str) -> Entries:
    """Return the entries of a value. A tuple's own entry is its length."""
    parts: dict[Any, Any]
    if isinstance(value, tuple):
        entries, parts = {name: len(value)}, dict(enumerate(value))
    elif is_dataclass(value):
        entries, parts = {}, vars(value)
    else:
        return {name: value}
    for key, part in parts.items():
        entries |= _flatten(part, f"{name}.{key}")
    return entries


def _rebuild(kind: Any, name: str, entries: Entries) -> Any:
    """Return the value of a type that :func:`_flatten` made into ``entries``."""
    if name in entries and entries[name] is None:
        return None
    if get_origin(kind) in (tuple, UnionType):
        first = get_args(kind)[0]
        if get_origin(kind) is UnionType:  # of something and None
            return _rebuild(first, name, entries)
        items = (f"{name}.{index}" for index in range(entries[name]))
        return tuple(_rebuild(first, item, entries) for item in items)
    if not (isinstance(kind, type) and is_dataclass(kind)):
        return entries[name]
    hints = get_type_hints(kind)
    # A field with a default may be younger than the file.
    return kind(
        **{
            f.name: _rebuild(hints[f.name], f"{name}.{f.name}", entries)
            for f in fields(kind)
            if f.default is MISSING
            or any(k.startswith(f"{name}.{f.name}") for k in entries)
        }
    )


def write_checkpoint(
    fname: str | os.PathLike[str], model: RunningModel, overwrite: bool
) -> None:
    """Write a checkpoint whole, or leave what was there."""
    path = Path(fname).expanduser()
    if path.exists() and not overwrite:
        raise FileExistsError(f"{path} exists. Pass overwrite=True to replace it.")
    entries: Entries = {}
    for field in fields(model):
        if field.name != "settings":  # they follow from the options
            entries |= _flatten(getattr(model, field.name), field.name)
    arrays: Entries = {k: v for k, v in entries.items() if isinstance(v, np.ndarray)}
    header = dict(
        format=FORMAT,
        version=VERSION,
        values={name: v for name, v in entries.items() if name not in arrays},
        shapes={name: array.shape for name, array in arrays.items()},
    )
    archive = io.BytesIO()
    np.savez(archive, header=np.array(json.dumps(header).encode()), **arrays)
    write_files(path.parent, {path.name: archive.getvalue()})


def _read_archive(file: BinaryIO) -> tuple[dict[str, Any], Entries]:
    """Return the header and the arrays of an archive whose checksums hold."""
    archive = np.lib.npyio.NpzFile(file, allow_pickle=False)
    # NumPy trusts an entry's own shape, and so may stop short of its checksum.
    if archive.zip is None or archive.zip.testzip():
        raise ValueError("A checksum is wrong.")
    header = json.loads(archive["header"].item())
    if header["format"] != FORMAT or not isinstance(header["version"], int):
        raise ValueError("The format is another.")
    return header, {name: archive[name] for name in archive if name != "header"}


def _restore(header: dict[str, Any], arrays: Entries) -> RunningModel:
    if header["version"] == 1:
        entries = entries_from_v1(header, arrays)
    elif header["shapes"] == {name: list(a.shape) for name, a in arrays.items()}:
        entries = header["values"] | arrays
    else:
        raise ValueError("The arrays are not those that the header lists.")
    options = _rebuild(OnlineOptions, "options", entries)
    feed = _rebuild(Feed, "feed", entries)
    roles = _rebuild(Roles, "roles", entries)
    model = RunningModel(
        names=entries["names"],
        sfreq=entries["sfreq"],
        options=options,
        roles=roles,
        steps=entries["steps"],
        scales=entries["scales"],
        feed=feed,
        learner=_rebuild(find_learner(options.algorithm), "learner", entries),
        history=_rebuild(tuple[Snapshot, ...], "history", entries),
        settings=options.settings(entries["names"], feed.used, entries["sfreq"], roles),
    )
    model.graph(options.threshold)  # parts that do not fit together fail here
    return model


def read_checkpoint(fname: str | os.PathLike[str]) -> RunningModel:
    """Read a checkpoint of this version or an earlier one."""
    with Path(fname).expanduser().open("rb") as file:
        try:
            header, arrays = _read_archive(file)
            if header["version"] <= VERSION:
                return _restore(header, arrays)
        except MemoryError:
            raise
        except Exception as error:  # damage can make a parser raise anything
            raise ValueError(
                f"{fname} is not a checkpoint of mne-kgti, or it is truncated or "
                "damaged. Pass a file that OnlineKernelGraph.save() wrote."
            ) from error
    raise ValueError(
        f"{fname} has checkpoint format version {header['version']}, and this mne-kgti "
        f"reads up to version {VERSION}. Upgrade mne-kgti."
    )
