"""Where a command's result goes. All is checked before the work, and nothing is lost after it."""

import os
import sys
import tempfile
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from radonflow._files.formats import STANDARD_OUTPUT, format_of, require_format, write_table
from radonflow._files.storage import replacing, require_writable
from radonflow._result import Result
from radonflow._table import Table
from radonflow.cli.reporting import INTERRUPTED, NOT_CONVERGED, say

PLOT_SUFFIXES = (".png", ".pdf", ".svg", ".jpg", ".jpeg", ".eps", ".webp")


@dataclass
class Output:
    path: Path
    format: str | None
    plot: Path | None
    summary: bool
    quiet: bool

    def __post_init__(self) -> None:
        if self.path == Path("/dev/stdout"):  # it may lead to a file that the shell appends to
            self.path = STANDARD_OUTPUT

    @property
    def progress_bar(self) -> bool | None:
        return False if self.quiet else None

    @property
    def chosen_format(self) -> str:
        suffix = self.path.suffix.lower()
        default = "result" if suffix == ".npz" else "csv" if suffix in ("", ".dat") else None
        if format := self.format or format_of(self.path) or default:
            return format
        raise ValueError(
            f"cannot tell a format from '{suffix}'. Use .csv or the like, or give --format"
        )

    def check(self, other_files: Iterable[object], has_weights: bool = False) -> None:
        if self.chosen_format != "result":
            require_format(self.chosen_format, has_weights)
        elif self.path == STANDARD_OUTPUT:
            raise ValueError("the result format needs a file: give -o")
        check_files(other_files, None if self.path == STANDARD_OUTPUT else self.path, self.plot)

    def deliver(self, result: Result, table: Table | None = None, frame: Any = None) -> None:
        """Writes `frame` or `table`, by default the result's own, and exits with its code."""
        is_interrupted = result.status == "interrupted"
        if is_interrupted and not result.draws and result.frame is None:
            raise KeyboardInterrupt
        if is_interrupted and self.path.is_file():  # it may hold a finished run
            self.format = self.chosen_format
            self.path = self.path.with_stem(f"{self.path.stem}.interrupted")
        self._write(result, table, frame)
        if self.plot and not is_interrupted:
            save_plot(result.plot, self.plot)
        if self.summary and not is_interrupted:
            say(result.summary().to_string(float_format="{:.4g}".format))
        code = {"interrupted": INTERRUPTED, "not converged": NOT_CONVERGED}.get(result.status, 0)
        if code or not self.quiet:
            cost = f", {result.n_gradients:,} gradients" if result.n_gradients else ""
            place = "" if self.path == STANDARD_OUTPUT else f" to {self.path}"
            say(f"Wrote {len(result.points)} points{place} ({result.method}{cost}).")
            say(f"{result.status.capitalize()}: {result.message}".removesuffix(": "))
        sys.exit(code)

    def _write(self, result: Result, table: Table | None, frame: Any) -> None:
        try:
            if self.chosen_format == "result" or (self.chosen_format == "netcdf" and not table):
                result.save(self.path, self.chosen_format)
            else:
                write_table(self.path, table or result.table(), self.chosen_format, frame)
        except BrokenPipeError:
            raise
        except (OSError, ValueError) as error:
            if place := _rescue(result):
                error.add_note(f"The result is kept in {place}, which radonflow.load reads.")
            raise


def check_files(others: Iterable[object], output: Path | None, plot: Path | None) -> None:
    """`others` holds every file that the command reads or keeps, and may hold other things."""
    if plot and plot.suffix.lower() not in PLOT_SUFFIXES:
        raise ValueError(f"--plot must end in {', '.join(PLOT_SUFFIXES)}; not {plot}")
    taken = {Path(item).resolve() for item in others if isinstance(item, str | Path)}
    for path in filter(None, (output, plot)):
        if path.resolve() in taken:
            raise ValueError(f"{path} is both an output and another of the command's files")
        require_writable(path)
        taken.add(path.resolve())


def _rescue(result: Result) -> Path | None:
    for folder in (Path(), Path(tempfile.gettempdir())):
        place = folder / f"radonflow-{os.urandom(4).hex()}.npz"
        try:
            result.save(place)
        except OSError:
            continue
        return place
    return None


def save_plot(draw: Callable[[], Any], path: Path) -> None:
    import matplotlib

    matplotlib.use("agg")
    with replacing(path) as scratch:
        draw().savefig(scratch)
