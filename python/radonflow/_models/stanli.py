"""stanli, which runs a Stan program with no compiler: what it takes, and what it takes slowly."""

import re
import warnings
from collections.abc import Sequence
from importlib.resources import files
from pathlib import Path

from radonflow import _core
from radonflow._models.stan_program import has_branching_recursion, read_program

_BAD_DATA = re.compile(r"MIR check|mismatch in dimension|unknown data variable")
_SPECIAL_NUMBER = re.compile(r'"[^"]*"|(-?Inf(?:inity)?|NaN)')


class UnsupportedError(ValueError):
    """stanli cannot run this program, though CmdStan may."""


def program_for(path: Path, stanc_flags: Sequence[str]) -> str:
    folders = [path.parent]
    for flag in stanc_flags:
        if flag.startswith("--include-paths="):
            folders += [path.parent / name for name in flag.partition("=")[2].split(",")]
        elif not flag.startswith("--O"):  # stanli optimises by itself
            raise UnsupportedError(f"stanli does not take the option {flag}")
    return read_program(path, folders)


def why_slow(name: str, program: str, data_json: str, seed: int) -> str:
    """Why the gradient would be far slower than CmdStan's, if it would. Raises if there is none."""
    import stanli

    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            stanli.Model(stan_code=program, data=_strict(data_json), seed=seed % 2**32)
        except RuntimeError as error:
            kind = ValueError if _BAD_DATA.search(str(error)) else UnsupportedError
            raise kind(str(error).replace("'string'", repr(name)).strip()) from None
    report = " ".join(str(warning.message) for warning in caught)
    parts = report.partition("far slower: ")[2].partition(" Please report")[0]
    if "are unavailable" in report:
        raise UnsupportedError(f"stanli cannot run the model's {parts}")
    if parts and not parts.startswith("generated quantities"):
        return f"it has no fast path for {parts}"
    # stanli records such a loop anew whenever a branch changes, at up to 100 times the cost.
    return "a loop branches on a parameter" if has_branching_recursion(program) else ""


def interpret(program: str, data_json: str, seed: int) -> _core.StanTarget:
    library = next(f for f in (files("stanli") / "_bin").iterdir() if "libstanli" in f.name)
    return _core.StanTarget.interpreted(str(library), program, _strict(data_json), seed)


def _strict(data_json: str) -> str:
    """CmdStan reads Infinity and NaN with or without quotes, and stanli only with."""
    return _SPECIAL_NUMBER.sub(lambda match: f'"{match[1]}"' if match[1] else match[0], data_json)
