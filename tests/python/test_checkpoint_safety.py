"""Errors, damage, full disks and kills lose nothing."""

import os
import resource
import signal
import subprocess
import sys
import threading
import time

import numpy as np
import pytest
from checkpoint_cases import BANANA, KEPT, PLAIN, assert_same
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import radonflow as rf
from radonflow._checkpoints import Checkpoint

pytestmark = pytest.mark.filterwarnings("ignore::radonflow.ConvergenceWarning")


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
