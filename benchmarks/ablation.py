"""What each rule and each constant of KernelGraph is worth.

Usage: python benchmarks/ablation.py [recordings] [pattern]

Each rule is switched off, and each public constant of the modules below is halved and
doubled, one at a time. Every variant is scored on one panel of tuning seeds. A name
with a leading underscore sets only speed, memory or rounding, and is left alone.
"""

import ast
import importlib
import inspect
import pkgutil
import re
import sys
from contextlib import ExitStack
from functools import cache
from unittest.mock import patch

import cases
import mne
import networks
import numpy as np
import recordings
from accuracy_random import dice, edges_of
from joblib import Parallel, delayed
from scipy import linalg, optimize
from sklearn.decomposition import FastICA
from sklearn.metrics import roc_auc_score

import mne_kgti as kg
from mne_kgti.core import edges, filters, guard
from mne_kgti.core.batch import fit, graph, nodes
from mne_kgti.core.features import span_times, usable_spans
from mne_kgti.core.prepare import unmixing
from mne_kgti.estimators import nodes as node_stage

MODULES = (
    r"core\.(batch|prepare)\.|core\.(edges|feature_table|features|filters|guard|significance)$"
    r"|estimators\.(preparation|rate|responses)$"
)
# These act only on bands and spectra, or fix the layout of a table.
ELSEWHERE = {
    "SKIRT",
    "SPECTRAL_LAGS",
    "BAND_MARGIN",
    "LOWEST_TOP",
    "DRIFT_CYCLES",
    "LIMIT",
}
COLUMNS = "recall false | networks false | nulls | reverse | Lorenz | halves Dice"


@cache
def modules():
    found = pkgutil.walk_packages(kg.__path__, "mne_kgti.")
    names = [m.name for m in found if re.search(r"\.(core|estimators)\.", m.name)]
    return {name: importlib.import_module(name) for name in names}


def constants():
    """Yield the home and the name of each number that can change a result."""
    for home, module in modules().items():
        for line in ast.parse(inspect.getsource(module)).body * bool(
            re.search(MODULES, home)
        ):
            literal = isinstance(line, ast.Assign) and not any(
                isinstance(node, ast.Name) for node in ast.walk(line.value)
            )
            for node in ast.walk(line.targets[0]) if literal else ():
                name = getattr(node, "id", "_")
                is_number = isinstance(getattr(module, name, None), int | float)
                if is_number and name[0] != "_" and name not in ELSEWHERE:
                    yield home, name


def scaled(home, name, factor):
    """Patch a constant in its home, and wherever it has been imported."""
    old = getattr(modules()[home], name)
    new = max(1, round(old * factor)) if isinstance(old, int) else old * factor
    users = [m for m in modules().values() if getattr(m, name, None) is old]
    return [patch.object(module, name, new) for module in users]


def by_ica(x, parts, n_lags, n_confounds):
    """Turn the whitened innovations on to FastICA's, each named after its channel."""
    found, rows = (
        unmixing.unmix(x, parts, n_lags, n_confounds),
        usable_spans(parts[0], 8),
    )
    taps = filters.common_filter(filters.lag_moments(x, rows, 8), filters.NOISE_FLOOR)
    white = (
        found.filters @ filters.filter_rows(x, taps, rows)[:, span_times(rows)[:12288]]
    )
    ica = FastICA(whiten=False, w_init=np.eye(len(x)), max_iter=50, tol=1e-3)
    sphere = linalg.fractional_matrix_power(
        np.cov(white) + 1e-3 * np.var(white) * np.eye(len(x)), -0.5
    )
    turn = ica.fit((sphere @ white).T).components_ @ sphere
    turn = turn[optimize.linear_sum_assignment(-np.abs(turn.T))[1]]
    turn *= np.sign(np.diag(turn))[:, None]
    return found._replace(filters=turn @ found.filters)


def without(field):
    def evidence(*values):
        default = Evidence._field_defaults[field]
        return Evidence(*values)._replace(**{field: default})

    return [patch.object(edges, "Evidence", evidence)]


Evidence = edges.Evidence
RULES = {
    "as it is": lambda: [],
    "no leak": lambda: [patch.object(edges, "LEAK", 0.0)],
    "no path": lambda: [patch.object(edges, "PATH", 0.0)],
    "no siblings": lambda: [patch.object(edges, "SIBLING", 0.0)],
    "no echo": lambda: [patch.object(edges, "echo_share", lambda evidence: 0.0)],
    "no direction in the echo": lambda: without("direction"),
    "no overlap in the echo": lambda: without("overlap"),
    "no entry gain in the path": lambda: without("entry"),
    "no path through the reference": lambda: [patch.object(edges, "REFERENCE", 0.0)],
    "no guard": lambda: [patch.object(graph, "guard_pairs", lambda *a: 0.0 * a[3])],
    "no limit on the guard's rows": lambda: [
        patch.object(guard, "TRUSTED_ROWS", np.inf)
    ],
    "no common mode": lambda: [patch.object(nodes, "MIN_COMMON", np.inf)],
    "no steadying": lambda: [patch.object(filters, "steady", lambda errors, _: errors)],
    "no products": lambda: [patch.object(fit, "MAX_PRODUCTS", 0)],
    "with ICA": lambda: [patch.object(node_stage, "unmix", by_ica)],
}
OPTIONS = {"no unmixing": dict(unmix=False)} | {
    f"{step} kept": dict(keep=step)
    for step in ("timing", "mains", "glitches", "drift", "evoked", "heart")
}


@cache
def panel(n_recordings):
    """Return small cases of every kind, so that a variant takes seconds."""
    rng, sizes = np.random.default_rng(0), [(10, 120), (16, 60), (24, 40)]
    drawn = [
        recordings.draw(seed, nodes=sizes[seed % 3][0], seconds=sizes[seed % 3][1])
        for seed in range(n_recordings)
    ]
    known = [
        make(rng) for name, make in networks.NETWORKS.items() if "10 min" not in name
    ]
    kinds = list(cases.RATES)
    nulls = [
        cases.null_case(name, kinds[i % 3], rng)
        for i, name in enumerate(2 * list(cases.NULLS))
    ]
    pairs = [networks.nolte(rng, 15000)[0] for _ in range(40)]
    chaos = [kg.datasets.load_lorenz96(forcing=f, n_times=250) for f in (10, 40)]
    return drawn, known, nulls, pairs, chaos, kg.datasets.load_eeglab().load_data()


def ranking(x, truth, **options):
    pairs, model = ~np.eye(len(truth), dtype=bool), kg.KernelGraph(n_lags=2, **options)
    return roc_auc_score(truth[pairs], model.fit(x).strength_[pairs])


def measure(variant, n_recordings):
    mne.set_log_level("error")
    drawn, known, nulls, pairs, chaos, raw = panel(n_recordings)
    label = variant if isinstance(variant, str) else "{1} × {2:g}".format(*variant)
    options = OPTIONS.get(variant, {})
    patches = (
        RULES.get(variant, list)() if isinstance(variant, str) else scaled(*variant)
    )
    with ExitStack() as stack:
        for change in patches:
            stack.enter_context(change)
        try:
            found = [(edges_of(d.inst, **d.options, **options), d.truth) for d in drawn]
            halves = [edges_of(raw, **{k: 119}, **options) for k in ("tmax", "tmin")]
            cells = [
                cases.score(found),
                cases.score([(edges_of(x, **options), truth) for x, truth in known]),
                f"{sum(edges_of(x, **options).any() for x in nulls):2}",
                f"{np.mean([edges_of(x, **options)[1, 0] for x in pairs]):.2f}",
                f"{np.mean([ranking(*case, **options) for case in chaos]):.3f}",
                f"{np.sum(halves) // 2:3} {dice(*halves):.2f}",
            ]
        except ValueError as error:
            cells = [f"refuses a case: {str(error)[:50]}"]
    return f"{label:28} " + " | ".join(cells)


def main(n_recordings=30, pattern=""):
    found = list(constants())
    variants = [*RULES, *OPTIONS, *((*c, factor) for c in found for factor in (0.5, 2))]
    variants = [v for v in variants if v == "as it is" or re.search(pattern, str(v))]
    print(f"{len(found)} constants\n{'':28} {COLUMNS}")
    jobs = (delayed(measure)(variant, int(n_recordings)) for variant in variants)
    for row in Parallel(-1, return_as="generator")(jobs):
        print(row, flush=True)


if __name__ == "__main__":
    # Workers cache the panel only if they can import it by its module's name.
    importlib.import_module("ablation").main(*sys.argv[1:])
