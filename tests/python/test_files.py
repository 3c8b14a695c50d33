"""Results and tables: what is written reads back, and other libraries' objects go straight in."""

import bz2
import gzip
import os
import stat
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import radonflow as rf
from radonflow._files.storage import replacing
from radonflow._inputs import as_table
from radonflow._table import match_columns

RNG = np.random.default_rng(0)
DRAWS = {"mu": RNG.normal(size=6), "m": RNG.normal(size=(6, 2, 3))}
slow = pytest.mark.slow


def result_of(draws, weights=None, **fields):
    n = len(next(iter(draws.values())))
    return rf.Result(
        np.zeros((n, 1)), np.full(n, 1 / n) if weights is None else weights, draws, **fields
    )


@pytest.mark.parametrize("first_index", [0, 1])
@pytest.mark.parametrize(
    "name", ["a.npz", "a", "a.csv", "a.tsv", "a.txt", "a.parquet", pytest.param("a.nc", marks=slow)]
)
def test_arrays_and_labels_survive(tmp_path, name, first_index):
    fit = result_of(DRAWS, first_index=first_index)
    fit.save(tmp_path / name)
    loaded = rf.load(tmp_path / name)
    np.testing.assert_equal(loaded.draws, DRAWS)
    assert list(loaded.columns()) == list(fit.columns())
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_cmdstan_layout_is_one_based_with_the_first_index_fastest(tmp_path):
    result_of(DRAWS).save(tmp_path / "a.csv", format="cmdstan")
    frame = pd.read_csv(tmp_path / "a.csv", comment="#")
    assert list(frame.columns[6:10]) == ["energy__", "mu", "m.1.1", "m.2.1"]
    np.testing.assert_allclose(frame["m.1.2"], DRAWS["m"][:, 0, 1])
    np.testing.assert_equal(rf.load(tmp_path / "a.csv").draws, DRAWS)


NAMES = st.text("abμ =+-@'\",;#01.[]\t", min_size=1, max_size=6).filter(lambda s: s == s.strip())


@given(st.data(), st.lists(NAMES, min_size=1, max_size=4, unique=True), st.integers(1, 5))
@settings(
    max_examples=150, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
def test_readers_return_what_writers_wrote(tmp_path, data, names, n):
    names = [f"{name}'" if name == "#" else name for name in names]  # "#" heads an index
    values = data.draw(arrays(np.float64, (n, len(names)), elements=st.floats()))
    path = tmp_path / data.draw(st.sampled_from(["a.csv", "a.tsv", "a.txt", "a.parquet", "a.npy"]))
    result_of(dict(zip(names, values.T, strict=True))).save(path)
    table = as_table("file", path, finite=False)
    np.testing.assert_array_equal(table.values, values)
    assert table.names == (None if path.suffix == ".npy" else tuple(names))


def test_numbers_are_written_with_the_fewest_digits(tmp_path):
    result_of({"a": np.array([0.1, 1e5, -1e-7, 1e300, -np.nan, -np.inf])}).save(tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_text() == "a\n0.1\n100000\n-1e-7\n1e+300\nnan\n-inf\n"


def test_a_large_table_reads_back(tmp_path):
    values = RNG.normal(size=(5003, 17)) * 10.0 ** RNG.integers(-300, 300, size=17)
    result_of({"v": values}).save(tmp_path / "a.csv")
    np.testing.assert_array_equal(rf.load(tmp_path / "a.csv").draws["v"], values)


def test_parquet_from_pandas_gives_what_the_frame_gives(tmp_path):
    numbered = pd.DataFrame(DRAWS["m"][:, 0])
    for frame in [numbered, numbered.set_axis([*"abc"], axis=1).set_index("a").assign(k=1)]:
        frame.to_parquet(tmp_path / "a.parquet")
        found, expected = as_table("file", tmp_path / "a.parquet"), as_table("frame", frame)
        assert (found.names, found.values.tolist()) == (expected.names, frame.values.tolist())


@pytest.mark.parametrize("n", [1, 2, 7, 1001])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_a_summary_follows_its_formulas(n, is_weighted):
    values = np.column_stack([RNG.standard_cauchy(n), RNG.integers(3, size=n), np.ones(n)])
    weights = RNG.random(n) * (np.arange(n) % 3 != 1) if is_weighted else np.ones(n)
    weights /= weights.sum()
    for row, column in zip(
        result_of({"v": values}, weights).summary().values, values.T, strict=True
    ):
        order = [i for i in np.argsort(column, kind="stable") if weights[i] > 0]
        middles = np.cumsum(weights[order]) - weights[order] / 2
        quantiles = np.interp([0.05, 0.25, 0.5, 0.75, 0.95], middles, column[order])
        sd = np.sqrt(weights @ (column - weights @ column) ** 2)
        np.testing.assert_allclose(row[:7], [weights @ column, sd, *quantiles], 1e-9, 1e-12)


def test_a_summary_of_values_that_are_not_finite():
    values = np.column_stack([np.arange(99.0)] * 2)
    values[-1] = np.inf, np.nan
    summary = result_of({"v": values}).summary()
    assert summary.loc["v[0]", ["mean", "50%"]].tolist() == [np.inf, 49]
    assert summary.loc["v[1]"].isna().all()


def test_a_name_is_never_a_spreadsheet_formula(tmp_path):
    result_of({"=1+1": np.ones(1), "b": np.ones(1)}).save(tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_text().startswith('"\'=1+1","b"')
    assert list(rf.load(tmp_path / "a.csv").draws) == ["=1+1", "b"]


def test_unequal_weights_are_kept_or_refused(tmp_path):
    weights = np.arange(6) / 15
    fit = result_of(DRAWS, weights)
    for name in ["a.csv", "a.parquet", "a.npz"]:
        fit.save(tmp_path / name)
        np.testing.assert_allclose(rf.load(tmp_path / name).weights, weights, rtol=1e-15)
    for format in ["npy", "netcdf", "cmdstan"]:
        with pytest.raises(ValueError, match="cannot hold unequal weights"):
            fit.save(tmp_path / "b", format)


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("old")
    path.chmod(0o600)
    with pytest.raises(ValueError, match="cannot hold the name"):
        result_of({"a,b": np.ones(1)}).save(path, "cmdstan")
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])
    result_of(DRAWS).save(path)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_links_and_pipes_are_not_replaced(tmp_path):
    (tmp_path / "link.csv").symlink_to(tmp_path / "real.csv")
    result_of(DRAWS).save(tmp_path / "link.csv")
    assert (tmp_path / "link.csv").is_symlink()
    os.mkfifo(tmp_path / "pipe")
    with replacing(tmp_path / "pipe") as path:
        assert path.is_fifo()


@pytest.mark.parametrize("name", ["a.npz", "a.npy", "a.parquet", pytest.param("a.nc", marks=slow)])
def test_a_file_cut_short_is_refused(tmp_path, name):
    path = tmp_path / name
    result_of(DRAWS).save(path)
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(ValueError, match=name):
        rf.load(path)


def test_objects_go_straight_in(tmp_path):
    fit = result_of(DRAWS)
    frame = pd.DataFrame(fit.columns())
    np.savez(tmp_path / "arrays.npz", **DRAWS)
    for source in [fit, DRAWS, frame, pa.table(frame), tmp_path / "arrays.npz"]:
        table = as_table("draws", source)
        np.testing.assert_equal(table.draws(table.values), DRAWS)
        assert as_table("draws", source, ["m[1,2]", "mu"]).names == ("m[1,2]", "mu")


def test_a_frame_keeps_its_names_and_order():
    frame = pd.DataFrame({"x.2": [1, 2], "y": [True, False], "x.1": pd.array([3, 4], "Int64")})
    table = as_table("draws", frame)
    assert list(table.draws(table.values)) == ["x.2", "y", "x.1"]
    assert table.values.tolist() == [[1, 1, 3], [2, 0, 4]]


def test_a_frames_first_column_is_an_index_only_by_its_name():
    for name, kept in [("count", ("count", "y")), ("Unnamed: 0", ("y",))]:
        assert as_table("draws", pd.DataFrame({name: range(20), "y": 0.5})).names == kept


@pytest.mark.parametrize("cell", ["cat", None, np.nan, pd.NA])
def test_a_frames_bad_cell_is_named(cell):
    with pytest.raises(ValueError, match=r"draws has .* in row 1 .* column 'b'"):
        as_table("draws", pd.DataFrame({"a": [1.5, 2], "b": [1, cell]}))


def matched(x, y):
    tables = match_columns(as_table("x", x), as_table("y", y))
    return [table.values[0].tolist() for table in tables]


def test_columns_are_matched_by_name():
    from_stan = pd.DataFrame({"b.2": [2.0], "b.1": [1.0], "a": [0.0]})
    assert matched(from_stan, {"a": [0], "b": [[1, 2]]}) == [[2, 1, 0]] * 2
    assert matched(from_stan, [[5, 6, 7]]) == [[2, 1, 0], [5, 6, 7]]
    with pytest.warns(rf.InputWarning, match=r"only y has 'b\[0\]'"):
        assert matched(pd.DataFrame({"b[1]": [2.0]}), {"b": [[1, 2]]}) == [[2], [2]]
    with pytest.raises(ValueError, match="only x has 'a', and only y has 'c'"):
        matched(from_stan, {"c": [0], "b": [[1, 2]]})
    with pytest.raises(ValueError, match="x has 2 columns, but y has 3"):
        matched([[1, 2]], [[1, 2, 3]])


@slow
def test_arviz_both_ways(tmp_path):
    import arviz

    fit = result_of(DRAWS, first_index=1)
    fit.save(tmp_path / "a.nc")
    for data in [fit.to_arviz(), arviz.from_netcdf(tmp_path / "a.nc")]:
        entry = data.posterior["m"].sel(m_dim_0=1, m_dim_1=2)
        np.testing.assert_array_equal(entry, DRAWS["m"][None, :, 0, 1])
        assert "m[1, 2]" in arviz.summary(data, kind="stats").index
        assert as_table("draws", data).names == tuple(fit.columns())

    chains = {"m": DRAWS["m"].reshape(2, 3, 2, 3)}
    is_old = arviz.__version__.startswith("0.")
    data = arviz.from_dict(posterior=chains) if is_old else arviz.from_dict({"posterior": chains})
    data.to_netcdf(tmp_path / "b.nc")
    np.testing.assert_array_equal(rf.load(tmp_path / "b.nc").draws["m"], DRAWS["m"])


@pytest.mark.parametrize(
    ("name", "unpack"), [("a.csv.gz", gzip.decompress), ("a.tsv.bz2", bz2.decompress)]
)
def test_packed_text_is_what_its_name_says(tmp_path, name, unpack):
    path = tmp_path / name
    for each in (path, path.with_suffix("")):
        result_of(DRAWS).save(each)
    assert unpack(path.read_bytes()) == path.with_suffix("").read_bytes()
    np.testing.assert_equal(rf.load(path).draws, DRAWS)


@pytest.mark.parametrize("name", ["a.xlsx", "a.json", "a.npy.gz"])
def test_another_formats_suffix_is_refused(tmp_path, name):
    with pytest.raises(ValueError, match=f"cannot write {name}"):
        result_of(DRAWS).save(tmp_path / name)
    result_of(DRAWS).save(tmp_path / name, "result")
    np.testing.assert_equal(rf.load(tmp_path / name).draws, DRAWS)


def test_chosen_entries_keep_their_labels(tmp_path):
    fit, columns = result_of(DRAWS), ["m[0,0]", "mu"]
    fit.save(tmp_path / "a.csv", "cmdstan")
    assert list(rf.load(tmp_path / "a.csv", columns="m[1,1]").draws) == ["m.1.1"]
    assert list(rf.thin(fit, 2, columns=columns).draws) == columns
    assert list(rf.thin(fit, 2, columns="m").draws) == ["m"]
    assert fit.summary(columns).equals(fit.summary().loc[columns])


def test_the_evidence_is_saved(tmp_path):
    result_of(DRAWS, log_evidence=rf.Estimate(-1.5, 0.25)).save(tmp_path / "a.npz")
    assert rf.load(tmp_path / "a.npz").log_evidence.standard_error == 0.25


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
@pytest.mark.parametrize("format", ["csv", "parquet", "npy", "result"])
def test_a_failed_write_names_its_file(format):
    with pytest.raises(OSError, match="/dev/full"):
        result_of(DRAWS).save("/dev/full", format)


@slow
@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on address space")
def test_a_file_that_unpacks_past_the_memory_limit_is_named(tmp_path):
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"1,2\n" * 2**24) * 64)
    line = f"ulimit -v 2500000; {sys.executable} -m radonflow thin a.csv.gz -n 4"
    run = subprocess.run(line, shell=True, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 2
    assert "a.csv.gz" in run.stderr and "too large for the memory" in run.stderr


@slow
def test_netcdf_gives_back_the_stated_errors_while_they_hold(tmp_path):
    import xarray as xr

    fit = rf.sample(rf.targets.banana(2), 64)
    fit.save(path := tmp_path / "a.nc")
    assert fit.summary().notna().all(axis=None)
    pd.testing.assert_frame_equal(rf.load(path).summary(), fit.summary())
    pd.testing.assert_frame_equal(rf.load(path, columns="x[1]").summary(), fit.summary("x[1]"))
    assert rf.load([path, path]).summary()["mcse_mean"].isna().all()

    tree = xr.load_datatree(path, engine="h5netcdf")
    tree["posterior"] = tree["posterior"].isel(draw=slice(32))
    tree.to_netcdf(tmp_path / "half.nc", engine="h5netcdf")
    assert rf.load(tmp_path / "half.nc").summary()["mcse_mean"].isna().all()
