"""Say which channels, samples and signals a fit went without."""

from collections.abc import Iterator, Mapping
from typing import Any

from ..estimators.containers import stored
from ..estimators.steps import describe

# Every fit takes these steps, or the user asked for them.
_ROUTINE = (
    "drift",
    "baseline",
    "offsets",
    "reference",
    "resampling",
    "unmixing",
    "confounds",
    "kept",
)


def dropped(result: Any) -> Iterator[str]:
    """Yield a sentence for each step that took something out of a recording."""
    while isinstance(result, Mapping | list):  # its parts were cleaned together
        result = next(iter(result.values() if isinstance(result, Mapping) else result))
    for step in stored(result, "diagnostics").get("steps", ()):
        if step["step"] not in _ROUTINE:
            yield describe(step)
