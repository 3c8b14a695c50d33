from functools import partial

import numpy as np
import pytest
from scipy import stats

import radonflow as rf

NORMAL = rf.targets.gaussian([0, 0])
MMD = partial(rf.mmd, kernel=rf.GaussianKernel(1.0))


def test_the_slope_and_its_error_are_those_of_least_squares():
    found = rf.study(NORMAL.draw, NORMAL, MMD, (4, 9, 30, 100), repeats=2).optimised
    line = stats.linregress(np.log(found.sizes), np.log(found.errors.mean(axis=1)))
    assert (found.slope, found.intercept) == pytest.approx((line.slope, line.intercept))
    assert found.slope_error == pytest.approx(line.stderr)
    assert len(np.unique(found.errors)) == 8


def test_independent_draws_have_their_known_error():
    random = rf.study(NORMAL.draw, NORMAL, MMD, (4, 16, 64), repeats=400).random
    assert (random.errors**2).mean(axis=1) * random.sizes == pytest.approx(2 / 3, rel=0.1)


@pytest.mark.parametrize(
    ("method", "target"),
    [
        ("herding", NORMAL),
        ("energy", NORMAL.draw(1000)),
        ("auto", NORMAL),
        (rf.RadonWasserstein(), NORMAL),
    ],
)
def test_every_kind_of_method_beats_independent_draws(method, target):
    found = rf.study(method, target, MMD, (32, 64, 128))
    assert (found.optimised.errors.mean(axis=1) < found.random.errors.mean(axis=1) / 2).all()


def test_a_target_without_draws_has_no_random_curve():
    target = rf.Target(lambda x: (-(x**2).sum(1) / 2, -x), 2)
    assert rf.study(NORMAL.draw, target, rf.ksd, (4, 8, 16)).random is None


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"sizes": (4, 4, 8)}, ValueError, "at least 3 different"),
        ({"measure": lambda x, target: 0}, ValueError, "zero at n = 8"),
        ({"measure": lambda x, target: np.nan}, ValueError, "nan at n = 8"),
        ({"measure": lambda x, target: 1 / 0}, ZeroDivisionError, "division"),
        ({"measure": "mmd"}, TypeError, "measure must be a function"),
        ({"method": "best"}, ValueError, "method"),
    ],
)
def test_bad_input_is_named(change, error, message):
    with pytest.raises(error, match=message):
        rf.study(**{"method": NORMAL.draw, "target": NORMAL, "measure": MMD} | change)
