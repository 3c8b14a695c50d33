"""A few points that stand for a distribution far better than random draws."""

from radonflow import radon, targets
from radonflow._compare import Comparison, Distance, compare
from radonflow._compress import quantize, start_quantizing, start_thinning, thin
from radonflow._core import GaussianKernel, IMQKernel, Kernel, LaplaceKernel, MaternKernel
from radonflow._estimate import Estimate
from radonflow._inputs import load
from radonflow._measures import (
    energy_distance,
    energy_squared_gradient,
    energy_squared_unbiased,
    ksd,
    ksd_squared_gradient,
    ksd_squared_unbiased,
    median_distance,
    mmd,
    mmd_squared_gradient,
    mmd_squared_unbiased,
)
from radonflow._models.from_jax import from_jax
from radonflow._models.from_likelihood import from_likelihood
from radonflow._models.from_numpyro import from_numpyro
from radonflow._models.from_pymc import from_pymc
from radonflow._models.from_stan import from_stan
from radonflow._models.from_torch import from_torch
from radonflow._pair_flows import SVGD, BirthDeath, Blob, Langevin, NormalizedSVGD
from radonflow._radon_flows import (
    RadonSobolev,
    RadonStein,
    RadonWasserstein,
    RegularizedRadonWasserstein,
)
from radonflow._result import Result
from radonflow._run import ConvergenceWarning, Run
from radonflow._sample import sample, start_sampling
from radonflow._study import ErrorCurve, Study, study
from radonflow._table import InputWarning
from radonflow._target import Target
from radonflow._trajectory import Trajectory
from radonflow._transport import (
    Transport,
    hellinger,
    optimal_transport,
    sliced_wasserstein,
    sliced_wasserstein_estimate,
    spherical_hellinger,
    wasserstein,
)
from radonflow._uniformity import (
    Bounds,
    l2_star_discrepancy,
    star_discrepancy,
    star_discrepancy_bounds,
)

__version__ = "0.2.0"

__all__ = [
    "SVGD",
    "BirthDeath",
    "Blob",
    "Bounds",
    "Comparison",
    "ConvergenceWarning",
    "Distance",
    "ErrorCurve",
    "Estimate",
    "GaussianKernel",
    "IMQKernel",
    "InputWarning",
    "Kernel",
    "Langevin",
    "LaplaceKernel",
    "MaternKernel",
    "NormalizedSVGD",
    "RadonSobolev",
    "RadonStein",
    "RadonWasserstein",
    "RegularizedRadonWasserstein",
    "Result",
    "Run",
    "Study",
    "Target",
    "Trajectory",
    "Transport",
    "compare",
    "energy_distance",
    "energy_squared_gradient",
    "energy_squared_unbiased",
    "from_jax",
    "from_likelihood",
    "from_numpyro",
    "from_pymc",
    "from_stan",
    "from_torch",
    "hellinger",
    "ksd",
    "ksd_squared_gradient",
    "ksd_squared_unbiased",
    "l2_star_discrepancy",
    "load",
    "median_distance",
    "mmd",
    "mmd_squared_gradient",
    "mmd_squared_unbiased",
    "optimal_transport",
    "quantize",
    "radon",
    "sample",
    "sliced_wasserstein",
    "sliced_wasserstein_estimate",
    "spherical_hellinger",
    "star_discrepancy",
    "star_discrepancy_bounds",
    "start_quantizing",
    "start_sampling",
    "start_thinning",
    "study",
    "targets",
    "thin",
    "wasserstein",
]
