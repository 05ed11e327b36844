"""The sentences that say how a graph was fitted and tested."""

import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import __version__
from ..core.guard import TRUSTED_ROWS
from ..core.online.paper.algorithm import SHARE_OF_LARGEST
from ..core.online.tracker.nodes import CHANNELS_PER_MODE, MOST_MODES
from ..core.online.tracker.update import ALPHA
from ..estimators.containers import FIRST_VERSION, stored
from ..stats.sample import version_of

_GUARD = (
    "Against volume conduction and a shared reference, an edge also had to show a "
    "lagged asymmetry that zero-lag mixing cannot produce (after Nolte et al., 2004)."
)
_FLOOR = (
    "Strength had to exceed a floor, in a minimum-effect test. The floor is the "
    "strength that imperfect measurement of the other links could make at that pair, "
    "by leakage between channels, by a path through a third node or a shared "
    "reference, or as an echo of the reverse link."
)
_TRUSTED = (
    "For channels that shared a signal, that test gave a recording no more weight than "
    f"{TRUSTED_ROWS:,} samples have, to allow for small errors of their timing."
)
_DISCOVERIES = (
    "Edges were chosen at a false discovery rate of {:g} "
    "(Benjamini and Hochberg, 1995)."
)
_FLOW = (
    "Flow is each pair's net Granger causality less its value with time reversed "
    "(Haufe et al., 2013), plus its net nonlinear strength, shared among nodes that "
    "were mixed."
)


_ONLINE_FLOW = (
    "Flow is the strength above its floor, where p < 0.05, less that of the reverse "
    "direction."
)


def _value(value: Any) -> str:
    if isinstance(value, list):
        return "set per channel" if len(value) > 8 else ", ".join(map(_value, value))
    return f"{value:g}" if isinstance(value, float) else str(value)


def fit_text(con: Any) -> str:
    """Say how a result was fitted and tested."""
    options, found = stored(con, "settings"), stored(con, "diagnostics")
    said = {key: _value(value) for key, value in options.items()}
    paper = options.get("algorithm") == "paper"
    text = [
        "Each channel was modelled as a sum of kernel functions of the other channels "
        "(Moscu et al., 2020)."
        if paper
        else "Each node was predicted from its own past and from linear and kernel "
        "functions of the other nodes' past (after Moscu et al., 2020)."
    ]
    if "kernel" in options:
        text.append(
            f"The kernel was {said['kernel'].replace('gauss', 'Gauss')}, with a "
            f"bandwidth of {said['bandwidth']}{'' if paper else ' SD'} and a coherence "
            f"bound of {said['coherence']}."
        )
    if found.get("n_lags"):
        lags = f"{found['n_lags']} lag{'' if found['n_lags'] == 1 else 's'}"
        reach = f", reaching {1000 * found['reach']:.3g} ms" if found["reach"] else ""
        zero = ", beginning at lag 0" if options.get("instantaneous") else ""
        text.append(f"The model used {lags}{zero}{reach}.")
    first_release = version_of(con) == FIRST_VERSION
    if con.method == "OnlineKernelGraph":
        text += _online_text(options, said, paper, first_release)
    elif "alpha" in options:
        text += (_first_batch_text if first_release else _batch_text)(options, found)
        text += _band_text(options, found)
    if (version := version_of(con)) != __version__:
        text.append(f"The fit was made with version {version}.")
    if con.is_epoched:
        text.append("Each epoch was fitted alone.")
    if options.get("groups"):
        text.append("Several channels formed each node; see the settings.")
    if "window" in con.attrs:
        text.append(f"Graphs were fitted in windows of {con.attrs['window']:g} s.")
    if "n_averaged" in con.attrs:
        text.append(
            f"The graph shown combines {con.attrs['n_averaged']} such fits, each of "
            "which records its own cleaning."
        )
    if "threshold" in con.attrs:
        ((rule, level),) = json.loads(con.attrs["threshold"]).items()
        text.append(f"The edges shown were then chosen by {rule} ({level:g}).")
    return " ".join(text)


def flow_text(results: Sequence[Any]) -> str:
    """Say what flow is, if some of these results of one kind of fit hold it."""
    for con in results:
        if con.attrs.get("measure") == "flow" and version_of(con) != FIRST_VERSION:
            return _ONLINE_FLOW if con.method == "OnlineKernelGraph" else _FLOW
    return ""


def _batch_text(options: dict[str, Any], found: dict[str, Any]) -> list[str]:
    common = ", from the channels' common mode" * found.get("common_mode", False)
    text = [
        "Each target was whitened by its own past of "
        f"{found.get('own_lags', 'up to 30')} samples and weighted by its local "
        "power, so that bursts did not dominate. The terms of its model were selected "
        f"stepwise from the lagged features{common} and from products of two nodes, "
        "and were fitted by least squares. Strength is the log ratio of the target's "
        "residual variance without and with the source (Geweke, 1982), given the "
        "other selected sources, less what chance gives. Each source's p-value was "
        "the smallest of three chi-square tests (its linear lags, all its lags, and "
        "its best few terms, allowing for their search), times three."
    ]
    if options.get("leakage"):
        text += [
            _FLOOR,
            _GUARD,
            _TRUSTED,
            "An edge's p-value was the larger of these two.",
        ]
    return [*text, _DISCOVERIES.format(options["alpha"])]


def _first_batch_text(options: dict[str, Any], found: dict[str, Any]) -> list[str]:
    """Describe a result that version 0.1.0 stored, by the rules that made it."""
    text = [
        "Its terms, which could include products of two nodes, were selected stepwise "
        "and fitted by least squares. Each source was given a score test, conditional "
        "on the target's own past and the other selected sources. Strength is the log "
        "ratio of the target's residual variance without and with the source, less "
        "what chance gives."
    ]
    if options.get("leakage"):
        text += [
            _GUARD,
            "A mostly linear edge had to exceed the echo of any stronger edge in the "
            "opposite direction.",
        ]
        if found.get("unmixed"):
            text.append(
                "Between unmixed nodes, an edge far weaker than the strongest from its "
                "source or into its target was dropped as cross-talk."
            )
    return [*text, _DISCOVERIES.format(options["alpha"])]


def _band_text(options: dict[str, Any], found: dict[str, Any]) -> list[str]:
    if (freqs := options.get("freqs")) is not None:
        count, kind = np.size(freqs), "frequency"
        where = f"at {count} frequencies from {np.min(freqs):g} to {np.max(freqs):g} Hz"
        where = where if count > 1 else f"at {np.max(freqs):g} Hz"
    elif options.get("fmin") is not None or options.get("fmax") is not None:
        bands = [
            f"from {low or 0:g} Hz "
            + ("upwards" if high is None else f"to {high:g} Hz")
            for low, high in np.broadcast(options["fmin"], options["fmax"])
        ]
        count, kind, where = len(bands), "band", " and ".join(bands)
    else:
        return []
    alone = f", each {kind} corrected alone" * (count > 1)
    text = [f"The fit was split by frequency, and edges were tested {where}{alone}."]
    if rates := sorted(set(found.get("band_sfreqs", ()))):
        text.append(
            "Strength there is the mean of Geweke's spectral density, fitted at "
            f"{' or '.join(f'{rate:g}' for rate in rates)} Hz. An edge also had to "
            "pass over all frequencies, and to exceed the skirt of its own peak."
        )
    return text


def _online_text(
    options: dict[str, Any], said: dict[str, str], paper: bool, first_release: bool
) -> list[str]:
    if paper:
        text = [
            "It was learnt in one pass of group zero-attracting LMS (their Algorithm "
            f"1), with a step of {said['step_size']} and a penalty of "
            f"{said['sparsity']}."
        ]
    else:
        text = [
            "It was learnt in one pass of normalised LMS on whitened features, given "
            "the target's own past."
        ]
        if not first_release:
            text.append(
                "Cleaning, unmixing and features were calibrated on past samples only. "
                f"With {CHANNELS_PER_MODE} channels or more, targets were also "
                f"conditioned on up to {MOST_MODES} leading principal components."
            )
    if options["threshold"] is not None:
        text.append(f"An edge had a norm of at least {said['threshold']}, untested.")
    elif paper:
        text.append(
            f"An edge had at least {SHARE_OF_LARGEST} of the largest norm, untested."
        )
    elif first_release:
        text += ["Edges were chosen by an approximate test on the recent data.", _GUARD]
    else:
        opening = "Each source was given an approximate test on the recent data."
        text += [opening, _FLOOR, _GUARD, _DISCOVERIES.format(ALPHA)]
    return text
