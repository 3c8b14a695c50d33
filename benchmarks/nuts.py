"""Runs CmdStan's NUTS, as a rival and as a source of reference values."""

import logging
import os
import shutil
import tempfile
from functools import cache
from pathlib import Path

import cmdstanpy

cmdstanpy.utils.get_logger().setLevel(logging.ERROR)
CORES = len(os.sched_getaffinity(0))


@cache
def compiled(program):
    """Builds beside a copy, since the posterior's folder may be read-only."""
    folder = Path(tempfile.gettempdir(), "radonflow-benchmarks", program.parent.name)
    folder.mkdir(parents=True, exist_ok=True)
    return cmdstanpy.CmdStanModel(stan_file=shutil.copy2(program, folder))


def run(program, seed, cores=CORES, **options):
    """Four chains. The draws are not read yet."""
    data = program.with_name("data.json")
    return compiled(program).sample(
        data, chains=4, parallel_chains=cores, seed=seed, show_progress=False, **options
    )
