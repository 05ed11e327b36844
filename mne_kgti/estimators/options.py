"""The options of ``KernelGraph``, checked once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from ..core.features import Kernel
from ..core.kernels import check_kernel
from ..core.resources import count_threads
from .steps import check_keep

MAX_KERNELS = 4
MAX_LAGS = 128
MAX_FREQS = 2000


@dataclass(frozen=True, eq=False)
class Options:
    """The options of a fit, as ``KernelGraph`` documents them, in their working form.

    Attributes
    ----------
    bands : ndarray, shape (n_bands, 2) | None
        The limits of each band, in hertz. For ``freqs`` both are the frequency.
    axis : list of float | None
        The frequencies that label the last axis of the result, if it has one.
    settings : dict
        The options as they were given, which the result records.
    """

    kernels: list[Kernel]
    n_lags: int | None
    max_delay: float | None
    alpha: float
    leakage: bool
    unmix: bool
    bands: np.ndarray | None
    freqs: list[float] | None
    axis: list[float] | None
    confounds: Any
    groups: Mapping[str, Sequence[str]] | None
    keep: tuple[str, ...]
    n_threads: int
    settings: dict[str, Any]


def within(value: Any, low: float, high: float, kind: Any = Real) -> bool:
    """Return whether a value is a number strictly between two others."""
    return isinstance(value, kind) and value is not True and low < float(value) < high


def require(holds: bool, name: str, value: Any, wanted: str) -> None:
    """Refuse an option that is not what is ``wanted``."""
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


def checked_kernel(name: Any, width: Any, bound: Any, in_sd: bool = True) -> Kernel:
    """Return one kernel, whose width is in SD or in the units of the data."""
    check_kernel(name)
    limits = (0.01, 100) if in_sd else (0, np.inf)
    wanted = "above 0.01 and below 100 SD" if in_sd else "a positive number"
    require(within(width, *limits), "bandwidth", width, wanted)
    require(within(bound, 0, 1), "coherence", bound, "between 0 and 1")
    return Kernel(name, width, bound)


def check_flag(name: str, value: Any) -> None:
    """Refuse an option that is neither True nor False."""
    require(isinstance(value, bool | np.bool_), name, value, "True or False")


def check_kernels(kernel: Any, bandwidth: Any, coherence: Any) -> list[Kernel]:
    """Return the kernels that the three options stand for."""
    kernels = _side_by_side(kernel=kernel, bandwidth=bandwidth, coherence=coherence)
    if len(kernels) > MAX_KERNELS:
        raise ValueError(f"At most {MAX_KERNELS} kernels can be used at once.")
    return [checked_kernel(*values) for values in kernels]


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
        require(within(low, -1e-12, np.inf), "fmin", low, "a frequency in hertz")
        wanted = f"above fmin and at most the Nyquist frequency, {sfreq / 2:g} Hz"
        require(within(high, low, sfreq / 2 + 1e-9), "fmax", high, wanted)
    return np.array(bands, float)


def check_freqs(freqs: Any, sfreq: float | None) -> list[float]:
    """Return the frequencies of a spectrum, in hertz."""
    if sfreq is None:
        raise ValueError("A sampling rate is needed for freqs: pass sfreq=.")
    values = np.atleast_1d(np.asarray(freqs, object)).tolist()
    wanted = f"in hertz, from 0 to the Nyquist frequency of {sfreq / 2:g}"
    for value in values:
        require(within(value, -1e-12, sfreq / 2 + 1e-9), "freqs", value, wanted)
    wanted = f"from 1 to {MAX_FREQS} distinct frequencies"
    require(0 < len(set(values)) == len(values) <= MAX_FREQS, "freqs", freqs, wanted)
    return [float(value) for value in values]


def check_options(options: Mapping[str, Any], sfreq: float | None) -> Options:
    """Return the options for data at ``sfreq``, refusing any that make no sense."""
    n_lags, delay, unmix, groups = (
        options[k] for k in ("n_lags", "max_delay", "unmix", "groups")
    )
    if n_lags is not None and delay is not None:
        raise ValueError("Give the reach as n_lags or as max_delay, not both.")
    require(
        n_lags is None or within(n_lags, 0, MAX_LAGS + 1, Integral),
        "n_lags",
        n_lags,
        f"a whole number from 1 to the limit of {MAX_LAGS} (max_delay reaches further)",
    )
    require(
        delay is None or within(delay, 0, np.inf),
        "max_delay",
        delay,
        "a positive number of seconds",
    )
    require(
        within(options["alpha"], 0, 1), "alpha", options["alpha"], "between 0 and 1"
    )
    check_flag("leakage", options["leakage"])
    require(
        isinstance(unmix, bool | np.bool_) or unmix == "auto",
        "unmix",
        unmix,
        'True, False or "auto"',
    )
    listed = isinstance(groups, Mapping) and all(
        np.ndim(g) == 1 for g in groups.values()
    )
    require(
        groups is None or listed, "groups", groups, "a dict of lists of channel names"
    )
    bands, freqs, axis = (
        check_bands(options["fmin"], options["fmax"], sfreq),
        None,
        None,
    )
    if options["freqs"] is not None:
        if bands is not None:
            raise ValueError("Give freqs for a spectrum, or fmin and fmax for bands.")
        freqs = axis = check_freqs(options["freqs"], sfreq)
        bands = np.column_stack([freqs, freqs])
    elif bands is not None and (np.ndim(options["fmin"]) or np.ndim(options["fmax"])):
        axis = bands.mean(axis=1).tolist()
    return Options(
        kernels=check_kernels(
            *(options[k] for k in ("kernel", "bandwidth", "coherence"))
        ),
        n_lags=n_lags and int(n_lags),
        max_delay=delay,
        alpha=float(options["alpha"]),
        leakage=bool(options["leakage"]),
        unmix=bool(unmix),
        bands=bands,
        freqs=freqs,
        axis=axis,
        confounds=options["confounds"],
        groups=groups,
        keep=check_keep(options["keep"]),
        n_threads=count_threads(options["n_jobs"]),
        settings={key: value for key, value in options.items() if key != "n_jobs"},
    )
