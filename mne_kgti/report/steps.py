"""What many fits did to their samples, said once."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from ..estimators.steps import describe


def cleaning_steps(fits: Sequence[dict[str, Any]]) -> dict[str, int]:
    """Count the fits that took each step. Numbers that differ become a range.

    A result that holds only sentences, as those of version 0.1 do, is quoted.
    """
    alike = defaultdict(list)
    quoted: Counter[str] = Counter()
    for index, fit in enumerate(fits):
        if "steps" not in fit:
            quoted.update(list(dict.fromkeys(fit.get("cleaning", []))))
        for step in fit.get("steps", []):
            words = tuple(value for value in step.values() if isinstance(value, str))
            alike[words].append((index, step))
    said = {}
    for uses in alike.values():
        indices, steps = zip(*uses, strict=True)
        said[describe(*steps)] = len(set(indices))
    return dict(Counter(said) + quoted)
