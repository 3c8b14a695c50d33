"""The Radon flows, whose step is linear in the number of particles.

Along a direction θ, with p_i = θ·x_i, a_i = θ·s_i and a 1-D kernel K,

    N(p) = Σ_j [K(p − p_j) a_j − K′(p − p_j)],    D(p) = Σ_j K(p − p_j),

and each particle moves along θ at a speed u(p_i).
"""

from dataclasses import dataclass
from typing import Literal

from radonflow import _core
from radonflow._arguments import as_kernel
from radonflow._methods import Method


@dataclass(frozen=True, kw_only=True)
class _RadonMethod(Method):
    directions: Literal["single", "frame"] | None = None

    def _directions(self) -> _core.Directions:
        if self.directions not in ("single", "frame", None):
            raise ValueError(f"directions must be 'single' or 'frame', not {self.directions!r}")
        return _core.Directions[self.directions or "automatic"]


@dataclass(frozen=True, kw_only=True)
class RadonSobolev(_RadonMethod):
    """A Newton-like step along each direction, by a small spline solve. The default's flow.

    Args:
        step_size: Takes plain Euler steps of this size, with no warm-up or whitening.
        directions: "single" takes one random direction a step, and "frame" takes d. The default
            is "single" with a `step_size`, and otherwise "frame".
    """

    name = "radon-sobolev"

    def flow(self) -> _core.Flow:
        return _core.RadonSobolev(self._directions())


@dataclass(frozen=True, kw_only=True)
class _KernelRadonMethod(_RadonMethod):
    kernel: _core.Kernel | None = None

    def _options(self) -> tuple[_core.Kernel, _core.Directions]:
        return as_kernel(self.kernel) or _core.GaussianKernel(), self._directions()


@dataclass(frozen=True, kw_only=True)
class RadonWasserstein(_KernelRadonMethod):
    """The projected KL flow, u = N / (D + 0.02).

    Args:
        kernel: Gaussian (the default) or Laplace. Its default bandwidth is 2·sd(p)·n^(−1/5).
        step_size, directions: As for `RadonSobolev`.
    """

    name = "radon-wasserstein"

    def flow(self) -> _core.Flow:
        return _core.RadonWasserstein(*self._options())


@dataclass(frozen=True, kw_only=True)
class RegularizedRadonWasserstein(_KernelRadonMethod):
    """u = K̄ ∗ (N / (D + 0.02)), where K̄ is K scaled to integrate to 1.

    It takes the options of `RadonWasserstein`, and half of its default bandwidth.
    """

    name = "regularized-radon-wasserstein"

    def flow(self) -> _core.Flow:
        return _core.RegularizedRadonWasserstein(*self._options())


@dataclass(frozen=True, kw_only=True)
class RadonStein(_KernelRadonMethod):
    """u = N / n, which is SVGD along each direction. It takes the options of `RadonWasserstein`."""

    name = "radon-stein"

    def flow(self) -> _core.Flow:
        return _core.RadonStein(*self._options())
