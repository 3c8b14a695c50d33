"""Careful NumPy versions of one step of the main flows, on the target N(0, I)."""

import numpy as np

from benchmarks import blocked

OFFSETS = np.arange(-40, 41) / 8
KERNEL = np.exp(-(OFFSETS**2) / 2)
SLOPE = OFFSETS * KERNEL


def svgd(x, step):
    b = blocked.median_distance(x) / np.sqrt(2 * np.log(len(x)))
    sums = blocked.product(blocked.gaussian_tiles(x, b), blocked.with_ones((-1 - 1 / b**2) * x))
    return x + step / len(x) * (sums[:, :-1] + sums[:, -1:] / b**2 * x)


def radon_speeds(p, a):
    """The Radon–Wasserstein speeds along each row of p, by linear binning on one long grid."""
    count, n = p.shape
    bandwidths = 2 * p.std(axis=1, keepdims=True) * n**-0.2
    place = p - p.min(axis=1, keepdims=True)
    place *= 8 / bandwidths
    node = place.astype(np.intp)
    place -= node
    size = node.max() + len(KERNEL)
    node += size * np.arange(count)[:, None]

    def spread(weights, upper_weights):
        whole, upper = (
            np.bincount(node.ravel(), w, size * count) for w in (weights, upper_weights)
        )
        return whole - np.diff(upper, prepend=0)

    mass, force = spread(None, place.ravel()), spread(a.ravel(), (place * a).ravel())
    push = np.convolve(mass, SLOPE, "same") / bandwidths.repeat(size)
    speed = (np.convolve(force, KERNEL, "same") + push) / (np.convolve(mass, KERNEL, "same") + 0.02)
    place *= np.diff(speed).take(node)
    place += speed.take(node)
    return place


def radon_frame(x, step, frame):
    """A function that steps along each row of `frame`. The frame and buffers cost it nothing."""
    n, speeds = len(x), np.empty((len(frame), len(x)))
    positions, scores, moved = np.empty_like(speeds), np.empty_like(speeds), np.empty_like(x)
    block = max(256, 2**16 // x.shape[1])

    def project(rows):
        np.matmul(frame, x[rows].T, out=positions[:, rows])
        np.matmul(frame, -x[rows].T, out=scores[:, rows])

    def solve(lines):
        speeds[lines] = radon_speeds(positions[lines], scores[lines])

    def lift(rows):
        np.add(x[rows], speeds[:, rows].T @ (step * frame), out=moved[rows])

    def take_step():
        blocked.over_blocks(n, project, block)
        blocked.over_blocks(len(frame), solve, 1 + 2**15 // n)
        blocked.over_blocks(n, lift, block)

    take_step()
    return take_step


def authors_flow(x, step_size, steps, rng):
    """Radon–Wasserstein as its authors run it: one direction a step, in 32 bits."""
    from scipy.linalg.blas import sger

    x = np.asfortranarray(x, dtype=np.float32)
    thetas = rng.standard_normal((steps, x.shape[1]), dtype=np.float32)
    thetas /= np.linalg.norm(thetas, axis=1, keepdims=True)
    for theta in thetas:
        p, a = x @ theta, -x @ theta
        centred = p - p.sum() / len(p)
        bandwidth = 2 * np.sqrt(centred @ centred / len(p)) * len(p) ** -0.2
        place = (p - p.min()) * (8 / bandwidth)
        node = place.astype(np.intp)
        share = place - node
        size = node.max() + 2
        nodes, shares = np.concatenate([node, node + 1]), np.concatenate([1 - share, share])
        mass = np.bincount(nodes, shares, size)
        force = np.bincount(nodes, shares * np.concatenate([a, a]), size)
        numerator = np.convolve(force, KERNEL) + np.convolve(mass, SLOPE) / bandwidth
        speed = (numerator / (np.convolve(mass, KERNEL) + 0.02))[40:]
        u = speed[node] * (1 - share) + speed[node + 1] * share
        x = sger(step_size, u.astype(np.float32), theta, a=x, overwrite_a=True)
    return x
