"""Checkpoints of the online estimator: NumPy archives that hold no pickle."""

import io
import json
import os
import zipfile
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..core.files import write_files
from ..core.online.causal import Cleaner
from ..core.online.guard import Guard
from ..core.online.paper import PaperState
from ..core.online.tracker import TrackerState
from ..core.online.whitening import Basis
from ..recording.feed import Feed
from .online import OnlineKernelGraph
from .run import Run

FORMAT, VERSION = "mne-kgti checkpoint", 1
_RECORDS = {
    c.__name__: c for c in (Run, Feed, PaperState, TrackerState, Cleaner, Basis, Guard)
}


def _pack(value: Any, path: str, arrays: dict[str, np.ndarray]) -> Any:
    """Return ``value`` as JSON, with its arrays moved to ``arrays``."""
    if isinstance(value, np.ndarray):
        arrays[path] = value
        return {"array": path}
    if is_dataclass(value):
        names = [field.name for field in fields(value) if field.init]
        packed = {n: _pack(getattr(value, n), f"{path}.{n}", arrays) for n in names}
        return {"record": type(value).__name__, "fields": packed}
    if isinstance(value, tuple):
        return {"tuple": [_pack(v, f"{path}.{i}", arrays) for i, v in enumerate(value)]}
    return {"value": value}


def _unpack(entry: dict[str, Any], arrays: Any) -> Any:
    if "array" in entry:
        return arrays[entry["array"]]
    if "record" in entry:
        values = {name: _unpack(item, arrays) for name, item in entry["fields"].items()}
        return _RECORDS[entry["record"]](**values)
    if "tuple" in entry:
        return tuple(_unpack(item, arrays) for item in entry["tuple"])
    return entry["value"]


def write_run(fname: str | os.PathLike[str], run: Run, overwrite: bool) -> None:
    """Write a checkpoint whole, or leave what was there."""
    path = Path(fname).expanduser()
    if path.exists() and not overwrite:
        raise FileExistsError(f"{path} exists. Pass overwrite=True to replace it.")
    arrays: dict[str, Any] = {}
    header = dict(format=FORMAT, version=VERSION, run=_pack(run, "run", arrays))
    archive = io.BytesIO()
    np.savez(archive, header=np.array(json.dumps(header).encode()), **arrays)
    write_files(path.parent, {path.name: archive.getvalue()})


def read_model(fname: str | os.PathLike[str]) -> OnlineKernelGraph:
    """Read a checkpoint that :meth:`OnlineKernelGraph.save` wrote.

    Parameters
    ----------
    fname : path-like
        The file. Reading it runs no code from it.

    Returns
    -------
    OnlineKernelGraph
        The model, ready to go on from the sample where it was saved.
    """
    with Path(fname).expanduser().open("rb") as file:
        try:
            arrays = np.lib.npyio.NpzFile(file, allow_pickle=False)
            header = json.loads(arrays["header"].item())
            if header["format"] != FORMAT:
                raise ValueError(header["format"])
            version = header["version"]
            run = _unpack(header["run"], arrays) if version == VERSION else None
        except (
            zipfile.BadZipFile,
            EOFError,
            OSError,
            KeyError,
            TypeError,
            ValueError,
        ) as error:
            raise ValueError(
                f"{fname} is not a checkpoint of mne-kgti, or it is truncated or "
                "damaged. Pass a file that OnlineKernelGraph.save() wrote."
            ) from error
    if run is None:
        raise ValueError(
            f"{fname} has checkpoint format version {version}, and this mne-kgti reads "
            f"version {VERSION}. Upgrade mne-kgti."
        )
    model = OnlineKernelGraph(**run.options)
    model._run = run
    return model
