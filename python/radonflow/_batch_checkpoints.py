"""Checkpoints of a run without gradients, whose every call may be costly."""

import time
from contextlib import suppress

import numpy as np

from radonflow import _core
from radonflow._checkpoints import PROBE_ROWS, Checkpoint, Checkpoints
from radonflow._target import PythonTarget


def with_zero_scores(target: _core.Target) -> _core.Target:
    """As a checkpoint probes it."""
    return PythonTarget(lambda x: (target.evaluate_density(x), np.zeros_like(x)), target.dim)


class BatchCheckpoints(Checkpoints):
    """Written after each batch, unless that takes longer than its calls, and if a call raises."""

    _run: _core.Run
    _due = 0.0

    def start(self, run: _core.Run) -> None:
        self._run = run
        super().start(run)

    def note_whole(self, run: _core.Run, *, urgent: bool = False) -> None:
        start = time.monotonic()
        if urgent or start >= self._due:
            self.write()
            self._due = 2 * time.monotonic() - start

    def write(self) -> None:
        state = self._run.state
        if not self._probe.size and len(points := state.points[:PROBE_ROWS]):
            log_density = state.log_density[:PROBE_ROWS]
            self._probe = np.column_stack([points, log_density, np.zeros_like(points)])
        with suppress(ValueError):  # Ctrl-C has cut a fit short, so the last snapshot stands
            self._whole = Checkpoint(self.arguments, self._run.snapshot(), self._probe)
        super().write()
