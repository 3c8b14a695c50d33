"""The log evidence, against closed forms."""

import numpy as np
import pytest
from scipy import special, stats

import radonflow as rf
from benchmarks.search.evidence import log_gammas, students

Y = np.array([1.2, -0.3, 2.5, 0.8, 1.9])
# σ² ~ InvGamma(3, 2), μ ~ N(0, 4σ²) and y ~ N(μ, σ²) leave a Student t for y.
EXACT = stats.multivariate_t(np.zeros(5), 2 / 3 * (np.eye(5) + 4), df=6).logpdf(Y)
PROGRAM = """
data { vector[5] y; }
parameters { real<lower=0> v; real mu; }
model { v ~ inv_gamma(3, 2); mu ~ normal(0, 2 * sqrt(v)); %s }
"""


def half_normals(dim, bounds):
    def fn(x):
        return np.where(x > 0, -(x**2) / 2, -np.inf).sum(1), -x

    return rf.Target(fn, dim, bounds=bounds), dim * np.log(np.pi / 2) / 2


def two_modes():
    def fn(x):
        terms = -(((x[:, None] - [[-4], [4]]) / [[1], [0.5]]) ** 2).sum(2) / 2
        pulls = (x[:, None] - [[-4], [4]]) / [[1], [0.25]]
        return special.logsumexp(terms, 1), -(special.softmax(terms, 1)[..., None] * pulls).sum(1)

    return rf.Target(fn, 3), np.log((2 * np.pi) ** 1.5 * (1 + 0.5**3))


def stan(tmp_path, likelihood="y ~ normal(mu, sqrt(v));", engine="stanli"):
    if engine == "stanli":
        pytest.importorskip("stanli")
    (tmp_path / "model.stan").write_text(PROGRAM % likelihood)
    return rf.from_stan(tmp_path / "model.stan", {"y": Y}, engine=engine)


def assert_gives(target, exact, **options):
    value, error = rf.sample(target, evidence=True, **options).log_evidence
    assert abs(value - exact) < min(0.02, 4 * error)


@pytest.mark.parametrize(
    "case",
    [
        log_gammas(1, 0.5),
        log_gammas(100, 1),
        students(40, 4, 40),
        half_normals(4, (0, None)),
        half_normals(4, None),
        two_modes(),
    ],
)
def test_closed_forms(case):
    assert_gives(*case)


def test_it_is_given_only_on_request_and_for_under_a_fifth_more():
    target, _ = log_gammas(10, 2)
    plain, weighed = rf.sample(target), rf.sample(target, evidence=True)
    assert plain.log_evidence is None
    assert plain.n_gradients < weighed.n_gradients < 1.2 * plain.n_gradients


def test_the_stated_error_is_the_real_one():
    target, exact = log_gammas(4, 1)
    fits = [rf.sample(target, 128, evidence=True, seed=seed) for seed in range(40)]
    values, errors = np.transpose([fit.log_evidence for fit in fits])
    assert 0.65 < np.sqrt(np.mean(((values - exact) / errors) ** 2)) < 1.4


def test_an_improper_target_gets_none():
    flat = rf.Target(lambda x: (-(x[:, 0] ** 2) / 2, -x * [1, 0]), 2)
    with pytest.warns(rf.ConvergenceWarning, match="improper"):
        assert rf.sample(flat, evidence=True).log_evidence is None


def test_a_run_without_a_warm_up_refuses():
    with pytest.raises(ValueError, match="evidence needs the warm-up"):
        rf.sample(rf.targets.banana(2), method=rf.SVGD(step_size=0.1), steps=1, evidence=True)


@pytest.mark.parametrize("engine", ["stanli", pytest.param("cmdstan", marks=pytest.mark.slow)])
def test_stan_includes_the_constants_that_it_drops(tmp_path, engine):
    assert_gives(stan(tmp_path, engine=engine), EXACT)


def test_stan_keeps_its_constants_on_an_executor(tmp_path):
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(1) as executor:
        assert_gives(stan(tmp_path), EXACT, executor=executor, n_particles=256)


def test_stan_refuses_where_they_are_not_constant(tmp_path):
    target = stan(tmp_path, "if (mu > 0) y ~ normal(mu, 1); else y ~ normal(mu, 2);")
    with pytest.raises(ValueError, match=r"target \+= "):
        rf.sample(target, evidence=True)


@pytest.mark.slow
def test_pymc():
    pm = pytest.importorskip("pymc")
    with pm.Model() as model:
        sd = pm.math.sqrt(pm.InverseGamma("v", 3, 2))
        pm.Normal("y", pm.Normal("mu", 0, 2 * sd), sd, observed=Y)
    assert_gives(rf.from_pymc(model), EXACT)


@pytest.mark.slow
def test_numpyro():
    numpyro = pytest.importorskip("numpyro")
    laws = numpyro.distributions

    def model():
        sd = numpyro.sample("v", laws.InverseGamma(3.0, 2.0)) ** 0.5
        numpyro.sample("y", laws.Normal(numpyro.sample("mu", laws.Normal(0, 2 * sd)), sd), obs=Y)

    assert_gives(rf.from_numpyro(model), EXACT)
