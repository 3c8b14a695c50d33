"""The default sampler: its time beside BlackJAX's NUTS, and its worth where answers are known."""

import time
from functools import partial

import numpy as np
from scipy import stats

import radonflow as rf
from benchmarks.harness import CORES, POOL, Case, cases, duration, print_header, print_row, table
from benchmarks.worth import LEVELS, describe, reference_from, squared_errors, worth
from examples import eight_schools

SEEDS = 8
EXACT_DRAWS = 2_000_000
rng = np.random.default_rng(0)


def normal_reference(sd):
    return {"mean": 0, "sd": sd, "kurtosis": 3, "quantiles": np.outer(stats.norm.ppf(LEVELS), sd)}


def with_exact_draws(target):
    return {"target": target, "reference": reference_from(target.draw(EXACT_DRAWS))}


def resampled(draws, log_weights):
    """Systematic resampling of importance draws."""
    weights = np.exp(log_weights - log_weights.max())
    places = (np.arange(len(draws)) + 0.5) / len(draws)
    return draws[np.searchsorted(np.cumsum(weights) / weights.sum(), places)]


def rotated_gaussian():
    axes = stats.ortho_group.rvs(10, random_state=rng)
    cov = axes * np.logspace(-4, 4, 10) @ axes.T
    target = rf.targets.gaussian(np.zeros(10), cov)
    return {"target": target, "reference": normal_reference(np.sqrt(np.diag(cov)))}


def wide_gaussian():
    sd = 10 ** rng.uniform(-1, 1, 1000)
    target = rf.targets.gaussian(np.zeros(1000), sd**2)
    return {"target": target, "reference": normal_reference(sd), "n": 128}


def funnel():
    return {
        "target": rf.targets.funnel(10),
        "reference": normal_reference(np.array([3] + [1] * 9)),
        "scored": lambda x: np.column_stack([x[:, 0], x[:, 1:] * np.exp(-x[:, :1] / 2)]),
    }


def half_normal():
    target = rf.Target(lambda x: (np.where(x > 0, -(x**2) / 2, -np.inf), -x), 1)
    return {"target": target, "reference": reference_from(abs(rng.normal(size=(EXACT_DRAWS, 1))))}


def logistic_regression():
    features = rng.normal(size=(100, 5)) + rng.normal(size=(100, 1))
    labels = rng.logistic(size=100) < features @ rng.normal(size=5)
    target = rf.targets.logistic_regression(features, labels)
    # Any proposal with heavier tails gives the exact answer; this one is merely efficient.
    rough = rf.sample(target, seed=99).points
    proposal = stats.multivariate_t(rough.mean(0), 1.1 * np.cov(rough.T), df=10, seed=rng)
    draws = proposal.rvs(EXACT_DRAWS)
    draws = resampled(draws, target(draws)[0] - proposal.logpdf(draws))
    return {"target": target, "reference": reference_from(draws)}


def schools():
    """(mu, tau) by weighting their prior with the marginal likelihood, then z given them."""
    effects, errors = eight_schools.EFFECTS, eight_schools.ERRORS
    prior = np.column_stack(
        [rng.normal(0, 5, EXACT_DRAWS), abs(5 * rng.standard_cauchy(EXACT_DRAWS))]
    )
    log_weights = stats.norm.logpdf(effects, prior[:, :1], np.hypot(errors, prior[:, 1:])).sum(1)
    mu, tau = np.hsplit(resampled(prior, log_weights), 2)
    total = errors**2 + tau**2
    z = rng.normal(tau * (effects - mu) / total, errors / np.sqrt(total))
    return {"target": eight_schools.target, "reference": reference_from(np.hstack([mu, tau, z]))}


KNOWN = {
    "10-d Gaussian, rotated, condition number 1e8": rotated_gaussian,
    "1000-d Gaussian, uneven scales, 128 particles": wide_gaussian,
    "2-d banana": lambda: with_exact_draws(rf.targets.banana(2)),
    "10-d banana": lambda: with_exact_draws(rf.targets.banana(10)),
    "10-d funnel, on x₁ and x_j·exp(−x₁/2)": funnel,
    "10-d Student t, 10 degrees of freedom": lambda: with_exact_draws(rf.targets.student_t(10, 10)),
    "Mixture with modes at (±1, 0)": lambda: with_exact_draws(
        rf.targets.gaussian_mixture([[1, 0], [-1, 0]], 0.3)
    ),
    "Half-normal, bound undeclared": half_normal,
    "6-d logistic regression": logistic_regression,
    "Eight schools, in NumPy": schools,
}


def measure(name, target, reference, n=1024, scored=lambda x: x):
    start = time.perf_counter()
    fits = [rf.sample(target, n, seed=seed, progress_bar=False) for seed in range(SEEDS)]
    seconds = (time.perf_counter() - start) / SEEDS
    errors = [squared_errors(scored(fit.table().values), reference) for fit in fits]
    flows = sum(fit.method == "radon-sobolev" for fit in fits)
    gradients = describe([np.mean([fit.n_gradients for fit in fits])])
    converged = sum(fit.converged for fit in fits)
    print_row(name, describe(worth(errors)), gradients, duration(seconds), converged, flows)


def mode_weights(dim, width_ratio):
    """Four Gaussians, placed afresh for each seed, and seen only as a function."""
    weights, worst, gradients = np.array([0.5, 0.1, 0.1, 0.3]), [], []
    while len(worst) < 5 * SEEDS:
        means = stats.uniform_direction(dim).rvs(4, random_state=rng) * rng.uniform(8, 15, (4, 1))
        if np.sort(np.linalg.norm(means[:, None] - means, axis=2))[:, 1].min() < 10:
            continue
        widths = rng.permutation(np.geomspace(1.5 / width_ratio, 1.5, 4))
        mixture = rf.targets.gaussian_mixture(means, widths**2, weights)
        fit = rf.sample(rf.Target(mixture, dim), seed=len(worst), progress_bar=False)
        nearest = np.linalg.norm(fit.points[:, None] - means, axis=2).argmin(1)
        worst.append(abs(np.bincount(nearest, minlength=4) / 1024 - weights).max())
        gradients.append(fit.n_gradients)
    right = f"{np.sum(np.array(worst) < 0.02)} of {len(worst)}"
    print_row(dim, width_ratio, right, f"{np.median(worst):.4f}", describe([np.mean(gradients)]))


@table
def known_answers():
    print_header("Target", "Worth", "Gradients", "Time", f"Converged, of {SEEDS}", "From the flow")
    for name, case in KNOWN.items():
        measure(name, **case())


@table
def separate_modes():
    print_header("d", "Widest / narrowest", "All weights within 0.02", "Median error", "Gradients")
    for dim, width_ratio in ((2, 3), (2, 10), (10, 2), (10, 3), (10, 5)):
        mode_weights(dim, width_ratio)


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
        *((name, 1024, 10) for name in ("gaussian", "banana", "funnel", "student_t")),
        ("banana", 50, 2),
        ("banana", 1024, 2),
        ("banana", 1001, 101),
        ("gaussian", 1024, 1000),
        ("gaussian", 128, 5000),
        ("banana", 100_000, 3),
    ],
)
def sample(name, n, d):
    """NUTS draws 4n points, as four of Stan's chains would for n = 1000."""
    arguments = {"gaussian": (np.zeros(d),), "student_t": (d, 5)}.get(name, (d,))
    target = getattr(rf.targets, name)(*arguments)
    exact = reference_from(target.draw(min(EXACT_DRAWS, 2 * 10**7 // d)))

    def worth_of_cdfs(fit):
        errors = squared_errors(getattr(fit, "points", fit), exact)
        return f"CDFs worth {describe(worth([errors])[2:])}"

    ours = partial(rf.sample, target, n, progress_bar=False)
    peers = {"BlackJAX's NUTS": compiled_nuts(name, 4 * n, d)}
    return Case(ours, peers, (f"sample {name}", n, d), describe=worth_of_cdfs)
