"""The options of ``KernelGraph``, checked once."""

from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np

from ..core.features import Kernel
from ..core.kernels import check_kernel

MAX_KERNELS = 4
MAX_LAGS = 128


def _within(value: Any, low: float, high: float, kind: Any = Real) -> bool:
    return isinstance(value, kind) and value is not True and low < float(value) < high


def _require(holds: bool, name: str, value: Any, wanted: str) -> None:
    if not holds:
        raise ValueError(f"{name} must be {wanted}, got {value!r}.")


def _side_by_side(**options: Any) -> list[tuple[Any, ...]]:
    """Pair up options that are each one value or a list."""
    lists = [list(v) if np.ndim(v) == 1 else [v] for v in options.values()]
    size = max(map(len, lists))
    if any(len(values) not in (1, size) or not values for values in lists):
        raise ValueError(
            f"{' and '.join(options)} must each be one value or lists of one length."
        )
    return list(zip(*(values * (size // len(values)) for values in lists), strict=True))


def check_kernels(kernel: Any, bandwidth: Any, coherence: Any) -> list[Kernel]:
    """Return the kernels that the three options stand for."""
    kernels = _side_by_side(kernel=kernel, bandwidth=bandwidth, coherence=coherence)
    if len(kernels) > MAX_KERNELS:
        raise ValueError(f"At most {MAX_KERNELS} kernels can be used at once.")
    for name, width, bound in kernels:
        check_kernel(name)
        _require(
            _within(width, 0.01, 100), "bandwidth", width, "between 0.01 and 100 SD"
        )
        _require(_within(bound, 0, 1), "coherence", bound, "between 0 and 1")
    return [Kernel(*values) for values in kernels]


def check_bands(fmin: Any, fmax: Any, sfreq: float | None) -> np.ndarray | None:
    """Return the bands as (n_bands, 2) in hertz, or None for a broadband fit."""
    if fmin is None and fmax is None:
        return None
    if sfreq is None:
        raise ValueError("A sampling rate is needed for fmin and fmax: pass sfreq=.")
    bands = _side_by_side(
        fmin=0.0 if fmin is None else fmin, fmax=sfreq / 2 if fmax is None else fmax
    )
    for low, high in bands:
        _require(_within(low, -1e-12, np.inf), "fmin", low, "a frequency in hertz")
        wanted = f"above fmin and at most the Nyquist frequency, {sfreq / 2:g} Hz"
        _require(_within(high, low, sfreq / 2 + 1e-9), "fmax", high, wanted)
    return np.array(bands, float)


def check_options(options: Mapping[str, Any]) -> None:
    """Refuse the remaining options where they make no sense."""
    n_lags, delay, unmix, groups = (
        options[k] for k in ("n_lags", "max_delay", "unmix", "groups")
    )
    if n_lags is not None and delay is not None:
        raise ValueError("Give the reach as n_lags or as max_delay, not both.")
    _require(
        n_lags is None or _within(n_lags, 0, MAX_LAGS + 1, Integral),
        "n_lags",
        n_lags,
        f"a whole number from 1 to the limit of {MAX_LAGS} (max_delay reaches further)",
    )
    _require(
        delay is None or _within(delay, 0, np.inf),
        "max_delay",
        delay,
        "a positive number of seconds",
    )
    _require(
        _within(options["alpha"], 0, 1), "alpha", options["alpha"], "between 0 and 1"
    )
    _require(
        isinstance(options["leakage"], bool | np.bool_),
        "leakage",
        options["leakage"],
        "True or False",
    )
    _require(
        isinstance(unmix, bool | np.bool_) or unmix == "auto",
        "unmix",
        unmix,
        'True, False or "auto"',
    )
    listed = isinstance(groups, Mapping) and all(
        np.ndim(g) == 1 for g in groups.values()
    )
    _require(
        groups is None or listed, "groups", groups, "a dict of lists of channel names"
    )
