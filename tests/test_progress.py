"""The line that shows progress. No test waits: the delay is patched away."""

import io
import sys
import threading
from itertools import count

import mne
import numpy as np
import pytest

import mne_kgti as kg
from mne_kgti import progress as shown
from mne_kgti.cli import main
from mne_kgti.progress import progress, task


class Terminal(io.StringIO):
    def isatty(self):
        return True

    @property
    def lines(self):
        return [line.strip() for line in self.getvalue().split("\r") if line.strip()]

    @property
    def screen(self):
        """What is left to see, once each carriage return has had its effect."""
        rows = []
        for row in self.getvalue().split("\n"):
            text = ""
            for part in row.split("\r"):
                text = part + text[len(part) :]
            rows.append(text.rstrip())
        return rows


@pytest.fixture
def watch(monkeypatch):
    """Run a call on a terminal that is drawn on at every step."""
    monkeypatch.setattr(shown, "_DELAY", 0)
    monkeypatch.setattr(shown, "_INTERVAL", 0)
    monkeypatch.setattr(shown, "_TICK", 3600)
    monkeypatch.setenv("COLUMNS", "100")

    def run(call, level="info", terminal=None):
        terminal = terminal or Terminal()
        with monkeypatch.context() as patch, mne.use_log_level(level):
            patch.setattr(sys, "stderr", terminal)
            patch.setattr(sys, "stdout", terminal)
            call()
        return terminal

    return run


def nested():
    with task("Fitting"):
        for _ in progress(range(2), "Epochs"):
            list(progress(range(4), "Targets"))


@pytest.fixture(scope="module")
def raw():
    raw = kg.simulation.nonlinear_var(4, 3000, 3, rng=0)[0]
    return raw.set_annotations(mne.Annotations([0, 15], 14.9, ["a", "b"]))


def test_nested_tasks_share_one_line_that_is_wiped_at_the_end(watch):
    terminal = watch(nested)
    assert any("1/2" in line and "Targets 75%" in line for line in terminal.lines)
    assert terminal.screen == [""]


def test_a_quiet_log_level_shows_nothing(watch):
    assert not watch(nested, "warning").getvalue()


def test_the_delay_counts_from_the_start_of_the_call(watch, monkeypatch):
    now = [0.0]
    monkeypatch.setattr(shown, "_DELAY", 2)
    monkeypatch.setattr(shown, "monotonic", lambda: now[0])

    def steps(number):
        with task("Fitting"):
            for i in range(number):
                with task(f"Step {i}"):
                    now[0] += 0.75

    assert not watch(lambda: steps(3)).getvalue()
    assert watch(lambda: steps(5)).lines == ["Step 3 [00:02]", "Step 4 [00:03]"]


def test_the_clock_runs_on_during_one_long_step(watch, monkeypatch):
    seconds, seen = count(), threading.Event()
    monkeypatch.setattr(shown, "_TICK", 0.001)
    monkeypatch.setattr(shown, "monotonic", lambda: next(seconds))

    class Watched(Terminal):
        def flush(self):
            if len(set(self.lines)) > 3:
                seen.set()

    def step():
        with task("Solving"):
            assert seen.wait(60)

    watch(step, terminal=Watched())


def test_a_log_message_gets_a_clean_row(watch):
    def talk():
        with task("A task with a long name"):
            mne.utils.logger.info("Short.")

    assert watch(talk).screen == ["Short.", ""]


def test_an_error_ends_the_line_although_a_loop_is_left_open(watch):
    steps = progress(range(3), "Abandoned")

    def fail():
        with pytest.raises(KeyError), task("Fitting"):
            next(steps)
            raise KeyError

    assert watch(fail).screen == [""]
    assert "Abandoned" not in watch(nested).getvalue()


def test_other_threads_leave_the_line_alone(watch):
    def spread():
        with task("Windows"):
            (worker := threading.Thread(target=nested)).start()
            worker.join()

    assert {line.split()[0] for line in watch(spread).lines} == {"Windows"}


def test_a_window_that_stays_open_is_not_counted_as_work(watch, monkeypatch, raw):
    con = kg.kernel_connectivity(raw)
    monkeypatch.setattr(kg.viz.style, "plt_show", lambda _: nested())
    drawn = watch(lambda: kg.viz.plot_matrix(con)).getvalue()
    assert "Drawing" in drawn and "Epochs" not in drawn


def permutations(raw):
    epochs = mne.make_fixed_length_epochs(raw, 3.7)
    group = [kg.kernel_connectivity(epochs[i], verbose=False) for i in range(8)]
    kg.stats.compare_groups(group[:4], group[4:], rng=0)


@pytest.mark.parametrize(
    ("call", "labels"),
    [
        (kg.kernel_connectivity, "Checking Reading Cleaning Targets"),
        (lambda raw: kg.KernelGraph().fit(raw).predict(raw), "Predicting"),
        (kg.OnlineKernelGraph().fit, "Samples"),
        (lambda raw: next(kg.kernel_connectivity_stream(raw)), "graph"),
        (kg.kernel_connectivity_conditions, "Conditions"),
        (lambda raw: kg.kernel_connectivity_windows(raw, window=20), "Windows"),
        (lambda raw: kg.kernel_group_lasso(raw, n_steps=2), "Samples Moments Path"),
        (lambda raw: kg.stats.rank_nodes(raw, n_permutations=20), "Reading Nodes"),
        (lambda raw: kg.stats.reliability(raw, n_splits=1), "Halves"),
        (lambda raw: kg.simulation.plant_links(raw, rng=0), "Simulating"),
        (permutations, "Permutations"),
    ],
)
def test_a_call_names_its_stages(watch, raw, call, labels):
    terminal = watch(lambda: call(raw))
    assert not [label for label in labels.split() if label not in str(terminal.lines)]
    assert not [row for row in terminal.screen if "[00:" in row]


def test_verbose_decides_for_one_call(watch):
    x = np.random.default_rng(0).standard_normal((3, 500))
    assert not watch(lambda: kg.kernel_connectivity(x, verbose=False)).getvalue()
    loud = watch(lambda: kg.kernel_connectivity(x, verbose=True), "error")
    assert "Targets" in loud.getvalue()


@pytest.fixture
def files(raw, tmp_path):
    names = [str(tmp_path / f"{name}_raw.fif") for name in "ab"]
    for name in names:
        raw.save(name)
    return names


def test_a_cohort_shows_its_files_and_the_stage_of_each(watch, files):
    lines = watch(lambda: kg.run_cohort(files, n_jobs=1)).lines
    assert any("Files:  50%" in line and "Targets" in line for line in lines)


def test_the_command_shows_progress_only_on_a_terminal(watch, files, tmp_path):
    arguments = ["run", *files, "--no-report", "--n-jobs", "1", "--out"]
    terminal = watch(lambda: main([*arguments, str(tmp_path / "seen")]), "error")
    assert "Targets" in terminal.getvalue()
    assert [row[:5] for row in terminal.screen] == ["[1/2]", "[2/2]", ""]
    log = watch(
        lambda: main([*arguments, str(tmp_path / "log")]), "info", io.StringIO()
    )
    assert "written" in log.getvalue() and "\r" not in log.getvalue()
