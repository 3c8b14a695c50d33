"""PyTorch functions as targets."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from radonflow._arguments import Array, as_count, require_packages
from radonflow._target import Target, picklable

BLOCK = 1024  # rows at once, which bounds the memory of the graph
STEP = 1e-3  # of the differences that the gradient is held against
_default_dtype_lock = threading.RLock()


@picklable
def from_torch(log_density: Callable[[Any], Any], dim: int, **options: Any) -> Target:
    """A target from a PyTorch function of one point, which is differentiated in 64 bits.

    It is batched with `torch.vmap` if it can be, and otherwise called point by point.

    Args:
        log_density: Maps a float64 tensor (d,) to a scalar.
        dim: The dimension d.
        options: `bounds=` and `names=`, as `Target` takes them.

    Raises:
        ValueError: If part of the function escapes autograd.
    """
    require_packages("from_torch", "torch", "torch")
    target = Target(_Gradient(log_density), as_count("dim", dim), **options)
    target.has_automatic_score = _has_checked_score(target)
    return target


def _has_checked_score(target: Target) -> bool:
    """Raises if part of the function escapes autograd. False if no point could be tried."""
    starts, directions = np.random.default_rng(0).uniform(-1, 1, (2, 4, target.dim))
    steps = STEP * np.array([0, 1, -1, 0.5, -0.5])
    points = starts + steps[:, None, None] * directions
    log_density, scores = target(points.reshape(-1, target.dim))
    values = log_density.reshape(len(steps), -1)
    inside = np.isfinite(values).all(axis=0)
    _, ahead, behind, half_ahead, half_behind = values[:, inside]
    coarse, fine = (ahead - behind) / (2 * STEP), (half_ahead - half_behind) / STEP
    slopes = (scores[: len(starts)] * directions).sum(axis=1)[inside]
    noise = 100 * abs(coarse - fine) + 2e-7 * abs(ahead) / STEP  # part of it may have 32 bits
    if np.any(abs(slopes - fine) > 0.01 * abs(fine) + noise):
        raise ValueError(
            "PyTorch's gradient of log_density is not its slope. Part of it escapes autograd, as "
            "through .item(), float(), NumPy, .detach(), no_grad or inference_mode"
        )
    return bool(inside.any())


class _Gradient:
    def __init__(self, log_density: Callable[[Any], Any]) -> None:
        self.log_density = log_density
        self.can_batch = True

    def __call__(self, points: Array) -> tuple[Array, Array]:
        log_density, scores = np.full(len(points), -np.inf), np.zeros_like(points)
        with _in_64_bits():
            for first in range(0, len(points), BLOCK):
                rows = slice(first, first + BLOCK)
                self._fill(points[rows], log_density[rows], scores[rows])
        log_density[np.isnan(log_density)] = -np.inf
        return log_density, scores

    def _fill(self, points: Array, log_density: Array, scores: Array) -> bool:
        """Returns whether any point lay outside a domain. One such point fails a whole batch."""
        import torch

        if len(points) == 1:
            try:
                log_density[:], scores[:] = _differentiate(lambda x: self.log_density(x[0]), points)
            except (ValueError, torch.linalg.LinAlgError) as error:
                # "Expected parameter scale ... to satisfy", or "Expected value argument ...".
                if isinstance(error, ValueError) and not str(error).startswith("Expected "):
                    raise
                return True
            return False
        if self.can_batch:
            with suppress(RuntimeError, ValueError):
                log_density[:], scores[:] = _differentiate(torch.vmap(self.log_density), points)
                return False
        halves = slice(len(points) // 2), slice(len(points) // 2, None)
        outside = [self._fill(points[rows], log_density[rows], scores[rows]) for rows in halves]
        if not any(outside):  # so vmap itself failed, as it does on `if x[0] > 0`
            self.can_batch = False
        return any(outside)


def _differentiate(of_batch: Callable[[Any], Any], points: Array) -> tuple[Array, Array]:
    import torch

    x = torch.tensor(points, requires_grad=True)
    values = torch.as_tensor(of_batch(x))
    if values.numel() != len(points):
        raise TypeError(f"log_density must return one number, not {values.numel() // len(points)}")
    is_constant = not values.requires_grad
    scores = torch.zeros_like(x) if is_constant else torch.autograd.grad(values.sum(), x)[0]
    return values.detach().cpu().numpy().ravel(), scores.numpy()


@contextmanager
def _in_64_bits() -> Iterator[None]:
    """Tensors that the function makes, such as `torch.eye(2)`, are float64 too."""
    import torch

    with _default_dtype_lock, torch.inference_mode(False), torch.enable_grad():
        previous = torch.get_default_dtype()
        torch.set_default_dtype(torch.float64)
        try:
            yield
        finally:
            torch.set_default_dtype(previous)
