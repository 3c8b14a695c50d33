"""The command line. docs/command-line.md describes it."""

import click

from radonflow.cli.compare import compare
from radonflow.cli.compress import quantize, thin
from radonflow.cli.reporting import ReportingGroup
from radonflow.cli.sample import sample


@click.group(
    cls=ReportingGroup,
    commands=[sample, thin, quantize, compare],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="radonflow")
def main() -> None:
    """A few points that stand for a distribution far better than random draws.

    Exit codes: 0 done, 2 bad input, 3 not converged (the output is still written),
    130 interrupted.
    """
