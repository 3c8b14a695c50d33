"""Checkpoints and results outlast the revision and the format that wrote them."""

from dataclasses import replace

import numpy as np
import pytest
from checkpoint_cases import BANANA, KEPT, PLAIN, assert_same, counted

import radonflow as rf
from radonflow._checkpoints import Checkpoint, Checkpoints, _described, _parsed, recorded
from radonflow._methods import METHODS

pytestmark = pytest.mark.filterwarnings("ignore::radonflow.ConvergenceWarning")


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


def test_a_result_of_version_2_opens_whole():
    """From `sample` of N((3, −1), I) with labels, the evidence and a trajectory."""
    fit = rf.load(KEPT / "result-2.npz")
    assert (fit.status, fit.method, fit.points.shape) == ("converged", "radon-sobolev", (32, 2))
    assert fit.history["n_gradients"][-1] == fit.n_gradients > 0
    assert fit.log_evidence.value == pytest.approx(np.log(2 * np.pi), abs=0.02)
    np.testing.assert_array_equal(fit.trajectory.points[-1], fit.points)
    summary = fit.summary()
    assert summary["mean"].to_dict() == pytest.approx({"x[Ayr]": 3, "x[Bath]": -1}, abs=0.1)
    assert summary["r_hat"].between(1, 1.05).all()
    assert fit.shared_error > 0
    assert fit.annotations.log_density.shape == (32,)


def test_a_thinned_table_of_version_2_opens_whole():
    few = rf.load(KEPT / "result-table-2.npz")
    rows = few.indices
    frame = few.to_frame()
    assert frame.index.tolist() == [f"run {k}" for k in rows]
    assert frame["load"].tolist() == (rows / 8).tolist()
    assert frame["town"].tolist() == [["Ayr", "Bath"][k % 2] for k in rows]
    assert (len(set(rows)), frame["town"].dtype) == (4, "category")
