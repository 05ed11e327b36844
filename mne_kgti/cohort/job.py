"""Take one file to its result, unless its folder holds that already."""

import hashlib
import json
import os
import threading
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

import mne
import numpy as np

from .. import __version__
from ..core.errors import describe
from ..estimators.access import all_measures, check_measures
from ..estimators.base import BaseGraph
from ..estimators.containers import FIRST_VERSION
from ..estimators.sources import SourceGraph
from ..formats.recordings import read_recording
from ..functions.conditions import kernel_connectivity_conditions
from ..functions.connectivity import kernel_connectivity
from ..functions.windows import kernel_connectivity_windows
from ..progress import progress, shown_as
from ..recording.recording import BLOCK_VALUES
from .facts import recording_facts
from .folder import OutputFolder
from .outputs import Results, from_netcdf, result_name, to_netcdf
from .versions import REFIT

# Dask runs jobs in threads, and neither warning filters nor figures are thread-safe.
_ONE_AT_A_TIME = threading.Lock()


def _plain(value: Any) -> Any:
    """Return ``value`` as it comes back from JSON."""
    text = json.dumps(value, default=lambda v: getattr(v, "tolist", v.__repr__)())
    return json.loads(text, parse_constant=str)


def fingerprint(inst: mne.io.BaseRaw | mne.BaseEpochs, projected: bool = True) -> str:
    """Hash all that a fit can see of a recording.

    The file's own bytes would miss its companions (``.fdt``, ``.vmrk``, split FIF)
    and whatever ``prepare`` does. Pending projectors count if the fit is ``projected``.
    """
    info, notes = inst.info, inst.annotations
    facts = [info[key] for key in ("ch_names", "bads", "sfreq", "line_freq")]
    facts += [info["highpass"], info["lowpass"], info.get_channel_types()]
    facts += [[channel["loc"] for channel in info["chs"]]]
    if projected:
        facts += [proj["data"] for proj in info["projs"] if not proj["active"]]
    if notes is not None:
        facts += [notes.onset, notes.duration, notes.description]
    if isinstance(inst, mne.io.BaseRaw):
        facts.append(inst.first_samp)
        size = max(1, BLOCK_VALUES // info["nchan"])
        starts = range(0, inst.n_times, size)
        blocks: Any = (inst.get_data(start=i, stop=i + size) for i in starts)
    else:
        table = None if inst.metadata is None else inst.metadata.to_json()
        facts += [inst.events, inst.event_id, inst.tmin, table]
        blocks = inst.get_data(copy=False)
    digest = hashlib.sha256(json.dumps(_plain(facts)).encode())
    for block in blocks:
        digest.update(np.ascontiguousarray(block).data)
    return digest.hexdigest()


class Outcome(NamedTuple):
    """What became of one file: a result with any warnings, or an error.

    ``in_the_way`` says that the error is about saved outputs, and not the recording.
    """

    file: Path
    result: Any = None
    reused: bool = False
    error: str | None = None
    warned: Sequence[str] = ()
    in_the_way: bool = False
    facts: Mapping[str, float] | None = None
    info: mne.Info | None = None


@dataclass(frozen=True)
class Job:
    """What to do with each file. The fields are those of ``run_cohort``.

    ``extras`` maps a file name to a function of ``(results, inst)`` that gives the
    file's bytes; those results hold every measure that the estimator has.
    ``version`` is that of the saved results: for any but this one, they are only read.
    ``window`` and ``step`` give a graph for each window. ``also`` holds any further
    settings that the outputs depend on.
    """

    model: BaseGraph
    measure: str | Sequence[str] = "edges"
    picks: Any = None
    tmin: float | None = None
    tmax: float | None = None
    conditions: Any = None
    n_samples: int | None = None
    running: bool = False
    prepare: Callable[[Any], Any] | None = None
    overwrite: bool = False
    extras: Mapping[str, Callable[[Results, Any], bytes]] = field(default_factory=dict)
    read: Callable[[Path], Any] = read_recording
    version: str = __version__
    window: float | None = None
    step: float | None = None
    also: Mapping[str, Any] = field(default_factory=dict)

    def run(self, file: Path, folder: Path | None, n_threads: int | None) -> Outcome:
        """Do one file. Whatever goes wrong is returned, so that the rest go on."""
        alone = threading.current_thread() is threading.main_thread()
        with warnings.catch_warnings(record=True) if alone else nullcontext() as caught:
            try:
                with mne.use_log_level("warning"):
                    inst = self._read(file)
                    job = self._for(file)
                    results, reused = job._results(inst, file, folder, n_threads)
                    facts = self._facts(inst, results)
            except Exception as error:
                if os.environ.get("MNE_KGTI_DEBUG"):
                    raise
                in_the_way = isinstance(error, FileExistsError)
                return Outcome(file, error=describe(error), in_the_way=in_the_way)
        texts = (str(warning.message) for warning in caught or ())
        warned = list(dict.fromkeys(texts))
        result = self._arrange(results)
        return Outcome(file, result, reused, warned=warned, facts=facts, info=inst.info)

    def _for(self, file: Path) -> "Job":
        if not isinstance(self.model, SourceGraph):
            return self
        model = self.model.for_file(file)
        return replace(self, model=model, also={**self.also, **model.digests()})

    def _facts(self, inst: Any, results: Results) -> dict[str, float]:
        fits = [found[self._measures()[0]] for found in results.values()]
        return recording_facts(
            inst, fits, picks=self.picks, tmin=self.tmin, tmax=self.tmax
        )

    def _measures(self) -> list[str]:
        return check_measures(self.model, self.measure)

    def _arrange(self, results: Results) -> Any:
        """Shape results as the ``kernel_connectivity`` functions do."""
        shaped = {
            condition: found[self.measure]
            if isinstance(self.measure, str)
            else [found[name] for name in self.measure]
            for condition, found in results.items()
        }
        return shaped.get(None, shaped)

    def _settings(self) -> dict[str, Any]:
        settings = self.model.get_params()
        settings.pop("n_jobs", None)
        own = ("measure", "picks", "tmin", "tmax", "conditions", "n_samples", "running")
        settings |= {key: getattr(self, key) for key in own}
        more = dict(window=self.window, step=self.step) | dict(self.also)
        settings |= {key: value for key, value in more.items() if value is not None}
        about = dict(estimator=type(self.model).__name__, version=self.version)
        return _plain(about | settings)

    def _read(self, file: Path) -> mne.io.BaseRaw | mne.BaseEpochs:
        inst = self.read(file)
        if self.prepare is not None:
            inst = self.prepare(inst)
            if not isinstance(inst, mne.io.BaseRaw | mne.BaseEpochs):
                raise TypeError(
                    f"prepare must return Raw or Epochs, not {type(inst).__name__}."
                )
        return inst.load_data() if isinstance(inst, mne.BaseEpochs) else inst

    def _fit(self, inst: Any, n_threads: int | None) -> Results:
        measures = self._measures()
        if self.extras:
            measures = list(dict.fromkeys([*measures, *all_measures(self.model)]))
        options: dict[str, Any] = dict(
            measure=measures, picks=self.picks, tmin=self.tmin, tmax=self.tmax
        )
        options["n_jobs"] = n_threads
        fits: Mapping[Any, Any]
        if self.window is not None:
            options |= dict(window=self.window, step=self.step)
            fits = {None: kernel_connectivity_windows(inst, self.model, **options)}
        elif self.conditions is None or self.conditions is False:
            fits = {None: kernel_connectivity(inst, self.model, **options)}
        else:
            wanted = None if self.conditions is True else self.conditions
            options |= dict(n_samples=self.n_samples, running=self.running)
            fits = kernel_connectivity_conditions(
                inst, self.model, conditions=wanted, **options
            )
        return {key: dict(zip(measures, v, strict=True)) for key, v in fits.items()}

    def _results(
        self, inst: Any, file: Path, path: Path | None, n_threads: int | None
    ) -> tuple[Results, bool]:
        if path is None:
            return self._fit(inst, n_threads), False
        # The first version did not apply pending projectors.
        data = fingerprint(inst, projected=self.version != FIRST_VERSION)
        made_from = dict(data=data) | self._settings()
        folder = OutputFolder(path, made_from, self.overwrite)
        saved = _reload(folder)
        if saved and all(map(folder.has, self.extras)):
            return saved, True
        if self.version != __version__:
            raise FileExistsError(
                f"{path} lacks some outputs of mne-kgti {self.version}. {REFIT}"
            )
        folder.claim([*self.extras, *([] if self.conditions else ["connectivity.nc"])])
        results = self._fit(inst, n_threads)
        with _ONE_AT_A_TIME:
            self._save(results, inst, folder, file)
        return results, False

    @shown_as("Writing")
    def _save(
        self, results: Results, inst: Any, folder: OutputFolder, file: Path
    ) -> None:
        contents: dict[str, bytes] = {}
        about = {}
        for condition, found in results.items():
            for index, measure in enumerate(self._measures()):
                name = result_name([condition, measure if index else None], contents)
                contents[name] = to_netcdf(found[measure])
                digest = hashlib.sha256(contents[name]).hexdigest()
                about[name] = dict(condition=condition, measure=measure, sha256=digest)
        try:
            for name, render in progress(self.extras.items(), "Outputs"):
                if not folder.has(name):
                    contents[name] = render(results, inst)
        finally:  # a figure that cannot be drawn must not cost the fit
            folder.fill(contents, about, file=str(file))


def _reload(folder: OutputFolder) -> Results | None:
    """Return the saved results, if all of them are as they were written."""
    results: Results = {}
    complete = True
    for name, about in folder.outputs.items():
        if about is None:
            continue
        if not folder.has(name):
            complete = False
            continue
        content = (folder.path / name).read_bytes()
        if hashlib.sha256(content).hexdigest() != about["sha256"]:
            folder.distrust(name)
            complete = False
            continue
        found = results.setdefault(about["condition"], {})
        found[about["measure"]] = from_netcdf(content)
    return results if complete else None
