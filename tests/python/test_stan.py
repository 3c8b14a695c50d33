"""Stan models, compiled by a real CmdStan."""

import os
import pickle
import shutil
import subprocess
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import radonflow as rf
from radonflow._inputs import as_table
from radonflow._models.cmdstan import find_cmdstan, translate

MODELS = Path(__file__).with_name("stan")
# From CmdStan 2.39 on rich.stan: 200 saved warm-up and 450 further iterations, thinned by 30.
CHAINS = [MODELS / "chain_1.csv", MODELS / "chain_2.csv"]
DATA = {"shape": 3, "fault": 0, "wall": np.inf}
CENTRES = [[11, 12, 13], [21, 22, 23]]
slow = pytest.mark.slow


def rich(**changes):
    return rf.from_stan(MODELS / "rich.stan", DATA | changes, engine="cmdstan")


@pytest.fixture(scope="module")
def fit():
    return rf.sample(rich())


@pytest.fixture
def bare_home(tmp_path, monkeypatch):
    monkeypatch.delenv("CMDSTAN", raising=False)
    monkeypatch.delenv("CONDA_PREFIX", raising=False)
    monkeypatch.setattr("sys.prefix", str(tmp_path))
    monkeypatch.setenv("HOME", str(tmp_path))
    return tmp_path


def test_chains_are_found_by_a_pattern():
    expected = rf.load(CHAINS).points
    np.testing.assert_array_equal(rf.load(str(MODELS / "chain_*.csv")).points, expected)
    np.testing.assert_array_equal(rf.load(MODELS.glob("chain_*.csv")).points, expected)
    with pytest.raises(FileNotFoundError, match=r"chains_\*"):
        rf.load(MODELS / "chains_*.csv")


def test_a_result_gives_a_frame_with_stans_labels():
    few = rf.thin(CHAINS, 5)
    frame = few.to_frame(["m[1,2]", "a"])
    assert list(frame.columns[:3]) == ["m[1,2]", "a[1,1]", "a[1,2]"]
    assert frame.index.tolist() == few.indices.tolist()
    np.testing.assert_array_equal(frame["m[1,2]"], rf.load(CHAINS).draws["m"][frame.index, 0, 1])
    weighted = replace(few, weights=np.arange(5) / 10)
    np.testing.assert_array_equal(weighted.to_frame()["weight__"], weighted.weights)
    assert "weight__" not in few.to_frame()


def test_mistakes_in_the_arguments_are_named(tmp_path):
    program, table = MODELS / "rich.stan", tmp_path / "visits.csv"
    table.write_text("shape,fault\n3,0\n")
    with pytest.raises(ValueError, match=r"visits\.csv is not a JSON object"):
        rf.from_stan(program, table)
    with pytest.raises(ValueError, match=r"data\['fault'\] holds text"):
        rf.from_stan(program, DATA | {"fault": pd.Series(["a", "b"], dtype="category")})
    with pytest.raises(ValueError, match="not the program's text"):
        rf.from_stan(program.read_text(), DATA)
    with pytest.raises(TypeError, match="from_stan"):
        rf.sample(str(program))


@slow
def test_whole_floats_serve_as_integers():
    x = np.zeros((1, rich().dim))
    assert rich(fault=np.float64(0))(x)[0] == rich()(x)[0]
    with pytest.raises(ValueError, match="non-int"):
        rich(fault=0.5)


def test_cmdstans_own_files():
    draws = rf.load(CHAINS).draws
    assert list(draws)[:5] == ["m", "a", "g", "p", "doubled"]
    np.testing.assert_array_equal(draws["a"].round(), [CENTRES] * 30)
    np.testing.assert_array_equal(draws["z.imag"], [[2, 4]] * 30)
    assert rf.load(MODELS / "advi.csv").columns()["m[1,1]"].tolist() == [10.93, 10.9578, 11.0651]


def test_where_cmdstan_is_looked_for(bare_home, monkeypatch):
    def install(folder):
        (bare_home / folder / "bin").mkdir(parents=True)
        (bare_home / folder / "bin/stanc").touch()
        return bare_home / folder

    with pytest.raises(FileNotFoundError, match="conda install -c conda-forge cmdstan"):
        rich()
    releases = [install(f".cmdstan/cmdstan-{v}") for v in ("2.9.0", "2.36.0-rc1", "2.36.0")]
    assert find_cmdstan() == releases[-1]
    monkeypatch.setenv("CONDA_PREFIX", str(bare_home / "env"))
    assert install("env/bin/cmdstan") == find_cmdstan()
    monkeypatch.setenv("CMDSTAN", str(releases[0]))
    assert find_cmdstan() == releases[0]
    monkeypatch.setenv("CMDSTAN", str(bare_home))
    with pytest.raises(FileNotFoundError, match="CMDSTAN is"):
        find_cmdstan()


@slow
def test_moments_include_the_jacobian(fit):
    assert fit.converged
    assert fit.draws["g"].mean() == pytest.approx(3, abs=0.06)
    assert fit.draws["g"].var() == pytest.approx(3, rel=0.1)
    np.testing.assert_allclose(fit.draws["p"].mean(0), [0.2, 0.3, 0.5], atol=0.01)
    np.testing.assert_array_equal(fit.draws["doubled"], 2 * fit.draws["g"])


@slow
@pytest.mark.parametrize("name", ["a.npz", "a.csv", "a.parquet", "a.nc", "cmdstan"])
def test_entry_1_2_is_12_in_every_output(fit, tmp_path, name):
    fit.save(tmp_path / name, "cmdstan" if name == "cmdstan" else None)
    for result in (fit, rf.load(tmp_path / name)):
        for variable in "ma":
            np.testing.assert_allclose(result.draws[variable].mean(0), CENTRES, atol=0.02)
            assert result.summary().loc[f"{variable}[1,2]", "mean"] == pytest.approx(12, abs=0.02)


@slow
def test_stans_own_tools_read_our_csv(fit, tmp_path):
    import cmdstanpy

    path = tmp_path / "posterior.csv"
    fit.save(path, "cmdstan")
    read = cmdstanpy.from_csv(str(path))
    np.testing.assert_array_equal(rf.thin(read, 8).points, rf.thin(path, 8).points)
    np.testing.assert_array_equal(read.stan_variable("m"), fit.draws["m"])
    assert read.stan_variable("z")[0].tolist() == [1 + 2j, 3 + 4j]

    # stansummary never returns from a file with complex values, whoever wrote it.
    replace(fit, draws={name: fit.draws[name] for name in "magp"}).save(path, "cmdstan")
    command = [find_cmdstan() / "bin/stansummary", path]
    summary = subprocess.check_output(command, text=True, timeout=60)
    assert [line.split()[1] for line in summary.splitlines() if line.startswith("a[1,2]")] == ["12"]


@slow
def test_generated_quantities_are_seeded_and_independent(fit):
    noise = fit.draws["noisy"] - fit.draws["g"]
    assert (len(set(noise)), noise.var()) == (1024, pytest.approx(1, abs=0.15))
    assert not np.any(rich().draws(fit.points, seed=1)["noisy"] == fit.draws["noisy"])
    np.testing.assert_array_equal(fit.draws["t:2"], fit.draws["p"][:, :2])


@slow
def test_same_bits_on_one_thread_and_in_other_processes():
    expected = rf.sample(rich(), 64).draws
    np.testing.assert_equal(rf.sample(rich(), 64, threads=1).draws, expected)
    with ProcessPoolExecutor(2) as pool:
        options = {"method": rf.RadonSobolev(step_size=0.001), "steps": 5}
        spread = rf.sample(rich(), 64, executor=pool, **options)
    np.testing.assert_equal(spread.draws, rf.sample(rich(), 64, **options).draws)


@slow
def test_a_rejection_is_zero_density():
    points = np.zeros((2, 15))
    points[1, 12] = 1
    assert (rich(wall=2)(points)[0] == -np.inf).tolist() == [False, True]
    with pytest.raises((ValueError, RuntimeError), match="g is past the wall"):
        rf.sample(rich(wall=0))


@slow
def test_errors_come_in_stans_words(tmp_path, fit):
    with pytest.raises(ValueError, match=r"shape is -1.*greater than or equal to 0"):
        rich(shape=-1)
    with pytest.raises(ValueError, match="variable name=shape"):
        rf.from_stan(MODELS / "rich.stan", engine="cmdstan")
    with pytest.raises(ValueError, match=r"index 4 out of range.*rich.stan', line 21"):
        rf.sample(rich(fault=1))
    with pytest.warns(UserWarning, match="index 4 out of range"):
        draws = rich(fault=2).draws(fit.points)
    assert np.isnan(draws["last"]).all()
    np.testing.assert_array_equal(draws["g"], fit.draws["g"])

    (tmp_path / "bad.stan").write_text("parameters { int count; }")
    with pytest.raises(ValueError, match=r"(?s)int count.*cannot be integers"):
        rf.from_stan(tmp_path / "bad.stan")
    (tmp_path / "data.json").write_text('{"shape": 3,')
    with pytest.raises(ValueError, match="JSON"):
        rf.from_stan(MODELS / "rich.stan", tmp_path / "data.json")


@slow
def test_rounded_draws_give_scores(fit, tmp_path):
    import pandas as pd

    frame = pd.DataFrame(fit.columns())
    frame[frame.columns[::-1]].to_csv(tmp_path / "draws.csv", float_format="%.6g")
    for source in (tmp_path / "draws.csv", fit.draws):
        np.testing.assert_allclose(
            rich().points_of(as_table("draws", source)), fit.points, atol=1e-4
        )
    with pytest.raises(ValueError, match="lack the target's 'g'"):
        rich().points_of(as_table("draws", frame.drop(columns="g")))


@slow
def test_an_edited_program_is_the_new_model(tmp_path):
    shutil.copytree(MODELS, tmp_path, dirs_exist_ok=True)
    program = tmp_path / "rich.stan"
    before = rf.from_stan(program, DATA)
    code = translate(program)
    helpers = tmp_path / "helpers.stanfunctions"
    helpers.write_text(helpers.read_text().replace("0.1", "0.2"))
    assert translate(program) != code

    shutil.copy(MODELS / "stiff.stan", program)
    x = np.linspace(-1, 3, 50)
    log_density, score = rf.from_stan(program, engine="cmdstan")(x)
    np.testing.assert_allclose([log_density, -score[:, 0]], [np.exp(-x)] * 2, rtol=1e-6)
    assert pickle.loads(pickle.dumps(before)).dim == 15


@slow
def test_a_built_library_loads_with_no_cmdstan(tmp_path, monkeypatch):
    from radonflow._models.cmdstan import build_library

    library = build_library(translate(MODELS / "rich.stan"))
    monkeypatch.setenv("CMDSTAN", os.devnull)
    assert rf.from_stan(library, DATA).dim == 15
    (tmp_path / "other.so").write_text("not a library")
    with pytest.raises(ValueError, match="cannot load"):
        rf.from_stan(tmp_path / "other.so")
