"""What many fits cleaned and guarded against, said once."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

_NUMBER = r"(?<![\w.])(\d+(?:\.\d+)?)(?!\w)"


def cleaning_steps(fits: Sequence[dict[str, Any]]) -> dict[str, int]:
    """Count the fits that took each step. Numbers that differ become a range."""
    alike = defaultdict(list)
    for index, fit in enumerate(fits):
        for line in fit.get("cleaning", []):
            parts = re.split(_NUMBER, line)
            alike[tuple(parts[::2])].append((index, parts[1::2]))
    steps = {}
    for words, uses in alike.items():
        indices, numbers = zip(*uses, strict=True)
        spans = [
            "–".join(dict.fromkeys([min(seen, key=float), max(seen, key=float)]))
            for seen in zip(*numbers, strict=True)
        ]
        line = "".join(a + b for a, b in zip(words, [*spans, ""], strict=True))
        steps[line] = len(set(indices))
    return steps
