"""Time the "ecog" preset through ``fit``, beside Algorithm 1 in vectorised NumPy.

MNE_KGTI_DATA=... python benchmarks/speed_paper.py
"""

import time

import numpy as np
from cases import best_time, data_dir
from scipy import io
from scipy.linalg.blas import dger
from threadpoolctl import threadpool_limits

import mne_kgti as kg


def with_numpy(y, bandwidth, coherence, step_size, sparsity, blas=False):
    """Loop over the samples only: all sources, atoms and targets go at once.

    With ``blas``, the update is one in-place call to SciPy's BLAS, with no temporary.
    """
    n = len(y)
    atoms, owner = y[:, 0].copy(), np.arange(n)
    alpha, sizes = np.zeros((n, n)), np.ones(n, int)
    starts = np.arange(n)
    for sample in y.T:
        k = np.exp(-0.5 * ((sample[owner] - atoms) / bandwidth) ** 2)
        new = np.flatnonzero(np.maximum.reduceat(k, starts) <= coherence)
        if len(new):
            at = (starts + sizes)[new]
            atoms, owner = np.insert(atoms, at, sample[new]), np.insert(owner, at, new)
            k, alpha = np.insert(k, at, 1.0), np.insert(alpha, at, 0.0, axis=1)
            alpha = np.ascontiguousarray(alpha)
            sizes[new] += 1
            starts = np.cumsum(sizes) - sizes
        gain = step_size * (sample - alpha @ k)
        norms = np.sqrt(np.add.reduceat(alpha * alpha, starts, axis=1))
        shrink = 1 - step_size * sparsity / np.where(norms > 0, norms, np.inf)
        alpha *= np.repeat(shrink, sizes, axis=1)
        if blas:
            dger(1.0, k, gain, a=alpha.T, overwrite_a=True)
        else:
            alpha += np.outer(gain, k)
        alpha[owner, np.arange(len(owner))] = 0
    return np.sqrt(np.add.reduceat(alpha * alpha, starts, axis=1)).T


def main():
    model = kg.OnlineKernelGraph.from_paper("ecog")
    settings = model.bandwidth, model.coherence, model.step_size, model.sparsity
    square = np.ones((2000, 2000))
    peak = 2 * 2000**3 / best_time(np.matmul, square, square, repeats=3) / 1e9
    print(f"Matrix product: {peak:.0f} GFLOP/s")
    print("clip      atoms  fit (ms)  GFLOP/s  NumPy (ms)  ratio  with dger  error")
    for clip in ("sz3_pre", "sz3_ict", "sz7_pre", "sz7_ict"):
        file = data_dir() / "kramer2008" / f"{clip}_clean.mat"
        y = np.ascontiguousarray(io.loadmat(file)[io.whosmat(file)[0][0]].T, float)
        truth = with_numpy(y, *settings)
        error = np.abs(model.fit(y).strength_ - truth).max() / truth.max()
        plain = tuned = ours = np.inf
        # In turns, so that all see the same load; NumPy gets its best thread count.
        for threads in (1, None) * 2:
            with threadpool_limits(threads):
                plain = min(plain, best_time(with_numpy, y, *settings, repeats=1))
                tuned = min(tuned, best_time(with_numpy, y, *settings, True, repeats=1))
            time.sleep(0.5)  # BLAS threads spin for a while after their last call
            ours = min(ours, best_time(model.fit, y, repeats=25))
        counted = kg.OnlineKernelGraph.from_paper("ecog", history=100).fit(y)
        flops = 7 * y.size * counted.dictionary_history_.sum(axis=1).mean()
        print(
            f"{clip}  {model.dictionary_sizes_.sum():6d}  {1e3 * ours:8.1f}  "
            f"{flops / ours / 1e9:7.0f}  {1e3 * plain:10.0f}  {plain / ours:4.0f}x  "
            f"{tuned / ours:8.0f}x  {error:.0e}"
        )


if __name__ == "__main__":
    main()
