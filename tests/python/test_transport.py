import numpy as np
import ot
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import integrate, optimize, spatial, special, stats

import radonflow as rf

DISTANCES = [rf.sliced_wasserstein, rf.wasserstein]
quick = settings(derandomize=True, deadline=None, max_examples=60)


def problem(n, m, d, weighted, seed=0):
    rng = np.random.default_rng(seed)
    x, y = rng.normal(size=(n, d)), 0.3 + 1.5 * rng.normal(size=(m, d))
    a, b = (rng.random(k) ** 3 if weighted else np.ones(k) for k in (n, m))
    return x, y, a / a.sum(), b / b.sum()


def unit_directions(count, d):
    directions = np.random.default_rng(1).normal(size=(count, d))
    return directions / np.linalg.norm(directions, axis=1, keepdims=True)


def assert_certified(x, y, a, b, p):
    """Weak duality, checked with NumPy alone."""
    plan = rf.optimal_transport(x, y, p, x_weights=a, y_weights=b)
    a, b, costs = a / a.sum(), b / b.sum(), spatial.distance.cdist(x, y) ** p
    assert (plan.masses > 0).all()
    assert np.bincount(plan.sources, plan.masses, len(x)) == pytest.approx(a, abs=1e-13)
    assert np.bincount(plan.destinations, plan.masses, len(y)) == pytest.approx(b, abs=1e-13)
    assert plan.masses @ costs[plan.sources, plan.destinations] == pytest.approx(plan.distance**p)
    slack = 1e-12 * (1 + costs.max())
    assert (plan.x_potentials[:, None] + plan.y_potentials <= costs + slack).all()
    dual = a @ plan.x_potentials + b @ plan.y_potentials
    assert dual == pytest.approx(plan.distance**p, abs=slack)


@pytest.mark.parametrize("p", [1, 1.5, 2, 3])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("n", "m", "d"), [(1, 7, 2), (33, 33, 3), (300, 515, 2), (47, 16, 70), (19, 40, 131)]
)
def test_distances_agree_with_pot(n, m, d, weighted, p):
    x, y, a, b = problem(n, m, d, weighted)
    directions = unit_directions(11, d)
    sliced = rf.sliced_wasserstein(x, y, p, directions=directions, x_weights=a, y_weights=b)
    expected = ot.sliced_wasserstein_distance(x, y, a, b, p=p, projections=directions.T)
    assert sliced == pytest.approx(expected, rel=1e-10)
    expected = ot.emd2(a, b, spatial.distance.cdist(x, y) ** p) ** (1 / p)
    assert rf.wasserstein(x, y, p, x_weights=a, y_weights=b) == pytest.approx(expected, rel=1e-10)


def test_a_line_agrees_with_scipy_at_any_size():
    x, y, a, b = problem(300_000, 200_001, 1, weighted=True)
    expected = stats.wasserstein_distance(x[:, 0], y[:, 0], a, b)
    assert rf.wasserstein(x, y, 1, x_weights=a, y_weights=b) == pytest.approx(expected, rel=1e-10)


@pytest.mark.parametrize("p", [1, 1.3, 2, 5])
@pytest.mark.parametrize("weighted", [False, True])
def test_a_gaussian_target_agrees_with_quadrature(p, weighted):
    x, _, a, _ = problem(6, 1, 2, weighted)
    mean, cov = np.array([0.5, -0.2]), np.array([[2.0, 0.7], [0.7, 0.5]])
    directions = unit_directions(2, 2)
    total = 0
    for theta in directions:
        sd = np.sqrt(theta @ cov @ theta)
        centres = (x - mean) @ theta / sd
        order = np.argsort(centres)
        edges = np.r_[-14, stats.norm.ppf(np.cumsum(a[order])[:-1]), 14]
        for centre, low, high in zip(centres[order], edges, edges[1:], strict=False):
            total += integrate.quad(
                lambda z, c=centre, sd=sd: abs(sd * (z - c)) ** p * np.exp(-z * z / 2),
                low,
                high,
                points=[np.clip(centre, low, high)],
                epsabs=1e-13,
                epsrel=1e-13,
            )[0]
    value = rf.sliced_wasserstein(
        x, rf.targets.gaussian(mean, cov), p, directions=directions, x_weights=a
    )
    assert value == pytest.approx((total / np.sqrt(2 * np.pi) / 2) ** (1 / p), rel=1e-10)


@pytest.mark.parametrize("p", [1, 2, 3, 400])
def test_one_point_to_a_normal_law_gives_its_moment(p):
    moment = np.sqrt(2) * np.exp((special.gammaln((p + 1) / 2) - special.gammaln(0.5)) / p)
    target = rf.targets.gaussian([1e9], 4.0)
    assert rf.wasserstein([1e9], target, p) == pytest.approx(2 * moment, rel=1e-10)
    ignored = rf.wasserstein([0, 1e9, 1e12], target, p, x_weights=[0, 1, 0])
    assert ignored == pytest.approx(2 * moment, rel=1e-10)


def test_the_standard_error_is_the_spread_over_seeds():
    x, y, _, _ = problem(40, 40, 5, weighted=False)
    y[:, 0] += 3
    values, errors = np.transpose(
        [rf.sliced_wasserstein_estimate(x, y, n_directions=64, seed=seed) for seed in range(400)]
    )
    assert values[7] == rf.sliced_wasserstein(x, y, n_directions=64, seed=7)
    assert errors.mean() == pytest.approx(values.std(), rel=0.1)


def test_random_directions_are_uniform():
    shift = np.array([[1.0, -2, 2]])
    value = rf.sliced_wasserstein(0 * shift, shift, p=1, n_directions=100_000)
    assert value == pytest.approx(1.5, rel=0.01)  # θ·e is uniform on [−1, 1]


@pytest.mark.parametrize("directions", [np.eye(2), np.tile(np.eye(2), (2, 1)), [[5, 0], [0, -0.1]]])
def test_given_directions_are_used(directions):
    value = rf.sliced_wasserstein([[0, 0]], [[3, 4]], directions=directions)
    assert value == pytest.approx(3.5355339)


@pytest.mark.parametrize("distance", DISTANCES)
class TestPitfalls:
    def test_weights_follow_their_points(self, distance):
        assert distance([2, 0], [0], p=1, x_weights=[0.25, 0.75]) == pytest.approx(0.5)

    @pytest.mark.parametrize("p", [1, 2, 3, 400, 1e6, np.inf])
    @pytest.mark.parametrize("gap", [3, 3e-200, 3e200])
    def test_any_order_at_any_scale(self, distance, p, gap):
        assert distance([0], [gap], p=p) == pytest.approx(gap, rel=1e-12, abs=0)

    @pytest.mark.parametrize("p", [1, 2, 400])
    def test_a_reordered_set_is_at_distance_zero(self, distance, p):
        x, _, a, _ = problem(300, 1, 2, weighted=True)
        assert distance(x, x[::-1], p, x_weights=a, y_weights=3 * a[::-1]) == 0

    @pytest.mark.parametrize(("shift", "scale"), [(2.0**40, 1), (0, 1e-200), (0, 1e200)])
    def test_place_and_scale_cost_no_digits(self, distance, shift, scale):
        x, y = (np.round(64 * points) / 64 for points in problem(50, 40, 3, False)[:2])
        moved = distance(scale * x + shift, scale * y + shift)
        assert moved / scale == pytest.approx(distance(x, y), rel=1e-12)

    @pytest.mark.parametrize("p", [2, 50])
    def test_a_point_without_weight_is_ignored(self, distance, p):
        x, y, a, _ = problem(20, 30, 2, weighted=True)
        padded = distance(np.r_[[[1e9, 0]], x], y, p, x_weights=np.r_[0, a])
        assert padded == pytest.approx(distance(x, y, p, x_weights=a), rel=1e-9)

    def test_array_layouts_and_thread_counts_give_one_answer(self, distance):
        x, y = (np.round(8 * points) for points in problem(700, 600, 3, False)[:2])
        expected = distance(x, y, threads=1)
        strided = np.repeat(x, 2, axis=1)[:, ::2]
        for form in (x, x.astype(int), x.astype("f4"), np.asfortranarray(x), strided, x.tolist()):
            assert distance(form, y) == expected

    @pytest.mark.parametrize(
        ("change", "message"),
        [
            ({"x_weights": [1, 1]}, "x_weights has 2 entries, but there are 3"),
            ({"y_weights": [1, -1, 1]}, "y_weights .* row 1"),
            ({"y": [[0, 0], [0, np.nan]]}, "y has NaN in row 1"),
            ({"x": np.empty((0, 2))}, "x is empty"),
            ({"y": np.ones((3, 4))}, "dimension 2, but y has dimension 4"),
            ({"p": 0.5}, "p must be at least 1"),
            ({"p": np.nan}, "p must be at least 1"),
            ({"y": rf.targets.banana(2)}, "y must be points"),
        ],
    )
    def test_bad_input_is_named(self, distance, change, message):
        with pytest.raises(ValueError, match=message):
            distance(**{"x": np.ones((3, 2)), "y": np.ones((3, 2))} | change)


@pytest.mark.parametrize("directions", [np.ones((2, 3)), [[1, 0], [0, 0]], [1, 0], np.ones((0, 2))])
def test_bad_directions_are_refused(directions):
    with pytest.raises(ValueError, match="directions"):
        rf.sliced_wasserstein([[0, 0]], [[1, 1]], directions=directions)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("n", "m"), [(3, 20_000), (5001, 17), (1, 900), (90, 1500)])
def test_lopsided_problems_reach_their_optimum(n, m, weighted):
    x, y, a, b = problem(n, m, 2, weighted)
    assert_certified(x, y, a, b, 2)
    assert_certified(np.round(x), np.round(2 * y), a, b, 1)


@pytest.mark.parametrize("d", [3, 200])
def test_slices_keep_their_digits_far_from_the_origin(d):
    x, y = (np.round(points * 64) / 64 for points in problem(90, 90, d, False)[:2])
    assert rf.sliced_wasserstein(x + 2**40, y + 2**40) == pytest.approx(
        rf.sliced_wasserstein(x, y), rel=1e-12
    )
    near, far = (rf.targets.gaussian(np.full(d, mean), 1.0) for mean in (0, 2**40))
    assert rf.sliced_wasserstein(x + 2**40, far) == pytest.approx(
        rf.sliced_wasserstein(x, near), rel=1e-12
    )


@pytest.mark.parametrize("d", [1, 3, 200])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_slices_name_a_value_that_is_not_finite(d, bad):
    x, y, _, _ = problem(40, 40, d, False)
    y[7, d - 1] = bad
    with pytest.raises(ValueError, match=f"y has .* in row 7, column {d - 1}"):
        rf.sliced_wasserstein(x, y, directions=np.eye(d)[:1])


def test_a_large_problem_reaches_its_optimum():
    assert_certified(*problem(4096, 4096, 2, weighted=False), p=2)


@pytest.mark.parametrize("p", [1, 2])
def test_ties_and_copies_reach_the_optimum(p):
    x, y, a, b = problem(500, 700, 2, weighted=False)
    assert_certified(x.round(), y.round(), a, b, p)
    assert_certified(0 * x, y, a, b, p)
    assert_certified(x[:, :1] * [1, 1], y[:, :1] * [1, 1], a, b, p)


def test_far_clusters_do_not_drown_near_costs():
    x, y = (np.round(1024 * points) / 1024 for points in problem(150, 150, 2, False)[:2])
    twice = rf.wasserstein(np.r_[x, x + 1e12], np.r_[y + 1e12, y])
    assert twice == pytest.approx(rf.wasserstein(x, y), rel=1e-10)


def test_a_large_order_agrees_with_scipy():
    x, y, _, _ = problem(40, 40, 2, weighted=False)
    value = rf.wasserstein(x, y, p=200)
    costs = np.minimum(spatial.distance.cdist(x, y) / value, 1.05) ** 200
    assert costs[optimize.linear_sum_assignment(costs)].mean() == pytest.approx(1, rel=1e-7)


def test_a_plan_without_proof_is_an_error():
    x, y, a, _ = problem(20, 20, 2, weighted=False)
    with pytest.raises(RuntimeError, match="lies between"):
        rf.wasserstein(np.r_[x, [[1e7, 0]]], y, x_weights=np.r_[a, 1e-14])


def test_a_problem_too_large_for_memory_is_refused():
    x = np.zeros((2_000_000, 2))
    with pytest.raises(ValueError, match=r"memory.*sliced_wasserstein"):
        rf.wasserstein(x, x)


@st.composite
def weighted_sets(draw):
    n = draw(st.integers(1, 12))
    points = draw(arrays(np.int64, (n, 2), elements=st.integers(-4, 4))) / 3
    weights = draw(arrays(np.int64, n, elements=st.integers(0, 5)).filter(np.any)) / 7
    return points, weights


@quick
@given(weighted_sets(), weighted_sets(), st.sampled_from([1, 2, 2.5]))
def test_every_plan_carries_its_proof(first, second, p):
    assert_certified(first[0], second[0], first[1], second[1], p)


@quick
@given(weighted_sets(), weighted_sets(), weighted_sets(), st.sampled_from([1, 2, 7]))
def test_both_are_metrics_and_slicing_contracts(first, second, third, p):
    def between(distance, one, other):
        return distance(one[0], other[0], p, x_weights=one[1], y_weights=other[1])

    sliced, exact = direct = [between(distance, first, second) for distance in DISTANCES]
    assert sliced <= exact + 1e-12
    for distance, value in zip(DISTANCES, direct, strict=True):
        assert between(distance, second, first) == pytest.approx(value, abs=1e-9)
        assert value <= between(distance, first, third) + between(distance, third, second) + 1e-9


def test_hellinger_distances():
    assert rf.hellinger([1, 0], [0, 5]) == pytest.approx(2 * np.sqrt(2))
    assert rf.spherical_hellinger([1, 0], [0, 5]) == pytest.approx(np.pi)
    _, _, a, b = problem(9, 9, 1, weighted=True)
    overlap = np.sqrt(a * b).sum()
    assert rf.hellinger(a, b) == pytest.approx(np.sqrt(8 * (1 - overlap)))
    assert rf.spherical_hellinger(a, b) == pytest.approx(2 * np.arccos(overlap))
    with pytest.raises(ValueError, match="a has 2 weights, but b has 3"):
        rf.hellinger([1, 1], [1, 1, 1])
    with pytest.raises(ValueError, match=r"b must be .* row 1"):
        rf.hellinger([1, 1], [1, -1])
