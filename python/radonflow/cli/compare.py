"""radonflow compare"""

from pathlib import Path
from typing import Any

import click

from radonflow import _compare, _core
from radonflow._table import Table, match_columns
from radonflow._target import Target
from radonflow.cli import options
from radonflow.cli.output import check_files, save_plot
from radonflow.cli.targets import names_a_target


@click.command()
@click.argument("sources", nargs=-1, required=True, metavar="POINTS... [vs] REFERENCE...")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, and not a table.")
@click.option("--plot", type=options.FILE, help="Also draw the ratios: .png, .pdf or .svg.")
@options.reader_options
@options.kernel_options
@options.model_option
@options.model_options
@options.seed_options
def compare(
    sources: tuple[str, ...],
    as_json: bool,
    plot: Path | None,
    reader: options.Reader,
    kernel: _core.Kernel | None,
    model_name: str | None,
    model: options.Model,
    running: dict[str, Any],
) -> None:
    """Judge the draws in POINTS by every distance that applies.

    REFERENCE is one or more files of draws, or a target as `sample` takes. Each distance stands
    beside its level for independent draws. POINTS is the first file, or all before the word vs.
    """
    points, reference = _sides(sources)
    check_files([*points, *reference, model.data], None, plot)
    if len(reference) == 1 and names_a_target(reference[0]) and model_name is None:
        model_name, reference = reference[0], ()
    if not reference and model_name is None:
        raise click.UsageError("Give REFERENCE: files of draws, or a target.")
    first = reader.read(points, finite=bool(reference))
    pairs: list[tuple[Table, Table | Target]] = []
    if reference:
        pairs.append(match_columns(first, reader.read(reference), points[0], reference[0]))
    if target := model.load_if_named(model_name, len(first.labels)):
        pairs.append((first, target))
    distances: dict[str, _compare.Distance] = {}
    for x, y in pairs:  # a model beside draws adds only what they cannot give
        found = _compare.compare(x, y, kernel, **running)
        distances |= {name: row for name, row in found.items() if name not in distances}
    comparison = _compare.Comparison(distances)
    click.echo(comparison.to_json() if as_json else repr(comparison))
    if plot:
        save_plot(comparison.plot, plot)


def _sides(sources: tuple[str, ...]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    if "vs" in sources[1:]:
        split = sources.index("vs", 1)
        return sources[:split], sources[split + 1 :]
    if len(sources) > 2:  # a shell pattern may have put the first sampler's other chains here
        click.echo(
            f"Judging {sources[0]} alone, against the other {len(sources) - 1} files together. "
            "To judge several files, put vs before the reference.",
            err=True,
        )
    return sources[:1], sources[1:]
