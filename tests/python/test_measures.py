import copy
import pickle

import numpy as np
import pytest
import slow_kernels as slow
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial.distance import pdist
from scipy.special import gamma

import radonflow as rf

G = rf.GaussianKernel(1.0)
COVARIANCE = np.array([[1.0, 0.6], [0.6, 0.8]])
CLOSED_FORMS = {
    "gaussian": rf.targets.gaussian([0.3, -0.2], COVARIANCE),
    "mixture": rf.targets.gaussian_mixture([[1, 0], [-1, 0.5]], [COVARIANCE, np.eye(2)], [1, 3]),
    "cube": rf.targets.uniform_cube(2),
}


@pytest.fixture(params=rf._core.instruction_sets())
def instruction_set(request):
    rf._core.set_instruction_set(request.param)
    yield
    rf._core.set_instruction_set(rf._core.instruction_sets()[-1])


def weighted_sets(n, m, d, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n, d)), rng.normal(0.3, 1.2, (m, d)), rng.random(n), rng.random(m)


@pytest.mark.parametrize("kernel", [*slow.KERNELS, None], ids=repr)
def test_mmd_and_energy_match_the_double_loop(kernel, instruction_set):
    plain, unbiased, gradient = (
        (rf.mmd, rf.mmd_squared_unbiased, rf.mmd_squared_gradient)
        if kernel
        else (rf.energy_distance, rf.energy_squared_unbiased, rf.energy_squared_gradient)
    )
    for n, m, d in [(2, 3, 1), (31, 32, 2), (33, 65, 7)]:
        x, y, a, b = weighted_sets(n, m, d)
        options = {"x_weights": a, "y_weights": b} | ({"kernel": kernel} if kernel else {})
        a, b = a / a.sum(), b / b.sum()
        (xx, dxx), (xy, dxy) = slow.pairs(kernel, x, x), slow.pairs(kernel, x, y)
        yy = slow.pairs(kernel, y, y)[0]
        assert plain(x, y, **options) ** 2 == pytest.approx(
            a @ xx @ a - 2 * a @ xy @ b + b @ yy @ b, abs=1e-13
        )
        assert unbiased(x, y, **options) == pytest.approx(
            slow.mean_of_distinct(xx, a) - 2 * a @ xy @ b + slow.mean_of_distinct(yy, b), abs=1e-13
        )
        expected = 2 * a[:, None] * (a @ dxx - b @ dxy)
        np.testing.assert_allclose(gradient(x, y, **options), expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize("kernel", slow.SMOOTH, ids=repr)
def test_ksd_matches_the_double_loop(kernel, instruction_set):
    for n, d in [(2, 1), (33, 2), (70, 5)]:
        x, direction, a, _ = weighted_sets(n, n, d)
        target = rf.targets.student_t(d, 5)
        scores = target(x)[1]
        matrix, w = slow.stein_matrix(kernel, x, scores), a / a.sum()
        assert rf.ksd(x, scores, kernel, x_weights=a) ** 2 == pytest.approx(w @ matrix @ w, 1e-11)
        assert rf.ksd_squared_unbiased(x, target, kernel, x_weights=a) == pytest.approx(
            slow.mean_of_distinct(matrix, w), abs=1e-12
        )
        slope = slow.slope_along(
            lambda z, t=target, a=a: rf.ksd(z, t, kernel, x_weights=a) ** 2, x, direction
        )
        gradient = rf.ksd_squared_gradient(x, target, kernel, x_weights=a)
        assert np.sum(gradient * direction) == pytest.approx(slope, rel=1e-6, abs=1e-9)


@pytest.mark.parametrize("n, m", [(5, 2500), (830, 40), (1, 1)])
def test_every_schedule_covers_each_pair_once_with_the_same_bits_on_any_threads(n, m):
    x, y, a, b = weighted_sets(n, m, 2)
    options = {"kernel": G, "x_weights": a, "y_weights": b}
    a, b = a / a.sum(), b / b.sum()
    expected = 2 * a[:, None] * (a @ slow.pairs(G, x, x)[1] - b @ slow.pairs(G, x, y)[1])
    gradient = rf.mmd_squared_gradient(x, y, **options)
    np.testing.assert_allclose(gradient, expected, rtol=0, atol=1e-14)
    np.testing.assert_array_equal(gradient, rf.mmd_squared_gradient(x, y, **options, threads=1))
    assert rf.mmd(x, y, **options) == rf.mmd(x, y, **options, threads=1)


@pytest.mark.parametrize("kernel", [G, rf.LaplaceKernel(1.0)], ids=repr)
def test_close_pairs_and_far_clusters_keep_their_digits(kernel):
    x, y, _, _ = weighted_sets(70, 40, 3)
    x[40:50] = x[:10] + 1e-13 * y[:10]
    x[50:55] = y[:5] + 1e-12
    x[60:] += 1e9
    y[30:] += 1e9
    within, across = slow.pairs(kernel, x, x)[1].mean(1), slow.pairs(kernel, x, y)[1].mean(1)
    gradient = rf.mmd_squared_gradient(x, y, kernel)
    np.testing.assert_allclose(gradient, 2 / 70 * (within - across), rtol=0, atol=1e-13)
    assert rf.mmd(x, y, kernel) ** 2 == pytest.approx(slow.mmd_squared(kernel, x, y), abs=1e-14)


def test_known_values():
    assert 0 <= rf.mmd([0.1, 0.2, 0.7], [0.7, 0.2, 0.1], G) <= 1e-7
    assert rf.mmd([1e9], [1e9 + 1], G) == pytest.approx(0.8870956, abs=1e-7)
    assert rf.mmd(np.zeros(30_000), [1], G) == pytest.approx(0.8870956, abs=1e-7)
    assert rf.energy_distance([1e9], [1e9 + 2**-20]) == pytest.approx(2**-9.5)
    x, y, a, b = weighted_sets(90, 75, 1)
    assert rf.energy_distance(x, y, x_weights=a, y_weights=b) == pytest.approx(
        stats.energy_distance(x[:, 0], y[:, 0], a, b), 1e-11
    )


def quadrature(name):
    """Weighted points that integrate smooth functions against a target to rounding."""
    if name == "cube":
        nodes, weights = np.polynomial.legendre.leggauss(30)
        nodes = (nodes + 1) / 2
    else:
        nodes, weights = np.polynomial.hermite_e.hermegauss(48)
    grid = np.stack(np.meshgrid(nodes, nodes), axis=-1).reshape(-1, 2)
    weights = np.outer(weights, weights).ravel()
    tilted = grid @ np.linalg.cholesky(COVARIANCE).T
    if name == "mixture":
        return np.r_[np.add(tilted, [1, 0]), np.add(grid, [-1, 0.5])], np.r_[weights, 3 * weights]
    return (grid if name == "cube" else np.add(tilted, [0.3, -0.2])), weights


@pytest.mark.parametrize("name", CLOSED_FORMS)
@pytest.mark.parametrize(
    "kernel, tolerance",
    [(G, 1e-12), (rf.IMQKernel(3.0, 0.7), 1e-10), (rf.MaternKernel(3.0, 2.5), 1e-5)],
    ids=repr,
)
def test_closed_forms_match_quadrature(name, kernel, tolerance):
    x = np.random.default_rng(0).random((9, 2))
    y, b = quadrature(name)
    for measure in (rf.mmd, rf.mmd_squared_gradient):
        np.testing.assert_allclose(
            measure(x, CLOSED_FORMS[name], kernel),
            measure(x, y, kernel, y_weights=b),
            rtol=0,
            atol=tolerance,
        )


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_energy_distance_to_a_gaussian_is_exact(scale):
    z = np.array([-1.5, 0.2, 30.0])
    to_target = z * (2 * stats.norm.cdf(z) - 1) + 2 * stats.norm.pdf(z)
    square = 2 * to_target.mean() - np.abs(z[:, None] - z).mean() - 2 / np.sqrt(np.pi)
    target = rf.targets.gaussian([0], scale**2)
    assert rf.energy_distance(scale * z, target) ** 2 == pytest.approx(scale * square, 1e-12)
    expected = 2 / 3 * (2 * stats.norm.cdf(z) - 1 - np.sign(z[:, None] - z).mean(1))
    np.testing.assert_allclose(rf.energy_squared_gradient(scale * z, target)[:, 0], expected, 1e-11)
    mean_norm = np.sqrt(2) * gamma(25.5) / gamma(25)
    assert rf.energy_distance(np.zeros((1, 50)), rf.targets.gaussian(np.zeros(50), 1)) ** 2 == (
        pytest.approx((2 - np.sqrt(2)) * mean_norm, 1e-12)
    )


def test_unbiased_squares_average_to_zero_on_exact_draws():
    target, rng = rf.targets.gaussian([0, 0], 1.0), np.random.default_rng(0)
    squares = np.array(
        [
            [
                rf.mmd_squared_unbiased(x, target, G),
                rf.energy_squared_unbiased(x, y),
                rf.ksd_squared_unbiased(x, -x, G),
            ]
            for x, y in rng.normal(size=(1000, 2, 5, 2))
        ]
    )
    assert np.all(np.abs(squares.mean(0)) < 3 * stats.sem(squares))


@pytest.mark.parametrize("n", [2, 3, 31, 32, 33, 64, 97, 500, 1500])
def test_median_distance_is_exact(n, instruction_set):
    rng = np.random.default_rng(n)
    clusters = rng.normal(size=(n, 2)) + 1e6 * (np.arange(n) < n // 2)[:, None]
    for x in (
        rng.normal(size=(n, 3)),
        np.sort(rng.standard_cauchy((n, 1)), axis=0),
        rng.integers(0, 2, (n, 1)),
        rng.integers(0, 4, (n, 3)),
        clusters,
        np.ones((n, 2)),
    ):
        assert rf.median_distance(x) == pytest.approx(np.median(pdist(x)), 1e-14)


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.integers(2, 700), st.integers(1, 90), st.integers(1, 6), st.floats(-8, 8))
def test_default_mmd_is_symmetric_and_ignores_order_shift_and_scale(n, m, d, power):
    x, y, _, _ = weighted_sets(n, m, d)
    value, scale = rf.mmd(x, y), 10.0**power
    assert rf.mmd(y[::-1], x[::-1]) == pytest.approx(value, 1e-9)
    assert rf.mmd(scale * (x + 5), scale * (y + 5)) == pytest.approx(value, 1e-9)
    assert rf.mmd(x, x) == rf.energy_distance(x, x) == 0


def test_default_bandwidths_are_median_distances():
    x, y, _, _ = weighted_sets(40, 50, 3)
    pooled = rf.GaussianKernel(np.median(pdist(np.r_[x, y])))
    assert rf.mmd(x, y) == pytest.approx(rf.mmd(x, y, pooled))
    assert rf.ksd(x, -x) == pytest.approx(rf.ksd(x, -x, rf.IMQKernel(np.median(pdist(x)))))
    assert rf.mmd(np.zeros(99), [1e-5]) == pytest.approx(rf.mmd(np.zeros(99), [1e5]))


def test_every_kind_of_array_and_results_give_one_answer():
    x, y = np.arange(24).reshape(8, 3) % 5, np.eye(3)
    expected = rf.mmd(x.astype(float), y)
    for form in (x, x.tolist(), x.astype("f4"), np.asfortranarray(x), np.repeat(x, 2, 0)[::2]):
        assert rf.mmd(form, y) == expected
    weights = np.arange(1, 9) / 36
    result = rf.Result(x.astype(float), weights, {"x": x})
    assert rf.mmd(result, y) == rf.mmd(x, y, x_weights=weights) != expected
    assert rf.ksd(result, -x) == rf.ksd(x, -x, x_weights=weights)


@pytest.mark.parametrize("kernel", [*slow.KERNELS, rf.IMQKernel()], ids=repr)
def test_kernels_are_values(kernel):
    for same in (pickle.loads(pickle.dumps(kernel)), copy.copy(kernel), eval(f"rf.{kernel!r}")):
        assert same == kernel and hash(same) == hash(kernel) and type(same) is type(kernel)
    assert kernel != G and kernel != "kernel"


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda: rf.mmd([0, np.nan], [1]), "x has NaN in row 1"),
        (lambda: rf.energy_distance([0], [1, 2, np.inf]), "y has inf in row 2"),
        (lambda: rf.mmd([], [1]), "x is empty"),
        (lambda: rf.mmd(np.eye(2), np.eye(3)), "x has 2 columns, but y has 3"),
        (lambda: rf.mmd(np.eye(3), CLOSED_FORMS["cube"]), "x has 3 columns.*dimension 2"),
        (lambda: rf.mmd([1, 2, 3], [1], x_weights=[1, 1]), "x_weights has 2 entries.* 3"),
        (lambda: rf.mmd([1], [1, 2], y_weights=[1, -1]), "y_weights.*row 1"),
        (lambda: rf.mmd(np.eye(2), rf.targets.banana(2)), "no closed form"),
        (lambda: rf.mmd_squared_unbiased([1, 2], [1]), "two points.* in y"),
        (lambda: rf.mmd([1], [2], kernel="gaussian"), "kernel must be"),
        (lambda: rf.energy_distance([[0, 0]], [[0, 1e200]]), "overflows"),
        (lambda: rf.energy_distance([[0, 0]], [[0, 1e-200]]), "too small"),
        (lambda: rf.ksd([1, 2], [1, 2], rf.LaplaceKernel(1)), "too rough"),
        (lambda: rf.ksd([1, 2], [1, 2, 3]), r"scores have shape \(3, 1\)"),
        (lambda: rf.ksd([1, 2], [1, np.nan]), "scores has NaN in row 1"),
        (lambda: rf.ksd([[0.5, 0.5], [0, 2]], CLOSED_FORMS["cube"]), "-inf at row 1"),
        (lambda: rf.GaussianKernel(0), "bandwidth must be positive"),
        (lambda: rf.IMQKernel(1, beta=-1), "beta must be positive"),
        (lambda: rf.MaternKernel(1, nu=np.nan), "nu must be positive"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
