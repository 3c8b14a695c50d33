"""Which narrow modes we, pocoMC and nautilus find, given the same box and no other hint."""

import argparse
import signal
import time
import warnings

import numpy as np
from scipy import stats

import radonflow as rf
from benchmarks.search.cases import askew

REACH = 10
# The dimension, and the width of a mode that holds half the mass, 6 away from one of width 1.
CASES = [(2, 0.03), (2, 0.01), (5, 0.3), (5, 0.1)]


def radonflow(fn, dim, seed):
    with warnings.catch_warnings(action="ignore"):
        fit = rf.sample(rf.Target(fn, dim, bounds=(-REACH, REACH)), seed=seed, threads=1)
    return fit.draws["x"], fit.weights


def pocomc(fn, dim, seed):
    import pocomc

    prior = pocomc.Prior([stats.uniform(-REACH, 2 * REACH)] * dim)
    sampler = pocomc.Sampler(prior, lambda x: fn(x)[0], vectorize=True, random_state=seed)
    sampler.run(progress=False)
    return sampler.posterior()[:2]


def nautilus(fn, dim, seed):
    import nautilus

    sampler = nautilus.Sampler(
        lambda u: REACH * (2 * u - 1), lambda x: fn(x)[0], dim, vectorized=True, seed=seed
    )
    sampler.run()
    points, log_weights, _ = sampler.posterior()
    return points, np.exp(log_weights)


SAMPLERS = {sampler.__name__: sampler for sampler in (radonflow, pocomc, nautilus)}


def out_of_time(*_):
    raise TimeoutError


def trial(sampler, case, seed, cap):
    sizes, hits = [], []

    def counted(x):
        sizes.append(len(x))
        hits.append(case.label(x).sum())
        return case.target(x)

    start = time.process_time()
    signal.setitimer(signal.ITIMER_PROF, cap)
    try:
        points, weights = sampler(counted, case.target.dim, seed)
        outcome = f"{np.average(case.label(points), weights=weights):.2f}"
    except TimeoutError:
        outcome = "out of time"
    signal.setitimer(signal.ITIMER_PROF, 0)
    seconds = time.process_time() - start
    return f"{outcome} | {sum(hits):,} | {sum(sizes):,} | {seconds:.1f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--samplers", nargs="+", choices=SAMPLERS, default=list(SAMPLERS))
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--cap", type=float, default=300, help="CPU seconds for each run")
    options = parser.parse_args()
    signal.signal(signal.SIGPROF, out_of_time)
    print("| d | Width | Sampler | Narrow mode's share | Points in its basin | Evaluations | s |")
    print("|---" * 7 + "|")
    for dim, width in CASES:
        for name in options.samplers:
            for seed in range(options.seeds):
                row = trial(SAMPLERS[name], askew(dim, width), seed, options.cap)
                print(f"| {dim} | {width} | {name} | {row} |", flush=True)


if __name__ == "__main__":
    main()
