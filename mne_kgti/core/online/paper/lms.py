"""The two inner loops of Algorithm 1: kernel values (15) and the update (13)."""

import numba
import numpy as np

from ...jit import compiled
from ...vectors import LANES, exp2, fma, if_less, load, spread, sqrt, store

# Kernel values stop at 2 ** FLOOR: subnormal products are slow on many processors.
FLOOR = -300.0
# A target has diverged once its errors hold this many times its own energy.
RUNAWAY = 100.0


@compiled
def kernel_rows(
    out: np.ndarray,
    data: np.ndarray,
    times: np.ndarray,
    atoms: np.ndarray,
    births: np.ndarray,
    table: np.ndarray,
    rates: np.ndarray,
) -> None:
    """Fill each row of ``out`` with the kernel values at one of ``times``.

    ``atoms`` is (lags, columns), and a column is zero before its time in ``births``.
    A row of ``table`` describes one dictionary: its channel, lag count, whether it is
    Gaussian, and its first and last column. Up to ``LANES`` columns past the last are
    written too. ``rates`` turns a distance, squared if Gaussian, into a power of two.
    """
    zero, floor = spread(0.0), spread(FLOOR)
    for row in range(len(times)):
        time = times[row]
        now = spread(float(time))
        for d in range(len(table)):
            channel, rate = table[d, 0], spread(rates[d])
            for j in range(table[d, 3], table[d, 4], LANES):
                squared = zero
                for lag in range(table[d, 1]):
                    value = spread(data[channel, numba.uintp(time - lag)])
                    gap = value - load(atoms, lag * len(births) + j)
                    squared = fma(gap, gap, squared)
                power = rate * (squared if table[d, 2] else sqrt(squared))
                value = exp2(if_less(floor, power, power, floor))
                value = if_less(now, load(births, j), zero, value)
                store(out, row * out.shape[1] + j, value)


@compiled
def sweep(
    alpha: np.ndarray,
    kernels: np.ndarray,
    targets: np.ndarray,
    blocks: np.ndarray,
    allowed: np.ndarray,
    settings: np.ndarray,
    energy: np.ndarray,
) -> None:
    """Run (13) in place for ``LANES`` targets, over the rows of ``kernels``.

    The last axis of every array but ``kernels`` and ``blocks`` runs over the targets.
    ``blocks`` holds each source's first and last column, an even number apart, and
    ``allowed`` is 0 where a source may not predict a target. The rows of ``settings``
    are μ, μη and the share of α that a sample keeps. Those of ``energy`` are the
    running excess of the errors over the targets, and its highest value.

    One pass over α applies an update and gathers the next prediction and norms.
    """
    one, two = numba.uintp(1), numba.uintp(2)
    step, pull, keep = (
        load(settings, 0),
        load(settings, LANES),
        load(settings, 2 * LANES),
    )
    excess, worst = load(energy, 0), load(energy, LANES)
    # The zero attractor alone makes errors of this size, whatever the target.
    slack = pull * pull * spread(float(len(blocks)) ** 2)
    shrink = np.ones(len(blocks) * LANES)
    gain = spread(0.0)
    for time in range(len(kernels) + 1):
        last, coming = kernels[max(time - 1, 0)], kernels[min(time, len(kernels) - 1)]
        prediction = spread(0.0)
        for source in range(len(blocks)):
            scale = load(shrink, source * LANES)
            push = gain * load(allowed, source * LANES)
            # Two sums of each kind hide the latency; 1e-300 keeps a zero block zero.
            even = odd = spread(0.0)
            norm_even = norm_odd = spread(1e-300)
            j, stop = blocks[source, 0], blocks[source, 1]
            while j < stop:
                a = fma(push, spread(last[j]), load(alpha, j * LANES) * scale)
                b = fma(
                    push, spread(last[j + one]), load(alpha, j * LANES + LANES) * scale
                )
                store(alpha, j * LANES, a)
                store(alpha, j * LANES + LANES, b)
                even = fma(a, spread(coming[j]), even)
                odd = fma(b, spread(coming[j + one]), odd)
                norm_even, norm_odd = fma(a, a, norm_even), fma(b, b, norm_odd)
                j += two
            prediction = prediction + (even + odd)
            store(shrink, source * LANES, keep - pull / sqrt(norm_even + norm_odd))
        if time < len(kernels):
            target = load(targets, time * LANES)
            error = target - prediction
            gain = step * error
            excess = fma(error, error, excess)
            excess = excess - spread(RUNAWAY) * fma(target, target, slack)
            worst = if_less(excess, worst, worst, excess)
    store(energy, 0, excess)
    store(energy, LANES, worst)
