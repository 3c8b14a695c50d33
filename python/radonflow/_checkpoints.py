"""Checkpoints: when they are written, what they hold, and which runs may resume from them."""

import ast
import hashlib
import time
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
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
from radonflow._methods import METHODS, Method

FORMAT_VERSION = 2
TIME_SHARE = 0.03  # of a run goes to taking snapshots, and as much again to writing them
LONGEST_GAP = 10.0  # seconds between writes, unless a step or a write takes longer
PROBE_ROWS = 2
PROBE_TOLERANCE = 1e-6  # another machine may round a little differently

# An argument is left out if it is None, empty, or has this value. So a file outlasts new arguments.
DEFAULTS = {
    "method": "auto",
    "n_particles": 1024,
    "seed": 0,
    "oversampling": 4,
    "noise": 0,
    "evidence": False,
}
UNKNOWN_TO_VERSION_1 = ("batch", "engine")


@dataclass(frozen=True)
class Checkpoint:
    """`probe` has a row (point, log density, score) for a few points, to tell targets apart.

    All of it lasts, but for the snapshot's fields under "solver/".
    """

    arguments: dict[str, Any]
    snapshot: dict[str, Array]
    probe: Array
    version: int = FORMAT_VERSION

    @cached_property
    def state(self) -> _core.State:
        return _core.State.stored_in(self.snapshot)

    def number(self, field: str) -> int:
        return int(self.snapshot[field].item())

    @property
    def is_finished(self) -> bool:
        return self.state.status != _core.Status.running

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
            arguments = {**header["arguments"]}
            if header["version"] == 1:
                arguments = _described({name: _parsed(text) for name, text in arguments.items()})
            return cls(arguments, snapshot, arrays["probe"], header["version"])


def recorded(
    name: str, default: Any, checkpoint: PathLike | None, resume: PathLike | bool | None
) -> Any:
    """An argument of the run that is to be resumed, or `default` if there is no such run.

    It serves a default that depends on something which may differ on resuming, as `batch` does.
    """
    source = checkpoint if resume is True else resume
    if not source or not Path(source).exists():
        return default
    saved = Checkpoint.read(source)
    return default if saved.version == 1 else saved.arguments.get(name)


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
        self.arguments = _described(arguments)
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
        for name in sorted(self.arguments | saved.arguments):
            old, new = (
                side.get(name, DEFAULTS.get(name)) for side in (saved.arguments, self.arguments)
            )
            if old != new and not (saved.version == 1 and name in UNKNOWN_TO_VERSION_1):
                raise ValueError(
                    f"{source} is from a run whose {name} was {_shown(old)}, not {_shown(new)}"
                )
        if self.target and not _agrees(self.target, saved.probe):
            raise ValueError(f"{source} is from a run on another target, or on other data")
        if self.last_step is not None and (taken := saved.number("steps") - 1) >= 0:
            if taken > self.last_step:
                raise ValueError(f"{source} is at step {taken}, beyond steps={self.last_step}")
            status = b"completed" if taken == self.last_step else b"running"
            saved.snapshot["status"] = np.array([list(status)], dtype=float)
        if not run.restore(saved.snapshot):
            warnings.warn(
                f"{source} was written by another version of radonflow. The run goes on from its "
                "points and counters, and will not end with the bits of a run left alone",
                stacklevel=2,
            )
        self._probe = saved.probe

    def note_whole(self, run: _core.Run, *, urgent: bool = False) -> None:
        """Call this between steps. It takes a snapshot, and writes it, when each is due."""
        start = time.monotonic()
        is_first = run.state.steps == 1
        if not (urgent or is_first or start >= self._next_snapshot):
            return
        snapshot = run.snapshot()
        if self.target and not self._probe.size:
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
        points = snapshot["points"]
        points = (points if points.size else snapshot.get("regions/points", points))[:PROBE_ROWS]
        if not points.size:
            return NO_MATRIX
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


def _described(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """As JSON holds them."""
    described = {name: _describe(value) for name, value in arguments.items()}
    return {
        name: value for name, value in described.items() if value not in (None, DEFAULTS.get(name))
    }


def _describe(value: Any) -> Any:
    match value:
        case np.ndarray() if value.size == 0:
            return None
        case np.ndarray():
            return f"an array {value.shape} with digest {_digest(value, None)[:16]}"
        case np.generic():
            return value.item()
        case _core.Target():
            return f"{value.dim}-dimensional"
        case Method():
            name, defaults = value.name, {field.name: field.default for field in fields(value)}
        case _core.Kernel():
            plain = type(value)()
            options = [option for option in ("bandwidth", "beta", "nu") if hasattr(plain, option)]
            name, defaults = type(value).__name__, {key: getattr(plain, key) for key in options}
        case _:
            return value
    return {"name": name} | {
        option: _describe(chosen)
        for option, default in defaults.items()
        if (chosen := getattr(value, option)) != default
    }


def _shown(described: Any) -> str:
    """As the user would write it."""
    if not isinstance(described, dict):
        return str(described)
    name = described["name"]
    options = (f"{key}={_shown(value)}" for key, value in described.items() if key != "name")
    return f"{METHODS[name].__name__ if name in METHODS else name}({', '.join(options)})"


def _parsed(text: str) -> Any:
    """The argument of which version 1 kept the `str`, or the text itself if that describes it."""
    classes = [*METHODS.values(), *_core.Kernel.__subclasses__(), np.float32, np.float64, np.int64]
    makers = {maker.__name__: maker for maker in classes}

    def value_of(node: ast.expr) -> Any:
        if not isinstance(node, ast.Call):
            return ast.literal_eval(node)
        options = {str(keyword.arg): value_of(keyword.value) for keyword in node.keywords}
        maker = makers[ast.unparse(node.func).removeprefix("np.")]
        return maker(*map(value_of, node.args), **options)

    try:
        return (
            None if text.startswith("an array (0") else value_of(ast.parse(text, mode="eval").body)
        )
    except (SyntaxError, ValueError, KeyError):
        return text


def _digest(values: Array, shapes: Any) -> str:
    digest = hashlib.sha256(np.ascontiguousarray(values).reshape(-1).data)
    digest.update(f"{values.dtype.str} {values.ndim} {shapes}".encode())
    return digest.hexdigest()
