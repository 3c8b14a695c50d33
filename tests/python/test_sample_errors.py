"""What users are told when their target is at fault."""

import numpy as np
import pytest

import radonflow as rf


def normal(x):
    return -(x**2).sum(1) / 2, -x


@pytest.mark.parametrize(("dim", "wrong"), [(1, 0), (5, 3), (700, 412)])
@pytest.mark.parametrize("factor", [-1, 0, 0.9, 2])
def test_a_wrong_score_is_caught_before_sampling(dim, wrong, factor):
    evaluated = []

    def faulty(x):
        evaluated.append(len(x))
        return normal(x)[0], -x * np.where(np.arange(dim) == wrong, factor, 1)

    with pytest.raises(ValueError, match=f"not the gradient.* coordinate {wrong},"):
        rf.sample(rf.Target(faulty, dim))
    assert sum(evaluated) < 500


@pytest.mark.parametrize(
    "fn",
    [
        lambda x: normal(x.astype(np.float32)),
        lambda x: (normal(x)[0] + 1e9, -x),
        lambda x: (-abs(x).sum(1), -np.sign(x)),
        lambda x: (normal(x * 1e5)[0], -1e10 * x),
    ],
)
def test_right_scores_pass_despite_rounding_and_kinks(fn):
    assert rf.sample(rf.Target(fn, 3), 64).converged


def test_an_automatic_score_is_checked_only_on_request():
    target = rf.Target(lambda x: (normal(x)[0], -0.95 * x), 2)
    target.has_automatic_score = True
    assert rf.sample(target, 64).converged
    with pytest.raises(ValueError, match="not the gradient"):
        rf.sample(target, 64, check_gradient=True)


def test_a_wrong_score_that_is_let_through_does_not_bias_the_answer():
    fit = rf.sample(rf.Target(lambda x: (normal(x)[0], -0.7 * x), 2), check_gradient=False)
    np.testing.assert_allclose(fit.points.var(0), 1, atol=0.08)


@pytest.mark.parametrize("method", ["auto", rf.RadonStein(step_size=0.1)])
@pytest.mark.parametrize(
    "fn", [lambda x: (normal(x)[0], x * np.nan), lambda x: (x[:, 0] * np.nan, -x)]
)
def test_nan_everywhere_names_the_step_and_the_particle(fn, method):
    with pytest.raises(ValueError, match=r"NaN .* step 0 for particle 0"):
        rf.sample(rf.Target(fn, 2), method=method)


def test_nan_in_the_bulk_is_an_error():
    with pytest.raises(ValueError, match="NaN next to the bulk"):
        rf.sample(rf.Target(lambda x: (np.where(x[:, 0] < 1, normal(x)[0], np.nan), -x), 2))


def test_nan_far_from_the_bulk_is_harmless():
    fit = rf.sample(rf.Target(lambda x: (np.where(x[:, 0] < 8, normal(x)[0], np.nan), -x), 2))
    assert fit.converged


def test_the_users_exception_arrives_unchanged():
    error = KeyError("mine")
    calls = iter(range(40))

    def failing(x):
        if next(calls, None) is None:
            raise error
        return normal(x)

    with pytest.raises(KeyError) as caught:
        rf.sample(rf.Target(failing, 2))
    assert caught.value is error


@pytest.mark.parametrize(
    ("arguments", "kind", "message"),
    [
        ({"n_particles": 0}, ValueError, "n_particles must be at least 1"),
        ({"n_particles": 2.5}, TypeError, "n_particles must be an integer"),
        ({"n_particles": 10**13}, ValueError, "n_particles"),
        ({"method": "nuts"}, ValueError, "method must be auto, "),
        ({"init": np.zeros((4, 3))}, ValueError, r"init must have shape \(n, 2\)"),
        ({"init": [[0, np.nan]]}, ValueError, "init has NaN in row 0, column 1"),
        ({"steps": -1}, ValueError, "steps"),
        ({"threads": 0}, ValueError, "threads"),
    ],
)
def test_bad_arguments_are_named(arguments, kind, message):
    with pytest.raises(kind, match=message):
        rf.sample(rf.targets.banana(2), **arguments)
