"""A Stan model's data, as JSON for Stan and as groups for ArviZ."""

import json
import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from radonflow._annotations import Annotations, Group
from radonflow._arguments import PathLike
from radonflow._labels import Draws
from radonflow._models.stan_program import blocks_of, observed_names

_SPECIAL_NUMBER = re.compile(r'"[^"]*"|(-?Inf(?:inity)?|NaN)')


def strict(data_json: str) -> str:
    """CmdStan reads Infinity and NaN with or without quotes, and other readers only with."""
    return _SPECIAL_NUMBER.sub(lambda match: f'"{match[1]}"' if match[1] else match[0], data_json)


def annotations_of_data(data_json: str, program: str) -> Annotations:
    """Data that the program gives a distribution count as observed, and the rest as constant."""
    declared = set(re.findall(r"\w+", blocks_of(program).get("data", "")))
    observed = observed_names(program)
    groups: dict[str, Draws] = {"observed_data": {}, "constant_data": {}}
    for name, value in json.loads(strict(data_json)).items():
        if name in declared:
            with suppress(TypeError):  # ArviZ has no place for a tuple
                array = np.array(value)
                group = groups["observed_data" if name in observed else "constant_data"]
                group[name] = array if array.dtype.kind in "if" else array.astype(float)
    return Annotations(groups={name: Group(values) for name, values in groups.items()})


def as_json(data: Mapping[str, Any] | PathLike | None) -> str:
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
    if _is_masked(value):
        raise ValueError(f"data[{name!r}] has masked entries, but Stan takes no missing values")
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


def _is_masked(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return any(_is_masked(part) for part in value if not isinstance(part, int | float))
    return isinstance(value, np.ma.MaskedArray) and bool(np.ma.is_masked(value))
