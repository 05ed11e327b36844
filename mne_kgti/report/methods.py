"""A methods paragraph, written from the settings that the results carry."""

import json
from collections.abc import Mapping
from typing import Any

import mne
import numpy as np
import pandas as pd

from .. import __version__
from ..core.online.paper.algorithm import SHARE_OF_LARGEST
from ..estimators.containers import stored
from ..stats import Comparison
from .items import bullets, heading, paragraph, table
from .steps import cleaning_steps
from .study import comparison_text

# Each is listed if the text cites its key.
REFERENCES = {
    "Benjamini and Hochberg, 1995": (
        "Benjamini Y, Hochberg Y (1995). Controlling the false discovery rate: a "
        "practical and powerful approach to multiple testing. Journal of the Royal "
        "Statistical Society B 57:289–300. doi:10.1111/j.2517-6161.1995.tb02031.x"
    ),
    "Gramfort et al., 2013": (
        "Gramfort A, Luessi M, Larson E, et al. (2013). MEG and EEG data analysis with "
        "MNE-Python. Frontiers in Neuroscience 7:267. doi:10.3389/fnins.2013.00267"
    ),
    "Haufe et al., 2013": (
        "Haufe S, Nikulin VV, Müller KR, Nolte G (2013). A critical assessment of "
        "connectivity measures for EEG data: a simulation study. NeuroImage "
        "64:120–133. doi:10.1016/j.neuroimage.2012.09.036"
    ),
    "Moscu et al., 2020": (
        "Moscu M, Borsoi R, Richard C (2020). Online graph topology inference with "
        "kernels for brain connectivity estimation. ICASSP 2020. "
        "doi:10.1109/ICASSP40776.2020.9053148"
    ),
    "Nolte et al., 2004": (
        "Nolte G, Bai O, Wheaton L, Mari Z, Vorbach S, Hallett M (2004). Identifying "
        "true brain interaction from EEG data using the imaginary part of coherency. "
        "Clinical Neurophysiology 115:2292–2307. doi:10.1016/j.clinph.2004.04.029"
    ),
    "Zalesky et al., 2010": (
        "Zalesky A, Fornito A, Bullmore ET (2010). Network-based statistic: "
        "identifying differences in brain networks. NeuroImage 53:1197–1207. "
        "doi:10.1016/j.neuroimage.2010.06.041"
    ),
}
_GUARD = (
    "Against volume conduction and a shared reference, an edge also had to show a "
    "lagged asymmetry that zero-lag mixing cannot produce (after Nolte et al., 2004)."
)
_MEANING = (
    "An edge means that the source helps to predict the target, given the other "
    "recorded channels. It does not prove a causal link: an unrecorded driver that "
    "reaches two channels with unequal delays gives an edge too."
)


def methods_html(
    groups: Mapping[str, list[Any]], tests: Mapping[str, Comparison]
) -> str:
    """Describe each distinct fit and each test, and list what the text cites."""
    fits: dict[str, tuple[list[str], list[Any]]] = {}
    for label, group in groups.items():
        for con in group:
            if "settings" in con.attrs:
                labels, results = fits.setdefault(_fit_text(con), ([], []))
                labels.append(label)
                results.append(con)
    html = paragraph(
        f"The analysis used mne-kgti {__version__} and MNE-Python {mne.__version__} "
        "(Gramfort et al., 2013)."
    )
    for text, (labels, results) in fits.items():
        html += heading(", ".join(dict.fromkeys(labels)) if len(fits) > 1 else "")
        html += paragraph(f"{_data_text(results)} {text}")
    for label, test in tests.items():
        html += heading(label if len(tests) > 1 else "") + paragraph(
            comparison_text(test)
        )
    html += paragraph(_MEANING)
    cited = [entry for key, entry in REFERENCES.items() if key in html]
    if fits:
        results = [con for _, own in fits.values() for con in own]
        html += heading("Settings") + table(_settings_table(results))
    return html + heading("References") + bullets(cited)


def _span(values: list[Any], form: str) -> str:
    low, high = (format(end(values), form) for end in (min, max))
    return low if low == high else f"{low} to {high}"


def _data_text(results: list[Any]) -> str:
    good = [con.n_nodes - len(json.loads(con.attrs["bads"])) for con in results]
    samples = [con.attrs["n_samples"] for con in results]
    # A saved result gives a missing rate back as text.
    rates = [r for con in results if isinstance(r := con.attrs.get("sfreq"), float)]
    rate = f" at {_span(rates, 'g')} Hz" if rates else ""
    steps = cleaning_steps([stored(con, "diagnostics") for con in results])
    done = [
        step if count == len(results) else f"In some recordings: {step}"
        for step, count in steps.items()
    ]
    opening = (
        f"Directed graphs over {_span(good, 'd')} channels were estimated from "
        f"{_span(samples, ',d')} samples{rate}."
    )
    return " ".join([opening, *done])


def _value(value: Any) -> str:
    if isinstance(value, list):
        return "set per channel" if len(value) > 8 else ", ".join(map(_value, value))
    return f"{value:g}" if isinstance(value, float) else str(value)


def _fit_text(con: Any) -> str:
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
    if con.method == "OnlineKernelGraph":
        text += _online_text(options, said, paper)
    elif "alpha" in options:
        unmixed = found.get("unmixed", False)
        text += _batch_text(options, said, unmixed)
    if con.is_epoched:
        text.append("Each epoch was fitted alone.")
    if options.get("groups"):
        text.append("Several channels formed each node; see the settings.")
    if "window" in con.attrs:
        text.append(f"Graphs were fitted in windows of {con.attrs['window']:g} s.")
    if "n_averaged" in con.attrs:
        text.append(f"The graph shown combines {con.attrs['n_averaged']} such fits.")
    if "threshold" in con.attrs:
        ((rule, level),) = json.loads(con.attrs["threshold"]).items()
        text.append(f"The edges shown were then chosen by {rule} ({level:g}).")
    return " ".join(text)


def _batch_text(
    options: dict[str, Any], said: dict[str, str], unmixed: bool
) -> list[str]:
    text = [
        "Its terms, which could include products of two nodes, were selected stepwise "
        "and fitted by least squares. Each source was given a score test, conditional "
        "on the target's own past and the other selected sources, and edges were "
        f"chosen at a false discovery rate of {said['alpha']} (Benjamini and Hochberg, "
        "1995). Strength is the log ratio of the target's residual variance without "
        "and with the source, less what chance gives."
    ]
    if options.get("leakage"):
        text += [
            _GUARD,
            "A mostly linear edge had to exceed the echo of any stronger edge in the "
            "opposite direction.",
        ]
        if unmixed:
            text.append(
                "Between unmixed nodes, an edge far weaker than the strongest from its "
                "source or into its target was dropped as cross-talk."
            )
    if options.get("fmin") is not None or options.get("fmax") is not None:
        bands = [
            f"from {low or 0:g} Hz "
            + ("upwards" if high is None else f"to {high:g} Hz")
            for low, high in np.broadcast(options["fmin"], options["fmax"])
        ]
        text.append(
            "The fit was split by frequency, and edges were tested "
            f"{' and '.join(bands)}{', each band corrected alone' * (len(bands) > 1)}."
        )
    return text


def _online_text(
    options: dict[str, Any], said: dict[str, str], paper: bool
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
    if options["threshold"] is not None:
        text.append(f"An edge had a norm of at least {said['threshold']}, untested.")
    elif paper:
        text.append(
            f"An edge had at least {SHARE_OF_LARGEST} of the largest norm, untested."
        )
    else:
        text += ["Edges were chosen by an approximate test on the recent data.", _GUARD]
    return text


def _settings_table(results: list[Any]) -> pd.DataFrame:
    values: dict[str, dict[str, None]] = {}
    for con in results:
        options = dict(estimator=con.method) | stored(con, "settings")
        for key, value in options.items():
            values.setdefault(key, {})[str(value)] = None
    values.pop("n_jobs", None)
    used = ["; ".join(distinct) for distinct in values.values()]
    return pd.DataFrame({"Option": list(values), "Value": used})
