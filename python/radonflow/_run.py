"""Drives a solver of the core: progress, callbacks, Ctrl-C and the result."""

import sys
import threading
import warnings
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np

from radonflow import _core
from radonflow._annotations import Annotations
from radonflow._arguments import Array, thread_limit
from radonflow._checkpoints import Checkpoints
from radonflow._estimate import Estimate
from radonflow._labels import Draws
from radonflow._result import Result
from radonflow._trajectory import trajectory_of

REPORT_SECONDS = 0.1


class ConvergenceWarning(UserWarning):
    """A run ended without converging. Its points may not stand for the target."""


Callback: TypeAlias = Callable[["Run"], object]


class Run:
    """A computation in progress, from `start_sampling`, `start_thinning` or `start_quantizing`.

    Call `step()`, or iterate over it to get the run itself after each step, then take `result()`.
    A callback gets one too. Another thread may read it meanwhile.
    """

    def __init__(
        self,
        native: _core.Run,
        name_draws: Callable[[_core.State], Draws],
        *,
        first_index: int,
        threads: int | None,
        checkpoints: Checkpoints | None,
        annotate: Callable[[_core.State], Annotations] = lambda _: Annotations(),
        explain: Callable[[Result, _core.State], Result] = lambda result, _: result,
    ) -> None:
        self._annotate = annotate
        self._explain = explain
        self._native = native
        self._state = native.state
        self._name_draws = name_draws
        self._first_index = first_index
        self._threads = threads
        self._is_half_way = False  # through a step that raised
        self._lock = threading.RLock()  # other threads see the state only between steps
        if checkpoints:
            checkpoints.start(native)
        self._checkpoints = checkpoints if checkpoints and checkpoints.path else None

    @property
    def points(self) -> Array:
        """A copy of the current points, (n, d)."""
        with self._lock:
            return self._state.points

    @property
    def steps(self) -> int:
        """Steps so far, of every kind."""
        return self._state.steps

    @property
    def n_gradients(self) -> int:
        """Points at which the target has been evaluated so far."""
        return self._state.n_gradients

    @property
    def status(self) -> str:
        """ "running", or the status that the result has."""
        return self._state.status.name.replace("_", " ")

    def step(self) -> bool:
        """Takes one step, and returns whether more remain."""
        return self._advance(0.0)

    def __iter__(self) -> Iterator["Run"]:
        while self.status == "running":
            self.step()
            yield self

    def result(self) -> Result:
        """The result so far."""
        state = self._state
        with self._lock, thread_limit(self._threads):
            points, indices = self.points, state.indices
            result = Result(
                points=points,
                weights=state.weights,
                draws=self._name_draws(state) if len(points) else {},
                indices=indices if len(indices) else None,
                n_gradients=state.n_gradients,
                method=state.method,
                status=self.status,
                message=state.message,
                history={name: np.array(series) for name, series in state.history.items()},
                first_index=self._first_index,
                log_evidence=Estimate(*state.log_evidence) if state.log_evidence else None,
                trajectory=trajectory_of(state.trajectory),
                annotations=self._annotate(state) if len(points) else Annotations(),
            )
            return self._explain(result, state)

    def finish(self, progress_bar: bool | None = None, callback: Callback | None = None) -> Result:
        """Runs to the end. Ctrl-C, or a callback that returns False, gives the result so far.

        By default a progress bar appears in a notebook, or when standard error is a terminal.
        """
        try:
            with _progress_bar(progress_bar) as bar:
                running = True
                while running:
                    running = self._advance(0.0 if callback else REPORT_SECONDS)
                    if bar is not None:
                        _report(bar, self._state)
                    if callback and _is_false(callback(self)) and running:
                        return self._interrupted("the callback asked to stop")
        except KeyboardInterrupt:
            return self._interrupted("stopped by Ctrl-C")
        except Exception:
            self._write_checkpoint()
            raise
        result = self.result()
        if result.status == "not converged":
            warnings.warn(result.message, ConvergenceWarning, stacklevel=3)
        return result

    def _advance(self, seconds: float) -> bool:
        checkpoints = self._checkpoints
        with self._lock, thread_limit(self._threads):
            if self._is_half_way:
                raise RuntimeError("a step was cut short. Start again, or resume from a checkpoint")
            if checkpoints:
                seconds = min(seconds, checkpoints.snapshot_gap)
            try:
                running = self._native.advance(seconds)
            except BaseException:
                self._is_half_way = True
                if checkpoints:
                    checkpoints.write()
                raise
            if checkpoints:
                checkpoints.note_whole(self._native, urgent=not running)
            return running

    def _write_checkpoint(self) -> None:
        if self._checkpoints and not self._is_half_way:
            self._checkpoints.note_whole(self._native, urgent=True)

    def _interrupted(self, reason: str) -> Result:
        self._write_checkpoint()
        return replace(self.result(), status="interrupted", message=reason)


def _is_false(answer: object) -> bool:
    return answer is False or answer is np.False_


def _progress_bar(shown: bool | None) -> Any:
    """A context that gives a bar, or None."""
    if not (sys.stderr.isatty() or _is_in_notebook() if shown is None else shown):
        return nullcontext()
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "IProgress not found")  # a bar of text serves as well
        from tqdm.auto import tqdm

    return tqdm(unit=" steps", leave=bool(shown), delay=0 if shown else 0.5)


def _is_in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


def _report(bar: Any, state: _core.State) -> None:
    bar.set_description(state.message or state.method, refresh=False)
    if state.n_gradients:
        bar.set_postfix_str(f"{state.n_gradients:,} gradients", refresh=False)
    bar.update(state.steps - bar.n)
