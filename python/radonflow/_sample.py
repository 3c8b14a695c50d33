"""Sampling: from an unnormalised log density to n interacting particles."""

from dataclasses import replace
from typing import Any

import numpy as np

from radonflow import _core
from radonflow._annotations import Annotations
from radonflow._arguments import PathLike, as_count, as_seed
from radonflow._batch_checkpoints import BatchCheckpoints, with_zero_scores
from radonflow._checkpoints import Checkpoints, recorded
from radonflow._diagnosis import named_accuracy, with_names
from radonflow._init import Init, init_points
from radonflow._labels import shapes_of
from radonflow._methods import Method, as_method
from radonflow._result import Result
from radonflow._run import Callback, Run
from radonflow._target import Target

DEFAULT_PARTICLES = 1024
EXECUTOR_BATCH = 64
NAMING_ERRORS = ("the log density ", "the score is not the gradient")


def start_sampling(
    target: Target,
    n_particles: int | None = None,
    *,
    method: Method | str = "auto",
    init: Init | None = None,
    steps: int | None = None,
    seed: int = 0,
    check_gradient: bool | None = None,
    trajectory: bool | int = False,
    threads: int | None = None,
    executor: Any = None,
    batch: int | None = None,
    evidence: bool = False,
    max_gradients: int | None = None,
    checkpoint: PathLike | None = None,
    resume: PathLike | bool | None = None,
) -> Run:
    """The run that `sample` finishes, to take step by step. The arguments are `sample`'s."""
    if not isinstance(target, Target):
        raise TypeError(
            f"target must be a radonflow.Target, not {type(target).__name__}. Make one with "
            "Target, from_likelihood, from_stan or the like"
        )
    chosen = as_method(method)
    starts = None if init is None else init_points(target, init)
    takes_rows = steps == 0 or (chosen is not None and chosen.step_size is not None)
    if n_particles is None and starts is not None and (len(starts) > 1 or takes_rows):
        n_particles = len(starts)
    n_particles = as_count("n_particles", DEFAULT_PARTICLES if n_particles is None else n_particles)
    if max_gradients is not None:
        max_gradients = as_count("max_gradients", max_gradients, least=0)
    if batch is None:
        batch = recorded("batch", None if executor is None else EXECUTOR_BATCH, checkpoint, resume)
    batch = None if batch is None else as_count("batch", batch)
    evaluated = target.native
    if executor is not None:
        from radonflow._executor import on_executor

        evaluated = on_executor(target, executor)
    native = _core.start_sampling(
        evaluated,
        n_particles,
        as_seed(seed),
        chosen.flow() if chosen else None,
        chosen.step_size if chosen else None,
        None if steps is None else as_count("steps", steps, least=0),
        starts,
        not target.has_automatic_score if check_gradient is None else bool(check_gradient),
        batch,
        max_gradients,
        bool(evidence),
    )
    frame_spacing = as_count("trajectory", trajectory, least=0)
    native.keep_trajectory(frame_spacing)
    is_plain = chosen is not None and chosen.step_size is not None and steps is not None
    arguments = {
        "function": "sample",
        "target": evaluated if evaluated.has_score else with_zero_scores(evaluated),
        "n_particles": n_particles,
        "method": chosen or "auto",
        "init": starts,
        "steps": "fixed" if is_plain else steps,
        "seed": seed,
        "batch": batch,
        "evidence": True if evidence else None,
        "max_gradients": max_gradients,
        "engine": getattr(target, "engine", None),
        "trajectory": frame_spacing or None,
    }

    def annotate(state: _core.State) -> Annotations:
        if state.status != _core.Status.running and len(state.log_density) == len(state.weights):
            return target.annotations(state.points, state.log_density)
        # In a flow the state's log density lags, and a cap leaves no gradients to renew it.
        unknown = None if max_gradients is None else np.full(len(state.weights), np.nan)
        return target.annotations(state.points, unknown)

    def explain(result: Result, state: _core.State) -> Result:
        def shown(label: str) -> str:
            return result.annotations.shown([label], shapes_of(result.draws), target.first_index)[0]

        return replace(
            result,
            message=with_names(target, result.message, shown),
            accuracy=named_accuracy(target, state.accuracy, result.draws),
            shared_error=state.shared_error,
        )

    return Run(
        native,
        lambda state: target.draws(state.points, seed),
        annotate=annotate,
        explain=explain,
        first_index=target.first_index,
        threads=threads,
        checkpoints=(Checkpoints if evaluated.has_score else BatchCheckpoints).if_asked(
            checkpoint, resume, arguments, steps if is_plain else None
        ),
    )


def sample(
    target: Target,
    n_particles: int | None = None,
    *,
    method: Method | str = "auto",
    init: Init | None = None,
    steps: int | None = None,
    seed: int = 0,
    check_gradient: bool | None = None,
    trajectory: bool | int = False,
    threads: int | None = None,
    executor: Any = None,
    batch: int | None = None,
    evidence: bool = False,
    max_gradients: int | None = None,
    checkpoint: PathLike | None = None,
    resume: PathLike | bool | None = None,
    progress_bar: bool | None = None,
    callback: Callback | None = None,
) -> Result:
    """Finds particles that stand for `target`.

    Args:
        target: What to sample. One without a gradient takes neither `method` nor `steps`.
        n_particles: How many. By default the rows of `init`, or 1024 without one or for one guess.
        method: "auto", or a flow: an object such as `RadonSobolev()`, or its name. Only "auto"
            may fall back on rows of its warm-up.
        init: Where the warm-up starts: one guess (d,) or points (n, d) on the unconstrained scale,
            constrained values by name, or an earlier result. A named method skips the warm-up if
            there is a row for each particle.
        steps: Exactly this many flow steps, in place of the stopping rule.
        seed: The same seed gives the same bits, on any number of threads.
        check_gradient: Whether to compare the score with the log density before starting.
            By default it does, unless the score comes from automatic differentiation.
        trajectory: True keeps the particles of each flow step in the result, and a number k those
            of every k-th step.
        threads: At most this many. By default every core that the process may use.
        executor: Any `concurrent.futures` executor, or a Dask client, to evaluate the target on.
        batch: The warm-up evaluates about this many points at once, or more. By default 16, or 64
            with an executor or without gradients. The bits depend on it, and not on the executor
            or the threads.
        evidence: Whether to set the result's `log_evidence`, for up to a fifth more gradients.
        max_gradients: A hard cap on the points evaluated. The run plans for it, and still returns
            `n_particles` points. By default 8 million, or 4000 for each particle if that is more.
            Without gradients it counts calls, and the default is a quarter of that.
        checkpoint: A file that keeps the run's state: every few seconds, and when it stops.
        resume: A checkpoint of a run with these same arguments, to go on from. True, or the path
            of `checkpoint`, resumes from that file if it exists.
        progress_bar: By default, shown when standard error is a terminal, and in a notebook.
        callback: Called with the `Run` after each step. Returning False stops it.

    Warns:
        ConvergenceWarning: If the result's status is "not converged".
    """
    run = start_sampling(
        target,
        n_particles,
        method=method,
        init=init,
        steps=steps,
        seed=seed,
        check_gradient=check_gradient,
        trajectory=trajectory,
        threads=threads,
        executor=executor,
        batch=batch,
        evidence=evidence,
        max_gradients=max_gradients,
        checkpoint=checkpoint,
        resume=resume,
    )
    try:
        return run.finish(progress_bar, callback)
    except MemoryError as error:
        raise MemoryError(
            f"sampling in {target.dim:,} dimensions needs more memory than this process may use. "
            "Lower n_particles"
        ) from error
    except (ValueError, RuntimeError) as error:
        if str(error).startswith(NAMING_ERRORS):
            error.args = (with_names(target, str(error)),)
        if note := target.explain_rejections():
            error.add_note(note)
        raise
