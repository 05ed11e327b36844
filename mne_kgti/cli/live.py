"""``mne-kgti live``: follow an LSL stream, or a file as if it were one."""

import argparse
import signal
import time
from pathlib import Path
from typing import Any

from .options import PRESET_NAMES, add_channel_arguments

RESULT, TABLE, MODEL = "connectivity.nc", "edges.csv", "model.npz"
SAVE_SECONDS = 60.0  # between saves while running, so that a crash loses little


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the arguments."""
    parser.usage = "%(prog)s SOURCE [--out DIR] [options]"
    add = parser.add_argument
    add(
        "source",
        metavar="SOURCE",
        help="the name of an LSL stream, or a file to replay",
    )
    add(
        "--out",
        "-o",
        default="mne-kgti-live",
        metavar="DIR",
        help="where to save, each minute and on exit (default: %(default)s)",
    )
    seconds: dict[str, Any] = dict(type=float, metavar="SECONDS")
    add("--lsl", action="store_true", help="SOURCE is a stream, whatever it looks like")
    add_channel_arguments(add)
    add("--every", **seconds, default=1.0, help="the time between graphs (default: 1)")
    add(
        "--memory",
        **seconds,
        help="the time in which old evidence fades (default: 6 or more)",
    )
    add(
        "--preset",
        choices=PRESET_NAMES,
        help="use the paper's algorithm, with these settings",
    )
    add("--until-stable", action="store_true", help="stop once the graph has settled")
    add("--duration", **seconds, help="stop after this much signal")
    add(
        "--timeout",
        **seconds,
        default=5.0,
        help="stop once an LSL stream has been silent this long (default: 5)",
    )
    add(
        "--speed",
        type=float,
        metavar="X",
        help="replay at X times real time (default: 1, or unlimited with no window)",
    )
    add("--no-plot", action="store_true", help="open no window")
    again = parser.add_mutually_exclusive_group().add_argument
    again("--resume", action="store_true", help=f"go on from the {MODEL} in DIR")
    again("--overwrite", action="store_true", help="replace earlier results in DIR")
    add("--n-jobs", type=int, metavar="N", help="cores (default: all)")


def _open(args: argparse.Namespace) -> tuple[Any, Any, bool]:
    """Return the Raw or stream, an info with positions, and whether it is a file."""
    import mne

    from ..formats.recordings import read_recording
    from ..recording.stream import connect
    from .channels import prepare, read_montage

    path, montage = Path(args.source).expanduser(), read_montage(args.montage)
    # A mistyped file name must not turn into a search of the network.
    like_file = path.is_file() or path.suffix[1:2].isalpha() or len(path.parts) > 1
    is_file = like_file and not args.lsl
    inst = read_recording(path) if is_file else connect(args.source, args.timeout)
    if isinstance(inst, mne.BaseEpochs):
        raise TypeError(f"{path} holds epochs, which are no stream. Use mne-kgti run.")
    shell = (
        inst if is_file else mne.EvokedArray([[0.0]] * inst.info["nchan"], inst.info)
    )
    prepare(shell, bads=args.bads, types={}, montage=montage)
    inst.info["bads"] = shell.info["bads"]
    return inst, shell.info, is_file


class _Window:
    """The sensor plot, redrawn in place."""

    def __init__(self, info: Any) -> None:
        import matplotlib.pyplot as plt

        self._info, self._due = info, 0.0
        self.figure = plt.figure(
            "mne-kgti live", figsize=(6.5, 6), layout="constrained"
        )
        self.interactive = self.figure.canvas.required_interactive_framework is not None
        if self.interactive:
            plt.show(block=False)

    def closed(self) -> bool:
        """Tell whether the user has closed the window."""
        import matplotlib.pyplot as plt

        return not plt.fignum_exists(self.figure.number)

    def draw(self, con: Any, title: str) -> None:
        """Show a graph, unless drawing has lately taken over half of the time."""
        from ..viz import plot_graph

        if (start := time.monotonic()) >= self._due:
            self.figure.clear()
            plot_graph(con, self._info, axes=self.figure.add_subplot(), show=False)
            self.figure.suptitle(title)
            self.figure.canvas.draw()
            self._due = 2 * time.monotonic() - start
        self.figure.canvas.flush_events()


def _save(stream: Any, out: Path, reason: str) -> None:
    from ..cohort.outputs import to_csv, to_netcdf
    from ..core.files import write_files
    from ..estimators.access import all_measures
    from .render import edge_table

    measures = all_measures(stream.model)
    results = dict(zip(measures, stream.model.get_connectivity(measures), strict=True))
    results["edges"].attrs["stop_reason"] = reason
    table = to_csv(edge_table({None: results}))
    write_files(out, {RESULT: to_netcdf(results["edges"]), TABLE: table})
    stream.model.save(out / MODEL, overwrite=True)


def _watch(
    stream: Any, window: _Window | None, speed: float | None, args: argparse.Namespace
) -> str:
    """Show each graph, and return why that ended."""
    start = saved = time.monotonic()
    for count, con in enumerate(stream, 1):
        elapsed = count * args.every
        while speed and time.monotonic() < start + elapsed / speed:
            time.sleep(0.02)
            if window:
                window.figure.canvas.flush_events()
        status = f"{con.attrs['time']:g} s: {(con.get_data() > 0).sum()} edges"
        print(status, flush=True)
        if window and window.closed():
            return "The window was closed."
        if window:
            window.draw(con, status)
        if args.duration and elapsed >= args.duration - 1e-9 and not stream.stop_reason:
            return f"{args.duration:g} s have passed."
        if time.monotonic() > saved + SAVE_SECONDS:
            _save(stream, Path(args.out).expanduser(), "Still running.")
            saved = time.monotonic()
    return str(stream.stop_reason)


def main(args: argparse.Namespace) -> int:
    """Follow the source until it ends, settles or is interrupted, and save."""
    import mne

    import mne_kgti as kg

    from ..cohort.folder import OutputFolder

    for name in ("speed", "duration", "timeout"):
        if (value := getattr(args, name)) is not None and not value > 0:
            raise ValueError(f"--{name} must be positive, got {value:g}.")
    out = Path(args.out).expanduser()
    if args.resume and args.preset:
        raise ValueError("--resume keeps the saved settings: leave out --preset.")
    model = kg.OnlineKernelGraph.from_paper(args.preset) if args.preset else None
    model = kg.read_model(out / MODEL) if args.resume else model
    OutputFolder(out, {}, args.overwrite or args.resume).claim([RESULT, TABLE, MODEL])
    with mne.use_log_level("warning"):
        inst, info, is_file = _open(args)
        if model and args.resume and is_file:
            if model.state_.feed.clock >= inst.n_times:
                raise ValueError(
                    f"The model in {out} has reached the end of this file."
                )
            inst.crop(tmin=inst.times[model.state_.feed.clock])
        stream = kg.kernel_connectivity_stream(
            inst,
            model,
            picks=args.picks,
            every=args.every,
            until_stable=args.until_stable,
            resume=args.resume,
            timeout=args.timeout,
            memory=args.memory,
            n_jobs=args.n_jobs,
        )
        window = None if args.no_plot else _Window(info)
        window = window if window and window.interactive else None
        speed = (args.speed or (1.0 if window else None)) if is_file else None
        reason = "An error ended the stream."
        before = signal.signal(signal.SIGTERM, signal.default_int_handler)
        try:
            reason = _watch(stream, window, speed, args)
        except KeyboardInterrupt:  # the usual way to end a live recording
            reason = "Interrupted."
        finally:
            signal.signal(signal.SIGTERM, before)
            stream.close()
            if not is_file and inst.connected:
                inst.disconnect()
            if getattr(stream.model, "n_samples_seen_", 0):
                _save(stream, out, reason)
                print(f"{reason}\nResults are in {out}: {RESULT}, {TABLE}, {MODEL}")
    return 0
