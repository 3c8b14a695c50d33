"""The built-in targets."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from radonflow import _core
from radonflow._arguments import Array, as_array, as_count, as_points, as_seed, as_vector
from radonflow._target import Target, picklable

__all__ = [
    "Distribution",
    "banana",
    "funnel",
    "gaussian",
    "gaussian_mixture",
    "logistic_regression",
    "student_t",
    "uniform_cube",
]


class Distribution(Target):
    """A target that can also give exact independent draws."""

    native: _core.Distribution

    def draw(self, n: int, seed: int = 0) -> Array:
        """n independent draws, of shape (n, d)."""
        return self.native.draw(as_count("n", n), as_seed(seed))


def _gaussian(mean: ArrayLike, cov: ArrayLike) -> _core.Gaussian:
    mean, cov = as_vector("mean", mean), as_array("cov", cov)
    if cov.ndim > 2:
        raise ValueError(f"cov must have shape (d, d), (d,) or (), not {cov.shape}")
    return _core.Gaussian(mean, np.atleast_2d(cov if cov.ndim else np.full_like(mean, cov)))


def _one_for_each(covs: Any, k: int, d: int) -> list[Any]:
    if not isinstance(covs, list | tuple):
        covs = as_array("covs", covs).tolist()
    if not isinstance(covs, list | tuple) or len(covs) == d != k:
        return [covs] * k
    if len(covs) != k:
        raise ValueError(f"covs has {len(covs)} entries, but means has {k}")
    if k == d > 1 and all(np.shape(cov) == (d,) for cov in covs):
        square = as_array("covs", covs)
        if square.min() <= 0:  # so its rows are not variances
            return [square] * k
        if (
            np.array_equal(square, square.T)
            and np.linalg.eigvalsh(square)[0] > 1e-12 * square.max()
        ):
            raise ValueError(
                "covs could be one matrix for all, or a row of variances for each component. "
                f"Give it the shape {(k, d, d)}"
            )
    return list(covs)


@picklable
def gaussian(mean: ArrayLike, cov: ArrayLike = 1.0) -> Distribution:
    """N(mean, cov), where cov is a (d, d) matrix, (d,) variances or one variance."""
    return Distribution.wrapping(_gaussian(mean, cov))


@picklable
def gaussian_mixture(
    means: ArrayLike, covs: ArrayLike, weights: ArrayLike | None = None
) -> Distribution:
    """A mixture of k Gaussians with means (k, d), and equal weights unless they are given.

    `covs` is one variance for all, or one entry for each component in any form that `gaussian`
    takes, or one (d, d) matrix for all. Where k ≠ d, one (d,) row of variances may serve all.
    """
    means = as_points("means", means)
    covs = _one_for_each(covs, *means.shape)
    components = [_gaussian(mean, cov) for mean, cov in zip(means, covs, strict=True)]
    return Distribution.wrapping(_core.GaussianMixture(components, as_vector("weights", weights)))


@picklable
def banana(dim: int = 2) -> Distribution:
    """x₁ … x_{d−1} are standard normal, and x_d is N((x₁² + … + x_{d−1}² − (d − 1))/√d, 1)."""
    return Distribution.wrapping(_core.Banana(as_count("dim", dim)))


@picklable
def funnel(dim: int = 10) -> Distribution:
    """Neal's funnel: x₁ is N(0, 3²), and the rest are N(0, exp x₁)."""
    return Distribution.wrapping(_core.Funnel(as_count("dim", dim)))


@picklable
def student_t(dim: int, df: float) -> Distribution:
    """The spherical multivariate Student t, with density ∝ (1 + |x|²/df)^(−(df + d)/2)."""
    return Distribution.wrapping(_core.StudentT(as_count("dim", dim), df))


@picklable
def uniform_cube(dim: int) -> Distribution:
    """Uniform on [0, 1]^d, on its own scale: the log density is −∞ outside."""
    return Distribution.wrapping(_core.UniformCube(as_count("dim", dim)))


@picklable
def logistic_regression(features: ArrayLike, labels: ArrayLike, prior_sd: float = 2.5) -> Target:
    """The posterior of an intercept (first) and a slope for each column of `features` (m, p).

    `labels` (m,) are 0 or 1, and every coefficient has the prior N(0, prior_sd²).
    """
    features, labels = as_points("features", features), as_vector("labels", labels)
    return Target.wrapping(_core.LogisticRegression(features, labels, prior_sd))
