"""Apply the projectors that an input still has pending, as ``Epochs`` do."""

from collections.abc import Callable

import mne
import numpy as np

from .recording import Step
from .roles import named_as_other


def pending_projection(
    info: mne.Info, index: list[int]
) -> tuple[list[int], Callable[[np.ndarray], np.ndarray], tuple[Step, ...]]:
    """Return the channels to read, what takes them to those of ``index``, and steps.

    A projector may need channels that are not picked. Bad channels are left out of it,
    as are those typed as EEG whose name says otherwise.
    """
    pending = [proj["desc"] for proj in info["projs"] if not proj["active"]]
    if not pending:
        return index, np.asarray, ()
    names, unit = tuple(info["ch_names"]), np.eye(info["nchan"])
    probe = mne.EvokedArray(unit.copy(), info, verbose="error")
    other = np.array(named_as_other(names)) & np.equal(info.get_channel_types(), "eeg")
    probe.info["bads"] = sorted({*info["bads"], *np.compress(other, names).tolist()})
    matrix = probe.apply_proj(verbose="error").data[index]
    changed = ~np.isclose(matrix, unit[index], rtol=0, atol=1e-12)
    rows, columns = (np.flatnonzero(changed.any(axis=axis)) for axis in (1, 0))
    if not len(rows):
        return index, np.asarray, ()
    needed = np.union1d(index, columns)
    own, heard = np.searchsorted(needed, index), np.searchsorted(needed, columns)
    matrix = matrix[np.ix_(rows, columns)]

    def project(data: np.ndarray) -> np.ndarray:
        out = data[own]
        out[rows] = matrix @ data[heard]
        return out

    return needed.tolist(), project, (dict(step="projectors", names=pending),)
