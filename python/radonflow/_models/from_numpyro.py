"""NumPyro models as targets. The model is only ever traced, so no single operation is compiled."""

import inspect
from collections.abc import Callable, Collection, Iterable
from functools import cache, partial
from typing import Any, TypeAlias

import numpy as np

from radonflow._annotations import Annotations, Group
from radonflow._arguments import require_packages
from radonflow._labels import Draws, Shapes, unpack
from radonflow._models.adapter import (
    Model,
    ModelTarget,
    positions_in,
    refuse_discrete,
    require_parameters,
    size_of,
)
from radonflow._models.from_jax import named_leaves
from radonflow._models.improper import with_one_turn, with_unused_normal
from radonflow._models.jax_batches import BLOCK, batched, evaluator, tracing
from radonflow._target import Target, picklable

Sites: TypeAlias = dict[str, dict[str, Any]]


@picklable
def from_numpyro(model: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Target:
    """The posterior of the NumPyro model `model(*args, **kwargs)`, in 64 bits.

    Each latent site is mapped to the unconstrained scale. Draws include deterministic sites.
    Plates name the dimensions. `coords=` and `dims=` label them as in ArviZ, unless the model
    takes arguments of those names.

    Raises:
        ValueError: If the model subsamples, or has discrete latent sites that it does not mark
            for enumeration.
    """
    require_packages("from_numpyro", "numpyro", "numpyro")
    from numpyro import handlers
    from numpyro.infer import util

    signature = inspect.signature(model)
    own = signature.parameters
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in own.values())
    labels = {k: kwargs.pop(k, None) for k in ("coords", "dims") if k not in own and not takes_any}
    bound = partial(_run, partial(model, *args, **kwargs))
    sites, free = _survey(bound)
    enumerated = [name for name in _latent(sites) if name not in free]
    if enumerated:
        bound = _enumerating(bound, sites, enumerated)
        sites = _survey(bound)[0]
    parameters = {name: sites[name]["value"].shape for name in free}
    derived = _derived(sites)
    observed = [name for name, site in sites.items() if _is_data(site)]
    pointwise = {} if enumerated else {name: sites[name]["pointwise"].shape for name in observed}

    def log_density(point: Any) -> Any:
        return -util.potential_energy(bound, (), {}, unpack(point, free), enum=bool(enumerated))

    def constrain(point: Any) -> Any:
        found = util.constrain_fn(bound, (), {}, unpack(point, free), return_deterministic=True)
        leaves = named_leaves(found)
        return _flat(leaves[name] for name in (*parameters, *derived))

    def unconstrain(row: Any) -> Any:
        found = util.unconstrain_fn(bound, (), {}, unpack(row, parameters))
        return _flat(found[name] for name in free)

    def sites_at(row: Any) -> Any:
        return handlers.trace(handlers.substitute(bound, unpack(row, parameters))).get_trace()

    def site_values(row: Any, names: Shapes) -> Any:
        found = sites_at(row)
        return _flat(found[name]["value"] for name in names)

    def log_likelihood(row: Any) -> Any:
        found = sites_at(row)
        return _flat(found[name]["fn"].log_prob(found[name]["value"]) for name in pointwise)

    dim, count = size_of(free), size_of(parameters)
    require_parameters(dim)
    constrained, likelihood = batched(constrain, dim, BLOCK), batched(log_likelihood, count, BLOCK)
    unconstrained = cache(lambda: batched(unconstrain, count, BLOCK))
    dims = {name: _dims_of(site) for name, site in sites.items() if site["value"] is not None}
    data = {name: sites[name].get("data") for name in observed}
    # Data that pass through JAX, as in a scan, have values only once the model runs.
    if computed := {name: sites[name]["value"].shape for name in data if data[name] is None}:
        row = batched(partial(site_values, names=computed), count, 1)(
            constrained(np.zeros((1, dim)))
        )
        data |= {k: v.astype(sites[k]["value"].dtype) for k, v in unpack(row[0], computed).items()}
    groups = {
        "observed_data": Group({name: np.array(value) for name, value in data.items()}, dims),
        "constant_data": Group(_numbers(signature.bind(*args, **kwargs).arguments, data.values())),
    }
    shapes = {**parameters, **{name: value.shape for name, value in derived.items()}}
    described = Model(
        evaluate=evaluator(log_density, dim),
        start=np.zeros(dim),
        spread=2,
        parameters=parameters,
        derived={name: shapes[name] for name in derived},
        dtypes={name: value.dtype for name, value in derived.items()},
        constrain=constrained,
        unconstrain=lambda values: unconstrained()(values),
        pointwise=pointwise,
        log_likelihood=lambda points: likelihood(constrained(points)[:, :count]),
        annotations=Annotations(Group(dims=dims), groups).labelled(shapes, **labels),
    )
    # CircularReparam puts an angle on the whole line, under this name.
    angles = [name for name in free if name.endswith("_unwrapped") and name[:-10] in derived]
    masked = [name for name in free if _is_masked(sites[name]["fn"])]  # as by obs_mask=
    described = with_one_turn(described, positions_in(free, angles))
    return ModelTarget(with_unused_normal(described, positions_in(free, masked)))


def _run(model: Callable[[], Any]) -> Any:
    """With a key for any module's weights, and with observations that compare with tracers."""
    import jax.numpy as jnp
    from numpyro import handlers, primitives

    class ObservingInJax(primitives.Messenger):  # type: ignore[misc]
        def process_message(self, site: dict[str, Any]) -> None:
            if site["type"] == "sample" and isinstance(site["value"], np.ndarray):
                if np.ma.is_masked(site["value"]):
                    raise ValueError(f"{site['name']} observes a masked array. Use obs_mask=")
                site["data"], site["value"] = site["value"], jnp.asarray(site["value"])

    with handlers.seed(rng_seed=0), ObservingInJax():
        return model()


def _survey(model: Callable[[], Any]) -> tuple[Sites, Shapes]:
    """The sites, with shapes in place of values, and the continuous ones' unconstrained shapes."""
    import jax
    from numpyro import distributions, handlers

    sites: Sites = {}
    free = {}

    def trace() -> Any:
        started = handlers.substitute(model, substitute_fn=_placeholder)
        sites.update(handlers.trace(started).get_trace())
        for name, site in _latent(sites).items():
            if isinstance(site["fn"], distributions.Delta):
                raise ValueError(f"{name} has a Delta distribution. Use numpyro.deterministic")
            if not site["fn"].support.is_discrete:
                to_support = distributions.biject_to(site["fn"].support)
                free[name] = tuple(to_support.inverse_shape(np.shape(site["value"])))
        data = {name: site for name, site in sites.items() if _is_data(site)}
        for site in data.values():
            if not isinstance(site["value"], jax.core.Tracer):
                site.setdefault("data", site["value"])
        shown = {
            k: s["value"] for k, s in sites.items() if s["type"] in ("sample", "deterministic")
        }
        return shown, {name: site["fn"].log_prob(site["value"]) for name, site in data.items()}

    with tracing():
        values, log_likelihoods = jax.eval_shape(trace)
    for name, site in sites.items():
        site["value"], site["pointwise"] = values.get(name), log_likelihoods.get(name)
        if site["type"] == "plate" and site["args"][1] not in (None, site["args"][0]):
            raise ValueError(f"the plate {name} subsamples, so the log density would be random")
    return sites, free


def _placeholder(site: dict[str, Any]) -> Any:
    """A value of the right shape, also for a distribution that cannot be drawn from."""
    import jax.numpy as jnp
    from numpyro.distributions import biject_to
    from numpyro.infer.util import helpful_support_errors

    if site["type"] != "sample" or site["value"] is not None or site["fn"].support.is_discrete:
        return None
    with helpful_support_errors(site):
        biject_to(site["fn"].support)
    return jnp.zeros(site["fn"].shape(site["kwargs"].get("sample_shape") or ()))


def _enumerating(model: Callable[[], Any], sites: Sites, discrete: list[str]) -> Any:
    """The model with its discrete sites summed out, as NumPyro's own samplers do."""
    refuse_discrete([k for k in discrete if sites[k]["infer"].get("enumerate") != "parallel"])
    require_packages("enumeration", "numpyro", "funsor")
    from numpyro.contrib.funsor import enum

    depths = [-frame.dim for site in sites.values() for frame in site.get("cond_indep_stack", ())]
    return enum(model, -max(depths, default=0) - 1)


def _latent(sites: Sites) -> Sites:
    return {k: s for k, s in sites.items() if s["type"] == "sample" and not s["is_observed"]}


def _is_data(site: dict[str, Any]) -> bool:
    """`numpyro.factor` also observes, but nothing."""
    is_observed = site["type"] == "sample" and site["is_observed"]
    return bool(is_observed and not site["infer"].get("is_auxiliary"))


def _numbers(arguments: dict[str, Any], but: Collection[Any]) -> Draws:
    return {
        name: np.array(value)
        for name, value in arguments.items()
        if isinstance(value, int | float)
        or getattr(getattr(value, "dtype", None), "kind", "O") in "biuf"
        if not any(value is other for other in but)
    }


def _is_masked(law: Any) -> bool:
    from numpyro.distributions import MaskedDistribution

    is_wrapper = hasattr(law, "base_dist")
    return isinstance(law, MaskedDistribution) or (is_wrapper and _is_masked(law.base_dist))


def _derived(sites: Sites) -> dict[str, Any]:
    return {
        name: leaf
        for key, site in sites.items()
        if site["type"] == "deterministic"
        for name, leaf in named_leaves({key: site["value"]}).items()
    }


def _dims_of(site: dict[str, Any]) -> list[str | None]:
    """A plate counts its axis from the right of the batch's shape."""
    shape = getattr(site["value"], "shape", ())
    events = len(site["fn"].event_shape) if site["type"] == "sample" else 0
    named = list(site.get("infer", {}).get("event_dims", ()))
    dims: list[str | None] = [None] * (len(shape) - len(named)) + named
    for frame in site.get("cond_indep_stack", ()):
        axis = len(shape) - events + frame.dim
        if axis >= 0 and shape[axis] == frame.size:
            dims[axis] = frame.name
    return dims


def _flat(arrays: Iterable[Any]) -> Any:
    import jax.numpy as jnp

    return jnp.concatenate([jnp.zeros(0), *map(jnp.ravel, arrays)])
