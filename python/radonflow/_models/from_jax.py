"""JAX functions as targets."""

from collections.abc import Callable
from typing import Any

import numpy as np

from radonflow._arguments import require_packages
from radonflow._labels import unpack
from radonflow._models.adapter import Model, ModelTarget, require_parameters
from radonflow._models.jax_batches import evaluator
from radonflow._target import Target, picklable


@picklable
def from_jax(log_density: Callable[[Any], Any], position: Any) -> Target:
    """A target from a JAX function of one point, which is differentiated and batched in 64 bits.

    Args:
        log_density: Maps a position to a scalar. Each coordinate may be any real number.
        position: Where to start: an array, or a pytree of arrays, whose paths name the draws.
    """
    require_packages("from_jax", "jax", "jax")
    import jax

    if isinstance(position, list | tuple) and all(map(np.isscalar, position)):
        position = np.array(position)
    structure = jax.tree_util.tree_structure(position)
    leaves = {k: np.asarray(leaf, dtype=np.float64) for k, leaf in named_leaves(position).items()}
    shapes = {name: leaf.shape for name, leaf in leaves.items()}

    def of_flat(point: Any) -> Any:
        return log_density(structure.unflatten(list(unpack(point, shapes).values()))).reshape(())

    start = np.concatenate([np.empty(0), *map(np.ravel, leaves.values())])
    require_parameters(len(start))
    evaluate = evaluator(of_flat, len(start))
    return ModelTarget(
        Model(evaluate=evaluate, start=start, spread=1, parameters=shapes, derived={})
    )


def named_leaves(tree: Any) -> dict[str, Any]:
    """The arrays of a pytree, by names such as "scale_log_g"."""
    import jax

    paths = jax.tree_util.tree_flatten_with_path(tree)[0]
    leaves = {_name_of(path): leaf for path, leaf in paths}
    if len(leaves) != len(paths):
        raise ValueError(f"two parts have the same name, among {', '.join(leaves)}")
    return leaves


def _name_of(path: tuple[Any, ...]) -> str:
    steps = [
        next(getattr(key, a) for a in ("key", "name", "idx") if hasattr(key, a)) for key in path
    ]
    is_named = bool(steps) and isinstance(steps[0], str)
    return "_".join(map(str, steps if is_named else ["x", *steps]))
