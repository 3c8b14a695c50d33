"""Each peer yields (points, weights, log Z) after more and more work, from small settings.

It is stopped at the first answer that is accurate enough, which no user could do.
"""

import time

import numpy as np

GOAL = 2048
# One seed's error is noisy, so a peer passes with twice the squared error that the goal allows.
LENIENCE = 2


class StoppedError(Exception):
    pass


class Counted:
    """A problem's likelihood, with the calls and CPU seconds that it has taken."""

    def __init__(self, problem, most_seconds=np.inf, most_calls=np.inf):
        self.problem, self.calls, self.seconds = problem, 0, 0.0
        self.started = time.process_time()
        self.most_seconds, self.most_calls = most_seconds, most_calls

    def __call__(self, x):
        start = time.process_time()
        if start - self.started > self.most_seconds or self.calls > self.most_calls:
            raise StoppedError
        values = self.problem.log_likelihood(x)
        self.calls += len(x)
        self.seconds += time.process_time() - start
        return values

    @property
    def own_seconds(self):
        return time.process_time() - self.started - self.seconds

    def from_cube(self, u):
        return self.problem.lower + u * (self.problem.upper - self.problem.lower)


def run_nautilus(counted, dim):
    from nautilus import Sampler

    for live in (max(300, 30 * dim), 2000):
        counted.calls = 0
        sampler = Sampler(counted.from_cube, counted, dim, n_live=live, vectorized=True, seed=0)
        for effective in (GOAL, 2 * GOAL, 4 * GOAL):
            sampler.run(n_eff=effective)
            points, log_weights, _ = sampler.posterior()
            yield points, np.exp(log_weights), sampler.log_z


def run_pocomc(counted, dim):
    import pocomc

    prior = pocomc.Prior(list(counted.problem.prior.values()))
    for effective, total in ((256, GOAL), (512, 2 * GOAL)):
        counted.calls = 0
        sizes = {"n_effective": effective, "n_active": effective // 2}
        sampler = pocomc.Sampler(prior, counted, vectorize=True, random_state=0, **sizes)
        sampler.run(n_total=total, n_evidence=GOAL // 2, progress=False)
        points, weights, *_ = sampler.posterior()
        yield points, weights, sampler.evidence()[0]


def run_dynesty(counted, dim):
    from dynesty import NestedSampler

    for live in (500, 1000, 2000):
        counted.calls = 0
        sampler = NestedSampler(
            lambda x: counted(x[None])[0],
            counted.from_cube,
            dim,
            nlive=live,
            rstate=np.random.default_rng(0),
        )
        sampler.run_nested(print_progress=False)
        results = sampler.results
        yield results.samples, results.importance_weights(), results.logz[-1]


def run_emcee(counted, dim):
    """It is excused from the evidence, and from finding the posterior: it starts there."""
    from emcee import EnsembleSampler

    def log_density(x):
        values, inside = np.full(len(x), -np.inf), counted.problem.holds(x)
        if inside.any():
            values[inside] = counted(x[inside])
        return values

    walkers = max(32, 4 * dim)
    sampler = EnsembleSampler(walkers, dim, log_density, vectorize=True)
    sampler.random_state = np.random.RandomState(0).get_state()
    random = np.random.default_rng(0)
    state = random.choice(counted.problem.draws[0], walkers, False, counted.problem.draws[1])
    while True:
        state = sampler.run_mcmc(state, max(20, sampler.iteration // 4), thin_by=4)
        yield sampler.get_chain(flat=True, discard=sampler.iteration // 10), None, None


PEERS = {"nautilus": run_nautilus, "pocomc": run_pocomc, "dynesty": run_dynesty, "emcee": run_emcee}


def measure(peer, problem, most_seconds, most_calls):
    """Unless it `reached` the accuracy, the calls and seconds are lower bounds."""
    __import__(peer)
    true_log_z = problem.truth[1]
    counted, answers = Counted(problem, most_seconds, most_calls), []
    reached = False
    try:
        for points, weights, log_z in PEERS[peer](counted, problem.dim):
            worth = 1 / problem.cdf_errors(points, weights).mean()
            error = 0 if log_z is None else log_z - true_log_z
            answers.append({"calls": counted.calls, "worth": worth, "log_z_error": float(error)})
            if reached := bool(worth >= GOAL / LENIENCE and abs(error) <= 0.1):
                break
    except StoppedError:
        pass
    calls = counted.calls if reached else max([counted.calls, *(a["calls"] for a in answers)])
    return {"reached": reached, "calls": calls, "seconds": counted.own_seconds, "answers": answers}
