from dataclasses import replace
from math import gamma, pi

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from skimage import data, transform

import radonflow as rf
from radonflow import radon


def lattice(shape, spacing):
    sides = [spacing * (np.arange(side) - (side - 1) / 2) for side in shape]
    return np.stack(np.meshgrid(*sides, indexing="ij"), axis=-1)


def normal(x, mean, sd):
    return stats.norm.pdf(x, mean, sd).prod(-1)


def relative_error(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


GRIDS = pytest.mark.parametrize(("shape", "spacing"), [((96, 81), 0.1), ((38, 41, 40), 0.22)])


@GRIDS
def test_a_gaussian_projects_to_gaussians(shape, spacing):
    mean, sd = np.array([[0.4, -0.3, 0.2], [0.9, 0.7, 0.8]])[:, : len(shape)]
    directions = np.r_[np.eye(len(shape)), -radon.even_directions(len(shape), 40)]
    found = radon.transform(normal(lattice(shape, spacing), mean, sd), 3 * directions, spacing)
    centres, sds = directions @ mean, np.sqrt(directions**2 @ sd**2)
    expected = stats.norm.pdf(found.offsets, centres[:, None], sds[:, None])
    assert np.abs(found.values - expected).max() < 0.3 * spacing**2 * expected.max()


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.integers(1, 19), min_size=2, max_size=3), st.integers(0, 99))
def test_the_dual_is_the_adjoint_and_mass_is_kept(shape, seed):
    rng, spacing = np.random.default_rng(seed), 0.3
    f, cell = rng.normal(size=shape), spacing ** len(shape)
    directions = np.r_[rng.normal(size=(5, len(shape))), np.ones((1, len(shape)))]
    rf_ = radon.transform(f, directions, spacing)
    g = replace(rf_, values=rng.normal(size=rf_.values.shape))
    on_lines = (rf_.values * g.values).sum(1).mean() * spacing
    assert on_lines == pytest.approx((f * radon.dual(g, shape)).sum() * cell, abs=1e-11)
    assert rf_.values.sum(1) * spacing == pytest.approx(f.sum() * cell, abs=1e-11)


@GRIDS
def test_inversion_returns_the_grid(shape, spacing):
    x = lattice(shape, spacing)
    f = normal(x, 0.5, 0.8) - 0.5 * normal(x, -0.7, 0.7)
    sinogram = radon.transform(f, spacing=spacing)
    back = radon.invert(sinogram, shape)
    assert relative_error(back, f) < 0.8 * spacing**2
    assert np.array_equal(radon.invert(sinogram, shape, threads=1), back)
    assert np.array_equal(radon.transform(f, None, spacing, threads=1).values, sinogram.values)


def test_the_transform_agrees_with_scikit_image():
    image = transform.resize(data.shepp_logan_phantom(), (129, 129))
    degrees = np.arange(0, 180, 0.9)
    theirs = transform.radon(image, degrees).T
    angles = np.radians(degrees)
    ours = radon.transform(image, np.c_[-np.sin(angles), np.cos(angles)])
    assert relative_error(ours.values[:, np.abs(ours.offsets) <= 64], theirs) < 0.01
    their_error = relative_error(transform.iradon(theirs.T, degrees), image)
    assert relative_error(radon.invert(ours, image.shape), image) < their_error


def test_points_keep_their_mass_and_mean():
    rng = np.random.default_rng(0)
    x, weights, directions = rng.normal(size=(50, 4)), rng.random(50), radon.even_directions(4, 9)
    assert radon.project(x, 2 * directions) == pytest.approx(directions @ x.T)
    binned = radon.transform_points(x, directions, 0.25, weights=weights)
    assert 0.25 * binned.values.sum(1) == pytest.approx(1)
    mean = directions @ np.average(x, 0, weights)
    assert 0.25 * binned.values @ binned.offsets == pytest.approx(mean)


@GRIDS
@pytest.mark.parametrize(("s", "t"), [(0, 0), (1, 0), (-1, 1), (0.5, 2)])
def test_sharafutdinovs_isometry(shape, spacing, s, t):
    x, d = lattice(shape, spacing), len(shape)
    f = normal(x, 0.3, 0.9) - 0.3 * normal(x, -0.4, 0.8)
    padded = [2 * side for side in shape]
    sides = np.meshgrid(
        *(2 * pi * np.fft.fftfreq(side, spacing) for side in padded), sparse=True, indexing="ij"
    )
    squares = sum(side**2 for side in sides)
    power = np.abs(np.fft.fftn(f, padded, range(d))) ** 2
    expected = np.sqrt((squares**t * (1 + squares) ** (s - t) * power).mean() * spacing**d)
    sinogram = radon.transform(f, radon.even_directions(d, 100), spacing)
    found = radon.sobolev_norm(sinogram, s + (d - 1) / 2, t + (d - 1) / 2)
    assert found == pytest.approx(expected, rel=0.3 * spacing**2)


@pytest.mark.parametrize("shape", [(1, 2), (7, 300), (64, 33), (9, 20, 14)])
def test_the_norm_of_noise_obeys_parseval(shape):
    f = np.random.default_rng(0).normal(size=shape)
    expected = np.sqrt((f**2).sum() * 0.3 ** len(shape))
    assert radon.sobolev_norm(f, 0, spacing=0.3) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("s", [-0.99, -0.5, 0, 0.7])
@pytest.mark.parametrize("sd", [1e-3, 50])
def test_homogeneous_norms_of_a_gaussian(s, sd):
    f = normal(lattice((120, 120), sd / 10), 0, sd)
    expected = np.sqrt(gamma(s + 1) / (4 * pi * sd ** (2 * s + 2)))
    assert radon.sobolev_norm(f, s, s, sd / 10) == pytest.approx(expected, rel=1e-6)


@GRIDS
def test_the_negative_norm_is_the_energy_distance(shape, spacing):
    x, d = lattice(shape, spacing), len(shape)
    laws = [(0.6, 0.7), (-0.5, 0.8)]
    first, second = (normal(x, *law) / normal(x, *law).sum() / spacing**d for law in laws)
    norm = radon.sobolev_norm(first - second, -(d + 1) / 2, -(d + 1) / 2, spacing)
    draws = [
        stats.qmc.MultivariateNormalQMC(np.full(d, mean), sd**2 * np.eye(d), seed=0).random(2048)
        for mean, sd in laws
    ]
    assert radon.sobolev_distance(*draws) == pytest.approx(norm, rel=5e-3)
    assert norm / rf.energy_distance(*draws) == pytest.approx(
        {2: 2 * pi, 3: 8 * pi}[d] ** -0.5, rel=5e-3
    )


def test_sliced_wasserstein_is_comparable_to_the_negative_norm():
    """Near the uniform law on a disc, SW₂ lies between two multiples of the norm, at any ripple."""
    spacing = 1 / 128
    x = lattice((256, 256), spacing)
    disc = np.linalg.norm(x, axis=-1) < 1
    bump = np.maximum(1 - 4 * (x**2).sum(-1), 0) ** 3
    directions = radon.even_directions(2, 60)
    levels = (np.arange(4000) + 0.5) / 4000

    def quantiles(density):
        sinogram = radon.transform(density, directions, spacing)
        sums = np.maximum.accumulate(sinogram.values.cumsum(1) * spacing, axis=1)
        return np.array([np.interp(levels, row, sinogram.offsets) for row in sums])

    for frequency in (3, 10, 30):
        ripple = 0.1 * bump * np.sin(frequency * x[..., 0]) / pi
        sliced = np.sqrt(np.mean((quantiles(disc / pi) - quantiles(disc / pi + ripple)) ** 2))
        # 2·norm² is the mean of ∫(F − G)², and the disc's projections have density 2√(1 − p²)/π.
        norm = np.sqrt(2) * radon.sobolev_norm(ripple, -1.5, -1.5, spacing)
        assert 0.98 * norm / np.sqrt(2 / pi) < sliced < norm / np.sqrt(np.sqrt(3) / pi)


@pytest.mark.parametrize("d", [2, 3])
def test_near_a_discrete_measure_slicing_only_divides_by_the_dimension(d):
    x, moves = np.random.default_rng(0).normal(size=(2, 8, d))
    gaps = []
    for delta in (1e-1, 1e-2, 1e-3):
        lower, upper = radon.length_bounds(x, x + delta * moves)
        assert upper == pytest.approx(radon.path_length([x, x + delta * moves]))
        gaps.append(1 - (lower / upper) ** 2)
        assert gaps[-1] < 2 * len(x) * delta
    assert gaps[0] > 5 * gaps[1] > 0


def test_speeds_and_lengths_of_particles():
    velocities = [[3, 4], [0, 0]]
    assert radon.particle_metric_derivative(velocities, weights=[1, 3]) == pytest.approx(
        2.5 / 2**0.5
    )
    angles = np.linspace(0, 2 * pi, 1001)
    circle = np.c_[np.cos(angles), np.sin(angles)][:, None]
    assert radon.path_length(circle) == pytest.approx(2 * pi / np.sqrt(2), rel=1e-5)


@GRIDS
def test_speeds_of_densities(shape, spacing):
    x, d = lattice(shape, spacing), len(shape)
    density = 7 * normal(x, 0, 0.8)
    assert radon.metric_derivative(density, 0 * x + 2) == pytest.approx(2, rel=1e-3)
    assert radon.metric_derivative(density, x) == pytest.approx(0.8, rel=0.01)  # N(0, sd²) dilates
    turning = np.cross(np.eye(3)[2], np.pad(x, [(0, 0)] * d + [(0, 3 - d)]))[..., :d]
    assert radon.metric_derivative(density, turning) < 0.01  # though its particles move


def test_exact_values_of_sj2():
    assert radon.sj2(np.ones(7), 1 / 7) == pytest.approx(1 / 6, rel=1e-14)
    assert radon.sj2([0, 0, 5, 0], 3.0) == pytest.approx(9 / 6, rel=1e-14)
    ball = np.linalg.norm(lattice((44, 44, 44), 0.05), axis=-1) < 1
    assert radon.sj2(ball, 0.05) == pytest.approx(19 / 45, rel=0.015)


def test_sj2_of_a_gaussian_grows_with_its_grid_without_bound():
    values = [radon.sj2(stats.norm.pdf(np.arange(-r, r, 1e-3)), 1e-3) for r in (8, 16, 32)]
    assert np.diff(values) == pytest.approx(2 * np.log(2), rel=0.02)
    with pytest.raises(ValueError, match="infinite"):
        radon.sj2(rf.targets.gaussian([0.0]))


def test_sj2_bounds_the_sampling_error():
    """E SW₂² ≤ 2 SJ₂ / (n + 1) (Bobkov and Ledoux), and n E SW₂² tends to SJ₂ for the square."""
    sj2, cube = radon.sj2(np.ones((100, 100)), 0.01), rf.targets.uniform_cube(2)
    square, directions = 0.5 + lattice((100, 100), 0.01).reshape(-1, 2), radon.even_directions(2, 8)
    for n in (4, 64):
        errors = np.array(
            [
                rf.sliced_wasserstein(cube.draw(n, seed), square, directions=directions)
                for seed in range(300)
            ]
        )
        assert 0.7 * sj2 / n < np.mean(errors**2) < 2 * sj2 / (n + 1)
        assert errors.max() < 3 * np.sqrt(sj2) * np.log(n) / np.sqrt(n)


def test_a_sliced_interpolation_need_not_be_a_measure():
    spacing, shape = 0.05, (161, 161)
    x = lattice(shape, spacing)
    first = (normal(x, [1.5, 0], 0.3) + normal(x, [-1.5, 0], 0.3)) / 2
    ends = [radon.transform(f, spacing=spacing) for f in (first, first.T)]
    edges = np.r_[ends[0].offsets - spacing / 2, ends[0].offsets[-1] + spacing / 2]
    levels = stats.norm.cdf(np.linspace(-4.5, 4.5, 4001))

    def quantiles(row):
        return np.interp(levels, np.maximum.accumulate(np.r_[0, row.cumsum() * spacing]), edges)

    def inverse_at(time):
        rows = [
            np.diff(np.interp(edges, (1 - time) * quantiles(a) + time * quantiles(b), levels))
            for a, b in zip(ends[0].values, ends[1].values, strict=True)
        ]
        return radon.invert(replace(ends[0], values=np.array(rows) / spacing), shape)

    start, middle = inverse_at(0), inverse_at(0.5)
    assert start.min() > -0.01 * start.max()
    assert middle.min() < -0.1 * middle.max()


ONES = np.ones((4, 4))
LINES = radon.Sinogram(np.ones((2, 5)), np.eye(2))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: radon.transform(np.ones(4)), "2 or 3 dimensions, not 1"),
        (lambda: radon.transform(np.ones((2,) * 4)), "2 or 3 dimensions, not 4"),
        (lambda: radon.transform(np.ones((3, 0))), "side of length 0"),
        (lambda: radon.transform([[1, 1], [1, np.nan]]), "NaN in row 1"),
        (lambda: radon.transform(ONES, np.eye(3)), r"directions must have shape \(m, 2\)"),
        (lambda: radon.transform(ONES, spacing=0), "spacing must be positive"),
        (lambda: radon.transform_points([[1e9, 0]], np.eye(2), 1e-9), "memory"),
        (lambda: radon.dual(LINES, (4, 4, 4)), "shape has 3 dimensions"),
        (lambda: radon.invert(LINES, (10**7, 10**7)), "memory"),
        (lambda: radon.invert(replace(LINES, values=ONES), (4, 4)), "4 rows, but 2 directions"),
        (lambda: radon.sobolev_norm(ONES, -1, -1), "infinite"),
        (lambda: radon.sobolev_norm(ONES, -2, -2), "t is too low"),
        (lambda: radon.sj2([1, 0, 1]), "infinite"),
        (lambda: radon.sj2(-ONES), "must not be negative"),
        (lambda: radon.metric_derivative(0 * ONES, np.ones((4, 4, 2))), "zero everywhere"),
        (lambda: radon.metric_derivative(ONES, ONES), r"velocity must have shape \(4, 4, 2\)"),
        (lambda: radon.path_length(ONES), "path must have shape"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
