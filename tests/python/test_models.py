"""Targets from PyMC, NumPyro, JAX and PyTorch, against the real libraries."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import cloudpickle
import numpy as np
import pytest

import radonflow as rf
from radonflow._inputs import as_table

pytestmark = pytest.mark.slow

CENTRES = np.array([[11.0, 12, 13], [21, 22, 23]])
RNG = np.random.default_rng(0)


def with_pymc():
    import pymc as pm

    with pm.Model() as model:
        pm.Normal("m", pm.Data("centres", CENTRES), 0.1)
        g = pm.Gamma("g", 3, 1, initval=2.5)
        pm.Dirichlet("p", [2, 3, 5])
        pm.Uniform("under", 0, g)
        pm.Deterministic("doubled", 2 * g)
        return rf.from_pymc(), model


def numpyro_model(centres, *, shape):
    import numpyro
    import numpyro.distributions as dist

    numpyro.sample("m", dist.Normal(centres, 0.1).to_event(2))
    g = numpyro.sample("g", dist.Gamma(shape, 1))
    numpyro.sample("p", dist.Dirichlet(np.array([2.0, 3, 5])))
    numpyro.sample("under", dist.Uniform(0, g))
    numpyro.deterministic("doubled", 2 * g)


@pytest.mark.parametrize("library", ["pymc", "numpyro"])
def test_constraints_jacobians_names_and_shapes(library):
    if library == "pymc":
        target, model = with_pymc()
        model["centres"].set_value(-CENTRES)  # the target keeps the data that it was given
    else:
        target = rf.from_numpyro(numpyro_model, CENTRES, shape=3)
    fit = rf.sample(target)
    assert fit.converged
    assert list(fit.draws) == ["m", "g", "p", "under", "doubled"]
    np.testing.assert_allclose(fit.draws["m"].mean(0), CENTRES, atol=0.01)
    assert fit.draws["g"].mean() == pytest.approx(3, abs=0.06)
    assert fit.draws["g"].var() == pytest.approx(3, rel=0.1)
    assert fit.draws["under"].mean() == pytest.approx(1.5, abs=0.06)
    np.testing.assert_allclose(fit.draws["p"].mean(0), [0.2, 0.3, 0.5], atol=0.01)
    np.testing.assert_array_equal(fit.draws["doubled"], 2 * fit.draws["g"])

    # Only 64 bits come back this closely.
    np.testing.assert_allclose(
        target.points_of(as_table("draws", fit.draws)), fit.points, atol=1e-9
    )
    np.testing.assert_equal(pickle.loads(cloudpickle.dumps(target))(fit.points), target(fit.points))


def test_discrete_parameters_are_refused_by_name():
    import numpyro
    import numpyro.distributions as dist
    import pymc as pm

    with pm.Model() as model:
        pm.Normal("x", pm.Poisson("count", 3))
    with pytest.raises(ValueError, match="discrete count"):
        rf.from_pymc(model)
    for distribution in (dist.Poisson(3.0), dist.Bernoulli(0.5)):
        with pytest.raises(ValueError, match="discrete count"):
            rf.from_numpyro(lambda d: numpyro.sample("count", d), distribution)


def test_pymc_takes_a_failed_cholesky_for_zero_density():
    import pymc as pm

    with pm.Model() as model:
        r = pm.Flat("r")
        pm.MvNormal("y", 0, np.eye(2) + r * (1 - np.eye(2)), observed=[0.0, 0.0])
    log_density, score = rf.from_pymc(model)([0.5, 2.0])
    assert log_density.tolist() == [pytest.approx(-np.log(2 * np.pi * np.sqrt(0.75))), -np.inf]
    assert score[0, 0] == pytest.approx(0.5 / 0.75)


def test_pymc_with_an_op_written_in_python():
    import pymc as pm
    from pytensor.graph import Apply, Op

    class Square(Op):
        def make_node(self, x):
            return Apply(self, [x], [x.type()])

        def perform(self, node, inputs, outputs):
            if inputs[0] > 50:
                raise KeyError("my own")
            outputs[0][0] = np.asarray(inputs[0] ** 2)

        def grad(self, inputs, gradients):
            return [2 * inputs[0] * gradients[0]]

    with pm.Model() as model:
        pm.Potential("well", -Square()(pm.Flat("x")))
        target = rf.from_pymc(model)
    x = np.linspace(-1, 1, 500)
    np.testing.assert_allclose(target(x)[0], -(x**2))
    with pytest.raises(KeyError, match="my own"):
        target([0, 60])


def test_jax_pytrees_in_64_bits_with_few_compilations():
    import jax
    import jax.numpy as jnp

    traces = []

    def log_density(position):
        traces.append(position)
        log_g = position["scale"]["log_g"]
        return 3 * log_g - jnp.exp(log_g) - 50 * jnp.sum((position["m"] - CENTRES) ** 2)

    target = rf.from_jax(log_density, {"m": jnp.zeros((2, 3)), "scale": {"log_g": 0}})
    for n in (1, 3, 17, 64, 65, 1000):
        x = RNG.normal(size=(n, 7))
        expected = np.column_stack([100 * (CENTRES.ravel() - x[:, :6]), 3 - np.exp(x[:, 6])])
        np.testing.assert_allclose(target(x)[1], expected, rtol=1e-12)
    fit = rf.sample(target)
    assert len(traces) <= 2
    assert not jax.config.jax_enable_x64
    assert fit.summary().loc["m[0,1]", "mean"] == pytest.approx(12, abs=0.01)
    assert np.exp(fit.draws["scale_log_g"]).var() == pytest.approx(3, rel=0.1)


def test_jax_gives_the_same_bits_on_any_number_of_threads():
    import jax.numpy as jnp

    data = RNG.normal(size=(3000, 3))  # enough for the blocks to be shared out
    target = rf.from_jax(lambda x: jnp.sin(data @ x).sum(), np.zeros(3))
    x = RNG.normal(size=(333, 3))
    alone = target(x, threads=1)
    np.testing.assert_allclose(alone[1], np.cos(x @ data.T) @ data, atol=1e-9)
    np.testing.assert_equal(target(x), alone)


def test_jax_takes_a_failed_cholesky_for_zero_density():
    import jax.numpy as jnp

    target = rf.from_jax(lambda x: jnp.linalg.cholesky(jnp.diag(x))[1, 1], [1.0, 1.0])
    assert target([[1, 4], [-1, 4]])[0].tolist() == [2, -np.inf]
    assert list(target.draws([[1, 4]])) == ["x"]


def test_torch_with_bounds_in_64_bits():
    import torch

    target = rf.from_torch(
        lambda x: torch.distributions.Gamma(3, 1).log_prob(x).sum(),
        1,
        bounds=(0, None),
        names=["g"],
    )
    with torch.no_grad():
        np.testing.assert_allclose(target([0.1])[1], [[3 - np.exp(0.1)]], rtol=1e-14)
    g = rf.sample(target).draws["g"]
    assert (g.mean(), g.var()) == (pytest.approx(3, abs=0.06), pytest.approx(3, rel=0.1))
    assert torch.get_default_dtype() == torch.float32


def test_torch_domain_errors_are_zero_density_and_others_are_not():
    import torch

    def validated(x):
        return torch.distributions.Normal(0, x[0]).log_prob(torch.tensor(0.0)) + 0.5 * np.log(
            2 * np.pi
        )

    def factorised(x):
        return -2 * torch.linalg.cholesky(x[None]).log().sum()

    def branching(x):
        return -x[0].log() if x[0] > 0 else -np.inf

    x = np.array([1.0, 2, -1, 4, 5])
    for log_density in (validated, factorised, branching):
        found, score = rf.from_torch(log_density, 1)(x)
        np.testing.assert_allclose(np.exp(found), np.maximum(0, 1 / x))
        np.testing.assert_allclose(score[x > 0, 0], -1 / x[x > 0])

    def broken(x):
        raise ValueError("my own")

    with pytest.raises(ValueError, match="my own"):
        rf.from_torch(broken, 1)(x)


def test_stan_torch_and_jax_share_a_process():
    import jax.numpy as jnp
    import torch
    from test_stan import rich

    targets = [
        rf.from_torch(lambda x: -torch.dot(x, x), 2),
        rf.from_jax(lambda x: -jnp.dot(x, x), [0, 0]),
        rich(),
    ]
    alone = [rf.sample(target, 64).points for target in targets]
    with ThreadPoolExecutor(3) as pool:
        together = list(pool.map(lambda target: rf.sample(target, 64).points, targets))
    np.testing.assert_equal(together, alone)
