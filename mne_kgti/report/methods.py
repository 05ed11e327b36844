"""A methods paragraph, written from the settings that the results carry."""

import json
from collections.abc import Mapping
from typing import Any

import mne
import pandas as pd

from .. import __version__
from ..estimators.containers import stored
from ..stats import Comparison
from .fit_text import fit_text, flow_text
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
    "Geweke, 1982": (
        "Geweke J (1982). Measurement of linear dependence and feedback between "
        "multiple time series. Journal of the American Statistical Association "
        "77:304–313. doi:10.1080/01621459.1982.10477803"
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
                labels, results = fits.setdefault(fit_text(con), ([], []))
                labels.append(label)
                results.append(con)
    html = paragraph(
        f"The analysis used mne-kgti {__version__} and MNE-Python {mne.__version__} "
        "(Gramfort et al., 2013)."
    )
    for text, (labels, results) in fits.items():
        html += heading(", ".join(dict.fromkeys(labels)) if len(fits) > 1 else "")
        html += paragraph(f"{_data_text(results)} {text} {flow_text(results)}".strip())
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
    located = stored(results[0], "diagnostics").get("located")
    nodes = {None: "channels", True: "located places", False: "regions"}[located]
    opening = (
        f"Directed graphs over {_span(good, 'd')} {nodes} were estimated from "
        f"{_span(samples, ',d')} samples{rate}."
    )
    return " ".join([opening, *done])


def _settings_table(results: list[Any]) -> pd.DataFrame:
    values: dict[str, dict[str, None]] = {}
    for con in results:
        options = dict(estimator=con.method) | stored(con, "settings")
        for key, value in options.items():
            values.setdefault(key, {})[str(value)] = None
    values.pop("n_jobs", None)
    used = ["; ".join(distinct) for distinct in values.values()]
    return pd.DataFrame({"Option": list(values), "Value": used})
