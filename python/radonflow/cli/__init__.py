"""The command line."""

import click


@click.group()
@click.version_option(package_name="radonflow")
def main() -> None:
    """A few points that stand for a distribution far better than random draws."""
