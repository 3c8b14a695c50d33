"""Kernel measures and SVGD beside blocked NumPy, KeOps, BlackJAX and NumPyro, all on every core.

Name the parts to run: measures, svgd, keops, jax, peak, memory. By default, all.
"""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from threadpoolctl import ThreadpoolController
from timing import best_seconds, duration, print_header, print_row

import radonflow as rf

BLOCK = 256
BLAS = ThreadpoolController()
POOL = ThreadPoolExecutor(len(os.sched_getaffinity(0)))


def over_blocks(n, work):
    """Each thread takes whole blocks of rows, since NumPy's own exp runs on one core."""
    if n <= BLOCK:
        return [work(0)]
    with BLAS.limit(limits=1):
        return list(POOL.map(work, range(0, n, BLOCK)))


def for_products(x):
    """Two matrices whose product is the squared distances."""
    squares, ones = np.sum(x**2, axis=1)[:, None], np.ones((len(x), 1))
    return np.hstack([x, squares, ones]), np.hstack([-2 * x, ones, squares])


def symmetric_total(n, tile_sum):
    def row(i):
        return sum((1 + (j > i)) * tile_sum(i, j) for j in range(i, n, BLOCK))

    return sum(over_blocks(n, row))


def numpy_mmd(x, y, b):
    left, right = for_products(np.vstack([x, y]))
    right *= -0.5 / b**2
    w = np.r_[np.full(len(x), 1 / len(x)), np.full(len(y), -1 / len(y))]

    def tile_sum(i, j):
        tile = left[i : i + BLOCK] @ right[j : j + BLOCK].T
        return w[i : i + BLOCK] @ np.exp(tile, out=tile) @ w[j : j + BLOCK]

    return np.sqrt(symmetric_total(len(w), tile_sum))


def numpy_ksd(x, s, b):
    """With the IMQ kernel q^−½, k_π = q^−½ (s·s′ + (z·Δs + d − 3 + 3/q) / (b² q))."""
    n, d = x.shape
    left, right = for_products(x / b)
    own, ones = np.sum(x * s, axis=1)[:, None] + (d - 3) / 2, np.ones((n, 1))
    near, far = np.hstack([x, s, own, ones]) / b**2, np.hstack([-s, -x, ones, own])

    def tile_sum(i, j):
        rows, cols = slice(i, i + BLOCK), slice(j, j + BLOCK)
        inverse = left[rows] @ right[cols].T
        inverse += 1
        np.reciprocal(inverse, out=inverse)
        tile = near[rows] @ far[cols].T
        tile += 3 / b**2 * inverse
        tile *= inverse
        tile += s[rows] @ s[cols].T
        return np.vdot(tile, np.sqrt(inverse, out=inverse))

    return np.sqrt(symmetric_total(n, tile_sum)) / n


def numpy_median(x):
    n = len(x)
    left, right = for_products(x)
    squares = np.empty(n * (n - 1) // 2)

    def fill(i):
        start, rows = i * (2 * n - i - 1) // 2, left[i : i + BLOCK]
        within = (rows @ right[i : i + BLOCK].T)[~np.tri(len(rows), dtype=bool)]
        squares[start : start + within.size] = within
        rest = squares[start + within.size :][: len(rows) * (n - i - len(rows))]
        np.matmul(rows, right[i + BLOCK :].T, out=rest.reshape(len(rows), -1))

    over_blocks(n, fill)
    middle = len(squares) // 2
    squares.partition(middle)
    lower = squares[middle] if len(squares) % 2 else squares[:middle].max()
    return (np.sqrt(lower) + np.sqrt(squares[middle])) / 2


def numpy_svgd(x, step, b=None):
    n = len(x)
    b = b or numpy_median(x) / np.sqrt(2 * np.log(n))
    left, right = for_products(x)
    right *= -0.5 / b**2
    values = np.hstack([-x - x / b**2, np.ones((n, 1))])

    def velocity(i):
        sums = 0
        for j in range(0, n, BLOCK):
            tile = left[i : i + BLOCK] @ right[j : j + BLOCK].T
            sums += np.exp(tile, out=tile) @ values[j : j + BLOCK]
        return sums[:, :-1] + sums[:, -1:] * x[i : i + BLOCK] / b**2

    return x + step / n * np.vstack(over_blocks(n, velocity))


def draws(n, d, seed=0):
    return np.random.default_rng(seed).normal(size=(n, d))


def svgd_run(x, b=None):
    target = rf.targets.gaussian(np.zeros(x.shape[1]), 1.0)
    method = rf.SVGD(kernel=rf.GaussianKernel(b), step_size=1e-3)
    run = rf.start_sampling(target, method=method, init=x, steps=10**9)
    run.step()  # evaluates the start
    return run


def side_by_side(ours, *peers):
    """Our time, then each peer's with its ratio to ours."""
    time.sleep(0.15)  # until the threads of the last peer stop spinning
    own = best_seconds(ours, 0.15)
    times = [best_seconds(peer, 0.15) for peer in peers]
    return duration(own), *(f"{duration(seconds)} ({seconds / own:.1f}×)" for seconds in times)


def agreeing(ours, peer):
    np.testing.assert_allclose(ours(), peer(), rtol=1e-7)
    return side_by_side(ours, peer)


def measures_row(n, d):
    x, y, b = draws(n, d), draws(n, d, 1), np.sqrt(d)
    mmd = agreeing(lambda: rf.mmd(x, y, rf.GaussianKernel(b)), lambda: numpy_mmd(x, y, b))
    ksd = agreeing(lambda: rf.ksd(x, -x, rf.IMQKernel(b)), lambda: numpy_ksd(x, -x, b))
    print_row(n, d, *mmd, *ksd)


def measures():
    print_header("n", "d", "MMD", "blocked NumPy", "KSD", "blocked NumPy")
    for n in (256, 4096, 16384):
        for d in (2, 10, 32, 256):
            measures_row(n, d)


def svgd_row(n, d):
    x, b = draws(n, d), np.sqrt(d)
    run = svgd_run(x)
    run.step()
    if n <= 4096:
        np.testing.assert_allclose(run.points, numpy_svgd(x, 1e-3), atol=1e-12)
    median = side_by_side(run.step, lambda: numpy_svgd(x, 1e-3))
    print_row(n, d, *median, *side_by_side(svgd_run(x, b).step, lambda: numpy_svgd(x, 1e-3, b)))


def svgd():
    print_header("n", "d", "median rule", "blocked NumPy", "fixed bandwidth", "blocked NumPy")
    for n in (256, 4096, 16384):
        for d in (2, 32, 256):
            svgd_row(n, d)


def keops_row(n, d):
    from pykeops.numpy import LazyTensor

    x, y, b = draws(n, d), draws(n, d, 1), np.sqrt(d)

    def mean(u, v):
        squares = LazyTensor(u[:, None]).sqdist(LazyTensor(v[None]))
        return (squares * (-0.5 / b**2)).exp().sum(axis=1).mean() / n

    def keops_mmd():
        return np.sqrt(mean(x, x) - 2 * mean(x, y) + mean(y, y))

    print_row(n, d, *agreeing(lambda: rf.mmd(x, y, rf.GaussianKernel(b)), keops_mmd))


def keops():
    print_header("n", "d", "MMD", "KeOps")
    for d in (2, 32):
        keops_row(4096, d)


def jax_row(n, d):
    import blackjax
    import jax
    import numpyro
    import optax
    from numpyro.contrib.einstein import SVGD, RBFKernel

    x = draws(n, d)
    black = blackjax.svgd(lambda z: -z, optax.sgd(1e-3))
    black_state, black_step = black.init(x.astype("f4")), jax.jit(black.step)

    def model():
        numpyro.sample("x", numpyro.distributions.Normal().expand([d]).to_event(1))

    pyro = SVGD(model, numpyro.optim.SGD(1e-3), RBFKernel(), num_stein_particles=n)
    pyro_state, pyro_step = pyro.init(jax.random.key(0)), jax.jit(pyro.update)
    peers = [
        lambda: jax.block_until_ready(black_step(black_state)),
        lambda: jax.block_until_ready(pyro_step(pyro_state)),
    ]
    for compile_once in peers:
        compile_once()
    print_row(n, d, *side_by_side(svgd_run(x).step, *peers))


def jax():
    print_header("n", "d", "SVGD step", "BlackJAX, float32", "NumPyro, float32")
    for n, d in ((256, 2), (256, 32), (256, 256), (2048, 2), (2048, 32)):
        jax_row(n, d)


def peak_row(d, rate):
    n = 8192
    x, kernel = draws(n, d), rf.GaussianKernel(np.sqrt(d))
    # Multiply-adds for a pair: d for the distance, 9 for exp, and one for each number summed.
    mmd, step = lambda: rf.mmd(x[: n // 2], x[n // 2 :], kernel), svgd_run(x, np.sqrt(d)).step
    shares = [
        n * n / 2 * count / best_seconds(work) / rate
        for work, count in ((mmd, d + 10), (step, 3 * d + 11))
    ]
    with_one = best_seconds(lambda: rf.mmd(x[: n // 2], x[n // 2 :], kernel, threads=1))
    print_row(d, *(f"{share:.0%}" for share in shares), f"{with_one / best_seconds(mmd):.2f}×")


def peak():
    a = draws(3000, 3000)
    rate = 3000**3 / best_seconds(lambda: a @ a, 1)
    print(f"\nA large matrix product runs at {2 * rate / 1e9:.0f} GFLOP/s.")
    time.sleep(0.3)  # until the threads of BLAS stop spinning
    print_header("d", "MMD's share of that", "SVGD's share", "all threads over one")
    for d in (2, 10, 32, 256):
        peak_row(d, rate)


def memory():
    script = """
import numpy as np, radonflow as rf, re
rf.mmd(*np.random.default_rng(0).normal(size=(2, 200_000, 10)))
print(int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) // 1024)
"""
    start = time.perf_counter()
    megabytes = int(subprocess.check_output([sys.executable, "-c", script]))
    seconds = duration(time.perf_counter() - start)
    print(f"\nMMD of two sets of 200,000 points in 10 dimensions: {seconds}, {megabytes} MiB.")


if __name__ == "__main__":
    for part in sys.argv[1:] or ["measures", "svgd", "keops", "jax", "peak", "memory"]:
        globals()[part]()
