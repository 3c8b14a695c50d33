"""Kinds of model from the manuals of PyMC, NumPyro and Stan, against each library's results."""

import numpy as np
import pytest

import radonflow as rf
from radonflow._inputs import as_table

pytestmark = pytest.mark.slow

RNG = np.random.default_rng(0)
X = np.linspace(-1, 1, 20)
GROUP = np.arange(20) % 4
Y = np.sin(2 * X) + 0.3 * RNG.normal(size=20)
COUNTS = RNG.poisson(2, 20)
RANKS = np.digitize(Y, [-0.4, 0.4])


class InPyMC:
    def mixture(pm):
        ordered = pm.distributions.transforms.ordered
        centres = pm.Normal("centres", shape=2, transform=ordered)
        pm.NormalMixture("y", pm.Dirichlet("w", [5, 5]), centres, 0.5, observed=Y)

    def ordinal(pm):
        cuts = pm.Normal("cuts", [-1, 1], transform=pm.distributions.transforms.ordered)
        pm.OrderedLogistic("y", pm.Normal("b") * X, cuts, observed=RANKS)

    def gaussian_process(pm):
        process = pm.gp.Marginal(cov_func=pm.gp.cov.Matern52(1, pm.Gamma("length", 4, 4)))
        process.marginal_likelihood("y", X[:, None], Y, pm.HalfNormal("noise"))

    def basis_functions(pm):
        kernel = pm.gp.cov.ExpQuad(1, pm.Gamma("length", 8, 8))
        pm.Normal("y", pm.gp.HSGP([6], c=2, cov_func=kernel).prior("f", X[:, None]), observed=Y)

    def autoregression(pm):
        pm.AR("y", pm.Normal("rho", shape=2), init_dist=pm.Normal.dist(), observed=Y)

    def volatility(pm):
        walk = pm.GaussianRandomWalk("h", sigma=0.2, init_dist=pm.Normal.dist(), shape=20)
        pm.StudentT("y", pm.Gamma("nu", 4, 0.5), sigma=pm.math.exp(walk), observed=Y)

    def garch(pm):
        weights = pm.Dirichlet("weights", [2, 2, 2])
        pm.GARCH11("y", weights[0], weights[1], weights[2], 1.0, observed=Y)

    def censored(pm):
        law = pm.Weibull.dist(pm.Gamma("shape", 4, 2), pm.LogNormal("scale"))
        pm.Censored("y", law, lower=None, upper=2, observed=np.minimum(np.exp(Y), 2))

    def missing_values(pm):
        with pytest.warns(Warning, match="imputed"):
            pm.Normal("y", pm.Normal("mean"), observed=np.where(GROUP == 0, np.nan, Y))

    def zero_inflated(pm):
        rate = pm.Gamma("rate", 2, 1)
        pm.ZeroInflatedPoisson("y", pm.Beta("share", 2, 2), rate, observed=COUNTS)
        pm.Deterministic("is_high", rate > 2)
        pm.Potential("pull", -rate / 10)

    def multinomial(pm):
        pm.DirichletMultinomial("y", 6, pm.LogNormal("a", shape=3), observed=[[1, 2, 3], [4, 1, 1]])

    def nested_with_an_observed_bound(pm):
        with pm.Model("inner"):
            y = pm.LogNormal("y", pm.Normal("mean"), observed=3.0)
            pm.Uniform("u", 0, y)

    def named_axes(pm):
        import pymc.dims as named

        pm.modelcontext(None).add_coords({"group": list("abcd"), "row": range(20)})
        a = named.Normal("a", 0, named.HalfNormal("sd"), dims="group")
        shift = named.ZeroSumNormal("shift", core_dims="group")
        mean = named.Deterministic("mean", (a + shift)[named.Data("g", GROUP, dims="row")])
        named.Normal("y", mean, 1, observed=named.Data("data", Y, dims="row"))


class InNumPyro:
    def horseshoe(sample, dist):
        local = sample("local", dist.HalfCauchy(np.ones(2)))
        b = local * sample("z", dist.Normal().expand([2]))
        sample("y", dist.Normal(b[0] * X + b[1] * X**2), obs=Y)

    def ordinal(sample, dist):
        ordered = dist.transforms.OrderedTransform()
        cuts = sample("cuts", dist.TransformedDistribution(dist.Normal().expand([2]), ordered))
        sample("y", dist.OrderedLogistic(sample("b", dist.Normal()) * X, cuts), obs=RANKS)

    def gaussian_process(sample, dist):
        import jax.numpy as jnp

        gaps = (X[:, None] - X) / sample("length", dist.Gamma(4, 4))
        covariance = jnp.exp(-(gaps**2)) + sample("noise", dist.LogNormal()) * np.eye(20)
        sample("y", dist.MultivariateNormal(0, covariance), obs=Y)

    def scanned(sample, dist):
        from numpyro.contrib.control_flow import scan

        def step(state, y):
            state = sample("state", dist.LogNormal(0.3 * state, 0.5))
            sample("y", dist.Normal(state), obs=y)
            return state, None

        scan(step, sample("first", dist.Normal()), Y[:6])

    def predator_and_prey(sample, dist):
        from jax.experimental.ode import odeint

        rate = sample("rate", dist.TruncatedNormal(1, 0.2, low=0))
        path = odeint(lambda u, t, k: k * u * (1 - u[::-1]) * np.array([1, -1]), X[:2] + 2, X, rate)
        sample("y", dist.Normal(path[:, 0]), obs=Y)

    def reparameterised(sample, dist):
        from numpyro import handlers
        from numpyro.infer.reparam import LocScaleReparam

        with handlers.reparam(config={"a": LocScaleReparam(0)}):
            a = sample("a", dist.Normal(0, sample("sd", dist.HalfNormal())).expand([4]))
        sample("y", dist.Normal(a[GROUP]), obs=Y)

    def missing_values(sample, dist):
        import jax.numpy as jnp

        gaps = sample("gaps", dist.Normal().expand([5]).mask(False))
        sample("y", dist.Normal(sample("mean", dist.Normal())), obs=jnp.array(Y).at[::4].set(gaps))

    def improper_with_a_factor(sample, dist):
        import numpyro

        x = sample("x", dist.ImproperUniform(dist.constraints.positive_ordered_vector, (), (2,)))
        numpyro.factor("pull", -x.sum() * numpyro.param("rate", 2.0))

    def zero_inflated(sample, dist):
        import numpyro

        rate = sample("rate", dist.Gamma(2, 1))
        sample("y", dist.ZeroInflatedPoisson(sample("gate", dist.Beta(2, 2)), rate), obs=COUNTS)
        numpyro.deterministic("facts", {"is_high": rate > 2, "pair": (rate, 2 * rate)})

    def enumerated_mixture(sample, dist):
        import numpyro

        centres = sample("centres", dist.Normal(np.array([-1.0, 1]), 0.3).to_event(1))
        weights = sample("weights", dist.Dirichlet(np.full(2, 5.0)))
        with numpyro.plate("row", 20):
            k = sample("k", dist.Categorical(weights), infer={"enumerate": "parallel"})
            sample("y", dist.Normal(centres[k], 0.5), obs=Y)

    def direction(sample, dist):
        from numpyro import handlers
        from numpyro.infer.reparam import ProjectedNormalReparam

        with handlers.reparam(config={"u": ProjectedNormalReparam()}):
            sample("y", dist.Normal(sample("u", dist.ProjectedNormal(np.ones(3)))), obs=Y[:3])

    def correlations_and_a_zero_sum(sample, dist):
        correlation = sample("correlation", dist.LKJ(4, 2))
        mean = sample("mean", dist.ZeroSumNormal(1, (4,)))
        sample("y", dist.MultivariateNormal(mean, correlation), obs=Y.reshape(5, 4))


# Each has its parameters, then its model block, for the data below.
IN_STAN = {
    "robust": ("real b; real<lower=0> s;", "b ~ normal(0, 2); y ~ student_t(4, b * x, s);"),
    "ordinal": ("real b; ordered[2] c;", "c ~ normal(0, 2); rank ~ ordered_logistic(b * x, c);"),
    "categorical": (
        "sum_to_zero_vector[3] a;",
        "a ~ normal(0, 2); rank ~ categorical_logit(a);",
    ),
    "moving_average": (
        "real<lower=-1, upper=1> t;",
        "real e = 0; for (i in 1:20) { e = y[i] - t * e; e ~ normal(0, 0.5); }",
    ),
    "mixture": (
        "ordered[2] m; real<lower=0, upper=1> w;",
        """m ~ normal(0, 1); w ~ beta(4, 4);
        for (v in y)
          target += log_mix(w, normal_lpdf(v | m[1], 0.4), normal_lpdf(v | m[2], 0.4));""",
    ),
    "hurdle": (
        "real<lower=0, upper=1> p; real<lower=0> r;",
        "for (k in count) { (k == 0) ~ bernoulli(p); if (k > 0) k ~ poisson(r) T[1,]; }",
    ),
    "censored": ("real m;", "y ~ normal(m, 1); target += 3 * normal_lccdf(2 | m, 1);"),
    "measurement_error": (
        "vector[20] z; real b;",
        "z ~ normal(x, 0.2); b ~ normal(0, 2); y ~ normal(b * z, 0.4);",
    ),
    "gaussian_process": (
        "real<lower=0> l, s;",
        """l ~ gamma(4, 4); s ~ exponential(1);
        y ~ multi_normal(0 * x, add_diag(gp_exp_quad_cov(to_array_1d(x), 1, l), s^2));""",
    ),
    "change_point": (
        "real a, b;",
        """vector[19] lp; [a, b] ~ normal(0, 1);
        for (t in 1:19) lp[t] = normal_lpdf(y[:t] | a, 1) + normal_lpdf(y[t + 1:] | b, 1);
        target += log_sum_exp(lp);""",
    ),
    "covariance": (
        "cov_matrix[2] S;",
        """S ~ inv_wishart(4, identity_matrix(2));
        for (i in 1:20) [x[i], y[i]]' ~ multi_normal(zeros_vector(2), S);""",
    ),
    "growth": (
        "real<lower=0> r;",
        """r ~ lognormal(0, 0.5);
        y ~ normal(to_vector(ode_rk45(grow, [0.1]', -2, to_array_1d(x), r)[:, 1]), 1);""",
    ),
}


def cases_of(library):
    return [name for name in vars(library) if not name.startswith("_")]


def described(target):
    """A few points, and what a result would give ArviZ for them."""
    points = np.random.default_rng(1).uniform(-0.5, 0.5, (3, target.dim))
    draws = target.draws(points)
    np.testing.assert_allclose(target.points_of(as_table("draws", draws)), points, atol=1e-8)
    result = rf.Result(points, np.full(3, 1 / 3), draws, annotations=target.annotations(points))
    return points, result.to_arviz()


@pytest.mark.parametrize("name", cases_of(InPyMC))
def test_pymc(name):
    import pymc as pm

    with pm.Model() as model:
        getattr(InPyMC, name)(pm)
    target = rf.from_pymc(model)
    points, idata = described(target)

    initial = model.initial_point()
    ends = np.cumsum([value.size for value in initial.values()])[:-1]
    pieces = zip(initial.items(), np.split(points[0], ends), strict=True)
    point = {key: piece.reshape(value.shape) for (key, value), piece in pieces}
    outputs = [model.logp(), *model.logp(model.observed_RVs, sum=False)]
    total, *terms = model.compile_fn(outputs, inputs=model.value_vars, mode="FAST_COMPILE")(point)
    assert idata.sample_stats["lp"][0, 0] == pytest.approx(total)
    for rv, term in zip(model.observed_RVs, terms, strict=True):
        np.testing.assert_allclose(idata.log_likelihood[rv.name][0, 0], term)

    step = 1e-6 * (points[1] - points[0])
    rise = np.diff(target([points[0] - step, points[0] + step])[0])[0]
    assert target(points)[1][0] @ step == pytest.approx(rise / 2, rel=1e-5)


@pytest.mark.parametrize("name", cases_of(InNumPyro))
def test_numpyro(name):
    import jax
    import numpyro
    from numpyro.infer.util import initialize_model

    def model():
        getattr(InNumPyro, name)(numpyro.sample, numpyro.distributions)

    target = rf.from_numpyro(model)
    points, idata = described(target)

    own = initialize_model(jax.random.key(0), model)  # in 32 bits, while our target is alive
    shapes = {k: own.param_info.z[k].shape for k in own.model_trace if k in own.param_info.z}
    ends = np.cumsum([np.prod(shape, dtype=int) for shape in shapes.values()])[:-1]
    pieces = zip(shapes.items(), np.split(points[0], ends), strict=True)
    energy, slopes = jax.jit(jax.value_and_grad(own.potential_fn))(
        {key: piece.reshape(shape) for (key, shape), piece in pieces}
    )
    assert idata.sample_stats["lp"][0, 0] == pytest.approx(-float(energy), rel=1e-4)
    if "y" in own.model_trace and name != "missing_values":
        np.testing.assert_allclose(idata.observed_data["y"], own.model_trace["y"]["value"], 1e-6)
    score = -np.concatenate([np.ravel(slopes[key]) for key in shapes])
    np.testing.assert_allclose(target(points)[1][0], score, rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("name", IN_STAN)
def test_stan(name, tmp_path):
    import stanli

    parameters, model = IN_STAN[name]
    (program := tmp_path / "model.stan").write_text(
        f"""functions {{ vector grow(real t, vector u, real r) {{ return r * u .* (1 - u); }} }}
        data {{ vector[20] x, y; array[20] int rank, count; }}
        parameters {{ {parameters} }} model {{ {model} }}"""
    )
    data = {"x": X, "y": Y, "rank": RANKS + 1, "count": COUNTS}
    draws = rf.sample(rf.from_stan(program, data, engine="stanli")).draws
    nuts = stanli.Model(program, data).sample(refresh=0, samples=4000, parallel_chains=1)
    for variable, ours in draws.items():
        for level in (0.1, 0.5, 0.9):
            below = np.mean(ours < np.quantile(nuts[variable], level, axis=0), axis=0)
            np.testing.assert_allclose(below, level, atol=0.05)
