"""What ``mne-kgti run --seizures`` cuts from a file, and writes about it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import mne
import pandas as pd

from ..cohort.outputs import Results, to_csv
from ..recording.seizures import make_seizure_epochs
from ..report.assemble import add_items
from ..report.seizures import CONDITIONS, Rankings, rank_seizures, seizure_items
from .render import Render


def cut_seizures(
    inst: Any, prepare: Callable[[Any], Any], names: Sequence[str], duration: float
) -> mne.BaseEpochs:
    """Return preictal and ictal epochs, whose metadata name their ``seizure``."""
    if isinstance(inst, mne.io.BaseRaw):
        # Cut first, so that hours of recording need not be loaded to be re-referenced.
        return prepare(make_seizure_epochs(inst, names or None, duration=duration))
    if not set(CONDITIONS) <= set(inst.event_id):
        raise ValueError(
            "--seizures needs a continuous recording with annotated onsets, or epochs "
            f'named "preictal" and "ictal"; these are named {list(inst.event_id)}.'
        )
    epochs = prepare(inst[CONDITIONS].load_data())
    if epochs.metadata is None or "seizure" not in epochs.metadata:
        codes = pd.Series(epochs.events[:, 2])
        epochs.metadata = pd.DataFrame(
            dict(seizure=codes.groupby(codes).cumcount() + 1)
        )
    return epochs


@dataclass
class SeizureFiles:
    """The tables and the report, which share one ranking of each recording."""

    options: dict[str, Any]
    highlight: Sequence[str] | None
    _last: tuple[Any, Rankings] | None = field(default=None, init=False)

    def tables(self) -> dict[str, Render]:
        """Return the function that makes each table."""
        return {"nodes.csv": self._nodes, "node_course.csv": self._course}

    def _rankings(self, epochs: mne.BaseEpochs) -> Rankings:
        if unknown := set(self.highlight or ()) - set(epochs.ch_names):
            raise ValueError(
                f"--highlight names {', '.join(sorted(unknown))}, but the channels are "
                f"{', '.join(epochs.ch_names)}."
            )
        if self._last is None or self._last[0] is not epochs:
            self._last = epochs, rank_seizures(epochs, **self.options)
        return self._last[1]

    def _nodes(self, results: Results, epochs: mne.BaseEpochs) -> bytes:
        pooled, each, _ = self._rankings(epochs)
        table = pd.concat(
            [pooled.assign(seizure="all"), each.assign(condition="ictal")]
        )
        return to_csv(table[["seizure", *pooled.columns]])

    def _course(self, results: Results, epochs: mne.BaseEpochs) -> bytes:
        return to_csv(self._rankings(epochs).course)

    def begin(self, report: mne.Report, epochs: mne.BaseEpochs) -> None:
        """Add the section on the seizures to a report."""
        items = seizure_items(epochs, self._rankings(epochs), self.highlight)
        add_items(report, items, section="Seizures", tags=("seizures",))
