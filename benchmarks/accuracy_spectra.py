"""How well the spectrum of strength matches the exact one.

Usage: python benchmarks/accuracy_spectra.py [draws] [seed] [table ...]
"""

import numpy as np
from cases import as_raw, run_tables
from networks import autoregress, radius
from recordings import pink, standard
from scipy import signal

import mne_kgti as kg


def resonator(freq, sfreq, width):
    """Return the denominator of a filter that rings at ``freq``, ``width`` Hz wide."""
    pole = np.exp(-np.pi * width / sfreq)
    return [1, -2 * pole * np.cos(2 * np.pi * freq / sfreq), pole**2]


def spectrum(x, sfreq, freqs):
    con = kg.kernel_connectivity(as_raw(x, sfreq), measure="strength", freqs=freqs)
    return con.get_data("dense")[0, 1]


def resonant_link(rng, where, background):
    """Return channels whose link 0 to 1 is tuned, their rate, and that frequency."""
    sfreq, freq = rng.choice([128.0, 250.0, 500.0]), rng.uniform(8, 40)
    shape, lag = (4, int(120 * sfreq)), round(rng.uniform(0.008, 0.03) * sfreq)
    x = (
        pink(*shape, sfreq, rng, False)
        if background == "1/f"
        else rng.normal(size=shape)
    )
    rung = standard(signal.lfilter([1], resonator(freq, sfreq, 4), x[0]))
    if where == "source":
        x[0] = rung
    x[1, lag:] += 0.5 * rung[:-lag]
    return x, sfreq, freq


def peaks(draws, rng):
    print("The peak's distance from the resonance, in hertz: median, share within 2")
    freqs = np.arange(2, 60, 0.25)
    for where in ("source", "link"):
        for background in ("white", "1/f"):
            errors = []
            for _ in range(draws):
                x, sfreq, freq = resonant_link(rng, where, background)
                errors.append(abs(freqs[spectrum(x, sfreq, freqs).argmax()] - freq))
            print(
                f"In the {where:6} {background:6} {np.median(errors):.2f} "
                f"{np.mean(np.array(errors) <= 2):.2f}"
            )


def exact_geweke(coef, freqs):
    """Return Geweke's spectrum from 0 to 1, at ``freqs`` in cycles a sample."""
    turns = np.exp(-2j * np.pi * np.outer(freqs, 1 + np.arange(len(coef))))
    power = np.abs(np.linalg.inv(np.eye(2) - np.tensordot(turns, coef, 1))[:, 1]) ** 2
    return np.log(power.sum(axis=1) / power[:, 1])


def linear_pair(rng, feedback):
    """Draw a stable model of order 4, as (lag, target, source)."""
    mask = np.ones((2, 2)) if feedback else np.tri(2)
    while radius(coef := rng.normal(0, 0.3, (4, 2, 2)) * mask) > 0.95:
        pass
    return coef


def geweke(draws, rng):
    print("Against the exact spectrum: median and least correlation, ratio of means")
    freqs = np.arange(1.0, 64)
    for feedback in (False, True):
        rows = []
        for _ in range(draws):
            coef = linear_pair(rng, feedback)
            found = spectrum(autoregress(coef, 15360, rng), 128.0, freqs)
            exact = exact_geweke(coef, freqs / 128)
            rows.append([np.corrcoef(found, exact)[0, 1], found.mean() / exact.mean()])
        r, ratio = np.transpose(rows)
        print(f"{feedback=}: {np.median(r):.3f} {r.min():.3f} {np.median(ratio):.2f}")


if __name__ == "__main__":
    run_tables([peaks, geweke], draws=50)
