"""`radonflow.radon`, beside scikit-image and NumPy.

scikit-image covers only a grid's inscribed circle, where radonflow covers the whole square, and has
no 3-D transform.
"""

import warnings
from functools import partial

import numpy as np
import ot
from scipy import fft
from scipy.special import gammaln
from skimage import data
from skimage.transform import iradon, resize
from skimage.transform import radon as skimage_radon

from benchmarks.blocked import energy_distance
from benchmarks.harness import CORES, POOL, Case, cases, draws, on_one_blas_thread, weights_for
from benchmarks.transport import equal_squares, unit_rows
from radonflow import radon

SIDES = [(33,), (129,), (513,)]
CUBES = [(32, 3), (64, 3)]

# Resizing blurs the phantom a little past its circle.
warnings.filterwarnings("ignore", "Radon transform: image must be zero")


def with_threads(name, work, count, join):
    """Peers from a function of some of `count` directions: alone, and a share on each core."""
    shares = np.array_split(np.arange(count), CORES)
    return {
        name: partial(work, slice(None)),
        f"{name} (threads)": on_one_blas_thread(lambda: join(list(POOL.map(work, shares)))),
    }


def phantom(side):
    """The Shepp–Logan image, and as many angles as its side in both libraries' terms."""
    degrees = np.linspace(0, 180, side, endpoint=False)
    directions = np.c_[-np.sin(np.radians(degrees)), np.cos(np.radians(degrees))]
    return resize(data.shepp_logan_phantom(), (side, side)), degrees, directions


def bump(side, d):
    """A smooth density that vanishes outside the inscribed ball."""
    axes = np.meshgrid(*[np.linspace(-1.1, 1.1, side)] * d, indexing="ij")
    return np.maximum(1 - sum(axis**2 for axis in axes), 0) ** 3


@cases("radon.transform", SIDES)
def transform(side):
    image, degrees, directions = phantom(side)
    return Case(
        partial(radon.transform, image, directions),
        with_threads("scikit-image", lambda s: skimage_radon(image, degrees[s]), side, np.hstack),
        native=("transform", image, 2, directions),
    )


@cases("radon.transform", CUBES)
def transform_cube(side, d):
    cube = bump(side, d)
    return Case(partial(radon.transform, cube), native=("transform", cube, d, None))


def back_projection(function, side, **options):
    image, degrees, directions = phantom(side)
    ours, theirs = radon.transform(image, directions), skimage_radon(image, degrees)

    def peer(share):
        return iradon(theirs[:, share], degrees[share], **options) * (len(degrees[share]) / side)

    def error(found):
        return f"error {np.linalg.norm(found - image) / np.linalg.norm(image):.2%}"

    return Case(
        partial(getattr(radon, function), ours, image.shape),
        with_threads("scikit-image", peer, side, sum),
        native=(function, ours.values, directions, side),
        describe=error if function == "invert" else None,
    )


@cases("radon.dual", SIDES)
def dual(side):
    return back_projection("dual", side, filter_name=None)


@cases("radon.invert", SIDES)
def invert(side):
    return back_projection("invert", side)


@cases("radon.invert", CUBES)
def invert_cube(side, d):
    sinogram = radon.transform(bump(side, d))
    return Case(
        partial(radon.invert, sinogram, (side,) * d),
        native=("invert", sinogram.values, sinogram.directions, side),
    )


@cases("radon.even_directions", [(50, 2), (100_001, 3), (1000, 500)])
def even_directions(count, d):
    def numpy():
        if d > 3:
            return unit_rows(count, d)
        k = np.arange(count)
        if d == 2:
            return np.column_stack([np.cos(k * (np.pi / count)), np.sin(k * (np.pi / count))])
        angles, heights = k * (4 * np.pi / (1 + 5**0.5)), (k + 0.5) / count
        radii = np.sqrt(1 - heights**2)
        return np.column_stack([radii * np.cos(angles), radii * np.sin(angles), heights])

    return Case(
        partial(radon.even_directions, d, count),
        {"NumPy": numpy},
        native=("even_directions", d, count),
        agree=1e-9 if d <= 3 else None,
        takes_threads=False,
    )


@cases("radon.project", [(50, 2, 32), (10_001, 10, 256), (1_000_000, 3, 16), (2000, 5000, 200)])
def project(n, d, directions):
    x, directions = draws(n, d), draws(directions, d, 1)
    return Case(
        partial(radon.project, x, directions),
        {"NumPy": lambda: directions / np.linalg.norm(directions, axis=1)[:, None] @ x.T},
        native=("project", x, directions),
        agree=1e-12,
        goal=1,
    )


@cases("radon.transform_points", [(50, 2, 32), (10_001, 10, 256), (1_000_000, 3, 16)])
def transform_points(n, d, directions):
    x, directions, spacing = draws(n, d), unit_rows(directions, d), 0.1

    def numpy(share):
        middle = np.ceil(np.sqrt(np.einsum("ij,ij->i", x, x).max()) / spacing) + 1
        size, rows = 2 * int(middle) + 1, []
        for direction in directions[share] / spacing:
            places = x @ direction
            places += middle
            below = places.astype(np.intp)
            places -= below
            above = np.bincount(below, places, size)
            rows.append(np.bincount(below, minlength=size) - above)
            rows[-1][1:] += above[:-1]
        return np.array(rows) / (n * spacing)

    return Case(
        lambda **threads: radon.transform_points(x, directions, spacing, **threads).values,
        with_threads("NumPy", numpy, len(directions), np.vstack),
        native=("transform_points", x, directions, spacing),
        agree=1e-9,
    )


def fft_norm(values, axes, weight):
    """From an FFT padded to twice the size, which suits only a weight that is smooth at zero."""
    size = fft.next_fast_len(2 * values.shape[-1], real=True)
    spectrum = fft.rfftn(values, (size,) * axes, workers=-1 if values.size > 10_000 else 1)
    frequencies = [*[fft.fftfreq(size)] * (axes - 1), fft.rfftfreq(size)]
    powers = abs(spectrum) ** 2 * weight(sum((2 * np.pi * f) ** 2 for f in np.ix_(*frequencies)))
    return np.sqrt((2 * powers.sum() - powers[..., 0].sum()) / size**axes)


@cases("radon.sobolev_norm", [(33, 2), (257, 2), (48, 3)])
def sobolev_norm(side, d):
    grid = bump(side, d)
    return Case(
        partial(radon.sobolev_norm, grid, 0.5),
        {"SciPy's FFT": partial(fft_norm, grid, d, lambda squares: np.sqrt(1 + squares))},
        native=("sobolev_norm", grid, d),
        agree=1e-2,
    )


@cases("radon.sobolev_norm", [(33, "sinogram"), (257, "sinogram")])
def sinogram_norm(side, of):
    sinogram = radon.transform(bump(side, 2))
    scale = 1 / (2 * len(sinogram.values))
    peer = partial(fft_norm, sinogram.values, 1, lambda squares: scale * np.sqrt(1 + squares))
    return Case(
        partial(radon.sobolev_norm, sinogram, 0.5),
        {"SciPy's FFT": peer},
        native=("sinogram_norm", sinogram.values, sinogram.directions),
        agree=1e-6,
    )


@cases("radon.sobolev_distance", [(50, 73, 2), (4096, 3001, 10)])
def sobolev_distance(n, m, d):
    x, y = draws(n, d), draws(m, d, 1)
    factor = np.pi ** ((d - 1) / 2) / (2 * np.exp(gammaln((d + 1) / 2)) * (2 * np.pi) ** (d - 1))

    return Case(
        partial(radon.sobolev_distance, x, y),
        {"NumPy": on_one_blas_thread(lambda: np.sqrt(factor) * energy_distance(x, y))},
        native=("sobolev_distance", x, y),
        agree=1e-6,
    )


def mean_over_sinograms(fields, value):
    """scikit-image's transforms of 2-D fields, on as many angles as radonflow takes."""
    count = int(np.ceil(np.pi / 2 * len(fields[0])))
    degrees = np.arange(count) * (180 / count)

    def values(share):
        return value(
            np.radians(degrees[share]), *(skimage_radon(f, degrees[share]) for f in fields)
        )

    peers = with_threads("scikit-image", values, count, np.concatenate)
    return {name: on_one_blas_thread(lambda f=peer: f().mean()) for name, peer in peers.items()}


@cases("radon.metric_derivative", [(33, 2), (201, 2), (32, 3)])
def metric_derivative(side, d):
    density = bump(side, d)
    density /= density.sum()
    velocity = np.moveaxis(np.indices(density.shape) / side, 0, -1).copy()

    def action(angles, mass, first, second):
        flux = np.cos(angles) * second - np.sin(angles) * first
        return (flux**2 / np.maximum(mass, 1e-300)).sum(axis=0)

    fields = density, density * velocity[..., 0], density * velocity[..., 1]
    return Case(
        lambda **threads: radon.metric_derivative(density, velocity, **threads) ** 2,
        mean_over_sinograms(fields, action) if d == 2 else {},
        native=("metric_derivative", density, d, velocity.reshape(-1, d)),
        agree=1e-2,
    )


@cases("radon.sj2", [(33, 2), (201, 2), (32, 3)])
def sj2(side, d):
    density = bump(side, d)

    def integral(_, mass):
        below = mass.cumsum(axis=0) - mass / 2
        above = mass[::-1].cumsum(axis=0)[::-1] - mass / 2
        return (below * above / np.maximum(mass, 1e-300)).sum(axis=0)

    return Case(
        partial(radon.sj2, density),
        mean_over_sinograms([density / density.sum()], integral) if d == 2 else {},
        native=("sj2", density, d),
        agree=5e-2,
    )


def numpy_speed(velocities, weights):
    if weights is None:
        return np.sqrt(np.vdot(velocities, velocities) / velocities.size)
    squares = np.einsum("ij,ij->i", velocities, velocities)
    return np.sqrt(weights @ squares / (weights.sum() * velocities.shape[1]))


@cases("radon.particle_metric_derivative", [(50, 2), (10_001, 10, True), (1_000_000, 20)])
def particle_metric_derivative(n, d, weighted=False):
    velocities, weights = draws(n, d), weights_for(n, True) if weighted else None
    return Case(
        partial(radon.particle_metric_derivative, velocities, weights=weights),
        {"NumPy": partial(numpy_speed, velocities, weights)},
        native=("particle_metric_derivative", velocities, weights),
        agree=1e-12,
        goal=2 if weighted else 1,
        takes_threads=False,
    )


@cases("radon.path_length", [(10, 50, 2), (300, 1024, 10, True), (11, 300_000, 3)])
def path_length(steps, n, d, weighted=False):
    path, weights = (
        draws(steps * n, d).reshape(steps, n, d),
        weights_for(n, True) if weighted else None,
    )
    return Case(
        partial(radon.path_length, path, weights=weights),
        {
            "NumPy": lambda: sum(
                numpy_speed(path[k] - path[k - 1], weights) for k in range(1, steps)
            )
        },
        native=("path_length", path, d, weights),
        agree=1e-12,
        takes_threads=False,
    )


@cases("radon.length_bounds", [(50, 2), (1500, 3)])
def length_bounds(n, d):
    x, y, directions = draws(n, d), draws(n, d, 1), radon.even_directions(d, 1024)

    def peer():
        exact = ot.emd2([], [], ot.dist(x, y), numItermax=10**9)
        return np.sqrt([equal_squares(x, y, directions).mean(), exact / d])

    return Case(
        partial(radon.length_bounds, x, y),
        {"POT and NumPy": peer},
        native=("length_bounds", x, y),
        agree=1e-8,
    )
