import numpy as np
import pytest

import radonflow as rf

KERNEL_FLOWS = [rf.RadonWasserstein, rf.RegularizedRadonWasserstein, rf.RadonStein]
FLOWS = [rf.RadonSobolev, *KERNEL_FLOWS]
TUNED = [flow() for flow in FLOWS] + [flow(kernel=rf.LaplaceKernel()) for flow in KERNEL_FLOWS]
MEAN, SD = np.array([40.0, -3, 0]), np.array([0.01, 5, 1])
CORRELATION = np.array([[1, 0.8, 0], [0.8, 1, 0.3], [0, 0.3, 1]])
TARGET = rf.targets.gaussian(MEAN, CORRELATION * np.outer(SD, SD))
STANDARD = rf.targets.gaussian(np.zeros(3))


def assert_is_the_target(fit):
    z = (fit.points - MEAN) / SD
    assert fit.converged
    np.testing.assert_allclose(z.mean(0), 0, atol=0.03)
    np.testing.assert_allclose(np.cov(z.T, bias=True), CORRELATION, atol=0.06)
    assert np.mean(z**4) == pytest.approx(3, abs=0.5)


@pytest.mark.parametrize("method", TUNED, ids=repr)
def test_each_flow_tunes_itself(method):
    fit = rf.sample(TARGET, 500, method=method)
    assert fit.method == method.name
    assert_is_the_target(fit)


@pytest.mark.parametrize("flow", FLOWS)
@pytest.mark.parametrize("spread", [1, 0])
def test_from_a_far_or_coincident_start_with_no_warm_up(flow, spread):
    init = 2 + spread * np.random.default_rng(0).normal(size=(500, 3))
    assert_is_the_target(rf.sample(TARGET, method=flow.name, init=init))


def test_a_plain_step_is_the_talks():
    x = np.random.default_rng(1).normal(size=(30, 3))
    method = rf.RadonWasserstein(kernel=rf.LaplaceKernel(0.7), step_size=0.1)
    fit = rf.sample(STANDARD, method=method, init=x, steps=1, check_gradient=False)
    move = fit.points - x
    theta = move[0] / np.linalg.norm(move[0])
    gaps = (x @ theta)[:, None] - x @ theta
    k = np.exp(-abs(gaps) / 0.7)
    u = (k @ (-x @ theta) + (k * np.sign(gaps)).sum(1) / 0.7) / (k.sum(1) + 0.02)
    np.testing.assert_allclose(move, 0.1 * np.outer(u, theta), atol=1e-12)
    assert (fit.n_gradients, fit.status) == (60, "completed")


@pytest.mark.parametrize("flow", FLOWS)
@pytest.mark.parametrize("directions", ["single", "frame"])
def test_plain_steps_converge(flow, directions):
    fit = rf.sample(STANDARD, 200, method=flow(step_size=0.2, directions=directions))
    assert fit.converged
    np.testing.assert_allclose(fit.points.var(0), 1, atol=0.1)


@pytest.mark.parametrize("flow", KERNEL_FLOWS)
def test_a_diverging_step_size_is_named(flow):
    with pytest.raises(ValueError, match=r"diverged at step \d+ .* step_size 50 is too large"):
        rf.sample(STANDARD, 50, method=flow(step_size=50), steps=5000)


@pytest.mark.parametrize("flow", FLOWS)
def test_coincident_and_single_particles(flow):
    method = flow(step_size=0.1)
    with pytest.raises(ValueError, match="coincide"):
        rf.sample(STANDARD, method=method, init=np.full((3, 3), 2.0), steps=5)
    assert np.isfinite(rf.sample(STANDARD, 1, method=method, steps=50).points).all()


def test_a_named_flow_at_a_wall_is_not_converged():
    with pytest.warns(rf.ConvergenceWarning):
        fit = rf.sample(rf.targets.uniform_cube(2), method="radon-sobolev")
    assert fit.method == "radon-sobolev"


@pytest.mark.parametrize("convert", [np.int32, np.float32, np.asfortranarray, np.ndarray.tolist])
def test_any_array_gives_one_answer(convert):
    x = np.arange(60.0).reshape(10, 6)[:, ::2] % 7
    options = {"method": rf.RadonSobolev(step_size=0.1), "steps": 3}
    expected = rf.sample(STANDARD, init=x, **options).points
    np.testing.assert_array_equal(rf.sample(STANDARD, init=convert(x), **options).points, expected)


def test_bad_options_are_named():
    with pytest.raises(ValueError, match="directions"):
        rf.RadonSobolev(directions="all")
    with pytest.raises(ValueError, match="step_size"):
        rf.RadonStein(step_size=0)
