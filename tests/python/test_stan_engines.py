"""Stan programs under stanli, the choice of an engine, and the two engines side by side."""

import pickle
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import radonflow as rf
from radonflow._models import cmdstan
from radonflow._models.stan_program import has_branching_recursion

MODELS = Path(__file__).with_name("stan")
RNG = np.random.default_rng(0)
RECURSION = """real z = 0;
    for (i in 1:500) { if (z > x) z = z / 2; else z = z + x; target += -z^2; }"""
slow = pytest.mark.slow


@pytest.fixture
def program(tmp_path):
    def write(model="x ~ normal(0, 1);", before="", after=""):
        path = tmp_path / "model.stan"
        path.write_text(f"{before} parameters {{ real x; }} model {{ {model} }} {after}")
        return path

    return write


@pytest.fixture
def no_cmdstan(monkeypatch, tmp_path):
    monkeypatch.setenv("CMDSTAN", str(tmp_path))


def varied(engine):
    return rf.from_stan(MODELS / "varied.stan", {"top": np.inf}, engine=engine, seed=123)


@pytest.fixture(scope="module", params=["stanli", pytest.param("cmdstan", marks=slow)])
def target(request):
    return varied(request.param)


def draws_at(target, points):
    with pytest.warns(UserWarning, match="Scale parameter"):
        return target.draws(points)


def test_a_program_runs_with_no_cmdstan(program, no_cmdstan, tmp_path):
    (tmp_path / "prior.stan").write_text("x ~ normal(centre, 2);")
    path = program("\n#include prior.stan\n", "data { real centre; }")
    target = rf.from_stan(path, {"centre": 5})
    path.unlink()
    assert target.engine == "stanli"
    assert pickle.loads(pickle.dumps(target))([3.0]) == (-0.5, 0.5)
    points = RNG.normal(size=20_000)
    np.testing.assert_equal(target(points), target(points, threads=1))


def test_the_constants_are_those_of_the_laws(target):
    points = RNG.normal(size=(5, target.dim)) / 2
    points[0, -2] = -1
    draws = draws_at(target, points)
    a, b, x = draws["a"], draws["b"], draws["x"]
    dropped = (
        2 * stats.norm(0, 0.3).logpdf(0)
        + np.log(362880 / (1 * 2 * 24))
        - np.log(2)
        + stats.norm(0, 3).logpdf(0)
        + stats.norm(0, 2).logpdf(0)
        - np.log(2 * 6)
    )
    found = target.native.log_density_with_constants(points) - target(points)[0]
    np.testing.assert_allclose(found, dropped, rtol=1e-12)
    assert np.isfinite([a, b]).all()  # though a generated quantity failed
    np.testing.assert_array_equal(np.isnan(draws["fragile"]), x[:, 0] < 0)


def test_rounded_draws_of_a_unit_vector_get_the_lengths_of_its_law(target):
    points = RNG.normal(size=(4000, target.dim))
    values = target.native.constrain(points).round(6)
    found, u = target.unconstrain(values), slice(4, 7)
    np.testing.assert_allclose(target.native.constrain(found), values, atol=1e-5)
    assert stats.kstest(np.linalg.norm(found[:, u], axis=1), stats.chi(3).cdf).pvalue > 0.001
    values[0, 2] += 0.01
    with pytest.raises(ValueError, match=r"draw 1: .*simplex"):
        target.unconstrain(values)


def test_a_solver_that_fails_rejects_the_point(target):
    points = np.zeros((400, target.dim))
    points[:, :2], points[:, 4] = RNG.uniform(-30, 30, (400, 2)), 1
    assert 0 < np.isinf(target(points)[0]).sum() < 400


@slow
def test_the_engines_agree():
    interpreted, compiled = varied("stanli"), varied("cmdstan")
    assert (interpreted.engine, compiled.engine) == ("stanli", "cmdstan")
    points = RNG.normal(size=(50, compiled.dim))
    for ours, theirs in zip(interpreted(points), compiled(points), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-10, atol=1e-12)
    ours, theirs = (draws_at(target, points) for target in (interpreted, compiled))
    assert list(ours) == list(theirs)
    for name in set(ours) - {"fragile"}:
        np.testing.assert_allclose(ours[name], theirs[name], rtol=1e-12)


def test_the_seed_gives_the_transformed_data_of_stans_own_sampler():
    import stanli

    own = stanli.Model(MODELS / "varied.stan", {"top": 9})
    point = np.ones((1, own.n_unconstrained))
    fit = own.sample(seed=123, chains=1, warmup=0, samples=1, refresh=0, inits=point[0])
    assert varied("stanli").draws(point)["copy"] == fit["copy"]


@pytest.mark.parametrize(
    ("parts", "engine"),
    [
        ({}, "stanli"),
        ({"model": "target += int_step(x);"}, "cmdstan"),
        ({"model": RECURSION}, "cmdstan"),
        ({"after": "generated quantities { complex z = x; }"}, "cmdstan"),
        ({"after": f"generated quantities {{ {RECURSION.replace('target', 'z')} }}"}, "stanli"),
    ],
)
def test_auto_chooses_from_the_program(program, monkeypatch, parts, engine):
    def translate(*_):
        raise LookupError("cmdstan")

    monkeypatch.setattr(cmdstan, "has_cmdstan", lambda: True)
    monkeypatch.setattr(cmdstan, "translate", translate)
    try:
        chosen = rf.from_stan(program(**parts)).engine
    except LookupError as error:
        chosen = str(error)
    assert chosen == engine


@pytest.mark.parametrize(
    ("functions", "model", "is_slow"),
    [
        ("", "real s = 2 * x; vector[9] z; for (i in 2:9) if (z[i - 1] > s) z[i] = 1;", True),
        (f"void walk_lp(real x) {{ {RECURSION} }}", "walk_lp(x);", True),
        (f"void walk_lp(real x) {{ {RECURSION} }}", "x ~ normal(0, 1);", False),
        ("", "real z = x; for (i in 1:9) { if (y[i] > 0) z += x; }", False),
        ("", "for (i in 1:9) { real gap = y[i] - x; if (gap > 0) target += -gap; }", False),
    ],
)
def test_which_loops_count_as_slow(functions, model, is_slow):
    text = f"""functions {{ {functions} }} data {{ vector[9] y; }}
        parameters {{ real<lower=0> other, x; }} model {{ {model} }}"""
    assert has_branching_recursion(text) == is_slow


def test_what_stanli_cannot_do_well_is_named_before_the_run(program, no_cmdstan):
    with pytest.raises(ValueError, match=r"(?s)int_step.*needs CmdStan"):
        rf.from_stan(program("target += int_step(x);"))
    with pytest.raises(ValueError, match="cannot run the model's generated quantities"):
        rf.from_stan(program(after="generated quantities { complex z = x; }"), engine="stanli")
    with pytest.warns(UserWarning, match="a loop branches on a parameter"):
        assert rf.from_stan(program(RECURSION)).engine == "stanli"
    with pytest.raises(ValueError, match=r"Semantic error in 'model\.stan', line 1"):
        rf.from_stan(program("x ~ unheard_of(1);"))
    with pytest.raises(ValueError, match="engine must be one of"):
        rf.from_stan(program(), engine="pystan")


def test_a_bad_index_is_a_fault_and_no_rejection(program):
    target = rf.from_stan(program("vector[2] v = [x, x]'; target += v[x > 0 ? 3 : 1];"))
    with pytest.raises(ValueError, match="index out of range"):
        target([1.0])


def test_bad_data_and_labels_are_named(program):
    path = program("y ~ normal(x, 1);", "data { vector<lower=0>[2] y; }")
    for data in (np.ma.masked_less([1.0, 2.0], 2), [1.0, np.ma.masked]):
        with pytest.raises(ValueError, match=r"data\['y'\] has masked"):
            rf.from_stan(path, {"y": data})
    with pytest.raises(ValueError, match="is -1"):
        rf.from_stan(path, {"y": [-1, 1]})
    with pytest.raises(ValueError, match="dims has 'z'"):
        rf.from_stan(path, {"y": [1, 1]}, dims={"z": ["row"]})
    with pytest.raises(ValueError, match="3 labels for row, but y has 2"):
        rf.from_stan(path, {"y": [1, 1]}, dims={"y": ["row"]}, coords={"row": list("abc")})


def test_the_command_writes_a_true_log_density(program, tmp_path):
    import pandas as pd

    for name, more in ((program(), ["--engine", "stanli"]), ("gaussian", ["--dim", "1"])):
        options = [*more, "-n", "64", "--format", "cmdstan", "-o", tmp_path / "a.csv"]
        subprocess.run([sys.executable, "-m", "radonflow", "sample", name, *options], check=True)
        frame = pd.read_csv(tmp_path / "a.csv", comment="#")
        assert np.ptp(frame["lp__"] + frame.iloc[:, -1] ** 2 / 2) < 1e-12


@slow
def test_make_local_is_applied(program, tmp_path, monkeypatch):
    """In a CmdStan of links to the real one's files."""
    real, folder = cmdstan.find_cmdstan(), tmp_path / "cmdstan"
    (folder / "make").mkdir(parents=True)
    for name in ("bin", "stan", "makefile"):
        (folder / name).symlink_to(real / name)
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/prior.stan").write_text("x ~ normal(0, 1);")
    own = "".join(file.read_text() for file in real.glob("make/local"))
    settings = f"STANCFLAGS += --include-paths={tmp_path}/parts\nLDLIBS += -lno_such_library\n"
    (folder / "make/local").write_text(f"{own}\n{settings}")
    monkeypatch.setenv("CMDSTAN", str(folder))
    monkeypatch.setenv("RADONFLOW_CACHE", str(tmp_path))
    shim = shutil.copytree(cmdstan.SHIM, tmp_path / "shim")
    for source in shim.glob("*.cpp"):
        source.write_text("")  # to save a minute
    monkeypatch.setattr(cmdstan, "SHIM", shim)
    with pytest.raises(RuntimeError, match="cannot find -lno_such_library"):
        rf.from_stan(program("\n#include prior.stan\n"), engine="cmdstan")


def test_print_keeps_out_of_standard_output(program, capfd):
    path = program('print("at ", x);', 'transformed data { print("first"); }')
    rf.from_stan(path, engine="stanli")([2.0])
    printed = capfd.readouterr()
    assert (printed.out, printed.err.split("\n")[-2]) == ("", "at 2")


def test_an_old_bridgestan_library_gets_a_tape_on_each_thread(tmp_path):
    """A stand-in for one from before 2.7, where only a gradient makes the thread's tape."""
    (source := tmp_path / "old.c").write_text("""
        static _Thread_local int has_tape;
        const int bs_minor_version = 6;
        void* bs_model_construct() { return &has_tape; }
        void* bs_rng_construct() { return &has_tape; }
        const char* bs_model_info() { return "STAN_THREADS=true"; }
        const char* bs_param_names() { return "x"; }
        int bs_param_unc_num() { return 1; }
        int bs_log_density_gradient() { has_tape = 1; return 0; }
        int bs_param_constrain() { return has_tape - 1; }
        void bs_param_unconstrain() {} void bs_rng_destruct() {}
        void bs_model_destruct() {} void bs_free_error_msg() {}""")
    subprocess.run(["cc", "-shared", "-fPIC", source, "-o", tmp_path / "old.so"], check=True)
    native = rf.from_stan(tmp_path / "old.so").native
    with ThreadPoolExecutor(1) as fresh:
        assert fresh.submit(native.generate, np.zeros((1000, 1)), 0).result()[1] == ""


def test_the_command_shows_the_evidence_with_stans_constants(program):
    path = program("x ~ normal(0, 3); 0 ~ normal(x, 4);")
    command = [sys.executable, "-m", "radonflow", "sample", path, "--evidence"]
    report = subprocess.run(command, capture_output=True, encoding="utf-8", check=True).stderr
    value = float(report.partition("Log evidence: ")[2].split()[0])
    assert value == pytest.approx(stats.norm(0, 5).logpdf(0), abs=0.02)
