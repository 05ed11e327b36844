"""Known links, added to real channels."""

from collections.abc import Sequence
from typing import Any

import mne
import numpy as np
from scipy import signal
from scipy.sparse import csgraph

from ..formats.recordings import read_if_path
from ..progress import progress, shown_as
from ..recording.inputs import as_recording, pick_channels
from ..recording.recording import Recording, Span
from .links import (
    FUNCTIONS,
    SHAPES,
    check_graph,
    link_lags,
    link_shapes,
    link_sizes,
    random_graph,
)

_MAX_ROUNDS = 500


def _pairs(links: Any, recording: Recording, rng: np.random.Generator) -> np.ndarray:
    """Return the (source, target) indices that ``links`` stands for."""
    names, good = recording.names, np.flatnonzero(recording.good)
    if isinstance(links, int | np.integer):
        graph = random_graph(len(good), int(links), acyclic=True, rng=rng)
        return good[np.argwhere(graph)]
    if isinstance(links, np.ndarray) and links.dtype == bool:
        links = np.argwhere(check_graph(links)).tolist()
    index = {key: i for i in good.tolist() for key in (i, names[i])}
    pairs = []
    for link in links:
        pair = [index.get(node) for node in link] if np.shape(link) == (2,) else [None]
        if None in pair or pair[0] == pair[1]:
            raise ValueError(
                f"A link is (source, target), two different good data channels by "
                f"name or index; got {link!r}."
            )
        pairs.append(pair)
    return np.array(pairs, dtype=int).reshape(-1, 2)


def _spread(x: np.ndarray) -> float:
    """Return the SD without NaN, sparing whole data the copies that this takes."""
    return float(np.nanstd(x) if np.isnan(spread := x.std()) else spread)


def _standard(x: np.ndarray) -> np.ndarray:
    """Standardise a whole channel; a gap sends nothing."""
    mean = np.nanmean(x) if np.isnan(x).any() else x.mean()
    standard = (x - mean) / _spread(x)
    standard[np.isnan(standard)] = 0
    return standard


def _band_pass(band: Sequence[float], sfreq: float) -> np.ndarray:
    if len(band) != 2 or not 0 < band[0] < band[1] < sfreq / 2:
        raise ValueError(
            f"band must be (low, high) between 0 and {sfreq / 2:g} Hz, got {band!r}."
        )
    return signal.butter(2, band, "bandpass", fs=sfreq, output="sos")


@shown_as("Simulating")
def plant_links(
    inst: Any,
    links: Any = None,
    *,
    n_links: int | None = None,
    size: float | Sequence[float] = 0.25,
    shape: str | Sequence[str] = SHAPES,
    delay: float | Sequence[float] | None = None,
    window: tuple[float, float] | None = None,
    band: tuple[float, float] | None = None,
    sfreq: float | None = None,
    rng: Any = None,
) -> tuple[Any, np.ndarray]:
    """Add a delayed function of one channel to another, for each of some links.

    What a channel receives it also passes on, so chains and loops are real ones.

    Parameters
    ----------
    inst : Raw | Epochs | BIDSPath | ndarray
        The background, which is not altered. ``truth`` is the whole graph only if
        its channels are independent, as those of different people are.
    links : list of tuple | ndarray of bool | int | None
        (source, target) pairs, by name or by index among the data channels, or a
        boolean [source, target] matrix. A number is taken as ``n_links``.
    n_links : int | None
        How many links to draw instead, without loops. By default, as many as there
        are good channels.
    size : float | list of float
        The SD of what a link adds, in SD of its target, dealt in turn to the links.
    shape : str | list of str
        Of ``SHAPES``, dealt likewise. Drawn links are in the order of
        ``np.argwhere(truth)``.
    delay : float | list of float | None
        In seconds, dealt likewise. None draws 1 to 5 samples for each link.
    window : tuple of float | None
        The first and last time, in each epoch, at which the targets receive.
    band : tuple of float | None
        The frequencies that the links carry, in hertz. The filter is causal, so that
        no target hears the future, and adds about 0.45 / bandwidth seconds of delay.
    sfreq : float | None
        The sampling rate of an array.
    rng : int | numpy.random.Generator | None
        The seed.

    Returns
    -------
    inst : Raw | Epochs | ndarray
        A copy with the links added.
    truth : ndarray of bool
        [source, target], over the data channels.
    """
    if links is not None and n_links is not None:
        raise ValueError("Give links or n_links, not both.")
    inst, rng = read_if_path(inst), np.random.default_rng(rng)
    is_mne = isinstance(inst, mne.io.BaseRaw | mne.BaseEpochs)
    with mne.use_log_level("error"):
        inst = inst.copy().load_data() if is_mne else np.array(inst, dtype=float)
    recording = as_recording(inst, sfreq=sfreq)
    recording.require_graph()
    if links is None:
        n_good = int(recording.good.sum())
        links = min(n_good, n_good * (n_good - 1) // 2) if n_links is None else n_links
    pairs = _pairs(links, recording, rng)
    n_times = recording.lengths[0]
    lags = link_lags(delay, len(pairs), recording.sfreq, rng)
    if lags.max(initial=0) >= n_times:
        raise ValueError(
            f"A delay of {lags.max()} samples does not fit in {n_times}. "
            "Delays are in seconds."
        )
    shapes, sizes = link_shapes(shape, len(pairs)), link_sizes(size, len(pairs))
    sos = None if band is None else _band_pass(band, recording.require_sfreq("band"))
    gate = np.zeros(n_times)
    for span in recording.crop(*(window or (None, None))).spans:
        gate[span.start : span.stop] = 1

    epochs = range(len(recording.lengths))
    background = np.stack([recording.read(Span(i, 0, n_times)) for i in epochs], axis=1)
    data = background.copy()  # (channels, epochs, times)

    def sent(link: int) -> np.ndarray:
        source, target = pairs[link]
        drive = _standard(FUNCTIONS[shapes[link]](_standard(data[source])))
        if sos is not None:
            drive = _standard(signal.sosfilt(sos, drive))
        delayed = np.pad(drive, [(0, 0), (lags[link], 0)])[:, :n_times]
        return sizes[link] * _spread(background[target]) * gate * delayed

    truth = np.zeros((len(data), len(data)), bool)
    truth[tuple(pairs.T)] = True
    # A node has more ancestors than its sources, so in this order a chain takes one
    # round. Loops go round until they have faded.
    ancestors = np.isfinite(csgraph.shortest_path(truth)).sum(axis=0)
    order, stale = np.argsort(ancestors, kind="stable"), truth.sum(axis=0) > 0
    for _ in range(_MAX_ROUNDS):
        for target in progress(order, "Targets"):
            if not stale[target]:
                continue
            new = sum(map(sent, np.flatnonzero(pairs[:, 1] == target).tolist()))
            new = background[target] + new
            if np.nanmax(np.abs(new - data[target])) > 1e-10 * _spread(new):
                stale |= truth[target]
            data[target], stale[target] = new, False
        if not stale.any():
            break
    else:
        raise ValueError("A loop of these links does not settle: use a smaller size.")

    planted = data[:, 0] if recording.continuous else data.swapaxes(0, 1)
    if not is_mne:
        return planted, truth
    picks = pick_channels(inst.info, None)
    inst.apply_function(lambda _: planted, picks, channel_wise=False, verbose="error")
    return inst, truth
