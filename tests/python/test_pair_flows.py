import matplotlib.pyplot as plt
import numpy as np
import pytest
import slow_kernels as slow
from scipy.spatial.distance import pdist

import radonflow as rf

NORMAL = rf.targets.gaussian([0], 1.0)
BANANA = rf.targets.banana(3)
START = np.random.default_rng(0).normal(size=(70, 3))
NAMES = ["svgd", "normalized-svgd", "blob", "birth-death", "langevin"]
CLASSES = [rf.SVGD, rf.NormalizedSVGD, rf.Blob, rf.BirthDeath, rf.Langevin]
TWO_MODES = rf.targets.gaussian_mixture([[-6.0], [6.0]], [1.0, 1.0], [0.8, 0.2])


def one_step(method, x=START, target=BANANA):
    return rf.sample(target, method=method, init=x, steps=1)


def assert_velocity(method, expected, x=START):
    moved = one_step(method, x).points
    np.testing.assert_allclose((moved - x) / method.step_size, expected, rtol=0, atol=1e-10)


def svgd_velocity(kernel, x, scores, weights):
    k, gradient = slow.pairs(kernel, x, x)
    return k @ (weights[:, None] * scores) - weights @ gradient


def adaptive_bandwidth(x):
    return np.sqrt(np.mean(pdist(x) ** 2)) * len(x) ** (-1 / (x.shape[1] + 4))


def variances(fit):
    return fit.weights @ (fit.points - fit.weights @ fit.points) ** 2


@pytest.mark.parametrize("kernel", slow.KERNELS, ids=repr)
def test_svgd_and_blob_match_their_formulas(kernel):
    scores, w = BANANA(START)[1], np.full(70, 1 / 70)
    assert_velocity(rf.SVGD(kernel=kernel, step_size=0.5), svgd_velocity(kernel, START, scores, w))
    k, gradient = slow.pairs(kernel, START, START)
    inverse = 1 / (k @ w)
    repulsion = np.mean(gradient * (inverse[:, None] + inverse)[..., None], axis=1)
    assert_velocity(rf.Blob(kernel=kernel, step_size=0.5), scores - repulsion)


def test_svgd_repels():
    method = rf.SVGD(kernel=rf.GaussianKernel(0.5**0.5), step_size=1)
    moved = one_step(method, [-1, 1], NORMAL).points[:, 0]
    assert moved - [-1, 1] == pytest.approx([0.4542109, -0.4542109], abs=1e-7)


def test_svgd_keeps_its_digits_with_a_far_outlier_first():
    x, kernel = np.r_[[[1e9, 0, 0]], START], rf.GaussianKernel(1.0)
    target = rf.targets.student_t(3, 4)
    expected = svgd_velocity(kernel, x, target(x)[1], np.full(71, 1 / 71))
    moved = one_step(rf.SVGD(kernel=kernel, step_size=1), x, target).points
    np.testing.assert_allclose((moved - x)[1:], expected[1:], rtol=0, atol=1e-12)


@pytest.mark.parametrize("family", [rf.GaussianKernel, rf.LaplaceKernel])
def test_bandwidth_rules(family):
    median = np.median(pdist(START)) / np.sqrt(2 * np.log(70))
    for rule, b in {None: median, "adaptive": adaptive_bandwidth(START)}.items():
        expected = svgd_velocity(family(b), START, BANANA(START)[1], np.full(70, 1 / 70))
        assert_velocity(rf.SVGD(kernel=family(), bandwidth_rule=rule, step_size=1), expected)


@pytest.mark.parametrize("b, alpha", [(None, 0.5), (0.6, 0.9)])
def test_normalized_svgd_matches_its_formula(b, alpha):
    h = 1.059 * adaptive_bandwidth(START)
    rho, slope = (part.mean(axis=1) for part in slow.pairs(rf.LaplaceKernel(h), START, START))
    drifts, scale = BANANA(START)[1] - alpha * slope / rho[:, None], rho**-alpha
    expected = scale[:, None] * svgd_velocity(rf.LaplaceKernel(b or h), START, drifts, scale / 70)
    method = rf.NormalizedSVGD(kernel=rf.LaplaceKernel(b), alpha=alpha, step_size=0.5)
    assert_velocity(method, expected)


def test_blob_energy_falls_at_every_step():
    kernel = rf.GaussianKernel(0.6)
    method = rf.Blob(kernel=kernel, step_size=0.02)
    fit = rf.sample(BANANA, method=method, init=START + 1, steps=200, trajectory=True)
    energies = [
        np.mean(np.log(slow.pairs(kernel, x, x)[0].mean(axis=1)) - BANANA(x)[0])
        for x in fit.trajectory.points
    ]
    assert np.all(np.diff(energies) < 0)


def test_langevin_adds_independent_standard_noise():
    x = np.random.default_rng(1).normal(size=(20_000, 3))
    noise = (one_step(rf.Langevin(step_size=0.08), x).points - x - 0.08 * BANANA(x)[1]) / 0.4
    np.testing.assert_allclose(noise.T @ noise / len(x), np.eye(3), atol=0.04)
    assert np.mean(noise**4) == pytest.approx(3, abs=0.15)
    assert len(np.unique(noise.round(12))) > 0.999 * noise.size


def test_weighted_birth_death_alternates_with_its_transport():
    kernel, step = rf.GaussianKernel(0.8), 0.3
    x, w = START, np.full(70, 1 / 70)
    for _ in range(2):
        x = x + step * svgd_velocity(kernel, x, BANANA(x)[1], w)
        k = slow.pairs(kernel, x, x)[0]
        excess = np.log(k @ w) - BANANA(x)[0]
        w = w * np.exp(-step * (excess + k @ (w / (k @ w)) - w @ excess - 1))
        w /= w.sum()
    method = rf.BirthDeath(kernel=kernel, transport=rf.SVGD(kernel=kernel), step_size=step)
    fit = rf.sample(BANANA, method=method, init=START, steps=2)
    np.testing.assert_allclose(fit.points, x, rtol=0, atol=1e-10)
    np.testing.assert_allclose(fit.weights, w, rtol=1e-10)


def test_pure_birth_death_follows_the_exact_solution():
    grid = np.linspace(-9, 9, 91)
    method = rf.BirthDeath(kernel=rf.GaussianKernel(1e-3), step_size=1e-3)
    fit = rf.sample(TWO_MODES, method=method, init=grid, steps=7000, trajectory=1000)
    log_target = TWO_MODES(grid)[0]
    target = np.exp(log_target) / np.exp(log_target).sum()
    exact = target ** (1 - np.exp(-np.arange(8)))[:, None]
    np.testing.assert_allclose(fit.trajectory.weights, exact / exact.sum(1)[:, None], atol=2e-5)
    divergences = [w @ np.log(w / target) for w in fit.trajectory.weights]
    assert np.diff(np.log(divergences))[-2:] == pytest.approx(-2, abs=0.02)
    assert fit.n_gradients < 2 * len(grid)
    np.testing.assert_array_equal(fit.points[:, 0], grid)


def test_jumps_follow_the_weighted_form_on_average():
    x = np.repeat([-6.0, 6.0], 1000)
    options = {"kernel": rf.GaussianKernel(0.1), "step_size": 0.05}
    fit = rf.sample(TWO_MODES, method=rf.BirthDeath(form="jumps", **options), init=x, steps=20)
    odds = 4 ** (1 - np.exp(-1))
    assert np.mean(fit.points < 0) == pytest.approx(odds / (1 + odds), abs=0.025)
    assert not fit.is_weighted


@pytest.mark.parametrize("form, transport", [("jumps", "langevin"), ("weights", "blob")])
def test_birth_death_with_transport_finds_the_weights_of_modes(form, transport):
    x = np.repeat([-6.0, 6.0], 200) + np.random.default_rng(2).normal(size=400)
    method = rf.BirthDeath(
        form=form, transport=transport, kernel=rf.GaussianKernel(0.3), step_size=0.02
    )
    fit = rf.sample(TWO_MODES, method=method, init=x, steps=300)
    left = fit.points[:, 0] < 0
    assert fit.weights[left].sum() == pytest.approx(0.8, abs=0.04)
    assert fit.summary()["mean"].iloc[0] == pytest.approx(-3.6, abs=0.5)


def test_birth_death_takes_all_weight_from_points_of_zero_density():
    method = rf.BirthDeath(kernel=rf.GaussianKernel(0.01), step_size=0.1)
    fit = rf.sample(rf.targets.uniform_cube(1), method=method, init=[0.2, 0.8, 5], steps=3)
    assert fit.weights == pytest.approx([0.5, 0.5, 0])


@pytest.mark.parametrize("name", NAMES)
def test_each_tunes_itself_to_a_badly_scaled_target(name):
    fit = rf.sample(rf.targets.gaussian([0, 5e4], [1e-4, 1e4]), 512, method=name)
    assert fit.converged and fit.method == name
    assert variances(fit) == pytest.approx([1e-4, 1e4], rel=0.2 if name == "langevin" else 0.08)


@pytest.mark.slow
def test_tuned_langevin_keeps_a_curved_target():
    start = np.random.default_rng(3).normal(2, 0.5, (4000, 2))
    fit = rf.sample(rf.targets.banana(2), method="langevin", init=start)
    assert variances(fit) == pytest.approx([1, 2], rel=0.12)


@pytest.mark.parametrize("method", [rf.SVGD(step_size=1.0), rf.Blob()], ids=repr)
def test_a_collapse_is_never_called_converged(method):
    with pytest.warns(rf.ConvergenceWarning):
        fit = rf.sample(rf.targets.gaussian(np.zeros(50), 1.0), 100, method=method)
    assert variances(fit).mean() < 0.5 and not fit.converged


@pytest.mark.parametrize("kind", CLASSES)
def test_degenerate_particles_give_a_result_or_a_clear_error(kind):
    method = kind(step_size=0.1)
    for x in ([2.0], [2.0, 2.0, 2.0, 2.0, 2.0, -1.0]):
        fit = rf.sample(NORMAL, method=method, init=x, steps=5)
        assert np.isfinite(fit.points).all() and fit.weights.sum() == pytest.approx(1)
    if kind not in (rf.Langevin, rf.BirthDeath):
        with pytest.raises(ValueError, match="coincide"):
            rf.sample(NORMAL, method=method, init=[2, 2, 2], steps=5)
    if kind is not rf.BirthDeath:
        with pytest.raises(ValueError, match=r"diverged.*step_size"):
            rf.sample(NORMAL, method=kind(step_size=1e3), init=[0, 1, 3], steps=500)
        with pytest.warns(rf.ConvergenceWarning):
            parted = rf.sample(NORMAL, method=kind(), init=[2, 2, 2], steps=2)
        assert len(np.unique(parted.points)) == 3


@pytest.mark.filterwarnings("ignore::radonflow.ConvergenceWarning")
@pytest.mark.parametrize("step_size", [None, 0.05])
def test_random_flows_repeat_on_any_threads_and_after_a_resume(step_size, tmp_path):
    method = rf.BirthDeath(form="jumps", transport="langevin", step_size=step_size)
    start = np.random.default_rng(4).normal(size=(900, 3))
    options = {"method": method, "init": start, "steps": 8, "trajectory": 3}
    whole = rf.sample(BANANA, **options, threads=1)
    path = tmp_path / "run.npz"
    rf.sample(BANANA, **options, checkpoint=path, callback=lambda run: run.steps < 5)
    resumed = rf.sample(BANANA, **options, resume=path)
    np.testing.assert_array_equal(resumed.trajectory.points, whole.trajectory.points)
    assert not np.array_equal(rf.sample(BANANA, **options, seed=1).points, whole.points)


def test_a_trajectory_is_kept_saved_and_animated(tmp_path):
    method = rf.SVGD(step_size=0.1)
    fit = rf.sample(BANANA, method=method, init=START, steps=5, trajectory=2)
    assert list(fit.trajectory.steps) == [0, 2, 4, 5]
    np.testing.assert_array_equal(fit.trajectory.points[[0, -1]], [START, fit.points])
    fit.save(tmp_path / "fit.npz")
    loaded = rf.load(tmp_path / "fit.npz")
    np.testing.assert_array_equal(loaded.trajectory.points, fit.trajectory.points)
    loaded.plot("animation").save(tmp_path / "flow.gif", writer="pillow", dpi=20)
    np.testing.assert_array_equal(plt.gca().collections[0].get_offsets(), fit.points[:, :2])
    plt.close()
    with pytest.raises(ValueError, match="trajectory=True"):
        one_step(method).plot("animation")
    tuned = rf.sample(BANANA, 100, trajectory=True)
    np.testing.assert_array_equal(tuned.trajectory.points[-1], tuned.points)


@pytest.mark.parametrize(
    "make, message",
    [
        (lambda: rf.SVGD(kernel=1.0), "kernel must be"),
        (lambda: rf.SVGD(bandwidth_rule="mean"), "bandwidth_rule must be"),
        (lambda: rf.Blob(kernel=rf.GaussianKernel(1), bandwidth_rule="median"), "not both"),
        (lambda: rf.NormalizedSVGD(alpha=2), "alpha"),
        (lambda: rf.BirthDeath(form="jump"), "form must be"),
        (lambda: rf.BirthDeath(transport="radon-sobolev"), "ignores weights"),
        (lambda: rf.BirthDeath(transport=rf.Langevin(step_size=0.1)), "step_size"),
    ],
)
def test_bad_options_are_named(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make()
