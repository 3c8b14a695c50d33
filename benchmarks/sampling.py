"""The default sampler on built-in targets, beside BlackJAX's NUTS."""

from functools import partial

import numpy as np

import radonflow as rf
from benchmarks.harness import CORES, POOL, Case, cases
from benchmarks.worth import describe, reference_from, squared_errors, worth

EXACT_DRAWS = 2_000_000


def compiled_nuts(name, n, d):
    """A chain for each core, in 32 bits, with 1000 steps of warm-up and n draws in all."""
    import blackjax
    import jax
    import jax.numpy as jnp

    log_density = {
        "gaussian": lambda x: -x @ x / 2,
        "banana": lambda x: -((r := x[:-1] @ x[:-1]) + (x[-1] - (r - d + 1) / d**0.5) ** 2) / 2,
        "funnel": lambda x: -(x[0] * (x[0] / 9 + d - 1) + jnp.exp(-x[0]) * (x[1:] @ x[1:])) / 2,
        "student_t": lambda x: -(5 + d) / 2 * jnp.log1p(x @ x / 5),
    }[name]

    def chain(key):
        keys = jax.random.split(key, n // CORES + 2)
        start = jax.random.uniform(keys[0], (d,), minval=-2, maxval=2)
        warm_up = blackjax.window_adaptation(
            blackjax.nuts, log_density, adaptation_info_fn=lambda *_: None
        )
        (state, tuning), _ = warm_up.run(keys[1], start, 1000)
        step = blackjax.nuts(log_density, **tuning).step
        return jax.lax.scan(lambda s, k: (s := step(k, s)[0], s.position), state, keys[2:])[1]

    with jax.enable_x64(False):
        keys = list(jax.random.split(jax.random.key(0), CORES))
        run = jax.jit(chain).lower(keys[0]).compile()
    return lambda: np.vstack(list(POOL.map(lambda key: np.asarray(run(key)), keys)))


@cases(
    "sample",
    [
        ("banana", 50, 2),
        ("banana", 1024, 10),
        ("funnel", 1024, 10),
        ("student_t", 1024, 10),
        ("gaussian", 1024, 1000),
        ("gaussian", 1024, 5000),
        ("banana", 100_000, 3),
    ],
)
def sample(name, n, d):
    """NUTS draws 4n points, as four of Stan's chains would for n = 1000."""
    arguments = {"gaussian": (np.zeros(d),), "student_t": (d, 5)}.get(name, (d,))
    target = getattr(rf.targets, name)(*arguments)
    exact = reference_from(target.draw(min(EXACT_DRAWS, 2 * 10**7 // d)))

    def ess_of_cdfs(fit):
        errors = squared_errors(getattr(fit, "points", fit), exact)
        return f"ESS of CDFs {describe(worth([errors])[2:])}"

    ours = partial(rf.sample, target, n, progress_bar=False)
    peers = {"BlackJAX's NUTS": compiled_nuts(name, 4 * n, d)}
    return Case(ours, peers, (f"sample {name}", n, d), describe=ess_of_cdfs)
