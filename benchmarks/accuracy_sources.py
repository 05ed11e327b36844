"""Links on a simulated cortex: located first, or from label time courses.

Usage: python benchmarks/accuracy_sources.py [draws] [seed] [table ...]
"""

import json
import warnings

import mne
import numpy as np
import regions
from cases import run_tables
from scipy.spatial.distance import cdist

import mne_kgti as kg
from mne_kgti.simulation import SHAPES, cortex_model


def matches(edges, near, truth):
    """Count the links found, and the edges that are true; ``near`` is (node, patch)."""
    edges, near = 1 * (edges > 0), 1 * near
    return np.sum(truth & (near.T @ edges @ near > 0)), np.sum(
        edges * (near @ truth @ near.T > 0)
    )


def locate(title, draws, rng, **options):
    counts, errors = np.zeros(4), []
    for _ in range(draws):
        raw, truth, cortex = cortex_model(regions.network(rng), **options, rng=rng)
        con = kg.kernel_connectivity_sources(raw, cortex.forward)
        edges = con.get_data("dense") > 0
        points = np.reshape(json.loads(con.attrs["positions"]), (-1, 3))
        distance = cdist(points, cortex.positions)
        counts += *matches(edges, distance <= 0.025, truth), truth.sum(), edges.sum()
        ends = edges.any(axis=0) | edges.any(axis=1)
        stated = np.compress(ends, json.loads(con.attrs["uncertainty"]))
        errors += zip(distance.min(axis=1)[ends], stated, strict=True)
    found, true, n_links, n_edges = counts
    error, stated = 1000 * np.transpose(errors)
    print(
        f"{title:28} recall {found / n_links:.2f}, false {1 - true / n_edges:.2f} of "
        f"{n_edges:.0f} edges; error {np.median(error):.0f} mm, within twice the "
        f"uncertainty for {np.mean(error < 2 * stated):.2f}"
    )


def located(sensors, draws, rng):
    locate(f"{sensors}, linear", draws, rng, sensors=sensors)
    counts = []
    for _ in range(draws):
        raw, _, cortex = cortex_model(0, sensors=sensors, rng=rng)
        con = kg.kernel_connectivity_sources(raw, cortex.forward)
        counts.append(np.count_nonzero(con.get_data()))
    print(f"{sensors}, no links: {np.count_nonzero(counts)} of {draws} have an edge")


def harder(sensors, draws, rng):
    cases = {"nonlinear": dict(shape=SHAPES[1:]), "a share of 0.1": dict(share=0.1)}
    if sensors == "eeg":
        cases["skull three times as conductive"] = dict(skull=3.0)
    for name, options in cases.items():
        locate(f"{sensors}, {name}", draws, rng, sensors=sensors, **options)


def fit_labels(x, sfreq):
    """Return flow, the edges, and whether the fit warned of the rank."""
    catching = warnings.catch_warnings(record=True, action="always")
    with catching as caught, mne.use_log_level("warning"):
        cons = kg.kernel_connectivity(x, sfreq=sfreq, measure=["flow", "adjacency"])
    warned = any("kernel_connectivity_sources" in str(w.message) for w in caught)
    return *(con.get_data("dense") for con in cons), warned


def labels(sensors, draws, rng):
    rows = {"LCMV": [], "eLORETA": []}
    for _ in range(draws):
        raw, truth, cortex = cortex_model(
            regions.network(rng), sensors=sensors, rng=rng
        )
        links = regions.region_links(truth, cortex)
        near = regions.label_distances(cortex) <= 0.015
        for method, found in rows.items():
            x = regions.label_courses(raw, cortex, method)
            flow, edges, warned = fit_labels(x, raw.info["sfreq"])
            ranks = [
                regions.percentile(m, links)
                for m in (flow, regions.reversed_granger(x))
            ]
            shares = np.divide(
                [edges.sum(), matches(edges, near, truth)[0]], truth.sum()
            )
            found.append([*ranks, *shares, warned])
    for method, found in rows.items():
        text = (
            "percentile of flow {:.3f}, of reversed Granger {:.3f}; {:.1f} edges a "
            "link; recall {:.2f}; warned in {:.0%}"
        )
        print(f"{sensors}, {method}:", text.format(*np.mean(found, axis=0)))


def pellegrini(draws, rng):
    raw, _, cortex = cortex_model(0, duration=5, rng=rng)
    rows = []
    for _ in range(draws):
        sensors, links = regions.pellegrini(raw.info, cortex, rng)
        x = regions.label_courses(sensors, cortex, "LCMV")
        peers = [regions.reversed_granger(x, band=b) for b in (None, (0.08, 0.12))]
        rows.append(
            [regions.percentile(m, links) for m in (fit_labels(x, 100.0)[0], *peers)]
        )
    text = "flow {:.3f}, reversed Granger {:.3f}, and that in the alpha band {:.3f}"
    print("Pellegrini design, percentile of", text.format(*np.mean(rows, axis=0)))


def groups(sensors, draws, rng):
    """Twelve subjects have a link between two regions, and twelve others do not.

    Everyone has a link of their own besides. The cohorts share their controls.
    """
    cortex = cortex_model(0, sensors=sensors, duration=5, rng=rng)[2]
    names = [label.name for label in cortex.labels]

    def subject(pair):
        links = np.zeros((4, 4), bool)
        links[0, 1], links[2, 3] = bool(pair), True
        options = dict(sensors=sensors, regions=pair, share=0.16, duration=60)
        raw = cortex_model(links, **options, rng=rng)[0]
        return kg.kernel_connectivity_sources(raw, cortex.forward, cortex.labels)

    controls, counts = [subject([]) for _ in range(12)], np.zeros(2, int)
    for _ in range(draws):
        while True:  # regions far enough apart for any spot in each
            s, t = rng.choice(len(names), 2, replace=False)
            if cdist(cortex.labels[s].pos, cortex.labels[t].pos).min() > 0.04:
                break
        patients = [subject([names[s], names[t]]) for _ in range(12)]
        found = kg.stats.compare_groups(patients, controls, rng=rng).edge_pvalue <= 0.05
        counts += found[s, t], found.sum() - found[s, t]
        print(f"  {names[s]} → {names[t]}: {found[s, t]}, {found.sum()} in all")
    print(
        f"{sensors}: found in {counts[0]} of {draws} cohorts; {counts[1]} other pairs"
    )


def for_each_sensor(table):
    for sensors in ("eeg", "meg"):

        def run(draws, rng, sensors=sensors):
            table(sensors, draws, rng)

        run.__name__ = f"{table.__name__}_{sensors}"
        yield run


if __name__ == "__main__":
    tables = [t for f in (located, harder, labels, groups) for t in for_each_sensor(f)]
    run_tables([*tables, pellegrini], draws=20)
