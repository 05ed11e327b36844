"""The time courses of a simulated cortex: background, linked patches and waves."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
from scipy import fft

from .links import check_counts, check_graph
from .planting import plant_links

PATCH_RADIUS = 0.008  # in metres


def rhythms(
    count: int, n_times: int, sfreq: float, rng: np.random.Generator
) -> np.ndarray:
    """Draw independent signals of unit variance: 1/f noise, each with its own peak."""
    freqs = fft.rfftfreq(n_times, 1 / sfreq)
    slope, peak, height = rng.uniform((1, 6, 0), (1.6, 22, 8), (count, 3)).T[..., None]
    power = (1 + freqs) ** -slope * (1 + height / (1 + (freqs - peak) ** 2))
    white = fft.rfft(rng.standard_normal((count, n_times)))
    signals = fft.irfft(white * np.sqrt(power), n_times)
    return signals / signals.std(axis=1, keepdims=True)


def travelling(
    points: np.ndarray, n_times: int, sfreq: float, rng: np.random.Generator
) -> np.ndarray:
    """Return one signal at each point, as it spreads from the first of them."""
    delays = np.linalg.norm(points - points[0], axis=1) / rng.uniform(0.3, 1.0)
    turns = np.outer(delays, fft.rfftfreq(n_times, 1 / sfreq))
    spectrum = fft.rfft(rhythms(1, n_times, sfreq, rng))
    return fft.irfft(spectrum * np.exp(-2j * np.pi * turns), n_times)


def linked_activity(
    links: Any,
    shape: str | Sequence[str],
    n_times: int,
    sfreq: float,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the patches' signals, of unit variance, and the graph between them."""
    if isinstance(links, Integral):
        check_counts(0, links=links)
        # With no links there are still ten patches, which stand out as much.
        graph = np.zeros((2 * int(links) or 10,) * 2, bool)
        sources = 2 * np.arange(int(links))
        graph[sources, sources + 1] = True
    else:
        graph = check_graph(links)
    signals = rhythms(len(graph), n_times, sfreq, rng)
    if n_links := int(graph.sum()):
        signals, _ = plant_links(
            signals,
            graph,
            size=rng.uniform(0.5, 1.0, n_links).tolist(),
            shape=shape,
            delay=np.maximum(rng.uniform(0.008, 0.04, n_links), 1 / sfreq).tolist(),
            sfreq=sfreq,
            rng=rng,
        )
    return signals / signals.std(axis=1, keepdims=True), graph
