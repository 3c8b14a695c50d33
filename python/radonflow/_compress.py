"""Compression: from many draws, or a target, to n rows or n free points."""

from typing import Any

from numpy.typing import ArrayLike

from radonflow import _core
from radonflow._arguments import (
    Array,
    PathLike,
    as_count,
    as_kernel,
    as_number,
    as_optional_points,
    as_seed,
    as_vector,
    thread_limit,
)
from radonflow._checkpoints import Checkpoints
from radonflow._inputs import DrawsLike, as_table
from radonflow._result import Result
from radonflow._run import Callback, Run
from radonflow._table import Columns, Table
from radonflow._target import Target


class _Thinning(Run):
    """Reports rows of the input, whichever scale the core chose them on."""

    def __init__(self, all_points: Array, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._all_points = all_points

    @property
    def points(self) -> Array:
        with self._lock:
            return self._all_points.take(self._state.indices, axis=0)


def start_thinning(
    draws: DrawsLike,
    n: int,
    method: str = "auto",
    *,
    scores: ArrayLike | Target | None = None,
    kernel: _core.Kernel | None = None,
    weights: ArrayLike | None = None,
    columns: Columns = None,
    standardize: bool | None = None,
    oversampling: int = 4,
    seed: int = 0,
    threads: int | None = None,
    checkpoint: PathLike | None = None,
    resume: PathLike | bool | None = None,
) -> Run:
    """The run that `thin` finishes, to take step by step. The arguments are `thin`'s."""
    if isinstance(draws, Target):
        raise TypeError("draws is a target, which has no rows: sample it first, or use quantize")
    target = scores if isinstance(scores, Target) else None
    table = as_table("draws", draws, columns, finite=target is None)  # it needs only parameters
    points = target.points_of(table) if target else table.points
    arguments: dict[str, Any] = {
        "draws": table.values if scores is None or points is None else points,
        "n": as_count("n", n),
        "method": _as_name(method),
        "kernel": as_kernel(kernel),
        "weights": as_vector("weights", table.weights if weights is None else weights),
        "scores": as_optional_points("scores", None if isinstance(scores, Target) else scores),
        "target": target.native if target else None,
        "standardize": None if standardize is None else bool(standardize),
        "oversampling": as_count("oversampling", oversampling, least=0),
        "seed": as_seed(seed),
    }
    with thread_limit(threads):
        native = _core.start_thinning(*arguments.values())
    return _Thinning(
        table.values if points is None else points,
        native,
        lambda state: table.draws(table.values.take(state.indices, axis=0)),
        first_index=table.first_index,
        threads=threads,
        checkpoints=Checkpoints.if_asked(checkpoint, resume, {"function": "thin", **arguments}),
    )


def thin(
    draws: DrawsLike,
    n: int,
    method: str = "auto",
    *,
    scores: ArrayLike | Target | None = None,
    kernel: _core.Kernel | None = None,
    weights: ArrayLike | None = None,
    columns: Columns = None,
    standardize: bool | None = None,
    oversampling: int = 4,
    seed: int = 0,
    threads: int | None = None,
    checkpoint: PathLike | None = None,
    resume: PathLike | bool | None = None,
    progress_bar: bool | None = None,
    callback: Callback | None = None,
) -> Result:
    """Picks the n rows of `draws` that stand for them best. The result's `indices` are the rows.

    Args:
        draws: An (N, d) array, a data frame, a dict of arrays, an ArviZ object, a `Result`, or
            the path of a file or a list of them. Names of columns are kept.
        n: How many rows, at most N.
        method: "auto" matches each column's mean, variance and distribution, and the joint shape.
            The others are "herding", "stein" and "kernel-thinning". Only "stein" may pick a row
            twice.
        scores: The gradient of the log density at each draw, (N, d), or a `Target` that gives it.
            "stein" needs it. The others use it to correct the draws' own means and variances.
        kernel: With one, "auto" minimises its MMD and nothing else.
        weights: (N,), in place of equal ones or those that `draws` hold.
        columns: Names, variables, patterns such as "beta*", or positions. By default all but an
            index and diagnostics.
        standardize: Whether distances are taken after dividing each column by its mean absolute
            deviation. By default they are, unless `kernel` has a bandwidth.
        oversampling: Compress++'s g, for "kernel-thinning". Less is quicker and rougher.
        seed: The same seed gives the same rows, on any number of threads.
        threads: At most this many. By default every core that the process may use.
        checkpoint, resume: As for `sample`.
        progress_bar: By default, shown when standard error is a terminal.
        callback: Called with the `Run` after each step. Returning False stops it.

    Warns:
        ConvergenceWarning: If the weights are too uneven for n distinct rows to stand for them.
    """
    run = start_thinning(
        draws,
        n,
        method,
        scores=scores,
        kernel=kernel,
        weights=weights,
        columns=columns,
        standardize=standardize,
        oversampling=oversampling,
        seed=seed,
        threads=threads,
        checkpoint=checkpoint,
        resume=resume,
    )
    return run.finish(progress_bar, callback)


def start_quantizing(
    draws: DrawsLike | Target,
    n: int,
    method: str = "auto",
    *,
    scores: Target | None = None,
    kernel: _core.Kernel | None = None,
    weights: ArrayLike | None = None,
    columns: Columns = None,
    standardize: bool | None = None,
    init: ArrayLike | None = None,
    steps: int | None = None,
    step_size: float | None = None,
    noise: float = 0.0,
    seed: int = 0,
    threads: int | None = None,
    checkpoint: PathLike | None = None,
    resume: PathLike | bool | None = None,
) -> Run:
    """The run that `quantize` finishes, to take step by step. The arguments are `quantize`'s."""
    if not isinstance(scores, Target | None):
        raise TypeError("scores must be a Target, since free points leave the draws")
    if isinstance(draws, Target):
        if scores is not None or columns is not None:
            raise ValueError("scores and columns go with draws, not with a target")
        named_by: Table | Target = draws
        values = None
    else:
        table = as_table("draws", draws, columns, finite=scores is None)
        named_by = scores or table
        values = scores.points_of(table) if scores else table.values
        weights = table.weights if weights is None else weights
    arguments: dict[str, Any] = {
        "target": named_by.native if isinstance(named_by, Target) else None,
        "draws": as_optional_points("draws", values),
        "n": as_count("n", n),
        "method": _as_name(method),
        "kernel": as_kernel(kernel),
        "weights": as_vector("weights", weights),
        "standardize": None if standardize is None else bool(standardize),
        "init": as_optional_points("init", init),
        "steps": None if steps is None else as_count("steps", steps, least=0),
        "step_size": None if step_size is None else as_number("step_size", step_size),
        "noise": as_number("noise", noise),
        "seed": as_seed(seed),
    }
    with thread_limit(threads):
        native = _core.start_quantizing(*arguments.values())

    def name_draws(state: _core.State) -> dict[str, Array]:
        if isinstance(named_by, Target):
            return named_by.draws(state.points, seed)
        return named_by.draws(state.points)

    return Run(
        native,
        name_draws,
        first_index=named_by.first_index,
        threads=threads,
        checkpoints=Checkpoints.if_asked(checkpoint, resume, {"function": "quantize", **arguments}),
    )


def quantize(
    draws: DrawsLike | Target,
    n: int,
    method: str = "auto",
    *,
    scores: Target | None = None,
    kernel: _core.Kernel | None = None,
    weights: ArrayLike | None = None,
    columns: Columns = None,
    standardize: bool | None = None,
    init: ArrayLike | None = None,
    steps: int | None = None,
    step_size: float | None = None,
    noise: float = 0.0,
    seed: int = 0,
    threads: int | None = None,
    checkpoint: PathLike | None = None,
    resume: PathLike | bool | None = None,
    progress_bar: bool | None = None,
    callback: Callback | None = None,
) -> Result:
    """Places n free points that stand for some draws or a target.

    Args:
        draws: Whatever `thin` takes, or a `Target`. A target that has no exact draws is sampled
            first.
        n: How many points.
        method: "auto" lowers the energy distance and matches each marginal, so that every value
            stays in its column's range and integers stay integers. The others are the descents
            "mmd", "ksd" and "energy", the flows "mmd-flow" and "sliced-wasserstein", and the
            greedy "herding" and "stein-points".
        scores: The target behind the draws. "ksd" and "stein-points" need it, unless `draws` is
            a target.
        kernel: By default Gaussian, or IMQ for "ksd" and "stein-points". With one, "auto" is
            "mmd".
        standardize: As for `thin`, and off by default with a `step_size`.
        init: Starting points (n, d), in place of well-chosen draws. Greedy methods keep any
            number of them, and add the rest.
        steps: This many steps of a flow, or of a descent unless it gets stuck first.
        step_size: With one, a flow takes plain Euler steps. Without, it tunes itself.
        noise: "mmd-flow" reads each velocity at a point moved by normal noise of this standard
            deviation.
        weights, columns, seed, threads, checkpoint, resume, progress_bar, callback: As for `thin`.
    """
    run = start_quantizing(
        draws,
        n,
        method,
        scores=scores,
        kernel=kernel,
        weights=weights,
        columns=columns,
        standardize=standardize,
        init=init,
        steps=steps,
        step_size=step_size,
        noise=noise,
        seed=seed,
        threads=threads,
        checkpoint=checkpoint,
        resume=resume,
    )
    return run.finish(progress_bar, callback)


def _as_name(method: str) -> str:
    if not isinstance(method, str):
        raise TypeError(f"method must be a name, not {method!r}")
    return method
