"""Reading and writing CSV, beside libraries that are told the layout."""

import os
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.csv

import radonflow as rf
from benchmarks.harness import (
    Case,
    cases,
    draws,
    weights_for,
)

SCRATCH = tempfile.TemporaryDirectory()
FOLDER = Path(SCRATCH.name)
SIZES = [(1000, 10), (1_000_000, 50), (201, 5000)]


def result_of(values):
    return rf.Result(values, weights_for(len(values), False), {"v": values})


def names(d):
    return [f"v{j}" for j in range(d)]


def polars_frame(values):
    return pl.from_numpy(values, names(values.shape[1]), orient="row")


def arrow_table(values):
    return pa.table(list(np.ascontiguousarray(values.T)), names(values.shape[1]))


def arrow_to_numpy(arrow):
    return np.vstack([batch.to_tensor(row_major=True) for batch in arrow.to_batches()])


def with_polars(path, d):
    return pl.read_csv(path, schema=dict.fromkeys(names(d), pl.Float64)).to_numpy()


def with_arrow(path, d):
    reading = pyarrow.csv.ReadOptions(block_size=max(2**20, 4096 * d))
    types = pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names(d), pa.float64()))
    return arrow_to_numpy(pyarrow.csv.read_csv(path, reading, convert_options=types))


@cases("load, CSV", [(*size, peer) for size in SIZES for peer in ("Arrow", "Polars")])
def load_csv(n, d, peer):
    """radonflow's reader is Arrow's, so that peer shows what finding the layout costs."""
    polars_frame(draws(n, d)).write_csv(path := FOLDER / "clean.csv")
    peers = {peer: partial(with_arrow if peer == "Arrow" else with_polars, path, d)}
    return Case(lambda: rf.load(path).points, peers, agree=1e-15, takes_threads=False)


WRITERS = {
    "Polars": lambda x, file: polars_frame(x).write_csv(file),
    "Arrow": lambda x, file: pyarrow.csv.write_csv(arrow_table(x), file),
}


def flushed(write, values):
    with (FOLDER / "theirs").open("wb") as file:
        write(values, file)
        file.flush()
        os.fsync(file.fileno())


@cases("Result.save, CSV", [(1000, 10), (100_000, 10)])
def save(n, d):
    values = draws(n, d)
    peers = {name: partial(flushed, write, values) for name, write in WRITERS.items()}
    ours = partial(result_of(values).save, FOLDER / "ours.csv")
    return Case(ours, peers, takes_threads=False)
