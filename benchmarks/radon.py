"""The Radon transform and its inversion, beside scikit-image's on the Shepp–Logan phantom."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from skimage import data, transform

from benchmarks.harness import best_seconds, duration, print_header, print_row
from radonflow import radon

POOL = ThreadPoolExecutor(os.cpu_count())


def in_threads(work, degrees):
    """scikit-image has no threads of its own, so each core takes a share of the angles."""
    shares = np.array_split(np.arange(len(degrees)), os.cpu_count())
    return list(POOL.map(work, shares))


def compare(side):
    image = transform.resize(data.shepp_logan_phantom(), (side, side))
    degrees = np.linspace(0, 180, side, endpoint=False)
    directions = np.c_[-np.sin(np.radians(degrees)), np.cos(np.radians(degrees))]
    theirs, ours = transform.radon(image, degrees), radon.transform(image, directions)
    inside = ours.values[:, np.abs(ours.offsets) <= side // 2]

    def error(found, expected=image):
        return f"{np.linalg.norm(found - expected) / np.linalg.norm(expected):.2%}"

    errors = error(radon.invert(ours, image.shape)), error(transform.iradon(theirs, degrees))
    for name, own, peer, agreement in [
        (
            "transform",
            partial(radon.transform, image, directions),
            lambda share: transform.radon(image, degrees[share]),
            f"differ by {error(inside, theirs.T)}",
        ),
        (
            "invert",
            partial(radon.invert, ours, image.shape),
            lambda share: transform.iradon(theirs[:, share], degrees[share]),
            "errors {} and {}".format(*errors),
        ),
    ]:
        seconds = best_seconds(own)
        alone, shared = partial(peer, slice(None)), partial(in_threads, peer, degrees)
        best = min(best_seconds(alone), best_seconds(shared))
        print_row(name, side, duration(seconds), duration(best), f"{best / seconds:.1f}", agreement)


if __name__ == "__main__":
    print_header("Function", "Side and angles", "radonflow", "scikit-image", "Ratio", "Results")
    for side in (33, 129, 513):
        compare(side)
    print_header("Cube's side", "Directions", "transform", "invert")
    for side in (32, 64):
        cube = np.random.default_rng(0).random((side,) * 3)
        sinogram = radon.transform(cube)
        calls = partial(radon.transform, cube), partial(radon.invert, sinogram, cube.shape)
        print_row(side, len(sinogram.values), *(duration(best_seconds(call)) for call in calls))
