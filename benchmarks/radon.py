"""`radonflow.radon`, beside scikit-image and SciPy.

scikit-image covers only a grid's inscribed circle, where radonflow covers the whole square.
"""

import warnings
from functools import partial

import numpy as np
from scipy import fft
from skimage import data
from skimage.transform import iradon, resize
from skimage.transform import radon as skimage_radon

from benchmarks.harness import CORES, POOL, Case, cases, on_one_blas_thread
from radonflow import radon

SIDES = [(33,), (257,)]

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
    )


@cases("radon.invert", SIDES)
def invert(side):
    image, degrees, directions = phantom(side)
    ours, theirs = radon.transform(image, directions), skimage_radon(image, degrees)

    def peer(share):
        return iradon(theirs[:, share], degrees[share]) * (len(degrees[share]) / side)

    return Case(
        partial(radon.invert, ours, image.shape),
        with_threads("scikit-image", peer, side, sum),
        describe=lambda found: f"error {np.linalg.norm(found - image) / np.linalg.norm(image):.2%}",
    )


def fft_norm(values, axes, weight):
    """From an FFT padded to twice the size, which suits only a weight that is smooth at zero."""
    size = fft.next_fast_len(2 * values.shape[-1], real=True)
    spectrum = fft.rfftn(values, (size,) * axes, workers=-1 if values.size > 10_000 else 1)
    frequencies = [*[fft.fftfreq(size)] * (axes - 1), fft.rfftfreq(size)]
    powers = abs(spectrum) ** 2 * weight(sum((2 * np.pi * f) ** 2 for f in np.ix_(*frequencies)))
    return np.sqrt((2 * powers.sum() - powers[..., 0].sum()) / size**axes)


@cases("radon.sobolev_norm", [(33, 2), (257, 2), (1025, 2), (48, 3)])
def sobolev_norm(side, d):
    grid = bump(side, d)
    return Case(
        partial(radon.sobolev_norm, grid, 0.5),
        {"SciPy's FFT": partial(fft_norm, grid, d, lambda squares: np.sqrt(1 + squares))},
        agree=1e-6,
    )


@cases("radon.sobolev_norm", [(257, "sinogram")])
def sinogram_norm(side, of):
    sinogram = radon.transform(bump(side, 2))
    scale = 1 / (2 * len(sinogram.values))
    peer = partial(fft_norm, sinogram.values, 1, lambda squares: scale * np.sqrt(1 + squares))
    return Case(
        partial(radon.sobolev_norm, sinogram, 0.5),
        {"SciPy's FFT": peer},
        agree=1e-6,
    )
