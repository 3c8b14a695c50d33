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


def test_pymc_angles_ordered_vectors_and_single_precision():
    import pymc as pm
    import pytensor

    with pytensor.config.change_flags(floatX="float32"), pm.Model():
        pm.VonMises("angle", 3, 1)
        pm.Normal("sorted", shape=3, transform=pm.distributions.transforms.ordered)
        pm.ZeroSumNormal("contrast", shape=4)
        target = rf.from_pymc()
    assert np.isfinite(target(RNG.normal(size=(100, target.dim)))[0]).all()
    draws = rf.sample(target).draws
    assert np.cos(draws["angle"] - 3).mean() == pytest.approx(0.4464, abs=0.03)
    np.testing.assert_allclose(draws["sorted"].mean(0), [-0.846, 0, 0.846], atol=0.04)
    np.testing.assert_allclose(draws["contrast"].var(0), 0.75, rtol=0.1)
    assert abs(draws["contrast"].sum(1)).max() < 1e-12


def test_an_angle_keeps_its_mass_and_its_law():
    import numpyro
    import numpyro.distributions as dist
    from numpyro.infer.reparam import CircularReparam

    def model():
        with numpyro.handlers.reparam(config={"angle": CircularReparam()}):
            numpyro.sample("angle", dist.VonMises(3.0, 1.0))

    target = rf.from_numpyro(model)
    x, gap = np.linspace(-20, 20, 4001, retstep=True)
    log_density, score = target(x)
    masses = np.exp(log_density) * gap
    assert (masses.sum(), masses @ np.cos(x - 3)) == pytest.approx((1, 0.44639), abs=1e-5)
    np.testing.assert_allclose(score[1:-1, 0], np.gradient(log_density, gap)[1:-1], atol=1e-3)
    points = target.unconstrain(RNG.vonmises(3, 1, 20_000))
    assert np.mean(target(points)[1] * points) == pytest.approx(-1, abs=0.1)  # Stein's identity


def test_random_models_are_refused_by_name():
    import numpyro
    import numpyro.distributions as dist
    import pymc as pm

    def subsampled():
        with numpyro.plate("rows", 100, subsample_size=10):
            numpyro.sample("x", dist.Normal())

    with pytest.raises(ValueError, match="plate rows subsamples"):
        rf.from_numpyro(subsampled)
    with pytest.raises(ValueError, match="point has a Delta"):
        rf.from_numpyro(lambda: numpyro.sample("point", dist.Delta(1.0)))
    with pytest.raises(ValueError, match="y observes a masked array"):
        rf.from_numpyro(lambda: numpyro.sample("y", dist.Normal(), obs=np.ma.masked_all(2)))
    with pm.Model(), pytest.raises(ValueError, match=r"^y draws random numbers"):
        batch = pm.Minibatch(np.zeros(100), batch_size=10)
        pm.Normal("y", pm.Normal("x"), observed=batch, total_size=100)
        rf.from_pymc()


@pytest.mark.parametrize("ours_first", [True, False])
def test_the_users_jax_and_ours_keep_their_own_precision(ours_first):
    import jax
    import numpyro
    import numpyro.distributions as dist

    index, data = np.array([0, 1, 1]), np.array([0.1, 0.2, 0.3])
    own = jax.jit(lambda a: a[index] + data)

    def model():
        a = numpyro.sample("a", dist.Normal().expand([2]))
        numpyro.sample("y", dist.Normal(a[index] - data), obs=np.zeros(3))

    if not ours_first:
        own(np.zeros(2))
    target = rf.from_numpyro(model)
    data += 1  # the target keeps the data that it was given
    np.testing.assert_allclose(target([[0, 0]])[1], [[0.1, 0.5]], rtol=1e-14)
    assert own(np.zeros(3)).dtype == np.float32


def test_numpyro_with_a_bound_on_its_data_and_a_dict_of_deterministics():
    import numpyro
    import numpyro.distributions as dist

    def model(y):
        top = numpyro.sample("top", dist.Exponential(1.0))
        numpyro.sample("y", dist.Uniform(0, top), obs=y)
        numpyro.deterministic("facts", {"half": top / 2, "is_high": top > 2})

    target = rf.from_numpyro(model, np.array([0.5, 1.5]))
    points = np.log([1.0, 3.0])
    np.testing.assert_allclose(target(points)[0], [-np.inf, -3 - np.log(3)])
    draws = target.draws(points)
    np.testing.assert_allclose(draws["facts_half"], [0.5, 1.5])
    assert draws["facts_is_high"].tolist() == [False, True]


def test_a_large_log_likelihood_waits_until_it_is_asked_for():
    import numpyro
    import numpyro.distributions as dist

    def model(y):
        numpyro.sample("y", dist.Normal(numpyro.sample("mean", dist.Normal())), obs=y)

    target, points = rf.from_numpyro(model, np.zeros(9000)), RNG.normal(size=(1000, 1))
    annotations = target.annotations(points)
    fit = rf.Result(points, np.full(1000, 1e-3), target.draws(points), annotations=annotations)
    assert not hasattr(fit.to_arviz(), "log_likelihood")
    found = fit.to_arviz(log_likelihood=True).log_likelihood["y"][0, :, -1]
    np.testing.assert_allclose(found, -(points[:, 0] ** 2 + np.log(2 * np.pi)) / 2)
    with pytest.raises(ValueError, match="a large one is not saved"):
        pickle.loads(pickle.dumps(fit)).to_arviz(log_likelihood=True)


def test_torch_refuses_what_escapes_autograd():
    import torch

    escaping = [
        lambda x: -(x[0].item() ** 2),
        lambda x: -(x[0] ** 2) - x[1].item() ** 2,
        lambda x: -(x * x.detach()).sum(),
        torch.inference_mode()(lambda x: -(x**2).sum()),
    ]
    for log_density in escaping:
        with pytest.raises(ValueError, match="escapes autograd"):
            rf.from_torch(log_density, 2)
    with torch.inference_mode():
        assert rf.from_torch(lambda x: -(x**2).sum(), 1)([3])[1] == -6
    assert rf.from_torch(lambda x: 0.0, 1, bounds=(0, 1))([0])[1] == 0
    assert rf.from_torch(lambda x: -(x.float() ** 2).sum() - 1e4, 1)([3])[1] == -6


def test_entries_that_numpyro_masks_out_leave_the_posterior_proper():
    import numpyro
    import numpyro.distributions as dist

    def model():
        mean = numpyro.sample("mean", dist.Normal())
        with numpyro.plate("row", 3):
            seen = np.array([True, False, True])
            numpyro.sample("y", dist.LogNormal(mean), obs=np.exp([1, 0, 2]), obs_mask=seen)

    fit = rf.sample(rf.from_numpyro(model))
    imputed = np.log(fit.draws["y"][:, 1])
    assert fit.converged
    assert (imputed.mean(), imputed.var()) == pytest.approx((1, 4 / 3), abs=0.08)
