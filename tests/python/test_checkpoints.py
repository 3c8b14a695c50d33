"""Long runs lose nothing."""

import os
import resource
import signal
import subprocess
import sys
import threading
import time
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import radonflow as rf
from radonflow._checkpoints import Checkpoint, Checkpoints, _described, _parsed, recorded
from radonflow._methods import METHODS
from radonflow.cli.compress import QUANTIZE_METHODS, THIN_METHODS

pytestmark = pytest.mark.filterwarnings("ignore::radonflow.ConvergenceWarning")

KEPT = Path(__file__).with_name("kept")
BANANA = rf.targets.banana(2)
PLAIN = {"n_particles": 8, "method": rf.RadonSobolev(step_size=0.1)}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.npz"


def assert_same(result, expected):
    np.testing.assert_equal(asdict(result), asdict(expected))


def in_stages(start, path, every):
    """Runs to the end, starting afresh from the checkpoint after each few steps."""
    while True:
        result = start(checkpoint=path, resume=True, callback=lambda run: run.steps % every != 0)
        if result.status != "interrupted":
            return result


@pytest.mark.parametrize("target", [BANANA, rf.targets.gaussian_mixture([[-9, 0], [9, 0]], 1.0)])
def test_the_default_sampler_resumes_at_any_stage(path, target):
    steps = sum(1 for _ in rf.start_sampling(target, 64))
    resumed = in_stages(lambda **options: rf.sample(target, 64, **options), path, steps // 25 + 1)
    assert_same(resumed, rf.sample(target, 64))


@pytest.mark.parametrize("step_size", [None, 0.01])
@pytest.mark.parametrize("name", METHODS)
def test_every_method_resumes(path, name, step_size):
    def start(**options):
        method = METHODS[name](step_size=step_size)
        return rf.sample(BANANA, method=method, init=BANANA.draw(32), steps=7, **options)

    assert_same(in_stages(start, path, 3), start())


@pytest.mark.parametrize(
    ("function", "method"),
    [(rf.thin, name) for name in THIN_METHODS] + [(rf.quantize, name) for name in QUANTIZE_METHODS],
)
def test_thin_and_quantize_resume(path, function, method):
    draws = BANANA.draw(300)
    scores = BANANA if method in ("stein", "ksd", "stein-points") else None
    steps = []

    def start(**options):
        return function(draws, 12, method, scores=scores, **options)

    expected = start(callback=steps.append)
    assert_same(in_stages(start, path, len(steps) // 6 + 1), expected)
    if scores:
        with pytest.raises(ValueError, match="another target"):
            function(draws, 12, method, scores=rf.targets.funnel(2), resume=path)
    draws[-1] += 1
    with pytest.raises(ValueError, match="whose draws was"):
        start(resume=path)


def counted(target, counts):
    return rf.Target(lambda x: counts.append(len(x)) or target(x), target.dim)


@pytest.mark.parametrize("method", ["auto", "ksd", "stein-points"])
def test_quantizing_a_target_resumes_and_redoes_no_gradient(path, method):
    counts, steps = [], []

    def start(**options):
        return rf.quantize(counted(BANANA, counts), 12, method, **options)

    expected = start(callback=steps.append)
    alone, every = sum(counts), len(steps) // 20 + 1
    counts.clear()
    assert_same(in_stages(start, path, every), expected)
    assert sum(counts) <= alone + 2 * (len(steps) // every + 1)  # two points tell targets apart


def test_another_target_is_refused_while_quantize_samples(path):
    rf.quantize(rf.Target(BANANA, 2), 12, checkpoint=path, callback=lambda run: run.steps < 3)
    with pytest.raises(ValueError, match="another target"):
        rf.quantize(rf.Target(rf.targets.funnel(2), 2), 12, resume=path)


def age(path):
    """Makes it a checkpoint of another revision, whose fields mean nothing today."""
    saved = Checkpoint.read(path)
    lasting = {name: x for name, x in saved.snapshot.items() if not name.startswith("solver/")}
    replace(saved, snapshot=lasting | {"revision": np.array([[63.0]])}).write(path)
    return saved.state


def test_another_revision_goes_on_from_every_region_found(path):
    far = [[-40.0, 0], [40, 0]]
    target, calls = rf.targets.gaussian_mixture(far, 1.0), []
    watched = rf.Target(lambda x: calls.append(x.copy()) or target(x), 2)
    steps = sum(1 for _ in rf.start_sampling(watched, 256))
    rf.sample(watched, 256, checkpoint=path, callback=lambda run: run.steps < steps - 2)
    before = age(path)
    with pytest.warns(UserWarning, match="another version"):
        run = rf.start_sampling(watched, 256, checkpoint=path, resume=True)
    np.testing.assert_equal(run.result().history, before.history)
    calls.clear()
    run.step()
    nearest = np.abs(calls[0][:, None] - far).max(axis=2).min(axis=0)
    assert nearest.max() < 5
    assert (run.steps, run.n_gradients > before.n_gradients) == (before.steps + 1, True)

    run.finish(callback=lambda run: False)
    result = rf.sample(watched, 256, resume=path)
    assert result.status == "converged"
    assert "another version" in result.message
    assert np.mean(result.points[:, 0] > 0) == pytest.approx(0.5, abs=0.05)


@pytest.mark.parametrize("method", ["mmd", "herding"])
def test_another_revision_of_quantize_goes_on_from_its_points(path, method):
    draws = rf.targets.gaussian([0, 0])
    rf.quantize(draws, 12, method, checkpoint=path, callback=lambda run: run.steps < 6)
    saved = Checkpoint.read(path)
    saved.snapshot["points"][0] = [50, 50]
    saved.write(path)
    age(path)
    with pytest.warns(UserWarning, match="another version"):
        result = rf.quantize(draws, 12, method, resume=path)
    assert result.points.shape == (12, 2)
    assert result.points[0].min() > 40  # too far for the kernel to pull it back


@pytest.mark.filterwarnings("error")
def test_a_finished_run_of_another_revision_gives_its_result(path):
    counts = []
    expected = rf.sample(counted(BANANA, counts), 32, checkpoint=path)
    age(path)
    counts.clear()
    assert_same(rf.sample(counted(BANANA, counts), 32, resume=path), expected)
    assert counts == [2]


def test_arguments_are_stored_as_json_without_their_defaults(path):
    method = rf.BirthDeath(step_size=0.5, kernel=rf.IMQKernel(beta=0.25), transport=rf.Langevin())
    rf.sample(BANANA, 8, method=method, steps=1, checkpoint=path)
    assert Checkpoint.read(path).arguments == {
        "function": "sample",
        "target": "2-dimensional",
        "n_particles": 8,
        "steps": "fixed",
        "method": {
            "name": "birth-death",
            "step_size": 0.5,
            "kernel": {"name": "IMQKernel", "beta": 0.25},
            "transport": {"name": "langevin"},
        },
    }


@pytest.mark.parametrize(
    "value",
    [
        *(method() for method in METHODS.values()),
        rf.BirthDeath(step_size=np.float64(0.1), transport=rf.SVGD(kernel=rf.MaternKernel(2, 2.5))),
        rf.RadonWasserstein(kernel=rf.LaplaceKernel(1e-3), directions="frame"),
        *(rf.IMQKernel(), "mmd-flow", "auto", "energy", 3, 0.0, 1e-7, False, None),
    ],
    ids=str,
)
def test_an_argument_of_version_1_is_recognised(value):
    assert _described({"method": _parsed(str(value))}) == _described({"method": value})


def test_batch_and_engine_are_recorded_and_version_1_takes_any(path):
    def start(checkpoint, resume, **more):
        arguments = Checkpoint.read(KEPT / "checkpoint-1.npz").arguments | more
        Checkpoints(checkpoint, resume, arguments | {"target": BANANA.native}).start(native)

    native = rf.start_sampling(BANANA, steps=3, **PLAIN)._native
    start(None, KEPT / "checkpoint-1.npz", batch=64, engine="stanli")
    assert recorded("batch", 7, None, KEPT / "checkpoint-1.npz") == 7
    assert recorded("batch", 7, path, True) == 7
    saved = Checkpoint.read(KEPT / "checkpoint-1.npz")
    replace(saved, arguments=saved.arguments | {"batch": 64, "engine": "cmdstan"}).write(path)
    assert recorded("batch", 7, path, True) == 64
    with pytest.raises(ValueError, match="engine was cmdstan, not stanli"):
        start(None, path, batch=64, engine="stanli")


@pytest.mark.parametrize("answer", [0, 0.0, None, "", [], np.zeros(3), np.array([False])], ids=repr)
def test_only_false_stops_a_run(answer):
    assert rf.sample(BANANA, steps=3, callback=lambda run: answer, **PLAIN).status == "completed"
    stopped = rf.sample(BANANA, steps=3, callback=lambda run: np.int64(run.steps) < 2, **PLAIN)
    assert stopped.status == "interrupted"


def test_a_plain_run_can_be_made_longer(path):
    rf.sample(BANANA, steps=5, checkpoint=path, **PLAIN)
    assert_same(
        rf.sample(BANANA, steps=9, resume=path, **PLAIN), rf.sample(BANANA, steps=9, **PLAIN)
    )
    with pytest.raises(ValueError, match="at step 5, beyond steps=3"):
        rf.sample(BANANA, steps=3, resume=path, **PLAIN)


def test_an_exception_comes_after_the_checkpoint(path):
    failure, calls = KeyError("mine"), []

    def fragile(x):
        calls.append(time.sleep(0.01))
        if len(calls) == 12:
            raise failure
        return BANANA(x)

    options = {"steps": 14, "check_gradient": False, **PLAIN}
    with pytest.raises(KeyError) as caught:
        rf.sample(rf.Target(fragile, 2), checkpoint=path, **options)
    assert caught.value is failure
    assert Checkpoint.read(path).number("steps") > 1
    assert_same(rf.sample(BANANA, resume=path, **options), rf.sample(BANANA, **options))


def test_a_run_does_not_go_on_from_half_a_step():
    run = rf.start_sampling(rf.Target(lambda x: 1 / 0, 1))
    with pytest.raises(ZeroDivisionError):
        run.step()
    with pytest.raises(RuntimeError, match="cut short"):
        run.step()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"target": rf.targets.banana(3)}, "target was 2-dimensional, not 3-dimensional"),
        ({"target": rf.targets.funnel(2)}, "another target"),
        ({"seed": 1}, "seed was 0, not 1"),
        ({"n_particles": 9}, "n_particles was 8, not 9"),
        ({"method": "auto"}, r"method was RadonSobolev\(step_size=0.1\), not auto"),
        ({"init": np.eye(8, 2)}, "init was None"),
    ],
)
def test_another_runs_checkpoint_is_refused_and_left(path, changes, message):
    arguments = {"target": BANANA, "steps": 3, "checkpoint": path, **PLAIN}
    rf.sample(**arguments)
    before = path.read_bytes()
    with pytest.raises(ValueError, match=message):
        rf.sample(**arguments | changes, resume=path)
    assert path.read_bytes() == before


def test_nothing_of_value_is_overwritten(path):
    rf.sample(BANANA, checkpoint=path, callback=lambda run: False)
    with pytest.raises(FileExistsError, match="unfinished run"):
        rf.sample(BANANA, checkpoint=path)
    rf.sample(BANANA, steps=1, **PLAIN).save(path)
    with pytest.raises(ValueError, match="is a radonflow result, not a radonflow checkpoint"):
        rf.sample(BANANA, checkpoint=path)
    with pytest.raises(FileNotFoundError):
        rf.sample(BANANA, resume=path.with_name("none"))
    with pytest.raises(FileNotFoundError, match="nowhere"):
        rf.sample(rf.Target(lambda x: 1 / 0, 1), checkpoint=path.parent / "nowhere/run")


@given(st.data())
@settings(
    max_examples=200, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)
def test_a_damaged_checkpoint_is_refused_or_harmless(path, data):
    whole = (KEPT / "checkpoint-1.npz").read_bytes()
    first = data.draw(
        st.integers(0, len(whole) - 1) | st.integers(len(whole) - 250, len(whole) - 1)
    )
    last = data.draw(st.sampled_from([first, first + 1, first + 4, len(whole)]))
    damaged = whole[:first] + data.draw(st.binary(max_size=4)) + whole[last:]
    path.write_bytes(damaged)
    try:
        resumed = rf.sample(BANANA, steps=3, resume=path, **PLAIN)
    except ValueError as error:
        assert path.name in str(error)
    else:
        assert_same(resumed, rf.sample(BANANA, steps=3, resume=KEPT / "checkpoint-1.npz", **PLAIN))
    assert path.read_bytes() == damaged


def test_an_edited_checkpoint_is_refused(path):
    arrays = dict(np.load(KEPT / "checkpoint-1.npz"))
    np.savez(path, **arrays | {"header": str(arrays["header"]).replace("[8, 2]", "[2, 8]")})
    with pytest.raises(ValueError, match="has been changed"):
        rf.sample(BANANA, steps=3, resume=path, **PLAIN)
    np.savez(
        path, **arrays | {"header": str(arrays["header"]).replace('"version": 1', '"version": 99')}
    )
    with pytest.raises(ValueError, match="needs a newer radonflow"):
        rf.sample(BANANA, steps=3, resume=path, **PLAIN)


def test_files_of_each_format_version_still_open():
    """These files are never rewritten. A new format version adds new ones."""
    result = rf.load(KEPT / "result-1.npz")
    assert (result.status, result.n_gradients, result.indices.tolist()) == ("converged", 7, [5, 2])
    assert result.columns()["m[1,2]"].tolist() == [1, 7]
    assert result.weights.tolist() == [0.25, 0.75]

    stored = rf.load(KEPT / "checkpoint-1.npz").points
    assert stored.shape == (8, 2)
    np.testing.assert_array_equal(
        rf.sample(BANANA, steps=3, resume=KEPT / "checkpoint-1.npz", **PLAIN).points, stored
    )
    with pytest.warns(UserWarning, match="another version"):
        longer = rf.sample(BANANA, steps=5, resume=KEPT / "checkpoint-1.npz", **PLAIN)
    assert longer.history["step"].tolist() == [0, 1, 2, 3, 4, 5]


def test_a_full_disk_leaves_the_last_good_checkpoint(path):
    rf.sample(BANANA, steps=3, checkpoint=path, **PLAIN)
    before, limits = path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, limits[1]))  # writes now fail part of the way
    try:
        with pytest.warns(UserWarning, match="was not updated"):
            result = rf.sample(BANANA, steps=9, checkpoint=path, resume=True, **PLAIN)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert result.status == "completed"
    assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])


def test_ctrl_c_gives_the_particles_and_keeps_the_state(path):
    threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
    options = {"n_particles": 2000, "method": PLAIN["method"]}
    result = rf.sample(BANANA, steps=10**9, checkpoint=path, **options)
    assert (result.status, result.draws["x"].shape) == ("interrupted", (2000, 2))
    steps = Checkpoint.read(path).number("steps") + 3
    assert_same(
        rf.sample(BANANA, steps=steps, resume=path, **options),
        rf.sample(BANANA, steps=steps, **options),
    )


KILLED_RUN = """
import os, signal, sys, time
import numpy as np
import radonflow as rf

banana, path = rf.targets.banana(3), sys.argv[1]
calls = []
whole = rf.sample(rf.Target(lambda x: calls.append(1) or banana(x), 3), 256)
slow = rf.Target(lambda x: time.sleep(1.5 / len(calls)) or banana(x), 3)
random, kills = np.random.default_rng(0), 0
while True:
    if (child := os.fork()) == 0:
        rf.sample(slow, 256, checkpoint=path, resume=True).save(path + ".result")
        os._exit(0)
    if kills < 50:
        time.sleep(random.uniform(0, 0.3))
        os.kill(child, signal.SIGKILL)
    if os.waitpid(child, 0)[1] != signal.SIGKILL:
        assert np.array_equal(rf.load(path + ".result").points, whole.points)
        if kills == 50:
            break
        os.remove(path)  # it ended too soon, so another run takes the other kills
        continue
    kills += 1
    steps = rf._checkpoints.Checkpoint.read(path).number("steps") if os.path.exists(path) else 0
    print(steps, flush=True)
"""


@pytest.mark.slow
def test_fifty_kills_change_no_bit(path):
    steps = subprocess.check_output([sys.executable, "-c", KILLED_RUN, path], timeout=300).split()
    assert len(steps) == 50
    assert len(set(steps)) > 10
    assert_same(rf.load(f"{path}.result"), rf.sample(rf.targets.banana(3), 256))
    assert len(list(path.parent.iterdir())) == 2


@pytest.mark.slow
def test_memory_stays_flat(path):
    import psutil

    resident = {}

    def watch(run):
        if run.steps in (10_000, 100_000):
            resident[run.steps] = psutil.Process().memory_info().rss

    target = rf.Target(lambda x: (-0.5 * (x * x).sum(1), -x), 2)
    rf.sample(target, steps=100_000, checkpoint=path, callback=watch, **PLAIN)
    assert resident[100_000] - resident[10_000] < 1e6
