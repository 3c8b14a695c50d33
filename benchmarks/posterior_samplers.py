"""The samplers that `benchmarks.posteriors` runs, each on its defaults.

Each takes a posterior's folder, a seed and a number of threads, and gives the `Draws` of one run.
radonflow and nutpie call the same native gradient: stanli's, through BridgeStan's C interface.
Neither reading nor compiling the model is timed. A KeyboardInterrupt means that time is up.
"""

import os
import signal
import time
import warnings
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial

import numpy as np

import radonflow as rf

# A run of chains has converged with these, by ArviZ's rank-normalised estimates.
MOST_R_HAT, LEAST_ESS = 1.015, 400


@dataclass
class Draws:
    status: str
    gradients: int
    variables: dict = field(default_factory=dict)  # each (draws, entries), in Stan's order
    note: str = ""
    least_ess: float | None = None  # what chains claim for their worst parameter


class Clock:
    """Times the sampling alone, and interrupts it after `cap` CPU seconds."""

    def __init__(self, cap):
        self.cap, self.cpu, self.wall = cap, 0.0, 0.0

    @staticmethod
    def _now():
        children = os.times().children_user + os.times().children_system
        return np.array([time.process_time() + children, time.perf_counter()])

    @contextmanager
    def running(self):
        signal.signal(signal.SIGPROF, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_PROF, self.cap)
        start = self._now()
        try:
            yield
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
            self.cpu, self.wall = self._now() - start


def target_of(folder):
    """On stanli, however slow, if it takes the model. If it does not, nutpie's runs fail."""
    load = partial(rf.from_stan, folder / "model.stan", folder / "data.json")
    try:
        return load(engine="stanli")
    except ValueError:
        return load(engine="cmdstan")


def parameters_of(target):
    return list(dict.fromkeys(label.partition(".")[0] for label in target.parameter_labels()))


def flattened(values, leading=1):
    """With a variable's entries along one axis, the first index fastest."""
    entries = np.transpose(values, [*range(leading), *range(values.ndim - 1, leading - 1, -1)])
    return entries.reshape(*values.shape[:leading], -1)


def run_radonflow(folder, seed, threads, clock):
    target = target_of(folder)
    with warnings.catch_warnings(action="ignore"), clock.running():
        fit = rf.sample(target, seed=seed, threads=threads, progress_bar=False)
    if fit.status == "interrupted":
        return Draws("out of time", fit.n_gradients)
    variables = {name: flattened(values) for name, values in fit.draws.items()}
    return Draws(fit.status, fit.n_gradients, variables, "" if fit.converged else fit.message)


def nutpie_chains(program, data, seed, clock, **options):
    """Each variable as (chains, draws, entries), the gradients, and the divergences.

    If time runs out, the chains are cut to the shortest. Building ArviZ's object is not timed.
    """
    import nutpie
    import pyarrow as pa
    import stanli
    from nutpie.compile_stan import CompiledStanModel, _lib

    bridge = stanli.bridgestan_model(stan_code=program, data=data)
    library = _lib.StanLibrary(bridge.lib_path)
    native = _lib.StanModel(library, {}, {}, {}, 0, bridge.data, None)
    model = CompiledStanModel(
        dims={}, _coords={}, code=program, data=None, library=library, model=native
    )
    with clock.running():
        trace = nutpie.sample(
            model, chains=4, seed=seed, progress_bar=False, return_raw_trace=True, **options
        )
    draws, stats = ([pa.record_batch(batch) for batch in part] for part in trace.get_arrow_trace())
    gradients = sum(int(chain["n_steps"].to_numpy().sum()) for chain in stats)
    kept = [np.flatnonzero(~np.array(chain["tuning"], dtype=bool)) for chain in stats]
    length = min(map(len, kept)) if len(kept) == 4 else 0
    if length == 0:
        return {}, gradients, 0

    def gathered(batches, name):
        shape = (batches[0].field(name).metadata or {}).get(b"shape", b"").decode()
        shape = [int(size) for size in shape.split(",") if size]
        parts = [b[name].slice(rows[0], length) for b, rows in zip(batches, kept, strict=True)]
        values = np.array([np.array(part.flatten() if shape else part) for part in parts])
        return flattened(values.reshape(4, length, *shape), leading=2)

    variables = {name: gathered(draws, name) for name in draws[0].schema.names}
    return variables, gradients, int(gathered(stats, "diverging").sum())


def judged(folder, chains, gradients, divergences):
    import arviz

    columns = np.concatenate([chains[name] for name in parameters_of(target_of(folder))], axis=2)
    columns = [column for column in np.moveaxis(columns, 2, 0) if np.ptp(column) > 1e-12]
    r_hat = max(float(arviz.rhat(column)) for column in columns)
    ess = min(float(arviz.ess(column)) for column in columns)
    return Draws(
        "converged" if r_hat <= MOST_R_HAT and ess >= LEAST_ESS else "not converged",
        gradients,
        {name: np.concatenate(values) for name, values in chains.items()},
        f"R-hat {r_hat:.3f}, ESS {ess:.0f}, {divergences} divergences",
        ess,
    )


def run_nutpie(folder, seed, threads, clock, low_rank):
    chains, gradients, divergences = nutpie_chains(
        (folder / "model.stan").read_text(),
        folder / "data.json",
        seed,
        clock,
        cores=threads,
        low_rank_modified_mass_matrix=low_rank,
    )
    if clock.cpu >= clock.cap or not chains:
        return Draws("out of time", gradients)
    return judged(folder, chains, gradients, divergences)


def run_nuts(folder, seed, threads, clock, metric):
    """CmdStan's own compiled gradient. Its processes have no cap, and its time includes writing."""
    from benchmarks import nuts

    run = partial(nuts.run, folder / "model.stan", seed + 1, threads, metric=metric)
    nuts.compiled(folder / "model.stan")
    with clock.running():
        fit = run(save_warmup=True)
    gradients = fit.draws(inc_warmup=True)[:, :, fit.column_names.index("n_leapfrog__")].sum()
    if clock.wall < 5:  # writing the warm-up, which only the count needs, would weigh on its time
        with clock.running():
            run()
    variables = fit.stan_variables().items()
    chains = {name: flattened(values).reshape(4, 1000, -1) for name, values in variables}
    return judged(folder, chains, int(gradients), fit.divergences.sum())


NUTPIE = ["nutpie", "nutpie-low-rank"]
SAMPLERS = {
    "radonflow": run_radonflow,
    "nutpie": partial(run_nutpie, low_rank=False),
    "nutpie-low-rank": partial(run_nutpie, low_rank=True),
    "nuts": partial(run_nuts, metric="diag_e"),
    "nuts-dense": partial(run_nuts, metric="dense_e"),
}
