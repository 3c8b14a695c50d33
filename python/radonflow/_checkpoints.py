"""Checkpoints: when they are written, what they hold, and which runs may resume from them."""

import hashlib
import time
import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from radonflow import _core
from radonflow._arguments import NO_MATRIX, Array, PathLike
from radonflow._files.storage import (
    reading_container,
    remove_scratch_files,
    require_writable,
    write_container,
)

FORMAT_VERSION = 1
TIME_SHARE = 0.03  # of a run goes to taking snapshots, and as much again to writing them
LONGEST_GAP = 10.0  # seconds between writes, unless a step or a write takes longer
PROBE_ROWS = 2
PROBE_TOLERANCE = 1e-6  # another machine may round a little differently


@dataclass(frozen=True)
class Checkpoint:
    """`probe` has a row (point, log density, score) for a few points, to tell targets apart."""

    arguments: dict[str, str]
    snapshot: dict[str, Array]
    probe: Array

    def number(self, field: str) -> int:
        return int(self.snapshot[field].item())

    @property
    def is_finished(self) -> bool:
        return self.number("status") != _core.Status.running.value

    def write(self, path: Path) -> None:
        values = np.concatenate([matrix.ravel() for matrix in self.snapshot.values()])
        shapes = {name: list(matrix.shape) for name, matrix in self.snapshot.items()}
        header = {"arguments": self.arguments, "shapes": shapes, "sha256": _digest(values, shapes)}
        arrays = {"values": values, "probe": self.probe}
        write_container(path, "checkpoint", FORMAT_VERSION, header, arrays)

    @classmethod
    def read(cls, path: PathLike) -> "Checkpoint":
        with reading_container(path, "checkpoint", FORMAT_VERSION) as (header, arrays):
            values, shapes = arrays["values"], header["shapes"]
            # The solvers trust the shapes of what they restore, so an edited file is refused too.
            if header["sha256"] != _digest(values, shapes):
                raise ValueError(f"{path} has been changed since it was written")
            parts = np.split(
                values, np.cumsum([rows * cols for rows, cols in shapes.values()])[:-1]
            )
            snapshot = {
                name: part.reshape(shapes[name]) for name, part in zip(shapes, parts, strict=True)
            }
            return cls(dict(header["arguments"].items()), snapshot, arrays["probe"])


class Checkpoints:
    """Keeps the last whole snapshot of a run in memory, and now and then on disk.

    Args:
        checkpoint, resume: As `sample` takes them.
        arguments: All that the result depends on. Any "target" is one of the core's.
        last_step: Where the run ends, if its steps do not depend on that. It may then go on from
            the checkpoint of a shorter run.
    """

    def __init__(
        self,
        checkpoint: PathLike | None,
        resume: PathLike | bool | None,
        arguments: Mapping[str, Any],
        last_step: int | None = None,
    ) -> None:
        if resume is True and checkpoint is None:
            raise ValueError("resume=True needs a checkpoint to resume from")
        self.path = None if checkpoint is None else Path(checkpoint)
        self.source = self.path if resume is True else Path(resume) if resume else None
        self.arguments = {name: _describe(value) for name, value in arguments.items()}
        self.target: _core.Target | None = arguments.get("target")
        self.last_step = last_step
        self.snapshot_gap = 0.0
        self._probe = NO_MATRIX
        self._started = self._next_write = self._next_snapshot = time.monotonic()

    @classmethod
    def if_asked(
        cls, checkpoint: PathLike | None, resume: PathLike | bool | None, *others: Any
    ) -> Self | None:
        return None if checkpoint is None and not resume else cls(checkpoint, resume, *others)

    def start(self, run: _core.Run) -> None:
        """Resumes if that was asked for, and makes sure that no other file is overwritten."""
        in_place = bool(self.path and self.source and self.path.resolve() == self.source.resolve())
        if self.path:
            require_writable(self.path)
            is_taken = not in_place and self.path.is_file() and self.path.stat().st_size > 0
            if is_taken and not Checkpoint.read(self.path).is_finished:
                raise FileExistsError(
                    f"{self.path} holds an unfinished run. Resume it, or delete it"
                )
            remove_scratch_files(self.path)
        if self.source and (not in_place or self.source.exists()):
            self._resume(run, self.source)
        if self.path:
            self._whole = Checkpoint(self.arguments, run.snapshot(), self._probe)

    def _resume(self, run: _core.Run, source: Path) -> None:
        saved = Checkpoint.read(source)
        for name, value in self.arguments.items():
            if (old := saved.arguments.get(name, "None")) != value:
                raise ValueError(f"{source} is from a run whose {name} was {old}, not {value}")
        if self.target and not _agrees(self.target, saved.probe):
            raise ValueError(f"{source} is from a run on another target, or on other data")
        if self.last_step is not None and (taken := saved.number("steps") - 1) >= 0:
            if taken > self.last_step:
                raise ValueError(f"{source} is at step {taken}, beyond steps={self.last_step}")
            status = _core.Status.completed if taken == self.last_step else _core.Status.running
            saved.snapshot["status"][:] = status.value
        run.restore(saved.snapshot)
        self._probe = saved.probe

    def note_whole(self, run: _core.Run, *, urgent: bool = False) -> None:
        """Call this between steps. It takes a snapshot, and writes it, when each is due."""
        start = time.monotonic()
        is_first = run.state.steps == 1
        if not (urgent or is_first or start >= self._next_snapshot):
            return
        snapshot = run.snapshot()
        if self.target and not self._probe.size and snapshot["points"].size:
            self._probe = _probe(self.target, snapshot, is_first)
        self._whole = Checkpoint(self.arguments, snapshot, self._probe)
        now = time.monotonic()
        self.snapshot_gap = (now - start) / TIME_SHARE
        self._next_snapshot = now + self.snapshot_gap
        if urgent or now >= self._next_write:
            self.write()

    def write(self) -> None:
        assert self.path, "a run that only resumes writes nothing"
        start = time.monotonic()
        try:
            self._whole.write(self.path)
        except OSError as error:  # ending the run here would lose more than going on can
            warnings.warn(f"the checkpoint {self.path} was not updated: {error}", stacklevel=2)
        now = time.monotonic()
        gap = min((now - self._started) / 10, LONGEST_GAP)
        self._next_write = now + max(gap, (now - start) / TIME_SHARE)


def _probe(target: _core.Target, snapshot: dict[str, Array], is_first: bool) -> Array:
    """A sampler's first state holds its points' scores. Later ones may lag behind the points."""
    if is_first and snapshot["scores"].size:
        parts = [snapshot[name] for name in ("points", "log_density", "scores")]
    else:
        points = snapshot["points"][:PROBE_ROWS]
        parts = [points, *target.evaluate(points)]
    rows = np.column_stack(parts)
    return rows[np.argsort(~np.isfinite(rows).all(axis=1), kind="stable")[:PROBE_ROWS]]


def _agrees(target: _core.Target, probe: Array) -> bool:
    probe = probe[np.isfinite(probe).all(axis=1)]  # elsewhere the score means nothing
    if len(probe) == 0:
        return True
    points, log_density, scores = np.split(probe, [target.dim, target.dim + 1], axis=1)
    found = target.evaluate(np.ascontiguousarray(points))
    return all(
        np.abs(new - old).max() <= PROBE_TOLERANCE * np.abs(old).max()
        for new, old in zip(found, (log_density[:, 0], scores), strict=True)
    )


def _describe(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"an array {value.shape} with digest {_digest(value, None)[:16]}"
    return f"{value.dim}-dimensional" if isinstance(value, _core.Target) else str(value)


def _digest(values: Array, shapes: Any) -> str:
    digest = hashlib.sha256(np.ascontiguousarray(values).reshape(-1).data)
    digest.update(f"{values.dtype.str} {values.ndim} {shapes}".encode())
    return digest.hexdigest()
