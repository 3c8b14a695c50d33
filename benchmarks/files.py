"""Reading and writing tables beside pandas, NumPy and Arrow, and the commands' start-up."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

import radonflow as rf
from benchmarks.harness import best_seconds, duration, print_header, print_row


def seconds(work):
    return duration(best_seconds(work))


def with_arrow(path, **options):
    table = pyarrow.csv.read_csv(path, parse_options=pyarrow.csv.ParseOptions(**options))
    return np.column_stack([column.to_numpy() for column in table.columns])


def tables(folder, n, d):
    values = np.random.default_rng(0).normal(size=(n, d))
    frame = pd.DataFrame(values, columns=[f"v{j}" for j in range(d)])
    result = rf.Result(values, np.full(n, 1 / n), dict(frame))
    plain, spaced, untidy = (folder / name for name in ("a.csv", "a.txt", "untidy.csv"))
    size = f"{n:,} × {d:,}"
    print_row(
        f"write CSV, {size}",
        seconds(lambda: result.save(plain)),
        seconds(lambda: frame.to_csv(folder / "b.csv", index=False)),
        seconds(lambda: np.savetxt(folder / "b.csv", values, "%.17g", ",")),
        seconds(lambda: pyarrow.csv.write_csv(pa.table(frame), folder / "b.csv")),
    )
    print_row(
        f"read CSV, {size}",
        seconds(lambda: rf.load(plain)),
        seconds(lambda: pd.read_csv(plain).to_numpy()),
        seconds(lambda: np.loadtxt(plain, delimiter=",", skiprows=1)),
        seconds(lambda: with_arrow(plain)),
    )
    untidy.write_text(plain.read_text() + "," * (d - 1) + "\n")
    print_row(
        f"read CSV with a row of commas, {size}",
        seconds(lambda: rf.load(untidy)),
        seconds(lambda: pd.read_csv(untidy).dropna().to_numpy()),
        "",
        "",
    )
    np.savetxt(spaced, values, "%25.17g")
    print_row(
        f"read aligned text, {size}",
        seconds(lambda: rf.load(spaced)),
        seconds(lambda: pd.read_csv(spaced, sep=r"\s+", header=None).to_numpy()),
        seconds(lambda: np.loadtxt(spaced)),
        "",
    )


def commands(folder):
    np.savetxt(
        folder / "draws.csv", np.random.default_rng(0).normal(size=(100_000, 10)), delimiter=","
    )
    print_header("Process", "Time")
    for line in [
        "import numpy",
        "import radonflow",
        "radonflow --help",
        "radonflow sample banana -o points.csv",
        "radonflow thin draws.csv -n 256 -o few.csv",
        "radonflow quantize draws.csv -n 256 -o few.csv",
        "radonflow compare few.csv draws.csv",
    ]:
        command = [sys.executable, *(["-c", line] if "import" in line else ["-m", *line.split()])]
        time = best_seconds(
            lambda c=command: subprocess.run(c, cwd=folder, capture_output=True, check=True), 1
        )
        print_row(f"`{line}`", duration(time))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        print_header("Work", "radonflow", "pandas", "NumPy", "Arrow")
        for shape in [(1000, 10), (100_000, 10), (500, 2000)]:
            tables(Path(name), *shape)
        commands(Path(name))
