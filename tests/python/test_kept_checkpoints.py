"""Every solver goes on from a checkpoint that an earlier release wrote.

The checkpoints in kept/ are never rewritten. Run this file as a script to write those of RUNS that
today's format version lacks, and to record the fields of a solver's new revision.
"""

import json
import re
import warnings
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import pytest

import radonflow as rf
from radonflow._checkpoints import FORMAT_VERSION, Checkpoint

KEPT = Path(__file__).with_name("kept")
BANANA = rf.targets.banana(2)
FIELDS = KEPT / "solver-fields.json"
GAUSSIAN = rf.targets.gaussian([0, 0])
MODES = rf.targets.gaussian_mixture([[-4, 0], [4, 0]], 1.0)
# A checkpoint holds a digest of its input, so these must have the same bits everywhere.
DRAWS = (np.arange(400.0)[:, None] * [[37, 59, 83, 23]] % [101, 103, 107, 109]).reshape(400, 2, 2)
DRAWS = (DRAWS.sum(axis=2) - 104) / 43


def flow(method):
    return partial(rf.sample, GAUSSIAN, method=method, init=DRAWS[:32], steps=12)


# Name: the run, what its points stand for, and the step at which a new file stops.
RUNS = {
    "sample-whitening": (partial(rf.sample, BANANA, 128), BANANA, None),
    "sample-scouting": (partial(rf.sample, MODES, 128), MODES, 40),
    "sample-pooling": (partial(rf.sample, GAUSSIAN, 128), GAUSSIAN, None),
    "sample-flowing": (partial(rf.sample, GAUSSIAN, 128), GAUSSIAN, None),
    "sample-radon-wasserstein": (flow("radon-wasserstein"), GAUSSIAN, 5),
    "sample-svgd": (flow("svgd"), GAUSSIAN, 5),
    "sample-birth-death": (flow(rf.BirthDeath(step_size=0.1)), GAUSSIAN, 5),
    "thin-auto": (partial(rf.thin, DRAWS, 12), DRAWS, 1),
    "thin-herding": (partial(rf.thin, DRAWS, 12, "herding"), DRAWS, 5),
    "thin-stein": (partial(rf.thin, DRAWS, 12, "stein", scores=GAUSSIAN), DRAWS, 5),
    "quantize-target": (partial(rf.quantize, rf.Target(GAUSSIAN, 2), 12), GAUSSIAN, 5),
    **{
        f"quantize-{method}": (partial(rf.quantize, DRAWS, 12, method), DRAWS, 5)
        for method in ("auto", "mmd", "energy", "mmd-flow", "sliced-wasserstein", "herding")
    },
    **{
        f"quantize-{method}": (partial(rf.quantize, GAUSSIAN, 12, method), GAUSSIAN, 5)
        for method in ("ksd", "stein-points")
    },
}


def text_of(snapshot, name):
    return bytes(snapshot[name].astype(np.uint8).ravel()).decode()


@pytest.mark.parametrize(
    "path", [path for name in RUNS for path in KEPT.glob(f"{name}-?.npz")], ids=lambda p: p.stem
)
@pytest.mark.filterwarnings("ignore::radonflow.ConvergenceWarning")
def test_a_kept_checkpoint_resumes_and_ends_as_well_as_a_fresh_run(path):
    run, law, _ = RUNS[path.stem[:-2]]
    saved, steps = Checkpoint.read(path), []
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        resumed = run(resume=path, callback=lambda run: steps.append(run.steps))
    has_warned = any("another version" in str(warning.message) for warning in caught)
    assert has_warned == ("another version" in resumed.message)
    assert has_warned or saved.version > 1
    assert steps[0] == saved.state.steps + 1
    assert resumed.n_gradients >= saved.state.n_gradients
    fresh = run()
    assert resumed.status == fresh.status
    assert resumed.points.shape == fresh.points.shape
    reference = law.draw(4000) if law is BANANA else law
    error = rf.energy_distance(resumed, reference)
    rivals = chain([fresh], (run(seed=seed) for seed in range(1, 6)))  # seeds differ as much
    assert any(error < 1.5 * rf.energy_distance(rival, reference) for rival in rivals)


def test_every_run_has_a_checkpoint_of_version_1():
    assert [name for name in RUNS if not (KEPT / f"{name}-1.npz").exists()] == []


def fields_by_revision():
    """The names of all the disposable fields that appear at any step, with 0 for a list's index."""
    found = {}

    def note(run):
        snapshot = run._native.snapshot()
        names = {re.sub(r"/\d+", "/0", name) for name in snapshot if name.startswith("solver/")}
        found.setdefault(text_of(snapshot, "revision"), set()).update(names)

    unfixed = partial(rf.sample, GAUSSIAN, 4, method=rf.SVGD(step_size=0.5))
    rough = rf.Target(lambda x: (3 * np.cos(40 * x) - x * x).sum(axis=1), 4, gradient=False)
    unscored = partial(rf.sample, rough, 16, init=[0.0] * 4, batch=256, max_gradients=60_000)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", rf.ConvergenceWarning)
        for run in [unfixed, unscored, *(run for run, _, _ in RUNS.values())]:
            run(callback=note)
    return {revision: sorted(names) for revision, names in sorted(found.items())}


def test_a_solvers_fields_change_only_with_its_revision():
    """If this fails, raise the number in the solver's `revision`, and run this file as a script."""
    assert fields_by_revision() == json.loads(FIELDS.read_text())


if __name__ == "__main__":
    for name, (run, _, stop) in RUNS.items():
        if stop and not (path := KEPT / f"{name}-{FORMAT_VERSION}.npz").exists():
            result = run(checkpoint=path, callback=lambda run, stop=stop: run.steps < stop)
            assert result.status == "interrupted"
    known = json.loads(FIELDS.read_text())
    fields = {revision: known.get(revision, new) for revision, new in fields_by_revision().items()}
    FIELDS.write_text(json.dumps(fields, indent=1) + "\n")
