"""Draws and their annotations, to and from ArviZ's objects and its netCDF files."""

import math
import warnings
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from radonflow._accuracy import STATISTICS
from radonflow._annotations import Annotations, Group
from radonflow._arguments import Array, require_packages
from radonflow._labels import Draws


def to_arviz(
    draws: Draws,
    first_index: int,
    annotations: Annotations,
    facts: Mapping[str, Any],
    log_likelihood: bool | None = None,
) -> Any:
    """An InferenceData under ArviZ 0.x, and a DataTree under 1.x."""
    require_packages("to_arviz", "arviz", "arviz")
    import arviz
    import xarray

    datasets = _datasets(draws, first_index, annotations, facts, log_likelihood)
    if arviz.__version__.startswith("0."):
        return arviz.InferenceData(**datasets)
    return xarray.DataTree.from_dict(datasets)


def to_netcdf(draws: Draws, first_index: int, annotations: Annotations) -> bytes:
    import xarray

    datasets = _datasets(draws, first_index, annotations, {}, None)
    indexes = datasets["posterior"].indexes
    if first_index == 0 and (odd := [k for k, v in indexes.items() if not _is_plain(v)]):
        warnings.warn(
            f"netCDF changes the type of the labels of {', '.join(odd)}, so PyMC would predict "
            "from the prior with this file. An .npz file keeps them",
            stacklevel=2,
        )
    tree = xarray.DataTree.from_dict({name: _storable(data) for name, data in datasets.items()})
    return bytes(tree.to_netcdf(engine="h5netcdf"))


def annotations_of(source: Any) -> Annotations:
    """Of an InferenceData, a DataTree or a posterior's Dataset. Rows run chain after chain."""
    posterior = getattr(source, "posterior", source)
    rows = [dim for dim in ("chain", "draw") if dim in posterior.dims] or ["sample"]
    names = source.groups() if hasattr(source, "add_groups") else getattr(source, "children", ())
    groups = {}
    for name in names:
        dataset = source[name]
        if name in ("posterior", "accuracy") or name.startswith("warmup"):  # errors go stale
            continue
        if "prior" in name or not set(rows) & set(dataset.dims):
            groups[name] = _group_of(dataset, [])
        elif all(np.array_equal(dataset.coords.get(dim), posterior[dim]) for dim in rows):
            groups[name] = _group_of(dataset, rows)
    return Annotations(_group_of(posterior, rows, has_values=False), groups)


def accuracy_of(source: Any) -> dict[str, Array]:
    """The errors that `Result.save` stated, in the layout of `Result.accuracy`.

    Another tool may have changed the draws since. A variable's errors count only if its `ess` is
    still that of its draws.
    """
    if not {"accuracy", "posterior"} <= set(source.children):
        return {}
    found = {}
    for name, stated in source["accuracy"].data_vars.items():
        draws = source["posterior"].data_vars.get(name)
        if draws is None or stated.shape != (len(STATISTICS), *draws.shape[2:]):
            continue
        mcse_mean, mcse_sd, ess, r_hat = stated.to_numpy()
        with np.errstate(all="ignore"):
            today = draws.to_numpy().var(axis=(0, 1), dtype=float) / mcse_mean**2
        if np.all(np.isclose(today, ess, rtol=1e-6) | np.isnan(ess)):
            found[name] = np.array([mcse_mean, mcse_sd, r_hat])
    return found


def _group_of(dataset: Any, rows: list[str], has_values: bool = True) -> Group:
    values, dims, coords = {}, {}, {}
    for name, variable in dataset.data_vars.items():
        if set(rows) <= set(variable.dims):
            dims[name] = [dim for dim in variable.dims if dim not in rows]
            if has_values:
                array = variable.transpose(*rows, ...).to_numpy()
                count = [math.prod(array.shape[: len(rows)])] if rows else []
                values[name] = array.reshape((*count, *array.shape[len(rows) :]))
    for name, labels in dataset.coords.items():
        if not set(rows) & set(labels.dims) and not (rows and name in ("chain", "draw")):
            coords[name], dims[name] = labels.to_numpy(), list(labels.dims)
    return Group(values, dims, coords, by_draw=bool(rows))


def _datasets(
    draws: Draws,
    first_index: int,
    annotations: Annotations,
    facts: Mapping[str, Any],
    log_likelihood: bool | None,
) -> dict[str, Any]:
    posterior = replace(annotations.posterior, values=dict(draws), by_draw=True)
    groups = {"posterior": posterior, **annotations.groups}
    if "log_lik" in draws and "log_likelihood" not in groups:  # Stan's convention
        pointwise = {"log_lik": posterior.values.pop("log_lik")}
        groups["log_likelihood"] = replace(posterior, values=pointwise)
        if errors := groups.get("accuracy"):  # of the posterior's variables alone
            kept = {name: values for name, values in errors.values.items() if name != "log_lik"}
            groups["accuracy"] = replace(errors, values=kept)
    if log_likelihood and "log_likelihood" not in groups:
        if annotations.costly_likelihood is None:
            raise ValueError(
                "this result has no pointwise log-likelihood. A Stan model gives it as log_lik. "
                "From PyMC or NumPyro it needs observed data, and a large one is not saved"
            )
        groups["log_likelihood"] = annotations.costly_likelihood()
    if log_likelihood is False:
        groups.pop("log_likelihood", None)
    attributes = {"inference_library": "radonflow", **facts}
    return {
        k: _dataset(group, first_index, attributes) for k, group in groups.items() if group.values
    }


def _dataset(group: Group, first_index: int, attributes: Mapping[str, Any]) -> Any:
    import xarray

    variables = {}
    sizes: dict[str, int] = {}
    for name, values in group.values.items():
        if "/" in name or (group.by_draw and name in ("chain", "draw")):
            raise ValueError(f"ArviZ's layout cannot hold a variable named '{name}'")
        shape = values.shape[group.by_draw :]
        axes = group.axes_of(name, shape)
        sizes |= dict(zip(axes, shape, strict=True))
        variables[name] = (
            (["chain", "draw", *axes], values[None]) if group.by_draw else (axes, values)
        )
    coords: dict[str, Any] = {}
    if group.by_draw and group.values:
        coords = {"chain": np.arange(1), "draw": np.arange(len(next(iter(group.values.values()))))}
    coords |= {dim: np.arange(size) + first_index for dim, size in sizes.items()}
    for name, labels in group.coords.items():
        dims = [name] if name in sizes else group.dims.get(name, [name])
        if len(dims) == labels.ndim and set(dims) <= sizes.keys():
            coords[name] = (dims, _comparable(labels))
    # A variable that shares its dimension's name, as data often do, is that dimension's labels.
    coords = {name: labels for name, labels in coords.items() if name not in variables}
    return xarray.Dataset(variables, coords, attributes)


def _comparable(labels: Any) -> Any:
    """In NumPy, and so in PyMC, no time in nanoseconds equals one of pandas."""
    if labels.dtype.kind == "M" and np.array_equal(coarse := labels.astype("M8[us]"), labels):
        return coarse
    return labels


def _storable(dataset: Any) -> Any:
    """netCDF has no objects, so they become text."""
    for name, variable in dataset.variables.items():
        if variable.dtype.kind == "O":
            entries = np.asarray(variable, dtype=object)
            text = np.array(list(map(str, entries.flat))).reshape(entries.shape)
            dataset = dataset.assign({name: (variable.dims, text)})
    return dataset


def _is_plain(labels: Any) -> bool:
    return labels.dtype.kind in "biufU" or all(isinstance(label, str) for label in labels.values)
