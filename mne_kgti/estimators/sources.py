"""``KernelGraph`` between the places in the brain that interact."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, Self

import mne
from sklearn.base import clone

from ..core.sources.scan import RESOLUTION
from ..recording.head import check_forward, digest, positions_of, regions_of
from ..recording.recording import Recording
from .base import PartFitter
from .batch import KernelGraph
from .containers import Graph
from .options import check_options
from .source_pipeline import Head, SourcePipeline


class SourceGraph(KernelGraph):
    """What the functions fit when they are given ``forward``.

    See :func:`~mne_kgti.kernel_connectivity_sources` for the parameters.
    """

    def __init__(
        self,
        *,
        forward: mne.Forward,
        labels: Any = None,
        noise_cov: mne.Covariance | None = None,
        **options: Any,
    ) -> None:
        super().__init__(**options)
        self.forward, self.labels, self.noise_cov = forward, labels, noise_cov

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the options, those of ``KernelGraph`` among them."""
        names = [*KernelGraph().get_params(), *Head._fields]
        return {name: getattr(self, name) for name in names}

    def __sklearn_clone__(self) -> Self:
        return type(self)(**self.get_params())  # a forward model is too large to copy

    def for_file(self, file: Path) -> Self:
        """Return the estimator for a file, where a part of the head is a function."""
        options = self.get_params()
        own = {k: options[k](file) for k in Head._fields if callable(options[k])}
        return type(self)(**options | own)

    def digests(self) -> dict[str, str]:
        """Return a checksum of each part of the head, to tell when one has changed."""
        check_forward(self.forward)
        forward = self.forward
        parts = dict(
            forward=[forward.ch_names, forward["sol"]["data"], positions_of(forward)],
            labels=self.labels and regions_of(forward, self.labels, RESOLUTION / 2),
            noise_cov=self.noise_cov and [self.noise_cov.ch_names, self.noise_cov.data],
        )
        return {name: digest(part or []) for name, part in parts.items()}

    def _pipeline(self, whole: Recording, parts: Sequence[Recording]) -> SourcePipeline:
        check_forward(self.forward)
        if whole.info is None:
            raise TypeError(
                "A forward model needs Raw or Epochs, to match its channels by name. "
                "Wrap an array in mne.io.RawArray or mne.EpochsArray."
            )
        if self.groups:
            raise ValueError("groups joins sensors. To join sources, pass labels.")
        options = self.get_params()
        head = Head(*(options.pop(name) for name in Head._fields))
        return SourcePipeline(whole, check_options(options, whole.sfreq), head, parts)

    def _fit(self, recording: Recording) -> None:
        self._result = self._pipeline(recording, []).graph()
        self.names_ = list(self._result.names)

    def _part_fitter(self, whole: Recording, parts: Sequence[Recording]) -> PartFitter:
        at_once = self._at_once(whole, parts)
        model = clone(self).set_params(n_jobs=1) if at_once > 1 else self
        return PartFitter(model._pipeline(whole, []).graph, at_once)

    def _fit_parts(
        self, whole: Recording, parts: Sequence[Recording]
    ) -> Iterator[Graph]:
        # In source space, the parts have more in common than their cleaning.
        return map(self._pipeline(whole, parts).graph, parts)
