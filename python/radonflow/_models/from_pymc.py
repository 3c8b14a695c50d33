"""PyMC models as targets. Numba compiles the gradient to a C function for native threads."""

import warnings
from collections.abc import Container
from typing import Any

import numpy as np

from radonflow._annotations import Annotations, Group, as_labels
from radonflow._arguments import require_packages
from radonflow._models.adapter import (
    Model,
    ModelTarget,
    positions_in,
    refuse_discrete,
    require_parameters,
)
from radonflow._models.bambi import intercept_shifts, with_shifts
from radonflow._models.improper import with_one_turn
from radonflow._models.pytensor_graphs import (
    Graph,
    compiled_target,
    is_random,
    joined,
    on_flat_input,
    row_by_row,
)
from radonflow._target import Target, picklable


def from_pymc(model: Any = None) -> Target:
    """The posterior of a PyMC or Bambi model, by default the one of the enclosing `with` block.

    It holds the model's data as they are now. Its dimension d counts the model's value variables,
    which are on the unconstrained scale. Draws include deterministic variables.

    Raises:
        ValueError: If the model has discrete parameters, or draws random numbers.
    """
    require_packages("from_pymc", "pymc", "pymc", "numba")
    import pymc

    if not hasattr(model, "formula"):
        return _from_model(pymc.modelcontext(model))
    if not model.built:
        model.build()
    # Bambi's own sampler also leaves out the likelihood's parameters, one for each row.
    target = _from_model(model.backend.model, hidden=model.family.likelihood.params)
    return with_shifts(target, intercept_shifts(model))


def _from_model(model: Any, hidden: Container[str] = ()) -> ModelTarget:
    import pymc
    import pytensor

    refuse_discrete([model.values_to_rvs[value].name for value in model.discrete_value_vars])
    require_parameters(len(model.free_RVs))
    shown = [*model.free_RVs, *(rv for rv in model.deterministics if rv.name not in hidden)]
    values = model.replace_rvs_by_values(shown)
    # After sample_posterior_predictive, PyMC 5.28 lists each observed variable twice.
    factors = list(dict.fromkeys([*model.basic_RVs, *model.potentials]))
    terms = model.logp(factors, sum=False)
    names = [rv.name for rv in (*factors, *shown)]
    if random := [k for k, graph in zip(names, terms + values, strict=True) if is_random(graph)]:
        raise ValueError(
            f"{', '.join(dict.fromkeys(random))} draws random numbers, as a minibatch or a "
            "simulator does"
        )

    initial = model.initial_point(random_seed=0)
    free = {value.name: initial[value.name].shape for value in model.value_vars}
    start = np.concatenate([np.ravel(initial[name]) for name in free]).astype(np.float64)
    start[~np.isfinite(start)] = 0  # as where an ordered vector starts from equal entries

    flat, (log_density,) = on_flat_input(model.value_vars, free, [model.logp(factors)])
    log_density = pymc.pytensorf.rewrite_pregrad(log_density)
    score = pytensor.grad(log_density, flat, disconnected_inputs="ignore")

    point, values = on_flat_input(model.value_vars, free, values)
    sizes = pymc.pytensorf.compile(
        [point], [value.shape for value in values], mode="FAST_COMPILE", on_unused_input="ignore"
    )(start)
    derived = {rv.name: tuple(size.tolist()) for rv, size in zip(shown, sizes, strict=True)}
    parameters = {rv.name: derived.pop(rv.name) for rv in model.free_RVs}

    transformed = [
        transform.forward(rv, *rv.owner.inputs)
        if (transform := model.rvs_to_transforms[rv])
        else rv
        for rv in model.free_RVs
    ]
    data = {rv: model.rvs_to_values[rv] for rv in model.observed_RVs}
    row, transformed = on_flat_input(model.free_RVs, parameters, transformed, data)

    annotations = _annotations(model)
    observed = annotations.groups["observed_data"].values
    likelihoods = dict(zip(names, terms, strict=False))
    likelihoods = {name: likelihoods[name] for name in observed}
    at, pointwise = on_flat_input(model.value_vars, free, list(likelihoods.values()))
    circular = pymc.distributions.transforms.CircularTransform
    angles = [
        model.rvs_to_values[rv].name
        for rv, transform in model.rvs_to_transforms.items()
        if isinstance(transform, circular)
    ]
    return _from_graphs(
        (flat, joined([log_density, score])),
        (point, joined(values)),
        (row, joined(transformed)),
        (at, joined(pointwise)),
        positions_in(free, angles),
        start=start,
        parameters=parameters,
        derived=derived,
        dtypes={rv.name: np.dtype(rv.dtype) for rv in shown},
        pointwise={name: observed[name].shape[: term.ndim] for name, term in likelihoods.items()},
        annotations=annotations,
    )


def _annotations(model: Any) -> Annotations:
    """PyMC trusts a trace's draws only if its labels and constant data equal the model's."""
    from pymc.backends.arviz import find_constants, find_observations

    coords = {dim: as_labels(labels) for dim, labels in model.coords.items() if labels is not None}
    if paired := [dim for dim, labels in coords.items() if any(type(k) is tuple for k in labels)]:
        warnings.warn(
            f"PyMC cannot match the tuples that label {', '.join(paired)} with a trace's, so "
            "sample_posterior_predictive would draw from the prior. Label them with text",
            stacklevel=4,
        )
    dims = {name: list(dims) for name, dims in model.named_vars_to_dims.items()}
    data = {"observed_data": find_observations(model), "constant_data": find_constants(model)}
    groups = {
        group: Group({name: _dense(value) for name, value in found.items()}, dims, coords)
        for group, found in data.items()
    }
    return Annotations(Group({}, dims, coords), groups)


def _dense(value: Any) -> Any:
    return value.toarray() if hasattr(value, "toarray") else np.array(value)


@picklable
def _from_graphs(
    gradient: Graph,
    constrain: Graph,
    unconstrain: Graph,
    log_likelihood: Graph,
    angles: list[int],
    **facts: Any,
) -> ModelTarget:
    compiled = compiled_target(gradient, len(facts["start"]))
    model = Model(
        evaluate=compiled.evaluate,
        compiled=compiled,
        spread=1,
        constrain=row_by_row(constrain),
        unconstrain=row_by_row(unconstrain),
        log_likelihood=row_by_row(log_likelihood),
        **facts,
    )
    return ModelTarget(with_one_turn(model, angles))
