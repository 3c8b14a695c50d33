"""A target from its name on the command line: a built-in one, model.stan or file.py:name."""

import inspect
import json
import runpy
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from radonflow import targets
from radonflow._arguments import as_count
from radonflow._inputs import as_table
from radonflow._models.from_likelihood import from_likelihood
from radonflow._models.from_pymc import from_pymc
from radonflow._models.from_stan import LIBRARY_SUFFIXES, from_stan
from radonflow._target import Target
from radonflow.cli.reporting import USER_MODULE

BUILT_IN: dict[str, Callable[..., Target]] = {
    "banana": targets.banana,
    "funnel": targets.funnel,
    "gaussian": targets.gaussian,
    "gaussian-mixture": targets.gaussian_mixture,
    "logistic-regression": targets.logistic_regression,
    "student-t": targets.student_t,
    "uniform-cube": targets.uniform_cube,
}


def names_a_target(text: str) -> bool:
    is_built_in = text.replace("_", "-") in BUILT_IN and not Path(text).is_file()
    return is_built_in or text.endswith((".stan", ".py", *LIBRARY_SUFFIXES)) or ".py:" in text


def load_target(
    text: str,
    data: Path | None,
    dim: int | None,
    df: float | None,
    stanc_flags: list[str],
    engine: str = "auto",
) -> Target:
    name = text.replace("_", "-")
    dim = None if dim is None else as_count("--dim", dim)
    if df is not None and name != "student-t":
        raise ValueError("--df is for student-t")
    if name in BUILT_IN:
        target = _built_in(name, data, dim, df)
    elif text.endswith((".stan", *LIBRARY_SUFFIXES)):
        target = from_stan(text, data, engine=engine, stanc_flags=stanc_flags)
    elif text.endswith(".py") or ".py:" in text:
        target = _from_script(text, data, dim)
    else:
        raise ValueError(
            f"the target must be model.stan, file.py:name or one of {', '.join(BUILT_IN)}; "
            f"not {text!r}"
        )
    if dim not in (None, target.dim):
        raise ValueError(f"--dim is {dim}, but {text} has {target.dim} dimensions")
    return target


def _built_in(name: str, data: Path | None, dim: int | None, df: float | None) -> Target:
    if name == "logistic-regression" and data and data.suffix != ".json":
        values = as_table("--data", data).values
        return targets.logistic_regression(values[:, :-1], values[:, -1])
    parameters = inspect.signature(BUILT_IN[name]).parameters
    arguments = _read_arguments(data)
    if name == "gaussian":
        arguments.setdefault("mean", [0.0] * (dim or 2))
    elif "dim" in parameters and (dim or parameters["dim"].default is inspect.Parameter.empty):
        arguments.setdefault("dim", dim or 2)
    if df is not None:
        arguments["df"] = df
    missing = [k for k, p in parameters.items() if p.default is p.empty and k not in arguments]
    if missing == ["df"]:
        raise ValueError("student-t needs --df")
    if missing:
        raise ValueError(f"{name} needs --data, a JSON file that gives {' and '.join(missing)}")
    return BUILT_IN[name](**arguments)


def _from_script(text: str, data: Path | None, dim: int | None) -> Target:
    file, _, name = (f"{text}:target" if text.endswith(".py") else text).rpartition(":")
    sys.path.insert(0, str(Path(file).resolve(strict=True).parent))  # as `python file.py` does
    defined = runpy.run_path(file, run_name=USER_MODULE)
    if text.endswith(".py") and name not in defined and {"log_likelihood", "prior"} <= set(defined):
        name = "log_likelihood"
    if name not in defined:
        raise ValueError(f"{file} does not define {name!r}")
    found = defined[name]
    if name == "log_likelihood" and "prior" in defined:
        return from_likelihood(partial(found, **_read_arguments(data)), defined["prior"])
    if callable(found) and not isinstance(found, Target):
        if dim is not None and data is None and inspect.signature(found).parameters:
            return Target(found, dim)
        arguments = _read_arguments(data)
        try:
            inspect.signature(found).bind(**arguments)
        except TypeError as error:
            raise TypeError(
                f"{text}: {error}. Give --data, or --dim if it is a log density"
            ) from None
        found = found(**arguments)
    elif data is not None:
        raise ValueError(f"--data goes to a function that builds a target, and {text} is not one")
    if hasattr(found, "free_RVs") or hasattr(found, "formula"):
        return from_pymc(found)
    if not isinstance(found, Target):
        raise TypeError(
            f"{text} must give a Target or a PyMC or Bambi model, not {type(found).__name__}"
        )
    return found


def _read_arguments(data: Path | None) -> dict[str, Any]:
    try:
        arguments = json.loads(data.read_bytes()) if data else {}
    except ValueError as error:
        raise ValueError(f"{data} is not JSON: {error}") from None
    if not isinstance(arguments, dict):
        raise ValueError(f"{data} must hold a JSON object, with an entry for each argument")
    return arguments
