"""A resumed run ends with the bits of one left alone."""

import numpy as np
import pytest
from checkpoint_cases import BANANA, PLAIN, assert_same, counted

import radonflow as rf
from radonflow._methods import METHODS
from radonflow.cli.compress import QUANTIZE_METHODS, THIN_METHODS

pytestmark = pytest.mark.filterwarnings("ignore::radonflow.ConvergenceWarning")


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
