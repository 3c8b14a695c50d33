import json

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import radonflow as rf

BETWEEN_POINTS = ["mmd", "energy_distance", "sliced_wasserstein", "wasserstein"]
ALWAYS = [*BETWEEN_POINTS, "worst_column"]


def mean_square_ratios(comparisons):
    return {name: np.mean([c[name].ratio ** 2 for c in comparisons]) for name in comparisons[0]}


def test_values_are_those_of_the_functions():
    rng = np.random.default_rng(0)
    x, y, a = rng.normal(size=(60, 3)), rng.normal(size=(90, 3)), rng.random(60)
    comparison = rf.compare(x, y, x_weights=a)
    assert list(comparison) == ALWAYS
    for name in BETWEEN_POINTS:
        assert comparison[name].value == pytest.approx(getattr(rf, name)(x, y, x_weights=a))
    assert rf.compare(rf.Result(x, a / a.sum(), {"x": x}), y)["mmd"].level == pytest.approx(
        comparison["mmd"].level
    )


@pytest.mark.parametrize("n, m, weighted", [(30, 30, False), (15, 90, False), (30, 40, True)])
def test_independent_draws_lie_at_the_level(n, m, weighted):
    rng = np.random.default_rng(1)
    a = rng.random(n) if weighted else None
    comparisons = [
        rf.compare(rng.normal(size=(n, 3)), rng.normal(size=(m, 3)), x_weights=a, seed=seed)
        for seed in range(40)
    ]
    assert mean_square_ratios(comparisons) == pytest.approx(dict.fromkeys(ALWAYS, 1), 0.25)


@pytest.mark.parametrize(
    "target, last",
    [
        (rf.targets.gaussian(np.zeros(4), 2.0), "ksd"),
        (rf.targets.banana(4), "ksd"),
        (rf.targets.uniform_cube(3), "star_discrepancy"),
    ],
)
def test_targets_get_what_applies(target, last):
    x = target.native.draw(20, 0)
    comparison = rf.compare(x, target)
    assert list(comparison) == [*ALWAYS, last]
    assert all(0.4 < row.ratio < 2 for row in comparison.values())


def test_a_wrong_sample_stands_out():
    x, y = np.random.default_rng(2).normal(size=(2, 200, 2))
    assert all(row.ratio > 3 for row in rf.compare(x + 1, y).values())
    normal = rf.Target(lambda z: (-0.5 * np.sum(z**2, axis=1), -z), 2)
    assert list(rf.compare(x, normal)) == ["ksd"]
    assert rf.compare(x, normal)["ksd"].ratio < 2 < rf.compare(x + 1, normal)["ksd"].ratio


def test_a_fault_in_a_narrow_column_stands_out():
    rng = np.random.default_rng(6)
    x, y = rng.normal([5e4, 0.05], [1e4, 1e-3], size=(2, 500, 2))
    reference = pd.DataFrame({"rate": y[:, 1], "income": y[:, 0]})
    assert max(row.ratio for row in rf.compare(x[:, ::-1], reference).values()) < 2

    shifted = rf.compare(
        pd.DataFrame(x + np.array([0, 1e-3]), columns=["income", "rate"]), reference
    )
    assert shifted["worst_column"].note == "rate"
    assert shifted["energy_distance"].ratio < 2 < 5 < shifted["worst_column"].ratio
    coupled = rf.compare(np.sort(x, axis=0), y)
    assert coupled["worst_column"].ratio < 2 < 4 < coupled["scaled_energy"].ratio


def test_unit_free_distances_follow_their_formulas():
    rng = np.random.default_rng(7)
    x, y = rng.poisson([3, 90, 1], size=(40, 3)), rng.poisson([3, 90, 2], size=(70, 3))
    a = rng.dirichlet(np.ones(40))
    both, weights = np.vstack([x, y]), np.append(40 * a, np.ones(70)) / 110
    widths = weights @ abs(both - weights @ both)
    by_column = [
        rf.energy_distance(x[:, j], y[:, j], x_weights=a)
        / np.sqrt(weights @ abs(both[:, [j]] - both[:, j]) @ weights)
        for j in range(3)
    ]
    comparison = rf.compare(x, y, x_weights=a)
    assert comparison["worst_column"].value == pytest.approx(max(by_column))
    assert comparison["worst_column"].note == f"x[{np.argmax(by_column)}]"
    scaled = rf.energy_distance(x / widths, y / widths, x_weights=a)
    assert comparison["scaled_energy"].value == pytest.approx(scaled)


def test_rounding_in_a_file_is_no_fault():
    rng = np.random.default_rng(8)

    def draw():
        diagonal = 1 + 2e-16 * rng.integers(-1, 2, 500)
        shares = rng.integers(3, size=500) / 7
        return np.column_stack([30 * rng.standard_t(2, 500), shares, diagonal, np.full(500, 1 / 3)])

    comparison = rf.compare(draw(), draw().round(6))
    assert comparison["worst_column"].ratio < 2 and comparison["scaled_energy"].ratio < 2


def test_large_sets_are_cut_down_and_say_so():
    rng = np.random.default_rng(3)
    comparison = rf.compare(rng.normal(size=(50, 1)), np.sort(rng.normal(size=90_000)))
    assert all("rows of y" in row.note and row.ratio < 2.5 for row in comparison.values())


def test_frames_match_by_name_and_every_form_is_whole():
    frame = pd.DataFrame(np.random.default_rng(4).normal([0, 9], size=(40, 2)), columns=["a", "b"])
    comparison = rf.compare(frame, frame[["b", "a"]])
    assert all(row.value < 1e-7 < row.level for row in comparison.values())
    assert json.loads(comparison.to_json())["mmd"]["level"] == comparison["mmd"].level
    assert [line.split()[0] for line in str(comparison).splitlines()[1:]] == ALWAYS
    figure = comparison.plot()
    assert len(figure.axes[0].patches) == 5
    plt.close(figure)


def test_single_points_and_bad_input():
    row = rf.compare([[0, 0]], [[3, 4]])["wasserstein"]
    assert (row.value, row.ratio) == (pytest.approx(5), None)
    with pytest.raises(ValueError, match="y has nan in row 1"):
        rf.compare([0, 1], [0, np.nan])


@pytest.mark.parametrize("name", BETWEEN_POINTS)
def test_each_distance_takes_weights_from_results_and_matches_names(name):
    measure, rng = getattr(rf, name), np.random.default_rng(5)
    x, y, a = rng.normal([0, 9], size=(20, 2)), rng.normal([0, 9], size=(30, 2)), rng.random(20)
    result = rf.Result(x, a / a.sum(), {"u": x[:, 0], "v": x[:, 1]})
    frame = pd.DataFrame({"v": y[:, 1], "u": y[:, 0]})
    assert measure(result, frame) == pytest.approx(measure(x, y, x_weights=a))
