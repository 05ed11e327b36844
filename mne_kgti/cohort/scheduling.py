"""Spread a cohort's files over cores or a cluster."""

import hashlib
import os
import signal
import threading
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import joblib
import mne
import pandas as pd

from ..core.resources import count_threads
from ..estimators.access import check_measures
from ..estimators.base import BaseGraph
from ..formats.bids import absolute_path
from ..functions.common import fresh_estimator
from ..progress import progress, shown_as
from .job import Job, Outcome
from .versions import version_to_resume


class Cohort(list[Any]):
    """A list of results, one for each file that worked, in the order of the files.

    Attributes
    ----------
    files : list of Path
        The file behind each result. Line up covariates and pairs by these.
    failed : dict of str
        What went wrong, by file.
    reused : list of Path
        The files whose results were already in ``out``.
    facts : pandas.DataFrame
        What :func:`mne_kgti.stats.describe_recordings` gives, by file.
    """

    def __init__(self, outcomes: Sequence[Outcome] = ()) -> None:
        good = [outcome for outcome in outcomes if outcome.error is None]
        super().__init__(outcome.result for outcome in good)
        self.files = [outcome.file for outcome in good]
        self.failed = {o.file: o.error for o in outcomes if o.error is not None}
        self.reused = [outcome.file for outcome in good if outcome.reused]
        self.facts = pd.DataFrame([outcome.facts for outcome in good], self.files)

    def __repr__(self) -> str:
        return (
            f"<Cohort | {len(self)} results ({len(self.reused)} reused), "
            f"{len(self.failed)} failed>"
        )


def as_paths(files: Any) -> list[Path]:
    """Return the absolute paths of one file or of several."""
    items = [files] if isinstance(files, str | os.PathLike | mne.io.BaseRaw) else files
    paths = []
    for item in items:
        if not isinstance(item, str | os.PathLike):
            raise TypeError(
                f"files must be paths, got {type(item).__name__}. Pass loaded data to "
                "kernel_connectivity(), or save them first."
            )
        paths.append(absolute_path(item))
    if not paths:
        raise ValueError("There are no files. Check the folder and the pattern.")
    return paths


def assign_folders(files: list[Path], out: Any) -> dict[Path, Path | None]:
    """Give each file a folder that does not depend on which others are in the run."""
    file, count = Counter(files).most_common(1)[0]
    if count > 1:
        raise ValueError(f"{file} is listed {count} times. List each recording once.")
    if out is None:
        return dict.fromkeys(files)
    (root,) = as_paths(out)
    tags = (hashlib.sha256(os.fsencode(file)).hexdigest()[:8] for file in files)
    return {
        f: root / f"{f.stem[:80]}-{tag}" for f, tag in zip(files, tags, strict=True)
    }


@contextmanager
def _deaf_children() -> Iterator[None]:
    """Start processes that ignore Ctrl-C, so that only this one answers it."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)


def run_jobs(
    job: Job, folders: Mapping[Path, Path | None], n_jobs: int
) -> Iterator[Outcome]:
    """Yield each file's outcome as it comes."""
    if not job.overwrite:
        job = replace(job, version=version_to_resume(folders))
    cores = count_threads(n_jobs)
    # Only -1 may exceed this machine's cores: on a cluster it means every worker.
    workers = min(joblib.effective_n_jobs(-1) if n_jobs == -1 else cores, len(folders))
    n_threads = max(1, cores // workers)
    waiting = dict(folders)

    def run(files: list[Path]) -> Iterator[Outcome]:
        parallel = joblib.Parallel(
            workers, return_as="generator_unordered", batch_size=1
        )
        task = joblib.delayed(job.run)
        with _deaf_children() if workers > 1 else nullcontext():
            return parallel(task(file, folders[file], n_threads) for file in files)

    try:
        for outcome in progress(run(list(folders)), "Files", len(folders)):
            del waiting[outcome.file]
            yield outcome
    except BrokenExecutor:
        # A worker was killed, and it is not known over which file: try each alone.
        for file in waiting:
            try:
                yield from run([file])
            except BrokenExecutor:
                reason = "Its process was killed, most likely for want of memory."
                yield Outcome(file, error=f"{reason} Try fewer channels or jobs.")


@shown_as("Fitting")
def run_cohort(
    files: Any,
    estimator: BaseGraph | None = None,
    *,
    out: str | os.PathLike[str] | None = None,
    measure: str | Sequence[str] = "edges",
    picks: Any = None,
    tmin: float | None = None,
    tmax: float | None = None,
    conditions: Any = None,
    n_samples: int | None = None,
    running: bool = False,
    prepare: Callable[[Any], Any] | None = None,
    overwrite: bool = False,
    n_jobs: int | None = -1,
    verbose: bool | str | int | None = None,
    **options: Any,
) -> Any:
    """Fit a graph to each of many files.

    A file that fails is named in a warning and left out, and the rest go on. Inside
    ``joblib.parallel_config(backend="dask")`` the files go to the Dask cluster.

    Parameters
    ----------
    files : list of path-like | dict of list
        The recordings, or the recordings of each group: whatever
        :func:`mne.io.read_raw` or :func:`mne.read_epochs` opens, ``.eea`` files, and
        the button-tone study's CSV files. A ``BIDSPath``, or a file in a BIDS folder,
        gets its types, bad channels, positions, events and line frequency.
    estimator : KernelGraph | OnlineKernelGraph | None
        The method and its settings. None is ``KernelGraph()``.
    out : path-like | None
        Where to save, in a folder for each file. A rerun reuses what is there and up
        to date. None saves nothing.
    measure : str | list of str
        As in :func:`kernel_connectivity`.
    picks : str | array-like | slice | None
        The channels, as in MNE. None takes all data channels.
    tmin, tmax : float | None
        The first and last time to use, in seconds.
    conditions : True | list | dict | None
        None fits one graph to each file. True fits one to each of its conditions, and
        a list or dict chooses them as in :func:`kernel_connectivity_conditions`.
    n_samples : int | None
        With ``conditions``: how many samples of each to use.
    running : bool
        With ``conditions``: whether one running model takes them in turn.
    prepare : callable | None
        Takes the Raw or Epochs of a file, perhaps not loaded, and returns the one to
        fit. Use it to mark bad channels, set types or cut epochs.
    overwrite : bool
        Whether to replace saved results whose data or settings have changed.
        Otherwise they are kept, and their files count as failed.
    n_jobs : int | None
        The cores to use. -1 and None take all of them, or all of the cluster.
    verbose : bool | str | int | None
        MNE's log level for this call.
    **options
        Any option of the estimator, in place of its own. ``forward``, ``labels`` and
        ``noise_cov`` fit as :func:`kernel_connectivity_sources` does; each may be a
        function that takes a file's path and returns that subject's.

    Returns
    -------
    Cohort | dict of Cohort
        A list of results with the attributes ``files``, ``failed``, ``reused`` and
        ``facts``; one for each group if ``files`` is a dict.

    Raises
    ------
    RuntimeError
        If every file fails.
    FileExistsError
        If new results would be added to those of another version of the package.
    """
    model = fresh_estimator(estimator, **options)
    check_measures(model, measure)
    if not conditions and (running or n_samples is not None):
        raise ValueError("n_samples and running need conditions: pass conditions=True.")
    given = files if isinstance(files, Mapping) and files else {None: files}
    groups = {group: as_paths(members) for group, members in given.items()}
    folders = assign_folders([f for members in groups.values() for f in members], out)
    job = Job(
        model,
        measure,
        picks,
        tmin,
        tmax,
        conditions,
        n_samples,
        running,
        prepare,
        overwrite,
    )
    coming = run_jobs(job, folders, -1 if n_jobs is None else n_jobs)
    # Jobs in threads of this process may restore each other's log level wrongly.
    with mne.use_log_level(mne.utils.logger.level):
        outcomes = {outcome.file: outcome for outcome in coming}

    everyone = Cohort([outcomes[file] for file in folders])
    lines = [f"  {file}: {error}" for file, error in everyone.failed.items()]
    if not everyone:
        raise RuntimeError("\n".join(["Every file failed:", *lines[:5]]))
    notes = [f"{file}: {text}" for file in folders for text in outcomes[file].warned]
    if lines:
        title = f"{len(lines)} of {len(folders)} files failed, and are left out:"
        notes.append("\n".join([title, *lines]))
    for note in notes:
        warnings.warn(note, RuntimeWarning, stacklevel=3)
    if None in groups:
        return everyone
    return {key: Cohort([outcomes[f] for f in group]) for key, group in groups.items()}
