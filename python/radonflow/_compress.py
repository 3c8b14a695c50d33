"""Compression: from many draws, or a target, to n rows or n free points."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from numpy.typing import ArrayLike

from radonflow import _core
from radonflow._arguments import (
    NO_MATRIX,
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
from radonflow._columns import Choice
from radonflow._designs import Coded, kept_rows
from radonflow._inputs import DrawsLike, as_table, read_weighted, scores_for
from radonflow._laws import as_laws
from radonflow._result import Result
from radonflow._run import Callback, Run
from radonflow._table import Columns, Table
from radonflow._target import Target


class _Compression(Run):
    """Reports points without the codes of categories, and results with their table's frame."""

    def __init__(
        self,
        points_of: Callable[[_core.State], Array],
        frame_of: Callable[[_core.State], Any],
        *arguments: Any,
        **options: Any,
    ) -> None:
        super().__init__(*arguments, **options)
        self._points_of, self._frame_of = points_of, frame_of

    @property
    def points(self) -> Array:
        with self._lock:
            return self._points_of(self._state)

    def result(self) -> Result:
        with self._lock:
            result = super().result()
            return (
                replace(result, frame=self._frame_of(self._state)) if len(result.points) else result
            )


def start_thinning(
    draws: DrawsLike,
    n: int,
    method: str = "auto",
    *,
    scores: DrawsLike | Target | None = None,
    kernel: _core.Kernel | None = None,
    weights: ArrayLike | str | None = None,
    keep: DrawsLike | None = None,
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
    choice = Choice(columns, finite=target is None, keeps="rows")  # a target needs only parameters
    table = read_weighted("draws", draws, weights, choice)
    is_default = method == "auto" and kernel is None and scores is None
    if not is_default and table.values.shape[1] == 0:
        raise ValueError("draws has only categories, which need the default method")
    coded = Coded.of(table if is_default else replace(table, words={}), choice)
    points = target.points_of(table) if target else table.points
    arguments: dict[str, Any] = {
        "draws": coded.values if scores is None or points is None else points,
        "n": as_count("n", n),
        "method": _as_name(method),
        "kernel": as_kernel(kernel),
        "weights": as_vector("weights", table.weights),
        "scores": as_optional_points(
            "scores", None if target or scores is None else scores_for(table, scores)
        ),
        "target": target.native if target else None,
        "standardize": None if standardize is None else bool(standardize),
        "oversampling": as_count("oversampling", oversampling, least=0),
        "seed": as_seed(seed),
        "keep": kept_rows([] if keep is None else keep, coded),
        "categories": coded.categories,
    }
    with thread_limit(threads):
        native = _core.start_thinning(*arguments.values())
    reported = table.values if points is None else points
    described = {"function": "thin", "engine": getattr(target, "engine", None), **arguments}
    return _Compression(
        lambda state: reported.take(state.indices, axis=0),
        lambda state: table.rows_at(state.indices) if table.rows_at else None,
        native,
        lambda state: table.draws(table.values.take(state.indices, axis=0)),
        first_index=table.first_index,
        threads=threads,
        checkpoints=Checkpoints.if_asked(checkpoint, resume, described),
        annotate=lambda state: table.annotations.take(state.indices),
    )


def thin(
    draws: DrawsLike,
    n: int,
    method: str = "auto",
    *,
    scores: DrawsLike | Target | None = None,
    kernel: _core.Kernel | None = None,
    weights: ArrayLike | str | None = None,
    keep: DrawsLike | None = None,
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
            the path of a file or a list of them. The result's `to_frame()` has a table's own rows.
        n: How many rows, those of `keep` included. At most N, unless the weights are unequal.
        method: "auto" matches each column's mean, variance and distribution, and the joint shape.
            The others are "herding", "stein" and "kernel-thinning". Only "stein" picks a row
            twice, unless it weighs over 1/n. Only "auto" balances categories.
        scores: The gradient of the log density at each draw, (N, d), or a `Target` that gives it.
            "stein" needs it. The others use it to correct the draws' own means and variances.
        kernel: With one, "auto" minimises its MMD and nothing else.
        weights: (N,) or the name of a column, in place of equal ones or those that `draws` hold.
        keep: Rows that are chosen already, and come first: a result, a table or their positions.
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
    """
    run = start_thinning(
        draws,
        n,
        method,
        scores=scores,
        kernel=kernel,
        weights=weights,
        keep=keep,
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
    weights: ArrayLike | str | None = None,
    keep: DrawsLike | None = None,
    columns: Columns = None,
    standardize: bool | None = None,
    init: DrawsLike | None = None,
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
    n, seed = as_count("n", n), as_seed(seed)
    laws = as_laws(draws, n, seed)
    target = draws if isinstance(draws, Target) else scores
    has_draws = laws is None and not isinstance(draws, Target)
    if not has_draws and not (scores is None and columns is None and weights is None):
        raise ValueError("scores, weights and columns go with draws, not with a target or laws")
    is_default = method == "auto" and kernel is None and scores is None and init is None
    choice = Choice(columns, finite=scores is None, keeps="words" if is_default else "numbers")
    if has_draws:
        table = read_weighted("draws", draws, weights, choice)
    else:
        table = laws.table if laws else Table(NO_MATRIX)
    coded, quantiles = Coded.of(table, choice), laws.quantiles if laws else []
    values = scores.points_of(table) if scores else coded.values

    def points_in(name: str, given: DrawsLike | None) -> Array:
        if given is None:
            return NO_MATRIX
        if target:
            return as_optional_points(name, target.points_of(as_table(name, given, finite=False)))
        return as_optional_points(name, coded.read(name, given)[1])

    arguments: dict[str, Any] = {
        "target": target.native if target else None,
        "draws": as_optional_points("draws", None if target is draws else values),
        "n": n,
        "method": _as_name(method),
        "kernel": as_kernel(kernel),
        "weights": as_vector("weights", table.weights),
        "standardize": None if standardize is None else bool(standardize),
        "init": points_in("init", init),
        "steps": None if steps is None else as_count("steps", steps, least=0),
        "step_size": None if step_size is None else as_number("step_size", step_size),
        "noise": as_number("noise", noise),
        "seed": seed,
        "keep": points_in("keep", keep),
        "categories": coded.categories,
    }
    with thread_limit(threads):
        native = _core.start_quantizing(**arguments, laws=quantiles)

    def points_of(state: _core.State) -> Array:
        return state.points[:, : -len(coded.labels)].copy() if coded.labels else state.points

    def name_draws(state: _core.State) -> dict[str, Array]:
        return target.draws(state.points, seed) if target else table.draws(points_of(state))

    described = {"function": "quantize", "engine": getattr(target, "engine", None), **arguments}
    return _Compression(
        points_of,
        lambda state: None if target else coded.frame_of(state.points),
        native,
        name_draws,
        first_index=(target or table).first_index,
        threads=threads,
        checkpoints=Checkpoints.if_asked(checkpoint, resume, described),
        annotate=lambda state: (
            target.annotations(state.points) if target else table.annotations.take(None)
        ),
    )


def quantize(
    draws: DrawsLike | Target,
    n: int,
    method: str = "auto",
    *,
    scores: Target | None = None,
    kernel: _core.Kernel | None = None,
    weights: ArrayLike | str | None = None,
    keep: DrawsLike | None = None,
    columns: Columns = None,
    standardize: bool | None = None,
    init: DrawsLike | None = None,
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
    """Places n free points that stand for some draws, a target or SciPy's laws.

    Args:
        draws: Whatever `thin` takes, a `Target`, or a law of `scipy.stats`, or a list or a dict of
            independent ones. A target that has no exact draws is sampled first.
        n: How many points, those of `keep` included.
        method: "auto" matches each marginal and the joint shape. Every value stays in its column's
            range, and integers and categories stay valid. The others are the descents
            "mmd", "ksd" and "energy", the flows "mmd-flow" and "sliced-wasserstein", and the
            greedy "herding" and "stein-points".
        scores: The target behind the draws. "ksd" and "stein-points" need it, unless `draws` is
            a target.
        kernel: By default Gaussian, or IMQ for "ksd" and "stein-points". With one, "auto" is
            "mmd".
        keep: Points that have been placed already. They come first, and do not move.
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
        keep=keep,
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
