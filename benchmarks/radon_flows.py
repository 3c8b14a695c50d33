"""The Radon flows' speed: beside a NumPy version of the authors' algorithm, and at scale."""

import re
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np

import radonflow as rf
from benchmarks.harness import best_seconds, duration, print_header, print_row

N = 1024
# Dimension: the authors' step size and step count, and the gain that their code reaches.
PUBLISHED = {2: (0.1, 100_000, 18_000), 32: (0.2, 50_000, 14), 256: (0.5, 20_000, 2.9)}


def numpy_flow(x, step_size, steps, rng):
    """Radon–Wasserstein on N(0, I): one direction a step, linear binning, 32 bits as in theirs."""
    from scipy.linalg.blas import sger

    x = np.asfortranarray(x, dtype=np.float32)
    offsets = np.arange(-40, 41) / 8
    kernel = np.exp(-(offsets**2) / 2)
    slope = offsets * kernel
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
        numerator = np.convolve(force, kernel) + np.convolve(mass, slope) / bandwidth
        speed = (numerator / (np.convolve(mass, kernel) + 0.02))[40:]
        u = speed[node] * (1 - share) + speed[node + 1] * share
        x = sger(step_size, u.astype(np.float32), theta, a=x, overwrite_a=True)
    return x


def gain(x):
    """The expected MMD² of independent draws over that of x, at bandwidth √d."""
    n, d = x.shape
    target = rf.targets.gaussian(np.zeros(d))
    independent = (1 - (d / (d + 2)) ** (d / 2)) / n
    return independent / rf.mmd(x, target, kernel=rf.GaussianKernel(np.sqrt(d))) ** 2


def race(dim, step_size, their_steps, wanted):
    target = rf.targets.gaussian(np.zeros(dim))
    starts = [target.draw(N, seed) for seed in range(3)]

    def ours(x, steps):
        return rf.sample(target, method="radon-sobolev", init=x, steps=steps, progress_bar=False)

    steps = 2
    while (reached := min(gain(ours(x, steps).points) for x in starts)) < wanted:
        steps = steps * 3 // 2
    seconds = best_seconds(lambda: ours(starts[0], steps))
    start = time.perf_counter()
    theirs = numpy_flow(starts[0], step_size, their_steps, np.random.default_rng(0))
    their_seconds = time.perf_counter() - start
    print_row(
        dim,
        f"{wanted:,}",
        f"{their_steps:,} steps, {duration(their_seconds)}, gain {gain(theirs):,.1f}",
        f"{steps} steps, {duration(seconds)}, gain {reached:,.1f}",
        f"{their_seconds / seconds:.0f}×",
    )


def peak_memory():
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def one_step(flow, n, dim, threads=None):
    """Seconds for one whole-frame step, and the process's growth over the particles' size."""
    target = rf.targets.gaussian(np.zeros(dim))
    x = np.random.default_rng(0).standard_normal((n, dim))
    before = peak_memory()
    method = flow(step_size=0.01, directions="frame")
    run = rf.start_sampling(target, method=method, init=x, steps=10**9, threads=threads)
    run.step()
    run.step()
    seconds = best_seconds(run.step, budget=0.6)
    return seconds, (peak_memory() - before) / x.nbytes


def in_a_fresh_process(*arguments):
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        return pool.submit(one_step, *arguments).result()


def main():
    print_header("d", "Gain to reach", "NumPy", "radonflow", "Sooner by")
    for dim, published in PUBLISHED.items():
        race(dim, *published)

    print_header("Flow", "n = 100,000", "n = 1,000,000", "Ratio", "Memory", "One thread")
    for flow in (rf.RadonSobolev, rf.RadonWasserstein):
        small, _ = one_step(flow, 100_000, 32)
        large, memory = in_a_fresh_process(flow, 1_000_000, 32)
        alone, _ = one_step(flow, 1_000_000, 32, threads=1)
        cells = duration(small), duration(large), f"{large / small:.1f}", f"{memory:.1f}×"
        print_row(flow.name, *cells, duration(alone))

    print_header("d", "Step with 1024 particles", "For each coordinate of each particle")
    for dim in (2, 32, 256, 4096):
        seconds, _ = one_step(rf.RadonSobolev, N, dim)
        print_row(dim, duration(seconds), f"{seconds / (N * dim) * 1e9:.1f} ns")


if __name__ == "__main__":
    main()
