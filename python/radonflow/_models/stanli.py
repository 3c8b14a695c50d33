"""stanli, which runs a Stan program with no compiler: what it takes, and what it takes slowly."""

import re
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np

from radonflow import _core
from radonflow._arguments import Array
from radonflow._labels import gather
from radonflow._models.stan_data import strict
from radonflow._models.stan_program import (
    blocks_of,
    has_branching_recursion,
    read_program,
    typed_names,
)

_BAD_INPUT = re.compile(
    r"MIR check|mismatch in dimension|unknown data variable|no parameters to sample"
)
ROUNDING = 1e-3  # as in the shim for CmdStan


def _summing_to_one(x: Array, axis: int = -1) -> Any:
    return x / x.sum(axis, keepdims=True)


def _of_unit_length(x: Array) -> Any:
    return x / np.linalg.norm(x, axis=-1, keepdims=True)


def _centred(x: Array, axis: int = -1) -> Any:
    return x - x.mean(axis, keepdims=True)


_ONTO_CONSTRAINT: dict[str, Callable[[Array], Array]] = {
    "simplex": _summing_to_one,
    "row_stochastic_matrix": _summing_to_one,
    "column_stochastic_matrix": lambda x: _summing_to_one(x, -2),
    "unit_vector": _of_unit_length,
    "cholesky_factor_corr": _of_unit_length,
    "sum_to_zero_vector": _centred,
    "sum_to_zero_matrix": lambda x: _centred(_centred(x), -2),
}


class UnsupportedError(ValueError):
    """stanli cannot run this program, though CmdStan may."""


def program_for(path: Path, stanc_flags: Sequence[str]) -> str:
    for flag in stanc_flags:
        if not flag.startswith(("--include-paths=", "--O")):  # stanli optimises by itself
            raise UnsupportedError(f"stanli does not take the option {flag}")
    return read_program(path, stanc_flags)


@contextmanager
def sorting_errors(name: str) -> Iterator[None]:
    """Bad data are bad for any engine. Whatever else stanli refuses, CmdStan may take."""
    try:
        yield
    except (RuntimeError, ValueError) as error:
        kind = ValueError if _BAD_INPUT.search(str(error)) else UnsupportedError
        raise kind(str(error).replace("'string'", repr(name)).strip()) from None


def why_slow(program: str, data_json: str, seed: int) -> str:
    """Why the gradient would be far slower than CmdStan's, if it would. Raises if there is none."""
    import stanli

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        stanli.Model(stan_code=program, data=strict(data_json), seed=seed % 2**32)
    report = " ".join(str(warning.message) for warning in caught)
    parts = report.partition("far slower: ")[2].partition(" Please report")[0]
    if "are unavailable" in report or "sized type" in report:  # it would drop some outputs
        raise UnsupportedError(f"stanli cannot run the model's {parts}")
    if parts and not parts.startswith("generated quantities"):
        return f"it has no fast path for {parts}"
    # stanli records such a loop anew whenever a branch changes, at up to 100 times the cost.
    return "a loop branches on a parameter" if has_branching_recursion(program) else ""


def interpret(program: str, data_json: str, seed: int) -> _core.StanTarget:
    library = next(f for f in (files("stanli") / "_bin").iterdir() if "libstanli" in f.name)
    return _core.StanTarget.interpreted(str(library), program, strict(data_json), seed)


def unrounded(values: Array, labels: Sequence[str], program: str) -> Array:
    """Puts parameters that were saved with few digits back onto their constraints."""
    count = len(labels)
    if values.shape[1] < count:
        return values
    mended = np.array(values[:, :count])
    places = gather(labels, np.arange(count)[None])
    for kind, name in typed_names(blocks_of(program).get("parameters", "")):
        if kind in _ONTO_CONSTRAINT and name in places:
            given = mended[:, places[name][0]]
            with np.errstate(all="ignore"):
                near = _ONTO_CONSTRAINT[kind](given)
            mended[:, places[name][0]] = np.where(abs(near - given) < ROUNDING, near, given)
    return mended
