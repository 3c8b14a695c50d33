"""What executors gain on a target that sleeps 10 ms a point."""

import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import radonflow as rf
from benchmarks.harness import duration, print_header, print_row, table

WORKERS = 64


def sleepy(x):
    time.sleep(0.01 * len(x))
    return -0.5 * (x * x).sum(1), -x


def whole_run(executor):
    """The default sampler, with its warm-up and its gradient check."""
    start = time.perf_counter()
    fit = rf.sample(rf.Target(sleepy, 10), executor=executor)
    return time.perf_counter() - start, fit.n_gradients


def flow_steps(executor):
    start = time.perf_counter()
    method = rf.RadonSobolev(step_size=0.1)
    fit = rf.sample(rf.Target(sleepy, 2), 1024, method=method, steps=2, executor=executor)
    return time.perf_counter() - start, fit.n_gradients


@table
def executors():
    from distributed import Client, LocalCluster

    # One worker takes at least 10 ms a gradient, so these speed-ups are lower bounds.
    print_header(f"{WORKERS} workers", "Run", "Gradients", "Time", "Speed-up")

    def report(name, executor):
        rf.sample(
            rf.Target(sleepy, 2),
            64,
            method=rf.RadonSobolev(step_size=0.1),
            steps=3,
            executor=executor,
        )
        for label, run in [("default, in 10-d", whole_run), ("2 steps of 1024", flow_steps)]:
            seconds, count = run(executor)
            print_row(name, label, f"{count:,}", duration(seconds), f"{0.01 * count / seconds:.1f}")

    with ProcessPoolExecutor(WORKERS) as pool:
        report("processes", pool)
    with ThreadPoolExecutor(WORKERS) as pool:
        report("threads", pool)
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=WORKERS // 2, **loopback) as cluster,
        Client(cluster) as client,
    ):
        report(f"Dask, 2 processes of {WORKERS // 2} threads", client)
