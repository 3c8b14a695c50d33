"""Safe writing, and the versioned container that holds results and checkpoints."""

import json
import os
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from radonflow._arguments import PathLike


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Gives a scratch path that takes the place of `path` only once it is whole and on disk."""
    final = Path(path).resolve()
    scratch = final.with_name(f".{final.stem}.{os.urandom(4).hex()}.part{final.suffix}")
    try:
        yield scratch
        with scratch.open("rb") as file:
            os.fsync(file.fileno())
        scratch.replace(final)
    finally:
        scratch.unlink(missing_ok=True)


def write_container(
    path: PathLike, kind: str, version: int, header: Mapping[str, Any], arrays: Mapping[str, Any]
) -> None:
    """A NumPy .npz file whose member "header" is JSON text that names its kind and version."""
    text = json.dumps({"format": f"radonflow {kind}", "version": version, **header})
    with replacing(path) as scratch, scratch.open("wb") as file:
        np.savez(file, header=text, **arrays)


def read_container(
    path: PathLike, kind: str, newest: int
) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    with Path(path).open("rb") as file:
        try:
            arrays = dict(np.lib.npyio.NpzFile(file, allow_pickle=False))
            header = json.loads(str(arrays.pop("header")))
            found, version = header["format"], int(header["version"])
        except (zipfile.BadZipFile, EOFError, KeyError, TypeError, ValueError) as error:
            raise ValueError(f"{path} is not a whole radonflow {kind}: {error}") from None
    if found != f"radonflow {kind}":
        raise ValueError(f"{path} is a {found}, not a radonflow {kind}")
    if version > newest:
        raise ValueError(f"{path} has format version {version}, which needs a newer radonflow")
    return header, arrays
