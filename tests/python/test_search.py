"""The search for modes. `python -m benchmarks.search` runs the whole battery on ten seeds."""

import re

import numpy as np
import pytest

import radonflow as rf
from benchmarks.search.cases import CASES
from benchmarks.search.judge import outcomes
from benchmarks.search.labels import order_counts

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
    "mirrored_pair_and_one_8",
]


def marked(name):
    return pytest.param(name, marks=[] if name in QUICK else [pytest.mark.slow])


@pytest.mark.parametrize("name", [marked(name) for name in CASES])
def test_converges_on_the_exact_answer(name):
    (run,) = outcomes(CASES[name](), [0], evidence=True)
    assert run.fit.converged
    assert not run.is_wrong


@pytest.mark.parametrize("seed", range(3))
def test_one_missing_labelling_breaks_the_symmetry(seed):
    (run,) = outcomes(CASES["labellings_but_one"](), [seed], evidence=True)
    assert "23 separate modes" in run.fit.message
    assert not run.is_wrong


def test_a_stan_mixture_with_a_simplex_gets_every_labelling_from_one(tmp_path):
    pytest.importorskip("stanli")
    (tmp_path / "model.stan").write_text("""
    data { vector[3] y; vector[3] count; }
    parameters { simplex[3] share; vector[3] mu; }
    model {
      mu ~ normal(0, 5);
      for (n in 1:3) target += count[n] * log_sum_exp(log(share) - square(y[n] - mu) / 2);
    }""")
    target = rf.from_stan(tmp_path / "model.stan", {"y": [-5, 1, 6], "count": [20, 30, 50]})
    fit = rf.sample(target, 300)
    assert fit.converged
    assert "same under 6 linear maps" in fit.message
    np.testing.assert_allclose(order_counts(fit.draws["mu"]), np.full(6, 50), atol=12)
    shares = np.take_along_axis(fit.draws["share"], fit.draws["mu"].argsort(1), 1)
    np.testing.assert_allclose(shares.mean(0), np.array([21, 31, 51]) / 103, atol=0.01)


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
    """A box gets a closer look than a calm target, but a plateau would get 25,000 gradients."""

    def first_only(x):
        return -50 * (x[:, 0] - 0.5) ** 2, -100 * (x - 0.5) * [1, 0, 0]

    fit = rf.sample(rf.Target(first_only, 3, bounds=(0, 1)), 256)
    assert "tempering" not in fit.message
    assert search_cost(fit) < 4500  # 3,000 of them screen the box


def test_modes_too_many_to_list_are_not_converged():
    """A turned lattice, whose modes no change of one coordinate connects."""
    axes = np.linalg.qr(np.random.default_rng(0).standard_normal((12, 12)))[0]

    def turned_wells(x):
        y = x @ axes
        return -20 * ((y * y - 1) ** 2).sum(1), -80 * y * (y * y - 1) @ axes.T

    with pytest.warns(rf.ConvergenceWarning, match="modes"):
        assert not rf.sample(rf.Target(turned_wells, 12), 256, max_gradients=10**6).converged
