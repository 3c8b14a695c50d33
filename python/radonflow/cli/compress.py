"""radonflow thin and radonflow quantize"""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click
import numpy as np

from radonflow import _compress
from radonflow._arguments import Array
from radonflow._files.formats import FORMATS_WITH_WEIGHTS
from radonflow._inputs import as_table
from radonflow._result import Result
from radonflow._table import Table, match_columns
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
    "--weights", metavar="COLUMN", help="The column that weighs the rows."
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
@options.reader_options
@weights_option
@click.option(
    "--method",
    type=click.Choice(THIN_METHODS),
    default="auto",
    show_default=True,
    help="How to pick. Only stein, which needs scores, may pick a row twice.",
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
    reader: options.Reader,
    weights: str | None,
    scores: Path | None,
    model_name: str | None,
    model: options.Model,
    running: dict[str, Any],
    **settings: Any,
) -> None:
    """Pick the rows that best stand for the draws in FILES."""
    output.check([*files, scores, model.data, *running.values()])
    if scores and model_name:
        raise ValueError("give --scores or --model, not both")
    if row_numbers and output.chosen_format not in FORMATS_WITH_WEIGHTS:
        raise ValueError("--row-numbers needs a text or Parquet output")
    table = _read(reader, files, weights, finite=model_name is None)
    target = model.load_if_named(model_name, len(table.labels))
    result = _compress.thin(
        table,
        count,
        scores=_aligned(scores, table) if scores else target,
        progress_bar=output.progress_bar,
        **settings,
        **running,
    )
    rows = np.empty(0, int) if result.indices is None else result.indices
    chosen = _like(table, table.values[rows], result)
    if row_numbers:
        values = np.column_stack([rows + 1, chosen.values])
        chosen = replace(chosen, values=values, names=("row__", *chosen.labels))
    output.deliver(result, chosen)


@click.command(epilog=options.lists({"Methods": QUANTIZE_METHODS}))
@click.argument("files", nargs=-1, required=True)
@click.option("-n", "count", type=int, metavar="N", required=True, help="How many points to place.")
@options.output_options
@options.reader_options
@weights_option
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
    init: Path | None,
    model_name: str | None,
    model: options.Model,
    running: dict[str, Any],
    **settings: Any,
) -> None:
    """Place free points that stand for the draws in FILES, or for a target as `sample` takes."""
    output.check([*files, init, model.data, *running.values()])
    is_target = len(files) == 1 and names_a_target(files[0])
    if is_target and (model_name or weights or reader.columns):
        raise ValueError("--model, --weights and --columns go with draws, not with a target")
    table = None if is_target else _read(reader, files, weights, finite=model_name is None)
    target = model.load_if_named(
        files[0] if is_target else model_name, len(table.labels) if table else None
    )
    if init and target:
        settings["init"] = target.points_of(as_table("--init", init, finite=False))
    elif init and table:
        settings["init"] = _aligned(init, table)
    result = _compress.quantize(
        table or target,
        count,
        scores=target if table else None,
        progress_bar=output.progress_bar,
        **settings,
        **running,
    )
    output.deliver(result, _like(table, result.points, result) if table and not target else None)


def _read(
    reader: options.Reader, files: tuple[str, ...], weights: str | None, finite: bool
) -> Table:
    table = reader.read(files, finite)
    if weights is None:
        return table
    if weights in table.labels:  # standard input can be read only once
        column = table.select(files[0], [weights])
    else:
        column = replace(reader, columns=[weights]).read(files)
    if len(column.labels) != 1:
        raise ValueError(f"--weights must name one column, not {len(column.labels)}")
    others = [j for j, label in enumerate(table.labels) if label != column.labels[0]]
    return replace(table.take_columns(others), weights=column.values[:, 0].copy())


def _aligned(path: Path, table: Table) -> Array:
    """A file's columns in the table's order: by name if they have the same names."""
    other = as_table(str(path), path)
    if sorted(other.labels) == sorted(table.labels):
        other = match_columns(table, other)[1]
    return other.values


def _like(table: Table, values: Array, result: Result) -> Table:
    """The input's own names and order, which a result's arrays do not keep."""
    weights = result.weights if result.is_weighted else None
    return replace(table, values=values, weights=weights, points=None)
