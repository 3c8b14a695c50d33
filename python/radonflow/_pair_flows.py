"""SVGD, normalized SVGD, blob, birth–death and Langevin. docs/methods.md gives their formulas."""

from dataclasses import dataclass
from typing import Literal

from radonflow import _core
from radonflow._arguments import as_kernel, as_number
from radonflow._methods import Method, as_method


@dataclass(frozen=True, kw_only=True)
class _KernelMethod(Method):
    kernel: _core.Kernel | None = None
    bandwidth_rule: Literal["median", "adaptive"] | None = None

    def _kernel(self) -> _core.Kernel:
        return as_kernel(self.kernel) or _core.GaussianKernel()

    def _rule(self) -> _core.BandwidthRule:
        if self.bandwidth_rule not in ("median", "adaptive", None):
            raise ValueError(
                f"bandwidth_rule must be 'median' or 'adaptive', not {self.bandwidth_rule!r}"
            )
        if self.bandwidth_rule and self._kernel().bandwidth:
            raise ValueError("give a bandwidth_rule or a kernel with a bandwidth, not both")
        return _core.BandwidthRule[self.bandwidth_rule or "median"]


@dataclass(frozen=True, kw_only=True)
class SVGD(_KernelMethod):
    """Stein variational gradient descent: v_i = (1/n) Σ_j [k_ij s_j + ∇_{x_j} k_ij].

    It shrinks the variance in high dimension, and then reports that it did not converge.

    Args:
        step_size: Takes plain Euler steps of this size, with no warm-up or whitening.
        kernel: By default Gaussian. In a self-tuned run its bandwidth is on the whitened scale.
        bandwidth_rule: For a kernel without a bandwidth. "median", the default, is the median
            distance over √(2 log n); "adaptive" is the root mean square distance times
            n^(−1/(d+4)).
    """

    name = "svgd"

    def flow(self) -> _core.Flow:
        return _core.SVGD(self._kernel(), self._rule())


@dataclass(frozen=True, kw_only=True)
class NormalizedSVGD(Method):
    """SVGD with the kernel k(x, y) (ρ(x) ρ(y))^−alpha, which speeds up sparse regions.

    Args:
        step_size: As for `SVGD`.
        kernel: By default Laplace. The density estimate ρ takes it at the bandwidth
            h = 1.059 · (root mean square distance) · n^(−1/(d+4)), which is also its default.
        alpha: From 0, which is SVGD, to 1.
    """

    name = "normalized-svgd"
    kernel: _core.Kernel | None = None
    alpha: float = 0.5

    def flow(self) -> _core.Flow:
        kernel = as_kernel(self.kernel) or _core.LaplaceKernel()
        return _core.NormalizedSVGD(kernel, as_number("alpha", self.alpha))


@dataclass(frozen=True, kw_only=True)
class Blob(_KernelMethod):
    """The gradient flow of the mean of log ρ + U, where ρ is a kernel density estimate.

    It takes the options of `SVGD`, and is as biased in high dimension.
    """

    name = "blob"

    def flow(self) -> _core.Flow:
        return _core.Blob(self._kernel(), self._rule())


@dataclass(frozen=True, kw_only=True)
class BirthDeath(_KernelMethod):
    """Moves mass from where the particles are too dense to where they are too sparse.

    Args:
        form: "weights" changes the weights. "jumps" keeps them equal, and replaces particles by
            copies of others at random.
        transport: A method or its name, whose step comes before each step of birth and death.
            Without one, no particle moves.
        step_size, kernel, bandwidth_rule: As for `SVGD`. The step size is the transport's too.
    """

    name = "birth-death"
    form: Literal["weights", "jumps"] = "weights"
    transport: Method | str | None = None

    def flow(self) -> _core.Flow:
        if self.form not in ("weights", "jumps"):
            raise ValueError(f"form must be 'weights' or 'jumps', not {self.form!r}")
        form = _core.BirthDeathForm[self.form]
        return _core.BirthDeath(self._kernel(), form, self._transport(), self._rule())

    def _transport(self) -> _core.Flow | None:
        if self.transport is None:
            return None
        transport = as_method(self.transport)
        if transport is None:
            raise ValueError("transport must be a flow such as 'langevin', not 'auto'")
        if transport.step_size not in (None, self.step_size):
            raise ValueError("give step_size to BirthDeath, which shares it with its transport")
        return transport.flow()


@dataclass(frozen=True, kw_only=True)
class Langevin(Method):
    """x ← x + Δt·s + √(2Δt)·ξ. The particles do not interact, so they end as independent draws."""

    name = "langevin"

    def flow(self) -> _core.Flow:
        return _core.Langevin()
