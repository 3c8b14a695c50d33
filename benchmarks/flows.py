"""One plain step of the main flows on N(0, I), with scores, beside NumPy, BlackJAX and NumPyro."""

import warnings
from functools import partial

import numpy as np

import radonflow as rf
from benchmarks import harness, numpy_flows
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
RADON_SIZES = [(50, 2), (1024, 32), (257, 2000), (100_003, 3)]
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


@cases("An SVGD step", [(50, 2), (1001, 7), (4096, 32), (200, 5000)])
def svgd(n, d):
    x, method = draws(n, d), rf.SVGD(step_size=STEP)
    peer = partial(numpy_flows.svgd, x, STEP)
    fit = rf.sample(rf.targets.gaussian(np.zeros(d)), method=method, init=x, steps=1)
    np.testing.assert_allclose(peer(), fit.points, 0, 1e-11)
    return Case(stepping(method, x), {"NumPy": on_one_blas_thread(peer)})


@cases("An SVGD step, beside JAX", [(256, 32)])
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
    return Case(stepping(rf.SVGD(step_size=STEP), x), peers)


@cases(
    "A Radon step", [(flow, *size) for flow in ("sobolev", "wasserstein") for size in RADON_SIZES]
)
def radon_step(flow, n, d):
    """Both are held against NumPy's Radon–Wasserstein step."""
    x, kind = draws(n, d), {"sobolev": rf.RadonSobolev, "wasserstein": rf.RadonWasserstein}[flow]
    peer = numpy_flows.radon_frame(x, STEP, np.linalg.qr(draws(d, d))[0])
    ours = stepping(kind(step_size=STEP, directions="frame"), x)
    return Case(ours, {"NumPy": on_one_blas_thread(peer)})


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
    start = harness.clock()
    theirs = numpy_flows.authors_flow(starts[0], step_size, their_steps, np.random.default_rng(0))
    their_seconds = harness.clock() - start
    print_row(
        dim,
        f"{wanted:,}",
        f"{their_steps:,} steps, {duration(their_seconds)}, gain {gain(theirs):,.1f}",
        f"{steps:,} steps, {duration(seconds)}, gain {reached:,.1f}",
        f"{their_seconds / seconds:.0f}×",
    )


@table
def race():
    print_header("d", "Gain to reach", "NumPy", "radonflow", "Speed-up")
    for dim, published in PUBLISHED.items():
        race_in(dim, *published)
