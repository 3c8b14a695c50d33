"""Stan programs as targets. Their gradients are taken on native threads."""

import os
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from radonflow import _core
from radonflow._arguments import Array, PathLike, as_points, as_seed
from radonflow._labels import gather
from radonflow._target import Target, picklable

LIBRARY_SUFFIXES = (".so", ".dylib")


class StanTarget(Target):
    native: _core.StanTarget
    first_index = 1
    has_automatic_score = True

    def __init__(self, library: Path, data_json: str, seed: int) -> None:
        self.native = _core.StanTarget(os.fspath(library), data_json, seed)

    def draws(self, points: ArrayLike, seed: int = 0) -> dict[str, Array]:
        """Parameters, transformed parameters and generated quantities, each (n, ...)."""
        values, failure = self.native.generate(self.as_points("points", points), as_seed(seed))
        if failure:
            warnings.warn(f"some values are NaN, because Stan reports: {failure}", stacklevel=2)
        return gather(self.native.names, values)

    def explain_rejections(self) -> str:
        reason = self.native.last_rejection
        return reason and f"Stan last rejected a point thus: {reason}"

    def parameter_labels(self) -> Sequence[str]:
        return self.native.names[: self.native.parameter_count]

    def unconstrain(self, values: ArrayLike) -> Array:
        """The points (n, d) for rows that hold the parameters, in the order of a CmdStan file."""
        return self.native.unconstrain(as_points("values", values))


def from_stan(
    path: PathLike,
    data: Mapping[str, Any] | PathLike | None = None,
    *,
    seed: int = 0,
    stanc_flags: Sequence[str] = (),
) -> StanTarget:
    """The posterior of a Stan program, which is compiled with CmdStan on first use.

    Args:
        path: A .stan file, or a shared library that BridgeStan 2 has built.
        data: A dict, or the path of a JSON file in CmdStan's format.
        seed: For random numbers in the transformed data block.
        stanc_flags: Further options for Stan's compiler, such as "--O1" or "--include-paths=lib".
    """
    from radonflow._models.cmdstan import translate

    if "\n" in str(path):
        raise ValueError("path must name a .stan file, and is not the program's text")
    path, data_json, seed = Path(path), _as_json(data), as_seed(seed)
    if path.suffix in LIBRARY_SUFFIXES:
        return _from_library(path.resolve(strict=True), data_json, seed)
    return _from_code(translate(path, stanc_flags), data_json, seed)


@picklable
def _from_library(path: Path, data_json: str, seed: int) -> StanTarget:
    return StanTarget(path, data_json, seed)


@picklable
def _from_code(code: str, data_json: str, seed: int) -> StanTarget:
    """A pickle holds the code, so that a worker needs CmdStan but none of the user's files."""
    from radonflow._models.cmdstan import build_library

    return StanTarget(build_library(code), data_json, seed)


def _as_json(data: Mapping[str, Any] | PathLike | None) -> str:
    if data is None:
        return "{}"
    if isinstance(data, Mapping):
        import stanio

        return str(stanio.dump_stan_json({name: _as_numbers(name, data[name]) for name in data}))
    if isinstance(data, str | os.PathLike):
        text = Path(data).read_text(encoding="utf-8-sig")
        if not text.lstrip().startswith("{"):
            raise ValueError(f"{data} is not a JSON object, as Stan's data must be")
        return text
    raise TypeError(f"data must be a dict or the path of a JSON file, not {type(data).__name__}")


def _as_numbers(name: str, value: Any) -> Any:
    """Whole floats become ints, which Stan takes for either type: pandas often leaves them so."""
    if not isinstance(value, str | float) and not hasattr(value, "__array__"):
        return value
    array = np.asarray(value)
    if array.dtype.kind in "OU" and any(isinstance(entry, str) for entry in array.flat):
        raise ValueError(
            f"data[{name!r}] holds text, but Stan takes only numbers. For a categorical column, "
            "pass column.cat.codes + 1"
        )
    is_whole = array.dtype.kind == "f" and ((array == array.round()) & (abs(array) < 2**31)).all()
    return array.astype(int).tolist() if is_whole else value
