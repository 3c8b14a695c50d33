"""From a model to an ArviZ object, compilation included, beside each library's best sampler.

Each run has a process of its own. "Cold" has empty caches, and "warm" has those that it left.
"""

import os
import subprocess
import sys
import tempfile
import time

import numpy as np

import radonflow as rf
from benchmarks.harness import CORES, print_header, print_row, table

SIZES = [(8, 200), (100, 20_000)]  # groups and rows. In the second, sampling dominates
PEERS = {"pymc": "nutpie", "numpyro": "nuts"}


def simulated(groups, rows):
    """Varying levels and slopes, which both models fit with an LKJ prior."""
    rng = np.random.default_rng(0)
    group, x, effects = (
        np.arange(rows) % groups,
        rng.normal(size=rows),
        rng.normal(size=(groups, 2)),
    )
    return group, x, effects[group, 0] + effects[group, 1] * x + rng.normal(size=rows)


def in_pymc(group, x, y):
    import nutpie
    import pymc as pm

    with pm.Model() as model:
        chol, _, _ = pm.LKJCholeskyCov("chol", n=2, eta=2, sd_dist=pm.Exponential.dist(1))
        a = pm.Normal("mean", shape=2) + pm.Normal("z", shape=(group.max() + 1, 2)) @ chol.T
        pm.Normal("y", a[group, 0] + a[group, 1] * x, pm.HalfNormal("s"), observed=y)
    return {
        "radonflow": lambda: rf.sample(rf.from_pymc(model)).to_arviz(),
        "nutpie": lambda: nutpie.sample(
            nutpie.compile_pymc_model(model), chains=4, seed=0, progress_bar=False
        ),
    }


def in_numpyro(group, x, y):
    import arviz
    import jax
    import numpyro.distributions as dist
    from numpyro import infer, sample

    def model():
        sds = sample("sds", dist.Exponential().expand([2]))
        chol = sds[:, None] * sample("chol", dist.LKJCholesky(2, 2))
        z = sample("z", dist.Normal().expand([group.max() + 1, 2]))
        a = sample("mean", dist.Normal().expand([2])) + z @ chol.T
        sample(
            "y", dist.Normal(a[group, 0] + a[group, 1] * x, sample("s", dist.HalfNormal())), obs=y
        )

    def nuts():
        counts = {"num_warmup": 1000, "num_samples": 1000, "num_chains": 4}
        sampler = infer.MCMC(infer.NUTS(model), **counts, progress_bar=False)
        sampler.run(jax.random.key(0))
        return arviz.from_numpyro(sampler)

    return {"radonflow": lambda: rf.sample(rf.from_numpyro(model)).to_arviz(), "nuts": nuts}


def seconds_of(library, sampler, size, cache):
    """Wall and processor seconds."""
    environment = os.environ | {"PYTENSOR_FLAGS": f"base_compiledir={cache}"}
    if sampler == "nuts":  # a device for each chain, as NumPyro advises
        environment["XLA_FLAGS"] = "--xla_force_host_platform_device_count=4"
    command = [sys.executable, "-m", __name__, library, sampler, *map(str, size)]
    return subprocess.check_output(command, env=environment, text=True).split()[-2:]


@table
def model_to_arviz():
    print(f"\nWall seconds on {CORES} cores, and processor seconds in brackets.")
    print_header("Library", "Groups, rows", "Caches", "radonflow", "Peer", "Its time", "Lead")
    for library, peer in PEERS.items():
        for size in SIZES:
            with tempfile.TemporaryDirectory() as folder:
                for caches in ("cold", "warm") if library == "pymc" else ("cold",):
                    ours, theirs = (
                        seconds_of(library, sampler, size, f"{folder}/{sampler}")
                        for sampler in ("radonflow", peer)
                    )
                    times = ["{} ({})".format(*pair) for pair in (ours, theirs)]
                    lead = f"{float(theirs[0]) / float(ours[0]):.1f}×"
                    print_row(library, size, caches, times[0], peer, times[1], lead)


if __name__ == "__main__":
    library, sampler, *size = sys.argv[1:]
    run = {"pymc": in_pymc, "numpyro": in_numpyro}[library](*simulated(*map(int, size)))[sampler]
    wall, processor = time.perf_counter(), time.process_time()
    run()
    print(f"{time.perf_counter() - wall:.1f} {time.process_time() - processor:.1f}")
