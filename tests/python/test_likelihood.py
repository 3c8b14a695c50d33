"""Sampling without gradients."""

import pickle
import re
from concurrent.futures import ThreadPoolExecutor

import cloudpickle
import numpy as np
import pytest
from click.testing import CliRunner
from scipy import special, stats

import radonflow as rf
from benchmarks.likelihoods.problems import HELD_OUT, PROBLEMS, mixture
from radonflow.cli import main

PRIOR = {"mu": stats.norm(1, 2), "rate": stats.gamma(3)}


def conjugate(x):
    """A normal datum 2 with sd 0.5, and a Poisson count 7."""
    return -2 * (x[..., 0] - 2) ** 2 + 7 * np.log(x[..., 1]) - x[..., 1]


def values_of(fit):
    return np.column_stack(list(fit.draws.values()))


def test_a_conjugate_model_is_right_within_errors_that_cover():
    target = rf.from_likelihood(conjugate, PRIOR, batched=True)
    log_z = stats.norm.logpdf(2, 1, 4.25**0.5) + np.log(0.5 * np.sqrt(2 * np.pi))
    log_z += special.gammaln(10) - 10 * np.log(2) - special.gammaln(3)
    scores = []
    for seed in range(10):
        fit = rf.sample(target, 256, seed=seed, evidence=True)
        table, evidence = fit.summary(), fit.log_evidence
        assert fit.n_gradients < 5000
        assert evidence.standard_error < 0.03
        of_means = (table["mean"] - [33 / 17, 5]) / table["mcse_mean"]
        of_sds = (table["sd"] - [17**-0.5 * 2, 10**0.5 / 2]) / table["mcse_sd"]
        scores.append([*of_means, *of_sds, (evidence.value - log_z) / evidence.standard_error])
    sizes = np.sqrt(np.mean(np.square(scores), axis=0))
    assert sizes.min() > 0.3
    assert sizes.max() < 1.7
    assert len(np.unique(fit.points, axis=0)) == 256
    assert np.ptp(fit.weights) == 0
    assert rf.sample(target, 16).log_evidence is None


@pytest.mark.parametrize(
    ("name", "most_calls"),
    [
        ("four-modes-2", 8000),
        ("phases-4", 7000),
        ("ordered-4", 14_000),
        ("ridge-5", 11_000),
        ("rosenbrock-10", 25_000),
        ("funnel-10", 14_000),
    ],
)
def test_hard_shapes_are_right(name, most_calls):
    problem = PROBLEMS[name]()
    fit = rf.sample(rf.from_likelihood(problem.log_likelihood, problem.prior, True), evidence=True)
    assert fit.n_gradients < most_calls
    assert problem.cdf_errors(values_of(fit)).mean() < 1 / 1000
    assert abs(fit.log_evidence.value - problem.truth[1]) < 0.06


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "seed"),
    [("three-modes-20", 1), ("funnel-25", 0), ("student-25", 1), ("laplace-20", 0)],
)
def test_modes_necks_and_tails_are_kept_in_many_dimensions(name, seed):
    problem = HELD_OUT[name]()
    target = rf.from_likelihood(problem.log_likelihood, problem.prior, True)
    fit = rf.sample(target, seed=seed, evidence=True)
    assert (fit.method == "Metropolis draws") == (name == "laplace-20")
    assert problem.cdf_errors(values_of(fit)).max() < 1 / 300
    assert abs(fit.log_evidence.value - problem.truth[1]) < 0.08


def test_a_mode_that_few_points_of_the_prior_show_is_kept():
    problem = PROBLEMS["four-modes-2"]()
    target = rf.from_likelihood(problem.log_likelihood, problem.prior, True)
    for seed in range(1, 9):
        fit = rf.sample(target, 128, seed=seed, evidence=True)
        assert abs(fit.log_evidence.value - problem.truth[1]) < 0.1


def test_many_modes_buy_a_second_search():
    problem = HELD_OUT["twelve-modes-3"]()
    target = rf.from_likelihood(problem.log_likelihood, problem.prior, True)
    fit = rf.sample(target, seed=106, evidence=True)
    assert abs(fit.log_evidence.value - problem.truth[1]) < 0.04


def test_a_mode_that_only_init_marks_gets_its_mass():
    problem = mixture([[-3] * 5, [4] * 5], [1, 0.02], [1, 1])
    target = rf.from_likelihood(problem.log_likelihood, problem.prior, True)
    fit = rf.sample(target, 256, init={f"p{j}": 4.03 for j in range(5)})
    assert abs((fit.draws["p0"] > 2).mean() - 0.5) < 0.06


@pytest.mark.parametrize(("mean", "sd"), [([2000, -0.001], [1, 1e-5]), ([0, 5], [3000, 1])])
def test_a_target_with_no_prior_may_lie_anywhere(mean, sd):
    target = rf.Target(lambda x: stats.norm.logpdf(x, mean, sd).sum(axis=1), 2, gradient=False)
    fit = rf.sample(target, 256, evidence=True)
    z = (fit.points - mean) / sd
    assert np.abs(z.mean(axis=0)).max() < 0.1
    assert np.abs(z.std(axis=0) - 1).max() < 0.1
    assert abs(fit.log_evidence.value) < 0.1


def test_bounds_and_single_points_work_without_a_gradient():
    target = rf.Target(
        lambda x: 2 * np.log(x[0]) - x[0], 1, batched=False, bounds=(0, None), gradient=False
    )
    fit = rf.sample(pickle.loads(cloudpickle.dumps(target)), 256, evidence=True)
    assert abs(fit.draws["x"].mean() - 3) < 0.15
    assert abs(fit.log_evidence.value - np.log(2)) < 0.05


def test_a_small_support_is_found():
    def ball(x):
        return np.where(np.square(x - 0.3).sum(axis=1) < 0.1**2, 0.0, -np.inf)

    prior = {"x": stats.uniform([-1] * 3, 2)}
    fit = rf.sample(rf.from_likelihood(ball, prior, True), 256, evidence=True)
    assert fit.draws["x"].shape == (256, 3)
    assert abs(fit.log_evidence.value - np.log(np.pi / 6 * 0.1**3)) < 0.1


def test_priors_may_be_discrete_or_of_the_newer_kind_and_are_followed_far_out():
    prior = {"k": stats.randint(0, 3), "u": stats.Uniform(a=0, b=1), "far": stats.logistic()}

    def log_likelihood(x):
        return x[:, 0] * np.log(2) + np.log(x[:, 1]) - (x[:, 2] - 30) ** 2 / 2

    target = rf.from_likelihood(log_likelihood, prior, True)
    fit = rf.sample(target, 256)
    np.testing.assert_allclose(values_of(fit).mean(axis=0), [10 / 7, 2 / 3, 29], rtol=0.04)
    again = target.draws(target.unconstrain(values_of(fit)))
    np.testing.assert_allclose(np.column_stack(list(again.values())), values_of(fit))


def test_an_improper_target_is_named():
    target = rf.Target(lambda x: -(x[:, 0] ** 2), 2, names=["a", "unused"], gradient=False)
    with pytest.warns(rf.ConvergenceWarning, match="improper.*along unused"):
        rf.sample(target, 64)


@pytest.mark.parametrize("cap", [600, 2500, 10_000])
def test_a_cap_holds_and_still_gives_the_points(cap, recwarn):
    problem, sizes = PROBLEMS["ridge-5"](), []

    def counted(x):
        sizes.append(len(x))
        return problem.log_likelihood(x)

    fit = rf.sample(rf.from_likelihood(counted, problem.prior, True), max_gradients=cap)
    assert sum(sizes) == fit.n_gradients <= cap
    assert fit.points.shape == (1024, 5)
    if fit.status == "converged":
        assert problem.cdf_errors(values_of(fit)).mean() < 1 / 500
    else:
        assert f"Raise max_gradients from {cap}" in fit.message
        assert cap < 10_000


@pytest.mark.parametrize("cap", [600, 900, 1500])
def test_a_cap_that_ends_the_search_for_a_far_target_still_gives_points(cap):
    target = rf.Target(lambda x: -np.square(x - 1e4).sum(axis=1), 2, gradient=False)
    with pytest.warns(rf.ConvergenceWarning, match="before tempering reached the target"):
        assert len(rf.sample(target, 100, max_gradients=cap).points) == 100


def test_batches_are_full_and_the_bits_ignore_the_executor():
    sizes = []

    def counted(x):
        sizes.append(len(x))
        return conjugate(x)

    target = rf.from_likelihood(counted, PRIOR, True)
    alone = rf.sample(target, 64, batch=64, threads=1)
    assert min(sizes) == 64
    assert np.mean(np.equal(sizes, 64)) > 0.85
    with ThreadPoolExecutor(3) as executor:
        np.testing.assert_array_equal(rf.sample(target, 64, executor=executor).points, alone.points)


@pytest.mark.parametrize("batched", [False, True])
@pytest.mark.parametrize("failure", ["raise", "nan"])
def test_a_failing_call_is_reported_and_no_finished_batch_is_repeated(tmp_path, failure, batched):
    seen, bad = [], None

    def log_likelihood(x):
        seen.extend(np.atleast_2d(x).tolist())
        is_bad = (x == bad).all(axis=-1)
        if is_bad.any() and failure == "raise":
            raise ZeroDivisionError("the solver failed")
        return np.where(is_bad, np.nan, conjugate(x))

    target, path = rf.from_likelihood(log_likelihood, PRIOR, batched), tmp_path / "run.npz"
    whole = rf.sample(target, 64, batch=32)
    bad = seen[1500]
    with pytest.raises((ZeroDivisionError, ValueError)) as caught:
        rf.sample(target, 64, batch=32, checkpoint=path)
    report = " ".join([str(caught.value), *getattr(caught.value, "__notes__", [])])
    assert [float(v) for v in re.findall(r"(?:mu|rate) = (-?[\d.]*\d)", report)] == bad

    bad, seen = None, []
    resumed = rf.sample(target, 64, checkpoint=path, resume=True)
    np.testing.assert_array_equal(resumed.points, whole.points)
    assert len(seen) <= whole.n_gradients - 1500 + 32 + 2  # two points identify the target


def test_noise_is_refused():
    random = np.random.default_rng(0)
    target = rf.from_likelihood(lambda x: conjugate(x) + 0.3 * random.normal(), PRIOR)
    with pytest.raises(ValueError, match=r"noisy: two calls at mu = .* differ by"):
        rf.sample(target)


@pytest.mark.parametrize(
    "prior",
    [
        {"a": lambda x: 0.0},
        {"a": stats.multivariate_normal([0, 0])},
        {"a": stats.norm(0, -1)},
        {"a": (0, 1)},
        [stats.norm()],
        {},
    ],
)
def test_a_prior_that_cannot_be_drawn_from_is_refused(prior):
    with pytest.raises((TypeError, ValueError), match="be drawn from"):
        rf.from_likelihood(conjugate, prior)


def test_whatever_needs_scores_says_so():
    target = rf.from_likelihood(conjugate, PRIOR, True)
    fit = rf.sample(target, 64)
    for call in (
        lambda: rf.sample(target, method="svgd"),
        lambda: rf.sample(target, steps=5),
        lambda: rf.thin(fit, 8, "stein", scores=target),
        lambda: rf.quantize(target, 8, "ksd"),
        lambda: rf.ksd(fit, target),
        lambda: target(fit.points),
    ):
        with pytest.raises(ValueError, match="has no gradient"):
            call()
    assert rf.quantize(target, 8).draws["rate"].shape == (8,)


@pytest.mark.parametrize(
    ("fn", "message"),
    [(lambda x: (x[:, 0], x), "log density alone"), (lambda x: x, r"of shape \(64,\), not")],
)
def test_a_wrong_return_value_is_named(fn, message):
    with pytest.raises((TypeError, ValueError), match=message):
        rf.sample(rf.Target(fn, 2, gradient=False))


def test_a_density_of_zero_everywhere_is_an_error():
    with pytest.raises(ValueError, match="zero at every point"):
        rf.sample(rf.from_likelihood(lambda x: np.full(len(x), -np.inf), PRIOR, True))


def test_the_command_line_takes_a_likelihood_and_a_prior(tmp_path):
    script = tmp_path / "fit.py"
    script.write_text(
        "from scipy import stats\n"
        "prior = {'mu': stats.norm(0, 1)}\n"
        "def log_likelihood(x, y): return -(x[0] - y) ** 2 / 2\n"
    )
    (data := tmp_path / "data.json").write_text('{"y": 3}')
    output = tmp_path / "fit.npz"
    arguments = ["sample", script, "--data", data, "-n", 128, "--evidence", "-o", output]
    assert CliRunner().invoke(main, list(map(str, arguments))).exit_code == 0
    fit = rf.load(output)
    assert abs(fit.draws["mu"].mean() - 1.5) < 0.1
    assert abs(fit.log_evidence.value + 9 / 4 + np.log(2) / 2) < 0.05
