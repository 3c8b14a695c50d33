"""Stan programs as targets. Their gradients are taken on native threads."""

import os
import warnings
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from radonflow import _core
from radonflow._annotations import Annotations, Dims
from radonflow._arguments import Array, PathLike, as_points, as_seed, require_packages
from radonflow._labels import gather, shapes_of
from radonflow._models import stanli
from radonflow._models.stan_data import annotations_of_data, as_json
from radonflow._models.stan_program import read_program
from radonflow._target import Target, picklable

LIBRARY_SUFFIXES = (".so", ".dylib")
ENGINES = ("auto", "stanli", "cmdstan")


class StanTarget(Target):
    """`engine` is "stanli", "cmdstan", or "bridgestan" for a library that was already built."""

    native: _core.StanTarget
    first_index = 1
    has_automatic_score = True

    def __init__(self, native: _core.StanTarget, engine: str, program: str = "") -> None:
        self.native = native
        self.engine = engine
        self.program = program
        self.known = Annotations()

    def __reduce__(self) -> Any:
        return *super().__reduce__(), {"known": self.known}

    def draws(self, points: ArrayLike, seed: int = 0) -> dict[str, Array]:
        """Parameters, transformed parameters and generated quantities, each (n, ...)."""
        values, failure = self.native.generate(self.as_points("points", points), as_seed(seed))
        if failure:
            warnings.warn(f"some values are NaN, because Stan reports: {failure}", stacklevel=2)
        return gather(self.native.names, values)

    def annotations(self, points: Array, log_density: Array | None = None) -> Annotations:
        log_density = self(points)[0] if log_density is None else log_density
        return self.known.with_log_density(log_density)

    def explain_rejections(self) -> str:
        reason = self.native.last_rejection
        return reason and f"Stan last rejected a point thus: {reason}"

    def parameter_labels(self) -> Sequence[str]:
        return self.native.names[: self.native.parameter_count]

    def unconstrain(self, values: ArrayLike) -> Array:
        """The points (n, d) for rows that hold the parameters, in the order of a CmdStan file."""
        values = as_points("values", values)
        if self.engine == "stanli":  # our shim for CmdStan allows for rounding by itself
            values = stanli.unrounded(values, self.parameter_labels(), self.program)
        return self.native.unconstrain(values)


def from_stan(
    path: PathLike,
    data: Mapping[str, Any] | PathLike | None = None,
    *,
    engine: str = "auto",
    coords: Mapping[str, Any] | None = None,
    dims: Dims | None = None,
    seed: int = 0,
    stanc_flags: Sequence[str] = (),
) -> StanTarget:
    """The posterior of a Stan program.

    Args:
        path: A .stan file, or a shared library that BridgeStan 2 has built.
        data: A dict, or the path of a JSON file in CmdStan's format.
        engine: "stanli" starts at once and needs no compiler. "cmdstan" compiles the program on
            first use. "auto" takes stanli if it is installed, unless it cannot run the program,
            or would be far slower and CmdStan is there.
        coords: The labels along each named dimension, as in ArviZ.
        dims: The names of each variable's dimensions.
        seed: For random numbers in the transformed data block.
        stanc_flags: Further options for Stan's compiler, such as "--O1" or "--include-paths=lib".
    """
    if "\n" in str(path):
        raise ValueError("path must name a .stan file, and is not the program's text")
    if engine not in ENGINES:
        raise ValueError(f"engine must be one of {', '.join(ENGINES)}, not {engine!r}")
    path, data_json, seed = Path(path), as_json(data), as_seed(seed)
    target = _target_for(path, data_json, engine, seed, stanc_flags)
    known = (
        Annotations()
        if target.engine == "bridgestan"
        else annotations_of_data(data_json, read_program(path, stanc_flags))
    )
    if coords or dims:
        names = target.native.names
        shapes = shapes_of(gather(names, np.empty((0, len(names)))))
        known = known.labelled(shapes, coords, dims)
    target.known = known
    return target


def _target_for(
    path: Path, data_json: str, engine: str, seed: int, stanc_flags: Sequence[str]
) -> StanTarget:
    from radonflow._models.cmdstan import translate

    if path.suffix in LIBRARY_SUFFIXES:
        if engine != "auto":
            raise ValueError(f"engine is for a .stan file, but {path} is already built")
        return _from_library(path.resolve(strict=True), data_json, seed)
    if engine == "stanli" or (engine == "auto" and find_spec("stanli")):
        require_packages('engine="stanli"', "stan", "stanli")
        if target := _interpreted(path, data_json, seed, stanc_flags, engine == "auto"):
            return target
    return _from_code(translate(path, stanc_flags), data_json, seed)


def _interpreted(
    path: Path, data_json: str, seed: int, stanc_flags: Sequence[str], may_compile: bool
) -> StanTarget | None:
    """None if CmdStan should have the program."""
    from radonflow._models.cmdstan import HOW_TO_INSTALL, has_cmdstan

    try:
        program = stanli.program_for(path, stanc_flags)
        with stanli.sorting_errors(path.name):
            target = _from_program(program, data_json, seed)
            slow = stanli.why_slow(program, data_json, seed)
    except stanli.UnsupportedError as error:
        if may_compile and has_cmdstan():
            return None
        if may_compile and str(error).startswith("stanli"):  # and not a mistake in the program
            raise ValueError(f"{error}\nThis model needs CmdStan. {HOW_TO_INSTALL}") from None
        raise
    if slow and may_compile:
        if has_cmdstan():
            return None
        advice = f"stanli may be slow here, since {slow}. CmdStan is not. {HOW_TO_INSTALL}"
        warnings.warn(advice, stacklevel=4)
    return target


@picklable
def _from_library(path: Path, data_json: str, seed: int) -> StanTarget:
    return StanTarget(_core.StanTarget(os.fspath(path), data_json, seed), "bridgestan")


@picklable
def _from_program(program: str, data_json: str, seed: int) -> StanTarget:
    return StanTarget(stanli.interpret(program, data_json, seed), "stanli", program)


@picklable
def _from_code(code: str, data_json: str, seed: int) -> StanTarget:
    """A pickle holds the code, so that a worker needs CmdStan but none of the user's files."""
    from radonflow._models.cmdstan import build_library

    return StanTarget(_core.StanTarget(os.fspath(build_library(code)), data_json, seed), "cmdstan")
