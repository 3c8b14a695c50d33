"""The methods of `sample`. docs/methods.md gives their formulas."""

from dataclasses import dataclass
from typing import ClassVar

from radonflow import _core

METHODS: dict[str, type["Method"]] = {}


@dataclass(frozen=True, kw_only=True)
class Method:
    """With `step_size`, a method takes the papers' plain step. Without, it tunes itself."""

    name: ClassVar[str]
    step_size: float | None = None

    def __init_subclass__(cls) -> None:
        if "name" in vars(cls):
            METHODS[cls.name] = cls

    def __post_init__(self) -> None:
        if self.step_size is not None and not 0 < self.step_size < float("inf"):
            raise ValueError(f"step_size must be positive and finite, not {self.step_size}")
        self.flow()  # so that a bad option fails where it is written

    def flow(self) -> _core.Flow:
        """The core's flow with these options."""
        raise NotImplementedError


def as_method(method: Method | str) -> Method | None:
    """None stands for the default sampler."""
    if isinstance(method, Method):
        return method
    if not isinstance(method, str):
        raise TypeError(f"method must be a name or a method such as SVGD(), not {method!r}")
    if method == "auto":
        return None
    if method not in METHODS:
        raise ValueError(f"method must be auto, {', '.join(METHODS)}; not {method!r}")
    return METHODS[method]()
