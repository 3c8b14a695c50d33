"""radonflow thin and radonflow quantize"""

import ast
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import numpy as np

from radonflow import _compress
from radonflow._arguments import Array, require_packages
from radonflow._columns import Choice
from radonflow._files.formats import FORMATS_WITH_WEIGHTS
from radonflow._inputs import read_files
from radonflow._result import Result
from radonflow._table import Table
from radonflow.cli import options
from radonflow.cli.output import Output
from radonflow.cli.targets import names_a_target

THIN_METHODS = ["auto", "herding", "stein", "kernel-thinning"]
QUANTIZE_METHODS = [
    "auto",
    "mmd",
    "ksd",
    "mmd-flow",
    "energy",
    "sliced-wasserstein",
    "herding",
    "stein-points",
]

weights_option = click.option(
    "--weights",
    metavar="COLUMN",
    help="The column that weighs the rows. One called log_weight or the like holds logarithms.",
)
keep_option = click.option(
    "--keep",
    type=options.FILE,
    help="A table of points that are among the N already, and come first.",
)
standardize_option = click.option(
    "--standardize/--no-standardize",
    default=None,
    help="Whether to rescale each column. [default: unless a bandwidth is given]",
)


@click.command()
@click.argument("files", nargs=-1, required=True)
@click.option("-n", "count", type=int, metavar="N", required=True, help="How many rows to keep.")
@options.output_options
@click.option(
    "--row-numbers", is_flag=True, help="Add a column row__ that numbers the input's draws from 1."
)
@click.option(
    "--whole-rows", is_flag=True, help="Also write the columns that --columns leaves out."
)
@options.reader_options
@weights_option
@keep_option
@click.option(
    "--method",
    type=click.Choice(THIN_METHODS),
    default="auto",
    show_default=True,
    help="How to pick. Only auto balances categories, and stein needs scores.",
)
@options.kernel_options
@standardize_option
@click.option(
    "--oversampling",
    type=int,
    metavar="N",
    default=4,
    show_default=True,
    help="Of kernel-thinning. Less is quicker and rougher.",
)
@click.option("--scores", type=options.FILE, help="A table with the score of each draw.")
@options.model_option
@options.model_options
@options.run_options
def thin(
    files: tuple[str, ...],
    count: int,
    output: Output,
    row_numbers: bool,
    whole_rows: bool,
    reader: options.Reader,
    weights: str | None,
    scores: Path | None,
    model_name: str | None,
    model: options.Model,
    running: dict[str, Any],
    **settings: Any,
) -> None:
    """Pick the rows that best stand for the draws in FILES."""
    output.check([*files, scores, settings["keep"], model.data, *running.values()])
    if scores and model_name:
        raise ValueError("give --scores or --model, not both")
    if row_numbers and output.chosen_format not in FORMATS_WITH_WEIGHTS:
        raise ValueError("--row-numbers needs a text or Parquet output")
    table = read_files(
        reader.files(files), Choice(reader.columns, model_name is None, weights, "rows")
    )
    target = model.load_if_named(model_name, len(table.labels))
    result = _compress.thin(
        table,
        count,
        scores=scores or target,
        progress_bar=output.progress_bar,
        **settings,
        **running,
    )
    rows = np.empty(0, int) if result.indices is None else result.indices
    frame = result.flat_frame()
    if whole_rows and reader.columns and frame is None:  # a source of numbers alone
        table = read_files(reader.files(files), Choice(finite=False, weights=weights))
    chosen = _like(table, table.values[rows], result)
    if frame is not None and reader.columns and not whole_rows:
        frame = frame[[name for name in (*table.labels, *table.words) if name in frame]]
    if row_numbers and frame is not None:
        frame.insert(0, "row__", rows + 1)
    elif row_numbers:
        values = np.column_stack([rows + 1, chosen.values])
        chosen = replace(chosen, values=values, names=("row__", *chosen.labels))
    output.deliver(result, chosen, frame)


@click.command(epilog=options.lists({"Methods": QUANTIZE_METHODS}))
@click.argument("files", nargs=-1)
@click.option("-n", "count", type=int, metavar="N", required=True, help="How many points to place.")
@click.option(
    "--law",
    "laws",
    multiple=True,
    metavar="NAME=LAW",
    help="In place of FILES: an independent input from scipy.stats, as in 'load=lognorm(0.6)'.",
)
@options.output_options
@options.reader_options
@weights_option
@keep_option
@click.option(
    "--method",
    type=click.Choice(QUANTIZE_METHODS),
    default="auto",
    metavar="NAME",
    show_default=True,
    help="One of the methods below. Both ksd and stein-points need a target.",
)
@options.kernel_options
@standardize_option
@click.option(
    "--init", type=options.FILE, help="A table of starting points. [default: well-chosen draws]"
)
@click.option("--steps", type=int, metavar="N", help="This many steps of a flow or a descent.")
@click.option("--step-size", type=float, help="Take plain Euler steps, with no tuning.")
@click.option(
    "--noise",
    type=float,
    default=0.0,
    help="The standard deviation of the noise that mmd-flow injects.",
)
@options.model_option
@options.model_options
@options.run_options
def quantize(
    files: tuple[str, ...],
    count: int,
    output: Output,
    reader: options.Reader,
    weights: str | None,
    laws: tuple[str, ...],
    model_name: str | None,
    model: options.Model,
    running: dict[str, Any],
    **settings: Any,
) -> None:
    """Place free points that stand for the draws in FILES, or for a target as `sample` takes."""
    output.check([*files, settings["init"], settings["keep"], model.data, *running.values()])
    if bool(files) == bool(laws):
        raise click.UsageError("Give either FILES or --law.")
    is_target = len(files) == 1 and names_a_target(files[0])
    if (is_target or laws) and (model_name or weights or reader.columns):
        raise ValueError(
            "--model, --weights and --columns go with draws, not with a target or laws"
        )
    table = None
    if files and not is_target:
        has_kernel_or_init = settings["kernel"] or settings["init"]
        is_default = settings["method"] == "auto" and not (has_kernel_or_init or model_name)
        choice = Choice(
            reader.columns, model_name is None, weights, "words" if is_default else "numbers"
        )
        table = read_files(reader.files(files), choice)
    target = model.load_if_named(
        files[0] if is_target else model_name, len(table.labels) if table else None
    )
    result = _compress.quantize(
        table or target or dict(map(_law, laws)),
        count,
        scores=target if table else None,
        progress_bar=output.progress_bar,
        **settings,
        **running,
    )
    like = _like(table, result.points, result) if table and not target else None
    output.deliver(result, like, result.flat_frame())


def _law(text: str) -> tuple[str, Any]:
    """Only a name of scipy.stats and literal arguments are taken, and no other code is run."""
    require_packages("--law", "laws", "scipy")
    from scipy import stats

    name, _, formula = text.partition("=")
    try:
        call = ast.parse(formula.strip(), mode="eval").body
        if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Name):
            raise ValueError("it is no call")
        family = getattr(stats, call.func.id, None)
        if not hasattr(family, "rvs"):
            raise ValueError(f"scipy.stats has no law {call.func.id}")
        options = {str(option.arg): ast.literal_eval(option.value) for option in call.keywords}
        return name.strip(), family(*map(ast.literal_eval, call.args), **options)  # type: ignore[misc]
    except (SyntaxError, TypeError, ValueError) as error:
        raise ValueError(
            f"--law must look like 'load=lognorm(0.6)', not '{text}': {error}"
        ) from None


def _like(table: Table, values: Array, result: Result) -> Table:
    """The input's own names and order, which a result's arrays do not keep."""
    weights = result.weights if result.is_weighted else None
    return replace(
        table, values=values, weights=weights, points=None, annotations=result.annotations
    )
