"""What a modeller does after sampling, with varying slopes under an LKJ prior and named towns.

Each library's own NUTS gives the right values.
"""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import radonflow as rf

pytestmark = pytest.mark.slow

RNG = np.random.default_rng(0)
COORDS = {"town": ["Ayr", "Bath", "Cork", "Derby", "Ely", "Frome"], "term": ["level", "slope"]}
TOWN, X = np.arange(90) % 6, RNG.normal(size=90)
EFFECTS = RNG.normal([3, 1], [1.5, 0.7], (6, 2))
Y = EFFECTS[TOWN, 0] + EFFECTS[TOWN, 1] * X + RNG.normal(size=90)
PROGRAM = Path(__file__).with_name("stan") / "towns.stan"


@dataclass
class Analysis:
    fit: rf.Result
    predicted: np.ndarray  # (draws, 90)
    rival: rf.Result  # with no slopes
    nuts: object
    nuts_predicted: np.ndarray


def rows(array):
    return np.reshape(np.asarray(array), (-1, 90))


def in_pymc():
    import pymc as pm

    with pm.Model(coords=COORDS) as model:
        chol, _, _ = pm.LKJCholeskyCov("chol", n=2, eta=2, sd_dist=pm.Exponential.dist(1))
        mean = pm.Normal("mean", pm.Data("centre", [0.0, 0.0], dims="term"), 5, dims="term")
        a = pm.MvNormal("a", mean, chol=chol, dims=("town", "term"))
        pm.Normal("y", a[TOWN, 0] + a[TOWN, 1] * pm.Data("x", X), pm.HalfNormal("s", 2), observed=Y)
        fit = rf.sample(rf.from_pymc())
        nuts = pm.sample(chains=2, cores=1, random_seed=0, progressbar=False, nuts_sampler="pymc")
        pm.compute_log_likelihood(nuts, progressbar=False)
        predicted, own = (
            pm.sample_posterior_predictive(trace, random_seed=0, progressbar=False)
            for trace in (fit.to_arviz(), nuts)
        )
    with model:
        pm.set_data({"x": 0 * X})
        rival = rf.sample(rf.from_pymc())
    predicted, own = (rows(found.posterior_predictive["y"]) for found in (predicted, own))
    return Analysis(fit, predicted, rival, nuts, own)


def towns(x, y=None):
    import numpyro
    import numpyro.distributions as dist

    with numpyro.plate("term", 2):
        mean = numpyro.sample("mean", dist.Normal(0, 5))
        sds = numpyro.sample("sds", dist.Exponential(1))
    chol = sds[:, None] * numpyro.sample("chol", dist.LKJCholesky(2, 2))
    with numpyro.plate("town", 6):
        law = dist.MultivariateNormal(mean, scale_tril=chol)
        a = numpyro.sample("a", law, infer={"event_dims": ["term"]})
    s = numpyro.sample("s", dist.HalfNormal(2))
    with numpyro.plate("row", 90):
        numpyro.sample("y", dist.Normal(a[TOWN, 0] + a[TOWN, 1] * x, s), obs=y)


def in_numpyro():
    import arviz
    import jax
    from numpyro.infer import MCMC, NUTS, Predictive

    fit, rival = (rf.sample(rf.from_numpyro(towns, x, y=Y, coords=COORDS)) for x in (X, 0 * X))
    sampler = MCMC(NUTS(towns), num_warmup=1000, num_samples=3000, progress_bar=False)
    sampler.run(jax.random.key(0), X, Y)
    predicted, own = (
        rows(Predictive(towns, draws)(jax.random.key(1), X)["y"])
        for draws in (fit.draws, sampler.get_samples())
    )
    nuts = arviz.from_numpyro(sampler, coords=COORDS, log_likelihood=True)
    return Analysis(fit, predicted, rival, nuts, own)


def in_stan():
    import stanli

    data = {"N": 90, "J": 6, "town_of": TOWN + 1, "x": X, "y": Y}
    labels = {"coords": COORDS, "dims": {"a": ["town", "term"], "mean": ["term"]}}
    fit, rival = (
        rf.sample(rf.from_stan(PROGRAM, data | {"x": x}, engine="stanli", **labels))
        for x in (X, 0 * X)
    )
    own = stanli.Model(PROGRAM, data).sample(refresh=0, parallel_chains=1)  # Stan's NUTS
    draws = {name: own[name] for name in ("a", "s", "log_lik")}
    annotations = fit.annotations.take(None)
    nuts = rf.Result(draws["a"][:, 0], np.full(4000, 1 / 4000), draws, annotations=annotations)
    return Analysis(fit, fit.draws["y_rep"], rival, nuts.to_arviz(), own["y_rep"])


@pytest.fixture(scope="module", params=[in_pymc, in_numpyro, in_stan])
def analysis(request):
    return request.param()


def groups_of(idata):
    names = idata.groups() if hasattr(idata, "add_groups") else idata.children
    return {name: getattr(idata[name], "dataset", idata[name]) for name in names}


def test_the_posterior_predictive(analysis):
    ours, own = analysis.predicted, analysis.nuts_predicted
    np.testing.assert_allclose(ours.mean(0), own.mean(0), atol=0.18)  # 4.5 standard errors
    np.testing.assert_allclose(ours.std(0), own.std(0), rtol=0.12)


def test_loo_and_a_comparison(analysis):
    import arviz

    table = arviz.compare(
        {"flat": analysis.rival.to_arviz(), "ours": analysis.fit.to_arviz(), "nuts": analysis.nuts}
    )
    assert table.index[-1] == "flat"
    ours, own = (arviz.loo(idata) for idata in (analysis.fit.to_arviz(), analysis.nuts))
    score = "elpd_loo" if hasattr(ours, "elpd_loo") else "elpd"
    assert getattr(ours, score) == pytest.approx(getattr(own, score), abs=0.7)


def test_selection_by_label(analysis):
    ours, own = (
        idata.posterior["a"].sel(town="Cork", term="slope").to_numpy().astype(float)
        for idata in (analysis.fit.to_arviz(), analysis.nuts)
    )
    assert ours.mean() == pytest.approx(own.mean(), abs=0.12 * own.std())
    assert ours.std() == pytest.approx(own.std(), rel=0.08)
    assert analysis.fit.summary("a[Cork,slope]")["mean"].to_dict() == {
        "a[Cork,slope]": pytest.approx(ours.mean())
    }
    assert analysis.fit.plot("marginals", "a").axes[0].get_xlabel() == "a[Ayr,level]"


@pytest.mark.parametrize("name", ["fit.npz", "fit.nc"])
def test_every_group_survives_a_file(analysis, tmp_path, name):
    import arviz
    import xarray

    expected = groups_of(analysis.fit.to_arviz())
    assert len(expected) == 6
    np.testing.assert_array_equal(expected["observed_data"]["y"], Y)
    np.testing.assert_array_equal(expected["constant_data"]["x"], X)
    analysis.fit.save(path := tmp_path / name)
    read = [rf.load(path).to_arviz(), *([arviz.from_netcdf(path)] if name == "fit.nc" else [])]
    for found in map(groups_of, read):
        assert found.keys() == expected.keys()
        assert all(found[group].equals(expected[group]) for group in expected.keys() - {"accuracy"})
        xarray.testing.assert_allclose(found["accuracy"], expected["accuracy"], rtol=1e-12, atol=0)


def test_pymc_trusts_labels_of_any_type_after_a_file(tmp_path):
    import arviz
    import pymc as pm

    days = pd.date_range("2020-01-01", periods=2, unit="ns")
    coords = {
        "text": ["x", "y"],
        "years": [2020, 2021],
        "times": days,
        "dates": days.date,
        "zoned": days.tz_localize("Europe/Paris"),
        "bins": pd.interval_range(0, 2),
        "mixed": [1, "other"],
    }
    with pm.Model(coords=coords):
        centre = pm.Data("centre", 0.0)
        mean = pm.math.concatenate([pm.Normal(f"a_{dim}", centre, 20, dims=dim) for dim in coords])
        pm.Normal("y", mean, observed=np.zeros((30, 2 * len(coords))))
        fit = rf.sample(rf.from_pymc(), 256)
        fit.save(tmp_path / "fit.npz")
        with pytest.warns(UserWarning, match="labels of times, dates, zoned, bins, so"):
            fit.save(tmp_path / "fit.nc")

        def from_the_prior(trace):
            found = pm.sample_posterior_predictive(trace, random_seed=0, progressbar=False)
            y = found.posterior_predictive["y"].to_numpy().reshape(-1, len(coords), 2)
            return {dim for dim, sd in zip(coords, y.std((0, 2)), strict=True) if sd > 1.2}

        assert from_the_prior(fit.to_arviz()) == set()
        assert from_the_prior(rf.load(tmp_path / "fit.npz").to_arviz()) == set()
        assert not from_the_prior(arviz.from_netcdf(tmp_path / "fit.nc")) & {
            "text",
            "years",
            "mixed",
        }


def test_bambi_predicts_with_the_plain_intercept():
    bambi = pytest.importorskip("bambi")

    frame = pd.DataFrame({"y": Y, "x": X + 10, "town": np.take(COORDS["town"], TOWN)})
    model = bambi.Model("y ~ x + (1|town)", frame)
    target = rf.from_pymc(model)
    fit = rf.sample(target)
    values = fit.to_frame().to_numpy()
    np.testing.assert_allclose(target.unconstrain(values), fit.points, atol=1e-9)
    idata = fit.to_arviz()
    model.predict(idata, kind="response")
    assert float(idata.posterior_predictive["y"].mean()) == pytest.approx(Y.mean(), abs=0.05)
    assert "1|town[Cork]" in fit.summary().index


def test_the_manuals_examples():
    pytest.importorskip("bambi")
    page = Path(__file__).parents[2] / "docs/python/arviz.md"
    variables = {}
    exec("".join(re.findall(r"(?s)```python\n(.*?)```", page.read_text("utf-8"))), variables)
    assert float(variables["predicted"].posterior_predictive["price"].std()) < 2
    assert "price" in variables["idata"].posterior_predictive
