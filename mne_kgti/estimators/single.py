"""Split ``Epochs`` into objects of one epoch each, which can be fitted alone."""

import mne
import numpy as np
import pandas as pd

from ..core.prepare.events import RESPONSE_SECONDS
from ..progress import progress
from ..recording.spans import epoch_starts
from .responses import FEWEST


def single_epochs(epochs: mne.BaseEpochs) -> list[mne.BaseEpochs]:
    """Return each epoch with the annotations that bear on its fit.

    ``epochs[i]`` would copy every annotation and the whole drop log into each, which
    is quadratic in time and memory.
    """
    bare, notes = epochs.copy().load_data(), epochs.annotations
    singles = []
    bare.set_annotations(None)
    for i in progress(range(len(bare)), "Trials"):
        singles.append(one := bare[i])
        one.drop_log, one.selection = ((),), np.zeros(1, int)
    if not notes:
        return singles
    # A few of each type stay with every epoch, which shows that the type is not rare.
    counts = pd.Series(notes.description).groupby(notes.description).cumcount()
    first, margin = counts.to_numpy() < 2 * FEWEST, np.ptp(RESPONSE_SECONDS)
    starts = epoch_starts(bare) / bare.info["sfreq"] - margin
    stops = starts + np.ptp(bare.times) + 2 * margin
    for one, start, stop in progress(
        list(zip(singles, starts, stops, strict=True)), "Annotations"
    ):
        near = (notes.onset <= stop) & (notes.onset + notes.duration >= start)
        one.set_annotations(notes[np.flatnonzero(near | first)], verbose="error")
    return singles
