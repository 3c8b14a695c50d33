"""The command line, mostly in this process, since a new one takes a third of a second."""

import json
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import radonflow as rf
from radonflow._methods import METHODS
from radonflow.cli import main

slow = pytest.mark.slow
COMMAND = [sys.executable, "-m", "radonflow"]
SCRIPT = """
import numpy as np
import radonflow as rf

def density(x):
    return (2 * np.log(x) - x).sum(1), 2 / x - 1

def normal(x):
    return -0.5 * (x * x).sum(1), -x

def build(dim):
    return rf.Target(normal, dim)

def broken(x):
    raise KeyError("my own")

target = rf.Target(density, 2, bounds=(0, None), names=["a", "b"])
"""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("model.py").write_text(SCRIPT)


def run(line, code=0):
    result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


@pytest.mark.parametrize("name", ["a.csv", "a.npy", "a.npz", "a.parquet"])
def test_sample_writes_what_python_gives(name):
    result = run(f"sample banana --dim 3 -n 64 --seed 5 -o {name}")
    assert (result.stdout, "Converged" in result.stderr) == ("", True)
    np.testing.assert_array_equal(
        rf.load(name).points, rf.sample(rf.targets.banana(3), 64, seed=5).points
    )


def test_standard_output_holds_only_the_table():
    result = run("sample model.py:target -n 64 --summary")
    lines = result.stdout.splitlines()
    assert (lines[0], len(lines), "mean" in result.stderr) == ("a,b", 65, True)
    assert np.loadtxt(lines[1:], delimiter=",").mean() == pytest.approx(3, abs=0.2)
    assert run("sample banana -n 64 -q").stderr == ""


@pytest.mark.parametrize(
    ("target", "data", "dim"),
    [
        ("gaussian --dim 3", None, 3),
        ("gaussian --data d.json", {"mean": [1], "cov": 2}, 1),
        ("gaussian_mixture --data d.json", {"means": [[0, 0], [1, 1]], "covs": 1}, 2),
        ("student-t --df 9", None, 2),
        ("funnel", None, 10),
        ("uniform-cube --dim 1", None, 1),
        ("logistic-regression --data d.csv", None, 2),
        ("model.py", None, 2),
        ("model.py:normal --dim 4", None, 4),
        ("model.py:build --data d.json", {"dim": 5}, 5),
    ],
)
def test_each_kind_of_target(target, data, dim):
    Path("d.json").write_text(json.dumps(data))
    Path("d.csv").write_text("x,y\n0.5,1\n-1.5,0\n")
    run(f"sample {target} -n 8 --method radon-sobolev --step-size 0.1 --steps 0 -o a.npy")
    assert np.load("a.npy").shape == (8, dim)


@pytest.mark.parametrize("name", METHODS)
def test_each_method(name):
    run(f"sample banana -n 16 --method {name} --step-size 0.01 --steps 3 -o a.csv")
    expected = rf.sample(rf.targets.banana(), 16, method=METHODS[name](step_size=0.01), steps=3)
    np.testing.assert_array_equal(rf.load("a.csv").points, expected.points)


def test_a_trajectory_is_kept():
    run("sample banana -n 16 --method svgd --step-size 0.1 --steps 4 --trajectory 2 -o a.npz")
    assert rf.load("a.npz").trajectory.points.shape == (3, 16, 2)


def test_method_options_and_starting_points():
    Path("start.csv").write_text("b,a\n1,2\n3,4\n2,7\n")
    options = "--kernel laplace --bandwidth 2 --step-size 0.1 --set directions=frame --steps 2"
    run(f"sample model.py --init start.csv --method radon-stein {options} -o a.npz")
    method = rf.RadonStein(kernel=rf.LaplaceKernel(2), step_size=0.1, directions="frame")
    target = rf.Target(lambda x: ((2 * np.log(x) - x).sum(1), 2 / x - 1), 2, bounds=(0, None))
    expected = rf.sample(target, method=method, init=np.log([[2, 1], [4, 3], [7, 2]]), steps=2)
    np.testing.assert_allclose(rf.load("a.npz").points, expected.points, rtol=1e-12)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("sample bananas", "one of banana"),
        ("sample none.stan", "none.stan: No such file"),
        ("sample none.py:target", "none.py: No such file"),
        ("sample model.py:nothing", "does not define 'nothing'"),
        ("sample model.py:normal", "--dim if it is a log density"),
        ("sample model.py:np", "must give a Target"),
        ("sample model.py --dim 3", "has 2 dimensions"),
        ("sample model.py:broken --dim 1", "in broken\n    raise KeyError"),
        ("sample student-t", "needs --df"),
        ("sample gaussian-mixture", "gives means and covs"),
        ("sample gaussian --data model.py", "model.py is not JSON"),
        ("sample banana -n 0", "n_particles must be at least 1"),
        ("sample banana --step-size 0.1", "Name a method"),
        ("sample banana --method radon-sobolev --bandwidth 1", "takes no kernel"),
        ("sample banana --resume", "needs a checkpoint"),
        ("sample banana --checkpoint old.csv", "both an output and"),
    ],
)
def test_bad_input_exits_with_2_and_leaves_the_output(line, message):
    Path("old.csv").write_text("old")
    assert message in run(f"{line} -o old.csv", 2).stderr
    assert Path("old.csv").read_text() == "old"
    assert {path.name for path in Path().iterdir()} == {"model.py", "old.csv"}


@pytest.mark.parametrize(
    "output",
    [
        "-o none/a.csv",
        "-o a.xlsx",
        "--plot a.txt",
        "--plot none/a.png",
        "--method birth-death -o a.npy",
        "--trajectory 2",
    ],
)
def test_outputs_are_checked_before_the_work(output):
    assert "KeyError" not in run(f"sample model.py:broken --dim 1 {output}", 2).stderr


def test_a_result_that_the_format_refuses_is_kept():
    Path("comma.py").write_text(SCRIPT.replace('"b"]', '"b,c"]'))
    assert "is kept in" in run("sample comma.py -n 32 -o a.csv --format cmdstan", 2).stderr
    assert list(rf.load(next(Path().glob("radonflow-*.npz"))).draws) == ["a", "b,c"]


def test_not_converged_exits_with_3_and_writes():
    Path("d.json").write_text('{"mean": [50, 50]}')
    result = run(
        "sample gaussian --data d.json -n 16 --method radon-sobolev --step-size 1e-9 -o a.csv", 3
    )
    assert "Not converged" in result.stderr
    assert rf.load("a.csv").points.shape == (16, 2)


BANANA = rf.targets.banana(2)
DRAWS = BANANA.draw(400)


def save_draws(name, rows=slice(None), **extra):
    pd.DataFrame({"b.2": DRAWS[:, 0], "a": DRAWS[:, 1], **extra})[rows].to_csv(name, index=False)


def test_thin_writes_the_chosen_rows_with_their_names():
    save_draws("1.csv", slice(100), lp__=0)
    save_draws("2.csv", slice(100, None))
    run("thin 1.csv 2.csv -n 16 -o few.csv --row-numbers")
    rows = rf.thin(DRAWS, 16).indices
    assert Path("few.csv").read_text().startswith("row__,b.2,a\n")
    np.testing.assert_array_equal(
        np.loadtxt("few.csv", delimiter=",", skiprows=1), np.c_[rows + 1, DRAWS[rows]]
    )
    assert run("thin 1.csv -n 3 --columns a").stdout.startswith("a\n")


@pytest.mark.parametrize(
    ("line", "call"),
    [
        (
            "thin d.csv --method herding --kernel matern --nu 1.5",
            lambda: rf.thin(DRAWS, 8, "herding", kernel=rf.MaternKernel(None, 1.5)),
        ),
        (
            "thin d.csv --method stein --model banana",
            lambda: rf.thin(DRAWS, 8, "stein", scores=BANANA),
        ),
        (
            "thin d.csv --method stein --scores s.npy",
            lambda: rf.thin(DRAWS, 8, "stein", scores=BANANA),
        ),
        ("thin w.csv --weights w", lambda: rf.thin(DRAWS, 8, weights=np.linspace(1, 2, 400))),
        ("quantize d.csv --seed 3", lambda: rf.quantize(DRAWS, 8, seed=3)),
        (
            "quantize d.csv --method ksd --model banana",
            lambda: rf.quantize(DRAWS, 8, "ksd", scores=BANANA),
        ),
        (
            "quantize banana --method energy --steps 5",
            lambda: rf.quantize(BANANA, 8, "energy", steps=5),
        ),
        (
            "quantize d.csv --init i.csv --method energy --steps 2",
            lambda: rf.quantize(DRAWS, 8, "energy", init=DRAWS[:8], steps=2),
        ),
    ],
)
def test_thin_and_quantize_give_what_python_gives(line, call):
    save_draws("d.csv")
    save_draws("w.csv", w=np.linspace(1, 2, 400))
    pd.DataFrame({"a": DRAWS[:8, 1], "b.2": DRAWS[:8, 0]}).to_csv("i.csv")
    np.save("s.npy", BANANA(DRAWS)[1])
    run(f"{line} -n 8 -o few.npy")
    np.testing.assert_array_equal(np.load("few.npy"), call().points)


def test_thin_refuses_what_it_cannot_do():
    save_draws("d.csv")
    before = Path("d.csv").read_text()
    assert "400" in run("thin d.csv -n 401", 2).stderr
    assert "both an output and" in run("thin d.csv -n 4 -o d.csv", 2).stderr
    assert "none.csv: No such file" in run("thin none.csv -n 4", 2).stderr
    assert Path("d.csv").read_text() == before
    Path("bad.csv").write_text(before + "1,oops\n")
    assert "bad.csv, row 402, column 2 ('a')" in run("thin d.csv bad.csv -n 4", 2).stderr


def test_compare_matches_columns_by_name():
    save_draws("d.csv")
    pd.DataFrame({"a": DRAWS[:20, 1], "b[2]": DRAWS[:20, 0]}).to_parquet("few.parquet")
    found = json.loads(run("compare few.parquet d.csv --json").stdout)
    assert found["energy_distance"]["value"] == pytest.approx(rf.energy_distance(DRAWS[:20], DRAWS))
    assert (
        run("compare d.csv gaussian").stdout
        == f"{rf.compare('d.csv', rf.targets.gaussian([0, 0]))}\n"
    )
    Path("other.csv").write_text("a,c\n0.5,2\n")
    assert "only other.csv has 'c'" in run("compare other.csv d.csv", 2).stderr


def test_compare_takes_several_files_on_each_side():
    for number, part in enumerate(np.array_split(DRAWS, 4)):
        np.save(f"{number}.npy", part)
    halves = rf.energy_distance(*np.array_split(DRAWS, 2))
    both = run("compare 0.npy 1.npy vs 2.npy 3.npy --json")
    assert json.loads(both.stdout)["energy_distance"]["value"] == pytest.approx(halves)
    assert both.stderr == ""
    assert "0.npy alone" in run("compare 0.npy 1.npy 2.npy 3.npy").stderr


def test_help_loads_no_heavy_library():
    code = "import sys, radonflow.cli; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {
        "pandas",
        "pyarrow",
        "matplotlib",
        "scipy",
        "tqdm",
        "cloudpickle",
        "charset_normalizer",
    }


@slow
def test_plot():
    run("sample banana -n 64 -o a.csv --plot a.png")
    run("compare a.csv banana --plot b.png")
    assert {Path(name).read_bytes()[:4] for name in ("a.png", "b.png")} == {b"\x89PNG"}


@slow
@pytest.mark.parametrize(("stop", "extra"), [(signal.SIGINT, ""), (signal.SIGTERM, "--workers 2")])
def test_an_interrupted_run_writes_and_resumes(stop, extra):
    Path("a.csv").write_text("old")
    line = "sample model.py -n 50 --method radon-sobolev --step-size 0.1"
    process = subprocess.Popen(
        [*COMMAND, *f"{line} {extra} --steps 99999999 --checkpoint c -o a.csv".split()]
    )
    try:
        while not Path("c").exists() and process.poll() is None:
            time.sleep(0.01)
        process.send_signal(stop)
        assert process.wait(30) == 130
    finally:
        process.kill()
    assert (Path("a.csv").read_text(), rf.load("a.interrupted.csv").points.shape) == (
        "old",
        (50, 2),
    )
    line += f" --steps {rf._checkpoints.Checkpoint.read('c').number('steps') + 5}"
    assert run(f"{line} --checkpoint c --resume").stdout == run(line).stdout


@slow
def test_a_dask_scheduler():
    from test_executors import local_cluster

    line = "sample model.py -n 16 --method radon-sobolev --step-size 0.1 --steps 3"
    with local_cluster(1) as cluster:
        assert run(f"{line} --scheduler {cluster.scheduler_address}").stdout == run(line).stdout


@slow
def test_a_stan_model():
    from test_stan import DATA, MODELS

    Path("data.json").write_text(json.dumps(DATA))
    run(f"sample {MODELS}/rich.stan --data data.json -o a.nc")
    assert rf.load("a.nc").columns()["m[1,2]"].mean() == pytest.approx(12, abs=0.02)
    assert "shape" in run(f"sample {MODELS}/rich.stan", 2).stderr


@slow
def test_cmdstans_own_draws_with_their_model():
    from test_stan import CHAINS, DATA, MODELS, rich

    Path("data.json").write_text(json.dumps(DATA))
    files, model = " ".join(map(str, CHAINS)), f"--model {MODELS}/rich.stan --data data.json"
    run(f"thin {files} {model} --method stein -n 8 -o few.csv")
    assert list(pd.read_csv("few.csv").columns[:2]) == ["m.1.1", "m.2.1"]
    few = rf.thin(CHAINS, 8, "stein", scores=rich())
    np.testing.assert_array_equal(rf.load("few.csv").columns()["g"], few.draws["g"])
    np.testing.assert_array_equal(few.draws["m"][:, 0, 1].round(), 12)

    found = json.loads(run(f"compare few.csv {files} {model} --json").stdout)
    assert found["ksd"]["value"] == pytest.approx(rf.ksd(few.points, rich()))
    assert found["mmd"]["value"] == pytest.approx(rf.compare(few, CHAINS)["mmd"].value)
