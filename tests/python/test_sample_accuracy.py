"""What `sample` says of its accuracy and its failures, and how it keeps to a budget and a guess."""

import json
import subprocess
import sys
import warnings

import numpy as np
import pytest
from click.testing import CliRunner
from scipy import special

import radonflow as rf
from radonflow.cli import main

SHAPES = np.array([2.0, 4.0, 9.0])
STATISTICS = ["mcse_mean", "mcse_sd", "ess", "r_hat"]


def log_gamma(x):
    return (SHAPES * x - np.exp(x)).sum(axis=1), SHAPES - np.exp(x)


def two_modes(x):
    a = np.abs(x[:, 1]) - 7
    return -(x[:, 0] ** 2 + a**2) / 2, np.column_stack([-x[:, 0], -a * np.sign(x[:, 1])])


def box(x):
    return np.where((np.abs(x) < 1).all(axis=1), 0, -np.inf), 0 * x


def gaussian(means, sds, **options):
    def fn(x):
        z = (x - means) / sds
        return -(z**2).sum(axis=1) / 2, -z / sds

    return rf.Target(fn, len(means), **options)


def quietly(*arguments, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", rf.ConvergenceWarning)
        return rf.sample(*arguments, **options)


SKEWED = rf.Target(log_gamma, 3, names=["a", "b", "c"])
MEANS, SDS = special.digamma(SHAPES), np.sqrt(special.polygamma(1, SHAPES))


@pytest.mark.parametrize("budget", [None, 3000])
def test_stated_errors_cover_the_truth_and_are_not_idle(budget):
    fits = [quietly(SKEWED, 128, seed=seed, max_gradients=budget) for seed in range(30)]
    tables = [fit.summary() for fit in fits]
    for statistic, truth in (("mean", MEANS), ("sd", SDS)):
        z = np.array([(t[statistic] - truth) / t[f"mcse_{statistic}"] for t in tables])
        assert np.mean(np.abs(z) < 2) >= 0.88
        assert np.sqrt(np.mean(z**2)) > 0.4
    assert 1 / np.mean([((t["mean"] - MEANS) / SDS) ** 2 for t in tables]) > 500
    found = np.array([fit.estimate(np.exp(fit.points[:, 0] / 2)) for fit in fits])
    assert np.mean(np.abs(found[:, 0] - special.gamma(2.5)) < 2 * found[:, 1]) >= 0.88


def test_errors_last_in_files_and_arviz_but_are_not_invented(tmp_path):
    fit = rf.sample(SKEWED, 256)
    table = fit.summary()
    assert list(table)[-4:] == STATISTICS
    np.testing.assert_allclose(table["ess"], (table["sd"] / table["mcse_mean"]) ** 2)
    assert table["r_hat"].between(1, 1.05).all()
    np.testing.assert_allclose(fit.summary("b"), table.loc[["b"]])
    fit.save(tmp_path / "fit.npz")
    assert rf.load(tmp_path / "fit.npz").summary().equals(table)
    assert rf.load(tmp_path / "fit.npz").estimate(fit.points[:, 0]) == fit.estimate(
        fit.points[:, 0]
    )
    fit.save(tmp_path / "fit.csv")
    assert rf.load(tmp_path / "fit.csv").summary()[STATISTICS].isna().all().all()
    pytest.importorskip("arviz")
    np.testing.assert_array_equal(fit.to_arviz()["accuracy"]["b"], table.loc["b", STATISTICS])


def test_a_notebook_shows_a_table_and_names_stay_text():
    page = rf.sample(gaussian(np.zeros(25), 1, names=[f"<b>{j}" for j in range(25)]))._repr_html_()
    assert "&lt;b&gt;19" in page and "<b>" not in page
    assert "mcse_mean" in page and "20 of 25" in page


@pytest.mark.parametrize(("fn", "dim"), [(log_gamma, 3), (two_modes, 2), (box, 2)])
def test_no_budget_is_exceeded(fn, dim, tmp_path):
    random = np.random.default_rng(dim)
    counts = []
    target = rf.Target(lambda x: (counts.append(len(x)), fn(x))[1], dim)
    for seed in range(30):
        budget, n = int(np.exp(random.uniform(6.3, 10))), int(random.choice([1, 30, 128, 1024]))
        options = [
            {},
            {"evidence": True},
            {"init": np.full(dim, 0.5)},
            {"init": random.uniform(-1, 1, (2000, dim))},
            {"checkpoint": tmp_path / f"{seed}.npz"},
            {"method": "radon-sobolev"},
            {"method": "svgd", "init": random.uniform(-1, 1, (n, dim))},
            {"method": rf.Langevin(step_size=1e-9)},
        ][seed % 8]
        budget += 7 * n * ("method" in options)
        counts.clear()
        fit = quietly(target, n, seed=seed, max_gradients=budget, **options)
        assert fit.n_gradients == sum(counts) <= budget
        assert fit.points.shape == (n, dim) and np.isfinite(fit.points).all()


def test_a_small_budget_is_refused_or_owned_up_to():
    with pytest.raises(ValueError, match="too small for any answer"):
        rf.sample(SKEWED, max_gradients=40)
    with pytest.warns(rf.ConvergenceWarning, match="Raise max_gradients from 600"):
        rf.sample(SKEWED, max_gradients=600)


@pytest.mark.parametrize("miss", [0, 0.01, -0.3])
def test_a_guess_tells_the_scales(miss):
    means, sds = np.array([6.67e-11, 2e30, 3e8]), np.array([1e-14, 1e27, 1e3])
    fit = rf.sample(gaussian(means, sds), init=means * (1 + miss))
    z = (fit.points - means) / sds
    assert fit.converged and len(z) == 1024
    np.testing.assert_allclose([z.mean(axis=0), z.std(axis=0) - 1], 0, atol=0.05)


def test_init_takes_names_results_and_any_number_of_rows():
    target = gaussian([500, 0], [1, 1], names=["rate", "shift"], bounds=([0, None], None))
    fit = rf.sample(target, 100, init={"rate": 490})
    for init, n in ((fit, 400), (fit.draws, 50), ([[6, 0]], None), (fit.points[:3], 200)):
        for method in ("auto", "radon-sobolev"):
            more = rf.sample(target, n, init=init, method=method)
            assert len(more.points) == (n or 1024)
            assert more.draws["rate"].mean() == pytest.approx(500, abs=0.2)
    with pytest.raises(ValueError, match=r"rate.*not.*speed"):
        rf.sample(target, init={"speed": 1})
    with pytest.raises(ValueError, match="density is zero"):
        rf.sample(rf.Target(box, 2), init=[3, 0])


@pytest.mark.parametrize("dim", [3, 40])
@pytest.mark.parametrize("seed", range(3))
def test_a_flat_ridge_is_named(dim, seed):
    def fn(x, prior=0.0):
        y = x.copy()
        y[:, 0] = y[:, 2] = x[:, 0] + 3 * x[:, 2] - 1
        scores = -y * np.where(np.arange(dim) == 2, 3, 1) - prior * x
        return -((y**2).sum(axis=1) - y[:, 2] ** 2 + prior * (x**2).sum(axis=1)) / 2, scores

    names = [f"p{j}" for j in range(dim)]
    with pytest.warns(rf.ConvergenceWarning, match="flat ridge along p0 and p2,"):
        fit = rf.sample(rf.Target(fn, dim, names=names), seed=seed)
    assert fit.n_gradients < 50_000 and len(fit.points) == 1024
    assert rf.sample(rf.Target(lambda x: fn(x, 1e-8), dim), seed=seed).converged


@pytest.mark.parametrize("lower", [None, 0])
def test_an_unused_parameter_is_named(lower):
    bounds = ([None, lower, None], None)
    target = gaussian([0, 0, 0], np.array([1, np.inf, 1]), names=["a", "idle", "c"], bounds=bounds)
    with pytest.warns(rf.ConvergenceWarning, match="never falls along idle"):
        fit = rf.sample(target)
    assert fit.n_gradients < 50_000
    assert fit.summary()["mcse_mean"].isna().all()


@pytest.mark.parametrize("seed", range(4))
def test_a_product_of_positive_parameters_is_a_ridge(seed):
    def fn(x):
        miss = 2 - x.prod(axis=1)
        return -2 * miss**2, 4 * miss[:, None] * x[:, ::-1]

    with pytest.warns(rf.ConvergenceWarning, match="flat ridge along a and b,"):
        rf.sample(rf.Target(fn, 2, bounds=(0, None), names=["a", "b"]), seed=seed)


def test_the_scale_at_a_neck_is_named():
    @np.errstate(all="ignore")
    def fn(x):  # a funnel that narrows too fast for any map to follow
        v, rest = x[:, 1], x[:, [0, 2, 3]]
        log_width, slope = -2 * np.exp(-2 * v), 4 * np.exp(-2 * v)
        z = rest * np.exp(-log_width)[:, None]
        squares = (z**2).sum(axis=1)
        scores = np.insert(-z * np.exp(-log_width)[:, None], 1, (squares - 3) * slope - v, axis=1)
        return -(v**2 + squares) / 2 - 3 * log_width, scores

    with pytest.warns(rf.ConvergenceWarning, match="neck whose width is set by scale:"):
        rf.sample(rf.Target(fn, 4, names=["a", "scale", "b", "c"]), max_gradients=100_000)


def test_what_parts_the_modes_is_named():
    fit = rf.sample(rf.Target(two_modes, 2, names=["same", "sign"]))
    assert fit.message.endswith("The modes differ most in sign")


def test_where_the_density_is_nan_is_named():
    def fn(x):
        return -(x**2).sum(axis=1) / 2 + 0 * np.sqrt(x[:, 1] + 1), -x

    with pytest.raises(ValueError, match="because of root, as where root is -"):
        rf.sample(rf.Target(fn, 3, names=["a", "root", "c"]), method="radon-sobolev")


def test_the_command_line_takes_a_budget_and_a_guess(tmp_path):
    (tmp_path / "guess.json").write_text(json.dumps({"x": [1, 1]}))
    for k, init in enumerate(["[1, 1]", tmp_path / "guess.json", tmp_path / "0.npz"]):
        out = tmp_path / f"{k}.npz"
        words = [
            "sample",
            "gaussian",
            "--dim",
            2,
            "-n",
            64,
            "--max-gradients",
            5000,
            "--init",
            init,
        ]
        done = CliRunner().invoke(main, [str(word) for word in (*words, "-o", out)])
        assert done.exit_code == 0, done.output
        assert rf.load(out).n_gradients <= 5000


@pytest.mark.slow  # the address sanitizer, which runs the quick tests, cannot start under it
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces this limit")
def test_a_job_beyond_the_process_limit_says_what_was_too_large():
    script = 'ulimit -v 4000000; exec "$0" -m radonflow sample gaussian --dim 2000 -n 20000'
    done = subprocess.run(["sh", "-c", script, sys.executable], capture_output=True, text=True)
    assert done.returncode == 2
    assert "sampling 20000 particles in 2000 dimensions needs" in done.stderr
