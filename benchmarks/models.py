"""A batch of gradients through `Target` and each adapter, beside the library's own fastest call.

But for Stan, the model is a logistic regression with 200 observations and 10 coefficients.
"""

import subprocess
from functools import partial
from pathlib import Path

import numpy as np

import radonflow as rf
from benchmarks.harness import CORES, POOL, Case, cases, draws

X = draws(200, 10, 1)
Y = (draws(200, 1, 2)[:, 0] > 0).astype(float)
STAN_GRADIENTS = 2**15


def beside(target, name, own, n):
    """`own` gives the scores of a batch."""
    x = draws(n, target.dim)
    for call in (target, own):  # which may compile
        call(x)
    peers = {name: partial(own, x)}
    return Case(lambda threads=None: target(x, threads=threads)[1], peers, agree=1e-9)


def regression(b):
    """Of one point, or of a batch."""
    odds = np.exp(logits := b @ X.T)
    log_density = logits @ Y - np.log1p(odds).sum(-1) - (b * b).sum(-1) / 2
    return log_density, (Y - odds / (1 + odds)) @ X - b


@cases("Target", [(50,), (1001,)])
def batched(n):
    return beside(rf.Target(regression, 10), "the function", lambda x: regression(x)[1], n)


@cases("from_stan", [("volatility", "stanli", 64), ("volatility", "cmdstan", 64)])
def stan(name, engine, n):
    """CmdStan has no call for a gradient, so it takes leapfrog steps, in a process a core."""
    from benchmarks import nuts

    program = Path(__file__).with_name("posteriors") / name / "model.stan"
    target = rf.from_stan(program, data := program.with_name("data.json"), engine=engine)
    x = draws(n, target.dim) / 10
    steps = f"engine=static int_time={STAN_GRADIENTS / CORES * 1e-6} stepsize=1e-6"
    method = f"sample num_warmup=0 num_samples=1 adapt engaged=0 algorithm=hmc {steps}"
    files = ["data", f"file={data}", "output", "file=/dev/null"]
    command = [nuts.compiled(program).exe_file, *method.split(), "init=0.1", *files]

    def ours(threads=None):
        for _ in range(STAN_GRADIENTS // n):
            target(x, threads=threads)

    def theirs():
        list(POOL.map(subprocess.check_output, [command] * CORES))

    return Case(ours, {f"CmdStan ({STAN_GRADIENTS:,} gradients)": theirs})


@cases("from_pymc", [(64,)])
def with_pymc(n):
    import pymc as pm

    with pm.Model() as model:
        pm.Bernoulli("y", logit_p=X @ pm.Normal("b", shape=10), observed=Y)
    own = model.logp_dlogp_function(ravel_inputs=True, mode="NUMBA")
    own.set_extra_values({})
    return beside(rf.from_pymc(model), "PyMC on Numba", lambda x: [own(p)[1] for p in x], n)


def beside_jax(target, log_density, n):
    """The peer is compiled for this very size."""
    import jax

    compiled = jax.jit(jax.vmap(jax.value_and_grad(log_density)))

    def own(x):
        with jax.enable_x64(True):
            return tuple(map(np.asarray, compiled(x)))[1]

    return beside(target, "jit(vmap)", own, n)


@cases("from_jax", [(64,)])
def with_jax(n):
    import jax

    def log_density(b):
        return (Y * (X @ b) - jax.nn.softplus(X @ b)).sum() - b @ b / 2

    return beside_jax(rf.from_jax(log_density, np.zeros(10)), log_density, n)


@cases("from_numpyro", [(64,)])
def with_numpyro(n):
    import numpyro
    from numpyro import distributions
    from numpyro.infer.util import potential_energy

    def model():
        b = numpyro.sample("b", distributions.Normal().expand([10]))
        numpyro.sample("y", distributions.Bernoulli(logits=X @ b), obs=Y)

    target = rf.from_numpyro(model)
    return beside_jax(target, lambda b: -potential_energy(model, (), {}, {"b": b}), n)


@cases("from_torch", [(64,)])
def with_torch(n):
    import torch

    features, labels = torch.tensor(X), torch.tensor(Y)

    def log_density(b):
        logits = features @ b
        return (labels * logits - torch.nn.functional.softplus(logits, 1, 40)).sum() - b @ b / 2

    own = torch.vmap(torch.func.grad_and_value(log_density))
    target = rf.from_torch(log_density, 10)
    return beside(target, "vmap(grad)", lambda x: own(torch.tensor(x))[0].numpy(), n)
