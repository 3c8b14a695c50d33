"""The time of one gradient through each adapter, beside the library's own fastest call.

The model is a logistic regression with 200 observations and 10 coefficients.
"""

import tempfile
from pathlib import Path

import jax
import numpy as np
import pymc as pm
import torch

import radonflow as rf
from benchmarks.harness import best_seconds, duration, print_header, print_row

RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(200, 10)), RNG.integers(2, size=200)
PROGRAM = """
data { matrix[200, 10] X; array[200] int y; }
parameters { vector[10] b; }
model { b ~ std_normal(); y ~ bernoulli_logit(X * b); }
"""


def with_stan():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "regression.stan")
        path.write_text(PROGRAM)
        return rf.from_stan(path, {"X": X, "y": Y}), None


def with_pymc():
    with pm.Model() as model:
        pm.Bernoulli("y", logit_p=X @ pm.Normal("b", shape=10), observed=Y)
    own = model.logp_dlogp_function(ravel_inputs=True, mode="NUMBA")
    own.set_extra_values({})
    return rf.from_pymc(model), lambda points: [own(point) for point in points]


def with_jax():
    def log_density(b):
        return (Y * (X @ b) - jax.nn.softplus(X @ b)).sum() - b @ b / 2

    jax.config.update("jax_enable_x64", True)
    own = jax.jit(jax.vmap(jax.value_and_grad(log_density)))
    return rf.from_jax(log_density, np.zeros(10)), lambda points: jax.device_get(own(points))


def with_torch():
    x, y = torch.tensor(X), torch.tensor(Y)

    def log_density(b):
        return (y * (x @ b) - torch.nn.functional.softplus(x @ b)).sum() - b @ b / 2

    own = torch.vmap(torch.func.grad_and_value(log_density))
    return rf.from_torch(log_density, 10), lambda points: own(torch.tensor(points))


def each(function, points):
    if function is None:
        return ""
    function(points)
    return duration(best_seconds(lambda: function(points)) / len(points))


if __name__ == "__main__":
    print_header("Library", "Batch", "radonflow", "The library")
    for name, build in {
        "Stan": with_stan,
        "PyMC": with_pymc,
        "JAX": with_jax,
        "PyTorch": with_torch,
    }.items():
        target, own = build()
        for n in (64, 1024):
            points = RNG.normal(size=(n, 10))
            print_row(name, n, each(target, points), each(own, points))
