"""The default sampler, on targets whose answers are known."""

import numpy as np
import pytest
from scipy import stats

import radonflow as rf

LEVELS = np.array([0.02, 0.2, 0.5, 0.8, 0.98])


def assert_beats_independent_draws(values, law, margin=2):
    """Means, variances and CDFs of the columns, which all follow `law`."""
    n, z = len(values), (values - law.mean()) / law.std()
    assert n * np.mean(z.mean(0) ** 2) < 1 / margin
    assert n * np.mean(((z**2).mean(0) - 1) ** 2) / (law.stats("k") + 2) < 1 / margin
    below = (values[..., None] < law.ppf(LEVELS)).mean(0)
    assert n * np.mean((below - LEVELS) ** 2 / (LEVELS * (1 - LEVELS))) < 1 / margin


def half_normal(x):
    return np.where(x > 0, -(x**2) / 2, -np.inf).sum(1), -x


def test_a_gaussian_with_condition_number_1e8():
    axes = stats.ortho_group.rvs(8, random_state=0)
    cov = axes * np.logspace(-4, 4, 8) @ axes.T
    fit = rf.sample(rf.targets.gaussian(np.full(8, 3.0), cov))
    assert fit.converged
    assert_beats_independent_draws((fit.points - 3) / np.sqrt(np.diag(cov)), stats.norm(), 4)
    assert_beats_independent_draws(
        (fit.points - 3) @ axes / np.logspace(-2, 2, 8), stats.norm(), 0.5
    )


@pytest.mark.parametrize(("mean", "sd"), [(0, [1e-2, 1e2]), ([5e4], 10), (-1e6, [1e-4, 1e6, 1])])
def test_any_place_and_scale(mean, sd):
    mean, sd = np.broadcast_arrays(mean, sd)
    fit = rf.sample(rf.targets.gaussian(mean, sd**2))
    assert fit.converged
    assert_beats_independent_draws((fit.points - mean) / sd, stats.norm(), 4)


@pytest.mark.parametrize(("dim", "n"), [(50, 100), (400, 64)])
def test_few_particles_in_many_dimensions_keep_their_spread(dim, n):
    sd = np.linspace(1, 3, dim)
    fit = rf.sample(rf.targets.gaussian(np.zeros(dim), sd**2), n)
    assert (fit.converged, fit.method) == (True, "radon-sobolev")
    assert_beats_independent_draws(fit.points / sd, stats.norm())


def test_the_funnel():
    x = rf.sample(rf.targets.funnel(10)).points
    standard = np.column_stack([x[:, 0] / 3, x[:, 1:] * np.exp(-x[:, :1] / 2)])
    assert_beats_independent_draws(standard, stats.norm())


def test_heavy_tails():
    assert_beats_independent_draws(rf.sample(rf.targets.student_t(10, 10)).points, stats.t(10))


@pytest.mark.parametrize("declared", [False, True])
@pytest.mark.parametrize(
    ("fn", "upper", "law"),
    [(half_normal, None, stats.halfnorm()), (rf.targets.uniform_cube(3), 1, stats.uniform())],
)
def test_walls(fn, upper, law, declared):
    fit = rf.sample(rf.Target(fn, 3, bounds=(0, upper) if declared else None))
    assert fit.converged
    assert_beats_independent_draws(fit.draws["x"], law, 1.5)


def test_many_undeclared_walls():
    fit = rf.sample(rf.Target(half_normal, 20), 512)
    assert (fit.converged, fit.method) == (True, "radon-sobolev")
    assert_beats_independent_draws(fit.points, stats.halfnorm())


def test_a_wall_across_the_axes():
    fit = rf.sample(
        rf.Target(lambda x: (half_normal(x @ [[1], [1]])[0] - (x @ [1, -1]) ** 2 / 2, -2 * x), 2)
    )
    assert "wall" in fit.message
    across = fit.points.sum(1)
    assert (across.mean(), across.var()) == pytest.approx(stats.halfnorm.stats(), abs=0.03)


def test_a_jump_in_the_density():
    def step_up(x):
        return (np.log(3) * (x > 0) - x**2 / 2).sum(1), -x

    fit = rf.sample(rf.Target(step_up, 2))
    assert fit.n_gradients < 1_000_000
    np.testing.assert_allclose((fit.points > 0).mean(0), 0.75, atol=0.02)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("dim", [2, 10])
def test_weights_of_separate_modes(dim, seed):
    rng = np.random.default_rng(seed)
    plane = stats.ortho_group.rvs(dim, random_state=rng)[:2]
    means = np.array([[15, 0], [0, 12], [-10, 3], [2, -14]]) @ plane
    weights = [0.5, 0.1, 0.1, 0.3]
    mixture = rf.targets.gaussian_mixture(means, rng.permutation([0.5, 0.7, 1, 1.4]) ** 2, weights)
    fit = rf.sample(rf.Target(mixture, dim), seed=seed)
    nearest = np.linalg.norm(fit.points[:, None] - means, axis=2).argmin(1)
    assert fit.converged
    np.testing.assert_allclose(np.bincount(nearest, minlength=4) / 1024, weights, atol=0.02)


def test_the_search_for_modes_keeps_to_sensible_values_of_a_rate():
    def gamma(x):
        assert x.max() < 1e4, "an ODE would crawl here"
        return (49 * np.log(x) - 50 * x).sum(1), 49 / x - 50

    assert rf.sample(rf.Target(gamma, 3, bounds=(0, None)), 100).converged


def test_modes_of_a_bounded_parameter():
    modes = rf.targets.gaussian_mixture([[1.0], [14.0]], [0.02, 1], [0.7, 0.3])
    fit = rf.sample(rf.Target(modes, 1, bounds=(0, None)))
    assert np.mean(fit.draws["x"] > 5) == pytest.approx(0.3, abs=0.02)


def test_init_points_out_a_mode_that_no_search_would_find():
    means = np.array([np.zeros(10), np.full(10, 300.0)])
    target = rf.targets.gaussian_mixture(means, [4, 0.01], [0.7, 0.3])
    fit = rf.sample(target, init=means[[0] * 480 + [1] * 20])
    assert np.mean(fit.points[:, 0] > 150) == pytest.approx(0.3, abs=0.02)


@pytest.mark.parametrize("direction", [[1, 0], [1, 1]])
def test_a_flat_direction_is_not_converged(direction):
    def ridge(x):
        return -((x @ direction) ** 2) / 2, -np.outer(x @ direction, direction)

    with pytest.warns(rf.ConvergenceWarning, match="improper"):
        assert rf.sample(rf.Target(ridge, 2)).status == "not converged"


@pytest.mark.parametrize("n", [1, 2, 3, 65, 5000])
def test_any_number_of_particles(n):
    fit = rf.sample(rf.targets.banana(3), n)
    assert fit.converged
    assert len(np.unique(fit.points, axis=0)) == n
    assert fit.weights.tolist() == [1 / n] * n


def test_gradients_are_all_counted():
    sizes = []

    def counting(x):
        sizes.append(len(x))
        return -(x**2).sum(1) / 2, -x

    assert rf.sample(rf.Target(counting, 2), 100).n_gradients == sum(sizes)


def test_the_seed_alone_decides_the_bits():
    target = rf.targets.student_t(20, 8)
    first = rf.sample(target, 600, seed=3, threads=1).points
    assert first.tobytes() == rf.sample(target, 600, seed=3, threads=2).points.tobytes()
    assert not np.array_equal(first, rf.sample(target, 600, seed=4).points)


def test_step_by_step_gives_the_same_result():
    target = rf.targets.banana(2)
    run = rf.start_sampling(target, 50)
    counts = [state.n_gradients for state in run]
    assert counts == sorted(counts)
    np.testing.assert_array_equal(run.result().points, rf.sample(target, 50).points)


def test_init_starts_the_chains():
    def far_box(x):
        return np.where(abs(x - 777) < 1, 0, -np.inf).sum(1), 0 * x

    with pytest.raises(ValueError, match="density is zero at every starting point"):
        rf.sample(rf.Target(far_box, 2))
    fit = rf.sample(rf.Target(far_box, 2), init=np.full((200, 2), 777.0))
    assert_beats_independent_draws(fit.points, stats.uniform(776, 2))


@pytest.mark.parametrize("method", ["auto", "radon-stein", rf.RadonSobolev(step_size=0.1)])
@pytest.mark.parametrize(
    "target", [rf.targets.banana(2), rf.Target(half_normal, 2, bounds=(0, None))]
)
def test_zero_steps_return_init(target, method):
    init = np.arange(6.0).reshape(3, 2)
    np.testing.assert_array_equal(rf.sample(target, method=method, init=init, steps=0).points, init)


def test_many_particles_cost_no_more_gradients_each():
    # With this many, the pool has hundreds of chains, and must still see that they mix.
    few, many = (rf.sample(rf.targets.banana(3), n) for n in (1024, 32_768))
    assert many.converged
    assert many.n_gradients / 32_768 < 2 * few.n_gradients / 1024


def test_noise_does_not_pass_for_width_in_many_dimensions():
    fits = [rf.sample(rf.targets.gaussian(np.zeros(1500)), 16, seed=seed) for seed in range(2)]
    assert max(fit.n_gradients for fit in fits) < 90_000


def test_a_wide_mode_is_kept_when_a_few_of_its_chains_leak_to_a_higher_one():
    means = np.outer([0, 8], np.eye(10)[0])
    target = rf.targets.gaussian_mixture(means, [0.7**2, 1.5**2], [0.6, 0.4])
    shares = [np.mean(rf.sample(target, 256, seed=seed).points[:, 0] > 2.7) for seed in range(20)]
    np.testing.assert_allclose(shares, 0.4, atol=0.05)
