"""radonflow sample"""

import json
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import click

from radonflow import _core, _sample
from radonflow._arguments import require_packages
from radonflow._inputs import as_table
from radonflow._methods import METHODS, Method
from radonflow._pair_flows import BirthDeath
from radonflow._result import Result
from radonflow._target import Target
from radonflow.cli import options
from radonflow.cli.output import Output
from radonflow.cli.reporting import say
from radonflow.cli.targets import BUILT_IN


@click.command(epilog=options.lists({"Built-in targets": BUILT_IN, "Methods": ["auto", *METHODS]}))
@click.argument("name", metavar="TARGET")
@click.option(
    "-n",
    "--n-particles",
    type=int,
    metavar="N",
    help="How many. [default: 1024, or the rows of a table in --init]",
)
@options.model_options
@options.output_options
@click.option(
    "--method",
    type=click.Choice(["auto", *METHODS]),
    default="auto",
    metavar="NAME",
    show_default=True,
    help="One of the methods below. Only auto may fall back on its warm-up's draws.",
)
@click.option("--steps", type=int, metavar="N", help="Exactly this many flow steps.")
@click.option("--step-size", type=float, help="Take plain Euler steps, with no tuning.")
@click.option("--directions", type=click.Choice(["single", "frame"]), help="Of a Radon flow.")
@options.kernel_options
@click.option(
    "--set", "settings", multiple=True, metavar="NAME=VALUE", help="Any other option of the method."
)
@click.option(
    "--init",
    metavar="FILE|JSON",
    help="Where to start: a table of constrained values, an earlier result, or one guess as JSON, "
    'such as {"mu": 2} by name or [2, 0] on the unconstrained scale.',
)
@click.option("--max-gradients", type=int, metavar="N", help="Evaluate at most this many points.")
@click.option(
    "--check-gradient/--no-check-gradient",
    default=None,
    help="Whether to compare the score with the log density first. [default: if hand-written]",
)
@click.option("--trajectory", default=0, metavar="K", help="Keep every K-th step's particles.")
@click.option("--batch", type=int, metavar="N", help="Evaluate about this many points at once.")
@click.option("--evidence", is_flag=True, help="Also estimate the log of the model's evidence.")
@options.run_options
@click.option(
    "--workers",
    metavar="N",
    type=click.IntRange(min=1),
    help="Evaluate the target in this many processes.",
)
@click.option(
    "--scheduler", metavar="ADDRESS", help="Evaluate the target on this Dask scheduler's workers."
)
def sample(
    name: str,
    n_particles: int | None,
    model: options.Model,
    output: Output,
    method: str,
    steps: int | None,
    step_size: float | None,
    directions: str | None,
    kernel: _core.Kernel | None,
    settings: tuple[str, ...],
    init: str | None,
    max_gradients: int | None,
    check_gradient: bool | None,
    trajectory: int,
    batch: int | None,
    evidence: bool,
    running: dict[str, Any],
    workers: int | None,
    scheduler: str | None,
) -> None:
    """Find particles that stand for a distribution.

    TARGET is model.stan, file.py:name or a built-in target. A file.py that defines log_likelihood
    and prior is sampled without gradients.
    """
    given = {"step_size": step_size, "directions": directions, "kernel": kernel}
    chosen = _method(method, {k: v for k, v in given.items() if v is not None} | _parse(settings))
    has_weights = isinstance(chosen, BirthDeath) and chosen.form == "weights"
    output.check([name, model.data, init, *running.values()], has_weights)
    if trajectory and output.chosen_format != "result":
        raise ValueError("--trajectory needs an output that keeps the whole result, such as .npz")
    target = model.load(name)
    with _executor(workers, scheduler) as executor:
        result = _sample.sample(
            target,
            n_particles,
            method=chosen,
            init=_init(init, target) if init else None,
            max_gradients=max_gradients,
            steps=steps,
            check_gradient=check_gradient,
            trajectory=trajectory,
            executor=executor,
            batch=batch,
            evidence=evidence,
            progress_bar=output.progress_bar,
            **running,
        )
        if evidence:
            found = result.log_evidence
            shown = "none" if found is None else f"{found.value:.4f} ± {found.standard_error:.2g}"
            say(f"Log evidence: {shown}")
        if output.chosen_format == "cmdstan" and result.draws:
            result = _with_log_density(result, target)
        output.deliver(result)


def _init(given: str, target: Target) -> Any:
    is_inline = given.lstrip().startswith(("{", "["))
    if not is_inline and Path(given).suffix != ".json":
        return target.points_of(as_table("--init", Path(given), finite=False))
    try:
        return json.loads(given if is_inline else Path(given).read_bytes())
    except ValueError as error:
        raise ValueError(f"--init is not valid JSON: {error}") from None


def _with_log_density(result: Result, target: Target) -> Result:
    """A model's result has it already."""
    if result.annotations.log_density is not None:
        return result
    log_density = target.log_density(result.points)
    return replace(result, annotations=result.annotations.with_log_density(log_density))


def _parse(settings: tuple[str, ...]) -> dict[str, Any]:
    parsed = {}
    for setting in settings:
        name, equals, text = setting.partition("=")
        if not equals:
            raise ValueError(f"--set takes NAME=VALUE, not {setting!r}")
        try:
            parsed[name.replace("-", "_")] = json.loads(text)
        except ValueError:
            parsed[name.replace("-", "_")] = text
    return parsed


def _method(name: str, settings: dict[str, Any]) -> Method | str:
    known = [field.name for field in fields(METHODS[name])] if name in METHODS else []
    if unknown := [setting for setting in settings if setting not in known]:
        choices = f"Its options are {', '.join(known)}" if known else "Name a method with --method"
        raise ValueError(f"the method {name} takes no {unknown[0]}. {choices}")
    return METHODS[name](**settings) if name in METHODS else name


@contextmanager
def _executor(workers: int | None, scheduler: str | None) -> Iterator[Any]:
    if workers and scheduler:
        raise ValueError("give --workers or --scheduler, not both")
    if scheduler:
        require_packages("--scheduler", "dask", "distributed")
        from distributed import Client

        with Client(scheduler) as client:
            yield client
    elif workers:
        import multiprocessing
        from concurrent.futures import ProcessPoolExecutor

        context = multiprocessing.get_context("spawn")  # JAX's threads do not survive a fork
        pool = ProcessPoolExecutor(workers, context, signal.signal, (signal.SIGINT, signal.SIG_IGN))
        try:
            yield pool
        finally:
            for worker in multiprocessing.active_children():
                worker.terminate()  # after Ctrl-C, it may be deep in a chunk
            pool.shutdown(cancel_futures=True)
    else:
        yield None
