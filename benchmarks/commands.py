"""Each command as a new process, beside a process that does the same job with the best peer.

Both sides start Python, import what they need, read the file, work and write a table. Both have
compiled bytecode, as pip leaves it, and a Stan model is compiled beforehand.
"""

import os
import subprocess
import sys
import tempfile
from functools import cache, partial
from pathlib import Path

import radonflow as rf
from benchmarks.harness import (
    POOL,
    Case,
    cases,
    draws,
    weights_for,
)

SCRATCH = tempfile.TemporaryDirectory()
FOLDER = Path(SCRATCH.name)
ENVIRONMENT = os.environ | {
    "PYTHONDONTWRITEBYTECODE": "",
    "PYTHONPYCACHEPREFIX": str(Path(tempfile.gettempdir(), "radonflow-benchmarks", "bytecode")),
    # Or POT imports each of these that is installed.
    **{f"POT_BACKEND_DISABLE_{name}": "1" for name in ("PYTORCH", "JAX", "CUPY", "TENSORFLOW")},
}
SMALL_FILE = 10**6  # numbers. Beyond this NumPy's text reader is far behind Polars'


def python(*arguments):
    done = subprocess.run(
        [sys.executable, *map(str, arguments)], capture_output=True, env=ENVIRONMENT, text=True
    )
    assert done.returncode in (0, 3), done.stderr


def command(*arguments, threads=None):
    python("-m", "radonflow", *arguments, *(["--threads", threads] if threads else []))


def peer(*arguments):
    return partial(python, "-m", "benchmarks.command_peers", *arguments)


@cache
def write_bytecode():
    jobs = "goodpoints.compress, ot, polars, scipy.cluster.vq, sklearn.cluster, radonflow.cli"
    python("-c", f"import {jobs}, benchmarks.blocked")


@cache
def file_of(format, rows, d, weighted=False):
    write_bytecode()
    values = draws(rows, d, seed=rows)
    path = FOLDER / f"{format}-{rows}-{d}-{weighted}.{'npy' if format == 'npy' else 'csv'}"
    rf.Result(values, weights_for(rows, weighted), {"x": values}).save(path, format)
    return path


def readers(format, size):
    return ["NumPy"] if format == "npy" else ["NumPy"] * (size < SMALL_FILE) + ["Polars"]


def compressing(name, jobs, format, rows, d, n, weighted):
    path, output = file_of(format, rows, d, weighted), FOLDER / "few.csv"
    peers = {
        f"{label} with {reader}": peer(job, reader, path, n, output)
        for label, job in jobs.items()
        for reader in readers(format, rows * d)
    }
    return Case(partial(command, name, path, "-n", n, "-o", output), peers)


# goodpoints gives √N of N rows, for N a power of 4.
@cases(
    "radonflow thin", [("csv", 256, 2, 16), ("cmdstan", 4096, 101, 64), ("csv", 1_000_000, 2, 512)]
)
def thin(format, rows, d, n, weighted=False):
    return compressing("thin", {"goodpoints": "thin"}, format, rows, d, n, weighted)


@cases("radonflow quantize", [("csv", 500, 2, 50), ("csv", 100_000, 10, 256, True)])
def quantize(format, rows, d, n, weighted=False):
    jobs = {"scikit-learn's k-means": "kmeans"}
    if rows * d * n < 10**8 and not weighted:  # SciPy starts sooner, and then falls behind
        jobs["SciPy's k-means"] = "scipy_kmeans"
    return compressing("quantize", jobs, format, rows, d, n, weighted)


@cases("radonflow compare", [("cmdstan", 257, 4001, 10)])
def compare(format, n, m, d):
    paths = file_of(format, n, d), file_of(format, m, d)
    peers = {
        f"NumPy and POT with {reader}": peer("compare", reader, *paths)
        for reader in readers(format, m * d)
    }
    return Case(partial(command, "compare", *paths), peers)


@cases("radonflow sample", [("centred_schools",), ("centred_groups",)])
def sample_stan(name):
    """The peer is four of CmdStan's chains, one to a core at a time, with no Python at all."""
    from benchmarks import nuts

    write_bytecode()
    program = Path(__file__).with_name("posteriors") / name / "model.stan"
    rf.from_stan(program, data := program.with_name("data.json"))
    start = [nuts.compiled(program).exe_file, "sample", "random", "seed=1", "data", f"file={data}"]
    chains = [[*start, f"id={k}", "output", f"file={FOLDER}/chain_{k}.csv"] for k in range(1, 5)]
    run = partial(subprocess.run, capture_output=True, check=True)
    return Case(
        partial(command, "sample", program, "--data", data, "-o", FOLDER / "posterior.csv"),
        {"CmdStan's NUTS": lambda: list(POOL.map(run, chains))},
    )
