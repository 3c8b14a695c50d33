"""Safe writing, and the versioned container that holds results and checkpoints."""

import glob
import json
import os
import re
import shutil
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from radonflow._arguments import PathLike


@contextmanager
def naming(path: PathLike) -> Iterator[None]:
    """Makes an error of the operating system name this file."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from None


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Gives a scratch path that takes the place of `path` only once it is whole and on disk."""
    if _is_device(Path(path)):
        with naming(path):
            yield Path(path)
        return
    final = Path(path).resolve()
    scratch = _new_scratch(path)
    try:
        with naming(path):
            yield scratch
            with scratch.open("rb") as file:
                os.fsync(file.fileno())
            if final.exists():
                shutil.copymode(final, scratch)
            scratch.replace(final)
    finally:
        scratch.unlink(missing_ok=True)


def require_writable(path: PathLike) -> None:
    """Raises now the error that `replacing` would raise after the work is done."""
    if not _is_device(Path(path)):
        _new_scratch(path).unlink()


def remove_scratch_files(path: PathLike) -> None:
    """Those that killed writers of `path` have left."""
    final = Path(path).resolve()
    for scratch in final.parent.glob(_scratch_name(glob.escape(final.stem), "?" * 8, final.suffix)):
        scratch.unlink(missing_ok=True)


def _is_device(path: Path) -> bool:
    return path.is_char_device() or path.is_fifo()


def _scratch_name(stem: str, tag: str, suffix: str) -> str:
    return f".{stem}.{tag}.part{suffix}"


def _new_scratch(path: PathLike) -> Path:
    final = Path(path).resolve()
    scratch = final.parent / _scratch_name(final.stem, os.urandom(4).hex(), final.suffix)
    with naming(path):
        if final.exists():
            final.open("r+b").close()  # refuses a folder, or a file that is read-only
        scratch.touch(exist_ok=False)
    return scratch


def write_container(
    path: PathLike, kind: str, version: int, header: Mapping[str, Any], arrays: Mapping[str, Any]
) -> None:
    """A NumPy .npz file whose member "header" is JSON text that names its kind and version."""
    text = json.dumps({"format": f"radonflow {kind}", "version": version, **header})
    with replacing(path) as scratch, scratch.open("wb") as file:
        np.savez(file, header=text, **arrays)


def kind_of_container(path: Path) -> str | None:
    """From its first bytes, which a file that is cut short still has. NumPy's text is UTF-32."""
    if not path.is_file():
        return None
    with path.open("rb") as file:
        start = file.read(512).replace(b"\0", b"")
    match = re.match(rb'PK\x03\x04.*header\.npy.*"format": "radonflow (\w+)"', start, re.DOTALL)
    return match[1].decode() if match else None


def read_arrays(path: PathLike, kind: str) -> dict[str, NDArray[Any]]:
    with Path(path).open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                return {
                    name.removesuffix(".npy"): _read_member(archive, name)
                    for name in archive.namelist()
                }
        except MemoryError:
            raise
        except Exception as error:  # damage raises a dozen kinds of error in zipfile and NumPy
            raise ValueError(f"{path} is not a whole {kind}: {error}") from None


def _read_member(archive: zipfile.ZipFile, name: str) -> NDArray[Any]:
    with archive.open(name) as member:
        array = np.lib.format.read_array(member)
        if member.read():  # zipfile tests the checksum on reaching the end
            raise ValueError(f"{name} goes on after its array")
    return array


@contextmanager
def reading_container(
    path: PathLike, kind: str, newest: int
) -> Iterator[tuple[dict[str, Any], dict[str, NDArray[Any]]]]:
    """Gives the header and the arrays. A part that the block finds missing counts as damage."""
    arrays = read_arrays(path, f"radonflow {kind}")
    try:
        header = json.loads(str(arrays.pop("header")))
        if header["format"] != f"radonflow {kind}":
            raise ValueError(f"{path} is a {header['format']}, not a radonflow {kind}")
        if header["version"] > newest:
            raise ValueError(
                f"{path} has format version {header['version']}, which needs a newer radonflow"
            )
        yield header, arrays
    except (KeyError, TypeError, json.JSONDecodeError) as error:
        raise ValueError(f"{path} is not a whole radonflow {kind}: {error!r}") from None
