"""Every solver goes on from a checkpoint that an earlier release wrote.

The files in kept/ are never rewritten. To add one, add its run to RUNS and run this file as a
script, which writes only those that are missing.
"""

from functools import partial
from pathlib import Path

import numpy as np
import pytest

import radonflow as rf
from radonflow._checkpoints import Checkpoint

KEPT = Path(__file__).with_name("kept")
BANANA = rf.targets.banana(2)
GAUSSIAN = rf.targets.gaussian([0, 0])
MODES = rf.targets.gaussian_mixture([[-4, 0], [4, 0]], 1.0)
# A checkpoint holds a digest of its input, so these must have the same bits everywhere.
DRAWS = (np.arange(400.0)[:, None] * [[37, 59, 83, 23]] % [101, 103, 107, 109]).reshape(400, 2, 2)
DRAWS = (DRAWS.sum(axis=2) - 104) / 43


def flow(method):
    return partial(rf.sample, GAUSSIAN, method=method, init=DRAWS[:32], steps=12)


# Name: the run, what its points stand for, and the step or the stage at which it was stopped.
RUNS = {
    "sample-whitening": (partial(rf.sample, BANANA, 128), BANANA, "whitening"),
    "sample-scouting": (partial(rf.sample, MODES, 128), MODES, "looking for other modes"),
    "sample-pooling": (partial(rf.sample, GAUSSIAN, 128), GAUSSIAN, "pooling draws"),
    "sample-flowing": (partial(rf.sample, GAUSSIAN, 128), GAUSSIAN, "flowing"),
    "sample-radon-wasserstein": (flow("radon-wasserstein"), GAUSSIAN, 5),
    "sample-svgd": (flow("svgd"), GAUSSIAN, 5),
    "sample-birth-death": (flow(rf.BirthDeath(step_size=0.1)), GAUSSIAN, 5),
    "thin-auto": (partial(rf.thin, DRAWS, 12), DRAWS, 1),
    "thin-herding": (partial(rf.thin, DRAWS, 12, "herding"), DRAWS, 5),
    "thin-stein": (partial(rf.thin, DRAWS, 12, "stein", scores=GAUSSIAN), DRAWS, 5),
    "quantize-target": (partial(rf.quantize, rf.Target(GAUSSIAN, 2), 12), GAUSSIAN, "whitening"),
    **{
        f"quantize-{method}": (partial(rf.quantize, DRAWS, 12, method), DRAWS, 5)
        for method in ("auto", "mmd", "energy", "mmd-flow", "sliced-wasserstein", "herding")
    },
    **{
        f"quantize-{method}": (partial(rf.quantize, GAUSSIAN, 12, method), GAUSSIAN, 5)
        for method in ("ksd", "stein-points")
    },
}


@pytest.mark.parametrize("name", RUNS)
@pytest.mark.filterwarnings("ignore::radonflow.ConvergenceWarning")
def test_a_kept_checkpoint_resumes_and_ends_as_well_as_a_fresh_run(name):
    run, law, _ = RUNS[name]
    path, steps = KEPT / f"{name}-1.npz", []
    resumed = run(resume=path, callback=lambda run: steps.append(run.steps))
    fresh = run()
    assert steps[0] == Checkpoint.read(path).number("steps") + 1
    assert resumed.status == fresh.status
    assert resumed.points.shape == fresh.points.shape
    reference = law.draw(4000) if law is BANANA else law
    assert rf.energy_distance(resumed, reference) < 1.5 * rf.energy_distance(fresh, reference)


def write(path, run, stop):
    seen = []

    def goes_on(run):
        seen.append(run.result().message)
        return run.steps < stop if isinstance(stop, int) else seen.count(stop) < 3

    assert run(checkpoint=path, callback=goes_on).status == "interrupted"


if __name__ == "__main__":
    for name, (run, _, stop) in RUNS.items():
        if not (path := KEPT / f"{name}-1.npz").exists():
            write(path, run, stop)
