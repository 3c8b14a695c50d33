"""`load`, `Result.save`, `summary` and `to_arviz`, beside pandas, Polars, Arrow and NumPy.

The peers are told each file's layout, and end with a NumPy array. A save is flushed to disk, so
the peers' are too. The values are normal draws with every digit.
"""

import os
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

import radonflow as rf
from benchmarks.harness import (
    CORES,
    POOL,
    Case,
    cases,
    draws,
    weights_for,
)

SCRATCH = tempfile.TemporaryDirectory()
FOLDER = Path(SCRATCH.name)
SIZES = [(50, 2), (1000, 10), (100_000, 10), (501, 2000)]
LEVELS = [0.05, 0.25, 0.5, 0.75, 0.95]


def result_of(values, weighted=False):
    return rf.Result(values, weights_for(len(values), weighted), {"v": values})


def names(d):
    return [f"v{j}" for j in range(d)]


def polars_frame(values):
    return pl.from_numpy(values, names(values.shape[1]), orient="row")


def arrow_table(values):
    return pa.table(list(np.ascontiguousarray(values.T)), names(values.shape[1]))


def arrow_to_numpy(arrow):
    return np.vstack([batch.to_tensor(row_major=True) for batch in arrow.to_batches()])


def with_pandas(path, **options):
    return pd.read_csv(path, dtype=float, **options).to_numpy()


def with_polars(path, d, **options):
    return pl.read_csv(path, schema=dict.fromkeys(names(d), pl.Float64), **options).to_numpy()


def with_arrow(path, d):
    reading = pyarrow.csv.ReadOptions(block_size=max(2**20, 4096 * d))
    types = pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names(d), pa.float64()))
    return arrow_to_numpy(pyarrow.csv.read_csv(path, reading, convert_options=types))


def loading(path, peers):
    return Case(lambda: rf.load(path).points, peers, agree=1e-15, goal=1, takes_threads=False)


@cases("load, CSV", [*SIZES, (1_000_000, 1), (1_000_000, 7), (1_000_000, 50), (201, 5000)])
def load_csv(n, d):
    polars_frame(draws(n, d)).write_csv(path := FOLDER / "clean.csv")
    peers = {"Polars": partial(with_polars, path, d), "Arrow": partial(with_arrow, path, d)}
    if n * d <= 10**6:
        peers["pandas"] = partial(with_pandas, path)
        peers["NumPy"] = partial(np.loadtxt, path, delimiter=",", skiprows=1, ndmin=2)
    return loading(path, peers)


@cases("load, empty row", SIZES[1:])
def load_with_an_empty_row(n, d):
    (path := FOLDER / "untidy.csv").write_text(
        polars_frame(draws(n, d)).write_csv() + "," * (d - 1) + "\n"
    )
    peers = {
        "Polars": lambda: with_polars(path, d)[:-1],
        "pandas": lambda: with_pandas(path)[:-1],
    }
    return loading(path, peers)


@cases("load, decimal commas", SIZES[1:3])
def load_from_a_german_spreadsheet(n, d):
    layout = {"separator": ";", "decimal_comma": True}
    path = FOLDER / "german.csv"
    polars_frame(draws(n, d)).write_csv(path, line_terminator="\r\n", **layout)
    peers = {
        "Polars": partial(with_polars, path, d, **layout),
        "pandas": partial(with_pandas, path, sep=";", decimal=","),
    }
    return loading(path, peers)


@cases("load, aligned text", SIZES[1:])
def load_aligned_text(n, d):
    np.savetxt(path := FOLDER / "aligned.txt", draws(n, d), "%25.17g")
    peers = {
        "pandas": partial(with_pandas, path, sep=r"\s+", header=None),
        "NumPy": partial(np.loadtxt, path),
    }
    return loading(path, peers)


@cases("load, CmdStan", [(1000, 10), (4000, 1001)])
def load_cmdstan(n, d):
    result_of(draws(n, d)).save(path := FOLDER / "chain.csv", "cmdstan")
    peers = {
        "Polars": lambda: pl.read_csv(
            path, comment_prefix="#", schema_overrides=[pl.Float64] * (d + 1)
        ).to_numpy()[:, 1:],
        "pandas": lambda: with_pandas(path, comment="#")[:, 1:],
    }
    return loading(path, peers)


def read_netcdf(path):
    import xarray

    with xarray.open_dataset(path, engine="h5netcdf", group="posterior") as posterior:
        return posterior["v"].values[0]


def read_archive(path):
    return dict(np.load(path))["points"]


READERS = {
    "npy": {"NumPy": np.load},
    "npz": {"NumPy": read_archive},
    "parquet": {
        "Arrow": lambda path: arrow_to_numpy(pyarrow.parquet.read_table(path)),
        "Polars": lambda path: pl.read_parquet(path).to_numpy(order="c"),
    },
    "nc": {"xarray": read_netcdf},
}


@cases("load", [(suffix, *size) for suffix in READERS for size in SIZES[1:]])
def load_binary(suffix, n, d):
    result_of(draws(n, d)).save(path := FOLDER / f"draws.{suffix}")
    return loading(path, {name: partial(read, path) for name, read in READERS[suffix].items()})


def as_dataset(values):
    import xarray

    n, d = values.shape
    coordinates = {"chain": [0], "draw": np.arange(n), "v_dim_0": np.arange(d)}
    return xarray.Dataset({"v": (list(coordinates), values[None])}, coordinates)


TEXT_WRITERS = {
    "Polars": lambda x, file: polars_frame(x).write_csv(file),
    "Arrow": lambda x, file: pyarrow.csv.write_csv(arrow_table(x), file),
}
WRITERS = {
    "csv": TEXT_WRITERS,
    "cmdstan": TEXT_WRITERS,
    "npy": {"NumPy": lambda x, file: np.save(file, x)},
    "result": {"NumPy": lambda x, file: np.savez(file, points=x, weights=x[:, 0].copy(), v=x)},
    "parquet": {
        "Polars": lambda x, file: polars_frame(x).write_parquet(file),
        "Arrow": lambda x, file: pyarrow.parquet.write_table(
            arrow_table(x), file, use_dictionary=False
        ),
    },
    "netcdf": {
        "xarray": lambda x, file: file.write(
            as_dataset(x).to_netcdf(engine="h5netcdf", group="posterior")
        )
    },
}


def flushed(write, values):
    with (FOLDER / "theirs").open("wb") as file:
        write(values, file)
        file.flush()
        os.fsync(file.fileno())


@cases("Result.save", [(format, *size) for format in WRITERS for size in SIZES[1:]])
def save(format, n, d):
    values = draws(n, d)
    peers = {name: partial(flushed, write, values) for name, write in WRITERS[format].items()}
    ours = partial(result_of(values).save, FOLDER / "ours", format)
    return Case(ours, peers, goal=1, takes_threads=False)


def numpy_summary(values, weights):
    """One sort of each column, with the columns shared among the cores."""
    n, d = values.shape

    def of_columns(columns):
        columns = columns.copy()
        mean = columns @ weights
        sd = np.sqrt((columns - mean[:, None]) ** 2 @ weights)
        if weights[0] == weights[1]:
            columns.sort()
            below, share = np.divmod(np.multiply(LEVELS, n) - 0.5, 1)
            below = below.astype(int)
            quantiles = (1 - share) * columns[:, below] + share * columns[:, below + 1]
        else:
            quantiles = [
                np.interp(LEVELS, weights[order].cumsum() - weights[order] / 2, column[order])
                for column, order in zip(columns, columns.argsort(), strict=True)
            ]
        return np.column_stack([mean, sd, quantiles])

    parts = np.array_split(values.T, min(d, CORES)) if values.size > 50_000 else [values.T]
    rows = np.vstack(list((POOL.map if len(parts) > 1 else map)(of_columns, parts)))
    labels = [f"v[{j}]" for j in range(d)]
    return pd.DataFrame(rows, labels, ["mean", "sd", *(f"{level:.0%}" for level in LEVELS)])


@cases("Result.summary", [(50, 2), (1024, 10), (1024, 5000), (10**6, 7), (30_001, 33, True)])
def summary(n, d, weighted=False):
    result = result_of(draws(n, d), weighted)
    peer = partial(numpy_summary, result.points, result.weights)
    return Case(result.summary, {"NumPy": peer}, agree=1e-9, takes_threads=False)


@cases("Result.to_arviz", [(50, 2), (1024, 5000), (10**6, 7)])
def to_arviz(n, d):
    import arviz

    values = draws(n, d)
    peers = {"ArviZ": lambda: arviz.from_dict({"v": values[None]})}
    return Case(result_of(values).to_arviz, peers, goal=1, takes_threads=False)
