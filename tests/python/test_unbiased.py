"""Over many seeds, the defaults of thin and quantize share no error, and know their own."""

import numpy as np
import pandas as pd
import pytest
from compression_cases import normal
from scipy import stats

import radonflow as rf

each_default = pytest.mark.parametrize("compress", [rf.thin, rf.quantize])


def errors_of(compress, draws, n, function, seeds=12):
    """A row for each seed, in standard errors of n independent draws."""
    whole = function(draws)
    means = [function(compress(draws, n, seed=seed).points).mean(axis=0) for seed in range(seeds)]
    return (means - whole.mean(axis=0)) / (whole.std(axis=0) / np.sqrt(n))


def assert_no_worse_than_independent_draws(errors):
    assert abs(errors.mean(axis=0)).max() < 0.6
    assert np.mean(errors**2) < 1


@each_default
def test_the_largest_coordinate_and_the_radius(compress):
    def sizes(x):
        return np.c_[
            abs(x).max(axis=1)[:, None] > [2.4, 3], (x * x).sum(axis=1)[:, None] > [40, 60]
        ]

    assert_no_worse_than_independent_draws(errors_of(compress, normal(2000, 50), 32, sizes))


@each_default
def test_any_of_many_rare_flags(compress):
    draws = np.c_[normal(3000, 30) > 2.6, normal(3000, 2, seed=1)]
    errors = errors_of(compress, draws, 48, lambda x: x[:, :30].any(axis=1))
    assert_no_worse_than_independent_draws(errors)


@each_default
def test_a_tail_beyond_the_last_points_share_is_reached_as_often_as_is_due(compress):
    draws = normal(1000, 1)
    beyond = draws > np.quantile(draws, 0.99)
    errors = errors_of(compress, draws, 20, lambda x: x >= draws[beyond].min(), seeds=150)
    assert abs(errors.mean()) < 0.25  # never reaching it would give 0.45


@each_default
def test_rank_correlation_of_skewed_columns(compress):
    draws = np.exp(3 * normal(3000, 2) @ [[1, 0.7], [0, 0.7]])
    found = stats.spearmanr(compress(draws, 128).points)[0]
    assert found == pytest.approx(stats.spearmanr(draws)[0], abs=0.04)


@each_default
def test_products_of_pairs_are_worth_many_draws(compress):
    i, j = np.triu_indices(10, 1)
    errors = errors_of(compress, normal(3000, 10), 200, lambda x: x[:, i] * x[:, j], seeds=2)
    assert np.mean(errors**2) < 1 / 25


@each_default
def test_stated_errors_cover_and_beat_those_of_independent_draws(compress):
    def outputs(x):
        return np.c_[np.exp(0.3 * x.sum(axis=1)), np.sin(x[:, 0]) + x[:, 1] * x[:, 2], x[:, 0] > 1]

    draws = normal(2000, 3)
    runs = [compress(draws, 64, seed=seed) for seed in range(15)]
    values, stated = np.swapaxes([run.estimate(outputs(run.points)) for run in runs], 0, 1)
    assert np.mean(abs(values - outputs(draws).mean(axis=0)) < 2 * stated) > 0.9
    assert np.all(np.median(stated, axis=0)[:2] < outputs(draws).std(axis=0)[:2] / 8 / 3)


def test_an_estimate_survives_saving_and_invents_nothing(tmp_path):
    few = rf.thin(pd.DataFrame(normal(500, 2), columns=["a", "b"]), 40)
    values = np.exp(few.to_frame()["a"])
    assert few.estimate(values).value == pytest.approx(values.mean())
    assert few.estimate(values[::-1]) == few.estimate(values.to_numpy())
    assert few.estimate(np.ones((40, 2, 3))).standard_error.tolist() == [[0] * 3] * 2
    spike = np.arange(40) == 0
    assert few.estimate(spike).standard_error == pytest.approx(spike.std(ddof=1) / np.sqrt(40))
    for name in ("a.npz", "a.csv"):
        few.save(tmp_path / name)
    assert rf.load(tmp_path / "a.npz").estimate(values) == few.estimate(values)
    assert np.isnan(rf.load(tmp_path / "a.csv").estimate(values).standard_error)
    with pytest.raises(ValueError, match="a row for each of the 40 points"):
        few.estimate(np.ones(39))
