import numpy as np
import pytest
from scipy import stats

import radonflow as rf

RNG = np.random.default_rng(0)
COV = np.array([[2.0, 0.6, 0.0], [0.6, 1.0, -0.3], [0.0, -0.3, 0.5]])
MEANS = np.array([[1.0, 0, 0], [-1, 2, 0]])
FEATURES, LABELS = RNG.normal(size=(37, 2)), RNG.integers(2, size=37)


def mixture_density(x):
    parts = [stats.multivariate_normal(MEANS[0], COV), stats.multivariate_normal(MEANS[1], 0.5)]
    return np.log(0.25 * parts[0].pdf(x) + 0.75 * parts[1].pdf(x))


def banana_density(x):
    ridge = ((x[:, :2] ** 2).sum(1) - 2) / np.sqrt(3)
    return stats.norm.logpdf(x[:, :2]).sum(1) + stats.norm.logpdf(x[:, 2], ridge)


def funnel_density(x):
    rest = stats.norm.logpdf(x[:, 1:], 0, np.exp(x[:, :1] / 2)).sum(1)
    return stats.norm.logpdf(x[:, 0], 0, 3) + rest


def logistic_density(x):
    logits = x[:, :1] + x[:, 1:] @ FEATURES.T
    return (LABELS * logits - np.logaddexp(0, logits)).sum(1) - (x**2).sum(1) / 8


DISTRIBUTIONS = {
    "gaussian": (
        rf.targets.gaussian(MEANS[1], COV),
        stats.multivariate_normal(MEANS[1], COV).logpdf,
    ),
    "diagonal": (
        rf.targets.gaussian(MEANS[0], [1, 4, 9]),
        stats.multivariate_normal(MEANS[0], [1, 4, 9]).logpdf,
    ),
    "mixture": (rf.targets.gaussian_mixture(MEANS, [COV, 0.5], [1, 3]), mixture_density),
    "banana": (rf.targets.banana(3), banana_density),
    "funnel": (rf.targets.funnel(3), funnel_density),
    "student": (rf.targets.student_t(3, 7), stats.multivariate_t(np.zeros(3), df=7).logpdf),
}
TARGETS = DISTRIBUTIONS | {
    "logistic": (rf.targets.logistic_regression(FEATURES, LABELS, 2), logistic_density)
}


def assert_score_is_the_gradient(target, x):
    steps = 1e-6 * np.eye(target.dim)
    slopes = [(target(x + step)[0] - target(x - step)[0]) / 2e-6 for step in steps]
    np.testing.assert_allclose(target(x)[1], np.transpose(slopes), rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize("name", TARGETS)
def test_density_and_score(name):
    target, density = TARGETS[name]
    x = np.random.default_rng(1).normal(size=(131, 3))
    np.testing.assert_allclose(target(x)[0], density(x), rtol=1e-11)
    assert_score_is_the_gradient(target, x)


@pytest.mark.parametrize("name", DISTRIBUTIONS)
def test_draws_obey_steins_identity(name):
    target = DISTRIBUTIONS[name][0]
    x = target.draw(50_000)
    terms = np.sin(x + 1) * target(x)[1] + np.cos(x + 1)
    assert np.all(np.abs(terms.mean(0)) < 4.5 * stats.sem(terms))


def test_one_matrix_serves_a_mixture_with_as_many_components_as_dimensions():
    means, x = [[1, 0], [-1, 0]], [[0.2, 0.7]]
    expected = rf.targets.gaussian_mixture(means, 0.3)(x)[0]
    assert rf.targets.gaussian_mixture(means, 0.3 * np.eye(2))(x)[0] == expected
    assert rf.targets.gaussian_mixture(means, np.full((2, 2), 0.3))(x)[0] == expected
    with pytest.raises(ValueError, match="could be one matrix for all"):
        rf.targets.gaussian_mixture(means, [[1, 0.5], [0.5, 1]])


def test_bounds_add_the_jacobian():
    bounds = ([1, None, -2, None], [None, 3, 5, None])
    target = rf.Target(rf.targets.gaussian(np.zeros(4)), 4, bounds=bounds)
    y = np.random.default_rng(2).normal(size=(20, 4))
    x = target.draws(y)["x"]
    jacobian = (x[:, 0] - 1) * (3 - x[:, 1]) * (x[:, 2] + 2) * (5 - x[:, 2]) / 7
    np.testing.assert_allclose(target(y)[0], stats.norm.logpdf(x).sum(1) + np.log(jacobian))
    np.testing.assert_allclose(target.unconstrain(x), y)
    assert_score_is_the_gradient(target, y)


def test_unbatched_functions_and_names():
    target = rf.Target(lambda x: (-x @ x / 2, -x), 2, batched=False, names=["a", "b"])
    log_density, score = target([[1, 2], [3, 4]])
    assert log_density.tolist() == [-2.5, -12.5]
    assert score.tolist() == [[-1, -2], [-3, -4]]
    assert target.draws([[1, 2], [3, 4]])["b"].tolist() == [2, 4]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: rf.targets.gaussian([0, 0], [[1, 2], [2, 1]]), "positive definite"),
        (lambda: rf.targets.gaussian([0, 0], [1, 1, 1]), r"cov has shape \(1, 3\)"),
        (lambda: rf.targets.gaussian([0, np.nan]), "mean has NaN"),
        (lambda: rf.targets.logistic_regression([[1.0]], [2]), "labels must be 0 or 1"),
        (lambda: rf.Target(abs, 2, bounds=(1, 0)), "lower < upper"),
        (lambda: rf.Target(abs, 2, names=["a", "a"]), "names must be 2 different"),
        (lambda: rf.targets.banana(2)(np.zeros((3, 3))), r"x must have shape \(n, 2\)"),
        (lambda: rf.Target(lambda x: (0.0, x), 2)(np.zeros((3, 2))), "batched=False"),
    ],
)
def test_bad_arguments_are_named(build, message):
    with pytest.raises(ValueError, match=message):
        build()


def test_a_function_of_one_point_may_reuse_its_array():
    score = np.empty(2)
    target = rf.Target(lambda x: (0.0, np.negative(x, out=score)), 2, batched=False)
    np.testing.assert_array_equal(target(np.eye(2))[1], -np.eye(2))
