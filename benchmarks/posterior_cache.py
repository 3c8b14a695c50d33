"""Makes each run in a process of its own, and keeps a summary that any reference can score."""

import json
import multiprocessing
import re
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np

from benchmarks.posterior_samplers import SAMPLERS, Clock, parameters_of, target_of

MOST_POINTS = 1024  # order statistics of each entry
MOST_DERIVED_ENTRIES = 256  # of a variable that is not a parameter


@dataclass
class Summary:
    status: str
    cap: float
    note: str = ""
    gradients: int = 0
    cpu: float = 0.0
    wall: float = 0.0
    gradient_cpu: float = np.nan  # of one, at the run's own draws
    least_ess: float | None = None
    scales: list = field(default_factory=list)
    # For each variable a row of means, one of sds, and then standardised order statistics.
    variables: dict = field(default_factory=dict)

    @property
    def converged(self):
        return self.status == "converged"

    def moments(self, name):
        return self.variables[f"{name} moments"]

    def ordered(self, name):
        mean, sd = self.moments(name)
        return mean + sd * self.variables[name]


def condensed(name, values):
    mean, sd = values.mean(0), values.std(0)
    count = min(len(values), MOST_POINTS)
    rows = ((np.arange(count) + 0.5) * len(values) / count).astype(int)
    ordered = (np.sort(values, axis=0)[rows] - mean) / np.where(sd > 0, sd, 1)
    return {f"{name} moments": np.array([mean, sd]), name: ordered.astype(np.float32)}


def seconds_of_a_gradient(target, parameters):
    try:
        points = target.unconstrain(parameters[:: len(parameters) // 32])
    except ValueError:  # rounding can put a draw just outside its constraint
        return np.nan
    target(points[:1], threads=1)
    while True:
        start = time.process_time()
        target(points, threads=1)
        if (spent := time.process_time() - start) > 0.004:
            return spent / len(points)
        points = np.tile(points, (4, 1))


def scales_among(parameters, program):
    """Those declared positive, but for probabilities."""
    bounds = r"<\s*lower\s*=\s*0\.?0*\s*(,\s*upper\s*=(?!\s*1\.?0*\s*>)[^>]*)?>"
    declaration = rf"({bounds}|positive_ordered)[^;]*\s"
    return [name for name in parameters if re.search(rf"{declaration}{name}\s*;", program)]


def _summarise(folder, sampler, seed, threads, cap):
    is_cmdstan = sampler.startswith("nuts")
    if not is_cmdstan:
        resource.setrlimit(resource.RLIMIT_CPU, (round(2 * cap + 30),) * 2)  # should it hang
    clock = Clock(cap)
    try:
        draws = SAMPLERS[sampler](folder, seed, threads, clock)
    except KeyboardInterrupt:
        if clock.cpu < 0.9 * cap:
            raise
        return Summary("out of time", cap, cpu=clock.cpu, wall=clock.wall)
    summary = Summary(
        draws.status,
        cap,
        draws.note,
        draws.gradients,
        clock.cpu,
        clock.wall,
        np.nan,
        draws.least_ess,
    )
    if not draws.variables:
        return summary
    target = target_of(folder)
    parameters = parameters_of(target)
    summary.scales = scales_among(parameters, (folder / "model.stan").read_text())
    if not is_cmdstan:
        columns = np.hstack([draws.variables[name] for name in parameters])
        summary.gradient_cpu = seconds_of_a_gradient(target, columns)
    with np.errstate(all="ignore"):
        for name, values in draws.variables.items():
            entries = None if name in parameters else MOST_DERIVED_ENTRIES
            summary.variables |= condensed(name, values[:, :entries].astype(float))
    return summary


def in_a_fork(work, *arguments):
    """So that a crash or a leak ends with its run."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        return pool.submit(work, *arguments).result()


def run(folder, sampler, seed, threads, cap):
    if sampler != "radonflow":
        import arviz  # noqa: F401  (once, and not in every fork)
    try:
        return in_a_fork(_summarise, folder, sampler, seed, threads, cap)
    except (ValueError, RuntimeError) as error:
        return Summary("failed", cap, str(error).partition("\n")[0][:200])


@dataclass
class Cache:
    folder: Path | None  # None keeps nothing
    threads: int

    def _path(self, posterior, sampler, seed):
        return self.folder / posterior.name / f"{sampler}-threads{self.threads}-seed{seed}.npz"

    def read(self, *key):
        if not self.folder or not self._path(*key).exists():
            return None
        with np.load(self._path(*key)) as file:
            arrays = dict(file)
        return Summary(**json.loads(str(arrays.pop("run header"))), variables=arrays)

    def write(self, summary, *key):
        if not self.folder:
            return
        path, header = self._path(*key), asdict(summary)
        path.parent.mkdir(parents=True, exist_ok=True)
        arrays = header.pop("variables") | {"run header": json.dumps(header)}
        np.savez(path.with_suffix(".part.npz"), **arrays)
        path.with_suffix(".part.npz").replace(path)
