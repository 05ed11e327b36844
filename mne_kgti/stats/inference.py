"""The tests that every comparison shares: edges, components, nodes and density."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from mne.utils import warn

from ..core.resources import require_memory
from .comparison import Comparison
from .components import find_components, forming_threshold
from .design import Contrast, Design
from .floor import SENTENCE, shares_above_floor
from .imbalance import (
    UNEVEN_NOISE,
    VERY_UNEVEN_NOISE,
    allow_for_amount,
    allow_for_timing,
    by_noise,
    noise_ratios,
)
from .permutation import Effect, Tested, describe, permute
from .sample import Sample, mean_present
from .table import (
    common_threshold,
    densities,
    density_variants,
    effect_columns,
    make_index,
    make_table,
    noise_unit,
)

# The asymmetry only confirms what strength suggests. Where noise or mixing fakes many
# strengths, all of those are candidates, and the correction grows with them.
_SCREEN = 1.9
_DIFFUSE = (
    "Since the unexplained variance differed by a factor of {:.2g}, no p-value of a "
    "node was allowed below that of the clearest edge or component. A difference in "
    "density had to hold with the graphs multiplied, and also divided, by their "
    "unexplained variance."
)
_DEFLATED = (
    "Against very uneven noise, the asymmetry's statistic was scaled so that the "
    "median pair was at chance. The asymmetry also had to differ when multiplied by "
    "the square of each graph's unexplained variance, since noise weakens every link."
)


def _columns(values: np.ndarray) -> np.ndarray:
    return values.reshape(len(values), -1)


def _compress(arrays: Sequence[np.ndarray], noise: float) -> list[np.ndarray]:
    """Go to a scale that is linear within the noise, and logarithmic above it.

    One link varies severalfold between people, which would swamp a test of raw values.
    """
    sizes = np.concatenate([np.abs(array).ravel() for array in arrays])
    sizes = sizes[sizes > 0]
    scale = 2 * np.median(sizes, overwrite_input=True) if len(sizes) else 1.0
    return [np.arcsinh(array / max(scale, 15 * noise)) for array in arrays]


def _node_means(values: np.ndarray) -> np.ndarray:
    """Return (unit, node, in or out, ...), whichever partners each unit lacks."""
    usual = mean_present(values, 0)
    return np.stack(
        [
            mean_present(values - usual, axis) + mean_present(usual, axis - 1)
            for axis in (1, 2)
        ],
        axis=2,
    )


def _check_resolution(design: Design, versions: np.ndarray) -> None:
    mirrored = design.kind == "groups" and np.all(versions[-1] == 1 - versions[0])
    if (least := (1 + mirrored) / len(versions)) > 0.05:
        warn(
            f"No p-value can be below {least:.2g} with {len(design.effect)} units and "
            f"{len(versions)} permutations. Reaching 0.05 takes four units in each "
            "group or six pairs, and at least 20 permutations.",
            module="mne_kgti",
        )


def run_tests(
    cells: Mapping[str, Sample],
    contrast: Contrast,
    design: Design,
    *,
    threshold: float | None,
    n_permutations: int,
    rng: Any,
    against_chance: bool = False,
) -> Comparison:
    """Test the contrast of the cells. Against chance, only an excess counts."""
    first = next(iter(cells.values()))
    names, axes, keys = first.names, first.axes, list(first.values)
    shape = first.values[keys[0]].shape[1:]
    threshold = common_threshold(cells, threshold)
    model, ratios = design, np.ones(1)
    if not against_chance:
        ratios = noise_ratios(cells, contrast, design)
        model = allow_for_timing(cells, contrast, design)
        if keys == ["strength"]:
            model = allow_for_amount(cells, contrast, model)
    guarded = len(keys) > 1
    deflate = guarded & (ratios > VERY_UNEVEN_NOISE)
    safeguards = [_DEFLATED] if deflate.any() else []
    versions = model.rearrange(n_permutations, np.random.default_rng(rng))
    _check_resolution(model, versions.effects)
    require_memory(
        len(versions.effects) * (120 * len(design.effect) + 100 * math.prod(shape[1:])),
        f"A test with {n_permutations} permutations",
        "Lower n_permutations.",
    )

    def contrast_of(arrays: Sequence[np.ndarray]) -> np.ndarray:
        pairs = zip(cells.values(), arrays, strict=True)
        return contrast([cell.units(array) for cell, array in pairs])

    own = [[cell.values[key] for cell in cells.values()] for key in keys]
    if deflate.any():
        # Noise weakens a link at its source, and again at its target.
        own.insert(1, [cell.values[keys[1]] for cell in by_noise(cells, 2).values()])
    plain = contrast_of(own[0])
    if against_chance and keys[0] == "strength":
        # A strength is never negative, which lifts its mean by chance to under half its
        # noise: the positive part of a normal variable has a mean of 0.4 SD.
        own[0] = [(own[0][0].T - first.noise / 2).T]
    compressed = [contrast_of(_compress(arrays, noise_unit(cells))) for arrays in own]

    def test(
        summary: Callable[[np.ndarray], np.ndarray], forming: float = np.inf
    ) -> tuple[Effect, Tested]:
        effect = describe(_columns(summary(plain)), design)
        scaled = [_columns(summary(values)) for values in compressed]
        tested = permute(
            scaled, model, versions, forming, _SCREEN * (len(keys) > 1), deflate
        )
        agree = tested.statistic * effect.estimate > 0
        if against_chance:
            agree &= tested.statistic > 0
        return effect, tested.shrunk(agree)

    forming = forming_threshold(len(names))
    effect, edges = test(np.asarray, forming)
    if np.isnan(effect.estimate).all():
        raise ValueError(
            "No pair of channels is good in enough of the results to be tested. "
            "Results are matched by channel name: check that the names agree."
        )
    if keys[0] == "strength" and any(
        np.any(c.floor > 0) or c.mixing.any() for c in cells.values()
    ):
        clear = edges.pvalue <= 0.05
        kept = shares_above_floor(cells, contrast, design, effect.estimate, clear)
        edges = edges.shrunk(np.array([kept] + [np.ones_like(kept)] * (len(own) - 1)))
        safeguards.append(SENTENCE)
    node_effect, nodes = test(_node_means)
    components = find_components(edges, forming, names, shape)
    # Uneven noise shifts every pair a little, which sums over pairs would pick up.
    floor, variants = 0.0, density_variants(cells, contrast, design, threshold)
    if guarded and ratios.max() > UNEVEN_NOISE:
        floor = min([edges.pvalue.min(), *(c.pvalue for c in components)])
        for power in (-1, 1):
            scaled = by_noise(cells, power, pooled=design.kind != "score")
            variants += density_variants(scaled, contrast, design, threshold)
        safeguards.append(_DIFFUSE.format(ratios.max()))
    shares = densities(cells, threshold)
    density = _columns(contrast(list(shares.values())))

    def square(columns: np.ndarray) -> np.ndarray:
        matrix = columns.reshape(shape).copy()
        matrix[np.diag_indices(len(names))] = 0.0
        return matrix

    return Comparison(
        names=names,
        edge_pvalue=edges.pvalue.reshape(shape),
        difference=square(effect.estimate),
        interval=np.stack([square(effect.low), square(effect.high)]),
        effect_size=square(effect.size),
        statistic=square(edges.statistic),
        components=components,
        nodes=pd.DataFrame(
            effect_columns(node_effect) | dict(pvalue=np.maximum(nodes.pvalue, floor)),
            index=make_index({"node": names, "direction": ["in", "out"], **axes}),
        ),
        table=make_table(
            shares,
            describe(density, design),
            permute(variants, model, versions).pvalue
            * (np.nan if against_chance else 1),
            threshold,
            len(names),
            axes,
        ),
        quantity=keys[0] if len(keys) == 1 else "both",
        n_units={label: len(cell) for label, cell in cells.items()},
        n_permutations=len(versions.effects),
        against_chance=against_chance,
        adjusted_for=model.adjusted,
        safeguards=tuple(safeguards),
        **axes,
    )
