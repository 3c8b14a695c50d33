"""Sampling: from an unnormalised log density to n interacting particles."""

from typing import Any

from numpy.typing import ArrayLike

from radonflow import _core
from radonflow._arguments import PathLike, as_count, as_seed
from radonflow._checkpoints import Checkpoints, recorded
from radonflow._methods import Method, as_method
from radonflow._result import Result
from radonflow._run import Callback, Run
from radonflow._target import Target

DEFAULT_PARTICLES = 1024
EXECUTOR_BATCH = 64


def start_sampling(
    target: Target,
    n_particles: int | None = None,
    *,
    method: Method | str = "auto",
    init: ArrayLike | None = None,
    steps: int | None = None,
    seed: int = 0,
    check_gradient: bool | None = None,
    trajectory: bool | int = False,
    threads: int | None = None,
    executor: Any = None,
    batch: int | None = None,
    evidence: bool = False,
    checkpoint: PathLike | None = None,
    resume: PathLike | bool | None = None,
) -> Run:
    """The run that `sample` finishes, to take step by step. The arguments are `sample`'s."""
    if not isinstance(target, Target):
        raise TypeError(
            f"target must be a radonflow.Target, not {type(target).__name__}. Make one with "
            "Target, from_stan, from_pymc or the like"
        )
    chosen = as_method(method)
    if init is not None:
        init = target.as_points("init", init)
        if n_particles not in (None, len(init)):
            raise ValueError(f"n_particles is {n_particles}, but init has {len(init)} rows")
        n_particles = len(init)
    n_particles = as_count("n_particles", DEFAULT_PARTICLES if n_particles is None else n_particles)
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
        init,
        not target.has_automatic_score if check_gradient is None else bool(check_gradient),
        batch,
        None,
        bool(evidence),
    )
    frame_spacing = as_count("trajectory", trajectory, least=0)
    native.keep_trajectory(frame_spacing)
    is_plain = chosen is not None and chosen.step_size is not None and steps is not None
    arguments = {
        "function": "sample",
        "target": evaluated,
        "n_particles": n_particles,
        "method": chosen or "auto",
        "init": init,
        "steps": "fixed" if is_plain else steps,
        "seed": seed,
        "batch": batch,
        "evidence": True if evidence else None,
        "engine": getattr(target, "engine", None),
        "trajectory": frame_spacing or None,
    }
    return Run(
        native,
        lambda state: target.draws(state.points, seed),
        annotate=lambda state: target.annotations(state.points),
        first_index=target.first_index,
        threads=threads,
        checkpoints=Checkpoints.if_asked(
            checkpoint, resume, arguments, steps if is_plain else None
        ),
    )


def sample(
    target: Target,
    n_particles: int | None = None,
    *,
    method: Method | str = "auto",
    init: ArrayLike | None = None,
    steps: int | None = None,
    seed: int = 0,
    check_gradient: bool | None = None,
    trajectory: bool | int = False,
    threads: int | None = None,
    executor: Any = None,
    batch: int | None = None,
    evidence: bool = False,
    checkpoint: PathLike | None = None,
    resume: PathLike | bool | None = None,
    progress_bar: bool | None = None,
    callback: Callback | None = None,
) -> Result:
    """Finds particles that stand for `target`.

    Args:
        target: What to sample.
        n_particles: How many. By default 1024, or the rows of `init`.
        method: "auto", or a flow: an object such as `RadonSobolev()`, or its name. Only "auto"
            may fall back on rows of its warm-up.
        init: Starting points (n, d), on the unconstrained scale. A named method then skips the
            warm-up, and "auto" starts its chains there.
        steps: Exactly this many flow steps, in place of the stopping rule.
        seed: The same seed gives the same bits, on any number of threads.
        check_gradient: Whether to compare the score with the log density before starting.
            By default it does, unless the score comes from automatic differentiation.
        trajectory: True keeps the particles of each flow step in the result, and a number k those
            of every k-th step.
        threads: At most this many. By default every core that the process may use.
        executor: Any `concurrent.futures` executor, or a Dask client, to evaluate the target on.
        batch: The warm-up evaluates about this many points at once, or more. By default 16, or 64
            with an executor. The bits depend on it, and not on the executor or the threads.
        evidence: Whether to set the result's `log_evidence`, for up to a fifth more gradients.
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
        checkpoint=checkpoint,
        resume=resume,
    )
    try:
        return run.finish(progress_bar, callback)
    except (ValueError, RuntimeError) as error:
        if note := target.explain_rejections():
            error.add_note(note)
        raise
