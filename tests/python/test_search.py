"""The search for modes. `python -m benchmarks.search` runs the whole battery on ten seeds."""

import re

import numpy as np
import pytest

import radonflow as rf
from benchmarks.search.cases import CASES
from benchmarks.search.judge import WRONG, outcomes

QUICK = [
    "decay_100",
    "decay_1e6",
    "decay_with_a_heavy_plateau",
    "decay_and_size_1e10",
    "tilted_wells_16",
    "ising_4x4",
    "wide_component_20",
    "central_spike_9",
    "narrow_neighbour_2",
    "alternating_init_2",
    "one_row_of_init_10",
    "labellings_24",
    "islands",
    "unequal_pair_10",
    "scattered_32",
]


def marked(name):
    return pytest.param(name, marks=[] if name in QUICK else [pytest.mark.slow])


@pytest.mark.parametrize("name", [marked(name) for name in CASES])
def test_converges_on_the_exact_answer(name):
    (run,) = outcomes(CASES[name](), [0])
    assert run.fit.converged
    assert run.error < WRONG


def search_cost(fit):
    return int(re.search(r"search for other modes took (\d+) gradients", fit.message)[1])


@pytest.mark.parametrize(
    "target",
    [rf.targets.gaussian(np.zeros(30)), rf.targets.funnel(10), rf.targets.student_t(10, 5)],
)
def test_a_calm_target_gets_a_short_search(target):
    fit = rf.sample(target, 256)
    assert "separate modes" not in fit.message
    assert search_cost(fit) < 2500


def test_an_unused_bounded_parameter_is_no_plateau():
    def first_only(x):
        return -50 * (x[:, 0] - 0.5) ** 2, -100 * (x - 0.5) * [1, 0, 0]

    assert search_cost(rf.sample(rf.Target(first_only, 3, bounds=(0, 1)), 256)) < 2500


def test_modes_too_many_to_list_are_not_converged():
    """A turned lattice, whose modes no change of one coordinate connects."""
    axes = np.linalg.qr(np.random.default_rng(0).standard_normal((12, 12)))[0]

    def turned_wells(x):
        y = x @ axes
        return -20 * ((y * y - 1) ** 2).sum(1), -80 * y * (y * y - 1) @ axes.T

    with pytest.warns(rf.ConvergenceWarning, match="modes"):
        assert not rf.sample(rf.Target(turned_wells, 12), 256).converged
