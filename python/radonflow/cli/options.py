"""Options that several commands share. Each group hands its command one object."""

import re
import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import wraps
from pathlib import Path
from typing import Any, TypeAlias

import click

from radonflow import _core
from radonflow._columns import Choice
from radonflow._files.formats import TABLE_FORMATS
from radonflow._files.layout import TextFormat
from radonflow._inputs import Files, read_files
from radonflow._models.from_stan import ENGINES
from radonflow._table import Table
from radonflow._target import Target
from radonflow.cli.output import Output
from radonflow.cli.targets import BUILT_IN, load_target

Command: TypeAlias = Callable[..., None]

FILE = click.Path(dir_okay=False, path_type=Path)
KERNELS: dict[str, Callable[..., _core.Kernel]] = {
    "gaussian": _core.GaussianKernel,
    "laplace": _core.LaplaceKernel,
    "imq": _core.IMQKernel,
    "matern": _core.MaternKernel,
}


def lists(titled: Mapping[str, Iterable[str]]) -> str:
    """For the end of a help page. \\b stops click from breaking names at their hyphens."""
    lines = (f"{title}: {', '.join(names)}." for title, names in titled.items())
    return "\n\n".join("\b\n" + textwrap.fill(line, 76, break_on_hyphens=False) for line in lines)


def _group(
    name: str, build: Callable[..., Any], *options: click.Option
) -> Callable[[Command], Command]:
    """Adds the options to a command, which gets what `build` makes of them as `name`."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def gathered(**values: Any) -> None:
            own = {str(option.name): values.pop(str(option.name)) for option in options}
            command(**values, **{name: build(**own)})

        vars(gathered).setdefault("__click_params__", []).extend(reversed(options))
        return gathered

    return decorate


@dataclass(frozen=True)
class Reader:
    columns: list[str] | None
    format: TextFormat

    def files(self, paths: Sequence[str | Path]) -> Files:
        return Files([Path("/dev/stdin" if path == "-" else path) for path in paths], self.format)

    def read(self, paths: Sequence[str | Path], finite: bool = True) -> Table:
        return read_files(self.files(paths), Choice(self.columns, finite))


def _reader(
    columns: tuple[str, ...], separator: str | None, decimal: str | None, header: bool | None
) -> Reader:
    names = [name.strip() for text in columns for name in re.split(r",(?![^\[]*\])", text)]
    separator = "\t" if separator in ("tab", r"\t") else separator
    return Reader(names or None, TextFormat(separator=separator, decimal=decimal, header=header))


reader_options = _group(
    "reader",
    _reader,
    click.Option(
        ["--columns"],
        multiple=True,
        metavar="A,B",
        help="The columns to use: names, variables, patterns or numbers from 1. "
        "[default: all but an index and diagnostics]",
    ),
    click.Option(["--separator"], metavar="CHAR", help="Of a text table. [default: detected]"),
    click.Option(["--decimal"], metavar="CHAR", help="The decimal mark. [default: detected]"),
    click.Option(
        ["--header/--no-header"],
        default=None,
        help="Whether the first row holds names. [default: detected]",
    ),
)


@dataclass(frozen=True)
class Model:
    """The options that go with a target's name."""

    data: Path | None
    dim: int | None
    df: float | None
    stanc_flags: str
    engine: str

    def load(self, name: str) -> Target:
        return load_target(
            name, self.data, self.dim, self.df, self.stanc_flags.split(), self.engine
        )

    def load_if_named(self, name: str | None, columns: int | None) -> Target | None:
        """A built-in target takes its dimension from the draws, unless the options give one."""
        if name is None and self != Model(None, None, None, "", "auto"):
            raise ValueError("--data, --dim and --df describe a model, but none is given")
        if name and name.replace("_", "-") in BUILT_IN and not (self.data or self.dim):
            return replace(self, dim=columns).load(name)
        return None if name is None else self.load(name)


model_option = click.option(
    "--model",
    "model_name",
    metavar="TARGET",
    help="The target behind the draws, for its scores: model.stan or any other.",
)
model_options = _group(
    "model",
    Model,
    click.Option(["--data"], type=FILE, help="JSON: a Stan model's data, or a target's arguments."),
    click.Option(
        ["--dim"], type=int, metavar="N", help="Of a built-in target or a plain function."
    ),
    click.Option(["--df"], type=float, help="Degrees of freedom of student-t."),
    click.Option(["--stanc-flags"], default="", help="For Stan's compiler, such as --O1."),
    click.Option(
        ["--engine"],
        type=click.Choice(ENGINES),
        default="auto",
        show_default=True,
        help="What runs a Stan program.",
    ),
)


def _kernel(
    kernel: str | None, bandwidth: float | None, beta: float | None, nu: float | None
) -> _core.Kernel | None:
    for value, option, family in ((beta, "--beta", "imq"), (nu, "--nu", "matern")):
        if value is not None and kernel != family:
            raise ValueError(f"{option} needs --kernel {family}")
    if kernel is None and bandwidth is None:
        return None
    return KERNELS[kernel or "gaussian"](bandwidth, *(v for v in (beta, nu) if v is not None))


kernel_options = _group(
    "kernel",
    _kernel,
    click.Option(
        ["--kernel"],
        type=click.Choice(list(KERNELS)),
        help="The kernel's family. [default: the method's]",
    ),
    click.Option(
        ["--bandwidth"],
        type=float,
        help="Of the kernel. Alone, it means a Gaussian one. [default: from the data]",
    ),
    click.Option(["--beta"], type=float, help="The exponent of the imq kernel."),
    click.Option(["--nu"], type=float, help="The smoothness of the matern kernel."),
)

output_options = _group(
    "output",
    Output,
    click.Option(
        ["-o", "--output", "path"],
        type=FILE,
        default="-",
        help="Where to write: .csv, .tsv, .txt, .csv.gz, .parquet, .npy, .nc, or .npz for the "
        "whole result. "
        "[default: CSV on standard output]",
    ),
    click.Option(
        ["--format"],
        type=click.Choice([*TABLE_FORMATS, "result"]),
        metavar="NAME",
        help=f"Of the output: {', '.join(TABLE_FORMATS)} or result. [default: by suffix]",
    ),
    click.Option(["--plot"], type=FILE, help="Also draw the points: .png, .pdf or .svg."),
    click.Option(["--summary"], is_flag=True, help="Also show means and quantiles."),
    click.Option(["-q", "--quiet"], is_flag=True, help="Show only warnings and errors."),
)

SEED = click.Option(
    ["--seed"],
    type=int,
    metavar="N",
    default=0,
    show_default=True,
    help="The same seed gives the same output.",
)
THREADS = click.Option(
    ["--threads"], type=int, metavar="N", help="At most this many. [default: every core]"
)


def _running(resume: str | None, **others: Any) -> dict[str, Any]:
    return {"resume": True if resume == "" else resume, **others}


seed_options = _group("running", dict, SEED, THREADS)
run_options = _group(
    "running",
    _running,
    SEED,
    THREADS,
    click.Option(["--checkpoint"], type=FILE, help="Keep the run's state in this file."),
    click.Option(
        ["--resume"],
        is_flag=False,
        flag_value="",
        metavar="[FILE]",
        help="Go on from this checkpoint, or from --checkpoint if it exists.",
    ),
)
