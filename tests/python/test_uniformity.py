import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.stats import qmc

import radonflow as rf


def by_every_corner(x, weights):
    corners = np.array(list(itertools.product(*(np.unique(np.r_[side, 1]) for side in x.T))))
    volumes, weights = corners.prod(1), weights / weights.sum()
    too_much = (x <= corners[:, None]).all(2) @ weights - volumes
    too_little = volumes - (x < corners[:, None]).all(2) @ weights
    return max(too_much.max(), too_little.max())


@pytest.mark.parametrize(("n", "d"), [(1, 1), (200, 1), (1, 5), (90, 2), (30, 3), (6, 5)])
@pytest.mark.parametrize("weighted", [False, True])
def test_the_star_discrepancy_is_the_worst_corner(n, d, weighted):
    rng = np.random.default_rng(n)
    weights = rng.random(n) if weighted else np.ones(n)
    for x in (rng.random((n, d)), qmc.Halton(d, scramble=False).random(n)):
        expected = by_every_corner(x, weights)
        assert rf.star_discrepancy(x, x_weights=weights) == pytest.approx(expected, abs=1e-13)
        for effort in (1e-7, 1e-4, 1e-3):
            lower, upper = rf.star_discrepancy_bounds(x, x_weights=weights, effort=effort)
            assert lower - 1e-13 <= expected <= upper + 1e-13


@settings(derandomize=True, deadline=None, max_examples=150)
@given(
    arrays(np.int64, st.tuples(st.integers(1, 9), st.integers(1, 4)), elements=st.integers(0, 4))
)
def test_ties_and_faces(quarters):
    x = quarters / 4
    assert rf.star_discrepancy(x) == pytest.approx(by_every_corner(x, np.ones(len(x))))


@pytest.mark.parametrize("steps", [16, 2**40])
def test_many_points_in_the_plane_agree_with_a_table_of_counts(steps):
    rng = np.random.default_rng(2)
    for x in (
        rng.random((1024, 2)),
        rng.random((700, 2)) ** 0.9,
        qmc.Sobol(2, seed=0).random(1024),
    ):
        x, weights = np.round(x * steps) / steps, 1 + rng.random(len(x)) * (len(x) < 1000)
        sides = [np.unique(np.r_[side, 1]) for side in x.T]
        table = np.zeros([len(side) + 1 for side in sides])
        np.add.at(table, tuple(map(np.searchsorted, sides, x.T, ["right"] * 2)), weights)
        table, areas = table.cumsum(0).cumsum(1) / weights.sum(), np.outer(*sides)
        expected = max((table[1:, 1:] - areas).max(), (areas - table[:-1, :-1]).max())
        assert rf.star_discrepancy(x, x_weights=weights) == pytest.approx(expected, abs=1e-13)


def test_midpoint_grids():
    line = (np.arange(40) + 0.5) / 40
    assert rf.star_discrepancy(line) == pytest.approx(1 / 80)
    assert rf.l2_star_discrepancy(line) == pytest.approx(1 / (40 * np.sqrt(12)))
    square = np.array(list(itertools.product(line, line)))
    assert rf.star_discrepancy(square) == pytest.approx(1 - (1 - 1 / 80) ** 2)


def test_bounds_tighten_with_effort_on_any_number_of_threads():
    x = np.random.default_rng(0).random((300, 5))
    loose, tight = (rf.star_discrepancy_bounds(x, effort=effort) for effort in (0.02, 0.5))
    assert loose.lower <= tight.lower < tight.upper < loose.upper < 1
    assert rf.star_discrepancy_bounds(x, effort=0.02, threads=1) == loose


def test_many_points_in_the_plane_get_close_bounds():
    line = (np.arange(300) + 0.5) / 300
    lower, upper = rf.star_discrepancy_bounds(list(itertools.product(line, line)), effort=0.2)
    assert lower - 1e-11 <= 1 - (1 - 1 / 600) ** 2 <= upper < lower + 1e-3


def test_an_intractable_size_is_refused_with_bounds():
    with pytest.raises(ValueError, match=r"between .* star_discrepancy_bounds"):
        rf.star_discrepancy(np.random.default_rng(0).random((1000, 20)))


@pytest.mark.parametrize(("n", "d"), [(1, 1), (15, 2), (16, 3), (17, 30), (289, 4)])
def test_the_l2_form_agrees_with_scipy(n, d):
    x = np.random.default_rng(0).random((n, d))
    expected = qmc.discrepancy(x, method="L2-star")
    assert rf.l2_star_discrepancy(x) == pytest.approx(expected, rel=1e-10, abs=0)
    counts = 1 + np.arange(n) % 3
    expected = qmc.discrepancy(np.repeat(x, counts, axis=0), method="L2-star")
    assert rf.l2_star_discrepancy(x, x_weights=counts) == pytest.approx(expected, rel=1e-9, abs=0)


@pytest.mark.parametrize(
    "measure", [rf.star_discrepancy, rf.star_discrepancy_bounds, rf.l2_star_discrepancy]
)
def test_bad_points_are_named(measure):
    with pytest.raises(ValueError, match=r"unit cube, but has 1\.5 in row 1"):
        measure([[0.5, 0.5], [0.2, 1.5]])
    with pytest.raises(ValueError, match="x has NaN in row 0"):
        measure([np.nan])
