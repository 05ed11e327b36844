"""How often KernelGraph reports any edge where there is none.

Usage: python benchmarks/accuracy_nulls.py [draws] [channel type] [seed]
"""

import sys

import mne
import numpy as np
from cases import NULLS, RATES, null_case

import mne_kgti as kg


def main(draws=100, ch_type="seeg", seed=0):
    mne.set_log_level("error")
    print(f"Draws of {draws} with any edge (and edges in all), typed as {ch_type}")
    print(f"{'':20}", *(f"{kind:>10}" for kind in RATES))
    for row, name in enumerate(NULLS):
        cells = []
        for column, kind in enumerate(RATES):
            rng = np.random.default_rng([int(seed), row, column])
            edges = [
                kg.KernelGraph()
                .fit(null_case(name, kind, rng, ch_type))
                .adjacency_.sum()
                for _ in range(int(draws))
            ]
            cells.append(f"{np.count_nonzero(edges)} ({sum(edges)})")
        print(f"{name:20}", *(f"{cell:>10}" for cell in cells), flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
