"""The kernel measures and SVGD against the packages that users have now."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist

import radonflow as rf

pytestmark = pytest.mark.slow

X, Y = np.random.default_rng(0).normal([[[0.0]], [[0.3]]], size=(2, 300, 4))


def test_mmd_matches_goodpoints():
    from goodpoints.gaussianc import (
        biased_sqMMD_gaussian,
        unbiased_sqMMD_gaussian,
    )

    kernel, twice_b2 = rf.GaussianKernel(1.5), 2 * 1.5**2
    assert rf.mmd(X, Y, kernel) ** 2 == pytest.approx(biased_sqMMD_gaussian(X, Y, twice_b2), 1e-9)
    assert rf.mmd_squared_unbiased(X, Y, kernel) == pytest.approx(
        unbiased_sqMMD_gaussian(X, Y, twice_b2), 1e-9
    )


def test_ksd_matches_stein_thinning():
    from stein_thinning.kernel import vfk0_imq

    scores = rf.targets.banana(4)(X)[1]
    i, j = np.indices((300, 300)).reshape(2, -1)
    square = vfk0_imq(X[i], X[j], scores[i], scores[j], np.eye(4) / 1.5**2).mean()
    assert rf.ksd(X, scores, rf.IMQKernel(1.5)) ** 2 == pytest.approx(square, 1e-9)


@pytest.mark.parametrize("nu", [0.3, 0.5, 1, 1.5, 2.5, 4.7, np.inf])
def test_matern_matches_scikit_learn(nu):
    from sklearn.gaussian_process.kernels import Matern

    k = Matern(1.3, nu=nu)
    square = k(X).mean() - 2 * k(X, Y).mean() + k(Y).mean()
    assert rf.mmd(X, Y, rf.MaternKernel(1.3, nu)) ** 2 == pytest.approx(square, 1e-9)


def test_svgd_matches_blackjax():
    import blackjax
    import jax
    import optax

    with jax.enable_x64():
        svgd = blackjax.svgd(lambda x: -x, optax.sgd(0.3))
        state = svgd.init(Y, {"length_scale": np.median(pdist(Y)) ** 2 / np.log(len(Y))})
        for _ in range(10):
            state = svgd.step(state)
    target = rf.targets.gaussian(np.zeros(4), 1.0)
    fit = rf.sample(target, method=rf.SVGD(step_size=0.3), init=Y, steps=10)
    np.testing.assert_allclose(fit.points, state.particles, rtol=0, atol=1e-10)
