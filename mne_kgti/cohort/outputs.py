"""Results as the bytes of a file, and back."""

import io
import re
import sys
import warnings
from collections.abc import Iterable
from contextlib import nullcontext
from typing import Any

import mne_connectivity as mc
import pandas as pd

# Every measure of each condition. Without conditions, the one key is None.
Results = dict[str | None, dict[str, Any]]


def result_name(parts: Iterable[str | None], taken: Iterable[str]) -> str:
    """Name a result after its condition and measure, safely on any file system."""
    words = [re.sub(r"\W+", "_", part)[:40] for part in parts if part is not None]
    stem, known = "-".join(["connectivity", *words]), {n.casefold() for n in taken}
    while f"{stem}.nc".casefold() in known:
        stem += "_"
    return f"{stem}.nc"


def to_netcdf(con: Any) -> bytes:
    """Serialise in memory, since HDF5 does not survive a write that fails."""
    buffer = io.BytesIO()
    # Beside a Dask cluster, xarray would ask it for a lock named after the buffer.
    dask = sys.modules.get("dask.config")
    locally = dask.set(scheduler="synchronous") if dask else nullcontext()
    with locally, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "You are writing invalid netcdf")
        con.save(buffer)
    return buffer.getvalue()


def from_netcdf(content: bytes) -> Any:
    """Read a result without leaving a file open."""
    return mc.read_connectivity(io.BytesIO(content))


def to_csv(table: pd.DataFrame) -> bytes:
    """Write a table in which no text can run as a spreadsheet formula."""
    safe = table.replace(r"^(\s*[=+\-@]|[\t\r])", r"'\1", regex=True)
    return safe.to_csv(index=False, float_format="%.8g").encode()
