"""A few points that stand for a distribution far better than random draws."""

from radonflow import targets
from radonflow._core import GaussianKernel, Kernel, LaplaceKernel
from radonflow._models.stan import from_stan
from radonflow._result import Result, load
from radonflow._run import ConvergenceWarning, Run
from radonflow._sample import sample, start_sampling
from radonflow._target import Target

__version__ = "0.1.0"

__all__ = [
    "ConvergenceWarning",
    "GaussianKernel",
    "Kernel",
    "LaplaceKernel",
    "Result",
    "Run",
    "Target",
    "from_stan",
    "load",
    "sample",
    "start_sampling",
    "targets",
]
