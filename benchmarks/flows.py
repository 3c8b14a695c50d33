"""One plain step of each flow on N(0, I), scores included, beside NumPy, BlackJAX and NumPyro."""

import re
import time
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np

import radonflow as rf
from benchmarks import numpy_flows
from benchmarks.harness import (
    Case,
    best_seconds,
    cases,
    draws,
    duration,
    on_one_blas_thread,
    print_header,
    print_row,
    table,
)

STEP = 1e-3
PAIR_SIZES = [(50, 2), (257, 10), (4096, 32), (1001, 300)]
SVGD_SIZES = [(50, 2), (256, 2), (256, 32), (256, 256), (1001, 7), (4096, 2), (4096, 32)]
SVGD_SIZES += [(4096, 256), (16_384, 2), (16_384, 32), (200, 5000)]
RADON_SIZES = [(50, 2), (1024, 32), (100_003, 3), (10**6, 1)]
# Dimension: the authors' step size and step count, and the gain that their code reaches.
PUBLISHED = {2: (0.1, 100_000, 18_000), 32: (0.2, 50_000, 14), 256: (0.5, 20_000, 2.9)}


def started(method, x, threads=None):
    target = rf.targets.gaussian(np.zeros(x.shape[1]))
    run = rf.start_sampling(target, method=method, init=x, steps=10**9, threads=threads)
    run.step()  # evaluates the start
    run.step()  # grows the buffers
    return run


def stepping(method, x):
    """A function that takes the next step, of a run for each number of threads."""
    runs = {threads: started(method, x, threads) for threads in (None, 1)}
    return lambda threads=None: runs[threads].step()


def beside_numpy(method, x, peer, native, is_exact=True):
    if is_exact:
        target = rf.targets.gaussian(np.zeros(x.shape[1]))
        fit, theirs = rf.sample(target, method=method, init=x, steps=1), peer()
        np.testing.assert_allclose(
            theirs, fit.points if theirs.ndim == 2 else fit.weights, 0, 1e-11
        )
    goal = 1 if is_exact and x.shape[1] >= 256 else 2  # where products of matrices bound both
    return Case(stepping(method, x), {"NumPy": on_one_blas_thread(peer)}, native, goal=goal)


@cases("SVGD, median rule", SVGD_SIZES)
def svgd_by_median(n, d):
    x = draws(n, d)
    return beside_numpy(
        rf.SVGD(step_size=STEP), x, partial(numpy_flows.svgd, x, STEP), ("svgd", x, None)
    )


def with_bandwidth(flow, peer, n, d):
    x, b = draws(n, d), np.sqrt(d)
    method = flow(kernel=rf.GaussianKernel(b), step_size=STEP)
    return beside_numpy(method, x, partial(peer, x, STEP, b), (flow.name, x, b))


@cases("SVGD, fixed bandwidth", SVGD_SIZES)
def svgd(n, d):
    return with_bandwidth(rf.SVGD, numpy_flows.svgd, n, d)


@cases("SVGD, beside JAX", [(256, 2), (256, 32), (256, 256), (2048, 32)])
def svgd_beside_jax(n, d):
    import blackjax
    import jax
    import numpyro
    import optax
    from numpyro.contrib.einstein import SVGD, RBFKernel

    def model():
        numpyro.sample("x", numpyro.distributions.Normal().expand([d]).to_event(1))

    def compiled(step, state):
        step = jax.jit(step).lower(state).compile()
        return lambda: jax.block_until_ready(step(state))

    x = draws(n, d)
    black = blackjax.svgd(lambda z: -z, optax.sgd(STEP))
    pyro = SVGD(model, numpyro.optim.SGD(STEP), RBFKernel(), num_stein_particles=n)
    with jax.enable_x64(False):
        peers = {
            "BlackJAX": compiled(black.step, black.init(x.astype("f4"))),
            "NumPyro": compiled(pyro.update, pyro.init(jax.random.key(0))),
        }
    return Case(stepping(rf.SVGD(step_size=STEP), x), peers, goal=10)


@cases("NormalizedSVGD", PAIR_SIZES)
def normalized_svgd(n, d):
    x, method = draws(n, d), rf.NormalizedSVGD(kernel=rf.GaussianKernel(), step_size=STEP)
    peer = partial(numpy_flows.normalized_svgd, x, STEP)
    return beside_numpy(method, x, peer, (method.name, x, None))


@cases("Blob", PAIR_SIZES)
def blob(n, d):
    return with_bandwidth(rf.Blob, numpy_flows.blob, n, d)


@cases("BirthDeath", PAIR_SIZES)
def birth_death(n, d):
    return with_bandwidth(rf.BirthDeath, numpy_flows.birth_death, n, d)


@cases("Langevin", [(50, 2), (1024, 32), (10**6, 10), (1001, 5000)])
def langevin(n, d):
    x = draws(n, d)
    peer = partial(numpy_flows.langevin, x, STEP)
    return beside_numpy(rf.Langevin(step_size=STEP), x, peer, ("langevin", x, None), False)


@cache
def frame(d):
    return np.linalg.qr(draws(d, d))[0]


def radon_step(flow, n, d, directions="frame"):
    """Every Radon flow is held against NumPy's Radon–Wasserstein step, the cheapest but Stein's."""
    x = draws(n, d)
    peer = numpy_flows.radon_frame(x, STEP, frame(d)[: d if directions == "frame" else 1])
    native = f"{flow.name}, {directions}", x, None
    return beside_numpy(flow(step_size=STEP, directions=directions), x, peer, native, False)


for flow in rf.RadonSobolev, rf.RadonWasserstein:
    more = [(1024, 2), (1024, 256), (257, 5000), (10**5, 32), (10**6, 32)]
    more += [(10**6, 100)] * (flow is rf.RadonSobolev)
    more += [(1024, 32, "single"), (10**6, 10, "single")]
    cases(flow.__name__, RADON_SIZES + more)(partial(radon_step, flow))
for flow in rf.RegularizedRadonWasserstein, rf.RadonStein:
    cases(flow.__name__, RADON_SIZES)(partial(radon_step, flow))


def gain(x):
    """The expected MMD² of independent draws over that of x, at bandwidth √d."""
    n, d = x.shape
    target = rf.targets.gaussian(np.zeros(d))
    independent = (1 - (d / (d + 2)) ** (d / 2)) / n
    return independent / rf.mmd(x, target, kernel=rf.GaussianKernel(np.sqrt(d))) ** 2


def race_in(dim, step_size, their_steps, wanted):
    target = rf.targets.gaussian(np.zeros(dim))
    starts = [target.draw(1024, seed) for seed in range(3)]

    def ours(x, steps):
        with warnings.catch_warnings(action="ignore", category=rf.ConvergenceWarning):
            return rf.sample(target, method="radon-sobolev", init=x, steps=steps)

    steps = 2
    while (reached := min(gain(ours(x, steps).points) for x in starts)) < wanted:
        steps = steps * 3 // 2
    seconds = best_seconds(lambda: ours(starts[0], steps))
    start = time.perf_counter()
    theirs = numpy_flows.authors_flow(starts[0], step_size, their_steps, np.random.default_rng(0))
    their_seconds = time.perf_counter() - start
    print_row(
        dim,
        f"{wanted:,}",
        f"{their_steps:,} steps, {duration(their_seconds)}, gain {gain(theirs):,.1f}",
        f"{steps:,} steps, {duration(seconds)}, gain {reached:,.1f}",
        f"{their_seconds / seconds:.0f}×",
    )


@table
def race():
    print_header("d", "Gain to reach", "NumPy", "radonflow", "Sooner by")
    for dim, published in PUBLISHED.items():
        race_in(dim, *published)


def peak_memory():
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def time_and_memory(flow, n):
    """Seconds for a step in 32 dimensions, and the process's growth over the particles' size."""
    x = draws(n, 32)
    before = peak_memory()
    seconds = best_seconds(started(flow(step_size=STEP, directions="frame"), x).step, 0.6)
    return seconds, (peak_memory() - before) / x.nbytes


@table
def scaling():
    print_header("Step in 32 dimensions", "n = 100,000", "n = 1,000,000", "Ratio", "Memory")
    for flow in (rf.RadonSobolev, rf.RadonWasserstein):
        small, _ = time_and_memory(flow, 100_000)
        with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as fresh:
            large, memory = fresh.submit(time_and_memory, flow, 1_000_000).result()
        cells = duration(small), duration(large), f"{large / small:.1f}", f"{memory:.1f}×"
        print_row(flow.__name__, *cells)
